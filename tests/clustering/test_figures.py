"""Strips, colour bars and frames of the clustering figures."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster.hierarchy import leaves_list

from nostra import plot
from nostra.clustering import COSA, ConsensusCOSA
from nostra.datasets.planted import make_planted_groups

X, PLANTED = make_planted_groups(60, 200, n_groups=3, group_size=20, random_state=0)
NOTES = {"run": ["a", "b", "c"] * 20, "depth": np.linspace(0.5, 9, 60)}


@pytest.fixture(autouse=True)
def _close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module", params=[COSA(3), ConsensusCOSA(), COSA(3, max_objects=45)], ids=str)
def model(request):
    return request.param.fit(X)


def leaves(model):
    return model.sample_indices_[leaves_list(model.linkage_matrix_)]


def assert_inside(figure):
    figure.draw_without_rendering()
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.02


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
def test_strips_show_each_objects_values_in_the_order_of_the_tree(model, form):
    figure = plot.heatmap(model, X, top=2, strips=form(NOTES))
    tree, order = figure.axes[0], leaves(model)
    assert [name.get_text() for name in tree.get_yticklabels()] == ["group", "run", "depth"]
    _, runs, depths = (image.get_array()[0] for image in tree.images)
    assert len(set(zip(order % 3, map(tuple, runs), strict=True))) == 3
    assert len(np.unique(runs, axis=0)) == 3
    assert (np.diff(depths[np.argsort(order), 1]) > 0).all()  # greener with depth
    assert_inside(figure)


def test_blocks_of_attributes_follow_the_tree(model):
    names = plot.heatmap(model, X, top=2).axes[1].get_yticklabels()
    owners = [int(name.get_text()[1:]) // 30 for name in names]
    assert owners == pd.unique(PLANTED[leaves(model)]).repeat(2).tolist()


def test_an_embedding_fills_its_frame_and_keeps_its_legend_in_the_figure(model):
    ax = plot.embedding(model, ["a class with a long name", "another"] * 30, names=False)
    assert_inside(ax.figure)
    shares = np.ptp(model.embedding().to_numpy(), axis=0) / np.ptp(
        [ax.get_xlim(), ax.get_ylim()], axis=1
    )
    assert shares.min() > 0.85


@pytest.mark.parametrize("draw", [plot.embedding, plot.dendrogram])
@pytest.mark.parametrize("amounts", [NOTES["depth"], 100 * np.arange(60)])
def test_amounts_get_a_colour_bar(model, draw, amounts):
    ax = draw(model, pd.Series(amounts, name="depth"))
    (bar,) = ax.child_axes
    assert ax.get_legend() is None
    assert bar.get_ylabel() == "depth"
    assert bar.get_ylim() == (amounts[0], amounts[-1])
    assert_inside(ax.figure)


def test_amounts_are_no_groups_for_a_heatmap(model):
    with pytest.raises(ValueError, match="strips="):
        plot.heatmap(model, X, NOTES["depth"])
