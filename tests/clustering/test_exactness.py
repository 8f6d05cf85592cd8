"""The screened, vectorised path against a twin that computes everything."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from clustering import counts, twin
from nostra._core import cosa as core
from nostra.clustering import COSA

pytestmark = pytest.mark.filterwarnings("ignore::nostra.data.suspects.DataWarning")


def assert_equals_twin(X, **settings):
    model = COSA(**settings).fit(X)
    distances, weights = twin.cosa(X, **settings)
    assert_allclose(model.weights_, weights, rtol=0, atol=1e-8)
    assert_allclose(model.distances_, distances, rtol=1e-7, atol=1e-12)


def awkward_problem(seed):
    """A table with some of every difficulty, and settings to go with it."""
    random = np.random.default_rng(seed)
    n, p = random.integers(8, 28), random.integers(6, 40)
    X = random.standard_t(random.choice([2, 50]), (n, p))
    settings = {
        "n_steps": 25,
        "lam": random.choice([0.05, 0.2, 1.0]),
        "relax": random.choice([0, 0.02, 0.1, 0.6]),
        "power": random.choice([1, 1, 2]),
        "combine": random.choice(["each", "each", "whole"]),
        "target": random.choice([None, None, None, "high", "low", "high/low"]),
        "n_neighbors": random.choice([None, random.integers(1, n)]),
    }
    ties, categories, outliers, duplicates, near_duplicates, missing = random.random(6) < 0.4
    if ties:
        X = X.round()
    if categories:
        settings["categorical"] = list(range(0, p, 3))
        X[:, ::3] = random.integers(0, 3, X[:, ::3].shape)
    if outliers:
        X[:2, 1] += random.choice([1e2, 1e4, 1e6])
        X[2, 2] = -1e30
    if duplicates:
        X[-3:] = X[3]
    if near_duplicates:
        X[5:8, 1::3] = X[4, 1::3] + 1e-4 * random.normal(size=X[5:8, 1::3].shape)
    if missing:
        X[:, 1:][random.random((n, p - 1)) < 0.3] = np.nan
    if random.random() < 0.4:
        X[:, 4::3] = np.maximum(X[:, 4::3], random.choice([-0.3, 1.0]))
    settings["keep_sparse"] = bool(random.random() < 0.3)
    return X, settings


@pytest.mark.parametrize("seed", range(120))
def test_screening_changes_no_result(seed):
    X, settings = awkward_problem(seed)
    assert_equals_twin(X, **settings)


@pytest.mark.parametrize("depth_spread", [0, 0.25, 1])
def test_counts_follow_the_definition_at_any_evenness_of_depth(depth_spread):
    X = np.log1p(counts.draw(np.random.default_rng(0), 24, 80, depth_spread))
    assert_equals_twin(X, n_steps=10)


def test_neighbours_that_keep_changing_are_followed_exactly():
    assert_equals_twin(np.random.default_rng(0).normal(size=(90, 8)), n_steps=60)


def test_wide_tables_are_summed_in_chunks_exactly():
    X = np.random.default_rng(0).normal(size=(10, 2100))
    X[:, 1000:1090] = X[:, 1000:1090] > 0
    X[4, 1500] = np.nan
    assert_equals_twin(X, n_steps=8, categorical=list(range(1000, 1090)), target={7: 0.5})


def test_differences_below_single_precision_decide_the_neighbours():
    random = np.random.default_rng(0)
    X = random.normal(size=(4, 20)).repeat(5, axis=0) + 1e-8 * random.normal(size=(20, 20))
    assert_equals_twin(X, n_neighbors=7, n_steps=10)


@pytest.mark.parametrize("combine", ["each", "whole"])
@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("distance", [12, 300, 1e5])
def test_an_object_whose_every_exponential_underflows_is_exact(combine, power, distance):
    X = np.random.default_rng(0).normal(size=(14, 9))
    X[3] += distance
    assert_equals_twin(X, n_steps=12, combine=combine, power=power)


@pytest.mark.parametrize("n_neighbors", range(1, 36))
def test_weights_take_the_upper_median_of_the_neighbours_present(n_neighbors):
    random = np.random.default_rng(n_neighbors)
    X = np.where(random.random((36, 20)) < 0.2, np.nan, random.normal(size=(36, 20)))
    assert_equals_twin(X, n_neighbors=n_neighbors, n_steps=1)


def test_targets_per_column_follow_the_definitions():
    random = np.random.default_rng(0)
    X = np.hstack([random.normal(size=(20, 6)), random.integers(0, 4, (20, 3)) * 0.3])
    X[2, 6] = X[5, 0] = np.nan
    target = {0: 1.5, 1: (2, -1), 2: "low", 3: 50.0, 6: 0.3, 7: (0, 0.6)}
    assert_equals_twin(X, n_steps=15, categorical=[6, 7, 8], target=target)


def test_low_on_a_table_is_high_on_its_negative():
    X = np.random.default_rng(0).normal(size=(10, 15))  # both rules pick the extreme of ten values
    X = np.vstack([X, -X])[np.r_[:5, 10:15]]  # and symmetric columns have symmetric quartiles
    low, high = COSA(target="low").fit(X), COSA(target="high").fit(-X)
    assert_allclose(low.distances_, high.distances_, rtol=1e-12)
    assert not np.allclose(low.distances_, COSA(target="high").fit(X).distances_)


def test_constant_and_empty_columns_get_no_weight_and_change_nothing(planted):
    X = planted[0]
    model = COSA().fit(np.column_stack([np.full(24, 7.0), X, np.full(24, np.nan)]))
    assert not model.weights_[:, [0, -1]].any()
    assert_array_equal(model.distances_, COSA().fit(X).distances_)


def test_a_pair_that_shares_no_attribute_gets_the_largest_distance():
    X = np.random.default_rng(0).normal(size=(12, 6))
    X[0, :3] = X[1, 3:] = np.nan
    distances = COSA().fit(X).distances_
    assert distances[0, 1] == distances[np.triu_indices(12, 1)][1:].max()
    assert_equals_twin(X, n_steps=10)


def test_a_huge_lambda_gives_the_mean_absolute_difference():
    X = np.random.default_rng(0).normal(size=(12, 6))
    d = np.dstack([twin.attribute_distance(column, False, None, 1) for column in X.T])
    assert_allclose(COSA(lam=1e12).fit(X).distances_, d.mean(axis=2), rtol=1e-9)


def test_the_thread_count_changes_nothing():
    X = np.random.default_rng(0).normal(size=(120, 300))
    one, two = COSA(n_jobs=1).fit(X), COSA(n_jobs=2).fit(X)
    assert_array_equal(one.distances_, two.distances_)
    assert_array_equal(one.weights_, two.weights_)


def test_a_hundred_steps_measure_each_pair_only_a_few_times():
    n, p = 100, 2000
    values = np.random.default_rng(0).normal(size=(n, p))
    settings = core.Settings(lam=0.2, relax=0.1, n_neighbors=10, n_steps=100, whole=False)
    work = core.fit(values, np.zeros(p), np.zeros(p), False, settings)[2]
    pairs = n * (n - 1) / 2
    assert work["single_pairs"] < 7 * pairs
    assert work["double_pairs"] < 1.2 * pairs
    assert work["weight_updates"] < 4 * n


cells = st.one_of(st.floats(allow_infinity=False), st.integers(-2, 2).map(float), st.floats(-3, 3))


@given(
    X=arrays(float, st.tuples(st.integers(3, 12), st.integers(1, 6)), elements=cells),
    lam=st.sampled_from([1e-12, 0.01, 0.2, 1e12]),
    power=st.sampled_from([1, 2]),
    combine=st.sampled_from(["each", "whole"]),
    target=st.sampled_from([None, "low", "high/low"]),
)
def test_distances_are_finite_symmetric_and_nonnegative_and_weights_sum_to_one(X, **settings):
    X = np.column_stack([X, np.arange(len(X))])
    model = COSA(**settings).fit(X)
    assert np.isfinite(model.distances_).all()
    assert (model.distances_ >= 0).all()
    assert not model.distances_.diagonal().any()
    assert_array_equal(model.distances_, model.distances_.T)
    assert (model.weights_ >= 0).all()
    assert_allclose(model.weights_.sum(axis=1), 1)


@given(seed=st.integers(0, 1000), scale=st.sampled_from([1e-9, -1.0, 1e9]))
def test_reordering_rescaling_and_relabelling_change_nothing(seed, scale):
    random = np.random.default_rng(seed)
    X = np.column_stack([random.normal(size=(14, 7)), random.integers(0, 3, 14)])
    rows, columns = random.permutation(14), random.permutation(8)
    factors = np.append(np.full(7, abs(scale)), scale)
    moved = COSA(categorical=[columns.argmax()]).fit((X * factors)[rows][:, columns])
    model = COSA(categorical=[7]).fit(X)
    assert_allclose(moved.distances_, model.distances_[rows][:, rows], rtol=1e-9)
    assert_allclose(moved.weights_, model.weights_[rows][:, columns], atol=1e-10)
