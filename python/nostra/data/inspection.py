"""Warnings about a training column that is probably not what the user thinks."""

from collections.abc import Collection
from typing import Any

import numpy as np

from nostra.data import suspects
from nostra.data.summary import Summary


def inspect_column(
    summary: Summary, values: np.ndarray | None, *, is_named: bool, special: Collection[Any] = ()
) -> None:
    """Warn of what is probably a mistake in this column.

    `values` are a numeric column's, if they are at hand. `is_named` tells that the user chose the
    column's level by name, and `special` holds the codes that the level sets apart.
    """
    if summary.labels is not None:
        suspects.warn_of_lookalikes(summary.name, summary.occurring())
    elif len(summary.values):
        if summary.complete:
            undeclared = summary.values[~np.isin(summary.values, list(special))]
            suspects.warn_of_missing_codes(summary.name, undeclared)
        if values is not None and not is_named:
            low, high = summary.values[0], summary.values[-1]
            suspects.warn_of_row_counter(summary.name, values, low, high)
