"""Ridge, lasso and elastic net along a path, and the choice of the penalty (section 9)."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from nostra._core.design import Sample
from nostra.design.dataset import Dataset, roles_of
from nostra.design.memory import MemorySource
from nostra.design.rows import EncodedRows, Fold
from nostra.fitting.estimator import RecipeEstimator, require_recipe
from nostra.fitting.recipe import Recipe, warn_unconverged
from nostra.objectives.paths import PathObjective
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import Solution
from nostra.objectives.squared_error import SquaredError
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
        On the training rows, by alpha. For a likelihood, the share of the deviance explained.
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
    model: Any = None,
    exposure: Any = None,
) -> PenaltyPath:
    """A model's weights at many penalties, each fit started from the last.

    The model is an `OptimalScalingRegressor` with the settings given here, unless it is passed
    itself: as `model`, or first, as in `penalty_path(OptimalScalingLogit(), X, y)`.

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
    model : OptimalScalingRegressor, OptimalScalingLogit or OptimalScalingGLM, optional
        All its settings but `alpha` are used, in place of `levels`, `l1_ratio` and the like.
    exposure : array, optional
        As for `OptimalScalingGLM`.
    """
    check_choice("method", method, ["penalty", "stagewise"])
    check_number("step", step, 1e-6, 1)
    if isinstance(X, RecipeEstimator):  # the model comes first, as in `bootstrap`
        model, X, y = X, y, levels
    if model is None:
        model = OptimalScalingRegressor(
            levels, response, l1_ratio=l1_ratio, missing=missing, tol=1e-9, weight_type=weight_type
        )
    recipe = require_recipe(model, "penalty_path").recipe()
    objective, schedule = recipe.objective, recipe.schedule
    if not isinstance(objective, PathObjective) or not recipe.is_one_converged_component:
        raise TypeError(f"penalty_path takes a model with an alpha; got {type(model).__name__}.")
    if method == "stagewise":
        if not isinstance(objective, SquaredError) or schedule.l1_ratio != 1:
            raise ValueError(
                "The stagewise path approximates the lasso of least squares, so l1_ratio must be 1."
            )
        objective = replace(objective, step=step)
    with threads(n_jobs):
        dataset = Dataset.read(
            X, roles_of(y, exposure), recipe.reading, sample_weight=sample_weight
        )
        rows = recipe.encode(MemorySource(dataset))
        sample = rows.sample(exact=False)
        grid = _penalty_grid(alphas, objective, rows, sample, schedule)
        check_memory(24.0 * len(grid) * len(dataset.columns), "This path", "Use fewer alphas.")
        with progress(len(grid), "Penalties") as advance:
            path = objective.trace(rows, sample, schedule, grid.tolist(), advance)
    if not path.converged:
        warn_unconverged("A fit along the path")
    index = pd.Index(grid, name="alpha")
    coefs = pd.DataFrame(path.weights, index=index, columns=rows.design.term_header.names)
    return PenaltyPath(grid, coefs, pd.Series(1 - path.losses, index=index, name="r2"))


def _penalty_grid(
    alphas: Any, objective: PathObjective, rows: EncodedRows, sample: Sample, schedule: Schedule
) -> np.ndarray:
    """The penalties, from high to low."""
    if isinstance(alphas, Integral):
        count = check_integer("alphas", alphas, 1, 100_000)
        # Ridge never removes a predictor. Its path starts where the weights are a hundredth.
        largest = max(objective.largest_penalty(rows, sample, schedule), 1e-9)
        top = largest / max(schedule.l1_ratio, 0.01)
        size = np.diff(sample.offsets)[rows.design.predictor_terms].sum()
        is_wide = size > round(sample.total_weight)  # small penalties would only interpolate
        return np.geomspace(top, min(top * 1e-3 * 10**is_wide, largest * 1e-2), count)
    grid = [check_number("Each of alphas", alpha, 0) for alpha in np.ravel(alphas).tolist()]
    check_integer("The number of alphas", len(grid), 1, 100_000)
    return np.sort(grid)[::-1].copy()


@dataclass(frozen=True, kw_only=True)
class _PenaltyByFolds(Recipe):
    objective: PathObjective
    alphas: Any
    rule: str

    def solve(self, rows: EncodedRows) -> Solution:
        objective = self.objective
        sample, folds = rows.folds(self.cv, self.seed, own_ranges=objective.folds_have_own_ranges)
        grid = _penalty_grid(self.alphas, objective, rows, sample, self.schedule)
        loose = replace(self.schedule, tol=max(self.schedule.tol, _FOLD_TOLERANCE))

        def held_out_errors(fold: Fold) -> np.ndarray:
            return objective.held_out_errors(rows, fold, loose, grid.tolist())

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
        chosen = {"alpha_": schedule.alpha, "alphas_": grid, objective.path_attribute: errors}
        solution.attributes.update(chosen)
        return solution


class PenalisedByFolds(RecipeEstimator):
    """An estimator whose penalty is chosen by cross-validation."""

    levels: Any
    l1_ratio: float
    cv: Any
    rule: str
    alphas: Any
    search: str
    tol: float
    max_iter: int
    random_state: Any

    alpha_: float
    alphas_: np.ndarray

    @abstractmethod
    def _objective(self) -> PathObjective: ...

    @property
    def held_out_errors(self) -> np.ndarray:
        """Alphas by folds: the mean loss on each fold's held-out rows."""
        check_is_fitted(self, name := self._objective().path_attribute)
        return getattr(self, name)

    def recipe(self) -> Recipe:
        check_choice("rule", self.rule, ["min", "1se"])
        return _PenaltyByFolds(
            objective=self._objective(),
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


class OptimalScalingRegressorCV(OneComponentRegressor, PenalisedByFolds):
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

    def _objective(self) -> PathObjective:
        return SquaredError.of(self.response)
