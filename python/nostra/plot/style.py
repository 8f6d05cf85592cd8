"""What the figures share: axes, legends, and colours safe for colour-blind readers."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure, SubplotParams

# Okabe and Ito's palette, without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# After Krzywinski's palette of 15, without its yellow, and with its palest colours darkened.
MORE_COLOURS = (
    *("#006DDB", "#DB6D00", "#009292", "#FF6DB6", "#490092", "#920000", "#6DB6FF"),
    *("#000000", "#1FCC1F", "#B66DFF", "#924900", "#004949", "#F0A3C8", "#A3C4E0"),
)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY, LIGHT_GREY = "#777777", "#D0D0D0"
SMALL = 8  # points
LEGEND_ROWS = 20


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def marker(k: int) -> str:
    """With `colour`, a different pair for each of the first 56."""
    return MARKERS[k % len(MARKERS)]


def one_axes(ax: Axes | None, width: float = 6.4, height: float = 4.4) -> Axes:
    return several_axes(ax, 1, 1, (width, height))[0]


def several_axes(ax: Any, count: int, columns: int, size: tuple[float, float]) -> list[Axes]:
    """The caller's axes, or a new grid with panels of this size in inches."""
    if ax is None:
        rows = -(-count // columns)
        figure = plt.figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        axes = [figure.add_subplot(rows, columns, k + 1) for k in range(count)]
    else:
        axes = list(np.ravel(ax))[:count]
        if len(axes) < count:
            raise ValueError(f"This figure has {count} panels, but ax holds {len(axes)}.")
        _adopt_layout(figure_of(axes[0]))
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=SMALL)
    return axes


def figure_of(ax: Axes) -> Figure:
    return ax.figure.figure


def equal_scales(ax: Axes) -> None:
    """Widen the limits to fill the frame; shared limits cannot, so there the frame shrinks."""
    is_shared = len(ax.get_shared_x_axes().get_siblings(ax)) > 1
    ax.set_aspect("equal", adjustable="box" if is_shared else "datalim")


def fit_names(axis: Axis) -> None:
    """Shrink the names of an axis's rows or columns until they are apart. Call this last."""
    if names := axis.get_ticklabels():
        figure = figure_of(axis.axes)
        figure.draw_without_rendering()
        inches = axis.axes.get_window_extent().size["xy".index(axis.axis_name)] / figure.dpi
        axis.set_tick_params(labelsize=min(names[0].get_fontsize(), 0.8 * 72 * inches / len(names)))


def legend(
    ax: Axes,
    handles: Sequence[Any],
    names: Sequence[str],
    title: str | None = None,
    rows: int = LEGEND_ROWS,
) -> None:
    """A legend beside the axes, where it hides nothing."""
    look = {"frameon": False, "fontsize": SMALL, "title_fontsize": SMALL, "alignment": "left"}
    place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": -(-len(names) // rows) or 1}
    ax.legend(handles, names, title=title, **look, **place)


def _adopt_layout(figure: Figure) -> None:
    """Make room for legends and long names, unless the caller has arranged the figure."""
    grids = {ax.get_gridspec() for ax in figure.axes}
    is_plain = len(grids) == 1 and None not in grids and figure.get_layout_engine() is None
    if is_plain and vars(figure.subplotpars) == vars(SubplotParams()):
        figure.set_layout_engine("constrained")
