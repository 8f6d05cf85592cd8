"""The figures of pairs, of one row, and of calibration show the model's own numbers."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve

import nostra
from nostra import plot


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"age": random.uniform(20, 70, 600), "pay": random.normal(size=600)})
    X["sex"] = random.choice(["f", "m"], 600)
    y = (X.age - 45) / 10 * np.where(X.sex == "f", 1, -0.5) + X.pay + random.normal(size=600)
    X.loc[:29, "age"] = np.nan
    return X.set_axis([f"row {k}" for k in range(600)]), y.to_numpy()


@pytest.fixture(scope="module")
def model(table):
    return nostra.OptimalScalingRegressor(interactions=[("pay", "age"), ("sex", "age")]).fit(*table)


def test_interactions_draws_the_strongest_first_as_lines_or_a_map(model):
    figure = plot.interactions(model)
    figure.draw_without_rendering()
    lines, surface = figure.axes[:2]
    assert [lines.get_title(), surface.get_title()] == ["sex:age", "pay:age"]
    women, missing = lines.lines[:2]
    assert_allclose(women.get_ydata(), model.interactions_["sex", "age"]("f", women.get_xdata()))
    assert_allclose(missing.get_ydata(), model.interactions_["sex", "age"]("f", np.nan))
    drawn = surface.images[0].get_array().compressed()
    assert np.isin(drawn, model.interactions_["pay", "age"].table()["quantification"]).all()


def test_interactions_needs_pairs(table):
    with pytest.raises(ValueError, match="no pairs"):
        plot.interactions(nostra.OptimalScalingRegressor().fit(*table))


@pytest.mark.parametrize("row", [40, "row 40", -560])
def test_explanation_adds_up_to_the_prediction(model, table, row):
    ax = plot.explanation(model, table[0], row, n_terms=3)
    terms, bars = model.predict_terms(table[0]).iloc[40], ax.patches
    assert_allclose([abs(bar.get_width()) for bar in bars[:3]], terms.abs().nlargest(3))
    assert_allclose(bars[0].get_x(), model.intercept_)
    assert_allclose(bars[-1].get_x() + bars[-1].get_width(), model.predict(table[0])[40])
    assert ax.get_yticklabels()[-1].get_text() == "2 other terms"


def test_explanation_of_three_classes_compares_the_likeliest_two(table):
    X, y = table
    model = nostra.OptimalScalingLogit().fit(X, np.digitize(y, [-1, 1]))
    last = plot.explanation(model, X, 7).patches[-1]
    second, best = np.sort(model.predict_log_proba(X)[7])[-2:]
    assert_allclose(last.get_x() + last.get_width(), best - second)
    with pytest.raises(ValueError, match="row must be"):
        plot.explanation(model, X, "nobody")


def test_calibration_matches_scikit_learn(table):
    X, y = table[0], np.where(table[1] > 0, "yes", "no")
    model = nostra.OptimalScalingLogit().fit(X, y)
    observed, predicted = calibration_curve(
        y, model.predict_proba(X)[:, 1], pos_label="yes", n_bins=5, strategy="quantile"
    )
    line = plot.calibration(model, X, y, n_bins=5).lines[0]
    assert_allclose(line.get_xydata().T, [predicted, observed], atol=0.01)


def test_calibration_of_counts_is_per_unit_of_exposure(table):
    X, exposure = table[0], 1.0 + np.arange(600) % 4
    y = np.random.default_rng(1).poisson(exposure * np.exp(X.pay / 2))
    model = nostra.OptimalScalingGLM().fit(X, y, exposure=exposure)
    line = plot.calibration(model, X, y, n_bins=1, exposure=exposure).lines[0]
    assert_allclose(line.get_xydata(), y.sum() / exposure.sum(), rtol=1e-5)
