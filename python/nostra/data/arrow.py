"""Arrow columns whose meaning NumPy would lose: dictionaries, and pandas' periods and intervals."""

from collections.abc import Hashable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd


def needs_pandas(values: Any) -> bool:
    """Whether this is an Arrow column that `to_pandas` must convert."""
    arrow_type = getattr(values, "type", None)
    is_extension = getattr(arrow_type, "extension_name", "").startswith("pandas.")
    return is_extension or hasattr(arrow_type, "ordered")


def to_pandas(chunked: Any, name: Hashable) -> pd.Series:
    """A chunked Arrow array as a series. Each chunk of a dictionary may list other categories."""
    if not hasattr(chunked.type, "ordered"):
        return chunked.to_pandas()
    lists: list[list[Any]] = []
    for k, chunk in enumerate(chunked.chunks):
        is_repeat = k > 0 and chunk.dictionary.equals(chunked.chunk(k - 1).dictionary)
        lists.append(lists[-1] if is_repeat else _entries(chunk.dictionary))
    # A dictionary may list null or a value twice, which a categorical cannot.
    orders = [
        [x for x in dict.fromkeys(own) if not pd.isna(x)]
        for own in {id(x): x for x in lists}.values()
    ]
    if chunked.type.ordered:
        categories = merge_orders(name, orders)
    else:
        categories = list(dict.fromkeys(entry for order in orders for entry in order))
    index = pd.Index(categories, dtype=object, tupleize_cols=False)
    codes = [np.empty(0, dtype=np.intp)]
    for chunk, own in zip(chunked.chunks, lists, strict=True):
        recoding = np.append(index.get_indexer(pd.Index(own, dtype=object)), -1)
        codes.append(recoding[chunk.indices.cast("int32").fill_null(-1).to_numpy()])
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), index, chunked.type.ordered))


def _entries(dictionary: Any) -> list[Any]:
    return dictionary.to_pandas().tolist() if needs_pandas(dictionary) else dictionary.to_pylist()


def merge_orders(name: Hashable, orders: Sequence[Sequence[Any]]) -> list[Any]:
    """The one order of all the labels that agrees with the order in each part of a column."""
    if len(orders) == 1:
        return list(orders[0])
    sorter: TopologicalSorter[Any] = TopologicalSorter({x: () for order in orders for x in order})
    neighbours = {pair for order in orders for pair in pairwise(order)}
    for lower, upper in neighbours:
        sorter.add(upper, lower)
    cure = "Give all its parts one order, with astype(pandas.CategoricalDtype(...))."
    try:
        merged = list(sorter.static_order())
    except CycleError:
        raise ValueError(f"Column {name!r} is ordered differently in its parts. {cure}") from None
    for lower, upper in pairwise(merged):
        if (lower, upper) not in neighbours:
            raise ValueError(
                f"Column {name!r} is ordered, but none of its parts tells whether {lower!r} comes "
                f"before {upper!r}. {cure}"
            )
    return merged
