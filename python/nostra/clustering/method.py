"""COSA with its settings resolved: what a fit, a null draw and a prediction all run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nostra._core import cosa as core
from nostra.clustering.attributes import Attributes


def memory_needed(n_objects: int, n_attributes: int) -> float:
    """Bytes at the peak of a fit: see "Size limits" in docs/cosa-method.md."""
    return 8.0 * n_objects * (6 * n_attributes + 4 * n_objects)


@dataclass(frozen=True, eq=False)
class Method:
    attributes: Attributes
    lam: float
    relax: float
    n_neighbors: int
    n_steps: int
    squared: bool
    whole: bool

    def run(
        self, values: np.ndarray, after_step: Callable[[], Any] | None = None
    ) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
        """The distances and weights of standardised values, and counts of the work done."""
        return core.fit(values, *self._arguments(), after_step)

    def place(self, training: np.ndarray, weights: np.ndarray, new: np.ndarray) -> np.ndarray:
        """For each new row, the positions of its nearest training rows, nearest first."""
        step = max(len(training), 2**22 // training.shape[1])  # bounds the memory
        neighbors = []
        for start in range(0, len(new), step):
            values = self.attributes.standardize(np.vstack([training, new[start : start + step]]))
            neighbors.append(core.place(values, *self._arguments(), weights))
        return np.vstack(neighbors)

    def _arguments(self) -> tuple[np.ndarray, np.ndarray, bool, core.Settings]:
        settings = core.Settings(self.lam, self.relax, self.n_neighbors, self.n_steps, self.whole)
        return self.attributes.kinds, self.attributes.parameters, self.squared, settings
