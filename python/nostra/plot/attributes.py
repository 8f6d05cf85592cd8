"""The attributes that define the groups: Figure 7, and a heat map."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from scipy.cluster.hierarchy import leaves_list

from nostra.clustering.importance import AttributeImportance, describe_groups
from nostra.clustering.training import Training
from nostra.plot import style
from nostra.plot.groups import Groups
from nostra.plot.inputs import require
from nostra.plot.names import text, texts
from nostra.plot.strips import draw_keys, draw_strips, read_strips
from nostra.plot.style import LIGHT_GREY, SMALL
from nostra.plot.trees import (
    MOST_NAMED_OBJECTS,
    clustered_names,
    draw_tree,
    groups_of,
    tree_width,
)
from nostra.runtime.parameters import check_integer

_ROW_HEIGHT = 0.14  # inches
_SHARED, _OTHER = "#01665E", "#FFFFFF"


def importance(result: AttributeImportance, top: int = 85, *, ax: Axes | None = None) -> Axes:
    """Draw a group's largest importances beside those of the random groups, and their mean."""
    require(result, AttributeImportance, "importance", "the result of attribute_importance")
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
    model: Any,
    X: Any,
    labels: Any = None,
    *,
    top: int | None = None,
    strips: Any = None,
    rank_by: str = "difference",
    ax: Any = None,
) -> Figure:
    """Draw each group's leading attributes under the tree of a `COSA` or `ConsensusCOSA`.

    Colour shows a value's distance from its attribute's median, in units of the interquartile range
    over 1.35 or, if that is 0, of the standard deviation. For a categorical attribute, it shows
    which objects have the group's commonest category.
    The values are those that were clustered, so batches have been removed from them.

    Parameters
    ----------
    X : table
        The one that the model was fitted on.
    labels : array, optional
        The groups; by default, the model's.
    top : int, optional
        Attributes per group. By default, about 40 in all, or as many as fit in `ax`.
    strips : array, dict of arrays or data frame, optional
        Classes, batches or amounts, with a value per row of X. Each gets a strip under the tree.
    rank_by : "difference" or "tightness"
        As for `describe_groups`.
    ax : two axes, optional
        For the tree and the map.
    """
    groups = groups_of(model, labels, "heatmap")
    training = model.training_
    training.require_same(X, type(model).__name__)
    if groups.is_continuous:
        raise ValueError("labels must be groups. To show an amount, pass it as strips=.")
    count, annotations = (
        len(np.unique(groups.codes[groups.codes >= 0])),
        read_strips(strips, training),
    )
    if not count:
        raise ValueError("There is no group whose attributes could be drawn.")
    if top is None:
        room = 40 if ax is None else min(_rows_that_fit(ax), 40)
        top = max(room // count, 1)
    check_integer("top", top, 1)
    chosen = _leading_attributes(training, groups, leaves_list(model.linkage_matrix_), top, rank_by)
    owners = chosen.index.get_level_values(0)

    if ax is None:
        height, above = _ROW_HEIGHT * len(chosen) + 0.8, 1.4 + _ROW_HEIGHT * len(annotations)
        size = tree_width(len(groups.codes)) + 1 + bool(annotations), height + above + 0.2
        _, ax = plt.subplots(2, figsize=size, height_ratios=[above, height], layout="constrained")
    tree, cells = style.several_axes(ax, 2, 1, (0, 0))
    order = draw_tree(tree, model.linkage_matrix_, groups)
    draw_strips(tree, [groups, *annotations], order)
    groups.legend(tree, rows=6)
    _draw_cells(cells, training, chosen, order)
    draw_keys(cells, annotations)
    palette = groups.palette()
    for name, k in zip(cells.get_yticklabels(), owners, strict=True):
        name.set_color(palette[k])
    for row in np.flatnonzero(np.diff(owners)):
        cells.axhline(row + 0.5, color="black", lw=0.8)
    names = texts(clustered_names(model)[order], 20) if len(order) <= MOST_NAMED_OBJECTS else []
    cells.set_xticks(range(len(names)), names, rotation=90)
    cells.tick_params(length=0)
    style.fit_names(cells.xaxis)
    style.fit_names(cells.yaxis)
    return style.figure_of(cells)


def _leading_attributes(
    training: Training, groups: Groups, leaves: np.ndarray, top: int, rank_by: str
) -> pd.DataFrame:
    """The first rows of `describe_groups` for each group, with the groups in the tree's order."""
    categorical = training.preparation.kept.categorical
    described = describe_groups(training.table, groups.codes, categorical, rank_by=rank_by)
    chosen = described.groupby(level=0).head(top)
    places = pd.Series(np.argsort(leaves)).groupby(groups.codes).median()
    return chosen.iloc[
        np.argsort(places[chosen.index.get_level_values(0)].to_numpy(), kind="stable")
    ]


def _rows_that_fit(ax: Any) -> int:
    _, cells = style.several_axes(ax, 2, 1, (0, 0))
    return int(cells.get_window_extent().height / style.figure_of(cells).dpi / _ROW_HEIGHT)


def _draw_cells(ax: Axes, training: Training, chosen: pd.DataFrame, order: np.ndarray) -> None:
    """A named row for each chosen row of `describe_groups`, and a key to each kind of colour."""
    encoding = training.preparation.kept
    positions = [encoding.header.positions[name] for _, name in chosen.index]
    values, is_categorical = training.matrix[:, positions][order].T, encoding.categorical[positions]
    all_names = texts(encoding.header.names, 24)
    names = [all_names[j] for j in positions]
    look = {"aspect": "auto", "interpolation": "nearest"}
    ax.set_facecolor(LIGHT_GREY)  # shows through missing values

    if not is_categorical.all():
        lower, median, upper = np.nanquantile(values, [0.25, 0.5, 0.75], axis=1, keepdims=True)
        spreads = np.where(
            upper > lower, (upper - lower) / 1.35, np.nanstd(values, axis=1)[:, None]
        )
        distances = (values - median) / np.where(spreads > 0, spreads, 1)
        distances[is_categorical] = np.nan
        image = ax.imshow(distances, "PuOr_r", vmin=-3, vmax=3, **look)
        place = ax.inset_axes((1.02, 0 if is_categorical.any() else 0.2, 0.025, 0.6))
        bar = style.figure_of(ax).colorbar(image, cax=place, extend="both")
        bar.set_label("Distance from the median", fontsize=SMALL)
        bar.ax.tick_params(labelsize=SMALL)
    if is_categorical.any():
        shared = np.full(values.shape, np.nan)
        for row in np.flatnonzero(is_categorical):
            mode, present = chosen["mode_inside"].iloc[row], ~np.isnan(values[row])
            shared[row, present] = values[row, present] == mode
            if pd.notna(mode):
                labels = encoding.labels.get(positions[row])
                names[row] += f" = {text(mode if labels is None else labels[int(mode)], 20)}"
        ax.imshow(shared, ListedColormap([_OTHER, _SHARED]), vmin=0, vmax=1, **look)
        patches = [Patch(facecolor=fill, edgecolor="black", lw=0.5) for fill in (_SHARED, _OTHER)]
        style.legend(ax, patches, ["this category", "another"])
    ax.set_yticks(range(len(names)), names, fontsize=SMALL - 1)
