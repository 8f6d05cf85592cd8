"""The horizontal axis of a variable's panel, and what is drawn along it."""

import datetime
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.ticker import MaxNLocator

from nostra.data.categories import Categories
from nostra.data.columns import Column, Numbers
from nostra.data.times import DAY, TIME_KINDS, as_given, as_text
from nostra.model.transformation import Transformation
from nostra.plot import style
from nostra.plot.names import numbers, wrapped
from nostra.plot.style import GREY, LIGHT_GREY, SMALL

_MOST_TICKS = 24
_DASHES = ("-", "--", "-.", ":")
_CHARACTER, _LINE = 0.065, 0.15  # the inches that a tick's name takes
_UNITS = {"d": DAY, "h": 3600.0, "min": 60.0, "s": 1.0}

# By a cycle's length in days: its ticks, in days from the start of 1970, and their format.
_CYCLES = {
    1: (np.arange(4) / 4, "%H:%M"),
    7: (np.arange(7.0), "%a"),
    365.2425: (np.array([0.0, 90, 181, 273]), "%b"),
}


def titles_for(names: Sequence[Any], labels: Mapping[Any, str] | None) -> list[str]:
    return wrapped([(labels or {}).get(name) or name for name in names], 26)


def panels_for(scales: Sequence["Scale"], ax: Any) -> list[Axes]:
    """The caller's axes, or a grid whose panels have room for any of these scales."""
    count, (width, height) = len(scales), np.max([scale.size for scale in scales], axis=0)
    per_row = count if count <= 3 else int(np.ceil(np.sqrt(count)))
    return style.several_axes(ax, count, per_row, (width, height))


def layer_style(m: int) -> dict[str, Any]:
    return {"color": style.colour(m), "ls": _DASHES[m % len(_DASHES)], "lw": 1.4}


