"""The optimum, against dense least squares, SciPy's NNLS and brute force."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from nostra import MonotoneSpline, Nominal, OptimalScalingRegressor, Ordinal, Spline
from oracles import (
    best_monotone_r2,
    bspline_basis,
    correlated,
    indicators,
    least_squares,
    monotone_fit,
    r2,
    rising,
    survey,
)

seeds = st.integers(0, 10**6)
WORDS = {1: "increasing", -1: "decreasing"}


def weak_ordinal_problem(seed, n_columns, n_rows=80):
    random = np.random.default_rng(seed)
    X = np.digitize(correlated(random, n_rows, n_columns, 0.6), [-1, -0.3, 0.3, 1])
    effects = 0.3 * random.standard_normal((5, n_columns))
    return X, np.take_along_axis(effects, X, 0).sum(axis=1) + random.standard_normal(n_rows)


@given(seeds, st.integers(1, 4), st.integers(0, 12))
def test_free_splines_equal_least_squares(seed, degree, n_knots):
    random = np.random.default_rng(seed)
    X, y = correlated(random, 150, 3), random.standard_normal(150)
    expected = least_squares([bspline_basis(x, degree, n_knots) for x in X.T], y)
    model = OptimalScalingRegressor(Spline(degree, n_knots)).fit(X, y)
    assert_allclose(model.predict(X), expected, atol=1e-7)


def test_a_tall_mixed_table_equals_least_squares():
    """Tall enough for fused categories, several slabs, and quantiles by selection."""
    random, n = np.random.default_rng(0), 40_000
    X = np.column_stack(
        [random.integers(0, [3, 7, 5, 2, 90], (n, 5)), random.lognormal(size=(n, 4))]
    )
    y, weights = np.sin(X).sum(axis=1) + random.standard_normal(n), random.integers(1, 4, n)
    splines = {5: (2, 2), 6: (1, 20), 7: (3, 30), 8: (1, 15)}
    levels = dict.fromkeys(range(5), "nominal") | {j: Spline(*s) for j, s in splines.items()}
    copies, y_copies = X.repeat(weights, axis=0), y.repeat(weights)
    blocks = [indicators(x) for x in copies.T[:5]] + [
        bspline_basis(copies[:, j], *s) for j, s in splines.items()
    ]
    expected = least_squares(blocks, y_copies)
    model = OptimalScalingRegressor(levels, weight_type="frequency")
    for data in [(X, y, weights), (copies, y_copies)]:
        assert_allclose(model.fit(*data).predict(copies), expected, atol=1e-7)


@given(seeds)
def test_fixed_directions_equal_scipy_nnls(seed):
    random = np.random.default_rng(seed)
    X = correlated(random, 120, 5, 0.8)
    X[:, 3:] = X[:, 3:].round()
    y = np.tanh(X) @ random.standard_normal(5) + random.standard_normal(120)
    directions = random.choice([1, -1], 5)
    kinds = [MonotoneSpline] * 3 + [Ordinal] * 2
    levels = {j: kinds[j](direction=WORDS[d]) for j, d in enumerate(directions)}
    bases = [bspline_basis(x, 2, 2) for x in X.T[:3]] + [indicators(x) for x in X.T[3:]]
    model = OptimalScalingRegressor(levels).fit(X, y)
    assert_allclose(model.predict(X), monotone_fit(bases, directions, y), atol=1e-8)
    assert (model.coef_ * directions >= 0).all()


@pytest.mark.parametrize("seed", range(16))
def test_the_search_equals_brute_force(seed):
    X, y = weak_ordinal_problem(seed, n_columns=3 + seed % 8)
    model = OptimalScalingRegressor("ordinal").fit(X, y)
    assert model.optimum_proven_
    assert model.r2_ == pytest.approx(best_monotone_r2([indicators(x) for x in X.T], y), abs=1e-10)


def test_the_proof_improves_on_flipping_alone():
    gains = []
    for seed in range(60):
        problem = weak_ordinal_problem(seed, 10, n_rows=50)
        local, exact = (
            OptimalScalingRegressor("ordinal", search=s).fit(*problem) for s in ["local", "exact"]
        )
        assert exact.optimum_proven_
        assert not local.optimum_proven_
        gains.append(exact.r2_ - local.r2_)
    assert min(gains) > -1e-12
    assert max(gains) > 1e-4


def test_the_default_gives_up_the_proof_with_many_idle_predictors():
    X, y = weak_ordinal_problem(0, 80, n_rows=600)
    assert not OptimalScalingRegressor("ordinal").fit(X, y).optimum_proven_


@pytest.mark.parametrize("level", ["auto", "numeric", "monotone", "spline", Ordinal(bins=6)])
@pytest.mark.parametrize("response", ["numeric", "monotone"])
def test_rows_and_cross_products_give_the_same_model(use_rows, level, response):
    X, y = survey(gaps=True)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    models = []
    for rows in (False, True):
        use_rows(rows)
        models.append(OptimalScalingRegressor(level, response).fit(X, y, weights))
    new, _ = survey(seed=1, gaps=True)
    assert_allclose(*(model.predict_terms(new) for model in models), atol=1e-7)
    pd.testing.assert_frame_equal(*(model.coef_table() for model in models), atol=1e-7)


@pytest.mark.parametrize("rows", [False, True])
def test_one_thread_and_two_give_identical_results(use_rows, rows):
    use_rows(rows)
    X, y = survey(70_000, gaps=True)
    one, two = (
        OptimalScalingRegressor("monotone", search="local", n_jobs=n).fit(X, y) for n in (1, 2)
    )
    assert_array_equal(one.predict(X), two.predict(X))


@pytest.mark.parametrize("rows", [False, True])
def test_nearly_collinear_predictors_reach_the_optimum(use_rows, rows):
    use_rows(rows)
    random = np.random.default_rng(0)
    X, y = correlated(random, 300, 4, 0.9999), random.standard_normal(300)
    expected = r2(y, least_squares([bspline_basis(x, 2, 1) for x in X.T], y))
    assert OptimalScalingRegressor(Spline(2, 1)).fit(X, y).r2_ == pytest.approx(expected, abs=1e-8)


def test_stopping_short_warns(use_rows):
    use_rows(True)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = OptimalScalingRegressor(max_iter=2).fit(*survey())
    assert not model.optimum_proven_


def test_an_ordinal_with_many_values_equals_isotonic_regression():
    from sklearn.isotonic import IsotonicRegression

    random = np.random.default_rng(0)
    x = random.standard_normal(30_000)
    y, new = np.tanh(x) + random.standard_normal(len(x)), np.linspace(-6, 6, 999)
    expected = IsotonicRegression(out_of_bounds="clip").fit(x, y).predict(new)
    model = OptimalScalingRegressor("ordinal").fit(x[:, None], y)
    assert_allclose(model.predict(new[:, None]), expected, atol=1e-8)


@pytest.mark.parametrize("monotone", [False, True])
@pytest.mark.parametrize("means", [[0, 1, 3], [0, 0.01, 3], [0, 2.9, 3], [3, 3, 0]])
def test_a_rank_deficient_spline_takes_the_smoothest_coefficients(monotone, means):
    x, knots = np.repeat([0.0, 4, 10], 5), [2, 5, 7]
    y, basis = np.repeat(means, 5), bspline_basis([0, 4, 10], 2, knots=knots)
    constraints = [{"type": "eq", "fun": lambda c: basis @ c - means}]
    if monotone:
        constraints.append({"type": "ineq", "fun": lambda c: np.diff(c) * (means[2] - means[0])})
    c = minimize(
        lambda c: (np.diff(c) ** 2).sum(), np.zeros(6), constraints=constraints, tol=1e-13
    ).x
    level = (MonotoneSpline if monotone else Spline)(2, knots=knots)
    grid = np.linspace(0, 10, 21)
    predicted = OptimalScalingRegressor(level).fit(x[:, None], y).predict(grid[:, None])
    assert_allclose(predicted, bspline_basis(x, 2, knots=knots, at=grid) @ c, atol=1e-5)


def test_a_far_outlier_leaves_the_fit_exact():
    random = np.random.default_rng(0)
    X = correlated(random, 200, 2)
    y = X.sum(axis=1) + random.standard_normal(200)
    X[0, 0], X[1, 1] = 1e5, -1e5
    bases = [bspline_basis(x, 2, 2) for x in X.T]
    free = least_squares([basis / np.linalg.norm(basis, axis=0) for basis in bases], y)
    assert_allclose(OptimalScalingRegressor("spline").fit(X, y).predict(X), free, atol=1e-5)
    assert OptimalScalingRegressor("monotone").fit(X, y).r2_ == pytest.approx(
        best_monotone_r2(bases, y), abs=1e-8
    )


def test_missing_values_get_a_free_coefficient_beside_the_constraint():
    random = np.random.default_rng(0)
    x = random.uniform(size=200)
    missing = random.random(200) < 0.2
    y = np.where(missing, -3, x) + 0.3 * random.standard_normal(200)
    model = OptimalScalingRegressor("monotone").fit(np.where(missing, np.nan, x)[:, None], y)
    expected = monotone_fit([bspline_basis(x[~missing], 2, 2)], [1], y[~missing])
    assert_allclose(model.predict(x[~missing, None]), expected, atol=1e-9)
    assert model.predict([[np.nan]])[0] == pytest.approx(y[missing].mean())


def test_a_nominal_response_reaches_the_first_canonical_correlation():
    X, y = survey()
    labels = pd.cut(y, 4, labels=list("cadb")).astype(str)
    model = OptimalScalingRegressor(Nominal(bins=4), "nominal").fit(X[["rating", "region"]], labels)
    columns = model.transform(X[["rating", "region"]]).round(9).T
    spaces = [np.column_stack([rising(indicators(x)) for x in columns]), rising(indicators(labels))]
    left, right = (np.linalg.qr(space - space.mean(axis=0))[0] for space in spaces)
    assert model.r2_ == pytest.approx(np.linalg.svd(left.T @ right)[1][0] ** 2, abs=1e-9)
