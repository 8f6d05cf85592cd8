"""The solutions, against published figures, other libraries and the twin."""

import numpy as np
import pandas as pd
import prince
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import svds
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from multivariate import twin
from multivariate.ratings import ratings, same_up_to_signs
from nostra import MultipleCorrespondence, Nominal, OptimalScalingPCA
from oracles import correlated

# Dimensions; the sums of eigenvalues for numeric, ordinal and nominal levels; HOMALS's eigenvalues.
KNOWN = {
    "guttman_bell": (2, [4.515315, 4.726024, 4.767725], [4.023259, 3.122620]),
    "abc": (2, [3.687079, 3.800094, 3.800582], [2.985231, 2.252229]),
    "bfi": (5, [13.429390, 13.842640, 13.861852], [5.610078, 4.786099]),
    "marketing": (3, [7.099927, 7.853268, 8.280268], [4.599660, 3.266791, 2.395335]),
    "hartigan": (2, [], [3.585627, 2.225699]),
}


@pytest.mark.filterwarnings("ignore:.*captured by .indentation")  # Hartigan has one odd screw
@pytest.mark.parametrize("name", KNOWN)
def test_known_eigenvalues(name, bfi, reference_file):
    X = bfi if name == "bfi" else pd.read_csv(reference_file(f"data/{name}.csv"))
    X, (k, sums, homals) = X.drop(columns="group", errors="ignore").dropna(), KNOWN[name]
    for level, expected in zip(["numeric", "ordinal", "nominal"], sums, strict=False):
        assert OptimalScalingPCA(k, level).fit(X).eigenvalues_.sum() == pytest.approx(
            expected, abs=1e-6
        )
    assert_allclose(MultipleCorrespondence(k).fit(X).eigenvalues_[: len(homals)], homals, atol=1e-6)


@pytest.mark.parametrize(("rows", "k"), [(569, 3), (569, 30), (12, 4)])
def test_numeric_levels_are_pca_of_standardised_data(rows, k):
    X = load_breast_cancer().data[:rows]
    standard = StandardScaler().fit_transform(X)
    ours, theirs = OptimalScalingPCA(k, "numeric").fit(X), PCA(k, svd_solver="full").fit(standard)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_, atol=1e-12)
    same_up_to_signs(ours.loadings_, theirs.components_.T * np.sqrt(ours.eigenvalues_))
    same_up_to_signs(ours.transform(X) * np.sqrt(ours.eigenvalues_), theirs.transform(standard))
    assert_allclose(ours.quantify(X), standard, atol=1e-9)
    beyond = np.linalg.eigvalsh(np.corrcoef(X.T))[::-1]
    assert_allclose(ours.scree_, beyond[: len(ours.scree_)], atol=1e-4)


def test_multiple_correspondence_is_that_of_prince():
    X = ratings().astype(int).astype(str)
    theirs = prince.MCA(3, engine="scipy").fit(X)
    ours = MultipleCorrespondence(3).fit(X)
    assert_allclose(ours.explained_variance_ratio_, theirs.eigenvalues_)
    same_up_to_signs(pd.concat(ours.category_coordinates_.values()), theirs.column_coordinates(X))
    by_object = MultipleCorrespondence(3, normalization="object").fit(X)
    same_up_to_signs(by_object.transform(X), theirs.row_coordinates(X))


MIXTURES = {
    "numeric": ["numeric"] * 8,
    "ordinal": ["ordinal"] * 8,
    "multiple": ["multiple"] * 8,
    "mixed": [
        "ordinal",
        "multiple",
        "monotone",
        "nominal",
        "numeric",
        "spline",
        "ordinal",
        "multiple",
    ],
}


