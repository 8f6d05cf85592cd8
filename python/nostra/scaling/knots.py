"""Where the knots of a spline go."""

import math
from functools import cache

import numpy as np

from nostra.data.summary import Summary

# A column with no more distinct values than this keeps the textbook rule, by which knots that fall
# on one value count once. That is what other programs do, and its few values need few knots.
_COARSE_VALUES = 32

_MOST_FAR_VALUES, _MOST_FAR_SHARE, _FEWEST_IN_THE_BULK = 32, 0.05, 12


@cache
def even_shares(parts: int) -> tuple[float, ...]:
    """The probabilities that cut a distribution into this many equal parts."""
    return tuple(i / parts for i in range(1, parts))


def quantile_knots(summary: Summary, count: int) -> list[float]:
    """Interior knots at equally spaced quantiles.

    A value that holds many of the rows, such as a zero amount, may attract several knots, or take
    one to an end of the range, where it does nothing. Those are placed again among the other
    values.
    """
    quantiles = summary.quantiles(even_shares(count + 1)).tolist()
    ends = {float(summary.values[0]), float(summary.values[-1])}
    knots = set(quantiles) - ends
    if len(knots) == count or len(summary.values) <= _COARSE_VALUES:
        return sorted(knots)
    distinct, repeats = np.unique([*quantiles, *ends], return_counts=True)
    tied = set(distinct[repeats > 1].tolist())
    others = summary.without(tied)
    if len(others.values) in (0, len(summary.values)):
        return sorted(knots)
    return sorted({*(tied - ends), *quantile_knots(others, count - len(tied - ends))})


def commonest_of_most_rows(summary: Summary) -> float | None:
    """The value that over half of the rows hold, if there is one."""
    place = summary.weights.argmax()
    is_most = summary.weights[place] > (0.5 + 1e-9) * summary.present
    return float(summary.values[place]) if is_most else None


def limits_of_the_bulk(summary: Summary) -> tuple[float, float] | None:
    """The ends of a column without its few far values, or None if it has none.

    Values are far if the gap before them is wider than the whole range on its other side. The limit
    is infinite on a side without far values.
    """
    values, limits = summary.values, [-math.inf, math.inf]
    if len(values) <= _FEWEST_IN_THE_BULK:
        return None
    other_end = float(values[0])
    for side, sign in [(1, 1), (0, -1)]:
        outer = (
            sign * values[::-sign][: min(_MOST_FAR_VALUES, len(values) - _FEWEST_IN_THE_BULK + 1)]
        )
        edge = float(outer[0])
        if edge - outer[-1] > outer[-1] - other_end:
            shares = summary.weights[::-sign][: len(outer) - 1].cumsum() / summary.present
            is_gap = (outer[:-1] - outer[1:] > outer[1:] - other_end) & (
                shares <= _MOST_FAR_SHARE + 1e-9
            )
            for last in np.flatnonzero(is_gap)[-1:]:
                edge = float(outer[last + 1])
                limits[side] = sign * edge
        other_end = -edge
    return None if limits == [-math.inf, math.inf] else (limits[0], limits[1])


def reach(summary: Summary) -> float:
    """How many interquartile ranges the furthest value lies from the median; 0 for categories."""
    if summary.labels is not None or summary.has_few_values:
        return 0.0
    low, lower, median, upper, high = summary.even_ranks(5).tolist()
    return max(high - median, median - low) / (upper - lower) if upper > lower else math.inf


def looks_like_counts(summary: Summary) -> bool:
    """Whether a few distinct values are 0, 1, 2, ... with a thin tail, as counts are."""
    values, weights = summary.values, summary.weights
    if len(values) < 3 or values[:2].tolist() != [0, 1] or (values % 1).any():
        return False
    half = len(values) // 2
    return bool(
        weights[-1] < 0.02 * summary.present and weights[:half].sum() > 2 * weights[half:].sum()
    )


def representable(knots: list[float], low: float, high: float, degree: int) -> list[float]:
    """The knots, but for any whose piece would be too narrow for its powers to stay finite."""
    narrowest, kept = 10 ** (-280 / degree), [low]
    for knot in knots:
        if knot == kept[-1] or min(knot - kept[-1], high - knot) > narrowest:
            kept.append(knot)
    return kept[1:]
