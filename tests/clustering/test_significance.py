"""Are the groups real? The null tables, `cluster_test` and n_clusters="auto"."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import to_tree
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score

from nostra.clustering import COSA, cluster_test, null
from nostra.clustering.evidence import summarize_draws
from nostra.clustering.rotation import Rotation
from nostra.clustering.tree import Tree
from nostra.datasets.planted import make_planted_groups


def groupless(seed, n_factors, shape=(24, 60), strength=1):
    random = np.random.default_rng(seed)
    factors = random.normal(size=(shape[0], n_factors)) @ random.normal(size=(n_factors, shape[1]))
    return strength * factors + random.normal(size=shape)


def score(distances, members):
    inside = np.isin(np.arange(len(distances)), members)
    within = distances[inside][:, inside].sum() / (len(members) * (len(members) - 1))
    return (1 - within / distances[inside][:, ~inside].mean()) * np.sqrt(len(members))


@pytest.mark.parametrize("shape", [(150, 8), (60, 80)])
def test_null_tables_keep_values_and_correlations_but_not_rows(shape):
    X = np.exp(groupless(0, 2, shape))
    X[3, 0] = np.nan
    random = np.random.default_rng(0)
    drawn = Rotation(X, np.zeros(shape[1], dtype=bool), random).draw(random)
    assert_array_equal(np.sort(drawn, axis=0), np.sort(X, axis=0))
    assert_array_equal(np.isnan(drawn).sum(axis=0), np.isnan(X).sum(axis=0))
    assert abs(spearmanr(drawn[:, 1:])[0] - spearmanr(X[:, 1:])[0]).mean() < 0.06
    assert abs(spearmanr(drawn[:, 1], X[:, 1])[0]) < 0.4


def test_nodes_and_groups_are_scored_by_their_definition(planted):
    model = COSA(3).fit(planted[0])
    nodes = to_tree(model.linkage_matrix_, rd=True)[1]
    expected = [score(model.distances_, node.pre_order()) for node in nodes[24:-1]]
    scores = Tree(model.linkage_matrix_).cohesion(model.distances_).scores()
    assert_allclose(scores, [0] * 24 + expected + [0], atol=1e-12)
    expected = [score(model.distances_, np.flatnonzero(model.labels_ == g)) for g in range(3)]
    assert_allclose(cluster_test(model, planted[0], n_null=1).score, expected)


def test_auto_finds_planted_groups_and_labels_the_background():
    X, labels = make_planted_groups(80, 500, random_state=0)
    model = COSA("auto").fit(X)
    assert model.n_clusters_ == 2
    assert adjusted_rand_score(labels, model.labels_) >= 0.9
    assert (model.labels_[labels == -1] == -1).mean() > 0.9


@pytest.mark.parametrize("sizes", [(35, 15), (30, 10), (70, 30)])
def test_auto_keeps_a_small_group_beside_a_large_one(sizes):
    random = np.random.default_rng(0)
    X, labels = random.normal(size=(100, 500)), np.repeat([0, 1, -1], [*sizes, 100 - sum(sizes)])
    for group, shift in enumerate([1.5, -1.5]):
        X[labels == group, 30 * group : 30 * group + 30] = random.normal(
            shift, 0.2, (sizes[group], 30)
        )
    assert adjusted_rand_score(labels, COSA("auto").fit(X).labels_) >= 0.9


def answers(seed, words):
    return pd.DataFrame(np.array(words)[np.digitize(groupless(seed, 1, (40, 60)), [-0.6, 0.6])])


def censored(seed):
    X = groupless(seed, 1, (40, 100))
    return np.where(np.quantile(X, 0.2, axis=0) < X, X, np.nan)


GROUPLESS = {
    "independent": lambda seed: groupless(seed, 0),
    "one factor": lambda seed: groupless(seed, 1),
    "three factors": lambda seed: groupless(seed, 3),
    "a dominant factor": lambda seed: groupless(seed, 1, (40, 100), strength=4),
    "a detection limit": censored,
    "answers in words": lambda seed: answers(seed, ["low", "medium", "high"]),
}


@pytest.mark.filterwarnings("ignore:The groups mostly follow", "ignore:Left out")
@pytest.mark.parametrize("kind", GROUPLESS)
def test_auto_seldom_finds_groups_where_there_are_none(kind):
    models = [COSA("auto", random_state=k).fit(GROUPLESS[kind](k + 99)) for k in range(40)]
    found = sum(model.n_clusters_ > 0 for model in models)
    assert found <= 5  # a rate of 5% exceeds this 1 time in 70


def test_p_values_do_not_depend_on_how_categories_are_spelled():
    tables = [answers(0, words) for words in (["a", "b", "c"], ["low", "medium", "high"])]
    first, second = (cluster_test(COSA(4).fit(X), X, n_null=19) for X in tables)
    assert_allclose(first, second)


def test_no_groups_is_an_answer_that_every_call_accepts():
    X = groupless(1, 0)
    model = COSA("auto").fit(X)
    assert (model.labels_ == -1).all()
    assert (model.predict(X) == -1).all()
    assert cluster_test(model, X).empty


def test_drawing_stops_once_the_verdict_cannot_change():
    seen = []
    draws = (seen.append(best) or null.Draw(best, 2.0) for best in [1.0, 3.0, 1.5, 2.5, 9.0])
    assert summarize_draws(draws, n_null=39, best_score=2.0).threshold == 2.5  # the second above 2
    assert len(seen) == 4


def test_planted_groups_are_significant_and_the_background_is_not_tight():
    X, _ = make_planted_groups(60, 200, group_size=12, random_state=0)
    result = cluster_test(COSA(3).fit(X), X, n_null=39)
    assert result["size"].tolist() == [12, 12, 36]
    assert result.p_value.tolist()[:2] == [1 / 40, 1 / 40]
    assert result.tightness_p_value.tolist() == [1 / 40, 1 / 40, 1]


def test_p_values_do_not_depend_on_how_the_draws_share_the_threads(mixed, monkeypatch):
    model = COSA().fit(mixed)
    labels = model.cut(3)
    expected = cluster_test(model, mixed, 30, labels=labels, n_jobs=1)
    assert expected.p_value.nunique() > 1
    assert cluster_test(model, mixed, 30, labels=labels, n_jobs=2).equals(expected)
    monkeypatch.setattr(null, "_SMALL_FIT", 0)
    assert cluster_test(model, mixed, 30, labels=labels).equals(expected)


def test_the_test_needs_the_table_that_was_fitted(planted):
    with pytest.raises(ValueError, match="fitted on"):
        cluster_test(COSA().fit(planted[0]), planted[0][::-1])
