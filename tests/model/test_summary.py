import numpy as np
import pandas as pd
import pytest

import nostra
from nostra import OptimalScalingRegressor
from oracles import survey


@pytest.mark.parametrize(
    ("level", "response"),
    [
        ("ordinal", "ordinal"),
        ("nominal", "nominal"),
        ("nominal", "ordinal"),
        ("numeric", "ordinal"),
    ],
)
def test_adjusted_r2_of_noise_is_about_0_with_a_transformed_response(level, response):
    random, model = np.random.default_rng(0), OptimalScalingRegressor(level, response)
    fits = (
        model.fit(random.integers(1, 7, (300, 8)), random.integers(1, 7, 300)) for _ in range(50)
    )
    assert np.mean([fit.adjusted_r2_ for fit in fits]) == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("effect", [-1, 1])
@pytest.mark.parametrize("values", [[0, 1], [False, True], ["no", "yes"]])
def test_the_weight_of_two_categories_has_the_sign_of_their_difference(values, effect):
    X, y = survey()
    flag = np.random.default_rng(0).integers(0, 2, 300)
    X, y = X.assign(flag=np.array(values)[flag]), y + effect * flag
    for model in [
        OptimalScalingRegressor(),
        nostra.AdditiveComponentsRegressorCV(),
        nostra.BaggedScalingRegressor(None, 5, random_state=0),
    ]:
        assert np.sign(model.fit(X, y).coef_[-1]) == effect
        assert np.diff(model.transformations_["flag"](values)) > 0


def test_a_summary_fits_in_100_columns_and_says_what_is_weighted():
    labels = [f"a rather long answer number {k}" for k in range(9)]
    name = "How satisfied are you with the way that democracy works in your country, all told?"
    random = np.random.default_rng(0)
    X = pd.DataFrame({name: random.choice(labels, 200), "age": random.normal(size=200)})
    y, level = pd.Series(random.choice(labels, 200), name=name), nostra.Ordinal(order=labels)
    model = nostra.OptimalScalingRegressor({name: level}, response=level)
    text = repr(model.fit(X, y, sample_weight=random.uniform(1, 2, 200)).summary())
    assert max(map(len, text.splitlines())) <= 100
    assert "all told?" in text.split("\n\n")[1] and "weights: sampling" in text
    assert "(weighted counts)" in repr(model.transformations_[name].table())


def test_correlations_are_those_of_the_columns_and_of_their_transformations():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"g": random.choice([*"abc"], 200), "x": random.normal(size=200)})
    y, w = X["x"] ** 2 + (X["g"] == "b"), random.integers(1, 4, 200)
    model = nostra.OptimalScalingRegressor().fit(X, y, w)
    found = model.correlations(X, y, w)
    raw = np.column_stack([X["g"].map(ord), X["x"], y]).repeat(w, axis=0)
    np.testing.assert_allclose(found.loc["before"], np.corrcoef(raw.T))
    np.testing.assert_allclose(found.loc["after"].iloc[:2, 2], model.coef_table()["zero_order"])


def test_tables_show_dates_as_dates():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200)})
    model = nostra.OptimalScalingRegressor().fit(days, np.arange(200.0) ** 2)
    assert model.transformations_["day"].table()["from"][1] == days["day"][0]
    assert model.rating_table()["from"][2] == days["day"][0]
