"""Drives the core's Newton steps: chooses the shrinkage, and then follows any penalties."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from nostra._core import likelihood as core
from nostra._core import solve
from nostra._core.design import Sample
from nostra.design.rows import Block, EncodedRows
from nostra.objectives.families import Outcome
from nostra.objectives.schedule import Schedule
from nostra.objectives.shrinkage import Prior
from nostra.runtime.memory import check_memory

Sums = tuple[float, np.ndarray, np.ndarray, float, float]  # as the core's likelihood gives them
CaseWeights = Callable[[Block], np.ndarray | None]

# While the shrinkage is being chosen, the scores need be no nearer than this to their optimum.
_ROUGHLY = 0.02
_MOST_ROUNDS = 20

# A lasso with more unknowns than this takes in its terms as they are needed.
_FEW_UNKNOWNS = 300

# Under a penalty, the variances of a larger model than this stay at 1.
_MOST_TO_LEARN = 1500


def own_weights(block: Block) -> np.ndarray | None:
    return block.weights


class Maximum(NamedTuple):
    """One fit, on the core's scale."""

    constants: np.ndarray  # the intercepts and thresholds
    coefficients: np.ndarray  # basis functions by outputs
    unknowns: np.ndarray  # the constants', and then those of each variable in turn
    loss: float  # half the deviance
    steps: int
    converged: bool
    proven: bool
    runaway: np.ndarray  # per variable: its share in a direction of ever-rising likelihood


