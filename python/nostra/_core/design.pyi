from collections.abc import Sequence

import numpy as np

# A curve as plain arrays: breaks, table, the value if missing, special codes, and their values.
CurveArrays = tuple[np.ndarray, np.ndarray, float, Sequence[float], Sequence[float]]

class Basis:
    @staticmethod
    def line(has_missing: bool, special: Sequence[float], center: float, scale: float) -> Basis: ...
    @staticmethod
    def steps(
        has_missing: bool, n_special: int, positions: np.ndarray, ordered: bool, measured: bool
    ) -> Basis: ...
    @staticmethod
    def spline(
        has_missing: bool,
        special: Sequence[float],
        degree: int,
        low: float,
        high: float,
        knots: Sequence[float],
    ) -> Basis: ...
    @staticmethod
    def surface(height: int, width: int, resolution: float, tables: np.ndarray) -> Basis: ...
    def periodic(self, cycle: np.ndarray) -> Basis: ...

class Layout:
    size: int
    offsets: list[int]
    def __init__(self, bases: Sequence[Basis]) -> None: ...
    def restricted(self, arrays: Sequence[np.ndarray]) -> Layout: ...
    def sample(self, sums: np.ndarray, distinct_rows: int) -> Sample: ...

class Design:
    def __init__(
        self, layout: Layout, arrays: Sequence[np.ndarray], carried: Sequence[int]
    ) -> None: ...
    def restricted(self, weights: np.ndarray | None) -> Design: ...
    def bands(self, term: int) -> tuple[np.ndarray, np.ndarray]: ...
    def cross_products(self, weights: np.ndarray | None) -> tuple[np.ndarray, int]: ...
    def sample(self, weights: np.ndarray | None, keep_rows: bool) -> Sample: ...

class Sample:
    total_weight: float
    layout: Layout
    offsets: list[int]
    def means(self, term: int) -> np.ndarray: ...
    def covariances(self, terms: Sequence[int], c: np.ndarray) -> np.ndarray: ...

class Curves:
    terms: list[int]
    def __init__(
        self,
        sample: Sample,
        terms: Sequence[int],
        c: np.ndarray,
        training: Sequence[np.ndarray],
        weights: np.ndarray | None,
        whole: np.ndarray | None,
    ) -> None: ...
    @staticmethod
    def of(by_output: Sequence[Sequence[CurveArrays]]) -> Curves: ...
    def export(self) -> list[list[CurveArrays]]: ...
    def sums(self, arrays: Sequence[np.ndarray]) -> np.ndarray: ...
    def on_grids(
        self, arrays: Sequence[np.ndarray], starts: Sequence[int], size: int
    ) -> np.ndarray: ...

def evaluate_curves(
    curves: Sequence[tuple[np.ndarray, CurveArrays, int]], rows: int, outputs: int
) -> tuple[np.ndarray, list[int]]: ...
