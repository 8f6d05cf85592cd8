"""A table's columns as normal scores: the first step in drawing a table without groups.

Categories and missing cells have no rank of their own. They are put in the order that correlates
most with the other columns, so that the draws keep those correlations too.
"""

from typing import NamedTuple, Self

import numpy as np

from nostra.clustering.summary import column_blocks, midranks, present_counts

_SCALING_ROUNDS = 30
_CENSORING_Z = 1.5  # how clearly a column's missing cells must be low or high to be ranked so
_NORMALITY_Z = 2.33  # a column looks normal unless a test at the 1% level says otherwise

# Columns that the others explain this well share their gaps. Ranks would blur those, and make the
# data look clumpier than the null, so such a column keeps its own values if they look normal.
_EXPLAINED = 0.9


class Scores(NamedTuple):
    """Each array has a row, or an entry, for each column of the table."""

    scores: np.ndarray  # centred and of length 1
    ranked: np.ndarray  # the values that the scores stand for, from the lowest score up
    fixed_missing: np.ndarray  # missing cells that have no place in that order; they come last
    is_normal: np.ndarray  # the column is its own scores, but for location and scale

    @classmethod
    def of(cls, matrix: np.ndarray, categorical: np.ndarray) -> Self:
        values, keys = matrix.T, matrix.T.copy()
        scores = _normal_scores(keys)
        if categorical.any():
            keys[categorical] = _scale_categories(values[categorical], scores[~categorical])
            scores[categorical] = _normal_scores(keys[categorical])
        if (incomplete := np.isnan(keys).any(axis=1)).any():
            keys[incomplete] = _place_missing(keys[incomplete], scores[incomplete], scores)
            scores[incomplete] = _normal_scores(keys[incomplete])
        is_explained = (_expected(scores, scores) * scores).sum(axis=1) > _EXPLAINED
        is_normal = ~categorical & is_explained
        is_normal[is_normal] = _look_normal(values[is_normal], scores[is_normal])
        scores[is_normal] = unit_rows(values[is_normal])
        ranked = np.take_along_axis(values, np.argsort(keys, axis=1), axis=1)
        return cls(scores, ranked, np.isnan(keys), is_normal)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Centre each row and scale it to length 1. Missing cells and constant rows become 0."""
    present = ~np.isnan(rows)
    counts = np.maximum(present.sum(axis=1, keepdims=True), 1)
    centered = np.where(present, rows - np.nansum(rows, axis=1, keepdims=True) / counts, 0)
    lengths = np.linalg.norm(centered, axis=1, keepdims=True)
    return centered / np.where(lengths > 0, lengths, 1)


def _normal_scores(keys: np.ndarray) -> np.ndarray:
    """Replace each row's values by the normal quantiles of their ranks."""
    from scipy.special import ndtri

    scores = np.empty(keys.shape)
    for block, rows in column_blocks(keys.T):
        counts = (~np.isnan(rows)).sum(axis=1, keepdims=True)
        scores[block] = unit_rows(ndtri(midranks(rows) / (counts + 1)))
    return scores


def _echo(rows: np.ndarray, table: np.ndarray) -> np.ndarray:
    """For each row, the sum of the table's rows, weighted by their correlations with it."""
    return np.linalg.multi_dot([rows, table.T, table])


def _expected(own: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Predict each row of `own`, which is also a row of `scores`, from all the other rows."""
    return unit_rows(_echo(own, scores) - own)


def _scale_categories(codes: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """Optimal scaling: the quantifications that maximise the sum of squared correlations.

    They start from the objects' positions, so the spelling of the categories changes nothing.
    """
    missing, (count, n) = np.isnan(codes), codes.shape
    cells = np.where(missing, 0, midranks(codes)).astype(int) + (n + 1) * np.arange(count)[:, None]
    sizes = np.bincount(cells.ravel())[cells]
    target = np.broadcast_to(np.sin(np.arange(n) ** 2.0), codes.shape)
    for _ in range(_SCALING_ROUNDS):
        means = np.bincount(cells.ravel(), target.ravel())[cells] / sizes
        scaled = unit_rows(np.where(missing, np.nan, means))
        target = _echo(scaled, np.vstack([scaled, numeric]))
    return np.where(missing, np.nan, scaled)


def _place_missing(keys: np.ndarray, own: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Rank missing cells lowest or highest where the other columns expect so: a detection limit."""
    missing, n = np.isnan(keys), keys.shape[1]
    counts = missing.sum(axis=1, keepdims=True)
    spread = np.sqrt(counts * (n - counts) / (n * (n - 1)))  # of a sum over random cells
    total = (_expected(own, scores) * missing).sum(axis=1, keepdims=True)
    is_censored = abs(total) > _CENSORING_Z * spread + 1e-9
    return np.where(missing & is_censored, np.copysign(np.inf, total), keys)


def _look_normal(values: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Shapiro and Francia's test, in Royston's approximation, of columns with few ties or gaps."""
    n = values.shape[1]
    u, v = np.log(n), np.log(np.log(n))
    mean, sd = -1.2725 + 1.0521 * (v - u), 1.0308 - 0.26758 * (v + 2 / u)
    with np.errstate(over="ignore", invalid="ignore"):
        shortfall = 1 - (unit_rows(values) * scores).sum(axis=1) ** 2
    ordered = np.sort(values, axis=1)
    distinct = 1 + (np.diff(ordered) > 0).sum(axis=1)
    has_few_ties = distinct > 0.8 * present_counts(ordered)
    return (shortfall < np.exp(mean + _NORMALITY_Z * sd)) & has_few_ties
