"""Labels for points, placed so that none overlaps another."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from nostra.plot.style import GREY, SMALL, figure_of

_DISTANCES = (3, 9, 17, 27, 40, 56)  # points from the labelled spot to the edge of its label
_TURNS = np.radians([0, 30, -30, 60, -60, 90, -90, 135, -135, 180])


def place_labels(
    ax: Axes, points: np.ndarray, names: Sequence[str], colours: Sequence[str], size: float = SMALL
) -> None:
    """Label each point at the nearest free place, outward from the centre if possible.

    Earlier names choose first. One that finds no place within reach is left out. Call this last:
    it settles the layout, to measure the text.
    """
    figure = figure_of(ax)
    figure.draw_without_rendering()
    per_point, frame = figure.dpi / 72, ax.get_window_extent()
    taken: list[Bbox] = []
    for point, name, colour in zip(points, names, colours, strict=True):
        probe = ax.text(0, 0, name, fontsize=size)
        half = probe.get_window_extent().size / 2 + per_point
        probe.remove()
        spot = ax.transData.transform(point)
        outward = np.arctan2(*(spot - frame.get_points().mean(axis=0))[::-1])
        for distance, turn in product(_DISTANCES, _TURNS):
            direction = np.array([np.cos(outward + turn), np.sin(outward + turn)])
            to_edge = (half / np.maximum(np.abs(direction), 1e-9)).min()
            offset = direction * (distance * per_point + to_edge)
            box = Bbox([spot + offset - half, spot + offset + half])
            is_inside = frame.contains(*box.min) and frame.contains(*box.max)
            if is_inside and not box.count_overlaps(taken):
                taken.append(box)
                leader = {"arrowstyle": "-", "color": GREY, "lw": 0.4, "shrinkA": 0, "shrinkB": 2}
                ax.annotate(
                    name,
                    tuple(point),
                    tuple(offset / per_point),
                    textcoords="offset points",
                    ha="center",
                    va="center",
                    fontsize=size,
                    color=colour,
                    arrowprops=leader if distance > _DISTANCES[0] else None,
                    bbox={"pad": 0.4, "facecolor": "white", "alpha": 0.7, "linewidth": 0},
                    in_layout=False,
                )
                break
