import numpy as np
import pytest
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nostra import isotonic, ispline_basis, nnls
from oracles import bspline_basis, rising

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(1, 200), st.booleans(), st.booleans())
def test_isotonic_equals_scipy(seed, size, increasing, weighted):
    random = np.random.default_rng(seed)
    y = (np.linspace(0, 2, size) + random.standard_normal(size)).round(1)
    weights = random.uniform(0.01, 5, size) if weighted else None
    expected = scipy.optimize.isotonic_regression(y, weights=weights, increasing=increasing).x
    assert_allclose(isotonic(y, weights, increasing), expected, atol=1e-12)


def test_isotonic_ignores_entries_of_weight_zero():
    assert_allclose(isotonic([9, 1, 9, 3, 2], [0, 1, 0, 1, 1]), [1, 1, 1, 2.5, 2.5])


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_isotonic_survives_extreme_scales(scale):
    fitted = isotonic(np.array([1, 3, 2, 4]) * scale, np.full(4, scale))
    assert_allclose(fitted, np.array([1, 2.5, 2.5, 4]) * scale)


@given(seeds, st.integers(1, 6), st.integers(0, 8), st.sampled_from([30, 3000]))
def test_ispline_basis_equals_summed_bsplines(seed, degree, n_knots, size):
    x = np.random.default_rng(seed).lognormal(size=size)
    expected = rising(bspline_basis(x, degree, n_knots))
    assert_allclose(ispline_basis(x, degree, n_knots), expected, atol=1e-11)


def test_ispline_basis_keeps_repeated_knots_and_missing_values():
    x, knots = np.linspace(0, 10, 41), [3, 3, 3, 3, 7, 7]
    basis = ispline_basis(np.append(x, np.nan), 3, knots=knots)
    assert_allclose(basis[:-1], rising(bspline_basis(x, 3, knots=knots)), atol=1e-12)
    assert np.isnan(basis[-1]).all()


@given(seeds, st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_nnls_fits_as_well_as_scipy(seed, n_rows, n_columns, repeats_columns):
    random = np.random.default_rng(seed)
    A, b = random.standard_normal((n_rows, n_columns)), random.standard_normal(n_rows)
    expected = np.linalg.norm(
        A @ scipy.optimize.lsq_linear(A, b, (0, np.inf), "bvls", 1e-14, max_iter=10_000).x - b
    )
    A = np.column_stack([A, A, 0 * b]) if repeats_columns else A
    x = nnls(A, b)
    assert x.min() >= 0
    assert np.linalg.norm(A @ x - b) == pytest.approx(expected, abs=1e-9)


def test_nnls_is_accurate_where_cross_products_are_not():
    A = np.vander(np.linspace(0, 1, 60), 11)
    assert np.linalg.cond(A) > 1e7
    assert_allclose(nnls(A, A.sum(axis=1)), 1, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: isotonic([[1, 2]]), "dimension"),
        (lambda: isotonic([1, np.nan, 0]), "NaN"),
        (lambda: isotonic([np.inf, 1]), "infinity"),
        (lambda: isotonic([1, 2], [1]), "weights has 1"),
        (lambda: isotonic([1, 2], [1, -1]), "nonnegative"),
        (lambda: isotonic([1, 2], [0, 0]), "all zero"),
        (lambda: isotonic(["a"]), "real numbers"),
        (lambda: ispline_basis([1, 1]), "two distinct"),
        (lambda: ispline_basis([]), "two distinct"),
        (lambda: ispline_basis([1, 2, np.inf]), "infinity"),
        (lambda: ispline_basis([*range(5000), np.inf]), "infinity"),
        (lambda: ispline_basis([1, 2], degree=99), "degree"),
        (lambda: ispline_basis([1, 2], n_knots=10**9), "n_knots"),
        (lambda: ispline_basis([1, 2], knots=[np.nan]), "knots"),
        (lambda: nnls(np.ones((3, 2)), np.ones(2)), "3 rows"),
        (lambda: nnls(np.ones(3), np.ones(3)), "dimension"),
        (lambda: nnls([[np.nan]], [1]), "NaN"),
    ],
)
def test_bad_arguments_raise_a_clear_error(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_empty_input_gives_empty_output():
    assert isotonic([]).shape == (0,)
    assert nnls(np.empty((3, 0)), np.ones(3)).shape == (0,)
