"""From what the user asked for, and what a column holds, to that column's level."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

from nostra.data import suspects
from nostra.data.summary import Summary
from nostra.data.table import Header, some
from nostra.regression.levels import (
    Level,
    MonotoneSpline,
    Nominal,
    Numeric,
    Ordinal,
    Spline,
    as_level,
)

_NOMINAL, _ORDINAL, _SPLINE = Nominal(), Ordinal(), Spline()


@dataclass(frozen=True)
class Rule:
    """The automatic choice, which assumes no order or shape that the data do not declare.

    `level` is what a column of many numbers gets. Subclasses are the other ways to ask.
    """

    level: Level = _SPLINE

    @cached_property
    def probabilities(self) -> tuple[float, ...] | None:
        return self.level.probabilities

    def interpret(self, summary: Summary) -> Summary:
        """The column as every level of the model will see it."""
        return summary

    def choose(self, summary: Summary) -> Level:
        if not summary.weights.any():
            return _NOMINAL
        return self._for_numbers(summary) if summary.labels is None else self._for_labels(summary)

    def _for_numbers(self, summary: Summary) -> Level:
        is_coded = summary.has_few_values and summary.present >= 5 * len(summary.values)
        return _NOMINAL if is_coded else self.level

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
        if isinstance(self.level, Ordinal) and _outside_order(self.level, summary):
            return replace(self.level, order=None)
        return self.level

    def _for_labels(self, summary: Summary) -> Level:
        level = self.level
        if isinstance(level, Nominal):
            return _NOMINAL
        if isinstance(level, Ordinal):
            if level.order is not None and not _outside_order(level, summary):
                return level
            level = Ordinal(level.direction)
        return level if summary.ordered or summary.is_boolean else self._unordered(summary)


@dataclass(frozen=True)
class Named(Rule):
    """A level for this very column, which must be able to have it."""

    def _for_numbers(self, summary: Summary) -> Level:
        if isinstance(self.level, Ordinal) and (absent := _outside_order(self.level, summary)):
            raise ValueError(
                f"Column {summary.name!r} holds {some(absent)}, which its order= does not list."
            )
        return self.level

    def _for_labels(self, summary: Summary) -> Level:
        level = self.level
        if getattr(level, "bins", None):
            raise ValueError(f"Column {summary.name!r} holds labels; only numbers can be binned.")
        has_order = summary.ordered or summary.is_boolean or getattr(level, "order", None)
        if not has_order and not isinstance(level, Nominal):
            raise ValueError(
                f"Column {summary.name!r} holds labels with no order "
                f"({some(summary.occurring(), 3)}), so it cannot be {level!r}. Give their order "
                "with Ordinal(order=[...]), use 'nominal', or convert the column to numbers."
            )
        return self._for_numbers(summary)


@dataclass(frozen=True)
class Declared(Named):
    """A level from a file, whose reader makes categories of any numbers that have value labels."""

    def interpret(self, summary: Summary) -> Summary:
        is_scale = not isinstance(self.level, Nominal) and not getattr(self.level, "order", None)
        if is_scale and summary.labels and all(isinstance(x, Real) for x in summary.occurring()):
            return summary.as_numbers()
        return summary


@dataclass(frozen=True)
class Notated(Rule):
    """An item of the paper's notation. Without a bracket, numbers with few values get steps."""

    has_bracket: bool = False

    @property
    def _steps(self) -> Level:
        if isinstance(self.level, Numeric):
            return self.level
        return _ORDINAL if isinstance(self.level, MonotoneSpline) else _NOMINAL

    def _for_numbers(self, summary: Summary) -> Level:
        return self._steps if summary.has_few_values and not self.has_bracket else self.level

    def _for_labels(self, summary: Summary) -> Level:
        return self._steps if summary.ordered else self._unordered(summary)


class DeclaredLevels(dict[Any, Level]):
    """Levels that a file declares. They may cover columns that a model does not use."""


def rules_for(levels: Any, header: Header, automatic: Rule = Rule()) -> list[Rule]:
    """One rule per column, from the `levels` parameter."""
    if not isinstance(levels, Mapping):
        rule = automatic if _is_auto(levels) else Everywhere(as_level(levels, "levels"))
        return [rule] * len(header.names)
    rules = [automatic] * len(header.names)
    named = Declared if isinstance(levels, DeclaredLevels) else Named
    keys: dict[int, Any] = {}
    for key, level in levels.items():
        if named is Declared and key not in header.positions:
            continue
        position = header.position(key, "levels")
        if keys.setdefault(position, key) != key:
            raise ValueError(f"levels names one column twice: as {keys[position]!r} and {key!r}.")
        if not _is_auto(level):
            rules[position] = named(as_level(level, f"levels[{key!r}]"))
    return rules


def response_rule(response: Any) -> Rule:
    level = as_level(response, "response")
    if getattr(level, "direction", None) == "decreasing":
        raise ValueError("A monotone response always rises with y; it cannot be 'decreasing'.")
    return Named(level)


def _is_auto(level: Any) -> bool:
    return isinstance(level, str) and level == "auto"


def _outside_order(level: Ordinal, summary: Summary) -> list[Any]:
    if level.order is None:
        return []
    listed = set(level.order)
    return [label for label in summary.occurring() if label not in listed]
