"""Strips of colour under a tree, which show each object's class, batch or amount."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from nostra.clustering.training import Training
from nostra.plot import style
from nostra.plot.groups import Groups
from nostra.plot.names import text
from nostra.plot.style import SMALL

_STRIP_HEIGHT = 0.11  # of the tree's height
# In inches: the keys' distance from the axes, a column of keys, a line of a key, and a colour bar.
_KEY_OFFSET, _KEY_WIDTH, _KEY_LINE, _BAR_HEIGHT = 1.0, 1.5, 0.17, 1.0


def read_strips(strips: Any, training: Training) -> list[Groups]:
    """From one vector, or from several in a dict or a data frame."""
    if strips is None:
        return []
    frame = nw.from_native(strips, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        strips = {name: frame.get_column(name).to_native() for name in frame.columns}
    read, used = [], 0  # the first four colours are skipped: they resemble the groups' own
    for name, values in strips.items() if isinstance(strips, Mapping) else [(None, strips)]:
        groups = Groups.read(values, training.outline, "strips").take(training.rows)
        unnamed = "class" if groups.title == "group" else groups.title
        title = unnamed if name is None else text(name)
        read.append(replace(groups, title=title, first_colour=4 + used % 9))
        used += 0 if groups.is_continuous else len(groups.labels)
    return read


def draw_strips(ax: Axes, strips: list[Groups], order: np.ndarray) -> None:
    """Draw named strips under the tree in `ax`, whose leaves are in this order."""
    top = ax.get_ylim()[1]
    height = _STRIP_HEIGHT * top
    for k, groups in enumerate(strips):
        colours = to_rgba_array(groups.colours())[order]
        extent = (-0.5, len(order) - 0.5, -(k + 1) * height, -(k + 0.15) * height)
        ax.imshow(colours[None], aspect="auto", interpolation="nearest", extent=extent)
    ax.set_ylim(-len(strips) * height, top)
    ax.set_xticks([])
    names = [groups.title or "" for groups in strips]
    ax.set_yticks(-(np.arange(len(strips)) + 0.575) * height, names)
    ax.tick_params(length=0, labelsize=SMALL - 1)
    ax.spines[:].set_visible(False)


def draw_keys(ax: Axes, strips: list[Groups]) -> None:
    """Stack a key for each strip to the right of `ax`, in as many columns as they need."""
    figure = style.figure_of(ax)
    room = ax.get_window_extent().height / figure.dpi
    inches = figure.dpi_scale_trans + ScaledTranslation(1, 1, ax.transAxes)
    left, down = _KEY_OFFSET, 0.0
    for groups in strips:
        handles, names = ([], []) if groups.is_continuous else groups.legend_entries()
        height = _KEY_LINE * (len(names) + 2) + _BAR_HEIGHT * groups.is_continuous
        if down and down + height > room:
            left, down = left + _KEY_WIDTH, 0.0
        if groups.is_continuous:
            bounds = (left + 0.1, -down - _KEY_LINE - _BAR_HEIGHT, 0.12, _BAR_HEIGHT)
            groups.colour_bar(ax.inset_axes(bounds, transform=inches))
        elif names:
            patches = [Patch(color=handle.get_color()) for handle in handles]
            look = {"frameon": False, "fontsize": SMALL, "title_fontsize": SMALL, "handlelength": 1}
            place = {"loc": "upper left", "bbox_to_anchor": (left, -down), "bbox_transform": inches}
            key = Legend(ax, patches, names, title=groups.title, alignment="left", **look, **place)
            ax.add_artist(key).set_clip_on(False)
        down += height
