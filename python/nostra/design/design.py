"""The design of a model: each column's level and basis, chosen from summaries of the columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from nostra._core.solve import Variable
from nostra.data.columns import Column, Labels, Numbers
from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.design.encoder import ColumnKey, Encoder, Term
from nostra.levels.categorical import Nominal
from nostra.levels.level import Level
from nostra.levels.rules import Rule
from nostra.scaling.curves import Curve, Surface, curve_on
from nostra.scaling.pair_basis import PairBasis

AnyCurve = TypeVar("AnyCurve", bound=Curve)


def pair_name(first: Hashable, second: Hashable) -> str:
    return f"{first}:{second}"


@dataclass(frozen=True, eq=False)
class Design:
    """The terms of a model, and the variables that the solvers make of them.

    Each component has a level and a variable for every predictor. Components whose levels differ
    only in their constraint share a term. Other columns that the objective wants as terms go by
    their roles. Each pair has a level and a variable too, after those of the predictors.
    """

    header: Header
    summaries: dict[ColumnKey, Summary]
    encoder: Encoder
    levels: list[list[Level]]  # components by predictors
    variables: list[list[Variable]]  # likewise
    role_levels: dict[str, Level]
    role_variables: dict[str, Variable]
    # By its columns, each pair's axes with the weight of the rows in each cell.
    pairs: dict[tuple[int, int], Surface] = field(default_factory=dict)

    @property
    def terms(self) -> list[Term]:
        return self.encoder.terms

    @property
    def n_predictors(self) -> int:
        return len(self.header.names)

    @cached_property
    def variable_columns(self) -> list[tuple[int, ...]]:
        """The columns of each of a component's variables: one predictor, or a pair."""
        return [*((j,) for j in range(self.n_predictors)), *self.pairs]

    @cached_property
    def term_header(self) -> Header:
        """The name of each of a component's variables."""
        names = self.header.names
        pairs = [pair_name(names[a], names[b]) for a, b in self.pairs]
        return Header([*names, *pairs], self.header.named) if pairs else self.header

    @cached_property
    def n_samples(self) -> float:
        """The number of rows or, under frequency weights, of the copies that they stand for."""
        return float(round(self.summaries[0].present + self.summaries[0].missing))

    @cached_property
    def terms_by_predictor(self) -> list[list[int]]:
        """For each predictor and pair, the positions of the terms that its variables use."""
        return [sorted({v.term for v in own}) for own in zip(*self.variables, strict=True)]

    @cached_property
    def predictor_terms(self) -> list[int]:
        return [k for k, term in enumerate(self.terms) if term.is_predictor]

    @cached_property
    def row_cost(self) -> int:
        return sum(term.basis.row_cost for term in self.terms)

    @cached_property
    def follows_range(self) -> bool:
        """Whether a fit to some of the rows has other bases than a fit to all."""
        return any(term.basis.follows_range for term in self.terms)

    def with_role(self, role: str, level: Level, term: Term) -> "Design":
        """The design with another level and basis for the column in this role."""
        place, terms = self.role_variables[role].term, list(self.terms)
        terms[place] = term
        return replace(
            self,
            encoder=replace(self.encoder, terms=terms),
            role_levels=self.role_levels | {role: level},
            role_variables=self.role_variables | {role: level.variable(place)},
        )

    def with_pairs(self, bases: Mapping[tuple[int, int], PairBasis]) -> "Design":
        """The design with a term for each of these pairs of predictors, in every component."""
        terms, level = [*self.terms, *map(Term, bases, bases.values())], Nominal()
        variables = [level.variable(k) for k in range(len(self.terms), len(terms))]
        return replace(
            self,
            encoder=replace(self.encoder, terms=terms),
            levels=[own + [level] * len(bases) for own in self.levels],
            variables=[own + variables for own in self.variables],
            pairs=self.pairs | {columns: basis.counts for columns, basis in bases.items()},
        )

    def with_imputation(self, key: ColumnKey, curve: AnyCurve) -> AnyCurve:
        """A column's curve, in which missing values that are imputed take the mode's value."""
        if (mode := self.encoder.modes.get(key)) is None:
            return curve
        column: Column = Labels("", np.zeros(1, np.int8), [mode])
        if self.summaries[key].labels is None:
            column = Numbers("", np.array([mode]))
        return replace(curve, missing=float(curve_on(curve, column)[0]))

    def variables_within(self, predictors: Sequence[int]) -> list[int]:
        """The positions of the variables of these predictors, and then of the pairs among them."""
        pairs = enumerate(self.pairs, self.n_predictors)
        return [*predictors, *(j for j, columns in pairs if set(columns) <= set(predictors))]

    def subset(self, predictors: Sequence[int]) -> tuple["Design", list[int]]:
        """The design of these predictors and their pairs, and the positions of its terms."""
        within = self.variables_within(predictors)
        keys: dict[ColumnKey, ColumnKey] = {old: new for new, old in enumerate(predictors)}
        keys |= {key: key for key in self.summaries if isinstance(key, str)}
        kept = [k for k, term in enumerate(self.terms) if keys.keys() >= set(term.columns)]
        places = {old: new for new, old in enumerate(kept)}

        def moved(variable: Variable) -> Variable:
            return Variable(places[variable.term], variable.shape, variable.direction)

        terms = [
            Term(tuple(keys[c] for c in self.terms[k].columns), self.terms[k].basis) for k in kept
        ]
        modes = {keys[key]: mode for key, mode in self.encoder.modes.items() if key in keys}
        design = Design(
            Header([self.header.names[j] for j in predictors], self.header.named),
            {new: self.summaries[old] for old, new in keys.items()},
            Encoder(terms, modes),
            [[levels[j] for j in within] for levels in self.levels],
            [[moved(variables[j]) for j in within] for variables in self.variables],
            self.role_levels,
            {role: moved(variable) for role, variable in self.role_variables.items()},
            {
                (predictors.index(a), predictors.index(b)): counts
                for (a, b), counts in self.pairs.items()
                if a in keys and b in keys
            },
        )
        return design, kept


