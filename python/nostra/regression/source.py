"""Where a fit gets its summaries and samples: the interface, and its form for rows in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from nostra._core import design as core
from nostra._core import solve
from nostra.data.columns import Column, Labels, Numbers
from nostra.data.inspection import inspect_column
from nostra.data.summary import Summary, summarise
from nostra.data.table import Header, read_table
from nostra.data.vectors import are_counts, read_groups, read_response, read_weights, refuse_missing
from nostra.regression.calibration import ScoreSummary, summarise_scores
from nostra.regression.folds import Split, is_partition, make_splits, other_folds
from nostra.regression.notation import Stage
from nostra.regression.plan import Plan, make_plan, sum_curves, wanted_quantiles
from nostra.regression.rules import Named, Rule
from nostra.regression.terms import CoreCurve, SplineTerm, core_curves
from nostra.runtime.memory import check_memory

# Beyond this many coefficients, cross-products are kept only where the rows are not at hand.
MOST_CROSS_PRODUCTS = 4096

Fold = Callable[[], tuple[core.Sample, core.Sample]]  # builds the training and held-out samples


class Source(ABC):
    """A table with its response and weights."""

    header: Header

    def prepare(self, stages: Sequence[Stage], response: Rule, missing: str) -> "Problem":
        summaries = self._summarise(wanted_quantiles(stages, response, missing))
        rules = [*stages[0].rules, response]
        summaries = [rule.interpret(own) for rule, own in zip(rules, summaries, strict=True)]
        plan = make_plan(summaries, stages, response, missing)
        for j, rule in enumerate(rules):
            inspect_column(summaries[j], self._numbers(j), is_named=isinstance(rule, Named))
        return self._problem(plan)

    @abstractmethod
    def _summarise(self, probabilities: list[Any]) -> list[Summary]: ...

    def _numbers(self, column: int) -> np.ndarray | None:
        return None

    @abstractmethod
    def _problem(self, plan: Plan) -> "Problem": ...


class Problem(ABC):
    """A source under a plan: what the solvers draw on."""

    plan: Plan

    @abstractmethod
    def sample(self, *, exact: bool) -> core.Sample:
        """All the rows. `exact` tells that an unpenalised fit will run to convergence on them."""

    @abstractmethod
    def folds(self, cv: Any, seed: int, *, own_ranges: bool) -> tuple[core.Sample, list[Fold]]:
        """All the rows, and each fold. With `own_ranges`, a fold's splines span its own rows."""

    @abstractmethod
    def score_summary(self, curves: list[CoreCurve]) -> ScoreSummary:
        """The response against the sum of these curves, one for each term of a predictor."""

    def factor(self, sample: core.Sample, terms: list[int], c: np.ndarray) -> np.ndarray | None:
        """An F whose F'F holds the covariances of these terms, if F is the smaller."""
        return None


@dataclass(frozen=True, eq=False)
class TableSource(Source):
    """Rows in memory, all with positive weight."""

    header: Header
    columns: list[Column]  # the predictors, then the response
    weights: np.ndarray | None
    groups: Labels | None
    kept: np.ndarray | None  # a mask over the user's rows, if any were left out
    given: list[Column]  # the columns with all the user's rows

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        missing: str,
        like: Header | None = None,
    ) -> "TableSource":
        table = read_table(X, like)
        columns = [*table.columns, read_response(y, table)]
        source = cls.of(
            table.header,
            columns,
            read_weights(sample_weight, table),
            read_groups(groups, table),
            missing,
        )
        refuse_empty(len(source.columns[0]), missing)
        if source.weights is None or are_counts(source.weights):
            return source
        relative = source.weights / source.weights.max()
        return replace(source, weights=relative / relative.mean())

    @classmethod
    def of(
        cls,
        header: Header,
        columns: list[Column],
        weights: np.ndarray | None,
        groups: Labels | None,
        missing: str,
    ) -> "TableSource":
        """Leave out the rows with weight 0 and, if `missing` is "listwise", the incomplete ones."""
        given, kept = columns, None if weights is None else weights > 0
        if missing == "listwise":
            complete = ~np.logical_or.reduce([column.is_missing() for column in columns[:-1]])
            kept = complete if kept is None else kept & complete
        if kept is None or kept.all():
            kept = None
        else:
            columns = [column.take(kept) for column in columns]
            weights = None if weights is None else weights[kept]
            groups = None if groups is None else groups.take(kept)
        refuse_missing(columns[-1], "y")
        return cls(header, columns, weights, groups, kept, given)

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    def _summarise(self, probabilities: list[Any]) -> list[Summary]:
        return summarise(self.columns, probabilities, self.weights)

    def _numbers(self, column: int) -> np.ndarray | None:
        own = self.given[column]
        return own.values if isinstance(own, Numbers) and len(self.columns) > 2 else None

    def _problem(self, plan: Plan) -> "TableProblem":
        return TableProblem(self, plan, plan.encoder.arrays(self.columns), self.weights)


