"""Rotations towards simple structure.

A rotation is a matrix T with columns of length 1. The scores X become `X T`, whose correlations
are `T'T`, and loadings A become `A inv(T)'`. For an orthogonal T that is `A T`.

Each criterion depends only on a variable's squared loadings. A multiple nominal variable has a row
of loadings per category, and their squares are added (Kiers 1991), so it is rotated like any other.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.exceptions import ConvergenceWarning

from nostra.data.messages import warn

ROTATIONS = (None, "varimax", "quartimax", "equamax", "promax", "oblimin")

_PROMAX_POWER = 4
_STARTS = 8
_MOST_STEPS = 5000

# From squared loadings (starts x variables x dimensions) and the variables' shares of the weight,
# to the gradient of a quadratic form in those squares, which is to be minimised.
Criterion = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Loadings:
    """Rows of loadings, and the variables that they belong to."""

    rows: np.ndarray
    sizes: np.ndarray  # each variable's number of rows
    weights: np.ndarray  # of the variables

    def squares(self, rows: np.ndarray) -> np.ndarray:
        """Each variable's sum of squares, for any matrices with these rows."""
        return np.add.reduceat(rows**2, self.sizes.cumsum() - self.sizes, axis=-2)

    def per_row(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, self.sizes, axis=-2)

    @property
    def weighted(self) -> np.ndarray:
        """The rows, scaled so that sums of their squares and products count the weights."""
        return self.rows * self.per_row(np.sqrt(self.weights)[:, None])

    def turned(self, matrix: np.ndarray) -> "Loadings":
        return Loadings(self.rows @ matrix, self.sizes, self.weights)

    def normalised(self) -> "Loadings":
        """Kaiser's normalisation: every variable gets length 1, so that each counts alike."""
        lengths = np.sqrt(self.squares(self.rows).sum(axis=1, keepdims=True))
        rows = self.rows / self.per_row(np.where(lengths > 1e-8, lengths, np.inf))
        return Loadings(rows, self.sizes, self.weights)


def rotation_matrix(
    method: str | None, loadings: Loadings, near: np.ndarray | None = None
) -> np.ndarray:
    """The rotation that SPSS's method of this name defines, with Kaiser's normalisation.

    The criteria have local optima. This is the best of several or, given `near`, the one next to
    that rotation.
    """
    size = loadings.rows.shape[1]
    if method is None or size == 1:
        return np.eye(size)
    if method == "promax":
        return _promax(loadings, rotation_matrix("varimax", loadings, near))
    if near is None:
        starts = _orthogonalised(np.random.default_rng(0).standard_normal((_STARTS, size, size)))
        starts[0] = np.eye(size)
    else:
        starts = np.array([near if method == "oblimin" else _orthogonalised(near)])
    if method == "oblimin":
        return _descend(_quartimin, loadings.normalised(), starts, oblique=True)
    gamma = {"quartimax": 0, "varimax": 1, "equamax": size / 2}[method]
    return _descend(partial(_orthomax, gamma), loadings.normalised(), starts, oblique=False)


def pattern_matrix(rotation: np.ndarray) -> np.ndarray:
    """What turns the loadings when `rotation` turns the scores."""
    return np.linalg.inv(rotation).swapaxes(-1, -2)


def arranged(rotation: np.ndarray, loadings: Loadings) -> np.ndarray:
    """The same rotation with the largest dimension first, and each one's sign settled.

    A dimension points the way of its large loadings: their cubes have a positive sum. If those
    cancel, its first loading is positive.
    """
    rows = loadings.turned(rotation).weighted
    cubes = (loadings.per_row(loadings.weights[:, None]) * (loadings.rows @ rotation) ** 3).sum(0)
    first = rows[np.argmax(np.abs(rows) > 1e-6, axis=0), range(len(rotation))]
    signs = np.where(np.where(np.abs(cubes) > 1e-7, cubes, first) < 0, -1, 1)
    return (rotation * signs)[:, np.argsort(-(rows**2).sum(axis=0).round(8), kind="stable")]


