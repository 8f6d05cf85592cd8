"""Fitted functions of one variable or two, as plain arrays that need no basis to be evaluated."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from nostra._core import design as core
from nostra.data.categories import Categories, Search, run_searches
from nostra.data.columns import Column, Numbers

if TYPE_CHECKING:
    from nostra._core.design import CurveArrays

_NO_BREAKS = np.empty(0)

# Python's parser nests each `else`, and gives up after a few hundred.
_MOST_CLAUSES = 50


class _Prepared(NamedTuple):
    """A curve and a column, as the core takes them."""

    values: np.ndarray | Search
    curve: "CurveArrays"
    n_unknown: int = 0  # rows in categories that the curve does not know


@dataclass(frozen=True, eq=False, slots=True)
class Piecewise:
    """Polynomials between and beyond the breaks.

    Row i of `table` holds from breaks[i - 1] up to breaks[i]. It is in powers of the distance from
    breaks[max(i - 1, 0)]. Missing values and `special` codes lie off the polynomials; where
    training had none they are 0, the training mean. With a `period`, x is first taken modulo that.
    """

    breaks: np.ndarray
    table: np.ndarray
    missing: float = 0.0
    special: Mapping[float, float] = field(default_factory=dict)
    period: float | None = None

    @classmethod
    def through(cls, x: np.ndarray, y: np.ndarray) -> Self:
        """Straight lines through the points, and flat beyond them."""
        table = np.zeros((len(x) + 1, 2))
        table[0, 0], table[1:, 0] = y[0], y
        table[1:-1, 1] = (y[1:] - y[:-1]) / np.maximum(x[1:] - x[:-1], 1e-280)
        return cls(x, table)

    def scaled(self, factor: float) -> "Piecewise":
        special = self.special and {code: value * factor for code, value in self.special.items()}
        return Piecewise(
            self.breaks, self.table * factor, self.missing * factor, special, self.period
        )

    def shifted(self, amount: float) -> "Piecewise":
        table = self.table.copy()
        table[:, 0] += amount
        special = {code: value and value + amount for code, value in self.special.items()}
        missing = self.missing and self.missing + amount
        return Piecewise(self.breaks, table, missing, special, self.period)

    def continued(self, rise: float) -> "Piecewise":
        """Go on straight from both flat ends, by `rise` over one more length of the range."""
        low, high, first, last = *self.breaks[[0, -1]], *self.table[[0, -1]]
        if rise == 0 or (length := high - low) == 0:
            return self
        table = np.vstack([first, first, self.table[1:], last])
        table[:2, 0] -= rise
        table[-1, 0] += rise
        table[[1, -2], 1] = rise / length
        breaks = np.concatenate([[low - length], self.breaks, [high + length]])
        return replace(self, breaks=breaks, table=table)

    def raised(self, codes: Mapping[Any, float], missing: float) -> "Piecewise":
        """The curve with these amounts added at its special codes, and at missing values."""
        special = {code: value + codes.get(code, 0.0) for code, value in self.special.items()}
        return replace(self, special=special, missing=self.missing + missing)

    def prepare(self, column: Column) -> _Prepared:
        values, special = column.as_numbers().values, self.special
        if self.period is not None:
            values = np.mod(values, self.period, dtype=np.float64)
        return _Prepared(
            values, (self.breaks, self.table, self.missing, [*special], [*special.values()])
        )

    def formula(self) -> str:
        x = "x" if self.period is None else f"x % {self.period!r}"
        breaks = self.breaks.tolist()
        origins = zip([breaks[0], *breaks], self.table.tolist(), strict=True)
        polynomials = [_polynomial(x, *piece) for piece in origins]
        clauses = [
            (own, f"{x} < {end!r}")
            for (own, following), end in zip(pairwise(polynomials), breaks, strict=True)
            if own != following
        ]
        ordinary = _first_that_holds(clauses, polynomials[-1])
        codes = "".join(
            f"{value!r} if x == {code!r} else\n " for code, value in self.special.items()
        )
        return f"({codes}{ordinary})" if codes else ordinary

    def followed_by(self, values: np.ndarray) -> "Piecewise":
        """For an `Axis`: the curve that has these values at its places 1, 2, ..."""
        table = self.table.copy()
        table[:, 0] = _at_places(self.table[:, 0], values)
        if table.shape[1] > 1:
            lower = np.floor(self.table[:, 0] + 1e-9).astype(np.intp)
            table[:, 1] *= np.diff(values, prepend=0, append=values[-1])[lower]
        special = {code: float(_at_places(own, values)) for code, own in self.special.items()}
        missing = float(_at_places(self.missing, values))
        return Piecewise(self.breaks, table, missing, special, self.period)

    def labels_of_places(self, size: int) -> list[Any]:
        """For an `Axis`: the value, or the range of values, that each place stands for."""
        breaks = self.breaks.tolist()
        points: list[Any] = [breaks[0], *breaks]
        if self.table.shape[1] == 1:
            points = [pd.Interval(*ends, "left") for ends in pairwise([-np.inf, *breaks, np.inf])]
        places = [*self.table[:, 0], *self.special.values(), self.missing]
        return _nearest_labels([*points, *self.special, "(missing)"], places, size)

    def table_on(self, breaks: np.ndarray, order: int) -> np.ndarray:
        """The table of the same function, with more breaks and powers."""
        pieces = np.append(0, self.breaks.searchsorted(breaks, "right"))
        shifts = np.append(breaks[0], breaks) - self.breaks[np.maximum(pieces - 1, 0)]
        table = np.zeros((len(pieces), order))
        for power, column in enumerate(self.table[pieces].T):
            for lower in range(power + 1):
                table[:, lower] += math.comb(power, lower) * column * shifts ** (power - lower)
        return table


@dataclass(frozen=True, eq=False, slots=True)
class Lookup:
    """A value per category. Any other category gets 0, the training mean."""

    categories: Categories
    table: np.ndarray
    missing: float = 0.0

    def scaled(self, factor: float) -> "Lookup":
        return Lookup(self.categories, self.table * factor, self.missing * factor)

    def shifted(self, amount: float) -> "Lookup":
        return Lookup(self.categories, self.table + amount, self.missing and self.missing + amount)

    def continued(self, rise: float) -> "Lookup":
        """Categories have no range to go beyond."""
        return self

    def raised(self, codes: Mapping[Any, float], missing: float) -> "Lookup":
        """The curve with these amounts added at some categories, and at missing values."""
        amounts = [codes.get(label, 0.0) for label in self.categories.as_list]
        return Lookup(self.categories, self.table + amounts, self.missing + missing)

    def prepare(self, column: Column) -> _Prepared:
        known, table, n_unknown = self.categories, self.table, 0
        if isinstance(column, Numbers) and isinstance(known.labels, np.ndarray):
            values, table = known.encode(column), np.append(table, 0.0)
        else:
            labelled = column.as_labels()
            values = labelled.codes
            if labelled.categories != known.as_list:  # rearranging the table spares recoding rows
                codes = known.codes_of(labelled.categories)
                is_new = np.append(codes == len(table), False)
                n_unknown = int(is_new[labelled.codes].sum()) if is_new.any() else 0
                table = np.append(table, 0.0)[codes]
        return _Prepared(values, (_NO_BREAKS, table, self.missing, (), ()), n_unknown)

    def formula(self) -> str:
        values = dict(zip(self.categories.as_list, self.table.tolist(), strict=True))
        return f"{values!r}.get(x, 0.0)"

    def followed_by(self, values: np.ndarray) -> "Lookup":
        """For an `Axis`: the curve that has these values at its places 1, 2, ..."""
        missing = float(_at_places(self.missing, values))
        return Lookup(self.categories, _at_places(self.table, values), missing)

    def labels_of_places(self, size: int) -> list[Any]:
        """For an `Axis`: the category that each place stands for."""
        labels = [*self.categories.as_list, "(missing)"]
        return _nearest_labels(labels, [*self.table, self.missing], size)


# A curve that gives each value a place along a table, from 1 up to its length, or else 0 for what
# training lacked. Missing values and special codes have places of their own. A `Piecewise` is made
# of steps, or of rising lines of which none passes a whole number.
Axis = Piecewise | Lookup

_IDENTITY = Piecewise(np.zeros(1), np.array([[0.0, 1.0], [0.0, 1.0]]))


@dataclass(frozen=True, eq=False, slots=True)
class Surface:
    """A function of two columns: the bilinear interpolation of a table, at their places on it.

    As a curve, it is evaluated on the places that `locate` gives. It is 0 where either is 0.
    """

    axes: tuple[Axis, ...]
    table: np.ndarray
    missing: float = field(default=0.0, init=False)  # a place is never missing

    def locate(self, first: Column, second: Column) -> Numbers:
        """The places of the rows: a column with two numbers in each. One row may stand for all."""
        places = np.broadcast_arrays(*map(curve_on, self.axes, (first, second)))
        return Numbers("places", np.column_stack(places))

    def scaled(self, factor: float) -> "Surface":
        return Surface(self.axes, self.table * factor)

    def shifted(self, amount: float) -> "Surface":
        return Surface(self.axes, self.table + amount)

    def continued(self, rise: float) -> "Surface":
        """The axes decide what lies beyond the range."""
        return self

    def raised(self, codes: Mapping[Any, float], missing: float) -> "Surface":
        """Places are neither missing nor special."""
        return self

    def prepare(self, column: Column) -> _Prepared:
        from scipy.ndimage import map_coordinates

        places, table = column.as_numbers().values.T, np.pad(self.table, (1, 0))
        values = map_coordinates(table, places, order=1, mode="nearest")
        return _IDENTITY.prepare(Numbers(column.name, values))

    def formula(self) -> str:
        raise TypeError("An interaction has no formula in one variable. Use its table().")


Curve = Piecewise | Lookup | Surface


def _at_places(places: Any, values: np.ndarray) -> np.ndarray:
    return np.interp(places, np.arange(len(values) + 1), np.append(0.0, values))


def _nearest_labels(labels: list[Any], places: Sequence[float], size: int) -> list[Any]:
    distances = np.abs(np.subtract.outer(np.arange(1, size + 1), places))
    return [labels[k] for k in distances.argmin(axis=1)]


def _polynomial(x: str, origin: float, powers: list[float]) -> str:
    terms = [f"{c!r} * ({x} - {origin!r})**{k}" for k, c in enumerate(powers) if k and c]
    return " + ".join([repr(powers[0]), *terms])


def _first_that_holds(clauses: list[tuple[str, str]], otherwise: str) -> str:
    """A conditional expression, from values with conditions of which each implies the next."""
    if len(clauses) > _MOST_CLAUSES:
        middle = len(clauses) // 2
        value, condition = clauses[middle]
        otherwise = _first_that_holds(clauses[middle + 1 :], otherwise)
        clauses = [(_first_that_holds(clauses[:middle], value), condition)]
    lines = [f"{value} if {condition} else" for value, condition in clauses]
    return "(" + "\n ".join([*lines, otherwise]) + ")"


def add_curves(curves: Iterable[Curve]) -> list[Curve]:
    """The sum, as one piecewise polynomial per period and one lookup per set of categories.

    Surfaces must have the same axes.
    """
    surfaces: list[Surface] = []
    lookups: dict[Categories, Lookup] = {}
    pieces: dict[float | None, list[Piecewise]] = {}
    for curve in curves:
        if isinstance(curve, Piecewise):
            pieces.setdefault(curve.period, []).append(curve)
        elif isinstance(curve, Surface):
            surfaces = [Surface(curve.axes, curve.table + sum(own.table for own in surfaces))]
        elif (twin := lookups.get(curve.categories)) is None:
            lookups[curve.categories] = curve
        else:
            lookups[curve.categories] = Lookup(
                curve.categories, twin.table + curve.table, twin.missing + curve.missing
            )
    return [*map(_add_pieces, pieces.values()), *lookups.values(), *surfaces]


def _add_pieces(curves: list[Piecewise]) -> Piecewise:
    alike: dict[Any, list[Piecewise]] = {}  # curves on the same breaks just add their tables
    for curve in curves:
        alike.setdefault((curve.breaks.tobytes(), curve.table.shape), []).append(curve)
    sums = [
        Piecewise(first.breaks, sum((curve.table for curve in rest), first.table))
        for first, *rest in alike.values()
    ]
    breaks, table = sums[0].breaks, sums[0].table
    if len(sums) > 1:
        breaks = np.unique(np.concatenate([curve.breaks for curve in sums]))
        order = max(curve.table.shape[1] for curve in sums)
        table = np.sum([curve.table_on(breaks, order) for curve in sums], axis=0)
    special = {}
    if codes := sorted({code for curve in curves for code in curve.special}):
        items = [(curve, Numbers("codes", np.array(codes)), 0) for curve in curves]
        special = dict(
            zip(codes, evaluate(items, len(codes), 1).values[:, 0].tolist(), strict=True)
        )
    return Piecewise(breaks, table, sum(c.missing for c in curves), special, curves[0].period)


class Evaluation(NamedTuple):
    values: np.ndarray  # rows by outputs
    n_unknown: list[int]  # per curve, the rows in categories that it does not know
    n_missing: list[int]


def evaluate(items: Sequence[tuple[Curve, Column, int]], n_rows: int, n_outputs: int) -> Evaluation:
    """Apply each curve to its column, and add the values to the given output."""
    prepared = [curve.prepare(column) for curve, column, _ in items]
    arrays, unmatched = run_searches([own.values for own in prepared])
    arguments = [(arrays[k], own.curve, items[k][2]) for k, own in enumerate(prepared)]
    values, n_missing = core.evaluate_curves(arguments, n_rows, n_outputs)
    return Evaluation(
        values, [unmatched[k] + own.n_unknown for k, own in enumerate(prepared)], n_missing
    )


def plain_pieces(curves: Sequence[Curve]) -> "CurveArrays | None":
    """A sum of curves as the core takes it, if it is one that reads numbers as they are."""
    if len(curves) == 1 and isinstance(curves[0], Piecewise) and curves[0].period is None:
        return curves[0].prepare(Numbers("", _NO_BREAKS)).curve
    return None


def curve_on(curve: Curve, column: Column) -> np.ndarray:
    return evaluate([(curve, column, 0)], len(column), 1).values[:, 0]
