"""The hierarchy of a distance matrix: cutting it, and scoring its nodes."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

LINKAGES = ("ward", "complete", "average", "single", "weighted", "centroid", "median")


def link(distances: np.ndarray, linkage: str) -> np.ndarray:
    """The tree of a square matrix of distances, as SciPy's linkage matrix."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    return hierarchy.linkage(squareform(distances, checks=False), linkage)


def number_groups(groups: Iterable[np.ndarray], n_objects: int) -> np.ndarray:
    """Number disjoint groups in the order of their first members. Other objects get -1."""
    labels = np.full(n_objects, -1)
    for label, members in enumerate(sorted(groups, key=np.ndarray.min)):
        labels[members] = label
    return labels


class Cohesion(NamedTuple):
    """Per group, its size and its members' mean distances: to each other, and to the rest."""

    sizes: np.ndarray
    within: np.ndarray
    outside: np.ndarray

    @classmethod
    def from_sums(cls, sizes: np.ndarray, inner: np.ndarray, total: np.ndarray, n: int) -> Self:
        """From sums of the members' distances to each other, both ways, and to all n objects."""
        pairs, crossings = sizes * (sizes - 1), sizes * (n - sizes)
        within = inner / np.where(pairs > 0, pairs, np.nan)
        return cls(sizes, within, (total - inner) / np.where(crossings > 0, crossings, np.nan))

    @classmethod
    def of_groups(cls, memberships: np.ndarray, distances: np.ndarray) -> Self:
        """From a row of flags for each group."""
        sums = memberships @ distances
        inner, total = (sums * memberships).sum(axis=1), sums.sum(axis=1)
        return cls.from_sums(memberships.sum(axis=1), inner, total, len(distances))

    def take(self, groups: np.ndarray) -> Self:
        return type(self)(*(values[groups] for values in self))

    def scores(self, against: float | None = None) -> np.ndarray:
        """(1 - within / outside) * sqrt(size), or 0 if undefined. `against` replaces outside."""
        outside = self.outside if against is None else against
        ratio = self.within / np.where(outside > 0, outside, np.nan)
        return np.where(np.isnan(ratio), 0, 1 - ratio) * np.sqrt(self.sizes)


class Tree:
    """Nodes are numbered as in SciPy: the n objects, then the merges in order."""

    def __init__(self, linkage_matrix: np.ndarray) -> None:
        self.n_objects = n = len(linkage_matrix) + 1
        self.children: list[list[int]] = linkage_matrix[:, :2].astype(int).tolist()
        self.sizes: list[int] = [1] * n + linkage_matrix[:, 3].astype(int).tolist()
        # Each node's members are one stretch of the leaves, from its start on.
        self.starts = [0] * (2 * n - 1)
        for merge in reversed(range(n - 1)):
            left, right = self.children[merge]
            self.starts[left] = self.starts[n + merge]
            self.starts[right] = self.starts[left] + self.sizes[left]

    @cached_property
    def leaves(self) -> np.ndarray:
        return np.argsort(self.starts[: self.n_objects])

    def members(self, node: int) -> np.ndarray:
        return self.leaves[self.starts[node] : self.starts[node] + self.sizes[node]]

    def cut(self, n_clusters: int) -> np.ndarray:
        """Undo the last merges, which gives exactly that many groups even if heights are tied."""
        nodes = {2 * self.n_objects - 2}
        for merge in range(self.n_objects - 2, self.n_objects - 1 - n_clusters, -1):
            nodes.remove(self.n_objects + merge)
            nodes.update(self.children[merge])
        return number_groups(map(self.members, nodes), self.n_objects)

    def cohesion(self, distances: np.ndarray) -> Cohesion:
        """The cohesion of every node, built up from that of its two children."""
        inner, total = [0.0] * self.n_objects, distances.sum(axis=1).tolist()
        for left, right in self.children:
            between = distances[self.members(left)[:, None], self.members(right)].sum()
            inner.append(inner[left] + inner[right] + 2 * between)
            total.append(total[left] + total[right])
        return Cohesion.from_sums(
            np.array(self.sizes), np.array(inner), np.array(total), len(distances)
        )

    def disjoint(self, nodes: Iterable[int]) -> list[int]:
        """The nodes that overlap none kept before them."""
        taken = np.zeros(self.n_objects, dtype=bool)
        kept = []
        for node in nodes:
            if not taken[self.members(node)].any():
                taken[self.members(node)] = True
                kept.append(node)
        return kept
