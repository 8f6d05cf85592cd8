"""Tests of terms: their level, their power and their degrees of freedom."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nostra import (
    OptimalScalingClassifier,
    OptimalScalingRegressor,
    term_tests,
)
from oracles import bspline_basis, correlated, indicators, least_squares, survey


def test_term_tests_equal_the_f_test_even_with_nested_predictors():
    X, y = survey()
    X = X[["rating", "region", "member"]].assign(high=X["rating"] > 3)
    table = term_tests(OptimalScalingRegressor(), X, y)
    blocks = {name: indicators(X[name]) for name in X}
    full = np.sum((y - least_squares(blocks.values(), y)) ** 2)
    assert table["df"].to_dict() == {"rating": 3, "region": 2, "member": 1, "high": 0}
    for name, row in table[:3].iterrows():
        reduced = np.sum((y - least_squares([b for k, b in blocks.items() if k != name], y)) ** 2)
        assert row["r2_loss"] == pytest.approx((reduced - full) / np.var(y) / 300)
        assert row["p_value"] == pytest.approx(
            stats.f.sf((reduced - full) / row["df"] / (full / 292), row["df"], 292)
        )


def test_term_tests_find_real_effects_and_the_gain_from_freeing():
    X, y = survey(1200)
    levels = {"age": "monotone", "income": "numeric"}
    model = OptimalScalingRegressor(levels).fit(X, y)
    table = term_tests(model, X, y, 39)
    assert (table["p_value"] == 1 / 40).all()
    for name in levels:
        freed = OptimalScalingRegressor(levels | {name: "spline"}).fit(X, y)
        assert table.loc[name, "r2_gain_if_free"] == pytest.approx(freed.r2_ - model.r2_)


@pytest.mark.parametrize(
    ("settings", "clustered"),
    [
        ({"levels": level}, False)
        for level in ["numeric", "nominal", "ordinal", "spline", "monotone"]
    ]
    + [({"levels": "nominal", "response": "monotone"}, False), ({"levels": "nominal"}, True)],
)
def test_term_tests_reject_about_five_percent_of_pure_noise(settings, clustered):
    p_values, units = [], np.arange(90) // (3 if clustered else 1)
    for seed in range(80):
        random = np.random.default_rng(seed)
        X = np.digitize(correlated(random, 90, 3), [-0.7, 0, 0.7])[units]
        y = random.standard_normal(90)[units]
        options = {"groups": units if clustered else None, "random_state": seed, "n_jobs": 1}
        p_values += list(
            term_tests(OptimalScalingRegressor(**settings), X, y, 19, **options)["p_value"]
        )
    # The central 99% of a binomial count of 240 tests at 5%.
    assert 4 <= np.count_nonzero(np.array(p_values) <= 0.05) <= 21


@pytest.mark.parametrize(
    "model",
    [
        OptimalScalingRegressor("ordinal", "ordinal"),
        OptimalScalingRegressor("numeric", alpha=0.3, l1_ratio=0),
    ],
)
def test_an_idle_predictor_that_correlates_with_a_real_one_is_seldom_significant(model):
    rejections = 0
    for seed in range(100):
        random = np.random.default_rng(seed)
        real, shifts = random.integers(0, 5, 200), random.integers(-1, 2, (2, 200))
        X, y = np.c_[real, np.clip(real + shifts[0], 0, 4)], real + shifts[1]
        p_values = term_tests(model, X, y, 19, random_state=seed)["p_value"]
        assert p_values.iloc[0] == 0.05
        rejections += p_values.iloc[1] <= 0.05
    assert rejections <= 10


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_schools", [30, 210])
def test_degrees_of_freedom_equal_differences_of_dense_ranks(n_schools, seed):
    random = np.random.default_rng(seed)
    school = random.integers(0, n_schools, 1000)
    columns = {
        "school": school,
        "district": school // 10,
        "teacher": school // 15 * 8 + random.integers(0, 8, 1000),  # crossed, within separate towns
        "budget": random.standard_normal(n_schools)[school],
        "age": random.standard_normal(1000),
    }
    levels = dict.fromkeys(columns, "nominal") | {"budget": "numeric", "age": "spline"}
    blocks = {name: indicators(columns[name]) for name in ["school", "district", "teacher"]}
    blocks |= {"budget": columns["budget"], "age": bspline_basis(columns["age"], 2, 2)}

    def rank_without(name):
        kept = np.column_stack([b for k, b in blocks.items() if k != name])
        return np.linalg.matrix_rank(kept.T @ kept, 1e-7, hermitian=True)

    table = term_tests(
        OptimalScalingRegressor(levels), pd.DataFrame(columns), random.standard_normal(1000)
    )
    full = rank_without("")
    assert table["df"].to_dict() == {name: full - rank_without(name) for name in blocks}


def test_thousands_of_nested_categories_have_the_right_degrees_of_freedom():
    school = np.arange(30_000) % 6000
    X = pd.DataFrame({"school": school, "district": school // 10}).astype("category")
    y = np.random.default_rng(0).standard_normal(30_000)
    assert term_tests(OptimalScalingRegressor(), X, y)["df"].to_list() == [5400, 0]


def noise_tables(kind, seed):
    random = np.random.default_rng(seed)
    X, y = random.integers(0, 4, (150, 3)), random.standard_normal(150)
    if kind == "sampling weights":
        return OptimalScalingRegressor(), X, y, random.lognormal(7, 0.8, 150).round()
    if kind == "classes":
        return OptimalScalingClassifier(), X, random.integers(0, 3, 150), None
    cells = np.indices([4, 4, 4, 5]).reshape(4, -1).T
    counts = random.multinomial(10**7, np.full(len(cells), 1 / len(cells)))
    return (
        OptimalScalingRegressor("ordinal", weight_type="frequency"),
        cells[:, :3],
        cells[:, 3],
        counts,
    )


@pytest.mark.parametrize("kind", ["sampling weights", "millions of copies", "classes"])
def test_noise_stays_noise(kind):
    p_values = []
    for seed in range(50):
        model, X, y, weights = noise_tables(kind, seed)
        p_values += list(term_tests(model, X, y, 19, sample_weight=weights, n_jobs=1)["p_value"])
    # The central 99% of a binomial count of 150 tests at 10%.
    assert 6 <= np.count_nonzero(np.array(p_values) <= 0.1) <= 25


@pytest.mark.parametrize("n_classes", [2, 4])
def test_term_tests_take_the_classifier(n_classes):
    X, y = survey(600)
    table = term_tests(OptimalScalingClassifier(), X, pd.qcut(y, n_classes, labels=False), 19)
    assert (table["p_value"][["age", "income", "region"]] == 0.05).all()
