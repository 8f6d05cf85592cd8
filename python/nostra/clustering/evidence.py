"""Which groups are real: those that a gap separates, and those that are tighter than chance.

The two tests see different groups. Groups that differ on most attributes look like a strong factor
to the tables without groups, but have plain gaps. A group that is tight on a few attributes, or
only varies less than the rest, may have no gap, but beats those tables.
"""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nostra.clustering.attributes import CATEGORICAL
from nostra.clustering.depth import depth_ranks, is_range_of_depth
from nostra.clustering.gaps import Gaps, dip_chance
from nostra.clustering.method import Method
from nostra.clustering.null import Draw, draw_nulls
from nostra.clustering.tree import Cohesion, Tree, number_groups

LEVEL = 20  # n_clusters="auto" finds a group in at most about one groupless table of this many

# COSA's weights sharpen the edge of any node, so only a very unlikely dip counts as an edge.
_EDGE_CHANCE, _EDGE_DEPTH = 1e-6, 2


class Chance(NamedTuple):
    """What the tables without groups reach."""

    threshold: float  # the score that a node must exceed
    mean_distance: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """A prepared table with its COSA distances, and how they were found."""

    method: Method
    matrix: np.ndarray
    distances: np.ndarray
    linkage: str

    def find_groups(
        self, tree: Tree, n_null: int, random_state: Any, n_jobs: int | None
    ) -> np.ndarray:
        """Labels of the groups that pass at the level 1 / LEVEL, with -1 for the background."""
        cohesion = tree.cohesion(self.distances)
        scores = cohesion.scores()
        order = np.argsort(-scores, kind="stable")
        best = next((scores[k] for k in order if self._stands_apart(tree.members(k))), -np.inf)
        chance = summarize_draws(self._draws(n_null, random_state, n_jobs), n_null, best)
        nodes = order[(scores[order] > chance.threshold) & (scores[order] <= best)]
        nodes = nodes[np.array([self._stands_apart(tree.members(k)) for k in nodes], dtype=bool)]
        nodes = nodes[_are_tight(cohesion.take(nodes), chance)]
        tight = [tree.members(node) for node in tree.disjoint(nodes)]

        # A part that holds several tight groups gives way to them, and so does the background.
        parts = self._without_background(self._gaps().parts(tree, 1 / LEVEL), chance)
        parts = [part for part in parts if sum(_share(own, part) > 0.5 for own in tight) < 2]
        taken = np.flatnonzero(number_groups(parts, tree.n_objects) >= 0)
        parts += [np.setdiff1d(own, taken) for own in tight if _share(own, taken) < 0.25]
        return number_groups(parts, tree.n_objects)

    def test(
        self, memberships: np.ndarray, n_null: int, random_state: Any, n_jobs: int | None
    ) -> dict[str, np.ndarray]:
        """The columns of `cluster_test`, for groups given as rows of flags."""
        cohesion = Cohesion.of_groups(memberships, self.distances)
        scores, matched = cohesion.scores(), np.zeros((2, len(memberships)))
        apart = np.array([self._stands_apart(np.flatnonzero(row)) for row in memberships], bool)
        for draw in self._draws(n_null, random_state, n_jobs) if apart.any() else []:
            tightness = np.minimum(scores, cohesion.scores(against=draw.mean_distance))
            matched += np.array([scores, tightness]) <= draw.best_score
        by_score, by_tightness = np.where(apart, (1 + matched) / (1 + n_null), 1)
        by_gap = np.maximum(self._gaps().p_values(memberships), 1 / (1 + n_null))
        return {
            "size": cohesion.sizes,
            "score": scores,
            "p_value": np.minimum(by_score, by_gap),
            "gap_p_value": by_gap,
            "tightness_p_value": by_tightness,
        }

    def _draws(
        self, n_null: int, random_state: Any, n_jobs: int | None
    ) -> Generator[Draw, None, None]:
        return draw_nulls(self.method, self.matrix, self.linkage, n_null, random_state, n_jobs)

    def _gaps(self) -> Gaps:
        return Gaps.among(self.matrix, self.method.attributes.kinds == CATEGORICAL, self.distances)

    @cached_property
    def _depths(self) -> np.ndarray | None:
        return depth_ranks(self.matrix, self.method.attributes.kinds == CATEGORICAL)

    def _stands_apart(self, members: np.ndarray) -> bool:
        """Whether a group's tightness may count: it has an edge, and is no range of depth.

        A slice of a gradient is tight too, but the objects beside it are nearly as close to its
        members as these are to each other.
        """
        if len(members) < 3 or is_range_of_depth(self._depths, members):
            return False
        sums = self.distances[members].sum(axis=0)
        inside, outside = sums[members] / (len(members) - 1), np.delete(sums, members)
        return dip_chance(inside, outside / len(members), _EDGE_DEPTH) < _EDGE_CHANCE

    def _without_background(self, parts: list[np.ndarray], chance: Chance) -> list[np.ndarray]:
        """Drop the loosest part, if it is hardly closer-knit than the tables without groups."""
        if len(parts) == 1:
            return []
        memberships = np.array([np.isin(np.arange(len(self.distances)), part) for part in parts])
        closeness = chance.mean_distance - Cohesion.of_groups(memberships, self.distances).within
        if closeness.min() < closeness.max() / 3:
            del parts[closeness.argmin()]
        return parts


def summarize_draws(draws: Generator[Draw, None, None], n_null: int, best_score: float) -> Chance:
    """Take tables without groups until there are `n_null`, or the best node can no longer pass."""
    rank = (n_null + 1) // LEVEL  # a node fails if this many draws match its score
    highest, means = [-np.inf] * rank, []
    with closing(draws):
        for draw in draws:
            highest = sorted([*highest, draw.best_score])[1:]
            means.append(draw.mean_distance)
            if len(means) >= rank and highest[0] >= best_score:
                break
    return Chance(highest[0], float(np.mean(means)))


def _are_tight(cohesion: Cohesion, chance: Chance) -> np.ndarray:
    """Which nodes are close-knit in themselves.

    Beside real groups the background scores well too, just by being far from them. So a group must
    be clearly tighter than tables without groups, or comparable to the tightest group.
    """
    tightness = cohesion.scores(against=chance.mean_distance)
    if not len(tightness):
        return np.zeros(0, dtype=bool)
    closeness = tightness / np.sqrt(cohesion.sizes)  # 1 - within / the tables' mean
    is_comparable = np.ones(len(tightness), dtype=bool)
    for values in (tightness, closeness):
        best = values[tightness.argmax()]
        is_comparable &= values >= best - abs(best) / 2  # backgrounds reach about a third
    return is_comparable | (tightness >= 1.25 * chance.threshold)


def _share(members: np.ndarray, others: np.ndarray) -> float:
    """The share of the members that are among the others."""
    return float(np.isin(members, others).mean())
