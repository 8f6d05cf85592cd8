"""A table's columns, sorted once, from which any group's statistics are read."""

from typing import Any, NamedTuple

import numpy as np

from nostra._core import cosa as core
from nostra.clustering.checks import warn_of_suspect_numbers
from nostra.clustering.encoding import Encoding
from nostra.clustering.summary import Summary, column_blocks, quantile, run_starts, sorted_midranks
from nostra.data.table import Table


class Contrast(NamedTuple):
    """A group against the other objects, per attribute.

    A categorical attribute has no medians, AUC or p-value: they are NaN.
    """

    n_inside: np.ndarray  # members that have a value
    difference: np.ndarray  # from 0, for equal distributions, to 1, for no overlap
    median_inside: np.ndarray
    median_outside: np.ndarray
    auc: np.ndarray
    p_value: np.ndarray  # of the AUC: two-sided, by the normal approximation with ties


class SortedColumns:
    """Some columns of a table, each sorted.

    `values` has a row per attribute, with missing values last. `objects` tells whose each value is,
    and `ranks` gives its rank. `ranges` are the interquartile ranges, widened where those are 0.
    """

    def __init__(self, table: Table, encoding: Encoding) -> None:
        self.encoding = encoding
        matrix = self.encoding.encode(table)
        self.values = np.empty(matrix.T.shape)
        self.objects = np.empty(matrix.T.shape, dtype=np.intp)
        self.ranks = np.empty(matrix.T.shape)
        for block, rows in column_blocks(matrix):
            self.objects[block] = np.argsort(rows, axis=1)
            self.values[block] = np.take_along_axis(rows, self.objects[block], axis=1)
            self.ranks[block] = sorted_midranks(self.values[block])
        summary = Summary.of_sorted(self.values, self.encoding.categorical)
        warn_of_suspect_numbers(matrix, summary, self.encoding)
        self.sparse = summary.quartiles_tie
        ranges = quantile(self.values, 0.75) - quantile(self.values, 0.25)
        self.ranges = np.where(ranges > 0, ranges, summary.width)

    def importance(self, memberships: np.ndarray, attributes: Any = slice(None)) -> np.ndarray:
        """A row of importances for each group, given as a row of flags over the objects."""
        arrays = self.values, self.objects, self.ranges, self.encoding.categorical
        values, objects, ranges, categorical = (array[attributes] for array in arrays)
        return core.importance(values, objects, ranges, categorical, memberships)

    def contrast(self, members: np.ndarray) -> Contrast:
        """Compare the objects flagged in `members` with the others."""
        from scipy.special import ndtr

        present = ~np.isnan(self.values)
        inside = members[self.objects] & present
        n_inside, n_present = inside.sum(axis=1), present.sum(axis=1)
        pairs = n_inside * (n_present - n_inside)
        centered = np.where(present, self.ranks - (n_present[:, None] + 1) / 2, 0)
        excess = centered.sum(axis=1, where=inside)  # Mann and Whitney's U, less its mean
        with np.errstate(divide="ignore", invalid="ignore"):
            variance = pairs * (centered**2).sum(axis=1) / (n_present * (n_present - 1))
            p_value = np.minimum(2 * ndtr((0.5 - abs(excess)) / np.sqrt(variance)), 1)
            auc = 0.5 + excess / pairs
        medians = (quantile(self._values_of(flags), 0.5) for flags in (members, ~members))
        numbers = np.array([*medians, auc, np.where(pairs > 0, p_value, np.nan)])
        numbers[:, self.encoding.categorical] = np.nan
        difference = abs(2 * auc - 1)
        difference[self.encoding.categorical] = self._total_variation(inside, present & ~inside)
        return Contrast(n_inside, difference, *numbers)

    def _total_variation(self, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Per categorical attribute, half the sum of the differences in its categories' shares."""
        categorical, n = self.encoding.categorical, len(self.values.T)
        cells = run_starts(self.values[categorical]) + n * np.arange(categorical.sum())[:, None]
        with np.errstate(invalid="ignore"):
            own, other = (
                f[categorical] / f[categorical].sum(axis=1)[:, None] for f in (inside, outside)
            )
        excess = np.bincount(cells.ravel(), (own - other).ravel(), cells.size)
        return abs(excess).reshape(cells.shape).sum(axis=1) / 2

    def modes(self, members: np.ndarray) -> np.ndarray:
        """The members' most common category of each categorical attribute, else None."""
        positions = np.flatnonzero(self.encoding.categorical)
        ordered = self._values_of(members)[positions]
        depths = np.arange(ordered.shape[1]) - run_starts(ordered)
        codes = ordered[np.arange(len(ordered)), depths.argmax(axis=1)]
        modes = np.full(len(self.values), None)
        for position, code in zip(positions.tolist(), codes.tolist(), strict=True):
            labels = self.encoding.labels.get(position)
            if not np.isnan(code):
                modes[position] = code if labels is None else labels[int(code)]
        return modes

    def _values_of(self, members: np.ndarray) -> np.ndarray:
        """The members' values, in a sorted row per attribute; one NaN each without members."""
        if not members.any():
            return np.full((len(self.values), 1), np.nan)
        return self.values[members[self.objects]].reshape(len(self.values), -1)
