"""Summaries of partitions, and how they merge."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from nostra.data.columns import Column, Numbers
from nostra.data.summary import Summary

# A column with no more distinct values than this keeps them all, and gets exact knots.
EXACT_VALUES = 131_072
# Past that it keeps this many, which moves no rank by more than 1 / KEPT_VALUES of the rows.
KEPT_VALUES = 32_768
_KEPT_EXTREMES = 64


def thinned(summary: Summary) -> Summary:
    if len(summary.values) <= (EXACT_VALUES if summary.complete else KEPT_VALUES):
        return summary
    count, shares = len(summary.values), np.linspace(0, 1, KEPT_VALUES + 1)
    if summary.weights.min() == summary.weights.max():
        kept = np.rint(shares * (count - 1)).astype(np.intp)
    else:
        ends = summary.weights.cumsum()
        kept = np.append(ends[:-1].searchsorted(shares * ends[-1]), count - 1)
        kept = kept[np.diff(kept, prepend=-1) > 0]
    weights = np.add.reduceat(summary.weights, np.append(0, kept[:-1] + 1))
    return replace(summary, values=summary.values[kept], weights=weights, complete=False)


def merge_summaries(parts: Sequence[Summary]) -> Summary:
    """One column's summary over several partitions."""
    missing = sum(part.missing for part in parts)
    complete = all(part.complete for part in parts)
    labelled = [part for part in parts if part.labels is not None]
    if not labelled:
        values, places = np.unique(
            np.concatenate([part.values for part in parts]), return_inverse=True
        )
        weights = np.bincount(places, np.concatenate([part.weights for part in parts]), len(values))
        return thinned(Summary(parts[0].name, values, weights, missing, complete))

    # Numbers in one partition and text in another are all labels, as they would be in one table.
    counts: dict[Any, float] = {}
    for part in parts:
        own = part.values.tolist() if part.labels is None else part.labels
        for label, weight in zip(own, part.weights.tolist(), strict=True):
            counts[label] = counts.get(label, 0.0) + weight
    ordered = all(part.ordered for part in labelled)
    if ordered:
        labels = _merge_orders(labelled, counts)
    else:
        labels = list(counts) if list(counts) == labelled[0].labels else sorted(counts, key=str)
    declared = all(part.declared for part in labelled)
    weights = np.array([counts[label] for label in labels])
    n_rows = sum(part.n_rows for part in labelled)
    return Summary(
        parts[0].name, np.empty(0), weights, missing, complete, labels, ordered, declared, n_rows
    )


def _merge_orders(parts: Sequence[Summary], labels: dict[Any, float]) -> list[Any]:
    order: TopologicalSorter[Any] = TopologicalSorter(dict.fromkeys(labels, ()))
    for part in parts:
        for lower, upper in pairwise(part.labels or ()):
            order.add(upper, lower)
    try:
        return list(order.static_order())
    except CycleError:
        raise ValueError(
            f"Column {parts[0].name!r} is an ordered categorical whose order differs between "
            "partitions. Give it one order, with astype(pandas.CategoricalDtype(...))."
        ) from None


class Extremes(NamedTuple):
    """A column's lowest and highest few values, with their rows. They give each fold's range."""

    values: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, column: Column) -> "Extremes":
        if not isinstance(column, Numbers):
            return cls(np.empty(0), np.empty(0, dtype=np.intp))
        rows = np.flatnonzero(~column.is_missing())
        return cls(column.values[rows].astype(np.float64), rows).trimmed()

    def trimmed(self) -> "Extremes":
        if len(self.values) <= 2 * _KEPT_EXTREMES:
            return self
        order = np.argpartition(self.values, [_KEPT_EXTREMES, -_KEPT_EXTREMES])
        kept = np.concatenate([order[:_KEPT_EXTREMES], order[-_KEPT_EXTREMES:]])
        return Extremes(self.values[kept], self.rows[kept])


def merge_extremes(parts: Sequence[Extremes], first_rows: Sequence[int]) -> Extremes:
    rows = [part.rows + first for part, first in zip(parts, first_rows, strict=True)]
    return Extremes(np.concatenate([part.values for part in parts]), np.concatenate(rows)).trimmed()
