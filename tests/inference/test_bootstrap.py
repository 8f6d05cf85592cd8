"""The bootstrap's errors, intervals and bands."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nostra import (
    AdditiveComponentsRegressor,
    DataWarning,
    OptimalScalingClassifier,
    OptimalScalingRegressor,
    bootstrap,
)
from nostra.design.dataset import Dataset, Reading
from nostra.fitting.resampling import Bootstrap
from oracles import survey


def test_bootstrap_errors_match_theory_for_a_linear_model():
    random = np.random.default_rng(0)
    X = random.standard_normal((500, 3))
    y = 0.3 * X[:, 0] + random.standard_normal(500)
    result = bootstrap(OptimalScalingRegressor("numeric"), X, y, 400, random_state=0)
    assert_allclose(result.standard_errors, np.sqrt(0.9 / 500), rtol=0.15)
    assert result.error_training < result.error_632 < result.error_out_of_bag
    assert result.error_632 == pytest.approx(result.error_training * (1 + 8 / 500), rel=0.01)


def test_bootstrap_of_groups_ignores_copies_within_them():
    X, y = survey(150)
    rows, model = np.repeat(np.arange(150), 4), OptimalScalingRegressor("numeric")
    plain = bootstrap(model, X, y, 50, random_state=0).standard_errors
    grouped = bootstrap(model, X.iloc[rows], y.iloc[rows], 50, groups=rows, random_state=0)
    model.set_params(weight_type="frequency")
    counted = bootstrap(model, X, y, 300, sample_weight=np.full(150, 4), random_state=0)
    assert_allclose(grouped.standard_errors, plain)
    assert_allclose(counted.standard_errors, plain / 2, rtol=0.3)


@pytest.mark.parametrize(
    "model",
    [
        OptimalScalingRegressor(),
        OptimalScalingRegressor("monotone", "monotone"),
        AdditiveComponentsRegressor("lin, nom(3)"),
    ],
)
def test_bootstrap_bands_surround_the_curves_on_any_number_of_threads(model):
    X, y = survey(gaps=True)
    one, two = (bootstrap(model, X, y, 60, random_state=1, n_jobs=n) for n in (1, 2))
    assert_array_equal(one.resampled_weights, two.resampled_weights)
    assert list(one.bands["grade"].index) == ["low", "mid", "high", "top", "(missing)"]
    for band in one.bands.values():
        assert band["estimate"].between(band["lower"], band["upper"]).mean() > 0.9
    assert one.table().eval("lower <= weight <= upper").all()


def test_the_bootstrap_warns_when_resamples_are_too_small_for_the_model():
    X, y = survey(30)
    with pytest.warns(DataWarning, match="barely determine"):
        bootstrap(OptimalScalingRegressor(), X, y, 5)


@pytest.mark.parametrize("level", ["auto", "ordinal", "spline"])
@pytest.mark.parametrize("slope", [0, 0.25])
def test_intervals_hold_the_true_weight_even_if_that_is_0(level, slope):
    misses = []
    for seed in range(25):
        random = np.random.default_rng(seed)
        X = random.integers(0, [2, 4, 10], (300, 3))
        y = slope * ((X - X.mean(axis=0)) / X.std(axis=0)).sum(axis=1) + random.standard_normal(300)
        result = bootstrap(OptimalScalingRegressor(level), X, y, 80, random_state=seed, n_jobs=1)
        truth = slope / np.sqrt(1 + 3 * slope**2)
        misses += list((result.lower > truth) | (result.upper < truth))
        assert slope == 0 or (result.upper - result.lower).max() < 0.45
    assert np.mean(misses) <= 0.14


def test_a_stratified_bootstrap_has_the_textbook_variance_with_two_groups_a_stratum():
    random = np.random.default_rng(0)
    stratum, group = (
        np.arange(120) // 12,
        np.arange(120) // 6 % 2,
    )  # numbered afresh in each stratum
    y, weights = 5 * stratum + random.standard_normal(120), 1.0 + stratum
    dataset = Dataset.read(
        y[:, None], {}, Reading(), sample_weight=weights, groups=group, strata=stratum
    )
    sampler = Bootstrap(dataset)
    means = [np.average(y, weights=sampler.draw(random).weights) for _ in range(3000)]
    totals = (weights * y / weights.sum()).reshape(10, 2, 6).sum(axis=2)
    assert np.var(means) == pytest.approx(np.sum(np.diff(totals) ** 2), rel=0.1)


def test_a_stratum_with_one_group_is_refused():
    X, y = survey()
    with pytest.raises(ValueError, match="'b' have only one group"):
        bootstrap(
            OptimalScalingRegressor(),
            X,
            y,
            groups=y.index // 10,
            strata=np.where(y.index < 290, "a", "b"),
        )


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_bootstrap_takes_the_classifier(n_classes):
    X, y = survey(600, gaps=True)
    classes, model = pd.qcut(y, n_classes, labels=False), OptimalScalingClassifier()
    result = bootstrap(model, X, classes, 40, random_state=0)
    assert result.table().eval("lower <= weight <= upper").all()
    assert result.lower["income"] > 0.2
    for name in ["income", "region"]:
        assert result.bands[name].eval("lower <= estimate <= upper").mean() > 0.85
