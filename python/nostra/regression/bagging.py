"""Bagging, with predictors sampled at random or by their correlations (section 9)."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from nostra._core import solve
from nostra._core.design import Sample
from nostra.design.dataset import Dataset, Reading, roles_of
from nostra.design.design import Design
from nostra.design.memory import MemoryRows, MemorySource
from nostra.fitting.bags import BAGS, Member, spread_of
from nostra.fitting.estimator import RecipeEstimator, require_recipe
from nostra.fitting.grids import Grids, band_tables
from nostra.fitting.recipe import Recipe, warn_if_saturated, warn_unconverged
from nostra.fitting.resampling import Bootstrap, Draw, map_seeded
from nostra.model.summary import ModelSummary, summarise_likelihood
from nostra.model.transformation import ByColumn
from nostra.model.unseen import Policy
from nostra.objectives.transformations import Describer
from nostra.regression.interfaces import share_predicted
from nostra.regression.likelihood_models import ExposedRegressor
from nostra.regression.regressor import OptimalScalingRegressor
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_choice, check_integer, check_number
from nostra.runtime.threads import threads
from nostra.scaling.curves import add_curves

# Predictors cluster while their average absolute correlation is at least this.
_CLUSTER_CORRELATION = 0.7

_MOST_DRAWS = 20  # for one member, while its model is wild


def _has_classes(bagged: "BaggedScalingRegressor") -> bool:
    return bagged.estimator is not None and is_classifier(bagged.estimator)


class BaggedScalingRegressor(ExposedRegressor):
    """The average of models fitted to bootstrap samples, which is itself one additive model.

    A sample whose model predicts with over twice the spread of y is drawn again. A monotone level
    holds for the average too. Logits and generalised linear models are averaged on the scale of
    their link. A bagged logit is a classifier, with `predict_proba`.

    Parameters
    ----------
    estimator : a regressor of nostra or a logit, optional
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
        For a likelihood, the mean log loss or deviance, and the share of it that is explained.
    """

    oob_error_: float
    oob_score_: float
    spread_: list[np.ndarray]
    deviance_: float
    null_deviance_: float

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
        model = self.fitted_model
        pairs = zip(model.terms, self.spread_, strict=True)
        return ByColumn(model.term_header, [band_tables(model, *pair) for pair in pairs])

    @property
    def classes_(self) -> np.ndarray:
        """The labels of a bagged logit."""
        if not _has_classes(self):
            raise AttributeError("Only a bagged logit has classes_.")
        return self.fitted_model.link.classes

    @available_if(_has_classes)
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, for a bagged logit."""
        return np.exp(self.fitted_model.link.log_probabilities(self._scores(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """As the estimator's own."""
        if not _has_classes(self):
            return super().score(X, y, sample_weight, exposure)
        return share_predicted(self, *self._read_scored(X, y, sample_weight))

    def summary(self) -> ModelSummary:
        """The size and fit of the model, and each predictor's level, weight and missing share."""
        if "deviance_" not in vars(self):
            return super().summary()
        name = type(self).__name__
        return summarise_likelihood(name, self.model_, self.deviance_, self.null_deviance_, None)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator) if _has_classes(self) else super().__sklearn_tags__()

    @property
    def base(self) -> RecipeEstimator:
        base = OptimalScalingRegressor() if self.estimator is None else self.estimator
        if type(require_recipe(base, "BaggedScalingRegressor").recipe().objective) not in BAGS:
            raise TypeError(
                f"BaggedScalingRegressor takes a regressor or a logit; got {type(base).__name__}."
            )
        return base

    @property
    def reading(self) -> Reading:
        own, base = Reading(weight_type=self.weight_type), self.base.reading
        return replace(base, weight_type=own.weight_type) if own.counts_copies else base

    @property
    def policy(self) -> Policy:
        return self.base.policy

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, exposure: Any = None
    ) -> Self:
        """Fit and average the models. With `groups`, whole groups are drawn."""
        check_integer("n_estimators", self.n_estimators, 1)
        check_choice("sampling", self.sampling, ["random", "correlation"])
        recipe = self.base.recipe().for_resampling()
        with threads(self.n_jobs):
            dataset = Dataset.read(
                X, roles_of(y, exposure), self.reading, sample_weight=sample_weight, groups=groups
            )
            fitted = self._bag(recipe, recipe.encode(MemorySource(dataset)))
        for name in ("deviance_", "null_deviance_"):  # of an earlier fit, to another estimator
            self.__dict__.pop(name, None)
        self.__dict__.update(fitted)
        return self

    def _bag(self, recipe: Recipe, rows: MemoryRows) -> dict[str, Any]:
        design, dataset, sample = rows.design, rows.dataset, rows.sample(exact=False)
        lines, bootstrap = Describer(rows, sample).lines(), Bootstrap(dataset)
        grids = Grids(design, lines, self.n_estimators)
        count = self._predictor_count(design.n_predictors)
        clusters = _clusters(design, sample, count) if self.sampling == "correlation" else None

        bag = BAGS[type(recipe.objective)](recipe, rows, lines, grids)

        def choose_predictors(random: np.random.Generator) -> list[int]:
            if clusters is None:
                return sorted(random.permutation(design.n_predictors)[:count].tolist())
            return sorted(int(random.choice(cluster)) for cluster in clusters)

        def fit_member(random: np.random.Generator) -> Member:
            tries: list[Member] = []
            while not tries or (tries[-1].spread > bag.wild and len(tries) < _MOST_DRAWS):
                draw = bootstrap.draw(random)
                tries.append(_fit_member(recipe, rows, draw, choose_predictors(random), grids))
            return min(tries, key=lambda member: member.spread)

        converged, free_df = True, 0
        for member in map_seeded(fit_member, self.n_estimators, self.random_state, "Models"):
            bag.add(member)
            converged, free_df = converged and member.converged, max(free_df, member.free_df)
        warn_if_saturated(free_df, design.n_samples)
        if not converged:
            warn_unconverged("A bagged model")
        return bag.attributes()

    def _predictor_count(self, available: int) -> int:
        if isinstance(self.max_features, Integral):
            return check_integer("max_features", self.max_features, 1, available)
        share = check_number("max_features", self.max_features, 0, 1, above=True)
        return max(1, int(share * available))


def _fit_member(
    recipe: Recipe, rows: MemoryRows, draw: Draw, chosen: list[int], grids: Grids
) -> Member:
    design = rows.design
    part = rows if len(chosen) == design.n_predictors else rows.subset(chosen)
    solution = recipe.solve(part.reweighted(draw.weights))
    chosen = design.variables_within(chosen)
    unit, offsets, curves = solution.unit, solution.intercept, solution.curves
    scores = offsets + unit * solution.term_sums(part.block)
    terms = sorted(k for j in chosen for k in design.terms_by_predictor[j])
    mains = [solution.user_curves(output) for output in range(len(offsets))]
    on_grids, pairs = grids.values(curves, terms).T, {}
    if further := solution.further:
        for output, own in enumerate(mains):
            changes = {j: each[output] for j, each in further.changes.items()}
            on_grids[output] += grids.values_of((chosen[j], c) for j, c in changes.items())
            own[:] = [(j, add_curves([c, changes[j]])[0] if j in changes else c) for j, c in own]
        for (a, b), outputs in further.pairs.items():
            pairs[chosen[a], chosen[b]] = [interaction.scaled(unit) for interaction in outputs]
    return Member(
        draw=draw,
        curves=[[(chosen[j], curve.scaled(unit)) for j, curve in each] for each in mains],
        pairs=pairs,
        response=solution.response_transformations()[0],
        offsets=offsets,
        scores=scores,
        spread=spread_of(scores, rows.weights),
        on_grids=unit * on_grids,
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
