"""Predictions: why one row got its own, and whether they can be taken at face value."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nostra.data.columns import Column, Labels
from nostra.data.table import Table
from nostra.design.dataset import Dataset, roles_of
from nostra.fitting.estimator import AdditiveEstimator
from nostra.model.links import Logit
from nostra.plot import style
from nostra.plot.inputs import require
from nostra.plot.names import text, texts, wrapped
from nostra.plot.style import GREY, SMALL
from nostra.regression.interfaces import Classifier
from nostra.runtime.parameters import check_integer


def explanation(
    model: Any, X: Any, row: Any = 0, *, n_terms: int = 12, ax: Axes | None = None
) -> Axes:
    """Draw how each term moves one row's score from the average to its prediction.

    With three or more nominal classes, the score is the log odds of the likeliest class against
    the next. A count or amount is per unit of exposure.

    Parameters
    ----------
    row : int or label
        A position in X. Anything but a whole number is looked up in its index.
    n_terms : int
        The largest terms get a bar each, and the others share one.
    """
    require(model, AdditiveEstimator, "explanation", "a fitted regressor or classifier")
    check_integer("n_terms", n_terms, 1)
    fitted, table = model.fitted_model, model.read_new(X)
    table, link = table.take(np.array([_position(table, row)])), fitted.link
    parts = fitted.term_scores(table, model.policy).reshape(fitted.n_outputs, -1)
    scores, name = (fitted.intercept + parts.sum(axis=1))[None], text(fitted.response[0].name)
    label = link.describe_scores(name) or name + " (transformed)" * link.transforms_response
    contrast = np.ones(1)
    if fitted.n_outputs > 1:
        if not isinstance(link, Logit):
            raise ValueError(
                "This model's classes come from several dimensions, which no one sum explains. "
                "Use OptimalScalingLogit or AdditiveComponentsClassifierCV."
            )
        best, second = np.argsort(-scores[0], kind="stable")[:2]
        contrast = np.eye(fitted.n_outputs)[best] - np.eye(fitted.n_outputs)[second]
        label = f"Log odds of {text(link.classes[best])} against {text(link.classes[second])}"
    start, parts = contrast @ fitted.intercept, contrast @ parts

    order = np.argsort(-np.abs(parts), kind="stable")
    shown, rest = order[:n_terms], order[n_terms:]
    names = [
        f"{own} = {', '.join(map(_value, fitted.terms[j].columns_in(table)))}"
        for j, own in zip(shown, texts([str(fitted.terms[j].name) for j in shown]), strict=True)
    ]
    steps = parts[shown]
    if len(rest):
        names.append(f"{len(rest):,} other term{'s' * (len(rest) > 1)}")
        steps = np.append(steps, parts[rest].sum())
    ends, places = start + steps.cumsum(), np.arange(len(steps))
    ax = style.one_axes(ax, 7.0, 1.4 + 0.3 * len(steps))
    colours = [style.colour(int(step > 0)) for step in steps]
    bars = ax.barh(places, steps, 0.65, left=ends - steps, color=colours)
    ax.bar_label(
        bars, ["+" * bool(step > 0) + _number(step) for step in steps], padding=3, size=SMALL
    )
    ax.vlines(ends[:-1], places[:-1], places[1:], color=GREY, lw=0.6, zorder=0)
    lines = [
        ax.axvline(start, color=GREY, lw=0.8, ls=":", zorder=0),
        ax.axvline(ends[-1], color="black", lw=0.8, ls="--", zorder=0),
    ]
    style.legend(ax, lines, [f"average: {_number(start)}", f"this row: {_number(ends[-1])}"])
    predicted = link.predict(scores)[0]
    title = f"Predicted {name}: {text(predicted) if link.predicts_labels else _number(predicted)}"
    if isinstance(model, Classifier):
        title += f", with probability {np.exp(link.log_probabilities(scores).max()):.3f}"
    ax.use_sticky_edges = False
    ax.margins(x=0.2)
    ax.set_yticks(places, names, fontsize=SMALL + 1)
    ax.set(xlabel=label, ylim=(len(steps) - 0.5, -0.5))
    ax.set_title(title, fontsize=10)
    return ax


def _position(table: Table, row: Any) -> int:
    if isinstance(row, Integral):
        return check_integer("row", row, -table.n_rows, table.n_rows - 1)
    found = [] if table.index is None else table.index.get_indexer_for([row])
    if len(found) != 1 or found[0] < 0:
        raise ValueError(f"row must be a position, or the label of one row of X; got {row!r}.")
    return int(found[0])


def _value(column: Column) -> str:
    if column.is_missing()[0]:
        return "missing"
    if isinstance(column, Labels):
        return text(column.categories[column.codes[0]], 18)
    value = float(column.values[0])
    if column.kind == "number":
        return f"{value:.6g}"
    time = pd.Timestamp if column.kind == "date" else pd.Timedelta
    return str(time(round(value), unit="s")).removesuffix(" 00:00:00")


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def calibration(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_bins: int = 10,
    sample_weight: Any = None,
    exposure: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw what happened against what was predicted, in bins of equally many rows.

    A classifier has a line for each class, or for the second of two. Any other model has the mean
    of y, per unit of exposure. The bars are 95% intervals. Use rows that the fit did not see.
    """
    require(model, AdditiveEstimator, "calibration", "a fitted regressor or classifier")
    check_integer("n_bins", n_bins, 1)
    table, dataset = model.scored_rows(X, roles_of(y, exposure), sample_weight)
    link, actual = model.fitted_model.link, dataset.columns["y"]
    if exposure is not None and not link.takes_exposure:
        raise ValueError("Only a model with a log link takes an exposure.")
    is_classifier = isinstance(model, Classifier)
    if is_classifier:
        labels, classes = actual.as_labels(), link.classes.tolist()
        chances = model.predict_proba(table).T
        series = [
            (own, np.array([label == name for label in labels.categories])[labels.codes] * 1.0)
            for own, name in zip(chances, classes, strict=True)
        ][len(classes) == 2 :]
        what = "probability" + f" of {text(classes[1])}" * (len(classes) == 2), "share"
    elif link.predicts_labels:
        raise ValueError("This regressor predicts labels without probabilities. Use a classifier.")
    else:
        series = [(model.predict(table), actual.as_numbers().values)]
        what = (f"mean of {text(actual.name)}",) * 2
    ax, handles = style.one_axes(ax, 5.6 if len(series) > 1 else 4.8), []
    for k, (predicted, observed) in enumerate(series):
        x, mean, size, error = _binned(predicted, observed, dataset, n_bins)
        limits = _wilson(mean, size) if is_classifier else mean + 1.96 * error * [[-1], [1]]
        look: dict[str, Any] = {"color": style.colour(k), "marker": style.marker(k), "ms": 4}
        handles.append(ax.errorbar(x, mean, np.abs(limits - mean), lw=1, elinewidth=0.7, **look))
    ends = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot(ends, ends, color=GREY, lw=0.8, ls="--", zorder=0)
    ax.set(xlim=ends, ylim=ends, xlabel=f"Predicted {what[0]}", ylabel=f"Observed {what[1]}")
    if len(series) > 1:
        style.legend(ax, handles, wrapped(classes))
    return ax


