"""Fits how the size of a model's errors depends on its prediction and on the predictors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nostra.data.categories import Categories
from nostra.data.columns import Column, Labels, Numbers
from nostra.model.noise import Spread
from nostra.scaling.curves import Axis, Lookup, Piecewise, curve_on

_SHARES = np.array([0.005, 0.1, 0.3, 0.5, 0.7, 0.9, 0.995])  # the quantiles at a curve's corners
_MOST_CATEGORIES = 16  # the rarer ones share one spread
_SWEEPS = 4
_LARGEST_STEP = 3.0  # on the scale of the log, so that no outlier sets the spread of its neighbours
_MOST_FACTOR = 20.0  # by which one curve may widen or narrow an interval


@dataclass
class _Curve:
    """One column's part of the log of the spread."""

    column: int | None
    axis: Axis
    hats: np.ndarray  # places by rows: each row's share in each place
    inverse: np.ndarray  # of the hats' cross-products, with one more row at 0 in each place
    values: np.ndarray  # at the places

    @classmethod
    def of(cls, position: int | None, column: Column, weights: np.ndarray) -> "_Curve":
        axis, size = _axis(column)
        hats = np.maximum(1 - np.abs(curve_on(axis, column) - np.arange(1, size + 1)[:, None]), 0)
        inverse = np.linalg.inv((hats * weights) @ hats.T + np.eye(size))
        return cls(position, axis, hats, inverse, np.zeros(size))

    def update(self, steps: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Refit the curve, and return its change in each row.

        It shrinks as in James and Stein's estimator, and vanishes unless it gains over twice what
        chance would. So the errors of its own rows are not much smaller than those of new ones.
        """
        total, before = weights.sum(), self.values @ self.hats
        target = steps + before
        target -= weights @ target / total
        products = self.hats @ (weights * target)
        found = self.inverse @ products
        gain = found @ products
        chance = len(found) * max(weights @ target**2 - gain, 0) / total
        shrunk = found * (1 - chance / gain if gain > 2 * chance else 0)
        self.values = shrunk.clip(-np.log(_MOST_FACTOR), np.log(_MOST_FACTOR))
        return self.values @ self.hats - before


def fit_spread(
    columns: Sequence[tuple[int, Column]],
    predicted: np.ndarray,
    residuals: np.ndarray,
    weights: np.ndarray,
    power: float,
) -> Spread:
    """Backfit a gamma model of the absolute residuals. The weights sum to the sample size."""
    sizes = np.abs(residuals) / np.abs(predicted) ** power
    if not sizes.any():
        return Spread(power, [])
    inputs: list[tuple[int | None, Column]] = [(None, Numbers("prediction", predicted)), *columns]
    curves, logs = [_Curve.of(*own, weights) for own in inputs], np.zeros(len(sizes))
    steps = None
    for curve in curves * _SWEEPS:
        if steps is None:
            ratios = sizes * np.exp(-logs)
            steps = np.minimum(ratios * (weights.sum() / (weights @ ratios)) - 1, _LARGEST_STEP)
        if (change := curve.update(steps, weights)).any():
            logs, steps = logs + change, None
    kept = [own for own in curves if own.values.any()]
    return Spread(power, [(own.column, own.axis.followed_by(own.values)) for own in kept])


def _axis(column: Column) -> tuple[Axis, int]:
    """A few places for a column, of which the first is for missing values; and their number."""
    if isinstance(column, Labels):
        counts = np.bincount(column.codes[column.codes >= 0])
        common = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
        labels = Categories([column.categories[code] for code in common])
        return Lookup(labels, 2.0 + np.arange(len(common)), 1.0), len(common) + 1
    present = column.values[~column.is_missing()].astype(float)
    nodes = np.unique(np.quantile(present if len(present) else [0.0], _SHARES, method="nearest"))
    lines = Piecewise.through(nodes, 2.0 + np.arange(len(nodes)))
    return replace(lines, missing=1.0), len(nodes) + 1
