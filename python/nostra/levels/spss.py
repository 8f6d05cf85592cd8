"""Levels from the measurement levels and value labels of an SPSS file."""

from collections.abc import Hashable
from dataclasses import replace
from numbers import Real
from typing import Any

import pandas as pd

from nostra.data.columns import Labels, read_column
from nostra.data.messages import some
from nostra.data.pandas_spss import codes_of_labels, is_from_pandas_spss, restore_scale
from nostra.data.spss import suspect_codes
from nostra.levels.categorical import Nominal, Ordinal
from nostra.levels.level import Level
from nostra.levels.rules import DeclaredLevels, as_level


def levels_from_spss(frame: pd.DataFrame, scale: Any = "numeric") -> dict[Any, Level]:
    """The `levels=` that an SPSS file declares.

    Nominal variables are nominal, and ordinal ones are ordinal in the order of their codes.
    Variables with no declared level stay automatic. A frame from `nostra.read_spss` needs this only
    to give all its scale variables one level.

    `pandas.read_spss` merges codes that share a label, and hides a code such as 99 behind its
    label. Such a variable is refused: leave it out, or use `nostra.read_spss`.

    Parameters
    ----------
    frame : DataFrame
        From either reader, or some of its columns. A model ignores the ones it is not given.
    scale : level
        The level of scale variables and dates. One that pandas made all labels is ordinal.
    """
    attrs = getattr(frame, "attrs", {})
    if "variable_measure" not in attrs:
        raise ValueError(
            "This table has no SPSS measurement levels in its attrs. Pass the frame that "
            "nostra.read_spss or pandas.read_spss returned, or columns selected from it."
        )
    scale_level = as_level(scale, "scale")
    levels = DeclaredLevels()
    for name, values in pd.DataFrame(frame, copy=False).items():  # pandas would copy attrs to each
        measure = attrs["variable_measure"].get(name)
        if measure not in ("nominal", "ordinal", "scale"):
            continue
        column = read_column(values, name)
        labels = attrs.get("variable_value_labels", {}).get(name, {})
        if is_from_pandas_spss(attrs):
            if isinstance(column, Labels) and labels:
                _refuse_lost_codes(name, values, labels, is_ordered=measure != "nominal")
            column = restore_scale(column, attrs)
        special = attrs.get("kept_missing", {}).get(name, ())
        if column.kind in ("date", "duration"):
            levels[name] = scale_level
        elif measure == "nominal":
            levels[name] = Nominal()
        elif not isinstance(column, Labels):
            level = Ordinal() if measure == "ordinal" else scale_level
            is_apart = special and level.needs_order
            levels[name] = replace(level, special=special) if is_apart else level
        elif column.ordered:
            levels[name] = Ordinal(special=special)
        elif measure == "ordinal" or labels:
            levels[name] = Ordinal(order=_in_code_order(column, labels))
    return levels


def _refuse_lost_codes(
    name: Hashable, values: pd.Series, labels: dict[Any, str], *, is_ordered: bool
) -> None:
    counts = values.value_counts()[lambda counts: counts > 0]
    codes = codes_of_labels(name, counts.index.tolist(), labels)
    if not is_ordered or not all(isinstance(code, Real) for code in codes):
        return
    if found := suspect_codes(dict(zip(codes, counts, strict=True)), labels):
        raise ValueError(
            f"Column {name!r} has {some([labels.get(code, code) for code in found])}, which seems "
            "to mean no answer but is not declared missing. Read the file with nostra.read_spss, "
            "and list it in missing=."
        )


def _in_code_order(column: Labels, labels: dict[Any, str]) -> list[Any]:
    """The value labels, and the column's values that have none, sorted by their codes."""
    codes = {label: code for code, label in sorted(labels.items(), reverse=True)}
    codes = {value: value for value in column.categories} | codes
    return sorted(codes, key=lambda label: (not isinstance(codes[label], Real), codes[label]))
