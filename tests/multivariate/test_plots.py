from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.patches import Ellipse
from matplotlib.text import Text
from numpy.testing import assert_allclose

from multivariate.ratings import ratings
from nostra import MultipleCorrespondence, Nominal, OptimalScalingPCA, bootstrap, plot
from oracles import survey


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def fitted():
    X, _ = survey(gaps=True)
    levels = {"region": Nominal(multiple=True), "age": "numeric", "income": Nominal(bins=4)}
    model = OptimalScalingPCA(3, levels, supplementary="member").fit(X)
    return model, X, bootstrap(model, X, n_resamples=20, random_state=0)


def labels(ax):
    return {own.get_text(): own for own in ax.texts if own.get_text()}


def test_arrows_and_ellipses_lie_at_the_loadings(fitted):
    model, X, bands = fitted
    ax = plot.loadings(model, dimensions=(3, 1), bands=bands)
    expected = model.loadings_.to_numpy()[:, [2, 0]]
    assert_allclose([labels(ax)[name].xy for name in X], expected)
    assert_allclose([own.center for own in ax.patches if isinstance(own, Ellipse)], expected)
    assert ax.get_xlabel().startswith("Dimension 3")


def test_bars_have_the_lengths_of_the_loadings(fitted):
    model, _, bands = fitted
    ax = plot.loadings(model, kind="bars", bands=bands)
    order = [name.get_text() for name in ax.get_yticklabels()]
    widths = [[bar.get_width() for bar in bars] for bars in ax.containers]
    assert_allclose(widths, model.loadings_.loc[order].T)


def test_categories_lie_at_their_coordinates(fitted):
    model, _, bands = fitted
    ax = plot.categories(model, ["region", "income"], bands=bands)
    assert_allclose(
        labels(ax)["east"].xy, model.category_coordinates_["region"].loc["east"][:2], atol=1e-8
    )
    assert sum(isinstance(own, Ellipse) for own in ax.patches) == 3 + 4


def test_objects_scree_and_transformations(fitted):
    model, X, bands = fitted
    ax = plot.objects(model, X)
    assert_allclose(ax.collections[0].get_offsets(), model.transform(X)[:, :2])
    assert set(labels(ax)) == set(X) - {"region"}
    assert_allclose(plot.scree(model, bands=bands).lines[0].get_ydata(), model.scree_)
    figure = plot.transformations(model, bands=bands)
    assert [panel.get_title() for panel in figure.axes] == list(X)
    assert "missing" not in [name.get_text() for name in figure.axes[2].get_xticklabels()]


def test_one_dimension_can_be_drawn():
    X = ratings()
    model = MultipleCorrespondence(1).fit(X)
    assert len(plot.loadings(model).containers[0]) == 8
    assert [name.get_text() for name in plot.categories(model).get_yticklabels()] == list(X)
    bars = plot.objects(model, X, groups=X["q1"] > 2).patches
    assert sum(bar.get_height() for bar in bars) == len(X)


def test_sixty_variables_are_all_named_and_no_name_covers_another():
    loadings = np.kron(np.eye(3), np.linspace(0.4, 0.8, 20)[:, None])
    model = OptimalScalingPCA(3, "ordinal", rotation="varimax").fit(ratings(500, loadings=loadings))
    ax = plot.loadings(model)
    ax.figure.draw_without_rendering()
    boxes = [Text.get_window_extent(own) for own in labels(ax).values()]
    assert len(boxes) == 60
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_bad_arguments_are_explained(fitted):
    model, X, bands = fitted
    with pytest.raises(ValueError, match="between 1 and 3"):
        plot.loadings(model, dimensions=(0, 1))
    with pytest.raises(ValueError, match="up to 2 different"):
        plot.objects(model, X, dimensions=(1, 2, 3))
    with pytest.raises(ValueError, match="another fit"):
        plot.loadings(OptimalScalingPCA(3, "numeric").fit(X), bands=bands)
    with pytest.raises(TypeError, match="OptimalScalingPCA"):
        plot.scree(X)
