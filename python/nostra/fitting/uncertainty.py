"""What the folds of a cross-validation tell of a model's errors, with no further refit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from nostra._core import design as core
from nostra.data.categories import Categories
from nostra.data.columns import Column, Labels, Numbers
from nostra.design.rows import Block
from nostra.fitting.grids import Grids
from nostra.fitting.spread import fit_spread
from nostra.model.additive import AdditiveModel
from nostra.model.links import Link, Log
from nostra.model.noise import Noise
from nostra.objectives.solution import Solution

_MOST_ROWS = 10_000  # whose errors are used. They fix a coverage of 90% to within 0.3%.
_MOST_COLUMNS = 48  # that the spread may depend on: those with the largest terms
_KEPT_ERRORS = 400
_PILE = 0.05  # the share of the rows at y's least value which shows that y can go no lower
_GOLDEN = (np.sqrt(5) - 1) / 2


def model_with_uncertainty(solution: Solution) -> AdditiveModel:
    """The solution's model. Folds give it bands and, if it predicts numbers, its noise."""
    model, fits = solution.model(), solution.fold_fits()
    if fits is None:
        return model
    terms = solution.design.predictor_terms
    curves = [solution.rows.curves(solution.sample, terms, c) for c in fits.coefficients]
    columns = sorted(np.argsort(-np.abs(model.sizes[: len(model.column_terms)]))[:_MOST_COLUMNS])
    gather = _Gatherer(
        [fold.held_out_weights for fold in fits.folds],
        curves,
        fits.scores,
        (model.intercept, model.unit, model.link),
        list(map(int, columns)),
        _MOST_ROWS / solution.design.n_samples,
    )
    sides = [(fold.training_weights, fold.held_out_weights) for fold in fits.folds]
    read = partial(_read_block, sides, None if model.link.predicts_labels else gather)
    (training, held_out), parts = solution.rows.reduce(read, _merged)
    return replace(
        model,
        noise=_noise(_joined(parts), gather.columns, model) if parts else None,
        bands=_bands(solution, model, curves, training / held_out),
    )


def _bands(
    solution: Solution, model: AdditiveModel, curves: list[core.Curves], ratio: float
) -> list[np.ndarray]:
    """Per column, outputs by three rows by grid points: 95% limits and a standard error.

    This is the delete-d jackknife: the variance of a curve is that among the folds, times the
    `ratio` of their training rows to their held-out ones.
    """
    if len(curves) < 2:
        return []
    terms = model.column_terms
    grids = Grids(solution.design, [term.transformations[0] for term in terms], len(curves))
    errors = np.sqrt(np.var([grids.values(own).T for own in curves], axis=0) * ratio)
    reach, bands = stdtrit(len(curves) - 1, 0.975), []
    for term, own in zip(terms, grids.split(errors), strict=True):
        grid = term.transformations[0].full_grid()
        estimate = np.array([term.transformation(d).on(grid) for d in range(model.n_outputs)])
        own = own / np.where(term.weights == 0, 1, np.abs(term.weights))[:, None]
        bands.append(np.stack([estimate - reach * own, estimate + reach * own, own], axis=1))
    return bands


class _HeldOut(NamedTuple):
    """Rows with a prediction that did not see them. A row comes once for each fold that has it."""

    y: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    copies: np.ndarray  # that the entry stands for, as far as they were sampled
    columns: list[Column]


