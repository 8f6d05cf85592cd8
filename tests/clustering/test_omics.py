"""What omics tables bring: incomplete samples, zeros, uneven depth, markers and batches."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from clustering import counts
from nostra import DataWarning
from nostra.clustering import COSA, ConsensusCOSA, cluster_test, describe_groups
from nostra.clustering.zeros import DisguisedZeros
from nostra.datasets.planted import make_planted_groups

DISGUISES = [counts.pearson_residuals, counts.log_ratios, counts.log_cpm]
BOTH = pytest.mark.parametrize("estimator", [COSA, ConsensusCOSA])


@pytest.fixture
def random():
    return np.random.default_rng(0)


def find_zeros(X):
    return DisguisedZeros.find(X, np.ones(X.shape[1], dtype=bool))


@pytest.mark.parametrize("combine", ["each", "whole"])
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_rows_distances_do_not_grow_with_what_it_lacks(random, share, combine):
    X = random.normal(size=(40, 2000))
    X[:4][random.random((4, 2000)) < share] = np.nan
    model = COSA(combine=combine).fit(X)
    assert model.distances_[:4, 4:].mean() / model.distances_[4:8, 8:].mean() == pytest.approx(
        1, abs=0.06
    )
    assert_allclose(model.weights_.sum(axis=1), 1)


@BOTH
def test_incomplete_rows_neither_take_a_group_nor_hide_the_real_ones(random, estimator):
    X, labels = make_planted_groups(60, 600, group_size=15, random_state=0)
    X[[0, 20, 59]] = np.where(random.random((3, 600)) < 0.7, np.nan, X[[0, 20, 59]])
    assert adjusted_rand_score(labels, estimator("auto").fit_predict(X)) > 0.9


@pytest.mark.parametrize("normalize", DISGUISES)
def test_disguised_zeros_are_told_from_counts_in_training_and_new_rows(random, normalize):
    drawn = counts.draw(random, 120, 800, 0.6)
    X, is_rare = normalize(drawn), (drawn == 0).mean(axis=0) > 0.5
    zeros = find_zeros(X[:80])
    agrees = (zeros.restore(X) == zeros.floors) == (drawn == 0)
    assert agrees[:80, is_rare].mean() > 0.98
    assert agrees[80:, is_rare].mean() > 0.98


@pytest.mark.parametrize("strength", [0, 1, 3, 30])
def test_a_factor_is_not_taken_for_zeros(random, strength):
    X = strength * np.outer(random.normal(size=40), random.normal(size=300))
    X += random.normal(size=X.shape)
    assert find_zeros(X) is None
    assert find_zeros(np.exp(X / 4)) is None


@pytest.mark.parametrize("normalize", [counts.log_normalized, *DISGUISES])
def test_groups_are_found_under_each_normalisation(random, normalize):
    labels = np.arange(60) % 3
    X = normalize(counts.draw(random, 60, 1500, 0.5, counts.folds(random, labels, 1500)))
    assert adjusted_rand_score(labels, COSA(3).fit_predict(X)) > 0.8
    assert adjusted_rand_score(labels, ConsensusCOSA().fit_predict(X)) > 0.9


@pytest.mark.filterwarnings("ignore:The groups mostly follow")
@pytest.mark.parametrize("normalize", [counts.log_normalized, np.log1p, counts.pearson_residuals])
def test_depth_is_no_group(random, normalize):
    tables = [normalize(counts.draw(random, 40, 300)) for _ in range(10)]
    assert sum(COSA("auto").fit(X).n_clusters_ > 0 for X in tables) <= 1
    assert sum(cluster_test(COSA().fit(X), X, 19).p_value.min() <= 0.05 for X in tables) <= 1
    assert sum(ConsensusCOSA().fit(X).n_clusters_ > 1 for X in tables) <= 2


def with_markers(random, owners):
    """Log counts whose first columns are zero outside the rows flagged in `owners`."""
    n = len(owners)
    drawn = random.poisson(random.gamma(5, 0.2, (n, 600)) * random.lognormal(1, 1.5, 600))
    drawn[:, : owners.shape[1]] = random.poisson(30, owners.shape) * owners
    return np.log1p(drawn)


def test_markers_that_are_zero_elsewhere_give_their_group(random):
    is_rare = np.arange(80) < 12
    model = COSA().fit(with_markers(random, np.tile(is_rare[:, None], 30)))
    assert_array_equal(model.labels_, ~is_rare)
    assert model.weights_[is_rare, :30].sum(axis=1).mean() > 0.15
    assert model.weights_[~is_rare, :30].sum(axis=1).mean() < 0.01


@pytest.mark.parametrize("n_kinds", [2, 3])
def test_a_group_is_described_by_its_markers_not_by_those_it_lacks(random, n_kinds):
    kinds = np.arange(60) % n_kinds
    X = with_markers(random, kinds[:, None] == np.arange(20 * n_kinds) // 20)
    own = {f"x{j}" for j in range(20)}
    assert set(describe_groups(X, kinds).loc[0].index[:20]) == own
    assert not own & set(describe_groups(X, kinds, rank_by="tightness").loc[0].index[:10])


@pytest.mark.parametrize(("name", "least"), [("mix3_dropseq", 0.8), ("hmp16s", 0.9)])
def test_auto_finds_plainly_separate_real_groups(reference_file, name, least):
    data = np.load(reference_file(f"data/omics/{name}.npz"))
    assert adjusted_rand_score(data["y"], COSA("auto").fit_predict(data["X"])) > least


def test_b_cells_are_described_by_their_known_marker(reference_file):
    data = np.load(reference_file("data/omics/pbmc700.npz"))
    described = describe_groups(pd.DataFrame(data["X"], columns=data["genes"]), data["y"])
    assert described.loc["CD19+ B"].index[0] == "CD79A"


@pytest.fixture
def batched(random):
    """Planted groups, in three runs that shift and stretch every attribute."""
    X, labels = make_planted_groups(90, 300, group_size=30, random_state=0)
    runs = np.arange(90) % 3
    X = X * np.array([1, 1.5, 0.7])[runs, None] + 2 * random.normal(size=(3, 300))[runs]
    return X, labels, np.array(["a", "b", "c"])[runs]


@BOTH
def test_batches_are_removed_in_fitting_and_predicting(batched, estimator):
    X, labels, runs = batched
    assert adjusted_rand_score(runs, estimator(3).fit_predict(X)) > 0.9
    original, old = X.copy(), runs != "c"
    model = estimator(3).fit(X[old], batch=runs[old])
    assert adjusted_rand_score(labels[old], model.labels_) == 1
    assert_array_equal(model.predict(X[old]), model.labels_)
    assert_array_equal(model.predict(X[:1], batch=["a"]), model.labels_[:1])
    assert adjusted_rand_score(labels, model.predict(X, batch=runs)) > 0.9
    assert cluster_test(model, X[old], 19).p_value.max() == 0.05
    assert_array_equal(X, original)


def test_batches_of_counts_keep_one_zero_and_equal_shares_of_it(random):
    labels, runs = np.arange(90) % 3, np.arange(90) % 2
    fold = counts.folds(random, labels, 800) * random.lognormal(0, 0.7, (2, 800))[runs]
    X = counts.log_normalized(counts.draw(random, 90, 800, 0.3, 2 * fold))
    model = COSA(3).fit(X, batch=runs)
    assert adjusted_rand_score(labels, model.labels_) > 0.85
    is_zero = model.training_.matrix[:, (X == 0).mean(axis=0) > 0.3] == 0
    assert abs(is_zero[runs == 0].mean(axis=0) - is_zero[runs == 1].mean(axis=0)).mean() < 0.04


def test_one_batch_changes_nothing_and_categories_are_not_corrected(mixed):
    plain = COSA().fit(mixed)
    assert_array_equal(COSA().fit(mixed, batch=["a"] * 24).distances_, plain.distances_)
    corrected = COSA().fit(mixed, batch=[0, 1] * 12).training_.matrix
    assert_array_equal(corrected[:, 30:], plain.training_.matrix[:, 30:])
    assert_array_equal(np.isnan(corrected), np.isnan(plain.training_.matrix))
    assert_allclose(corrected[::2, 0].mean(), corrected[1::2, 0].mean())
    with pytest.raises(ValueError, match="not fitted on several batches"):
        plain.predict(mixed, batch=[0, 1] * 12)


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (["a"] * 23 + ["b"], "'b' have fewer than 3 rows"),
        (["a"] * 23 + [None], "batch is missing"),
        (["a"] * 5, "24 rows but batch has 5"),
        ("plate", "a label per row"),
    ],
)
def test_bad_batches_are_refused(mixed, batch, message):
    with pytest.raises((ValueError, TypeError), match=message):
        COSA().fit(mixed, batch=batch)


@pytest.mark.filterwarnings("ignore:The groups mostly follow")
def test_genes_in_the_rows_get_a_hint(random):
    X = random.normal(8, 2, (400, 1)) + random.normal(size=(400, 12))
    named = pd.DataFrame(random.normal(size=(60, 12)), [f"ENSG{k:011}" for k in range(60)])
    for table in (X, named):
        with pytest.warns(DataWarning, match=r"look like genes.*X\.T"):
            COSA(n_steps=1).fit(table)
    assert COSA(n_steps=1).fit(X.T).n_features_in_ == 400  # any other warning is an error
    assert COSA(n_steps=1).fit(X + 10 * np.arange(12)).n_features_in_ == 12
