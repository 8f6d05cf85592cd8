"""The terms and constraints of a model, chosen from summaries of the columns alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nostra._core import design as core
from nostra._core import solve
from nostra.data.categories import run_searches
from nostra.data.columns import Column, Labels
from nostra.data.summary import Summary
from nostra.data.table import some
from nostra.regression.levels import Level, MonotoneSpline, Nominal, Numeric, Ordinal
from nostra.regression.notation import Stage
from nostra.regression.rules import Rule
from nostra.regression.terms import CoreCurve, Term, basis_key, make_term

_DIRECTIONS = {None: solve.EITHER_DIRECTION, "increasing": 1, "decreasing": -1}


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns the columns of a table, with the response last, into the arrays that the core reads."""

    terms: list[Term]
    modes: dict[int, Any]  # by column, where missing values are imputed

    def layout(self) -> core.Layout:
        return core.Layout([term.basis() for term in self.terms])

    def arrays(self, columns: Sequence[Column]) -> list[np.ndarray]:
        filled = {j: _fill(columns[j], mode) for j, mode in self.modes.items()}
        inputs = [t.read(filled.get(t.column) or columns[t.column]) for t in self.terms]
        return run_searches(inputs)[0]


@dataclass(frozen=True, eq=False)
class PlannedComponent:
    levels: list[Level]
    variables: list[solve.Variable]
    n_sweeps: int | None


@dataclass(frozen=True, eq=False)
class Plan:
    summaries: list[Summary]  # of the predictors, then the response
    encoder: Encoder
    components: list[PlannedComponent]
    response_level: Level
    response: solve.Variable

    @property
    def terms(self) -> list[Term]:
        return self.encoder.terms

    @property
    def n_predictors(self) -> int:
        return len(self.summaries) - 1

    @property
    def n_samples(self) -> float:
        return self.summaries[-1].present

    @property
    def has_numeric_response(self) -> bool:
        return isinstance(self.response_level, Numeric) and self.summaries[-1].labels is None

    def schedule(
        self,
        components: Sequence[PlannedComponent] | None = None,
        *,
        alpha: float = 0.0,
        l1_ratio: float = 1.0,
        learning_rate: float = 1.0,
        search: str = "auto",
        tol: float = 1e-10,
        max_iter: int = 10_000,
    ) -> solve.Schedule:
        stages = [(c.variables, c.n_sweeps) for c in components or self.components]
        lasso, ridge = alpha * l1_ratio, alpha * (1 - l1_ratio)
        return solve.Schedule(
            self.response, stages, lasso, ridge, learning_rate, solve.Search[search], tol, max_iter
        )

    def subset(self, predictors: Sequence[int]) -> tuple["Plan", list[int]]:
        """The plan for these predictors alone, and the terms that it keeps."""
        columns = {old: new for new, old in enumerate([*predictors, self.n_predictors])}
        kept = [k for k, term in enumerate(self.terms) if term.column in columns]
        places = {old: new for new, old in enumerate(kept)}

        def moved(variable: solve.Variable) -> solve.Variable:
            return solve.Variable(places[variable.term], variable.shape, variable.direction)

        terms = [replace(self.terms[k], column=columns[self.terms[k].column]) for k in kept]
        modes = {columns[j]: mode for j, mode in self.encoder.modes.items() if j in columns}
        components = [
            PlannedComponent(
                [c.levels[j] for j in predictors],
                [moved(c.variables[j]) for j in predictors],
                c.n_sweeps,
            )
            for c in self.components
        ]
        summaries = [self.summaries[j] for j in columns]
        encoder = Encoder(terms, modes)
        return Plan(summaries, encoder, components, self.response_level, moved(self.response)), kept


