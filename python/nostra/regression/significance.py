"""Tests of each predictor, by the fit that is lost without it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from nostra._core import solve
from nostra.data.vectors import are_counts
from nostra.regression.levels import Numeric
from nostra.regression.notation import Stage
from nostra.regression.plan import Plan, PlannedComponent, sum_curves, variable_at
from nostra.regression.regressor import OneComponentRegressor
from nostra.regression.rules import Named, Rule, response_rule
from nostra.regression.solution import Solution
from nostra.regression.source import MOST_CROSS_PRODUCTS, TableProblem
from nostra.regression.terms import LineTerm, core_curves
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_integer, draw_seed
from nostra.runtime.threads import map_in_threads, threads

# Permuting stops at this many statistics as large as the observed one (Besag and Clifford's rule).
_ENOUGH_EXCEEDANCES = 30

_RUN = 8  # rows that exchange their values of a predictor

# The observed problem, and a way to draw others like it in which one predictor is idle.
Null = tuple[TableProblem, Callable[[np.random.Generator], TableProblem]]


def term_tests(
    model: OneComponentRegressor,
    X: Any,
    y: Any,
    n_permutations: int = 499,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Test each predictor by refitting the model without it.

    The F test is used where it is exact: with a numeric response, and no monotone level, penalty,
    groups or fractional weights. Otherwise the residuals of the model without the predictor are
    permuted, and both models refitted. With groups or fractional weights, each group's or row's
    residuals change sign at random instead. Failing those, a transformed response has the
    predictor permuted, among rows for which the other predictors expect much the same value.

    Parameters
    ----------
    model : OptimalScalingRegressor or OptimalScalingRegressorCV
        Its settings are used and, if it is fitted, only its columns of X.
    n_permutations : int
        The most per predictor. The least p-value is 1 / (n_permutations + 1).

    Returns
    -------
    DataFrame
        Per predictor: `r2_loss` without it, its `df`, `p_value` and `test`; and `r2_gain_if_free`,
        with a monotone constraint lifted or a line replaced by the automatic level.
    """
    if not isinstance(model, OneComponentRegressor):
        raise TypeError(f"term_tests takes an OptimalScalingRegressor; got {type(model).__name__}.")
    check_integer("n_permutations", n_permutations, 1)
    with threads(n_jobs):
        source = model._read_again(X, y, sample_weight, groups)
        tester = _Tester(model, model._prepare(source), n_permutations, draw_seed(random_state))
        names = source.header.names
        rows = map_in_threads(
            tester.row, range(len(names)), total=len(names), n_jobs=None, description="Predictors"
        )
        columns = ["r2_loss", "df", "p_value", "test", "r2_gain_if_free"]
        return pd.DataFrame(list(rows), index=names, columns=columns)


