"""The core's families, passes and Newton steps, against their definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from likelihood_oracles import (
    FAMILIES,
    draw,
    estimator,
    half_deviances,
    least_monotone_deviance,
    predictions,
)
from nostra import MonotoneSpline, Numeric, OptimalScalingLogit, Ordinal, PeriodicSpline, Spline
from nostra._core import likelihood as core
from nostra.inference.rank import basis_matrix
from nostra.objectives import newton

CORES = {
    "binomial": core.Binomial(),
    "multinomial": core.Multinomial(3),
    "cumulative": core.Cumulative(4),
    "poisson": core.Poisson(),
    "gamma": core.Gamma(),
    "tweedie": core.Tweedie(1.5),
    "gaussian": core.Gaussian(0, 1),
}


def slopes(function, point, step=1e-5):
    steps = step * np.eye(len(point))
    return np.array([(function(point + s) - function(point - s)) / (2 * step) for s in steps])


@pytest.mark.parametrize("name", FAMILIES)
def test_a_pass_gives_the_loss_and_its_derivatives(name):
    random, n, family = np.random.default_rng(1), 1100, CORES[name]
    X = pd.DataFrame(random.uniform(0, 9, (n, 8)))
    X[[0, 1, 2]] //= 3
    X.iloc[::7, [1, 3, 5]], X.iloc[::9, [3, 5]] = np.nan, 99.0
    levels = {
        3: Spline(3, 2, special=[99]),
        4: Spline(1, 15),
        5: Numeric(special=[99]),
        6: Numeric(),
        7: PeriodicSpline(period=9),
    }
    y, weights = draw(name, random.normal(size=n), random), random.integers(0, 3, n) / 2
    rows = estimator(name, levels).encode_again(X, {"y": y}, sample_weight=None, groups=None)
    terms, offset = rows.design.predictor_terms, random.normal(size=n)
    basis = np.hstack([basis_matrix(rows, k).toarray() for k in terms])
    likelihood = core.RowLikelihood(family, rows.block.encoded, terms, y, offset, weights, None)
    constants = np.append(np.full(family.outputs, 0.3), [1.0, 2.2][: family.thresholds])
    free = np.arange(rows.block.layout.size) < basis.shape[1]
    used = np.append(np.ones(len(constants), bool), np.tile(free, family.outputs))

    def point_of(values):
        point = np.zeros(len(used))
        point[used] = values
        return point

    def loss(values):
        terms = basis @ values[len(constants) :].reshape(family.outputs, -1).T
        scores = values[: family.outputs] + offset[:, None] + terms
        return weights @ half_deviances(name, y, scores, values[family.outputs : len(constants)])

    values = np.append(constants, random.normal(0, 0.2, family.outputs * basis.shape[1]))
    found, gradient, hessian, *_ = likelihood(point_of(values), terms)
    assert found == pytest.approx(loss(values), rel=1e-12)
    np.testing.assert_allclose(gradient[used], slopes(loss, values), rtol=1e-6, atol=1e-4)
    bends = slopes(lambda own: likelihood(point_of(own), None)[1][used], values)
    np.testing.assert_allclose(hessian, bends, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("name", ["binomial", "multinomial", "cumulative"])
def test_extreme_scores_do_not_overflow(name):
    family = CORES[name]
    scores = np.repeat([[-2000.0], [2000.0]], family.outputs, axis=1)
    loss, *rest = family.evaluate(np.array([1, 0]), scores, [1, 2][: family.thresholds], True)
    assert (np.abs(loss - 2000) < 3).all()
    assert all(np.isfinite(own).all() for own in rest)


def ordinal_table(name, seed, n_columns=3, n=150):
    random = np.random.default_rng(seed)
    codes = np.digitize(random.normal(size=(n, n_columns)) + random.normal(size=(n, 1)), [-1, 0, 1])
    score = sum(random.normal(0, 0.3, 4)[column] for column in codes.T)
    return codes, draw(name, score, random)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", FAMILIES[:-1])
def test_monotone_fits_equal_brute_force(name, seed):
    codes, y = ordinal_table(name, seed, 2 if name == "multinomial" else 3)
    model = estimator(name, "ordinal", shrinkage=0).fit(codes, y)
    assert model.optimum_proven_
    assert model.deviance_ == pytest.approx(least_monotone_deviance(name, codes, y), abs=1e-5)


@pytest.mark.parametrize("settings", [{"shrinkage": 0}, {"shrinkage": 0, "alpha": 0.01}])
def test_the_search_beats_every_fixed_pattern(settings):
    codes, y = ordinal_table("binomial", 5, 4)

    def objective(levels):
        model = OptimalScalingLogit(levels, **settings).fit(codes, y)
        return model.deviance_ / 2 / len(y) + model.alpha * np.abs(model.coef_).sum()

    sides = [Ordinal("increasing"), Ordinal("decreasing")]
    fixed = [objective({j: sides[k >> j & 1] for j in range(4)}) for k in range(16)]
    assert objective("ordinal") == pytest.approx(min(fixed), abs=1e-10)


def test_fixed_directions_hold():
    codes, y = ordinal_table("poisson", 3)
    levels = {0: Ordinal("increasing"), 1: Ordinal("decreasing"), 2: Ordinal("increasing")}
    model = estimator("poisson", levels, shrinkage=0).fit(codes, y)
    least = least_monotone_deviance("poisson", codes, y, [1, -1, 1])
    assert model.deviance_ == pytest.approx(least, abs=1e-5)
    assert not estimator("poisson", "ordinal", search="local").fit(codes, y).optimum_proven_


def test_shrinkage_is_a_normal_prior_on_the_categories():
    codes, y = ordinal_table("binomial", 0, 1)

    def objective(values):
        scores = values[codes[:, 0]]
        return (np.logaddexp(0, scores) - y * scores).sum() + 7 * 4 * values.var() / 2

    expected = expit(minimize(objective, np.zeros(4), tol=1e-10).x)
    model = OptimalScalingLogit("nominal", shrinkage=7).fit(codes, y)
    np.testing.assert_allclose(model.predict_proba([[0], [1], [2], [3]])[:, 1], expected, atol=1e-6)


@pytest.mark.parametrize("name", ["multinomial", "gamma"])
def test_a_lasso_that_takes_in_terms_gradually_is_the_same(name, monkeypatch):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 30))
    y, levels = draw(name, X[:, 0] + np.abs(X[:, 1]) / 2, random), {0: MonotoneSpline()}
    at_once = estimator(name, levels, shrinkage=0.5, alpha=0.06).fit(X, y)
    monkeypatch.setattr(newton, "_FEW_UNKNOWNS", 0)
    gradual = estimator(name, levels, shrinkage=0.5, alpha=0.06).fit(X, y)
    assert 1 < np.count_nonzero(at_once.model_.sizes) < 30
    np.testing.assert_allclose(predictions(gradual, X), predictions(at_once, X), rtol=1e-5)


def test_most_steps_need_no_hessian(monkeypatch):
    random, made, make = np.random.default_rng(0), [], core.Newton
    monkeypatch.setattr(core, "Newton", lambda *given: made.append(make(*given)) or made[-1])
    X = random.integers(7, size=(30_000, 5))
    OptimalScalingLogit().fit(X, draw("binomial", np.sin(X).sum(axis=1) / 2, random))
    assert made[0].hessian_passes <= 2 < made[0].passes / 2
