"""The places on a variable that tables and figures show: its categories, bins or quantiles."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nostra.data.columns import Column, Numbers
from nostra.data.times import label_as_given
from nostra.model.transformation import Transformation

MISSING = "(missing)"


class Places(NamedTuple):
    """The ordinary values, then any special codes, and last a missing value."""

    labels: list[Any]
    column: Column
    n_ordinary: int
    n_shown: int  # all, or all but the missing value


def places_of(transformation: Transformation, *, with_missing: bool) -> Places:
    name, level, marginal = transformation.name, transformation.level, transformation.marginal
    special, points = list(marginal.special), marginal.points
    column: Column
    if isinstance(points, list):
        labels, column = points, transformation.full_grid()
    else:
        if level and level.bins and len(starts := transformation.knots):
            labels = list(pd.IntervalIndex.from_breaks([-np.inf, *starts, np.inf], closed="left"))
            points = np.append(np.nextafter(starts[0], -np.inf), starts)  # a value in each bin
        else:
            points = points if marginal.counts is not None else np.unique(points[::4])  # deciles
            labels = points.tolist()
        labels = [label_as_given(label, transformation.kind) for label in labels]
        column = Numbers(name, np.concatenate([points, special, [np.nan]]))
    n_shown = len(labels) + len(special) + (with_missing and marginal.missing > 0)
    return Places([*labels, *special, MISSING], column, len(labels), n_shown)


def in_order_of(places: Places, by_function: np.ndarray) -> np.ndarray:
    """Rows for the indicators of a basis, moved to the order of the places.

    A basis starts with missing values and special codes, whose rows are NaN if they never occur.
    """
    apart, ordinary = np.split(by_function, [len(by_function) - places.n_ordinary])
    apart = apart[~np.isnan(apart[:, 0])]
    missing, special = np.split(apart, [len(apart) - (len(places.labels) - 1 - len(ordinary))])
    return np.vstack([ordinary, special, missing])


def short_label(label: Any) -> str:
    if isinstance(label, pd.Timestamp):
        return str(label).removesuffix(" 00:00:00")
    if not isinstance(label, pd.Interval):
        return f"{label:.12g}" if isinstance(label, float) else str(label)
    low, high = f"{label.left:.4g}", f"{label.right:.4g}"
    if np.isinf(label.left):
        return f"under {high}"
    return f"{low} or more" if np.isinf(label.right) else f"{low} to {high}"
