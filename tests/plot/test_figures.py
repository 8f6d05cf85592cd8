import itertools
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import dendrogram as scipy_dendrogram

import nostra
from nostra import plot
from oracles import survey

plt.switch_backend("agg")

X, Y = survey(gaps=True)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def components():
    return nostra.AdditiveComponentsRegressor("ord(1), nom(2)(2)").fit(X, Y)


@pytest.fixture(scope="module")
def planted():
    values, _ = nostra.datasets.make_planted_groups(40, 200, group_size=12, random_state=0)
    table = pd.DataFrame(values, [f"mouse {k}" for k in range(40)]).add_prefix("gene ")
    return nostra.COSA(3).fit(table), table


def texts(artists):
    return [artist.get_text() for artist in artists if artist.get_text()]


def points(ax):
    return np.vstack([collection.get_offsets() for collection in ax.collections])


def assert_apart(artists):
    artists[0].figure.draw_without_rendering()
    boxes = [plt.Text.get_window_extent(artist) for artist in artists if artist.get_text()]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(("against", "end"), [("rest", 3), ("second", 2)])
def test_the_biplot_shows_components_at_equal_variance(components, against, end):
    ax = plot.biplot(components, X, Y, against=against)
    scores = components.predict_components(X)
    expected = np.column_stack([scores[:, 0], scores[:, 1:end].sum(axis=1)])
    assert_allclose(points(ax), expected / expected.std(axis=0), atol=1e-9)
    tips = {label.get_text(): np.array(label.xy) for label in ax.texts}
    age = components.components_[0].transformations_["age"](X["age"])
    correlations = [np.corrcoef(values, expected.T)[0, 1:] for values in (Y, age)]
    assert_allclose(
        np.array([tips["y"], tips["age"]]) / correlations, tips["y"][0] / correlations[0][0]
    )


def test_the_biplot_labels_many_means_without_overlap(components):
    towns = np.arange(300) % 60
    ax = plot.biplot(components, X, Y, groups=towns % 3, means=towns)
    assert len(points(ax)) == 60
    assert len(set(texts(ax.texts)) & set(map(str, range(60)))) >= 55
    assert texts(ax.get_legend().texts)[:3] == ["0", "1", "2"]
    assert_apart(ax.texts)


def test_component_means_are_the_groups_means(components):
    apart, summed, plane = plot.component_means(components, X, X["grade"]).axes
    means = pd.DataFrame(components.predict_components(X)).groupby(X["grade"], observed=True).mean()
    assert_allclose(apart.lines[0].get_ydata(), means[0])
    assert_allclose(summed.lines[0].get_ydata(), means.sum(axis=1))
    assert_allclose(plane.lines[0].get_ydata(), means[1] + means[2])
    assert texts(apart.get_xticklabels()) == ["low", "mid", "high", "top"]


def test_transformations_overlay_components_with_the_missing_value_apart(components):
    panels = dict(zip(X, plot.transformations(components).axes, strict=True))
    for m, component in enumerate(components.components_):
        curve, missing = panels["age"].lines[2 * m : 2 * m + 2]
        assert_allclose(curve.get_ydata(), component.transformations_["age"](curve.get_xdata()))
        assert missing.get_xdata()[0] > X["age"].max()
        assert missing.get_ydata()[0] == component.transformations_["age"].missing
    assert texts(panels["grade"].get_xticklabels()) == ["low", "mid", "high", "top", "missing"]
    assert panels["grade"].lines[0].get_drawstyle() == "steps-mid"
    assert panels["region"].lines[0].get_linestyle() == "None"
    bars = np.array([bar[1, 1] for bar in panels["member"].collections[0].get_segments()])[:2]
    assert_allclose(bars / bars.sum(), X["member"].value_counts(normalize=True).sort_index())


def test_weighted_transformations_with_bands_on_given_axes():
    model = nostra.OptimalScalingRegressor().fit(X, Y)
    result = nostra.bootstrap(model, X, Y, 30, random_state=0)
    figure, axes = plt.subplots(1, 2)
    assert (
        plot.transformations(model, ["income", 4], bands=result, weighted=True, ax=axes) is figure
    )
    unit, band = model.coef_[1] * np.std(Y), result.bands["income"]
    outline = axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose(
        [outline.min(), outline.max()], [unit * band["lower"].min(), unit * band["upper"].max()]
    )
    assert axes[0].get_ylim() == axes[1].get_ylim()


