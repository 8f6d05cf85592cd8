"""Additive prediction components (section 5 of the paper)."""

from typing import Any, Self

from nostra._core import solve
from nostra.data.table import Header
from nostra.regression.base import ComponentsMixin, SolvedRegressor
from nostra.regression.notation import Stage, stages_for
from nostra.regression.regressor import check_solver
from nostra.regression.solution import Solution
from nostra.regression.source import Problem
from nostra.runtime.parameters import check_number


class AdditiveComponentsRegressor(ComponentsMixin, SolvedRegressor):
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
    search, missing, handle_unknown, tol, max_iter, n_jobs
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the components in turn. A whole weight counts as that many copies of its row."""
        return self._fit(X, y, sample_weight)

    def _stages(self, header: Header) -> list[Stage]:
        check_number("learning_rate", self.learning_rate, 0, 1, above=True)
        check_solver(self.search, self.tol, self.max_iter)
        return stages_for(self.components, header)

    def _solve(self, problem: Problem) -> Solution:
        plan = problem.plan
        sample = problem.sample(exact=any(c.n_sweeps is None for c in plan.components))
        schedule = plan.schedule(
            learning_rate=self.learning_rate,
            search=self.search,
            tol=self.tol,
            max_iter=self.max_iter,
        )
        return Solution.of(
            plan, sample, solve.fit(sample, schedule), regularised=self.learning_rate < 1
        )
