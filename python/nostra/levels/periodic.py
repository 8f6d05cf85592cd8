"""The level of a cycle: hours of the day, days of the week, seasons, or angles."""

from dataclasses import dataclass

import numpy as np

from nostra import _core
from nostra.data.summary import Summary
from nostra.levels.level import Level
from nostra.runtime.parameters import check_choice, check_integer, check_number
from nostra.scaling.bases import Basis, CycleBasis

_DAY = 86_400.0
_SECONDS = {"day": _DAY, "week": 7 * _DAY, "year": 365.2425 * _DAY}


@dataclass(frozen=True, repr=False)
class PeriodicSpline(Level):
    """A smooth curve that repeats, so that the end of one period joins the start of the next.

    Parameters
    ----------
    period : float or {"day", "week", "year"}
        In the column's own units, such as 24 for hours. A column of dates or times takes a word.
        Dates with a time zone count in UTC: remove the zone to follow the local clock.
    degree : int
        Of the polynomial pieces, from 1 to 10.
    n_knots : int
        Evenly spaced around the period. The curve has one parameter fewer.
    """

    period: float | str
    degree: int = 3
    n_knots: int = 8

    takes_labels = False

    def __post_init__(self) -> None:
        if isinstance(self.period, str):
            check_choice("period", self.period, [*_SECONDS])
        else:
            check_number("period", self.period, 1e-20, 1e20)
        check_integer("degree", self.degree, 1, _core.MAX_DEGREE)
        check_integer("n_knots", self.n_knots, 2, 100)

    @property
    def _length(self) -> float:
        return _SECONDS[self.period] if isinstance(self.period, str) else float(self.period)

    def ordinary(self, summary: Summary) -> Summary:
        """The values as places within one period."""
        return summary.mapped(summary.values % self._length)

    def _basis_for_numbers(self, summary: Summary, has_missing: bool) -> Basis:
        is_named = isinstance(self.period, str)
        if is_named and summary.kind not in ("date", "duration"):
            raise ValueError(
                f"Column {summary.name!r} holds plain numbers, so period={self.period!r} has no "
                "length. Give the period in the column's own units, such as 24 for hours."
            )
        if not is_named and summary.column_kind != "number" and self._length < 3600:
            raise ValueError(
                f"Column {summary.name!r} holds {summary.kind}s, which count in seconds, so period="
                f"{self.period!r} is under an hour. Say 'day', 'week' or 'year'."
            )
        knots = np.linspace(0, self._length, self.n_knots + 1)[1:-1].tolist()
        return CycleBasis(has_missing, (), self.degree, 0.0, self._length, knots, self._cycle())

    def _cycle(self) -> np.ndarray:
        """Each periodic B-spline, as a mixture of the ordinary B-splines on one period."""
        from scipy.interpolate import BSpline

        degree, count = self.degree, self.n_knots
        x = np.linspace(0, count, (degree + 1) * count, endpoint=False)
        unbounded = np.arange(-degree, count + degree + 1.0)
        shifted = BSpline.design_matrix(x, unbounded, degree).toarray()
        # B-splines that lie a whole period apart are one periodic function.
        periodic = shifted @ np.eye(count)[np.arange(count + degree) % count]
        ordinary = BSpline.design_matrix(x, unbounded.clip(0, count), degree).toarray()
        mixtures = np.linalg.lstsq(ordinary, periodic)[0].T
        return np.where(np.abs(mixtures) < 1e-12, 0, mixtures)
