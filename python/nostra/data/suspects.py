"""Columns that are probably not what they seem. Each check names the column and the cure."""

import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from nostra.data.table import some

FEW_VALUES = 12  # numbers with no more distinct values than this may be category codes

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_INTEGER = re.compile(r"[-+]?\d+")
_NUMBER = re.compile(
    r"\(?[-+−]?[$€£¥]?\s?[-+−]?[.,]?\d+([.,'\u2019\s]\d+)*\.?([eE][-+]?\d+)?[-)]?\s?[%$€£¥]?"
)
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d|\d{1,2}[- ][A-Za-z]{3,9}[- ,]+\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4})([ T]\d.*)?"
)
_MISSING_MARKS = frozenset(
    {"", ".", "-", "--", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "#null!", "missing"}
)


class DataWarning(UserWarning):
    """The data were used as given, but probably do not mean what the user thinks."""


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn at the line of the user's code that called nostra."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def refuse_false_categories(
    name: Hashable, labels: Sequence[Any], n_present: float, *, declared: bool, override: str
) -> None:
    """Refuse numbers or dates held as text, and identifiers.

    `labels` are those that occur, in `n_present` rows. `override` tells how to insist.
    """
    insist = f"If these really are categories, {override}."
    if not declared:
        texts = [str(label).strip() for label in labels[:: 1 + len(labels) // 1000]]
        dates = [text for text in texts if _DATE.fullmatch(text)]
        if len(dates) > FEW_VALUES and 2 * len(dates) > len(texts):
            raise ValueError(
                f"Column {name!r} holds dates as text ({some(dates, 3)}). "
                f"Convert it with pandas.to_datetime. {insist}"
            )
        numbers = [text for text in texts if _NUMBER.fullmatch(text)]
        words = [text for text in texts if not _NUMBER.fullmatch(text)]
        marks = [word for word in words if word.casefold() in _MISSING_MARKS]
        formatted = [text for text in numbers if not _INTEGER.fullmatch(text)]
        mostly_numbers = len(numbers) > len(words) - len(marks)
        if mostly_numbers and (formatted or marks or len(numbers) > FEW_VALUES):
            raise ValueError(
                f"Column {name!r} holds numbers as text "
                f"({some([*(formatted or numbers)[:3], *words[:2]])}). Convert it to numbers: "
                f"see decimal=, thousands= and na_values= of read_csv. {insist}"
            )
    all_distinct = len(labels) >= n_present >= 5
    if 2 * len(labels) > n_present and (len(labels) > FEW_VALUES or all_distinct):
        raise ValueError(
            f"Column {name!r} looks like an identifier: {len(labels):,} distinct labels in "
            f"{n_present:,.0f} rows ({some(labels[:3])}). Drop it or make it the index. {insist}"
        )


def warn_of_lookalikes(name: Hashable, labels: Sequence[Any]) -> None:
    """Warn of labels that differ only in case, spaces, a last full stop or their Unicode form."""
    texts = [label for label in labels if isinstance(label, str)]
    keys = [" ".join(normalize("NFKC", text).casefold().split()).rstrip(".") for text in texts]
    if len(set(keys)) == len(keys):
        return
    spellings = defaultdict(list)
    for key, text in zip(keys, texts, strict=True):
        spellings[key].append(text)
    alike = [text for group in spellings.values() if len(group) > 1 for text in group]
    warn(
        f"Column {name!r} has labels that differ only in case, spaces or the like: "
        f"{some(alike, 6)}. They count as different categories; if they are the same, make the "
        "spellings agree."
    )


def warn_of_missing_codes(name: Hashable, distinct: np.ndarray) -> None:
    """Warn of a 99, 999 or -9 far outside a short rating scale. `distinct` is sorted."""
    if not 3 <= len(distinct) <= FEW_VALUES + 2 or (distinct[0] > -7 and distinct[-1] < 77):
        return
    values = distinct.tolist()
    codes = [value for value in values if re.fullmatch(r"-9*[789]|9+[789]|77+|88+", f"{value:.0f}")]
    scale = [value for value in values if value not in codes]
    is_rating = len(scale) >= 2 and scale[0] >= -3 and scale[-1] <= FEW_VALUES
    if codes and is_rating and all(value == int(value) for value in values):
        warn(
            f"Column {name!r} runs from {scale[0]:g} to {scale[-1]:g}, but for "
            f"{some([int(code) for code in codes])}. If that stands for a missing answer, "
            "replace it with NaN."
        )


def warn_of_row_counter(name: Hashable, values: np.ndarray, low: float, high: float) -> None:
    """Warn of a column that numbers the rows from 0 or 1. `low` and `high` span the rows in use."""
    n = len(values)
    if n < 20 or not (0 <= low < high - n / 2 and high <= n):
        return
    if (start := values.min()) in (0, 1) and np.array_equal(np.sort(values) - start, np.arange(n)):
        warn(f"Column {name!r} counts the rows. If it is a row number, drop it.")


def report_new_categories(
    name: Hashable,
    new: Sequence[Any],
    count: int,
    n_rows: int,
    effect: str | None,
    advice: str = "",
) -> None:
    """Warn that `count` rows hold the `new` categories, to this `effect`; with none, refuse them.

    A large batch in which most rows are new is always refused: the column was recoded.
    """
    found = (
        f"Column {name!r} has categories that were not seen in training ({some(new)}), "
        f"in {count:,} of {n_rows:,} rows ({count / n_rows:.0%})."
    )
    if n_rows >= 30 and 2 * count > n_rows:
        raise ValueError(
            f"{found} It seems to have been recoded: use the labels of training.{advice}"
        )
    if effect is None:
        raise ValueError(found + advice)
    warn(f"{found} {effect}")
