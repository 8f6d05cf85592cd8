"""`compare`, `bootstrap` and `term_tests`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline

from nostra import (
    AdditiveComponentsRegressor,
    Component,
    DataWarning,
    MonotoneSpline,
    OptimalScalingRegressor,
    Spline,
    bootstrap,
    compare,
    term_tests,
)
from oracles import correlated, indicators, least_squares, survey


def refitted_rmse(model, X, y, cv, **options):
    return -cross_val_score(
        model, X, y, cv=cv, scoring="neg_root_mean_squared_error", error_score="raise", **options
    )


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("spline", [Spline, MonotoneSpline])
@pytest.mark.parametrize("n_sweeps", [None, 2])
def test_compare_equals_refitting_with_an_outlier_and_whole_categories_held_out(
    use_rows, rows, spline, n_sweeps
):
    use_rows(rows)
    X, y = survey(gaps=True)
    X.loc[0, ["age", "income"]] = [1e6, np.nan]
    X.loc[1, "income"] = -1e5
    X.loc[:3, "region"], X.loc[70:73, "rating"] = "west", 2.5
    X.loc[(X["grade"] == "mid") & (X.index > 50), "grade"] = "low"
    fine = {"age": spline(2, knots=[35, 45, 500]), "income": "numeric", "rating": "ordinal"}
    components = [Component("numeric", 1), Component(fine, n_sweeps)]
    found = compare(X, y, {"model": components}, cv=KFold(5)).loc["model"]
    expected = refitted_rmse(
        AdditiveComponentsRegressor(components, handle_unknown="ignore"), X, y, KFold(5)
    )
    assert_allclose(
        found[["test_rmse", "test_sd"]], [expected.mean(), expected.std(ddof=1)], rtol=1e-6
    )


def test_compare_shares_shuffle_splits_with_any_regressor(boston):
    X, y = boston
    table = compare(
        X, y, {"ridge": Ridge(), "lin": "lin", "smooth": OptimalScalingRegressor()}, 8, 0.2, 3
    )
    splits = ShuffleSplit(8, test_size=0.2, random_state=3)
    assert list(table.columns) == ["train_rmse", "train_sd", "test_rmse", "test_sd"]
    assert table.index[0] == "smooth"
    assert table.loc["ridge", "test_rmse"] == pytest.approx(
        refitted_rmse(Ridge(), X, y, splits).mean()
    )
    assert table.loc["lin", "test_rmse"] == pytest.approx(
        refitted_rmse(Ridge(0), X, y, splits).mean()
    )


def test_held_out_responses_do_not_touch_the_model_of_a_fold():
    X, y = survey()
    model, trained = OptimalScalingRegressor("monotone"), 1.0 * (y.index < 250)
    fits = []
    for held_out in (y, y * -1e6):
        rows = model.encode_again(
            X, {"y": y.where(trained > 0, held_out)}, sample_weight=None, groups=None
        )
        fits.append(model.recipe().solve(rows.reweighted(trained)).total)
    assert_allclose(*fits, atol=1e-9)


def test_groups_keep_a_subject_from_predicting_itself():
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(30), 4)
    X, y = random.standard_normal((30, 3))[subject], random.standard_normal(30)[subject]
    models = {"fine": [Component("ordinal")]}
    leaky, honest = (
        compare(X, y, models, cv=5, groups=g).loc["fine", "test_rmse"] for g in (None, subject)
    )
    assert honest > 1.3 * leaky
    with pytest.raises(ValueError, match="both sides"):
        compare(X, y, ["lin"], cv=list(ShuffleSplit(2).split(X)), groups=subject)
    found = compare(X, y, ["lin"], cv=GroupKFold(3), groups=subject)["test_rmse"].item()
    assert found == pytest.approx(
        refitted_rmse(Ridge(0), X, y, GroupKFold(3), groups=subject).mean()
    )


def test_compare_with_weights_equals_repeated_rows():
    X, y = survey()
    weights, fold = np.random.default_rng(0).integers(0, 3, 300), np.arange(300) % 3
    rows = np.repeat(np.arange(300), weights)

    def splits(folds):
        return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in range(3)]

    models = {"notation": "ord(1), nom(4)", "estimator": OptimalScalingRegressor()}
    weighted = compare(
        X, y, models, cv=splits(fold), sample_weight=weights, weight_type="frequency"
    )
    repeated = compare(X.iloc[rows], y.iloc[rows], models, cv=splits(fold[rows]))
    pd.testing.assert_frame_equal(weighted, repeated)


def test_bootstrap_errors_match_theory_for_a_linear_model():
    random = np.random.default_rng(0)
    X = random.standard_normal((500, 3))
    y = 0.3 * X[:, 0] + random.standard_normal(500)
    result = bootstrap(OptimalScalingRegressor("numeric"), X, y, 400, random_state=0)
    assert_allclose(result.standard_errors, np.sqrt(0.9 / 500), rtol=0.15)
    assert result.error_training < result.error_632 < result.error_out_of_bag
    assert result.error_632 == pytest.approx(result.error_training * (1 + 8 / 500), rel=0.01)


def test_bootstrap_of_groups_ignores_copies_within_them():
    X, y = survey(150)
    rows, model = np.repeat(np.arange(150), 4), OptimalScalingRegressor("numeric")
    plain = bootstrap(model, X, y, 50, random_state=0).standard_errors
    grouped = bootstrap(model, X.iloc[rows], y.iloc[rows], 50, groups=rows, random_state=0)
    model.set_params(weight_type="frequency")
    counted = bootstrap(model, X, y, 300, sample_weight=np.full(150, 4), random_state=0)
    assert_allclose(grouped.standard_errors, plain)
    assert_allclose(counted.standard_errors, plain / 2, rtol=0.3)


@pytest.mark.parametrize(
    "model",
    [
        OptimalScalingRegressor(),
        OptimalScalingRegressor("monotone", "monotone"),
        AdditiveComponentsRegressor("lin, nom(3)"),
    ],
)
def test_bootstrap_bands_surround_the_curves_on_any_number_of_threads(model):
    X, y = survey(gaps=True)
    one, two = (bootstrap(model, X, y, 60, random_state=1, n_jobs=n) for n in (1, 2))
    assert_array_equal(one.resampled_weights, two.resampled_weights)
    assert list(one.bands["grade"].index) == ["low", "mid", "high", "top", "(missing)"]
    for band in one.bands.values():
        assert band["estimate"].between(band["lower"], band["upper"]).mean() > 0.9
    assert one.table().eval("lower <= weight <= upper").all()


def test_term_tests_equal_the_f_test_even_with_nested_predictors():
    X, y = survey()
    X = X[["rating", "region", "member"]].assign(high=X["rating"] > 3)
    table = term_tests(OptimalScalingRegressor(), X, y)
    blocks = {name: indicators(X[name]) for name in X}
    full = np.sum((y - least_squares(blocks.values(), y)) ** 2)
    assert table["df"].to_dict() == {"rating": 3, "region": 2, "member": 1, "high": 0}
    for name, row in table[:3].iterrows():
        reduced = np.sum((y - least_squares([b for k, b in blocks.items() if k != name], y)) ** 2)
        assert row["r2_loss"] == pytest.approx((reduced - full) / np.var(y) / 300)
        assert row["p_value"] == pytest.approx(
            stats.f.sf((reduced - full) / row["df"] / (full / 292), row["df"], 292)
        )


def test_term_tests_find_real_effects_and_the_gain_from_freeing():
    X, y = survey(1200)
    levels = {"age": "monotone", "income": "numeric"}
    model = OptimalScalingRegressor(levels).fit(X, y)
    table = term_tests(model, X, y, 39)
    assert (table["p_value"] == 1 / 40).all()
    for name in levels:
        freed = OptimalScalingRegressor(levels | {name: "spline"}).fit(X, y)
        assert table.loc[name, "r2_gain_if_free"] == pytest.approx(freed.r2_ - model.r2_)


@pytest.mark.parametrize(
    ("settings", "clustered"),
    [
        ({"levels": level}, False)
        for level in ["numeric", "nominal", "ordinal", "spline", "monotone"]
    ]
    + [({"levels": "nominal", "response": "monotone"}, False), ({"levels": "nominal"}, True)],
)
def test_term_tests_reject_about_five_percent_of_pure_noise(settings, clustered):
    p_values, units = [], np.arange(90) // (3 if clustered else 1)
    for seed in range(80):
        random = np.random.default_rng(seed)
        X = np.digitize(correlated(random, 90, 3), [-0.7, 0, 0.7])[units]
        y = random.standard_normal(90)[units]
        options = {"groups": units if clustered else None, "random_state": seed, "n_jobs": 1}
        p_values += list(
            term_tests(OptimalScalingRegressor(**settings), X, y, 19, **options)["p_value"]
        )
    # The central 99% of a binomial count of 240 tests at 5%.
    assert 4 <= np.count_nonzero(np.array(p_values) <= 0.05) <= 21


@pytest.mark.parametrize(
    "model",
    [
        OptimalScalingRegressor("ordinal", "ordinal"),
        OptimalScalingRegressor("numeric", alpha=0.3, l1_ratio=0),
    ],
)
def test_an_idle_predictor_that_correlates_with_a_real_one_is_seldom_significant(model):
    rejections = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        real, shifts = random.integers(0, 5, 200), random.integers(-1, 2, (2, 200))
        X, y = np.c_[real, np.clip(real + shifts[0], 0, 4)], real + shifts[1]
        p_values = term_tests(model, X, y, 19, random_state=seed)["p_value"]
        assert p_values.iloc[0] == 0.05
        rejections += p_values.iloc[1] <= 0.05
    assert rejections <= 10


def test_the_bootstrap_warns_when_resamples_are_too_small_for_the_model():
    X, y = survey(30)
    with pytest.warns(DataWarning, match="barely determine"):
        bootstrap(OptimalScalingRegressor(), X, y, 5)


def test_compare_weights_the_last_step_of_a_pipeline_and_takes_a_generator():
    random = np.random.default_rng(0)
    X, y, weights = random.random((60, 2)), random.random(60), random.integers(1, 4, 60)
    models = {"plain": Ridge(), "piped": make_pipeline("passthrough", Ridge())}
    table = compare(X, y, models, 5, random_state=random, sample_weight=weights)
    assert_allclose(table.loc["plain"], table.loc["piped"])
