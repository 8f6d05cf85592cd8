"""What a figure takes, said when it is given something else."""

from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from nostra.data.table import Header


def require(given: Any, kind: Any, figure: str, takes: str) -> None:
    if not isinstance(given, kind):
        hint = " Pass its last step, pipeline[-1]." * isinstance(given, Pipeline)
        raise TypeError(f"plot.{figure} takes {takes}, not {type(given).__name__}.{hint}")


def chosen_columns(header: Header, columns: Any) -> list[int]:
    keys = list(columns) if pd.api.types.is_list_like(columns) else [columns]
    if not keys:
        raise ValueError("columns is empty. Name at least one, or leave it out.")
    return [header.position(key, "columns") for key in keys]
