"""Discriminant analysis by optimal scoring (section 4 of the paper)."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from nostra.data.columns import Labels
from nostra.design.rows import EncodedRows
from nostra.fitting.estimator import RecipeEstimator
from nostra.fitting.recipe import Recipe
from nostra.objectives.class_checks import warn_of_opposed_directions, warn_of_unsuited_order
from nostra.objectives.discriminant import OptimalScoring
from nostra.objectives.probabilities import calibration_curves
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import Solution
from nostra.regression.interfaces import Classifier
from nostra.runtime.parameters import draw_seed

# A fold's scores are only tallied, which takes fewer digits than a model.
_FOLD_TOLERANCE = 0.1


@dataclass(frozen=True, kw_only=True)
class _CalibratedScoring(Recipe):
    objective: OptimalScoring

    def solve_to_keep(self, rows: EncodedRows) -> Solution:
        sample, folds = rows.folds(self.cv, self.seed, own_ranges=False, exact=True)
        variables = rows.design.variables
        solution = self.objective.fit(rows, sample, variables, self.schedule)
        warn_of_opposed_directions(solution)
        warn_of_unsuited_order(solution)
        loose = replace(self.schedule, search="local", tol=max(self.schedule.tol, _FOLD_TOLERANCE))
        curves = calibration_curves(
            rows, folds, lambda own: self.objective.fit(rows, own, variables, loose)
        )
        return replace(solution, calibration=curves)


class OptimalScalingClassifier(TransformerMixin, Classifier, RecipeEstimator):
    """Discriminant analysis in which each predictor gets its best transformation.

    An ordered predictor has one transformation, and a weight in each dimension. A nominal one has a
    quantification in each. With numeric levels the scores are those of linear discriminant
    analysis. Probabilities are calibrated on scores that were predicted out of fold.

    Parameters
    ----------
    levels : "auto", level or dict
        As for `OptimalScalingRegressor`. With two classes, "increasing" means towards
        `classes_[1]`. With an ordinal response it means towards the higher classes. Other classes
        have no direction.
    response : {"nominal", "ordinal"} or Ordinal(order=...)
        Nominal classes get up to one score fewer than there are classes. Ordinal ones get a single
        score, monotone in their order.
    n_components : int, optional
        The number of dimensions; by default all.
    cv : int, splitter or pairs of positions
        The folds of the calibration. They do not affect the scores.
    random_state : int, RandomState or None
        Shuffles the folds.
    missing, handle_unknown, tol, max_iter, n_jobs, weight_type
        As for `OptimalScalingRegressor`.
    """

    n_iter_: int

    def __init__(
        self,
        levels: Any = "auto",
        response: Any = "nominal",
        n_components: int | None = None,
        missing: str = "category",
        handle_unknown: str = "warn",
        tol: float = 1e-10,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.levels = levels
        self.response = response
        self.n_components = n_components
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.weight_type = weight_type
        self.cv = cv
        self.random_state = random_state

    @property
    def coef_(self) -> np.ndarray:
        """Dimensions by predictors: the weights of the transformed predictors in `transform`."""
        return (self.fitted_model.weights * self.model_.unit).T

    @property
    def r2_(self) -> np.ndarray:
        """Per dimension, the share of the variance of the classes' scores that is explained."""
        return self.fitted_model.diagnostics.r2

    @property
    def class_scores_(self) -> pd.DataFrame:
        """The optimal scores of the classes, with mean 0 and variance 1 in each dimension."""
        labels = self.classes_.tolist()
        classes = Labels("class", np.arange(len(labels)), labels)
        scores = np.column_stack([own.on(classes) for own in self.model_.response])
        return pd.DataFrame(scores, index=labels, columns=self.get_feature_names_out())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the scores, and calibrate the probabilities. A group's rows share a fold."""
        return self._fit(X, {"y": y}, sample_weight, groups)

    def recipe(self) -> Recipe:
        return _CalibratedScoring(
            objective=OptimalScoring.of(self.response, self.n_components),
            reading=self.reading,
            levels=[self.levels],
            schedule=Schedule(tol=self.tol, max_iter=self.max_iter),
            cv=self.cv,
            seed=draw_seed(self.random_state),
        )

    def transform(self, X: Any) -> np.ndarray:
        """The discriminant scores, a column per dimension, with unit variance within classes."""
        return self._scores(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` returns."""
        return np.array(
            [f"dimension_{d + 1}" for d in range(self.fitted_model.n_outputs)], dtype=object
        )
