from collections.abc import Sequence

import numpy as np

from nostra._core.design import Sample
from nostra._core.solve import Variable

class Item:
    def __init__(self, variable: Variable, weight: float, multiple: bool) -> None: ...

class Settings:
    def __init__(
        self,
        dimensions: int,
        further: int,
        passive: bool,
        starts: int,
        seed: int,
        tolerance: float,
        max_steps: int,
    ) -> None: ...

class Homogeneity:
    eigenvalues: np.ndarray
    quantifications: np.ndarray
    loadings: np.ndarray
    products: np.ndarray
    means: np.ndarray
    squares: np.ndarray
    centres: np.ndarray
    steps: int
    nested: bool
    converged: bool

def fit_homogeneity(
    sample: Sample, pooled: Sample, items: Sequence[Item], settings: Settings
) -> Homogeneity: ...
