"""Options, predictions and tables of `OptimalScalingRegressor`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.isotonic import IsotonicRegression

from nostra import (
    DataWarning,
    Nominal,
    Numeric,
    OptimalScalingRegressor,
    Ordinal,
    Spline,
)
from oracles import least_squares, survey

LEVELS = [
    "auto",
    "numeric",
    "monotone",
    "spline",
    Ordinal(bins=5),
    Nominal(4, "normal"),
    Ordinal(bins=7, binning="uniform"),
]


@pytest.mark.parametrize("level", LEVELS)
def test_transformations_are_standardised_and_add_up_to_the_prediction(level):
    X, y = survey(gaps=True)
    model = OptimalScalingRegressor(level).fit(X, y)
    transformed = model.transform(X)
    assert_allclose(transformed.mean(axis=0), 0, atol=1e-12)
    assert_allclose(transformed.std(axis=0), 1)
    assert_allclose(model.predict(X), y.mean() + np.std(y) * transformed @ model.coef_)
    assert_allclose(model.predict(X), model.intercept_ + model.predict_terms(X).sum(axis=1))
    assert_allclose(model.transformations_["grade"](X["grade"]), transformed[:, 3])
    assert model.r2_ == pytest.approx(model.score(X, y))


def test_the_weight_carries_the_direction():
    X, y = survey()
    for level in ["numeric", "monotone", "spline", "ordinal"]:
        model = OptimalScalingRegressor({"rating": level}).fit(X, y)
        assert model.coef_[2] < 0 < np.corrcoef(model.transform(X)[:, 2], X["rating"])[0, 1]
    assert OptimalScalingRegressor().fit(X, y).coef_[2] > 0


def test_listwise_drops_rows_and_mode_imputes():
    X, y = survey(gaps=True)
    X = X.drop(columns="age")
    complete, filled = X.notna().all(axis=1), X.fillna(X.mode().iloc[0])
    listwise = OptimalScalingRegressor(missing="listwise").fit(X, y)
    expected = OptimalScalingRegressor().fit(X[complete], y[complete])
    assert_allclose(listwise.predict(X[complete]), expected.predict(X[complete]))
    mode = OptimalScalingRegressor(missing="mode").fit(X, y)
    assert_allclose(mode.predict(X), OptimalScalingRegressor().fit(filled, y).predict(filled))


def test_prediction_beyond_and_between_the_training_values():
    x, y = np.repeat([1.0, 2, 6], 4)[:, None], np.repeat([0.0, 1, 5], 4)
    new = [[-9], [4], [99], [np.nan]]
    expected = {Ordinal(): [0, 3, 5, 2], Spline(1, 1): [0, 3, 5, 2], Numeric(): [-10, 3, 98, 2]}
    for level, values in (expected | {Nominal(): 2}).items():
        with pytest.warns(DataWarning, match="is missing in 1 of 4 rows|not seen"):
            assert_allclose(
                OptimalScalingRegressor(level).fit(x, y).predict(new), values, atol=1e-12
            )


def test_a_listed_label_that_training_lacked_falls_between_its_neighbours():
    X, y = pd.DataFrame({"size": ["S", "L"] * 5}), [1.0, 3.0] * 5
    model = OptimalScalingRegressor({"size": Ordinal(order=["S", "M", "L", "XL"])}).fit(X, y)
    assert_allclose(model.predict(pd.DataFrame({"size": ["M", "XL"]})), [2, 3])


@pytest.mark.parametrize("response", ["monotone", "spline", Ordinal(bins=8), Nominal(bins=8)])
def test_a_transformed_response_predicts_in_its_own_units(response):
    X, y = survey()
    y = np.exp(y / 2)
    model = OptimalScalingRegressor(response=response).fit(X, y)
    scores, target = model.predict_terms(X).sum(axis=1), model.response_transformation_(y)
    assert_allclose([target.mean(), target.std()], [0, 1], atol=1e-9)
    assert model.r2_ == pytest.approx(1 - np.mean((target - scores) ** 2))
    assert model.r2_ > OptimalScalingRegressor().fit(X, y).r2_
    assert_allclose(model.predict(X), IsotonicRegression().fit_transform(scores, y), atol=1e-7)
    assert not model.optimum_proven_


@pytest.mark.parametrize("declared", [False, True])
def test_ordered_labels_as_response_are_predicted_as_labels(declared):
    X, y = survey()
    order = ["poor", "fair", "good"]
    labels = pd.qcut(y, 3, order)
    level = Ordinal() if declared else Ordinal(order=order)
    model = OptimalScalingRegressor(response=level).fit(
        X, labels if declared else labels.astype(str)
    )
    values = model.response_transformation_(order)
    nearest = np.abs(model.predict_terms(X).sum(axis=1).to_numpy()[:, None] - values).argmin(axis=1)
    assert (np.diff(values) > 0).all()
    assert_array_equal(model.predict(X), np.array(order)[nearest])
    assert model.score(X, labels) == pytest.approx(model.r2_)


def test_the_coefficient_table_follows_from_regressions_among_the_transformed():
    X, y = survey()
    model = OptimalScalingRegressor("monotone").fit(X, y)
    Z, table = model.transform(X), model.coef_table()
    for j, row in enumerate(table.itertuples()):
        others = [np.delete(Z, j, axis=1)]
        own, rest = Z[:, j] - least_squares(others, Z[:, j]), y - least_squares(others, y)
        expected = [np.corrcoef(*pair)[0, 1] for pair in [(Z[:, j], y), (own, y), (own, rest)]]
        assert_allclose(
            [row.zero_order, row.part, row.partial, row.independence], [*expected, own.var()]
        )
    assert_allclose(table["importance"], table["weight"] * table["zero_order"] / model.r2_)


@pytest.mark.parametrize("n_rows", [506, 10])
def test_diagnostics_are_those_of_the_correlation_matrices(boston, n_rows):
    X, y = (part[:: 506 // n_rows][:n_rows] for part in boston)
    X = X.drop(columns="chas")
    model = OptimalScalingRegressor("monotone", alpha=0.01, search="local").fit(X, y)
    table = model.diagnostics()
    for when, values in [("before", X), ("after", model.transform(X))]:
        R = np.corrcoef(values, rowvar=False)
        eigenvalues = np.linalg.eigvalsh(R)[::-1]
        assert_allclose(
            table[f"eigenvalue_{when}"], [*eigenvalues, 1, eigenvalues.var()], atol=1e-9
        )
        independence = 1 / np.diag(np.linalg.inv(R)) if n_rows > 12 else 0
        assert_allclose(table[f"independence_{when}"][:-2], independence, atol=1e-9)


def test_degrees_of_freedom_count_parameters_after_ties():
    X = pd.DataFrame({"x": [1, 2, 3, 4, np.nan] * 6})
    y = np.tile([0, 2, 1, 3, 9], 6) + np.repeat([0.1, -0.1], 15)
    for level, df in [("numeric", 2), ("ordinal", 3), ("nominal", 4), (Spline(3, 2), 4)]:
        model = OptimalScalingRegressor(level).fit(X, y)
        assert model.coef_table().loc["x", "df"] == df
        assert model.adjusted_r2_ == pytest.approx(1 - (1 - model.r2_) * 29 / (29 - df))


@pytest.mark.parametrize("level", LEVELS)
def test_tables_and_formulas_reproduce_the_transformation(level):
    X, y = survey(gaps=True)
    model = OptimalScalingRegressor(level).fit(X, y)
    for name, transformation in model.transformations_.items():
        values, formula = X[name].dropna()[:40], transformation.formula()
        assert_allclose(
            [eval(formula, {"x": x}) for x in values], transformation(values), atol=1e-9
        )
    table = model.transformations_["region"].table()
    assert table["count"].to_dict() == X["region"].fillna("(missing)").value_counts().to_dict()
    assert table.loc["(missing)", "quantification"] == model.transformations_["region"](None)


def test_the_summary_shows_the_fit_and_keeps_markup_as_text():
    X, y = survey(gaps=True)
    model = OptimalScalingRegressor().fit(X.rename(columns={"age": "<script>$a$"}), y.rename("<b>"))
    summary = model.summary()
    assert f"adjusted R²: {model.adjusted_r2_:.4f}" in str(summary)
    assert_allclose(summary.terms["missing"], X.isna().mean())
    assert "&lt;script&gt;$a$" in summary._repr_html_()
    assert "<script>" not in summary._repr_html_()
    assert "<b>" not in summary._repr_html_()


def test_a_boolean_response_is_zero_and_one():
    X, y = survey()
    as_booleans, as_numbers = (OptimalScalingRegressor().fit(X, t) for t in (y > 0, 1.0 * (y > 0)))
    assert_allclose(as_booleans.predict(X), as_numbers.predict(X))


def test_the_summary_counts_imputed_values_as_missing():
    X, y = survey(gaps=True)
    summary = OptimalScalingRegressor(missing="mode").fit(X, y).summary()
    assert_allclose(summary.terms["missing"], X.isna().mean())
