"""The distribution of a column: all that is needed to choose its level, knots and bins."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nostra import _core
from nostra.data.columns import Column, Labels
from nostra.data.suspects import FEW_VALUES


@dataclass(frozen=True, eq=False, slots=True)
class Summary:
    """Distinct values, in order, with the weight of each.

    Numbers have `values`. Labels have `labels`, among them any that were declared but never occur.
    If not `complete`, values stand for their neighbours too, and only some quantiles are exact.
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

    @property
    def present(self) -> float:
        return float(self.weights.sum())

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

    def quantiles(self, probabilities: Any) -> np.ndarray:
        """`numpy.quantile` of the column with each value repeated as often as its weight."""
        ends = self.weights.cumsum()
        ranks = max(ends[-1] - 1, 0.0) * np.asarray(probabilities, dtype=float)
        whole = np.floor(ranks + 1e-7)  # sums of fractional weights carry rounding error
        lower = self.values[ends[:-1].searchsorted(whole + 2e-7, "right")]
        upper = self.values[ends[:-1].searchsorted(whole + (1 + 2e-7), "right")]
        fractions = ranks - whole
        return lower + (upper - lower) * (fractions * (fractions > 1e-7))

    def middle(self) -> float:
        """A value near the median."""
        ends = self.weights.cumsum()
        return float(self.values[ends.searchsorted(ends[-1] / 2)])

    def with_missing_at_mode(self) -> tuple["Summary", Any]:
        """The summary after imputing the commonest value (the first, if tied), and that value."""
        if self.missing and not self.complete:
            raise ValueError(f"Column {self.name!r} has too many distinct values to find its mode.")
        if not (self.weights.any() and self.complete):
            return self, None
        mode = int(self.weights.argmax())
        weights = self.weights.copy()
        weights[mode] += self.missing
        value = float(self.values[mode]) if self.labels is None else self.labels[mode]
        return replace(self, weights=weights, missing=0.0), value


def summarise(
    columns: Sequence[Column],
    probabilities: Sequence[Sequence[float] | None],
    weights: np.ndarray | None,
) -> list[Summary]:
    """Summarise columns in one go. None for a column's probabilities asks for every value."""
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
        else Summary(c.name, *result)
        for c, result in zip(columns, results, strict=True)
    ]


def _has_many_values(column: Column) -> bool:
    if isinstance(column, Labels) or len(column) <= 10_000:
        return False
    return len(set(column.values[:: len(column) // 1000].tolist())) > 400


def _by_sorting(column: Column) -> Summary:
    """Where many values must all be kept, NumPy's vectorised sort is several times the faster."""
    ordered = np.sort(column.as_numbers().values).astype(np.float64, copy=False)
    present = ordered[: ordered.searchsorted(np.nan)]
    is_first = np.ones(len(present), dtype=bool)
    np.not_equal(present[1:], present[:-1], out=is_first[1:])
    missing = float(len(ordered) - len(present))
    if is_first.all():
        return Summary(column.name, present, np.ones(len(present)), missing)
    counts = np.diff(np.flatnonzero(is_first), append=len(present)).astype(np.float64)
    return Summary(column.name, present[is_first], counts, missing)
