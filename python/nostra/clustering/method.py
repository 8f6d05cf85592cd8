"""COSA with its settings resolved: what a fit, a table without groups and a prediction all run."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nostra._core import cosa as core
from nostra.clustering.attributes import Attributes
from nostra.runtime.progress import progress


def memory_needed(n_objects: int, n_attributes: int) -> float:
    """Bytes at the peak of a fit: see "Size limits" in docs/cosa-method.md."""
    return 8.0 * n_objects * (6 * n_attributes + 4 * n_objects)


@dataclass(frozen=True, eq=False)
class Method:
    """The attributes' kinds and scales, and the settings of the path, with the paper's defaults."""

    attributes: Attributes
    n_neighbors: int
    lam: float = 0.2
    relax: float = 0.1
    n_steps: int = 100
    squared: bool = False
    whole: bool = False

    def run(
        self, values: np.ndarray, after_step: Callable[[], Any] | None = None
    ) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
        """The distances and weights of standardised values, and counts of the work done."""
        return core.fit(values, *self.core_arguments(), after_step)

    def fit(self, matrix: np.ndarray) -> tuple[np.ndarray, "WeightedObjects"]:
        """The distances between the rows, and the rows with their weights. Shows progress."""
        with progress(self.n_steps, "COSA") as advance:
            distances, weights, _ = self.run(self.attributes.standardize(matrix), advance)
        return distances, WeightedObjects(self, matrix, weights)

    def core_arguments(self) -> tuple[np.ndarray, np.ndarray, bool, core.Settings]:
        settings = core.Settings(self.lam, self.relax, self.n_neighbors, self.n_steps, self.whole)
        return self.attributes.kinds, self.attributes.parameters, self.squared, settings


@dataclass(frozen=True, eq=False)
class WeightedObjects:
    """Training objects with the weights that COSA gave them, among which new objects are placed."""

    method: Method
    matrix: np.ndarray
    weights: np.ndarray

    def thinned(self, positions: np.ndarray) -> Self:
        """Only some of the objects, for placing very many new ones quickly."""
        n_neighbors = min(self.method.n_neighbors, 3 * math.isqrt(len(positions)) // 4)
        method = replace(self.method, n_neighbors=n_neighbors)
        return type(self)(method, self.matrix[positions], self.weights[positions])

    def distances_from(self, new: np.ndarray) -> np.ndarray:
        """A row of distances for each new row, which has equal weights of its own."""
        values = self.method.attributes.standardize(np.vstack([self.matrix, new]))
        return core.place(values, *self.method.core_arguments(), self.weights)

    def neighbors(self, new: np.ndarray) -> np.ndarray:
        """For each new row, the positions of its nearest objects, nearest first."""
        order = np.argsort(self.distances_from(new), axis=1, kind="stable")
        return order[:, : self.method.n_neighbors]
