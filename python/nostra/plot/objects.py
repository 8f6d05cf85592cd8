"""COSA's objects: the tree of Figure 6, and a map of the distances."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.cluster.hierarchy import leaves_list
from sklearn.utils.validation import check_is_fitted

from nostra.plot import style
from nostra.plot.labels import place_labels
from nostra.plot.style import GREY, SMALL, Groups, text

MOST_NAMED_OBJECTS = 100


def dendrogram(model: Any, labels: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the tree of a fitted `COSA`, coloured by `labels`: by default, its own groups.

    Up to 100 objects are named; for more, a strip of colour stands under the leaves.
    """
    groups = groups_of(model, labels)
    n = len(groups.codes)
    ax = style.one_axes(ax, tree_width(n))
    order = draw_tree(ax, model.linkage_matrix_, groups)
    colours = np.array(groups.colours())[order].tolist()
    if n <= MOST_NAMED_OBJECTS:
        ax.set_xticks(
            range(n), [text(name, 20) for name in model.object_names_[order]], rotation=90
        )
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
    return ax


def embedding(
    model: Any, labels: Any = None, *, names: bool | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a fitted `COSA`'s objects by multidimensional scaling, coloured as in `dendrogram`.

    `names` labels the objects; by default, if there are at most 50.
    """
    groups = groups_of(model, labels)
    points = model.embedding(2).to_numpy()
    ax = style.one_axes(ax, 6.4, 5.2)
    groups.scatter(ax, points)
    groups.legend(ax)
    ax.set(xlabel="Dimension 1", ylabel="Dimension 2")
    ax.margins(0.1)
    ax.set_aspect("equal", adjustable="box")
    if names or (names is None and len(points) <= 50):
        place_labels(
            ax,
            points,
            [text(name, 14) for name in model.object_names_],
            groups.colours(),
            SMALL - 1,
        )
    return ax


def groups_of(model: Any, labels: Any) -> Groups:
    check_is_fitted(model, "linkage_matrix_")
    return Groups.read(
        model.labels_ if labels is None else labels, len(model.labels_), has_background=True
    )


def tree_width(n_objects: int) -> float:
    """In inches: enough for the objects' names, if they are shown."""
    return max(0.13 * n_objects + 2, 6.4) if n_objects <= MOST_NAMED_OBJECTS else 10


def draw_tree(ax: Axes, linkage: np.ndarray, groups: Groups) -> np.ndarray:
    """Draw the tree, colouring each branch within a group. Returns the leaves, left to right."""
    order = leaves_list(linkage)
    n = len(order)
    x, height, code = np.argsort(order).tolist(), [0.0] * n, groups.codes.tolist()
    branches, colours = [], []
    for left, right, top, _ in linkage:
        children = int(left), int(right)
        x.append((x[children[0]] + x[children[1]]) / 2)
        height.append(top)
        code.append(code[children[0]] if code[children[0]] == code[children[1]] else -1)
        for child in children:
            branches.append([(x[child], height[child]), (x[child], top), (x[-1], top)])
            colours.append(style.colour(code[child]) if code[child] >= 0 else GREY)
    ax.add_collection(LineCollection(branches, colors=colours, linewidths=1.1 if n <= 200 else 0.4))
    ax.set(xlim=(-0.5, n - 0.5), ylim=(0, 1.03 * (max(height) or 1)))
    return order
