"""Decimal columns, which `dask.dataframe.from_pandas` turns into text."""

from typing import Any

import pandas as pd


def with_decimals_as_numbers(frame: Any) -> Any:
    """The frame, with every text column that was made from Decimals as numbers again.

    The text alone cannot be told from codes, but the frame's graph still holds the original table.
    """
    tables = (node.frame for node in frame.expr.walk() if type(node).__name__ == "FromPandas")
    decimals = {
        name
        for table in tables
        if table.ndim == 2
        for name in table.columns[table.dtypes == "object"]
        if pd.api.types.infer_dtype(table.get(name)) == "decimal"
    }
    texts = [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.StringDtype)]
    changed = dict.fromkeys(decimals.intersection(texts), "Float64")
    return frame.astype(changed) if changed else frame
