"""The interface of an objective that can follow a falling penalty."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from nostra._core.design import Sample
from nostra.design.rows import EncodedRows, Fold
from nostra.objectives.objective import Objective
from nostra.objectives.schedule import Schedule


class Trace(NamedTuple):
    weights: np.ndarray  # penalties by predictors
    losses: np.ndarray  # as shares of the loss without predictors
    converged: bool


class PathObjective(Objective):
    """Its methods fit all of the design's variables, at penalties that run from high to low."""

    path_attribute: ClassVar[str]  # under which an estimator keeps the held-out errors
    folds_have_own_ranges: ClassVar[bool]

    @abstractmethod
    def largest_penalty(self, rows: EncodedRows, sample: Sample, schedule: Schedule) -> float:
        """The least lasso that leaves no predictor."""

    @abstractmethod
    def trace(
        self,
        rows: EncodedRows,
        sample: Sample,
        schedule: Schedule,
        alphas: list[float],
        advance: Callable[[], object],
    ) -> Trace:
        """It calls `advance` after each penalty."""

    @abstractmethod
    def held_out_errors(
        self, rows: EncodedRows, fold: Fold, schedule: Schedule, alphas: list[float]
    ) -> np.ndarray:
        """The mean loss on the fold's held-out rows, in the units that users are told."""
