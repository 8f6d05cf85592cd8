"""From the score of a model with a transformed response back to y's own units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nostra import _core
from nostra.scaling.curves import Piecewise

_MANY_ROWS = 100_000


class ScoreSummary(NamedTuple):
    """Weighted sums over the rows in each cell of a grid of scores. Summaries add across rows."""

    cells: np.ndarray
    weights: np.ndarray
    scores: np.ndarray
    responses: np.ndarray


def summarise_scores(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None, n_samples: float
) -> ScoreSummary:
    # The score has a variance of at most 1. The fine grid only joins scores that differ by
    # rounding; the coarse one keeps the summary of a large table small.
    cells = np.floor(scores * 2.0 ** (12 if n_samples > _MANY_ROWS else 32) + 0.3)
    weights = np.ones(len(scores)) if weights is None else weights
    return merge_scores([ScoreSummary(cells, weights, weights * scores, weights * y)])


def merge_scores(parts: Sequence[ScoreSummary]) -> ScoreSummary:
    cells, *sums = (np.concatenate(field) for field in zip(*parts, strict=True))
    distinct = np.unique(cells)
    places = distinct.searchsorted(cells)
    return ScoreSummary(distinct, *(np.bincount(places, values, len(distinct)) for values in sums))


def calibration_curve(summary: ScoreSummary) -> Piecewise:
    """The isotonic regression of y on the score, interpolated between the scores seen."""
    seen = summary.weights > 0
    weights = summary.weights[seen]
    fitted, _ = _core.isotonic(summary.responses[seen], weights, 1)
    steps = np.diff(fitted, prepend=np.nan, append=np.nan) != 0
    corners = steps[:-1] | steps[1:]
    scores, first = np.unique((summary.scores[seen] / weights)[corners], return_index=True)
    return Piecewise.through(scores, fitted[corners][first])
