"""SPSS files arrive as they were declared, or are refused with a pointer to the right reader."""

import datetime
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nostra import (
    DataWarning,
    Nominal,
    Numeric,
    OptimalScalingRegressor,
    Ordinal,
    levels_from_spss,
    read_spss,
)
from nostra.data.table import Header, read_table

AGREEMENT = {1: "never", 2: "rarely", 3: "at times", 4: "often", 5: "always"}


@pytest.fixture
def save(tmp_path):
    """Write a variable x, and any others, to a new file."""

    def write(x, measure="unknown", labels=None, missing=None, others=None, **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.sav"
        pyreadstat.write_sav(
            pd.DataFrame({"x": x} | (others or {})),
            path,
            variable_measure={"x": measure},
            variable_value_labels={"x": labels} if labels else None,
            missing_ranges={"x": missing} if missing else None,
            **options,
        )
        return path

    return write


@pytest.mark.parametrize(
    ("codes", "measure", "labels", "categories"),
    [
        ([5, 1, 2], "ordinal", AGREEMENT, list(AGREEMENT.values())),
        ([5, 1, 2], "nominal", AGREEMENT, list(AGREEMENT.values())),
        ([5, 1, 2], "unknown", AGREEMENT, list(AGREEMENT.values())),
        (
            [4, 1, 2],
            "ordinal",
            {1: "no", 2: ".", 3: ".", 4: "yes"},
            ["no", ". (2)", ". (3)", "yes"],
        ),
        ([4, 1, 2], "ordinal", {1: "no", 4: "yes"}, ["no", "2", "3", "yes"]),
        ([3, 1, 2], "ordinal", {1: "2"}, ["2", "2 (2)", "3"]),
        ([4, 1, 2], "ordinal", None, [1, 2, 3, 4]),
        ([30, 1, 2.5], "nominal", None, [1, 2.5, 30]),
        (["m", "f", "f"], "nominal", {"f": "woman", "m": "man"}, ["woman", "man"]),
        (["10", "1", "2"], "ordinal", None, ["1", "2", "10"]),
    ],
)
def test_categories_stand_in_the_order_of_their_codes(save, codes, measure, labels, categories):
    x = read_spss(save(codes, measure, labels))["x"]
    assert x.cat.categories.tolist() == categories
    assert x.cat.ordered == (measure == "ordinal")
    assert x[:2].tolist() == [categories[-1], categories[0]]


@pytest.mark.parametrize(
    ("codes", "measure", "labels"),
    [
        ([0, 1200, 3400.5], "scale", {0: "none"}),
        ([1, 2, 5], "scale", AGREEMENT),
        ([0] * 99 + [12, 34, 56], "unknown", {0: "none", 56: "or more"}),
        (range(11), "unknown", {0: "left", 10: "right"}),
        ([1, 2, 3], "unknown", None),
    ],
)
def test_amounts_stay_numbers_whatever_their_labels(save, codes, measure, labels):
    x = read_spss(save(codes, measure, labels))["x"]
    assert x.dtype == float
    assert_array_equal(x, codes)


def test_user_missing_values_are_missing_unless_kept(save):
    labels = AGREEMENT | {8: "don't know", -1: "refused"}
    path = save([1, 8, 9, -1, np.nan], "ordinal", labels, [{"lo": 8, "hi": np.inf}, -1])
    assert read_spss(path)["x"].cat.codes.tolist() == [0, -1, -1, -1, -1]
    assert read_spss(path)["x"].cat.categories.tolist() == list(AGREEMENT.values())
    for keep in (True, ["x"]):
        kept = read_spss(path, keep_missing=keep)
        assert kept["x"][:4].tolist() == ["never", "don't know", "9", "refused"]
        assert kept.attrs["kept_missing"] == {"x": ["refused", "don't know", "9"]}
    amounts = read_spss(path, measures={"x": "scale"}, keep_missing=True)
    assert_array_equal(amounts["x"], [1, 8, 9, -1, np.nan])
    assert amounts.attrs["kept_missing"] == {"x": [-1, 8, 9]}


def test_blank_and_user_missing_strings_are_missing(save):
    path = save(["a", "", "NA", "b"], missing=["NA"])
    for measures in ({}, {"x": "nominal"}):
        assert read_spss(path, measures=measures)["x"].isna().tolist() == [False, True, True, False]
    assert read_spss(save(["", ""], "ordinal"))["x"].isna().all()
    assert read_spss(save([np.nan, np.nan], "ordinal"))["x"].isna().all()


@pytest.mark.parametrize(("code", "label"), [(6, "Don't know"), (9, "weiß nicht"), (99, "refused")])
@pytest.mark.parametrize("measure", ["ordinal", "scale"])
def test_a_non_answer_that_was_not_declared_is_named(save, measure, code, label):
    codes = np.resize([1, 2, 3, 4, 5, code], 120)
    path = save(codes, measure, AGREEMENT | {code: label})
    with pytest.warns(DataWarning, match=f"'x'.*{label}.*missing="):
        assert read_spss(path)["x"].notna().all()
    for missing in ([label], {"x": [code]}, {"x": code}):
        assert_array_equal(read_spss(path, missing=missing)["x"].isna(), codes == code)
    with pytest.raises(ValueError, match=r"'x'.*nostra.read_spss"):
        levels_from_spss(pd.read_spss(path))


@pytest.mark.parametrize(
    ("codes", "measure", "labels"),
    [
        ([1, 2, 9], "nominal", {1: "yes", 2: "no", 9: "refused"}),
        ([1, 2, 3], "ordinal", {1: "no", 2: "don't know", 3: "yes"}),
        ([1, 2, 3, 4, 8], "ordinal", dict(enumerate("abcdefgh", 1))),
    ],
    ids=["a category", "a midpoint", "answers that nobody gave"],
)
def test_honest_codes_are_not_suspected(save, codes, measure, labels):
    with warnings.catch_warnings(action="error"):
        assert read_spss(save(np.resize(codes, 300), measure, labels))["x"].notna().all()


@pytest.mark.parametrize(
    "display", ["DATE11", "ADATE10", "EDATE10", "SDATE10", "JDATE7", "MOYR8", "QYR8", "DATETIME20"]
)
def test_dates_arrive_as_dates(save, display):
    days = [datetime.datetime(1600, 1, 1), datetime.datetime(2021, 4, 1)]
    seconds = [(day - datetime.datetime(1582, 10, 14)).total_seconds() for day in days]
    path = save([*seconds, 0, np.nan], "nominal", missing=[0], variable_format={"x": display})
    assert read_spss(path)["x"].tolist() == [*days, pd.NaT, pd.NaT]


@pytest.mark.parametrize("display", ["TIME11.2", "DTIME14.2"])
def test_times_are_durations_that_may_pass_a_day(save, display):
    x = read_spss(save([90.25, 36 * 3600], variable_format={"x": display}))["x"]
    assert x.dt.total_seconds().tolist() == [90.25, 36 * 3600]


def test_variable_labels_and_chosen_columns(save):
    path = save([1, 2], "ordinal", {1: "no"}, others={"y": [3, 4]}, column_labels={"x": "Trust?"})
    frame = read_spss(path, columns=["y", "x"])
    assert frame.columns.tolist() == ["y", "x"]
    assert frame[["x"]].attrs["column_names_to_labels"]["x"] == "Trust?"
    assert pl.from_pandas(frame)["x"].to_list() == ["no", "2"]


def test_mistakes_are_named(save, tmp_path, monkeypatch):
    path = save([1, 2], others={"income": [3, 4]})
    for options in ("columns", "measures", "missing", "keep_missing"):
        with pytest.raises(ValueError, match=f"{options} names 'Income'"):
            read_spss(path, **{options: {"Income": "scale"}})
    with pytest.raises(ValueError, match="'ordinal'"):
        read_spss(path, measures={"x": "ordered"})
    (tmp_path / "text.sav").write_text("x,y\n" * 100)
    with pytest.raises(ValueError, match=r"text.sav as an SPSS file"):
        read_spss(tmp_path / "text.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(ImportError, match=r"nostra\[spss\]"):
        read_spss(path)


@pytest.mark.parametrize("labels", [None, {1: "no", 7: "yes"}, dict.fromkeys(range(1, 8), ".")])
def test_automatic_levels_are_right_and_carry_over_to_a_second_wave(save, labels):
    first, second = np.resize([1, 2, 3, 5, 6, 7], 60), np.array([7, 4, 2])
    model = OptimalScalingRegressor().fit(read_spss(save(first, "ordinal", labels)), 10 * first)
    assert model.levels_["x"] == Ordinal()
    assert_allclose(model.predict(read_spss(save(second, "ordinal", labels))), [70, 40, 20])
    jobs = np.resize(np.arange(30), 300)
    frame = read_spss(save(jobs, "nominal"))
    assert OptimalScalingRegressor().fit(frame, jobs % 7).levels_["x"] == Nominal()


@pytest.mark.parametrize("read", [read_spss, pd.read_spss])
@pytest.mark.parametrize("declare", [levels_from_spss, lambda frame: "auto"])
def test_a_scale_variable_with_one_label_is_numeric_in_every_wave(save, read, declare):
    income = np.r_[0, 0, np.random.default_rng(0).uniform(1e3, 9e4, 98).round()]
    frame = read(save(income, "scale", {0: "none"}))
    model = OptimalScalingRegressor(declare(frame)).fit(frame, income / 1e3)
    for wave in ([0, 5e4, 2e3], [0, 0]):
        predicted = model.predict(read(save(wave, "scale", {0: "none"})))
        assert_allclose(predicted, np.divide(wave, 1e3), atol=1e-6)


def test_an_unlabelled_code_apart_from_an_ordinal_scale_is_named(save):
    with pytest.warns(DataWarning, match=r"'x', \[9"):
        read_spss(save(np.resize([1, 2, 3, 4, 5, 9], 120), "ordinal"))


def test_a_model_without_kinds_gets_the_labels_that_it_was_fitted_on(save):
    frame = pd.read_spss(save([0, 5], "scale", {0: "none"}))
    assert "none" in read_table(frame, Header(["x"], named=True)).columns[0].categories


def test_categories_that_the_user_made_are_not_decoded(save):
    frame = pd.read_spss(save(np.arange(40.0), "scale", {0: "none"}))
    frame["x"] = pd.Categorical(np.resize(["young", "old"], 40))
    assert OptimalScalingRegressor().fit(frame, np.arange(40) % 2).levels_["x"] == Nominal()


@pytest.mark.parametrize("measure", ["nominal", "ordinal", "scale"])
def test_levels_from_spss_refuses_codes_that_pandas_merged(save, measure):
    path = save([1, 2, 3, 4], measure, {1: "no", 2: ".", 3: ".", 4: "yes"})
    with pytest.raises(ValueError, match=r"'x'.*nostra.read_spss"):
        levels_from_spss(pd.read_spss(path))
    expected = {"nominal": Nominal(), "ordinal": Ordinal(), "scale": Numeric()}
    assert levels_from_spss(read_spss(path)) == {"x": expected[measure]}
