"""Sequencing depth, as the rows' shares of zeros show it."""

import numpy as np

from nostra.clustering.summary import midranks, zero_shares

_FEWEST_COLUMNS = 20  # with zeros, to tell anything of depth


def depth_evenness(matrix: np.ndarray, least: np.ndarray, shares: np.ndarray) -> float:
    """1 if the rows' shares of zeros vary only by chance, and near 0 if they vary far more.

    `shares` are the columns' own, as from `zero_shares`.
    """
    counted = shares > 0
    if counted.sum() < _FEWEST_COLUMNS:
        return 0.0
    by_chance = (shares * (1 - shares)).sum() / counted.sum() ** 2
    return float(by_chance / max(_row_shares(matrix, least, counted).var(), by_chance))


def depth_ranks(matrix: np.ndarray, categorical: np.ndarray) -> np.ndarray | None:
    """The rows' ranks by their share of zeros, or None if the table has too few zeros to tell."""
    least, counts = np.fmin.reduce(matrix), (~np.isnan(matrix)).sum(axis=0)
    counted = ~categorical & (zero_shares(matrix, least, counts) > 0)
    if counted.sum() < max(_FEWEST_COLUMNS, 0.02 * len(counted)):
        return None
    return midranks(_row_shares(matrix, least, counted)[None])[0]


def is_range_of_depth(ranks: np.ndarray | None, members: np.ndarray) -> bool:
    """Whether the members' ranks lie nearer to an unbroken run than to a random draw."""
    if ranks is None:
        return False
    unbroken = len(members) / len(ranks)  # the ratio of the two spreads, for a run
    return bool(ranks[members].std() < (1 + unbroken) / 2 * ranks.std())


def _row_shares(matrix: np.ndarray, least: np.ndarray, counted: np.ndarray) -> np.ndarray:
    zeros, present = (matrix == least) & counted, ~np.isnan(matrix) & counted
    return zeros.sum(axis=1) / np.maximum(present.sum(axis=1), 1)
