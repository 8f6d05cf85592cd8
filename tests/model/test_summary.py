import numpy as np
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
