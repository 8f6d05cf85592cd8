"""The levels that are curves."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

from nostra import _core
from nostra._core import solve
from nostra.data.summary import Summary
from nostra.levels.level import Level, as_tuple
from nostra.runtime.parameters import check_integer
from nostra.scaling.bases import (
    Basis,
    Ranking,
    RankSplineBasis,
    SplineBasis,
    ValueBasis,
)
from nostra.scaling.knots import commonest_of_most_rows, even_shares, quantile_knots, representable

MAX_KNOTS = 500


@dataclass(frozen=True, repr=False)
class _SplineLevel(Level):
    degree: int = 2
    n_knots: int = 2
    knots: Sequence[float] | None = None
    special: Sequence[Any] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        self._check_shared_fields()
        check_integer("degree", self.degree, 1, _core.MAX_DEGREE)
        check_integer("n_knots", self.n_knots, 0, MAX_KNOTS)
        if self.knots is not None:
            knots = as_tuple("knots", self.knots)
            check_integer("The number of knots", len(knots), 0, MAX_KNOTS)
            if not all(isinstance(knot, Real) and math.isfinite(knot) for knot in knots):
                raise ValueError(f"knots must be finite numbers; got {knots!r}.")
            object.__setattr__(self, "knots", tuple(sorted(map(float, knots))))

    @property
    def basis_key(self) -> Hashable:
        return self.degree, self.n_knots, self.knots, self.special

    def range_and_knots(self, summary: Summary) -> tuple[float, float, list[float]]:
        """The ends of the spline for a column of numbers, and its interior knots."""
        low, high = float(summary.values[0]), float(summary.values[-1])
        if low < high and abs(math.log10(high - low)) * self.degree > 280:
            raise ValueError(
                f"Column {summary.name!r} spans too large or small a range. Rescale it."
            )
        knots = quantile_knots(summary, self.n_knots) if self.knots is None else list(self.knots)
        return low, high, representable(knots, low, high, self.degree)

    def _probabilities(self) -> tuple[float, ...] | None:
        return () if self.knots is not None else even_shares(self.n_knots + 1)

    def _basis_for_numbers(self, summary: Summary, has_missing: bool) -> Basis:
        special = self._special_numbers
        return SplineBasis(has_missing, special, self.degree, *self.range_and_knots(summary))

    def _basis_for_labels(self, summary: Summary, has_missing: bool) -> Basis:
        ranking = Ranking.of(summary)
        ranked = Summary(summary.name, ranking.ranks, summary.weights[ranking.places], 0.0)
        return RankSplineBasis(
            has_missing, tuple(self.special), self.degree, *self.range_and_knots(ranked), ranking
        )


@dataclass(frozen=True, repr=False)
class Spline(_SplineLevel):
    """A smooth curve: a regression spline, flat beyond the range of the training data.

    Parameters
    ----------
    degree : int
        Of the polynomial pieces, from 1 to 10.
    n_knots : int
        Interior knots, at equally spaced quantiles.
    knots : sequence of float, optional
        Your own interior knots instead. Each repeat of a knot frees one more derivative there.
    special : sequence, optional
        As for `Ordinal`.
    limits : (float, float), optional
        The curve is flat beyond them, so that far values count as if they lay at the limit. Either
        may be infinite.
    """

    limits: tuple[float, float] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.limits is not None:
            limits = as_tuple("limits", self.limits)
            if (
                len(limits) != 2
                or not all(isinstance(x, Real) for x in limits)
                or not limits[0] < limits[1]
            ):
                raise ValueError(f"limits must be a lower and a higher number; got {limits!r}.")
            object.__setattr__(self, "limits", tuple(map(float, limits)))

    @property
    def basis_key(self) -> Hashable:
        return super().basis_key if self.limits is None else self

    def ordinary(self, summary: Summary) -> Summary:
        summary = super().ordinary(summary)
        if self.limits is None or summary.labels is not None:
            return summary
        return summary.mapped(summary.values.clip(*self.limits))


@dataclass(frozen=True, repr=False)
class MonotoneSpline(_SplineLevel):
    """A smooth curve that only rises or only falls.

    Parameters
    ----------
    degree, n_knots, knots
        As for `Spline`.
    direction : {None, "increasing", "decreasing"}
        As for `Ordinal`.
    special : sequence, optional
        As for `Ordinal`.
    """

    direction: str | None = None

    shape = solve.Shape.monotone


@dataclass(frozen=True, repr=False)
class Flexible(Level):
    """Straight lines between many points: what `AdditiveComponentsRegressorCV` gives a column.

    That estimator smooths the lines as far as the data ask. Any other fits them as they are.

    Parameters
    ----------
    n_points : int, optional
        The points are the column's distinct values or, if it has more, this many quantiles. By
        default there are 32, or as many as `AdditiveComponentsRegressorCV` can afford.
    special : sequence, optional
        As for `Ordinal`.
    """

    n_points: int | None = None
    special: Sequence[Any] = ()

    def __post_init__(self) -> None:
        self._check_shared_fields()
        if self.n_points is not None:
            check_integer("n_points", self.n_points, 2, MAX_KNOTS + 2)

    def with_budget(self, n_points: int) -> Level:
        return self if self.n_points else replace(self, n_points=n_points)

    @property
    def _count(self) -> int:
        return self.n_points or 32

    def _probabilities(self) -> tuple[float, ...]:
        return even_shares(self._count - 1)

    def _basis_for_numbers(self, summary: Summary, has_missing: bool) -> Basis:
        values, special = summary.values, self._special_numbers
        if summary.complete and len(values) <= self._count:
            return ValueBasis(has_missing, special, values)
        knots = quantile_knots(summary, self._count - 2)
        if (commonest := commonest_of_most_rows(summary)) is not None:
            place = int(values.searchsorted(commonest))  # knots beside it let it differ freely
            knots = sorted({*knots, *values[max(place - 1, 0) : place + 2].tolist()})
        low, high = float(values[0]), float(values[-1])
        return SplineBasis(has_missing, special, 1, low, high, representable(knots, low, high, 1))
