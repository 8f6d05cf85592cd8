"""Groups that an empty stretch separates, as against slices of one continuous cloud.

Any cloud can be cut into groups that are far apart on average. But along a line through a cloud
with one mode, the density never dips between two denser stretches. Such a dip is a gap.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nostra.clustering.coordinates import Coordinates
from nostra.clustering.summary import column_blocks
from nostra.clustering.tree import Tree

_FEWEST = 4  # objects on either side of a gap
_MOST_PIECES = 30  # into which the tree is cut, before those without a gap are joined
_FLANKS = np.array([0.25, 0.5, 0.75, 1])  # shares of the points on one side
_SHIFT = 0.15  # of the smaller group: so many of its objects may be on the wrong side
_DEPTH = 5  # a gap is at least this many times emptier than both flanks

# The tree, the direction and the stretch are all chosen to make a dip look deep. Multiplying its
# chance by this allows for that; studies/null_test.py measures the result.
_SEARCH = 100


def dip_chance(lower: np.ndarray, upper: np.ndarray, depth: float, step: float = 0) -> float:
    """How unlikely the emptiest stretch between two sets of points on a line is, without a dip.

    Where the density is flat, the share of their joint length that k spacings take beside m others
    has the distribution Beta(k, m). That is applied to the stretch and the flank on each side of
    it. Points that lie on a lattice with this `step` are allowed one step of emptiness.
    """
    from scipy.special import betainc

    points, n = np.sort(np.concatenate([lower, upper])), len(lower) + len(upper)
    shift = int(_SHIFT * min(len(lower), len(upper)))
    middles = len(lower) + np.unique(np.linspace(-shift, shift, 9).round().astype(int))[:, None]
    strays = 2 ** np.arange(n.bit_length()) // 2  # points inside the stretch, on each side
    first, last = middles - 1 - strays, middles + strays
    fits = np.minimum(first, n - 1 - last) >= np.maximum(2, 3 * strays)
    first, last = first[fits][:, None], last[fits][:, None]
    stretch, spacings = np.maximum(points[last] - points[first] - step, 0), last - first

    chances = []
    for edge, direction, available in ((first, -1, first), (last, 1, n - 1 - last)):
        counts = np.maximum(np.ceil(available * _FLANKS).astype(int), 2)
        flank = abs(points[edge + direction * counts] - points[edge]) + step
        is_deep = stretch / spacings > depth * flank / counts
        share = flank / np.where(is_deep, flank + stretch, 1)
        chances.append(np.where(is_deep, betainc(counts, spacings, share), 1).min(axis=1))
    # A dip needs both flanks. The denser one adds evidence, but cannot stand in for the other.
    weaker, stronger = np.maximum(*chances), np.minimum(*chances)
    return float(np.sqrt(weaker * np.maximum(stronger, weaker**3)).min(initial=1))


@dataclass(frozen=True, eq=False)
class Gaps:
    """Tests for gaps among the objects of one table."""

    points: np.ndarray  # standardised coordinates
    steps: np.ndarray  # per coordinate, the least difference between two of its values
    distances: np.ndarray  # these tell which group is next to which

    @classmethod
    def among(cls, matrix: np.ndarray, categorical: np.ndarray, distances: np.ndarray) -> Self:
        coordinates = Coordinates.learn(matrix, categorical)
        points = coordinates.standardized(matrix)
        present = ~np.isnan(matrix)[:, coordinates.attributes]
        steps = np.zeros(points.shape[1])
        for block, rows in column_blocks(np.where(present, points, np.nan)):
            differences = np.diff(np.sort(rows, axis=1), axis=1)
            steps[block] = differences.min(axis=1, where=differences > 0, initial=6)
        # Missing values lie at the centre, which would draw incomplete objects towards it.
        points *= points.shape[1] / np.maximum(present.sum(axis=1, keepdims=True), 1)
        return cls(points, steps, distances)

    def p_value(self, first: np.ndarray, second: np.ndarray) -> float:
        """Of the gap between two groups of objects, along the line through their means.

        Each object is projected on the line that the others give. With many attributes, a line that
        it had helped to choose would put it on its own group's side even in noise.
        """
        if min(len(first), len(second)) < _FEWEST:
            return 1.0
        groups = self.points[first], self.points[second]
        means = [group.mean(axis=0) for group in groups]
        direction = means[1] - means[0]
        lower, upper = (
            group @ direction + sign * np.einsum("ij,ij->i", group, group - mean) / (len(group) - 1)
            for group, mean, sign in zip(groups, means, (1, -1), strict=True)
        )
        step = (abs(direction) * self.steps).max(initial=0)
        return min(1.0, _SEARCH * dip_chance(lower, upper, _DEPTH, step))

    def p_values(self, memberships: np.ndarray) -> np.ndarray:
        """Per row of flags, of its gap to the nearest other group. Objects in none are one."""
        memberships = np.vstack([memberships, ~memberships.any(axis=0)])
        groups = [np.flatnonzero(flags) for flags in memberships]
        tested = [k for k, members in enumerate(groups) if len(members) >= _FEWEST]
        p_values = np.ones(len(groups))
        if len(tested) > 1:
            nearest = self._between([groups[k] for k in tested]).argmin(axis=1)
            for own, other in zip(tested, nearest, strict=True):
                p_values[own] = self.p_value(groups[own], groups[tested[other]])
        return p_values[:-1]

    def parts(self, tree: Tree, level: float) -> list[np.ndarray]:
        """Cut the tree finely, and join pieces until a gap separates each from its nearest."""
        count = int(np.clip(tree.n_objects // _FEWEST, 2, _MOST_PIECES))
        labels = tree.cut(count)
        parts = [np.flatnonzero(labels == label) for label in range(count)]
        while len(parts) > 1:
            between, sizes = self._between(parts), np.array([len(part) for part in parts])
            nearest = between.argmin(axis=1)
            costs = between.min(axis=1) / (1 / sizes + 1 / sizes[nearest])  # Ward's criterion
            for own in np.argsort(costs, kind="stable"):
                if self.p_value(parts[own], parts[nearest[own]]) > level:
                    parts[nearest[own]] = np.concatenate([parts[own], parts[nearest[own]]])
                    del parts[own]
                    break
            else:
                break
        return parts

    def _between(self, groups: list[np.ndarray]) -> np.ndarray:
        """Squared distances between the groups' centroids; infinite from a group to itself."""
        shares = np.zeros((len(groups), len(self.points)))
        for row, members in zip(shares, groups, strict=True):
            row[members] = 1 / len(members)
        squares = shares @ self.distances**2 @ shares.T
        between = squares - (squares.diagonal()[:, None] + squares.diagonal()) / 2
        np.fill_diagonal(between, np.inf)
        return between
