"""What the figures of principal components share: two dimensions, arrows and ellipses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from nostra.inference.components import ComponentsBootstrap
from nostra.multivariate.components import Components
from nostra.multivariate.estimators import HomogeneityEstimator
from nostra.plot import style
from nostra.plot.inputs import require
from nostra.plot.style import LIGHT_GREY
from nostra.runtime.parameters import check_integer

# More labels than this cannot be read in one panel.
MOST_LABELS = 80


def components_of(model: Any, figure: str, bands: Any = None) -> Components:
    takes = "a fitted OptimalScalingPCA or MultipleCorrespondence"
    require(model, HomogeneityEstimator, figure, takes)
    fitted = model.fitted_model
    if bands is not None:
        require(bands, ComponentsBootstrap, figure, "bands from bootstrap(model, X)")
        own, theirs = model.loadings_.to_numpy().ravel(), bands.loadings["loading"].to_numpy()
        if own.shape != theirs.shape or not np.allclose(own, theirs, atol=1e-4):
            raise ValueError(
                "These bands belong to another fit. Give bootstrap this model, with the rows and "
                "weights that it was fitted on."
            )
    return fitted


def chosen_dimensions(fitted: Components, dimensions: Any, most: int = 2) -> list[int]:
    """Positions from 0, of dimensions that the user counts from 1. By default the first `most`."""
    if dimensions is None:
        return list(range(min(fitted.n_dimensions, most)))
    asked = list(dimensions) if pd.api.types.is_list_like(dimensions) else [dimensions]
    places = [check_integer("A dimension", d, 1, fitted.n_dimensions) - 1 for d in asked]
    if not 0 < len(set(places)) == len(places) <= max(most, 2):
        raise ValueError(f"dimensions must list up to {most} different ones; got {dimensions!r}.")
    return places


def largest(sizes: np.ndarray, count: int) -> np.ndarray:
    """The positions of the largest sizes, in their original order."""
    return np.sort(np.argsort(-sizes, kind="stable")[:count])


def dimension_title(fitted: Components, d: int) -> str:
    return f"Dimension {d + 1} ({fitted.explained[d] / fitted.n_variables:.1%})"


def plane(ax: Axes | None, fitted: Components, dimensions: Sequence[int], n_labels: int) -> Axes:
    """Axes through the origin with equal scales, and with room for this many labels."""
    side = float(np.clip(1.15 * np.sqrt(n_labels), 5.2, 11))  # inches
    ax = style.one_axes(ax, side + 1.2, side)
    x, y = (dimension_title(fitted, d) for d in dimensions)
    ax.set(xlabel=x, ylabel=y)
    ax.axhline(0, color=LIGHT_GREY, lw=0.6, zorder=0)
    ax.axvline(0, color=LIGHT_GREY, lw=0.6, zorder=0)
    ax.margins(0.1)
    style.equal_scales(ax)
    return ax


def draw_variables(
    ax: Axes, fitted: Components, shown: np.ndarray, tips: np.ndarray, inks: Sequence[str]
) -> None:
    """An arrow per variable: dashed if supplementary, and with no head if it has no direction."""
    for j, tip, ink in zip(shown, tips, inks, strict=True):
        look = {
            "arrowstyle": "-" if fitted.multiple[j] else "-|>",
            "ls": "-" if fitted.variable_weights[j] else "--",
            "lw": 0.9 if len(tips) <= 30 else 0.6,
            "alpha": 0.9 if len(tips) <= 30 else 0.6,
        }
        ax.annotate(
            "", tuple(tip), (0, 0), arrowprops={"color": ink, "shrinkA": 0, "shrinkB": 0, **look}
        )
    ax.update_datalim(np.vstack([tips, [0, 0]]))
    ax.autoscale_view()


def draw_ellipse(
    ax: Axes, centre: np.ndarray, covariance: np.ndarray, confidence: float, ink: str
) -> None:
    """The region that holds this share of a normal distribution in the plane."""
    if np.isfinite(covariance).all():
        variances, axes = np.linalg.eigh(covariance)
        width, height = 2 * np.sqrt(-2 * np.log1p(-min(confidence, 0.9999)) * variances.clip(0))
        angle = float(np.degrees(np.arctan2(axes[1, 0], axes[0, 0])))
        look = {"facecolor": (ink, 0.08), "edgecolor": (ink, 0.5), "lw": 0.5}
        ax.add_patch(Ellipse(tuple(centre), width, height, angle=angle, **look))


def note_omitted(ax: Axes, shown: int, total: int, what: str) -> None:
    if shown < total:
        ax.set_title(f"The {shown} {what}, of {total:,}", fontsize=9, loc="left")