@dataclass(frozen=True, eq=False)
class _Gatherer:
    """Takes a share of a block's held-out rows, chosen by their position in the whole table."""

    held_out: list[Callable[[Block], np.ndarray]]
    curves: list[core.Curves]
    scores: np.ndarray | None
    to_prediction: tuple[np.ndarray, np.ndarray, Link]  # the intercept, the unit and the link
    columns: list[int]
    share: float

    def __call__(self, block: Block) -> _HeldOut:
        dataset, (intercept, unit, link) = block.dataset, self.to_prediction
        copies = np.ones(dataset.n_rows) if dataset.copies is None else dataset.copies
        chances = np.minimum(self.share * copies, 1)
        is_sampled = (block.first + copies.cumsum()) * _GOLDEN % 1 < chances
        parts = []
        for held_out, curves in zip(self.held_out, self.curves, strict=True):
            weights = held_out(block)
            rows = np.flatnonzero(is_sampled & (weights > 0))
            if self.scores is None:
                scores = intercept + unit * curves.sums([array[rows] for array in block.arrays])
            else:
                scores = self.scores[rows]
            parts.append((rows, link.predict(scores), weights[rows] / chances[rows]))
        rows, predicted, weights = map(np.concatenate, zip(*parts, strict=True))
        if (exposure := dataset.columns.get("exposure")) is not None:
            predicted = predicted * exposure.as_numbers().values[rows]
        y = dataset.columns["y"].take(rows).as_numbers().values.astype(float)
        counted = np.ones(len(y)) if dataset.copies is None else weights * min(self.share, 1)
        columns = [dataset.columns[j].take(rows) for j in self.columns]
        return _HeldOut(y, predicted, weights, np.maximum(counted, 1), columns)


_Read = tuple[np.ndarray, list[_HeldOut]]


def _read_block(
    sides: Sequence[tuple[Callable[[Block], np.ndarray], ...]],
    gather: _Gatherer | None,
    block: Block,
) -> _Read:
    """The total weight on each side of the folds, and any held-out rows: all in one pass."""
    totals = np.sum([[weights(block).sum() for weights in own] for own in sides], axis=0)
    return totals, [] if gather is None else [gather(block)]


def _merged(parts: list[_Read]) -> _Read:
    totals, rows = zip(*parts, strict=True)
    return np.sum(totals, axis=0), [own for part in rows for own in part]


def _joined(parts: list[_HeldOut]) -> _HeldOut:
    *numbers, columns = zip(*parts, strict=True)
    y, predicted, weights, copies = map(np.concatenate, numbers)
    return _HeldOut(y, predicted, weights, copies, list(map(_stacked, zip(*columns, strict=True))))


def _stacked(parts: tuple[Column, ...]) -> Column:
    """One column from its parts, which may each know other categories."""
    if all(own.kind != Labels.kind for own in parts):
        return Numbers(parts[0].name, np.concatenate([own.as_numbers().values for own in parts]))
    labelled = [own.as_labels() for own in parts]
    known = Categories(list(dict.fromkeys(label for own in labelled for label in own.categories)))
    codes = [np.append(known.codes_of(own.categories), -1)[own.codes] for own in labelled]
    return Labels(parts[0].name, np.concatenate(codes), known.as_list)


def _noise(rows: _HeldOut, positions: list[int], model: AdditiveModel) -> Noise:
    """Conformal prediction: a new error is as likely to fall in one gap of these as in another."""
    y, predicted, weights, copies, columns = rows
    # Kish's effective number of rows, of which there are no more than the model had.
    size = min(weights.sum() ** 2 / (weights**2 / copies).sum(), model.diagnostics.n_samples)
    weights = weights * (size / weights.sum())
    power = model.link.power / 2 if isinstance(model.link, Log) else 0.0
    by_position = list(zip(positions, columns, strict=True))
    spread = fit_spread(by_position, predicted, y - predicted, weights, power)
    errors = (y - predicted) / spread.of(dict(by_position), predicted)
    floor = 0.0 if power else None
    if weights @ (y == y.min()) > max(_PILE * size, 3):
        # Equal tails would leave a twentieth of the rows below a limit just above the pile, though
        # that is their likeliest value. Symmetric errors put nearly all the misses at the top.
        errors, weights = np.append(errors, -errors), np.tile(weights / 2, 2)
        floor = min(float(y.min()), 0.0)
    order = np.argsort(errors)
    ranks = weights[order].cumsum() - weights[order] / 2 + 0.5
    # The chances that are kept lie closer together in the tails.
    chances = (1 - np.cos(np.linspace(0, np.pi, min(len(y), _KEPT_ERRORS) + 1))) / 2
    chances = (1 + chances * (size - 1)) / (size + 1)
    return Noise(spread, np.interp(chances, ranks / (size + 1), errors[order]), chances, floor)
