"""The test for a gap between two groups."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score

from nostra.clustering import COSA, cluster_test
from nostra.clustering.gaps import Gaps, dip_chance


def test_the_chance_of_a_dip_is_that_of_its_spacings():
    # Each flank has two spacings over a length of 2, and the stretch is 18 long: (2 / 20) ** 2.
    assert dip_chance(np.arange(3.0), 20 + np.arange(3.0), 5) == pytest.approx(0.01)
    assert dip_chance(np.arange(30.0), 30 + np.arange(30.0), 5) == 1


def gap_between_halves(X, order):
    gaps = Gaps.among(X, np.zeros(X.shape[1], dtype=bool), squareform(pdist(X)))
    return gaps.p_value(*np.array_split(order, 2))


def test_a_direction_fitted_to_noise_shows_no_gap():
    assert gap_between_halves(np.random.default_rng(0).normal(size=(40, 3000)), np.arange(40)) == 1


def test_the_steps_of_a_rating_scale_are_no_gaps():
    X = np.random.default_rng(0).integers(1, 5, (300, 2)).astype(float)
    assert gap_between_halves(X, np.argsort(X[:, 0])) == 1


def test_groups_that_differ_on_every_attribute_are_found_and_all_labelled():
    random, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [25, 15, 8])
    X = 2 * random.normal(size=(3, 200))[labels] + random.normal(size=(48, 200))
    model = COSA("auto").fit(X)
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(labels, model.labels_) == 1
    assert (cluster_test(model, X, 19).gap_p_value == 0.05).all()
    halves = np.where(np.arange(48) < 12, 3, labels)
    assert (cluster_test(model, X, 19, labels=halves).p_value[[0, 3]] > 0.5).all()


def test_a_group_that_only_varies_less_passes_without_a_gap():
    X = np.random.default_rng(0).normal(size=(50, 200))
    X[:15, :50] *= 0.1
    result = cluster_test(COSA().fit(X), X, 19).loc[0]
    assert (result["size"], result.p_value) == (15, 0.05)
    assert result.gap_p_value > 0.05
