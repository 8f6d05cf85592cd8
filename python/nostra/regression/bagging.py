"""Bagging, with predictors sampled at random or by their correlations (section 9)."""

from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from nostra._core import design as core
from nostra._core import solve
from nostra.regression.averaging import ModelSum
from nostra.regression.base import AdditiveRegressor, SolvedRegressor
from nostra.regression.curves import Curve
from nostra.regression.levels import Nominal
from nostra.regression.plan import sum_curves
from nostra.regression.regressor import OptimalScalingRegressor
from nostra.regression.resampling import (
    Band,
    Draw,
    Grids,
    OutOfBag,
    draw_bootstrap,
    for_resampling,
    map_seeded,
)
from nostra.regression.solution import lines_of, mean_and_unit, warn_if_saturated, warn_unconverged
from nostra.regression.source import TableProblem
from nostra.regression.transformation import ByColumn
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_choice, check_integer, check_number
from nostra.runtime.threads import threads

# Predictors cluster while their average absolute correlation is at least this.
_CLUSTER_CORRELATION = 0.7

# A sample that barely determines its model can predict the other rows absurdly, and one such model
# ruins an average. So it is drawn again if its predictions spread this many times as far as y.
_WILD, _MOST_DRAWS = 2.0, 20


class _Member(NamedTuple):
    """One resample's model: y, or its transformation, is `offset` plus the curves."""

    draw: Draw
    curves: list[tuple[int, Curve]]  # with the predictor of each
    response: Curve
    offset: float
    scores: np.ndarray  # in every row
    spread: float  # of the scores
    on_grids: np.ndarray
    converged: bool
    free_df: int


class BaggedScalingRegressor(AdditiveRegressor):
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
    spread_: list[Band]

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 100,
        max_features: float = 1.0,
        sampling: str = "random",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.sampling = sampling
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def bands_(self) -> ByColumn[pd.DataFrame]:
        model = self._fitted
        return ByColumn(model.header, list(map(Band.table, self.spread_, model.transformations)))

    @property
    def _unknown(self) -> str:
        return "warn" if self.estimator is None else self.estimator._unknown

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit and average the models. With `groups`, whole groups are drawn."""
        check_integer("n_estimators", self.n_estimators, 1)
        check_choice("sampling", self.sampling, ["random", "correlation"])
        base = OptimalScalingRegressor() if self.estimator is None else self.estimator
        estimator = for_resampling(base, "BaggedScalingRegressor")
        with threads(self.n_jobs):
            problem = estimator._prepare(estimator._read_training(X, y, sample_weight, groups))
            self.__dict__.update(self._bag(estimator, problem))
        return self

    def _bag(self, estimator: SolvedRegressor, problem: TableProblem) -> dict[str, Any]:
        plan, source = problem.plan, problem.source
        sample = problem.sample(exact=False)
        fallbacks = lines_of(plan, sample)
        grids = Grids(fallbacks, self.n_estimators)
        count = self._predictor_count(plan.n_predictors)
        clusters = _clusters(problem, sample, count) if self.sampling == "correlation" else None

        wild = _WILD  # a transformed response has variance 1
        if plan.has_numeric_response:
            wild *= _spread(source.columns[-1].as_numbers().values, source.weights)

        def choose_predictors(random: np.random.Generator) -> list[int]:
            if clusters is None:
                return sorted(random.permutation(plan.n_predictors)[:count].tolist())
            return sorted(int(random.choice(cluster)) for cluster in clusters)

        def fit_member(random: np.random.Generator) -> _Member:
            tries: list[_Member] = []
            while not tries or (tries[-1].spread > wild and len(tries) < _MOST_DRAWS):
                draw = draw_bootstrap(source, random)
                tries.append(
                    _fit_member(estimator, problem, draw, choose_predictors(random), grids)
                )
            return min(tries, key=lambda member: member.spread)

        total, out_of_bag = ModelSum(problem), OutOfBag(source)
        on_grids, converged, free_df = [], True, 0
        for member in map_seeded(fit_member, self.n_estimators, self.random_state, "Models"):
            total.add(member.offset, member.curves, member.response)
            out_of_bag.add(member.draw, member.scores)
            on_grids.append(member.on_grids)
            converged, free_df = converged and member.converged, max(free_df, member.free_df)
        warn_if_saturated(free_df, plan.n_samples)
        if not converged:
            warn_unconverged("A bagged model")

        model, center, unit, term_means = total.average(fallbacks)
        terms = (np.array(on_grids) - grids.repeat(term_means)) / unit
        scores = (out_of_bag.averages() - center) / unit
        actual, predicted = model.response.comparable(source.columns[-1], scores)
        error = out_of_bag.mean((actual - predicted) ** 2)
        variance = out_of_bag.mean((actual - out_of_bag.mean(actual)) ** 2)
        return {
            "model_": model,
            "spread_": grids.bands(terms, model.weights, 0.95),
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
    estimator: SolvedRegressor, problem: TableProblem, draw: Draw, chosen: list[int], grids: Grids
) -> _Member:
    plan = problem.plan
    part = problem if len(chosen) == plan.n_predictors else problem.subset(chosen)
    solution = estimator._solve(part.reweighted(draw.weights))
    curves = [(chosen[j], curve) for j, curve in solution.user_curves(solution.unit)]
    response = solution.response_curve()
    offset = mean_and_unit(response)[0] if plan.has_numeric_response else 0.0
    scores = offset + solution.unit * sum_curves(solution.predictor_curves(), part.arrays)
    return _Member(
        draw=draw,
        curves=curves,
        response=plan.terms[-1].curve(response),
        offset=offset,
        scores=scores,
        spread=_spread(scores, problem.weights),
        on_grids=grids.values(curves),
        converged=solution.converged,
        free_df=solution.free_df(),
    )


def _clusters(problem: TableProblem, sample: core.Sample, most: int) -> list[np.ndarray]:
    """Clusters of correlated predictors. A nominal one counts by its categories' mean responses."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    plan = problem.plan
    if plan.n_predictors == 1:
        return [np.zeros(1, dtype=int)]
    check_memory(40.0 * plan.n_predictors**2, "Clustering the predictors", "Use sampling='random'.")
    variables, offsets = plan.components[0].variables, sample.offsets
    c = np.zeros(offsets[-1])
    response = solve.describe(sample, [plan.response], c, c).originals[offsets[-2] :]
    products = solve.products_with_term(sample, plan.response.term) @ response
    for level, variable in zip(plan.components[0].levels, variables, strict=True):
        if isinstance(level, Nominal):
            own = slice(offsets[variable.term], offsets[variable.term + 1])
            c[own] = products[own] / np.maximum(sample.means(variable.term), 1e-300)
    standardised = solve.describe(sample, variables, c, c).transformations
    correlations = sample.covariances([variable.term for variable in variables], standardised)
    tree = linkage(squareform(np.maximum(1 - np.abs(correlations), 0), checks=False), "average")
    labels = fcluster(tree, 1 - _CLUSTER_CORRELATION, "distance")
    if labels.max() > most:
        labels = fcluster(tree, most, "maxclust")
    return [np.flatnonzero(labels == label) for label in dict.fromkeys(labels.tolist())]
