"""Zero counts that a normalisation has disguised, and putting them back on one value.

Pearson residuals, centred log-ratios and log-CPM give a zero count a value that depends on its
sample's depth. Samples of like depth then agree almost exactly on every rare gene, and COSA would
cluster depth. In each of these, a column's zeros lie on a straight line in one number per row,
called its level here, and all its other values lie well above that line. That is what we look for.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nostra.clustering.summary import LEAST_ZERO_SHARE, column_blocks, moments, quantile

_PROBED_COLUMNS, _PROBED_ROWS = 256, 128  # enough to tell whether a table has such zeros
_ANCHORS = 15  # the columns from which a row's level is read
_FEWEST_ROWS = 10
_TOLERANCE = 0.1  # standard deviations of a column: this near its line, a value is a zero


@dataclass(frozen=True, eq=False)
class DisguisedZeros:
    """In column j, a row's value is a zero if it is at most `limits[j] + slopes[j] * level`."""

    anchors: np.ndarray  # positions of columns that are mostly zeros
    centers: np.ndarray  # of the anchors
    widths: np.ndarray
    limits: np.ndarray  # minus infinity for a column without zeros
    slopes: np.ndarray
    floors: np.ndarray  # the value that all of a column's zeros get: its least

    @classmethod
    def find(cls, matrix: np.ndarray, numeric: np.ndarray) -> Self | None:
        """Learn the lines of the columns flagged `numeric`, or return None if there are none."""
        with np.errstate(all="ignore"):  # a column that overflows fails every comparison
            found = _find_anchors(matrix, np.flatnonzero(numeric))
            if found is None:
                return None
            anchors, centers, widths = found
            levels = _levels(matrix[:, anchors], centers, widths)
            limits, slopes = np.empty((2, len(numeric)))
            for block, rows in column_blocks(matrix):
                intercepts, slopes[block], heights = _lower_lines(rows, levels)
                limits[block] = intercepts + _TOLERANCE * _spreads(rows)
                is_sparse = (abs(heights) <= _TOLERANCE).mean(axis=1) >= LEAST_ZERO_SHARE
                limits[block][~(is_sparse & numeric[block])] = -np.inf
        return cls(anchors, centers, widths, limits, slopes, np.fmin.reduce(matrix))

    def restore(self, matrix: np.ndarray) -> np.ndarray:
        """A copy in which each column's zeros are equal. Each row is treated on its own."""
        levels = _levels(matrix[:, self.anchors], self.centers, self.widths)
        return np.where(matrix <= self.limits + np.outer(levels, self.slopes), self.floors, matrix)


def _find_anchors(
    matrix: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The columns that follow the rows' levels most exactly, with their centres and widths."""
    if len(matrix) < _FEWEST_ROWS or len(candidates) < 2 * _ANCHORS:
        return None
    candidates = candidates[:: 1 + len(candidates) // _PROBED_COLUMNS]
    probe = matrix[:: 1 + len(matrix) // _PROBED_ROWS, candidates]
    ordered = np.sort(probe.T, axis=1)
    # The lower half of a column is where its zeros are.
    centers = quantile(ordered, 0.3)
    widths = quantile(ordered, 0.5) - quantile(ordered, 0.1)
    chosen = usable = np.flatnonzero(widths > 0)
    if len(usable) < 2 * _ANCHORS or (ordered[:, 0] == centers).mean() > LEAST_ZERO_SHARE:
        return None  # the zeros, if any, are equal already
    scaled = (probe - centers) / widths
    for _ in range(3):
        misfits = _medians(abs(scaled[:, usable].T - _medians(scaled[:, chosen])))
        chosen = usable[np.argsort(misfits, kind="stable")[:_ANCHORS]]

    # A strong factor gives lines too, but its values scatter around them. Zeros lie exactly on
    # their line, far closer than the counts above it.
    rows = probe[:, chosen].T
    heights = _lower_lines(rows, _levels(rows.T, centers[chosen], widths[chosen]))[2]
    on_line = abs(heights) * (_spreads(rows) / widths[chosen])[:, None] < _TOLERANCE / 2
    above, below = heights > 2 * _TOLERANCE, heights < -_TOLERANCE
    if on_line.mean() < 0.4 or above.sum() <= max(5 * below.sum(), _ANCHORS):
        return None
    return candidates[chosen], centers[chosen], widths[chosen]


def _medians(rows: np.ndarray) -> np.ndarray:
    return quantile(np.sort(rows, axis=1), 0.5)


def _levels(anchors: np.ndarray, centers: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Each row's level: a low quantile of its scaled anchors, since counts only raise a value."""
    return quantile(np.sort((anchors - centers) / widths, axis=1), 0.3)


def _spreads(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(moments(rows.T)[1])


def _lower_lines(rows: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit a line in `levels` under each row, by dropping the values above it and fitting again.

    Returns the intercepts, the slopes, and each value's height over its line in units of spread.
    """
    kept, spreads = ~np.isnan(rows + levels), _spreads(rows)[:, None]
    x, y = np.nan_to_num(levels), np.where(kept, rows, 0)
    powers = np.column_stack([np.ones(len(x)), x, x * x])
    for _ in range(6):
        (count, sum_x, sum_xx), (sum_y, sum_xy) = (kept @ powers).T, ((kept * y) @ powers[:, :2]).T
        slopes = (count * sum_xy - sum_x * sum_y) / (count * sum_xx - sum_x**2)
        intercepts = (sum_y - slopes * sum_x) / count
        heights = (rows - intercepts[:, None] - np.outer(slopes, levels)) / spreads
        kept = heights <= _TOLERANCE / 2
    return intercepts, np.nan_to_num(slopes, posinf=0, neginf=0), heights
