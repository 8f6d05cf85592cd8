"""Additive components whose number, resolution and length the data choose."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nostra._core.boost import boost
from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.regression.base import ComponentsMixin, SolvedRegressor
from nostra.regression.levels import Flexible, Level
from nostra.regression.notation import Stage
from nostra.regression.rules import Rule, rules_for
from nostra.regression.solution import Solution
from nostra.regression.source import Problem
from nostra.runtime.parameters import draw_seed
from nostra.runtime.progress import progress

# The points of all the curves together, which bounds the cross-products, and of each.
_ALL_POINTS, _FEWEST_POINTS, _MOST_POINTS = 2048, 32, 255


@dataclass(frozen=True)
class _Unrestricted(Rule):
    """Whatever has an order may take any shape along it."""

    def _for_numbers(self, summary: Summary) -> Level:
        return self.level

    def _for_labels(self, summary: Summary) -> Level:
        return self.level if summary.ordered else self._unordered(summary)


class AdditiveComponentsRegressorCV(ComponentsMixin, SolvedRegressor):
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
    response, missing, handle_unknown, n_jobs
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
    ) -> None:
        self.levels = levels
        self.response = response
        self.cv = cv
        self.missing = missing
        self.handle_unknown = handle_unknown
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose and fit the components. A group's rows share a fold."""
        return self._fit(X, y, sample_weight, groups)

    def _stages(self, header: Header) -> list[Stage]:
        points = min(max(_ALL_POINTS // len(header.names), _FEWEST_POINTS), _MOST_POINTS)
        return [Stage(rules_for(self.levels, header, _Unrestricted(Flexible(points))))]

    def _solve(self, problem: Problem) -> Solution:
        plan = problem.plan
        whole, folds = problem.folds(self.cv, draw_seed(self.random_state), own_ranges=False)
        with progress(None, "Rounds of sweeps") as advance:
            boosted = boost(whole, [fold() for fold in folds], plan.schedule(), advance)
        fit = boosted.fit
        used = [m for m, c in enumerate(fit.components) if np.abs(c).max() > 1e-12] or [0]
        components = [(plan.components[0], fit.components[m]) for m in used]
        losses = [fit.losses[m] for m in used]
        solution = Solution(plan, whole, fit.response, components, losses, regularised=True)
        solution.attributes.update(cv_error_=boosted.error * solution.unit**2, n_iter_=fit.sweeps)
        return solution
