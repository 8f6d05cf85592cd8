"""What COSA finds in tables without groups: the yardstick for a group's tightness."""

from collections.abc import Generator
from typing import Any, NamedTuple

import numpy as np

from nostra.clustering.attributes import CATEGORICAL
from nostra.clustering.method import Method, memory_needed
from nostra.clustering.rotation import Rotation
from nostra.clustering.tree import Tree, link
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import random_generator
from nostra.runtime.progress import progress
from nostra.runtime.threads import map_in_threads, threads

MOST_DRAWS = 1_000_000

# Above this many bytes a fit uses the threads well by itself, and several at once would be large.
_SMALL_FIT = 2**26


class Draw(NamedTuple):
    """What COSA finds in one table without groups."""

    best_score: float  # of any node of its tree
    mean_distance: float  # between its objects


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
        "Cluster a sample of the objects, with max_objects=.",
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