def _binned(predicted: np.ndarray, y: np.ndarray, dataset: Dataset, n_bins: int) -> np.ndarray:
    """Four rows, by bin: the mean prediction, that of y, the effective rows, a standard error."""
    weights = np.ones(len(y)) if dataset.weights is None else dataset.weights
    squares = weights if dataset.reading.counts_copies else weights**2
    exposure = dataset.columns.get("exposure")
    sizes = 1.0 if exposure is None else exposure.as_numbers().values
    shares = np.arange(1, n_bins) / n_bins
    cuts = np.quantile(predicted, shares, weights=weights * sizes, method="inverted_cdf")
    bins = np.unique(cuts.searchsorted(predicted), return_inverse=True)[1]
    total = np.bincount(bins, weights * sizes)
    mean = np.bincount(bins, weights * y) / total
    error = np.sqrt(np.bincount(bins, squares * (y - mean[bins] * sizes) ** 2)) / total
    x = np.bincount(bins, weights * sizes * predicted) / total
    return np.array([x, mean, total**2 / np.bincount(bins, squares * sizes**2), error])


def _wilson(share: np.ndarray, size: np.ndarray) -> np.ndarray:
    extra = 1.96**2 / size
    reach = np.sqrt(extra * (share * (1 - share)).clip(0) + extra**2 / 4)
    return (share + extra / 2 + reach * [[-1], [1]]) / (1 + extra)
