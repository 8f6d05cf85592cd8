"""Rows of a spreadsheet that are not observations: totals, and units under the header.

Both checks look at a few cells of a few columns, and read a whole column only on good evidence.
"""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from nostra.data.columns import Column, Labels, Numbers
from nostra.data.messages import some, warn
from nostra.data.suspects import is_missing_mark, is_number_text

COLUMNS_EXAMINED = 32  # a stray row runs across the table, so its first columns show it

_MOST_HEADER_ROWS = 3  # survey tools write the question and an identifier under each name
_TOTAL = re.compile(
    r"\W*((grand |overall )?totals?|sum|totaal|totale|gesamt|insgesamt|summe|合计|合計)\W*",
    re.IGNORECASE,
)


def check_stray_rows(columns: Sequence[Column], index: pd.Index | None) -> None:
    """Refuse a row of totals or of units if two signs show it, and warn if one does."""
    if len(columns[0]) < 5:
        return
    numbers = [column for column in columns if isinstance(column, Numbers)]
    labels = [column for column in columns if isinstance(column, Labels)]
    _check_units(labels, numbers)
    _check_totals(labels, [column for column in numbers if column.kind == "number"], index)


def _report(n_signs: int, finding: str, cure: str) -> None:
    if n_signs >= 2:
        raise ValueError(f"{finding} {cure}")
    warn(f"{finding} If so: {cure[0].lower()}{cure[1:]}")


def _check_units(labels: list[Labels], numbers: list[Numbers]) -> None:
    found = {column.name: texts for column in labels if (texts := _texts_above_numbers(column))}
    if not found or not all(np.isnan(column.values[0]) for column in numbers):
        return
    name, texts = next(iter(found.items()))
    rows = list(range(1, len(texts) + 1))
    _report(
        len(found),
        f"The first row of X seems to hold units or more headings: column {name!r} has "
        f"{some(texts)} above its numbers.",
        f"Read the file without that, as with read_csv(path, skiprows={rows}).",
    )


def _texts_above_numbers(column: Labels) -> list[str]:
    """The texts in a column's first rows, if they occur nowhere else and numbers follow them."""
    if column.declared or column.codes[0] < 0:
        return []
    cells = [
        str(column.categories[code]).strip() for code in column.codes[:20].tolist() if code >= 0
    ]
    first = next(
        (k for k, cell in enumerate(cells[: _MOST_HEADER_ROWS + 1]) if is_number_text(cell)), 0
    )
    if first == 0:
        return []
    if not all(is_number_text(cell) or is_missing_mark(cell) for cell in cells[first:]):
        return []
    return cells[:first] if np.count_nonzero(column.codes == column.codes[0]) == 1 else []


def _check_totals(labels: list[Labels], numbers: list[Numbers], index: pd.Index | None) -> None:
    # A sum far exceeds the values that it adds up. Few ordinary rows exceed a sample of the others.
    samples = [column.values[1 : -1 : 1 + len(column) // 32] for column in numbers]
    peaks = np.fmax.reduce(np.abs(np.array(samples, dtype=float)), axis=-1, initial=0)
    for row, place in ((-1, "last"), (0, "first")):
        signs = [
            f"column {column.name!r} holds the sum of the other rows"
            for column, peak in zip(numbers, peaks.ravel().tolist(), strict=False)
            if abs(float(column.values[row])) > 1.5 * peak and _is_sum(column.values, row)
        ]
        if (label := _total_label(labels, index, row)) is not None:
            signs.insert(0, f"it is labelled {label!r}")
        if signs:
            finding = f"The {place} row of X seems to be a total: {', and '.join(signs[:2])}."
            _report(len(signs), finding, "Drop that row.")


def _is_sum(values: np.ndarray, row: int) -> bool:
    """Whether the value in the first or last `row` is the sum of the others, but for rounding."""
    others = values[:-1] if row else values[1:]
    gap = abs(np.nansum(others, dtype=float) - float(values[row]))
    # Among a few small whole numbers, one is often the sum of the others by chance.
    # Values of both signs have a small sum, which one of many columns may come near by chance too.
    rounding = 1e-6 if (others < 0).any() and (others > 0).any() else 1e-3
    is_long = np.count_nonzero(np.abs(others) > 0) >= 4
    return bool(is_long and gap <= rounding * abs(float(values[row])))


def _total_label(labels: list[Labels], index: pd.Index | None, row: int) -> Hashable | None:
    """The word "Total" or the like, if this row has it and no other row does."""
    for column in labels:
        code = column.codes[row]
        is_total = code >= 0 and _TOTAL.fullmatch(str(column.categories[code]))
        if is_total and np.count_nonzero(column.codes == code) == 1:
            return column.categories[code]
    if index is not None and index.dtype.kind == "O" and _TOTAL.fullmatch(str(index[row])):
        return index[row] if np.count_nonzero(index == index[row]) == 1 else None
    return None
