"""Discriminant analysis by optimal scoring (section 4 of the paper)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, TransformerMixin

from nostra._core import solve
from nostra.data.categories import Categories
from nostra.data.columns import Numbers
from nostra.data.table import Header
from nostra.data.vectors import read_response, read_weights, refuse_missing
from nostra.regression.base import TableEstimator
from nostra.regression.levels import Nominal, Ordinal, as_level
from nostra.regression.model import apply, label_array
from nostra.regression.notation import Stage
from nostra.regression.regressor import check_solver
from nostra.regression.rules import response_rule, rules_for
from nostra.regression.scoring import ClassScorer, Scoring
from nostra.regression.solution import (
    marginals_of,
    transformations_of,
    warn_if_saturated,
    warn_unconverged,
)
from nostra.regression.source import TableProblem
from nostra.regression.terms import StepTerm
from nostra.regression.transformation import Transformation
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_integer
from nostra.runtime.threads import threads

MAX_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class DiscriminantModel:
    """scores = transformed predictors @ weights, with unit variance within the classes."""

    header: Header
    transformations: list[Transformation]
    weights: np.ndarray  # predictors by dimensions
    classes: list[Any]
    priors: np.ndarray
    means: np.ndarray  # classes by dimensions
    class_scores: np.ndarray  # classes by dimensions
    r2: np.ndarray


class OptimalScalingClassifier(TransformerMixin, ClassifierMixin, TableEstimator):
    """Discriminant analysis in which each predictor gets its best transformation.

    A predictor has one transformation, and a weight in each dimension. With numeric levels and all
    dimensions, this is linear discriminant analysis.

    Parameters
    ----------
    response : {"nominal", "ordinal"} or Ordinal(order=...)
        Nominal classes get up to one score fewer than there are classes. Ordinal ones get a single
        score, monotone in their order.
    n_components : int, optional
        The number of dimensions; by default all. A fixed direction of a predictor is relative to
        the score, and so binds only with two classes or ordinal ones.
    levels, missing, handle_unknown, tol, max_iter, n_jobs
        As for `OptimalScalingRegressor`.
    """

    model_: DiscriminantModel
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
    ) -> None:
        self.levels = levels
        self.response = response
        self.n_components = n_components
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted; the columns of `predict_proba` follow them."""
        return label_array(self._fitted.classes)

    @property
    def coef_(self) -> np.ndarray:
        """Dimensions by predictors: the weights of the transformed predictors in `transform`."""
        return self._fitted.weights.T

    @property
    def r2_(self) -> np.ndarray:
        """Per dimension, the share of the variance of the classes' scores that is explained."""
        return self._fitted.r2

    @property
    def class_scores_(self) -> pd.DataFrame:
        """The optimal scores of the classes, with mean 0 and variance 1 in each dimension."""
        model = self._fitted
        return pd.DataFrame(
            model.class_scores, index=model.classes, columns=self.get_feature_names_out()
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A whole weight counts as that many copies of its row."""
        level = as_level(self.response, "response")
        if not isinstance(level, Nominal | Ordinal) or level.bins is not None:
            raise ValueError(f"response must be nominal or ordinal, without bins; got {level!r}.")
        check_solver("auto", self.tol, self.max_iter)
        with threads(self.n_jobs):
            source = self._read_training(X, y, sample_weight)
            outcome = source.columns[-1]
            if isinstance(outcome, Numbers) and (outcome.values != np.rint(outcome.values)).any():
                raise ValueError("Unknown label type: y is continuous. Use a regressor, or bin y.")
            stage = Stage(rules_for(self.levels, source.header))
            problem = source.prepare([stage], response_rule(level), self.missing)
            assert isinstance(problem, TableProblem)
            scorer, scoring = self._score_classes(problem)
            model = _build_model(problem, scorer, scoring)
        self.__dict__.update(model_=model, n_iter_=scoring.n_iter)
        return self

    def _score_classes(self, problem: TableProblem) -> tuple[ClassScorer, Scoring]:
        plan = problem.plan
        n_classes = np.count_nonzero(plan.summaries[-1].weights)
        check_integer("The number of classes", n_classes, 2, MAX_CLASSES)
        has_one_score = n_classes == 2 or isinstance(plan.response_level, Ordinal)
        dimensions = 1 if has_one_score else min(int(n_classes) - 1, plan.n_predictors)
        if self.n_components is not None:
            dimensions = check_integer("n_components", self.n_components, 1, dimensions)
        check_memory(40.0 * plan.n_predictors**2, "Discriminant analysis", "Use fewer predictors.")

        scorer = ClassScorer(plan, problem.sample(exact=has_one_score))
        if has_one_score:
            scoring = scorer.score_once(plan.schedule(tol=self.tol, max_iter=self.max_iter))
        else:
            scoring = scorer.alternate(dimensions, self.tol, self.max_iter)
        if not scoring.converged:
            warn_unconverged()
        df = sum(solve.degrees_of_freedom(scorer.sample, scorer.variables, scoring.transformations))
        warn_if_saturated(df, plan.n_samples)
        return scorer, scoring

    def transform(self, X: Any) -> np.ndarray:
        """The discriminant scores, a column per dimension, with unit variance within classes."""
        return self._scores(X)

    def _scores(self, X: Any) -> np.ndarray:
        model = self._fitted
        with threads(self.n_jobs):
            return apply(model.transformations, self._read(X), self._unknown) @ model.weights

    def _log_odds(self, X: Any) -> np.ndarray:
        model = self._fitted
        scores = self._scores(X)
        return scores @ model.means.T + (np.log(model.priors) - (model.means**2).sum(axis=1) / 2)

    def decision_function(self, X: Any) -> np.ndarray:
        """Log posterior odds up to a constant; with two classes, those of the second."""
        odds = self._log_odds(X)
        return odds[:, 1] - odds[:, 0] if odds.shape[1] == 2 else odds

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        return self.classes_[self._log_odds(X).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Posterior probabilities, by Gaussian discriminant analysis of the scores."""
        return softmax(self._log_odds(X), axis=1)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithms of `predict_proba`."""
        return log_softmax(self._log_odds(X), axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted correctly."""
        table = self._read(X)
        actual = read_response(y, table).as_labels()
        refuse_missing(actual, "y")
        places = Categories(self._fitted.classes).codes_of(actual.categories)
        is_right = places[actual.codes] == self._log_odds(table).argmax(axis=1)
        return float(np.average(is_right, weights=read_weights(sample_weight, table)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` returns."""
        return np.array([f"dimension_{d + 1}" for d in range(len(self._fitted.r2))], dtype=object)


def _build_model(problem: TableProblem, scorer: ClassScorer, scoring: Scoring) -> DiscriminantModel:
    plan, sample = problem.plan, scorer.sample
    c, weights = scoring.transformations, scoring.weights
    labels, present = _class_labels(problem), np.flatnonzero(scorer.shares)
    order = sorted(present, key=lambda k: (isinstance(labels[k], str), labels[k]))
    priors = scorer.shares[order]
    means = (scorer.covariances(c).T @ weights)[order] / priors[:, None]
    # The dimensions are uncorrelated within the classes, so each is scaled on its own.
    total = (weights * (sample.covariances(scorer.terms, c) @ weights)).sum(axis=0)
    within = np.maximum(total - priors @ means**2, 1e-8 * total)
    scale = np.divide(1, np.sqrt(within), out=np.zeros_like(total), where=total > 1e-12)
    return DiscriminantModel(
        problem.source.header,
        transformations_of(plan, sample, plan.components[0], c, marginals_of(plan)),
        weights * scale,
        [labels[k] for k in order],
        priors,
        means * scale,
        scoring.class_scores[order],
        total,
    )


def _class_labels(problem: TableProblem) -> list[Any]:
    """In the order of the response's coefficients, and integers again if y held integers."""
    outcome, term = problem.source.columns[-1], problem.plan.terms[-1]
    assert isinstance(term, StepTerm)
    is_integer = isinstance(outcome, Numbers) and outcome.values.dtype.kind in "iu"
    return [int(label) if is_integer else label for label in term.categories.as_list]
