"""The SQL of every kind of model gives what `predict` gives, in real engines."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from numpy.testing import assert_allclose, assert_array_equal

import nostra

pytestmark = pytest.mark.filterwarnings("ignore::nostra.DataWarning")

ODD = 'the "owner\'s" `car`; --'
LEVELS = {
    "score": nostra.Ordinal(special=[9]),
    "age": nostra.Spline(special=[-1]),
    "hour": nostra.PeriodicSpline(24),
    "seen": nostra.PeriodicSpline("week"),
    "size": nostra.Nominal(bins=4),
}
PAIRS = [(ODD, "age"), ("age", "score"), ("flag", "score"), ("size", "day"), ("grade", "rate")]


def rows(n, seed, stretch=1):
    random = np.random.default_rng(seed)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 1e11, n), "ms")
    X = pd.DataFrame(
        {
            ODD: random.choice(["it's", 'a "b"', "c\\", "Zürich\n%s ?", None], n),
            "age": np.where(random.random(n) < 0.1, -1, random.uniform(18, 80 * stretch, n)),
            "score": random.choice([1, 2, 3, 5, 9, np.nan], n),
            "hour": random.uniform(-30, 50, n),
            "day": times.floor("D"),
            "seen": times[::-1],
            "size": random.exponential(1e-6, n),
            "flag": random.random(n) < 0.5,
            "rate": random.choice([0.1, 0.2, 0.7], n),
            "grade": pd.Categorical(random.choice([*"abd"], n), [*"abcd"], ordered=True),
        }
    )
    for name in ["age", "day"]:
        X[name] = X[name].mask(random.random(n) < 0.05)
    return X


X = rows(900, 0)
NEW = rows(120, 1, stretch=2)
NEW.loc[:5, ODD], NEW.loc[4:9, "score"], NEW.loc[8:12, "hour"] = "new", 4, np.nan
NEW.loc[11:15, "grade"], NEW.loc[14:18, "rate"] = "c", 0.3
NEW = pd.concat([NEW, X[:60]], ignore_index=True)
Y = X["age"].fillna(0) / 30 + X["flag"] + np.sin(X["hour"] * np.pi / 12)
Y += np.random.default_rng(2).normal(size=len(X))
CLASSES = pd.qcut(Y, 3, labels=["low", "it's mid", "high"])
COUNTS = np.random.default_rng(3).poisson(np.exp(Y / 3))


def run(expression, dialect, frame):
    query = f"SELECT {expression} FROM t"
    if dialect == "duckdb":
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.from_df(frame).create("t")
            return [value for (value,) in connection.execute(query).fetchall()]
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql("t", connection, index=False)
        return [value for (value,) in connection.execute(query)]


def check(model, frame, dialects=("duckdb", "sqlite")):
    expected = model.predict(frame)
    for dialect in dialects:
        found = run(nostra.to_sql(model, dialect), dialect, frame)
        if expected.dtype.kind == "f":
            assert_allclose(found, expected, rtol=1e-8, atol=1e-8)
        else:
            assert_array_equal(found, expected)
        if hasattr(model, "predict_proba"):
            for k in (0, -1):
                sql = nostra.to_sql(model, dialect, probability_of=model.classes_[k])
                assert_allclose(run(sql, dialect, frame), model.predict_proba(frame)[:, k], 0, 1e-8)


SETTINGS = {"levels": LEVELS, "handle_unknown": "ignore"}
MODELS = {
    "pairs": (nostra.OptimalScalingRegressor(**SETTINGS, interactions=PAIRS), Y),
    "mode": (nostra.OptimalScalingRegressor(**SETTINGS, missing="mode"), Y),
    "transformed": (nostra.OptimalScalingRegressor(**SETTINGS, response="spline"), Y),
    "labels": (nostra.OptimalScalingRegressor(**SETTINGS, response="ordinal"), CLASSES),
    "boosted": (nostra.AdditiveComponentsRegressorCV(handle_unknown="ignore"), Y),
    "boosted pairs": (
        nostra.AdditiveComponentsClassifierCV(
            interactions=[(ODD, "age"), ("day", "hour")], handle_unknown="ignore"
        ),
        Y + X["hour"] * (X["day"] > "2021-06") / 9 > 2,
    ),
    "bagged": (nostra.BaggedScalingRegressor(nostra.OptimalScalingRegressor(**SETTINGS), 3), Y),
    "poisson": (nostra.OptimalScalingGLM(**SETTINGS), COUNTS),
    "binary": (nostra.OptimalScalingLogit(**SETTINGS), Y > 2),
    "multinomial": (nostra.OptimalScalingLogit(**SETTINGS), CLASSES),
    "cumulative": (nostra.OptimalScalingLogit(**SETTINGS, response="ordinal"), CLASSES),
    "discriminant": (nostra.OptimalScalingClassifier(**SETTINGS), CLASSES),
    "two discriminated": (nostra.OptimalScalingClassifier(**SETTINGS), (Y > 2) * 5),
}


@pytest.mark.parametrize("name", MODELS)
def test_sql_matches_predict(name):
    model, y = MODELS[name]
    check(model.fit(X, y), NEW)


def test_postgres_is_given_one_expression_of_the_models_columns():
    model = nostra.OptimalScalingLogit(**SETTINGS).fit(X, CLASSES)
    (tree,) = sqlglot.parse(nostra.to_sql(model, "postgres", table="t"), read="postgres")
    assert {own.name for own in tree.find_all(sqlglot.exp.Column) if own.table == "t"} == {*X}


def test_long_curves_and_wide_tables_stay_within_the_engines_depth():
    x = np.random.default_rng(0).uniform(size=(1500, 1))
    steps = nostra.OptimalScalingRegressor("ordinal").fit(x, x[:, 0] ** 2)
    assert len(steps.transformations_[0].knots) == 1500
    check(steps, pd.DataFrame(x[:50] + 1e-4, columns=["x0"]))
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 1100))).add_prefix("v")
    check(
        nostra.OptimalScalingRegressor("numeric", alpha=9, l1_ratio=0).fit(wide, wide["v0"]), wide
    )


def test_single_precision_and_long_codes_match_their_categories():
    frame = pd.DataFrame({"rate": [0.1, 0.2, 0.7] * 20, "code": [2**60, 2**60 + 1] * 30})
    model = nostra.OptimalScalingRegressor().fit(frame, np.arange(60) % 6)
    check(model, frame.astype({"rate": "float32"}))


def test_exposure_multiplies_a_rate():
    model = nostra.OptimalScalingGLM().fit(X[["hour"]], COUNTS, exposure=X["rate"])
    for dialect in ("duckdb", "sqlite"):
        found = run(nostra.to_sql(model, dialect, exposure="rate", table="t"), dialect, X)
        assert_allclose(found, model.predict(X, X["rate"]))


def test_mistakes_are_named():
    model = nostra.OptimalScalingLogit().fit(X[["hour"]], CLASSES)
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        run(nostra.to_sql(model, "sqlite"), "sqlite", X[["age"]])
    for wrong in [{"dialect": "excel"}, {"probability_of": "top"}, {"exposure": "rate"}]:
        with pytest.raises(ValueError, match=next(iter(wrong))):
            nostra.to_sql(model, **wrong)
    with pytest.raises(TypeError, match="regressor or classifier"):
        nostra.to_sql(nostra.OptimalScalingPCA())


def rate(table, row):
    """A row's score, worked out from the rating table as its description says."""
    score = table["effect"].iloc[0]
    for name, lines in table[1:].groupby("term"):
        if (lines["kind"] == "cell").all():
            a, b = ("(missing)" if pd.isna(row[own]) else row[own] for own in name.split(":"))
            score += lines["effect"][(lines["category"] == a) & (lines["category_2"] == b)].sum()
            continue
        x, pieces = "(missing)" if pd.isna(row[name]) else row[name], lines.query("kind == 'piece'")
        if (found := lines["category"] == x).any() or pieces.empty:
            score += lines["effect"][found].sum()
            continue
        if pd.notna(period := pieces["period"].iloc[0]):
            x = (x - pd.Timestamp(0) if isinstance(x, pd.Timestamp) else x) % period
        (piece,) = (p for _, p in pieces.iterrows() if not (x < p["from"] or x >= p["to"]))
        t = x - piece["origin"]
        t = t.total_seconds() if isinstance(t, pd.Timedelta) else t
        score += np.polyval(piece[["c3", "c2", "c1", "effect"]].astype(float), t)
    return score


def test_the_rating_table_holds_the_whole_model():
    model = nostra.OptimalScalingGLM(**SETTINGS, interactions=[("flag", ODD)]).fit(X, COUNTS)
    table = model.rating_table()
    assert_allclose(
        [rate(table, row) for _, row in NEW[:16].iterrows()], np.log(model.predict(NEW[:16]))
    )
    assert_allclose(table["factor"], np.exp(table["effect"]))
    assert table.query("term == 'score'")["count"].sum() == len(X)


def test_the_rating_table_has_each_class_and_threshold():
    nominal = nostra.OptimalScalingLogit().fit(X[["flag"]], CLASSES)
    lines = nominal.rating_table().query("category == True or kind == 'intercept'")
    scores = lines.groupby("output")["effect"].sum()[nominal.classes_]
    assert_allclose(scores, nominal.decision_function(X[X["flag"]])[0])
    ordinal = nostra.OptimalScalingLogit(response="ordinal").fit(X[["flag"]], CLASSES)
    assert_allclose(ordinal.rating_table()["effect"][-2:], -ordinal.thresholds_)
