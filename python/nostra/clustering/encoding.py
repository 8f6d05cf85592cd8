"""A table as one matrix of numbers, in which labels are codes and missing values are NaN."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from nostra.data import suspects
from nostra.data.columns import Labels, read_column
from nostra.data.table import Header, Table


@dataclass(frozen=True, eq=False)
class Encoding:
    """Which columns of the training table are categorical, and how their labels are coded."""

    header: Header
    categorical: np.ndarray  # a flag per column
    labels: dict[int, list[Any]]  # what the codes stand for, in each column that held labels

    @classmethod
    def learn(cls, table: Table, categorical: Any) -> Self:
        """Take as categorical the columns that the user names, and all that are not numbers."""
        flags = _named_columns(table.header, categorical)
        labels = {}
        for position, column in enumerate(table.columns if table.matrix is None else []):
            if isinstance(column, Labels):
                _check_labels(column, is_named=flags[position])
                flags[position] = True
                labels[position] = column.categories
        return cls(table.header, flags, labels)

    def take(self, columns: np.ndarray) -> Self:
        """The encoding of some columns, given by their rising positions."""
        if len(columns) == len(self.categorical):
            return self
        positions = columns.tolist()
        header = Header([self.header.names[j] for j in positions], self.header.named)
        labels = {new: self.labels[old] for new, old in enumerate(positions) if old in self.labels}
        return type(self)(header, self.categorical[columns], labels)

    def encode(self, table: Table) -> np.ndarray:
        """The table as a matrix, which may be the caller's own array: never write to it.

        Labels that training lacked get codes of their own.
        """
        if table.matrix is not None and not self.labels:
            return np.asarray(table.matrix, dtype=np.float64)
        matrix = np.empty((table.n_rows, len(table.names)), order="F")
        for position in range(len(table.names)):
            matrix[:, position] = self._encode_column(table, position)
        return matrix

    def _encode_column(self, table: Table, position: int) -> np.ndarray:
        column = table.columns[position]
        if position in self.labels:
            return _recode(column.as_labels(), self.labels[position])
        return column.as_numbers().values

    def encode_value(self, position: int, value: Any) -> float:
        """One value of a column, as the matrix would hold it; NaN if the column cannot."""
        if position in self.labels:
            labels = self.labels[position]
            return labels.index(value) if value in labels else np.nan
        column = read_column(pd.Series([value]), self.header.names[position])
        return np.nan if isinstance(column, Labels) else float(column.values[0])

    def seen_categories(self, table: Table) -> dict[int, np.ndarray]:
        """The codes that occur in each categorical column."""
        positions = np.flatnonzero(self.categorical).tolist()
        return {j: np.unique(self._encode_column(table, j)) for j in positions}

    def report_unseen(self, table: Table, seen: dict[int, np.ndarray]) -> None:
        """Warn of categories that training lacked, and refuse a column that was recoded."""
        for position, known in seen.items():
            codes = self._encode_column(table, position)
            unseen = ~np.isnan(codes) & ~np.isin(codes, known)
            if not unseen.any():
                continue
            column = table.columns[position].take(unseen).as_labels()
            new = [column.categories[code] for code in np.unique(column.codes)]
            effect = "They match no training object."
            suspects.report_new_categories(column.name, new, len(column), len(codes), effect)


def _named_columns(header: Header, categorical: Any) -> np.ndarray:
    flags = np.zeros(len(header.names), dtype=bool)
    if categorical is None:
        return flags
    is_one = isinstance(categorical, str) or not isinstance(categorical, Iterable)
    keys: list[Hashable] = [categorical] if is_one else list(categorical)
    if len(keys) == len(flags) and all(isinstance(key, bool | np.bool_) for key in keys):
        return np.array(keys)
    flags[[header.position(key, "categorical") for key in keys]] = True
    return flags


def _check_labels(column: Labels, *, is_named: bool) -> None:
    counts = np.bincount(column.codes + 1)[1:]
    labels = [column.categories[code] for code in counts.nonzero()[0].tolist()]
    if not is_named:
        suspects.refuse_false_categories(
            column.name,
            labels,
            int(counts.sum()),
            declared=column.declared,
            override="name the column in categorical=",
        )
    suspects.warn_of_lookalikes(column.name, labels)


def _recode(column: Labels, known: list[Any]) -> np.ndarray:
    codes = {label: code for code, label in enumerate(known)}
    recoded = [codes.setdefault(label, len(codes) + len(known)) for label in column.categories]
    return np.array([*recoded, np.nan])[column.codes]
