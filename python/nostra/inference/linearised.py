"""The covariance of a model's coefficients, from the gradient and Hessian of its loss in each row.

It is that of the fit without shrinkage, penalty or monotone constraint. Those bias an estimate by
an unknown amount, so an interval around the estimate itself would not keep its coverage.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import pinvh
from scipy.special import chdtrc, fdtrc

from nostra._core.likelihood import Unknowns
from nostra._core.solve import Shape, Variable
from nostra.design.memory import MemoryRows
from nostra.fitting.recipe import Recipe
from nostra.fitting.resampling import Bootstrap
from nostra.inference.rank import basis_matrix
from nostra.objectives.likelihood import LikelihoodSolution
from nostra.objectives.solution import Solution
from nostra.runtime.memory import check_memory

_ROWS_PER_UNKNOWN = 3
_MOST_FREED = 30  # the steps of a monotone term. More would be too noisy without their order.

# The residuals of a category understate its variance if it has fewer rows than this, or if they
# show less than this share of what the model expects, as where it has no events or only one group.
_FEW_ROWS, _LITTLE_VARIANCE = 20, 0.1


class Test(NamedTuple):
    name: str
    statistic: float
    df: int
    p_value: float


def rao_scott(name: str, statistic: float, effects: np.ndarray, residual_df: float) -> Test:
    """Test a sum of squares whose terms have these variances (Rao and Scott 1984).

    Unlike Wald's test it inverts no estimated covariance, so it holds with few groups.
    """
    if not (total := effects.sum()) > 0:
        return Test(name, 0.0, 0, 1.0)
    df, ratio = total**2 / (effects**2).sum(), statistic / total
    tail = chdtrc(df, df * ratio) if np.isinf(residual_df) else fdtrc(df, residual_df, ratio)
    return Test(name, float(ratio), len(effects), float(tail))


class _Derivatives(NamedTuple):
    """Of each row's loss, in its scores and then in any thresholds."""

    gradients: np.ndarray  # rows by parameters
    hessians: np.ndarray  # rows by parameters by parameters
    weights: np.ndarray | None
    coefficients: np.ndarray  # basis functions by scores
    has_dispersion: bool
    is_trusted: bool  # whether the model's own variance may stand in for the residuals'


def _derivatives(fit: Solution, rows: MemoryRows) -> _Derivatives:
    if not isinstance(fit, LikelihoodSolution):
        residuals = fit.working_response(rows.block).residuals
        ones = np.ones((len(residuals), 1, 1))
        return _Derivatives(-residuals, ones, rows.weights, fit.total, True, True)
    y, _, weights, _ = fit.outcome.observe(rows.block, rows.weights)
    scores = fit.scorer.scores(rows.block)
    _, gradients, packed = fit.scorer.derivatives(y, scores, with_hessian=True)
    hessians = np.empty((*gradients.shape, gradients.shape[1]))
    a, b = np.tril_indices(gradients.shape[1])
    hessians[:, a, b] = hessians[:, b, a] = packed
    return _Derivatives(
        gradients,
        hessians,
        weights,
        fit.maximum.coefficients,
        fit.outcome.has_dispersion,
        not fit.link.takes_exposure,  # counts and amounts seldom have their family's variance
    )


def _freed(whole: Solution, variables: list[Variable]) -> Solution | None:
    """The maximum-likelihood fit, if it exists. Least squares needs none: one step reaches it."""
    if not isinstance(whole, LikelihoodSolution):
        return None
    objective, schedule = replace(whole.objective, shrinkage=0.0), replace(whole.schedule, alpha=0)
    found = objective.fit(whole.rows, whole.sample, [variables], schedule)
    return found if found.converged and not found.maximum.runaway.any() else None


