"""Grouping a numeric column into bins."""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from nostra.data.summary import Summary

_ROUNDING = 3e-7  # of single precision, as a share of a range


def bin_starts(summary: Summary, bins: int, binning: str) -> np.ndarray:
    """The least value of each bin but the first."""
    low, high = summary.values[0], summary.values[-1]
    shares = np.arange(1, bins) / bins
    if binning == "quantile":
        # A value on a cut goes below it, as in pandas.qcut, unless nothing would be left above.
        starts = np.minimum(
            np.nextafter(_in_either_precision(summary.quantiles(shares)), np.inf), high
        )
    elif binning == "uniform":
        # A value on a cut goes above it, as in numpy.histogram, however the cut was rounded.
        starts = low + (high - low) * (shares - _ROUNDING)
    else:
        mean = np.average(summary.values, weights=summary.weights)
        spread = np.sqrt(np.average((summary.values - mean) ** 2, weights=summary.weights))
        starts = mean + spread * (normal_cuts(bins) - _ROUNDING)
    return np.unique(starts[(starts > low) & (starts <= high)])


def _in_either_precision(cuts: np.ndarray) -> np.ndarray:
    """A cut at a short decimal, such as 0.2, as the larger of its single and double versions."""
    single = cuts.clip(-(2.0**24), 2.0**24).astype(np.float32)
    double = single.astype(str).astype(np.float64)
    return np.where((cuts == single) | (cuts == double), np.maximum(single, double), cuts)


@cache
def normal_cuts(bins: int) -> np.ndarray:
    """The cuts of Max's (1960) quantiser: each lies midway between the means of its two bins."""
    from scipy.optimize import root

    def imbalance(cuts: np.ndarray) -> np.ndarray:
        edges = np.concatenate([[-np.inf], cuts, [np.inf]])
        means = -np.diff(np.exp(-(edges**2) / 2)) / np.sqrt(2 * np.pi) / np.diff(ndtr(edges))
        return cuts - (means[:-1] + means[1:]) / 2

    cuts = root(imbalance, np.sqrt(3) * ndtri(np.arange(1, bins) / bins), tol=1e-12).x
    return (cuts - cuts[::-1]) / 2
