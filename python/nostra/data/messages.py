"""What every message about the data needs: a warning class, a way to warn, and short lists."""

import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


class DataWarning(UserWarning):
    """The data were used as given, but probably do not mean what the user thinks."""


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn at the line of the user's code that called nostra."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def some(values: Sequence[Any], limit: int = 5) -> str:
    """The first few values as text, with a count of the others."""
    shown = ", ".join(repr(value) for value in values[:limit])
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"
