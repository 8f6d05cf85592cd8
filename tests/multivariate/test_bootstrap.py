import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import orthogonal_procrustes

from multivariate.ratings import ratings
from nostra import MultipleCorrespondence, OptimalScalingPCA, bootstrap


@pytest.mark.parametrize("rotation", [None, "varimax"])
def test_intervals_cover_the_population(rotation):
    model = OptimalScalingPCA(2, "ordinal", rotation=rotation, n_init=1, tol=1e-5)
    model.fit(ratings(200_000, 1000))
    population, eigenvalues = model.loadings_.to_numpy(), model.eigenvalues_
    covered, covered_eigenvalues = [], []
    for seed in range(30):
        X = ratings(300, seed)
        result = bootstrap(model.fit(X), X, n_resamples=100, random_state=seed, n_jobs=1)
        truth = population
        if rotation is None:  # principal axes are not what the intervals are about
            truth = population @ orthogonal_procrustes(population, model.loadings_)[0]
        for table, values, hits in [
            (result.loadings, truth.ravel(), covered),
            (result.eigenvalues, eigenvalues, covered_eigenvalues),
        ]:
            hits.append((table["lower"] <= values) & (values <= table["upper"]))
    assert 0.90 <= np.mean(covered) <= 0.98
    assert np.mean(covered_eigenvalues) >= 0.85


def test_resamples_of_free_transformations_keep_their_signs():
    X = ratings(600).replace({1: 2, 2: 5, 4: 1, 5: 4})  # codes that say little about the order
    result = bootstrap(OptimalScalingPCA(2, "nominal"), X, n_resamples=40, random_state=0)
    assert result.loadings["standard_error"].max() < 0.1
    assert result.bands["q1"]["sd"].max() < 0.3


def test_the_spread_of_category_points_is_that_over_new_samples():
    def points(seed):
        model = MultipleCorrespondence(1).fit(ratings(500, seed, gaps=0.1))
        own = model.category_coordinates_["q1"].to_numpy()[:, 0]
        return own * np.sign(own[-1])

    X = ratings(500, gaps=0.1)
    result = bootstrap(MultipleCorrespondence(1), X, n_resamples=150, random_state=0)
    expected = np.std([points(seed) for seed in range(80)], axis=0)
    assert_allclose(np.sqrt(result.category_covariances["q1"].ravel()), expected, rtol=0.35)


def test_groups_widen_the_intervals_of_repeated_rows_and_threads_change_nothing():
    X = ratings(100).loc[np.repeat(range(100), 9)]
    model, settings = OptimalScalingPCA(1, "numeric"), {"n_resamples": 100, "random_state": 0}
    rows = bootstrap(model, X, n_jobs=1, **settings).loadings
    groups = bootstrap(model, X, groups=X.index.to_numpy(), **settings).loadings
    assert 2.4 < (groups["standard_error"] / rows["standard_error"]).mean() < 3.8
    assert rows.equals(bootstrap(model, X, n_jobs=2, **settings).loadings)


def test_a_weighted_model_needs_its_weights():
    X, weights = ratings(), np.linspace(1, 2, 300)
    model = OptimalScalingPCA(normalization="object").fit(X, sample_weight=weights)
    with pytest.raises(ValueError, match="sample_weight"):
        bootstrap(model, X, n_resamples=5)
    result = bootstrap(
        model, X, n_resamples=30, sample_weight=weights, strata=X["q1"] > 2, random_state=0
    )
    assert_allclose(result.table()["loading"], model.loadings_.to_numpy().ravel())
    assert_allclose(result.resampled_loadings.mean(axis=0), model.loadings_, atol=0.15)
