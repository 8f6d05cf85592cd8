"""From a user's rows to the matrix that is clustered, in the same way for training and new rows."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nostra.clustering.batches import Batches
from nostra.clustering.coordinates import by_variability
from nostra.clustering.encoding import Encoding
from nostra.clustering.source import Source
from nostra.clustering.zeros import DisguisedZeros
from nostra.data.columns import Labels
from nostra.data.table import Table

_ROWS_PER_NEW_BATCH = 1000  # at most, to learn its correction


@dataclass(frozen=True, eq=False)
class Preparation:
    """Encodes a table, restores its zeros, removes its batches and keeps some of its columns."""

    encoding: Encoding
    zeros: DisguisedZeros | None
    batches: Batches | None
    columns: np.ndarray  # the rising positions of those that are kept

    @classmethod
    def learn(
        cls,
        encoding: Encoding,
        table: Table,
        batch: Labels | None,
        max_attributes: int,
        required: Collection[int],
    ) -> tuple[Self, np.ndarray]:
        """The preparation, and its result for `table`. The `required` columns are always kept."""
        matrix, numeric = encoding.encode(table), ~encoding.categorical
        zeros, batches = DisguisedZeros.find(matrix, numeric), None
        if zeros is not None:
            matrix = zeros.restore(matrix)
        if batch is not None and batch.codes.min() < batch.codes.max():
            batches = Batches.learn(matrix, numeric, batch)
            matrix = batches.remove(matrix, batch)
        columns = np.arange(len(numeric))
        if max_attributes < len(columns):
            order = by_variability(matrix, encoding.categorical)
            order = order[np.argsort(~np.isin(order, list(required)), kind="stable")]
            columns = np.sort(order[: max(max_attributes, len(required))])
            matrix = matrix.take(columns, axis=1)
        return cls(encoding, zeros, batches, columns), matrix

    @cached_property
    def kept(self) -> Encoding:
        """The encoding of the kept columns."""
        return self.encoding.take(self.columns)

    def apply(self, table: Table, batch: Labels | None) -> np.ndarray:
        """The prepared matrix, which may be the caller's own."""
        matrix = self._with_zeros(table)
        if self.batches is not None:
            matrix = self.batches.remove(matrix, batch)
        return matrix if len(self.columns) == matrix.shape[1] else matrix.take(self.columns, axis=1)

    def for_batches(self, source: Source, batch: Labels | None) -> Self:
        """This preparation, with a correction for each batch that it has not met."""
        if batch is None:
            return self
        if self.batches is None:
            raise ValueError("batch was given, but the model was not fitted on several batches.")
        batches = self.batches
        for code in np.unique(batch.codes):
            if batch.categories[code] not in batches.corrections:
                rows = np.flatnonzero(batch.codes == code)
                rows = rows[:: 1 + len(rows) // _ROWS_PER_NEW_BATCH]
                batches = batches.including(self._with_zeros(source.rows(rows)), batch.take(rows))
        return replace(self, batches=batches)

    def _with_zeros(self, table: Table) -> np.ndarray:
        matrix = self.encoding.encode(table)
        return matrix if self.zeros is None else self.zeros.restore(matrix)
