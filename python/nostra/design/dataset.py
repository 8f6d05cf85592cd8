"""The rows of a table in memory, with the vectors that come with them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nostra.data.columns import Column, Labels, Numbers
from nostra.data.summary import Summary, summarise
from nostra.data.table import Header, Table, read_table
from nostra.data.vectors import (
    read_groups,
    read_response,
    read_vector,
    read_weights,
    refuse_missing,
)
from nostra.design.encoder import ColumnKey
from nostra.runtime.parameters import check_choice


@dataclass(frozen=True)
class Reading:
    """The estimator's parameters that say which rows count, and what their weights mean."""

    missing: str = "category"
    weight_type: str = "sampling"
    supplementary: tuple[Hashable, ...] = ()  # columns whose missing values never drop a row

    def __post_init__(self) -> None:
        check_choice("missing", self.missing, ["category", "listwise", "mode"])
        check_choice("weight_type", self.weight_type, ["sampling", "frequency"])

    @property
    def counts_copies(self) -> bool:
        """Whether a weight is a number of copies of its row, and not a relative one."""
        return self.weight_type == "frequency"

    def refuse_empty(self, n_rows: float) -> None:
        if n_rows == 0:
            cause = "the sample weights are all zero"
            if self.missing == "listwise":
                cause = f"missing='listwise' drops every row, or {cause}"
            raise ValueError(f"No row is left to fit: {cause}.")


def roles_of(y: Any, exposure: Any) -> dict[str, Any]:
    """The columns that come with the predictors of a supervised model."""
    return {"y": y} if exposure is None else {"y": y, "exposure": exposure}


def _nested(groups: Labels | None, strata: Labels | None) -> Labels | None:
    """Surveys often number their groups afresh in each stratum."""
    if groups is None or strata is None:
        return groups
    codes = strata.codes.astype(np.int64) * len(groups.categories) + groups.codes
    return Numbers(groups.name, codes).as_labels()


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that count: those with a positive weight and, if so asked, no missing value."""

    header: Header
    reading: Reading
    columns: dict[ColumnKey, Column]
    given: dict[ColumnKey, Column]  # the same columns with all the user's rows
    weights: np.ndarray | None = None
    groups: Labels | None = None
    strata: Labels | None = None
    kept: np.ndarray | None = None  # a mask over the user's rows, if any were left out

    @classmethod
    def read(
        cls,
        X: Any,
        roles: Mapping[str, Any],
        reading: Reading,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        strata: Any = None,
        like: Header | None = None,
    ) -> Self:
        """Read a table and, by role, the other columns that a fit needs, such as {"y": y}."""
        table = read_table(X, like)
        dataset = cls.of(table, roles, reading, read_weights(sample_weight, table))
        reading.refuse_empty(dataset.n_rows)
        labels = [read_groups(groups, table), read_groups(strata, table, "strata")]
        if dataset.kept is not None:
            labels = [None if own is None else own.take(dataset.kept) for own in labels]
        return replace(dataset, groups=_nested(*labels), strata=labels[1])

    @classmethod
    def of(
        cls, table: Table, roles: Mapping[str, Any], reading: Reading, weights: np.ndarray | None
    ) -> Self:
        """The same for one part of a table, which may have no row that counts."""
        columns: dict[ColumnKey, Column] = dict(enumerate(table.columns))
        for role, values in roles.items():
            columns[role] = (
                read_response(values, table) if role == "y" else read_vector(values, role, table)
            )
        if weights is not None and reading.counts_copies and (weights != np.rint(weights)).any():
            raise ValueError(
                "weight_type='frequency' counts copies of rows, so sample_weight must hold whole "
                "numbers. For survey or other relative weights, use weight_type='sampling'."
            )
        given, kept = columns, None if weights is None else weights > 0
        if reading.missing == "listwise":
            spared = {table.header.position(key, "supplementary") for key in reading.supplementary}
            gaps = [column.is_missing() for key, column in columns.items() if key not in spared]
            complete = ~np.logical_or.reduce(gaps)
            kept = complete if kept is None else kept & complete
        if kept is None or kept.all():
            kept = None
        else:
            columns = {key: column.take(kept) for key, column in columns.items()}
            weights = None if weights is None else weights[kept]
        for role in roles:
            refuse_missing(columns[role], role)
        return cls(table.header, reading, columns, given, weights, kept=kept)

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def copies(self) -> np.ndarray | None:
        """The number of copies that each row stands for, if the weights are frequencies."""
        return self.weights if self.reading.counts_copies else None

    def summarise(
        self, wanted: Mapping[ColumnKey, Sequence[float] | None]
    ) -> dict[ColumnKey, Summary]:
        """Each column's summary, with the quantiles that are wanted of it."""
        quantiles = [wanted.get(key, ()) for key in self.columns]
        summaries = summarise(list(self.columns.values()), quantiles, self.weights)
        return dict(zip(self.columns, summaries, strict=True))

    def normalised(self) -> Self:
        """With weights that sum to the sample size. Weights that change nothing become None."""
        if (weights := self.weights) is None:
            return self
        largest = weights.max()
        if weights.min() == largest and (largest == 1 or not self.reading.counts_copies):
            return replace(self, weights=None)
        if self.reading.counts_copies:
            return self
        relative = weights / largest
        relative /= relative.mean()
        return replace(self, weights=relative)

    def repeated(self) -> tuple[Self, np.ndarray]:
        """With frequency weights written out as copies; and the row behind each copy."""
        counts = 1 if self.weights is None else self.weights.astype(np.intp)
        rows = np.repeat(np.arange(self.n_rows), counts)
        columns = {key: column.take(rows) for key, column in self.columns.items()}
        return type(self)(self.header, self.reading, columns, columns), rows
