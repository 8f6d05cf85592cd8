"""Tables that have the data's correlations and distributions, but no groups."""

import numpy as np

from nostra.clustering.scores import Scores, unit_rows
from nostra.clustering.summary import Summary, column_blocks

_BISECTIONS = 6
# Added to the exponent, because COSA favours the most correlated attributes, and ranks weaken
# those the most. Its size was found by simulation.
_EXPONENT_MARGIN = 0.05


class Rotation:
    """Rotates the rows of the columns' normal scores, and maps back to their values by rank.

    A rotation keeps the scores' means and cross-products. But ranks, ties and missing cells all
    weaken correlations, and a null that is too weak finds groups in a plain factor. So the scores'
    singular values are first raised to the power at which the draws are as correlated as the data.
    """

    def __init__(
        self, matrix: np.ndarray, categorical: np.ndarray, generator: np.random.Generator
    ) -> None:
        scores, self.ranked, self.missing, self.is_normal = Scores.of(matrix, categorical)
        loadings, singular_values, _ = np.linalg.svd(scores, full_matrices=False)
        rank = len(matrix) - 1  # at most, after centring
        self.loadings, self.singular_values = loadings[:, :rank], singular_values[:rank]

        # Numbers are correlated as COSA sees them; categories by their scores, not their codes.
        ranked_scores = np.sort(np.where(self.missing, np.inf, scores), axis=1)
        ranked = np.where(categorical[:, None] & ~np.isnan(self.ranked), ranked_scores, self.ranked)
        measured = np.where(categorical & ~np.isnan(matrix), scores.T, matrix)
        summary = Summary.of_matrix(measured, np.zeros_like(categorical))
        wanted = _total_correlation(measured, summary)
        self.exponent, step = 1.5, 0.25
        for _ in range(_BISECTIONS):
            is_weak = _total_correlation(self._draw(generator, ranked), summary) < wanted
            self.exponent, step = self.exponent + (step if is_weak else -step), step / 2
        self.exponent += _EXPONENT_MARGIN

    def draw(self, generator: np.random.Generator) -> np.ndarray:
        """One table without groups, in the shape and the units of the data."""
        return self._draw(generator, self.ranked)

    def _draw(self, generator: np.random.Generator, ranked: np.ndarray) -> np.ndarray:
        """Rotate the objects at random, keeping the means, and hand out `ranked` by rank."""
        noise = generator.standard_normal((len(self.missing.T), len(self.singular_values)))
        basis, triangle = np.linalg.qr(noise - noise.mean(axis=0))
        basis *= np.sign(triangle.diagonal()) * self.singular_values**self.exponent
        table = self.loadings @ basis.T
        table[self.missing] = np.inf
        for block, _ in column_blocks(self.missing.T):
            rows, normal = table[block], self.is_normal[block]
            normal_scores = rows[normal]
            np.put_along_axis(rows, np.argsort(rows, axis=1), ranked[block], axis=1)
            rows[normal] = _rescaled(normal_scores, like=rows[normal])
        return table.T


def _rescaled(rows: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Give each row the mean, the spread and the missing cells of the same row of `like`."""
    missing, means = np.isnan(like), np.nanmean(like, axis=1, keepdims=True)
    lengths = np.sqrt(np.nansum((like - means) ** 2, axis=1, keepdims=True))
    return np.where(missing, np.nan, means + lengths * unit_rows(np.where(missing, np.nan, rows)))


def _total_correlation(matrix: np.ndarray, summary: Summary) -> float:
    """The sum of squared correlations between columns, with outliers pulled in."""
    with np.errstate(over="ignore"):
        scaled = (matrix - summary.middle) / np.where(summary.width > 0, summary.width, 1)
    units = unit_rows(np.clip(scaled, -2.5, 2.5).T)
    products = units.T @ units if len(units) > len(matrix) else units @ units.T
    return float((products**2).sum())
