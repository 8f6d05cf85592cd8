"""What the figures share: axes, colours safe for colour-blind readers, and plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nostra.data.vectors import read_vector

# Okabe and Ito's palette, without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
GREY, LIGHT_GREY = "#777777", "#D0D0D0"
SMALL = 8  # points

_MOST_IN_LEGEND = 20


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def marker(k: int) -> str:
    """With `colour`, a different pair for each of the first 56."""
    return MARKERS[k % len(MARKERS)]


def text(value: Any, limit: int = 28) -> str:
    """A name as literal text, shortened in the middle, where names tend to differ least."""
    name = f"{value:g}" if isinstance(value, float) else " ".join(str(value).split())
    if len(name) > limit:
        name = f"{name[: limit - limit // 3 - 1]}…{name[-(limit // 3) :]}"
    return name.replace("$", r"\$")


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
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=SMALL)
    return axes


def figure_of(ax: Axes) -> Figure:
    return ax.figure.figure


def legend(
    ax: Axes, handles: Sequence[Any], names: Sequence[str], title: str | None = None
) -> None:
    """A legend beside the axes, where it hides nothing."""
    options = {"frameon": False, "fontsize": SMALL, "title_fontsize": SMALL, "alignment": "left"}
    ax.legend(handles, names, title=title, loc="upper left", bbox_to_anchor=(1, 1), **options)


@dataclass(frozen=True)
class Groups:
    """A group for each row. Code -1, for a missing label or COSA's background, is drawn in grey."""

    codes: np.ndarray
    labels: list[Any]
    title: str | None

    @classmethod
    def read(cls, values: Any, n_rows: int, *, has_background: bool = False) -> Self:
        if values is None:
            return cls(np.zeros(n_rows, dtype=int), [""], None)
        column = read_vector(values, "groups").as_labels()
        if len(column) != n_rows:
            raise ValueError(f"There are {n_rows} rows, but {len(column)} group labels.")
        used = [k for k in np.unique(column.codes) if k >= 0]
        used = [k for k in used if not (has_background and column.categories[k] == -1)]
        places = np.full(len(column.categories) + 1, -1)
        places[used] = range(len(used))
        title = "group" if column.name == "groups" else text(column.name)
        return cls(places[column.codes], [column.categories[k] for k in used], title)

    def colours(self) -> list[str]:
        return [colour(code) if code >= 0 else GREY for code in self.codes]

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.array([values[self.codes == k].mean(axis=0) for k in range(len(self.labels))])

    def scatter(self, ax: Axes, points: np.ndarray) -> None:
        size = float(np.clip(6000 / len(points), 4, 36))
        for code in np.unique(self.codes):
            style = (
                {"color": colour(code), "marker": marker(code)}
                if code >= 0
                else {"color": LIGHT_GREY}
            )
            own = points[self.codes == code]
            ax.scatter(
                *own.T, s=size, alpha=0.75, linewidths=0, rasterized=len(points) > 5000, **style
            )

    def legend_entries(self) -> tuple[list[Line2D], list[str]]:
        if self.title is None or len(self.labels) > _MOST_IN_LEGEND:
            return [], []
        handles = [
            Line2D([], [], ls="", color=colour(k), marker=marker(k))
            for k in range(len(self.labels))
        ]
        names = [text(label) for label in self.labels]
        if (self.codes < 0).any():
            return [*handles, Line2D([], [], ls="", color=LIGHT_GREY, marker="o")], [*names, "none"]
        return handles, names

    def legend(self, ax: Axes) -> None:
        handles, names = self.legend_entries()
        if handles:
            legend(ax, handles, names, self.title)
