"""The table to cluster, read a block at a time so that a sparse one is never dense as a whole.

Beside all that the shared reader takes, X may be a SciPy sparse matrix or an AnnData.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nostra.data.columns import Column
from nostra.data.table import Header, Table, read_table
from nostra.data.vectors import read_vector

_BLOCK_CELLS = 2**22


class Source(ABC):
    """A table whose rows and columns can be had as dense tables."""

    @property
    @abstractmethod
    def outline(self) -> Table:
        """A table with the right names, row labels and types. Do not read its numbers."""

    @abstractmethod
    def rows(self, positions: np.ndarray) -> Table:
        """The rows at these rising positions."""

    @abstractmethod
    def columns(self, block: slice) -> Table:
        """Some adjacent columns."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.outline.n_rows, len(self.outline.names)

    def row_blocks(self, positions: np.ndarray, width: int = 0) -> Iterator[np.ndarray]:
        """Split row positions into blocks of a bounded size, even with `width` numbers a row."""
        step = max(64, _BLOCK_CELLS // max(self.shape[1], width))
        return (positions[start : start + step] for start in range(0, len(positions), step))

    def column_blocks(self) -> Iterator[slice]:
        step = max(1, _BLOCK_CELLS // self.shape[0])
        return (slice(start, start + step) for start in range(0, self.shape[1], step))

    def vector(self, values: Any, role: str) -> Column:
        """Read one value per row."""
        return read_vector(values, role, self.outline)


@dataclass(frozen=True, eq=False)
class _Dense(Source):
    table: Table

    @property
    def outline(self) -> Table:
        return self.table

    def rows(self, positions: np.ndarray) -> Table:
        return self.table if len(positions) == self.table.n_rows else self.table.take(positions)

    def columns(self, block: slice) -> Table:
        matrix = self.table.matrix
        content = self.table.columns[block] if matrix is None else matrix[:, block]
        return Table(Header(self.table.names[block], named=True), content, self.table.index)


@dataclass(frozen=True, eq=False)
class _Sparse(Source):
    matrix: sparse.csr_array
    header: Header
    index: pd.Index | None

    @property
    def outline(self) -> Table:
        return Table(self.header, np.broadcast_to(0.0, self.matrix.shape), self.index)

    def rows(self, positions: np.ndarray) -> Table:
        index = None if self.index is None else self.index[positions]
        return Table(self.header, self.matrix[positions].astype(float).toarray(), index)

    def columns(self, block: slice) -> Table:
        header = Header(self.header.names[block], named=True)
        return Table(header, self.matrix[:, block].astype(float).toarray(), self.index)


def read_source(X: Any, like: Header | None = None, reader: str = "the model") -> Source:
    """Read X. With `like`, the header that `reader` was fitted on, take those columns in order."""
    names = index = None
    if all(hasattr(type(X), name) for name in ("X", "obs_names", "var_names")):  # an AnnData
        names, index = X.var_names, X.obs_names
        X = (X.to_memory() if getattr(X, "isbacked", False) else X).X
        if X is None:
            raise ValueError("This AnnData has no X. Set it first: adata.X = adata.layers[name].")
        if not sparse.issparse(X):
            X = pd.DataFrame(np.asarray(X), index, names, copy=False)
    if not sparse.issparse(X):
        return _Dense(read_table(X, like, reader))
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind == "c":
        return _Dense(read_table(X.toarray(), like, reader))  # which says what is wrong

    # The shared reader checks and aligns the names on a table of one row: the columns' positions.
    matrix = sparse.csr_array(X)
    positions = np.arange(X.shape[1], dtype=float)[None]
    positions[0, matrix.indices[np.isinf(matrix.data)]] = np.inf  # so that the reader names it
    row = positions if names is None else pd.DataFrame(positions, columns=names)
    aligned = read_table(row, like, reader)
    order = np.array([column.as_numbers().values[0] for column in aligned.columns], dtype=int)
    if not np.array_equal(order, positions[0]):
        matrix = matrix[:, order]
    return _Sparse(matrix, aligned.header, index)
