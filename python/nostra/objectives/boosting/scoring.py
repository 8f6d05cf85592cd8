"""Boosts a likelihood by Fisher's scoring: each step is one boosted least-squares fit.

A step expands the loss around the last model, which makes it a weighted sum of squares of a working
response. That is boosted from nothing, with all its choices made afresh by the held-out rows. So
the rows are read a few times for each step, and not for each sweep.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from nostra._core import boost, solve
from nostra._core import design as core
from nostra.design.design import Design
from nostra.design.encoder import Encoder, Term
from nostra.design.rows import Block, EncodedRows, Fold
from nostra.levels.numeric import Numeric
from nostra.objectives.boosting.constants import Constants, Parts, fit_constants
from nostra.objectives.boosting.least_squares import rises_of
from nostra.objectives.families import Outcome
from nostra.objectives.schedule import Schedule
from nostra.objectives.squared_error import core_schedule
from nostra.scaling.bases import LineBasis

# Drafts go on while a step cuts the held-out loss by the first share, and full fits by the second.
_DRAFT_PROGRESS, _FULL_PROGRESS, _MOST_DRAFTS, _MOST_FULL_FITS = 0.1, 0.02, 8, 4

# Where the classes are nearly separable, a working response has no noise that would stop the
# sweeps. The odds then grow for ever, so progress is judged against at least this share of the null
# loss.
_MOST_DRAFT_SWEEPS, _MOST_SWEEPS, _LEAST_LOSS = 100, 400, 0.25

# Newton's step overshoots where a row is far from its expectation, as with a rare class or a large
# count. So past this reach, on the scale of the link, a row's step grows only as a logarithm.
_FIRST_REACH, _REACH = 1.0, 6.0

# A row's weight is at least this share of the mean, so that no value of a predictor loses its rows.
_LEAST_WEIGHT = 0.01


class Terms(NamedTuple):
    """The coefficients of a boosted model. The last axis of each array is the boosted output."""

    components: np.ndarray  # components by basis functions
    rises: np.ndarray  # components by predictors
    folds: np.ndarray  # folds by basis functions

    def scaled(self, factor: float) -> "Terms":
        return Terms(*(factor * own for own in self))


class Scored(NamedTuple):
    terms: Terms
    held_out: Constants  # fitted to the folds' held-out scores
    null_loss: float  # the mean of half the deviance, without predictors
    sweeps: int


def against_first(columns: np.ndarray) -> np.ndarray:
    """The core's outputs from the boosted ones, along the last axis."""
    return columns if columns.shape[-1] == 1 else columns[..., 1:] - columns[..., :1]


def boosted_intercepts(constants: np.ndarray, n_outputs: int) -> np.ndarray:
    return constants[:1].copy() if n_outputs == 1 else np.append(0.0, constants)


def sums_in(curves: core.Curves, block: Block, chosen: np.ndarray) -> np.ndarray:
    return curves.sums([array[chosen] for array in block.arrays])