class Scale:
    """The horizontal axis of one panel: categories or values, then those set apart."""

    def __init__(self, whole: Transformation) -> None:
        self.marginal, self.grid = whole.marginal, whole.grid()
        self.period = whole.period
        self.is_nominal = bool(whole.level and not whole.level.needs_order and whole.is_categorical)
        self.has_labels = isinstance(self.marginal.points, list) or self.is_nominal
        if self.has_labels:
            self.x = np.arange(float(len(self.grid)))
            if self.is_nominal and len(self.x) > _MOST_TICKS:  # too many to name: show their spread
                self.x = np.argsort(np.argsort(whole.on(self.grid))).astype(float)
        else:
            self.x = self.grid.as_numbers().values
        ends = np.sort(self.x).tolist() or [0.0]
        self.low, self.high = float(ends[0]), float(ends[-1])
        self.span = (self.high - self.low) or 1.0
        step = self.span * max(0.24, 1 / max(len(self.x) - 1, 1) * self.has_labels)
        self.apart_names = wrapped(self.marginal.special, 18)
        self.apart_names += ["missing"] * (self.marginal.missing > 0)
        self.apart = self.high + step * np.arange(1, len(self.apart_names) + 1)

    @property
    def size(self) -> tuple[float, float]:
        """The inches that the panel needs, with its names."""
        names = [name.split("\n") for name in [*self.ticks[1], *self.apart_names]]
        longest = max((len(line) for name in names for line in name), default=0)
        lines = max(map(len, names), default=1)
        width = max(2.7, 0.8 + _LINE * lines * len(names))
        return width, 2.3 + _CHARACTER * max(longest - 10, 0)

    def places(self, column: Column) -> np.ndarray:
        """Where each of these values lies; NaN for one that has no place."""
        labels = [*(self.marginal.points if self.has_labels else ()), *self.marginal.special]
        known = [*(self.x if self.has_labels else ()), *self.apart[: len(self.marginal.special)]]
        labelled = column.as_labels()
        found = np.append(known, np.nan)[Categories(labels).codes_of(labelled.categories)]
        places = np.append(found, self.apart[-1] if self.marginal.missing else np.nan)
        places = places[labelled.codes]
        if self.has_labels:
            return places
        values = column.as_numbers().values
        return np.where(np.isnan(places), values % self.period if self.period else values, places)

    def draw(self, ax: Axes, transformation: Transformation, m: int) -> None:
        look = layer_style(m)
        dots = {"marker": style.marker(m), "ms": 4 if len(self.x) <= 40 else 1.5}
        if self.has_labels or transformation.is_categorical:
            look |= {"ls": ""} if self.is_nominal else {"drawstyle": "steps-mid"}
            shown = dots if self.is_nominal or len(self.x) <= 40 else {}
            ax.plot(self.x, transformation.on(self.grid), **look, **shown)
        else:
            # Both sides of each knot, so that a jump is drawn upright.
            knots = transformation.knots
            x = np.concatenate(
                [np.linspace(self.low, self.high, 200), knots, np.nextafter(knots, -np.inf)]
            )
            x = np.sort(
                x[(x >= self.low) & (x <= self.high) & ~np.isin(x, list(self.marginal.special))]
            )
            ax.plot(x, transformation.on(Numbers("", x)), **look)
        if len(self.apart):
            values = transformation.on(transformation.full_grid())[len(self.grid) :][
                : len(self.apart)
            ]
            ax.plot(
                self.apart,
                values,
                color=look["color"],
                marker=dots["marker"],
                ls="",
                ms=4,
                mfc="white",
            )

    def draw_band(self, ax: Axes, band: pd.DataFrame, factor: float, m: int) -> None:
        lower, upper = band["lower"].to_numpy() * factor, band["upper"].to_numpy() * factor
        look, n = {"color": style.colour(m), "alpha": 0.25, "zorder": 1}, len(self.x)
        if self.marginal.counts is None:
            ax.fill_between(self.x, lower[:n], upper[:n], lw=0, **look)
        else:
            ax.vlines(self.x, lower[:n], upper[:n], lw=5, **look)
        ax.vlines(self.apart, lower[n:], upper[n:], lw=5, **look)

    def finish(self, ax: Axes) -> None:
        """Add the distribution under the curves, and the ticks."""
        bottom, top = ax.get_ylim()
        ax.set_ylim(bottom - 0.18 * (top - bottom), top)
        ax.axhline(0, color=LIGHT_GREY, lw=0.6, zorder=0)
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        counts, strip = self.marginal.counts, {"transform": ax.get_xaxis_transform()}
        if counts is None:
            ax.vlines(self.marginal.points, 0, 0.04, color=GREY, lw=0.6, **strip)
        else:
            heights = np.append(counts, [*self.marginal.special.values(), self.marginal.missing])
            heights = heights[: len(counts) + len(self.apart)]
            width = float(np.clip(70 / len(heights), 0.6, 7))
            ax.vlines(
                [*self.x, *self.apart],
                0,
                0.14 * heights / heights.max(),
                color=LIGHT_GREY,
                lw=width,
                **strip,
            )

        ticks, names = self.ticks
        if self.has_labels and len(ticks) < len(self.x):
            ax.set_xlabel(f"{len(ticks)} of {len(self.x)} categories named", fontsize=SMALL)
        right = self.high
        if len(self.apart):
            ticks, names, right = [*ticks, *self.apart], [*names, *self.apart_names], self.apart[-1]
            ax.axvline((self.high + self.apart[0]) / 2, color=GREY, lw=0.6, ls=":")
        margin = self.span * (
            0.5 / max(len(self.x) - 1, 1) if self.has_labels and len(self.x) < 9 else 0.06
        )
        ax.set_xlim(self.low - margin, right + margin)
        closest = np.diff(np.sort(ticks)).min(initial=np.inf) / (right - self.low + 2 * margin)
        lengths = [max(map(len, name.split("\n"))) for name in names]
        widest = max(((a + b) / 2 for a, b in pairwise(lengths)), default=0)
        is_upright = len(ticks) > 9 or any("\n" in name for name in names)
        turned = {
            "rotation": 90 if is_upright else 45,
            "ha": "right",
            "va": "center" if is_upright else "center_baseline",
            "rotation_mode": "anchor",
        }
        # A panel is about 30 characters wide.
        ax.set_xticks(ticks, names, **(turned if widest + 0.5 > 30 * closest else {}))

    @cached_property
    def ticks(self) -> tuple[list[float], list[str]]:
        kind = self.marginal.kind
        if self.has_labels:
            every = -(-len(self.x) // _MOST_TICKS) or 1
            shown, points = np.argsort(self.x)[::-1][::every][::-1], self.marginal.points
            labels = as_text(points, kind) if kind in TIME_KINDS else points
            names = wrapped(labels, 20)
            return list(self.x[shown]), [names[k] for k in shown]
        if kind == "date" and self.period is None:
            return self._dates()
        if kind in TIME_KINDS and (cycle := _CYCLES.get((self.period or 0) / DAY)):
            times = cycle[0] * DAY
            return times.tolist(), as_given(times, "date").strftime(cycle[1]).tolist()
        name, unit = "", 1.0
        if kind in TIME_KINDS:
            name, unit = next((own for own in _UNITS.items() if self.span > 2 * own[1]), ("s", 1))
        whole_numbers = bool((self.x == np.rint(self.x)).all())
        locator = MaxNLocator(
            9 if whole_numbers and self.span < 10 else 5, steps=[1, 2, 5, 10], integer=whole_numbers
        )
        ticks = self._within(unit * locator.tick_values(self.low / unit, self.high / unit))
        return ticks, [f"{own} {name}".strip() for own in numbers([x / unit for x in ticks])]

    def _dates(self) -> tuple[list[float], list[str]]:
        """Round dates, without the days or months that they all lack."""
        ends = as_given([self.low, self.low + self.span], "date").tz_localize(datetime.UTC)
        days = AutoDateLocator(datetime.UTC, minticks=2, maxticks=7).tick_values(
            *ends.to_pydatetime()
        )
        ticks = self._within([own.timestamp() for own in num2date(days, datetime.UTC)])
        names = as_text(ticks, "date")
        while names and all(name.endswith("-01") for name in names):
            names = [name.removesuffix("-01") for name in names]
        return ticks, names

    def _within(self, ticks: Any) -> list[float]:
        return [float(x) for x in ticks if self.low <= x <= self.high]
