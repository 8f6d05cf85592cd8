"""Figure 2: a panel for each predictor's transformation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nostra.fitting.estimator import TableEstimator
from nostra.model.additive import AdditiveModel
from nostra.plot import style
from nostra.plot.inputs import chosen_columns, require
from nostra.plot.names import text, wrapped
from nostra.plot.scales import Scale, layer_style, panels_for, titles_for
from nostra.plot.style import SMALL
from nostra.regression.interfaces import Regressor

_MOST_PANELS = 64


def transformations(
    model: Any,
    columns: Any = None,
    *,
    bands: Any = None,
    components: bool | None = None,
    weighted: bool | None = None,
    labels: Mapping[Any, str] | None = None,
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
    labels : dict, optional
        Titles by column, such as `frame.attrs["column_names_to_labels"]` from `read_spss`.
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
    positions = chosen_terms(fitted, columns)
    scales = [Scale(fitted.terms[j].transformations[0]) for j in positions]
    axes, titles, n_layers = panels_for(scales, ax), titles_for(fitted.term_header.names, labels), 1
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
    handles = [Line2D([], [], **layer_style(m)) for m in range(n_layers)]
    names = [f"component {m + 1}" for m in range(n_layers)]
    if not components:
        names = wrapped(name.replace("_", " ") if scores is None else name for name in outputs)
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


def response(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the response's transformation, with its counts or quantiles along the bottom."""
    require(model, Regressor, "response", "a fitted regressor of nostra")
    own = model.response_transformation_
    scale = Scale(own)
    ax = style.one_axes(ax, max(scale.size[0], 4.4), scale.size[1] + 0.9)
    scale.draw(ax, own, 0)
    scale.finish(ax)
    ax.set_title(text(own.name, 44), fontsize=9)
    ax.set_ylabel("Transformed value")
    return ax


def chosen_terms(fitted: AdditiveModel, columns: Any) -> list[int]:
    if columns is None:
        sizes = np.abs(fitted.sizes[: len(fitted.column_terms)])
        if not sizes.any():
            raise ValueError("Every weight is zero. Lower alpha, or name the columns to draw.")
        largest = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), _MOST_PANELS)]
        return sorted(largest.tolist())
    return chosen_columns(fitted.header, columns)