def test_markup_and_long_or_many_labels_stay_legible():
    labels = [rf"$\frac<script>{k} " + "and so on " * 9 + f"${k}" for k in range(40)]
    table = pd.DataFrame({"$a^$ \\": np.array(labels)[np.arange(300) % 40], "empty": np.nan})
    ax = plot.transformations(nostra.OptimalScalingRegressor().fit(table, Y)).axes[0]
    assert ax.get_title().startswith(r"\$a^\$ \ ")
    assert_apart(ax.get_xticklabels())


def test_residuals_paths_and_comparisons_draw_their_numbers():
    model = nostra.OptimalScalingRegressorCV(alphas=8).fit(X, Y)
    assert_allclose(
        points(plot.residuals(model, X, Y)),
        np.c_[model.predict(X), Y - model.predict(X)],
        atol=1e-9,
    )
    errors, chosen = plot.path(model).lines
    assert_allclose(errors.get_ydata(), model.mse_path_.mean(axis=1))
    assert chosen.get_xdata()[0] == model.alpha_

    path = nostra.penalty_path(X, Y, alphas=8)
    ax = plot.path(path)
    for line, name in zip(ax.lines, texts(ax.get_legend().texts), strict=False):
        assert_allclose(line.get_ydata(), path.coefs[name])

    table = nostra.compare(X, Y, ["lin", "nom"], 5)
    ax = plot.comparison(table)
    assert_allclose(ax.containers[0].lines[0].get_xdata().astype(float), table["test_rmse"])
    assert texts(ax.get_yticklabels()) == list(table.index)


def test_the_dendrogram_is_scipys_with_a_colour_per_group(planted):
    model, table = planted
    ax, expected = plot.dendrogram(model), scipy_dendrogram(model.linkage_matrix_, no_plot=True)
    assert texts(ax.get_xticklabels()) == list(table.index[expected["leaves"]])
    tops = [branch[1, 1] for branch in ax.collections[0].get_segments()]
    assert_allclose(sorted(tops[::2]), sorted(link[1] for link in expected["dcoord"]))
    pairs = {
        (label.get_color(), model.label_table()[label.get_text()]) for label in ax.get_xticklabels()
    }
    assert len(pairs) == len(dict(pairs)) == 3
    assert_apart(ax.get_xticklabels())


def test_importance_draws_the_group_the_random_groups_and_their_mean(planted):
    result = nostra.attribute_importance(planted[1], range(12))
    observed, *random, mean = (line.get_ydata() for line in plot.importance(result).lines)
    assert_allclose(observed, result.importance.nlargest(85))
    assert_allclose(random, result.random[:, :85])
    assert_allclose(mean, np.mean(random, axis=0))


def test_the_heatmap_shows_each_groups_own_attributes_in_the_order_of_the_tree(planted):
    model, table = planted
    cells = plot.heatmap(model, table, top=4).axes[1]
    genes, mice = texts(cells.get_yticklabels()), texts(cells.get_xticklabels())
    assert [int(gene.split()[1]) // 30 for gene in genes[:8]] == [0] * 4 + [1] * 4
    for gene, row in zip(genes, cells.images[0].get_array(), strict=True):
        assert np.corrcoef(row, table.loc[mice, gene])[0, 1] == pytest.approx(1)


def test_the_embedding_names_its_objects(planted):
    model, _ = planted
    ax = plot.embedding(model)
    assert_allclose(np.sort(points(ax), axis=0), np.sort(model.embedding(), axis=0))
    assert_apart(ax.texts)


def test_the_demo_prints_both_methods_and_saves_two_figures(tmp_path):
    command = [sys.executable, "-W", "error::UserWarning", "-m", "nostra", tmp_path / "new"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert all(word in output for word in ["bmi", "test_rmse", "planted", "importance"])
    for name in ["transformations.png", "dendrogram.png"]:
        assert plt.imread(tmp_path / "new" / name).std() > 0.05
