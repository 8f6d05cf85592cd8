"""Totals, units and codes for missing answers are named, and honest data are left in peace."""

import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nostra import DataWarning, OptimalScalingRegressor
from nostra.data.columns import read_column
from nostra.data.inspection import inspect_column
from nostra.data.summary import summarise
from nostra.data.table import read_table


def sales(n_rows=40):
    random = np.random.default_rng(0)
    shop = random.choice(["north", "south"], n_rows)
    return pd.DataFrame(
        {"shop": shop, "staff": random.integers(1, 6, n_rows), "area": random.gamma(2, 50, n_rows)}
    )


def with_last_row(frame, **cells):
    return pd.concat([frame, pd.DataFrame([cells])], ignore_index=True)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, lambda frame: frame[::-1]])
@pytest.mark.parametrize("label", ["Total", "GRAND TOTAL:", None])
@pytest.mark.parametrize("n_rows", [12, 5000])
def test_a_row_of_totals_is_refused_in_training_only(form, label, n_rows):
    frame = sales(n_rows)
    table = form(with_last_row(frame, shop=label, **frame[["staff", "area"]].sum().round()))
    with pytest.raises(ValueError, match=r"row of X seems to be a total.*'staff' holds the sum"):
        read_table(table)
    assert read_table(table, like=read_table(frame).header).n_rows == n_rows + 1


def test_one_sign_of_a_total_gives_a_warning():
    frame = sales()
    for table in (
        with_last_row(frame, shop="Total", staff=3, area=100),
        with_last_row(frame, area=frame["area"].sum()),
        np.append(frame["area"], frame["area"].sum())[:, None],
        frame.rename(index={39: "Total"}),
    ):
        with pytest.warns(DataWarning, match="last row of X seems to be a total"):
            read_table(table)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(
    "extra", [[",people,m2"], [",-,-"], ["Which?,How many?,How large?", "q1,q2,q3"]]
)
def test_rows_of_units_or_questions_are_refused(read, extra):
    header, *rows = sales().to_csv(index=False).splitlines()
    table = read(io.StringIO("\n".join([header, *extra, *rows])))
    with pytest.raises(ValueError, match=rf"units.*'staff'.*skiprows=\[1.*{len(extra)}?\]"):
        read_table(table)
    with pytest.warns(DataWarning, match="units.*'staff'"):
        read_table(table[["shop", "staff"]])


def test_honest_first_and_last_rows_pass():
    frame = sales()
    with warnings.catch_warnings(action="error"):
        read_table(frame.assign(rooms=["many", *"123" * 13]))
        read_table(frame.assign(eclipse=np.resize(["partial", "total"], 40)))
        read_table(frame.assign(year=range(40), flag=[0] * 38 + [1, 1], claim=[0] * 37 + [1, 2, 3]))


def inspect(values, **options):
    column = read_column(pd.Series(values), "x")
    (summary,) = summarise([column], [[0.5]], None)
    inspect_column(summary, getattr(column, "values", None), is_named=True, **options)


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        (range(1, 6), [9]),
        (range(1, 6), [8]),
        (range(1, 5), [7, 8, 9]),
        (range(1, 8), [9]),
        (range(1, 6), [-1]),
        (range(1, 6), [-1, 9, 99]),
        (range(11), [-1]),
        (range(-2, 3), [9]),
        (range(2), [9]),
    ],
)
def test_codes_apart_from_a_rating_scale_are_named_until_declared(scale, codes):
    values = np.r_[np.random.default_rng(0).choice(scale, 400), np.repeat(codes, 8)]
    with pytest.warns(DataWarning, match=rf"'x'.*NaN.*special=\{codes}"):
        inspect(values)
    with warnings.catch_warnings(action="error"):
        inspect(values, special=codes)


@pytest.mark.parametrize("code", [-1000, 9999, -999, 999.9, -9, -5000])
@pytest.mark.parametrize(("n_rows", "dtype"), [(60, "f8"), (20_000, "f8"), (20_000, "f4")])
def test_a_code_outside_measurements_is_named(code, n_rows, dtype):
    values = np.random.default_rng(0).normal(170, 10, n_rows)
    values[[3, 30]] = code
    with pytest.warns(DataWarning, match=f"'x' runs from 1.* but for {code}"):
        inspect(values.astype(dtype))


def test_counts_and_measurements_are_seldom_suspected():
    random = np.random.default_rng(0)
    draws = [
        lambda n: random.poisson(random.uniform(0.3, 4), n),
        lambda n: random.negative_binomial(1, random.uniform(0.3, 0.8), n),
        lambda n: random.poisson(2, n) - random.poisson(0.3, n),
        lambda n: random.integers(-1, 2, n),
        lambda n: random.integers(0, 1000, n),
        lambda n: random.lognormal(3, 1.5, n).round(),
        lambda n: random.normal(0, 4, n).round(),
    ]
    with warnings.catch_warnings(record=True, action="always") as seen:
        for draw in draws:
            for n_rows in [30, 100, 1000] * 40:
                inspect(draw(n_rows))
    assert len(seen) <= 4  # of 840 columns


def test_a_non_answer_at_the_end_of_an_order_is_named_until_declared():
    answers = ["low", "mid", "high", "Don't know"]
    values = pd.Categorical(answers * 10, answers, ordered=True)
    with pytest.warns(DataWarning, match="'x' has \"Don't know\" in its order"):
        OptimalScalingRegressor().fit(pd.DataFrame({"x": values}), np.arange(40) % 4)
    with warnings.catch_warnings(action="error"):
        inspect(values, special=["Don't know"])
        inspect(values.as_unordered())
