"""A report's numbers against statsmodels and survey software, and its text in each format."""

import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from markdown_it import MarkdownIt
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import nostra
from nostra import OptimalScalingGLM, OptimalScalingLogit, OptimalScalingRegressor, report

RANDOM, N = np.random.default_rng(0), 600
DATA = pd.DataFrame(
    {
        "g": RANDOM.choice([*"abc"], N),
        "x": RANDOM.normal(size=N),
        "w": RANDOM.integers(1, 5, N),
        "unit": np.arange(N) // 10,
    }
)
DATA["y"] = 0.5 * DATA["x"] + (DATA["g"] == "b") + RANDOM.logistic(size=N)
DATA["count"] = RANDOM.poisson(DATA["w"] * np.exp(DATA["y"] / 4))
DATA["grade"] = np.digitize(DATA["y"], [-0.5, 1])
DATA["high"] = (DATA["y"] > 0) * 1
X, Y, LINE = DATA[["g", "x"]], DATA["y"], {"x": "numeric"}
NAMES = ["g[T.b]", "g[T.c]", "x"]


def per_unit(result, column, scale=np.asarray):
    """A column of the table as coefficients: without references, and per unit of a number."""
    lines = result.table[~result.table["is_reference"]]
    return scale(lines[column]) / lines["span"].fillna(1)


def test_least_squares_matches_statsmodels():
    result, fit = report(OptimalScalingRegressor(LINE), X, Y), smf.ols("y ~ g + x", DATA).fit()
    assert_allclose(per_unit(result, "estimate"), fit.params[NAMES])
    assert_allclose(per_unit(result, "lower"), fit.conf_int()[0][NAMES])
    assert_allclose(per_unit(result, "upper"), fit.conf_int()[1][NAMES])
    assert_allclose(
        [result.overall["statistic"], result.overall["p_value"]], [fit.fvalue, fit.f_pvalue]
    )
    assert result.table["n"].tolist() == [*DATA["g"].value_counts().sort_index(), N]
    assert_allclose(result.table["span"].iloc[-1], np.ptp(np.percentile(X["x"], [25, 75])), 0.02)


