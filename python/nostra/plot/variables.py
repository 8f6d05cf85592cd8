"""The variables and the dimensions of principal components: loadings, and the scree."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from nostra.multivariate.components import Components
from nostra.plot import plane, style
from nostra.plot.inputs import chosen_columns
from nostra.plot.labels import place_labels
from nostra.plot.names import texts, wrapped
from nostra.plot.style import GREY, LIGHT_GREY, SMALL
from nostra.runtime.parameters import check_choice


def loadings(
    model: Any,
    columns: Any = None,
    *,
    dimensions: Any = None,
    kind: str = "arrows",
    bands: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the loadings, each variable in the colour of the dimension that it loads on most.

    Parameters
    ----------
    columns : names or positions, optional
        By default all, or the 80 with the largest loadings.
    dimensions : numbers from 1, optional
        By default the first two for arrows, and all for bars.
    kind : {"arrows", "bars"}
        Bars have a row per variable, sorted by dimension. One dimension always gets bars. The arrow
        of a supplementary variable is dashed, and that of a multiple nominal one has no head.
    bands : result of `bootstrap`, optional
        Adds confidence ellipses to arrows, and intervals to bars.
    """
    fitted = plane.components_of(model, "loadings", bands)
    check_choice("kind", kind, ["arrows", "bars"])
    drawn = plane.chosen_dimensions(
        fitted, dimensions, 2 if kind == "arrows" else fitted.n_dimensions
    )
    values = model.loadings_.to_numpy()
    if columns is None:
        shown = plane.largest((values[:, drawn] ** 2).sum(axis=1), plane.MOST_LABELS)
    else:
        shown = np.array(chosen_columns(fitted.header, columns))
    draw = _arrows if kind == "arrows" and len(drawn) == 2 else _bars
    return draw(ax, fitted, values, shown, drawn, bands, len(values) if columns is None else 0)


def _arrows(
    ax: Axes | None,
    fitted: Components,
    values: np.ndarray,
    shown: np.ndarray,
    drawn: list[int],
    bands: Any,
    total: int,
) -> Axes:
    ax = plane.plane(ax, fitted, drawn, len(shown))
    tips, main = values[shown][:, drawn], np.abs(fitted.pattern[shown]).argmax(axis=1)
    inks = [style.colour(d) for d in main]
    for j, tip, ink in zip(shown, tips, inks, strict=True) if bands is not None else ():
        covariance = np.cov(bands.resampled_loadings[:, j, drawn].T)
        plane.draw_ellipse(ax, tip, covariance, bands.confidence, ink)
    plane.draw_variables(ax, fitted, shown, tips, inks)
    plane.note_omitted(ax, len(shown), total, "longest arrows")
    handles = [Line2D([], [], color=style.colour(d)) for d in np.unique(main)]
    style.legend(ax, handles, [f"dimension {d + 1}" for d in np.unique(main)], "Loads most on")
    place_labels(ax, tips, wrapped([fitted.header.names[j] for j in shown], 20), inks)
    return ax


def _bars(
    ax: Axes | None,
    fitted: Components,
    values: np.ndarray,
    shown: np.ndarray,
    drawn: list[int],
    bands: Any,
    total: int,
) -> Axes:
    """A column of bars per dimension, side by side on one axis."""
    sizes = np.abs(fitted.pattern[shown][:, drawn])
    order = np.lexsort([-sizes.max(axis=1), sizes.argmax(axis=1)])
    shown, main, rows = shown[order], sizes.argmax(axis=1)[order], np.arange(len(shown))
    ax = style.one_axes(ax, 2 + 1.3 * max(len(drawn), 2), 1.2 + 0.16 * max(len(shown), 8))
    reach = max(float(np.ceil(2 * np.abs(values).max() - 0.1)) / 2, 0.5)
    middles = 2.5 * reach * np.arange(len(drawn))
    for place, (d, middle) in enumerate(zip(drawn, middles, strict=True)):
        inks = np.where(main == place, style.colour(d), LIGHT_GREY).tolist()
        ax.barh(rows, values[shown, d], 0.75, left=middle, color=inks)
        ax.axvline(middle, color=GREY, lw=0.6)
        if bands is not None:
            ends = bands.loadings[["lower", "upper"]].to_numpy().reshape(*values.shape, 2)
            ax.hlines(rows, *(middle + ends[shown, d].T), color="black", lw=0.8)
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="#F5F5F5", lw=0, zorder=0)
    ticks = np.array([-reach, 0, reach])
    ax.set_xticks(
        (middles[:, None] + ticks).ravel(), [f"{t:g}".replace("-", "−") for t in ticks] * len(drawn)
    )
    titles = [plane.dimension_title(fitted, d).replace(" (", "\n(") for d in drawn]
    top = ax.secondary_xaxis("top")
    top.set_xticks(middles, titles, fontsize=9)
    top.tick_params(length=0)
    top.spines["top"].set_visible(False)
    ax.set_yticks(rows, texts([fitted.header.names[j] for j in shown]))
    ax.set(
        xlabel="Loading",
        xlim=(-1.15 * reach, middles[-1] + 1.15 * reach),
        ylim=(len(rows) - 0.5, -0.5),
    )
    plane.note_omitted(ax, len(shown), total, "variables that load most")
    style.fit_names(ax.yaxis)
    return ax


def scree(model: Any, *, bands: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the eigenvalues of the transformed variables before rotation, kept ones filled in.

    After `n_components="auto"`, a dashed line shows what permuted tables reached. `bands`, a result
    of `bootstrap`, adds intervals.
    """
    fitted = plane.components_of(model, "scree", bands)
    values, kept, ink = fitted.spectrum, fitted.n_dimensions, style.colour(0)
    ax, x = style.one_axes(ax, 5.6, 3.8), np.arange(1, len(values) + 1)
    ax.plot(x, values, color=ink, lw=1)
    ax.plot(x[:kept], values[:kept], "o", color=ink, ms=5, label="kept")
    if kept < len(values):
        ax.plot(x[kept:], values[kept:], "o", color=ink, mfc="white", ms=5, label="not kept")
    if bands is not None:
        ends = bands.principal_eigenvalues[["lower", "upper"]].to_numpy().T
        ax.vlines(
            x[:kept], *ends, color=ink, lw=5, alpha=0.25, label=f"{bands.confidence:.0%} interval"
        )
    if len(bars := fitted.chance):
        ax.plot(
            1 + np.arange(len(bars)),
            bars,
            "--",
            color=style.colour(1),
            marker="_",
            label="by chance",
        )
    ax.axhline(1, color=LIGHT_GREY, lw=0.6, zorder=0)
    ax.xaxis.set_major_locator(MaxNLocator(15, integer=True, min_n_ticks=1))
    ax.set(xlabel="Dimension", ylabel="Eigenvalue", xlim=(0.5, len(values) + 0.5), ylim=(0, None))
    ax.legend(frameon=False, fontsize=SMALL)
    return ax
