"""Numbers, dates and durations are told apart, in training and at prediction."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from nostra.data.table import Header, read_table

KINDS = ["number", "date", "duration", "duration", "labels"]
FRAME = pd.DataFrame(
    {
        "count": [1.0, 2.0],
        "day": pd.to_datetime(["1970-01-02", None]),
        "wait": pd.to_timedelta([1, 2], "min"),
        "clock": [datetime.time(1, 0, 30), None],
        "word": ["a", "b"],
    }
)


def with_arrow_dtypes(frame):
    return pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.table, with_arrow_dtypes])
def test_every_library_gives_the_same_kinds_and_seconds(form):
    table = read_table(form(FRAME))
    assert table.header.kinds == KINDS
    seconds = [column.values for column in table.columns[1:4]]
    assert_array_equal(seconds, [[86400, np.nan], [60, 120], [3630, np.nan]])


@pytest.mark.parametrize(
    ("name", "other", "message"),
    [
        ("day", "count", "'day' holds numbers.*fitted on dates"),
        ("day", "word", "'day' holds labels.*to_datetime"),
        ("count", "day", "'count' holds dates.*fitted on numbers"),
        ("wait", "day", "'wait' holds dates.*fitted on durations"),
    ],
)
def test_another_kind_than_in_training_is_refused(name, other, message):
    with pytest.raises(ValueError, match=message):
        read_table(FRAME.assign(**{name: FRAME[other]}), read_table(FRAME).header)


def test_empty_columns_and_headers_without_kinds_pass():
    header = read_table(FRAME).header
    assert read_table(np.full((1, 5), np.nan), header).header is header
    assert read_table(FRAME.assign(count=pd.NaT, day=None), header).n_rows == 2
    assert read_table(np.ones((3, 5)), Header(header.names, named=True)).n_rows == 3
