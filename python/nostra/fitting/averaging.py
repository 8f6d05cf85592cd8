"""The average of many fitted regressions, which is itself one additive model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from nostra._core.solve import Shape
from nostra.data.categories import Categories
from nostra.design.encoder import ColumnKey
from nostra.design.memory import MemoryRows
from nostra.model.additive import AdditiveModel, Diagnostics, FittedTerm
from nostra.model.interaction import Interaction
from nostra.model.transformation import Transformation
from nostra.objectives.calibration import ScoreSummary, summarise_scores
from nostra.objectives.squared_error import has_numeric_response, response_link
from nostra.objectives.transformations import split_sum
from nostra.scaling.curves import Curve, Lookup, add_curves, curve_on, evaluate


class Average(NamedTuple):
    """The sum of the model's terms is (the members' mean score - center) / unit."""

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

    def __init__(self, rows: MemoryRows) -> None:
        self._design, self._dataset = rows.design, rows.dataset
        self._curves: dict[ColumnKey, list[Curve]] = defaultdict(list)
        self._offsets: list[float] = []
        self._pair_means: dict[tuple[int, int], float] = {}  # what centring took from each
        self._chosen: dict[tuple[int, int], list[Interaction]] = defaultdict(list)

    def add(self, offset: float, curves: list[tuple[int, Curve]], response: Transformation) -> None:
        self._offsets.append(offset)
        self._response = response
        self._curves["y"] += response.curves
        for predictor, curve in curves:
            self._curves[predictor].append(curve)

    def add_pairs(self, pairs: dict[tuple[int, int], Interaction]) -> None:
        """The pairs that the last member chose. The average has every pair that any member has."""
        for columns, interaction in pairs.items():
            self._chosen[columns].append(interaction)

    def tables_of_pairs(self) -> Iterator[np.ndarray]:
        """For each chosen pair, members by its full grid. One that left the pair out has 0."""
        for members in self._chosen.values():
            tables = np.array([own.on(own.full_grid()) for own in members])
            yield np.pad(tables, [(0, len(self._offsets) - len(members)), (0, 0)])

    def average(self, lines: list[Transformation]) -> Average:
        """Centred and scaled on all the rows. `lines` are the predictors', for `split_sum`."""
        design, dataset = self._design, self._dataset
        is_numeric, target = has_numeric_response(design), self._centred("y", self._response)
        unit = self._spread(target.values) or 1.0
        response = target.function.scaled(1 / unit)
        if is_numeric:
            y = dataset.columns["y"].as_numbers().values
            target = _Centred(response, y - self._mean(y), self._mean(y))
            unit = self._spread(target.values)

        terms, means, scores = self.terms(lines, unit)
        center = float(np.mean(self._offsets) + means.sum() + sum(self._pair_means.values()))
        bias = center - target.mean if is_numeric else 0.0
        r2 = 1 - self._spread((target.values - bias) / unit - scores) ** 2

        def against_y() -> ScoreSummary:
            y = dataset.columns["y"].as_numbers().values
            return summarise_scores(scores, y, dataset.weights, design.n_samples)

        model = AdditiveModel(
            design.header,
            np.array([center if is_numeric else 0.0]),
            np.array([unit if is_numeric else 1.0]),
            terms,
            response_link(design, response, against_y),
            [response],
            Diagnostics(design.n_samples, dataset.weights is not None, np.array([r2])),
        )
        return Average(model, center, unit, means)

    def terms(
        self, lines: list[Transformation], unit: float
    ) -> tuple[list[FittedTerm], np.ndarray, np.ndarray]:
        """The mean terms over `unit`; what centring took from each; and their sum in every row."""
        terms, means, scores = [], np.zeros(len(lines)), np.zeros(self._dataset.n_rows)
        for j, line in enumerate(lines):
            function, values, means[j] = self._centred(j, line)
            curves = function.scaled(1 / unit).curves
            weight, standardised = split_sum(line, curves, self._spread(values) / unit)
            columns = self._design.variable_columns[j]
            terms.append(FittedTerm(columns, [standardised], np.array([weight])))
            scores += values / unit
        for pair, members in self._chosen.items():
            like, counts = members[0], np.mean([own.counts for own in members], axis=0)
            total = replace(like.surface, table=np.sum([own.surface.table for own in members], 0))
            mean = total.scaled(1 / len(self._offsets) / unit)
            values = curve_on(mean, like.argument([self._dataset.columns[j] for j in pair]))
            center = self._mean(values)
            weight = self._spread(values - center)
            surface = mean.shifted(-center).scaled(1 / (weight or 1))
            terms.append(
                FittedTerm(pair, [Interaction.of(like.names, surface, counts)], np.array([weight]))
            )
            scores += values - center
            self._pair_means[pair] = center * unit
        return terms, means, scores

    def _centred(self, column: ColumnKey, like: Transformation) -> _Centred:
        """The members' mean curve for a column or pair, less its mean over the rows."""
        total = replace(like, curves=add_curves(self._curves[column]))
        if total.curves and like.level and like.level.shape == Shape.monotone:
            total = self._monotone(column, total)
        function = total.scaled(1 / len(self._offsets))
        keys = [column] if isinstance(column, str) else self._design.variable_columns[column]
        values = function.on(like.argument([self._dataset.columns[key] for key in keys]))
        mean = self._mean(values)
        curves = [curve.shifted(-mean) for curve in function.curves[:1]] + function.curves[1:]
        return _Centred(replace(function, curves=curves), values - mean, mean)

    def _monotone(self, column: ColumnKey, total: Transformation) -> Transformation:
        """Where some members rise and others fall, their sum may do both. Take the multiple of
        the rising or of the falling members' sum that comes nearest to it."""
        grid, own = total.grid(), self._dataset.columns[column]
        items = [(curve, grid, k) for k, curve in enumerate(self._curves[column])]
        rises = np.diff(evaluate(items, len(grid), len(items)).values, axis=0).sum(axis=0)
        if rises.min() > -1e-12 or rises.max() < 1e-12:
            return total
        codes = Categories(list(total.marginal.special))
        is_special = curve_on(Lookup(codes, np.ones(len(codes))), own) > 0 if len(codes) else False
        present = ~(own.is_missing() | is_special)
        weights = present if self._dataset.weights is None else present * self._dataset.weights
        target, fits = total.on(own), []
        for sign in (1, -1):
            members = compress(self._curves[column], sign * rises > 0)
            side = replace(total, curves=add_curves(members))
            values = side.on(own)
            (variance, covariance), _ = np.cov(values, target, aweights=weights, bias=True)
            slope = max(covariance, 0) / (variance or 1.0)
            shift = np.average(target - slope * values, weights=weights)
            fits.append((slope * covariance, side.scaled(slope).curves, float(shift)))
        _, (first, *rest), shift = max(fits, key=lambda fit: fit[0])
        nearest = replace(total, curves=[first.shifted(shift), *rest])
        # Missing values and special codes lie outside the order, so they keep the members' sum.
        apart = total.full_grid().take(slice(len(grid), None))
        *special, missing = (total.on(apart) - nearest.on(apart)).tolist()
        first = nearest.curves[0].raised(dict(zip(codes.as_list, special, strict=True)), missing)
        return replace(total, curves=[first, *rest])

    def _mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self._dataset.weights))

    def _spread(self, centred: np.ndarray) -> float:
        return self._mean(centred**2) ** 0.5
