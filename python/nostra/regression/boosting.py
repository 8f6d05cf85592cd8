"""Additive components whose number, resolution and length the data choose."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nostra._core.boost import boost
from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.design.rows import EncodedRows
from nostra.fitting.estimator import RecipeEstimator
from nostra.fitting.recipe import Recipe
from nostra.levels.level import Level
from nostra.levels.rules import Rule, rules_for
from nostra.levels.splines import Flexible
from nostra.model.diagnostics import FittedComponent
from nostra.model.transformation import Transformation
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import Solution
from nostra.objectives.squared_error import SquaredError, SquaredErrorSolution, core_schedule
from nostra.regression.interfaces import ComponentsRegressor
from nostra.runtime.parameters import draw_seed
from nostra.runtime.progress import progress
from nostra.scaling.curves import Curve

# The points of all the curves together, which bounds the cross-products, and of each.
_ALL_POINTS, _FEWEST_POINTS, _MOST_POINTS = 2048, 32, 255


@dataclass(frozen=True)
class _Unrestricted(Rule):
    """Whatever has an order may take any shape along it."""

    def _for_numbers(self, summary: Summary) -> Level:
        return self.level

    def _for_labels(self, summary: Summary) -> Level:
        return self.level if summary.ordered else self._unordered(summary)


@dataclass(frozen=True, eq=False, kw_only=True)
class _BoostedSolution(SquaredErrorSolution):
    """Its straight curves go on past the training range, so that close predictors still cancel."""

    rises: np.ndarray  # components by predictors; see `Piecewise.continued`

    def user_curves(self, output: int = 0) -> list[tuple[int, Curve]]:
        rises = self.rises.sum(axis=0)
        return [(j, curve.continued(rises[j])) for j, curve in super().user_curves(output)]

    def _components(self) -> list[FittedComponent]:
        def continued(own: Transformation, rise: float, weight: float) -> Transformation:
            return replace(own, curves=[own.curves[0].continued(rise / weight)]) if weight else own

        return [
            replace(
                own, transformations=list(map(continued, own.transformations, rises, own.coef_))
            )
            for own, rises in zip(super()._components(), self.rises, strict=True)
        ]


@dataclass(frozen=True, kw_only=True)
class _Boosting(Recipe):
    @property
    def is_one_converged_component(self) -> bool:
        return False

    def rules(self, header: Header) -> list[list[Rule]]:
        points = min(max(_ALL_POINTS // len(header.names), _FEWEST_POINTS), _MOST_POINTS)
        rules = rules_for(self.levels[0], header, _Unrestricted(Flexible()))
        budgeted = {
            rule: replace(rule, level=rule.level.with_budget(points)) for rule in set(rules)
        }
        return [[budgeted[rule] for rule in rules]]

    def solve(self, rows: EncodedRows) -> Solution:
        whole, folds = rows.folds(self.cv, self.seed, own_ranges=False)
        samples = [(fold.training(), fold.held_out()) for fold in folds]
        with progress(None, "Rounds of sweeps") as advance:
            boosted = boost(whole, samples, core_schedule(rows.design, self.schedule), advance)
        fit = boosted.fit
        used = [m for m, c in enumerate(fit.components) if np.abs(c).max() > 1e-12] or [0]
        # A level that the user named keeps its own rule beyond the range.
        goes_on = [type(level) is Flexible for level in rows.design.levels[0]]
        solution = _BoostedSolution(
            rows=rows,
            sample=whole,
            schedule=self.schedule,
            variables=rows.design.variables * len(used),
            coefficients=[fit.components[m][:, None] for m in used],
            response=-fit.response[:, None],
            losses=[fit.losses[m] for m in used],
            rises=boosted.rises[:, used].T * goes_on,
            is_regularised=True,
        )
        solution.attributes.update(cv_error_=boosted.error * solution.unit**2, n_iter_=fit.sweeps)
        return solution


class AdditiveComponentsRegressorCV(ComponentsRegressor, RecipeEstimator):
    """Additive prediction components that the data choose: the estimator to use for accuracy.

    In each fold it adds many small sweeps. Each gives the predictors with most to gain a line, a
    curve or a step, whichever gains most for its size. The held-out error decides when to stop,
    and the folds' models are averaged. The updates are gathered by resolution into at most three
    components: lines, smooth curves, and fine detail.

    Parameters
    ----------
    levels : "auto", level or dict
        Levels and directions that the result must obey. Other numbers and ordered categoricals may
        take any shape, so name integer codes without an order as nominal.
    cv : int, splitter or pairs of positions
        A number means shuffled folds, which keep the rows of a group together.
    random_state : int, RandomState or None
        Shuffles the folds.
    response, missing, handle_unknown, n_jobs, weight_type
        As for `OptimalScalingRegressor`.

    Attributes
    ----------
    cv_error_ : float
        The folds' held-out mean squared error: in y's units, unless y is transformed. It chose the
        model, so it is a little optimistic; `compare` gives an unbiased figure.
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
    ) -> None:
        self.levels = levels
        self.response = response
        self.cv = cv
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.weight_type = weight_type

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose and fit the components. A group's rows share a fold."""
        return self._fit(X, {"y": y}, sample_weight, groups)

    def recipe(self) -> Recipe:
        return _Boosting(
            objective=SquaredError.of(self.response),
            reading=self.reading,
            levels=[self.levels],
            schedule=Schedule(),
            cv=self.cv,
            seed=draw_seed(self.random_state),
        )
