"""Fitted functions of one variable, as plain arrays."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from nostra._core import design as core
from nostra.data.categories import Categories, Search, run_searches
from nostra.data.columns import Column, Labels
from nostra.data.suspects import report_new_categories

NO_BREAKS = np.empty(0)


@dataclass(frozen=True, eq=False, slots=True)
class Piecewise:
    """Polynomials between and beyond the breaks.

    Row i of `table` holds from breaks[i - 1] up to breaks[i]. It is in powers of the distance from
    breaks[max(i - 1, 0)].
    """

    breaks: np.ndarray
    table: np.ndarray
    missing: float = 0.0

    @classmethod
    def through(cls, x: np.ndarray, y: np.ndarray, missing: float = 0.0) -> Self:
        """Straight lines through the points, and flat beyond them."""
        table = np.zeros((len(x) + 1, 2))
        table[0, 0], table[1:, 0] = y[0], y
        table[1:-1, 1] = (y[1:] - y[:-1]) / (x[1:] - x[:-1])
        return cls(x, table, missing)

    def scaled(self, factor: float) -> "Piecewise":
        return Piecewise(self.breaks, self.table * factor, self.missing * factor)

    def shifted(self, amount: float) -> "Piecewise":
        table = self.table.copy()
        table[:, 0] += amount
        return Piecewise(self.breaks, table, self.missing and self.missing + amount)

    def formula(self) -> str:
        breaks = self.breaks.tolist()
        polynomials = list(map(_polynomial, [breaks[0], *breaks], self.table.tolist()))
        clauses = [
            f"{own} if x < {end!r} else"
            for (own, following), end in zip(pairwise(polynomials), breaks, strict=True)
            if own != following
        ]
        return "(" + "\n ".join([*clauses, polynomials[-1]]) + ")"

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

    def formula(self) -> str:
        values = dict(zip(self.categories.as_list, self.table.tolist(), strict=True))
        return f"{values!r}.get(x, 0.0)"


Curve = Piecewise | Lookup


def _polynomial(origin: float, powers: list[float]) -> str:
    terms = [f"{c!r} * (x - {origin!r})**{k}" for k, c in enumerate(powers) if k and c]
    return " + ".join([repr(powers[0]), *terms])


def add_curves(curves: Iterable[Curve]) -> list[Curve]:
    """The sum, as one piecewise polynomial and one lookup per set of categories at most."""
    alike: dict[Any, Curve] = {}
    for curve in curves:
        is_lookup = isinstance(curve, Lookup)
        key = curve.categories if is_lookup else (curve.breaks.tobytes(), curve.table.shape)  # type: ignore[union-attr]
        if (twin := alike.get(key)) is not None:
            curve = replace(
                twin, table=twin.table + curve.table, missing=twin.missing + curve.missing
            )
        alike[key] = curve
    pieces = [curve for curve in alike.values() if isinstance(curve, Piecewise)]
    if len(pieces) > 1:
        breaks = np.unique(np.concatenate([curve.breaks for curve in pieces]))
        order = max(curve.table.shape[1] for curve in pieces)
        table = np.sum([curve.table_on(breaks, order) for curve in pieces], axis=0)
        pieces = [Piecewise(breaks, table, sum(curve.missing for curve in pieces))]
    return [*pieces, *(curve for curve in alike.values() if isinstance(curve, Lookup))]


def evaluate(
    items: Sequence[tuple[Curve, Column, int]], n_rows: int, n_outputs: int, handle_unknown: str
) -> np.ndarray:
    """Apply each curve to its column, and add the values into the given column of the result."""
    inputs: list[np.ndarray | Search] = []
    tables, unknown = [], []
    for curve, column, _ in items:
        table, count = curve.table, 0
        if isinstance(curve, Piecewise):
            inputs.append(column.as_numbers().values)
        elif isinstance(column, Labels) or isinstance(curve.categories.labels, list):
            # Rearranging the table spares recoding the rows.
            labelled = column.as_labels()
            inputs.append(labelled.codes)
            if labelled.categories != curve.categories.as_list:
                codes = curve.categories.codes_of(labelled.categories)
                is_new = np.append(codes == len(table), False)
                count = int(is_new[labelled.codes].sum()) if is_new.any() else 0
                table = np.append(table, 0.0)[codes]
        else:
            inputs.append(curve.categories.encode(column))
            table = np.append(table, 0.0)
        tables.append(table)
        unknown.append(count)
    arrays, unmatched = run_searches(inputs)

    arguments, reported = [], set()
    for k, (curve, column, output) in enumerate(items):
        count = (unknown[k] + unmatched[k]) * (handle_unknown != "ignore")
        # A column that was constant in training has no effect, whatever it holds now.
        if count and isinstance(curve, Lookup) and len(curve.table) > 1 and column not in reported:
            reported.add(column)
            _report_unknown(curve.categories, column, count, handle_unknown)
        breaks = curve.breaks if isinstance(curve, Piecewise) else NO_BREAKS
        arguments.append((arrays[k], (breaks, tables[k], curve.missing, (), ()), output))
    return core.evaluate_curves(arguments, n_rows, n_outputs)[0]


def curve_on(curve: Curve, column: Column) -> np.ndarray:
    return evaluate([(curve, column, 0)], len(column), 1, "ignore")[:, 0]


def _report_unknown(known: Categories, column: Column, count: int, handle_unknown: str) -> None:
    labelled = column.as_labels()
    labels = [labelled.categories[code] for code in np.unique(labelled.codes) if code >= 0]
    codes = known.codes_of(labels)
    new = [label for label, code in zip(labels, codes, strict=True) if code == len(known)]
    effect = None if handle_unknown == "error" else "They contribute 0, the training mean."
    advice = " To give new categories the training mean, set handle_unknown='ignore'."
    report_new_categories(column.name, new, count, len(column), effect, advice)
