"""Dates and long labels along an axis, the response's transformation, and residuals by category."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nostra
from nostra import plot

plt.switch_backend("agg")

RANDOM = np.random.default_rng(0)
ANSWERS = [f"{own} with the statement" for own in ("Slightly agree", "Slightly disagree", "Agree")]
TIMES = pd.Timestamp("2019-03-01") + pd.to_timedelta(RANDOM.integers(0, 1e8, 400), "s")
X = pd.DataFrame({"sold": TIMES, "weekday": TIMES, "answer": RANDOM.choice(ANSWERS, 400)})
X["stars"] = RANDOM.choice([1, 2, 3, np.nan], 400)
Y = (X["stars"] == 2) + RANDOM.normal(size=400)
LEVELS = {"weekday": nostra.PeriodicSpline("week"), "stars": "numeric"}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def ticks(ax):
    return [own.get_text() for own in ax.get_xticklabels()]


def test_dates_are_dates_and_long_labels_wrap(tmp_path):
    model = nostra.OptimalScalingRegressor(LEVELS, interactions=[("answer", "sold")]).fit(X, Y)
    nostra.save(model, tmp_path / "model.json")
    model = nostra.load(tmp_path / "model.json")
    sold, weekday, answer, _ = plot.transformations(model).axes
    assert "2021-01" in ticks(sold) or "2021" in ticks(sold)
    assert ticks(weekday)[:2] == ["Thu", "Fri"]  # the first of January 1970, and the next day
    assert [own.replace("\n", " ") for own in ticks(answer)] == sorted(ANSWERS)
    assert ticks(plot.interactions(model).axes[0])[0] == str(TIMES.min().date())
    assert model.interactions_["sold", "answer"].table().index[0][0] == TIMES.min()


def test_residuals_show_each_categorys_weighted_mean():
    weights = RANDOM.uniform(1, 3, 400)
    model = nostra.OptimalScalingRegressor(LEVELS).fit(X, Y, weights)
    (ax,) = plot.category_residuals(model, X, Y, "stars", sample_weight=weights).axes
    sums = pd.DataFrame({"left": (Y - model.predict(X)) * weights, "weight": weights})
    sums = sums.groupby(X["stars"], dropna=False).sum()
    assert_allclose(ax.lines[0].get_ydata(), sums["left"] / sums["weight"], atol=1e-9)
    assert ticks(ax) == ["1", "2", "3", "missing"]


def test_the_response_is_drawn_at_its_quantifications():
    model = nostra.OptimalScalingRegressor(LEVELS, "ordinal").fit(X, Y.round().clip(-1, 2))
    table = model.response_transformation_.table()
    assert_allclose(
        plot.response(model).lines[0].get_xydata().T, [table.index, table["quantification"]]
    )


def test_dates_name_groups_and_the_categories_of_components():
    wave = X["sold"].dt.to_period("Y").dt.start_time
    model = nostra.MultipleCorrespondence().fit(X[["answer", "stars"]].assign(wave=wave))
    assert model.category_coordinates_["wave"].index[0] == pd.Timestamp("2019-01-01")
    assert "2020-01-01" in [own.get_text() for own in plot.categories(model).texts]
    legend = plot.residuals(nostra.OptimalScalingRegressor().fit(X, Y), X, Y, groups=wave).legend_
    assert legend.texts[0].get_text().startswith("2019-01-01")
