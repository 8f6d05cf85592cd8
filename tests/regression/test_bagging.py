import numpy as np
import pytest
from numpy.testing import assert_allclose

from nostra import (
    AdditiveComponentsRegressor,
    BaggedScalingRegressor,
    OptimalScalingRegressor,
    OptimalScalingRegressorCV,
    Spline,
)
from oracles import survey


def test_the_model_is_the_average_of_refits_to_the_drawn_rows():
    X, y = survey(gaps=True)
    base = OptimalScalingRegressor({"age": Spline(knots=[40]), "income": "numeric"})
    model = BaggedScalingRegressor(base, n_estimators=6, random_state=5).fit(X, y)
    seed = np.random.default_rng(5).integers(2**31)
    draws = np.array(
        [
            np.bincount(np.random.default_rng([seed, k]).integers(300, size=300), minlength=300)
            for k in range(6)
        ]
    )
    predictions = np.array([base.fit(X, y, counts).predict(X) for counts in draws])
    assert_allclose(model.predict(X), predictions.mean(axis=0))
    out_of_bag = np.ma.array(predictions, mask=draws > 0).mean(axis=0)
    assert model.oob_error_ == pytest.approx(np.mean((out_of_bag - y.to_numpy()) ** 2))
    assert model.r2_ == pytest.approx(model.score(X, y))
    assert_allclose(model.transform(X).mean(axis=0), 0, atol=1e-12)
    assert_allclose(model.transform(X).std(axis=0), 1)


@pytest.mark.parametrize(
    "base",
    [
        OptimalScalingRegressor("monotone", "monotone"),
        AdditiveComponentsRegressor("ord(1), nom(4)"),
        OptimalScalingRegressorCV(alphas=5, cv=3),
    ],
)
def test_the_out_of_bag_error_estimates_the_error_on_new_rows(base):
    (X, y), (new_X, new_y) = survey(600), survey(3000, seed=1)
    model = BaggedScalingRegressor(base, n_estimators=40, random_state=0).fit(X, y)
    assert model.oob_error_ == pytest.approx(np.mean((model.predict(new_X) - new_y) ** 2), rel=0.2)
    band = model.bands_["age"]
    assert band["estimate"].between(band["lower"], band["upper"]).all()


def test_sampling_by_correlation_takes_one_predictor_from_each_cluster():
    random = np.random.default_rng(0)
    z = random.standard_normal((2000, 2))
    X = z[:, [0, 0, 0, 1]] + 0.02 * random.standard_normal((2000, 4))
    y, base = z.sum(axis=1), OptimalScalingRegressor("numeric")
    by_cluster = BaggedScalingRegressor(base, 200, sampling="correlation", random_state=0).fit(X, y)
    at_random = BaggedScalingRegressor(base, 200, max_features=2, random_state=0).fit(X, y)
    assert_allclose(by_cluster.coef_ * np.std(y), [1 / 3, 1 / 3, 1 / 3, 1], atol=0.08)
    assert at_random.coef_[3] * np.std(y) == pytest.approx(0.5, abs=0.08)
