"""COSA in plain NumPy, straight from its definitions: every distance, at every step."""

import numpy as np


def widened_range(column):
    x = np.sort(column[~np.isnan(column)])
    low, high = max(len(x) // 4, 1), 3 * len(x) // 4
    while x[high - 1] == x[low - 1]:
        low, high = max(low - 1, 1), min(high + 1, len(x))
    return x[high - 1] - x[low - 1]


def target_values(column, target):
    x = np.sort(column[~np.isnan(column)])
    high = x[min(int(0.95 * len(x) + 0.5), len(x)) - 1]
    low = x[max(int(0.05 * len(x) + 0.5), 1) - 1]
    words = {"high": [high], "low": [low], "high/low": [low, high]}
    return words[target] if isinstance(target, str) else np.atleast_1d(target)


def has_zeros(column):
    x = column[~np.isnan(column)]
    return (x == x.min()).sum() >= max(0.2 * len(x), 2)


def depth_evenness(numbers):
    """The variance of the rows' shares of zeros by chance, over the actual one."""
    columns = numbers[:, [has_zeros(column) for column in numbers.T]]
    if columns.shape[1] < 20:
        return 0
    zeros = np.ma.array(columns == np.nanmin(columns, axis=0), mask=np.isnan(columns))
    shares = zeros.mean(axis=0)
    return min((shares * (1 - shares)).mean() / len(shares) / zeros.mean(axis=1).var(), 1)


def zero_of(column, evenness):
    """A sparse attribute's zero and the least d where a value is that, or else NaN and 0."""
    x = np.sort(column[~np.isnan(column)])
    if x[max(len(x) // 4, 1) - 1] == x[3 * len(x) // 4 - 1]:
        return x[len(x) // 2 - 1], 1
    return (x[0], np.interp(evenness, (0.05, 0.25), (0.06, 0.2))) if has_zeros(x) else (np.nan, 0)


def attribute_distance(column, is_categorical, target, power, keep_sparse=False, evenness=0):
    """n x n, with NaN where a value is missing."""
    a, b = column[:, None], column[None, :]
    if is_categorical:
        counts = np.unique(column[~np.isnan(column)], return_counts=True)[1]
        equal = a == b
        if not isinstance(target, str | None):
            equal &= np.isin(a, target)
        return np.where(np.isnan(a + b), np.nan, ~equal / (1 - sum((counts / counts.sum()) ** 2)))
    gap = abs(a - b)
    if target is not None:
        targets = target_values(column, target)
        gap = np.min([np.maximum(abs(a - t), abs(b - t)) for t in targets], axis=0)
    d = gap / (widened_range(column) / 1.35)
    if target is None and not keep_sparse:
        zero, least = zero_of(column, evenness)
        d = np.where((a == zero) | (b == zero), np.maximum(d, least), d)
    return d**power


def object_distances(d, weights, eta, combine):
    """Infinite for a pair that shares no weight."""
    shared = ~np.isnan(d)

    def soft_minimum(t):
        with np.errstate(divide="ignore", invalid="ignore"):
            t, exponents = t * shared, np.where(shared, -d / eta, 0)
            total = t.sum(axis=2)
            # The logarithm of a weighted mean, in the form that is accurate near 1 or near 0.
            excess = (t * np.expm1(exponents)).sum(axis=2) / total
            small = np.logaddexp.reduce(np.log(t) + exponents, axis=2) - np.log(total)
            return -eta * np.where(excess > -0.5, np.log1p(excess), small), total

    if combine == "whole":
        one_way = soft_minimum(weights[:, None])[0]
        distances = np.maximum(one_way, one_way.T)
    else:
        mean, total = soft_minimum(np.maximum(weights[:, None], weights[None]))
        distances = mean * total * d.shape[2] / np.maximum(shared.sum(axis=2), 1)
    return np.where(np.isnan(distances), np.inf, distances)


def nearest(distances, count):
    """Ties, up to rounding, go to the lower index."""
    last = np.sort(distances)[count - 1]
    tied = np.isclose(distances, last, rtol=1e-12, atol=0)
    return np.argsort(np.where(tied, last, distances), kind="stable")[:count]


def object_weights(d, is_categorical, lam):
    """From the neighbours x attributes distances of one object."""
    counts = (~np.isnan(d)).sum(axis=0)
    medians = np.sort(d, axis=0)[counts // 2, np.arange(d.shape[1])]
    spreads = np.where(is_categorical, np.nansum(d, axis=0) / np.maximum(counts, 1), medians)
    if not counts.any():
        return np.zeros(len(counts))
    weights = np.where(counts > 0, np.exp(-(spreads - spreads[counts > 0].min()).clip(0) / lam), 0)
    return weights / weights.sum()


def cosa(X, lam=0.2, n_neighbors=None, n_steps=100, relax=0.1, power=1, combine="each", **columns):
    """The distances and weights. Also takes `target`, `categorical` and `keep_sparse`."""
    n, target = len(X), columns.get("target")
    used = [j for j, x in enumerate(X.T) if len(np.unique(x[~np.isnan(x)])) > 1]
    is_categorical = np.isin(used, columns.get("categorical", []))
    targets = [target.get(j) if isinstance(target, dict) else target for j in used]
    described = zip(X.T[used], is_categorical, targets, strict=True)
    zeros = columns.get("keep_sparse", False), depth_evenness(X[:, used][:, ~is_categorical])
    d = np.dstack([attribute_distance(*attribute, power, *zeros) for attribute in described])
    coverage = 1 - np.isnan(X[:, used]).mean(axis=1)

    weights = ~np.isnan(X[:, used]) / len(used)
    distances = object_distances(d, weights, lam, combine)
    for step in range(1, n_steps + 1):
        for i in range(n):
            others = np.delete(np.arange(n), i)
            neighbors = others[nearest(distances[i, others], n_neighbors or int(n**0.5))]
            weights[i] = coverage[i] * object_weights(d[i, neighbors], is_categorical, lam)
        distances = object_distances(d, weights, lam * (1 + relax * step), combine)

    np.fill_diagonal(distances, 0)
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max()
    all_weights = np.zeros(X.shape)
    all_weights[:, used] = weights / coverage[:, None]
    return distances, all_weights


def importance(column, members, is_categorical=False):
    whole, inside = column[~np.isnan(column)], column[members & ~np.isnan(column)]
    if len(inside) < 3 or np.ptp(whole) == 0:
        return 0
    if is_categorical:
        ratio = np.mean(inside[:, None] != inside) / np.mean(whole[:, None] != whole)
    else:
        scale = np.subtract(*np.quantile(whole, [0.75, 0.25])) or widened_range(whole)
        ratio = 1.35 * np.median(abs(inside[:, None] - inside), axis=1).mean() / scale
    return 1 / (ratio + 0.05)
