"""A column's basis: how the core reads the column, and how its answer becomes a curve."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nostra._core import design as core
from nostra.data.categories import Categories, Search
from nostra.data.columns import Column
from nostra.data.summary import Summary
from nostra.regression.binning import bin_starts
from nostra.regression.curves import Curve, Lookup, Piecewise
from nostra.regression.levels import (
    Flexible,
    Level,
    MonotoneSpline,
    Nominal,
    Numeric,
    Ordinal,
    Spline,
)

CoreCurve = tuple[np.ndarray, np.ndarray, float]  # breaks, table, value if missing


@dataclass(frozen=True, eq=False)
class Term(ABC):
    """A basis for one column. Terms hold no data, so they can travel to other processes."""

    column: int
    has_missing: bool

    @property
    @abstractmethod
    def row_cost(self) -> int:
        """The relative cost per row of updating the term without cross-products."""

    @abstractmethod
    def basis(self) -> core.Basis: ...

    def read(self, column: Column) -> np.ndarray | Search:
        """What the core evaluates the basis on."""
        return column.as_numbers().values

    def curve(self, fitted: CoreCurve) -> Curve:
        """The function of the user's values that a curve from the core stands for."""
        breaks, table, missing = fitted
        return Piecewise(breaks, table.reshape(len(breaks) + 1, -1), missing)


@dataclass(frozen=True, eq=False)
class LineTerm(Term):
    center: float  # near the median, so that no outlier spoils the cross-products
    scale: float
    row_cost = 1

    def basis(self) -> core.Basis:
        return core.Basis.line(self.has_missing, [], self.center, self.scale)


@dataclass(frozen=True, eq=False)
class SplineTerm(Term):
    degree: int
    low: float
    high: float
    knots: list[float]

    @property
    def row_cost(self) -> int:
        return 4 * (self.degree + 1)

    def basis(self) -> core.Basis:
        return core.Basis.spline(self.has_missing, [], self.degree, self.low, self.high, self.knots)


