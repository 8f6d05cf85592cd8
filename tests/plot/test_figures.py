import itertools
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import dendrogram as scipy_dendrogram
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import nostra
from nostra import plot
from nostra.regression.penalised import PenaltyPath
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


def test_the_biplot_labels_every_mean_and_covers_none(components):
    towns = np.array([f"the town of {k}" for k in range(92)])[np.arange(300) % 92]
    ax = plot.biplot(components, X, Y, groups=np.arange(300) % 92 % 3, means=towns)
    assert len(points(ax)) == 92
    assert set(towns) <= set(texts(ax.texts))
    assert texts(ax.get_legend().texts)[:3] == ["0", "1", "2"]
    assert_apart(ax.texts)
    spots = ax.transData.transform(points(ax))
    assert not any(plt.Text.get_window_extent(label).count_contains(spots) for label in ax.texts)
    assert min(ax.get_position().size) > 0.8

    with pytest.warns(UserWarning, match="labels find no room"):
        plot.biplot(components, X, means=towns, ax=plt.subplots(figsize=(4, 3))[1])


def test_biplots_on_shared_axes_keep_equal_scales(components):
    figure, axes = plt.subplots(1, 2, sharex=True, sharey=True, figsize=(12, 5))
    for ax in axes:
        plot.biplot(components, X, ax=ax)
    figure.draw_without_rendering()
    across, up = np.diff(axes[0].transData.transform([(0, 0), (1, 1)]), axis=0)[0]
    assert across == pytest.approx(up)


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
        assert_allclose(np.abs(line.get_ydata()), path.coefs[name].abs())
        assert line.get_ydata()[-1] == path.coefs[name].iloc[-1]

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
    in_order = model.label_table()[mice].unique()
    for group, block in zip(in_order, np.reshape(genes, (3, 4)), strict=True):
        assert group == 2 or {int(gene.split()[1]) // 30 for gene in block} == {group}
    for gene, row in zip(genes, cells.images[0].get_array(), strict=True):
        assert np.corrcoef(row, table.loc[mice, gene])[0, 1] == pytest.approx(1)


def test_the_embedding_names_its_objects(planted):
    model, _ = planted
    ax = plot.embedding(model)
    assert_allclose(np.sort(points(ax), axis=0), np.sort(model.embedding(), axis=0))
    assert_apart(ax.texts)


def test_rows_in_another_order_are_refused(components, planted):
    model, table = planted
    labels, grade = model.label_table()[::-1], X["grade"][::-1]
    for draw in [
        lambda: plot.dendrogram(model, labels),
        lambda: plot.embedding(model, labels),
        lambda: plot.heatmap(model, table, labels),
        lambda: plot.heatmap(model, table[::-1]),
        lambda: plot.heatmap(model, table + 1),
        lambda: plot.biplot(components, X, groups=grade),
        lambda: plot.biplot(components, X, means=grade),
        lambda: plot.component_means(components, X, grade),
        lambda: plot.residuals(components, X, Y, groups=grade),
    ]:
        with pytest.raises(ValueError, match=r"another order|same row order"):
            draw()


def test_a_figure_says_what_it_takes(components, planted):
    cosa, table = planted
    for draw in [
        lambda: plot.residuals(nostra.OptimalScalingClassifier().fit(X, Y > 0), X, Y > 0),
        lambda: plot.path(components),
        lambda: plot.path(nostra.AdditiveComponentsRegressorCV()),
        lambda: plot.transformations(components.components_[0]),
        lambda: plot.transformations(make_pipeline(components)),
        lambda: plot.transformations(cosa),
        lambda: plot.transformations(components, bands=True),
        lambda: plot.importance(cosa),
        lambda: plot.importance(nostra.describe_groups(table, cosa.labels_)),
        lambda: plot.dendrogram(components),
        lambda: plot.biplot(cosa, table),
    ]:
        with pytest.raises(TypeError, match=r"plot\.\w+ takes .*, not \w+"):
            draw()
    with pytest.raises(NotFittedError):
        plot.path(nostra.OptimalScalingRegressorCV())
    with pytest.raises(ValueError, match="columns is empty"):
        plot.transformations(components, [])
    with pytest.raises(ValueError, match="needs groups"):
        plot.biplot(components, X, means=True)
    assert not plt.get_fignums()
    assert plot.transformations(components, 0).axes[0].get_title() == X.columns[0]


def test_long_names_keep_the_words_that_tell_them_apart(components):
    answers = ["Strongly agree", "Strongly disagree", "Somewhat agree"]
    opinion = [f"{answer} with the statement" for answer in answers] * 100
    ax = plot.component_means(components, X, opinion).axes[0]
    names = texts(ax.get_xticklabels())
    assert [name.replace("\n", " ") for name in names] == sorted(set(opinion))
    assert all("\n" in name for name in names)

    names = [f"satisfaction_with_item_{k:02}_at_last_visit" for k in range(6)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)), columns=names)
    y = table.sum(axis=1)
    model = nostra.AdditiveComponentsRegressor("lin(1), nom(1)").fit(table, y)
    for drawn in [
        [ax.title for ax in plot.transformations(model).axes],
        plot.biplot(model, table).texts,
        plot.path(nostra.penalty_path(table, y, "numeric", alphas=5)).get_legend().texts,
        plot.heatmap(nostra.COSA().fit(table), table).axes[1].get_yticklabels(),
    ]:
        assert {re.search(r"0(\d)[…_]", name)[1] for name in texts(drawn)} == set("012345")


