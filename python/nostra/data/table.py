"""Tables of every library, read into named and typed columns."""

import difflib
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse

from nostra import _core
from nostra.data.columns import (
    Column,
    Numbers,
    has_long_integers,
    read_column,
    readable_numbers,
)
from nostra.data.messages import some
from nostra.data.pandas_spss import is_from_pandas_spss, restore_scale
from nostra.data.stray_rows import COLUMNS_EXAMINED, check_stray_rows
from nostra.data.times import TIME_KINDS
from nostra.runtime.threads import map_in_threads

_CONVERTERS = {"number": "to_numeric", "date": "to_datetime", "duration": "to_timedelta"}


@dataclass(frozen=True, eq=False)
class Header:
    """The column names of a table. An array's are x0, x1, ... and `named` is False.

    `kinds` holds "number", "date", "duration" or "labels" for each column. It is None where they
    are unknown, as in a model file of an earlier release.
    """

    names: list[Hashable]
    named: bool
    kinds: list[str] | None = None

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {name: position for position, name in enumerate(self.names)}

    def position(self, key: Hashable, parameter: str) -> int:
        """Find a column that `parameter` mentions, by name or else by position."""
        if not isinstance(key, bool | np.bool_):
            if key in self.positions:
                return self.positions[key]
            if isinstance(key, Integral) and -len(self.names) <= int(key) < len(self.names):
                return int(key) % len(self.names)
        raise ValueError(f"{parameter} names {key!r}, which is not a column.{self.suggest(key)}")

    def require(self, names: list[Hashable], reader: str) -> None:
        """Refuse a table whose column `names` lack one of this header's."""
        given = Header(names, named=True)
        if absent := [name for name in self.names if name not in given.positions]:
            raise ValueError(
                f"X lacks the column(s) {some(absent)}, which {reader} was fitted on."
                + given.suggest(absent[0])
            )

    def suggest(self, key: Hashable) -> str:
        """A sentence that offers the name nearest to `key`, or "" if none is near."""
        spellings = {str(name).casefold(): name for name in self.names}
        nearest = difflib.get_close_matches(str(key).casefold(), spellings, n=1)
        return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""


@dataclass(frozen=True, eq=False)
class Table:
    """Typed columns. A block of plain numbers stays one matrix, so that wide tables are cheap."""

    header: Header
    content: np.ndarray | list[Column]
    index: pd.Index | None = None  # the row labels of a pandas table

    @property
    def names(self) -> list[Hashable]:
        return self.header.names

    @property
    def n_rows(self) -> int:
        return len(self.content if isinstance(self.content, np.ndarray) else self.content[0])

    @property
    def matrix(self) -> np.ndarray | None:
        """All the values, if they came as one block of numbers. Never write to it."""
        return self.content if isinstance(self.content, np.ndarray) else None

    @cached_property
    def columns(self) -> list[Column]:
        return self.first_columns(len(self.names))

    def first_columns(self, count: int) -> list[Column]:
        """At most `count` columns, without the cost of splitting the whole of a wide matrix."""
        if isinstance(self.content, np.ndarray):
            return list(map(Numbers, self.names[:count], self.content.T))
        return self.content[:count]

    def take(self, rows: np.ndarray) -> "Table":
        index = None if self.index is None else self.index[rows]
        if isinstance(self.content, np.ndarray):
            return Table(self.header, self.content[rows], index)
        return Table(self.header, [column.take(rows) for column in self.content], index)


def read_table(X: Any, like: Header | None = None, reader: str = "the model") -> Table:
    """Read a NumPy array or a pandas, Polars or Arrow table, copying as little as possible.

    Without `like` the table is for training, and is checked for rows that are not observations.
    At prediction `like` is the header of training, and the result has those columns in that order.
    `reader` names the fitted model in messages.
    """
    if isinstance(X, Table):
        return X
    source = _as_frame_or_array(X)
    n_rows, n_columns = source.shape
    if n_columns == 0 or n_rows == 0:
        raise ValueError(
            f"X is empty: found {n_rows} sample(s) and {n_columns} feature(s) "
            f"(shape={source.shape}) while a minimum of 1 is required."
        )
    header = header_of(source)
    if like is not None:
        source, header = _align(source, header, like, reader), like
    index = source.index if isinstance(source, pd.DataFrame) else None
    content = _read_content(source, header.names, like)
    is_matrix = isinstance(content, np.ndarray)
    kinds = ["number"] * len(header.names) if is_matrix else [column.kind for column in content]
    table = Table(like or replace(header, kinds=kinds), content, index)
    if like is not None and like.kinds is not None and kinds != like.kinds:
        _refuse_other_kinds(table.columns, like.kinds, reader)
    _refuse_infinity(table)
    if like is None:
        check_stray_rows(table.first_columns(COLUMNS_EXAMINED), index)
    return table


