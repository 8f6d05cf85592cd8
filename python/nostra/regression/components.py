"""Additive prediction components (section 5 of the paper)."""

from typing import Any, Self

from nostra.fitting.estimator import RecipeEstimator
from nostra.fitting.recipe import Recipe
from nostra.levels.notation import read_components
from nostra.objectives.schedule import Schedule
from nostra.objectives.squared_error import SquaredError
from nostra.regression.interfaces import ComponentsRegressor


class AdditiveComponentsRegressor(ComponentsRegressor, RecipeEstimator):
    """A sum of regressions with optimal scaling, each fitted to the residual of those before it.

    Parameters
    ----------
    components : str or list of Component
        The paper's notation, such as "ord(1), nom(4)" or "mon[2,1](1)(1)(1)(1)". `lin` is linear,
        `ord` and `mon` are monotone, and `nom` or no word is free. `[degree,knots]` gives numeric
        columns that spline; without it, those with at most 12 values get steps and the rest
        `[2,1]`. Each `(n)` is a component of n sweeps; with none, there is one converged component.
    response : level
        The level of y, which is transformed in the first component only.
    learning_rate : float
        Each component is multiplied by this, from above 0 to 1.
    search, missing, handle_unknown, tol, max_iter, n_jobs, weight_type
        As for `OptimalScalingRegressor`.
    """

    def __init__(
        self,
        components: Any = "mon[2,1](1)(1)(1)(1)",
        response: Any = "numeric",
        learning_rate: float = 1.0,
        search: str = "auto",
        missing: str = "category",
        handle_unknown: str = "warn",
        tol: float = 1e-10,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
    ) -> None:
        self.components = components
        self.response = response
        self.learning_rate = learning_rate
        self.search = search
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.weight_type = weight_type

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the components in turn. `weight_type` says what the weights mean."""
        return self._fit(X, {"y": y}, sample_weight)

    def recipe(self) -> Recipe:
        components = read_components(self.components)
        schedule = Schedule(
            tuple(component.n_sweeps for component in components),
            learning_rate=self.learning_rate,
            search=self.search,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        return Recipe(
            objective=SquaredError.of(self.response),
            reading=self.reading,
            levels=[component.levels for component in components],
            schedule=schedule,
        )
