"""What a solver returns, and how it becomes a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from nostra._core import design as core
from nostra._core import solve
from nostra.design.design import Design
from nostra.design.rows import Block, EncodedRows, Fold
from nostra.model.additive import AdditiveModel, FittedTerm
from nostra.model.transformation import Transformation
from nostra.objectives.pair_component import PairComponent
from nostra.objectives.schedule import Schedule
from nostra.objectives.transformations import Describer, split_sum
from nostra.scaling.curves import Curve


class WorkingResponse(NamedTuple):
    """A fit as a least-squares problem. Each array has a row per row and a column per output."""

    fitted: np.ndarray
    residuals: np.ndarray


class FoldFits(NamedTuple):
    """The additive models that the folds of a solution found, each without its held-out rows."""

    folds: list[Fold]
    coefficients: np.ndarray  # folds by basis functions by outputs, on the solution's scale
    # Of rows in memory: their held-out scores, without exposure, if they hold more than those.
    scores: np.ndarray | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution(ABC):
    """The coefficients that an objective found, from which everything else is derived on demand.

    Each component has a matrix with a row for every basis function of the design, and a column for
    every output. A score is `intercept + unit * the sum of the terms`.
    """

    rows: EncodedRows
    sample: core.Sample
    schedule: Schedule
    variables: list[list[solve.Variable]]  # per component
    coefficients: list[np.ndarray]  # likewise
    losses: list[float]  # after each component
    further: PairComponent | None = None  # boosted pairs, which lie outside the design
    converged: bool = True
    is_regularised: bool = False  # by a penalty, a learning rate or cross-validation
    attributes: dict[str, Any] = field(default_factory=dict)  # fitted ones, for the estimator

    @property
    @abstractmethod
    def intercept(self) -> np.ndarray:
        """One per output."""

    @property
    @abstractmethod
    def unit(self) -> float:
        """The unit of the coefficients: a numeric response's standard deviation, or else 1."""

    @property
    @abstractmethod
    def transforms_response(self) -> bool:
        """Whether the fit chose a transformation of the response."""

    @abstractmethod
    def working_response(self, block: Block) -> WorkingResponse:
        """On the scale of the coefficients. Tests resample these residuals."""

    @abstractmethod
    def row_losses(self, block: Block) -> np.ndarray:
        """The loss in each row, in the units that users are told."""

    @abstractmethod
    def response_transformations(self) -> list[Transformation]:
        """Per output, the function of y that the sum of the terms was fitted to."""

    @abstractmethod
    def model(self) -> AdditiveModel: ...

    @property
    def has_free_axes(self) -> bool:
        """Whether the outputs could be reflected or rotated without changing the fit."""
        return False

    def fold_fits(self) -> FoldFits | None:
        """The folds' own models, if the solution is their average."""
        return None

    def warn(self) -> None:  # noqa: B027
        """Tell the user of anything about this fit that makes it misleading."""

    @property
    def design(self) -> Design:
        return self.rows.design

    @cached_property
    def total(self) -> np.ndarray:
        """The sum of the components' coefficients."""
        return sum(self.coefficients[1:], self.coefficients[0])

    @cached_property
    def curves(self) -> core.Curves:
        """The predictors' terms, summed over the components."""
        return self.rows.curves(self.sample, self.design.predictor_terms, self.total)

    @property
    def term_sums(self) -> Callable[[Block], np.ndarray]:
        """Gives the sum of the terms in a block, rows by outputs. It can be pickled."""
        return partial(_sums_of, self.curves, self.further)

    def user_curves(self, output: int = 0) -> list[tuple[int, Curve]]:
        """One output's `curves` on the user's values, each with its predictor."""
        pairs = zip(self.design.predictor_terms, self.curves.export()[output], strict=True)
        return [self._describer.user_curve(k, fitted) for k, fitted in pairs]

    def spreads(self) -> np.ndarray:
        """Predictors by outputs: the standard deviation of each one's sum over the components."""
        groups, sample = self.design.terms_by_predictor, self.sample
        if len(self.design.predictor_terms) == len(groups):
            weights = [solve.signed_weights(sample, self.variables[0], c) for c in self.total.T]
            return np.abs(weights).T
        variances = [[sample.covariances(own, c).sum() for c in self.total.T] for own in groups]
        return np.sqrt(np.maximum(variances, 0))

    def free_df(self) -> int:
        """The most degrees of freedom, in one output, of any component that nothing holds back."""
        if self.is_regularised:
            return 0
        parts = zip(self.variables, self.coefficients, self.schedule.sweeps, strict=True)
        free = [(own, c[:, 0]) for own, c, sweeps in parts if sweeps is None]
        return max((sum(solve.degrees_of_freedom(self.sample, *part)) for part in free), default=0)

    @cached_property
    def _describer(self) -> Describer:
        return Describer(self.rows, self.sample)

    def _sum_of_components(
        self, parts: Sequence[Sequence[tuple[float, Transformation]]]
    ) -> list[FittedTerm]:
        """The terms of a model with one output, from its components' weighted transformations."""
        if len(parts) == 1:
            pairs = parts[0]
        else:
            curves = [
                [curve.scaled(weight) for weight, own in column for curve in own.curves]
                for column in zip(*parts, strict=True)
            ]
            pairs = list(map(split_sum, self._describer.lines(), curves, self.spreads()[:, 0]))
        weights = np.array([weight for weight, _ in pairs])[:, None]
        columns = self.design.variable_columns
        return [FittedTerm(columns[j], [own], weights[j]) for j, (_, own) in enumerate(pairs)]

    def _terms_of_outputs(self, is_multiple: Sequence[bool]) -> list[FittedTerm]:
        """The terms of a model with one component and any number of outputs.

        Unless a variable is multiple, its curves in the outputs are multiples of one another.
        """
        variables, levels, offsets = self.variables[0], self.design.levels[0], self.sample.offsets
        levels = [
            replace(own, multiple=True) if m and own.multiple is None else own
            for own, m in zip(levels, is_multiple, strict=True)
        ]
        described = [solve.describe(self.sample, variables, c, 0 * c) for c in self.total.T]
        weights = np.column_stack([own.weights for own in described])
        functions = [
            self._describer.transformations(levels, variables, own.transformations)
            for own in described
        ]
        terms, columns = [], self.design.variable_columns
        for j, variable in enumerate(variables):
            if is_multiple[j]:
                terms.append(FittedTerm(columns[j], [own[j] for own in functions], weights[j]))
                continue
            strongest = int(np.abs(weights[j]).argmax())
            span = slice(offsets[variable.term], offsets[variable.term + 1])
            signs = np.sign(described[strongest].transformations[span] @ self.total[span])
            terms.append(
                FittedTerm(columns[j], [functions[strongest][j]], signs * np.abs(weights[j]))
            )
        return terms


def _sums_of(curves: core.Curves, further: PairComponent | None, block: Block) -> np.ndarray:
    sums = curves.sums(block.arrays)
    return sums if further is None else sums + further.sums(block)
