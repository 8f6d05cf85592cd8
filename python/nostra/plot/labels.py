"""Labels for points, placed so that none covers another, or a labelled point."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from nostra.data.suspects import warn
from nostra.plot.style import GREY, SMALL, figure_of

# The places to try, best first: points from the spot to the label's edge, and turns from outward.
_DISTANCES, _TURNS = np.array(
    [
        (distance, np.radians(turn))
        for distance in np.geomspace(5, 200, 18)
        for turn in sorted(range(-165, 181, 15), key=abs)
    ]
).T
_MARKER_RADIUS = 3.5  # points


def place_labels(
    ax: Axes, points: np.ndarray, names: Sequence[str], colours: Sequence[str], size: float = SMALL
) -> None:
    """Label each point at the nearest free place, outward from the middle if possible.

    Call this last: it settles the layout, to measure the text.
    """
    if not names:
        return
    figure = figure_of(ax)
    figure.draw_without_rendering()
    per_point = figure.dpi / 72
    low, high = ax.get_window_extent().get_points() / per_point
    spots = ax.transData.transform(points) / per_point
    outward = spots - np.median(spots, axis=0)
    # What is taken, as the centres and half sizes of boxes.
    centres, halves = spots, np.full_like(spots, _MARKER_RADIUS)
    for k in np.argsort(np.hypot(*outward.T)):  # the crowded middle chooses first
        probe = ax.text(0, 0, names[k], fontsize=size)
        half = probe.get_window_extent().size / per_point / 2 + 1
        probe.remove()
        angles = np.arctan2(*outward[k, ::-1]) + _TURNS
        directions = np.column_stack([np.cos(angles), np.sin(angles)])
        to_edge = (half / np.maximum(np.abs(directions), 1e-9)).min(axis=1)
        places = spots[k] + directions * (_DISTANCES + to_edge)[:, None]
        is_inside = ((places - half > low) & (places + half < high)).all(axis=1)
        is_clear = (np.abs(places[:, None] - centres) > half + halves).any(axis=2).all(axis=1)
        if (free := np.flatnonzero(is_inside & is_clear)).size:
            place = places[free[0]]
            centres, halves = np.vstack([centres, place]), np.vstack([halves, half])
            leader = {"arrowstyle": "-", "color": GREY, "lw": 0.4, "shrinkA": 0, "shrinkB": 2}
            ax.annotate(
                names[k],
                tuple(points[k]),
                tuple(place - spots[k]),
                textcoords="offset points",
                ha="center",
                va="center",
                fontsize=size,
                color=colours[k],
                arrowprops=leader,
                bbox={"pad": 0.4, "facecolor": "white", "alpha": 0.7, "linewidth": 0},
                in_layout=False,
            )
    if left_out := 2 * len(spots) - len(centres):
        warn(f"{left_out} of {len(spots)} labels find no room. Pass a larger ax.", UserWarning)
