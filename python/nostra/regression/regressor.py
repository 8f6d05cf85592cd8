"""Regression with optimal scaling (sections 2 and 3 of the paper)."""

from typing import Any, Self

import pandas as pd

from nostra._core import solve
from nostra.data.table import Header
from nostra.regression.base import SolvedRegressor
from nostra.regression.notation import Stage
from nostra.regression.plan import Plan
from nostra.regression.report import adjusted_r2
from nostra.regression.rules import rules_for
from nostra.regression.solution import Solution
from nostra.regression.source import Problem
from nostra.runtime.parameters import check_choice, check_integer, check_number


class OneComponentRegressor(SolvedRegressor):
    """A single converged component, with SPSS's tables."""

    levels: Any
    l1_ratio: float
    search: str
    tol: float
    max_iter: int

    @property
    def adjusted_r2_(self) -> float:
        """R², adjusted for the degrees of freedom of the predictors' transformations."""
        model = self._fitted
        return adjusted_r2(model.r2, model.n_samples, model.components[0].df.sum())

    def coef_table(self) -> pd.DataFrame:
        """Per predictor: weight, df, zero-order, part and partial correlations, Pratt's
        importance, and independence (SPSS: tolerance) after and before scaling."""
        return self._fitted.components[0].coef_table()

    def diagnostics(self) -> pd.DataFrame:
        """The paper's Table 2: eigenvalues and independence, before and after scaling."""
        return self._fitted.components[0].diagnostics()

    def _stages(self, header: Header) -> list[Stage]:
        check_number("l1_ratio", self.l1_ratio, 0, 1)
        check_solver(self.search, self.tol, self.max_iter)
        return [Stage(rules_for(self.levels, header))]

    def _schedule(self, plan: Plan, alpha: float, **changes: Any) -> solve.Schedule:
        settings = {"search": self.search, "tol": self.tol, "max_iter": self.max_iter} | changes
        return plan.schedule(alpha=alpha, l1_ratio=self.l1_ratio, **settings)  # type: ignore[arg-type]


class OptimalScalingRegressor(OneComponentRegressor):
    """Multiple regression in which each variable gets its best transformation, as in SPSS CATREG.

    Parameters
    ----------
    levels : "auto", level or dict
        One level for every column that can have it, or a dict from column name or position to
        level, the rest being automatic. Automatic means ordinal for ordered categoricals; nominal
        for text, other categoricals, booleans, and numbers with at most 12 distinct values and
        five rows a value; and `Spline()` for other numbers.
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
        What to do about a category that is new at prediction. It contributes the training mean.
    tol : float
        Sweeps stop when no term is further than this from its optimum given the others.
    max_iter : int
        The most sweeps. Unpenalised models of up to 1,200 coefficients are solved directly.
    n_jobs : int, optional
        Threads. By default, every core that the process may use.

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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A whole weight counts as that many copies of its row."""
        return self._fit(X, y, sample_weight)

    def _stages(self, header: Header) -> list[Stage]:
        check_number("alpha", self.alpha, 0)
        return super()._stages(header)

    def _solve(self, problem: Problem) -> Solution:
        sample = problem.sample(exact=self.alpha == 0)
        fit = solve.fit(sample, self._schedule(problem.plan, self.alpha))
        return Solution.of(problem.plan, sample, fit, regularised=self.alpha > 0)


def check_solver(search: Any, tol: Any, max_iter: Any) -> None:
    check_choice("search", search, ["auto", "local", "exact"])
    check_number("tol", tol, 0, above=True)
    check_integer("max_iter", max_iter, 1, 2**62)
