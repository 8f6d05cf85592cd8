"""Every form of the same table gives the same fit, at every entry point."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import nostra
from nostra import OptimalScalingRegressor, Ordinal
from oracles import correlated, survey

X, Y = survey(200, gaps=True)
GRADES = list(X["grade"].cat.categories)

ENTRY_POINTS = {
    "regressor": lambda X, y: OptimalScalingRegressor().fit(X, y).predict(X),
    "components": lambda X, y: (
        nostra.AdditiveComponentsRegressor("ord(1), nom(4)").fit(X, y).predict(X)
    ),
    "boosted": lambda X, y: nostra.AdditiveComponentsRegressorCV(cv=3).fit(X, y).predict(X),
    "penalised": lambda X, y: nostra.OptimalScalingRegressorCV(alphas=4, cv=3).fit(X, y).predict(X),
    "bagged": lambda X, y: (
        nostra.BaggedScalingRegressor(None, 3, random_state=0).fit(X, y).predict(X)
    ),
    "classifier": lambda X, y: (
        nostra.OptimalScalingClassifier().fit(X, np.asarray(y) > 0).predict_proba(X)
    ),
    "compare": lambda X, y: nostra.compare(X, y, {"a": "ord", "b": OptimalScalingRegressor()}, 3),
    "bootstrap": lambda X, y: nostra.bootstrap(
        OptimalScalingRegressor(), X, y, 3, random_state=0
    ).table(),
    "term_tests": lambda X, y: nostra.term_tests(OptimalScalingRegressor(), X, y, 3)[
        ["r2_loss", "p_value"]
    ],
    "path": lambda X, y: nostra.penalty_path(X, y, alphas=4).coefs,
}


def with_objects(missing):
    objects = X.drop(columns="grade").astype(object)
    return objects.where(objects.notna(), missing).assign(grade=X["grade"])[X.columns]


def in_chunks(table):
    return pa.concat_tables([table[:90], table[90:]])


FORMS = {
    "nullable": lambda: X.convert_dtypes(),
    "arrow dtypes": lambda: pa.Table.from_pandas(X).to_pandas(types_mapper=pd.ArrowDtype),
    "arrow": lambda: in_chunks(pa.Table.from_pandas(X)),
    "polars": lambda: pl.from_pandas(X).cast({"grade": pl.Enum(GRADES)}),
    "polars categorical": lambda: pl.from_pandas(X).cast(
        {"grade": pl.Enum(GRADES), "region": pl.Categorical}
    ),
    "None": lambda: with_objects(None),
    "NA": lambda: with_objects(pd.NA),
    "NaT": lambda: with_objects(pd.NaT),
    "decimals": lambda: X.assign(income=X["income"].map(decimal.Decimal)),
    "any index": lambda: X.set_axis(["same"] * len(X)),
    "other script": lambda: X.assign(
        region=X["region"].map({"north": "北", "east": "восток", "south": "🌞"})
    ),
    "codes": lambda: X.assign(
        region=X["region"].map({"north": 0, "east": -4, "south": 17}), member=X["member"] * 1
    ),
    "unused categories": lambda: X.assign(
        region=pd.Categorical(X["region"], ["south", "none", "north", "east"]),
        grade=X["grade"].cat.set_categories(["none", "low", "mid", "between", "high", "top"]),
    ),
    "tiny and huge": lambda: X.assign(age=X["age"] * 1e-9, income=X["income"] * 1e9),
    "shifted": lambda: X.assign(age=X["age"] + 1e9),
    "dates": lambda: X.assign(
        age=pd.to_datetime(X["age"] * 1e16, utc=True), income=pd.to_timedelta(X["income"], "D")
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("entry", ENTRY_POINTS)
def test_each_form_gives_the_clean_result(entry, form):
    if form == "codes" and entry in ("boosted", "components", "compare"):
        pytest.skip("these read numbers as ordered unless told otherwise")
    run = ENTRY_POINTS[entry]
    assert_allclose(run(FORMS[form](), Y.to_numpy()), run(X, Y), atol=1e-5)


@pytest.mark.parametrize("n_rows", [50, 6000])
def test_any_layout_of_an_array_gives_the_same_fit_and_is_left_unchanged(tmp_path, n_rows):
    random = np.random.default_rng(0)
    clean, y = (100 * correlated(random, n_rows, 3) + 900).round(), random.standard_normal(n_rows)
    np.save(tmp_path / "X.npy", clean)
    unaligned = np.frombuffer(b"\0" + clean.tobytes(), offset=1).reshape(clean.shape)
    forms = [
        np.asfortranarray(clean),
        clean.repeat(2, axis=1)[:, ::2],
        clean[::-1].copy()[::-1],
        unaligned,
    ]
    forms += [
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        clean.tolist(),
        pl.DataFrame(clean),
        pd.DataFrame(clean),
    ]
    forms += [clean.astype(kind) for kind in ["f4", "i8", "i2", "u4", ">f8", object]]
    expected = OptimalScalingRegressor().fit(clean, y).predict(clean)
    for form in forms:
        assert_allclose(OptimalScalingRegressor().fit(form, y).predict(form), expected, atol=1e-12)
        assert_allclose(np.asarray(form, dtype=float), clean)


def test_masked_values_are_missing():
    values = X[["age", "income"]].to_numpy()
    masked = np.ma.array(np.nan_to_num(values, nan=1e6), mask=np.isnan(values))
    assert_allclose(*(OptimalScalingRegressor().fit(form, Y).coef_ for form in (values, masked)))


def test_the_response_may_be_any_kind_of_column():
    expected = OptimalScalingRegressor().fit(X, Y).predict(X)
    forms = [
        Y.to_frame(),
        Y.tolist(),
        Y.astype(object),
        pl.from_pandas(Y),
        pl.DataFrame({"y": Y}),
        pa.chunked_array([Y]),
        pa.array(Y),
    ]
    for form in forms:
        assert_allclose(OptimalScalingRegressor().fit(X, form).predict(X), expected)


@pytest.mark.parametrize("form", ["polars", "arrow", "None", "nullable", "unused categories"])
def test_prediction_takes_another_form_column_order_or_batch(form):
    model = OptimalScalingRegressor().fit(X, Y)
    expected, table = model.predict(X), FORMS[form]()
    names = list(X.columns[::-1])
    assert_allclose(
        model.predict(table.select(names) if form == "arrow" else table[names]), expected
    )
    for start in range(0, 40, 3):
        assert_allclose(model.predict(table[start : start + 1]), expected[start])


def test_dates_count_alike_in_every_unit_and_library():
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in 9 * X["age"].fillna(0)]
    clean = pd.DataFrame({"day": pd.to_datetime(days)})
    model = OptimalScalingRegressor().fit(clean, Y)
    forms = [
        clean.astype("datetime64[ms]"),
        pd.DataFrame({"day": days}),
        pl.DataFrame({"day": days}),
        pa.table({"day": days}),
    ]
    for form in [*forms, forms[-1].to_pandas(types_mapper=pd.ArrowDtype), clean.to_numpy()]:
        assert_allclose(model.predict(form), model.predict(clean))


def test_large_integer_codes_stay_distinct():
    codes = X["rating"].fillna(0).astype("int64")
    large = (codes + 2**60).to_frame()
    assert_allclose(
        *(OptimalScalingRegressor().fit(t, Y).predict(t) for t in (codes.to_frame(), large))
    )


@given(st.integers(0, 10**6), st.sampled_from(["auto", "numeric", "monotone", Ordinal(bins=5)]))
def test_relabelling_rescaling_and_reordering_change_nothing(seed, level):
    random = np.random.default_rng(seed)
    table, y = survey(120, seed, gaps=True)
    names = dict(zip(["north", "east", "south"], random.permutation(list("abc")), strict=True))
    changed = table.assign(
        age=table["age"] * 10 ** random.uniform(-9, 9), region=table["region"].map(names)
    )
    rows, columns = random.permutation(len(y)), random.permutation(table.columns)
    first = OptimalScalingRegressor(level).fit(table, y)
    second = OptimalScalingRegressor(level).fit(changed.loc[rows, columns], 7 * y[rows])
    assert_allclose(7 * first.predict(table), second.predict(changed), atol=1e-7)


@given(
    st.integers(0, 10**6),
    st.sampled_from(["ordinal", "monotone", nostra.MonotoneSpline(4, 6), Ordinal(bins=9)]),
    st.sampled_from([1, 0.02]),
)
def test_a_monotone_curve_never_falls_between_or_beyond_the_data(seed, level, precision):
    random = np.random.default_rng(seed)
    table = np.round(random.standard_t(3, (90, 2)) / precision) * precision + 0.5
    y = np.sin(table).sum(axis=1) + random.standard_normal(90)
    model = OptimalScalingRegressor(level).fit(table, y)
    grid = np.linspace(table.min() - 5, table.max() + 5, 3000)
    assert np.diff(model.transform(np.c_[grid, grid]), axis=0).min() > -1e-12


def test_nulls_inside_an_arrow_dictionary_and_very_wide_integers_are_read():
    text = pa.array(X["region"])
    expected = OptimalScalingRegressor().fit(X[["region"]], Y).r2_
    encoded = pa.table({"region": text.dictionary_encode(null_encoding="encode")})
    assert OptimalScalingRegressor().fit(encoded, Y).r2_ == pytest.approx(expected)
    ratings = pl.from_pandas(X[["rating"]])
    wide, plain = (OptimalScalingRegressor().fit(t, Y) for t in (ratings.cast(pl.Int128), ratings))
    assert wide.r2_ == pytest.approx(plain.r2_)


@pytest.mark.parametrize("stray", [3, 2.5, 500, -1e-20, np.nan])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_long_column_of_codes_with_one_stray_value_is_counted_exactly(stray, weighted):
    random = np.random.default_rng(0)
    x, y = 1.0 * random.integers(-2, 5, 3001), random.standard_normal(3001)
    x[::97], x[2000] = np.nan, stray
    weights = random.integers(1, 4, 3001) if weighted else np.ones(3001)
    model = OptimalScalingRegressor("nominal", weight_type="frequency")
    model.fit(x[:, None], y, weights if weighted else None)
    sums = pd.DataFrame({"w": weights, "wy": weights * y}).groupby(x, dropna=False)
    assert_allclose(model.transformations_[0].table()["count"], sums.sum()["w"])
    totals = sums.transform("sum")
    assert_allclose(model.predict(x[:, None]), totals["wy"] / totals["w"], atol=1e-10)
