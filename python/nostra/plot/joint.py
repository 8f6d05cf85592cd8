"""Categories and objects in the space of principal components."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from nostra.multivariate.categories import short_label
from nostra.multivariate.components import Components
from nostra.plot import plane, style
from nostra.plot.groups import Groups
from nostra.plot.inputs import chosen_columns
from nostra.plot.labels import place_labels
from nostra.plot.names import texts, wrapped
from nostra.plot.style import GREY, LIGHT_GREY, MORE_COLOURS, SMALL
from nostra.runtime.parameters import check_integer

_MOST_VARIABLES = len(MORE_COLOURS)  # that colours can tell apart
_MOST_NAMED_OBJECTS = 50


def categories(
    model: Any,
    columns: Any = None,
    *,
    dimensions: Any = None,
    bands: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw `category_coordinates_`. A line joins the categories of a variable with an order.

    Tied categories share a label. Past 80 labels, those that add most to the plane are named.

    Parameters
    ----------
    columns : names or positions, optional
        By default the variables with categories, or the 14 of them that discriminate most.
    dimensions : one or two numbers from 1, optional
        By default the first two. With one, each variable gets a row.
    bands : result of `bootstrap`, optional
        Adds confidence ellipses, in two dimensions.
    """
    fitted = plane.components_of(model, "categories", bands)
    drawn = plane.chosen_dimensions(fitted, dimensions)
    if columns is None:
        counted = [
            centroids is not None or term.transformations[0].marginal.counts is not None
            for term, centroids in zip(fitted.terms, fitted.centroids, strict=True)
        ]
        offered = np.flatnonzero(counted) if any(counted) else np.arange(len(counted))
        sizes = (fitted.structure[offered][:, drawn] ** 2).sum(axis=1)
        shown = offered[plane.largest(sizes, _MOST_VARIABLES)].tolist()
    else:
        offered = np.array(shown := chosen_columns(fitted.header, columns))
    frames = [fitted.coordinates[j].iloc[:, drawn] for j in shown]
    variables = wrapped([fitted.header.names[j] for j in shown], 20)
    if len(drawn) == 2:
        ax = plane.plane(ax, fitted, drawn, min(sum(map(len, frames)), plane.MOST_LABELS))
    else:
        ax = _strips(ax, plane.dimension_title(fitted, drawn[0]), variables)
        frames = [frame.assign(row=row) for row, frame in enumerate(frames)]

    palette = style.COLOURS if len(shown) <= len(style.COLOURS) else MORE_COLOURS
    handles, labels = [], []
    for k, (j, frame) in enumerate(zip(shown, frames, strict=True)):
        ink = palette[k % len(palette)]
        handles.append(_draw_categories(ax, fitted, j, frame.to_numpy(), ink, style.marker(k)))
        labels.append(_labels(fitted, j, frame).assign(ink=ink, variable=variables[k]))
        if bands is not None and len(drawn) == 2:
            covariances = bands.category_covariances[fitted.header.names[j]][:, drawn][:, :, drawn]
            for point, covariance in zip(frame.to_numpy(), covariances, strict=True):
                plane.draw_ellipse(ax, point, covariance, bands.confidence, ink)
    if len(drawn) == 2:
        style.legend(ax, handles, variables)
    plane.note_omitted(ax, len(shown), len(offered), "variables that discriminate most")
    named = pd.concat(labels, ignore_index=True).nlargest(plane.MOST_LABELS, "inertia")
    # Among many colours, a name that several variables use needs its variable's too.
    is_vague = named["name"].duplicated(keep=False) & (len(shown) > 3) & (len(drawn) == 2)
    names = named["name"].mask(is_vague, named["variable"] + ": " + named["name"])
    place_labels(ax, named[["x", "y"]].to_numpy(), names.tolist(), named["ink"].tolist(), SMALL - 1)
    return ax


def _strips(ax: Axes | None, title: str, variables: list[str]) -> Axes:
    ax = style.one_axes(ax, 8, 1.2 + 0.55 * len(variables))
    ax.set_yticks(range(len(variables)), variables)
    ax.set(xlabel=title, ylim=(len(variables) - 0.3, -0.7))
    ax.axvline(0, color=LIGHT_GREY, lw=0.6, zorder=0)
    ax.margins(x=0.1)
    return ax


