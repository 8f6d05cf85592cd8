import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, Ridge, enet_path
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale

from nostra import OptimalScalingRegressor, OptimalScalingRegressorCV, Spline, penalty_path
from oracles import bspline_basis, correlated, least_squares, survey


def sparse_problem(n_rows, n_columns, correlation=0.4):
    random = np.random.default_rng(0)
    X = correlated(random, n_rows, n_columns, correlation)
    return X, X[:, :3] @ [2, -1.5, 1] + random.standard_normal(n_rows)


@pytest.mark.parametrize("shape", [(200, 12), (40, 150)])
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_numeric_levels_equal_scikit_learn(shape, l1_ratio):
    X, y = sparse_problem(*shape)
    peer = (
        ElasticNet(0.03, l1_ratio=l1_ratio, tol=1e-14, max_iter=10**6)
        if l1_ratio
        else Ridge(0.03 * len(y))
    )
    model = OptimalScalingRegressor("numeric", alpha=0.03, l1_ratio=l1_ratio).fit(X, y)
    assert_allclose(model.coef_, peer.fit(scale(X), scale(y)).coef_, atol=1e-7)


def test_a_penalised_spline_meets_the_conditions_for_optimality():
    X, y = sparse_problem(200, 8)
    model = OptimalScalingRegressor("spline", alpha=0.2, l1_ratio=0.7).fit(X, y)
    terms = model.transform(X) * model.coef_
    assert 0 < np.count_nonzero(model.coef_) < 8
    for x, term in zip(X.T, terms.T, strict=True):
        projection = least_squares([bspline_basis(x, 2, 2)], scale(y) - terms.sum(axis=1) + term)
        assert_allclose(term, projection * max(1 - 0.14 / projection.std(), 0) / 1.06, atol=1e-8)


def test_the_path_equals_scikit_learn_and_starts_where_all_weights_vanish():
    X, y = sparse_problem(100, 20)
    path = penalty_path(X, y, "numeric", l1_ratio=0.8)
    _, expected, _ = enet_path(
        scale(X), scale(y), l1_ratio=0.8, alphas=path.alphas, tol=1e-13, max_iter=10**5
    )
    assert_allclose(path.coefs, expected.T, atol=1e-6)
    assert not path.coefs.iloc[0].any()
    assert path.coefs.iloc[1].any()


@pytest.mark.parametrize("level", ["auto", "monotone"])
def test_points_of_the_path_equal_single_fits(level):
    X, y = survey(gaps=True)
    path = penalty_path(X, y, level, alphas=12)
    for alpha in path.alphas[1::3]:
        model = OptimalScalingRegressor(level, alpha=alpha).fit(X, y)
        assert_allclose(
            [*path.coefs.loc[alpha], path.r2[alpha]], [*model.coef_, model.r2_], atol=1e-6
        )


def test_the_stagewise_path_approaches_the_lasso_as_the_step_shrinks():
    X, y = sparse_problem(300, 6, correlation=0)
    lasso = penalty_path(X, y, "numeric").coefs
    for step in [0.03, 0.003, 0.0003]:
        gap = (penalty_path(X, y, "numeric", method="stagewise", step=step).coefs - lasso).abs()
        assert step / 10 < gap.max(axis=None) < 1.5 * step


@pytest.mark.parametrize("level", ["numeric", Spline(2, knots=[-0.5, 0.5])])
def test_cross_validation_equals_refitting_each_fold(level):
    X, y = sparse_problem(400, 4)
    X[0, 3] = 1e5
    model = OptimalScalingRegressorCV(level, cv=KFold(4), alphas=6).fit(X, y)
    for alpha, errors in zip(model.alphas_, model.mse_path_, strict=True):
        single = OptimalScalingRegressor(level, alpha=alpha)
        expected = -cross_val_score(single, X, y, cv=KFold(4), scoring="neg_mean_squared_error")
        assert_allclose(errors, expected, rtol=2e-3)
    assert_allclose(
        model.coef_, OptimalScalingRegressor(level, alpha=model.alpha_).fit(X, y).coef_, atol=1e-8
    )


def test_the_one_standard_error_rule_takes_the_largest_penalty_nearly_as_good():
    X, y = sparse_problem(150, 15)
    least, simple = (
        OptimalScalingRegressorCV("numeric", rule=rule).fit(X, y) for rule in ["min", "1se"]
    )
    means = least.mse_path_.mean(axis=1)
    limit = means.min() + least.mse_path_[means.argmin()].std(ddof=1) / np.sqrt(10)
    assert least.alpha_ == least.alphas_[means.argmin()]
    assert simple.alpha_ == least.alphas_[means <= limit].max() > least.alpha_


def test_five_thousand_predictors_on_a_hundred_rows():
    X, y = sparse_problem(100, 5000, correlation=0)
    model = OptimalScalingRegressorCV("numeric", cv=3, alphas=np.geomspace(0.5, 0.05, 8)).fit(X, y)
    assert set(np.argsort(-np.abs(model.coef_))[:3]) == {0, 1, 2}
    assert np.isfinite(model.coef_table()).all(axis=None)
