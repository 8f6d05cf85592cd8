"""The output of the authors' program, and the paper's figures."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

from nostra.clustering import COSA, attribute_importance, cluster_test

FOLDER = Path(__file__).parent / "reference"
REFERENCE = json.loads((FOLDER / "cases.json").read_text())
GENOTYPES = np.repeat([0, 1], [18, 20])


def load(name):
    return np.loadtxt(FOLDER / f"{name}.csv", delimiter=",")


@pytest.fixture
def apoe3_reference(reference_file):
    return json.loads(reference_file("reference/cosa/apoe3.json").read_text())


# Incomplete rows depart from that program on purpose; test_exactness.py holds them to the twin.
@pytest.mark.parametrize("name", sorted(set(REFERENCE["cases"]) - {"missing"}))
def test_distances_and_weights_match_the_authors_program(name):
    case = REFERENCE["cases"][name]
    model = COSA(**case["settings"]).fit(load(case["input"]))
    assert_allclose(squareform(model.distances_), case["distances"], rtol=1e-6)
    assert_allclose(model.weights_[0], case["weights_of_first_object"], rtol=0, atol=1e-7)


def test_incomplete_rows_stay_near_the_authors_program():
    case = REFERENCE["cases"]["missing"]
    model = COSA(**case["settings"]).fit(load(case["input"]))
    assert np.corrcoef(squareform(model.distances_), case["distances"])[0, 1] > 0.95


def test_importance_matches_the_authors_program():
    case = REFERENCE["importance"]
    X = load(case["input"])
    result = attribute_importance(X, case["group"], categorical=case["categorical"])
    assert_allclose(result.importance, case["values"], rtol=1e-6)


def test_apoe3_distances_match(apoe3, apoe3_reference):
    distances = squareform(COSA().fit(apoe3).distances_)
    assert_allclose(distances, apoe3_reference["distances"], rtol=1e-6)


@pytest.mark.parametrize("linkage", ["complete", "average", "ward"])
def test_apoe3_separates_as_in_figure_6(apoe3, linkage):
    assert_array_equal(COSA(linkage=linkage).fit_predict(apoe3), GENOTYPES)


@pytest.mark.parametrize(("label", "name"), [(0, "transgenic"), (1, "wildtype")])
def test_apoe3_importances_stand_above_random_groups_as_in_figure_7(
    apoe3, apoe3_reference, label, name
):
    result = attribute_importance(apoe3, np.equal(GENOTYPES, label))
    assert_allclose(result.importance, apoe3_reference[f"importance_{name}"], rtol=1e-6)
    curve = np.sort(result.importance)[::-1]
    assert (curve[:40] > result.random[:, :40].mean(axis=0)).all()


def test_apoe3_wildtype_has_the_reference_score(apoe3):
    result = cluster_test(COSA().fit(apoe3), apoe3, n_null=1)
    assert result.loc[1, "score"] == pytest.approx(2.26, abs=0.01)


def test_missing_cells_change_no_apoe3_label_and_attract_no_weight(apoe3):
    X = apoe3.to_numpy(float, copy=True)
    X.flat[np.random.default_rng(0).choice(X.size, 50, replace=False)] = np.nan
    model = COSA().fit(X)
    assert_array_equal(model.labels_, GENOTYPES)
    incomplete = np.isnan(X).any(axis=0)
    assert model.weights_[:, incomplete].sum(axis=1).mean() < 2 * incomplete.mean()


def test_mostly_zero_columns_change_no_apoe3_label_and_get_little_weight(apoe3):
    random = np.random.default_rng(0)
    counts = np.where(np.arange(38) < 4, random.integers(1, 9, (100, 38)), 0)
    X = np.hstack([apoe3, random.permuted(counts, axis=1).T])
    model = COSA().fit(X)
    assert_array_equal(model.labels_, GENOTYPES)
    assert model.weights_[:, 1550:].sum(axis=1).mean() < 0.01  # they are 6% of the columns
    assert COSA(keep_sparse=True).fit(X).weights_[:, 1550:].sum(axis=1).mean() > 0.3