def test_frequency_weights_are_copies():
    model, copies = (
        OptimalScalingRegressor(LINE, weight_type="frequency"),
        X.index.repeat(DATA["w"]),
    )
    for strata in (None, DATA["unit"] // 20):
        result = report(model, X, Y, DATA["w"], strata=strata)
        written = [X.loc[copies], Y[copies], None, None, None if strata is None else strata[copies]]
        pd.testing.assert_frame_equal(result.table, report(model, *written).table)


def test_weights_and_groups_match_the_clustered_sandwich():
    result = report(OptimalScalingRegressor(LINE), X, Y, DATA["w"], DATA["unit"], n_permutations=9)
    fit = smf.wls("y ~ g + x", DATA, weights=DATA["w"]).fit(
        "pinv", "cluster", {"groups": DATA["unit"]}
    )
    assert_allclose(per_unit(result, "standard_error"), fit.bse[NAMES])
    assert result.table["n"].iloc[:3].sum() == N


def test_strata_match_the_textbook_variance():
    strata, model = DATA["grade"], OptimalScalingRegressor(LINE)
    fit = smf.wls("y ~ g + x", DATA, weights=DATA["w"]).fit()
    pulls = pd.DataFrame(
        fit.model.exog @ fit.normalized_cov_params.to_numpy(), columns=fit.params.index
    )
    by_stratum = pulls.mul(fit.resid * DATA["w"], axis=0).groupby(strata)
    errors = np.sqrt((by_stratum.var() * by_stratum.count()).sum() * (N - 1) / (N - 4))
    result = report(model, X, Y, DATA["w"], strata=strata)
    assert_allclose(per_unit(result, "standard_error"), errors[NAMES])
    tests = nostra.term_tests(model, X, Y, sample_weight=DATA["w"], strata=strata)
    assert_allclose(
        tests["p_value"]["x"], 2 * stats.t.sf(fit.params["x"] / errors["x"], N - 3), 1e-6
    )


def test_groups_may_be_numbered_afresh_in_each_stratum():
    model, strata = OptimalScalingRegressor(LINE), DATA["unit"] // 3
    one, other = (
        report(model, X, Y, None, own, strata) for own in (DATA["unit"], DATA["unit"] % 3)
    )
    pd.testing.assert_frame_equal(one.table, other.table)


def test_odds_ratios_match_statsmodels():
    result = report(OptimalScalingLogit(LINE, shrinkage=0), X, DATA["high"])
    fit = smf.logit("high ~ g + x", DATA).fit(disp=0)
    assert result.measure == "Odds ratio"
    assert_allclose(per_unit(result, "estimate", np.log), fit.params[NAMES], 1e-5)
    assert_allclose(per_unit(result, "lower", np.log), fit.conf_int()[0][NAMES], 1e-5)
    assert_allclose(result.overall["p_value"], fit.llr_pvalue, 1e-5)
    shrunk = report(model := OptimalScalingLogit(LINE).fit(X, DATA["high"]), X, DATA["high"])
    assert_allclose(shrunk.table["upper"], result.table["upper"], 1e-5)
    terms = model.predict_terms(X).groupby(X["g"])["g"].mean()
    assert_allclose(np.log(shrunk.table["estimate"][:3]), terms - terms["a"], atol=1e-9)


def test_several_classes_match_statsmodels():
    result = report(OptimalScalingLogit(LINE, shrinkage=0), X, DATA["grade"])
    fit = smf.mnlogit("grade ~ g + x", DATA).fit(disp=0)
    assert_allclose(per_unit(result, "estimate", np.log), fit.params.loc[NAMES].T.stack(), 1e-4)
    assert_allclose(per_unit(result, "standard_error"), fit.bse.loc[NAMES].T.stack(), 1e-4)
    assert "2: Odds ratio" in repr(result)
    result = report(OptimalScalingLogit(LINE, "ordinal", shrinkage=0), X, DATA["grade"])
    fit = OrderedModel.from_formula("grade ~ g + x", DATA, distr="logit").fit(
        method="newton", disp=0
    )
    assert_allclose(per_unit(result, "standard_error"), fit.bse[NAMES], 1e-3)


def test_rate_ratios_allow_for_overdispersion():
    model = OptimalScalingGLM(LINE, shrinkage=0).fit(X, DATA["count"], exposure=DATA["w"])
    result = report(model, X, DATA["count"], exposure=DATA["w"], n_permutations=9)
    fit = smf.glm("count ~ g + x", DATA, exposure=DATA["w"], family=sm.families.Poisson())
    fit = fit.fit(cov_type="HC0")
    assert result.measure == "Rate ratio"
    assert_allclose(per_unit(result, "estimate", np.log), fit.params[NAMES], 1e-5)
    assert_allclose(per_unit(result, "standard_error"), fit.bse[NAMES] * np.sqrt(N / (N - 4)), 1e-5)
    with pytest.raises(ValueError, match="exposure"):
        report(model, X, DATA["count"])


def test_a_category_of_one_row_or_no_events_is_not_taken_for_certain():
    rare = X.assign(g=X["g"].mask(X.index == 0, "z"))
    table = report(OptimalScalingRegressor(LINE), rare, Y, DATA["w"], n_permutations=9).table
    assert 1.5 < table["standard_error"][3] < 2.2  # the noise has a deviation of 1.8
    rare = X.assign(g=X["g"].mask(X.index < 25, "z"))
    counts = (DATA["count"] > 6) * 1 * (X.index >= 25)
    table = report(OptimalScalingGLM(LINE), rare, counts, n_permutations=9).table
    assert 0.3 < table["upper"][3] < 100


def test_references_special_codes_missing_values_and_dates():
    frame = X.assign(x=X["x"].mask(X.index < 30, 99).mask(X.index >= 580))
    frame["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(0, 300, N), "D")
    model = OptimalScalingRegressor({"x": nostra.Spline(special=[99])}).fit(frame, Y)
    table = report(model, frame, Y, reference={"g": "b", "x": (-1, 1)}).table
    assert table["is_reference"].tolist() == [False, True, *[False] * 5]
    assert table[["category", "n"]][4:6].to_numpy().tolist() == [["99", 30], ["(missing)", 20]]
    high, low = map(float, table["category"][3].split(" vs "))
    curve = model.transformations_["x"]([high, 99, np.nan]) - model.transformations_["x"](low)
    assert_allclose(table["estimate"][3:6], curve * model.coef_[1] * Y.std(ddof=0), 2e-3)
    assert re.fullmatch(r"2024-\d\d-\d\d vs 2024-\d\d-\d\d", table["category"][6])
    for wrong in ({"g": "z"}, {"x": 1}, {"h": "a"}):
        with pytest.raises(ValueError, match="reference"):
            report(model, frame, Y, reference=wrong)


def test_a_cycle_is_compared_within_its_period():
    times = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=N, freq="h")})
    table = report(OptimalScalingRegressor(nostra.PeriodicSpline("day")), times, Y).table
    assert table["category"].tolist() == ["17:00 vs 05:00"]


