"""What weights mean, for every estimator and function."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

import nostra
from nostra import (
    Nominal,
    OptimalScalingRegressor,
    Ordinal,
)
from oracles import survey

LEVELS = [
    "auto",
    "numeric",
    "monotone",
    "spline",
    Ordinal(bins=5),
    Nominal(4, "normal"),
    Ordinal(bins=7, binning="uniform"),
]


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("response", ["numeric", "monotone"])
def test_frequency_weights_equal_repeated_rows(level, response):
    X, y = survey(gaps=True)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.repeat(np.arange(len(y)), weights)
    weighted = OptimalScalingRegressor(level, response, weight_type="frequency").fit(X, y, weights)
    repeated = OptimalScalingRegressor(level, response).fit(X.iloc[rows], y.iloc[rows])
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-7)
    assert repr(weighted.summary()) == repr(repeated.summary())


def test_fractional_weights_are_relative():
    X, y = survey()
    weights = np.random.default_rng(0).uniform(0.1, 1, len(y))
    small, large = (OptimalScalingRegressor().fit(X, y, weights * k) for k in (1e-6, 1e6))
    assert_allclose(small.predict(X), large.predict(X))
    assert small.summary().facts["n"] == "300"


def test_weights_count_with_a_single_predictor():
    model = OptimalScalingRegressor("nominal").fit([[0], [0], [1], [1]], [0, 4, 5, 7], [3, 1, 1, 1])
    assert_allclose(model.predict([[0], [1]]), [1, 6])


ESTIMATORS = [
    OptimalScalingRegressor(),
    nostra.OptimalScalingRegressorCV(alphas=8, cv=4),
    nostra.AdditiveComponentsRegressor("ord(1), nom(2)"),
    nostra.AdditiveComponentsRegressorCV(cv=4),
    nostra.OptimalScalingClassifier(),
]


def table_for(estimator):
    X, y = survey(gaps=True)
    return X, pd.qcut(y, 3, labels=False) if is_classifier(estimator) else y


def predictions(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize(
    "estimator", [*ESTIMATORS, nostra.BaggedScalingRegressor(None, 5, random_state=0)], ids=range(6)
)
def test_sampling_weights_are_relative_whether_or_not_they_are_whole(estimator):
    X, y = table_for(estimator)
    weights = np.random.default_rng(0).integers(500, 3000, len(y))
    whole, fractional = (clone(estimator).fit(X, y, weights / k) for k in (1, 777.7))
    assert_allclose(predictions(whole, X), predictions(fractional, X), atol=1e-6)
    assert whole.summary().facts["n"] == "300"


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=range(5))
def test_frequencies_give_the_folds_of_repeated_rows(estimator):
    X, y = table_for(estimator)
    counts = np.random.default_rng(0).integers(0, 12, len(y))
    rows = np.repeat(np.arange(len(y)), counts)
    counted = clone(estimator).set_params(weight_type="frequency").fit(X, y, counts)
    repeated = clone(estimator).fit(X.iloc[rows], y.iloc[rows])
    assert_allclose(predictions(counted, X), predictions(repeated, X), atol=1e-5)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=range(5))
def test_billions_of_copies_are_never_written_out(estimator):
    X, y = table_for(estimator)
    model = clone(estimator).set_params(weight_type="frequency")
    model.fit(X[["rating", "grade"]], y, np.full(300, 10**9))
    assert model.summary().facts["n"] == "300,000,000,000"


def test_equal_sampling_weights_are_no_weights():
    X, y = survey()
    model = OptimalScalingRegressor("numeric")
    pd.testing.assert_frame_equal(
        nostra.term_tests(model, X, y, sample_weight=np.full(300, 250)),
        nostra.term_tests(model, X, y),
    )


def test_weights_that_cannot_be_what_they_are_declared_are_refused():
    X, y = survey()
    with pytest.raises(ValueError, match="whole numbers"):
        OptimalScalingRegressor(weight_type="frequency").fit(X, y, np.full(300, 1.5))
    with pytest.raises(ValueError, match="weight_type must be one of"):
        OptimalScalingRegressor(weight_type="analytic").fit(X, y)


@pytest.mark.parametrize("function", [nostra.bootstrap, nostra.term_tests])
def test_a_weighted_fit_is_not_resampled_without_its_weights(function, tmp_path):
    X, y = survey()
    nostra.save(OptimalScalingRegressor().fit(X, y, 1 + X["rating"]), tmp_path / "model.json")
    with pytest.raises(ValueError, match="Pass the same sample_weight"):
        function(nostra.load(tmp_path / "model.json"), X, y, 9)


@pytest.mark.parametrize("estimator", [ESTIMATORS[0], ESTIMATORS[4]], ids=range(2))
def test_score_checks_y_and_the_weights_as_fit_does(estimator):
    X, y = table_for(estimator)
    model, gappy = clone(estimator).fit(X, y), y.mask(y.index < 10)
    for arguments, message in [
        ((y, np.full(300, -1.0)), "negative"),
        ((y, np.zeros(300)), "all zero"),
        ((y, pd.Series(1.0, y.index[::-1])), "another order"),
        ((gappy,), "missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.score(X, *arguments)
    model.set_params(missing="listwise")
    assert model.score(X, gappy) == pytest.approx(model.score(X[10:], y[10:]))


def test_compare_follows_a_models_weights():
    X, y, counts = np.c_[[0, 0, 1, 1]], [0, 1, 0, 1], [900, 100, 500, 500]
    model = OptimalScalingRegressor(weight_type="frequency").fit(X, y, counts)
    found = nostra.compare(X, y, [model], 20, sample_weight=counts)["test_rmse"].item()
    assert found == pytest.approx(np.sqrt((0.09 + 0.25) / 2), rel=0.03)
    with pytest.raises(ValueError, match="Pass the same sample_weight"):
        nostra.compare(X, y, [model])


def test_listwise_drops_a_missing_response():
    X, y = survey()
    dropped = OptimalScalingRegressor(missing="listwise").fit(X, y.mask(y.index < 5))
    assert dropped.r2_ == pytest.approx(OptimalScalingRegressor().fit(X[5:], y[5:]).r2_)
