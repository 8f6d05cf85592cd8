"""Least squares, on a response that is numeric or has a level of its own (sections 2 and 3)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from nostra._core import design as core
from nostra._core import solve
from nostra.data.messages import some
from nostra.data.summary import Summary
from nostra.design.design import Design
from nostra.design.rows import Block, EncodedRows, Fold
from nostra.levels.level import Level
from nostra.levels.rules import Named, Rule, as_level
from nostra.model.additive import AdditiveModel, Diagnostics
from nostra.model.diagnostics import Collinearity, FittedComponent
from nostra.model.links import Calibrated, Identity, Link, NearestLabel
from nostra.model.transformation import Transformation
from nostra.objectives.calibration import (
    ScoreSummary,
    calibration_curve,
    merge_scores,
    summarise_scores,
)
from nostra.objectives.paths import PathObjective, Trace
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import Solution, WorkingResponse


@dataclass(frozen=True)
class ResponseRule(Named):
    """The level of a response, which must vary and, unless it is nominal, have an order."""

    @classmethod
    def of(cls, response: Any) -> Self:
        level = as_level(response, "response")
        if level.direction == "decreasing":
            raise ValueError("A monotone response always rises with y; it cannot be 'decreasing'.")
        if level.special:
            raise ValueError("A response cannot have special codes. Drop the rows that hold them.")
        return cls(level)

    @property
    def special_codes(self) -> None:
        return None

    def interpret(self, summary: Summary) -> Summary:
        is_linear = self.level.shape == solve.Shape.linear
        return summary.as_numbers() if is_linear and summary.is_boolean else summary

    def choose(self, summary: Summary) -> Level:
        if np.count_nonzero(summary.weights) < 2:
            reason = (
                "there is only 1 sample" if summary.present <= 1 else "it has one class or value"
            )
            raise ValueError(f"The response {summary.name!r} is constant: {reason}.")
        if self.level.needs_order and not (
            summary.ordered or summary.is_boolean or self.level.order
        ):
            raise ValueError(
                f"The response {summary.name!r} holds labels with no order "
                f"({some(summary.occurring(), 3)}). Convert them to numbers, or use "
                "response=Ordinal(order=[...]), response='nominal' or OptimalScalingClassifier."
            )
        return super().choose(summary)


def has_numeric_response(design: Design) -> bool:
    """Whether y is predicted in its own units, and not through a transformation."""
    is_linear = design.role_levels["y"].shape == solve.Shape.linear
    return is_linear and design.summaries["y"].labels is None


def response_link(
    design: Design, response: Transformation, scores: Callable[[], ScoreSummary]
) -> Link:
    """The way from the scores back to y. `scores` is called only for a transformed number."""
    if has_numeric_response(design):
        return Identity()
    if isinstance(response.marginal.points, list):
        return NearestLabel(response)
    return Calibrated(calibration_curve(scores()))


@dataclass(frozen=True, eq=False, kw_only=True)
class SquaredErrorSolution(Solution):
    """Its coefficients are on the scale of a response with variance 1."""

    response: np.ndarray  # the coefficients of the response's term, a column per output

    @classmethod
    def of(
        cls,
        rows: EncodedRows,
        sample: core.Sample,
        variables: list[list[solve.Variable]],
        schedule: Schedule,
        fit: solve.Fit,
    ) -> Self:
        return cls(
            rows=rows,
            sample=sample,
            schedule=schedule,
            variables=variables,
            coefficients=[c[:, None] for c in fit.components],
            response=-fit.response[:, None],
            losses=fit.losses,
            converged=fit.converged,
            is_regularised=schedule.is_regularised,
            attributes={"n_iter_": fit.sweeps, "optimum_proven_": fit.proven},
        )

    @property
    def _response_term(self) -> int:
        return self.design.role_variables["y"].term

    @cached_property
    def _response_curves(self) -> core.Curves:
        return self.rows.curves(self.sample, [self._response_term], self.response)

    @property
    def transforms_response(self) -> bool:
        return self.design.role_variables["y"].shape != solve.Shape.linear

    @cached_property
    def unit(self) -> float:
        return solve.response_unit(self.sample, self._response_term, self.response[:, 0])

    @cached_property
    def intercept(self) -> np.ndarray:
        if not has_numeric_response(self.design):
            return np.zeros(self.response.shape[1])
        # The line that standardises y is 0 at its mean.
        (center,), (at_center, slope, *_), *_ = self._response_curves.export()[0][0]
        return np.array([center - at_center / slope])

    def working_response(self, block: Block) -> WorkingResponse:
        fitted = self.term_sums(block)
        return WorkingResponse(fitted, self._response_curves.sums(block.arrays) - fitted)

    def row_losses(self, block: Block) -> np.ndarray:
        return self.unit**2 * (self.working_response(block).residuals ** 2).mean(axis=1)

    def response_transformations(self) -> list[Transformation]:
        return self._describer.of_role("y", self.response)

    def model(self) -> AdditiveModel:
        design, rows, components = self.design, self.rows, self._components()
        parts = [list(zip(c.coef_.tolist(), c.transformations, strict=True)) for c in components]
        response = self.response_transformations()

        def scores() -> ScoreSummary:
            return rows.reduce(
                partial(_summarise_block, self.term_sums, design.n_samples), merge_scores
            )

        y, c = design.role_variables["y"], self.response[:, 0]
        (df,) = solve.degrees_of_freedom(self.sample, [y], c) if self.transforms_response else [1]
        r2 = np.array([1 - self.losses[-1]])
        return AdditiveModel(
            design.header,
            self.intercept,
            np.array([self.unit]),
            self._sum_of_components(parts),
            response_link(design, response[0], scores),
            response,
            Diagnostics(design.n_samples, rows.is_weighted, r2, df, components),
        )

    def _components(self) -> list[FittedComponent]:
        """Each component, described against the residual that those before it left."""
        target, target_variance = self.response[:, 0], 1.0
        whole = self.total[:, 0] if len(self.variables) > 1 else None
        components: list[FittedComponent] = []
        before: dict[tuple[int, ...], Collinearity] = {}
        for m, variables in enumerate(self.variables):
            c, loss = self.coefficients[m][:, 0], self.losses[m]
            levels = self.design.levels[m % len(self.design.levels)]  # a booster's share one list
            found = solve.describe(self.sample, variables, c, target)
            terms = [variable.term for variable in variables]
            if tuple(terms) not in before:
                before[tuple(terms)] = self._collinearity(terms, found.originals)
            original = before[tuple(terms)]
            is_unscaled = np.allclose(found.originals, found.transformations, rtol=1e-12, atol=0)
            components.append(
                FittedComponent(
                    self.design.term_header,
                    found.weights.copy(),
                    self._describer.transformations(
                        levels, variables, found.transformations, whole
                    ),
                    np.array(found.df),
                    found.correlations.copy(),
                    original,
                    original if is_unscaled else self._collinearity(terms, found.transformations),
                    target_variance,
                    loss,
                )
            )
            target, target_variance = target - c, loss
        return components

    def _collinearity(self, terms: list[int], c: np.ndarray) -> Collinearity:
        if (factor := self.rows.factor(self.sample, terms, c)) is not None:
            return Collinearity.of_factor(factor)
        return Collinearity.of_correlations(self.sample.covariances(terms, c))


def _summarise_block(
    sums: Callable[[Block], np.ndarray], n_samples: float, block: Block
) -> ScoreSummary:
    y = block.dataset.columns["y"].as_numbers().values
    return summarise_scores(sums(block)[:, 0], y, block.weights, n_samples)


@dataclass(frozen=True)
class SquaredError(PathObjective):
    """The variance of the residual of the standardised response.

    The response is a term of the design, so the cross-products hold all that the solvers need.
    """

    rule: Rule
    step: float = 0.0  # if positive, a path is forward stagewise

    path_attribute = "mse_path_"
    folds_have_own_ranges = True

    @classmethod
    def of(cls, response: Any) -> Self:
        """From an estimator's `response` parameter."""
        return cls(ResponseRule.of(response))

    @property
    def roles(self) -> Mapping[str, Rule]:
        return {"y": self.rule}

    def fit(
        self,
        rows: EncodedRows,
        sample: core.Sample,
        variables: list[list[solve.Variable]],
        schedule: Schedule,
    ) -> SquaredErrorSolution:
        fit = solve.fit(sample, schedule.to_core(rows.design.role_variables["y"], variables))
        return SquaredErrorSolution.of(rows, sample, variables, schedule, fit)

    def largest_penalty(self, rows: EncodedRows, sample: core.Sample, schedule: Schedule) -> float:
        return solve.largest_penalty(sample, core_schedule(rows.design, schedule))

    def trace(
        self,
        rows: EncodedRows,
        sample: core.Sample,
        schedule: Schedule,
        alphas: list[float],
        advance: Callable[[], object],
    ) -> Trace:
        in_core = core_schedule(rows.design, schedule)
        path = solve.path(sample, in_core, alphas, schedule.l1_ratio, self.step, None, advance)
        return Trace(path.weights.T.copy(), path.losses, path.converged)

    def held_out_errors(
        self, rows: EncodedRows, fold: Fold, schedule: Schedule, alphas: list[float]
    ) -> np.ndarray:
        settings = core_schedule(rows.design, schedule), alphas, schedule.l1_ratio, 0.0
        return solve.path(fold.training(), *settings, fold.held_out(), None).errors.copy()


def core_schedule(design: Design, schedule: Schedule) -> solve.Schedule:
    """The schedule of least squares on all of the design's variables."""
    return schedule.to_core(design.role_variables["y"], design.variables)
