import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nostra import (
    AdditiveComponentsRegressorCV,
    MonotoneSpline,
    OptimalScalingRegressor,
    Ordinal,
    Spline,
)
from oracles import bspline_basis, least_squares, survey


def error_on_new_rows(truth, n_rows, n_columns, noise, model=None):
    """The RMSE against the truth itself, in units of the noise."""
    random = np.random.default_rng(0)
    X, new = random.uniform(-2, 2, (n_rows, n_columns)), random.uniform(-2, 2, (2000, n_columns))
    model = (model or AdditiveComponentsRegressorCV()).fit(
        X, truth(X) + noise * random.standard_normal(n_rows)
    )
    return np.sqrt(np.mean((model.predict(new) - truth(new)) ** 2)) / noise


@pytest.mark.parametrize(
    ("truth", "limit"),
    [
        (lambda X: 0 * X[:, 0], 0.12),
        (lambda X: X[:, 0] - 2 * X[:, 1], 0.2),
        (lambda X: np.sin(3 * X[:, 0]) + X[:, 1] ** 2, 0.35),
        (lambda X: 2.0 * (X[:, 0] > 0.3), 0.35),
    ],
    ids=["noise", "lines", "curves", "a jump"],
)
def test_it_adapts_to_the_shape_of_the_truth(truth, limit):
    assert error_on_new_rows(truth, 1000, 4, 0.5) < limit


def test_it_finds_two_predictors_among_many():
    assert error_on_new_rows(lambda X: 2 * X[:, 0] + X[:, 1] ** 2, 100, 500, 0.5) < 1.8


def test_it_beats_the_plain_regression_on_boston(boston):
    X, y = boston
    test = np.arange(506) % 4 == 0
    boosted, plain = (
        m.fit(X[~test], y[~test]).score(X[test], y[test])
        for m in (AdditiveComponentsRegressorCV(), OptimalScalingRegressor())
    )
    assert boosted > plain


def test_rare_categories_shrink_and_outliers_do_no_harm():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.standard_normal(600), "shop": random.integers(0, 200, 600)})
    y = X["x"] + random.standard_normal(600)
    X.loc[:1, "x"] = [1e9, -1e6]
    terms = AdditiveComponentsRegressorCV({"shop": "nominal"}).fit(X, y).predict_terms(X)
    assert terms["shop"].std() < 0.15  # the categories' own means have 0.57
    assert np.corrcoef(terms["x"][2:], X["x"][2:])[0, 1] > 0.98


def test_the_levels_and_directions_that_the_user_fixes_bind():
    X, y = survey(gaps=True)
    X["twin"] = X["income"] ** 2
    levels = {
        "age": MonotoneSpline(direction="decreasing"),
        "income": "numeric",
        "rating": Ordinal(),
        "twin": Spline(1, 1),
    }
    model = AdditiveComponentsRegressorCV(levels).fit(X, y)
    terms = model.predict_terms(X)
    assert np.diff(terms["age"][X["age"].dropna().sort_values().index]).max() < 1e-12
    assert np.diff(model.transformations_["rating"]([1, 2, 3, 4, 5])).min() > -1e-12
    assert_allclose(terms["income"], least_squares([X["income"]], terms["income"]), atol=1e-9)
    assert_allclose(
        terms["twin"], least_squares([bspline_basis(X["twin"], 1, 1)], terms["twin"]), atol=1e-9
    )
    assert model.r2_ > 0.5


@pytest.mark.parametrize("response", ["numeric", "monotone"])
def test_it_is_an_ordinary_additive_model_on_either_route_and_any_threads(use_rows, response):
    X, y = survey(gaps=True)
    fits = []
    for rows, n_jobs in [(True, 1), (True, 2), (False, 2)]:
        use_rows(rows)
        fits.append(
            model := AdditiveComponentsRegressorCV(response=response, n_jobs=n_jobs).fit(X, y)
        )
    assert_array_equal(fits[0].predict(X), fits[1].predict(X))
    assert_allclose(fits[0].predict(X), fits[2].predict(X), atol=1e-7)
    scores = model.predict_terms(X).sum(axis=1)
    assert_allclose(model.predict_components(X).sum(axis=1), scores, atol=1e-9)
    target = model.response_transformation_(y)
    assert model.r2_ == pytest.approx(
        1 - np.mean((target - scores / (np.std(y) if response == "numeric" else 1)) ** 2)
    )
