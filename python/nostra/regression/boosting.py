"""Additive components whose number, resolution and length the data choose."""

from typing import Any, Self

import numpy as np

from nostra.design.dataset import roles_of
from nostra.fitting.boosting import LeastSquaresBoosting, LikelihoodBoosting
from nostra.fitting.estimator import RecipeEstimator
from nostra.fitting.recipe import Recipe
from nostra.model.summary import ModelSummary, summarise_likelihood
from nostra.objectives.families import Classes, Family, amount_family
from nostra.objectives.likelihood import Likelihood
from nostra.objectives.schedule import Schedule
from nostra.objectives.squared_error import SquaredError
from nostra.regression.interfaces import ComponentsRegressor
from nostra.regression.likelihood_models import ClassModel
from nostra.regression.uncertainty import WithBands, WithIntervals
from nostra.runtime.parameters import draw_seed


class _Booster(WithBands, RecipeEstimator):
    levels: Any
    cv: Any
    random_state: Any
    interactions: Any
    detail: str
    deviance_: float
    null_deviance_: float

    def summary(self) -> ModelSummary:
        """The size and fit of the model, and each term's level, weight and missing share."""
        model = self.fitted_model
        if not (model.link.takes_exposure or hasattr(self, "classes_")):
            return RecipeEstimator.summary(self)
        name = type(self).__name__
        return summarise_likelihood(name, model, self.deviance_, self.null_deviance_, None)

    def _settings(self) -> dict[str, Any]:
        return {
            "reading": self.reading,
            "levels": [self.levels],
            "schedule": Schedule(),
            "cv": self.cv,
            "seed": draw_seed(self.random_state),
            "interactions": self.interactions,
            "detail": self.detail,
        }

    def _recipe_for(self, family: Family) -> Recipe:
        return LikelihoodBoosting(objective=Likelihood(family), **self._settings())


class AdditiveComponentsRegressorCV(_Booster, WithIntervals, ComponentsRegressor):
    """Additive prediction components that the data choose: the estimator to use for accuracy.

    In each fold it adds many small sweeps. Each gives the predictors with most to gain a line, a
    curve or a step, whichever gains most for its size. The held-out error decides when to stop,
    and the folds' models are averaged. The updates are gathered by resolution into at most three
    components: lines, smooth curves, and fine detail. Pairs, if asked for, are one more.

    Parameters
    ----------
    levels : "auto", level or dict
        Levels and directions that the result must obey, pairs included. Other numbers and ordered
        categoricals may take any shape, so name integer codes without an order as nominal.
    cv : int, splitter or pairs of positions
        A number means shuffled folds, which keep the rows of a group together.
    random_state : int, RandomState or None
        Shuffles the folds.
    family : {"gaussian", "poisson", "gamma"} or Tweedie(power)
        Least squares; or, with a log link and any exposure, as for `OptimalScalingGLM`.
    interactions : "auto", int or list of pairs of columns
        "auto" keeps as many pairs as pay on held-out rows, and a number at most so many. The pairs
        in a list are all kept. With 0 the model is additive.
    detail : {"fine", "smooth"}
        "smooth" allows no steps or sharp turns. Its curves are easier to read, and predict worse
        where the truth has such detail.
    response, missing, handle_unknown, n_jobs, weight_type
        As for `OptimalScalingRegressor`. Only the Gaussian family can transform the response.

    Attributes
    ----------
    cv_error_ : float
        The folds' held-out mean squared error (in y's units, unless y is transformed) or mean
        deviance. It chose the model, so it is a little optimistic; `compare` is unbiased.
    deviance_, null_deviance_ : float
        Of the families with a log link: on the training rows, with the predictors and without.
    n_iter_ : int
        The sweeps that each fold ran.
    """

    def __init__(
        self,
        levels: Any = "auto",
        response: Any = "numeric",
        cv: Any = 8,
        missing: str = "category",
        handle_unknown: str = "warn",
        random_state: Any = 0,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
        family: Any = "gaussian",
        interactions: Any = 0,
        detail: str = "fine",
    ) -> None:
        self.levels = levels
        self.response = response
        self.cv = cv
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.weight_type = weight_type
        self.family = family
        self.interactions = interactions
        self.detail = detail

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags

    @property
    def coef_(self) -> np.ndarray:
        """Each term's standard deviation: over the response's or, with a log link, on its scale."""
        return self.fitted_model.sizes

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, exposure: Any = None
    ) -> Self:
        """Choose and fit the components. A group's rows share a fold.

        With a log link, the mean of y is in proportion to `exposure`, such as years insured.
        """
        return self._fit(X, roles_of(y, exposure), sample_weight, groups)

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """R² of the predictions or, with a log link, the share of the deviance explained."""
        if exposure is None and not self.fitted_model.link.takes_exposure:
            return ComponentsRegressor.score(self, X, y, sample_weight)
        return super().score(X, y, sample_weight, exposure)

    def recipe(self) -> Recipe:
        family, least_squares = amount_family(self.family), SquaredError.of(self.response)
        if not family.takes_exposure:
            return LeastSquaresBoosting(objective=least_squares, **self._settings())
        if least_squares != SquaredError.of("numeric"):
            raise ValueError(
                f"family={self.family!r} models y as it is, so response must be 'numeric'; got "
                f"{self.response!r}. To transform y, use family='gaussian'."
            )
        return self._recipe_for(family)


class AdditiveComponentsClassifierCV(_Booster, ClassModel):
    """The automatic model of two, several or ordered classes: the one to use for accuracy.

    It is `AdditiveComponentsRegressorCV` on the scale of log odds, with the terms of
    `OptimalScalingLogit`. The held-out log loss makes every choice.

    Parameters
    ----------
    levels : "auto", level or dict
        As for `AdditiveComponentsRegressorCV`. Directions mean what they do in
        `OptimalScalingLogit`.
    response : {"nominal", "ordinal"} or Ordinal(order=...)
        Ordinal classes, which must be numbers or have an order, get a cumulative logit model.
    cv : int, splitter or pairs of positions
        A number means folds that spread each class evenly, and keep the rows of a group together.
    random_state, interactions, detail, missing, handle_unknown, n_jobs, weight_type
        As for `AdditiveComponentsRegressorCV`.

    Attributes
    ----------
    cv_error_ : float
        The folds' held-out log loss. It chose the model, so it is a little optimistic.
    deviance_, null_deviance_ : float
        Minus twice the log likelihood of the training rows, with the predictors and without.
    n_iter_ : int
        The sweeps that each fold ran.
    """

    def __init__(
        self,
        levels: Any = "auto",
        response: Any = "nominal",
        cv: Any = 8,
        missing: str = "category",
        handle_unknown: str = "warn",
        random_state: Any = 0,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
        interactions: Any = 0,
        detail: str = "fine",
    ) -> None:
        self.levels = levels
        self.response = response
        self.cv = cv
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.weight_type = weight_type
        self.interactions = interactions
        self.detail = detail

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose and fit the components. A group's rows share a fold."""
        return self._fit(X, {"y": y}, sample_weight, groups)

    def recipe(self) -> Recipe:
        return self._recipe_for(Classes(self.response))
