"""Six ways to measure distances between objects, and the one distance on which they agree.

Each view's distances become affinities on that view's own scale, and these are added. An object's
profile tells where two steps along the affinities lead, and the consensus distance is that between
profiles. Ranks would serve too, but they cannot see a gap, and so split a large group in two.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from nostra.clustering.attributes import LEFT_OUT
from nostra.clustering.coordinates import Coordinates, by_variability
from nostra.clustering.method import Method, WeightedObjects

# The sets of most variable attributes: one in so many of them, but at least and at most so many.
_LADDER = ((5, 50, 1000), (20, 50, 200), (50, 30, 100))
_DECAY = 4  # an object at the mean distance has exp(-_DECAY) of the nearest one's affinity
_FEWEST_TO_CORRELATE = 20  # coordinates; with fewer, an ordinary view is Euclidean
_PRIOR_COORDINATES = 5  # a correlation over so few shared coordinates counts half


@dataclass(frozen=True, eq=False)
class OrdinaryView:
    """The correlation between objects, over some of their centred and scaled coordinates."""

    positions: np.ndarray | slice
    scales: np.ndarray

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """sqrt(2 - 2 r) between two sets of centred rows, over the coordinates that both have."""
        a, b = (rows[:, self.positions] / self.scales for rows in (first, second))
        count, (has_a, has_b) = a.shape[1], (~np.isnan(a), ~np.isnan(b))
        is_correlation = count >= _FEWEST_TO_CORRELATE
        for points, present in ((a, has_a), (b, has_b)):
            points[~present] = 0
            if is_correlation:
                points -= present * (points.sum(axis=1) / present.sum(axis=1).clip(1))[:, None]
        products, own, other = a @ b.T, (a * a).sum(axis=1)[:, None], (b * b).sum(axis=1)
        shared = np.asarray(count)
        if not (has_a.all() and has_b.all()):
            shared, own, other = has_a @ (1.0 * has_b.T), (a * a) @ has_b.T, has_a @ (b * b).T
        if not is_correlation:
            squares = np.maximum(own + other - 2 * products, 0) / np.maximum(shared, 1)
            return np.sqrt(np.where(shared > 0, squares, squares.max()))
        lengths = np.sqrt(own) * np.sqrt(other)
        trust = shared / (shared + _PRIOR_COORDINATES) * (1 + _PRIOR_COORDINATES / count)
        return np.sqrt(np.maximum(2 - 2 * trust * products / np.where(lengths > 0, lengths, 1), 0))


@dataclass(frozen=True, eq=False)
class Views:
    """The training objects as each view sees them, among which new objects are placed."""

    on_all: WeightedObjects  # COSA on all attributes
    on_variable: WeightedObjects  # COSA on the columns in `variable`
    variable: np.ndarray
    coordinates: Coordinates
    ordinary: list[OrdinaryView]
    reaches: list[float]  # per view, how far the mean distance lies beyond the nearest
    affinities: np.ndarray  # summed over the views; a row for each training object

    @classmethod
    def fit(
        cls, method: Method, matrix: np.ndarray, categorical: np.ndarray
    ) -> tuple[np.ndarray, Self]:
        """The distances of the first view, which is plain COSA, and all the views."""
        order = by_variability(matrix, categorical)
        order = order[method.attributes.kinds[order] != LEFT_OUT]
        ladder = [order[: np.clip(len(order) // step, low, high)] for step, low, high in _LADDER]
        variable = np.sort(ladder[0])
        narrow_method = replace(method, attributes=method.attributes.take(variable))
        distances, on_all = method.fit(matrix)
        narrow_distances, on_variable = narrow_method.fit(matrix.take(variable, axis=1))

        coordinates = Coordinates.learn(matrix, categorical)
        ordinary, centered = _ordinary_views(coordinates, ladder), coordinates.deviations(matrix)
        others = (view.distances(centered, centered) for view in ordinary)
        reaches, affinities = [], np.zeros(distances.shape)
        for own in chain([distances, narrow_distances], others):
            excess = _beyond_nearest(own)
            reaches.append(float(np.median(excess.mean(axis=1)) or excess.mean() or 1))
            affinities += _affinities(excess, reaches[-1])
        views = cls(on_all, on_variable, variable, coordinates, ordinary, reaches, affinities)
        return distances, views

    def thinned(self, positions: np.ndarray) -> Self:
        """Only some of the objects, for placing very many new ones quickly."""
        return replace(
            self,
            on_all=self.on_all.thinned(positions),
            on_variable=self.on_variable.thinned(positions),
            affinities=self.affinities[np.ix_(positions, positions)],
        )

    def neighbors(self, new: np.ndarray) -> np.ndarray:
        """For each new row, in one column, the position of the object with the nearest profile."""
        affinities = np.zeros((len(new), len(self.affinities)))
        for distances, reach in zip(self._distances_from(new), self.reaches, strict=True):
            affinities += _affinities(_beyond_nearest(distances), reach)
        return (affinities @ self._matching).argmax(axis=1, keepdims=True)

    @cached_property
    def _matching(self) -> np.ndarray:
        """Turns a new row's affinities into its profile's inner products with the known ones."""
        return self.affinities @ _unit_length(self.affinities @ self.affinities).T

    def _distances_from(self, new: np.ndarray) -> Iterator[np.ndarray]:
        yield self.on_all.distances_from(new)
        yield self.on_variable.distances_from(new[:, self.variable])
        centered = [self.coordinates.deviations(matrix) for matrix in (new, self.on_all.matrix)]
        for view in self.ordinary:
            yield view.distances(*centered)


def consensus_distances(affinities: np.ndarray) -> np.ndarray:
    """The Euclidean distances between the objects' profiles, from 0 to the square root of 2."""
    profiles = _unit_length(affinities @ affinities)
    distances = np.sqrt(np.maximum(2 - 2 * (profiles @ profiles.T), 0))
    np.fill_diagonal(distances, 0)
    return distances


def _ordinary_views(coordinates: Coordinates, ladder: list[np.ndarray]) -> list[OrdinaryView]:
    """All coordinates standardised, then each set of variable attributes in its own units."""
    is_number = np.isnan(coordinates.categories)
    # Categories have no unit, so they get the spread of a typical number.
    typical = np.median(coordinates.spreads[is_number]) if is_number.any() else 1.0
    units = np.where(is_number, 1, 1 / typical)
    chosen = [np.flatnonzero(np.isin(coordinates.attributes, columns)) for columns in ladder]
    views = [OrdinaryView(positions, units[positions]) for positions in chosen]
    return [OrdinaryView(slice(None), coordinates.spreads), *views]


def _beyond_nearest(distances: np.ndarray) -> np.ndarray:
    """Each row's distances, less its second smallest: a training object's smallest is to itself."""
    nearest = np.partition(distances, 1, axis=1)[:, 1:2]
    return np.maximum(distances - np.where(np.isinf(nearest), 0, nearest), 0)


def _affinities(excess: np.ndarray, reach: float) -> np.ndarray:
    """Rows have length 1, so a view in which an object is near to all says little about it."""
    return _unit_length(np.exp(excess * (-_DECAY / reach)))


def _unit_length(rows: np.ndarray) -> np.ndarray:
    """Scale the rows in place. A row of zeros stays."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    rows /= np.where(lengths > 0, lengths, 1)[:, None]
    return rows
