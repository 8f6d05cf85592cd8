from collections.abc import Callable, Sequence
from enum import Enum

import numpy as np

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

class Basis:
    @staticmethod
    def line(has_missing: bool, center: float, scale: float) -> Basis: ...
    @staticmethod
    def steps(has_missing: bool, positions: np.ndarray, ordered: bool, measured: bool) -> Basis: ...
    @staticmethod
    def spline(
        has_missing: bool, degree: int, low: float, high: float, knots: Sequence[float]
    ) -> Basis: ...

class Layout:
    size: int
    offsets: list[int]
    def __init__(self, bases: Sequence[Basis]) -> None: ...
    def sample(self, sums: np.ndarray, distinct_rows: int) -> Sample: ...

class Design:
    def __init__(self, layout: Layout, arrays: Sequence[np.ndarray]) -> None: ...
    def restricted(self, weights: np.ndarray | None) -> Design: ...
    def cross_products(self, weights: np.ndarray | None) -> tuple[np.ndarray, int]: ...
    def sample(self, weights: np.ndarray | None, keep_rows: bool) -> Sample: ...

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

class Boosted:
    fit: Fit
    error: float

class Path:
    weights: np.ndarray
    losses: np.ndarray
    errors: np.ndarray
    converged: bool

class Sample:
    total_weight: float
    offsets: list[int]
    def means(self, term: int) -> np.ndarray: ...
    def fit(self, schedule: Schedule) -> Fit: ...
    def boost(
        self,
        folds: Sequence[tuple[Sample, Sample]],
        schedule: Schedule,
        report: Callable[[], object],
    ) -> Boosted: ...
    def largest_penalty(self, schedule: Schedule) -> float: ...
    def path(
        self,
        schedule: Schedule,
        alphas: Sequence[float],
        l1_ratio: float,
        step: float,
        held_out: Sample | None,
        report: Callable[[], object] | None,
    ) -> Path: ...
    def products_with_term(self, term: int) -> np.ndarray: ...
    def rescale_jointly(
        self,
        variables: Sequence[Variable],
        c: np.ndarray,
        weights: np.ndarray,
        class_term: int,
        scores: np.ndarray,
        sweeps: int,
    ) -> np.ndarray: ...
    def response_unit(self, term: int, c: np.ndarray) -> float: ...
    def df(self, variables: Sequence[Variable], c: np.ndarray) -> list[int]: ...
    def weights(self, variables: Sequence[Variable], c: np.ndarray) -> np.ndarray: ...
    def describe(
        self, variables: Sequence[Variable], c: np.ndarray, target: np.ndarray
    ) -> Description: ...
    def covariances(self, terms: Sequence[int], c: np.ndarray) -> np.ndarray: ...
    def validate(
        self, schedules: Sequence[Schedule], held_out: Sample
    ) -> list[tuple[float, float]]: ...
    def curves(
        self, terms: Sequence[int], c: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray, float]]: ...

def evaluate_curves(
    curves: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray, float, int]], rows: int, outputs: int
) -> np.ndarray: ...
