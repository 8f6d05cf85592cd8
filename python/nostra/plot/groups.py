"""Groups of rows, with a colour and a marker for each."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from nostra.data.columns import Numbers
from nostra.data.table import Table
from nostra.data.vectors import read_vector
from nostra.plot import style
from nostra.plot.names import text, texts
from nostra.plot.style import COLOURS, GREY, LIGHT_GREY, MORE_COLOURS

_MOST_IN_LEGEND = 48
_STEPS_IN_LEGEND = 12  # enough to read a sequential scheme


@dataclass(frozen=True)
class Groups:
    """A group for each row. Code -1, for a missing label or COSA's background, is drawn in grey."""

    codes: np.ndarray
    labels: list[Any]
    title: str | None
    is_ordered: bool = False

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
        return cls(places[column.codes], [column.categories[k] for k in used], title, is_ordered)

    def palette(self) -> list[str]:
        """A colour for each group; the last, for code -1, is grey."""
        count = len(self.labels)
        if count <= len(COLOURS):
            return [*COLOURS[:count], GREY]
        if count <= len(MORE_COLOURS) and not self.is_ordered:
            return [*MORE_COLOURS[:count], GREY]
        return [*map(to_hex, colormaps["viridis"](np.linspace(0, 0.92, count))), GREY]

    def colours(self) -> list[str]:
        return np.array(self.palette())[self.codes].tolist()

    def means(self, values: np.ndarray) -> np.ndarray:
        return np.array([values[self.codes == k].mean(axis=0) for k in range(len(self.labels))])

    def scatter(self, ax: Axes, points: np.ndarray) -> None:
        size, looks = float(np.clip(6000 / len(points), 4, 36)), self._looks()
        shared = {"s": size, "alpha": 0.75, "linewidths": 0, "rasterized": len(points) > 5000}
        for code in np.unique(self.codes):
            ax.scatter(*points[self.codes == code].T, **shared, **looks[code])

    def legend_entries(self) -> tuple[list[Line2D], list[str]]:
        shown = np.arange(len(self.labels))
        if self.is_ordered and len(shown) > len(MORE_COLOURS):
            shown = np.linspace(0, len(shown) - 1, _STEPS_IN_LEGEND).round().astype(int)
        if self.title is None or len(shown) > _MOST_IN_LEGEND:
            return [], []
        looks, names = self._looks(), texts(self.labels[k] for k in shown)
        if (self.codes < 0).any():
            shown, names = np.append(shown, -1), [*names, "none"]
        return [Line2D([], [], ls="", **looks[k]) for k in shown], names

    def legend(self, ax: Axes, rows: int = style.LEGEND_ROWS) -> None:
        handles, names = self.legend_entries()
        if handles:
            style.legend(ax, handles, names, self.title, rows)

    def _looks(self) -> list[dict[str, Any]]:
        looks = [{"color": c, "marker": style.marker(k)} for k, c in enumerate(self.palette()[:-1])]
        return [*looks, {"color": LIGHT_GREY, "marker": "o"}]
