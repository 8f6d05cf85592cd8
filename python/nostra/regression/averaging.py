"""The average of many fitted models, which is itself one additive model."""

from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from nostra.regression.calibration import calibration_curve, summarise_scores
from nostra.regression.curves import Curve, add_curves, curve_on
from nostra.regression.levels import MonotoneSpline, Ordinal
from nostra.regression.model import AdditiveModel, Response, split_sum
from nostra.regression.solution import marginals_of
from nostra.regression.source import TableProblem
from nostra.regression.transformation import Transformation


class Average(NamedTuple):
    """The model's score is (the members' mean score - center) / unit."""

    model: AdditiveModel
    center: float
    unit: float
    term_means: np.ndarray  # what centring took from each predictor's mean curve


class _Centred(NamedTuple):
    function: Transformation
    values: np.ndarray  # in every row
    mean: float  # before centring


class ModelSum:
    """Collects members, each of which predicts y, or its transformation, as offset + curves."""

    def __init__(self, problem: TableProblem) -> None:
        self._plan, self._source = problem.plan, problem.source
        self._curves: list[list[Curve]] = [[] for _ in problem.source.columns]
        self._offsets: list[float] = []

    def add(self, offset: float, curves: list[tuple[int, Curve]], response: Curve) -> None:
        self._offsets.append(offset)
        self._curves[-1].append(response)
        for predictor, curve in curves:
            self._curves[predictor].append(curve)

    def average(self, fallbacks: list[Transformation]) -> Average:
        """Centred and scaled on all the rows. A term that vanishes takes its fallback."""
        plan, source = self._plan, self._source
        name, marginal = plan.summaries[-1].name, marginals_of(plan)[-1]
        target = self._centred(-1, Transformation(name, plan.response_level, [], marginal))
        unit = self._spread(target.values) or 1.0
        transformation = target.function.scaled(1 / unit)
        if plan.has_numeric_response:
            y = source.columns[-1].as_numbers().values
            target = _Centred(transformation, y - self._mean(y), self._mean(y))
            unit = self._spread(target.values)

        weights, means = np.zeros((2, plan.n_predictors))
        transformations, scores = [], np.zeros(source.n_rows)
        for j, fallback in enumerate(fallbacks):
            function, values, means[j] = self._centred(j, fallback)
            curves = function.scaled(1 / unit).curves
            weights[j], standardised = split_sum(fallback, curves, self._spread(values) / unit)
            transformations.append(standardised)
            scores += values / unit
        center = float(np.mean(self._offsets) + means.sum())

        bias = center - target.mean if plan.has_numeric_response else 0.0
        r2 = 1 - self._spread((target.values - bias) / unit - scores) ** 2
        response = self._response(transformation, center, unit, scores)
        model = AdditiveModel(
            source.header, weights, transformations, [], response, r2, plan.n_samples
        )
        return Average(model, center, unit, means)

    def _centred(self, column: int, like: Transformation) -> _Centred:
        """The members' mean curve for a column, less its mean over the rows."""
        total = replace(like, curves=add_curves(self._curves[column]))
        if total.curves and isinstance(like.level, Ordinal | MonotoneSpline):
            total = self._monotone(column, total)
        function = total.scaled(1 / len(self._offsets))
        values = function.on(self._source.columns[column])
        mean = self._mean(values)
        curves = [curve.shifted(-mean) for curve in function.curves[:1]] + function.curves[1:]
        return _Centred(replace(function, curves=curves), values - mean, mean)

    def _monotone(self, column: int, total: Transformation) -> Transformation:
        """Where some members rise and others fall, their sum may do both. Take the multiple of
        the rising or of the falling members' sum that comes nearest to it."""
        grid, own = total.grid(), self._source.columns[column]
        rises = [np.diff(curve_on(curve, grid)).sum() for curve in self._curves[column]]
        if min(rises) > -1e-12 or max(rises) < 1e-12:
            return total
        present = ~own.is_missing()
        weights = present if self._source.weights is None else present * self._source.weights
        target, fits = total.on(own), []
        for sign in (1, -1):
            members = compress(self._curves[column], sign * np.array(rises) > 0)
            side = replace(total, curves=add_curves(members))
            values = side.on(own)
            (variance, covariance), _ = np.cov(values, target, aweights=weights, bias=True)
            slope = max(covariance, 0) / (variance or 1.0)
            shift = np.average(target - slope * values, weights=weights)
            fits.append((slope * covariance, side.scaled(slope).curves, float(shift)))
        _, (first, *rest), shift = max(fits, key=lambda fit: fit[0])
        missing = total.missing - sum(curve.missing for curve in rest)
        return replace(total, curves=[replace(first.shifted(shift), missing=missing), *rest])

    def _response(
        self, transformation: Transformation, center: float, unit: float, scores: np.ndarray
    ) -> Response:
        if self._plan.has_numeric_response:
            return Response(transformation, center, unit)
        if isinstance(transformation.marginal.points, list):
            return Response(transformation)
        y = self._source.columns[-1].as_numbers().values
        summary = summarise_scores(scores, y, self._source.weights, self._plan.n_samples)
        return Response(transformation, calibration=calibration_curve(summary))

    def _mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self._source.weights))

    def _spread(self, centred: np.ndarray) -> float:
        return self._mean(centred**2) ** 0.5
