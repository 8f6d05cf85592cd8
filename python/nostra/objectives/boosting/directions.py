"""Makes a sum of main effects and surfaces monotone wherever a level asks for it.

Between two neighbouring places of a monotone predictor, its main effect rises by some amount. That
is a budget: all its surfaces together may fall by no more, each at its worst. The strongest pair
draws on it first.
"""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import isotonic_regression

_ROUNDS = 4


def keep_directions(
    tables: dict[tuple[int, int], np.ndarray],
    counts: Mapping[tuple[int, int], np.ndarray],
    mains: Mapping[int, np.ndarray],
    directions: Mapping[int, tuple[int, int]],
) -> None:
    """Change the tables, and any main effect that needs it, in place.

    `directions` has, for each monotone predictor, 1 or -1 and its first ordered place from 0.
    `mains` has its whole main effect at each place.
    """
    budgets = {}
    for j, (sign, first) in directions.items():
        own = mains[j][first:]
        own[:] = sign * _rising(sign * own[:, None], np.ones((len(own), 1)))[:, 0]
        budgets[j] = np.diff(sign * own)
    for pair, table in tables.items():
        bound = [(side, j) for side, j in enumerate(pair) if j in directions]
        spare = np.zeros_like(table)
        for side, j in bound:
            sign, first = directions[j]
            _along(spare, side)[first + 1 :] += sign * budgets[j].cumsum()[:, None]
        total, weights = table + spare, counts[pair] + 1e-3 * counts[pair].mean()
        for _ in range(_ROUNDS if len(bound) > 1 else 1):
            for side, j in bound:
                sign, first = directions[j]
                part = _along(total, side)[first:]
                part[:] = sign * _rising(sign * part, _along(weights, side)[first:])
        if len(bound) > 1:
            total = _between_envelopes(total, [directions[j] for j in pair])
        table[:] = total - spare
        for side, j in bound:
            sign, first = directions[j]
            # A category that training lacked gets 0 from the surface, so no rise can be relied on.
            worst = np.diff(sign * _along(table, side)[first:], axis=0).min(axis=1, initial=0)
            budgets[j] = np.maximum(budgets[j] + worst, 0)


def _along(table: np.ndarray, side: int) -> np.ndarray:
    """A view with a row for each place of that axis."""
    return table.T if side else table


def _rising(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The nearest table whose columns never fall."""
    columns = zip(values.T, weights.T, strict=True)
    return np.column_stack([isotonic_regression(own, weights=w).x for own, w in columns])


def _between_envelopes(table: np.ndarray, directions: list[tuple[int, int]]) -> np.ndarray:
    """Halfway between the monotone tables just above and just below one that nearly is."""
    envelopes = []
    for toward in (1, -1):
        envelope = toward * table
        for side, (sign, first) in [*enumerate(directions)] * 2:
            part = _along(envelope, side)[first:][:: sign * toward]
            part[:] = np.maximum.accumulate(part)
        envelopes.append(toward * envelope)
    return (envelopes[0] + envelopes[1]) / 2
