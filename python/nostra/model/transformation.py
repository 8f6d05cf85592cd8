"""A variable's fitted transformation: callable, and exportable as a table or a formula."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from nostra.data.columns import Column, Labels, Numbers
from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.data.times import as_given
from nostra.data.vectors import read_vector
from nostra.levels.level import Level
from nostra.model.unseen import Policy, report_codes, report_unseen
from nostra.scaling.curves import Curve, Lookup, Piecewise, evaluate

Value = TypeVar("Value")

_RUG_POINTS = 41


@dataclass(frozen=True, eq=False, slots=True)
class Marginal:
    """How a variable was distributed in training.

    `points` are its categories, with their `counts`; or, without counts, evenly spaced quantiles.
    Missing values and `special` codes are counted apart from them.
    """

    points: list[Any] | np.ndarray
    counts: np.ndarray | None
    missing: float
    special: Mapping[Any, float] = field(default_factory=dict)
    kind: str = "number"  # as in `Header.kinds`
    is_weighted: bool = False  # whether the counts are sums of sampling weights

    @property
    def heading(self) -> str | None:
        """What a table with these counts says above its index."""
        return "(weighted counts)" if self.is_weighted else None

    @classmethod
    def of(cls, summary: Summary, levels: Sequence[Level], *, is_weighted: bool) -> Self:
        """From a column's summary, and the levels that it has in the model's components."""
        facts = summary.column_kind, is_weighted
        codes = [code for level in levels for code in level.special]
        special = {code: count for code in codes if (count := summary.weight_of(code))}
        is_one_level = levels.count(levels[0]) == len(levels)
        summary = levels[0].ordinary(summary) if is_one_level else summary.without(codes)
        points, counts = summary.values, summary.weights
        if order := next((level.order for level in levels if level.order), None):
            found = {label: count for label in order if (count := summary.weight_of(label))}
            return cls(list(found), np.array([*found.values()]), summary.missing, special, *facts)
        if summary.labels is not None:
            return cls(summary.occurring(), counts[counts > 0], summary.missing, special, *facts)
        if summary.has_few_values or any(level.has_steps for level in levels):
            return cls(points, counts, summary.missing, special, *facts)
        return cls(summary.even_ranks(_RUG_POINTS), None, summary.missing, special, *facts)

    def column(self, name: Hashable) -> Column:
        """The points as a column."""
        if isinstance(self.points, list):
            return Labels(name, np.arange(len(self.points)), self.points)
        return Numbers(name, self.points)


@dataclass(frozen=True, eq=False, slots=True)
class Transformation:
    """A fitted function of one variable. Call it on values, as they appear in your table.

    Attributes
    ----------
    name : the variable's name
    level : its level, or None for a sum over components or resamples
    """

    name: Hashable
    level: Level | None
    curves: list[Curve]  # they add up
    marginal: Marginal

    def __repr__(self) -> str:
        return f"Transformation({self.name!r}, {self.level or 'sum of curves'})"

    def __call__(self, values: Any) -> Any:
        is_scalar = pd.api.types.is_scalar(values)
        column = read_vector([values] if is_scalar else values, "values")
        column = replace(column, name=self.name)
        result = apply([(self, column, 0)], len(column), 1, Policy("warn", expects_missing=True))
        return float(result[0, 0]) if is_scalar else result[:, 0]

    def argument(self, columns: Sequence[Column]) -> Column:
        """What the transformation is evaluated on, from the columns of its term."""
        return columns[0]

    def on(self, column: Column) -> np.ndarray:
        """The transformation of a column, with no report of what training lacked."""
        return evaluate([(curve, column, 0) for curve in self.curves], len(column), 1).values[:, 0]

    @property
    def missing(self) -> float:
        """The value that a missing entry takes."""
        return sum(curve.missing for curve in self.curves)

    @property
    def is_categorical(self) -> bool:
        """Whether the transformation is a value per category, and not a curve."""
        is_ordinal = self.level is not None and self.level.has_steps
        return is_ordinal or any(isinstance(curve, Lookup) for curve in self.curves)

    @property
    def period(self) -> float | None:
        """The length of the cycle, if the transformation repeats."""
        periods = {own.period if isinstance(own, Piecewise) else None for own in self.curves}
        return periods.pop() if len(periods) == 1 else None

    @property
    def kind(self) -> str:
        """What the numbers on the grid are. A date in a cycle is the time since that began."""
        return "duration" if self.period and self.marginal.kind == "date" else self.marginal.kind

    @property
    def knots(self) -> np.ndarray:
        """Where polynomial pieces or bins meet, with the ends of a spline's range."""
        pieces = self._pieces
        return np.empty(0) if pieces is None else pieces.breaks.copy()

    @property
    def _pieces(self) -> Piecewise | None:
        return next((curve for curve in self.curves if isinstance(curve, Piecewise)), None)

    def knowing(self, marginals: Sequence[Marginal]) -> Self:
        """With what its columns' marginals tell of dates and weights. Only a pair lacks that."""
        return self

    def scaled(self, factor: float) -> "Transformation":
        curves = [curve.scaled(factor) for curve in self.curves]
        return Transformation(self.name, self.level, curves, self.marginal)

    def grid(self) -> Column:
        """The categories, or enough values across the training range to draw the curve."""
        points = self.marginal.points
        if self.marginal.counts is not None:
            return self.marginal.column(self.name)
        return Numbers(self.name, np.union1d(points, np.linspace(points[0], points[-1], 101)))

    def full_grid(self) -> Column:
        """The grid, then the special codes, and last a missing value."""
        grid, special = self.grid(), list(self.marginal.special)
        if isinstance(grid, Numbers):
            return Numbers(self.name, np.concatenate([grid.values, special, [np.nan]]))
        labels = [*grid.categories, *special]
        return Labels(self.name, np.append(np.arange(len(labels)), -1), labels)

    def on_full_grid(self, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """A frame of these values at the points of the full grid, as far as training had them."""
        grid = self.full_grid()
        points = (
            grid.categories if isinstance(grid, Labels) else as_given(grid.values[:-1], self.kind)
        )
        if self.marginal.missing > 0:
            points = [*points, "(missing)"]
        return pd.DataFrame(columns)[: len(points)].set_axis(pd.Index(points, name=self.name))

    def table(self) -> pd.DataFrame:
        """The whole transformation as numbers.

        Categories get a row each, with its `count` and `quantification`. Curves and bins get a row
        per piece, which is `c0 + c1 * t + c2 * t**2 + ...` with `t = x - origin`, for
        `from <= x < to`. Last come rows for any special codes and missing values that training had.
        Under sampling weights the heading says that counts are weighted. For dates, t is in
        seconds.
        """
        pieces, kind = self._pieces, self.kind
        special = self.marginal.special
        apart = self.on(self.full_grid())[-1 - len(special) :]
        if self.is_categorical or pieces is None:
            index = pd.Index(as_given(self.marginal.points, kind), name=self.name)
            columns = {"count": self.marginal.counts, "quantification": self.on(self.grid())}
            frame = pd.DataFrame(columns, index=index)
            last = {"count": [*special.values(), self.marginal.missing], "quantification": apart}
            names = list(special)
        elif len(self.curves) > 1:
            raise ValueError(
                f"{self.name!r} has curves of several periods. See each component's table."
            )
        else:
            breaks, table = pieces.breaks, pieces.table
            ranges = {
                "from": np.append(-np.inf, breaks),
                "to": np.append(breaks, np.inf),
                "origin": np.append(breaks[0], breaks),
            }
            frame = pd.DataFrame(ranges | {f"c{k}": column for k, column in enumerate(table.T)})
            if len(table) == 2 and (table[0] == table[1]).all():  # one straight line
                frame = frame[:1].assign(to=np.inf)
            frame = frame.assign(**{name: as_given(frame[name], kind) for name in ranges})
            last = {f"c{k}": 0.0 * apart for k in range(table.shape[1])} | {"c0": apart}
            names = [f"(x = {code:g})" for code in special]
        rows = pd.DataFrame(last, index=pd.Index([*names, "(missing)"], name=frame.index.name))
        rows = rows[: len(special) + (self.marginal.missing > 0)]
        frame = pd.concat([frame, rows]) if len(rows) else frame
        return frame.rename_axis(columns=self.marginal.heading) if "count" in frame else frame

    def formula(self) -> str:
        """The transformation as a Python expression in `x`, for values that are not missing."""
        return " + ".join(curve.formula() for curve in self.curves) or "0.0"


def apply(
    items: Sequence[tuple[Transformation, Column, int]], n_rows: int, n_outputs: int, policy: Policy
) -> np.ndarray:
    """Add each transformation of its column to an output, and report what training lacked."""
    curves = [(curve, column, output) for own, column, output in items for curve in own.curves]
    found = evaluate(curves, n_rows, n_outputs)
    if policy.action != "ignore" and (any(found.n_unknown) or any(found.n_missing)):
        owners = (own for own, _, _ in items for _ in own.curves)
        lacked_missing = [own.marginal.missing == 0 and own.missing == 0 for own in owners]
        report_unseen(curves, found, lacked_missing, policy)
    if policy.action != "ignore":
        for own, column, _ in items:
            if own.level and len(own.level.special) > len(own.marginal.special):
                lacked = [code for code in own.level.special if code not in own.marginal.special]
                report_codes(lacked, column, policy)
    return found.values


@dataclass(frozen=True, eq=False, slots=True)
class Quantifications:
    """The transformations of a multiple nominal variable: one for each dimension.

    Calling it gives a column per dimension.

    Attributes
    ----------
    dimensions : list of Transformation
    """

    dimensions: list[Transformation]

    def __call__(self, *values: Any) -> np.ndarray:
        return np.stack([own(*values) for own in self.dimensions], axis=-1)

    def table(self) -> pd.DataFrame:
        """A row per category, with its `count` and its quantification in each dimension."""
        tables = [own.table() for own in self.dimensions]
        value = "quantification" if "quantification" in tables[0] else "c0"
        columns = {f"dimension_{d + 1}": table[value] for d, table in enumerate(tables)}
        return tables[0].drop(columns=value).assign(**columns)


class ByColumn(Mapping[Hashable, Value], Generic[Value]):
    """A value per column, found by name or by position."""

    def __init__(self, header: Header, values: Sequence[Value]) -> None:
        self._header, self._values = header, values

    def __getitem__(self, key: Hashable) -> Value:
        try:
            return self._values[self._header.position(key, "The key")]
        except ValueError as error:
            raise KeyError(str(error)) from None

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._header.names)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(dict(self))
