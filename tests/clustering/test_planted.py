import numpy as np
import pytest

from nostra.datasets.planted import make_planted_groups


def test_each_group_is_tight_on_its_own_attributes_and_the_seed_repeats():
    X, labels = make_planted_groups(random_state=0)
    assert X.shape == (100, 1000)
    assert np.bincount(labels + 1).tolist() == [70, 15, 15]
    for group, block in enumerate([X[:15, :30], -X[15:30, 30:60]]):
        assert (block.mean(), block.std()) == pytest.approx((1.5, 0.2), abs=0.03)
        assert X[labels == group, 60:].std() == pytest.approx(1, abs=0.03)
    assert np.array_equal(X, make_planted_groups(random_state=0)[0])


def test_groups_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="group_size"):
        make_planted_groups(10, group_size=6)