def _as_frame_or_array(X: Any) -> Any:
    """X as a pandas frame, a narwhals frame or a 2-D NumPy array."""
    if isinstance(X, pd.DataFrame):
        return X
    if issparse(X):
        raise TypeError("Sparse matrices are not supported. Pass dense data, with X.toarray().")
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2:
        return pd.DataFrame(X).to_numpy()
    if isinstance(X, np.ndarray) and X.dtype.names:
        return pd.DataFrame(X)
    if not isinstance(X, np.ndarray | list | tuple):
        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return frame
        if isinstance(frame, nw.LazyFrame):
            raise TypeError(
                "X is a lazy table. Collect it first or, on Dask, use nostra.distributed."
            )
    # Rows of Python objects keep their types: NumPy would turn numbers beside text into text.
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns; got {type(X).__name__} with {array.ndim} "
            "dimension(s). Reshape your data: x.reshape(-1, 1), or frame[['x']], for one column."
        )
    return array


def header_of(source: Any) -> Header:
    """The column names of a frame or a 2-D array, which must all differ."""
    if isinstance(source, np.ndarray):
        return Header([f"x{j}" for j in range(source.shape[1])], named=False)
    names = source.columns.tolist() if isinstance(source, pd.DataFrame) else source.columns
    header = Header(names, named=True)
    if len(header.positions) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has duplicate column names: {some(repeated)}. Rename or drop them.")
    return header


def _align(source: Any, header: Header, like: Header, reader: str) -> Any:
    """The columns that `like` lists: by name if both tables have names, and else by position."""
    if header.names == like.names:
        return source
    # A frame made from an array is numbered, not named, unless those numbers are the names.
    numbered = header.names == list(range(len(header.names)))
    if like.named and header.named and (not numbered or set(like.names) <= set(header.names)):
        like.require(header.names, reader)
        positions = [header.positions[name] for name in like.names]
        return (source.iloc if isinstance(source, pd.DataFrame) else source)[:, positions]
    if len(header.names) != len(like.names):
        raise ValueError(
            f"X has {len(header.names)} features, but {reader} is expecting "
            f"{len(like.names)} features as input."
        )
    return source


def _read_content(
    source: Any, names: list[Hashable], like: Header | None
) -> np.ndarray | list[Column]:
    """One matrix of numbers, or else a list of columns. `like` is the header of training."""
    matrix = _as_matrix(source)
    if matrix is not None:
        return readable_numbers(matrix)
    attrs = {}
    if isinstance(source, pd.DataFrame):
        if attrs := source.attrs:  # pandas would copy a survey's whole codebook into each series
            source = pd.DataFrame(source, copy=False)
        series = [values for _, values in source.items()]
    else:
        series = list(source.T if isinstance(source, np.ndarray) else source.iter_columns())
    kinds = None if like is None else like.kinds
    # A model that did not record its kinds was fitted on the labels as pandas gave them.
    has_lost_scales = is_from_pandas_spss(attrs) and (like is None or kinds is not None)

    def read(j: int) -> Column:
        trained = None if kinds is None else kinds[j]
        column = read_column(series[j], names[j], trained)
        return restore_scale(column, attrs, trained) if has_lost_scales else column

    count = len(series)
    if len(source) < 100_000:
        return list(map(read, range(count)))
    # Arrow and Polars release the GIL while they encode text, so threads help on long tables.
    return list(map_in_threads(read, range(count), total=count, n_jobs=None, description="Columns"))


def _as_matrix(source: Any) -> np.ndarray | None:
    """The table as one matrix, if it holds only plain numbers and that is the cheaper way to read.

    That is so for an array, and for a frame so short that one copy costs less than a view of each
    column. Long integers may be codes, which only `read_column` keeps apart.
    """
    if isinstance(source, np.ndarray):
        if source.dtype.kind in "iu":
            return None if source.itemsize == 8 and has_long_integers(source) else source
        return source if source.dtype.kind == "f" else None
    if len(source) > 4096:
        return None
    if not isinstance(source, pd.DataFrame):
        is_plain = all(dtype.is_float() for dtype in source.schema.dtypes())
        return source.to_numpy() if is_plain else None
    dtypes = set(source.dtypes.tolist())
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "fi" for dtype in dtypes):
        return None
    matrix = source.to_numpy()
    return None if np.dtype(np.int64) in dtypes and has_long_integers(matrix) else matrix


def _refuse_other_kinds(columns: list[Column], trained: list[str], reader: str) -> None:
    """Dates and durations are read as seconds, so plain numbers could silently pass for them."""
    for column, kind in zip(columns, trained, strict=True):
        involves_time = kind in TIME_KINDS or (kind == "number" and column.kind in TIME_KINDS)
        if column.kind != kind and involves_time and not column.is_missing().all():
            raise ValueError(
                f"Column {column.name!r} holds {column.kind.removesuffix('s')}s, but {reader} was "
                f"fitted on {kind}s. Convert it as in training; see pandas.{_CONVERTERS[kind]}."
            )


def _refuse_infinity(table: Table) -> None:
    if table.matrix is not None:
        names, arrays = table.names, [table.matrix]
    else:
        numeric = [column for column in table.columns if isinstance(column, Numbers)]
        names, arrays = [column.name for column in numeric], [column.values for column in numeric]
    if (position := _core.first_infinite(arrays)) >= 0:
        raise ValueError(
            f"Column {names[position]!r} contains infinity. "
            "Replace it with a finite value, or with NaN for missing."
        )