def refuse_empty(n_rows: float, missing: str) -> None:
    if n_rows == 0:
        cause = "the sample weights are all zero"
        if missing == "listwise":
            cause = f"missing='listwise' drops every row, or {cause}"
        raise ValueError(f"No row is left to fit: {cause}.")


@dataclass(frozen=True, eq=False)
class TableProblem(Problem):
    """Every resample is this problem under other row weights."""

    source: TableSource
    plan: Plan
    arrays: list[np.ndarray]  # one per term
    weights: np.ndarray | None
    is_resample: bool = False

    @cached_property
    def layout(self) -> core.Layout:
        return self.plan.encoder.layout()

    @cached_property
    def design(self) -> core.Design:
        return core.Design(self.layout, self.arrays, [len(self.arrays) - 1])

    @cached_property
    def _row_cost(self) -> int:
        return sum(term.row_cost for term in self.plan.terms)

    @cached_property
    def _has_splines(self) -> bool:
        return any(isinstance(term, SplineTerm) for term in self.plan.terms)

    def reweighted(self, weights: np.ndarray) -> "TableProblem":
        resample = replace(self, weights=weights, is_resample=True)
        shared = ("layout", "design", "_row_cost", "_has_splines")
        vars(resample).update({name: getattr(self, name) for name in shared})
        return resample

    def with_array(self, term: int, values: np.ndarray) -> "TableProblem":
        """The same problem with other values in one term."""
        arrays = list(self.arrays)
        arrays[term] = values
        changed = replace(self, arrays=arrays)
        vars(changed).update(layout=self.layout, _row_cost=self._row_cost)
        return changed

    def residuals(self, sample: core.Sample, c: np.ndarray) -> np.ndarray:
        """In every row, from coefficients that include the response's with its sign reversed."""
        return -sum_curves(core_curves(sample, range(len(self.arrays)), c), self.arrays)

    def subset(self, predictors: Sequence[int]) -> "TableProblem":
        plan, kept = self.plan.subset(predictors)
        return replace(self, plan=plan, arrays=[self.arrays[k] for k in kept])

    def keeps_rows(self, n_rows: int, *, exact: bool) -> bool:
        """Whether sweeping the rows is cheaper than sweeping the cross-products."""
        size, row_work = self.layout.size, n_rows * self._row_cost
        if exact and size <= solve.MOST_DIRECT:
            return False
        if size <= MOST_CROSS_PRODUCTS and size**2 <= row_work:
            return False
        check_memory(4 * row_work, "This fit", "Use fewer rows, or bin the finest predictors.")
        return True

    def sample(self, *, exact: bool) -> core.Sample:
        design = self._design_for(self.weights) if self.is_resample else self.design
        return design.sample(self.weights, self.keeps_rows(self.source.n_rows, exact=exact))

    def split_samples(
        self, split: Split, *, exact: bool, own_ranges: bool = True
    ) -> tuple[core.Sample, core.Sample]:
        train, test = split.weights(self.source.n_rows, self.weights)
        design = self._design_for(train) if own_ranges else self.design
        return (
            design.sample(train, self.keeps_rows(len(split.train), exact=exact)),
            design.sample(test, self.keeps_rows(len(split.test), exact=False)),
        )

    def folds(self, cv: Any, seed: int, *, own_ranges: bool) -> tuple[core.Sample, list[Fold]]:
        n_rows = self.source.n_rows
        splits = list(make_splits(cv, seed, self.source, self.weights))
        shares_bases = not (own_ranges and self._has_splines)
        has_tall_folds = not self.keeps_rows(n_rows // len(splits), exact=False)
        if shares_bases and has_tall_folds and is_partition(splits, n_rows):
            cells = [self.design.cross_products(s.weights(n_rows, self.weights)[1]) for s in splits]
            return other_folds(self.layout, cells)
        build = partial(self.split_samples, exact=False, own_ranges=own_ranges)
        whole = self if own_ranges else replace(self, is_resample=False)  # on the folds' bases
        return whole.sample(exact=False), [partial(build, split) for split in splits]

    def score_summary(self, curves: list[CoreCurve]) -> ScoreSummary:
        y = self.source.columns[-1].as_numbers().values
        return summarise_scores(
            sum_curves(curves, self.arrays), y, self.weights, self.plan.n_samples
        )

    def factor(self, sample: core.Sample, terms: list[int], c: np.ndarray) -> np.ndarray | None:
        if len(terms) < self.source.n_rows:
            return None
        values = sum_curves(
            core_curves(sample, terms, c), [self.arrays[k] for k in terms], range(len(terms))
        )
        weights = np.ones(len(values)) if self.weights is None else self.weights
        return values * np.sqrt(weights / weights.sum())[:, None]

    def _design_for(self, weights: np.ndarray | None) -> core.Design:
        return self.design.restricted(weights) if self._has_splines else self.design
