"""Groups of rows, with a colour and a marker for each."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_hex
from matplotlib.lines import Line2D

from nostra.data.columns import Numbers
from nostra.data.table import Table
from nostra.data.times import TIME_KINDS, as_text
from nostra.data.vectors import read_vector
from nostra.plot import style
from nostra.plot.names import text, wrapped
from nostra.plot.style import COLOURS, GREY, LIGHT_GREY, MORE_COLOURS, SMALL

_SEQUENTIAL = ListedColormap(colormaps["viridis"](np.linspace(0, 0.92, 256)))  # no pale yellow
_MOST_IN_LEGEND = 48
_STEPS_IN_LEGEND = 12  # enough to read a sequential scheme


@dataclass(frozen=True)
class Groups:
    """A group for each row. Code -1, for a missing label or COSA's background, is drawn in grey."""

    codes: np.ndarray
    labels: list[Any]
    title: str | None
    is_ordered: bool = False
    is_continuous: bool = False  # the labels are amounts, which get a colour bar
    first_colour: int = 0  # so that several sets of groups in one figure look different

    @classmethod
    def read(cls, values: Any, table: Table, role: str = "groups") -> Self:
        """In the role of "labels", numbers only name clusters, and -1 is the background."""
        if values is None:
            return cls(np.zeros(table.n_rows, dtype=int), [""], None)
        vector = read_vector(values, role, table)
        column, are_clusters = vector.as_labels(), role == "labels"
        used = [k for k in np.unique(column.codes) if k >= 0]
        used = [k for k in used if not (are_clusters and column.categories[k] == -1)]
        places = np.full(len(column.categories) + 1, -1)
        places[used] = range(len(used))
        title = "group" if column.name == role else text(column.name)
        is_ordered = column.ordered or (isinstance(vector, Numbers) and not are_clusters)
        labels = [column.categories[k] for k in used]
        is_continuous = isinstance(vector, Numbers) and _are_amounts(labels, are_clusters)
        if is_continuous and column.name == role:
            title = "value"
        if vector.kind in TIME_KINDS and not is_continuous:
            labels = as_text(labels, vector.kind)
        return cls(places[column.codes], labels, title, is_ordered or is_continuous, is_continuous)

    def take(self, rows: np.ndarray) -> Self:
        """The groups of some rows. Each group keeps its colour."""
        return replace(self, codes=self.codes[rows])

    def palette(self) -> list[str]:
        """A colour for each group; the last, for code -1, is grey."""
        count = len(self.labels)
        if self.is_continuous:
            return [*map(to_hex, self._scale().to_rgba(np.array(self.labels))), GREY]
        if count <= len(COLOURS) and not self.first_colour:
            return [*COLOURS[:count], GREY]
        if count <= len(COLOURS) or (count <= len(MORE_COLOURS) and not self.is_ordered):
            return [*np.roll(MORE_COLOURS, -self.first_colour)[:count].tolist(), GREY]
        return [*map(to_hex, _SEQUENTIAL(np.linspace(0, 1, count))), GREY]

    def colours(self) -> list[str]:
        return np.array(self.palette())[self.codes].tolist()

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.array([values[self.codes == k].mean(axis=0) for k in range(len(self.labels))])

    def scatter(self, ax: Axes, points: np.ndarray) -> None:
        size = float(np.clip(6000 / len(points), 4, 36))
        shared = {"s": size, "alpha": 0.75, "linewidths": 0, "rasterized": len(points) > 5000}
        if self.is_continuous:
            ax.scatter(*points.T, **shared, color=self.colours())
            return
        looks = self._looks()
        for code in np.unique(self.codes):
            ax.scatter(*points[self.codes == code].T, **shared, **looks[code])

    def legend_entries(self) -> tuple[list[Line2D], list[str]]:
        shown = np.arange(len(self.labels))
        if self.is_ordered and len(shown) > len(MORE_COLOURS):
            shown = np.linspace(0, len(shown) - 1, _STEPS_IN_LEGEND).round().astype(int)
        if self.title is None or len(shown) > _MOST_IN_LEGEND:
            return [], []
        looks, names = self._looks(), wrapped(self.labels[k] for k in shown)
        if (self.codes < 0).any():
            shown, names = np.append(shown, -1), [*names, "none"]
        return [Line2D([], [], ls="", **looks[k]) for k in shown], names

    def legend(self, ax: Axes, rows: int = style.LEGEND_ROWS) -> None:
        """The key to the colours, beside the axes."""
        if self.is_continuous:
            self.colour_bar(ax.inset_axes((1.03, 0.2, 0.025, 0.6)))
            return
        handles, names = self.legend_entries()
        if handles:
            style.legend(ax, handles, names, self.title, rows)

    def colour_bar(self, place: Axes) -> None:
        style.figure_of(place).colorbar(self._scale(), cax=place).set_label(self.title, size=SMALL)
        place.tick_params(labelsize=SMALL)

    def _scale(self) -> ScalarMappable:
        return ScalarMappable(Normalize(min(self.labels), max(self.labels)), _SEQUENTIAL)

    def _looks(self) -> list[dict[str, Any]]:
        looks = [{"color": c, "marker": style.marker(k)} for k, c in enumerate(self.palette()[:-1])]
        return [*looks, {"color": LIGHT_GREY, "marker": "o"}]


def _are_amounts(values: list[Any], may_be_clusters: bool) -> bool:
    """Whether rising distinct numbers are measurements, rather than a few codes or clusters."""
    if any(value != round(value) for value in values):
        return len(values) > len(COLOURS)
    count_from_zero = bool(values) and values[0] in (0, 1) and values[-1] <= len(values)
    return len(values) > (
        _MOST_IN_LEGEND if may_be_clusters and count_from_zero else len(MORE_COLOURS)
    )
