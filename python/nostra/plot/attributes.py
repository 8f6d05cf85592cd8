"""The attributes that define COSA's groups: Figure 7, and a heat map."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nostra.clustering.importance import AttributeImportance, describe_groups
from nostra.data.table import read_table
from nostra.parameters import check_integer
from nostra.plot import style
from nostra.plot.objects import MOST_NAMED_OBJECTS, draw_tree, groups_of, tree_width
from nostra.plot.style import LIGHT_GREY, SMALL, text


def importance(result: AttributeImportance, top: int = 85, *, ax: Axes | None = None) -> Axes:
    """Draw a group's largest importances beside those of the random groups, and their mean."""
    observed = np.sort(result.importance.to_numpy())[::-1][: check_integer("top", top, 1)]
    ranks, random = np.arange(1, len(observed) + 1), result.random[:, : len(observed)]
    ax = style.one_axes(ax, 6.4, 3.8)
    lines = ax.plot(
        ranks,
        observed,
        color="black",
        lw=1.6,
        zorder=3,
        label=f"the group of {len(result.members)}",
    )
    if len(random):
        each = ax.plot(ranks, random.T, color=style.COLOURS[5], lw=0.7)
        each[0].set_label(f"{len(random)} random groups")
        lines += [
            each[0],
            *ax.plot(
                ranks,
                random.mean(axis=0),
                color=style.COLOURS[1],
                ls="--",
                lw=1.6,
                label="their mean",
            ),
        ]
    ax.legend(handles=lines, frameon=False, fontsize=SMALL, loc="upper right")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Rank of the attribute", ylabel="Importance", ylim=(0, None))
    return ax


def heatmap(
    model: Any, X: Any, labels: Any = None, *, top: int | None = None, ax: Any = None
) -> Figure:
    """Draw each group's most important attributes under the tree of a fitted `COSA`.

    Colour shows a value's distance from its attribute's median, in units of the interquartile range
    over 1.35; for a categorical attribute, only which objects share a category.

    Parameters
    ----------
    labels : array, optional
        The groups; by default, the model's.
    top : int, optional
        Attributes per group. By default, about 40 in all.
    ax : two axes, optional
        For the tree and the map.
    """
    groups = groups_of(model, labels)
    if not groups.labels:
        raise ValueError("There is no group whose attributes could be drawn.")
    top = max(40 // len(groups.labels), 1) if top is None else check_integer("top", top, 1)
    table = read_table(X, model._encoding.header, "COSA")
    described = describe_groups(table, groups.codes, np.flatnonzero(model._encoding.categorical))
    chosen = [(k, name) for k in range(len(groups.labels)) for name in described.loc[k].index[:top]]
    values = model._encoding.encode(table)[:, [table.header.positions[name] for _, name in chosen]]
    lower, median, upper = np.nanquantile(values, [0.25, 0.5, 0.75], axis=0)
    values = (values - median) / np.where(upper > lower, (upper - lower) / 1.35, 1)

    n = table.n_rows
    if ax is None:
        height = 0.14 * len(chosen) + 0.8
        size = tree_width(n) + 1, height + 1.6
        _, ax = plt.subplots(2, figsize=size, height_ratios=[1.4, height], layout="constrained")
    tree, cells = style.several_axes(ax, 2, 1, (0, 0))
    order = draw_tree(tree, model.linkage_matrix_, groups)
    tree.set_axis_off()
    if len(groups.labels) <= 6:  # more would not fit beside the tree
        groups.legend(tree)
    palette = colormaps["PuOr_r"].with_extremes(bad=LIGHT_GREY)
    image = cells.imshow(
        values[order].T, palette, vmin=-3, vmax=3, aspect="auto", interpolation="nearest"
    )
    cells.set_yticks(range(len(chosen)), [text(name, 24) for _, name in chosen], fontsize=SMALL - 1)
    for name, (k, _) in zip(cells.get_yticklabels(), chosen, strict=True):
        name.set_color(style.colour(k))
    for row in np.flatnonzero(np.diff([k for k, _ in chosen])):
        cells.axhline(row + 0.5, color="black", lw=0.8)
    named = order if n <= MOST_NAMED_OBJECTS else order[:0]
    cells.set_xticks(
        range(len(named)), [text(name, 20) for name in model.object_names_[named]], rotation=90
    )
    cells.tick_params(length=0)
    figure = style.figure_of(cells)
    bar = figure.colorbar(image, cax=cells.inset_axes((1.02, 0.2, 0.025, 0.6)), extend="both")
    bar.set_label("Distance from the median", fontsize=SMALL)
    bar.ax.tick_params(labelsize=SMALL)
    return figure
