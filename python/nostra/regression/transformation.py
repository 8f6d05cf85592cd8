"""A variable's fitted transformation: callable, and exportable as a table or a formula."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from nostra.data.columns import Column, Labels, Numbers
from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.data.vectors import read_vector
from nostra.regression.curves import Curve, Lookup, Piecewise, evaluate
from nostra.regression.levels import Level, Nominal, Ordinal

Value = TypeVar("Value")

_RUG = np.linspace(0, 1, 41)


@dataclass(frozen=True, eq=False, slots=True)
class Marginal:
    """How a variable was distributed in training.

    `points` are its categories, with their `counts`; or, without counts, evenly spaced quantiles.
    """

    points: list[Any] | np.ndarray
    counts: np.ndarray | None
    missing: float  # a count

    @classmethod
    def of(cls, summary: Summary, levels: Sequence[Level]) -> Self:
        for level in levels:
            if isinstance(level, Ordinal) and level.order is not None:
                own = summary.values.tolist() if summary.labels is None else summary.labels
                counts = dict(zip(own, summary.weights.tolist(), strict=True))
                listed = [label for label in level.order if counts.get(label)]
                return cls(listed, np.array([counts[label] for label in listed]), summary.missing)
        if summary.labels is not None:
            return cls(summary.occurring(), summary.weights[summary.weights > 0], summary.missing)
        if summary.has_few_values or any(map(has_steps, levels)):
            return cls(summary.values, summary.weights, summary.missing)
        ends = summary.weights.cumsum()
        places = ends.searchsorted(_RUG * ends[-1])
        places[-1] = -1
        return cls(summary.values[places], None, summary.missing)


def has_steps(level: Level) -> bool:
    """Whether the level gives each distinct value a quantification of its own."""
    return isinstance(level, Nominal | Ordinal) and level.bins is None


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
        result = self.on(replace(column, name=self.name), "warn")
        return float(result[0]) if is_scalar else result

    def on(self, column: Column, handle_unknown: str = "ignore") -> np.ndarray:
        items = [(curve, column, 0) for curve in self.curves]
        return evaluate(items, len(column), 1, handle_unknown)[:, 0]

    @property
    def missing(self) -> float:
        """The value that a missing entry takes."""
        return sum(curve.missing for curve in self.curves)

    @property
    def is_categorical(self) -> bool:
        """Whether the transformation is a value per category, and not a curve."""
        is_ordinal = self.level is not None and has_steps(self.level)
        return is_ordinal or any(isinstance(curve, Lookup) for curve in self.curves)

    @property
    def knots(self) -> np.ndarray:
        """Where polynomial pieces or bins meet, with the ends of a spline's range."""
        pieces = self._pieces
        return np.empty(0) if pieces is None else pieces.breaks.copy()

    @property
    def _pieces(self) -> Piecewise | None:
        return next((curve for curve in self.curves if isinstance(curve, Piecewise)), None)

    def scaled(self, factor: float) -> "Transformation":
        curves = [curve.scaled(factor) for curve in self.curves]
        return Transformation(self.name, self.level, curves, self.marginal)

    def grid(self) -> Column:
        """The categories, or enough values across the training range to draw the curve."""
        points = self.marginal.points
        if isinstance(points, list):
            return Labels(self.name, np.arange(len(points)), points)
        if self.marginal.counts is None:
            points = np.union1d(points, np.linspace(points[0], points[-1], 101))
        return Numbers(self.name, points)

    def table(self) -> pd.DataFrame:
        """The whole transformation as numbers.

        Categories get a row each, with its `count` and `quantification`. Curves and bins get a row
        per piece, which is `c0 + c1 * t + c2 * t**2 + ...` with `t = x - origin`, for
        `from <= x < to`. If training had missing values, a last row gives theirs.
        """
        pieces = self._pieces
        if self.is_categorical or pieces is None:
            index = pd.Index(self.marginal.points, name=self.name)
            columns = {"count": self.marginal.counts, "quantification": self.on(self.grid())}
            frame = pd.DataFrame(columns, index=index)
            last = {"count": self.marginal.missing, "quantification": self.missing}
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
            last = {f"c{k}": 0.0 for k in range(table.shape[1])} | {"c0": self.missing}
        if self.marginal.missing > 0:
            missing_row = pd.DataFrame(last, index=pd.Index(["(missing)"], name=frame.index.name))
            frame = pd.concat([frame, missing_row])
        return frame

    def formula(self) -> str:
        """The transformation as a Python expression in `x`, for values that are not missing."""
        return " + ".join(curve.formula() for curve in self.curves) or "0.0"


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
