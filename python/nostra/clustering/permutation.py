"""P-values of the importances of a group that was defined without looking at the table."""

import numpy as np

from nostra.clustering.columns import SortedColumns

_ENOUGH_EXCEEDANCES = 20
_MOST_DRAWS = 100_000
_MOST_CELLS = 2**22  # in the arrays of one round


def importance_p_values(
    columns: SortedColumns,
    members: np.ndarray,
    importance: np.ndarray,
    generator: np.random.Generator,
) -> np.ndarray:
    """The share of random groups that are as tight, by sequential permutation.

    An attribute leaves the draws once enough random groups have matched it. The rest go on until
    their p-values can be small enough for a false discovery rate of about 1%.
    """
    exceedances, draws = np.zeros((2, len(importance)))
    undecided = np.arange(len(importance))
    total = 0
    while len(undecided) and total < _MOST_DRAWS:
        if total >= max(1000, 100 * len(importance) / len(undecided)):
            break
        count = min(max(total, 40), 1 + _MOST_CELLS // max(len(undecided), len(members)))
        groups = generator.permuted(np.tile(members, (count, 1)), axis=1)
        random = columns.importance(groups, undecided)
        exceedances[undecided] += (random >= importance[undecided] * (1 - 1e-12)).sum(axis=0)
        draws[undecided] = total = total + count
        undecided = undecided[exceedances[undecided] < _ENOUGH_EXCEEDANCES]
    return (1 + exceedances) / (1 + draws)


def false_discovery_rates(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's adjustment of the p-values that are not NaN."""
    from scipy.stats import false_discovery_control

    rates = p_values.copy()
    tested = ~np.isnan(p_values)
    rates[tested] = false_discovery_control(p_values[tested])
    return rates
