"""Optimal scores for classes, with the predictors' transformations that best predict them."""

from typing import NamedTuple

import numpy as np

from nostra._core import design as core
from nostra._core import solve
from nostra.regression.plan import Plan


class Scoring(NamedTuple):
    """Standardised transformations, and the regression of the classes' scores on them."""

    transformations: np.ndarray
    weights: np.ndarray
    class_scores: np.ndarray
    n_iter: int
    converged: bool


class ClassScorer:
    """The classes of a sample, and the search for their scores."""

    def __init__(self, plan: Plan, sample: core.Sample) -> None:
        self.plan, self.sample = plan, sample
        self.variables = plan.components[0].variables
        self.terms = [variable.term for variable in self.variables]
        self.offsets = sample.offsets
        self.shares = sample.means(plan.response.term)
        self.products = solve.products_with_term(sample, plan.response.term)

    def covariances(self, c: np.ndarray) -> np.ndarray:
        """Of each transformation with each class's indicator."""
        return np.add.reduceat(c[:, None] * self.products, self.offsets[:-1])[self.terms]

    def score_once(self, schedule: solve.Schedule) -> Scoring:
        """With one score, this is regression with a transformed response."""
        fit = solve.fit(self.sample, schedule)
        found = solve.describe(self.sample, self.variables, fit.components[0], -fit.response)
        scores = -fit.response[self.offsets[-2] :, None]
        return Scoring(
            found.transformations.copy(), found.weights[:, None], scores, fit.sweeps, fit.converged
        )

    def alternate(self, dimensions: int, tolerance: float, max_iter: int) -> Scoring:
        """From the linear solution, alternate exact scores and weights with a few sweeps."""
        variables = [
            solve.Variable(v.term, v.shape, solve.EITHER_DIRECTION if v.direction else 0)
            for v in self.variables
        ]
        term = self.plan.response.term
        found = solve.score_classes(
            self.sample, variables, [], term, dimensions, tolerance, max_iter
        )
        columns = found.coefficients.T
        weights = np.column_stack(
            [solve.signed_weights(self.sample, variables, c) for c in columns]
        )
        strongest = np.repeat(np.append(np.abs(weights).argmax(axis=1), 0), np.diff(self.offsets))
        c = found.coefficients[np.arange(len(strongest)), strongest]
        c = solve.describe(self.sample, variables, c, 0 * c).transformations.copy()
        own = [np.add.reduceat(c * other, self.offsets[:-1])[self.terms] for other in columns]
        weights = np.abs(weights) * np.sign(np.column_stack(own))
        return Scoring(c, weights, found.class_scores, found.rounds, found.converged)
