"""ConsensusCOSA: the groups that it finds, how many, and how stable."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import adjusted_rand_score

from nostra.clustering import COSA, ConsensusCOSA, cluster_test
from nostra.datasets.planted import make_planted_groups


def diffuse(sizes, p=300, seed=0):
    """Groups that differ a little on every attribute, and are tight on none."""
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    centers = 0.7 * random.normal(size=(len(sizes), p))
    return centers[labels] + random.normal(size=(len(labels), p)), labels


def test_distances_follow_their_definition():
    X = diffuse([15, 15], 400)[0]
    centered = X - X.mean(axis=0)
    order = np.argsort(-X.var(axis=0))
    tables = [centered / X.std(axis=0), *(centered[:, order[:count]] for count in (80, 50, 30))]
    views = [COSA().fit(X).distances_, COSA(max_attributes=80).fit(X).distances_]
    views += [np.sqrt(2 * cdist(table, table, "correlation").clip(0)) for table in tables]

    def unit(rows):
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    excesses = [(view - np.sort(view)[:, 1:2]).clip(0) for view in views]
    affinities = sum(unit(np.exp(-4 * e / np.median(e.mean(axis=1)))) for e in excesses)
    profiles = unit(affinities @ affinities)
    model = ConsensusCOSA().fit(X)
    assert_allclose(model.distances_, cdist(profiles, profiles), atol=1e-7)
    expected = hierarchy.linkage(squareform(model.distances_), "ward")
    assert_array_equal(model.linkage_matrix_, expected)


def test_planted_groups_are_found_and_new_objects_join_them():
    X, labels = make_planted_groups(200, 1000, random_state=0)
    model = ConsensusCOSA().fit(X[::2])
    assert adjusted_rand_score(labels[::2], model.labels_) == 1
    assert (model.predict(X[1::2]) == labels[1::2] % 3).mean() >= 0.95


@pytest.mark.parametrize("sizes", [(20, 20), (60, 8, 8), (10,) * 6])
def test_the_number_of_diffuse_groups_is_chosen_and_each_is_stable(sizes):
    X, labels = diffuse(sizes)
    model = ConsensusCOSA().fit(X)
    assert_array_equal(model.labels_, labels)
    assert model.stability_.shape == (len(sizes),)
    assert model.stability_.min() > 0.9
    assert model.stability_table().loc[len(sizes), "weakest"] == model.stability_.min()
    assert (cluster_test(model, X, 19).p_value == 0.05).all()


def test_noise_is_one_group_and_its_forced_groups_are_unstable():
    X = diffuse([60])[0]
    assert not ConsensusCOSA().fit_predict(X).any()
    assert ConsensusCOSA(3).fit(X).stability_.max() < 0.75


def test_only_the_halves_of_a_split_group_are_unstable():
    model = ConsensusCOSA(3).fit(diffuse([50, 12])[0])
    assert model.stability_[model.labels_[-1]] > 0.95
    assert np.sort(model.stability_)[1] < 0.8


def test_apoe3_separates(apoe3):
    assert_array_equal(ConsensusCOSA().fit_predict(apoe3), np.repeat([0, 1], [18, 20]))


def test_recutting_equals_refitting(mixed):
    model = pickle.loads(pickle.dumps(ConsensusCOSA(4).fit(mixed)))
    for count in (3, "auto"):
        assert_array_equal(model.cut(count), ConsensusCOSA(count).fit_predict(mixed))
    assert_array_equal(model.predict(mixed), model.labels_)
    with pytest.raises(ValueError, match="between 1 and 24"):
        model.cut(25)


def test_the_order_of_rows_and_columns_changes_no_distance(mixed):
    forwards, backwards = (ConsensusCOSA().fit(X) for X in (mixed, mixed.iloc[::-1, ::-1]))
    assert_allclose(backwards.distances_[::-1, ::-1], forwards.distances_, atol=1e-7)


def test_a_table_of_categories_is_clustered():
    X, labels = diffuse([20, 20], 80)
    words = np.array(["low", "middle", "high"])[np.digitize(X, [-0.5, 0.5])]
    assert_array_equal(ConsensusCOSA().fit_predict(words), labels)