class Maximiser:
    """Fits one family to one sample, under one penalty after another."""

    def __init__(
        self,
        rows: EncodedRows,
        sample: Sample,
        variables: Sequence[solve.Variable],
        outcome: Outcome,
        shrinkage: float | None,
        schedule: Schedule,
        weights: CaseWeights = own_weights,
    ) -> None:
        """A `shrinkage` of None is chosen from the data. `weights` must be those of the sample."""
        self._sample, self._variables, self._schedule = sample, variables, schedule
        self._outcome, self._family = outcome, outcome.to_core()
        terms = [variable.term for variable in variables]
        self._likelihood = rows.passes(sample, partial(_likelihood, outcome, terms, weights), _add)
        self._start = outcome.start(
            rows.reduce(partial(_totals, outcome, weights), partial(np.sum, axis=0))
        )
        sizes = np.diff(sample.offsets)[terms] * self._family.outputs
        self._names_largest = partial(_largest, rows, terms, sizes)
        is_gradual = schedule.alpha * schedule.l1_ratio > 0 and sizes.sum() > _FEW_UNKNOWNS
        self._check_size(sizes.max(initial=0) if is_gradual else sizes.sum())
        self.prior = Prior(sample, variables, self._family)
        self._strength, self._steps = shrinkage or 0.0, 0
        self._chosen = [] if is_gradual else list(range(len(variables)))
        self._newton = self._new(self._chosen, self._start)
        self.null_loss, self._null_point = self._newton.loss, self._newton.point()
        if shrinkage is None:
            self._choose_shrinkage()

    def largest_penalty(self) -> float:
        """The least lasso that leaves no term."""
        return float(self._pulls(self._null_point).max(initial=0))

    def fit(self, alpha: float) -> Maximum:
        schedule, prior = self._schedule, self.prior
        lasso, ridge = alpha * schedule.l1_ratio, alpha * (1 - schedule.l1_ratio)
        while True:
            newton = self._newton
            precision = self._strength * prior.precision(self._chosen) if self._strength else None
            newton.set_objective(precision, lasso, ridge)
            steps, converged, proven = newton.optimise(
                solve.Search[schedule.search], schedule.tol, schedule.max_iter
            )
            self._steps += steps
            if not self._take_in_terms(lasso):
                break
        left_out = set(range(len(self._variables))).difference(self._chosen)
        proven &= all(self._variables[v].direction != solve.EITHER_DIRECTION for v in left_out)
        found, spans = newton.unknowns, prior.spans(range(len(self._variables)))
        unknowns = np.append(found[: len(self._start)], np.zeros(prior.sizes.sum()))
        for v, span in prior.spans(self._chosen).items():
            unknowns[spans[v]] = found[span]
        runaway = np.zeros(len(self._variables))
        if not (self._strength or alpha):
            runaway[self._chosen] = newton.runaway().reshape(-1, self._family.outputs).max(axis=1)
        return Maximum(
            found[: len(self._start)].copy(),
            newton.coefficients(),
            unknowns,
            max(newton.loss, 0.0),
            max(self._steps, 1),
            converged,
            proven and not runaway.any(),
            runaway,
        )

    def _new(self, chosen: list[int], start: np.ndarray) -> core.Newton:
        variables = [self._variables[v] for v in chosen]
        return core.Newton(self._likelihood, self._sample, self._family, variables, start)

    def _check_size(self, size: float) -> None:
        check_memory(
            100.0 * float(size) ** 2,
            f"A likelihood with {size:,} coefficients",
            f"Use a lasso, or group the finest categories: {self._names_largest()}.",
        )

    def _pulls(self, point: np.ndarray) -> np.ndarray:
        gradient = self._likelihood(point, None)[1]
        return core.pulls(self._sample, self._family, self._variables, gradient).max(axis=1)

    def _take_in_terms(self, lasso: float) -> bool:
        """Add terms that would not stay at 0, the strongest first. Returns whether any was."""
        if len(self._chosen) == len(self._variables):
            return False
        pulls = self._pulls(self._newton.point())
        pulls[self._chosen] = 0
        strongest = np.argsort(-pulls, kind="stable")[: max(10, len(self._chosen) // 2)]
        if not pulls[strongest[0]] > lasso * (1 + 1e-9):
            return False
        self._chosen = self._chosen + strongest[pulls[strongest] > 0.9 * lasso].tolist()
        self._check_size(self.prior.sizes[self._chosen].sum())
        self._newton = self._new(self._chosen, self._newton.unknowns)
        return True

    def _choose_shrinkage(self) -> None:
        """Alternate between the variances and the fit, with no penalty and no direction held."""
        prior, everything = self.prior, list(range(len(self._variables)))
        self._strength = first = self._noise(self._newton, 0) or 1.0
        is_penalised = self._schedule.alpha > 0
        if is_penalised and (prior.is_slope.all() or prior.sizes.sum() > _MOST_TO_LEARN):
            return
        newton = self._newton if self._chosen == everything else self._new(everything, self._start)
        for count in range(_MOST_ROUNDS):
            hessian, noise = newton.hessian, self._strength
            moved = prior.learn(hessian / noise, newton.gradient / noise, newton.unknowns)
            if count > 0 and moved * noise < hessian[0, 0] * _ROUGHLY**2:
                break
            newton.set_objective(noise * prior.precision(everything), 0, 0)
            self._steps += newton.relax(_ROUGHLY, self._schedule.max_iter)
            newton.refresh(5 * _ROUGHLY)
            self._strength = max(self._noise(newton, prior.df.sum()), 1e-12 * first)
        if is_penalised:  # the penalty is there to shrink the slopes
            prior.variances[prior.is_slope] = np.maximum(prior.variances[prior.is_slope], 1)

    def _noise(self, newton: core.Newton, df: float) -> float:
        """The variance of the gradient over its Hessian: 1 for a true likelihood, and more under
        overdispersion or unequal weights."""
        if not self._outcome.has_dispersion:
            return newton.expected_variance / newton.hessian[0, 0]
        size = self._sample.total_weight
        correction = size / max(size - df / self._family.outputs - 1, 1)
        return correction * newton.observed_variance / newton.hessian[0, 0]


def _likelihood(
    outcome: Outcome, terms: list[int], weights: CaseWeights, block: Block
) -> core.RowLikelihood:
    observations = outcome.observe(block, weights(block))
    return core.RowLikelihood(outcome.to_core(), block.encoded, terms, *observations)


def _totals(outcome: Outcome, weights: CaseWeights, block: Block) -> np.ndarray:
    return outcome.totals(outcome.observe(block, weights(block)))


def _add(parts: list[Sums]) -> Sums:
    losses, gradients, hessians, expected, observed = zip(*parts, strict=True)
    return sum(losses), np.sum(gradients, 0), np.sum(hessians, 0), sum(expected), sum(observed)


def _largest(rows: EncodedRows, terms: list[int], sizes: np.ndarray) -> str:
    if not terms:
        return ""
    column = rows.design.terms[terms[sizes.argmax()]].columns[0]
    return f"{rows.design.summaries[column].name!r} has {sizes.max():,}"
