import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from nostra import Nominal, OptimalScalingClassifier, OptimalScalingRegressor, Ordinal
from oracles import survey


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_numeric_levels_have_the_scores_of_linear_discriminant_analysis(load):
    X, y = load(return_X_y=True)
    model, peer = (
        OptimalScalingClassifier("numeric").fit(X, y),
        LinearDiscriminantAnalysis().fit(X, y),
    )
    assert np.mean(model.predict(X) == peer.predict(X)) > 0.98
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    assert_allclose(np.abs(model.transform(X)), np.abs(peer.transform(X)), atol=1e-6)


def test_several_dimensions_reach_the_optimum_of_a_general_optimiser():
    random = np.random.default_rng(0)
    X = random.integers(0, 4, (300, 3))
    y = (
        random.standard_normal((4, 3, 3))[X, range(3)].sum(axis=1) + random.gumbel(size=(300, 3))
    ).argmax(axis=1)
    classes = np.linalg.qr((np.eye(3)[y] - np.eye(3)[y].mean(axis=0))[:, :2])[0]

    def unexplained(values):
        Z = values.reshape(4, 3)[X, range(3)]
        return -np.sum((np.linalg.qr(Z - Z.mean(axis=0))[0].T @ classes) ** 2)

    best = min(minimize(unexplained, random.standard_normal(12)).fun for _ in range(5))
    single = OptimalScalingClassifier(Nominal(multiple=False)).fit(X, y)
    assert single.r2_.sum() == pytest.approx(-best, abs=1e-6)


def test_transformations_separate_what_lines_cannot():
    X = np.random.default_rng(0).standard_normal((900, 3))
    y = np.where(np.abs(X[:, 0]) > 1, "far", np.where(np.abs(X[:, 1]) > 0.7, "wide", "near"))
    model = OptimalScalingClassifier().fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.85
    assert LinearDiscriminantAnalysis().fit(X[:600], y[:600]).score(X[600:], y[600:]) < 0.55
    assert OptimalScalingClassifier(n_components=1).fit(X, y).transform(X).shape == (900, 1)


def test_the_fit_does_not_depend_on_how_categories_are_spelled():
    X, y = survey(gaps=True)
    y = pd.qcut(y, 4, labels=False)
    renamed = X.assign(region=X["region"].map({"north": "a", "east": "z", "south": "m"}))
    first, second = (
        OptimalScalingClassifier().fit(table, y).predict_proba(table) for table in (X, renamed)
    )
    assert_allclose(first, second, atol=1e-6)


def test_an_ordinal_outcome_has_the_one_monotone_score_of_regression():
    X, y = survey()
    order = ["poor", "fair", "good", "best"]
    labels, level = pd.qcut(y, 4, order).astype(str), Ordinal(order=order)
    model = OptimalScalingClassifier(response=level).fit(X, labels)
    assert list(model.classes_) == sorted(order)
    assert model.class_scores_.loc[order, "dimension_1"].is_monotonic_increasing
    assert model.r2_ == pytest.approx([OptimalScalingRegressor(response=level).fit(X, labels).r2_])
    peer = LinearDiscriminantAnalysis().fit(model.transform(X), labels)
    assert np.abs(model.predict_proba(X) - peer.predict_proba(model.transform(X))).mean() < 0.04


@pytest.mark.parametrize("seed", range(10))
def test_a_nominal_predictor_that_determines_the_class_predicts_it(seed):
    classes = np.random.default_rng(seed).choice(list("abcd"), 200)
    X = pd.DataFrame({"copy": classes})
    assert OptimalScalingClassifier().fit(X, classes).score(X, classes) == 1


def test_score_reads_y_as_fit_does():
    X, y = survey()
    classes = pd.qcut(y, 4)
    model = OptimalScalingClassifier().fit(X, classes)
    assert model.score(X, classes) == np.mean(model.predict(X) == classes.astype(str))
    with pytest.raises(ValueError, match="another order"):
        model.score(X, classes[::-1])
