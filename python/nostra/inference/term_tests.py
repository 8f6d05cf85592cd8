"""Tests of each predictor, by the fit that is lost without it."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from nostra._core import solve
from nostra._core.solve import Shape, Variable
from nostra.design.dataset import roles_of
from nostra.design.memory import MemoryRows, MemorySource
from nostra.fitting.estimator import RecipeEstimator, require_recipe
from nostra.fitting.recipe import Recipe
from nostra.inference import nulls
from nostra.inference.likelihood_tests import LikelihoodTests
from nostra.inference.linearised import Linearised
from nostra.inference.rank import term_ranks
from nostra.levels.rules import Named, Rule
from nostra.objectives.discriminant import OptimalScoring
from nostra.objectives.likelihood import Likelihood, LikelihoodSolution
from nostra.objectives.objective import Objective
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import Solution
from nostra.objectives.squared_error import SquaredError
from nostra.runtime.parameters import check_integer, draw_seed
from nostra.runtime.threads import map_in_threads, threads

_LEAST_SQUARES = SquaredError.of("numeric")


def term_tests(
    model: RecipeEstimator,
    X: Any,
    y: Any,
    n_permutations: int = 499,
    *,
    groups: Any = None,
    strata: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Test each predictor by refitting the model without it.

    The F test is used where it is exact: with a numeric response, and no monotone level, penalty,
    groups or sampling weights. Otherwise the residuals of the model without the predictor are
    permuted, and both models refitted. With groups, sampling weights or several dimensions, each
    group's or row's residuals change sign at random instead. Failing those, a transformed response
    has the predictor permuted, among rows for which the other predictors expect much the same
    value.

    A logit has the likelihood-ratio test, without shrinkage, where that can be trusted: with enough
    rows of each class, and no monotone level, groups, or weights but frequencies. Otherwise, and
    for counts and amounts, the score test is used. Its law comes from drawing new residuals, so it
    allows for overdispersion and weights.

    Parameters
    ----------
    model : OptimalScalingRegressor, Logit or GLM, their CV versions, or OptimalScalingClassifier
        Its settings are used and, if it is fitted, only its columns of X.
    n_permutations : int
        The most per predictor. The least p-value is 1 / (n_permutations + 1).
    groups, strata : array, optional
        A survey's sampling units and strata. With strata, the test is Rao and Scott's, of the
        predictor without any penalty or monotone constraint. A transformed response, or few rows a
        parameter, keeps the tests above, which take no credit for the strata.
    sample_weight, exposure : array, optional
        As in `fit`. A model that was fitted with them needs them here too.

    Returns
    -------
    DataFrame
        Per predictor: `r2_loss` without it, its `df`, `p_value` and `test`; and `r2_gain_if_free`,
        with a monotone constraint lifted or a line replaced by the automatic level. For a
        likelihood, R² is the share of the null deviance that is explained.
    """
    recipe = require_recipe(model, "term_tests").recipe()
    if not recipe.is_one_converged_component:
        raise TypeError(
            "term_tests takes a model of one converged component, such as OptimalScalingRegressor; "
            f"got {type(model).__name__}."
        )
    check_integer("n_permutations", n_permutations, 1)
    with threads(n_jobs):
        rows = model.encode_again(
            X, roles_of(y, exposure), sample_weight=sample_weight, groups=groups, strata=strata
        )
        tester = _TESTERS[type(recipe.objective)](
            recipe, rows, n_permutations, draw_seed(random_state)
        )
        names = rows.design.term_header.names
        results = map_in_threads(
            tester.row, range(len(names)), total=len(names), n_jobs=None, description="Predictors"
        )
        columns = ["r2_loss", "df", "p_value", "test", "r2_gain_if_free"]
        return pd.DataFrame(list(results), index=names, columns=columns)


class _Tester(ABC):
    def __init__(self, recipe: Recipe, rows: MemoryRows, n_permutations: int, seed: int) -> None:
        self.objective, self.rows, self.variables = recipe.objective, rows, rows.design.variables[0]
        self.n_permutations, self.seed = n_permutations, seed
        self.whole = whole = recipe.solve(rows)
        self.schedule = whole.schedule
        self.linear = None if rows.dataset.strata is None else Linearised.of(recipe, whole, rows)
        self.freed = self._with_lines_freed()
        self.freed_sample = (
            whole.sample if self.freed is rows else self.freed.sample(exact=self.schedule.is_exact)
        )

    def row(self, j: int) -> tuple[float, int, float, str, float]:
        loss, others = self.whole.losses[0], self.variables[:j] + self.variables[j + 1 :]
        lost = max(self._refit(others, self.schedule).losses[0] - loss, 0.0)
        if self.linear is not None:
            test = self.linear.test([j])
            return lost, test.df, test.p_value, test.name, self._gain(j)
        return lost, *self._test(j, lost), self._gain(j)

    @abstractmethod
    def _test(self, j: int, lost: float) -> tuple[int, float, str]:
        """The degrees of freedom, the p-value and the name of the test."""

    def _refit(self, variables: list[Variable], schedule: Schedule) -> Solution:
        return self.objective.fit(self.rows, self.whole.sample, [variables], schedule)

    def _with_lines_freed(self) -> MemoryRows:
        """The rows under a design whose second component has each line at its automatic level."""
        design = self.rows.design
        is_line = [
            variable.shape == Shape.linear and design.summaries[j].labels is None
            for j, variable in enumerate(self.variables)
        ]
        if not any(is_line):
            return self.rows
        rules: list[Rule] = [Named(level) for level in design.levels[0][: design.n_predictors]]
        freed = [Rule() if line else rule for line, rule in zip(is_line, rules, strict=False)]
        source = MemorySource(self.rows.dataset)
        return source.encode([rules, freed], self.objective.roles, list(design.pairs))

    def _gain(self, j: int) -> float:
        if self.variables[j].shape == Shape.free:
            return 0.0
        variables = list(self.freed.design.variables[0])
        variables[j] = Variable(self.freed.design.variables[-1][j].term, Shape.free, 0)
        freed = self.objective.fit(self.freed, self.freed_sample, [variables], self.schedule)
        return max(self.whole.losses[0] - freed.losses[0], 0.0)


