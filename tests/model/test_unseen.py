"""Categories and missing values that training lacked."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nostra import DataWarning, OptimalScalingClassifier, OptimalScalingRegressor
from oracles import survey


@pytest.mark.parametrize("name", ["age", "grade", "region"])
@pytest.mark.parametrize("estimator", [OptimalScalingRegressor, OptimalScalingClassifier])
def test_a_value_that_is_missing_only_at_prediction_follows_handle_unknown(estimator, name):
    X, y = survey()
    model, new = estimator().fit(X, y > 0), X.assign(**{name: X[name].mask(X.index < 3)})
    with pytest.warns(DataWarning, match=f"'{name}' is missing in 3 of 300 rows"):
        assert_allclose(model.predict_terms(new)[name][:3], 0)
    with pytest.raises(ValueError, match=name):
        model.set_params(handle_unknown="error").predict(new)
    assert len(model.set_params(handle_unknown="ignore").predict(new)) == 300


def test_imputing_the_mode_needs_no_warning():
    X, y = survey()
    model = OptimalScalingRegressor(missing="mode").fit(X, y)
    assert_allclose(
        model.predict(X.assign(rating=np.nan)),
        model.predict(X.assign(rating=X["rating"].mode()[0])),
    )
