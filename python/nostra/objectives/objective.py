"""The interface of an objective."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from nostra._core.design import Sample
from nostra._core.solve import Variable
from nostra.design.rows import EncodedRows
from nostra.levels.rules import Rule
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import Solution


class Objective(ABC):
    """A loss, with the way to minimise it. It holds settings, and no data."""

    @property
    @abstractmethod
    def roles(self) -> Mapping[str, Rule]:
        """The columns besides the predictors that the design must make terms of.

        Their rules also refuse a response that the objective cannot use.
        """

    @property
    def takes_exposure(self) -> bool:
        return False

    @abstractmethod
    def fit(
        self, rows: EncodedRows, sample: Sample, variables: list[list[Variable]], schedule: Schedule
    ) -> Solution:
        """Minimise the loss over these variables, a list for each component.

        They are the design's own, or some of them. `sample` holds the rows under their case
        weights.
        """