class _LeastSquaresTester(_Tester):
    def __init__(self, recipe: Recipe, rows: MemoryRows, n_permutations: int, seed: int) -> None:
        super().__init__(recipe, rows, n_permutations, seed)
        whole, c = self.whole, self.whole.total[:, 0]
        self.description = solve.describe(whole.sample, self.variables, c, c)
        dataset = rows.dataset
        has_f_test = (
            not whole.transforms_response
            and self.schedule.alpha == 0
            and dataset.groups is None
            and dataset.strata is None
            and (dataset.weights is None or dataset.copies is not None)
            and all(variable.shape != Shape.monotone for variable in self.variables)
        )
        self.ranks = term_ranks(rows, [v.term for v in self.variables]) if has_f_test else None
        self.units = None if has_f_test or whole.total.shape[1] > 1 else nulls.exchangeable(rows)

    def _test(self, j: int, lost: float) -> tuple[int, float, str]:
        if self.ranks is None:
            others = self.variables[:j] + self.variables[j + 1 :]
            return self.description.df[j], self._permutation_p(j, others), "permutation"
        df, residual_df = self.ranks[0][j], self.rows.design.n_samples - self.ranks[1] - 1
        p_value = np.nan if residual_df <= 0 else 1.0
        if df > 0 and residual_df > 0:
            noise = max(self.whole.losses[0] / residual_df, 1e-300)
            p_value = fdtrc(df, residual_df, lost / df / noise)
        return df, p_value, "F"

    @cached_property
    def _reduced_schedule(self) -> Schedule:
        """Unpenalised where the rows allow, or the residuals would hold what a penalty shrank."""
        is_tall = 2 * sum(self.description.most_df) < self.rows.design.n_samples
        return replace(self.schedule, alpha=0.0) if is_tall else self.schedule

    def _permutation_p(self, j: int, others: list[Variable]) -> float:
        rows, objective = self.units or self.rows, self.objective
        if self.units is not None and self.whole.transforms_response:
            design = replace(rows.design, role_variables={"y": self.variables[j]})
            prediction = _LEAST_SQUARES.fit(
                replace(self.rows, design=design),
                self.whole.sample,
                [others],
                self._reduced_schedule,
            )
            null = nulls.with_new_predictor(rows, self.variables[j], prediction)
        else:
            reduced, objective = self._refit(others, self._reduced_schedule), _LEAST_SQUARES
            null = nulls.with_new_residuals(rows, reduced, permutes=self.units is not None)
        schedule = replace(self.schedule, search="local", tol=max(self.schedule.tol, 1e-7))

        def statistic(table: nulls.Table) -> float:
            without, with_it = table.hidden_variance, table.hidden_variance
            for own in table.outputs:
                sample = own.sample(exact=schedule.is_exact)
                small, full = (
                    objective.fit(own, sample, [v], schedule) for v in (others, self.variables)
                )
                variance = full.unit**2
                without, with_it = (
                    without + variance * small.losses[0],
                    with_it + variance * full.losses[0],
                )
            return (without - with_it) / max(with_it, 1e-12)

        threshold = statistic(null.observed) - 1e-9 * min(1, 1e4 / rows.design.n_samples)
        random = np.random.default_rng([self.seed, j])
        draws = (statistic(null.draw(random)) for _ in count())
        return nulls.sequential_p(draws, threshold, self.n_permutations)


class _LikelihoodTester(_Tester):
    def __init__(self, recipe: Recipe, rows: MemoryRows, n_permutations: int, seed: int) -> None:
        super().__init__(recipe, rows, n_permutations, seed)
        self.tests = LikelihoodTests(cast(LikelihoodSolution, self.whole), rows)

    def _test(self, j: int, lost: float) -> tuple[int, float, str]:
        return self.tests.test(j, self.n_permutations, np.random.default_rng([self.seed, j]))


_TESTERS: dict[type[Objective], type[_Tester]] = {
    SquaredError: _LeastSquaresTester,
    OptimalScoring: _LeastSquaresTester,
    Likelihood: _LikelihoodTester,
}
