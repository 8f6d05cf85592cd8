"""Groups as users give them, read into flags of membership."""

from typing import Any

import numpy as np
import pandas as pd

from nostra.data.messages import some
from nostra.data.table import Table


def read_group(group: Any, table: Table) -> np.ndarray:
    """A flag per object, from a mask or from positions."""
    n = table.n_rows
    values = np.asarray(sorted(group) if isinstance(group, set | frozenset) else group)
    if values.dtype == object:  # as nullable columns become
        values = np.array(values.tolist())
    if values.ndim != 1 or (values.size and values.dtype.kind not in "biu"):
        raise TypeError("group must be a list of row positions, or a mask of True and False.")
    if values.dtype == bool:
        _check_alignment("group", group, table)
        members = values.copy()
    else:
        if len(np.unique(values)) < len(values):
            raise ValueError(
                "group has repeated positions. If these are labels, pass a mask such as "
                "labels == 1, or use describe_groups."
            )
        if outside := [position for position in values.tolist() if not 0 <= position < n]:
            raise ValueError(f"group has positions outside 0 to {n - 1}: {some(outside)}.")
        members = np.isin(np.arange(n), values)
    if not members.any():
        raise ValueError("group is empty.")
    return members


def read_labels(labels: Any, table: Table) -> tuple[pd.Index, np.ndarray]:
    """The groups in order, and a row of flags for each. Labels -1 and missing mean no group."""
    if np.ndim(labels) != 1:
        raise ValueError("labels must be one-dimensional, with a label for each row of X.")
    _check_alignment("labels", labels, table)
    is_typed = isinstance(labels, pd.Series | pd.Categorical | list)
    codes, groups = pd.factorize(pd.Series(labels if is_typed else np.asarray(labels)), sort=True)
    kept = np.flatnonzero([group != -1 for group in groups])
    return groups[kept].rename("group"), codes == kept[:, None]


def _check_alignment(name: str, values: Any, table: Table) -> None:
    if len(values) != table.n_rows:
        raise ValueError(f"The length of {name} is {len(values)}, but X has {table.n_rows} rows.")
    if not isinstance(values, pd.Series) or table.index is None:
        return
    if not values.index.equals(table.index) and set(values.index) == set(table.index):
        raise ValueError(
            f"The index of {name} holds the row labels of X in another order. "
            f"Align it first, with {name}.loc[X.index]."
        )
