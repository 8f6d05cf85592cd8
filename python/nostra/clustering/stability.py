"""How well groups come back when the consensus is clustered again on part of the objects."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nostra.clustering.tree import Tree, link
from nostra.clustering.views import consensus_distances
from nostra.runtime.progress import progress

_SUBSAMPLES = 16
_SHARE, _MOST_OBJECTS = 0.7, 1500  # of a subsample
_MOST_GROUPS = 30  # that are tried
_STABLE, _DOUBTFUL = 0.9, 0.75


@dataclass(frozen=True, eq=False)
class Subsamples:
    """Random subsets of the objects, each with its own tree."""

    members: list[np.ndarray]
    trees: list[Tree]

    @classmethod
    def draw(cls, affinities: np.ndarray, generator: np.random.Generator) -> Self:
        n, single = len(affinities), affinities.astype(np.float32)
        single[single < 1e-9] = 0  # products that underflow would be slow
        size = min(round(_SHARE * n), _MOST_OBJECTS)
        members, trees = [np.sort(generator.permutation(n)[:size]) for _ in range(_SUBSAMPLES)], []
        with progress(_SUBSAMPLES, "Stability") as advance:
            for rows in members:
                trees.append(Tree(link(consensus_distances(single[rows][:, rows]), "ward")))
                advance()
        return cls(members, trees)

    def stability(self, labels: np.ndarray) -> np.ndarray:
        """Per group, its mean Jaccard index with the best match in each subsample (Hennig, 2007).

        Each subsample is cut into as many groups as there are labels in it.
        """
        count = labels.max() + 1
        totals, occurrences = np.zeros((2, count))
        for rows, tree in zip(self.members, self.trees, strict=True):
            sizes = np.bincount(labels[rows], minlength=count)
            cells = count * labels[rows] + tree.cut(int(np.count_nonzero(sizes)))
            shared = np.bincount(cells, minlength=count**2).reshape(count, count)
            either = sizes[:, None] + shared.sum(axis=0) - shared
            totals += (shared / np.maximum(either, 1)).max(axis=1)
            occurrences += sizes > 0
        return totals / np.maximum(occurrences, 1)

    def by_count(self, tree: Tree) -> dict[int, np.ndarray]:
        """The groups' stabilities, for each number of groups that is worth trying."""
        most = int(np.clip(tree.n_objects // 4, 2, _MOST_GROUPS))
        return {count: self.stability(tree.cut(count)) for count in range(2, most + 1)}


def most_stable_count(stabilities: dict[int, np.ndarray]) -> int:
    """The most groups that are all stable; else the best number, if it is not doubtful; else 1."""
    weakest = {count: values.min() for count, values in stabilities.items()}
    if stable := [count for count, value in weakest.items() if value >= _STABLE]:
        return max(stable)
    best = max(weakest, key=weakest.__getitem__, default=1)
    return best if weakest.get(best, 0) >= _DOUBTFUL else 1
