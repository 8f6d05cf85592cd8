"""Additive components whose number, resolution and length the data choose."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.regression.base import ComponentsMixin, SolvedRegressor
from nostra.regression.folds import draw_seed
from nostra.regression.levels import Flexible, Level
from nostra.regression.notation import Stage
from nostra.regression.rules import Rule, rules_for
from nostra.regression.solution import Solution
from nostra.regression.source import Problem

STAGES = [([(0, 0, 1), (3, 2, 1), (5, 2, 1), (4, 0, 1)], 0.1, 0.1)]
MOST = 255


@dataclass(frozen=True)
class _Unrestricted(Rule):
    def _for_numbers(self, summary: Summary) -> Level:
        return self.level

    def _for_labels(self, summary: Summary) -> Level:
        return self.level if summary.ordered else self._unordered(summary)


class AdditiveComponentsRegressorCV(ComponentsMixin, SolvedRegressor):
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
        finest = Flexible(int(np.clip(2048 // len(header.names), 32, MOST)))
        return [Stage(rules_for(self.levels, header, _Unrestricted(finest)))]

    def _solve(self, problem: Problem) -> Solution:
        plan = problem.plan
        whole, folds = problem.folds(self.cv, draw_seed(self.random_state), own_ranges=False)
        samples = [fold() for fold in folds]
        planned = plan.components[0]
        fit, sweeps, errors = whole.boost(samples, planned.variables, plan.response, STAGES, 3000)
        components = [(planned, c) for c in fit.components]
        return Solution(
            plan,
            whole,
            fit.response,
            components,
            fit.losses,
            True,
            {"n_sweeps_": sweeps, "cv_errors_": errors},
        )
