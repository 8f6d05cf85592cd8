"""What COSA finds in tables without groups, and which of the data's nodes beat it."""

from collections.abc import Generator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from nostra.clustering.attributes import CATEGORICAL
from nostra.clustering.method import Method, memory_needed
from nostra.clustering.rotation import Rotation
from nostra.clustering.tree import Cohesion, Tree, link
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import random_generator
from nostra.runtime.progress import progress
from nostra.runtime.threads import map_in_threads, threads

LEVEL = 20  # n_clusters="auto" finds a group in one groupless table of this many

# Above this many bytes a fit uses the threads well by itself, and several at once would be large.
_SMALL_FIT = 2**26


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
    check_memory(
        2 * memory_needed(*matrix.shape),
        "Clustering tables without groups beside the data",
        "Test a sample of the objects.",
    )
    generator = random_generator(random_state)
    rotation = Rotation(matrix, method.attributes.kinds == CATEGORICAL, generator)
    seeds = generator.integers(2**63, size=n_null)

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
    # Beside real groups the background scores too, just by being far from them. So a node must
    # also be clearly tighter than tables without groups, or comparable to the tightest node.
    tightness = cohesion.scores(against=float(np.mean(means)))[nodes]
    closeness = tightness / np.sqrt(cohesion.sizes[nodes])  # 1 - within / the tables' mean
    is_comparable = _near_best(tightness, tightness) & _near_best(closeness, tightness)
    return nodes[(tightness >= 1.25 * highest[0]) | is_comparable]


def _near_best(values: np.ndarray, tightness: np.ndarray) -> np.ndarray:
    """At least half the value of the tightest node. Backgrounds reach about a third of it."""
    best = values[tightness.argmax()]
    return values >= best - abs(best) / 2