def test_a_pair_has_the_usual_interaction_effects():
    model = OptimalScalingRegressor(interactions=[("g", "w")])
    table = report(model, DATA[["g", "w"]], Y).table.query("term == 'g:w'")
    fit = smf.ols("y ~ g * C(w)", DATA).fit()
    names = [f"g[T.{own[0]}]:C(w)[T.{own[-1]}]" for own in table["category"]]
    assert_allclose(table["estimate"], fit.params[names], 1e-6)
    assert_allclose(table["standard_error"], fit.bse[names], 1e-6)


def test_effects_that_the_rows_cannot_tell_apart_have_no_interval():
    table = report(OptimalScalingRegressor(LINE), X.assign(twin=X["g"]), Y).table
    assert table["lower"].notna().tolist() == (table["term"] == "x").tolist()


@pytest.mark.parametrize(
    "model",
    [
        OptimalScalingRegressor(LINE, response="spline"),
        nostra.OptimalScalingRegressorCV(LINE),
        nostra.AdditiveComponentsRegressor("lin(1), nom(1)"),
        nostra.AdditiveComponentsRegressorCV(),
        nostra.BaggedScalingRegressor(n_estimators=5, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_regressor_finds_the_effects(model):
    result = report(model.fit(X, Y), X, Y, n_resamples=20, n_permutations=39)
    table = result.table[1:]
    assert (table["lower"] > 0).tolist() == [True, False, True]
    assert (table["p_value"] < 0.05).all() and result.overall["p_value"] < 0.05
    assert 3 < table["estimate"][1] / table["standard_error"][1] < 9


def test_an_effect_that_the_lasso_always_removes_has_no_interval():
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(30, 20)))
    model = OptimalScalingRegressor("numeric", alpha=0.7)
    table = report(model, wide, wide[0], n_resamples=10, n_permutations=1).table
    assert table["lower"][0] > 0 and table["lower"].isna().sum() > 10


def test_users_text_stays_text():
    odd = [r"<b>&amp; $5_a$ | *b* 50%", "[x](y) `z` \\input{a} ~#^", "two\nlines"]
    frame = X.assign(g=X["g"].map(dict(zip("abc", odd, strict=True))))
    frame.attrs["column_names_to_labels"] = {"g": "<i>Why_not</i> " + "very " * 30, "x": None}
    result = report(OptimalScalingRegressor(LINE), frame, Y)
    for page in (
        result.to_html(),
        MarkdownIt("js-default", {"html": True}).render(result.to_markdown()),
    ):
        parser, found = HTMLParser(), []
        parser.handle_data = found.append
        parser.feed(page)
        found = [" ".join(own.split()) for own in found]
        assert {*odd[:2], "two lines", result.table["label"][0].strip()} <= {*found}
    latex = result.to_latex()
    assert r"\textless{}b\textgreater{}\&amp; \$5\_a\$ \textbar{} {*}b{*} 50\%" in latex
    assert r"\textbackslash{}input\{a\}" in latex and latex.isascii()
    assert max(map(len, repr(result).splitlines())) <= 100


def test_the_note_tells_when_there_is_no_maximum_likelihood_fit():
    y = (DATA["x"] > 0) & (DATA["g"] != "c")
    text = str(report(OptimalScalingLogit().fit(DATA[["g"]], y), DATA[["g"]], y))
    assert "No maximum-likelihood fit" in " ".join(text.split())


def test_resampled_p_values_are_those_of_term_tests():
    X, y = DATA[["g", "x"]], DATA["w"]
    model = OptimalScalingGLM().fit(X, y)
    found = report(model, X, y).table["p_value"].dropna().unique()
    assert set(found) == set(nostra.term_tests(model, X, y)["p_value"])
