"""Columns that are probably not what they seem. Each check names the column and the cure."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from nostra.data.messages import DataWarning as DataWarning
from nostra.data.messages import some, warn
from nostra.data.missing_codes import find_missing_codes, non_answers_at_the_ends

FEW_VALUES = 12  # numbers with no more distinct values than this may be category codes

_INTEGER = re.compile(r"[-+]?\d+")
_NUMBER = re.compile(
    r"\(?[-+−]?[$€£¥]?\s?[-+−]?[.,]?\d+([.,'\u2019\s]\d+)*\.?([eE][-+]?\d+)?[-)]?\s?[%$€£¥]?"
)
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{4}-\d\d|\d{1,2}[- ][A-Za-z]{3,9}[- ,]+\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4})([ T]\d.*)?"
)
_INVISIBLE = re.compile("[\\x00\\xad\\u200b\\ufeff]")  # what exports and web pages leave in text
_MISSING_MARKS = frozenset(
    {"", ".", "-", "--", "?", "na", "n/a", "n.a.", "#n/a", "nan", "null", "#null!", "missing"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?"}  # a spreadsheet's failed formulas
)


def is_number_text(text: str) -> bool:
    """Whether the text is a number as people write one, such as "3,5", "$1 200" or "12%"."""
    return _NUMBER.fullmatch(text) is not None


def is_missing_mark(text: str) -> bool:
    """Whether the text is what people type in an empty cell, such as "n/a" or "-"."""
    return text.casefold() in _MISSING_MARKS


def refuse_false_categories(
    name: Hashable, labels: Sequence[Any], n_present: float, *, declared: bool, override: str
) -> None:
    """Refuse labels that are not categories: identifiers, and numbers or dates held as text.

    `labels` are those that occur, and `n_present` counts the rows that have one. A `declared`
    categorical may hold any text. `override` tells the user how to insist, in the message.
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
        numbers = [text for text in texts if is_number_text(text)]
        words = [text for text in texts if not is_number_text(text)]
        marks = [word for word in words if is_missing_mark(word)]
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
    plain = (normalize("NFKC", _INVISIBLE.sub("", text)).casefold() for text in texts)
    keys = [" ".join(text.split()).rstrip(".") for text in plain]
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


def warn_of_missing_codes(
    name: Hashable,
    distinct: np.ndarray,
    counts: np.ndarray | None = None,
    special: Collection[Any] | None = None,
) -> None:
    """Warn of a code such as 9, 99 or -1000 that lies apart from a column's other values.

    `distinct` is sorted, and `counts` holds the rows with each value. Without counts, only codes
    far from the others are found. `special` holds the codes that the column's level already sets
    apart; it is None for a method that has no levels.
    """
    counts = np.ones(len(distinct)) if counts is None else counts
    if special:
        is_undeclared = ~np.isin(distinct, list(special))
        distinct, counts = distinct[is_undeclared], counts[is_undeclared]
    if codes := find_missing_codes(distinct, counts):
        others = distinct[~np.isin(distinct, codes)]
        shown = [round(code, 2) if code % 1 else int(code) for code in codes]
        warn(
            f"Column {name!r} runs from {others[0]:g} to {others[-1]:g}, but for {some(shown)}. "
            + _cure_for_codes(shown, special)
        )


def warn_of_non_answers(
    name: Hashable, labels: Sequence[Any], special: Collection[Any] | None
) -> None:
    """Warn of "refused" or the like at an end of ordered labels, where it counts as an extreme."""
    if found := non_answers_at_the_ends(
        [label for label in labels if label not in (special or ())]
    ):
        warn(f"Column {name!r} has {some(found)} in its order. {_cure_for_codes(found, special)}")


def _cure_for_codes(codes: list[Any], special: Collection[Any] | None) -> str:
    cure = "If that stands for a missing answer, replace it with NaN"
    if special is None:
        return f"{cure}."
    return f"{cure}, or set it apart with special={[*special, *codes]!r} in the column's level."


def warn_of_row_counter(name: Hashable, values: np.ndarray, low: float, high: float) -> None:
    """Warn of a column that numbers the rows from 0 or 1, in any order.

    `low` and `high` are its extremes in the rows that are fitted. They clear most columns cheaply.
    """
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
    *,
    is_whole_batch: bool = True,
) -> None:
    """Report that `count` of `n_rows` rows hold the `new` categories, which training lacked.

    `effect` is a sentence on what happens to those rows, for a warning; None asks for an error. If
    most rows of a large batch are new, it is always an error, since the column was surely recoded.
    One partition of a larger batch cannot tell that.
    """
    found = (
        f"Column {name!r} has categories that were not seen in training ({some(new)}), "
        f"in {count:,} of {n_rows:,} rows ({count / n_rows:.0%})."
    )
    if is_whole_batch and n_rows >= 30 and 2 * count > n_rows:
        raise ValueError(
            f"{found} It seems to have been recoded: use the labels of training.{advice}"
        )
    if effect is None:
        raise ValueError(found + advice)
    warn(f"{found} {effect}")
