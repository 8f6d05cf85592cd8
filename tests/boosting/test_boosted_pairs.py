import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

import nostra
from nostra import AdditiveComponentsClassifierCV as Classifier
from nostra import AdditiveComponentsRegressorCV as Regressor
from nostra import MonotoneSpline, Nominal, Numeric, Ordinal, PeriodicSpline, Spline


def table(n_rows=1200, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(-2, 2, (n_rows, 4)), columns=list("abcd"))
    return X.assign(g=random.choice(list("pqrs"), n_rows)), random


def both(X):
    return X["a"] * X["b"] + np.where(X["g"] == "q", X["c"], 0) + X["a"]


TRUTHS = {
    "a product": (lambda X: X["a"] * X["b"], ("a", "b")),
    "a corner": (lambda X: 3.0 * (X["a"] > 0.5) * (X["c"] < 0), ("a", "c")),
    "a curve by group": (lambda X: np.sin(2 * X["d"]) * np.where(X["g"] < "r", 1, -1), ("d", "g")),
    "a bump": (lambda X: 4 * np.exp(-(X["b"] ** 2) - X["c"] ** 2), ("b", "c")),
}


@pytest.mark.parametrize(("truth", "pair"), TRUTHS.values(), ids=TRUTHS)
def test_the_true_pair_is_found_and_little_else(truth, pair):
    (X, random), (new, _) = table(), table(seed=1)
    model = Regressor(interactions="auto").fit(X, truth(X) + random.standard_normal(len(X)) / 2)
    assert next(iter(model.interactions_)) == pair
    assert len(model.interactions_) <= 3
    assert np.sqrt(np.mean((model.predict(new) - truth(new)) ** 2)) < 0.3


def test_an_additive_truth_seldom_gets_pairs():
    found = 0
    for seed in range(6):
        X, random = table(600, seed)
        y = np.sin(X["a"]) + X["b"] + random.standard_normal(600)
        found += len(Regressor(interactions="auto").fit(X, y).interactions_) > 0
    assert found <= 1


def test_a_number_caps_the_pairs_and_a_list_names_them():
    X, random = table()
    y = both(X) + random.standard_normal(len(X))
    assert list(Regressor(interactions=1).fit(X, y).interactions_) == [("a", "b")]
    assert list(Regressor(interactions=5).fit(X, y).interactions_)[:2] == [("a", "b"), ("c", "g")]
    stated = Regressor(interactions=[("g", "c"), ("d", "a")]).fit(X, y)
    assert list(stated.predict_terms(X))[5:] == ["g:c", "d:a"]


def test_pairs_are_pure_and_everything_adds_up():
    X, random = table()
    X = X.round().assign(b=lambda X: (X["a"] + X["b"]).clip(-2, 2))
    X.loc[::9, "a"] = np.nan
    weights = random.uniform(0.5, 2, len(X))
    y = both(X.fillna(1)) + random.standard_normal(len(X))
    model = Regressor(interactions="auto").fit(X, y, sample_weight=weights)
    terms = model.predict_terms(X)
    for a, b in model.interactions_:
        for column in (a, b):
            sums = (terms[f"{a}:{b}"] * weights).groupby(X[column], dropna=False).sum()
            assert_allclose(sums, 0, atol=1e-7)
    assert_allclose(weights @ terms, 0, atol=1e-7)
    assert_allclose(terms.sum(axis=1) + model.intercept_, model.predict(X))
    assert_allclose(model.predict_components(X).sum(axis=1), terms.sum(axis=1), atol=1e-9)
    assert_allclose(np.average(model.transform(X)[:, :2] ** 2, 0, weights), 1)
    assert model.r2_ == pytest.approx(model.score(X, y, weights))
    assert model.components_[-1].coef_table()["importance"].idxmax() == "a:b"
    assert "a:b" in str(model.summary())


@pytest.mark.parametrize("level", [Ordinal, MonotoneSpline])
@pytest.mark.filterwarnings("ignore::nostra.DataWarning")
def test_directions_hold_for_the_whole_prediction(level):
    (X, random), (new, _) = table(), table(40, seed=1)
    X.loc[::11, ["a", "b"]] = np.nan
    known = X.fillna(0)
    y = 1.5 * known["a"] - known["b"] + both(known) + known["a"] * (X["g"] == "p")
    levels = {"a": level(direction="increasing"), "b": level(direction="decreasing")}
    y += random.standard_normal(len(X))
    model = Regressor(levels, interactions="auto").fit(X, y)
    assert model.score(X, y) > Regressor(levels).fit(X, y).score(X, y) + 0.05
    new.loc[:4, "g"], new.loc[3:8, "a"], new.loc[7:12, "b"] = "unseen", np.nan, np.nan
    for name, sign in [("a", 1), ("b", -1)]:
        rows = new.loc[new.index.repeat(300)].assign(**{name: np.tile(np.linspace(-3, 3, 300), 40)})
        assert (sign * np.diff(model.predict(rows).reshape(40, 300))).min() > -1e-9


