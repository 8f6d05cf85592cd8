"""The distribution of a column: all that is needed to choose its level, knots and bins."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np

from nostra import _core
from nostra.data.columns import Column, Labels, Numbers
from nostra.data.suspects import FEW_VALUES


@dataclass(frozen=True, eq=False, slots=True)
class Summary:
    """The distinct values of a column, in order, with the total weight of the rows that hold each.

    A column of numbers has `values`. A column of labels has `labels`, among them any that were
    declared but never occur. A summary that is not `complete` keeps only some values, each with
    the weight of its neighbours too; its ends, and the quantiles that were asked for, are exact.
    """

    name: Hashable
    values: np.ndarray
    weights: np.ndarray
    missing: float
    complete: bool = True
    labels: list[Any] | None = None
    ordered: bool = True
    declared: bool = False
    n_rows: int = 0  # of a column of labels, whatever their weights
    kind: str = (
        "number"  # of a column of numbers: as in `Numbers`, or "integer" for an integer type
    )

    @property
    def present(self) -> float:
        return float(self.weights.sum())

    @property
    def column_kind(self) -> str:
        """The `kind` of the column itself."""
        if self.labels is not None:
            return Labels.kind
        return "number" if self.kind == "integer" else self.kind

    @property
    def has_few_values(self) -> bool:
        return self.complete and len(self.weights) <= FEW_VALUES

    @property
    def is_boolean(self) -> bool:
        labels = self.labels
        return labels is not None and all(isinstance(label, bool) for label in labels[:3])

    def occurring(self) -> list[Any]:
        if self.labels is None:
            return self.values.tolist()
        if self.weights.all():
            return self.labels
        return [self.labels[position] for position in np.flatnonzero(self.weights)]

    def as_numbers(self) -> "Summary":
        """The summary of labels that are numbers or booleans, taken as numbers."""
        values = np.array(self.occurring(), dtype=float)
        order = values.argsort()
        return Summary(
            self.name, values[order], self.weights[self.weights > 0][order], self.missing
        )

    def weight_of(self, value: Any) -> float:
        if self.labels is None:
            return float(self.weights[self.values == value].sum())
        return float(self.weights[self.labels.index(value)]) if value in self.labels else 0.0

    def without(self, left_out: Collection[Any]) -> "Summary":
        """The summary of the rows that hold none of these values."""
        if not left_out:
            return self
        if self.labels is None:
            kept = ~np.isin(self.values, [float(x) for x in left_out if isinstance(x, Real)])
            return replace(self, values=self.values[kept], weights=self.weights[kept])
        kept = np.array([label not in left_out for label in self.labels], dtype=bool)
        return replace(self, labels=list(compress(self.labels, kept)), weights=self.weights[kept])

    def mapped(self, values: np.ndarray) -> "Summary":
        """The summary with another number in place of each of its values."""
        distinct, places = np.unique(values, return_inverse=True)
        return replace(self, values=distinct, weights=np.bincount(places, self.weights))

    def as_column(self) -> Column:
        """A column that holds each value once."""
        if self.labels is None:
            return Numbers(self.name, self.values)
        return Labels(self.name, np.flatnonzero(self.weights), self.labels)

    def quantiles(self, probabilities: Any) -> np.ndarray:
        """`numpy.quantile` of the column with each value repeated as often as its weight."""
        return _core.quantiles(self.values, self.weights, probabilities)

    def even_ranks(self, count: int) -> np.ndarray:
        """This many of the values, from the least to the greatest, at evenly spaced ranks."""
        return _core.even_ranks(self.values, self.weights, count)

    def middle(self) -> float:
        """A value near the median."""
        return float(self.even_ranks(3)[1])

    def with_missing_at_mode(self, special: Collection[Any] = ()) -> tuple["Summary", Any]:
        """The summary after imputing the commonest value (the first, if tied), and that value.

        A `special` code is no answer, so it is never imputed.
        """
        if self.missing and not self.complete:
            raise ValueError(f"Column {self.name!r} has too many distinct values to find its mode.")
        if not (self.weights.any() and self.complete):
            return self, None
        own = self.values.tolist() if self.labels is None else self.labels
        mode = int(
            (
                self.weights * [value not in special for value in own] if special else self.weights
            ).argmax()
        )
        weights = self.weights.copy()
        weights[mode] += self.missing
        value = float(self.values[mode]) if self.labels is None else self.labels[mode]
        return replace(self, weights=weights, missing=0.0), value


def summarise(
    columns: Sequence[Column],
    probabilities: Sequence[Sequence[float] | None],
    weights: np.ndarray | None,
) -> list[Summary]:
    """Summarise columns in one pass, with exact quantiles at each column's `probabilities`.

    None asks for every value. So does a column in which one value is common enough to take a
    quantile, because its knots must then be placed among the other values.
    """
    found = _summarise(columns, probabilities, weights)
    tied = [
        j
        for j, (summary, asked) in enumerate(zip(found, probabilities, strict=True))
        if not summary.complete
        and asked
        and summary.weights.max() * (len(asked) + 2) > summary.present
    ]
    again = _summarise([columns[j] for j in tied], [None] * len(tied), weights) if tied else []
    for j, summary in zip(tied, again, strict=True):
        found[j] = summary
    return found


def _summarise(
    columns: Sequence[Column],
    probabilities: Sequence[Sequence[float] | None],
    weights: np.ndarray | None,
) -> list[Summary]:
    found = {
        j: _by_sorting(column)
        for j, column in enumerate(columns)
        if probabilities[j] is None and weights is None and _has_many_values(column)
    }
    if rest := [j for j in range(len(columns)) if j not in found]:
        asked = [probabilities[j] for j in rest]
        found.update(zip(rest, _in_core([columns[j] for j in rest], asked, weights), strict=True))
    return [found[j] for j in range(len(columns))]


def _in_core(
    columns: Sequence[Column],
    probabilities: Sequence[Sequence[float] | None],
    weights: np.ndarray | None,
) -> list[Summary]:
    arrays = [c.codes if isinstance(c, Labels) else c.values for c in columns]
    sizes = [len(c.categories) if isinstance(c, Labels) else -1 for c in columns]
    results = _core.summarise(arrays, sizes, probabilities, weights)
    return [
        Summary(c.name, *result, c.categories, c.ordered, c.declared, len(c))
        if isinstance(c, Labels)
        else Summary(c.name, *result, kind=_kind_of(c))
        for c, result in zip(columns, results, strict=True)
    ]


def _kind_of(column: Numbers) -> str:
    return "integer" if column.values.dtype.kind in "iu" else column.kind


def _has_many_values(column: Column) -> bool:
    if isinstance(column, Labels) or len(column) <= 10_000:
        return False
    return len(set(column.values[:: len(column) // 1000].tolist())) > 400


def _by_sorting(column: Column) -> Summary:
    """Where many values must all be kept, NumPy's vectorised sort is several times the faster."""
    numbers = column.as_numbers()
    ordered, kind = np.sort(numbers.values).astype(np.float64, copy=False), _kind_of(numbers)
    present = ordered[: ordered.searchsorted(np.nan)]
    is_first = np.ones(len(present), dtype=bool)
    np.not_equal(present[1:], present[:-1], out=is_first[1:])
    missing = float(len(ordered) - len(present))
    if is_first.all():
        return Summary(column.name, present, np.ones(len(present)), missing, kind=kind)
    counts = np.diff(np.flatnonzero(is_first), append=len(present)).astype(np.float64)
    return Summary(column.name, present[is_first], counts, missing, kind=kind)
