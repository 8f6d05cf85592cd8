"""`compare`, against refitting by hand."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nostra import (
    AdditiveComponentsRegressor,
    Component,
    MonotoneSpline,
    OptimalScalingClassifier,
    OptimalScalingRegressor,
    Spline,
    compare,
)
from oracles import survey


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


def test_compare_weights_the_last_step_of_a_pipeline_and_takes_a_generator():
    random = np.random.default_rng(0)
    X, y, weights = random.random((60, 2)), random.random(60), random.integers(1, 4, 60)
    models = {"plain": Ridge(), "piped": make_pipeline("passthrough", Ridge())}
    table = compare(X, y, models, 5, random_state=random, sample_weight=weights)
    assert_allclose(table.loc["plain"], table.loc["piped"])


def test_other_estimators_get_their_weights_unchanged():
    random = np.random.default_rng(0)
    X, weights = random.standard_normal((300, 2)), random.random(300) / 100
    y = X[:, 0] + random.standard_normal(300)
    errors = [
        np.average(
            (y[b] - Ridge(5).fit(X[a], y[a], weights[a]).predict(X[b])) ** 2, weights=weights[b]
        )
        for a, b in KFold(3).split(X)
    ]
    found = compare(X, y, [Ridge(5)], cv=KFold(3), sample_weight=weights)["test_rmse"].item()
    assert found == pytest.approx(np.mean(np.sqrt(errors)))


def test_scikit_learns_configuration_reaches_the_threads():
    X, y = survey()
    X, pipeline = (
        X[["age", "income"]],
        make_pipeline(StandardScaler(), OptimalScalingRegressor({"age": "numeric"})),
    )
    with config_context(transform_output="pandas"):
        found = compare(X, y, [pipeline], cv=KFold(4))["test_rmse"].item()
        assert found == pytest.approx(refitted_rmse(pipeline, X, y, KFold(4)).mean())


@pytest.mark.parametrize("form", [pa.table, pl.from_pandas])
def test_compare_takes_arrow_and_polars(form):
    X, y = survey()
    models = {"estimator": OptimalScalingRegressor("numeric"), "notation": "lin"}
    X = X.drop(columns="grade")
    pd.testing.assert_frame_equal(compare(form(X), y, models, 3), compare(X, y, models, 3))


def test_classifiers_are_compared_by_log_loss():
    X, y = survey()
    X, classes = X[["age", "income"]], pd.qcut(y, 3, ["low", "mid", "high"])
    models = {"scaled": OptimalScalingClassifier(), "lda": LinearDiscriminantAnalysis()}
    table = compare(X, classes, models, cv=KFold(3))
    for name, model in models.items():
        losses = -cross_val_score(
            model, X, classes.astype(str), cv=KFold(3), scoring="neg_log_loss"
        )
        assert table.loc[name, "test_log_loss"] == pytest.approx(losses.mean())


def test_random_splits_divide_the_copies_of_a_frequency_table():
    cells = np.indices([3, 2]).reshape(2, -1).T
    options = {"sample_weight": [900, 100, 500, 500, 100, 900], "weight_type": "frequency"}
    table = compare(cells[:, :1], cells[:, 1], ["nom", OptimalScalingRegressor()], 40, **options)
    assert_allclose(table["test_rmse"], np.sqrt((0.09 + 0.25 + 0.09) / 3), rtol=0.02)
