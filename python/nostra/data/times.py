"""Dates and durations are read as seconds. This turns them back, for tables and figures."""

from typing import Any

import numpy as np
import pandas as pd

TIME_KINDS = ("date", "duration")
DAY = 86_400.0  # seconds

_CYCLES = {DAY: "%H:%M", 7 * DAY: "%a %H:%M", 365.2425 * DAY: "%d %b"}


def as_given(values: Any, kind: str) -> Any:
    """A column's numbers as what they stand for. An infinite time becomes NaT."""
    if kind not in TIME_KINDS:
        return values
    seconds = np.asarray(values, dtype=float)
    microseconds = np.where(np.abs(seconds) < 9e12, np.rint(seconds * 1e6), np.nan)
    elapsed = microseconds.astype("timedelta64[us]")
    return pd.Index(elapsed if kind == "duration" else np.datetime64(0, "us") + elapsed)


def as_text(values: Any, kind: str, period: float | None = None) -> list[str]:
    """The same as short text. Dates show a time of day only if one of them has it."""
    if kind == "date" and period in _CYCLES:
        return as_given(values, kind).strftime(_CYCLES[period]).tolist()
    if kind in TIME_KINDS:
        return as_given(values, "duration" if period else kind).astype(str).tolist()
    return [np.format_float_positional(value, 7, fractional=False, trim="-") for value in values]


def label_as_given(label: Any, kind: str) -> Any:
    """`as_given` for one number, interval or name."""
    if kind not in TIME_KINDS or isinstance(label, str):
        return label
    if isinstance(label, pd.Interval):
        ends = as_given([label.left, label.right], kind).astype(str).fillna("")
        return f"[{ends[0]}, {ends[1]})"
    return as_given([label], kind)[0]