class Linearised:
    """The unknowns are each score's constant and terms, and then any thresholds.

    Weights, groups, strata, counts and amounts get the sandwich estimate, as in survey software.
    """

    @classmethod
    def of(cls, recipe: Recipe, whole: Solution, rows: MemoryRows) -> Self | None:
        """None if the model is not near enough to a linear one in a few unknowns."""
        if (
            not recipe.is_one_converged_component
            or whole.transforms_response
            or whole.has_free_axes
        ):
            return None
        sizes, variables = np.diff(whole.sample.offsets), list(whole.variables[0])
        for j, own in enumerate(variables):
            if own.shape == Shape.monotone:
                if sizes[own.term] > _MOST_FREED:
                    return None
                variables[j] = Variable(own.term, Shape.free, 0)
        count = sum(Unknowns(whole.sample, own).count for own in variables)
        is_free = not whole.is_regularised and all(
            own.shape != Shape.monotone for own in whole.variables[0]
        )
        if (count + 2 if is_free else _ROWS_PER_UNKNOWN * count) > rows.design.n_samples:
            return None
        return cls(whole, rows, variables)

    def __init__(self, whole: Solution, rows: MemoryRows, variables: list[Variable]) -> None:
        self._maximum, self._variables = _freed(whole, variables), variables
        # Under separation there is no maximum, and the shrunken fit must stand in for it.
        self.lacks_maximum = isinstance(whole, LikelihoodSolution) and self._maximum is None
        self._rows, self._unit, self._sampler = rows, whole.unit, Bootstrap(rows.dataset)
        self._fit = fit = _derivatives(self._maximum or whole, rows)
        self._n_scores, dataset = fit.coefficients.shape[1], rows.dataset
        self._weights = np.ones(dataset.n_rows) if fit.weights is None else fit.weights
        self._copies = np.ones(dataset.n_rows) if dataset.copies is None else dataset.copies
        self.is_sandwich = not (
            fit.is_trusted
            and dataset.groups is None
            and dataset.strata is None
            and fit.weights is dataset.copies
        )
        expansions = [Unknowns(whole.sample, own).expansion() for own in variables]
        self._owners = np.repeat(np.arange(len(variables)), [own.shape[1] for own in expansions])
        size = self._n_scores * sum(map(len, expansions))
        check_memory(80.0 * size**2, "The standard errors", "Group the finest categories.")
        # Each parameter of a row is its own design's row times `_expansion` times the unknowns.
        constant, n_cuts = np.ones((dataset.n_rows, 1)), fit.gradients.shape[1] - self._n_scores
        self._functions = sparse.hstack([constant, *self.bases(rows)], "csr")
        self._designs = [self._functions] * self._n_scores + [sparse.csr_array(constant)] * n_cuts
        self._one_score = sparse.block_diag([sparse.csr_array([[1.0]]), *expansions], "csr")
        self._expansion = sparse.block_diag(
            [self._one_score] * self._n_scores + [[[1.0]]] * n_cuts, "csr"
        )
        self._information = self._in_unknowns(self._products(self._weights))
        self._inverse, self._rank = _inverse(self._information)
        self._step = -self._inverse @ (self._expansion.T @ (self._weights @ self._gradients))

    def bases(self, rows: MemoryRows) -> list[sparse.csr_array]:
        """For each term, these rows by its basis functions."""
        return [basis_matrix(rows, own.term) for own in self._variables]

    @property
    def residual_df(self) -> float:
        if self.is_sandwich:
            return self._sampler.degrees_of_freedom
        return self._copies.sum() - self._rank if self._fit.has_dispersion else np.inf

    def estimate(self, contrasts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """The values and standard errors, by score, of these sums of the terms' basis functions.

        Both are NaN for a contrast that the rows do not determine.
        """
        in_unknowns = contrasts @ self._one_score[1:]
        each = sparse.block_diag([in_unknowns] * self._n_scores, "csr")
        each.resize(each.shape[0], len(self._step))
        values = (contrasts @ self._coefficients).T.ravel() + each @ self._step
        variances = each.multiply(each @ self._covariance).sum(axis=1)
        lost = np.abs(each @ self._inverse @ self._information - each.toarray()).max(axis=1)
        results = np.where(lost > 1e-4, np.nan, [values, np.sqrt(variances.clip(0))])
        centres, errors = self._unit * results.reshape(2, self._n_scores, -1)
        return centres, errors

    def test(self, terms: Sequence[int]) -> Test:
        """That none of these terms has an effect."""
        chosen = np.tile(np.append(False, np.isin(self._owners, terms)), self._n_scores)
        own = np.flatnonzero(chosen)
        rest = np.delete(np.arange(len(self._step)), own)
        information = self._information
        explained = information[own][:, rest] @ _inverse(information[rest][:, rest])[0]
        scale = np.sqrt(information.diagonal()[own].clip(1e-300))
        left = information[own][:, own] - explained @ information[rest][:, own]
        values, vectors = np.linalg.eigh(left / scale / scale[:, None])
        root = (vectors * np.sqrt(values.clip(0)))[:, values > 1e-9].T * scale
        effects = np.linalg.eigvalsh(root @ self._covariance[own][:, own] @ root.T)
        name = "Rao-Scott F" if self.is_sandwich else "F" if self._fit.has_dispersion else "Wald F"
        return rao_scott(name, ((root @ self._unknowns[own]) ** 2).sum(), effects, self.residual_df)

    def overall_test(self) -> Test:
        test, found = self.test(range(len(self._variables))), self._maximum
        if self.is_sandwich or self._fit.has_dispersion or found is None:
            return test
        gain = found.attributes["null_deviance_"] - found.attributes["deviance_"]
        p_value = float(chdtrc(test.df, max(gain, 0))) if test.df else 1.0
        return Test("likelihood ratio", gain, test.df, p_value)

    @cached_property
    def _coefficients(self) -> np.ndarray:
        offsets = self._rows.block.layout.offsets
        spans = [slice(offsets[own.term], offsets[own.term + 1]) for own in self._variables]
        return np.vstack([self._fit.coefficients[span] for span in spans])

    @cached_property
    def _unknowns(self) -> np.ndarray:
        """Those that give the fit's scores, with thresholds of 0, and then Newton's step."""
        scores = self._functions[:, 1:] @ self._coefficients
        pulls = np.einsum("iab,ib->ia", self._fit.hessians[:, :, : self._n_scores], scores)
        return self._step + self._inverse @ (self._expansion.T @ (self._weights @ self._by(pulls)))

    @cached_property
    def _gradients(self) -> sparse.csr_array:
        return self._by(self._fit.gradients)

    def _by(self, values: np.ndarray) -> sparse.csr_array:
        """Rows by basis functions, from a value for each parameter of each row."""
        parts = zip(self._designs, values.T, strict=True)
        return sparse.hstack([sparse.diags_array(own) @ design for design, own in parts], "csr")

    def _products(self, weights: np.ndarray) -> np.ndarray:
        """The weighted sum of the rows' Hessians, in the basis functions."""
        parts = zip(self._designs, self._fit.hessians.transpose(1, 0, 2), strict=True)
        return np.vstack(
            [(design.T @ self._by(own * weights[:, None])).toarray() for design, own in parts]
        )

    def _in_unknowns(self, products: np.ndarray) -> np.ndarray:
        return self._expansion.T @ products @ self._expansion

    @cached_property
    def _covariance(self) -> np.ndarray:
        fit, weights, n = self._fit, self._weights, self._copies.sum()
        left, dispersion = max(n - self._rank / self._n_scores, 1), 1.0
        gradients = fit.gradients
        if self._maximum is None and fit.is_trusted and fit.has_dispersion:
            gradients = gradients + self._functions @ (self._one_score @ self._step)[:, None]
        if fit.has_dispersion:
            squares, expected = weights @ gradients[:, 0] ** 2, weights @ fit.hessians[:, 0, 0]
            dispersion = squares / expected * n / left
        if not self.is_sandwich:
            return dispersion * self._inverse
        # The sampler knows the case weights, but not a logit's class weights.
        given = 1.0 if self._rows.weights is None else self._rows.weights
        spread = self._sampler.covariance(self._by(gradients * (weights / given)[:, None]))
        spread *= (n - 1) / left
        expected = dispersion * weights**2 / self._copies
        spread += self._products(expected * self._shortfalls(spread.diagonal(), expected))
        return self._inverse @ self._in_unknowns(spread) @ self._inverse

    def _shortfalls(self, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
        """For each row, the share of the model's variance that its thinnest category lacks."""
        functions = self._functions
        wanted = functions.power(2).T @ (expected[:, None] * self._fit.hessians.diagonal(0, 1, 2))
        wanted = wanted[:, : self._n_scores].T
        shares = (observed[: wanted.size].reshape(wanted.shape) / wanted.clip(1e-300)).min(axis=0)
        counts = self._copies @ (functions != 0)
        is_thin = (counts < _FEW_ROWS) | (shares < _LITTLE_VARIANCE)
        is_thin &= counts < self._copies.sum()  # the constant and lines are no categories
        lacking = sparse.diags_array(is_thin * (1 - shares).clip(0, 1))
        return (abs(functions) @ lacking).max(axis=1).toarray().ravel().clip(0, 1)


def _inverse(information: np.ndarray) -> tuple[np.ndarray, int]:
    """A generalised inverse, and the rank, whatever the units of the unknowns."""
    scale = np.sqrt(information.diagonal())
    scales = np.outer(*[np.where(scale > 0, scale, 1)] * 2)
    inverse, rank = pinvh(information / scales, atol=1e-10, return_rank=True)
    return inverse / scales, rank
