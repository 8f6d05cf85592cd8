"""The two types of column, `Numbers` and `Labels`, and how any library's series becomes one."""

import datetime
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from nostra.data import arrow

LARGEST_EXACT_INTEGER = 2**53

_CORE_DTYPES = frozenset(map(np.dtype, ["f8", "f4", "i8", "i4", "i2", "i1", "u1"]))


@dataclass(frozen=True, eq=False, slots=True)
class Numbers:
    """A column of numbers, with NaN for missing.

    `kind` is "number", "date" (seconds since 1970) or "duration" (seconds). A time of day is the
    duration since midnight.
    """

    name: Hashable
    values: np.ndarray  # often a view of the caller's data: never write to it
    kind: str = "number"

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Any) -> Self:
        return replace(self, values=self.values[rows])

    def is_missing(self) -> np.ndarray:
        return np.isnan(self.values)

    def as_numbers(self) -> Self:
        return self

    def as_labels(self) -> "Labels":
        codes, distinct = pd.factorize(self.values, sort=True)
        return Labels(self.name, narrow_codes(codes, len(distinct)), distinct.tolist())


@dataclass(frozen=True, eq=False, slots=True)
class Labels:
    """A column of categories.

    Each row's code is a position in `categories`, or -1 for missing. A category may never occur.
    """

    name: Hashable
    codes: np.ndarray
    categories: list[Any]
    ordered: bool = False
    declared: bool = False  # it came as a categorical, not as plain text
    kind: ClassVar[str] = "labels"

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Any) -> Self:
        return replace(self, codes=self.codes[rows])

    def is_missing(self) -> np.ndarray:
        return self.codes < 0

    def as_labels(self) -> Self:
        return self

    def as_numbers(self) -> Numbers:
        """The column as numbers. If a label is not a number, the error names it."""
        for label in self.categories:
            if not isinstance(label, Real | Decimal):
                raise ValueError(
                    f"Column {self.name!r} should hold numbers, but holds {label!r}. "
                    "Convert it, with pandas.to_numeric or pandas.to_datetime."
                )
        return Numbers(self.name, np.array([*self.categories, np.nan], dtype=float)[self.codes])


Column = Numbers | Labels


def narrow_codes(codes: np.ndarray, n_categories: int) -> np.ndarray:
    """The codes in the smallest signed integer type that has room for one more category."""
    return codes.astype(np.min_scalar_type(-n_categories - 2), copy=False)


def readable_numbers(values: np.ndarray) -> np.ndarray:
    """The array itself if the core can read its type, and otherwise a copy as float64."""
    return values if values.dtype in _CORE_DTYPES else values.astype(np.float64)


