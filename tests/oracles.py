"""Plain NumPy and SciPy versions of the regression methods: their readable definitions."""

import itertools

import numpy as np
import pandas as pd
from scipy.interpolate import BSpline
from scipy.optimize import nnls


def bspline_basis(x, degree, n_knots=0, knots=None, at=None):
    x = np.asarray(x, dtype=float)
    if knots is None:
        knots = np.unique(np.quantile(x, np.arange(1, n_knots + 1) / (n_knots + 1)))
    inside = [knot for knot in sorted(knots) if x.min() < knot < x.max()]
    sequence = [x.min()] * (degree + 1) + inside + [x.max()] * (degree + 1)
    at = x if at is None else np.clip(at, x.min(), x.max())
    return BSpline.design_matrix(at, sequence, degree).toarray()


def indicators(x):
    return (np.asarray(x)[:, None] == np.unique(x)).astype(float)


def rising(basis):
    """Columns whose nonnegative sums are the basis's rising functions, less the constant."""
    return basis[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1:]


def least_squares(blocks, y):
    design = np.column_stack([np.ones(len(y)), *blocks])
    return design @ np.linalg.lstsq(design, y, rcond=1e-10)[0]


def monotone_fit(bases, directions, y):
    design = np.column_stack([d * rising(b) for b, d in zip(bases, directions, strict=True)])
    design = design - design.mean(axis=0)
    return y.mean() + design @ nnls(design, y - y.mean(), maxiter=10_000)[0]


def best_monotone_r2(bases, y):
    patterns = itertools.product([1, -1], repeat=len(bases))
    return max(r2(y, monotone_fit(bases, pattern, y)) for pattern in patterns)


def r2(y, fitted):
    return 1 - np.mean((y - fitted) ** 2) / np.var(y)


def sweeps(X, bases, monotone, target, count):
    """One component: the linear start, then backfitting. Returns a column per term."""
    centred = X - X.mean(axis=0)
    terms = centred * np.linalg.lstsq(centred, target - target.mean(), rcond=None)[0]
    for _, (j, basis) in itertools.product(range(count), enumerate(bases)):
        partial = target - target.mean() - terms.sum(axis=1) + terms[:, j]
        fits = [monotone_fit([basis], [d], partial) for d in (1, -1)]
        fits = fits if monotone else [least_squares([basis], partial)]
        terms[:, j] = max(fits, key=lambda fit: r2(partial, fit))
    return terms


def correlated(random, n_rows, n_columns, correlation=0.4):
    common = random.standard_normal((n_rows, 1))
    own = random.standard_normal((n_rows, n_columns))
    return np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own


def survey(n_rows=300, seed=0, gaps=False):
    """A table with a column of each kind, and a response that depends on them all."""
    random = np.random.default_rng(seed)
    z = correlated(random, n_rows, 5)
    grades = ["low", "mid", "high", "top"]
    X = pd.DataFrame(
        {
            "age": 40 + 10 * z[:, 0],
            "income": np.exp(z[:, 1]),
            "rating": np.digitize(z[:, 2], [-1, -0.3, 0.3, 1]) + 1,
            "grade": pd.Categorical.from_codes(np.digitize(z[:, 3], [-0.7, 0, 0.7]), grades, True),
            "region": np.array(["north", "east", "south"])[np.digitize(z[:, 4], [-0.5, 0.5])],
            "member": random.random(n_rows) < 0.4,
        }
    )
    y = np.sin(z[:, 0]) + z[:, 1] - 0.2 * X["rating"] + 0.4 * X["grade"].cat.codes
    y = y + (X["region"] == "east") + 0.5 * X["member"] + 0.5 * random.standard_normal(n_rows)
    if gaps:
        for name in ["age", "rating", "grade", "region"]:
            X[name] = X[name].mask(random.random(n_rows) < 0.1)
    return X, y.rename("y")
