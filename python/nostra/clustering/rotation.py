"""Tables that have the data's correlations and distributions, but no groups."""

import numpy as np

from nostra.clustering.summary import Summary, column_blocks, midranks, present_counts

_BISECTIONS = 6
# Found by simulation. COSA favours the most correlated attributes, which ranks weaken the most.
_EXPONENT_MARGIN = 0.05


class Rotation:
    """Rotates the rows of the columns' normal scores, and maps back to their values by rank.

    A rotation keeps the scores' means and cross-products. Each column keeps its values, and its
    missing cells stay where they are. But ranks, ties and missing cells all weaken correlations,
    and a null that is too weak finds groups in a plain factor. So the scores' singular values are
    first raised to the power at which the drawn tables are as correlated as the data.
    """

    def __init__(self, matrix: np.ndarray, generator: np.random.Generator) -> None:
        from scipy.special import ndtri

        self.missing = np.isnan(matrix.T)
        self.ordered, scores = np.empty(matrix.T.shape), np.empty(matrix.T.shape)
        for block, rows in column_blocks(matrix):
            self.ordered[block] = np.sort(rows, axis=1)
            shares = midranks(rows) / (present_counts(self.ordered[block])[:, None] + 1)
            scores[block] = _unit_rows(ndtri(shares))
        loadings, singular_values, _ = np.linalg.svd(scores, full_matrices=False)
        rank = len(matrix) - 1  # at most, after centring
        self.loadings, self.singular_values = loadings[:, :rank], singular_values[:rank]

        summary = Summary.of_sorted(self.ordered, np.zeros(len(scores), dtype=bool))
        wanted = _total_correlation(matrix, summary)
        self.exponent, step = 1.5, 0.25
        for _ in range(_BISECTIONS):
            is_weak = _total_correlation(self.draw(generator), summary) < wanted
            self.exponent, step = self.exponent + (step if is_weak else -step), step / 2
        self.exponent += _EXPONENT_MARGIN

    def draw(self, generator: np.random.Generator) -> np.ndarray:
        """Give the scores a uniformly random orthonormal basis of centred vectors."""
        noise = generator.standard_normal((len(self.missing.T), len(self.singular_values)))
        basis, triangle = np.linalg.qr(noise - noise.mean(axis=0))
        basis *= np.sign(triangle.diagonal()) * self.singular_values**self.exponent
        scores = self.loadings @ basis.T
        scores[self.missing] = np.inf
        for block, _ in column_blocks(self.missing.T):
            order = np.argsort(scores[block], axis=1)
            np.put_along_axis(scores[block], order, self.ordered[block], axis=1)
        return scores.T


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    """Centred and of length 1, or all 0 if constant. Missing cells take the mean."""
    present = ~np.isnan(rows)
    counts = np.maximum(present.sum(axis=1, keepdims=True), 1)
    centered = np.where(present, rows - np.nansum(rows, axis=1, keepdims=True) / counts, 0)
    lengths = np.linalg.norm(centered, axis=1, keepdims=True)
    return centered / np.where(lengths > 0, lengths, 1)


def _total_correlation(matrix: np.ndarray, summary: Summary) -> float:
    """The sum of squared correlations between columns, with outliers pulled in."""
    with np.errstate(over="ignore"):
        scaled = (matrix - summary.middle) / np.where(summary.width > 0, summary.width, 1)
    units = _unit_rows(np.clip(scaled, -2.5, 2.5).T)
    products = units.T @ units if len(units) > len(matrix) else units @ units.T
    return float((products**2).sum())
