"""The recipes of the estimators whose components the data choose."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from nostra._core.boost import Detail
from nostra._core.design import Sample
from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.design.pairs import read_pairs
from nostra.design.rows import EncodedRows, Fold
from nostra.design.strata import stratified_weights
from nostra.fitting.recipe import Recipe
from nostra.levels.level import Level
from nostra.levels.rules import Rule, rules_for
from nostra.levels.splines import Flexible
from nostra.objectives.boosting.least_squares import BoostedLeastSquares
from nostra.objectives.boosting.likelihood import BoostedLikelihood
from nostra.objectives.boosting.pairs import PairRequest, find_pairs
from nostra.objectives.likelihood import Likelihood
from nostra.objectives.solution import Solution
from nostra.runtime.parameters import check_choice, check_integer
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


@dataclass(frozen=True, kw_only=True)
class Boosting(Recipe, ABC):
    """Boosts an additive model, and then any pairs on top of it."""

    interactions: Any
    detail: str

    def __post_init__(self) -> None:
        check_choice("detail", self.detail, ["fine", "smooth"])

    @property
    def is_one_converged_component(self) -> bool:
        return False

    def rules(self, header: Header) -> list[list[Rule]]:
        self._pair_request(header)  # a bad one is refused before any work
        points = min(max(_ALL_POINTS // len(header.names), _FEWEST_POINTS), _MOST_POINTS)
        rules = rules_for(self.levels[0], header, _Unrestricted(Flexible()))
        budgeted = {
            rule: replace(rule, level=rule.level.with_budget(points)) for rule in set(rules)
        }
        return [[budgeted[rule] for rule in rules]]

    def solve(self, rows: EncodedRows) -> Solution:
        request, block = self._pair_request(rows.design.header), rows.only_block()
        if request and block is None:
            raise ValueError(
                "Boosted pairs need the rows in memory, since each of their thousands of steps "
                "reads every row. Use interactions=0, fit a sample of the rows in memory, or state "
                "the pairs in OptimalScalingRegressor, OptimalScalingLogit or OptimalScalingGLM."
            )
        detail = Detail[self.detail]
        whole, folds = rows.folds(self.cv, self.seed, own_ranges=False)
        with progress(None, "Rounds of sweeps") as advance:
            additive = self._additive(rows, whole, folds, detail, advance)
            if request is None or block is None:
                return additive
            start = additive.start_of_pairs(block)
            pairs = find_pairs(additive, block, additive.folds, start, request, detail, advance)
        return additive if pairs is None else additive.with_pairs(pairs)

    @abstractmethod
    def _additive(
        self,
        rows: EncodedRows,
        whole: Sample,
        folds: list[Fold],
        detail: Detail,
        report: Callable[[], object],
    ) -> BoostedLeastSquares | BoostedLikelihood: ...

    def _pair_request(self, header: Header) -> PairRequest | None:
        given = self.interactions
        if isinstance(given, str):
            check_choice("interactions", given, ["auto"])
            return PairRequest(most=len(header.names) ** 2)
        if isinstance(given, Integral):
            most = check_integer("interactions", given, 0)
            return PairRequest(most=min(most, len(header.names) ** 2)) if most else None
        stated = read_pairs(given, header)
        return PairRequest(stated) if stated else None


class LeastSquaresBoosting(Boosting):
    def _additive(
        self,
        rows: EncodedRows,
        whole: Sample,
        folds: list[Fold],
        detail: Detail,
        report: Callable[[], object],
    ) -> BoostedLeastSquares:
        return BoostedLeastSquares.fit(rows, whole, folds, detail, report)


@dataclass(frozen=True, kw_only=True)
class LikelihoodBoosting(Boosting):
    objective: Likelihood

    def _additive(
        self,
        rows: EncodedRows,
        whole: Sample,
        folds: list[Fold],
        detail: Detail,
        report: Callable[[], object],
    ) -> BoostedLikelihood:
        outcome = self.objective.family.outcome(rows.design, whole)
        if isinstance(self.cv, Integral) and not outcome.has_dispersion:
            # Scoring makes its own samples, so a fold needs only its weights.
            weights = stratified_weights(rows, len(folds), self.seed)
            folds = [
                folds[0]._replace(held_out_weights=w, trained_on=None) for w in weights
            ] or folds
        return BoostedLikelihood.fit(rows, whole, folds, self.objective, outcome, detail, report)
