from collections.abc import Callable, Sequence
from enum import IntEnum

import numpy as np

from nostra._core.design import Design, Sample
from nostra._core.solve import Search, Variable

# The loss, its gradient and Hessian, and the gradient's expected and observed variance.
_Sums = tuple[float, np.ndarray, np.ndarray, float, float]

class Family:
    outputs: int
    thresholds: int
    def evaluate(
        self, y: np.ndarray, scores: np.ndarray, thresholds: np.ndarray, with_hessian: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

class Binomial(Family): ...
class Poisson(Family): ...
class Gamma(Family): ...

class Multinomial(Family):
    def __init__(self, classes: int) -> None: ...

class Cumulative(Family):
    def __init__(self, classes: int) -> None: ...

class Gaussian(Family):
    def __init__(self, center: float, unit: float) -> None: ...

class Tweedie(Family):
    def __init__(self, power: float) -> None: ...

class RowLikelihood:
    def __init__(
        self,
        family: Family,
        design: Design,
        terms: Sequence[int],
        y: np.ndarray,
        offset: np.ndarray | None,
        weights: np.ndarray | None,
        copies: np.ndarray | None,
    ) -> None: ...
    def __call__(self, point: np.ndarray, terms: Sequence[int] | None) -> _Sums: ...

class Newton:
    unknowns: np.ndarray
    gradient: np.ndarray
    loss: float
    hessian: np.ndarray
    expected_variance: float
    observed_variance: float
    passes: int
    hessian_passes: int
    def __init__(
        self,
        likelihood: Callable[[np.ndarray, Sequence[int] | None], _Sums],
        sample: Sample,
        family: Family,
        variables: Sequence[Variable],
        start: np.ndarray,
    ) -> None: ...
    def point(self) -> np.ndarray: ...
    def coefficients(self) -> np.ndarray: ...
    def set_objective(self, precision: np.ndarray | None, lasso: float, ridge: float) -> None: ...
    def relax(self, tolerance: float, max_steps: int) -> int: ...
    def optimise(
        self, search: Search, tolerance: float, max_steps: int
    ) -> tuple[int, bool, bool]: ...
    def refresh(self, tolerance: float) -> None: ...
    def runaway(self) -> np.ndarray: ...

class PartKind(IntEnum):
    slope = 0
    bends = 1
    categories = 2

class Unknowns:
    count: int
    apart: int
    def __init__(self, sample: Sample, variable: Variable) -> None: ...
    def expansion(self) -> np.ndarray: ...
    def prior_parts(self) -> list[tuple[PartKind, int, np.ndarray]]: ...

def pulls(
    sample: Sample, family: Family, variables: Sequence[Variable], gradient: np.ndarray
) -> np.ndarray: ...
