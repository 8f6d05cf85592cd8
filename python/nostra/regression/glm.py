"""Optimal scaling for outcomes that are classes, counts or amounts."""

from typing import Any, Self

from nostra.design.dataset import roles_of
from nostra.fitting.estimator import RecipeEstimator
from nostra.fitting.recipe import Recipe
from nostra.objectives.families import Classes, Family, amount_family
from nostra.objectives.likelihood import Likelihood
from nostra.objectives.schedule import Schedule
from nostra.regression.likelihood_models import AmountModel, ClassModel


class _PlainLikelihood(RecipeEstimator):
    levels: Any
    shrinkage: Any
    alpha: float
    l1_ratio: float
    interactions: Any
    search: str
    tol: float
    max_iter: int

    def _recipe_for(self, family: Family) -> Recipe:
        return Recipe(
            objective=Likelihood.of(family, self.shrinkage),
            reading=self.reading,
            levels=[self.levels],
            stated_pairs=self.interactions,
            schedule=Schedule(
                alpha=self.alpha,
                l1_ratio=self.l1_ratio,
                search=self.search,
                tol=self.tol,
                max_iter=self.max_iter,
            ),
        )


class OptimalScalingLogit(ClassModel, _PlainLikelihood):
    """Logistic, multinomial or cumulative logit regression, with each predictor optimally scaled.

    Parameters
    ----------
    levels : "auto", level or dict
        As for `OptimalScalingRegressor`. With two classes, "increasing" means that `classes_[1]`
        grows more likely, and with ordered ones the higher classes. Three or more nominal classes
        each have their own terms, in log odds against `classes_[0]`, and a level binds each.
    response : {"nominal", "ordinal"} or Ordinal(order=...)
        Ordinal classes, which must be numbers or have an order, get a cumulative logit model.
    shrinkage : "auto" or float
        The precision of a normal prior on each term: on its categories, or on the slope and the
        bends of an ordered one. Rare categories shrink most, and estimates stay finite. "auto"
        chooses each term's precisions by the marginal likelihood. 0 is maximum likelihood.
    alpha : float
        The penalty on the terms' standard deviations, added to the mean log loss.
    l1_ratio : float
        1 is the lasso, 0 is ridge, and the elastic net lies between.
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows. The probabilities then describe that mixture.
    tol : float
        Newton steps stop when they change the scores by less than this, in root mean square.
    max_iter : int
        The most Newton steps for one pattern of directions.
    interactions, search, missing, handle_unknown, n_jobs, weight_type
        As for `OptimalScalingRegressor`.

    Attributes
    ----------
    deviance_, null_deviance_ : float
        Minus twice the log likelihood, with the predictors and without.
    df_ : ndarray
        Each predictor's degrees of freedom, after ties and automatic shrinkage.
    optimum_proven_ : bool
        True if no other pattern of directions fits better.
    n_iter_ : int
        The Newton steps that were taken.
    """

    def __init__(
        self,
        levels: Any = "auto",
        response: Any = "nominal",
        shrinkage: Any = "auto",
        alpha: float = 0.0,
        l1_ratio: float = 1.0,
        interactions: Any = None,
        class_weight: Any = None,
        search: str = "auto",
        missing: str = "category",
        handle_unknown: str = "warn",
        tol: float = 1e-7,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
    ) -> None:
        self.levels = levels
        self.response = response
        self.shrinkage = shrinkage
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.interactions = interactions
        self.class_weight = class_weight
        self.search = search
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.weight_type = weight_type

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `weight_type` says what the weights mean."""
        return self._fit(X, {"y": y}, sample_weight)

    def recipe(self) -> Recipe:
        return self._recipe_for(Classes(self.response, self.class_weight))


class OptimalScalingGLM(AmountModel, _PlainLikelihood):
    """Poisson, gamma or Tweedie regression, with each predictor optimally scaled.

    The log of the mean is the intercept, plus the log of any exposure, plus the terms.

    Parameters
    ----------
    levels : "auto", level or dict
        As for `OptimalScalingRegressor`.
    family : {"poisson", "gamma", "gaussian"} or Tweedie(power)
        For counts; for positive amounts; for any numbers, by least squares and without the log;
        or for amounts that are often 0.
    shrinkage : "auto" or float
        As for `OptimalScalingLogit`. "auto" allows for overdispersion.
    alpha : float
        The penalty on the terms' standard deviations, added to half the mean deviance. The Gaussian
        family's is that of `OptimalScalingRegressor`.
    l1_ratio, interactions, search, missing, handle_unknown, tol, max_iter, n_jobs, weight_type
        As for `OptimalScalingLogit`.

    Attributes
    ----------
    deviance_, null_deviance_ : float
        With the predictors and without.
    df_, optimum_proven_, n_iter_
        As for `OptimalScalingLogit`.
    """

    def __init__(
        self,
        levels: Any = "auto",
        family: Any = "poisson",
        shrinkage: Any = "auto",
        alpha: float = 0.0,
        l1_ratio: float = 1.0,
        interactions: Any = None,
        search: str = "auto",
        missing: str = "category",
        handle_unknown: str = "warn",
        tol: float = 1e-7,
        max_iter: int = 1000,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
    ) -> None:
        self.levels = levels
        self.family = family
        self.shrinkage = shrinkage
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.interactions = interactions
        self.search = search
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.weight_type = weight_type

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """Fit the model. The mean of y is in proportion to `exposure`, such as years insured."""
        return self._fit(X, roles_of(y, exposure), sample_weight)

    def recipe(self) -> Recipe:
        return self._recipe_for(amount_family(self.family))
