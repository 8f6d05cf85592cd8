"""From the user's parameters to each variable's level and weight."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nostra.data.summary import Summary
from nostra.data.suspects import FEW_VALUES
from nostra.data.table import Header
from nostra.levels.categorical import Nominal
from nostra.levels.level import Level
from nostra.levels.rules import Rule, rules_for
from nostra.runtime.parameters import check_number

_MULTIPLE = Nominal(multiple=True)
_BINNED = Nominal(bins=7, multiple=True)  # as many as SPSS makes


@dataclass(frozen=True)
class _Categorise(Rule):
    """Every value is a category, except that measurements are grouped first."""

    level: Level = _MULTIPLE

    def _for_numbers(self, summary: Summary) -> Level:
        values = summary.values
        are_codes = (values == np.rint(values)).all() and 2 * len(values) <= summary.present
        return (
            _MULTIPLE if summary.complete and (len(values) <= FEW_VALUES or are_codes) else _BINNED
        )

    def _for_labels(self, summary: Summary) -> Level:
        if not summary.ordered:
            self._unordered(summary)  # refuses identifiers, and numbers held as text
        return _MULTIPLE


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
