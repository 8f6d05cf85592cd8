"""From columns to the arrays that the core reads."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nostra._core import design as core
from nostra.data.categories import run_searches
from nostra.data.columns import Column, Labels
from nostra.scaling.bases import Basis

# A predictor goes by its position, and any other column by its role, such as "y".
ColumnKey = int | str


class Term(NamedTuple):
    """One summand of a model before it is fitted: a basis, and the columns that it reads."""

    columns: tuple[ColumnKey, ...]
    basis: Basis

    @property
    def is_predictor(self) -> bool:
        return isinstance(self.columns[0], int)

    @property
    def is_pair(self) -> bool:
        return len(self.columns) == 2


@dataclass(frozen=True, eq=False)
class Encoder:
    """The terms of a design. It holds no rows, so it can travel to other processes."""

    terms: list[Term]
    modes: dict[ColumnKey, Any]  # by column, the value that missing ones are replaced by

    def layout(self) -> core.Layout:
        return core.Layout([term.basis.to_core() for term in self.terms])

    def inputs(self, term: Term, columns: Mapping[ColumnKey, Column]) -> list[Column]:
        """The term's columns, with missing values imputed where that was asked for."""
        modes = self.modes
        return [_filled(columns[k], modes[k]) if k in modes else columns[k] for k in term.columns]

    def arrays(self, columns: Mapping[ColumnKey, Column]) -> list[np.ndarray]:
        """An array per term, from columns of equal length."""
        arguments = [term.basis.argument(self.inputs(term, columns)) for term in self.terms]
        reads = [term.basis.read(own) for term, own in zip(self.terms, arguments, strict=True)]
        return run_searches(reads)[0]

    def grid_array(self, term: Term, columns: Mapping[ColumnKey, Column]) -> np.ndarray:
        """One term's array, for values that may lie between those of training.

        A pair takes one column, of places on its table.
        """
        (grid,) = columns.values() if term.is_pair else self.inputs(term, columns)
        return run_searches([term.basis.read_between(grid)])[0][0]


def _filled(column: Column, value: Any) -> Column:
    missing = column.is_missing()
    if not missing.any():
        return column
    if isinstance(column, Labels):
        labels = column.categories if value in column.categories else [*column.categories, value]
        codes = np.where(missing, np.int32(labels.index(value)), column.codes)
        return replace(column, codes=codes, categories=labels)
    if isinstance(value, str):  # a part of a text column that is all missing
        return _filled(column.as_labels(), value)
    return replace(column, values=np.where(missing, np.float64(value), column.values))
