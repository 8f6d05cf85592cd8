"""Where the knots of a spline go."""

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


def edges_of_the_bulk(summary: Summary) -> list[float]:
    """The last ordinary value at each end beyond which a few far values lie.

    Values are far if the gap before them is wider than the whole range on its other side.
    """
    values, edges = summary.values, []
    low, high = float(values[0]), float(values[-1])
    for sign in (1, -1):
        outer, other_end = sign * values[::-sign][:_MOST_FAR_VALUES], low if sign > 0 else -high
        if len(values) <= _FEWEST_IN_THE_BULK or outer[0] - outer[-1] <= outer[-1] - other_end:
            continue
        is_gap = outer[:-1] - outer[1:] > outer[1:] - other_end
        shares = summary.weights[::-sign][: len(is_gap)].cumsum() / summary.present
        is_gap &= (shares <= _MOST_FAR_SHARE + 1e-9) & (
            np.arange(len(is_gap)) < len(values) - _FEWEST_IN_THE_BULK
        )
        if is_gap.any():
            edges.append(high := sign * float(outer[np.flatnonzero(is_gap)[-1] + 1]))
    return edges


def representable(knots: list[float], low: float, high: float, degree: int) -> list[float]:
    """The knots, but for any whose piece would be too narrow for its powers to stay finite."""
    narrowest, kept = 10 ** (-280 / degree), [low]
    for knot in knots:
        if knot == kept[-1] or min(knot - kept[-1], high - knot) > narrowest:
            kept.append(knot)
    return kept[1:]
