"""Stated pairs, against statsmodels and through everything that takes a model."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy.stats import chi2
from statsmodels.genmod import families

import nostra
from nostra import (
    MonotoneSpline,
    Numeric,
    OptimalScalingGLM,
    OptimalScalingLogit,
    OptimalScalingRegressor,
    Ordinal,
    PeriodicSpline,
    Spline,
)

LINES = {"age": Numeric(), "pay": Numeric()}
PAIRS = [("sex", "region"), ("age", "region"), ("region", "age"), ("age", "pay")]
ADDITIVE = "y ~ age + pay + sex + region"


def people(n=600, seed=0):
    random = np.random.default_rng(seed)
    region = random.choice(list("nesw"), n, p=[0.4, 0.3, 0.2, 0.1])
    sex = np.where(random.random(n) < np.where(region == "n", 0.7, 0.4), "f", "m")
    age = random.uniform(18, 80, n) + 6 * (sex == "f")
    X = pd.DataFrame({"age": age, "pay": age * random.lognormal(6, 0.4, n), "sex": sex})
    score = (age - 50) / 30 * (1 - 0.8 * (sex == "m")) + 0.4 * (region == "e") * (sex == "f")
    return X.assign(region=region), score, random


@pytest.fixture(scope="module")
def table():
    X, score, random = people()
    return X, score + random.normal(size=len(X))


@pytest.mark.parametrize("pair", PAIRS)
def test_the_fit_and_its_f_test_are_the_textbook_ones(table, pair):
    X, y = table
    model = OptimalScalingRegressor(LINES, interactions=[pair]).fit(X, y)
    name = ":".join(pair)
    small, full = (smf.ols(f, X.assign(y=y)).fit() for f in [ADDITIVE, f"{ADDITIVE} + {name}"])
    beyond = X.assign(age=3 * X.age - 100)
    assert_allclose(model.predict(beyond), full.predict(beyond), atol=1e-5)
    _, p_value, df = full.compare_f_test(small)
    row = nostra.term_tests(model, X, y).loc[name]
    assert (row["df"], row["test"]) == (df, "F")
    assert_allclose(row["p_value"], p_value, rtol=1e-5)
    assert_allclose(model.adjusted_r2_, full.rsquared_adj, rtol=1e-6)
    # A pure pair leaves the terms of its own two columns as they are in a model of only those.
    own = X[list(pair)]
    levels = {name: LINES[name] for name in pair if name in LINES}
    with_it, without = (
        OptimalScalingRegressor(levels, interactions=pairs).fit(own, y) for pairs in ([pair], None)
    )
    assert_allclose(with_it.predict_terms(own)[list(pair)], without.predict_terms(own), atol=1e-6)


@pytest.mark.parametrize("pair", PAIRS[:2])
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_likelihoods_match_statsmodels(pair, family):
    X, score, random = people(1500)
    settings = {"levels": LINES, "shrinkage": 0, "interactions": [pair]}
    if family == "poisson":
        # The likelihood ratio is an oracle only if the counts are Poisson about the full model.
        east = X.region == "e"
        by_age = (X.age - 50) / 30
        score = 0.6 * by_age + 0.15 * east * (by_age if "age" in pair else X.sex == "f")
        y, model, law = random.poisson(np.exp(score)), OptimalScalingGLM(**settings), "Poisson"
    else:
        y = 1 * (score + random.logistic(size=len(X)) > 0)
        model, law = OptimalScalingLogit(**settings), "Binomial"
    name, data = ":".join(pair), X.assign(y=y)
    full = smf.glm(f"{ADDITIVE} + {name}", data, family=getattr(families, law)()).fit()
    assert_allclose(model.fit(X, y).deviance_, full.deviance, rtol=1e-8)
    scores = model.predict_terms(X).sum(axis=1) + model.intercept_
    assert_allclose(scores, full.predict(which="linear"), atol=1e-5)
    row, small = (
        nostra.term_tests(model, X, y, random_state=0).loc[name],
        smf.glm(ADDITIVE, data, family=full.family),
    )
    # Counts may be overdispersed, so they get a resampled score test, which is only near this.
    expected = chi2.sf(small.fit().deviance - full.deviance, 3)
    assert_allclose(row["p_value"], expected, atol=1e-6 if family == "binomial" else 0.1)
    assert row["df"] == 3


def test_an_empty_cell_gets_no_interaction_and_no_degree_of_freedom(table):
    X, y = table
    kept = ~((X.sex == "m") & (X.region == "w")).to_numpy()
    model = OptimalScalingRegressor(interactions=[PAIRS[0]]).fit(X[kept], y[kept])
    assert model.coef_table().loc["sex:region", "df"] == 2
    assert model.interactions_["sex", "region"]("m", "w") == pytest.approx(0, abs=1e-9)


def test_nested_columns_have_nothing_to_add(table):
    X, y = table
    X = X.assign(north=X.region == "n")
    model = OptimalScalingRegressor(interactions=[("north", "region")]).fit(X, y)
    assert_allclose(model.predict(X), OptimalScalingRegressor().fit(X, y).predict(X), atol=1e-9)
    assert nostra.term_tests(model, X, y).loc["north:region", "df"] == 0


def test_a_curve_by_category_is_a_curve_in_each_category(table):
    X, y = table[0][["age", "sex"]], table[1]
    levels = {"age": Spline(knots=[40, 60])}
    model = OptimalScalingRegressor(levels, interactions=[("age", "sex")]).fit(X, y)
    expected = smf.ols("y ~ bs(age, knots=[40, 60], degree=2) * sex", X.assign(y=y)).fit()
    assert_allclose(model.predict(X), expected.fittedvalues, atol=0.005)


@pytest.mark.parametrize("missing", ["category", "mode"])
@pytest.mark.parametrize(
    "level",
    [
        Numeric(special=[99]),
        Spline(special=[99]),
        MonotoneSpline(),
        Ordinal(special=[99]),
        Ordinal(bins=4),
        PeriodicSpline(period=24),
        nostra.Flexible(6),
    ],
    ids=str,
)
def test_every_level_can_be_paired(table, level, missing, tmp_path):
    X, y = table
    rows = np.arange(len(X))
    X = X.assign(age=X.age.round().mask(rows % 11 == 0).mask(rows % 13 == 0, 99))
    X["grade"] = pd.Categorical.from_codes(rows % 6 - 1, list("abcde"), ordered=True)
    weights = 0.5 + rows % 3
    grade = Numeric() if missing == "mode" else Spline(n_knots=1)
    pairs = [("age", "sex"), ("grade", "age")]
    model = OptimalScalingRegressor({"age": level, "grade": grade}, missing=missing)
    model.set_params(interactions=pairs).fit(X, y, weights)
    assert_allclose(model.score(X, y, weights), model.r2_, atol=1e-6)
    assert_allclose(np.average(model.transform(X) ** 2, 0, weights)[-2:], 1, atol=1e-6)
    term = model.predict_terms(X)["age:sex"]
    assert_allclose((term * weights).groupby(X.sex).sum(), 0, atol=1e-5)
    assert_allclose(model.interactions_["age", "sex"].table()["count"].sum(), len(X))
    nostra.save(model, tmp_path / "model.json")
    loaded = nostra.load(tmp_path / "model.json")
    assert_allclose(loaded.predict(X), model.predict(X))
    pd.testing.assert_frame_equal(loaded.coef_table(), model.coef_table())


@pytest.mark.parametrize(
    ("interactions", "message"),
    [
        (("age", "sex"), "list of pairs"),
        ("auto", "list of pairs"),
        ([("age", "Sex")], "Did you mean 'sex'"),
        ([("age", 0)], "with itself"),
        ([("age", "sex"), ("sex", "age")], "twice"),
        ([("sex", "pay")], "'pay' is fixed as increasing"),
    ],
)
def test_bad_pairs_are_refused(table, interactions, message):
    levels = {"pay": MonotoneSpline(direction="increasing")}
    with pytest.raises(ValueError, match=message):
        OptimalScalingRegressor(levels, interactions=interactions).fit(*table)


def test_the_bootstrap_agrees_with_the_standard_error_of_a_difference_in_slopes(table):
    X, y = table
    model = OptimalScalingRegressor(LINES, interactions=[("age", "sex")]).fit(X, y)
    found = nostra.bootstrap(model, X, y, 300, random_state=0)
    t = smf.ols(f"{ADDITIVE} + age:sex", X.assign(y=y)).fit().tvalues["age:sex[T.m]"]
    band = found.bands["age:sex"]
    assert_allclose((band.estimate / band.sd).abs().median(), abs(t), rtol=0.15)
    assert 0 < found.lower["age:sex"] < found.weights["age:sex"] < found.upper["age:sex"]


@pytest.mark.parametrize("max_features", [1.0, 3, 1])
def test_bagging_averages_pairs(table, max_features, tmp_path):
    X, y = table
    base = OptimalScalingRegressor(LINES, interactions=[("sex", "age")])
    bagged = nostra.BaggedScalingRegressor(base, 60, max_features, random_state=0).fit(X, y)
    ours, whole = (own.predict_terms(X)["sex:age"] for own in (bagged, base.fit(X, y)))
    share = {"1.0": 1, "3": 0.5, "1": 0}[str(max_features)]  # of the members that have both
    assert_allclose(ours @ whole / (whole @ whole), share, atol=0.15)
    assert_allclose(bagged.score(X, y), bagged.r2_, atol=1e-8)
    nostra.save(bagged, tmp_path / "model.json")
    assert len(nostra.load(tmp_path / "model.json").bands_["sex:age"]) == 2 * 17


def test_compare_and_the_lasso_take_pairs(table):
    X, y = table
    models = {
        "additive": OptimalScalingRegressor(LINES),
        "paired": OptimalScalingRegressor(LINES, interactions=[("age", "sex")]),
    }
    assert nostra.compare(X, y, models, 20).index[0] == "paired"
    lasso = OptimalScalingRegressor(LINES, alpha=0.08, interactions=[("age", "sex"), (1, 2)])
    assert list(lasso.fit(X, y).coef_[-2:] > 0) == [True, False]


def test_three_classes_each_have_their_own_pair():
    X, score, random = people(900)
    y = np.digitize(2 * score + random.logistic(size=len(X)), [-0.5, 1])
    model = OptimalScalingLogit(LINES, interactions=[("age", "sex")]).fit(X, y)
    terms = model.predict_terms(X).xs("age:sex", axis=1, level=1)
    assert_allclose(model.interactions_["age", "sex"](X.age, X.sex), terms)
    assert terms.iloc[:, 2].std() > 0.2
    assert model.summary().terms.loc["age:sex", "level"] == "pair"


@pytest.mark.parametrize("response", ["numeric", "mon[2,1]"])
def test_dask_gives_the_same_pairs(table, response):
    dd = pytest.importorskip("dask.dataframe")
    from nostra import distributed

    X, y = table
    response = MonotoneSpline() if response != "numeric" else response
    settings = {"response": response, "interactions": [("age", "sex"), ("sex", "region")]}
    frame = dd.from_pandas(X.assign(y=y).sort_values("region"), npartitions=4, sort=False)
    model = distributed.fit(OptimalScalingRegressor(**settings), frame, "y")
    expected = OptimalScalingRegressor(**settings).fit(X, y)
    assert_allclose(model.predict_terms(X), expected.predict_terms(X), atol=1e-6)


def test_a_curve_does_not_swing_in_a_category_of_few_rows():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"x": random.normal(size=500), "group": random.choice(["a", "b"], 500)})
    X.loc[:4, "x"], X.loc[:4, "group"] = [-0.5, -0.49, 0.0, 0.01, 0.5], "rare"
    model = OptimalScalingRegressor(interactions=[("x", "group")])
    model.fit(X, random.normal(size=500))
    assert np.abs(model.predict(X.assign(group="rare"))).max() < 6


@pytest.mark.parametrize(
    "settings",
    [{}, {"levels": {"age": MonotoneSpline()}}, {"response": MonotoneSpline()}],
    ids=["F", "residuals", "predictor"],
)
def test_a_test_of_a_pair_holds_its_level_and_has_power(settings):
    model, p_values = OptimalScalingRegressor(interactions=[("age", "sex")], **settings), []
    for seed in range(41):
        X, _, random = people(150, seed)
        X, men = X[["age", "sex"]], X.sex == "m"
        y = (X.age - 50) / 20 * (1 - 2 * men * (seed == 40)) + men + random.normal(size=150)
        p_values.append(nostra.term_tests(model, X, y, 39).loc["age:sex", "p_value"])
    assert 0.35 < np.mean(p_values[:40]) < 0.65
    assert np.sum(np.array(p_values[:40]) <= 0.05) <= 5
    assert p_values[40] <= 0.05