def wanted_quantiles(stages: Sequence[Stage], response: Rule, missing: str) -> list[Any]:
    """Per column, with the response last, the quantiles to summarise; None for every value."""
    wanted: list[Any] = []
    for rules in zip(*(stage.rules for stage in stages), strict=True):
        asked = {rule.probabilities for rule in rules}
        needs_all = None in asked or missing == "mode"
        wanted.append(None if needs_all else [p for each in asked for p in each or ()])
    return [*wanted, response.probabilities]


def make_plan(
    summaries: list[Summary], stages: Sequence[Stage], response: Rule, missing: str
) -> Plan:
    if isinstance(response.level, Numeric) and summaries[-1].is_boolean:
        summaries = [*summaries[:-1], summaries[-1].as_numbers()]
    _check_response(summaries[-1], response.level)
    filled, modes = list(summaries), {}
    for j, summary in enumerate(summaries[:-1] if missing == "mode" else []):
        filled[j], mode = summary.with_missing_at_mode()
        if mode is not None:
            modes[j] = mode

    terms: list[Term] = []
    places: dict[Any, int] = {}
    chosen: dict[tuple[int, Rule], tuple[Level, solve.Variable]] = {}

    def choose(column: int, rule: Rule) -> tuple[Level, solve.Variable]:
        if (known := chosen.get((column, rule))) is None:
            level = rule.choose(filled[column])
            place = places.setdefault((column, basis_key(level)), len(terms))
            if place == len(terms):
                terms.append(make_term(column, filled[column], level))
            known = chosen[column, rule] = level, variable_at(place, level)
        return known

    components = []
    for stage in stages:
        levels, variables = zip(*map(choose, range(len(stage.rules)), stage.rules), strict=True)
        components.append(PlannedComponent(list(levels), list(variables), stage.n_sweeps))
    response_level, response_variable = choose(len(summaries) - 1, response)
    return Plan(summaries, Encoder(terms, modes), components, response_level, response_variable)


def variable_at(term: int, level: Level) -> solve.Variable:
    if isinstance(level, Ordinal | MonotoneSpline):
        return solve.Variable(term, solve.Shape.monotone, _DIRECTIONS[level.direction])
    shape = solve.Shape.linear if isinstance(level, Numeric) else solve.Shape.free
    return solve.Variable(term, shape, 0)


def sum_curves(
    curves: Sequence[CoreCurve], arrays: Sequence[np.ndarray], outputs: Sequence[int] | None = None
) -> np.ndarray:
    """Curves from the core on an encoder's arrays: their sum, or a sum for each output."""
    places = outputs or [0] * len(curves)
    arguments = [(arrays[k], (*curve, [], []), places[k]) for k, curve in enumerate(curves)]
    values = core.evaluate_curves(arguments, len(arrays[0]), max(places) + 1)[0]
    return values if outputs else values[:, 0]


def _check_response(summary: Summary, level: Level) -> None:
    if np.count_nonzero(summary.weights) < 2:
        reason = "there is only 1 sample" if summary.present <= 1 else "it has one class or value"
        raise ValueError(f"The response {summary.name!r} is constant: {reason}.")
    is_unordered = not (summary.ordered or summary.is_boolean or getattr(level, "order", None))
    if is_unordered and not isinstance(level, Nominal):
        raise ValueError(
            f"The response {summary.name!r} holds labels with no order "
            f"({some(summary.occurring(), 3)}). Convert them to numbers, or use "
            "response=Ordinal(order=[...]), response='nominal' or OptimalScalingClassifier."
        )


def _fill(column: Column, value: Any) -> Column:
    missing = column.is_missing()
    if not missing.any():
        return column
    if isinstance(column, Labels):
        labels = column.categories if value in column.categories else [*column.categories, value]
        codes = np.where(missing, np.int32(labels.index(value)), column.codes)
        return replace(column, codes=codes, categories=labels)
    if isinstance(value, str):  # a part of a text column that is all missing
        return _fill(column.as_labels(), value)
    return replace(column, values=np.where(missing, np.float64(value), column.values))
