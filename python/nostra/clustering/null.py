"""Tables with the data's correlations and distributions but no groups, and verdicts from them."""

from collections.abc import Generator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from nostra.clustering.method import Method, memory_needed
from nostra.clustering.seeding import random_generator
from nostra.clustering.summary import column_blocks, midranks, present_counts
from nostra.clustering.tree import Cohesion, Tree, link
from nostra.resources import map_in_threads, progress, threads

LEVEL = 20  # n_clusters="auto" finds a group in one groupless table of this many

# Above this many bytes a fit uses the threads well by itself, and several at once would be large.
_SMALL_FIT = 2**26


class Rotation:
    """Rotates the rows of the columns' normal scores, and maps back to their values by rank.

    The scores keep their means and all their cross-products, so the attributes keep their
    correlations. Each column keeps its values, and its missing cells stay where they are.
    """

    def __init__(self, matrix: np.ndarray) -> None:
        from scipy.special import ndtri

        n = len(matrix)
        self.missing = np.isnan(matrix.T)
        self.ordered, scores = np.empty((2, *matrix.T.shape))
        for block, rows in column_blocks(matrix):
            self.ordered[block] = np.sort(rows, axis=1)
            shares = midranks(rows) / (present_counts(self.ordered[block])[:, None] + 1)
            scores[block] = ndtri(np.where(self.missing[block], 0.5, shares))
        scores -= scores.mean(axis=1, keepdims=True)
        # Coordinates in an orthonormal basis: of all centred vectors, or of the columns' own span.
        self.coordinates = scores[:, :-1] - scores[:, -1:] / (np.sqrt(n) + 1)
        if len(scores) < n - 1:
            self.coordinates = np.linalg.qr(self.coordinates.T).R.T

    def draw(self, generator: np.random.Generator) -> np.ndarray:
        """Give the coordinates a uniformly random basis of centred vectors."""
        noise = generator.standard_normal((self.ordered.shape[1], self.coordinates.shape[1]))
        basis, triangle = np.linalg.qr(noise - noise.mean(axis=0))
        scores = self.coordinates @ (basis * np.sign(triangle.diagonal())).T
        scores[self.missing] = np.inf
        for block, _ in column_blocks(self.missing.T):
            order = np.argsort(scores[block], axis=1)
            np.put_along_axis(scores[block], order, self.ordered[block], axis=1)
        return scores.T


class Draw(NamedTuple):
    """What COSA finds in one table without groups."""

    best_score: float
    mean_distance: float


def draw_nulls(
    method: Method,
    matrix: np.ndarray,
    linkage: str,
    n_null: int,
    random_state: Any,
    n_jobs: int | None,
) -> Generator[Draw, None, None]:
    """Cluster up to `n_null` tables without groups, as the data were clustered."""
    rotation = Rotation(matrix)
    seeds = random_generator(random_state).integers(2**63, size=n_null)

    def cluster(seed: int) -> Draw:
        values = method.attributes.standardize(rotation.draw(np.random.default_rng(seed)))
        distances = method.run(values)[0]
        scores = Tree(link(distances, linkage)).cohesion(distances).scores()
        return Draw(scores.max(), distances.sum() / (distances.size - len(distances)))

    description = "Tables without groups"
    if memory_needed(*matrix.shape) < _SMALL_FIT:
        yield from map_in_threads(
            cluster, seeds, total=n_null, n_jobs=n_jobs, description=description
        )
        return
    with threads(n_jobs), progress(n_null, description) as advance:
        for seed in seeds:
            yield cluster(seed)
            advance()


def significant_nodes(
    cohesion: Cohesion, draws: Generator[Draw, None, None], n_null: int
) -> np.ndarray:
    """The nodes that are groups at the level 1 / LEVEL, best first. They may overlap."""
    scores = cohesion.scores()
    rank = (n_null + 1) // LEVEL  # a node fails if this many draws match its score
    highest, means = [-np.inf] * rank, []
    with closing(draws):
        for draw in draws:
            highest = sorted([*highest, draw.best_score])[1:]
            means.append(draw.mean_distance)
            if highest[0] >= scores.max():
                return np.empty(0, dtype=int)
    nodes = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > highest[0])]
    # The background scores too, just by being far from the groups. Unlike them it is no tighter
    # than a table without groups. If no node passes this second test, the best one still stands.
    is_tight = cohesion.scores(against=float(np.mean(means)))[nodes] > highest[0]
    return nodes[is_tight] if is_tight.any() else nodes[:1]
