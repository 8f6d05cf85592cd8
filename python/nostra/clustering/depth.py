"""Telling groups that are only ranges of sequencing depth."""

import numpy as np

from nostra.clustering.summary import midranks, zero_shares


def depth_ranks(matrix: np.ndarray, categorical: np.ndarray) -> np.ndarray | None:
    """The rows' ranks by their share of zeros, or None if the table has too few zeros to tell."""
    least, present = np.fmin.reduce(matrix), ~np.isnan(matrix)
    counted = ~categorical & (zero_shares(matrix, least, present.sum(axis=0)) > 0)
    if counted.sum() < max(20, 0.02 * len(counted)):
        return None
    zeros = (matrix == least)[:, counted].sum(axis=1)
    return midranks((zeros / np.maximum(present[:, counted].sum(axis=1), 1))[None])[0]


def is_range_of_depth(ranks: np.ndarray | None, members: np.ndarray) -> bool:
    """Whether the members' ranks lie nearer to an unbroken run than to a random draw."""
    if ranks is None:
        return False
    unbroken = len(members) / len(ranks)  # the ratio of the two spreads, for a run
    return bool(ranks[members].std() < (1 + unbroken) / 2 * ranks.std())
