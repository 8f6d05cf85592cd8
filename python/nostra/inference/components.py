"""Intervals for principal components, from resamples that are turned to match the whole fit.

A resample's dimensions come in any orientation. Procrustes rotation (Linting, Meulman, Groenen and
van der Kooij 2007) removes that freedom, so the intervals are of the variables' places in the
space, not of the direction of its principal axes. A rotation to simple structure defines axes, so
each resample then goes on to the nearest optimum of that criterion.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nostra.design.design import Design
from nostra.design.memory import MemoryRows, MemorySource
from nostra.fitting.grids import Grids, bands_of, term_band
from nostra.fitting.resampling import Bootstrap, map_seeded
from nostra.model.transformation import ByColumn
from nostra.multivariate.analysis import Solution
from nostra.multivariate.components import Components, spread_of
from nostra.multivariate.estimators import HomogeneityEstimator
from nostra.multivariate.recipe import warn_unconverged
from nostra.multivariate.rotation import matched, pattern_matrix, procrustes, rotation_matrix
from nostra.runtime.memory import check_memory


@dataclass(frozen=True, eq=False, repr=False)
class ComponentsBootstrap:
    """What `bootstrap` found for `OptimalScalingPCA` or `MultipleCorrespondence`.

    Attributes
    ----------
    eigenvalues, principal_eigenvalues : DataFrame
        A row per dimension, after and before any rotation: the estimate, its `standard_error`, and
        the `lower` and `upper` end of its interval.
    loadings : DataFrame
        The same, with a row per variable and dimension.
    resampled_eigenvalues, resampled_loadings : array
        Resamples by dimensions; resamples by variables by dimensions.
    category_covariances : mapping
        Per variable, a covariance matrix for each row of its `category_coordinates_`.
    bands : mapping
        Per variable, a table of its transformation (`estimate`) with the `lower` and
        `upper` percentiles and the `sd` over the resamples.
    """

    eigenvalues: pd.DataFrame
    principal_eigenvalues: pd.DataFrame
    loadings: pd.DataFrame
    resampled_eigenvalues: np.ndarray
    resampled_loadings: np.ndarray
    category_covariances: ByColumn[np.ndarray]
    bands: ByColumn[pd.DataFrame]
    confidence: float

    def table(self) -> pd.DataFrame:
        """Each loading with its standard error and interval."""
        return self.loadings.copy()

    def __repr__(self) -> str:
        heading = f"{len(self.resampled_loadings)} resamples; {self.confidence:.0%} intervals"
        return f"{heading}\n{self.eigenvalues.round(3)}\n\n{self.loadings.round(3)}"


class _Resample(NamedTuple):
    principal: np.ndarray
    eigenvalues: np.ndarray
    loadings: np.ndarray
    terms: np.ndarray  # dimensions by grid points: transformations times the whole fit's weights
    coordinates: np.ndarray  # of every variable's places, end to end
    converged: bool


class _Aligner:
    """Describes a resample's solution in the orientation of the fit to all the rows."""

    def __init__(
        self, method: str | None, design: Design, whole: Solution, fitted: Components, count: int
    ) -> None:
        self._method, self._whole, self._fitted = method, whole, fitted
        firsts = [term.transformations[0] for term in fitted.terms]
        self.grids = Grids(design, firsts, count * fitted.n_dimensions)
        self._leaning = self.grids.shares() * np.concatenate([t.on(t.full_grid()) for t in firsts])
        self._places = [
            design.encoder.grid_array(term, {j: places.column})
            for j, (term, places) in enumerate(zip(design.terms, fitted.places, strict=True))
        ]
        self.place_ends = np.cumsum([len(array) for array in self._places])

    def describe(self, rows: MemoryRows, solution: Solution) -> _Resample:
        fitted, found, grids = self._fitted, solution.found, self.grids
        curves = partial(rows.curves, solution.sample, range(len(fitted.terms)))
        singles = grids.values(curves(found.quantifications))[:, 0]
        # A transformation without an order may come out upside down, and its loadings with it.
        signs = np.where((grids.sums(singles * self._leaning) < 0) & ~fitted.multiple, -1.0, 1.0)
        own = solution.loadings
        own = replace(own, rows=own.rows * own.per_row(signs[:, None]))
        turn = procrustes(own, self._whole.loadings)
        eigenvalues = principal = found.eigenvalues.copy()
        if self._method:
            rotation = rotation_matrix(self._method, own.turned(turn), near=fitted.rotation)
            turn = turn @ matched(rotation, fitted.rotation)
            eigenvalues = fitted.variable_weights @ own.squares(own.rows @ turn)
        else:
            turn = turn @ fitted.rotation  # which then only sets the signs
        spread = spread_of(eigenvalues / fitted.n_variables, fitted.normalization)

        turned, starts = curves(solution.coordinates @ turn), np.append(0, self.place_ends[:-1])
        on_places = turned.on_grids(self._places, starts.tolist(), self.place_ends[-1])
        terms = np.where(
            grids.repeat(fitted.multiple),
            self._from_origin(grids.values(turned), grids.starts).T,
            singles * grids.repeat(signs * fitted.structure.T),
        )
        loadings = solution.per_variable(pattern_matrix(turn)) * signs[:, None] / spread
        coordinates = self._from_origin(on_places, starts) / spread
        return _Resample(principal, eigenvalues, loadings, terms, coordinates, found.converged)

    def _from_origin(self, values: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Curves come centred, but a passive missing value, each variable's last, must be at 0."""
        if not self._fitted.skips_missing:
            return values
        sizes = np.diff(starts, append=len(values))
        return values - np.repeat(values[starts + sizes - 1], sizes, axis=0)


def bootstrap_components(
    model: HomogeneityEstimator,
    source: MemorySource,
    n_resamples: int,
    confidence: float,
    random_state: Any,
) -> ComponentsBootstrap:
    recipe = model.recipe()
    rows = recipe.encode(source)
    whole, fitted = recipe.solve(rows)
    analysis, count = whole.analysis, fitted.n_dimensions
    check_memory(
        24.0 * n_resamples * fitted.pattern.size,
        "Keeping every resample's loadings",
        "Use fewer resamples.",
    )
    aligner, draws = (
        _Aligner(recipe.rotation, rows.design, whole, fitted, n_resamples),
        Bootstrap(rows.dataset),
    )

    def refit(random: np.random.Generator) -> _Resample:
        drawn = rows.reweighted(draws.draw(random).weights)
        return aligner.describe(
            drawn, analysis.solve(analysis.samples(drawn), count, recipe.search)
        )

    # Categories can be many, so only the first two moments of their coordinates are kept.
    kept, sums, squares = (
        [],
        np.zeros((aligner.place_ends[-1], count)),
        np.zeros((aligner.place_ends[-1], count, count)),
    )
    for resample in map_seeded(refit, n_resamples, random_state, "Resamples"):
        sums += resample.coordinates
        squares += resample.coordinates[:, :, None] * resample.coordinates[:, None]
        kept.append(resample._replace(coordinates=np.empty(0)))
    principal, eigenvalues, loadings, curves, _, converged = map(np.array, zip(*kept, strict=True))
    if not converged.all():
        warn_unconverged("A resample")

    covariances = (squares - sums[:, :, None] * sums[:, None] / n_resamples) / (n_resamples - 1)
    by_variable = zip(np.split(covariances, aligner.place_ends[:-1]), fitted.places, strict=True)
    bands = zip(fitted.terms, aligner.grids.split(curves), strict=True)
    dimensions = pd.Index(fitted.dimension_names, name="dimension")
    cells = pd.MultiIndex.from_product([fitted.variable_names.rename("variable"), dimensions])
    return ComponentsBootstrap(
        _intervals("eigenvalue", fitted.eigenvalues, eigenvalues, dimensions, confidence),
        _intervals("eigenvalue", fitted.spectrum[:count], principal, dimensions, confidence),
        _intervals("loading", fitted.pattern / fitted.spread, loadings, cells, confidence),
        eigenvalues,
        loadings,
        ByColumn(fitted.header, [own[: places.n_shown] for own, places in by_variable]),
        ByColumn(fitted.header, [term_band(fitted.additive, *pair, confidence) for pair in bands]),
        confidence,
    )


def _intervals(
    name: str, estimate: np.ndarray, resampled: np.ndarray, index: pd.Index, confidence: float
) -> pd.DataFrame:
    """Percentiles, moved so that the median of the resamples falls on the estimate.

    Optimal scaling flatters a sample, and each resample flatters itself as much again. Plain
    percentiles would count that bias twice. The move removes it once, and one end goes as far
    again, to allow for the estimate's own bias.
    """
    resampled = resampled.reshape(len(resampled), -1)
    lower, upper, error = bands_of(resampled, confidence)
    shift = estimate.ravel() - np.median(resampled, axis=0)
    columns = {
        name: estimate.ravel(),
        "standard_error": error,
        "lower": lower + np.minimum(shift, 2 * shift),
        "upper": upper + np.maximum(shift, 2 * shift),
    }
    return pd.DataFrame(columns, index=index)