@dataclass(frozen=True, eq=False)
class Scoring:
    rows: EncodedRows
    sample: core.Sample
    folds: list[Fold]
    outcome: Outcome
    report: Callable[[], object]

    def run(self, detail: boost.Detail) -> Scored:
        """Take steps until the held-out loss stands still, and return the best full fit."""
        start = self.outcome.start(
            self.rows.reduce(partial(_totals, self.outcome), partial(np.sum, axis=0))
        )
        count = self.outcome.to_core().outputs
        count += count > 1
        size, design = self.sample.offsets[-1], self.rows.design
        shapes = [(3, size), (3, design.n_predictors), (len(self.folds), size)]
        terms = Terms(*(np.zeros((*shape, count)) for shape in shapes))
        null = self.constants(terms.components[0], start)
        last = Scored(terms, null, null.loss, 0)
        for draft in range(_MOST_DRAFTS):
            reach = _REACH if draft else _FIRST_REACH
            before, last = last, self._step(last, boost.Detail.draft, reach)
            if self._progress(before, last) < _DRAFT_PROGRESS:
                break
        fits, reach = [], _REACH
        for _ in range(_MOST_FULL_FITS):
            fits.append(self._step(last, detail, reach))
            progress = self._progress(last, fits[-1])
            if abs(progress) < _FULL_PROGRESS:
                break
            last = (fits[-1] if progress > 0 else last)._replace(sweeps=fits[-1].sweeps)
            reach = reach if progress > 0 else reach / 4  # it overshot
        return min(fits, key=lambda fit: fit.held_out.loss)._replace(sweeps=fits[-1].sweeps)

    def constants(self, coefficients: np.ndarray, start: np.ndarray) -> Constants:
        """The best constants on all the rows, beside these coefficients of the boosted outputs."""
        parts = partial(_all_rows, self._curves(against_first(coefficients)))
        return fit_constants(self.rows, self.sample, self.outcome, parts, start)

    def _progress(self, before: Scored, after: Scored) -> float:
        least = 0 if self.outcome.has_dispersion else _LEAST_LOSS * before.null_loss
        return (before.held_out.loss - after.held_out.loss) / (
            max(before.held_out.loss, least) or 1
        )

    def _curves(self, coefficients: np.ndarray) -> core.Curves:
        return self.rows.curves(self.sample, self.rows.design.predictor_terms, coefficients)

    def _step(self, last: Scored, detail: boost.Detail, reach: float) -> Scored:
        """Refit each output in turn. Then the held-out rows set the length of the whole step."""
        terms, constants, sweeps = last.terms.scaled(1), last.held_out, last.sweeps
        most = _MOST_DRAFT_SWEEPS if detail == boost.Detail.draft else _MOST_SWEEPS
        count, design = terms.folds.shape[-1], _with_working_response(self.rows.design)
        intercepts = boosted_intercepts(constants.values, count)
        thresholds = constants.values[max(count - 1, 1) :]
        curvatures = [constants.hessian[0, 0]]
        if count > 1:
            curvatures = [constants.hessian.sum(), *constants.hessian.diagonal()]
        # A direction binds the log odds against the first class, so that one then stays at 0.
        is_bound = any(v.shape == solve.Shape.monotone for v in design.variables[0])
        for output in range(count > 1 and is_bound, count):
            curves = self._curves(terms.components.sum(axis=0))
            working = _Working(
                self.outcome,
                design.encoder,
                curves,
                intercepts.copy(),
                thresholds,
                output,
                max(curvatures[output], 1e-300),
                reach,
            )
            whole, samples = self.rows.working_samples(self.folds, design.encoder, working)
            schedule = core_schedule(design, Schedule(max_iter=most))
            boosted = boost.boost(whole, samples, schedule, detail, self.report)
            intercepts[output] += self._take(boosted, whole, terms, output)
            sweeps += boosted.fit.sweeps
        if count > 1 and not is_bound:  # no class is special
            terms = Terms(*(own - own.mean(axis=-1, keepdims=True) for own in terms))
        pairs = zip(self.folds, against_first(terms.folds), strict=True)
        parts: Parts = partial(_held_out, [(f.held_out_weights, self._curves(c)) for f, c in pairs])
        start = np.append(against_first(intercepts), thresholds)
        found = fit_constants(self.rows, self.sample, self.outcome, parts, start, last.null_loss)
        return Scored(terms.scaled(found.factor), found, last.null_loss, sweeps)

    def _take(self, boosted: boost.Boosted, whole: core.Sample, terms: Terms, output: int) -> float:
        """Put one output's fit into the terms, and return the change in its intercept."""
        y, predictors = self.rows.design.role_variables["y"].term, self.rows.design.predictor_terms
        unit, size = 0.0, whole.offsets[y]  # the response's term is the last
        if boosted.fit.response.any():
            unit = solve.response_unit(whole, y, boosted.fit.response)
        terms.components[:, :size, output] = unit * np.array(boosted.fit.components)[:, :size]
        terms.rises[..., output] = unit * rises_of(boosted, self.rows)
        terms.folds[:, :size, output] = unit * boosted.folds[:size].T
        # The terms are centred under the case weights, but were fitted under the working ones.
        shifts = np.concatenate([whole.means(k) - self.sample.means(k) for k in predictors])
        return whole.means(y)[0] - shifts @ terms.components[:, :size, output].sum(axis=0)


def _with_working_response(design: Design) -> Design:
    return design.with_role("y", Numeric(), Term(("y",), LineBasis(False, (), 0.0, 1.0)))


@dataclass(frozen=True, eq=False)
class _Working:
    """Gives a block's arrays with one output's working response, and the factors on its weights."""

    outcome: Outcome
    encoder: Encoder
    curves: core.Curves
    intercepts: np.ndarray
    thresholds: np.ndarray
    output: int
    mean_curvature: float
    reach: float

    def __call__(self, block: Block) -> tuple[list[np.ndarray], np.ndarray]:
        y, offset, *_ = self.outcome.observe(block, None)
        family, sums = self.outcome.to_core(), self.curves.sums(block.arrays)
        scores = sums + self.intercepts + (0 if offset is None else offset[:, None])
        _, residuals, curvatures = boost.linearise(family, y, scores, self.thresholds)
        if self.outcome.has_dispersion:  # the expected curvature, which no y near 0 can ruin
            curvatures = boost.linearise(family, np.exp(scores[:, 0]), scores, self.thresholds)[2]
        factors = np.maximum(curvatures[:, self.output] / self.mean_curvature, _LEAST_WEIGHT)
        steps = residuals[:, self.output] / self.mean_curvature / factors
        # A row's weight grows as its step is drawn in, which leaves its gradient as it was.
        lengths = np.maximum(np.abs(steps) / self.reach, 1e-9)
        excess = lengths / np.arcsinh(lengths)
        return [*block.arrays[:-1], sums[:, self.output] + steps / excess], factors * excess


def _totals(outcome: Outcome, block: Block) -> np.ndarray:
    return outcome.totals(outcome.observe(block, block.weights))


_Part = tuple[np.ndarray | None, Callable[[np.ndarray], np.ndarray]]


def _all_rows(curves: core.Curves, block: Block) -> Iterator[_Part]:
    yield block.weights, partial(sums_in, curves, block)


def _held_out(
    folds: list[tuple[Callable[[Block], np.ndarray], core.Curves]], block: Block
) -> Iterator[_Part]:
    return ((weights(block), partial(sums_in, curves, block)) for weights, curves in folds)
