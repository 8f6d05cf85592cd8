"""Each predictor as the axis of a boosted pair: a few places, with values at or between them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nostra._core import boost, solve
from nostra.data.columns import Column, Numbers
from nostra.data.summary import Summary
from nostra.design.design import Design
from nostra.levels.level import Level
from nostra.scaling.curves import Axis, Lookup, Piecewise, curve_on
from nostra.scaling.knots import commonest_of_most_rows, quantile_knots, representable

# The cost of a weak fit grows with the product of two of these.
_FEWEST_POINTS, _MOST_POINTS, _MOST_CATEGORIES = 12, 64, 128
_ROWS_PER_POINT = 64

# A shape is flat beyond so many standard deviations, so that a few rows cannot lever a product.
_FAR = 5


@dataclass(frozen=True, eq=False)
class PairAxis:
    """The places run from 1. The first `apart` have no order: missing values, codes, categories."""

    curve: Axis
    level: Level
    apart: int
    points: np.ndarray  # the number, or the rank, at each of the ordered places

    @classmethod
    def of(cls, design: Design, predictor: int, main: Axis) -> Self:
        """`main` is the predictor's own curve, which tells its kind and knows its categories."""
        level, summary = design.levels[0][predictor], design.summaries[predictor]
        has_missing = design.terms[design.variables[0][predictor].term].basis.has_missing
        if isinstance(main, Lookup):
            curve, apart, points = _of_labels(main, level, summary, int(has_missing))
            axis: Axis = curve
        else:
            axis, apart, points = _of_numbers(main, level, level.ordinary(summary), has_missing)
        return cls(design.with_imputation(predictor, axis), level, apart, points)

    @property
    def size(self) -> int:
        return self.apart + len(self.points)

    @property
    def is_cyclic(self) -> bool:
        """Whether the first and last of the ordered places are the same."""
        return isinstance(self.curve, Piecewise) and self.curve.period is not None

    @property
    def functions(self) -> np.ndarray:
        """Places by functions: what the predictor's main effect can take over from a surface."""
        functions = np.eye(self.size)
        functions[-1, self.apart if self.is_cyclic else -1] = 1
        return functions[:, : self.size - self.is_cyclic]

    def values_of(self, main: Axis) -> np.ndarray:
        """A curve of the predictor at each place; where labels share a place, their mean."""
        if isinstance(main, Piecewise):
            apart = [np.nan] * (self.apart - len(main.special)) + list(main.special)
            return curve_on(main, Numbers("points", np.append(apart, self.points)))
        places = np.rint(np.append(self.curve.table, self.curve.missing)).astype(np.intp)
        sums = np.bincount(places, np.append(main.table, main.missing), self.size + 1)
        return (sums / np.bincount(places, minlength=self.size + 1).clip(1))[1:]

    def curve_through(self, values: np.ndarray) -> Axis:
        """The curve with these values at the places. A line goes on past its range."""
        curve = self.curve.followed_by(values)
        if self.level.shape == solve.Shape.linear and isinstance(curve, Piecewise):
            curve.table[:, 1] = curve.table[1, 1]
        return curve

    def to_core(self, column: Column, weights: np.ndarray | None, main: Axis) -> boost.PairAxis:
        """Its shapes are its line and its main effect: the usual factors of an interaction."""
        # Rows without weight may hold anything, even values that have no place.
        positions = (curve_on(self.curve, column) - 1).clip(0, self.size - 1).round(9)
        counts = np.bincount(np.rint(positions).astype(np.intp), weights, self.size)
        shapes = [self.values_of(main)] if self.size > 2 else [np.arange(float(self.size))]
        if len(self.points) > 2 and counts[self.apart :].any() and not self.is_cyclic:
            middle = np.average(self.points, weights=counts[self.apart :])
            shapes.append(np.append(np.zeros(self.apart), self.points - middle))
        centred = np.column_stack(shapes) - np.average(shapes, axis=1, weights=counts)
        spreads = np.sqrt(np.average(centred**2, axis=0, weights=counts))
        standardised = centred[:, spreads > 1e-100] / spreads[spreads > 1e-100]
        return boost.PairAxis(positions, self.apart, standardised.clip(-_FAR, _FAR))


def _of_numbers(
    main: Piecewise, level: Level, summary: Summary, has_missing: bool
) -> tuple[Piecewise, int, np.ndarray]:
    apart = has_missing + len(main.special)
    if level.bins is not None:  # the bins stay whole
        points = np.append(np.nextafter(main.breaks[:1], -np.inf), main.breaks)
        axis = Piecewise(main.breaks, apart + 1.0 + np.arange(len(main.breaks) + 1)[:, None])
    else:
        points = _points(main, level, summary)
        axis = Piecewise.through(points, apart + 1.0 + np.arange(len(points)))
    special = {code: has_missing + 1.0 + k for k, code in enumerate(main.special)}
    axis = replace(axis, missing=float(has_missing), special=special, period=main.period)
    return axis, apart, points


def _points(main: Piecewise, level: Level, summary: Summary) -> np.ndarray:
    values = summary.values
    if main.period is not None:
        return np.linspace(0, main.period, 25)
    if len(values) == 0:
        return np.zeros(1)
    if level.shape == solve.Shape.linear:
        return np.unique(values[[0, -1]])
    if summary.complete and len(values) <= _MOST_POINTS:
        return values
    count = int(np.clip(summary.present / _ROWS_PER_POINT, _FEWEST_POINTS, _MOST_POINTS))
    knots = quantile_knots(summary, count - 2)
    if (commonest := commonest_of_most_rows(summary)) is not None:
        place = int(values.searchsorted(commonest))
        knots = sorted({*knots, *values[max(place - 1, 0) : place + 2].tolist()})
    low, high = float(values[0]), float(values[-1])
    return np.unique([low, *representable(knots, low, high, 1), high])


def _of_labels(
    main: Lookup, level: Level, summary: Summary, first: int
) -> tuple[Lookup, int, np.ndarray]:
    """Ordered labels share places with their neighbours. The rarest of other labels share one."""
    if level.needs_order:
        apart = len(level.special)
        ranks = np.arange(len(main.table) - apart)
        count = min(len(ranks), _MOST_POINTS)
        places = np.append(np.arange(apart), apart + ranks * count // max(len(ranks), 1))
    else:
        codes = main.categories.codes_of(summary.occurring())
        weights = np.bincount(codes, summary.weights[summary.weights > 0], len(main.table) + 1)
        common = np.sort(np.argsort(-weights[:-1], kind="stable")[: _MOST_CATEGORIES - 1])
        places = np.full(len(main.table), len(common))
        places[common] = np.arange(len(common))
        apart, count = int(places.max(initial=-1)) + 1, 0
    axis = Lookup(main.categories, first + 1.0 + places, float(first))
    return axis, first + apart, np.arange(float(count))
