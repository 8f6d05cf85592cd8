"""Summaries of partitions, and how they merge."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nostra.data.arrow import merge_orders
from nostra.data.columns import Column, Numbers
from nostra.data.summary import Summary
from nostra.design.dataset import Dataset
from nostra.design.encoder import ColumnKey
from nostra.design.folds import Deal

# A column with no more distinct values than this keeps them all, and gets exact knots.
EXACT_VALUES = 131_072
# Past that it keeps this many, which moves no rank by more than 1 / KEPT_VALUES of the rows.
KEPT_VALUES = 32_768
_KEPT_EXTREMES = 64  # distinct values at each end
_ROWS_OF_A_VALUE = 32  # no fold will hold them all


def thinned(summary: Summary) -> Summary:
    if len(summary.values) <= (EXACT_VALUES if summary.complete else KEPT_VALUES):
        return summary
    count, shares = len(summary.values), np.linspace(0, 1, KEPT_VALUES + 1)
    if summary.weights.min() == summary.weights.max():
        kept = np.rint(shares * (count - 1)).astype(np.intp)
    else:
        ends = summary.weights.cumsum()
        kept = ends[:-1].searchsorted(shares * ends[-1])
    # The extremes stay, since that is where a column has its codes and its widest gaps.
    outer = np.arange(_KEPT_EXTREMES)
    kept = np.unique(np.concatenate([outer, kept, count - 1 - outer]))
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
        kinds = {part.kind for part in parts if len(part.values)}
        kind = kinds.pop() if len(kinds) == 1 else "number"
        return thinned(Summary(parts[0].name, values, weights, missing, complete, kind=kind))

    # Numbers in one partition and text in another are all labels, as they would be in one table.
    counts: dict[Any, float] = {}
    for part in parts:
        own = part.values.tolist() if part.labels is None else part.labels
        for label, weight in zip(own, part.weights.tolist(), strict=True):
            counts[label] = counts.get(label, 0.0) + weight
    ordered = all(part.ordered for part in labelled)
    if ordered:
        labels = merge_orders(parts[0].name, [part.labels or () for part in labelled])
        labels = list(dict.fromkeys([*labels, *counts]))
    else:
        labels = list(counts) if list(counts) == labelled[0].labels else sorted(counts, key=str)
    declared = all(part.declared for part in labelled)
    weights = np.array([counts[label] for label in labels])
    n_rows = sum(part.n_rows for part in labelled)
    return Summary(
        parts[0].name, np.empty(0), weights, missing, complete, labels, ordered, declared, n_rows
    )


class Extremes(NamedTuple):
    """A column's lowest and highest few values. They give the range outside any fold."""

    values: np.ndarray
    starts: np.ndarray  # the position of each one's row or, under frequency weights, first copy
    counts: np.ndarray

    @classmethod
    def of(cls, column: Column, copies: np.ndarray | None) -> "Extremes":
        counts = np.ones(len(column), np.int64) if copies is None else copies.astype(np.int64)
        values = column.values if isinstance(column, Numbers) else np.full(len(column), np.nan)
        return cls(values.astype(np.float64), counts.cumsum() - counts, counts).trimmed()

    def trimmed(self) -> "Extremes":
        distinct = np.unique(self.values[~np.isnan(self.values)])
        inner = (
            distinct[_KEPT_EXTREMES:-_KEPT_EXTREMES]
            if len(distinct) > 2 * _KEPT_EXTREMES
            else [np.inf]
        )
        rows = np.flatnonzero((self.values < inner[0]) | (self.values > inner[-1]))
        rows = pd.Series(rows).groupby(self.values[rows]).head(_ROWS_OF_A_VALUE).to_numpy()
        return Extremes(*(field[rows] for field in self))

    def outside(self, deal: Deal, fold: int) -> np.ndarray:
        return self.values[
            deal.count_in(fold, self.starts, self.starts + self.counts) < self.counts
        ]


def _merge_extremes(parts: Sequence[Extremes], firsts: Sequence[int]) -> Extremes:
    moved = [
        part._replace(starts=part.starts + first) for part, first in zip(parts, firsts, strict=True)
    ]
    return Extremes(*map(np.concatenate, zip(*moved, strict=True))).trimmed()


class Survey(NamedTuple):
    """What the first pass learns of some consecutive partitions."""

    sizes: list[int]  # of each: its rows or, under frequency weights, their copies
    summaries: dict[ColumnKey, Summary]  # empty if there are no rows
    extremes: dict[ColumnKey, Extremes]
    weight_range: tuple[float, float] = (1.0, 1.0)


def survey_of(
    wanted: Mapping[ColumnKey, Sequence[float] | None], with_extremes: bool, dataset: Dataset | None
) -> Survey:
    if dataset is None:
        return Survey([0], {}, {})
    copies, weights = dataset.copies, np.ones(1) if dataset.weights is None else dataset.weights
    return Survey(
        [dataset.n_rows if copies is None else int(copies.sum())],
        {key: thinned(summary) for key, summary in dataset.summarise(wanted).items()},
        {key: Extremes.of(own, copies) for key, own in dataset.columns.items() if with_extremes},
        (weights.min(), weights.max()),
    )


def merge_surveys(parts: Sequence[Survey]) -> Survey:
    sizes, filled = (
        [size for part in parts for size in part.sizes],
        [p for p in parts if p.summaries],
    )
    if not filled:
        return Survey(sizes, {}, {})
    firsts = [0, *accumulate(sum(part.sizes) for part in filled[:-1])]
    return Survey(
        sizes,
        {
            key: merge_summaries([part.summaries[key] for part in filled])
            for key in filled[0].summaries
        },
        {
            key: _merge_extremes([p.extremes[key] for p in filled], firsts)
            for key in filled[0].extremes
        },
        (
            min(part.weight_range[0] for part in filled),
            max(part.weight_range[1] for part in filled),
        ),
    )
