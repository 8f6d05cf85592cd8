"""The fitted additive model that every regressor yields. It alone predicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nostra.data.columns import Column, Numbers
from nostra.data.table import Header, Table
from nostra.regression.curves import Curve, Piecewise, add_curves, curve_on, evaluate
from nostra.regression.diagnostics import FittedComponent
from nostra.regression.levels import Nominal
from nostra.regression.transformation import Transformation


@dataclass(frozen=True, eq=False)
class Response:
    """The response's transformation, and the way back from a score to y.

    A numeric response is `intercept + unit * score`. A transformed one goes through its
    `calibration` or, for labels, to the one with the nearest quantification.
    """

    transformation: Transformation
    intercept: float = 0.0
    unit: float = 1.0
    calibration: Piecewise | None = None

    @property
    def has_labels(self) -> bool:
        return self.calibration is None and isinstance(self.transformation.marginal.points, list)

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        if self.calibration is not None:
            return curve_on(self.calibration, Numbers("score", scores))
        if self.has_labels:
            labels, midpoints = self._nearest
            return labels[midpoints.searchsorted(scores)]
        return self.intercept + self.unit * scores

    def comparable(
        self, y: Column, scores: np.ndarray, handle_unknown: str = "ignore"
    ) -> tuple[np.ndarray, np.ndarray]:
        """Actual and predicted numbers: in y's units or, for labels, as quantifications."""
        if self.has_labels:
            return self.transformation.on(y, handle_unknown), scores
        return y.as_numbers().values, self.from_scores(scores)

    @cached_property
    def _nearest(self) -> tuple[np.ndarray, np.ndarray]:
        """Labels by quantification, the commonest of any that tie, and the points between them."""
        marginal = self.transformation.marginal
        values = self.transformation.on(self.transformation.grid())
        by_count = np.argsort(-np.asarray(marginal.counts), kind="stable")
        distinct, first = np.unique(values[by_count].round(12), return_index=True)
        return label_array(marginal.points)[by_count[first]], (distinct[:-1] + distinct[1:]) / 2


def label_array(labels: Any) -> np.ndarray:
    """Labels as an array of numbers or booleans if they are, and of objects otherwise."""
    array = np.array(labels)
    return array if array.dtype.kind in "bif" else np.array(labels, dtype=object)


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    """score = the sum over predictors of weight * transformation, on the standardised response."""

    header: Header
    weights: np.ndarray
    transformations: list[Transformation]
    components: list[FittedComponent]  # whose sum this is; none for an average of models
    response: Response
    r2: float
    n_samples: float

    @cached_property
    def terms(self) -> list[Transformation]:
        return [t.scaled(w) for t, w in zip(self.transformations, self.weights, strict=True)]

    def scores(self, table: Table, handle_unknown: str) -> np.ndarray:
        return apply(self.terms, table, handle_unknown, summed=True)[:, 0]

    def predict(self, table: Table, handle_unknown: str) -> np.ndarray:
        return self.response.from_scores(self.scores(table, handle_unknown))

    def component_scores(self, table: Table, handle_unknown: str) -> np.ndarray:
        items = [
            (curve.scaled(weight), column, m)
            for m, component in enumerate(self.components)
            for column, weight, transformation in zip(
                table.columns, component.coef_, component.transformations, strict=True
            )
            for curve in transformation.curves
        ]
        return evaluate(items, table.n_rows, len(self.components), handle_unknown)


def apply(
    functions: Sequence[Transformation], table: Table, handle_unknown: str, *, summed: bool = False
) -> np.ndarray:
    """Each function on its column of the table: a column each, or one of their sums."""
    items = [
        (curve, column, 0 if summed else j)
        for j, (function, column) in enumerate(zip(functions, table.columns, strict=True))
        for curve in function.curves
    ]
    return evaluate(items, table.n_rows, 1 if summed else len(functions), handle_unknown)


def split_sum(
    like: Transformation, curves: Sequence[Curve], spread: float
) -> tuple[float, Transformation]:
    """A sum of curves with this standard deviation, as a weight and a standardised transformation.

    The weight is negative if the variable is ordered and the sum falls along it.
    """
    total = Transformation(like.name, like.level, add_curves(curves), like.marginal)
    if spread < 1e-13:
        return 0.0, like
    weight = spread
    if not isinstance(like.level, Nominal):
        points, counts = like.marginal.points, like.marginal.counts
        places = np.arange(len(points)) if isinstance(points, list) else points
        values = total.on(total.grid() if isinstance(points, list) else Numbers(like.name, points))
        centred = places - np.average(places, weights=counts)
        weight *= -1 if np.average(centred * values, weights=counts) < 0 else 1
    return weight, total.scaled(1 / weight)
