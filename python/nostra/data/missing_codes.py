"""Recognising values that stand for a missing answer, such as 9, -999 or "don't know"."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

LONGEST_RATING = 12  # the highest point of anything that is taken for a rating scale

_NINES = {10**digits - less for digits in range(2, 10) for less in (1, 2, 3)}  # 97, 98, 99, 997...
_REPEATS = {int(digit * length) for digit in "78" for length in range(2, 10)}  # 77, 88, 777...
_DECIMAL_NINES = {float(f"{'9' * digits}.{end}") for digits in (2, 3, 4) for end in (9, 99)}


def _either_sign(codes: Iterable[float]) -> set[float]:
    return {sign * code for code in codes for sign in (1, -1)}


# Codes that lie outside any rating scale.
_FAR_CODES = _either_sign(_NINES | _REPEATS) | {-7, -8, -9}
# Codes that could be points of a scale, or counts, so that only a gap gives them away.
_NEAR_CODES = {7, 8, 9, -1, -2, -3}
# Codes that are usual beside measurements. Single precision changes those with decimals.
_MEASUREMENT_CODES = (
    {code for code in _FAR_CODES if not 0 < code < 99}
    | _either_sign(_DECIMAL_NINES | {float(np.float32(code)) for code in _DECIMAL_NINES})
    | {-(10**digits) for digits in range(10)}
)
# Numbers such as 88, 1000 or -500 are more often honest, so it takes more to suspect them.
_ROUND_CODES = _FAR_CODES | _either_sign(d * 10**k for d in range(1, 10) for k in range(2, 10))
_ALL_CODES = _NEAR_CODES | _MEASUREMENT_CODES | _ROUND_CODES

_NON_ANSWER = re.compile(
    r"\b(refus(ed|al)|declined to|(don'?t|do not|does not|doesn'?t) know|no (answer|response)"
    r"|not (applicable|answered|asked|ascertained|stated)|inapplicable|does not apply"
    r"|prefer not to|(can'?t|cannot) (say|choose))\b"
    r"|^(dk|na|n/a|dk/na|dk/ref|iap|missing|skipped|declined|unknown)$"
)


def is_non_answer(label: Any) -> bool:
    """Whether an English label says that a question went unanswered."""
    text = str(label).strip().casefold().replace("\u2019", "'")
    return _NON_ANSWER.search(text) is not None


def non_answers_at_the_ends(labels: Sequence[Any]) -> list[Any]:
    """The non-answers before or after ordered labels. One in the middle may be a midpoint."""
    start, stop = 0, len(labels)
    while start < stop and is_non_answer(labels[start]):
        start += 1
    while start < stop and is_non_answer(labels[stop - 1]):
        stop -= 1
    return [*labels[:start], *labels[stop:]] if stop - start >= 2 else []


def may_have_codes(values: np.ndarray) -> bool:
    """A quick test on a column's sorted distinct values, which nearly all honest columns fail."""
    low, high = float(values[0]), float(values[-1])
    is_unbroken = low >= 0 and high - low == len(values) - 1
    return len(values) >= 3 and not is_unbroken and (low in _ALL_CODES or high in _ALL_CODES)


def find_missing_codes(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Those of a column's sorted distinct `values` that seem to be codes for a missing answer.

    `counts` holds the number of rows with each value.
    """
    if not (len(values) and may_have_codes(values)):
        return []
    if len(values) <= 2 * LONGEST_RATING:
        rows = dict(zip(values.tolist(), counts.tolist(), strict=True))
        if codes := _beside_a_rating(rows):
            return codes
    return _beside_measurements(values, counts)


def _beside_a_rating(rows: dict[float, float]) -> list[float]:
    """Codes beside a few small whole numbers. `rows` maps each value, in order, to its count."""
    small = [value for value in rows if value not in _FAR_CODES]
    if len(small) < 2 or small[0] < -3 or small[-1] > LONGEST_RATING or any(x % 1 for x in small):
        return []
    return sorted([value for value in rows if value in _FAR_CODES] + _near_codes(small, rows))


def _near_codes(values: list[float], rows: dict[float, float]) -> list[float]:
    """An 8, 9 or small negative number that a gap separates from an unbroken scale through 1."""
    low = high = 1
    while low - 1 in values:
        low -= 1
    while high + 1 in values:
        high += 1
    below, above = [x for x in values if x < low], [x for x in values if x > high]
    if 1 not in rows or low == high or not _NEAR_CODES.issuperset(below + above):
        return []
    if above and (above == [7] or not _is_telling_gap(high, above[0], rows)):
        return []  # the thin tail of a count
    if below and not _is_telling_gap(low, below[-1], rows):
        below = []
    # A scale from 0 leaves no gap above -1. But a scale that really has negative points is
    # symmetric, and a difference of counts has a thin tail.
    is_long_or_heaped = low == -1 and (high >= 7 or rows[-1] > 1.5 * rows[0])
    if is_long_or_heaped and high >= 4 and rows[high] >= max(5, rows[1] / 10):
        below = [value for value in values if value < 0]
    return below + above


def _is_telling_gap(edge: float, code: float, rows: dict[float, float]) -> bool:
    """Whether the values between a scale's edge and a code are too empty to be chance.

    The thin tail of a count has gaps too. If the frequencies ran smoothly (geometrically) from the
    edge to the code, and the gap would then hold 8 rows, it is empty once in 3,000 times.
    """
    steps = int(abs(code - edge))
    ratio = (rows[code] / rows[edge]) ** (1 / steps)
    return sum(rows[edge] * ratio**step for step in range(1, steps)) >= 8


def _beside_measurements(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Codes at either end that lie far from all the measurements, or are the only negatives."""
    start, stop = 0, len(values)
    while start < stop and values[start] < 0 and float(values[start]) in _ALL_CODES:
        start += 1
    while start < stop and values[stop - 1] > 9 and float(values[stop - 1]) in _ALL_CODES:
        stop -= 1
    if stop - start < 8:
        return []
    low, high = float(values[start]), float(values[stop - 1])
    codes = []
    # From the measurements outward. A value that proves honest extends their range.
    for k in [*reversed(range(start)), *range(stop, len(values))]:
        value = float(values[k])
        # Whole numbers can run on to -1 without a gap. Then only a heap of rows there is a sign.
        runs_on = value == -1 and low == 0 and counts[k] < 2 * counts[start]
        if not runs_on and _is_code_outside(value, counts[k], low, high):
            codes.append(value)
        else:
            low, high = min(low, value), max(high, value)
    return sorted(code for code in codes if not low <= code <= high)


def _is_code_outside(value: float, count: float, low: float, high: float) -> bool:
    """Whether `count` rows with this value are codes, given measurements from `low` to `high`."""
    distance = max(low - value, value - high) / (high - low)
    # A long tail can throw one value far out, but hardly the same value twice.
    if count < 2 and abs(value) >= 1e5 and value % 10 == 0:
        return False
    if value not in _MEASUREMENT_CODES:
        return distance > (5 if count >= 2 else 50)
    if distance > (0.5 if count >= 2 else 2):
        return True
    is_the_only_negative = value < 0 <= low
    return is_the_only_negative and count >= (1 if value <= -99 else 2 if value < -1 else 5)