@pytest.mark.parametrize("count", [8, 14, 20])
def test_many_groups_have_a_colour_each_and_are_named_on_the_leaves(planted, count):
    model, table = planted
    kinds = pd.Series([f"kind {k % count}" for k in range(40)], table.index)
    leaves = plot.dendrogram(model, kinds).get_xticklabels()
    assert len({leaf.get_color() for leaf in leaves}) == count
    assert set(texts(leaves)) == set(table.index + " · " + kinds)
    legend = plot.heatmap(model, table, kinds).axes[0].get_legend()
    assert set(texts(legend.texts)) == set(kinds)


def test_many_ordered_groups_go_from_dark_to_light(components):
    ax = plot.residuals(components, X, Y, groups=np.arange(300) % 9)
    colours = [to_rgb(to_hex(dots.get_facecolor()[0])) for dots in ax.collections]
    assert (np.diff(np.dot(colours, [0.21, 0.72, 0.07])) > 0).all()


def test_legends_fit_beside_plain_axes(components, planted):
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4))
    plot.dendrogram(planted[0], ["a rather long name", "another"] * 20, ax=left)
    plot.transformations(components, "age", ax=right)
    figure.draw_without_rendering()
    assert left.get_legend().get_window_extent().x1 < right.get_tightbbox().x0
    assert right.get_legend().get_window_extent().x1 < figure.bbox.x1
    assert texts(right.get_legend().texts) == ["component 1", "component 2", "component 3"]
    assert right.get_ylabel() == "Transformed value"


def test_a_figure_that_the_caller_arranged_stays_so(planted):
    figure, ax = plt.subplots()
    figure.subplots_adjust(right=0.6)
    plot.dendrogram(planted[0], ax=ax)
    assert ax.get_position().x1 == pytest.approx(0.6)


@pytest.mark.parametrize("top", [None, 10])
def test_the_heatmaps_names_stay_apart_on_small_axes(planted, top):
    cells = plot.heatmap(*planted, top=top, ax=plt.subplots(2)[1]).axes[1]
    assert_apart(cells.get_yticklabels())
    assert_apart(cells.get_xticklabels())


def test_the_heatmap_shows_who_shares_a_groups_category(planted):
    table = planted[1].iloc[:, :3].assign(diet=["fat"] * 12 + ["lean", "mixed"] * 13 + [None] * 2)
    cells = plot.heatmap(nostra.COSA().fit(table), table, [0] * 12 + [-1] * 28).axes[1]
    row = texts(cells.get_yticklabels()).index("diet = fat")
    diet = table["diet"][texts(cells.get_xticklabels())]
    distances, shared = (image.get_array()[row].filled(np.nan) for image in cells.images)
    assert np.isnan(distances).all()
    assert_allclose(shared, np.where(diet.isna(), np.nan, diet == "fat"))


@pytest.mark.parametrize(("shift", "scale"), [(1e9, 1), (0, 1e-13), (1.6e9, 1e7)])
def test_ticks_read_as_their_places(shift, scale):
    table = shift + scale * np.random.default_rng(0).normal(size=(300, 1))
    ax = plot.transformations(nostra.OptimalScalingRegressor().fit(table, Y)).axes[0]
    read = np.array(texts(ax.get_xticklabels()), dtype=float)
    assert len(read) > 1
    assert_allclose(read, ax.get_xticks(), rtol=0, atol=scale / 100)


def test_sixteen_categories_are_all_named():
    states = pd.DataFrame({"state": [f"state {k % 16}" for k in range(300)]})
    ax = plot.transformations(nostra.OptimalScalingRegressor().fit(states, Y)).axes[0]
    assert set(texts(ax.get_xticklabels())) == set(states["state"])
    assert_apart(ax.get_xticklabels())


def test_the_path_keeps_a_true_crossing_and_undoes_a_switch_of_sign():
    alphas, rising = np.geomspace(1, 0.01, 10), np.linspace(0.1, 0.3, 10)
    crossing = np.linspace(-0.4, 0.4, 10)
    coefs = pd.DataFrame({"line": crossing, "free": rising * np.repeat([1, -1, 1], [3, 1, 6])})
    line, free, _ = plot.path(PenaltyPath(alphas, coefs, pd.Series(rising))).lines
    assert_allclose(line.get_ydata(), crossing)
    assert_allclose(free.get_ydata(), rising)


def test_dropped_predictors_get_no_panel():
    lasso = nostra.OptimalScalingRegressor(alpha=0.2).fit(X, Y)
    kept = list(X.columns[lasso.coef_ != 0])
    assert len(kept) < X.shape[1]
    assert [ax.get_title().split()[0] for ax in plot.transformations(lasso).axes] == kept
    with pytest.raises(ValueError, match="Every weight is zero"):
        plot.transformations(lasso.set_params(alpha=10).fit(X, Y))


def test_component_means_cut_numbers_into_tenths_and_refuse_many_names(components):
    apart = plot.component_means(components, X, Y).axes[0]
    first = components.predict_components(X)[np.argsort(Y), 0]
    assert_allclose(apart.lines[0].get_ydata(), first.reshape(10, 30).mean(axis=1))
    with pytest.raises(ValueError, match="not 92"):
        plot.component_means(components, X, [f"town {k % 92}" for k in range(300)])


def test_the_page_on_the_paper_saves_seven_figures(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "paper.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"^```python\n(.*?)^```", page, re.S | re.M)), {})
    assert {file.name for file in tmp_path.iterdir()} == {f"figure-{k}.png" for k in range(1, 8)}


def test_the_demo_prints_each_method_and_saves_its_figures(tmp_path):
    command = [sys.executable, "-m", "nostra", tmp_path / "new"]
    run = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "Warning" not in run.stderr
    assert all(
        word in run.stdout
        for word in ["malignant", "cronbach", "bmi", "test_rmse", "planted", "importance"]
    )
    for name in ["transformations.png", "loadings.png", "dendrogram.png"]:
        assert plt.imread(tmp_path / "new" / name).std() > 0.05
