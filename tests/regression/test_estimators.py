"""What every estimator promises: scikit-learn's conventions, and no half-finished fit."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import nostra
from estimators import ESTIMATORS, fitted
from oracles import survey


def expected_failures(estimator):
    if estimator.weight_type == "sampling":
        return {"check_sample_weight_equivalence_on_dense_data": "weights are not copies"}
    if isinstance(estimator, nostra.BaggedScalingRegressor):
        return {"check_sample_weight_equivalence_on_dense_data": "equal only in law"}
    return {}


@pytest.mark.filterwarnings("ignore::nostra.DataWarning")  # the checks' tables are tiny
@parametrize_with_checks(
    [
        nostra.OptimalScalingRegressor(),
        nostra.OptimalScalingRegressor(weight_type="frequency"),
        nostra.OptimalScalingRegressorCV(alphas=10, weight_type="frequency"),
        nostra.AdditiveComponentsRegressor(weight_type="frequency"),
        nostra.AdditiveComponentsRegressorCV(weight_type="frequency"),
        nostra.BaggedScalingRegressor(n_estimators=5),
        nostra.OptimalScalingClassifier(),
        nostra.OptimalScalingClassifier(weight_type="frequency"),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipelines_and_grid_search():
    X, y = survey()
    pipeline = make_pipeline(StandardScaler(), nostra.OptimalScalingRegressor())
    grid = {"optimalscalingregressor__levels": ["numeric", nostra.Spline(2, 3)]}
    search = GridSearchCV(pipeline, grid, error_score="raise").fit(X[["age", "income"]], y)
    assert search.best_estimator_[-1].levels_[0] == nostra.Spline(2, 3)
    transformed = (
        nostra.OptimalScalingRegressor().set_output(transform="pandas").fit_transform(X, y)
    )
    assert list(transformed.columns) == list(X.columns)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_failed_fit_leaves_the_old_model_or_none(name):
    model, X = fitted(name)
    before, fresh = model.predict(X), clone(model)
    for estimator in (model, fresh):
        with pytest.raises(ValueError, match="constant"):
            estimator.fit(X.assign(more=1.5), np.ones(len(X)))
    assert_array_equal(model.predict(X), before)
    with pytest.raises(NotFittedError):
        fresh.predict(X)
