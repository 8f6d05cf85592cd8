"""Optimal scores for classes, with the predictors' transformations that best predict them."""

from typing import NamedTuple

import numpy as np

from nostra._core import regression as core
from nostra.regression.levels import Nominal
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
        self.products = sample.products_with_term(plan.response.term)

    def covariances(self, c: np.ndarray) -> np.ndarray:
        """Of each transformation with each class's indicator."""
        return np.add.reduceat(c[:, None] * self.products, self.offsets[:-1])[self.terms]

    def score_once(self, schedule: core.Schedule) -> Scoring:
        """With one score, this is regression with a transformed response."""
        fit = self.sample.fit(schedule)
        found = self.sample.describe(self.variables, fit.components[0], -fit.response)
        scores = -fit.response[self.offsets[-2] :, None]
        return Scoring(
            found.transformations.copy(), found.weights[:, None], scores, fit.sweeps, fit.converged
        )

    def alternate(self, dimensions: int, tolerance: float, max_iter: int) -> Scoring:
        """From the linear solution, alternate exact scores and weights with a few sweeps."""
        variables = [
            core.Variable(v.term, v.shape, core.EITHER_DIRECTION if v.direction else 0)
            for v in self.variables
        ]
        c, explained = self._start(), -np.inf
        for iteration in range(1, max_iter + 1):
            c = self.sample.describe(variables, c, 0 * c).transformations.copy()
            weights, scores, r2 = self._canonical(c, dimensions)
            if r2.sum() - explained <= tolerance / 100:
                return Scoring(c, weights, scores, iteration, True)
            explained, standardised = r2.sum(), c
            c = self.sample.rescale_jointly(
                variables, c, weights, self.plan.response.term, scores, 6
            )
        return Scoring(standardised, weights, scores, max_iter, False)

    def _start(self) -> np.ndarray:
        """0 stands for an ordered predictor's line. A nominal one starts where it alone best tells
        the classes apart, which does not depend on its codes."""
        c = np.zeros(self.offsets[-1])
        for level, term in zip(self.plan.components[0].levels, self.terms, strict=True):
            if isinstance(level, Nominal):
                own = slice(self.offsets[term], self.offsets[term + 1])
                roots = np.sqrt(np.maximum(self.sample.means(term), 1e-300))  # a bin may be empty
                table = self.products[own] / np.outer(roots, np.sqrt(self.shares))
                c[own] = table @ self._best_scores(table) / roots
        return c

    def _best_scores(self, table: np.ndarray) -> np.ndarray:
        """The leading right singular vector. Of equally good ones, one that merges no classes."""
        _, lengths, vectors = np.linalg.svd(table, full_matrices=False)
        tied = vectors[lengths >= lengths[0] * (1 - 1e-9)]
        uneven_ranks = np.arange(1, len(self.shares) + 1) ** 1.1
        return tied[0] if len(tied) == 1 else tied @ (uneven_ranks * np.sqrt(self.shares)) @ tied

    def _canonical(
        self, c: np.ndarray, dimensions: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Linear discriminant analysis of the transformed predictors: weights, scores and R²."""
        with_classes, roots = self.covariances(c), np.sqrt(self.shares)
        slopes = np.linalg.lstsq(self.sample.covariances(self.terms, c), with_classes, 1e-11)[0]
        # Subtracting the constant score's direction keeps it out of the leading ones.
        constant = roots[:, None] * roots
        r2, vectors = np.linalg.eigh(with_classes.T @ slopes / constant - constant)
        # Scores that are predicted perfectly tie. Those that need the smallest weights go first.
        if (perfect := r2 > 1 - 1e-9).sum() > 1:
            needed = slopes @ (vectors[:, perfect] / roots[:, None])
            vectors[:, perfect] = vectors[:, perfect] @ np.linalg.eigh(-needed.T @ needed)[1]
        scores = vectors[:, ::-1][:, :dimensions] / roots[:, None]
        scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(dimensions)])
        return slopes @ scores, scores, r2[::-1][:dimensions]
