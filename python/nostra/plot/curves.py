"""Figure 2: a panel for each predictor's transformation."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from nostra.data.columns import Numbers
from nostra.fitting.estimator import TableEstimator
from nostra.model.additive import AdditiveModel
from nostra.model.transformation import Transformation
from nostra.plot import style
from nostra.plot.inputs import chosen_columns, require
from nostra.plot.names import numbers, text, texts
from nostra.plot.style import GREY, LIGHT_GREY, SMALL

_MOST_PANELS = 64
_MOST_TICKS = 24
_DASHES = ("-", "--", "-.", ":")


def transformations(
    model: Any,
    columns: Any = None,
    *,
    bands: Any = None,
    components: bool | None = None,
    weighted: bool | None = None,
    ax: Any = None,
) -> Figure:
    """Draw each predictor's transformation, with its counts or quantiles along the bottom.

    Missing values and special codes stand apart, on the right. A nominal predictor with several
    dimensions has a mark for each.

    Parameters
    ----------
    columns : names or positions, optional
        By default those with a weight other than zero, or the 64 with the largest.
    bands : result of `bootstrap`, or `bands_` of a bagged or automatic model, optional
    components : bool, optional
        Overlay the components instead of drawing their sum. By default, for a schedule of two to
        four components without bands.
    weighted : bool, optional
        Draw contributions to the prediction, on one scale, instead of standardised transformations.
        By default, under a logit or log link: up then means more likely, or more.
    ax : array of axes, optional
        One for each panel.
    """
    require(model, TableEstimator, "transformations", "a whole fitted model with transformations")
    if bands is not None:
        bands = getattr(bands, "bands", bands)
        require(bands, Mapping, "transformations", "bands from bootstrap, or a model's bands_")
    fitted = model.fitted_model.additive
    parts = fitted.diagnostics.components
    if components is None:
        components = hasattr(model, "components") and 2 <= len(parts) <= 4 and bands is None
    if components and (bands is not None or not parts):
        raise ValueError("components=True needs a model with components, and no bands.")
    scores = fitted.link.describe_scores(text(fitted.response[0].name)) if fitted.response else None
    weighted = scores is not None if weighted is None else weighted
    if weighted and fitted.n_outputs > 1 and scores is None:
        raise ValueError("This model has a weight per dimension, so it cannot be drawn weighted.")
    positions = _chosen(fitted, columns)
    per_row = len(positions) if len(positions) <= 3 else int(np.ceil(np.sqrt(len(positions))))
    scales = [_Scale(fitted.terms[j].transformations[0]) for j in positions]
    width = max(2.7, *(0.8 + 0.15 * len(scale.ticks()[0]) for scale in scales))
    axes = style.several_axes(ax, len(positions), per_row, (width, 2.3))
    titles, n_layers = texts(fitted.term_header.names, 22), 1
    outputs = fitted.link.output_names(fitted.n_outputs)
    for j, scale, panel in zip(positions, scales, axes, strict=True):
        term = fitted.terms[j]
        layers = list(zip(term.weights, term.transformations, strict=False))
        if components:
            layers = [(part.coef_[j], part.transformations[j]) for part in parts]
        n_layers = max(n_layers, len(layers))
        for m, (weight, own) in enumerate(layers):
            factor = weight * fitted.unit[0] if weighted else 1.0
            scale.draw(panel, own.scaled(factor), m)
            if bands is not None:
                band = bands[term.name]
                scale.draw_band(panel, band.loc[outputs[m]] if len(layers) > 1 else band, factor, m)
        scale.finish(panel)
        shows_weight = not components and fitted.n_outputs == 1
        panel.set_title(titles[j] + f"  ({term.weights[0]:.2f})" * shows_weight, fontsize=9)
    if weighted:
        limits = np.array([panel.get_ylim() for panel in axes])
        for panel in axes:
            panel.set_ylim(limits.min(), limits.max())

    figure = style.figure_of(axes[0])
    label = (scores or "Contribution") if weighted else "Transformed value"
    handles = [Line2D([], [], **_layer_style(m)) for m in range(n_layers)]
    names = [f"component {m + 1}" for m in range(n_layers)]
    if not components:
        names = texts(name.replace("_", " ") if scores is None else name for name in outputs)
    if ax is None:
        figure.supylabel(label, fontsize=10)
        if components or n_layers > 1:
            figure.legend(
                handles, names, loc="outside upper center", ncols=4, frameon=False, fontsize=SMALL
            )
    else:  # the rest of the figure is the caller's
        axes[0].set_ylabel(label)
        if components or n_layers > 1:
            style.legend(axes[-1], handles, names)
    return figure


def _chosen(fitted: AdditiveModel, columns: Any) -> list[int]:
    if columns is None:
        sizes = np.abs(fitted.sizes[: len(fitted.column_terms)])
        if not sizes.any():
            raise ValueError("Every weight is zero. Lower alpha, or name the columns to draw.")
        largest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_PANELS)]
        return sorted(largest.tolist())
    return chosen_columns(fitted.header, columns)


def _layer_style(m: int) -> dict[str, Any]:
    return {"color": style.colour(m), "ls": _DASHES[m % len(_DASHES)], "lw": 1.4}


class _Scale:
    """The horizontal axis of one panel: categories or values, then those set apart."""

    def __init__(self, whole: Transformation) -> None:
        self.marginal, self.grid = whole.marginal, whole.grid()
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
        self.apart_names = texts(self.marginal.special, 18) + ["missing"] * (
            self.marginal.missing > 0
        )
        self.apart = self.high + step * np.arange(1, len(self.apart_names) + 1)

    def draw(self, ax: Axes, transformation: Transformation, m: int) -> None:
        look = _layer_style(m)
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

        ticks, names = self.ticks()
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
        # A panel is about 30 characters wide.
        closest = np.diff(np.sort(ticks)).min(initial=np.inf) / (right - self.low + 2 * margin)
        widest = max(((len(a) + len(b)) / 2 for a, b in pairwise(names)), default=0)
        turned = {
            "rotation": 90 if len(ticks) > 9 else 45,
            "ha": "right",
            "va": "center_baseline",
            "rotation_mode": "anchor",
        }
        ax.set_xticks(ticks, names, **(turned if widest + 0.5 > 30 * closest else {}))

    def ticks(self) -> tuple[list[float], list[str]]:
        if self.has_labels:
            every = -(-len(self.x) // _MOST_TICKS) or 1
            shown = np.argsort(self.x)[::-1][::every][::-1]
            names = texts(self.marginal.points, 18)
            return list(self.x[shown]), [names[k] for k in shown]
        whole_numbers = bool((self.x == np.rint(self.x)).all())
        locator = MaxNLocator(
            9 if whole_numbers and self.span < 10 else 5, steps=[1, 2, 5, 10], integer=whole_numbers
        )
        ticks = [x for x in locator.tick_values(self.low, self.high) if self.low <= x <= self.high]
        return ticks, numbers(ticks)
