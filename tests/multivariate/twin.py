"""PRINCALS and HOMALS on the rows themselves, in plain NumPy: their readable definition."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from oracles import bspline_basis, indicators, rising


@dataclass
class Variable:
    """A column of numbers, with NaN for passive missing values, at a level."""

    x: np.ndarray
    level: str  # "numeric", "nominal", "ordinal", "spline", "monotone" or "multiple"
    weight: float = 1.0

    def __post_init__(self):
        self.seen = ~np.isnan(self.x)
        x = self.x[self.seen]
        if self.level == "numeric":
            self.basis = np.column_stack([np.ones(len(x)), x])
        else:
            is_spline = self.level in ("spline", "monotone")
            self.basis = bspline_basis(x, 2, 2) if is_spline else indicators(x)

    def regress(self, target, w):
        root = np.sqrt(w[self.seen])[:, None]
        return self.basis @ np.linalg.lstsq(root * self.basis, root * target, rcond=None)[0]

    def nearest(self, target, w):
        """The centred function at the level, rising or falling, that is nearest to the target."""
        own = w[self.seen]
        target = target - np.average(target, weights=own)
        if self.level not in ("ordinal", "monotone"):
            return self.regress(target[:, None], w)[:, 0]
        steps = rising(self.basis)
        steps, root = steps - np.average(steps, axis=0, weights=own), np.sqrt(own)
        fits = [s * steps @ nnls(root[:, None] * steps, s * root * target)[0] for s in (1, -1)]
        return max(fits, key=lambda fit: own @ fit**2)

    def standardise(self, values, w):
        values = values - np.average(values, weights=w[self.seen])
        self.transformed = values / np.sqrt(w[self.seen] @ values**2)

    def fit(self, scores, w):
        """Updates the variable for these scores, and returns G Y with 0 where it is missing."""
        own, fitted = scores[self.seen], np.zeros_like(scores)
        if self.level == "multiple":
            fitted[self.seen] = self.regress(own, w)
            return fitted
        self.standardise(self.nearest(own @ (w[self.seen] * self.transformed @ own), w), w)
        fitted[self.seen] = np.outer(self.transformed, w[self.seen] * self.transformed @ own)
        return fitted


def homogeneity(variables, k, weights=None, steps=3000):
    """The eigenvalues, the scores, and the discrimination measures, from the linear start."""
    n = len(variables[0].x)
    w = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    shares = sum(v.weight * v.seen for v in variables) / sum(v.weight for v in variables)
    linear = np.zeros((n, len(variables)))
    for j, v in enumerate(variables):
        v.standardise(v.x[v.seen], w)
        linear[v.seen, j] = np.sqrt(v.weight) * v.transformed

    def leading(sums):
        """The principal axes of the sums, as scores with X' diag(w * shares) X = I."""
        means = sums / shares[:, None]
        means -= np.average(means, axis=0, weights=w * shares)
        root = np.sqrt(w * shares)[:, None]
        left, values, _ = np.linalg.svd(root * means, full_matrices=False)
        return left[:, :k] / root, values[:k]

    scores, _ = leading(linear)
    for _ in range(steps):
        last = scores
        scores, values = leading(sum(v.weight * v.fit(scores, w) for v in variables))
        if np.abs(np.abs(scores) - np.abs(last)).max() < 1e-9:
            break
    return values, scores, np.array([w @ v.fit(scores, w) ** 2 for v in variables])
