"""Generalised linear models whose predictors are optimally scaled (Willems et al. 2023)."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nostra._core import design as core
from nostra._core import solve
from nostra.data.messages import some, warn
from nostra.design.rows import Block, EncodedRows, Fold
from nostra.levels.rules import Rule
from nostra.model.additive import AdditiveModel, Diagnostics
from nostra.model.links import Link
from nostra.model.transformation import Transformation
from nostra.objectives.families import Family, Outcome
from nostra.objectives.newton import CaseWeights, Maximiser, Maximum, own_weights
from nostra.objectives.paths import PathObjective, Trace
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import Solution, WorkingResponse
from nostra.runtime.parameters import check_choice, check_number


class Scorer(NamedTuple):
    """A fit, as far as is needed to judge it on some rows. It can travel to other processes."""

    outcome: Outcome
    curves: core.Curves
    constants: np.ndarray

    def scores(self, block: Block, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Rows by the core's outputs, with any offset."""
        outputs, offset = self.outcome.to_core().outputs, self.outcome.observe(block, None).offset
        sums = self.curves.sums([array[rows] for array in block.arrays])
        scores = sums[:, -outputs:] + self.constants[:outputs]
        return scores if offset is None else scores + offset[rows, None]

    def derivatives(
        self, y: np.ndarray, scores: np.ndarray, *, with_hessian: bool = False
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's half deviance, gradient and Hessian."""
        thresholds = self.constants[scores.shape[1] :]
        return self.outcome.to_core().evaluate(y, scores, thresholds, with_hessian)

    def losses(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """In each row, the log loss of a class, or the deviance of an amount."""
        factor = 2 * self.outcome.unit**2 if self.outcome.has_dispersion else 1
        return factor * self.derivatives(y, scores)[0]

    def row_losses(self, block: Block, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.losses(self.outcome.observe(block, None).y[rows], self.scores(block, rows))


def _held_out_sums(scorers: list[Scorer], held_out: CaseWeights, block: Block) -> np.ndarray:
    """Each fit's summed loss and, last, the summed weight."""
    rows = np.flatnonzero(own := np.asarray(held_out(block)))
    weights = np.asarray(scorers[0].outcome.observe(block, own).weights)[rows]
    sums = [weights @ scorer.row_losses(block, rows) if len(rows) else 0 for scorer in scorers]
    return np.array([*sums, weights.sum()])


@dataclass(frozen=True, eq=False, kw_only=True)
class LikelihoodSolution(Solution):
    """Its coefficients are on the scale of the link. Its loss is the share of deviance left."""

    objective: "Likelihood"
    outcome: Outcome
    maximum: Maximum

    @property
    def intercept(self) -> np.ndarray:
        return self.outcome.intercept(self.maximum.constants)

    @property
    def unit(self) -> float:
        return self.outcome.unit

    @property
    def transforms_response(self) -> bool:
        return False

    @cached_property
    def link(self) -> Link:
        return self.outcome.link(self.maximum.constants)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.outcome, self.curves, self.maximum.constants)

    def working_response(self, block: Block) -> WorkingResponse:
        scores, y = self.scorer.scores(block), self.outcome.observe(block, None).y
        _, gradient, hessian = self.scorer.derivatives(y, scores, with_hessian=True)
        each = np.arange(scores.shape[1])
        return WorkingResponse(scores, -gradient[:, each] / hessian[:, each * (each + 3) // 2])

    def row_losses(self, block: Block) -> np.ndarray:
        return self.scorer.row_losses(block)

    def response_transformations(self) -> list[Transformation]:
        zeros = np.zeros(self.sample.offsets[-1])
        line = solve.describe(self.sample, [self.design.role_variables["y"]], zeros, zeros)
        return self._describer.of_role("y", line.transformations) * len(self.intercept)

    def model(self) -> AdditiveModel:
        design, n_outputs = self.design, len(self.intercept)
        return AdditiveModel(
            design.header,
            self.intercept,
            np.full(n_outputs, self.unit),
            self._terms_of_outputs([n_outputs > 1] * len(self.variables[0])),
            self.link,
            self.response_transformations(),
            Diagnostics(
                design.n_samples,
                self.rows.is_weighted,
                np.full(n_outputs, 1 - self.losses[0]),
                has_exposure="exposure" in design.summaries,
            ),
        )

    def warn(self) -> None:
        """Name the predictors that leave the likelihood without a maximum."""
        spreads, names = self.maximum.runaway, self.design.term_header.names
        if not spreads.any():
            return
        order = np.argsort(-spreads, kind="stable")
        culprits = [names[v] for v in order if spreads[v] > 0.2 * spreads.max()]
        what = "the classes" if self.link.predicts_labels else "the zeros from the other values"
        warn(
            f"{some(culprits)} separate{'s' * (len(culprits) == 1)} {what} in some or all of the "
            "rows, so the maximum-likelihood estimates are infinite, and those reported are "
            "merely large. Use shrinkage='auto', or join rare categories.",
            ConvergenceWarning,
        )


@dataclass(frozen=True)
class Likelihood(PathObjective):
    """Half a family's deviance, with a normal prior on the terms."""

    family: Family
    shrinkage: float | None = None  # the prior's precision; None has the data choose

    path_attribute = "loss_path_"
    folds_have_own_ranges = False

    @classmethod
    def of(cls, family: Family, shrinkage: Any) -> Self:
        """From an estimator's `shrinkage` parameter."""
        if isinstance(shrinkage, str):
            check_choice("shrinkage", shrinkage, ["auto"])
            return cls(family)
        return cls(family, check_number("shrinkage", shrinkage, 0))

    @property
    def roles(self) -> Mapping[str, Rule]:
        return {"y": self.family.rule}

    @property
    def takes_exposure(self) -> bool:
        return self.family.takes_exposure

    def fit(
        self,
        rows: EncodedRows,
        sample: core.Sample,
        variables: list[list[solve.Variable]],
        schedule: Schedule,
    ) -> LikelihoodSolution:
        return next(self.path(rows, sample, variables[0], schedule, [schedule.alpha]))

    def largest_penalty(self, rows: EncodedRows, sample: core.Sample, schedule: Schedule) -> float:
        outcome, lasso = (
            self.family.outcome(rows.design, sample),
            replace(schedule, alpha=1.0, l1_ratio=1.0),
        )
        variables = rows.design.variables[0]
        return Maximiser(rows, sample, variables, outcome, 0.0, lasso).largest_penalty()

    def trace(
        self,
        rows: EncodedRows,
        sample: core.Sample,
        schedule: Schedule,
        alphas: list[float],
        advance: Callable[[], object],
    ) -> Trace:
        variables, weights, losses, converged = rows.design.variables[0], [], [], True
        for fit in self.path(rows, sample, variables, replace(schedule, search="local"), alphas):
            each = np.array([solve.signed_weights(sample, variables, c) for c in fit.total.T])
            weights.append(each[0] if len(each) == 1 else np.linalg.norm(each, axis=0))
            losses.append(fit.losses[0])
            converged &= fit.converged
            advance()
        return Trace(np.array(weights), np.array(losses), converged)

    def held_out_errors(
        self, rows: EncodedRows, fold: Fold, schedule: Schedule, alphas: list[float]
    ) -> np.ndarray:
        schedule, variables = replace(schedule, search="local"), rows.design.variables[0]
        fits = self.path(rows, fold.training(), variables, schedule, alphas, fold.training_weights)
        task = partial(_held_out_sums, [fit.scorer for fit in fits], fold.held_out_weights)
        sums = rows.reduce(task, partial(np.sum, axis=0))
        return sums[:-1] / sums[-1]

    def path(
        self,
        rows: EncodedRows,
        sample: core.Sample,
        variables: list[solve.Variable],
        schedule: Schedule,
        alphas: Sequence[float],
        weights: CaseWeights = own_weights,
    ) -> Iterator[LikelihoodSolution]:
        """A fit for each penalty, started from the last. `weights` are those of the sample."""
        outcome = self.family.outcome(rows.design, sample)
        schedule = replace(schedule, alpha=max(alphas))
        maximiser = Maximiser(rows, sample, variables, outcome, self.shrinkage, schedule, weights)
        to_deviance, null_loss = 2 * outcome.unit**2, maximiser.null_loss
        for alpha in alphas:
            found = maximiser.fit(alpha)
            df = np.sum(
                [solve.degrees_of_freedom(sample, variables, c) for c in found.coefficients.T], 0
            )
            yield LikelihoodSolution(
                rows=rows,
                sample=sample,
                schedule=replace(schedule, alpha=alpha),
                variables=[variables],
                coefficients=[outcome.outputs(found.coefficients)],
                losses=[found.loss / null_loss if null_loss > 0 else 1.0],
                converged=found.converged,
                is_regularised=alpha > 0 or self.shrinkage != 0,
                objective=self,
                outcome=outcome,
                maximum=found,
                attributes={
                    "deviance_": to_deviance * found.loss,
                    "null_deviance_": to_deviance * null_loss,
                    "df_": np.minimum(df, maximiser.prior.df_by_variable()),
                    "n_iter_": found.steps,
                    "optimum_proven_": found.proven,
                },
            )
