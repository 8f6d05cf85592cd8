"""Removing what differs between batches, attribute by attribute, before clustering."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nostra.clustering.source import Source
from nostra.clustering.summary import moments, order_statistic, present_counts, zero_shares
from nostra.data.columns import Labels
from nostra.data.messages import some
from nostra.data.vectors import refuse_missing

_FEWEST_IN_BATCH = 3
_PRIOR_ROWS = 10  # a batch's own spread or share of zeros is weighed against this many typical rows


def read_batch(batch: Any, source: Source) -> Labels:
    if isinstance(batch, str):
        raise TypeError(f"batch takes a label per row, such as adata.obs[{batch!r}], not a name.")
    column = source.vector(batch, "batch")
    refuse_missing(column, "batch")
    return column.as_labels()


class Correction(NamedTuple):
    """One batch's statistics, with an entry per attribute."""

    centroid: np.ndarray  # of its values as they came
    limits: np.ndarray  # values up to these become zeros; minus infinity without zeros
    means: np.ndarray  # of the other values
    factors: np.ndarray  # by which their deviations are stretched


@dataclass(frozen=True, eq=False)
class Batches:
    """Gives each numeric attribute the same mean and spread in every batch.

    Shifting would give each batch a zero of its own, on which COSA would find the batches again.
    So zeros stay, and a batch that detects an attribute more often than another loses its lowest
    values to zero. Only the values above are shifted.
    """

    numeric: np.ndarray
    floors: np.ndarray  # each attribute's zero, or minus infinity
    shares: np.ndarray  # of zeros: what all batches are brought to
    means: np.ndarray  # likewise, for the values that are not zeros
    variances: np.ndarray
    corrections: dict[Any, Correction]  # by the batch's label

    @classmethod
    def learn(cls, matrix: np.ndarray, numeric: np.ndarray, batch: Labels) -> Self:
        parts = _split(matrix, batch)
        least = np.fmin.reduce(matrix)
        pooled = zero_shares(matrix, least, (~np.isnan(matrix)).sum(axis=0))
        own = [_shrunk(_share_at(part, least), len(part), pooled) for part in parts.values()]
        shares, floors = np.max(own, axis=0), np.where(numeric & (pooled > 0), least, -np.inf)

        above = [_above(part, _limits(part, floors, shares)) for part in parts.values()]
        means = moments(np.vstack(above))[0]
        variances = moments(np.vstack([part - moments(part)[0] for part in above]))[1]
        return cls(numeric, floors, shares, means, variances, {}).including(matrix, batch)

    def including(self, matrix: np.ndarray, batch: Labels) -> Self:
        """These batches, and further ones whose corrections are learned from the given rows."""
        added = {label: self._correction(part) for label, part in _split(matrix, batch).items()}
        return replace(self, corrections=added | self.corrections)

    def remove(self, matrix: np.ndarray, batch: Labels | None) -> np.ndarray:
        """A corrected copy. Without `batch`, each row is taken to be from the nearest batch."""
        labels = list(self.corrections) if batch is None else batch.categories
        codes = self._nearest(matrix) if batch is None else batch.codes
        corrected = np.empty(matrix.shape)
        for code in np.unique(codes):
            own, rows = self.corrections[labels[code]], matrix[codes == code]
            shifted = np.maximum(self.means + (rows - own.means) * own.factors, self.floors)
            shifted = np.where(np.isnan(shifted) | ~self.numeric, rows, shifted)
            corrected[codes == code] = np.where(rows <= own.limits, self.floors, shifted)
        return corrected

    def _correction(self, rows: np.ndarray) -> Correction:
        limits = _limits(rows, self.floors, self.shares)
        means, variances = moments(_above(rows, limits))
        is_scaled = self.numeric & np.isinf(self.floors) & (self.variances > 0) & (variances > 0)
        is_scaled &= np.isfinite(self.variances)
        factors = np.ones(len(means))
        if is_scaled.any():
            ratios = variances[is_scaled] / self.variances[is_scaled]
            factors[is_scaled] = _shrunk(ratios, len(rows) - 1, np.median(ratios)) ** -0.5
        return Correction(moments(rows)[0], limits, means, factors)

    def _nearest(self, matrix: np.ndarray) -> np.ndarray:
        centroids = np.array([own.centroid[self.numeric] for own in self.corrections.values()])
        rows = matrix[:, self.numeric]
        with np.errstate(over="ignore"):
            return np.argmin(
                [np.nansum((rows - centroid) ** 2, axis=1) for centroid in centroids], 0
            )


def _split(matrix: np.ndarray, batch: Labels) -> dict[Any, np.ndarray]:
    parts = {batch.categories[code]: matrix[batch.codes == code] for code in np.unique(batch.codes)}
    if small := [label for label, part in parts.items() if len(part) < _FEWEST_IN_BATCH]:
        raise ValueError(
            f"The batch(es) {some(small)} have fewer than {_FEWEST_IN_BATCH} rows, so their effect "
            "cannot be told from the rows themselves. Merge them with other batches, or drop them."
        )
    return parts


def _share_at(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (rows == values).sum(axis=0) / np.maximum((~np.isnan(rows)).sum(axis=0), 1)


def _shrunk(own: np.ndarray, n_rows: int, typical: np.ndarray) -> np.ndarray:
    return (n_rows * own + _PRIOR_ROWS * typical) / (n_rows + _PRIOR_ROWS)


def _limits(rows: np.ndarray, floors: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Per attribute with zeros, the value below which the wanted share of these rows lies."""
    limits, has_zeros = floors.copy(), np.isfinite(floors)
    if has_zeros.any():
        ordered = np.sort(rows[:, has_zeros].T, axis=1)
        counts = present_counts(ordered)
        ranks = np.rint(shares[has_zeros] * counts).astype(int)
        limits[has_zeros] = np.fmax(order_statistic(ordered, ranks, counts), floors[has_zeros])
    return limits


def _above(rows: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return np.where(rows > limits, rows, np.nan)
