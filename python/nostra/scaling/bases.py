"""The bases of one column: what the core reads for each, and how its answer becomes a curve."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from nostra._core import design as core
from nostra.data.categories import Categories, Search
from nostra.data.columns import Column, Numbers
from nostra.data.summary import Summary
from nostra.scaling.curves import Axis, Curve, Lookup, Piecewise, curve_on

if TYPE_CHECKING:
    from nostra._core.design import CurveArrays

_PLACES = 48  # about so many along the axis of a curve, which makes its straight pieces look smooth
_FAR = 1000.0  # the ranges that the axis of a line goes on for, past each end
_MOST_FREE_VALUES = 16  # of an ordered column in a pair. With more it counts as a spline there.


class Side(NamedTuple):
    """A column as one side of a pair: an axis, and the column's functions at each of its places."""

    axis: Axis
    functions: np.ndarray  # places by functions. They span the constant.
    is_discrete: bool  # whether every row of training lies on a whole place
    is_curve: bool = False  # and not a line or categories


@dataclass(frozen=True, eq=False)
class Basis(ABC):
    """The functions that one column's transformations are made of.

    Missing values, and each of the `special` codes, have an indicator that no constraint binds. A
    basis holds no rows, so it can travel to other processes.
    """

    has_missing: bool
    special: tuple[Any, ...]

    # Whether a fit to some of the rows uses only their own range.
    follows_range: ClassVar[bool] = False

    @property
    @abstractmethod
    def row_cost(self) -> int:
        """The relative cost, per row, of updating the term without cross-products."""

    @abstractmethod
    def to_core(self) -> core.Basis: ...

    def argument(self, columns: Sequence[Column]) -> Column:
        """What the basis is a function of, from the columns of its term."""
        return columns[0]

    def read(self, column: Column) -> np.ndarray | Search:
        """The numbers or category codes that the core evaluates the basis on."""
        return column.as_numbers().values

    def read_between(self, column: Column) -> np.ndarray | Search:
        """The same for a grid, whose values may lie between those of training."""
        return self.read(column)

    def curve(self, fitted: "CurveArrays") -> Curve:
        """The function of the user's values that a curve from the core stands for."""
        return _piecewise(fitted)

    def side(self, summary: Summary, *, is_line: bool) -> Side:
        """For a pair. The summary is of the ordinary values, and `is_line` tells their shape."""
        nodes, codes = self._nodes(summary), list(self._codes)
        values = np.concatenate([[np.nan] * self.has_missing, codes, nodes])
        layout, places = core.Layout([self.to_core()]), 1.0 + np.arange(len(values))
        first, band = core.Design(layout, [values], []).bands(0)
        functions = np.zeros((len(values), layout.size))
        np.put_along_axis(functions, first[:, None] + np.arange(len(band)), band.T, axis=1)
        if is_line:
            functions = np.column_stack([functions, np.ones(len(values))])
        lines, apart = Piecewise.through(nodes, places[-len(nodes) :]), places[self.has_missing :]
        fitted = nodes, lines.table, float(self.has_missing), codes, apart[: len(codes)].tolist()
        return Side(self._axis(fitted), functions, is_discrete=False, is_curve=not is_line)

    @property
    def _codes(self) -> Sequence[float]:
        """The special codes, as the core reads them."""
        return self.special

    def _nodes(self, summary: Summary) -> np.ndarray:
        """The numbers at the places of an axis. These suit a line, which goes on past its range."""
        low, high = summary.values[[0, -1]]
        beyond = [low - _FAR * (high - low), high + _FAR * (high - low)]
        return np.union1d(np.linspace(low, high, _PLACES // 3 + 1), beyond)

    def _axis(self, places: "CurveArrays") -> Axis:
        axis = self.curve(places)
        assert isinstance(axis, Axis)
        return axis


def _piecewise(fitted: "CurveArrays", period: float | None = None) -> Piecewise:
    breaks, table, missing, codes, values = fitted
    special = dict(zip(codes, values, strict=True))
    return Piecewise(breaks, table.reshape(len(breaks) + 1, -1), missing, special, period)


@dataclass(frozen=True, eq=False)
class LineBasis(Basis):
    center: float  # near the median, so that no outlier spoils the cross-products
    scale: float
    row_cost = 1

    def to_core(self) -> core.Basis:
        return core.Basis.line(self.has_missing, self.special, self.center, self.scale)


@dataclass(frozen=True, eq=False)
class SplineBasis(Basis):
    degree: int
    low: float
    high: float
    knots: list[float]  # the core drops those that are not strictly inside the range
    follows_range = True

    @property
    def row_cost(self) -> int:
        return 4 * (self.degree + 1)

    def to_core(self) -> core.Basis:
        return core.Basis.spline(
            self.has_missing, self._codes, self.degree, self.low, self.high, self.knots
        )

    def _nodes(self, summary: Summary) -> np.ndarray:
        breaks = np.unique(np.clip([self.low, *self.knots, self.high], self.low, self.high))
        pieces = len(breaks) - 1
        steps = 1 if self.degree == 1 else max(_PLACES // max(pieces, 1), self.degree)
        return np.unique(
            np.interp(np.arange(pieces * steps + 1) / steps, range(pieces + 1), breaks)
        )


@dataclass(frozen=True, eq=False)
class Ranking:
    """Ordered labels. Those that occur rank 1, 2, ... and the others fall between them."""

    labels: list[Any]
    places: np.ndarray  # among the labels, of those that occur

    @classmethod
    def of(cls, summary: Summary, order: Sequence[Any] | None = None) -> Self:
        labels = list(order or summary.labels or ())
        return cls(labels, np.sort(Categories(labels).codes_of(summary.occurring())))

    @property
    def occurring(self) -> list[Any]:
        return [self.labels[place] for place in self.places]

    @property
    def ranks(self) -> np.ndarray:
        return np.arange(1.0, len(self.places) + 1)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value for every label, from those of the labels that occur."""
        return np.interp(np.arange(len(self.labels)), self.places, values)


@dataclass(frozen=True, eq=False)
class RankSplineBasis(SplineBasis):
    """A spline on the ranks of ordered labels. Special labels are read as -1, -2, ..."""

    ranking: Ranking

    @cached_property
    def _as_numbers(self) -> Lookup:
        codes = -1.0 - np.arange(len(self.special))
        ranks = np.append(codes, self.ranking.spread(self.ranking.ranks))
        return Lookup(Categories([*self.special, *self.ranking.labels]), ranks, np.nan)

    @property
    def _codes(self) -> Sequence[float]:
        return self._as_numbers.table[: len(self.special)].tolist()

    def _nodes(self, summary: Summary) -> np.ndarray:
        return self.ranking.ranks

    def read(self, column: Column) -> np.ndarray:
        return curve_on(self._as_numbers, column)

    def curve(self, fitted: "CurveArrays") -> Curve:
        on_ranks, labels = _piecewise(fitted), self._as_numbers
        values = curve_on(on_ranks, Numbers("rank", labels.table))
        return Lookup(labels.categories, values, on_ranks.missing)


@dataclass(frozen=True, eq=False)
class CycleBasis(SplineBasis):
    """A spline on one period, from 0 to `high`, whose ends join smoothly."""

    cycle: np.ndarray  # a row per periodic function: its mixture of the spline's B-splines
    follows_range = False

    @property
    def row_cost(self) -> int:
        return 4 * len(self.cycle)

    def to_core(self) -> core.Basis:
        return super().to_core().periodic(self.cycle)

    def read(self, column: Column) -> np.ndarray:
        return np.mod(column.as_numbers().values, self.high, dtype=np.float64)

    def curve(self, fitted: "CurveArrays") -> Curve:
        return _piecewise(fitted, self.high)


@dataclass(frozen=True, eq=False)
class _Indicators(Basis):
    """An indicator per category. The special codes are the first categories."""

    row_cost = 4

    def _steps(self, positions: np.ndarray, *, ordered: bool, measured: bool) -> core.Basis:
        return core.Basis.steps(self.has_missing, len(self.special), positions, ordered, measured)

    def side(self, summary: Summary, *, is_line: bool) -> Side:
        size, apart = core.Layout([self.to_core()]).size, self.has_missing + len(self.special)
        functions, places = np.eye(size), 1.0 + np.arange(size)
        if is_line:
            functions = np.column_stack([functions[:, :apart], np.ones(size), places])
        fitted = np.empty(0), places[self.has_missing :], float(self.has_missing), (), ()
        return Side(self._axis(fitted), functions, is_discrete=True)

    def _with_special_codes(self, values: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
        """The codes of all the values, from the codes that they would have among ordinary ones."""
        codes = ordinary + len(self.special)
        for code, special in enumerate(self.special):
            codes[values == special] = code
        codes[np.isnan(values)] = -1
        return codes

    def _with_values_apart(self, curve: Piecewise, fitted: "CurveArrays") -> Piecewise:
        special = dict(zip(self.special, fitted[1].tolist(), strict=False))
        return replace(curve, missing=fitted[2], special=special)


@dataclass(frozen=True, eq=False)
class CategoryBasis(_Indicators):
    """Categories without an order."""

    categories: Categories

    def to_core(self) -> core.Basis:
        labels = self.categories.labels
        if isinstance(labels, np.ndarray):
            return self._steps(labels, ordered=False, measured=True)
        return self._steps(np.arange(len(labels)), ordered=False, measured=False)

    def read(self, column: Column) -> np.ndarray | Search:
        return self.categories.encode(column)

    def curve(self, fitted: "CurveArrays") -> Curve:
        return Lookup(self.categories, fitted[1], fitted[2])


@dataclass(frozen=True, eq=False)
class RankBasis(_Indicators):
    """Ordered labels."""

    ranking: Ranking

    @cached_property
    def categories(self) -> Categories:
        return Categories([*self.special, *self.ranking.occurring])

    @cached_property
    def _declared(self) -> Categories:
        return Categories([*self.special, *self.ranking.labels])

    def to_core(self) -> core.Basis:
        return self._steps(self.ranking.places, ordered=True, measured=False)

    def read(self, column: Column) -> np.ndarray | Search:
        return self.categories.encode(column)

    def curve(self, fitted: "CurveArrays") -> Curve:
        special, ordinary = np.split(fitted[1], [len(self.special)])
        return Lookup(self._declared, np.append(special, self.ranking.spread(ordinary)), fitted[2])


@dataclass(frozen=True, eq=False)
class ValueBasis(_Indicators):
    """The distinct values of a numeric column. A new value falls between its neighbours."""

    values: np.ndarray
    ordered: bool = True

    def to_core(self) -> core.Basis:
        return self._steps(self.values, ordered=self.ordered, measured=True)

    def read(self, column: Column) -> np.ndarray | Search:
        if not self.special:
            return Categories(self.values).encode(column)
        values = column.as_numbers().values
        return self._with_special_codes(values, self.values.searchsorted(values))

    def side(self, summary: Summary, *, is_line: bool) -> Side:
        if len(self.values) <= _MOST_FREE_VALUES:
            return super().side(summary, is_line=is_line)
        low, *knots, high = np.quantile(self.values, np.linspace(0, 1, 4)).tolist()
        spline = SplineBasis(self.has_missing, self.special, 2, low, high, knots)
        return spline.side(summary, is_line=False)

    def read_between(self, column: Column) -> np.ndarray:
        values = column.as_numbers().values
        places = np.interp(values, self.values, np.arange(len(self.values)))
        return self._with_special_codes(values, places)

    def curve(self, fitted: "CurveArrays") -> Curve:
        lines = Piecewise.through(self.values, fitted[1][len(self.special) :])
        return self._with_values_apart(lines, fitted)


@dataclass(frozen=True, eq=False)
class BinBasis(_Indicators):
    starts: np.ndarray  # the least value of each bin but the first
    ordered: bool

    def to_core(self) -> core.Basis:
        return self._steps(np.arange(len(self.starts) + 1.0), ordered=self.ordered, measured=False)

    def read(self, column: Column) -> np.ndarray | Search:
        values = column.as_numbers().values
        if not self.special:
            return Search(values, self.starts, bins=True)
        return self._with_special_codes(values, self.starts.searchsorted(values, "right"))

    def curve(self, fitted: "CurveArrays") -> Curve:
        steps = Piecewise(self.starts, fitted[1][len(self.special) :, None])
        return self._with_values_apart(steps, fitted)
