"""The logit and the generalised linear model, with a penalty chosen by cross-validation."""

from typing import Any, Self

import numpy as np

from nostra.design.dataset import roles_of
from nostra.objectives.families import Classes, amount_family
from nostra.objectives.likelihood import Likelihood
from nostra.regression.likelihood_models import AmountModel, ClassModel
from nostra.regression.penalised import PenalisedByFolds


class OptimalScalingLogitCV(ClassModel, PenalisedByFolds):
    """`OptimalScalingLogit` with its penalty chosen by cross-validation.

    Parameters
    ----------
    cv, rule, alphas, random_state
        As for `OptimalScalingRegressorCV`.
    levels, l1_ratio, response, shrinkage, class_weight, search, missing, handle_unknown, tol
        As for `OptimalScalingLogit`.
    max_iter, n_jobs, weight_type
        As for `OptimalScalingLogit`.

    Attributes
    ----------
    alpha_ : float
    alphas_ : ndarray
    loss_path_ : ndarray
        Held-out mean log losses, alphas by folds.
    """

    loss_path_: np.ndarray

    def __init__(
        self,
        levels: Any = "auto",
        l1_ratio: float = 1.0,
        cv: Any = 10,
        rule: str = "min",
        alphas: Any = 100,
        response: Any = "nominal",
        shrinkage: Any = "auto",
        class_weight: Any = None,
        search: str = "auto",
        missing: str = "category",
        handle_unknown: str = "warn",
        tol: float = 1e-7,
        max_iter: int = 1000,
        random_state: Any = 0,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
    ) -> None:
        self.response = response
        self.shrinkage = shrinkage
        self.class_weight = class_weight
        self.levels = levels
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.rule = rule
        self.alphas = alphas
        self.search = search
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs
        self.weight_type = weight_type

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, and fit all the rows with it. A group's rows share a fold."""
        return self._fit(X, {"y": y}, sample_weight, groups)

    def _objective(self) -> Likelihood:
        return Likelihood.of(Classes(self.response, self.class_weight), self.shrinkage)


class OptimalScalingGLMCV(AmountModel, PenalisedByFolds):
    """`OptimalScalingGLM` with its penalty chosen by cross-validation.

    Parameters
    ----------
    cv, rule, alphas, random_state
        As for `OptimalScalingRegressorCV`.
    levels, l1_ratio, family, shrinkage, search, missing, handle_unknown, tol, max_iter
        As for `OptimalScalingGLM`.
    n_jobs, weight_type
        As for `OptimalScalingGLM`.

    Attributes
    ----------
    alpha_ : float
    alphas_ : ndarray
    loss_path_ : ndarray
        Held-out mean deviances, alphas by folds.
    """

    loss_path_: np.ndarray

    def __init__(
        self,
        levels: Any = "auto",
        l1_ratio: float = 1.0,
        cv: Any = 10,
        rule: str = "min",
        alphas: Any = 100,
        family: Any = "poisson",
        shrinkage: Any = "auto",
        search: str = "auto",
        missing: str = "category",
        handle_unknown: str = "warn",
        tol: float = 1e-7,
        max_iter: int = 1000,
        random_state: Any = 0,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
    ) -> None:
        self.family = family
        self.shrinkage = shrinkage
        self.levels = levels
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.rule = rule
        self.alphas = alphas
        self.search = search
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.n_jobs = n_jobs
        self.weight_type = weight_type

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None, groups: Any = None
    ) -> Self:
        """Choose the penalty, and fit all the rows with it. A group's rows share a fold."""
        return self._fit(X, roles_of(y, exposure), sample_weight, groups)

    def _objective(self) -> Likelihood:
        return Likelihood.of(amount_family(self.family), self.shrinkage)
