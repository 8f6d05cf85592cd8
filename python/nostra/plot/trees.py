"""The clustered objects: the tree of Figure 6, and a map of the distances."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.cluster.hierarchy import leaves_list
from sklearn.utils.validation import check_is_fitted

from nostra.clustering.base import TreeClusterer
from nostra.plot import style
from nostra.plot.groups import Groups
from nostra.plot.inputs import require
from nostra.plot.labels import place_labels
from nostra.plot.names import texts
from nostra.plot.style import SMALL

MOST_NAMED_OBJECTS = 100


def dendrogram(model: Any, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the tree of a fitted `COSA` or `ConsensusCOSA`, coloured by `labels`.

    Those are the model's own groups by default. They may also be classes, or amounts such as depth.
    Up to 100 objects are named, with their groups if those are more than seven. For more objects,
    a strip of colour stands under the leaves. Under `max_objects`, the figures show the sample.
    """
    groups = groups_of(model, labels, "dendrogram")
    n = len(groups.codes)
    ax = style.one_axes(ax, tree_width(n))
    order = draw_tree(ax, model.linkage_matrix_, groups)
    colours = np.array(groups.colours())[order].tolist()
    if n <= MOST_NAMED_OBJECTS:
        names = texts(clustered_names(model), 20)
        if len(groups.labels) > len(style.COLOURS) and not groups.is_continuous:
            # There are too many groups to tell by colour alone.
            tags = [*texts(groups.labels, 14), "none"]
            names = [f"{name} · {tags[k]}" for name, k in zip(names, groups.codes, strict=True)]
        ax.set_xticks(range(n), [names[k] for k in order], rotation=90)
        for name, colour in zip(ax.get_xticklabels(), colours, strict=True):
            name.set_color(colour)
    else:
        ax.set_xticks([])
        ax.vlines(
            range(n),
            -0.04,
            -0.005,
            colors=colours,
            lw=max(650 / n, 0.5),
            clip_on=False,
            transform=ax.get_xaxis_transform(),
        )
    ax.tick_params(axis="x", length=0)
    ax.spines["bottom"].set_visible(False)
    ax.set_ylabel("Height")
    groups.legend(ax)
    style.fit_names(ax.xaxis)
    return ax


def embedding(
    model: Any, labels: Any = None, *, names: bool | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the clustered objects by multidimensional scaling, coloured as in `dendrogram`.

    `names` labels the objects; by default, if there are at most 50.
    """
    groups = groups_of(model, labels, "embedding")
    points = model.embedding(2).to_numpy()
    is_named = len(points) <= 50 if names is None else names
    width, height = np.ptp(points, axis=0)
    if ax is None:  # only this layout makes room for a legend beside a frame of fixed shape
        size = 7.2, 0.7 + 5 * np.clip(height / width if width else 1, 0.4, 1)
        ax = plt.figure(figsize=size, layout="compressed").add_subplot()
    ax = style.one_axes(ax)
    groups.scatter(ax, points)
    groups.legend(ax)
    ax.set(xlabel="Dimension 1", ylabel="Dimension 2")
    ax.margins(0.1 if is_named else 0.04)
    # The frame takes the points' shape. Widening the limits instead would leave it half empty.
    ax.update_datalim([(0, -0.15 * width), (0, 0.15 * width)])
    ax.set_aspect("equal", adjustable="box")
    if is_named:
        place_labels(ax, points, texts(clustered_names(model), 14), groups.colours(), SMALL - 1)
    return ax


def groups_of(model: Any, labels: Any, figure: str) -> Groups:
    """The groups of the clustered objects, from a label for each row of the model's table."""
    require(model, TreeClusterer, figure, "a fitted COSA or ConsensusCOSA")
    check_is_fitted(model)
    labels = model.labels_ if labels is None else labels
    return Groups.read(labels, model.training_.outline, "labels").take(model.sample_indices_)


def clustered_names(model: TreeClusterer) -> pd.Index:
    return model.object_names_[model.sample_indices_]


def tree_width(n_objects: int) -> float:
    """In inches: enough for the objects' names, if they are shown."""
    return max(0.13 * n_objects + 2, 6.4) if n_objects <= MOST_NAMED_OBJECTS else 10


def draw_tree(ax: Axes, linkage: np.ndarray, groups: Groups) -> np.ndarray:
    """Draw the tree, colouring each branch within a group. Returns the leaves, left to right."""
    order = leaves_list(linkage)
    n = len(order)
    x, height, code = np.argsort(order).tolist(), [0.0] * n, groups.codes.tolist()
    branches, colours, palette = [], [], groups.palette()
    for left, right, top, _ in linkage:
        children = int(left), int(right)
        x.append((x[children[0]] + x[children[1]]) / 2)
        height.append(top)
        code.append(code[children[0]] if code[children[0]] == code[children[1]] else -1)
        for child in children:
            branches.append([(x[child], height[child]), (x[child], top), (x[-1], top)])
            colours.append(palette[code[child]])
    ax.add_collection(LineCollection(branches, colors=colours, linewidths=1.1 if n <= 200 else 0.4))
    ax.set(xlim=(-0.5, n - 0.5), ylim=(0, 1.03 * (max(height) or 1)))
    return order
