"""Ridge, lasso and elastic net along a path, and the choice of the penalty (section 9)."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from nostra._core import design as core
from nostra._core import solve
from nostra.data.table import Header
from nostra.regression.notation import Stage
from nostra.regression.regressor import OneComponentRegressor, OptimalScalingRegressor
from nostra.regression.solution import Solution, warn_unconverged
from nostra.regression.source import Fold, Problem
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_choice, check_integer, check_number, draw_seed
from nostra.runtime.progress import progress
from nostra.runtime.threads import map_in_threads, threads

# A fold only ranks penalties, which takes fewer digits than a model.
_FOLD_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class PenaltyPath:
    """Weights along a falling penalty.

    Attributes
    ----------
    alphas : ndarray
    coefs : DataFrame
        The standardised weights: a row per alpha and a column per predictor.
    r2 : Series
        On the training rows, by alpha.
    """

    alphas: np.ndarray
    coefs: pd.DataFrame
    r2: pd.Series


def penalty_path(
    X: Any,
    y: Any,
    levels: Any = "auto",
    l1_ratio: float = 1.0,
    method: str = "penalty",
    *,
    alphas: Any = 100,
    step: float = 0.002,
    response: Any = "numeric",
    missing: str = "category",
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> PenaltyPath:
    """The weights of `OptimalScalingRegressor` at many penalties, each started from the last.

    Parameters
    ----------
    method : {"penalty", "stagewise"}
        "stagewise" approximates the lasso by moving only the best predictor, by `step`, again and
        again. It reports the weights when no predictor could gain more than each alpha.
    alphas : int or array
        The penalties, or how many: from the least that leaves no predictor to a thousandth of it
        or, with more coefficients than rows, a hundredth.
    step : float
        In standard deviations of the response.
    levels, l1_ratio, response, missing, sample_weight, n_jobs
        As for `OptimalScalingRegressor`.
    """
    check_choice("method", method, ["penalty", "stagewise"])
    check_number("step", step, 1e-6, 1)
    if method == "stagewise" and l1_ratio != 1:
        raise ValueError("The stagewise path approximates the lasso, so l1_ratio must be 1.")
    estimator = OptimalScalingRegressor(
        levels, response, l1_ratio=l1_ratio, missing=missing, tol=1e-9
    )
    with threads(n_jobs):
        source = estimator._read_training(X, y, sample_weight)
        problem = estimator._prepare(source)
        sample, schedule = problem.sample(exact=False), estimator._schedule(problem.plan, 0.0)
        grid = penalty_grid(alphas, l1_ratio, sample, schedule)
        check_memory(24.0 * len(grid) * len(source.columns), "This path", "Use fewer alphas.")
        step *= method == "stagewise"
        with progress(len(grid), "Penalties") as advance:
            path = solve.path(sample, schedule, grid.tolist(), l1_ratio, step, None, advance)
    if not path.converged:
        warn_unconverged("A fit along the path")
    index = pd.Index(grid, name="alpha")
    coefs = pd.DataFrame(path.weights.T.copy(), index=index, columns=source.header.names)
    return PenaltyPath(grid, coefs, pd.Series(1 - path.losses, index=index, name="r2"))


def penalty_grid(
    alphas: Any, l1_ratio: float, sample: core.Sample, schedule: solve.Schedule
) -> np.ndarray:
    """The penalties, from high to low."""
    if isinstance(alphas, Integral):
        count = check_integer("alphas", alphas, 1, 100_000)
        # Ridge never removes a predictor. Its path starts where the weights are a hundredth.
        largest = max(solve.largest_penalty(sample, schedule), 1e-9)
        top = largest / max(l1_ratio, 0.01)
        is_wide = sample.offsets[-2] > sample.total_weight  # small penalties would only interpolate
        return np.geomspace(top, min(top * 1e-3 * 10**is_wide, largest * 1e-2), count)
    grid = [check_number("Each of alphas", alpha, 0) for alpha in np.ravel(alphas).tolist()]
    check_integer("The number of alphas", len(grid), 1, 100_000)
    return np.sort(grid)[::-1].copy()


class OptimalScalingRegressorCV(OneComponentRegressor):
    """`OptimalScalingRegressor` with its penalty chosen by cross-validation.

    Parameters
    ----------
    cv : int, splitter or pairs of positions
        A number means shuffled folds, which keep the rows of a group together.
    rule : {"min", "1se"}
        The penalty with the least error, or the largest within one standard error of that.
    alphas : int or array
        As for `penalty_path`.
    random_state : int, RandomState or None
        Shuffles the folds.
    levels, l1_ratio, response, search, missing, handle_unknown, tol, max_iter, n_jobs
        As for `OptimalScalingRegressor`.

    Attributes
    ----------
    alpha_ : float
    alphas_ : ndarray
    mse_path_ : ndarray
        Held-out mean squared errors, alphas by folds: in y's units, unless y is transformed.
    """

    alpha_: float
    alphas_: np.ndarray
    mse_path_: np.ndarray

    def __init__(
        self,
        levels: Any = "auto",
        l1_ratio: float = 1.0,
        cv: Any = 10,
        rule: str = "min",
        alphas: Any = 100,
        response: Any = "numeric",
        search: str = "auto",
        missing: str = "category",
        handle_unknown: str = "warn",
        tol: float = 1e-12,
        max_iter: int = 10_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.levels = levels
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.rule = rule
        self.alphas = alphas
        self.response = response
        self.search = search
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, and fit all the rows with it. A group's rows share a fold."""
        return self._fit(X, y, sample_weight, groups)

    def _stages(self, header: Header) -> list[Stage]:
        check_choice("rule", self.rule, ["min", "1se"])
        return super()._stages(header)

    def _solve(self, problem: Problem) -> Solution:
        plan = problem.plan
        sample, folds = problem.folds(self.cv, draw_seed(self.random_state), own_ranges=True)
        schedule = self._schedule(plan, 0.0, tol=max(self.tol, _FOLD_TOLERANCE))
        grid = penalty_grid(self.alphas, self.l1_ratio, sample, schedule)

        def held_out_errors(fold: Fold) -> np.ndarray:
            training, held_out = fold()
            path = solve.path(training, schedule, grid.tolist(), self.l1_ratio, 0.0, held_out, None)
            return path.errors.copy()

        results = map_in_threads(
            held_out_errors, folds, total=len(folds), n_jobs=None, description="Folds"
        )
        errors = np.column_stack(list(results))
        means = errors.mean(axis=1)
        best = int(means.argmin())
        if self.rule == "1se" and len(folds) > 1:
            standard_error = errors[best].std(ddof=1) / np.sqrt(len(folds))
            best = int(np.argmax(means <= means[best] + standard_error))
        alpha = float(grid[best])
        fit = solve.fit(sample, self._schedule(plan, alpha))
        chosen = {"alpha_": alpha, "alphas_": grid, "mse_path_": errors}
        return Solution.of(plan, sample, fit, regularised=alpha > 0, **chosen)
