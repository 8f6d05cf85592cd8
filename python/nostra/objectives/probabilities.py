"""Calibrated probabilities for discriminant analysis, from scores that were predicted out of fold.

Each class's held-out evidence is tallied on a fine grid, apart for its own rows and for the others.
Tallies add across folds and partitions. A rising logistic curve is then fitted to each.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from nostra import _core
from nostra._core import design as core
from nostra.data.categories import Categories, run_searches
from nostra.design.rows import Block, EncodedRows, Fold
from nostra.model.links import Discriminant
from nostra.objectives.discriminant import DiscriminantSolution
from nostra.scaling.curves import Piecewise

_GRID = np.linspace(-48, 48, 3073)

# The curve bends at these quantiles of a mixture, in equal parts, of the class and the others.
_BENDS = (0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.999)
# Normal priors. Gaussian scores would have slope 1 throughout.
_SLOPE_CHANGE_SD, _SLOPE_SD = 0.5, 3.0

# Further folds are not worth their time once this many rows, and of every class, have been held
# out.
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 30_000, 2_000


class _FoldModel(NamedTuple):
    curves: core.Curves
    scale: np.ndarray
    link: Discriminant
    held_out_weights: Callable[[Block], np.ndarray]


def calibration_curves(
    rows: EncodedRows, folds: Sequence[Fold], fit: Callable[[core.Sample], DiscriminantSolution]
) -> list[Piecewise]:
    """For each class, its log odds as a function of the link's evidence."""
    summary, models, share = rows.design.summaries["y"], [], 0.0
    rarest = summary.weights[summary.weights > 0].min()
    for fold in folds:
        solution = fit(fold.training())
        models.append(
            _FoldModel(solution.curves, solution.scale, solution.link, fold.held_out_weights)
        )
        share += max(1 - solution.sample.total_weight / summary.present, 0)
        if share * summary.present >= _ENOUGH_ROWS and share * rarest >= _ENOUGH_OF_A_CLASS:
            break
    tallies = rows.reduce(partial(_tally, models), partial(np.sum, axis=0))
    # A splitter may hold a row out several times, which adds no information.
    return [_rising_logistic_curve(*own / max(share, 1)) for own in tallies]


def _tally(models: Sequence[_FoldModel], block: Block) -> np.ndarray:
    """Classes, by other rows and own rows, by grid points. A row is shared between two points."""
    labels = models[0].link.labels
    (classes,), _ = run_searches([Categories(labels).encode(block.dataset.columns["y"])])
    tallies = np.zeros(2 * len(labels) * len(_GRID))
    for curves, scale, link, held_out_weights in models:
        weights = held_out_weights(block)
        if not len(rows := np.flatnonzero(weights)):
            continue
        evidence = link.evidence(scale * curves.sums([array[rows] for array in block.arrays]))
        places = (evidence.clip(_GRID[0], _GRID[-2]) - _GRID[0]) / (_GRID[1] - _GRID[0])
        cells = places.astype(np.intp)
        above = (places - cells) * weights[rows]
        each = np.arange(len(labels))[:, None]
        cells += (2 * each + (each == classes[rows])) * len(_GRID)
        tallies += np.bincount(cells.ravel(), (weights[rows] - above).ravel(), len(tallies))
        tallies[1:] += np.bincount(cells.ravel(), above.ravel(), len(tallies) - 1)
    return tallies.reshape(len(labels), 2, len(_GRID))


def _rising_logistic_curve(others: np.ndarray, own: np.ndarray) -> Piecewise:
    """Logistic regression of being in the class on straight pieces of evidence, none falling."""
    seen = others + own > 1e-9
    x, others, own = _GRID[seen], others[seen], own[seen]
    n_others, n_own = others.sum(), own.sum()
    mixture = others / max(n_others, 1e-9) + own / max(n_own, 1e-9)
    bends = np.interp(_BENDS, (mixture.cumsum() - mixture / 2) / mixture.sum(), x)
    ramps = np.column_stack([np.ones(len(x)), (x[:, None] - bends[:-1]).clip(0, np.diff(bends))])
    # Platt's targets, a little inside 0 and 1, keep the odds finite where the classes separate.
    events, totals = own * (n_own + 1) / (n_own + 2) + others / (n_others + 2), own + others
    slopes = np.eye(len(bends))[1:]
    prior = np.vstack([np.diff(slopes, axis=0) / _SLOPE_CHANGE_SD, slopes / _SLOPE_SD])
    c = _newton(ramps, events, totals, prior)
    distinct, first = np.unique(bends, return_index=True)
    return Piecewise.through(distinct, np.cumsum(c * np.append(1, np.diff(bends)))[first])


def _newton(
    design: np.ndarray, events: np.ndarray, totals: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Penalised logistic regression, whose coefficients after the first may not be negative."""

    def loss(c: np.ndarray) -> float:
        odds = design @ c
        return totals @ np.logaddexp(0, odds) - events @ odds + np.sum((prior @ c) ** 2) / 2

    floor = -100 * np.eye(design.shape[1])[0]  # far below any intercept, which is thus free
    c = np.zeros(design.shape[1])
    c[0] = np.log(events.sum() / (totals - events).sum())
    current = loss(c)
    for _ in range(100):
        odds = design @ c
        roots = np.sqrt(np.maximum(totals * expit(odds) * expit(-odds), 1e-30))
        left = np.vstack([design * roots[:, None], prior])
        right = np.append(
            roots * odds + (events - totals * expit(odds)) / roots, np.zeros(len(prior))
        )
        step = floor + _core.nnls(left, right - left @ floor) - c
        while (reached := loss(c + step)) > current + 1e-9:
            step /= 2
        c, gain, current = c + step, current - reached, reached
        if gain < 1e-3:
            break
    return c
