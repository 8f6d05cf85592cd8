"""How well models fit: residuals, the penalty path, and a comparison."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nostra.data.table import Table
from nostra.data.vectors import read_response, read_weights
from nostra.plot import style
from nostra.plot.curves import chosen_terms
from nostra.plot.groups import Groups
from nostra.plot.inputs import require
from nostra.plot.names import text, wrapped
from nostra.plot.scales import Scale, panels_for, titles_for
from nostra.plot.style import GREY, LIGHT_GREY, SMALL
from nostra.regression.interfaces import Regressor
from nostra.regression.penalised import PenalisedByFolds, PenaltyPath

_MOST_POINTS = 2000


def residuals(
    model: Any, X: Any, y: Any, *, groups: Any = None, exposure: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw residuals against predictions, with their running mean.

    A transformed response is drawn on its transformed scale, where the model is additive. Counts
    and amounts have Pearson's residuals, against predictions on a log scale.
    """
    require(model, Regressor, "residuals", "a fitted regressor of nostra")
    fitted, table = model.fitted_model, model.read_new(X)
    predicted, left = _residuals(model, table, y, exposure)
    points = np.column_stack([predicted, left])
    colours = Groups.read(groups, table)
    ax = style.one_axes(ax)
    colours.scatter(ax, points)
    colours.legend(ax)
    slices = np.array_split(points[np.argsort(predicted)], np.clip(len(points) // 25, 1, 20))
    ax.plot(*np.array([part.mean(axis=0) for part in slices]).T, color="black", lw=1.2)
    ax.axhline(0, color=GREY, lw=0.6, zorder=0)
    name = text(fitted.response[0].name) + " (transformed)" * fitted.link.transforms_response
    ax.set(xlabel=f"Predicted {name}", ylabel="Residual")
    if fitted.link.takes_exposure:
        ax.set(xscale="log", ylabel="Pearson residual")
    return ax


def category_residuals(
    model: Any,
    X: Any,
    y: Any,
    columns: Any = None,
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    labels: Any = None,
    ax: Any = None,
) -> Figure:
    """Draw the residuals against each predictor's categories or values, as CATREG does.

    Black marks show each category's mean, or the running mean along a number. Where they stray from
    0, the level is too strict. Residuals are as in `residuals`, and 2,000 rows at most are drawn.
    `columns`, `labels` and `ax` are as in `transformations`.
    """
    require(model, Regressor, "category_residuals", "a fitted regressor of nostra")
    fitted, table = model.fitted_model, model.read_new(X)
    left, weights = _residuals(model, table, y, exposure)[1], read_weights(sample_weight, table)
    weights = np.ones(len(left)) if weights is None else weights
    positions, random = chosen_terms(fitted, columns), np.random.default_rng(0)
    scales = [Scale(fitted.terms[j].transformations[0]) for j in positions]
    axes, titles = panels_for(scales, ax), titles_for(fitted.header.names, labels)
    for j, scale, panel in zip(positions, scales, axes, strict=True):
        rows = pd.DataFrame({"x": scale.places(table.columns[j]), "left": left, "weight": weights})
        rows = rows[weights > 0].dropna()
        is_category = rows["x"].isin(scale.apart) | (len(scale.x) <= 40)
        gap = np.diff(np.sort(scale.x)).min(initial=scale.span)
        jitter = is_category * random.uniform(-0.25, 0.25, len(rows)) * max(gap, scale.span / 40)
        shown = random.permutation(len(rows))[:_MOST_POINTS]
        points = (rows["x"] + jitter).iloc[shown], rows["left"].iloc[shown]
        panel.scatter(*points, s=4, color=style.colour(0), alpha=0.25, lw=0)
        n_slices = np.clip(len(rows) // 25, 1, 12)
        slices = np.ceil(rows["x"][~is_category].rank(pct=True) * n_slices)
        panel.plot(*_means(rows[is_category], rows["x"]), "D", color="black", ms=3.5)
        panel.plot(*_means(rows[~is_category], slices), color="black", lw=1.2)
        scale.finish(panel)
        panel.set_title(titles[j], fontsize=9)
    label = "Pearson residual" if fitted.link.takes_exposure else "Residual"
    if ax is None:
        style.figure_of(axes[0]).supylabel(label, fontsize=10)
    else:
        axes[0].set_ylabel(label)
    return style.figure_of(axes[0])


def _means(rows: pd.DataFrame, keys: pd.Series) -> np.ndarray:
    """Two rows, with a column per key: the weighted means of the places and of the residuals."""
    sums = rows[["x", "left"]].mul(rows["weight"], axis=0).groupby(keys).sum()
    return sums.div(rows["weight"].groupby(keys).sum(), axis=0).to_numpy().T


def _residuals(model: Any, table: Table, y: Any, exposure: Any) -> tuple[np.ndarray, np.ndarray]:
    """The predictions, and what they leave."""
    fitted = model.fitted_model
    response, predicted = fitted.response[0], fitted.scores(table, model.policy)[:, 0]
    link, given = fitted.link, read_response(y, table)
    if link.takes_exposure:
        if fitted.diagnostics.has_exposure and exposure is None:
            raise ValueError("This model was fitted with an exposure. Pass these rows' exposure.")
        predicted = model.predict(table, exposure)
        left = (given.as_numbers().values - predicted) / np.sqrt(link.variances(predicted))
    else:
        left = fitted.intercept + fitted.unit * response.on(given) - predicted
    return predicted, left


def path(result: Any, *, n_named: int = 10, ax: Axes | None = None) -> Axes:
    """Draw the weights of a `penalty_path`, or the errors of a model that chose its penalty.

    The `n_named` predictors with the largest weights are named; the others are grey. The sign of a
    free or nominal term is a convention that can switch along the path; its line keeps the last.
    """
    takes = "the result of penalty_path, or a fitted OptimalScalingRegressorCV, LogitCV or GLMCV"
    require(result, PenaltyPath | PenalisedByFolds, "path", takes)
    errors = result.held_out_errors if isinstance(result, PenalisedByFolds) else None
    ax = style.one_axes(ax, 7.0)
    if errors is not None:
        mean, margin = errors.mean(axis=1), errors.std(axis=1, ddof=1) / np.sqrt(errors.shape[1])
        ax.fill_between(
            result.alphas_, mean - margin, mean + margin, color=style.colour(0), alpha=0.2, lw=0
        )
        (line,) = ax.plot(result.alphas_, mean, color=style.colour(0))
        chosen = ax.axvline(result.alpha_, color="black", ls="--", lw=0.8)
        style.legend(ax, [line, chosen], ["mean ± standard error", "chosen"])
        ax.set_ylabel(f"Held-out {result.fitted_model.link.loss_name}")
    else:
        weights = _without_switches(result.coefs.to_numpy())
        sizes = np.abs(weights).max(axis=0)
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        if len(order) > n_named:
            ax.plot(result.alphas, weights[:, order[n_named:]], color=LIGHT_GREY, lw=0.7)
        named = order[:n_named]
        looks = [
            {"color": style.colour(k), "ls": ["-", "--", ":"][k // 7 % 3]}
            for k in range(len(named))
        ]
        lines = [
            ax.plot(result.alphas, weights[:, j], **look)[0]
            for j, look in zip(named, looks, strict=True)
        ]
        names = wrapped(result.coefs.columns)
        style.legend(ax, lines, [names[j] for j in named])
        ax.axhline(0, color=GREY, lw=0.6, zorder=0)
        ax.set_ylabel("Standardised weight")
    ax.set(xscale="log", xlabel="Penalty (alpha)")
    ax.xaxis.set_inverted(True)
    return ax


def comparison(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the result of `compare`: each model's mean error, with its spread over the splits."""
    require(table, pd.DataFrame, "comparison", "the table that compare returns")
    ax = style.one_axes(ax, 7.0, 1.2 + 0.4 * len(table))
    rows, loss = np.arange(len(table)), table.columns[0].removeprefix("train_")
    bars = [
        ax.errorbar(
            table[f"{side}_{loss}"],
            rows + 0.24 * k - 0.12,
            xerr=table[f"{side}_sd"],
            color=style.colour(k),
            fmt=style.marker(k),
            ms=5,
            lw=1,
        )
        for k, side in enumerate(["test", "train"])
    ]
    ax.set_yticks(rows, wrapped(table.index, 36), fontsize=SMALL + 1)
    name = "RMSE" if loss == "rmse" else loss.replace("_", " ").capitalize()
    ax.set(xlabel=f"{name} (mean ± standard deviation)", ylim=(len(table) - 0.5, -0.5))
    style.legend(ax, bars, ["test", "training"])
    return ax


def _without_switches(weights: np.ndarray) -> np.ndarray:
    """Undo each change of sign that the steps on either side do not show to be a true crossing."""
    sizes = np.abs(weights)
    steps, across = np.diff(sizes, axis=0), sizes[:-1] + sizes[1:]
    beside = np.pad(steps, [(1, 1), (0, 0)], constant_values=np.nan)
    before, after = beside[:-2], beside[2:]
    bend_if_crossing = np.nansum(np.abs([before + across, after - across]), axis=0)
    bend_if_switch = np.nansum(np.abs([before - steps, after - steps]), axis=0)
    switches = (weights[:-1] * weights[1:] < 0) & (bend_if_switch < bend_if_crossing)
    signs = np.where(switches, -1, 1)[::-1].cumprod(axis=0)[::-1]
    return np.vstack([signs * weights[:-1], weights[-1:]])