@pytest.mark.parametrize("keeps_rows", [False, True])
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("mixture", MIXTURES)
def test_weighted_tables_with_passive_gaps_equal_the_twin(mixture, gaps, keeps_rows, use_rows):
    use_rows(keeps_rows)
    X, random, names = ratings(150, gaps=gaps), np.random.default_rng(1), MIXTURES[mixture]
    if mixture == "mixed":
        X[["q3", "q6"]] += random.random((150, 2))
    if gaps:
        X.loc[X["q1"] > 3, "q4"] = np.nan  # a question that only some are asked
    copies, importance = random.integers(1, 4, 150), [1, 2, 1, 0.5, 1, 1, 3, 1]
    levels = {j: Nominal(multiple=True) if n == "multiple" else n for j, n in enumerate(names)}
    model = OptimalScalingPCA(
        2, levels, variable_weights=importance, weight_type="frequency", n_init=1
    )
    model.fit(X, sample_weight=copies)
    repeated = X.loc[X.index.repeat(copies)]
    variables = list(map(twin.Variable, repeated.to_numpy().T, names, importance))
    eigenvalues, scores, discrimination = twin.homogeneity(variables, 2)
    assert_allclose(model.eigenvalues_, eigenvalues, atol=1e-6)
    assert_allclose(model.discrimination_, discrimination, atol=1e-6)
    same_up_to_signs(model.transform(repeated), scores, atol=1e-5)


def test_further_starts_escape_a_local_optimum(bfi):
    gains = []
    for seed in range(12):
        X = bfi.dropna().sample(150, random_state=seed).sample(6, axis=1, random_state=seed)
        one, many = (
            OptimalScalingPCA(2, "ordinal", n_init=n).fit(X).eigenvalues_.sum() for n in (1, 8)
        )
        gains.append(many - one)
    assert min(gains) > -1e-9
    assert max(gains) > 1e-3


def test_thousands_of_categories_need_no_dense_eigenproblem():
    ranks = pd.DataFrame(correlated(np.random.default_rng(0), 12_000, 3, 0.5)).rank()
    X = ((ranks - 1) // 4).astype(int)
    indicators = OneHotEncoder().fit_transform(X)
    scaled = indicators @ sparse.diags(np.ravel(indicators.sum(axis=0)) ** -0.5)
    expected = np.sort(svds(scaled, 3, random_state=0)[1] ** 2)[::-1][1:]  # less the constant
    assert_allclose(MultipleCorrespondence().fit(X).eigenvalues_, expected, atol=1e-8)


@pytest.mark.filterwarnings("ignore:.*is captured")
def test_a_wide_table():
    X = correlated(np.random.default_rng(0), 40, 1500)
    linear = OptimalScalingPCA(3, "numeric").fit(X)
    expected = np.linalg.svd(StandardScaler().fit_transform(X), compute_uv=False) ** 2 / 40
    assert_allclose(linear.eigenvalues_, expected[:3])
    curved = OptimalScalingPCA(1, "monotone", n_init=2).fit(X)
    largest = np.linalg.svd(curved.quantify(X), compute_uv=False)[0] ** 2 / 40
    assert curved.eigenvalues_[0] == pytest.approx(largest)
    assert largest > expected[0]


def test_a_repeated_eigenvalue_is_found_as_often_as_it_occurs():
    same = np.arange(600) % 60
    X = np.column_stack([same, same])
    model = MultipleCorrespondence(4).fit(X)
    assert_allclose(model.eigenvalues_, 2)
    assert_allclose(np.cov(model.transform(X).T, bias=True), np.eye(4), atol=1e-9)


def test_a_dimension_without_variance_has_scores_of_zero():
    x = np.arange(20.0) ** 2
    X = np.column_stack([x, -x, 2 * x])
    model = OptimalScalingPCA(2, "numeric").fit(X)
    assert_allclose(model.eigenvalues_, [3, 0], atol=1e-12)
    assert_allclose(model.transform(X)[:, 1], 0)
    with pytest.raises(ValueError, match="Only 1 of the 2 dimensions"):
        model.set_params(rotation="varimax").fit(X)


def test_running_out_of_steps_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        OptimalScalingPCA(levels="ordinal", max_iter=2).fit(ratings())
