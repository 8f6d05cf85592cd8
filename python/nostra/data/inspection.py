"""Warnings about a training column that is probably not what the user thinks."""

from collections.abc import Collection
from typing import Any

import numpy as np

from nostra.data import suspects
from nostra.data.missing_codes import may_have_codes
from nostra.data.summary import Summary


def inspect_column(
    summary: Summary,
    values: np.ndarray | None,
    *,
    is_named: bool,
    special: Collection[Any] | None = (),
) -> None:
    """Warn of what is probably a mistake in this column.

    `values` are a numeric column's, if they are at hand. `is_named` tells that the user chose the
    column's level by name, and `special` holds the codes that the level sets apart; it is None if
    the column cannot have any.
    """
    if summary.labels is not None:
        labels = summary.occurring()
        suspects.warn_of_lookalikes(summary.name, labels)
        if summary.ordered:
            suspects.warn_of_non_answers(summary.name, labels, special)
    elif len(summary.values):
        if may_have_codes(summary.values):
            distinct, counts = _values_and_counts(summary, values)
            suspects.warn_of_missing_codes(summary.name, distinct, counts, special)
        if values is not None and not is_named:
            low, high = summary.values[0], summary.values[-1]
            suspects.warn_of_row_counter(summary.name, values, low, high)


def _values_and_counts(
    summary: Summary, values: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The column's distinct values, and the number of rows with each.

    An incomplete summary skips values, so it shows false gaps and hides the count of an extreme.
    Where that could matter, the column itself is counted.
    """
    distinct = summary.values
    if (
        summary.complete
        or values is None
        or (distinct[0] >= 0 and distinct[-1] < 1.25 * distinct[-2])
    ):
        return distinct, summary.weights
    return np.unique(values[~np.isnan(values)], return_counts=True)
