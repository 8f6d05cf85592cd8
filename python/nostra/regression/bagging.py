"""Bagging, with predictors sampled at random or by their correlations (section 9)."""

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from nostra._core import solve
from nostra._core.design import Sample
from nostra.design.dataset import Dataset, Reading
from nostra.design.design import Design
from nostra.design.memory import MemoryRows, MemorySource
from nostra.fitting.averaging import ModelSum
from nostra.fitting.estimator import RecipeEstimator, require_recipe
from nostra.fitting.grids import Grids, band_table, bands_of
from nostra.fitting.recipe import Recipe, warn_if_saturated, warn_unconverged
from nostra.fitting.resampling import Bootstrap, Draw, OutOfBag, map_seeded
from nostra.model.transformation import ByColumn, Transformation
from nostra.model.unseen import IGNORE, Policy
from nostra.objectives.squared_error import has_numeric_response
from nostra.objectives.transformations import Describer
from nostra.regression.interfaces import Regressor
from nostra.regression.regressor import OptimalScalingRegressor
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_choice, check_integer, check_number
from nostra.runtime.threads import threads
from nostra.scaling.curves import Curve

# Predictors cluster while their average absolute correlation is at least this.
_CLUSTER_CORRELATION = 0.7

# A sample that barely determines its model can predict the other rows absurdly, and one such model
# ruins an average. So it is drawn again if its predictions spread this many times as far as y.
_WILD, _MOST_DRAWS = 2.0, 20


class _Member(NamedTuple):
    """One resample's model: y, or its transformation, is `offset` plus the curves."""

    draw: Draw
    curves: list[tuple[int, Curve]]  # with the predictor of each
    response: Transformation
    offset: float
    scores: np.ndarray  # in every row
    spread: float  # of the scores
    on_grids: np.ndarray
    converged: bool
    free_df: int


