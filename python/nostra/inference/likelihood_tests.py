"""Tests of each predictor of a logit or a generalised linear model.

The likelihood-ratio test is used where its chi-squared law can be trusted. Elsewhere the statistic
is the score: the gradient in the predictor's unknowns, at the fit without it, less the part that
the other predictors explain. Its law comes from drawing new residuals, which needs no refit.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.special import chdtrc

from nostra import _core
from nostra._core import likelihood as core
from nostra._core import solve
from nostra.design.memory import MemoryRows
from nostra.inference import nulls
from nostra.inference.rank import basis_matrix, term_ranks
from nostra.inference.score_nulls import gradient_sampler
from nostra.objectives.likelihood import LikelihoodSolution
from nostra.objectives.shrinkage import Prior, inverse

# The chi-squared law needs this many rows of the rarest class for each parameter of an output, and
# this many to be expected in each category of the predictor.
_ROWS_PER_PARAMETER, _LEAST_EXPECTED = 5, 3

# The other predictors are taken out under this share of the unit prior, which matters only where
# the rows do not determine them.
_SLIGHT = 0.01

_MOST_DRAWN_AT_ONCE = 2_000_000  # numbers


class LikelihoodTests:
    """The p-values of one model's predictors."""

    def __init__(self, whole: LikelihoodSolution, rows: MemoryRows) -> None:
        self._whole = whole
        self._variables = whole.variables[0]
        self._family = whole.outcome.to_core()
        self._prior = Prior(whole.sample, self._variables, self._family)
        self._rows = rows
        # Residuals are drawn for each copy of a row, unless there are too many.
        if rows.dataset.copies is not None and whole.outcome.has_dispersion:
            self._rows = nulls.exchangeable(rows) or rows

    def test(self, j: int, most_draws: int, random: np.random.Generator) -> tuple[int, float, str]:
        """The degrees of freedom, the p-value and the name of the test."""
        others = self._variables[:j] + self._variables[j + 1 :]
        if self._has_chi_squared_law(j) and (full := self._maximum) is not None:
            lost = 2 * (self._fit(0.0, others).maximum.loss - full.maximum.loss)
            df = self._ranks[j] * self._family.outputs
            return df, float(chdtrc(df, max(lost, 0))) if df else 1.0, "likelihood ratio"
        # Shrinkage keeps the residuals honest where maximum likelihood would fit the noise.
        reduced, outputs = self._fit(None, others), self._whole.maximum.coefficients.T
        variable, sample = self._variables[j : j + 1], self._whole.sample
        df = sum(solve.degrees_of_freedom(sample, variable, c)[0] for c in outputs)
        return df, self._score_test(j, reduced, most_draws, random), "score"

    def _fit(self, shrinkage: float | None, variables: list[solve.Variable]) -> LikelihoodSolution:
        whole = self._whole
        schedule = replace(whole.schedule, search="local")
        if 2 * self._prior.sizes.sum() < whole.design.n_samples:
            schedule = replace(schedule, alpha=0.0)
        objective = replace(whole.objective, shrinkage=shrinkage)
        return objective.fit(whole.rows, whole.sample, [variables], schedule)

    def _has_chi_squared_law(self, j: int) -> bool:
        dataset, whole, variable = self._rows.dataset, self._whole, self._variables[j]
        weights = whole.outcome.observe(self._rows.block, dataset.weights).weights
        is_likelihood = (
            not whole.outcome.has_dispersion
            and dataset.groups is None
            and weights is dataset.copies  # neither sampling weights nor class weights
        )
        if not is_likelihood or variable.direction != 0:
            return False
        shares = whole.sample.means(whole.design.role_variables["y"].term)
        # Ordered classes lend one another their rows.
        share = 1 - shares.max() if self._family.thresholds else shares.min()
        rarest = whole.design.n_samples * share
        cells = whole.sample.means(variable.term)
        if variable.shape == solve.Shape.linear:
            cells = cells[: core.Unknowns(whole.sample, variable).apart]
        return bool(
            rarest >= _ROWS_PER_PARAMETER * (1 + self._prior.sizes.sum() / self._family.outputs)
            and rarest * cells[cells > 0].min(initial=1) >= _LEAST_EXPECTED
        )

    @cached_property
    def _maximum(self) -> LikelihoodSolution | None:
        """The maximum-likelihood fit, if there is one."""
        found = self._fit(0.0, self._variables)
        return found if found.converged and not found.maximum.runaway.any() else None

    @cached_property
    def _ranks(self) -> list[int]:
        ranks = term_ranks(self._rows, [variable.term for variable in self._variables])[0]
        return np.minimum(ranks, self._prior.sizes // self._family.outputs).tolist()

    @cached_property
    def _functions(self) -> tuple[sparse.csr_array, sparse.csr_array, np.ndarray]:
        """Basis functions by rows; an output's unknowns by functions; the functions' means."""
        sample, variables = self._whole.sample, self._variables
        values = sparse.hstack([basis_matrix(self._rows, v.term) for v in variables], "csr").T
        maps = [sparse.csr_array(core.Unknowns(sample, v).expansion().T) for v in variables]
        means = np.concatenate([sample.means(variable.term) for variable in variables])
        return values, sparse.block_diag(maps, "csr"), means

    @cached_property
    def _places(self) -> np.ndarray:
        """Outputs by unknowns: where each lies in the core's order, which is by variable."""
        spans, outputs = self._prior.spans(range(len(self._variables))), self._family.outputs
        return np.hstack([np.arange(s.start, s.stop).reshape(outputs, -1) for s in spans.values()])

    def _gradients(self, in_rows: np.ndarray) -> np.ndarray:
        """Unknowns by draws, from the rows' gradients: parameters by rows by draws."""
        values, to_unknowns, means = self._functions
        constants = in_rows.sum(axis=1)
        gradients = np.vstack([constants, np.empty((self._places.size, in_rows.shape[2]))])
        for places, own, total in zip(self._places, in_rows, constants, strict=False):
            gradients[places] = to_unknowns @ (values @ own - np.outer(means, total))
        return gradients

    def _score_test(
        self, j: int, reduced: LikelihoodSolution, most_draws: int, random: np.random.Generator
    ) -> float:
        everything, block = range(len(self._variables)), self._rows.block
        own = self._prior.spans(everything)[j]
        if own.start == own.stop:
            return 1.0
        sampler = gradient_sampler(reduced, block)
        terms = [variable.term for variable in self._variables]
        likelihood = core.RowLikelihood(self._family, block.encoded, terms, *sampler.expected)
        start = np.insert(reduced.maximum.unknowns, own.start, np.zeros(own.stop - own.start))
        hessian = core.Newton(
            likelihood, reduced.sample, self._family, self._variables, start
        ).hessian
        prior = sampler.noise * self._prior.precision(everything)
        rest = np.delete(np.arange(len(hessian)), own)
        slopes = hessian[own, rest] @ inverse((hessian + _SLIGHT * prior)[np.ix_(rest, rest)])
        information = hessian[own, own] - slopes @ hessian[rest, own]
        if information.trace() <= 1e-9 * hessian[own, own].trace():
            return 1.0
        statistic = self._statistic(j, information + prior[own, own])

        def statistics(in_rows: np.ndarray) -> np.ndarray:
            gradients = self._gradients(in_rows)
            return statistic(slopes @ gradients[rest] - gradients[own])

        observed = statistics(sampler.observed[:, :, None])[0]
        batch = int(np.clip(_MOST_DRAWN_AT_ONCE // sampler.observed.size, 1, 64))

        def draws() -> Iterator[float]:
            while True:
                yield from statistics(sampler.draw(random, batch))

        return nulls.sequential_p(draws(), observed * (1 - 1e-9), most_draws)

    def _statistic(self, j: int, information: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """For each column of scores, twice what the quadratic gains at the predictor's level."""
        variable = self._variables[j]
        if variable.direction == 0:
            covariance = inverse(information)
            return lambda scores: (scores * (covariance @ scores)).sum(axis=0)
        unknowns = core.Unknowns(self._whole.sample, variable)
        signs = [1, -1] if variable.direction == solve.EITHER_DIRECTION else [variable.direction]
        gains = [
            (own, partial(_monotone_gains, information[own][:, own], unknowns.apart, signs))
            for own in np.arange(len(information)).reshape(self._family.outputs, -1)
        ]
        return lambda scores: np.sum([gain(scores[own]) for own, gain in gains], axis=0)


def _monotone_gains(
    information: np.ndarray, apart: int, signs: list[int], scores: np.ndarray
) -> np.ndarray:
    """The first unknowns are free, and the others must all have one of the signs."""
    root = np.linalg.cholesky(information + 1e-9 * information.trace() * np.eye(len(information))).T
    whitened = solve_triangular(root, scores, trans="T")
    gains, rises = (whitened[:apart] ** 2).sum(axis=0), root[apart:, apart:]
    for k, target in enumerate(whitened[apart:].T):
        gains[k] += max(sign * target @ rises @ _core.nnls(rises, sign * target) for sign in signs)
    return gains
