"""Dates and durations are read as seconds. This turns them back, for tables and figures."""

from typing import Any

import numpy as np
import pandas as pd

TIME_KINDS = ("date", "duration")


def as_given(values: Any, kind: str) -> Any:
    """A column's numbers as what they stand for. An infinite time becomes NaT."""
    if kind not in TIME_KINDS:
        return values
    seconds = np.asarray(values, dtype=float)
    microseconds = np.where(np.abs(seconds) < 9e12, np.rint(seconds * 1e6), np.nan)
    elapsed = microseconds.astype("timedelta64[us]")
    return pd.Index(elapsed if kind == "duration" else np.datetime64(0, "us") + elapsed)


def as_text(values: Any, kind: str) -> list[str]:
    """The same as short text. Dates show a time of day only if one of them has it."""
    if kind in TIME_KINDS:
        return as_given(values, kind).astype(str).tolist()
    return [np.format_float_positional(value, 7, fractional=False, trim="-") for value in values]
