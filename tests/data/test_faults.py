"""Awkward input has a defined result, and bad input an error that names the cause."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import nostra
from nostra import DataWarning, Nominal, OptimalScalingRegressor, Ordinal, Spline
from oracles import survey

X, Y = survey(200)

FITS = {
    "regressor": OptimalScalingRegressor().fit,
    "components": nostra.AdditiveComponentsRegressor().fit,
    "boosted": nostra.AdditiveComponentsRegressorCV().fit,
    "penalised": nostra.OptimalScalingRegressorCV().fit,
    "bagged": nostra.BaggedScalingRegressor().fit,
    "compare": lambda X, y, **options: nostra.compare(X, y, ["lin"], **options),
    "bootstrap": lambda X, y, **options: nostra.bootstrap(
        OptimalScalingRegressor(), X, y, **options
    ),
    "term_tests": lambda X, y, **options: nostra.term_tests(
        OptimalScalingRegressor(), X, y, **options
    ),
    "path": nostra.penalty_path,
}


def as_text(pattern, values=X["age"]):
    return X.assign(age=[pattern(value) for value in values])


BAD_INPUT = {
    "decimal commas": (
        {"X": as_text(lambda v: f"{v:.1f}".replace(".", ","))},
        "'age' holds numbers as text",
    ),
    "few decimal commas": (
        {"X": as_text(lambda v: f"{v},5", X["rating"])},
        "'age' holds numbers as text",
    ),
    "thousands": ({"X": as_text(lambda v: f"{v:.0f} 200")}, "'age' holds numbers as text"),
    "percent": ({"X": as_text(lambda v: f"{v:.0f}%")}, "'age' holds numbers as text"),
    "n/a": (
        {"X": as_text(lambda v: "n/a" if v == 5 else v, X["rating"])},
        r"'age' holds numbers as text.*n/a",
    ),
    "failed formula": (
        {"X": as_text(lambda v: "#DIV/0!" if v == 5 else v, X["rating"])},
        "'age' holds numbers as text.*#DIV/0!",
    ),
    "text dates": (
        {"X": as_text(lambda v: f"{v % 28 + 1:.0f}/03/2021")},
        "'age' holds dates as text",
    ),
    "identifier": ({"X": as_text("id{}".format)}, "'age' looks like an identifier"),
    "lists": ({"X": as_text(lambda v: [v])}, "'age' holds lists"),
    "infinity": (
        {"X": X.assign(age=X["age"].mask(X.index == 3, -np.inf))},
        "'age' contains infinity",
    ),
    "complex": ({"X": X.assign(age=1j)}, "Complex.*'age'"),
    "vast range": ({"X": X.assign(age=X["age"] * 1e300)}, "'age' spans"),
    "duplicate names": ({"X": X.rename(columns={"age": "income"})}, "duplicate.*'income'"),
    "sparse": ({"X": scipy.sparse.eye(200)}, "Sparse"),
    "one dimension": ({"X": X["age"]}, "Reshape"),
    "no rows": ({"X": X[:0], "y": Y[:0]}, "empty"),
    "lazy": ({"X": pl.from_pandas(X).lazy()}, "Collect"),
    "missing y": ({"y": Y.mask(Y > 3)}, "y is missing"),
    "infinite y": ({"y": Y.mask(Y > 3, np.inf)}, "y contains infinity"),
    "constant y": ({"y": 0 * Y}, "'y' is constant"),
    "text y": ({"y": X["region"]}, "'region'"),
    "short y": ({"y": Y[1:]}, "200 rows but y has 199"),
    "shuffled y": ({"y": Y.sort_values()}, "another order"),
    "negative weights": ({"sample_weight": Y.to_numpy()}, "negative"),
    "zero weights": ({"sample_weight": np.zeros(200)}, "all zero"),
    "missing weights": ({"sample_weight": np.full(200, np.nan)}, "sample_weight is missing"),
}


@pytest.mark.parametrize("case", BAD_INPUT)
@pytest.mark.parametrize("entry", FITS)
def test_bad_input_names_its_cause(entry, case):
    changes, message = BAD_INPUT[case]
    with pytest.raises((ValueError, TypeError), match=message):
        FITS[entry](**({"X": X, "y": Y} | changes))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"levels": {"Agee": "spline"}}, "Did you mean 'age'"),
        ({"levels": {6: "spline"}}, "not a column"),
        ({"levels": {"age": "spline", 0: "numeric"}}, "twice"),
        ({"levels": "splines"}, "must be a level"),
        ({"levels": {"age": Spline}}, "must be a level"),
        ({"levels": {"region": "ordinal"}}, "'region' holds labels with no order"),
        ({"levels": {"region": "numeric"}}, "'region' holds labels with no order"),
        ({"levels": {"region": Nominal(bins=2)}}, "only numbers can be binned"),
        ({"levels": {"region": Ordinal(order=["north", "east"])}}, "'south'"),
        ({"response": Ordinal("decreasing")}, "always rises"),
        ({"alpha": -1}, "alpha"),
        ({"alpha": np.nan}, "alpha"),
        ({"l1_ratio": 2}, "l1_ratio"),
        ({"search": "all"}, "search"),
        ({"missing": "drop"}, "missing"),
        ({"handle_unknown": None}, "handle_unknown"),
        ({"max_iter": 1.5}, "max_iter"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        OptimalScalingRegressor(**settings).fit(X, Y)


@pytest.mark.parametrize("entry", ["regressor", "components", "boosted", "penalised", "bagged"])
def test_constant_and_empty_columns_get_weight_zero(entry):
    table = X.assign(constant=3.5, word="same", empty=np.nan, nothing=None)
    model = FITS[entry](table, Y)
    assert (model.coef_[-4:] == 0).all()
    assert np.isfinite(model.transform(table)).all()
    assert_allclose(model.predict(table.assign(constant=9.0, empty=1.0)), model.predict(table))


@pytest.mark.parametrize("name", ["age", "region"])
def test_a_duplicate_column_shares_the_weight_and_has_no_independence(name):
    single = OptimalScalingRegressor().fit(X, Y)
    table = X.assign(twin=X[name])
    double = OptimalScalingRegressor().fit(table, Y)
    assert_allclose(double.predict(table), single.predict(X), atol=1e-9)
    twins = double.coef_table().loc[[name, "twin"]]
    assert_allclose(twins["weight"], single.coef_table().loc[name, "weight"] / 2)
    assert (twins["independence"] == 0).all()


def test_more_columns_than_rows_warn_unless_penalised_or_stopped():
    wide, y = np.random.default_rng(0).standard_normal((20, 40)), Y[:20]
    with pytest.warns(DataWarning, match="saturated"):
        assert OptimalScalingRegressor().fit(wide, y).r2_ == pytest.approx(1)
    assert OptimalScalingRegressor(alpha=0.2).fit(wide, y).r2_ < 0.99
    assert nostra.AdditiveComponentsRegressor("lin(1)").fit(wide, y).r2_ < 1


def test_a_new_category_warns_once_and_a_recoded_column_is_refused():
    model = nostra.AdditiveComponentsRegressor("ord(1), nom(1)").fit(X, Y)
    new = X.assign(region=X["region"].mask(X.index < 10, "west"))
    with pytest.warns(DataWarning, match=r"'region'.*'west'.*5%") as caught:
        assert (model.predict_terms(new)["region"][:10] == 0).all()
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.raises(ValueError, match=r"'region'.*recoded"):
        model.predict(X.assign(region=X["region"].str.upper()))
    with pytest.raises(ValueError, match="'west'"):
        model.set_params(handle_unknown="error").predict(new)


def test_prediction_refuses_an_absent_column_or_text_for_numbers():
    model = OptimalScalingRegressor().fit(X, Y)
    with pytest.raises(ValueError, match=r"lacks.*'age'.*Did you mean 'Age '"):
        model.predict(X.rename(columns={"age": "Age "}))
    with pytest.raises(ValueError, match="'age' should hold numbers"):
        model.predict(X.assign(age="3,5"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (X["region"].mask(X.index == 0, "North "), "'North ', 'north'"),
        *((X["rating"].mask(X.index < 3, code), f"but for {code}") for code in (99, 999, -9)),
        (np.random.default_rng(0).permutation(200) + 1, "counts the rows"),
    ],
)
def test_suspect_columns_warn(values, message):
    with pytest.warns(DataWarning, match=f"'suspect'.*{message}"):
        OptimalScalingRegressor().fit(X.assign(suspect=values), Y)


def test_an_explicit_nominal_level_is_obeyed():
    table = pd.DataFrame({"code": [f"{k % 120},5" for k in range(200)]})
    model = OptimalScalingRegressor({"code": Nominal()}).fit(table, Y)
    assert_allclose(model.predict(table), Y.groupby(table["code"]).transform("mean"))


def test_real_labels_are_not_taken_for_numbers():
    labels = np.array([["1-2", "3-5", "6+"], ["1", "2", "more"], ["<5", "5 to 9", "n/a"]])
    table = pd.DataFrame(labels.T[np.random.default_rng(0).integers(0, 3, 200)])
    assert set(OptimalScalingRegressor().fit(table, Y).levels_.values()) == {Nominal()}


CLEAN = (
    X.drop(columns="grade")
    .assign(day=pd.to_datetime(X["age"].round() * 9, unit="D"), y=Y)
    .round({"age": 3, "income": 3, "y": 3})
)


def every_fifth(name, change):
    return CLEAN.assign(**{name: CLEAN[name].astype(str).mask(CLEAN.index % 5 == 0, change)})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.to_csv(index=False), "'day' holds dates"),
        (CLEAN.drop(columns="day").to_csv(index=False, decimal=","), "'y'"),
        (CLEAN.drop(columns="day").to_csv(), "'Unnamed: 0' counts"),
        (CLEAN.drop(columns="day").to_csv(index=False) + ",,,,,\n", "y is missing"),
        (
            every_fifth("region", lambda s: s + " ").drop(columns="day").to_csv(index=False),
            "'region' has labels",
        ),
        (
            every_fifth("region", lambda s: s.str.upper()).drop(columns="day").to_csv(index=False),
            "'region' has labels",
        ),
        (every_fifth("age", " ").drop(columns="day").to_csv(index=False), "'age' holds numbers"),
        (
            every_fifth("age", lambda s: s + " yr").drop(columns="day").to_csv(index=False),
            "'age' holds numbers",
        ),
    ],
    ids=range(8),
)
def test_files_as_people_save_them_never_give_a_silently_different_fit(text, message):
    table = pd.read_csv(io.StringIO(text))
    with pytest.raises((ValueError, DataWarning), match=message):
        OptimalScalingRegressor().fit(table.drop(columns="y"), table["y"])


def test_whole_weights_do_not_hide_an_identifier():
    with pytest.raises(ValueError, match=r"'id'.*identifier"):
        OptimalScalingRegressor().fit(X.assign(id=[f"r{i}" for i in X.index]), Y, np.full(200, 900))


def test_a_row_counter_is_noticed_when_some_rows_are_left_out():
    with pytest.warns(DataWarning, match="'row' counts the rows"):
        OptimalScalingRegressor().fit(X.assign(row=X.index), Y, X.index % 3)


@pytest.mark.parametrize(
    "twin",
    [
        "cafe\u0301 noir",
        "caf\xe9  noir",
        "caf\xe9 noir.",
        "\ufeffcaf\xe9 noir",
        "\uff43af\xe9 noir",
    ],
)
def test_labels_that_only_look_the_same_are_named(twin):
    drink = np.resize(["caf\xe9 noir", "tea", twin], len(Y))
    with pytest.warns(DataWarning, match="'drink'.*differ only"):
        OptimalScalingRegressor().fit(X.assign(drink=drink), Y)
