from collections.abc import Callable, Sequence
from enum import Enum

import numpy as np

from nostra._core.design import Design, Sample

EITHER_DIRECTION: int
MOST_DIRECT: int

class Shape(Enum):
    linear = 0
    free = 1
    monotone = 2

class Search(Enum):
    local = 0
    auto = 1
    exact = 2

class Variable:
    term: int
    shape: Shape
    direction: int
    def __init__(self, term: int, shape: Shape, direction: int) -> None: ...

class Schedule:
    def __init__(
        self,
        response: Variable,
        components: Sequence[tuple[Sequence[Variable], int | None]],
        lasso: float,
        ridge: float,
        learning_rate: float,
        search: Search,
        tolerance: float,
        max_sweeps: int,
    ) -> None: ...

class Fit:
    response: np.ndarray
    components: list[np.ndarray]
    total: np.ndarray
    losses: list[float]
    sweeps: int
    converged: bool
    proven: bool

class Description:
    weights: np.ndarray
    transformations: np.ndarray
    originals: np.ndarray
    correlations: np.ndarray
    df: list[int]
    most_df: list[int]

class Path:
    weights: np.ndarray
    losses: np.ndarray
    errors: np.ndarray
    converged: bool

class Scoring:
    coefficients: np.ndarray
    class_scores: np.ndarray
    rounds: int
    converged: bool

def fit(sample: Sample, schedule: Schedule) -> Fit: ...
def largest_penalty(sample: Sample, schedule: Schedule) -> float: ...
def path(
    sample: Sample,
    schedule: Schedule,
    alphas: Sequence[float],
    l1_ratio: float,
    step: float,
    held_out: Sample | None,
    report: Callable[[], object] | None,
) -> Path: ...
def validate(
    training: Sample,
    schedules: Sequence[Schedule],
    design: Design,
    training_weights: np.ndarray,
    held_out_weights: np.ndarray,
) -> list[tuple[float, float]]: ...
def score_classes(
    sample: Sample,
    single: Sequence[Variable],
    multiple: Sequence[Variable],
    class_term: int,
    dimensions: int,
    tolerance: float,
    max_rounds: int,
) -> Scoring: ...
def products_with_term(sample: Sample, term: int) -> np.ndarray: ...
def response_unit(sample: Sample, term: int, c: np.ndarray) -> float: ...
def signed_weights(sample: Sample, variables: Sequence[Variable], c: np.ndarray) -> np.ndarray: ...
def degrees_of_freedom(
    sample: Sample, variables: Sequence[Variable], c: np.ndarray
) -> list[int]: ...
def describe(
    sample: Sample, variables: Sequence[Variable], c: np.ndarray, target: np.ndarray
) -> Description: ...
