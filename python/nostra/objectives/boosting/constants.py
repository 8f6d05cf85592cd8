"""Fits a likelihood's constants, and one factor on all its terms, by Newton's method."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from nostra._core.design import Sample
from nostra.design.rows import Block, EncodedRows
from nostra.objectives.families import Outcome

# For a block: sets of row weights, each with a function that gives the terms' sums in chosen rows.
Parts = Callable[[Block], Iterable[tuple[np.ndarray | None, Callable[[np.ndarray], np.ndarray]]]]

# The factor has a normal prior around 1, which counts as this many rows.
_PRIOR_ROWS = 10.0
_MOST_STEPS, _TOLERANCE = 40, 1e-6


class Constants(NamedTuple):
    values: np.ndarray  # the core's intercepts, and then its thresholds
    factor: float
    loss: float  # the mean of half the deviance
    hessian: np.ndarray  # of that mean, in the values


def fit_constants(
    rows: EncodedRows,
    sample: Sample,
    outcome: Outcome,
    parts: Parts,
    start: np.ndarray,
    null_loss: float | None = None,
) -> Constants:
    """The factor stays at 1 unless the null loss is given, which sets the scale of its prior."""
    one_pass = rows.passes(sample, partial(_Rows.of, outcome, parts), partial(np.sum, axis=0))
    free = len(start) + (null_loss is not None)
    precision = 2 * _PRIOR_ROWS * (null_loss or 0) / sample.total_weight
    point, step, least = np.append(start, 1.0), np.zeros(len(start) + 1), np.inf
    found = Constants(start, 1.0, np.inf, np.eye(len(start)))
    for _ in range(_MOST_STEPS):
        trial = point + step
        sums = one_pass(trial)
        loss, gradient, hessian = sums[-1, -1] / sums[-1, 0], sums[:-1, -1], sums[:-1, :-1]
        penalised = loss + precision * (trial[-1] - 1) ** 2 / 2
        if not (penalised <= least and trial[-1] >= 0 and np.isfinite(sums).all()):
            step /= 2
            continue
        gradient, hessian = gradient / sums[-1, 0], hessian / sums[-1, 0]
        point, least = trial, penalised
        found = Constants(point[:-1], float(point[-1]), float(loss), hessian[:-1, :-1])
        gradient[-1] += precision * (point[-1] - 1)
        hessian[-1, -1] += precision
        step = np.zeros(len(point))
        step[:free] = -np.linalg.lstsq(hessian[:free, :free], gradient[:free], rcond=1e-12)[0]
        if (
            -gradient @ step <= _TOLERANCE * loss
        ):  # the last step is so small that it needs no check
            return found._replace(values=(point + step)[:-1], factor=max(point[-1] + step[-1], 0))
    return found


@dataclass(frozen=True, eq=False)
class _Rows:
    """One block's rows. A row comes once for each part in which it has weight."""

    outcome: Outcome
    y: np.ndarray
    offset: np.ndarray
    weights: np.ndarray
    sums: np.ndarray  # of the terms: rows by the core's outputs

    @classmethod
    def of(cls, outcome: Outcome, parts: Parts, block: Block) -> "_Rows":
        pieces, n_rows = [], block.dataset.n_rows
        for given, sums_in in parts(block):
            y, offset, weights, _ = outcome.observe(block, given)
            weights = np.ones(n_rows) if weights is None else weights
            offset, own = np.zeros(n_rows) if offset is None else offset, np.flatnonzero(weights)
            pieces.append((y[own], offset[own], weights[own], sums_in(own)))
        return cls(outcome, *map(np.concatenate, zip(*pieces, strict=True)))

    def __call__(self, point: np.ndarray) -> np.ndarray:
        """The Hessian with the gradient beside it. A last row starts with the total weight, and
        ends with the loss."""
        count, outputs, w = len(point) - 1, self.sums.shape[1], self.weights
        scores = point[-1] * self.sums + point[:outputs] + self.offset[:, None]
        family = self.outcome.to_core()
        loss, gradient, packed = family.evaluate(self.y, scores, point[outputs:count], True)
        result = np.zeros((count + 2, count + 2))
        a, b = np.tril_indices(count)
        places = np.zeros((count, count), dtype=np.intp)
        places[a, b] = places[b, a] = np.arange(len(a))
        with np.errstate(all="ignore"):  # a step that goes too far is halved
            result[:count, :count] = (w @ packed)[places]
            for k in range(count):
                along = w * np.einsum("ij,ij->i", packed[:, places[k, :outputs]], self.sums)
                result[k, count] = result[count, k] = along.sum()
                result[count, count] += along @ self.sums[:, k] if k < outputs else 0
            result[:count, -1] = w @ gradient
            result[count, -1] = w @ np.einsum("ij,ij->i", gradient[:, :outputs], self.sums)
            result[-1, [0, -1]] = w.sum(), w @ loss
        return result
