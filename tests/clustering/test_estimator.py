"""COSA as a scikit-learn estimator: labels, names, recutting, embedding and prediction."""

import _thread
import multiprocessing
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from nostra._core import cosa as core
from nostra.clustering import COSA, ConsensusCOSA
from nostra.clustering.embedding import embed
from nostra.clustering.method import Method
from nostra.clustering.tree import LINKAGES
from nostra.datasets.planted import make_planted_groups


@pytest.mark.filterwarnings("ignore::nostra.data.suspects.DataWarning")
@parametrize_with_checks(
    [COSA(), ConsensusCOSA(), ConsensusCOSA(2, max_objects=25, max_attributes=3)]
)
def test_follows_the_conventions_of_scikit_learn(estimator, check):
    check(estimator)


def test_finds_planted_groups_that_euclidean_distances_miss():
    X, labels = make_planted_groups(random_state=0)
    assert adjusted_rand_score(labels, COSA(3).fit_predict(X)) == 1
    euclidean = hierarchy.fcluster(hierarchy.linkage(X, "ward"), 3, "maxclust")
    assert adjusted_rand_score(labels, euclidean) < 0.8


@pytest.mark.parametrize("linkage", LINKAGES)
def test_any_linkage_gives_scipys_tree_and_the_groups_asked_for(planted, linkage):
    model = COSA(4, linkage=linkage).fit(planted[0])
    assert_array_equal(
        model.linkage_matrix_, hierarchy.linkage(squareform(model.distances_), linkage)
    )
    assert set(model.labels_) == {0, 1, 2, 3}
    if hierarchy.is_monotonic(model.linkage_matrix_):
        assert_array_equal(model.labels_, hierarchy.cut_tree(model.linkage_matrix_, 4).ravel())


def test_recutting_equals_refitting_and_leaves_the_model_alone(planted):
    X, labels = planted
    model = COSA().fit(X)
    assert_array_equal(model.cut(5), COSA(5).fit_predict(X))
    assert_array_equal(model.cut(5, "single"), COSA(5, linkage="single").fit_predict(X))
    assert_array_equal(model.cut(24), np.arange(24))
    assert_array_equal(model.labels_, labels)


def test_results_keep_the_names_of_rows_and_columns(mixed):
    model = COSA().fit(mixed)
    assert model.label_table()["mouse 20"] == model.labels_[20]
    assert model.distance_table().loc["mouse 1", "mouse 2"] == model.distances_[1, 2]
    assert model.weight_table().loc["mouse 1", "diet"] == model.weights_[1, 30]
    assert model.embedding().index.equals(mixed.index)
    assert list(model.feature_names_in_) == list(mixed)


@pytest.mark.parametrize("n", [12, 300])
def test_embedding_recovers_points_from_their_distances(n):
    distances = pdist(np.random.default_rng(0).normal(size=(n, 2)))
    assert_allclose(pdist(embed(squareform(distances), 2)), distances, atol=1e-6)


def test_embedding_puts_the_groups_apart_on_its_first_axis(planted):
    points = COSA().fit(planted[0]).embedding(3)
    assert points.shape == (24, 3)
    signs = np.sign(points.iloc[:, 0].to_numpy())
    assert_array_equal(signs * signs[0], np.repeat([1, -1], 12))


def test_new_objects_join_their_groups_or_the_background():
    X, labels = make_planted_groups(200, 1000, random_state=0)
    model = COSA(3).fit(X[::2])
    assert (model.predict(X[1::2]) == labels[1::2] % 3).mean() >= 0.95


def test_prediction_does_not_depend_on_the_batch(mixed):
    model = COSA().fit(mixed)
    assert_array_equal(model.predict(mixed), model.labels_)
    assert_array_equal([model.predict(mixed.iloc[[i]])[0] for i in range(24)], model.labels_)


def test_the_model_survives_pickling_and_changes_to_the_callers_table(planted):
    X, labels = planted
    original = X.copy()
    model = COSA().fit(X)
    assert_array_equal(X, original)
    X[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(original), labels)


def test_ctrl_c_stops_the_core_and_leaves_the_model_as_it_was(planted, monkeypatch, request):
    inherited = signal.signal(
        signal.SIGINT, signal.default_int_handler
    )  # background jobs ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    model = COSA().fit(planted[0])
    steps, run = [], Method.run

    def interrupt_at_the_third_step():
        steps.append(None)
        if len(steps) == 3:
            _thread.interrupt_main()

    monkeypatch.setattr(Method, "run", lambda *given: run(*given[:2], interrupt_at_the_third_step))
    fresh = COSA()
    for estimator in (model, fresh):
        steps.clear()
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(planted[0][:10, :20])
        assert len(steps) == 3
    assert_array_equal(model.predict(planted[0]), planted[1])
    with pytest.raises(NotFittedError):
        fresh.predict(planted[0])


def fit_distances(X):
    return COSA().fit(X).distances_


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fits_agree_across_python_threads_and_in_a_forked_child():
    X = np.random.default_rng(0).normal(size=(60, 400))
    expected = fit_distances(X)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(fit_distances, [X] * 3))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        results.append(pool.apply_async(fit_distances, [X]).get(timeout=120))
    for distances in results:
        assert_array_equal(distances, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": np.ones((5, 3))}, "a value per attribute"),
        ({"values": np.ones((0, 2))}, "number of neighbours"),
        ({"kinds": [-1, 9]}, "no attribute"),
        ({"parameters": [np.nan, 0]}, "parameters must be"),
        ({"settings": core.Settings(0.2, 0.1, 5, 3, False)}, "number of neighbours"),
        ({"settings": core.Settings(np.nan, 0.1, 2, 3, False)}, "eta"),
        ({"settings": core.Settings(0.2, -0.1, 2, 3, False)}, "eta"),
    ],
)
def test_the_core_checks_its_arguments(change, message):
    arguments = {"values": np.eye(5, 2), "kinds": [0, 0], "parameters": [0, 0], "squared": False}
    with pytest.raises(ValueError, match=message):
        core.fit(**arguments | {"settings": core.Settings(0.2, 0.1, 2, 3, False)} | change)
