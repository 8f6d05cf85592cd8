"""Rules: from what the user asked for, and what a column holds, to that column's level."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Self

from nostra.data import suspects
from nostra.data.messages import some
from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.levels.categorical import Nominal, Ordinal
from nostra.levels.level import Level
from nostra.levels.numeric import Numeric
from nostra.levels.splines import MonotoneSpline, Spline
from nostra.scaling.knots import (
    commonest_of_most_rows,
    limits_of_the_bulk,
    looks_like_counts,
    reach,
)

_NOMINAL, _ORDINAL, _SPLINE = Nominal(), Ordinal(), Spline()
_LONG_TAIL = 15  # interquartile ranges
_COUNTS = Nominal(interpolate=True)

NAMED_LEVELS: dict[str, Level] = {
    "numeric": Numeric(),
    "nominal": Nominal(),
    "ordinal": Ordinal(),
    "spline": Spline(),
    "monotone": MonotoneSpline(),
}


def as_level(level: Any, parameter: str) -> Level:
    """A level itself, or the default level of that name."""
    if isinstance(level, Level):
        return level
    if isinstance(level, str) and level in NAMED_LEVELS:
        return NAMED_LEVELS[level]
    raise (ValueError if isinstance(level, str) else TypeError)(
        f"{parameter} must be a level, such as Spline(), or one of "
        f"{', '.join(map(repr, NAMED_LEVELS))}; got {level!r}."
    )


@dataclass(frozen=True)
class Rule:
    """The automatic choice, which assumes no order or shape that the data do not declare.

    `level` is what a column of many numbers gets. Subclasses are the other ways to ask for one.
    """

    level: Level = _SPLINE

    is_named: ClassVar[bool] = False  # whether the user asked for this very column's level

    @cached_property
    def probabilities(self) -> tuple[float, ...] | None:
        return self.level.probabilities

    @property
    def special_codes(self) -> Sequence[Any] | None:
        """The codes that are set apart; None if the column cannot have any."""
        return self.level.special if self.level.takes_labels else None

    def interpret(self, summary: Summary) -> Summary:
        """The column as every level of the model will see it."""
        return summary

    def choose(self, summary: Summary) -> Level:
        if not summary.without(self.level.special).weights.any():
            return _NOMINAL
        return self._for_numbers(summary) if summary.labels is None else self._for_labels(summary)

    def _for_numbers(self, summary: Summary) -> Level:
        if summary.has_few_values:
            is_coded = summary.present >= (5 - 1e-9) * len(summary.values)
            if is_coded:
                return _COUNTS if looks_like_counts(summary) else _NOMINAL
            return self.level
        # A value that most rows hold, such as a zero amount, may differ freely from its neighbours.
        commonest = commonest_of_most_rows(summary)
        return self.level if commonest is None else Spline(special=[commonest])

    def guarded(self, level: Level, summary: Summary, beside: Sequence[Summary]) -> Level:
        """The chosen level, with limits if it is automatic and the column has a few far values.

        In one piece with a third of the rows those would bend the curve, and could still get absurd
        fitted values. But if a column `beside` the predictors reaches nearly as far, or has
        a long tail, they may well
        be its cause, and keep their place.
        """
        if type(self) is not Rule or not level.needs_order or summary.labels is not None:
            return level
        ordinary = level.ordinary(summary)
        limits = limits_of_the_bulk(ordinary)
        if limits is None or any(
            reach(own) >= min(reach(ordinary) / 3, _LONG_TAIL) for own in beside
        ):
            return level
        return Spline(special=level.special, limits=limits)

    def _for_labels(self, summary: Summary) -> Level:
        return _ORDINAL if summary.ordered else self._unordered(summary)

    def _unordered(self, summary: Summary) -> Level:
        """Nominal by default, so the labels must look like categories."""
        labels, n_present = summary.occurring(), summary.present
        if len(labels) > suspects.FEW_VALUES:  # weights must not pass an identifier off as repeats
            n_present = min(n_present, summary.n_rows)
        override = f"say levels={{{summary.name!r}: Nominal()}}"
        suspects.refuse_false_categories(
            summary.name, labels, n_present, declared=summary.declared, override=override
        )
        return _NOMINAL


@dataclass(frozen=True)
class Everywhere(Rule):
    """One level, for every column that can have it."""

    def _for_numbers(self, summary: Summary) -> Level:
        return self.level.for_any_labels() if _outside_order(self.level, summary) else self.level

    def _for_labels(self, summary: Summary) -> Level:
        level = self.level
        if not level.takes_labels:
            return super()._for_labels(summary)
        if level.order is not None and not _outside_order(level, summary):
            return level
        suits = summary.ordered or summary.is_boolean or not level.needs_order
        return level.for_any_labels() if suits else self._unordered(summary)


@dataclass(frozen=True)
class Named(Rule):
    """A level for this very column, which must be able to have it."""

    is_named = True

    def _for_numbers(self, summary: Summary) -> Level:
        if absent := _outside_order(self.level, summary):
            raise ValueError(
                f"Column {summary.name!r} holds {some(absent)}, which its order= does not list."
            )
        texts = [code for code in self.level.special if not isinstance(code, Real)]
        if texts and summary.labels is None:
            raise ValueError(
                f"Column {summary.name!r} holds numbers, but special= has {some(texts)}."
            )
        return self.level

    def _for_labels(self, summary: Summary) -> Level:
        level, labels = self.level, summary.labels or []
        if level.bins or not level.takes_labels:
            action = "be binned" if level.bins else f"be {level!r}"
            raise ValueError(f"Column {summary.name!r} holds labels; only numbers can {action}.")
        if level.needs_order and not (summary.ordered or summary.is_boolean or level.order):
            raise ValueError(
                f"Column {summary.name!r} holds labels with no order "
                f"({some(summary.occurring(), 3)}), so it cannot be {level!r}. Give their order "
                "with Ordinal(order=[...]), use 'nominal', or convert the column to numbers."
            )
        if level.special and summary.declared and set(labels).isdisjoint(level.special):
            raise ValueError(
                f"Column {summary.name!r} lacks the special labels {some(level.special)}. "
                f"Its last labels are {some(labels[-3:])}."
            )
        return self._for_numbers(summary)


class DeclaredLevels(dict[Any, Level]):
    """Levels that a file declares. They may cover columns that a model does not use."""

    def copy(self) -> Self:
        return type(self)(self)

    def __or__(self, changes: Mapping[Any, Any]) -> Self:  # type: ignore[override]
        return type(self)({**self, **changes})

    def __ror__(self, others: Mapping[Any, Any]) -> Self:  # type: ignore[override]
        return type(self)({**others, **self})

    def for_columns(self, header: Header) -> Iterable[tuple[Any, Level]]:
        used = [(name, level) for name, level in self.items() if name in header.positions]
        if self and not used:
            raise ValueError(
                f"levels declares {some(list(self))}, but X has none of those columns. If a "
                "pipeline lost their names, keep them with set_output(transform='pandas')."
            )
        return used


def rules_for(levels: Any, header: Header, automatic: Rule = Rule()) -> list[Rule]:
    """One rule per column, from the `levels` parameter. Others get `automatic`."""
    if isinstance(levels, Rule):
        return [levels] * len(header.names)
    if not isinstance(levels, Mapping):
        rule = automatic if _is_auto(levels) else Everywhere(as_level(levels, "levels"))
        return [rule] * len(header.names)
    rules = [automatic] * len(header.names)
    keys: dict[int, Any] = {}
    items = levels.for_columns(header) if isinstance(levels, DeclaredLevels) else levels.items()
    for key, level in items:
        position = header.position(key, "levels")
        if keys.setdefault(position, key) != key:
            raise ValueError(f"levels names one column twice: as {keys[position]!r} and {key!r}.")
        if not _is_auto(level):
            rules[position] = Named(as_level(level, f"levels[{key!r}]"))
    return rules


def _is_auto(level: Any) -> bool:
    return isinstance(level, str) and level == "auto"


def _outside_order(level: Level, summary: Summary) -> list[Any]:
    if level.order is None:
        return []
    listed = {*level.order, *level.special}
    return [label for label in summary.occurring() if label not in listed]
