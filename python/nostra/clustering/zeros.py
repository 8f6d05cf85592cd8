"""Zero counts that a normalisation has disguised, and putting them back on one value.

Pearson residuals, centred log-ratios and log-CPM give a zero count a value that depends on its
sample's depth. Samples of like depth then agree almost exactly on every rare gene, and COSA would
cluster depth. In each of these, a column's zeros lie on a straight line in one number per row,
called its level here, and all its other values lie well above that line. That is what we look for.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nostra.clustering.summary import (
    LEAST_ZERO_SHARE,
    column_blocks,
    moments,
    order_statistic,
    present_counts,
)

_PROBED_COLUMNS = 256, 3000  # at least and at most, to tell whether a table has such zeros
_PROBED_ROWS = 64
_ANCHORS = 15  # the columns from which a row's level is read
_CHECKED = 120  # the columns whose lines are checked
_FEWEST_ROWS = 10
_TOLERANCE = 0.1  # standard deviations of a column: this near its line, a value is a zero


@dataclass(frozen=True, eq=False)
class DisguisedZeros:
    """In column j, a row's value is a zero if it is at most `limits[j] + slopes[j] * level`."""

    anchors: np.ndarray  # positions of columns that are mostly zeros
    centers: np.ndarray  # the intercepts and slopes of the anchors' lines
    widths: np.ndarray
    limits: np.ndarray  # minus infinity for a column without zeros
    slopes: np.ndarray
    floors: np.ndarray  # what a column's zeros become: the zero of a row at the median level

    @classmethod
    def find(cls, matrix: np.ndarray, numeric: np.ndarray) -> Self | None:
        """Learn the lines of the columns flagged `numeric`, or return None if there are none."""
        with np.errstate(all="ignore"):  # a column that overflows fails every comparison
            found = _find_anchors(matrix, np.flatnonzero(numeric))
            if found is None:
                return None
            anchors, centers, widths = found
            levels = _levels(matrix[:, anchors], centers, widths)
            intercepts, slopes, shares, spreads = np.empty((4, len(numeric)))
            for block, rows in column_blocks(matrix):
                intercepts[block], slopes[block], heights = _lower_lines(rows, levels)
                shares[block] = (abs(heights) <= _TOLERANCE).mean(axis=1)
                spreads[block] = _spreads(rows)
            intercepts[~numeric | (shares < LEAST_ZERO_SHARE)] = -np.inf
            limits = intercepts + _TOLERANCE * np.nan_to_num(spreads, posinf=0)
            floors = intercepts + slopes * np.nanmedian(levels)
        return cls(anchors, centers, widths, limits, slopes, floors)

    def restore(self, matrix: np.ndarray) -> np.ndarray:
        """A copy in which each column's zeros are equal, and least. Each row is treated alone."""
        levels = _levels(matrix[:, self.anchors], self.centers, self.widths)
        is_zero = matrix <= self.limits + np.outer(levels, self.slopes)
        return np.where(is_zero, self.floors, np.maximum(matrix, self.floors))


