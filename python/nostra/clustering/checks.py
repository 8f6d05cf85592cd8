"""Tables that COSA cannot cluster, and results that may not mean what they seem."""

import re

import numpy as np
import pandas as pd

from nostra.clustering.attributes import CATEGORICAL, LEFT_OUT, SPARSE, Attributes
from nostra.clustering.encoding import Encoding
from nostra.clustering.source import Source
from nostra.clustering.summary import Summary, midranks, moments
from nostra.data import suspects
from nostra.data.messages import some, warn

_MOST_SUSPECTS = 5  # more columns than this that look alike are the data's nature, not a slip
_LARGE_MISSING_CODES = [77, 88, 97, 98, 99, 777, 888, 997, 998, 999, 9997, 9998, 9999, 99999]
# Ensembl, RefSeq, Affymetrix, Illumina's expression and methylation probes, and microbial units.
_GENE_IDENTIFIER = re.compile(
    r"ENS[A-Z]*[GT]\d{6,}.*|[NX][MR]_\d+.*|.+_at|ILMN_\d+|cg\d{8}|(OTU|ASV)[_ ]?\d.*", re.I
)
_SYMBOLS = ["ACTB", "GAPDH", "B2M", "MALAT1", "TP53", "MYC", "EGFR", "VIM", "CD74", "FOS", "LYZ"]
_COMMON_GENES = [*_SYMBOLS, *(symbol.capitalize() for symbol in _SYMBOLS)]  # human and mouse


def warn_of_transposed(source: Source) -> None:
    """Hint that genes seem to be in the rows, by the rows' names or by their levels."""
    (n, p), index = source.shape, source.outline.index
    if n < 50 or n <= p:
        return
    rows = np.arange(0, n, 1 + n // 200)
    if (index is not None and _are_genes(index, rows)) or _rows_differ_as_genes_do(source, rows):
        warn(
            f"X has {n:,} rows and {p:,} columns, and its rows look like genes. The rows are what "
            "is clustered: to cluster samples, pass X.T."
        )


def _are_genes(index: pd.Index, rows: np.ndarray) -> bool:
    if pd.api.types.is_numeric_dtype(index) or index.nlevels > 1:
        return False
    identifiers = sum(bool(_GENE_IDENTIFIER.fullmatch(str(name))) for name in index[rows])
    return 2 * identifiers > len(rows) or index.isin(_COMMON_GENES).sum() >= 2


def _rows_differ_as_genes_do(source: Source, rows: np.ndarray) -> bool:
    """Genes differ far more in level than samples do, and there are many more of them."""
    n, p = source.shape
    if n < max(400, 2 * p) or p < 6:
        return False
    table = source.rows(rows)
    if table.matrix is None and any(column.kind != "number" for column in table.columns):
        return False
    matrix = Encoding.learn(table, None).encode(table)
    if len(np.unique(matrix[:, 0])) <= suspects.FEW_VALUES:  # answers on a rating scale
        return False
    (column_means, _), (row_means, within_rows) = moments(matrix), moments(matrix.T)
    between_rows, between_columns = (moments(m[:, None])[1][0] for m in (row_means, column_means))
    return bool(between_rows > max(10 * between_columns, moments(within_rows[:, None])[0][0]))


def check_attributes(attributes: Attributes, encoding: Encoding, matrix: np.ndarray) -> None:
    """Refuse a table with nothing to cluster on, and a target category that no object has."""
    names = encoding.header.names
    if (attributes.kinds == LEFT_OUT).all():
        raise ValueError("Every attribute is constant or empty: there is nothing to cluster on.")
    for position in np.flatnonzero(encoding.categorical & ~np.isnan(attributes.targets[0])):
        if not np.isin(attributes.targets[:, position], matrix[:, position]).all():
            raise ValueError(f"No object has the target category of column {names[position]!r}.")


def refuse_empty_objects(
    matrix: np.ndarray, attributes: Attributes, positions: np.ndarray, index: pd.Index | None
) -> None:
    """`matrix` holds the rows at these `positions` of a table, whose row labels are `index`."""
    used = attributes.kinds != LEFT_OUT
    rows = np.flatnonzero(np.isnan(matrix[:, used.argmax()]))
    empty = positions[rows[(np.isnan(matrix[rows]) | ~used).all(axis=1)]]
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


def warn_of_sparse_weight(
    weights: np.ndarray, attributes: Attributes, summary: Summary, encoding: Encoding
) -> None:
    """Warn if many categorical or targeted attributes, nearly always one value, took the weight."""
    is_sparse = np.where(encoding.categorical, summary.impurity < 0.375, summary.quartiles_tie)
    shares = weights.mean(axis=0)
    positions = np.flatnonzero(is_sparse & (attributes.kinds != SPARSE) & (shares > 0))
    share, fair_share = shares[positions].sum(), len(positions) / np.count_nonzero(shares)
    if len(positions) >= 20 and share > max(0.25, 3 * fair_share):
        names = [encoding.header.names[j] for j in positions]
        warn(
            f"{len(names):,} attributes that are nearly always one value took {share:.0%} of the "
            f"weight: {some(names)}. Any group is tight on those. Drop them, or give each its "
            "rare value as a target."
        )


def warn_of_row_totals(matrix: np.ndarray, attributes: Attributes, labels: np.ndarray) -> None:
    """Warn if the groups differ mostly by one shift of all the standardised numbers.

    That is what sequencing depth or sample concentration does to a table.
    """
    numeric = (attributes.kinds != LEFT_OUT) & (attributes.kinds != CATEGORICAL)
    groups, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if numeric.sum() < 20 or not 2 <= len(groups) <= len(labels) / 2:
        return
    columns = np.flatnonzero(numeric)[:: 1 + numeric.sum() // 500]
    sample = np.clip(attributes.take(columns).standardize(matrix[:, columns]), -5, 5)
    sample[np.isnan(sample)] = 0
    sample -= sample.mean(axis=0)

    # The groups must explain much of the totals' ranks, and differ in little else.
    totals = midranks(sample.sum(axis=1)[None])[0] - (len(labels) + 1) / 2
    if (np.bincount(codes, totals) ** 2 / sizes).sum() <= 0.4 * (totals @ totals):
        return
    means = np.add.reduceat(sample[np.argsort(codes)], np.cumsum(sizes) - sizes) / sizes[:, None]
    if sizes @ means.mean(axis=1) ** 2 > 0.6 * sizes @ (means**2).mean(axis=1):
        warn(
            "The groups mostly follow the row totals: they are higher or lower on nearly all "
            "attributes at once. If the totals reflect depth or concentration, normalise each row."
        )
