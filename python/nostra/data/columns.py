"""The two kinds of column, and how arrays and series of every library become one."""

import datetime
from collections.abc import Hashable
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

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
    """Positions in `categories`, with -1 for missing. Some categories may never occur."""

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
        """The labels as the numbers that they are, or an error that names one that is not."""
        for label in self.categories:
            if not isinstance(label, Real | Decimal):
                raise ValueError(
                    f"Column {self.name!r} should hold numbers, but holds {label!r}. "
                    "Convert it, with pandas.to_numeric or pandas.to_datetime."
                )
        return Numbers(self.name, np.array([*self.categories, np.nan], dtype=float)[self.codes])


Column = Numbers | Labels


def narrow_codes(codes: np.ndarray, n_categories: int) -> np.ndarray:
    return codes.astype(np.min_scalar_type(-n_categories - 2), copy=False)


def readable_numbers(values: np.ndarray) -> np.ndarray:
    """The array itself if the core can read its type, else a copy as float64."""
    return values if values.dtype in _CORE_DTYPES else values.astype(np.float64)


def read_column(values: Any, name: Hashable) -> Column:
    """Read a 1-D NumPy array, or a pandas or narwhals series."""
    if isinstance(values, nw.Series):
        return _read_narwhals(values, name)
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = [plain_label(label) for label in dtype.categories.tolist()]
        return Labels(name, values.array.codes, categories, bool(dtype.ordered), declared=True)
    if isinstance(dtype, pd.SparseDtype):
        return read_column(values.sparse.to_dense(), name)
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r}.")
    if dtype.kind in "fiu":
        if isinstance(dtype, np.dtype):
            return _read_numbers(np.asarray(values), name)
        if dtype.kind != "f" and not values.hasnans:
            return _read_numbers(values.to_numpy(dtype=dtype.numpy_dtype), name)
        return Numbers(name, values.to_numpy(dtype=np.float64, na_value=np.nan))
    if dtype.kind in "mM":
        return _read_times(values, name, "duration" if dtype.kind == "m" else "date")
    if isinstance(dtype, pd.PeriodDtype):
        return read_column(values.dt.to_timestamp(), name)
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "ordered"):
        return read_column(nw.from_native(values.array.__arrow_array__(), series_only=True), name)
    if dtype == np.bool_:
        return Labels(name, np.asarray(values).astype(np.int8), [False, True])
    return _read_objects(values, name)


def _read_numbers(values: np.ndarray, name: Hashable) -> Column:
    """Numbers, but for integer codes so large that floating point would merge them."""
    if values.dtype.kind != "f" and len(values) and abs(int(values[0])) > LARGEST_EXACT_INTEGER:
        labels = Numbers(name, values).as_labels()
        if len(set(map(float, labels.categories))) < len(labels.categories) <= len(values) / 2:
            return replace(labels, declared=True)
    return Numbers(name, readable_numbers(values))


def _read_objects(values: Any, name: Hashable) -> Column:
    """Text, or Python objects, whose distinct values tell what they are."""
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
    if kind == "time":
        distinct, kind = np.array([since_midnight(time) for time in distinct]), "timedelta"
    if kind in ("date", "datetime", "datetime64", "timedelta", "timedelta64"):
        times = _read_times(distinct, name, "duration" if kind.startswith("timedelta") else "date")
        return replace(times, values=np.append(times.values, np.nan)[codes])
    labels = [plain_label(label) for label in distinct]
    if kind not in ("string", "boolean") and all(isinstance(x, Real | Decimal) for x in labels):
        return Labels(name, codes, labels).as_numbers()
    order = sorted(range(len(labels)), key=lambda i: str(labels[i]))
    ranks = narrow_codes(np.append(np.argsort(order), -1), len(labels))
    return Labels(name, ranks[codes], [labels[i] for i in order])


def _read_narwhals(series: nw.Series[Any], name: Hashable) -> Column:
    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"Column {name!r} holds {dtype}. Give each value a column of its own.")
    is_dictionary = hasattr(getattr(series.to_native(), "type", None), "ordered")
    if is_dictionary:  # Arrow's chunks may each have their own dictionary
        return read_column(_without_null_entries(series.to_native()).to_pandas(), name)
    if dtype in (nw.Int128, nw.UInt128):
        return read_column(pd.Series(series.to_list()), name)
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        is_enum = dtype == nw.Enum
        known = dtype.categories if isinstance(dtype, nw.Enum) else series.drop_nulls().unique()
        labels = list(known) if is_enum else sorted(known)
        if not labels:
            return Numbers(name, np.full(len(series), np.nan))
        if series.implementation.is_polars():  # narwhals' own recoding is several times slower
            codes = nw.from_native(
                series.cast(nw.Enum(labels)).to_native().to_physical(), series_only=True
            ).cast(nw.Int32)
        else:
            codes = series.replace_strict(labels, range(len(labels)), return_dtype=nw.Int32)
        positions = narrow_codes(codes.fill_null(-1).to_numpy(), len(labels))
        return Labels(name, positions, labels, ordered=is_enum, declared=dtype != nw.String)
    return read_column(series.to_numpy(), name)


def _without_null_entries(chunked: Any) -> Any:
    """An Arrow dictionary may list null among its values, which a categorical cannot."""
    has_null = any(chunk.dictionary.null_count for chunk in chunked.chunks)
    return chunked.cast(chunked.type.value_type) if has_null else chunked


def since_midnight(time: datetime.time) -> datetime.timedelta:
    return datetime.datetime.combine(datetime.date.min, time, None) - datetime.datetime.min


def _read_times(values: Any, name: Hashable, kind: str) -> Numbers:
    series = pd.Series(values)
    if kind == "duration":
        elapsed = pd.to_timedelta(series)
    else:
        elapsed = pd.to_datetime(series, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    seconds = elapsed.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan)
    return Numbers(name, seconds, kind)


def plain_label(label: Any) -> Any:
    """A label that JSON can hold: intervals, dates and other objects go by their text."""
    if isinstance(label, np.number | np.bool_ | np.str_):
        return label.item()
    if isinstance(label, Decimal):
        return float(label)
    return label if isinstance(label, str | int | float) else str(label)
