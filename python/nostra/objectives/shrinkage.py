"""The normal prior on the terms, and the choice of its variances by the marginal likelihood.

Each term's prior has up to three parts, each with a variance: its slope, its bends, and its
categories. The variances of one kind vary about a common one, so a term with little evidence of
its own is shrunk as its like are, and a strong term is hardly shrunk at all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from nostra._core import likelihood as core
from nostra._core.design import Sample
from nostra._core.solve import Variable

# The common variance counts as this many coefficients in each part's own.
_COMMON_WEIGHT = 3.0

# The common variances count this one, on the scale of the link, as one more part.
_TYPICAL_VARIANCE = 0.25

# The variances are settled once the fit moves by less than this, in chi-squared units, for each
# degree of freedom.
_SETTLED, _MOST_UPDATES = 3e-4, 100


class Part(NamedTuple):
    variable: int
    kind: core.PartKind
    rank: int
    precision: np.ndarray  # on the variable's unknowns, in all the outputs


class Prior:
    """The prior of some variables. It starts with all its variances at 1."""

    def __init__(self, sample: Sample, variables: Sequence[Variable], family: core.Family) -> None:
        outputs, self._constants = family.outputs, family.outputs + family.thresholds
        # Each class has a term of its own, and the outputs are their differences from the first.
        across = 2 * (np.eye(outputs) - 1 / (outputs + 1))
        unknowns = [core.Unknowns(sample, variable) for variable in variables]
        self.sizes = np.array([outputs * own.count for own in unknowns], dtype=int)
        self.parts = [
            Part(v, kind, outputs * rank, precision if outputs == 1 else np.kron(across, precision))
            for v, own in enumerate(unknowns)
            for kind, rank, precision in own.prior_parts()
        ]
        self.variances = np.ones(len(self.parts))
        self.is_slope = np.array([p.kind == core.PartKind.slope for p in self.parts], dtype=bool)
        self.df = np.array([float(part.rank) for part in self.parts])  # effective ones, per part
        self._pools = np.array([part.kind == core.PartKind.bends for part in self.parts], dtype=int)
        self._common = np.full(2, _TYPICAL_VARIANCE)

    def spans(self, chosen: Sequence[int]) -> dict[int, slice]:
        """Where the unknowns of each chosen variable lie, in a fit of those alone."""
        ends = (self._constants + self.sizes[list(chosen)].cumsum()).tolist()
        return {v: slice(end - self.sizes[v], end) for v, end in zip(chosen, ends, strict=True)}

    def precision(self, chosen: Sequence[int]) -> np.ndarray:
        """On the unknowns of a fit of the chosen variables. The constants are not shrunk."""
        spans, size = self.spans(chosen), self._constants + self.sizes[list(chosen)].sum()
        precision = np.zeros((size, size))
        for part, variance in zip(self.parts, self.variances.tolist(), strict=True):
            if (span := spans.get(part.variable)) is not None:
                precision[span, span] += part.precision / variance
        return precision

    def df_by_variable(self) -> np.ndarray:
        owners = np.array([part.variable for part in self.parts], dtype=int)
        return np.bincount(owners, self.df, len(self.sizes))

    def learn(self, hessian: np.ndarray, gradient: np.ndarray, unknowns: np.ndarray) -> float:
        """Choose the variances for the quadratic that stands in for the negative log likelihood.

        This is MacKay's update: a variance is its part's sum of squares over its effective degrees
        of freedom. Returns how far the fit then lies from `unknowns`, in chi-squared units.
        """
        everything = range(len(self.sizes))
        spans, target, last = self.spans(everything), hessian @ unknowns - gradient, None
        ranks = np.array([part.rank for part in self.parts])
        for _ in range(_MOST_UPDATES):
            covariance = inverse(hessian + self.precision(everything))
            mean = covariance @ target
            squares, traces = np.empty((2, len(self.parts)))
            for k, (v, _, _, precision) in enumerate(self.parts):
                span = spans[v]
                squares[k] = mean[span] @ precision @ mean[span]
                traces[k] = np.vdot(covariance[span, span], precision)
            self.df = np.maximum(ranks - traces / self.variances, 0)
            settled = _SETTLED * max(self.df.sum(), 10)
            if last is not None and (mean - last) @ hessian @ (mean - last) < settled:
                break
            self._update(np.maximum(squares, 0))
            last = mean
        return float((mean - unknowns) @ hessian @ (mean - unknowns))

    def _update(self, squares: np.ndarray) -> None:
        for _ in range(5):
            pulls = 1 / (squares + _COMMON_WEIGHT * self._common[self._pools])
            typical = 1 / (_TYPICAL_VARIANCE + _COMMON_WEIGHT * self._common)
            self._common = (
                np.bincount(self._pools, pulls * squares, 2) + typical * _TYPICAL_VARIANCE
            ) / (np.bincount(self._pools, pulls * self.df, 2) + typical)
        shared = _COMMON_WEIGHT * self._common[self._pools]
        self.variances = (squares + shared) / (self.df + _COMMON_WEIGHT)


def inverse(matrix: np.ndarray) -> np.ndarray:
    """Of a symmetric matrix that is positive definite, or would be but for rounding."""
    diagonal = matrix.diagonal()
    ridged = matrix.copy("K")
    np.fill_diagonal(ridged, diagonal + 1e-10 * np.where(diagonal > 0, diagonal, diagonal.max()))
    factor, failed = lapack.dpotrf(ridged if ridged.flags.fnc else ridged.T, overwrite_a=True)
    if failed:
        return np.linalg.pinv(matrix, hermitian=True)
    upper, _ = lapack.dpotri(factor, overwrite_c=True)
    whole = upper + upper.T  # the other triangle holds zeros
    np.fill_diagonal(whole, upper.diagonal())
    return whole
