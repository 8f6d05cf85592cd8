"""Ridge, lasso and elastic net along a path, and the choice of the penalty (section 9)."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from nostra._core import solve
from nostra._core.design import Sample
from nostra.design.dataset import Dataset
from nostra.design.design import Design
from nostra.design.memory import MemorySource
from nostra.design.rows import EncodedRows, Fold
from nostra.fitting.estimator import RecipeEstimator
from nostra.fitting.recipe import Recipe, warn_unconverged
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import Solution
from nostra.objectives.squared_error import SquaredError, core_schedule
from nostra.regression.interfaces import OneComponentRegressor
from nostra.regression.regressor import OptimalScalingRegressor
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
    weight_type: str = "sampling",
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
    levels, l1_ratio, response, missing, sample_weight, n_jobs, weight_type
        As for `OptimalScalingRegressor`.
    """
    check_choice("method", method, ["penalty", "stagewise"])
    check_number("step", step, 1e-6, 1)
    if method == "stagewise" and l1_ratio != 1:
        raise ValueError("The stagewise path approximates the lasso, so l1_ratio must be 1.")
    recipe = OptimalScalingRegressor(
        levels, response, l1_ratio=l1_ratio, missing=missing, tol=1e-9, weight_type=weight_type
    ).recipe()
    with threads(n_jobs):
        dataset = Dataset.read(X, {"y": y}, recipe.reading, sample_weight=sample_weight)
        rows = recipe.encode(MemorySource(dataset))
        sample, schedule = rows.sample(exact=False), core_schedule(rows.design, recipe.schedule)
        grid = _penalty_grid(alphas, rows.design, sample, recipe.schedule)
        check_memory(24.0 * len(grid) * len(dataset.columns), "This path", "Use fewer alphas.")
        step *= method == "stagewise"
        with progress(len(grid), "Penalties") as advance:
            path = solve.path(sample, schedule, grid.tolist(), l1_ratio, step, None, advance)
    if not path.converged:
        warn_unconverged("A fit along the path")
    index = pd.Index(grid, name="alpha")
    coefs = pd.DataFrame(path.weights.T.copy(), index=index, columns=rows.design.term_header.names)
    return PenaltyPath(grid, coefs, pd.Series(1 - path.losses, index=index, name="r2"))


def _penalty_grid(alphas: Any, design: Design, sample: Sample, schedule: Schedule) -> np.ndarray:
    """The penalties, from high to low."""
    if isinstance(alphas, Integral):
        count = check_integer("alphas", alphas, 1, 100_000)
        # Ridge never removes a predictor. Its path starts where the weights are a hundredth.
        largest = max(solve.largest_penalty(sample, core_schedule(design, schedule)), 1e-9)
        top = largest / max(schedule.l1_ratio, 0.01)
        size = np.diff(sample.offsets)[design.predictor_terms].sum()
        is_wide = size > round(sample.total_weight)  # small penalties would only interpolate
        return np.geomspace(top, min(top * 1e-3 * 10**is_wide, largest * 1e-2), count)
    grid = [check_number("Each of alphas", alpha, 0) for alpha in np.ravel(alphas).tolist()]
    check_integer("The number of alphas", len(grid), 1, 100_000)
    return np.sort(grid)[::-1].copy()


@dataclass(frozen=True, kw_only=True)
class _PenaltyByFolds(Recipe):
    alphas: Any
    rule: str

    def solve(self, rows: EncodedRows) -> Solution:
        sample, folds = rows.folds(self.cv, self.seed, own_ranges=True)
        grid = _penalty_grid(self.alphas, rows.design, sample, self.schedule)
        loose = replace(self.schedule, tol=max(self.schedule.tol, _FOLD_TOLERANCE))
        settings = core_schedule(rows.design, loose), grid.tolist(), loose.l1_ratio, 0.0

        def held_out_errors(fold: Fold) -> np.ndarray:
            return solve.path(fold.training(), *settings, fold.held_out(), None).errors.copy()

        results = map_in_threads(
            held_out_errors, folds, total=len(folds), n_jobs=None, description="Folds"
        )
        errors = np.column_stack(list(results))
        means = errors.mean(axis=1)
        best = int(means.argmin())
        if self.rule == "1se" and len(folds) > 1:
            standard_error = errors[best].std(ddof=1) / np.sqrt(len(folds))
            best = int(np.argmax(means <= means[best] + standard_error))
        schedule = replace(self.schedule, alpha=float(grid[best]))
        solution = self.objective.fit(rows, sample, rows.design.variables, schedule)
        solution.attributes.update(alpha_=schedule.alpha, alphas_=grid, mse_path_=errors)
        return solution


class OptimalScalingRegressorCV(OneComponentRegressor, RecipeEstimator):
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
    levels, l1_ratio, response, search, missing, handle_unknown, tol, max_iter, n_jobs, weight_type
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
        weight_type: str = "sampling",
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
        self.weight_type = weight_type

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the penalty, and fit all the rows with it. A group's rows share a fold."""
        return self._fit(X, {"y": y}, sample_weight, groups)

    def recipe(self) -> Recipe:
        check_choice("rule", self.rule, ["min", "1se"])
        return _PenaltyByFolds(
            objective=SquaredError.of(self.response),
            reading=self.reading,
            levels=[self.levels],
            schedule=Schedule(
                l1_ratio=self.l1_ratio, search=self.search, tol=self.tol, max_iter=self.max_iter
            ),
            cv=self.cv,
            seed=draw_seed(self.random_state),
            alphas=self.alphas,
            rule=self.rule,
        )