def _draw_categories(
    ax: Axes, fitted: Components, j: int, points: np.ndarray, ink: str, marker: str
) -> Line2D:
    """Supplementary variables get open markers. Returns the entry for a legend."""
    term = fitted.terms[j]
    if term.level and term.level.needs_order:
        ordinary = fitted.places[j].n_ordinary
        ax.plot(*points[:ordinary].T, color=ink, lw=0.7, alpha=0.6)
    face = ink if fitted.variable_weights[j] else "white"
    return ax.plot(*points.T, marker, color=ink, mfc=face, ms=5 if len(points) < 50 else 2)[0]


def _labels(fitted: Components, j: int, frame: pd.DataFrame) -> pd.DataFrame:
    """A row per distinct point: its place, its name, and its rows times its squared distance."""
    marginal = fitted.terms[j].transformations[0].marginal
    counts = np.ones(len(frame)) * fitted.n_samples / len(frame)  # of bins and deciles, roughly
    if marginal.counts is not None and len(marginal.counts) == fitted.places[j].n_ordinary:
        counts = np.array([*marginal.counts, *marginal.special.values(), marginal.missing])
    points = pd.DataFrame(frame.to_numpy().round(9), columns=["x", "y"])
    points["name"] = wrapped(map(short_label, frame.index), 18)
    points["inertia"] = counts[: len(frame)] * (
        frame.drop(columns="row", errors="ignore").to_numpy() ** 2
    ).sum(axis=1)
    joined = points.groupby(["x", "y"], sort=False).agg({"name": _tied, "inertia": "sum"})
    return joined.reset_index()


def _tied(names: pd.Series) -> str:
    return ", ".join(names) if len(names) <= 2 else f"{names.iloc[0]} … {names.iloc[-1]}"


def objects(
    model: Any,
    X: Any,
    *,
    groups: Any = None,
    dimensions: Any = None,
    n_arrows: int = 10,
    names: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows of X at their object scores, with the loadings as arrows: the biplot.

    Parameters
    ----------
    groups : array, or the name of a column of X, optional
        Colours the rows.
    dimensions : one or two numbers from 1, optional
        By default the first two. One gives a histogram.
    n_arrows : int
        The longest arrows are drawn, all stretched alike to reach out of the crowd. A multiple
        nominal variable has no direction, and so no arrow.
    names : bool, optional
        Label the rows; by default, if there are at most 50.
    """
    fitted = plane.components_of(model, "objects")
    drawn = plane.chosen_dimensions(fitted, dimensions)
    check_integer("n_arrows", n_arrows, 0)
    table, groups = model.read_new(X), X[groups] if isinstance(groups, str) else groups
    points, sets = np.asarray(model.transform(X))[:, drawn], Groups.read(groups, table)
    if len(drawn) == 1:
        return _histogram(ax, plane.dimension_title(fitted, drawn[0]), points[:, 0], sets)
    tips = model.loadings_.to_numpy()[:, drawn]
    lengths = np.hypot(*tips.T) * ~fitted.multiple
    shown = plane.largest(lengths, min(n_arrows, int(np.count_nonzero(lengths))))
    tips = tips[shown] * np.quantile(np.hypot(*points.T), 0.99) / lengths.max(initial=1e-9)
    is_named = len(points) <= _MOST_NAMED_OBJECTS if names is None else names
    rows = texts(range(len(points)) if table.index is None else table.index, 14) if is_named else []

    ax = plane.plane(ax, fitted, drawn, len(shown) + len(rows) + 20)
    sets.scatter(ax, points)
    sets.legend(ax)
    plane.draw_variables(ax, fitted, shown, tips, ["black"] * len(shown))
    if n_arrows:
        plane.note_omitted(ax, len(shown), int(np.count_nonzero(lengths)), "longest arrows")
    labels = texts([fitted.header.names[j] for j in shown], 20) + rows
    inks = ["black"] * len(shown) + [GREY] * len(rows)
    place_labels(ax, np.vstack([tips, points[: len(rows)]]), labels, inks)
    return ax


def _histogram(ax: Axes | None, title: str, scores: np.ndarray, sets: Groups) -> Axes:
    ax, codes = style.one_axes(ax), np.unique(sets.codes)
    stacks, inks = [scores[sets.codes == k] for k in codes], [sets.palette()[k] for k in codes]
    ax.hist(stacks, int(np.clip(np.sqrt(len(scores)), 5, 40)), stacked=True, color=inks)
    ax.set(xlabel=title, ylabel="Rows")
    sets.legend(ax)
    return ax
