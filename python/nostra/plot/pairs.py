"""A panel for each pair's interaction."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from scipy.ndimage import maximum_filter

from nostra.fitting.estimator import AdditiveEstimator
from nostra.model.transformation import Quantifications
from nostra.plot import style
from nostra.plot.inputs import require
from nostra.plot.names import text, texts, wrapped
from nostra.plot.style import LIGHT_GREY, SMALL

_TIMES = (pd.Timestamp, pd.Timedelta)
_MOST_PANELS = 12
_MOST_LINES = 5
_MOST_CATEGORIES, _MOST_TICKS = 16, 7


def interactions(model: Any, pairs: Any = None, *, ax: Any = None) -> Figure:
    """Draw what each pair adds to the terms of its two columns, in the units of `predict_terms`.

    A column with at most five categories gives a line for each. Any other pair is a map, whose
    axes are not to scale. Only values with training rows near them are drawn.

    Parameters
    ----------
    pairs : list of pairs of columns, optional
        By default the strongest, up to 12 panels. Each class of a multinomial model has its own.
    ax : array of axes, optional
        One for each panel.
    """
    require(model, AdditiveEstimator, "interactions", "a fitted regressor or classifier")
    fitted, found = model.fitted_model, model.interactions_
    if not found:
        raise ValueError("This model has no pairs. Fit it with interactions=.")
    chosen = pairs
    if pairs is None:
        order = np.argsort(-np.abs(fitted.sizes[len(fitted.column_terms) :]), kind="stable")
        chosen = [list(found)[k] for k in order]
    panels = []
    for own in (found[pair] for pair in chosen):
        outputs = own.dimensions if isinstance(own, Quantifications) else [own]
        names = fitted.link.output_names(len(outputs)) if len(outputs) > 1 else [None]
        panels += [
            (function.table(), text(function.name, 36) + f"  ({text(name)})" * (name is not None))
            for function, name in zip(outputs, names, strict=True)
            if name is None or function.on(function.grid()).any()
        ]
    panels = panels[:_MOST_PANELS] if pairs is None else panels
    if not panels:
        raise ValueError("There is nothing to draw: pairs is empty, or every pair is 0.")
    axes = style.several_axes(ax, len(panels), min(len(panels), 3), (4.4, 3.2))
    label = fitted.link.describe_scores(text(fitted.response[0].name)) or "Contribution"
    for panel, (table, title) in zip(axes, panels, strict=True):
        down, across = (table.index.unique(side) for side in range(2))
        counts, values = table.to_numpy().T.reshape(2, len(down), len(across))
        reach = [1 + 2 * (len(side) // 16) * _is_scale(side) for side in (down, across)]
        shown = np.where(maximum_filter(counts, reach) > 1e-6, values, np.nan)
        if len(across) <= len(down):
            down, across, shown = across, down, shown.T
        draw = _lines if len(down) <= _MOST_LINES else _map
        draw(panel, down, across, shown, label)
        panel.set_title(title, fontsize=9)
        panel.set_xlabel(text(across.name), fontsize=SMALL + 1)
    return style.figure_of(axes[0])


def _is_scale(labels: pd.Index) -> bool:
    """Whether the labels are points along a curve, but for a few that stand apart."""
    return len(labels) > 8 and np.isnan(_positions(labels)).sum() <= 1


def _positions(labels: pd.Index) -> np.ndarray:
    """Numbers as they are, times in seconds, and NaN for text."""
    times = [own.timestamp() if isinstance(own, pd.Timestamp) else own for own in labels]
    times = [own.total_seconds() if isinstance(own, pd.Timedelta) else own for own in times]
    return np.array([own if isinstance(own, Real) else np.nan for own in times], dtype=float)


def _lines(ax: Axes, groups: pd.Index, across: pd.Index, values: np.ndarray, label: str) -> None:
    x, joined = np.arange(float(len(across))), np.zeros(len(across), dtype=bool)
    if _is_scale(across):
        x = _positions(across)
        # Missing values and special codes come before the rising points.
        joined[1 + np.flatnonzero(~(np.diff(x) > 0)).max(initial=-1) :] = True
        low, high = x[joined][[0, -1]]
        x[~joined] = high + 0.2 * (high - low) * np.arange(1, (~joined).sum() + 1)
    handles = []
    for k, row in enumerate(values):
        look: dict[str, Any] = {"color": style.colour(k)}
        (line,) = ax.plot(x[joined], row[joined], ls=["-", "--", "-.", ":"][k % 4], **look)
        (dots,) = ax.plot(x[~joined], row[~joined], style.marker(k), ms=5, **look)
        handles.append(line if joined.any() else dots)
    if not joined.any():
        _name_places(ax.xaxis, across)
    elif not isinstance(across[-1], Real):  # times
        named = np.abs(x - np.linspace(low, high, 4)[:, None]).argmin(axis=1)
        named = np.union1d(named, np.flatnonzero(~joined))
        ax.set_xticks(x[named], _short(across[named]), rotation=30, ha="right")
    elif not joined.all():
        ticks = [tick for tick in ax.get_xticks().tolist() if low <= tick <= high]
        ax.set_xticks([*ticks, *x[~joined]], [*texts(ticks), *_short(across[~joined])])
    ax.axhline(0, color=LIGHT_GREY, lw=0.6, zorder=0)
    ax.set_ylabel(label, fontsize=SMALL + 1)
    style.legend(ax, handles, _short(groups), text(groups.name, 16))


def _map(ax: Axes, down: pd.Index, across: pd.Index, values: np.ndarray, label: str) -> None:
    limit = float(np.nanquantile(np.abs(values), 0.97)) or 1.0
    image = ax.imshow(values, "RdBu_r", vmin=-limit, vmax=limit, origin="lower", aspect="auto")
    ax.set_facecolor(LIGHT_GREY)
    _name_places(ax.xaxis, across)
    _name_places(ax.yaxis, down)
    ax.set_ylabel(text(down.name), fontsize=SMALL + 1)
    bar = style.figure_of(ax).colorbar(image, ax=ax, extend="both")
    bar.set_label(label, fontsize=SMALL)
    bar.ax.tick_params(labelsize=SMALL)


def _name_places(axis: Axis, labels: pd.Index) -> None:
    most = _MOST_TICKS if _is_scale(labels) else _MOST_CATEGORIES
    places = np.unique(np.linspace(0, len(labels) - 1, most).round().astype(int))
    names = _short(labels[places])
    is_crowded = axis.axis_name == "x" and len(names) * (max(map(len, names)) + 1) > 42
    turned = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(places, names, **turned)


def _short(labels: pd.Index) -> list[str]:
    """Numbers get as few digits as tell them apart, and at least three. Times are rounded too."""
    for unit in ("D", "min", "s"):
        times = [own.floor(unit) if isinstance(own, _TIMES) else own for own in labels]
        if len(set(times)) == len(set(labels)):
            labels = [
                str(own).removesuffix(" 00:00:00") if isinstance(own, _TIMES) else own
                for own in times
            ]
            break
    for digits in range(3, 17):
        names = [
            np.format_float_positional(own, digits, fractional=False, trim="-")
            if isinstance(own, float)
            else own
            for own in labels
        ]
        if len(set(names)) == len(set(labels)):
            break
    return wrapped(names, 16)
