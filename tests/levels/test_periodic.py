import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import SplineTransformer

import nostra
from nostra import OptimalScalingRegressor, PeriodicSpline
from oracles import least_squares


def hours(n=500):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"hour": random.uniform(-30, 70, n), "other": random.standard_normal(n)})
    return X, np.cos(X["hour"] * np.pi / 12) + X["other"] + 0.2 * random.standard_normal(n)


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize(("degree", "n_knots"), [(1, 4), (2, 5), (3, 8)])
def test_it_equals_least_squares_on_scikit_learns_periodic_splines(degree, n_knots, rows, use_rows):
    use_rows(rows)
    X, y = hours()
    knots = np.linspace(0, 24, n_knots + 1)[:, None]
    basis = SplineTransformer(degree=degree, knots=knots, extrapolation="periodic").fit_transform(
        X[["hour"]]
    )
    gaps = X.index < 20
    basis[gaps], X.loc[gaps, "hour"] = 0, np.nan
    model = OptimalScalingRegressor(
        {"hour": PeriodicSpline(24, degree, n_knots), "other": "numeric"}
    )
    assert_allclose(
        model.fit(X, y).predict(X), least_squares([basis, gaps, X["other"]], y), atol=1e-7
    )
    assert model.coef_table().loc["hour", "df"] == n_knots


@pytest.mark.parametrize(("period", "days"), [("day", 1), ("week", 7), ("year", 365.2425)])
def test_dates_take_a_named_period(period, days):
    cycles = np.random.default_rng(0).uniform(0, 5, 400)
    X = pd.DataFrame({"when": pd.Timestamp("2020-03-02") + pd.to_timedelta(cycles * days, "D")})
    model = OptimalScalingRegressor(PeriodicSpline(period)).fit(X, np.sin(2 * np.pi * cycles))
    later = X + pd.Timedelta(days=20 * days)
    assert_allclose(model.predict(later), np.sin(2 * np.pi * cycles), atol=0.01)


def test_a_period_in_the_wrong_units_is_refused():
    X, y = hours()
    with pytest.raises(ValueError, match="'hour' holds plain numbers"):
        OptimalScalingRegressor({"hour": PeriodicSpline("day")}).fit(X, y)
    dated = X.assign(hour=pd.date_range("2020", periods=len(X), freq="h"))
    with pytest.raises(ValueError, match="'hour' holds dates"):
        OptimalScalingRegressor({"hour": PeriodicSpline(24)}).fit(dated, y)


@pytest.mark.parametrize(
    "make",
    [
        OptimalScalingRegressor,
        nostra.OptimalScalingRegressorCV,
        nostra.AdditiveComponentsRegressorCV,
        lambda levels: nostra.BaggedScalingRegressor(
            OptimalScalingRegressor(levels), 5, random_state=0
        ),
    ],
)
def test_every_regressor_repeats_it_in_predictions_formulas_and_files(make, tmp_path):
    X, y = hours()
    nostra.save(make({"hour": PeriodicSpline(24)}).fit(X, y), tmp_path / "model.json")
    model, at = nostra.load(tmp_path / "model.json"), np.array([-48, 0, 6, 12, 23.999, 1206])
    terms = model.predict_terms(pd.DataFrame({"hour": at, "other": 0}))["hour"]
    assert_allclose(
        terms - terms.mean(), np.cos(at * np.pi / 12) - np.cos(at * np.pi / 12).mean(), atol=0.1
    )
    own = model.transformations_["hour"]
    assert_allclose([eval(own.formula(), {"x": x}) for x in at], own(at), atol=1e-9)
    assert nostra.plot.transformations(model).axes[0].get_xlim() == pytest.approx((0, 24), abs=2)


def test_the_night_that_training_lacked_stays_between_evening_and_morning():
    random = np.random.default_rng(0)
    x = random.uniform(8, 18, (200, 1))
    model = OptimalScalingRegressor(PeriodicSpline(24)).fit(
        x, np.sin(x[:, 0]) + random.normal(size=200)
    )
    ends, night = model.predict([[x.min()], [x.max()]]), model.predict(np.linspace(18, 32)[:, None])
    assert ends.min() - 0.3 < night.min() <= night.max() < ends.max() + 0.3
