"""Scaling levels: what a variable's transformation may look like."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

from nostra import _core
from nostra.data.columns import plain_label
from nostra.runtime.parameters import check_choice, check_integer

MAX_KNOTS = 500
MAX_BINS = 1000


@dataclass(frozen=True, repr=False)
class Level:
    """The base of the five levels, which are immutable values."""

    def __repr__(self) -> str:
        values = {field: getattr(self, field.name) for field in fields(self)}
        changed = [f"{f.name}={value!r}" for f, value in values.items() if value != f.default]
        return f"{type(self).__name__}({', '.join(changed)})"

    @property
    def probabilities(self) -> tuple[float, ...] | None:
        """The quantiles of a numeric column that the level needs. None means every value."""
        return ()


@dataclass(frozen=True, repr=False)
class Numeric(Level):
    """A straight line. Ordered categories count by their ranks."""


@dataclass(frozen=True, repr=False)
class Nominal(Level):
    """A free value for each category.

    Parameters
    ----------
    bins : int, optional
        Group a numeric column into at most this many categories first.
    binning : {"quantile", "uniform", "normal"}
        Equal counts, equal widths, or Max's least-squares grouping of a normal distribution.
    """

    bins: int | None = None
    binning: str = "quantile"

    def __post_init__(self) -> None:
        _check_binning(self)

    @property
    def probabilities(self) -> tuple[float, ...] | None:
        return _bin_probabilities(self)


@dataclass(frozen=True, repr=False)
class Ordinal(Level):
    """A value for each category, monotone in their order.

    Parameters
    ----------
    direction : {None, "increasing", "decreasing"}
        How the response moves as the variable rises. None lets the fit decide.
    order : sequence, optional
        The labels from lowest to highest. Text and unordered categoricals need it.
    bins, binning
        As for `Nominal`.
    """

    direction: str | None = None
    order: Sequence[Any] | None = None
    bins: int | None = None
    binning: str = "quantile"

    def __post_init__(self) -> None:
        _check_direction(self.direction)
        _check_binning(self)
        if self.order is not None:
            order = _as_tuple("order", self.order)
            if len(set(order)) < len(order) or not order:
                raise ValueError(f"order must list each label once; got {order!r}.")
            if self.bins is not None:
                raise ValueError("Give order for labels or bins for numbers, not both.")
            object.__setattr__(self, "order", order)

    @property
    def probabilities(self) -> tuple[float, ...] | None:
        return _bin_probabilities(self)


@dataclass(frozen=True, repr=False)
class _SplineLevel(Level):
    degree: int = 2
    n_knots: int = 2
    knots: Sequence[float] | None = None

    def __post_init__(self) -> None:
        check_integer("degree", self.degree, 1, _core.MAX_DEGREE)
        check_integer("n_knots", self.n_knots, 0, MAX_KNOTS)
        if self.knots is not None:
            knots = _as_tuple("knots", self.knots)
            check_integer("The number of knots", len(knots), 0, MAX_KNOTS)
            if not all(isinstance(knot, Real) and math.isfinite(knot) for knot in knots):
                raise ValueError(f"knots must be finite numbers; got {knots!r}.")
            object.__setattr__(self, "knots", tuple(sorted(map(float, knots))))

    @property
    def probabilities(self) -> tuple[float, ...]:
        return () if self.knots is not None else _cuts(self.n_knots + 1)


@dataclass(frozen=True, repr=False)
class Spline(_SplineLevel):
    """A smooth curve: a regression spline, flat beyond the range of the training data.

    Parameters
    ----------
    degree : int
        Of the polynomial pieces, from 1 to 10.
    n_knots : int
        Interior knots, at equally spaced quantiles. Tied ones count once.
    knots : sequence of float, optional
        Your own interior knots instead. Each repeat of a knot frees one more derivative there.
    """


@dataclass(frozen=True, repr=False)
class MonotoneSpline(_SplineLevel):
    """A smooth curve that only rises or only falls.

    Parameters
    ----------
    degree, n_knots, knots
        As for `Spline`.
    direction : {None, "increasing", "decreasing"}
        As for `Ordinal`.
    """

    direction: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_direction(self.direction)


@dataclass(frozen=True, repr=False)
class Flexible(Level):
    """What `AdditiveComponentsRegressorCV` gives an ordered column that has no level of its own.

    It is straight lines between the distinct values or, past `n_points` of them, between quantiles.
    """

    n_points: int

    @property
    def probabilities(self) -> tuple[float, ...]:
        return _cuts(self.n_points - 1)


def _cuts(parts: int) -> tuple[float, ...]:
    return tuple(i / parts for i in range(1, parts))


def _bin_probabilities(level: Nominal | Ordinal) -> tuple[float, ...] | None:
    if level.bins is None or level.binning == "normal":
        return None
    return _cuts(level.bins) if level.binning == "quantile" else ()


def _check_binning(level: Nominal | Ordinal) -> None:
    check_choice("binning", level.binning, ["quantile", "uniform", "normal"])
    if level.bins is not None:
        check_integer("bins", level.bins, 2, MAX_BINS)


def _check_direction(direction: Any) -> None:
    check_choice("direction", direction, [None, "increasing", "decreasing"])


def _as_tuple(name: str, values: Any) -> tuple[Any, ...]:
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list; got {values!r}.")
    return tuple(map(plain_label, values))


NAMED_LEVELS: dict[str, Level] = {
    "numeric": Numeric(),
    "nominal": Nominal(),
    "ordinal": Ordinal(),
    "spline": Spline(),
    "monotone": MonotoneSpline(),
}


def as_level(level: Any, parameter: str) -> Level:
    """A level itself, or the default level of that name."""
    if isinstance(level, Numeric | Nominal | Ordinal | Spline | MonotoneSpline):
        return level
    if isinstance(level, str) and level in NAMED_LEVELS:
        return NAMED_LEVELS[level]
    raise (ValueError if isinstance(level, str) else TypeError)(
        f"{parameter} must be a level, such as Spline(), or one of "
        f"{', '.join(map(repr, NAMED_LEVELS))}; got {level!r}."
    )
