"""Grouping numbers into bins."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from nostra import (
    Nominal,
    OptimalScalingRegressor,
)
from nostra.scaling.binning import normal_cuts
from oracles import survey


@pytest.mark.parametrize(("binning", "cut"), [("quantile", pd.qcut), ("uniform", pd.cut)])
def test_binning_equals_pandas(binning, cut):
    X, y = survey(301)
    model = OptimalScalingRegressor(Nominal(5, binning)).fit(X[["age"]], y)
    assert_allclose(model.predict(X), y.groupby(cut(X["age"], 5), observed=True).transform("mean"))


def test_normal_binning_has_the_cuts_that_max_tabulated():
    assert_allclose(normal_cuts(4), [-0.9816, 0, 0.9816], atol=1e-4)
    assert_allclose(normal_cuts(7)[3:], [0.2803, 0.8744, 1.611], atol=1e-3)


def test_quantile_bins_separate_a_heavy_tie_at_either_end():
    for x in ([0] * 90 + [1] * 10, [0] * 10 + [1] * 90):
        assert OptimalScalingRegressor(Nominal(bins=3)).fit(np.c_[x], x).r2_ == pytest.approx(1)


@pytest.mark.parametrize("binning", ["quantile", "uniform"])
def test_precision_does_not_move_a_value_on_a_cut(binning):
    x = np.repeat(np.arange(1, 8) / 10, 20)[:, None]
    y, level = x[:, 0] ** 2, Nominal(bins=3 + (binning == "quantile"), binning=binning)
    expected = OptimalScalingRegressor(level).fit(x, y).predict(x)
    for trained, new in [(x, x.astype("f4")), (x.astype("f4"), x)]:
        assert_allclose(OptimalScalingRegressor(level).fit(trained, y).predict(new), expected)
