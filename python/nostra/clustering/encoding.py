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

    def encode(self, table: Table) -> np.ndarray:
        """The matrix, which may be the caller's own. Labels not learned get codes of their own."""
        if table.matrix is not None and not self.labels:
            return np.asarray(table.matrix, dtype=np.float64)
        matrix = np.empty((table.n_rows, len(table.names)), order="F")
        for position, column in enumerate(table.columns):
            if position in self.labels:
                matrix[:, position] = _recode(column.as_labels(), self.labels[position])
            else:
                matrix[:, position] = column.as_numbers().values
        return matrix

    def encode_value(self, position: int, value: Any) -> float:
        """One value of a column, as the matrix would hold it; NaN if the column cannot."""
        if position in self.labels:
            labels = self.labels[position]
            return labels.index(value) if value in labels else np.nan
        column = read_column(pd.Series([value]), self.header.names[position])
        return np.nan if isinstance(column, Labels) else float(column.values[0])

    def report_unseen(self, table: Table, matrix: np.ndarray, training: np.ndarray) -> None:
        """Warn of categories that training lacked, and refuse a column that was recoded."""
        for position in np.flatnonzero(self.categorical):
            codes = matrix[:, position]
            unseen = ~np.isnan(codes) & ~np.isin(codes, training[:, position])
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