def matched(rotation: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The same rotation, with the order and signs of the dimensions that are most like `target`."""
    cosines = target.T @ rotation
    places, order = linear_sum_assignment(np.abs(cosines), maximize=True)
    return rotation[:, order] * np.where(cosines[places, order] < 0, -1, 1)


def procrustes(loadings: Loadings, target: Loadings) -> np.ndarray:
    """The orthogonal matrix that turns the loadings nearest to the target."""
    return _orthogonalised(loadings.weighted.T @ target.weighted)


def _orthomax(gamma: float, squares: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return shares * (gamma * (shares * squares).sum(axis=-2, keepdims=True) - squares)


def _quartimin(squares: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return shares * (squares.sum(axis=-1, keepdims=True) - squares)


def _promax(loadings: Loadings, varimax: np.ndarray) -> np.ndarray:
    """The least-squares fit to varimax's normalised loadings, raised to a power."""
    unit = loadings.normalised().rows @ varimax
    target = unit * loadings.per_row(loadings.squares(unit)) ** ((_PROMAX_POWER - 1) / 2)
    fit = np.linalg.lstsq(loadings.weighted, replace(loadings, rows=target).weighted)[0]
    return _unit_columns(pattern_matrix(fit))


def _descend(
    criterion: Criterion, loadings: Loadings, rotations: np.ndarray, *, oblique: bool
) -> np.ndarray:
    """Jennrich's (2001, 2002) gradient projection, from several starts side by side."""
    shares = loadings.weights[:, None] / loadings.weights.sum()

    def assess(rotations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The criterion, and its gradient along the allowed matrices."""
        turn = pattern_matrix(rotations) if oblique else rotations
        rows = loadings.rows @ turn
        squares = loadings.squares(rows)
        slopes = criterion(squares, shares)
        inner = (rows * loadings.per_row(slopes)).mT @ rows
        if oblique:
            gradients = -turn @ inner
            gradients -= rotations * (rotations * gradients).sum(axis=1, keepdims=True)
        else:
            gradients = rotations @ (inner.mT - inner) / 2
        return (slopes * squares).sum(axis=(1, 2)) / 4, gradients

    values, gradients = assess(rotations)
    steps = np.ones(len(rotations))
    for _ in range(_MOST_STEPS):
        slopes = (gradients**2).sum(axis=(1, 2))
        best = np.argmax(values < values.min() + 1e-10)
        if slopes[best] < 1e-22 and slopes.max() < 1e-10:
            return rotations[best]
        moved = rotations - steps[:, None, None] * gradients
        tried = _unit_columns(moved) if oblique else _orthogonalised(moved)
        new_values, new_gradients = assess(tried)
        # Near the optimum the gain is lost in rounding, and a smaller gradient must show it.
        gain = values - new_values
        is_flatter = (new_gradients**2).sum(axis=(1, 2)) < slopes
        kept = np.where(np.abs(gain) < 1e-14, is_flatter, gain > 1e-4 * steps * slopes)
        # Barzilai and Borwein's step, from the curvature along the last one.
        moves = tried - rotations
        bends = (moves * (new_gradients - gradients)).sum(axis=(1, 2))
        ideal = (moves**2).sum(axis=(1, 2)) / np.where(bends > 0, bends, np.inf)
        steps = np.clip(np.where(kept, np.where(ideal > 0, ideal, 2 * steps), steps / 2), 1e-6, 1e6)
        for state, new in [(rotations, tried), (values, new_values), (gradients, new_gradients)]:
            state[kept] = new[kept]
    if slopes[best] > 1e-12:
        warn(
            f"The rotation did not settle in {_MOST_STEPS:,} steps: the loadings have no clear "
            "simple structure. Try fewer components, or another rotation.",
            ConvergenceWarning,
        )
    return rotations[best]


def _unit_columns(matrices: np.ndarray) -> np.ndarray:
    return matrices / np.linalg.norm(matrices, axis=-2, keepdims=True)


def _orthogonalised(matrices: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrices)
    return left @ right
