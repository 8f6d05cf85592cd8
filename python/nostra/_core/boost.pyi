from collections.abc import Callable, Sequence
from enum import Enum

import numpy as np

from nostra._core.design import Sample
from nostra._core.likelihood import Family
from nostra._core.solve import Fit, Schedule

class Detail(Enum):
    draft = 0
    smooth = 1
    fine = 2

class Boosted:
    fit: Fit
    error: float
    rises: np.ndarray
    folds: np.ndarray

def boost(
    whole: Sample,
    folds: Sequence[tuple[Sample, Sample]],
    schedule: Schedule,
    detail: Detail,
    report: Callable[[], object],
) -> Boosted: ...
def linearise(
    family: Family, y: np.ndarray, scores: np.ndarray, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

class PairAxis:
    def __init__(self, positions: np.ndarray, apart: int, shapes: np.ndarray) -> None: ...

class PairFold:
    def __init__(self, training: np.ndarray, held_out: np.ndarray, scores: np.ndarray) -> None: ...

class BoostedPairs:
    pairs: list[tuple[int, int]]
    tables: list[list[np.ndarray]]
    held_out: np.ndarray
    parts: list[np.ndarray]
    loss: float
    sweeps: int

def boost_pairs(
    family: Family,
    y: np.ndarray,
    thresholds: np.ndarray,
    axes: Sequence[PairAxis],
    folds: Sequence[PairFold],
    candidates: Sequence[tuple[int, int]],
    most: int | None,
    detail: Detail,
    report: Callable[[], object],
) -> BoostedPairs: ...
