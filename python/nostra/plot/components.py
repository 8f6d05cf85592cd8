"""Figures 1, 3, 4 and 5: the rows in the space of the prediction components."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nostra.data.table import Table
from nostra.data.vectors import read_response
from nostra.model.transformation import Transformation
from nostra.plot import style
from nostra.plot.groups import Groups
from nostra.plot.inputs import require
from nostra.plot.labels import place_labels
from nostra.plot.names import text, texts, wrapped
from nostra.plot.style import GREY, LIGHT_GREY, SMALL
from nostra.regression.interfaces import ComponentsRegressor
from nostra.runtime.parameters import check_choice, check_integer

_MOST_MEANS = 20
_MEAN_INK = "#555555"

# Of the arrows for the first component, the later ones and the outcome.
_ARROW_STYLES = [
    {"color": "#222222", "ls": "-", "lw": 0.8},
    {"color": "#5D3A9B", "ls": "--", "lw": 0.8},
    {"color": "#000000", "ls": "-", "lw": 2.0},
]


def biplot(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    groups: Any = None,
    means: Any = None,
    against: str = "rest",
    n_arrows: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows on the first component and the later ones, both scaled to variance 1.

    Arrows point along the correlations of transformed predictors, and of y if given, with the axes.

    Parameters
    ----------
    groups : array, optional
        Colours the rows.
    means : array or True, optional
        Draw a labelled mean for each of these labels, or of the groups, instead of the rows. Each
        takes the colour of its first row.
    against : {"rest", "second"}
        The vertical axis is the sum of all later components, or the second alone.
    n_arrows : int
        The longest arrows are drawn: this many for the first component, and a third for the others.
    """
    check_integer("n_arrows", n_arrows, 0)
    table, scores, vertical = _two_components(model, X, against, "biplot")
    points = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-12)
    if means is True and groups is None:
        raise ValueError("means=True draws the means of the groups, so it needs groups=.")
    colours, drawn, names = Groups.read(groups, table), points, []
    if means is not None and means is not False:
        sets = colours if means is True else Groups.read(means, table, "means")
        first_rows = [int(np.argmax(sets.codes == k)) for k in range(len(sets.labels))]
        colours = replace(colours, codes=colours.codes[first_rows])
        drawn, names = sets.means(points), wrapped(sets.labels, 24)
    arrows = _arrows(model, table, y, points, against, n_arrows)
    side = float(np.clip(1.1 * np.sqrt(len(names)), 6, 12))  # inches: each label needs its room
    ax = style.one_axes(ax, side + 1.6, side)
    colours.scatter(ax, drawn)

    # The longest arrow reaches well out of the crowd, where its name can be read.
    tips = np.array([direction for _, direction, _ in arrows]).reshape(-1, 2)
    tips *= 0.7 * np.abs(drawn).max() / np.hypot(*tips.T).max(initial=1e-6)
    for tip, (_, _, kind) in zip(tips, arrows, strict=True):
        ax.annotate(
            "",
            tuple(tip),
            (0, 0),
            arrowprops={"arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0, **_ARROW_STYLES[kind]},
        )
    ax.update_datalim(1.2 * tips)
    ax.margins(0.06)
    style.equal_scales(ax)
    ax.set(xlabel="Component 1", ylabel=vertical)
    ax.axhline(0, color=LIGHT_GREY, lw=0.6, zorder=0)
    ax.axvline(0, color=LIGHT_GREY, lw=0.6, zorder=0)

    handles, entries = colours.legend_entries()
    for kind in sorted({kind for *_, kind in arrows}):
        handles.append(Line2D([], [], **_ARROW_STYLES[kind]))
        entries.append(["in component 1", "in a later one", "outcome"][kind])
    if handles:
        style.legend(ax, handles, entries, colours.title)
    inks = [str(_ARROW_STYLES[kind]["color"]) for *_, kind in arrows] + [_MEAN_INK] * len(names)
    place_labels(
        ax, np.vstack([tips, drawn[: len(names)]]), [name for name, *_ in arrows] + names, inks
    )
    return ax


def component_means(
    model: Any, X: Any, groups: Any, *, against: str = "rest", ax: Any = None
) -> Figure:
    """Draw each group's mean on the components: apart, summed, and against each other.

    `groups` is usually the outcome's categories, `against` is as for `biplot`, and `ax` has three.
    Numbers with more than 20 values are cut into tenths.
    """
    table, scores, later = _two_components(model, X, against, "component_means")
    sets = _few(Groups.read(groups, table))
    means, x = sets.means(scores), np.arange(len(sets.labels))
    names = wrapped(sets.labels, 18)
    apart, summed, plane = style.several_axes(ax, 3, 3, (3.6, 3.6))
    for k, name in enumerate(["Component 1", later]):
        apart.plot(
            x,
            means[:, k],
            color=style.colour(k),
            marker=style.marker(k),
            ls=["-", "--"][k],
            ms=5,
            label=name,
        )
    apart.legend(frameon=False, fontsize=SMALL)
    summed.plot(x, means.sum(axis=1), color="black", marker="o", ms=5)
    is_crowded = len(x) * (max(len(line) for name in names for line in name.split("\n")) + 1) > 38
    for panel, label in [(apart, "Mean"), (summed, "Mean of the sum")]:
        panel.set_xticks(x, names, rotation=90 * is_crowded)
        panel.set(xlabel=sets.title, ylabel=label)
    plane.plot(*means.T, color=GREY, marker="o", mfc="black", mec="black", ms=5, lw=0.8)
    plane.set(xlabel="Component 1", ylabel=later)
    plane.margins(0.18)
    plane.locator_params(nbins=5)
    place_labels(plane, means, names, ["black"] * len(names))
    return style.figure_of(apart)


def _few(sets: Groups) -> Groups:
    """Few enough groups to follow along a line."""
    if len(sets.labels) <= _MOST_MEANS:
        return sets
    if not sets.is_ordered:
        raise ValueError(
            f"component_means draws at most {_MOST_MEANS} groups without an order, not "
            f"{len(sets.labels)}. plot.biplot(model, X, means=groups) draws more."
        )
    codes, present = sets.codes.copy(), sets.codes >= 0
    tenths = 10 * pd.Series(codes[present]).rank(method="min").sub(1) // present.sum()
    ends = pd.Series(codes[present]).groupby(tenths).agg(["min", "max"]).to_numpy()
    codes[present] = pd.factorize(tenths, sort=True)[0]
    names = texts((sets.labels[k] for k in ends.ravel()), 14)
    ranges = [f"{low} to {high}" for low, high in zip(names[::2], names[1::2], strict=True)]
    return replace(sets, codes=codes, labels=ranges)


def _two_components(model: Any, X: Any, against: str, figure: str) -> tuple[Table, np.ndarray, str]:
    takes = "an AdditiveComponentsRegressor or its CV version (plot.objects draws PCA's biplot)"
    require(model, ComponentsRegressor, figure, takes)
    check_choice("against", against, ["rest", "second"])
    count = len(model.components_)
    if count < 2:
        raise ValueError("This figure needs two or more components, as in 'ord(1), nom(4)'.")
    table, end = model.read_new(X), count if against == "rest" else 2
    scores = model.predict_components(table)
    name = "Component 2" if end == 2 else f"Components 2 to {end}"
    return table, np.column_stack([scores[:, 0], scores[:, 1:end].sum(axis=1)]), name


def _arrows(
    model: Any, table: Table, y: Any, points: np.ndarray, against: str, count: int
) -> list[tuple[str, np.ndarray, int]]:
    """A name, correlations with the two axes, and a place in _ARROW_STYLES; the outcome first."""

    def correlations(values: np.ndarray) -> np.ndarray:
        return (values / np.maximum(values.std(axis=0), 1e-12)).T @ points / len(points)

    fitted, names = model.fitted_model, texts(table.names, 18)
    # The first component's arrows, then each predictor's in the later ones.
    candidates: list[list[tuple[str, np.ndarray, int]]] = [[] for _ in range(1 + len(table.names))]
    for m, component in enumerate(model.components_[: None if against == "rest" else 2]):
        found = correlations(
            np.column_stack(list(map(Transformation.on, component.transformations, table.columns)))
        )
        for j in np.flatnonzero(component.coef_):
            name = names[j] + f" ({m + 1})" * (m > 0)
            candidates[1 + j if m else 0].append((name, found[j], int(m > 0)))
    # A later transformation matters for what it adds along the vertical axis; one per predictor.
    first = sorted(candidates[0], key=lambda arrow: -np.hypot(*arrow[1]))[:count]
    by_column = [max(own, key=lambda arrow: abs(arrow[1][1])) for own in candidates[1:] if own]
    later = sorted(by_column, key=lambda arrow: -abs(arrow[1][1]))[: count // 3]
    if y is None:
        return first + later
    response = fitted.response[0]
    outcome = correlations(response.on(read_response(y, table))[:, None])[0]
    return [(text(response.name), outcome, 2), *first, *later]
