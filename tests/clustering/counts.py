"""Simulated sequencing counts, and the usual ways to normalise them."""

import numpy as np


def draw(random, n, p, depth_spread=0.5, fold=1.0):
    means = random.lognormal(0, depth_spread, (n, 1)) * random.lognormal(-0.5, 1.5, p) * fold
    counts = random.poisson(means * random.gamma(5, 0.2, (n, p))).astype(float)
    return counts[:, (counts > 0).sum(axis=0) >= 3]


def folds(random, labels, p, share=0.3):
    """Each label multiplies the means of a share of the genes."""
    shape = labels.max() + 1, p
    return np.where(random.random(shape) < share, random.lognormal(0, 1, shape), 1)[labels]


def log_normalized(counts):
    return np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))


def log_ratios(counts):
    return np.log1p(counts) - np.log1p(counts).mean(axis=1, keepdims=True)


def log_cpm(counts):
    return np.log2(1e6 * (counts + 0.5) / (counts.sum(axis=1, keepdims=True) + 1))


def pearson_residuals(counts):
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return (counts - expected) / np.sqrt(expected + expected**2 / 100)