class BaggedScalingRegressor(Regressor):
    """The average of models fitted to bootstrap samples, which is itself one additive model.

    A sample whose model predicts with over twice the spread of y is drawn again. A monotone level
    holds for the average too.

    Parameters
    ----------
    estimator : a regressor of nostra, optional
        By default `OptimalScalingRegressor()`. Levels and interior knots come from all the rows.
    n_estimators : int
    max_features : float or int
        The share or number of predictors in each model. The others contribute 0 to it.
    sampling : {"random", "correlation"}
        "correlation" takes one predictor from each cluster of predictors that correlate 0.7 or more
        on average, and joins clusters further if there are more than `max_features`.
    random_state : int, RandomState or None
    n_jobs : int, optional
    weight_type : {"sampling", "frequency"}
        As for `OptimalScalingRegressor`. Weights are frequencies if this or the estimator says so.

    Attributes
    ----------
    bands_ : mapping
        Per predictor, the averaged transformation with the spread of the models around it: their
        2.5 and 97.5 percentiles and standard deviation.
    oob_error_, oob_score_ : float
        The mean squared error and R² of each row's prediction by the models that did not see it.
    """

    oob_error_: float
    oob_score_: float
    spread_: list[np.ndarray]

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 100,
        max_features: float = 1.0,
        sampling: str = "random",
        random_state: Any = None,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.sampling = sampling
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.weight_type = weight_type

    @property
    def bands_(self) -> ByColumn[pd.DataFrame]:
        functions = [term.transformations[0] for term in self.fitted_model.terms]
        return ByColumn(self.model_.term_header, list(map(band_table, self.spread_, functions)))

    @property
    def _base(self) -> RecipeEstimator:
        base = OptimalScalingRegressor() if self.estimator is None else self.estimator
        if not is_regressor(require_recipe(base, "BaggedScalingRegressor")):
            raise TypeError(f"BaggedScalingRegressor takes a regressor; got {type(base).__name__}.")
        return base

    @property
    def reading(self) -> Reading:
        own, base = Reading(weight_type=self.weight_type), self._base.reading
        return replace(base, weight_type=own.weight_type) if own.counts_copies else base

    @property
    def policy(self) -> Policy:
        return self._base.policy

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit and average the models. With `groups`, whole groups are drawn."""
        check_integer("n_estimators", self.n_estimators, 1)
        check_choice("sampling", self.sampling, ["random", "correlation"])
        recipe = self._base.recipe().for_resampling()
        with threads(self.n_jobs):
            dataset = Dataset.read(
                X, {"y": y}, self.reading, sample_weight=sample_weight, groups=groups
            )
            self.__dict__.update(self._bag(recipe, recipe.encode(MemorySource(dataset))))
        return self

    def _bag(self, recipe: Recipe, rows: MemoryRows) -> dict[str, Any]:
        design, dataset, sample = rows.design, rows.dataset, rows.sample(exact=False)
        lines, bootstrap = Describer(rows, sample).lines(), Bootstrap(dataset)
        grids = Grids(design, lines, self.n_estimators)
        count = self._predictor_count(design.n_predictors)
        clusters = _clusters(design, sample, count) if self.sampling == "correlation" else None

        wild = _WILD  # a transformed response has variance 1
        if has_numeric_response(design):
            wild *= _spread(dataset.columns["y"].as_numbers().values, dataset.weights)

        def choose_predictors(random: np.random.Generator) -> list[int]:
            if clusters is None:
                return sorted(random.permutation(design.n_predictors)[:count].tolist())
            return sorted(int(random.choice(cluster)) for cluster in clusters)

        def fit_member(random: np.random.Generator) -> _Member:
            tries: list[_Member] = []
            while not tries or (tries[-1].spread > wild and len(tries) < _MOST_DRAWS):
                draw = bootstrap.draw(random)
                tries.append(_fit_member(recipe, rows, draw, choose_predictors(random), grids))
            return min(tries, key=lambda member: member.spread)

        total, out_of_bag = ModelSum(rows), OutOfBag(dataset)
        on_grids, converged, free_df = [], True, 0
        for member in map_seeded(fit_member, self.n_estimators, self.random_state, "Models"):
            total.add(member.offset, member.curves, member.response)
            out_of_bag.add(member.draw, member.scores)
            on_grids.append(member.on_grids)
            converged, free_df = converged and member.converged, max(free_df, member.free_df)
        warn_if_saturated(free_df, design.n_samples)
        if not converged:
            warn_unconverged("A bagged model")

        model, center, unit, term_means = total.average(lines)
        weights = unit * np.where(model.sizes == 0, 1, model.sizes)
        functions = (np.array(on_grids) - grids.repeat(term_means)) / grids.repeat(weights)
        scores = model.intercept + model.unit * (out_of_bag.averages()[:, None] - center) / unit
        actual, predicted = model.comparable(dataset.columns["y"], scores, IGNORE)
        error = out_of_bag.mean((actual - predicted) ** 2)
        variance = out_of_bag.mean((actual - out_of_bag.mean(actual)) ** 2)
        return {
            "model_": model,
            "spread_": grids.split(bands_of(functions, 0.95)),
            "oob_error_": error,
            "oob_score_": 1 - error / variance if variance else np.nan,
        }

    def _predictor_count(self, available: int) -> int:
        if isinstance(self.max_features, Integral):
            return check_integer("max_features", self.max_features, 1, available)
        share = check_number("max_features", self.max_features, 0, 1, above=True)
        return max(1, int(share * available))


def _spread(values: np.ndarray, weights: np.ndarray | None) -> float:
    centred = values - np.average(values, weights=weights)
    return float(np.average(centred**2, weights=weights) ** 0.5)


def _fit_member(
    recipe: Recipe, rows: MemoryRows, draw: Draw, chosen: list[int], grids: Grids
) -> _Member:
    design = rows.design
    part = rows if len(chosen) == design.n_predictors else rows.subset(chosen)
    solution = recipe.solve(part.reweighted(draw.weights))
    chosen = design.variables_within(chosen)
    unit, offset, curves = solution.unit, float(solution.intercept[0]), solution.curves
    scores = offset + unit * curves.sums(part.block.arrays)[:, 0]
    terms = sorted(k for j in chosen for k in design.terms_by_predictor[j])
    return _Member(
        draw=draw,
        curves=[(chosen[j], curve.scaled(unit)) for j, curve in solution.user_curves()],
        response=solution.response_transformations()[0],
        offset=offset,
        scores=scores,
        spread=_spread(scores, rows.weights),
        on_grids=unit * grids.values(curves, terms)[:, 0],
        converged=solution.converged,
        free_df=solution.free_df(),
    )


def _clusters(design: Design, sample: Sample, most: int) -> list[np.ndarray]:
    """Clusters of correlated predictors. A nominal one counts by its categories' mean responses."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    if design.n_predictors == 1:
        return [np.zeros(1, dtype=int)]
    check_memory(
        40.0 * design.n_predictors**2, "Clustering the predictors", "Use sampling='random'."
    )
    variables, offsets = design.variables[0][: design.n_predictors], sample.offsets
    c = np.zeros(offsets[-1])
    y = design.role_variables["y"]
    response = solve.describe(sample, [y], c, c).originals[offsets[y.term] : offsets[y.term + 1]]
    products = solve.products_with_term(sample, y.term) @ response
    for level, variable in zip(design.levels[0], variables, strict=False):
        if not level.needs_order:
            own = slice(offsets[variable.term], offsets[variable.term + 1])
            c[own] = products[own] / np.maximum(sample.means(variable.term), 1e-300)
    standardised = solve.describe(sample, variables, c, c).transformations
    correlations = sample.covariances([variable.term for variable in variables], standardised)
    tree = linkage(squareform(np.maximum(1 - np.abs(correlations), 0), checks=False), "average")
    labels = fcluster(tree, 1 - _CLUSTER_CORRELATION, "distance")
    if labels.max() > most:
        labels = fcluster(tree, most, "maxclust")
    return [np.flatnonzero(labels == label) for label in dict.fromkeys(labels.tolist())]
