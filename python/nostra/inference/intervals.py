"""Intervals for the weights of terms, from their resampled curves."""

from typing import NamedTuple

import numpy as np

from nostra.fitting.grids import Grids


class WeightSpread(NamedTuple):
    resampled: np.ndarray  # resamples by terms
    lower: np.ndarray
    upper: np.ndarray


def weight_intervals(
    grids: Grids,
    weights: np.ndarray,
    shapes: np.ndarray,
    has_sign: np.ndarray,
    resampled: np.ndarray,
    sizes: np.ndarray,
    confidence: float,
) -> WeightSpread:
    """An interval for each of the `weights`.

    `shapes` has the fitted terms over their weights, outputs by grid points. `resampled` has such a
    matrix of terms for each resample, and `sizes` their standard deviations.

    A term with one free parameter gets the percentile interval. The weight of any other is the
    length of a vector, which noise always lengthens, so its percentiles would never hold 0.
    Instead, each resample's error e is taken as a possible error of the fit. That implies the true
    weight t for which |t u + e| is the fitted weight, where u is the fitted direction. The
    percentiles of t are the interval.
    """
    shares, tail = grids.shares(), (1 - confidence) / 2

    def centred(values: np.ndarray) -> np.ndarray:
        return values - grids.repeat(grids.sums(values * shares))

    def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return grids.sums((a * b).sum(axis=-2) * shares)

    shapes, resampled = centred(shapes), centred(resampled)
    lengths = np.sqrt(inner(shapes, shapes) * inner(resampled, resampled))
    is_flat = lengths < 1e-12
    cosines = np.where(is_flat, 1, inner(resampled, shapes) / np.where(is_flat, 1, lengths)).clip(
        -1, 1
    )
    signed = np.where(has_sign & (cosines < 0), -sizes, sizes)

    # From here on every fitted weight is positive.
    sign, size = np.where(weights < 0, -1, 1), np.abs(weights)
    along, across = sign * cosines * sizes - size, (1 - cosines**2) * sizes**2
    implied = np.where(across < size**2, np.sqrt(np.abs(size**2 - across)) - along, 0)
    triangle = size - np.quantile(np.sqrt(along**2 + across), confidence, axis=0)
    lower = np.clip(np.maximum(np.quantile(implied, tail, axis=0), triangle), 0, size)
    reach = np.where(size > 0, size + along, sizes)
    upper = np.maximum(np.quantile([implied, reach], 1 - tail, axis=1).max(axis=0), size)
    percentiles = np.quantile(sign * signed, [tail, 1 - tail], axis=0)
    lower = np.where(lower > 0, lower, np.minimum(percentiles[0], 0))  # an order may run either way
    has_one_shape = has_sign & (np.abs(cosines) > 1 - 1e-9).all(axis=0)
    limits = sign * np.where(has_one_shape, percentiles, [lower, upper])
    return WeightSpread(signed, limits.min(axis=0), limits.max(axis=0))
