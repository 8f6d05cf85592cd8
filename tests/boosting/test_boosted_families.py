import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.metrics import log_loss, mean_tweedie_deviance
from sklearn.model_selection import ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks

import nostra
from nostra import AdditiveComponentsClassifierCV as Classifier
from nostra import AdditiveComponentsRegressorCV as Regressor
from nostra import Ordinal, Tweedie
from nostra.design.dataset import Dataset
from nostra.design.memory import MemorySource
from nostra.design.strata import stratified_weights

CUTS = np.array([-1.5, 0.0, 2.0])


def table(n_rows, seed=0):
    """The predictors, the true score, and the generator to draw a response with."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(-2, 2, (n_rows, 3)), columns=["bent", "straight", "noise"])
    X["group"] = random.choice(list("abc"), n_rows)
    score = np.sin(2 * X["bent"]) + X["straight"] / 2 + (X["group"] == "b") / 2
    return X, score.to_numpy(), random


def probabilities(kind, score):
    if kind == "two":
        return expit(np.outer(score, [-2, 2]))
    if kind == "several":
        return softmax(np.outer(score, [0, 1.5, -1]) + np.array([0, -2, 0]), axis=1)
    return np.diff(expit(CUTS - 2 * score[:, None]), prepend=0, append=1)


def classes(kind, n_rows):
    X, score, random = table(n_rows)
    y = (random.random((n_rows, 1)) > probabilities(kind, score).cumsum(axis=1)).sum(axis=1)
    return X, y, Classifier(response="ordinal" if kind == "ordered" else "nominal")


def amounts(power, n_rows):
    X, score, random = table(n_rows)
    exposure = random.uniform(0.2, 5, n_rows)
    mean = exposure * np.exp(score)
    if power == 2:
        return X, random.gamma(1, mean), exposure
    counts = random.poisson(mean)
    return X, counts if power == 1 else random.gamma(2 * counts, 0.5), exposure


@parametrize_with_checks(
    [
        Classifier(cv=3),
        Classifier(cv=3, interactions="auto"),
        Regressor(cv=3, family="poisson"),
        Regressor(cv=3, interactions="auto"),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the weights are sampling weights"
    },
)
@pytest.mark.filterwarnings("ignore::nostra.DataWarning")
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", ["two", "several", "ordered"])
def test_class_probabilities_come_near_the_truth(kind):
    X, y, model = classes(kind, 2000)
    new, score, _ = table(2000, seed=1)
    truth, found = probabilities(kind, score), model.fit(X, y).predict_proba(new)
    assert (truth * np.log(truth / found)).sum(axis=1).mean() < 0.02
    fitted = model.predict_proba(X)
    assert model.deviance_ == pytest.approx(2 * len(y) * log_loss(y, fitted))
    assert log_loss(y, fitted) < model.cv_error_ < 1.1 * log_loss(y, fitted)
    assert_allclose(fitted.mean(axis=0), np.bincount(y) / len(y), atol=5e-3)
    if kind == "ordered":
        assert_allclose(np.diff(model.thresholds_), np.diff(CUTS), rtol=0.1)


@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_rates_come_near_the_truth(power):
    X, y, exposure = amounts(power, 2000)
    model = Regressor(family=Tweedie(power)).fit(X, y, exposure=exposure)
    new, score, _ = table(2000, seed=1)
    assert np.sqrt(np.mean((np.log(model.predict(new)) - score) ** 2)) < 0.13
    fitted = model.predict(X, exposure=exposure)
    assert model.deviance_ == pytest.approx(len(y) * mean_tweedie_deviance(y, fitted, power=power))
    assert model.score(X, y, exposure=exposure) == pytest.approx(model.r2_)
    assert_allclose(list(model.staged_predict(X))[-1], model.predict(X))
    assert_allclose(np.exp(model.predict_terms(X).sum(axis=1) + model.intercept_), model.predict(X))
    assert "deviance" in str(model.summary())
    if power == 1:
        assert fitted.sum() == pytest.approx(y.sum())


def test_counts_that_span_many_orders_of_magnitude():
    X, score, random = table(1000)
    model = Regressor(family="poisson", cv=3).fit(X, random.poisson(np.exp(6 + 3 * score)))
    assert np.median(np.abs(np.log(model.predict(X)) - 6 - 3 * score)) < 0.05


def test_separable_classes_get_finite_and_confident_odds():
    X, *_ = table(400)
    model = Classifier(cv=3).fit(X, y := X["straight"] > 0)
    assert np.isfinite(model.decision_function(X)).all()
    assert log_loss(y, model.predict_proba(X)) < 0.05


def test_noise_is_not_fitted():
    X, _, random = table(1000)
    assert Classifier().fit(X, random.random(1000) < 0.2).decision_function(X).std() < 0.15


@pytest.mark.parametrize("grouped", [False, True])
def test_folds_keep_a_rare_class_on_both_sides(grouped):
    X, y, model = classes("two", 200)
    y[[8, 120]] = 2
    groups = np.arange(200) // 4 if grouped else None
    dataset = Dataset.read(X, {"y": y}, model.reading, groups=groups)
    rows = model.recipe().encode(MemorySource(dataset))
    for seed in range(20):
        held_out = np.array([own(rows.block) for own in stratified_weights(rows, 8, seed)])
        assert (held_out.sum(axis=0) == 1).all()
        assert held_out[:, y == 2].sum(axis=1).max() == 1
        if grouped:
            assert (np.ptp(held_out.reshape(8, 50, 4), axis=2) == 0).all()
        else:
            assert np.ptp(held_out[:, y == 0].sum(axis=1)) <= 1


@pytest.mark.parametrize("kind", ["two", "several"])
def test_a_direction_binds_the_log_odds(kind):
    X, y, model = classes(kind, 600)
    model.set_params(levels={"bent": Ordinal(direction="increasing", bins=20)}).fit(X, y)
    logs = model.predict_log_proba(X.iloc[[0] * 50].assign(bent=np.linspace(-2, 2, 50)))
    assert np.diff(logs[:, 1:] - logs[:, :1], axis=0).min() > -1e-9
    assert np.ptp(logs[:, 1] - logs[:, 0]) > 0


def test_frequency_weights_equal_repeated_rows():
    X, y, model = classes("several", 300)
    X, model = X.round(), model.set_params(cv=3)
    counts = np.random.default_rng(1).integers(1, 4, 300)
    repeated = model.fit(X.loc[X.index.repeat(counts)], y.repeat(counts)).predict_proba(X)
    model.set_params(weight_type="frequency").fit(X, y, sample_weight=counts)
    assert_allclose(model.predict_proba(X), repeated, atol=1e-6)


def test_a_splitter_need_not_partition_the_rows():
    X, y, model = classes("two", 600)
    model.set_params(cv=ShuffleSplit(5, test_size=0.3, random_state=0), interactions="auto")
    best = log_loss(y, probabilities("two", table(600)[1]))
    assert log_loss(y, model.fit(X, y).predict_proba(X)) == pytest.approx(best, rel=0.1)


@pytest.mark.parametrize("kind", ["two", "several", "ordered", "counts"])
def test_dask_gives_the_model_that_memory_gives(kind):
    if kind == "counts":
        X, y, exposure = amounts(1, 500)
        model, options = Regressor(family="poisson"), {"exposure": exposure}
    else:
        (X, y, model), options = classes(kind, 500), {}
    X = X.round(1)
    expected = model.set_params(cv=3).fit(X, y, **options).predict_terms(X)
    frame = dd.from_pandas(X.assign(y=y, **options), npartitions=2)
    nostra.distributed.fit(model, frame, "y", **{name: name for name in options})
    assert_allclose(model.predict_terms(X), expected, atol=1e-6)


def test_smooth_detail_has_no_jags_and_stays_accurate():
    X, score, random = table(2000)
    y, along = score + random.standard_normal(2000) / 2, np.linspace(-1.9, 1.9, 200)
    bends = {}
    for detail in ("fine", "smooth"):
        model = Regressor(detail=detail).fit(X, y)
        assert np.sqrt(np.mean((model.predict(X) - score) ** 2)) < 0.07
        curve = model.transformations_["bent"](along) * model.coef_[0] * y.std()
        bends[detail] = np.abs(np.diff(curve, 2)).sum()
    assert bends["smooth"] < 1.3 * np.abs(np.diff(np.sin(2 * along), 2)).sum() < bends["fine"]


@pytest.mark.parametrize(
    ("options", "extra", "message"),
    [
        ({"detail": "draft"}, {}, "detail"),
        ({"family": "binomial"}, {}, "family must be"),
        ({"family": "poisson", "response": "ordinal"}, {}, "response must be 'numeric'"),
        ({"family": "gamma"}, {}, "has zeros"),
        ({}, {"exposure": np.ones(50)}, "log link"),
    ],
)
def test_bad_settings_are_refused(options, extra, message):
    X, y, _ = amounts(1, 50)
    with pytest.raises(ValueError, match=message):
        Regressor(**options).fit(X, y, **extra)
