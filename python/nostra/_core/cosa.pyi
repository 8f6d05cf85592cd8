from collections.abc import Callable
from typing import Any

import numpy as np

class Settings:
    def __init__(
        self, lam: float, relax: float, n_neighbors: int, n_steps: int, whole: bool
    ) -> None: ...

def fit(
    values: np.ndarray,
    kinds: np.ndarray,
    parameters: np.ndarray,
    squared: bool,
    settings: Settings,
    after_step: Callable[[], Any] | None = None,
) -> tuple[np.ndarray, np.ndarray, dict[str, int]]: ...
def place(
    values: np.ndarray,
    kinds: np.ndarray,
    parameters: np.ndarray,
    squared: bool,
    settings: Settings,
    weights: np.ndarray,
) -> np.ndarray: ...
def importance(
    values: np.ndarray,
    objects: np.ndarray,
    ranges: np.ndarray,
    categorical: np.ndarray,
    memberships: np.ndarray,
) -> np.ndarray: ...
