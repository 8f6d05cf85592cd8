"""Precision, chunks and Arrow's special types never decide a result."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nostra import DataWarning, OptimalScalingRegressor
from nostra.data.table import read_table

PRECISIONS = {
    "double": lambda frame: frame,
    "single": lambda frame: frame.astype("float32"),
    "widened": lambda frame: frame.astype("float32").astype(float),
    "nullable single": lambda frame: frame.astype("Float32"),
    "categorical": lambda frame: frame.astype("category"),
    "single categorical": lambda frame: frame.astype("float32").astype("category"),
}


@pytest.mark.parametrize("training", PRECISIONS)
@pytest.mark.parametrize("prediction", PRECISIONS)
def test_categories_match_across_precisions(training, prediction):
    X = pd.DataFrame({"dose": [0.1, 1 / 3, 0.7, -2.2] * 20})
    model = OptimalScalingRegressor().fit(PRECISIONS[training](X), [1, 2, 3, 7] * 20)
    assert_allclose(model.predict(PRECISIONS[prediction](X[:4])), [1, 2, 3, 7])


@pytest.mark.parametrize("new", [0.100001, 1e-60, 2**24 + 1])
def test_a_value_that_is_only_near_a_category_is_new(new):
    X = np.resize([0, 0.1, 2**24], (30, 1))
    model = OptimalScalingRegressor().fit(X, np.arange(30) % 3)
    with pytest.warns(DataWarning, match="not seen in training"):
        model.predict([[new]])


def ordered_chunks(*parts):
    frames = [pd.DataFrame({"a": pd.Categorical(part, part, ordered=True)}) for part in parts]
    return pa.concat_tables(map(pa.table, frames))


def test_arrow_chunks_may_each_list_part_of_an_order():
    (column,) = read_table(ordered_chunks(["low", "high"], ["low", "mid", "high"])).columns
    assert (column.categories, column.ordered) == (["low", "mid", "high"], True)
    assert column.codes.tolist() == [0, 2, 0, 1, 2]
    with pytest.raises(ValueError, match="'a' is ordered differently"):
        read_table(ordered_chunks(["low", "high"], ["high", "low"]))
    with pytest.raises(ValueError, match=r"'a' is ordered, but none.*'mid'"):
        read_table(ordered_chunks(["low", "high"], ["low", "mid"]))


@pytest.mark.parametrize("mapper", [None, pd.ArrowDtype], ids=["table", "arrow dtypes"])
def test_periods_intervals_and_string_views_are_read_as_in_pandas(mapper):
    frame = pd.DataFrame(
        {
            "month": pd.PeriodIndex(["2000-01", None, "2020-05"], freq="M"),
            "band": pd.cut([1, np.nan, 9], [0, 5, 10]),
            "span": pd.interval_range(0, 3),
            "word": ["up", None, "down"],
        }
    )
    table = pa.table(frame).set_column(3, "word", pa.array(["up", None, "down"], pa.string_view()))
    if mapper:
        table = pd.DataFrame({name: pd.arrays.ArrowExtensionArray(table[name]) for name in frame})
    found, expected = read_table(table).columns, read_table(frame).columns
    assert found[0].kind == "date"
    assert_array_equal(found[0].values, expected[0].values)
    for own, other in zip(found[1:], expected[1:], strict=True):
        assert (own.categories, own.ordered) == (other.categories, other.ordered)
        assert_array_equal(own.codes, other.codes)


LONG_CODES = {
    "polars": lambda codes: pl.DataFrame({"code": codes}),
    "unsigned": lambda codes: pl.DataFrame({"code": codes}, {"code": pl.UInt64}),
    "wide": lambda codes: pl.DataFrame({"code": codes}, {"code": pl.Int128}),
    "arrow": lambda codes: pa.table({"code": codes}),
    "nullable": lambda codes: pd.DataFrame({"code": pd.array(codes, "Int64")}),
    "arrow dtype": lambda codes: pd.DataFrame({"code": pd.array(codes, "int64[pyarrow]")}),
    "objects": lambda codes: pd.DataFrame({"code": codes}, dtype=object),
}


@pytest.mark.parametrize("form", LONG_CODES)
@pytest.mark.parametrize("first", [None, 5])
def test_long_codes_stay_distinct_after_a_null_or_a_short_code(form, first):
    codes = [first, 2**60, 2**60 + 1, 2**60 + 2]
    model = OptimalScalingRegressor().fit(LONG_CODES[form](codes * 10), [4, 1, 3, 2] * 10)
    assert_allclose(model.predict(LONG_CODES[form](codes)), [4, 1, 3, 2])
    assert_allclose(model.predict(LONG_CODES[form](codes[2:3])), [3])


def test_long_integers_that_do_not_repeat_are_amounts():
    nanoseconds = pd.DataFrame({"t": 2**60 + 10**9 * np.arange(50)})
    header = read_table(nanoseconds).header
    assert header.kinds == ["number"]
    assert (
        read_table(pd.DataFrame({"t": [2**60, 2**60 + 1] * 3}), header).columns[0].kind == "number"
    )