def wanted_quantiles(
    rules: Sequence[Sequence[Rule]], roles: Mapping[str, Rule], missing: str
) -> dict[ColumnKey, Sequence[float] | None]:
    """Per column, the quantiles that its summary must have. None asks for every value."""
    wanted: dict[ColumnKey, Sequence[float] | None] = {}
    for j, own in enumerate(zip(*rules, strict=True)):
        asked = {rule.probabilities for rule in own}
        needs_all = None in asked or missing == "mode"
        wanted[j] = None if needs_all else [p for each in asked for p in each or ()]
    wanted.update((role, rule.probabilities) for role, rule in roles.items())
    return wanted


def make_design(
    header: Header,
    summaries: dict[ColumnKey, Summary],
    rules: Sequence[Sequence[Rule]],
    roles: Mapping[str, Rule],
    missing: str,
) -> Design:
    """Apply the rules: a list for each component's predictors, and one rule for each role."""
    summaries = summaries | {role: rule.interpret(summaries[role]) for role, rule in roles.items()}
    role_levels = {role: rule.choose(summaries[role]) for role, rule in roles.items()}
    filled, modes = dict(summaries), dict[ColumnKey, Any]()
    for j in range(len(header.names)) if missing == "mode" else ():
        filled[j], mode = summaries[j].with_missing_at_mode(
            [code for own in rules for code in own[j].level.special]
        )
        if mode is not None:
            modes[j] = mode

    beside = [summary for key, summary in summaries.items() if isinstance(key, str)]
    terms: list[Term] = []
    places: dict[tuple[ColumnKey, Hashable], int] = {}
    chosen: dict[tuple[int, Rule], tuple[Level, Variable]] = {}

    def variable_for(key: ColumnKey, level: Level) -> Variable:
        place = places.setdefault((key, level.basis_key), len(terms))
        if place == len(terms):
            terms.append(Term((key,), level.basis(filled[key])))
        return level.variable(place)

    def choose(j: int, rule: Rule) -> tuple[Level, Variable]:
        if (known := chosen.get((j, rule))) is None:
            level = rule.guarded(rule.choose(filled[j]), filled[j], beside)
            known = chosen[j, rule] = level, variable_for(j, level)
        return known

    components = [[choose(j, rule) for j, rule in enumerate(own)] for own in rules]
    role_variables = {role: variable_for(role, level) for role, level in role_levels.items()}
    levels = [[level for level, _ in own] for own in components]
    variables = [[variable for _, variable in own] for own in components]
    encoder = Encoder(terms, modes)
    return Design(header, summaries, encoder, levels, variables, role_levels, role_variables)
