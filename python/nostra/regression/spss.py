"""Levels from the measurement levels and value labels of an SPSS file."""

from numbers import Real
from typing import Any

import pandas as pd

from nostra.regression.levels import Level, Nominal, Ordinal, as_level
from nostra.regression.rules import DeclaredLevels


def levels_from_spss(frame: pd.DataFrame, scale: Any = "numeric") -> dict[Any, Level]:
    """The `levels=` that an SPSS file declares.

    Nominal variables are nominal. Ordinal ones are ordinal in the order of their codes, which
    pandas loses when it replaces codes by labels. Variables with no declared level stay automatic.

    Parameters
    ----------
    frame : DataFrame
        From `pandas.read_spss`, or some of its columns. A model ignores the ones it is not given.
    scale : level
        The level of scale variables. One whose values were replaced by labels is ordinal.
    """
    measures = getattr(frame, "attrs", {}).get("variable_measure")
    if measures is None:
        raise ValueError(
            "This table has no SPSS measurement levels in its attrs. Pass the frame that "
            "pandas.read_spss returned, or columns selected from it."
        )
    scale_level = as_level(scale, "scale")
    value_labels = frame.attrs.get("variable_value_labels", {})
    levels = DeclaredLevels()
    for name, values in frame.items():
        measure = measures.get(name)
        if measure == "nominal":
            levels[name] = Nominal()
        elif measure in ("ordinal", "scale") and values.dtype.kind in "fiumM":
            levels[name] = Ordinal() if measure == "ordinal" else scale_level
        elif measure == "scale" and all(isinstance(x, Real) for x in values.dropna().unique()):
            levels[name] = scale_level  # only codes that never occur have labels
        elif measure == "ordinal" or (measure == "scale" and name in value_labels):
            levels[name] = Ordinal(order=_in_code_order(values, value_labels.get(name, {})))
    return levels


def _in_code_order(values: pd.Series, labels: dict[Any, str]) -> list[Any]:
    """Labels, and the values that have none, as their codes sort."""
    codes = {label: code for code, label in sorted(labels.items(), reverse=True)}
    codes = {value: value for value in values.dropna().unique()} | codes
    return sorted(codes, key=lambda label: (not isinstance(codes[label], Real), codes[label]))
