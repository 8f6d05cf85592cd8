"""What a fitted model reports, and what its options promise."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from multivariate.ratings import TWO_TRAITS, ratings, same_up_to_signs
from nostra import DataWarning, MultipleCorrespondence, Nominal, OptimalScalingPCA, Ordinal
from oracles import survey

MIXED = {"q1": Nominal(multiple=True), "q2": "nominal", "q3": "numeric"}
MIXED |= dict.fromkeys(["q4", "q5", "q6", "q7", "q8"], "ordinal")


@pytest.mark.parametrize("rotation", [None, "varimax", "oblimin"])
def test_the_results_are_what_their_names_say(rotation):
    X = ratings()
    model = OptimalScalingPCA(3, MIXED, rotation=rotation).fit(X)
    scores, quantified = pd.DataFrame(model.transform(X)), model.quantify(X)
    assert_allclose(scores.mean(), 0, atol=1e-9)
    assert_allclose(scores.cov(ddof=0), model.component_correlations_, atol=1e-8)
    assert_allclose(quantified.std(ddof=0), 1)
    assert_allclose(quantified.iloc[:, 3:].T @ scores / 300, model.structure_[1:], atol=1e-8)
    assert_allclose((model.loadings_ @ model.component_correlations_)[1:], model.structure_[1:])
    assert_allclose(model.discrimination_.sum(), model.eigenvalues_)
    assert model.explained_variance_ratio_.sum() == pytest.approx(model.scree_[:3].sum() / 8)
    assert (np.diff(model.eigenvalues_) < 0).all()
    for name in ["q1", "q2", "q4"]:
        assert_allclose(model.centroids_[name], scores.groupby(X[name]).mean(), atol=1e-8)
    assert_allclose(model.category_coordinates_["q1"], model.centroids_["q1"])
    values = model.transformations_["q4"].table()["quantification"]
    assert_allclose(model.category_coordinates_["q4"], np.outer(values, model.structure_.loc["q4"]))
    assert model.transformations_["q1"].table().shape == (5, 4)


def test_alpha_is_that_of_the_weighted_transformed_items():
    X = ratings()
    model = OptimalScalingPCA(1, "ordinal").fit(X)
    items = model.quantify(X) * model.loadings_["dimension_1"]
    expected = 8 / 7 * (1 - items.var().sum() / items.sum(axis=1).var())
    assert model.cronbach_alpha_[0] == pytest.approx(expected)
    assert model.summary().dimensions.loc["total", "cronbach_alpha"] == pytest.approx(expected)


def test_ordered_transformations_rise_unless_declared_to_fall():
    X = ratings()
    rising = OptimalScalingPCA(levels="ordinal").fit(X)
    assert all(
        (np.diff(own([1, 2, 3, 4, 5])) >= 0).all() for own in rising.transformations_.values()
    )
    assert rising.loadings_.loc["q3", "dimension_1"] < -0.5 < 0.5 < rising.loadings_.iloc[0, 0]
    levels = dict.fromkeys(X, "ordinal") | {"q3": Ordinal("decreasing")}
    reversed_item = OptimalScalingPCA(levels=levels).fit(X)
    assert_allclose(reversed_item.quantify(X)["q3"], -rising.quantify(X)["q3"], atol=1e-8)
    same_up_to_signs(reversed_item.transform(X), rising.transform(X))


@pytest.mark.parametrize("rotation", [None, "promax"])
def test_signs_and_order_do_not_depend_on_rows_columns_seeds_or_threads(rotation):
    X = ratings(gaps=0.1)
    model = OptimalScalingPCA(3, MIXED, rotation=rotation, n_jobs=1).fit(X)
    other = clone(model).set_params(random_state=5, n_jobs=2).fit(X.iloc[::-1, ::-1])
    assert_allclose(other.loadings_.loc[X.columns], model.loadings_, atol=1e-6)


def test_normalisations_share_out_the_eigenvalues():
    X = ratings()
    fits = {
        n: OptimalScalingPCA(2, MIXED, normalization=n).fit(X)
        for n in ["variable", "symmetric", "object"]
    }
    for model, power in zip(fits.values(), [0, 0.5, 1], strict=True):
        assert_allclose(model.transform(X).var(axis=0), model.explained_variance_ratio_**power)
        approximation = fits["variable"].transform(X) @ fits["variable"].loadings_.T
        assert_allclose(model.transform(X) @ model.loadings_.T, approximation, atol=1e-9)
    places = [fits["object"].category_coordinates_[name].loc[X[name]].to_numpy() for name in X]
    assert_allclose(np.mean(places, axis=0), fits["object"].transform(X), atol=1e-8)


@pytest.mark.parametrize("missing", ["passive", "category", "mode", "listwise"])
def test_supplementary_variables_change_nothing(missing):
    X, extra = ratings(gaps=0.03), ["q1", "q2", "q4"]
    model = OptimalScalingPCA(2, MIXED, missing, supplementary=extra).fit(X)
    levels = {name: level for name, level in MIXED.items() if name not in extra}
    without = OptimalScalingPCA(2, levels, missing).fit(X.drop(columns=extra))
    assert_allclose(model.transform(X), without.transform(X), atol=1e-7)
    assert_allclose(model.transform(X.drop(columns=extra)), model.transform(X))
    assert_allclose(model.cronbach_alpha_, without.cronbach_alpha_)


def test_a_supplementary_variable_gets_its_best_quantification():
    X = ratings()
    model = OptimalScalingPCA(2, MIXED, supplementary="q2").fit(X)
    groups = pd.DataFrame(model.transform(X)).groupby(X["q2"])
    best = np.linalg.svd(groups.mean().mul(np.sqrt(groups.size() / 300), axis=0))[1][0]
    assert model.discrimination_.loc["q2"].sum() == pytest.approx(best**2)


@pytest.mark.parametrize("rotation", [None, "varimax", "promax", "oblimin"])
def test_a_variable_weight_counts_copies(rotation):
    X = ratings(gaps=0.1)
    weighted = OptimalScalingPCA(2, "ordinal", rotation=rotation, variable_weights={"q6": 3}).fit(X)
    copies = X.assign(again=X["q6"], once_more=X["q6"])
    copied = OptimalScalingPCA(2, "ordinal", rotation=rotation).fit(copies)
    assert_allclose(weighted.transform(X), copied.transform(copies), atol=1e-6)
    assert_allclose(weighted.cronbach_alpha_, copied.cronbach_alpha_, atol=1e-7)


def test_the_scale_of_sampling_weights_changes_nothing():
    X, _ = survey(gaps=True)
    weights = np.random.default_rng(0).integers(1, 5, len(X))
    whole, scaled = (OptimalScalingPCA().fit(X, sample_weight=w) for w in (weights, weights / 7.3))
    assert_allclose(whole.transform(X), scaled.transform(X), atol=1e-6)
    assert_allclose(whole.transform(X).T @ (weights * X.notna().sum(axis=1)), 0, atol=1e-6)


@pytest.mark.parametrize("missing", ["category", "mode", "listwise"])
def test_the_other_treatments_of_missing_values_equal_a_prepared_table(missing):
    X = ratings(gaps=0.05)
    prepared = {
        "category": X.fillna(6),
        "mode": X.fillna(X.mode().iloc[0]),
        "listwise": X.dropna(),
    }[missing]
    levels = {name: Nominal(multiple=name < "q4") for name in X}
    model, plain = (
        OptimalScalingPCA(2, levels, missing).fit(X),
        OptimalScalingPCA(2, levels).fit(prepared),
    )
    same_up_to_signs(model.transform(X.loc[prepared.index]), plain.transform(prepared), atol=1e-6)
    assert ("(missing)" in model.category_coordinates_["q1"].index) == (missing == "category")


def test_rows_without_answers_and_constant_columns_take_no_part():
    X = ratings(gaps=0.1)
    padded = X.reindex(range(320)).assign(same=1.0, empty=np.nan)
    model, plain = (OptimalScalingPCA(levels="ordinal").fit(table) for table in (padded, X))
    assert_allclose(model.explained_variance_ratio_, plain.explained_variance_ratio_)
    assert_allclose(model.transform(padded)[:300], plain.transform(X), atol=1e-7)
    assert not model.transform(padded)[300:].any()
    assert plain.quantify(X).isna().equals(X.isna())
    assert_allclose(plain.quantify(X).mean(), 0, atol=1e-12)


def test_a_box_that_is_ticked_or_empty_is_not_dropped_in_silence():
    X = ratings()
    X["q1"] = X["q1"].where(X["q1"] == 5)
    with pytest.warns(DataWarning, match="'q1' never vary.*missing='category'"):
        OptimalScalingPCA().fit(X)
    assert OptimalScalingPCA(missing="category").fit(X).discrimination_.loc["q1"].sum() > 0.3


def test_a_special_code_lies_outside_the_order():
    X = ratings()
    X.loc[(X["q1"] == 1) & (X.index % 2 == 0), "q1"] = 8
    model = OptimalScalingPCA(1, dict.fromkeys(X, "ordinal") | {"q1": Ordinal(special=[8])}).fit(X)
    assert model.transformations_["q1"](8) < model.transformations_["q1"](3)
    means = pd.DataFrame(model.transform(X)).groupby(X["q1"]).mean()
    assert_allclose(model.centroids_["q1"], means, atol=1e-8)


def test_multiple_correspondence_bins_measurements():
    X, _ = survey(gaps=True)
    model = MultipleCorrespondence(levels={"income": Nominal(bins=3)}).fit(X)
    assert [len(model.category_coordinates_[name]) for name in X] == [7, 3, 5, 4, 3, 2]
    bins = pd.cut(X["income"], model.category_coordinates_["income"].index)
    means = pd.DataFrame(model.transform(X)).groupby(bins, observed=True).mean()
    assert_allclose(model.category_coordinates_["income"], means, atol=1e-8)


def test_whole_numbers_are_codes_unless_they_look_like_measurements():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"town": random.integers(40, size=600), "job": 111 * random.integers(20, size=600)}
    )
    assert set(MultipleCorrespondence().fit(X).levels_.values()) == {Nominal(multiple=True)}
    with pytest.warns(DataWarning, match="'pay' holds .* look like measurements"):
        model = MultipleCorrespondence().fit(X.assign(pay=10 * random.lognormal(3, 1, 600).round()))
    assert len(model.category_coordinates_["pay"]) == 7


def test_by_default_extreme_numbers_capture_no_dimension():
    X, _ = survey(240, gaps=True)
    with pytest.warns(DataWarning, match="a few extreme values of 'income'"):
        OptimalScalingPCA(4, {"age": "spline", "income": "spline"}).fit(X)
    assert (OptimalScalingPCA(4).fit_transform(X) ** 2).max() < 0.2 * len(X)


def test_a_captured_dimension_is_named_with_its_category():
    X = ratings(loadings=TWO_TRAITS[:5]).astype(int).astype(str)
    X.loc[7, ["q2", "q4", "q5"]] = "refused"
    with pytest.warns(
        DataWarning, match=r"Dimension 1 is captured by 'q2' = 'refused' \(1 row\).*Merge"
    ):
        MultipleCorrespondence().fit(X)
    MultipleCorrespondence().fit(X.mask(X == "refused"))  # the cure, which raises no warning


@pytest.mark.parametrize("levels", ["numeric", "ordinal", "auto"])
def test_auto_finds_the_planted_dimensions(levels):
    for seed in range(3):
        assert (
            OptimalScalingPCA("auto", levels).fit(ratings(seed=seed, gaps=0.05)).n_components_ == 2
        )


@pytest.mark.filterwarnings("ignore:No dimension beats chance")
def test_auto_rarely_finds_a_dimension_in_noise():
    tables = [ratings(120, seed, loadings=np.zeros((5, 1))) for seed in range(100)]
    fits = [OptimalScalingPCA("auto", "ordinal", n_init=1).fit(X) for X in tables]
    passed = [fit.scree_[0] > fit.model_.chance[0] for fit in fits]
    assert sum(passed) <= 11  # five are expected
    with pytest.warns(DataWarning, match="No dimension beats chance"):
        assert MultipleCorrespondence("auto").fit(tables[0]).n_components_ == 1


def test_auto_under_frequency_weights_equals_repeated_rows():
    X, copies = ratings(80), np.arange(80) % 4 + 1
    weighted = MultipleCorrespondence("auto", weight_type="frequency").fit(X, sample_weight=copies)
    repeated = MultipleCorrespondence("auto").fit(X.loc[X.index.repeat(copies)])
    assert_allclose(weighted.model_.chance, repeated.model_.chance)
    assert weighted.fit(X, sample_weight=copies * 10**9).n_components_ >= repeated.n_components_


def test_the_summary_shows_dimensions_and_variables():
    X = ratings(gaps=0.05).rename(columns={"q8": "<b>"})
    summary = OptimalScalingPCA(rotation="varimax", supplementary="q1").fit(X).summary()
    assert all(part in repr(summary) for part in ["varimax", "cronbach_alpha", "not active", "vaf"])
    assert "&lt;b&gt;" in summary.to_html()
    assert summary.terms["vaf"][1:].sum() == pytest.approx(
        summary.dimensions.loc["total", "eigenvalue"]
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (OptimalScalingPCA(9), "at most 8"),
        (OptimalScalingPCA(0), "n_components"),
        (OptimalScalingPCA("all"), "whole number or 'auto'"),
        (OptimalScalingPCA(missing="drop"), "'passive'"),
        (OptimalScalingPCA(rotation="Varimax"), "'varimax'"),
        (OptimalScalingPCA(normalization="row"), "'symmetric'"),
        (OptimalScalingPCA(supplementary=["Q1"]), "Did you mean 'q1'"),
        (OptimalScalingPCA(supplementary=range(8)), "Leave some active"),
        (OptimalScalingPCA(variable_weights=[1, 2]), "each of the 8 columns"),
        (OptimalScalingPCA(variable_weights={"q2": -1}), "weight of 'q2'"),
        (MultipleCorrespondence(33), "at most 32"),
        (MultipleCorrespondence(levels={"q2": "ordinal"}), "OptimalScalingPCA mixes"),
    ],
)
def test_bad_settings_are_explained(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(ratings())