class _Tester:
    def __init__(
        self, model: OneComponentRegressor, problem: TableProblem, n_permutations: int, seed: int
    ) -> None:
        self.model, self.problem = model, problem
        self.n_permutations, self.seed = n_permutations, seed
        self.whole: Solution = model._solve(problem)
        self.alpha = self.whole.attributes.get("alpha_", getattr(model, "alpha", 0.0))
        self.variables = problem.plan.components[0].variables
        sample, target = self.whole.sample, -self.whole.response
        self.description = solve.describe(sample, self.variables, self.whole.total, target)
        self.flips_signs = problem.source.groups is not None or not are_counts(problem.weights)
        self.is_exact = (
            problem.plan.response.shape == solve.Shape.linear
            and self.alpha == 0
            and not self.flips_signs
            and all(variable.shape != solve.Shape.monotone for variable in self.variables)
        )
        self.ranks = self._ranks() if self.is_exact else None
        self.freed = self._freed_problem()
        self.freed_sample = self.freed.sample(exact=self.alpha == 0)

    def row(self, j: int) -> tuple[float, int, float, str, float]:
        plan, loss = self.problem.plan, self.whole.losses[0]
        others = self.variables[:j] + self.variables[j + 1 :]
        reduced = solve.fit(self.whole.sample, self._schedule(plan, others))
        lost = max(reduced.losses[0] - loss, 0.0)
        if self.ranks is None:
            p_value = self._permutation_p(j, others)
            return lost, self.description.df[j], p_value, "permutation", self._gain(j)
        df, residual_df = self.ranks[-1] - self.ranks[j], plan.n_samples - self.ranks[-1] - 1
        p_value = np.nan if residual_df <= 0 else 1.0
        if df > 0 and residual_df > 0:
            p_value = fdtrc(df, residual_df, lost / df / max(loss / residual_df, 1e-300))
        return lost, df, p_value, "F", self._gain(j)

    def _schedule(
        self, plan: Plan, variables: list[solve.Variable], *, penalised: bool = True, **changes: Any
    ) -> solve.Schedule:
        components, alpha = [PlannedComponent([], variables, None)], self.alpha * penalised
        return self.model._schedule(plan, alpha, components=components, **changes)

    def _ranks(self) -> list[int]:
        """The number of parameters without each predictor and, last, with all of them."""
        own = self.description.most_df
        independent = [sum(own) - df for df in own] + [sum(own)]
        layout = self.problem.layout
        if layout.size > MOST_CROSS_PRODUCTS:
            return independent
        sums, _ = self.problem.design.cross_products(self.problem.weights)
        lengths = np.sqrt(np.where(sums.diagonal() > 1e-26 * sums[-1, -1], sums.diagonal(), np.inf))
        scaled, offsets = sums / np.outer(lengths, lengths), layout.offsets

        def rank_without(*terms: int) -> int:
            dropped = [i for k in terms for i in range(offsets[k], offsets[k + 1])]
            kept = np.delete(np.arange(len(sums)), dropped)
            return int(np.linalg.matrix_rank(scaled[np.ix_(kept, kept)], 1e-11, hermitian=True)) - 1

        response = self.problem.plan.response.term
        if (full := rank_without(response)) == independent[-1]:
            return independent
        return [rank_without(response, variable.term) for variable in self.variables] + [full]

    def _freed_problem(self) -> TableProblem:
        """A plan whose second component has each numeric column at its automatic level."""
        plan = self.problem.plan
        rules: list[Rule] = [Named(level) for level in plan.components[0].levels]
        is_line = [isinstance(plan.terms[variable.term], LineTerm) for variable in self.variables]
        if not any(is_line):
            return self.problem
        freed = [Rule() if line else rule for line, rule in zip(is_line, rules, strict=True)]
        response = response_rule(self.model.response)
        problem = self.problem.source.prepare(
            [Stage(rules), Stage(freed)], response, self.model.missing
        )
        assert isinstance(problem, TableProblem)
        return problem

    def _gain(self, j: int) -> float:
        if self.variables[j].shape == solve.Shape.free:
            return 0.0
        plan = self.freed.plan
        variables = list(plan.components[0].variables)
        variables[j] = solve.Variable(plan.components[-1].variables[j].term, solve.Shape.free, 0)
        fit = solve.fit(self.freed_sample, self._schedule(plan, variables))
        return max(self.whole.losses[0] - fit.losses[0], 0.0)

    def _permutation_p(self, j: int, others: list[solve.Variable]) -> float:
        if self.problem.plan.response.shape == solve.Shape.linear or self.flips_signs:
            observed, null = self._with_new_residuals(others)
        else:
            observed, null = self._with_new_predictor(j, others)
        schedules = [
            self._schedule(observed.plan, variables, search="local", tol=max(self.model.tol, 1e-7))
            for variables in (others, self.variables)
        ]

        def statistic(problem: TableProblem) -> float:
            sample = problem.sample(exact=self.alpha == 0)
            without, with_it = (solve.fit(sample, schedule).losses[0] for schedule in schedules)
            return (without - with_it) / max(with_it, 1e-12)

        threshold, exceedances = statistic(observed) - 1e-9, 0
        random = np.random.default_rng([self.seed, j])
        for count in range(1, self.n_permutations + 1):
            exceedances += statistic(null(random)) >= threshold
            if exceedances == _ENOUGH_EXCEEDANCES:
                return exceedances / count
        return (exceedances + 1) / (self.n_permutations + 1)

    def _reduced_fit(self, plan: Plan, others: list[solve.Variable]) -> solve.Fit:
        """Unpenalised where the rows allow, or the residuals would hold what a penalty shrank."""
        is_tall = 2 * sum(self.description.most_df) < plan.n_samples
        return solve.fit(self.whole.sample, self._schedule(plan, others, penalised=not is_tall))

    def _with_new_predictor(self, j: int, others: list[solve.Variable]) -> Null:
        """Shuffle predictor j within short runs of its prediction, to keep its correlations."""
        problem, sample, own = _with_copies(self.problem), self.whole.sample, self.variables[j]
        fit = self._reduced_fit(replace(problem.plan, response=own), others)
        curves = core_curves(sample, range(problem.plan.response.term), fit.components[0])
        expected = sum_curves(curves, problem.arrays).round(9)
        values, runs = problem.arrays[own.term], np.arange(len(expected)) // _RUN

        def draw(random: np.random.Generator) -> TableProblem:
            rows = np.lexsort((random.random(len(runs)), expected))
            shuffled = np.empty_like(values)
            shuffled[rows] = values[rows[np.argsort(runs + random.random(len(runs)))]]
            return problem.with_array(own.term, shuffled)

        return problem, draw

    def _with_new_residuals(self, others: list[solve.Variable]) -> Null:
        """Permute the reduced model's residuals, or turn their signs."""
        problem = self.problem if self.flips_signs else _with_copies(self.problem)
        sample, last = self.whole.sample, problem.plan.response.term
        reduced = self._reduced_fit(problem.plan, others)
        residuals = problem.residuals(sample, reduced.total)
        fitted = sum_curves(core_curves(sample, range(last), reduced.components[0]), problem.arrays)
        plan = problem.plan
        line = LineTerm(plan.n_predictors, False, 0.0, 1.0)
        encoder = replace(plan.encoder, terms=[*plan.terms[:-1], line])
        plan = replace(plan, encoder=encoder, response=variable_at(last, Numeric()))
        observed = replace(problem, plan=plan, arrays=[*problem.arrays[:-1], fitted + residuals])
        groups = problem.source.groups
        units = np.arange(len(residuals)) if groups is None else groups.codes

        def draw(random: np.random.Generator) -> TableProblem:
            if self.flips_signs:
                noise = residuals * random.choice([-1.0, 1.0], int(units.max()) + 1)[units]
            else:
                noise = random.permutation(residuals)
            return observed.with_array(last, fitted + noise)

        return observed, draw


def _with_copies(problem: TableProblem) -> TableProblem:
    """Whole weights written out as repeated rows, which are what is exchangeable."""
    if problem.weights is None:
        return problem
    advice = "If the weights are not counts of rows, divide them by their mean."
    needed = 64.0 * problem.weights.sum() * len(problem.arrays)
    check_memory(needed, "Permuting the weighted rows", advice)
    rows = np.repeat(np.arange(len(problem.weights)), problem.weights.astype(np.intp))
    columns = [column.take(rows) for column in problem.source.columns]
    source = replace(problem.source, columns=columns, weights=None, kept=None)
    return TableProblem(source, problem.plan, [array[rows] for array in problem.arrays], None)
