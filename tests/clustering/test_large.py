"""Large tables: sparse matrices, AnnData, `max_attributes` and `max_objects`."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from clustering import counts
from nostra.clustering import (
    COSA,
    ConsensusCOSA,
    attribute_importance,
    cluster_test,
    describe_groups,
    source,
)

BOTH = pytest.mark.parametrize("estimator", [COSA, ConsensusCOSA])


class Annotated:
    """The part of an AnnData that nostra reads."""

    X = obs_names = var_names = None

    def __init__(self, frame, store):
        self.X, self.obs_names, self.var_names = store(frame.to_numpy()), frame.index, frame.columns


def real_anndata(frame):
    anndata = pytest.importorskip("anndata")
    names = (pd.DataFrame(index=axis) for axis in frame.axes)
    return anndata.AnnData(sparse.csr_matrix(frame.to_numpy()), *names)


NAMED = {
    "dense": lambda frame: Annotated(frame, np.asarray),
    "sparse": lambda frame: Annotated(frame, sparse.csr_matrix),
    "anndata": real_anndata,
}


@pytest.fixture(scope="module")
def cells():
    random, labels = np.random.default_rng(0), np.arange(40) % 2
    X = counts.log_normalized(counts.draw(random, 40, 200, 0.2, counts.folds(random, labels, 200)))
    return pd.DataFrame(X, [f"cell {k}" for k in range(40)]).add_prefix("gene ")


@BOTH
@pytest.mark.parametrize("store", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_sparse_matrix_gives_the_dense_result(cells, estimator, store):
    dense, model = (estimator(2).fit(X) for X in (cells.to_numpy(), store(cells.to_numpy())))
    assert_array_equal(model.distances_, dense.distances_)
    assert_array_equal(model.predict(store(cells.to_numpy())), dense.predict(cells.to_numpy()))


@pytest.mark.parametrize("form", NAMED)
def test_an_anndata_gives_the_frames_result_with_its_names(cells, form):
    X, expected = NAMED[form](cells), COSA().fit(cells)
    model = COSA().fit(X)
    assert model.weight_table().equals(expected.weight_table())
    assert_array_equal(model.predict(NAMED[form](cells.iloc[:, ::-1])), expected.predict(cells))
    assert describe_groups(X, model.label_table()).equals(describe_groups(cells, model.labels_))
    assert cluster_test(model, X, 3).equals(cluster_test(expected, cells, 3))
    with pytest.raises(ValueError, match=r"lacks the column.*'gene 0'"):
        model.predict(NAMED[form](cells.iloc[:, 1:]))


def test_blocks_of_columns_change_no_description(mixed, monkeypatch):
    labels = np.repeat([0, 1], 12)
    whole, random = describe_groups(mixed, labels), attribute_importance(mixed, range(9)).random
    monkeypatch.setattr(source, "_BLOCK_CELLS", 24 * 7)
    pd.testing.assert_frame_equal(describe_groups(mixed, labels), whole)
    assert_array_equal(attribute_importance(mixed, range(9)).random, random)


def test_max_attributes_equals_a_fit_on_the_most_variable_columns(cells):
    kept = cells.columns[cells.columns.isin(cells.var().nlargest(30).index)]
    model, expected = COSA(max_attributes=30).fit(cells), COSA().fit(cells[kept])
    assert_array_equal(model.distances_, expected.distances_)
    assert model.weight_table()[kept].equals(expected.weight_table())
    assert not model.weight_table().drop(columns=kept).any(axis=None)
    assert_array_equal(model.predict(cells), expected.predict(cells))


def test_max_attributes_keeps_targeted_columns_and_a_share_of_the_categories(mixed):
    mixed["gene 7"] /= 1000
    weights = COSA(max_attributes=16, target={7: "high"}).fit(mixed).weight_table()
    used = weights.columns[weights.any()]
    assert len(used) == 16
    assert {"gene 7", "diet"} <= set(used)
    assert "male" not in used


@pytest.fixture(scope="module")
def population():
    """Two large kinds of cell, and one of 1%."""
    random = np.random.default_rng(0)
    kinds = random.choice(3, 3000, p=[0.6, 0.39, 0.01])
    fold = np.where(np.arange(120) // 20 == kinds[:, None], 12, 1)
    return sparse.csr_array(np.log1p(random.poisson(0.4 * fold))), kinds


@BOTH
def test_a_sample_keeps_a_population_of_one_percent(population, estimator):
    X, kinds = population
    model = estimator(3, max_objects=320).fit(X)
    sample = model.sample_indices_
    assert model.distances_.shape == (320, 320)
    assert (kinds[sample] == 2).mean() > 0.04
    assert (
        adjusted_rand_score(kinds == 2, model.labels_ == np.median(model.labels_[kinds == 2])) > 0.9
    )
    assert adjusted_rand_score(kinds, model.labels_) > 0.95
    others = np.delete(np.arange(3000), sample)[:200]
    assert_array_equal(model.predict(X[others]), model.labels_[others])
    assert_array_equal(model.cut(3), model.labels_)
    assert len(model.cut(2)) == len(model.label_table()) == 3000
    assert model.distance_table().index.tolist() == sample.tolist()


def test_a_sample_covers_a_small_batch_and_is_seeded(cells):
    batch = np.arange(40) < 3
    fits = [COSA(max_objects=16, random_state=k).fit(cells, batch=batch) for k in (0, 0, 1)]
    first, again, other = (fit.sample_indices_.tolist() for fit in fits)
    assert first[:3] == [0, 1, 2]
    assert first == again != other
    assert cluster_test(fits[0], cells, 1)["size"].sum() == 16


def test_a_sparse_table_is_never_dense_as_a_whole(monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_CELLS", 2**16)
    X = sparse.random_array((60_000, 100), density=0.1, format="csr", random_state=0)
    tracemalloc.start()
    model = COSA(max_objects=9, n_steps=1).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.labels_) == 60_000
    assert peak < 8 * 60_000 * 100 / 2