@dataclass(frozen=True, eq=False)
class Ranking:
    """Ordered labels. Those that occur rank 1, 2, ... and the others fall between them."""

    declared: Categories
    places: np.ndarray  # of those that occur

    @classmethod
    def of(cls, summary: Summary, order: Sequence[Any] | None = None) -> Self:
        declared = Categories(list(order or summary.labels or ()))
        return cls(declared, np.sort(declared.codes_of(summary.occurring())))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for every label, from those of the ones that occur."""
        return np.interp(np.arange(len(self.declared)), self.places, values)

    @property
    def ranks(self) -> np.ndarray:
        return np.arange(1.0, len(self.places) + 1)


@dataclass(frozen=True, eq=False)
class RankSplineTerm(SplineTerm):
    ranking: Ranking

    def read(self, column: Column) -> np.ndarray:
        labelled, ranking = column.as_labels(), self.ranking
        codes = np.append(ranking.declared.codes_of(labelled.categories), -1)
        return np.append(ranking.spread(ranking.ranks), np.nan)[codes][labelled.codes]

    def curve(self, fitted: CoreCurve) -> Curve:
        ranks = self.ranking.spread(self.ranking.ranks)
        values = core.evaluate_curves([(ranks, (*fitted, [], []), 0)], len(ranks), 1)[0]
        return Lookup(self.ranking.declared, values[:, 0], fitted[2])


@dataclass(frozen=True, eq=False)
class StepTerm(Term):
    categories: Categories
    ordered: bool
    ranking: Ranking | None = None  # for ordered labels
    row_cost = 4

    def basis(self) -> core.Basis:
        labels = self.categories.labels
        if isinstance(labels, np.ndarray):
            return core.Basis.steps(self.has_missing, 0, labels, self.ordered, True)
        places = self.ranking.places if self.ranking else np.arange(len(labels))
        return core.Basis.steps(self.has_missing, 0, places, self.ordered, False)

    def read(self, column: Column) -> np.ndarray | Search:
        return self.categories.encode(column)

    def curve(self, fitted: CoreCurve) -> Curve:
        _, table, missing = fitted
        if self.ranking:
            return Lookup(self.ranking.declared, self.ranking.spread(table), missing)
        if self.ordered:
            return Piecewise.through(np.asarray(self.categories.labels), table, missing)
        return Lookup(self.categories, table, missing)


@dataclass(frozen=True, eq=False)
class BinTerm(Term):
    starts: np.ndarray
    ordered: bool
    row_cost = 4

    def basis(self) -> core.Basis:
        return core.Basis.steps(
            self.has_missing, 0, np.arange(len(self.starts) + 1.0), self.ordered, False
        )

    def read(self, column: Column) -> Search:
        return Search(column.as_numbers().values, self.starts, bins=True)

    def curve(self, fitted: CoreCurve) -> Curve:
        _, table, missing = fitted
        return Piecewise(self.starts, table[:, None], missing)


def core_curves(sample: core.Sample, terms: Sequence[int], c: np.ndarray) -> list[CoreCurve]:
    no_values = [np.empty(0)] * (len(sample.offsets) - 1)
    return [curve[:3] for curve in core.Curves(sample, terms, c, no_values, None).export()[0]]


def basis_key(level: Level) -> Any:
    """Levels with equal keys differ only in their constraint, and so share a term."""
    if isinstance(level, Spline | MonotoneSpline):
        return level.degree, level.n_knots, level.knots
    return (
        replace(level, direction=None) if isinstance(level, Ordinal) and level.direction else level
    )


def make_term(column: int, summary: Summary, level: Level) -> Term:
    has_missing, values = summary.missing > 0, summary.values
    if summary.labels is not None and isinstance(level, Nominal):
        return StepTerm(column, has_missing, Categories(summary.occurring()), ordered=False)
    if (order := getattr(level, "order", None)) or summary.labels is not None:
        ranking = Ranking.of(summary, order)
        if isinstance(level, Spline | MonotoneSpline):
            ranked = replace(summary, values=ranking.ranks, weights=summary.weights[ranking.places])
            return RankSplineTerm(
                column, has_missing, level.degree, *spline_range(ranked, level), ranking
            )
        occurring = Categories([ranking.declared.as_list[place] for place in ranking.places])
        return StepTerm(column, has_missing, occurring, True, ranking)

    if len(values) > 1 and not 1e-100 < float(values[-1]) - float(values[0]) < 1e100:
        raise ValueError(f"Column {summary.name!r} spans too large or small a range. Rescale it.")
    if isinstance(level, Flexible):
        if summary.complete and len(values) <= level.n_points:
            return StepTerm(column, has_missing, Categories(values), ordered=True)
        return SplineTerm(column, has_missing, 1, *spline_range(summary, level))
    if isinstance(level, Numeric):
        center = summary.middle()
        reach = max(values[-1] - center, center - values[0])
        return LineTerm(column, has_missing, center, float(reach) or 1.0)
    if isinstance(level, Spline | MonotoneSpline):
        return SplineTerm(column, has_missing, level.degree, *spline_range(summary, level))
    assert isinstance(level, Nominal | Ordinal)
    ordered = isinstance(level, Ordinal)
    if level.bins and len(starts := bin_starts(summary, level.bins, level.binning)):
        return BinTerm(column, has_missing, starts, ordered)
    if not summary.complete:
        raise ValueError(
            f"Column {summary.name!r} has too many distinct values for {level!r}. "
            "Give the level bins=, or use a spline."
        )
    return StepTerm(column, has_missing, Categories(values), ordered)


def spline_range(summary: Summary, level: Level) -> tuple[float, float, list[float]]:
    """The ends and interior knots. The core drops knots that are not strictly inside."""
    knots = getattr(level, "knots", None)
    if knots is None:
        knots = sorted(set(summary.quantiles(level.probabilities).tolist()))
    return float(summary.values[0]), float(summary.values[-1]), list(knots)
