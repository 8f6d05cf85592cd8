"""The vectors that come with a table: the response, weights and groups."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.exceptions import DataConversionWarning

from nostra import _core
from nostra.data.columns import Column, Labels, Numbers, read_column
from nostra.data.suspects import warn
from nostra.data.table import Table


def read_vector(values: Any, role: str, table: Table | None = None) -> Column:
    """Read one value per row of `table`. The column takes its own name if it has one."""
    vector = _as_series_or_array(values, role)
    if table is not None:
        if len(vector) != table.n_rows:
            raise ValueError(
                f"X has {table.n_rows} rows but {role} has {len(vector)} values: "
                "inconsistent numbers of samples."
            )
        if isinstance(vector, pd.Series) and table.index is not None:
            _refuse_shuffled_index(vector.index, table.index, role)
    name = getattr(vector, "name", None)
    column = read_column(vector, name if isinstance(name, str) and name else role)
    if isinstance(column, Numbers) and _core.first_infinite([column.values]) >= 0:
        raise ValueError(f"{_called(column, role)} contains infinity. Replace or drop those rows.")
    return column


def read_response(y: Any, table: Table) -> Column:
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    return read_vector(y, "y", table)


def refuse_missing(column: Column, role: str) -> None:
    if count := int(np.count_nonzero(column.is_missing())):
        raise ValueError(
            f"{_called(column, role)} is missing (NaN) in {count:,} of {len(column):,} rows. "
            "Drop those rows, which may be empty lines of a file."
        )


def read_weights(sample_weight: Any, table: Table) -> np.ndarray | None:
    """Nonnegative weights as float64, or None."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(table.n_rows, sample_weight)
    column = read_vector(sample_weight, "sample_weight", table).as_numbers()
    refuse_missing(column, "sample_weight")
    weights = np.ascontiguousarray(column.values, dtype=np.float64)
    if len(weights) and weights.min() < 0:
        raise ValueError(f"{_called(column, 'sample_weight')} has negative values.")
    return weights


def read_groups(groups: Any, table: Table, role: str = "groups") -> Labels | None:
    if groups is None:
        return None
    column = read_vector(groups, role, table)
    refuse_missing(column, role)
    return column.as_labels()


def _as_series_or_array(values: Any, role: str) -> Any:
    if isinstance(values, pd.Series):
        return values
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values).reset_index(drop=True)
    if issparse(values):
        raise TypeError(f"{role} is sparse. Pass dense values.")
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 1:
        return pd.Series(values).to_numpy()
    if not isinstance(values, np.ndarray | list | tuple | pd.DataFrame):
        native = nw.from_native(values, pass_through=True, allow_series=True)
        if isinstance(native, nw.Series):
            return native
        if isinstance(native, nw.DataFrame) and native.shape[1] == 1:
            return native.get_column(native.columns[0])
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    array = np.asarray(values)
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        array = np.asarray(values, dtype=object)  # or NaN would become the text "nan"
    if array.ndim == 2 and array.shape[1] == 1 and role == "y":
        message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warn(message, DataConversionWarning)
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(
            f"{role} should be a 1d array of one value per row; got shape {array.shape}."
        )
    return array


def _refuse_shuffled_index(own: pd.Index, rows: pd.Index, role: str) -> None:
    if not own.equals(rows) and own.isin(rows).all() and rows.isin(own).all():
        raise ValueError(
            f"The index of {role} holds the row labels of X in another order, and rows are matched "
            f"by position. Use {role}.loc[X.index], or {role}.to_numpy() if they are right."
        )


def _called(column: Column, role: str) -> str:
    return role if column.name == role else f"{role} ({column.name!r})"
