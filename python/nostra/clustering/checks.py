"""Tables that COSA cannot cluster, and results that may not mean what they seem."""

import numpy as np
import pandas as pd

from nostra.clustering.attributes import CATEGORICAL, LEFT_OUT, Attributes
from nostra.clustering.encoding import Encoding
from nostra.clustering.summary import Summary, midranks
from nostra.data import suspects
from nostra.data.table import some

_MOST_SUSPECTS = 5  # more columns than this that look alike are the data's nature, not a slip
_LARGE_MISSING_CODES = [77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9997, 9998, 9999, 99999]


def check_attributes(attributes: Attributes, encoding: Encoding, matrix: np.ndarray) -> None:
    """Refuse a table with nothing to cluster on, and name the sparse attributes left out."""
    names = encoding.header.names
    sparse = [names[position] for position in np.flatnonzero(attributes.sparse)]
    if (attributes.kinds == LEFT_OUT).all():
        raise ValueError(
            f"Every attribute that varies is nearly always one value ({some(sparse)}). Pass "
            "keep_sparse=True to use them, give them a target, or name them in categorical=."
            if sparse
            else "Every attribute is constant or empty: there is nothing to cluster on."
        )
    if sparse:
        suspects.warn(
            f"Left out {len(sparse):,} attribute(s) whose quartiles are equal, which would be "
            f"tight in any group: {some(sparse)}. sparse_attributes_ lists them all; "
            "keep_sparse=True keeps them."
        )
    for position in np.flatnonzero(encoding.categorical & ~np.isnan(attributes.targets[0])):
        if not np.isin(attributes.targets[:, position], matrix[:, position]).all():
            raise ValueError(f"No object has the target category of column {names[position]!r}.")


def refuse_empty_objects(
    matrix: np.ndarray, attributes: Attributes, index: pd.Index | None
) -> None:
    used = attributes.kinds != LEFT_OUT
    rows = np.flatnonzero(np.isnan(matrix[:, used.argmax()]))
    empty = rows[(np.isnan(matrix[rows]) | ~used).all(axis=1)]
    if len(empty):
        names = (empty if index is None else index[empty]).tolist()
        raise ValueError(
            f"Row(s) {some(names)} have no value in any attribute that is used. Drop them."
        )


def warn_of_suspect_numbers(matrix: np.ndarray, summary: Summary, encoding: Encoding) -> None:
    """Warn of row numbers and codes for missing. Only columns with telling extremes are read."""
    names, least, greatest = encoding.header.names, summary.least, summary.greatest
    numeric = ~encoding.categorical & (least == np.floor(least))
    if not numeric.any():
        return
    counters = np.flatnonzero(numeric & (greatest == least + len(matrix) - 1))
    for j in counters if len(counters) <= _MOST_SUSPECTS else []:
        suspects.warn_of_row_counter(names[j], matrix[:, j], least[j], greatest[j])
    is_short = numeric & (abs(summary.middle) <= suspects.FEW_VALUES)
    coded = (least <= -7) & (greatest <= suspects.FEW_VALUES)
    coded |= np.isin(greatest, _LARGE_MISSING_CODES)
    for j in np.flatnonzero(is_short & coded)[:_MOST_SUSPECTS]:
        distinct = np.unique(matrix[:, j])
        suspects.warn_of_missing_codes(names[j], distinct[~np.isnan(distinct)])


def warn_of_sparse_weight(weights: np.ndarray, summary: Summary, encoding: Encoding) -> None:
    """Warn if many attributes that are nearly always one value took most of the weight."""
    is_sparse = np.where(encoding.categorical, summary.impurity < 0.375, summary.quartiles_tie)
    shares = weights.mean(axis=0)
    positions = np.flatnonzero(is_sparse & (shares > 0))
    share, fair_share = shares[positions].sum(), len(positions) / np.count_nonzero(shares)
    if len(positions) >= 20 and share > max(0.25, 3 * fair_share):
        names = [encoding.header.names[j] for j in positions]
        suspects.warn(
            f"{len(names):,} attributes that are nearly always one value took {share:.0%} of the "
            f"weight: {some(names)}. Any group is tight on those. Drop them, or give each its "
            "rare value as a target."
        )


def warn_of_row_totals(values: np.ndarray, attributes: Attributes, labels: np.ndarray) -> None:
    """Warn if the groups differ mostly by one shift of all the standardised numbers.

    That is what sequencing depth or sample concentration does to a table.
    """
    numeric = (attributes.kinds != LEFT_OUT) & (attributes.kinds != CATEGORICAL)
    groups, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if numeric.sum() < 20 or not 2 <= len(groups) <= len(labels) / 2:
        return
    sample = values[:, np.flatnonzero(numeric)[:: 1 + numeric.sum() // 500]]
    sample = np.clip(sample, -5, 5)
    sample[np.isnan(sample)] = 0
    sample -= sample.mean(axis=0)

    totals = midranks(sample.sum(axis=1)[None])[0] - (len(labels) + 1) / 2
    if (np.bincount(codes, totals) ** 2 / sizes).sum() <= 0.4 * (totals @ totals):
        return
    means = np.add.reduceat(sample[np.argsort(codes)], np.cumsum(sizes) - sizes) / sizes[:, None]
    if sizes @ means.mean(axis=1) ** 2 > 0.6 * sizes @ (means**2).mean(axis=1):
        suspects.warn(
            "The groups mostly follow the row totals: they are higher or lower on nearly all "
            "attributes at once. If the totals reflect depth or concentration, normalise each row."
        )
