"""Order statistics of every column, with no Python work per column."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

LEAST_ZERO_SHARE = 0.2

_BLOCK_CELLS = 2**18  # sorted at a time: they stay in the cache, and Ctrl-C is heard between blocks


def column_blocks(matrix: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield a few columns at a time, copied so that each is a row."""
    width = max(1, _BLOCK_CELLS // len(matrix))
    for start in range(0, matrix.shape[1], width):
        block = slice(start, start + width)
        yield block, matrix[:, block].T.copy()


def moments(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and variance over the values present; NaN, without a warning, if none."""
    with np.errstate(all="ignore"):
        means, counts = matrix.mean(axis=0), np.full(matrix.shape[1], len(matrix))
        deviations = matrix - means
        if np.isnan(means).any():
            present = ~np.isnan(matrix)
            counts = present.sum(axis=0)
            means = matrix.sum(axis=0, where=present) / counts
            deviations = np.where(present, matrix - means, 0)
        return means, np.einsum("ij,ij->j", deviations, deviations) / counts


def zero_shares(matrix: np.ndarray, least: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each column's share of zeros among its `counts` values.

    The least value is a zero, or a detection limit, if several rows and a fifth of all have it.
    """
    zeros = (matrix == least).sum(axis=0)
    is_common = (zeros >= np.maximum(LEAST_ZERO_SHARE * counts, 2)) & (zeros < counts)
    return np.where(is_common, zeros / np.maximum(counts, 1), 0)


def present_counts(ordered: np.ndarray) -> np.ndarray:
    """How many values each sorted row has before its NaNs."""
    counts = np.full(len(ordered), ordered.shape[1])
    incomplete = np.isnan(ordered[:, -1])
    counts[incomplete] -= np.isnan(ordered[incomplete]).sum(axis=1)
    return counts


def order_statistic(ordered: np.ndarray, rank: np.ndarray | int, counts: np.ndarray) -> np.ndarray:
    """Each sorted row's value of the given rank, counted from 1 and kept within those present."""
    return ordered[np.arange(len(ordered)), np.maximum(np.minimum(rank, counts), 1) - 1]


def quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    """`numpy.nanquantile` of sorted rows, which would loop over them in Python."""
    counts = present_counts(ordered)
    place = share * (counts - 1)
    below = np.floor(place).astype(int)
    low, high = (order_statistic(ordered, below + step, counts) for step in (1, 2))
    return low + (place - below) * (high - low)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """For each value of sorted rows, the position of the first that equals it."""
    starts = np.zeros(ordered.shape, dtype=np.int32)
    positions = np.arange(1, ordered.shape[1], dtype=np.int32)
    np.multiply(ordered[:, 1:] != ordered[:, :-1], positions, out=starts[:, 1:])
    return np.maximum.accumulate(starts, axis=1, out=starts)


def sorted_midranks(ordered: np.ndarray) -> np.ndarray:
    """Ranks from 1 within each sorted row, ties sharing their mean. NaN stays NaN."""
    first, from_end = run_starts(ordered), run_starts(ordered[:, ::-1])[:, ::-1]
    return np.where(np.isnan(ordered), np.nan, (first + ordered.shape[1] + 1 - from_end) / 2)


def midranks(rows: np.ndarray) -> np.ndarray:
    """Ranks from 1 within each unsorted row, ties sharing their mean. NaN stays NaN."""
    order = np.argsort(rows, axis=1)
    ranks = np.empty(rows.shape)
    np.put_along_axis(ranks, order, sorted_midranks(np.take_along_axis(rows, order, 1)), axis=1)
    return ranks


@dataclass(frozen=True, eq=False)
class Summary:
    """The statistics that set each column's kind and scale, with an entry per column.

    For a column with no values they are NaN, False or 0.
    """

    least: np.ndarray
    low: np.ndarray  # the 5th percentile, which is the target "low"
    middle: np.ndarray  # the lower median
    high: np.ndarray  # the 95th percentile
    greatest: np.ndarray
    quartiles_tie: np.ndarray  # the column varies, but its two quartiles are equal
    zero_share: np.ndarray  # of the values that are the least; 0 unless many are: see `zero_shares`
    width: np.ndarray  # between the quartiles, moved outwards until they differ; 0 if constant
    impurity: np.ndarray  # the chance that two objects differ in a categorical column (Gini)

    @classmethod
    def of_matrix(cls, matrix: np.ndarray, categorical: np.ndarray) -> Self:
        parts = []
        for block, rows in column_blocks(matrix):
            rows.sort(axis=1)
            parts.append(cls.of_sorted(rows, categorical[block]))
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @classmethod
    def of_sorted(cls, ordered: np.ndarray, categorical: np.ndarray) -> Self:
        counts = present_counts(ordered)
        ranks = [1, (counts + 10) // 20, counts // 2, (19 * counts + 10) // 20, counts]
        least, low, middle, high, greatest = (order_statistic(ordered, r, counts) for r in ranks)

        lower, upper = np.maximum(counts // 4, 1), 3 * counts // 4
        width = _width(ordered, lower, upper, counts)
        tie = (width == 0) & (least < greatest)
        if tie.any():
            width[tie] = _widened(ordered[tie], lower[tie], upper[tie], counts[tie])

        zero_share, impurity = np.zeros((2, len(ordered)))
        if (tied := least == order_statistic(ordered, 2, counts)).any():
            zero_share[tied] = zero_shares(ordered[tied].T, least[tied], counts[tied])
        if categorical.any():
            # A run of r equal values holds 1 + 3 + ... + (2r - 1) = r² equal pairs.
            depth = np.arange(ordered.shape[1]) - run_starts(ordered[categorical])
            present = counts[categorical]
            equal_pairs = 2 * depth.sum(axis=1) + present
            impurity[categorical] = (present**2 - equal_pairs) / np.maximum(present, 1) ** 2
        return cls(
            least,
            low,
            middle,
            high,
            greatest,
            tie,
            zero_share,
            width,
            impurity,
        )


def _width(
    ordered: np.ndarray, lower: np.ndarray, upper: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    with np.errstate(over="ignore"):
        width = order_statistic(ordered, upper, counts) - order_statistic(ordered, lower, counts)
    return np.minimum(width, np.finfo(float).max)


def _widened(
    ordered: np.ndarray, lower: np.ndarray, upper: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Move two tied ranks apart by the fewest steps that bring one to another value."""
    tied = order_statistic(ordered, lower, counts)[:, None]
    below, through = (ordered < tied).sum(axis=1), (ordered <= tied).sum(axis=1)
    down = np.where(below > 0, lower - below, counts)
    up = np.where(through < counts, through + 1 - upper, counts)
    steps = np.minimum(down, up)
    return _width(ordered, lower - steps, upper + steps, counts)
