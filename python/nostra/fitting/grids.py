"""The terms of many resamples, side by side on fixed values, and the bands that they give."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from nostra._core import design as core
from nostra.design.design import Design
from nostra.model.additive import AdditiveModel, FittedTerm
from nostra.model.transformation import Transformation
from nostra.runtime.memory import check_memory
from nostra.scaling.curves import Curve, curve_on


class Grids:
    """Every predictor's full grid, laid end to end."""

    def __init__(
        self, design: Design, transformations: Sequence[Transformation], n_kept: int
    ) -> None:
        self._design, self._transformations = design, transformations
        self._grids = [own.full_grid() for own in transformations]
        self._sizes = np.array([len(grid) for grid in self._grids])
        self.starts = self._sizes.cumsum() - self._sizes
        self.size = int(self._sizes.sum())
        check_memory(
            40.0 * n_kept * self.size, "Keeping every resample's curves", "Use fewer resamples."
        )
        self._arrays = {
            k: design.encoder.grid_array(design.terms[k], {j: self._grids[j]})
            for j, terms in enumerate(design.terms_by_predictor)
            for k in terms
        }
        self._places = {
            k: int(self.starts[j]) for j, own in enumerate(design.terms_by_predictor) for k in own
        }

    def values(self, curves: core.Curves, terms: Sequence[int] | None = None) -> np.ndarray:
        """Grid points by outputs. For the curves of a subset, `terms` are their places here."""
        arrays = [np.empty(0)] * (max(curves.terms) + 1)
        starts = [0] * len(arrays)
        for own, here in zip(curves.terms, terms or curves.terms, strict=True):
            arrays[own], starts[own] = self._arrays[here], self._places[here]
        return curves.on_grids(arrays, starts, self.size)

    def values_of(self, curves: Iterable[tuple[int, Curve]]) -> np.ndarray:
        """One output's values, from the user's curves, each with the place of its grid."""
        values = np.zeros(self.size)
        for j, curve in curves:
            self.split(values)[j] += curve_on(curve, self._grids[j])
        return values

    def repeat(self, values: np.ndarray) -> np.ndarray:
        """A value per predictor, along the last axis, at every point of its grid."""
        return np.repeat(values, self._sizes, axis=-1)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The sum over each predictor's grid, along the last axis."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, self.starts[1:], axis=-1)

    def shares(self) -> np.ndarray:
        """The share of the training rows that lies at, or nearest to, each grid point."""
        shares = np.concatenate(list(map(self._counts, range(len(self._grids)))))
        return shares / self.repeat(self.sums(shares))

    def _counts(self, predictor: int) -> np.ndarray:
        own = self._transformations[predictor]
        counts, special = own.marginal.counts, own.marginal.special
        if counts is None:
            level, grid = self._design.levels[0][predictor], own.grid().as_numbers().values
            summary = level.ordinary(self._design.summaries[predictor]).without(special)
            nearest = ((grid[:-1] + grid[1:]) / 2).searchsorted(summary.values)
            counts = np.bincount(nearest, summary.weights, len(grid))
        return np.concatenate([counts, [*special.values()], [own.marginal.missing]])


def bands_of(resampled: np.ndarray, confidence: float) -> np.ndarray:
    """Three rows, from a row per resample: the lower and upper percentiles, and the deviation."""
    limits = np.quantile(resampled, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    return np.vstack([limits, resampled.std(axis=0, ddof=min(1, len(resampled) - 1))])


def band_tables(model: AdditiveModel, term: FittedTerm, bands: np.ndarray) -> pd.DataFrame:
    """The `band_table` of a term. One with a transformation per output has a band for each."""
    if len(term.transformations) == 1:
        return band_table(bands, term.transformations[0])
    tables = map(band_table, bands, term.transformations)
    return pd.concat(dict(zip(model.link.output_names(model.n_outputs), tables, strict=True)))


def band_table(band: np.ndarray, transformation: Transformation) -> pd.DataFrame:
    """A transformation on its full grid, beside its part of `bands_of`."""
    estimate = transformation.on(transformation.full_grid())
    columns = zip(["estimate", "lower", "upper", "sd"], [estimate, *band], strict=True)
    return transformation.on_full_grid(dict(columns))


def term_band(
    model: AdditiveModel, term: FittedTerm, resampled: np.ndarray, confidence: float
) -> pd.DataFrame:
    """The resampled terms over the model's weights, so that they surround its transformation."""
    weights = term.weights if term.weights.any() else np.ones_like(term.weights)
    if len(term.transformations) == 1:
        functions = weights @ resampled / (weights @ weights)
        return band_table(bands_of(functions, confidence), term.transformations[0])
    each = [bands_of(resampled[:, d] / (own or 1), confidence) for d, own in enumerate(weights)]
    return band_tables(model, term, np.array(each))
