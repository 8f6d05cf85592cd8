"""How well models fit: residuals, the penalty path, and a comparison."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nostra.data.vectors import read_response
from nostra.plot import style
from nostra.plot.groups import Groups
from nostra.plot.inputs import require
from nostra.plot.names import text, texts
from nostra.plot.style import GREY, LIGHT_GREY, SMALL
from nostra.regression.interfaces import Regressor
from nostra.regression.penalised import PenalisedByFolds, PenaltyPath


def residuals(
    model: Any, X: Any, y: Any, *, groups: Any = None, exposure: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw residuals against predictions, with their running mean.

    A transformed response is drawn on its transformed scale, where the model is additive. Counts
    and amounts have Pearson's residuals, against predictions on a log scale.
    """
    require(model, Regressor, "residuals", "a fitted regressor of nostra")
    fitted, table = model.fitted_model, model.read_new(X)
    response, predicted = fitted.response[0], fitted.scores(table, model.policy)[:, 0]
    link, given = fitted.link, read_response(y, table)
    if has_log_link := link.takes_exposure:
        if fitted.diagnostics.has_exposure and exposure is None:
            raise ValueError("This model was fitted with an exposure. Pass these rows' exposure.")
        predicted = model.predict(table, exposure)
        left = (given.as_numbers().values - predicted) / np.sqrt(link.variances(predicted))
    else:
        left = fitted.intercept + fitted.unit * response.on(given) - predicted
    points = np.column_stack([predicted, left])
    colours = Groups.read(groups, table)
    ax = style.one_axes(ax)
    colours.scatter(ax, points)
    colours.legend(ax)
    slices = np.array_split(points[np.argsort(predicted)], np.clip(len(points) // 25, 1, 20))
    ax.plot(*np.array([part.mean(axis=0) for part in slices]).T, color="black", lw=1.2)
    ax.axhline(0, color=GREY, lw=0.6, zorder=0)
    name = text(response.name) + " (transformed)" * fitted.link.transforms_response
    ax.set(xlabel=f"Predicted {name}", ylabel="Residual")
    if has_log_link:
        ax.set(xscale="log", ylabel="Pearson residual")
    return ax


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
        names = texts(result.coefs.columns)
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
    ax.set_yticks(rows, texts(table.index, 36), fontsize=SMALL + 1)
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