def has_long_integers(values: np.ndarray) -> bool:
    """Whether an array holds numbers too large for float64 to keep every whole one apart.

    Such codes fill their column, so an even sample of about a hundred rows is enough to tell.
    """
    sample = np.abs(values[:: 1 + len(values) // 128])
    return bool(np.fmax.reduce(sample, axis=None, initial=0) > LARGEST_EXACT_INTEGER)


def read_column(values: Any, name: Hashable, trained: str | None = None) -> Column:
    """Read a 1-D NumPy array, or a pandas or narwhals series.

    At prediction, `trained` is the column's kind in training. It settles whether very long integers
    are codes or amounts, which a small batch could not show.
    """
    if isinstance(values, nw.Series):
        return _read_narwhals(values, name, trained)
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = [plain_label(label) for label in dtype.categories.tolist()]
        return Labels(name, values.array.codes, categories, bool(dtype.ordered), declared=True)
    if isinstance(dtype, pd.SparseDtype):
        return read_column(values.sparse.to_dense(), name, trained)
    if isinstance(dtype, pd.ArrowDtype):
        chunked = values.array.__arrow_array__()
        return _read_narwhals(nw.from_native(chunked, series_only=True), name, trained)
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    if dtype.kind in "fiu":
        return _read_numbers(values, name, trained)
    if dtype.kind in "mM":
        return _read_times(values, name, "duration" if dtype.kind == "m" else "date")
    if isinstance(dtype, pd.PeriodDtype):
        return _read_times(values.dt.to_timestamp(), name, "date")
    if dtype == np.bool_:
        return Labels(name, np.asarray(values).astype(np.int8), [False, True])
    return _read_objects(values, name, trained)


def _read_numbers(values: Any, name: Hashable, trained: str | None) -> Column:
    """Read NumPy's numbers, or pandas' nullable ones."""
    dtype = values.dtype
    is_nullable = not isinstance(dtype, np.dtype)
    plain = values.to_numpy(dtype.numpy_dtype, na_value=0) if is_nullable else np.asarray(values)
    if dtype.kind != "f" and dtype.itemsize == 8 and has_long_integers(plain):
        return _read_long_integers(values, name, trained)
    if is_nullable and values.hasnans:
        return Numbers(name, values.to_numpy(dtype=np.float64, na_value=np.nan))
    return Numbers(name, readable_numbers(plain))


def _read_long_integers(values: Any, name: Hashable, trained: str | None) -> Column:
    """Integers beyond 2^53 are codes if they repeat and floating point would merge some."""
    codes, distinct = pd.factorize(values)
    rounded = np.asarray(distinct).astype(np.float64)
    if trained is None:
        are_codes = 2 * len(distinct) <= len(codes) and len(np.unique(rounded)) < len(distinct)
    else:
        are_codes = trained == "labels"
    if not are_codes:
        return Numbers(name, np.append(rounded, np.nan)[codes])
    return replace(_sorted_labels(name, codes, [int(x) for x in distinct], key=int), declared=True)


def _read_objects(values: Any, name: Hashable, trained: str | None) -> Column:
    """Read text or Python objects. Their distinct values tell what kind of column it is."""
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError) as error:
        raise TypeError(
            f"Column {name!r} holds lists or other containers ({error}). "
            "Each argument must be a string, a number, a date or a boolean."
        ) from None
    distinct = np.asarray(distinct, dtype=object)
    kind = pd.api.types.infer_dtype(distinct)
    if kind == "complex":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    if kind == "integer" and has_long_integers(distinct):
        return _read_long_integers(values, name, trained)
    if kind == "period":
        distinct, kind = np.array([period.start_time for period in distinct]), "date"
    if kind == "time":
        distinct, kind = np.array([_since_midnight(time) for time in distinct]), "timedelta"
    if kind in ("date", "datetime", "datetime64", "timedelta", "timedelta64"):
        times = _read_times(distinct, name, "duration" if kind.startswith("timedelta") else "date")
        return replace(times, values=np.append(times.values, np.nan)[codes])
    labels = [plain_label(label) for label in distinct]
    if kind not in ("string", "boolean") and all(isinstance(x, Real | Decimal) for x in labels):
        return Labels(name, codes, labels).as_numbers()
    return _sorted_labels(name, codes, labels, key=str)


def _sorted_labels(
    name: Hashable, codes: np.ndarray, labels: list[Any], key: Callable[[Any], Any]
) -> Labels:
    """Labels in sorted order, so that the order of the rows does not decide their codes."""
    order = sorted(range(len(labels)), key=lambda i: key(labels[i]))
    ranks = narrow_codes(np.append(np.argsort(order), -1), len(labels))
    return Labels(name, ranks[codes], [labels[i] for i in order])


def _read_narwhals(series: nw.Series[Any], name: Hashable, trained: str | None) -> Column:
    """Read a Polars or Arrow column."""
    if arrow.needs_pandas(series.to_native()):
        return read_column(arrow.to_pandas(series.to_native(), name), name, trained)
    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"Column {name!r} holds {dtype}. Give each value a column of its own.")
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _read_narwhals_text(series, name)
    if dtype not in (nw.Int128, nw.UInt128):
        values = series.to_numpy()
        # Nulls have turned integers into floats, which is harmless unless they are long.
        if not (dtype.is_integer() and values.dtype.kind == "f" and has_long_integers(values)):
            return read_column(values, name, trained)
    return _read_objects(np.array(series.to_list(), dtype=object), name, trained)


def _read_narwhals_text(series: nw.Series[Any], name: Hashable) -> Column:
    dtype = series.dtype
    if series.implementation.is_pyarrow() and series.to_native().type == "string_view":
        # Arrow has few functions for string views.
        series = nw.from_native(series.to_native().cast("large_string"), series_only=True)
    if isinstance(dtype, nw.Enum):
        labels = list(dtype.categories)
    else:
        labels = sorted(series.drop_nulls().unique())
    if not labels:
        return Numbers(name, np.full(len(series), np.nan))
    if series.implementation.is_polars():  # narwhals' own recoding is several times slower
        physical = series.cast(nw.Enum(labels)).to_native().to_physical()
        codes = nw.from_native(physical, series_only=True).cast(nw.Int32)
    else:
        codes = series.replace_strict(labels, range(len(labels)), return_dtype=nw.Int32)
    positions = narrow_codes(codes.fill_null(-1).to_numpy(), len(labels))
    return Labels(name, positions, labels, ordered=dtype == nw.Enum, declared=dtype != nw.String)


def _since_midnight(time: datetime.time) -> datetime.timedelta:
    return datetime.datetime.combine(datetime.date.min, time, None) - datetime.datetime.min


def _read_times(values: Any, name: Hashable, kind: str) -> Numbers:
    """Read dates or durations as seconds. Dates without a time zone count as UTC."""
    series = pd.Series(values)
    if kind == "duration":
        elapsed = pd.to_timedelta(series)
    else:
        elapsed = pd.to_datetime(series, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    seconds = elapsed.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan)
    return Numbers(name, seconds, kind)


def plain_label(label: Any) -> Any:
    """The label as a value that JSON can hold. Intervals, dates and other objects become text."""
    if isinstance(label, np.number | np.bool_ | np.str_):
        return label.item()
    if isinstance(label, Decimal):
        return float(label)
    return label if isinstance(label, str | int | float) else str(label)
