"""Regression with optimal scaling (sections 2 and 3 of the paper)."""

from typing import Any, Self

from nostra.fitting.estimator import RecipeEstimator
from nostra.fitting.recipe import Recipe
from nostra.objectives.schedule import Schedule
from nostra.objectives.squared_error import SquaredError
from nostra.regression.interfaces import OneComponentRegressor


class OptimalScalingRegressor(OneComponentRegressor, RecipeEstimator):
    """Multiple regression in which each variable gets its best transformation, as in SPSS CATREG.

    Parameters
    ----------
    levels : "auto", level or dict
        One level for every column that can have it, or a dict from column name or position to
        level, the rest being automatic. Automatic means ordinal for ordered categoricals; nominal
        for text, other categoricals, booleans, and numbers with at most 12 distinct values and
        five rows a value; and `Spline()` for other numbers, with any value that most rows
        hold as a special code.
    response : level
        The level of y. Predictions are in y's own units at every level.
    alpha : float
        The penalty on the weights of the standardised problem, as in scikit-learn's ElasticNet.
    l1_ratio : float
        1 is the lasso, 0 is ridge, and the elastic net lies between.
    search : {"auto", "local", "exact"}
        How to choose the directions of monotone predictors. "local" flips them while that helps.
        "exact" then proves the best pattern by branch and bound, which may take very long with
        dozens of weak predictors. "auto" gives that proof a small budget.
    missing : {"category", "listwise", "mode"}
        Give missing values of a predictor a quantification of their own, drop their rows, or
        impute the most frequent value.
    handle_unknown : {"warn", "error", "ignore"}
        What to do about a category or a missing value at prediction that training lacked. It
        contributes the training mean.
    tol : float
        Sweeps stop when no term is further than this from its optimum given the others.
    max_iter : int
        The most sweeps. Unpenalised models of up to 1,200 coefficients are solved directly.
    n_jobs : int, optional
        Threads. By default, every core that the process may use.
    weight_type : {"sampling", "frequency"}
        What `sample_weight` means. Sampling weights are relative: the sample size stays the number
        of rows, and tests and intervals allow for the weights' being unequal. A frequency is a
        whole number of copies of its row.
    interactions : list of pairs of columns, optional
        Each pair gets a term, such as "age:sex", for what the two do together beyond their own
        terms. A column with a fixed direction cannot be in a pair.

    Attributes
    ----------
    optimum_proven_ : bool
        True if no other pattern of directions fits better. False with a transformed response.
    n_iter_ : int
        The sweeps that were run.
    """

    def __init__(
        self,
        levels: Any = "auto",
        response: Any = "numeric",
        alpha: float = 0.0,
        l1_ratio: float = 1.0,
        search: str = "auto",
        missing: str = "category",
        handle_unknown: str = "warn",
        tol: float = 1e-10,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
        interactions: Any = None,
    ) -> None:
        self.levels = levels
        self.response = response
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.search = search
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.weight_type = weight_type
        self.interactions = interactions

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. `weight_type` says what the weights mean."""
        return self._fit(X, {"y": y}, sample_weight)

    def recipe(self) -> Recipe:
        schedule = Schedule(
            alpha=self.alpha,
            l1_ratio=self.l1_ratio,
            search=self.search,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        objective = SquaredError.of(self.response)
        return Recipe(
            objective=objective,
            reading=self.reading,
            levels=[self.levels],
            schedule=schedule,
            stated_pairs=self.interactions,
        )
