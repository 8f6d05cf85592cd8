"""From the user's parameters to each variable's level and weight."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nostra.data.messages import warn
from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.levels.categorical import Nominal
from nostra.levels.level import Level
from nostra.levels.numeric import Numeric
from nostra.levels.rules import Rule, rules_for
from nostra.levels.splines import MonotoneSpline
from nostra.runtime.parameters import check_number

_RISING_LINES = MonotoneSpline(degree=1, n_knots=3)
_MULTIPLE = Nominal(multiple=True)
_BINNED = Nominal(bins=7, multiple=True)  # as many as SPSS makes


@dataclass(frozen=True)
class _Restrained(Rule):
    """The automatic choice of regression, but with a stiffer curve for a column of many numbers.

    No response holds a transformation in place here. Two curves that can bend round the same
    extreme row would correlate perfectly, and give that row a dimension of its own.
    """

    level: Level = _RISING_LINES

    def _for_numbers(self, summary: Summary) -> Level:
        if summary.has_few_values and (level := super()._for_numbers(summary)).has_steps:
            return level
        rows = round(summary.present)  # each piece needs a few dozen
        return self.level if rows >= 200 else MonotoneSpline(1, 1) if rows >= 40 else Numeric()


@dataclass(frozen=True)
class _Categorise(Rule):
    """Every value is a category, except that measurements are grouped first."""

    level: Level = _MULTIPLE

    def _for_numbers(self, summary: Summary) -> Level:
        values = summary.values
        if summary.has_few_values:
            return _MULTIPLE
        if (
            not summary.complete
            or summary.column_kind != "number"
            or (values != np.rint(values)).any()
        ):
            return _BINNED
        # Codes repeat, and either fill much of their range or are none of them rare.
        is_dense = 2 * len(values) > values[-1] - values[0]
        if 2 * len(values) <= summary.present and (is_dense or summary.weights.min() >= 5):
            return _MULTIPLE
        warn(
            f"Column {summary.name!r} holds {len(values):,} whole numbers that look like "
            f"measurements, so it is cut into {_BINNED.bins} bins. To confirm that, say "
            f"levels={{{summary.name!r}: Nominal(bins={_BINNED.bins})}}. If they are codes, say "
            "Nominal()."
        )
        return _BINNED

    def _for_labels(self, summary: Summary) -> Level:
        if not summary.ordered:
            self._unordered(summary)  # refuses identifiers, and numbers held as text
        return _MULTIPLE


def mixed_rules(levels: Any, header: Header) -> list[Rule]:
    return rules_for(levels, header, _Restrained())


def multiple_nominal_rules(levels: Any, header: Header) -> list[Rule]:
    rules = []
    for name, rule in zip(header.names, rules_for(levels, header, _Categorise()), strict=True):
        level = rule.level
        if not isinstance(level, Nominal) or level.multiple is False:
            raise ValueError(
                f"MultipleCorrespondence takes only multiple nominal variables, but {name!r} is "
                f"{level!r}. OptimalScalingPCA mixes any level with Nominal(multiple=True)."
            )
        rules.append(rule if level.multiple else replace(rule, level=replace(level, multiple=True)))
    return rules


def column_keys(columns: Any) -> tuple[Hashable, ...]:
    """None, one column or several, as a tuple of names or positions."""
    if columns is None:
        return ()
    return tuple(columns) if pd.api.types.is_list_like(columns) else (columns,)


def read_variable_weights(
    given: Any, supplementary: tuple[Hashable, ...], header: Header
) -> np.ndarray:
    """A weight per column: 1 unless it is given, and 0 for a supplementary one."""
    weights = np.ones(len(header.names))
    if isinstance(given, Mapping | pd.Series):
        by_position = {header.position(key, "variable_weights"): w for key, w in given.items()}
    elif given is None or (pd.api.types.is_list_like(given) and len(given) == len(weights)):
        by_position = dict(enumerate(() if given is None else given))
    else:
        raise ValueError(
            f"variable_weights must be a dict by column, or list a weight for each of the "
            f"{len(weights)} columns; got {given!r}."
        )
    for j, weight in by_position.items():
        weights[j] = check_number(f"The variable weight of {header.names[j]!r}", weight, 0, 1e6)
    weights[[header.position(key, "supplementary") for key in supplementary]] = 0
    if not weights.any():
        raise ValueError("Every variable is supplementary or has weight 0. Leave some active.")
    return weights