def _find_anchors(
    matrix: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The columns that follow the rows' levels most exactly, with their own lines."""
    if len(matrix) < _FEWEST_ROWS or len(candidates) < 2 * _ANCHORS:
        return None
    # Few columns may be mostly zeros, so probe as many as cost little beside the fit.
    count = np.clip(len(candidates) * len(matrix) // 300, *_PROBED_COLUMNS)
    candidates = candidates[:: 1 + len(candidates) // count]
    probe = matrix[:: 1 + len(matrix) // _PROBED_ROWS, candidates]
    guess = _guess_levels(probe)
    if guess is None:
        return None
    levels, columns = guess
    rows = probe[:, columns].T
    for _ in range(3):
        intercepts, slopes, heights = _lower_lines(rows, levels)
        lower, upper = (_row_quantiles(levels[None], share) for share in (0.25, 0.75))
        ranges = slopes * (upper - lower) / _spreads(rows)  # of the lines, in the heights' unit
        shares = (abs(heights) < _TOLERANCE / 5 * ranges[:, None]).mean(axis=1)
        anchors = np.argsort(-shares, kind="stable")[:_ANCHORS]
        levels = _levels(rows[anchors].T, intercepts[anchors], slopes[anchors])

    # A strong factor gives lines too, but its values scatter around them. Zeros lie exactly on
    # their line, and counts far above it.
    exact = heights[shares >= 0.4]
    above, below = (exact > 3 * _TOLERANCE).sum(), (exact < -_TOLERANCE).sum()
    if len(exact) < _ANCHORS // 2 or above <= max(3 * below, _ANCHORS):
        return None
    return candidates[columns[anchors]], intercepts[anchors], slopes[anchors]


def _guess_levels(probe: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Rough levels, and columns whose lower values follow them; or None if no columns agree."""
    ordered = np.sort(probe.T, axis=1)
    # The lower half of a column is where its zeros are.
    counts = present_counts(ordered)
    low, centers, middle, top = (
        order_statistic(ordered, 1 + k * counts // 10, counts) for k in (1, 3, 5, 10)
    )
    widths = middle - low
    usable = np.flatnonzero(widths > 0)
    if len(usable) < 2 * _ANCHORS or (ordered[:, 0] == centers).mean() > LEAST_ZERO_SHARE:
        return None  # the zeros, if any, are equal already

    # Under a plain logarithm, all of a row's zeros are its least value.
    least = np.fmin.reduce(probe, axis=1)
    zeros = (probe == least[:, None]).sum(axis=0)
    if zeros.sum() > 3 * len(probe):
        levels, ranked, count = (
            least,
            np.argsort(-zeros, kind="stable"),
            (zeros > len(probe) / 2).sum(),
        )
    else:
        # Otherwise, zeros are most likely in the columns with the longest upper tails.
        tails = ((top - middle) / widths)[usable]
        usable = usable[np.argsort(-tails, kind="stable")[: max(len(usable) // 4, 2 * _ANCHORS)]]
        scaled, chosen = (
            (probe[:, usable] - centers[usable]) / widths[usable],
            np.arange(len(usable)),
        )
        for _ in range(2):
            levels = _row_quantiles(scaled[:, chosen], 0.3)
            misfits = _row_quantiles(abs(scaled.T - levels), 0.6)
            order = np.argsort(misfits, kind="stable")
            chosen = order[:_ANCHORS]
        ranked, count = usable[order], (misfits < 2 * _TOLERANCE).sum()
    if count < _ANCHORS // 2:
        return None
    return levels, ranked[: max(count, 2 * _ANCHORS) : 1 + count // _CHECKED]


def _row_quantiles(rows: np.ndarray, share: float) -> np.ndarray:
    """Of the values present in each row: one of those values, with no interpolation."""
    ordered = np.sort(rows, axis=1)
    counts = present_counts(ordered)
    return order_statistic(ordered, 1 + (share * counts).astype(int), counts)


def _levels(anchors: np.ndarray, centers: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Each row's level: a low quantile of its scaled anchors, since counts only raise a value."""
    return _row_quantiles((anchors - centers) / widths, 0.1)


def _spreads(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(moments(rows.T)[1])


def _lower_lines(rows: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit a line in `levels` under each row, by dropping the values above it and fitting again.

    Returns the intercepts, the slopes, and each value's height over its line in units of spread.
    """
    kept, spreads = ~np.isnan(rows + levels), _spreads(rows)[:, None]
    x, y = np.nan_to_num(levels), np.where(kept, rows, 0)
    powers = np.column_stack([np.ones(len(x)), x, x * x])
    for round_ in range(7):
        (count, sum_x, sum_xx), (sum_y, sum_xy) = (kept @ powers).T, ((kept * y) @ powers[:, :2]).T
        slopes = (count * sum_xy - sum_x * sum_y) / (count * sum_xx - sum_x**2)
        intercepts = (sum_y - slopes * sum_x) / count
        heights = (rows - intercepts[:, None] - np.outer(slopes, levels)) / spreads
        kept = heights <= _TOLERANCE / 2
        if round_ >= 2:  # by now, a value far below belongs to a row whose level is wrong
            kept &= heights > -3 * _TOLERANCE
    return intercepts, np.nan_to_num(slopes, posinf=0, neginf=0), heights