@pytest.mark.parametrize(
    "level",
    [
        Numeric(),
        Numeric(special=[9]),
        Spline(),
        Nominal(bins=5),
        Ordinal(bins=5),
        Ordinal(special=[9]),
        PeriodicSpline(period=5),
    ],
    ids=repr,
)
@pytest.mark.parametrize("missing", ["category", "mode"])
def test_any_level_can_be_in_a_pair(level, missing, tmp_path):
    X, random = table(600)
    y = both(X) + random.standard_normal(600) / 2
    X["a"] = X["a"].round(1).mask(X.index % 30 == 0).mask((X.index < 9) & bool(level.special), 9)
    X["g"] = pd.Categorical(X["g"], list("sptrq"), ordered=True)
    model = Regressor({"a": level}, interactions="auto", missing=missing, cv=4).fit(X, y)
    assert {("a", "b"), ("c", "g")} <= set(model.interactions_)
    assert model.r2_ == pytest.approx(model.score(X, y))
    assert model.r2_ > 0.75
    assert_allclose(model.predict_terms(X).mean(), 0, atol=1e-9)
    nostra.save(model, tmp_path / "model.json")
    assert_array_equal(nostra.load(tmp_path / "model.json").predict(X), model.predict(X))
    if isinstance(level, Numeric):
        assert_allclose(np.diff(model.transformations_["a"]([-4, -2, 0, 2, 4]), 2), 0, atol=1e-9)


def test_pairs_help_every_family(tmp_path):
    X, random = table()
    score = both(X).to_numpy()
    several = softmax(np.outer(score, [0, 1, -1]), axis=1).cumsum(axis=1)
    cases = [
        (Classifier(), random.random(len(X)) < expit(score)),
        (Classifier(), (random.random((len(X), 1)) > several).sum(axis=1)),
        (Classifier(response="ordinal"), np.digitize(random.logistic(score), [-1, 0, 2])),
        (Regressor(family="poisson"), random.poisson(np.exp(score / 2))),
        (Regressor(family="gamma"), random.gamma(2, np.exp(score / 2))),
        (Regressor(response=MonotoneSpline()), np.exp(random.normal(score) / 3)),
        (Regressor(detail="smooth"), random.normal(score)),
    ]
    for model, y in cases:
        additive = model.set_params(cv=4).fit(X, y).cv_error_
        assert model.set_params(interactions="auto").fit(X, y).cv_error_ < 0.92 * additive
        assert next(iter(model.interactions_)) == ("a", "b")
        nostra.save(model, tmp_path / "model.json")
        loaded = nostra.load(tmp_path / "model.json")
        assert_array_equal(loaded.predict_terms(X), model.predict_terms(X))
        if hasattr(model, "classes_"):
            right = model.predict_log_proba(X)[np.arange(len(X)), y.astype(int)]
            assert model.deviance_ == pytest.approx(-2 * right.sum())


@pytest.mark.filterwarnings("ignore::nostra.DataWarning")
def test_constant_empty_and_many_valued_columns_do_no_harm():
    X, random = table(600)
    y = both(X) + random.standard_normal(600)
    X = X.assign(same=1.0, empty=np.nan, shop=[f"s{k}" for k in random.integers(0, 200, 600)])
    model = Regressor(interactions=[("a", "b"), ("same", "a"), ("empty", "shop")]).fit(X, y)
    assert_allclose(model.predict_terms(X)[["same:a", "empty:shop"]], 0, atol=1e-9)


def test_the_result_does_not_depend_on_the_threads():
    X, random = table(3000)
    y = both(X) + random.standard_normal(len(X))
    one, two = (Regressor(interactions="auto", n_jobs=n).fit(X, y).predict(X) for n in (1, 2))
    assert_allclose(one, two, atol=1e-12)  # BLAS rounds differently on two threads


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_chosen_pairs_are_resampled_and_bagged(n_classes, tmp_path):
    X, random = table(400)
    y = random.normal(both(X))
    y = np.digitize(y, [0, 1.5][: n_classes - 1]) if n_classes else y
    model = (Classifier if n_classes else Regressor)(interactions="auto", cv=3).fit(X, y)
    result = nostra.bootstrap(model, X, y, n_resamples=5, random_state=0)
    assert_allclose(result.resampled_weights["a:b"], result.weights["a:b"], rtol=0.7)
    band = result.bands["a:b"]
    assert np.corrcoef(band["estimate"], band["lower"] + band["upper"])[0, 1] > 0.9
    bagged = nostra.BaggedScalingRegressor(model, n_estimators=4, random_state=0).fit(X, y)
    assert bagged.score(X, y) == pytest.approx(model.score(X, y), abs=0.06)
    assert (bagged.bands_["a:b"]["sd"] > 0).any()
    assert_allclose(bagged.predict_terms(X).mean(), 0, atol=1e-9)
    nostra.save(bagged, tmp_path / "model.json")
    assert_array_equal(nostra.load(tmp_path / "model.json").predict(X), bagged.predict(X))


def test_dask_refuses_pairs_with_the_reason():
    X, _ = table(100)
    with pytest.raises(ValueError, match="need the rows in memory"):
        nostra.distributed.fit(Regressor(interactions="auto"), dd.from_pandas(X, 2), "a")


@pytest.mark.parametrize("interactions", ["all", -1, 1.5, [("a",)], [("a", "a")], [("a", "z")]])
def test_bad_interactions_are_refused(interactions):
    X, _ = table(50)
    with pytest.raises(ValueError, match="interactions"):
        Regressor(interactions=interactions).fit(X, X["a"])
