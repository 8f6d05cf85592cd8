"""A whole model as one long table, from which its scores can be worked out by hand."""

from typing import Any

import numpy as np
import pandas as pd

from nostra.data.times import TIME_KINDS, label_as_given
from nostra.model.additive import AdditiveModel
from nostra.model.interaction import Interaction
from nostra.model.links import CumulativeLogit
from nostra.model.transformation import Marginal, Transformation
from nostra.scaling.curves import Lookup, Piecewise

Row = dict[str, Any]

_ORDER = ["output", "term", "kind", "category", "category_2", "from", "to", "origin", "period"]
_LABELS = ["category", "category_2"]


def rating_table(model: AdditiveModel) -> pd.DataFrame:
    rows = []
    for d, contributions in enumerate(model.contributions):
        own: list[Row] = [
            {"term": "(intercept)", "kind": "intercept", "effect": model.intercept[d]}
        ]
        for term, function in zip(model.terms, contributions, strict=True):
            own += [{"term": term.name} | row for row in _rows(function)]
        names = model.link.output_names(model.n_outputs)
        rows += [row | {"output": names[d]} for row in own] if model.n_outputs > 1 else own
    if isinstance(link := model.link, CumulativeLogit):
        rows += [
            {"term": "(above)", "kind": "threshold", "category": label, "effect": -cut}
            for label, cut in zip(link.labels, link.cuts, strict=False)
        ]
    frame = pd.DataFrame(rows, dtype=object)
    powers = sorted((name for name in frame if name[1:].isdigit()), key=lambda name: int(name[1:]))
    frame[powers] = frame[powers].astype(float).fillna(0.0)
    columns = [name for name in [*_ORDER, "count", "effect", *powers] if name in frame]
    frame = frame[columns].astype({"effect": float})
    frame = frame.apply(lambda own: own if own.name in _LABELS else own.infer_objects())
    if model.link.describe_scores("") is not None:
        with np.errstate(over="ignore"):
            frame["factor"] = np.exp(frame["effect"])
    return frame.rename_axis(columns=model.terms[0].transformations[0].marginal.heading)


def _rows(function: Transformation) -> list[Row]:
    if isinstance(function, Interaction):
        return _cells(function)
    marginal, rows = function.marginal, []
    for curve in function.curves:
        if isinstance(curve, Lookup):
            rows += _categories(curve, marginal)
        elif isinstance(curve, Piecewise):
            rows += _pieces(curve, marginal)
    if any(isinstance(curve, Lookup) for curve in function.curves):
        rows.append({"kind": "other", "category": "(other)", "count": 0.0, "effect": 0.0})
    missing = {"category": "(missing)", "count": marginal.missing, "effect": function.missing}
    return [*rows, {"kind": "missing"} | missing]


def _categories(curve: Lookup, marginal: Marginal) -> list[Row]:
    counts = dict(marginal.special)
    if marginal.counts is not None:
        counts |= zip(marginal.points, marginal.counts, strict=True)
    return [
        {
            "kind": "special" if label in marginal.special else "category",
            "category": label_as_given(label, marginal.kind),
            "count": counts.get(label, np.nan if marginal.counts is None else 0.0),
            "effect": value,
        }
        for label, value in zip(curve.categories.as_list, curve.table, strict=True)
    ]


def _pieces(curve: Piecewise, marginal: Marginal) -> list[Row]:
    breaks, table = curve.breaks.tolist(), curve.table.tolist()
    if len(table) == 2 and table[0] == table[1]:  # one straight line
        table = table[:1]
    ends = [-np.inf, *breaks[: len(table) - 1], np.inf]
    counts, kind = np.full(len(table), np.nan), marginal.kind
    if curve.period is not None and kind in TIME_KINDS:
        kind = "duration"  # since the start of the period
    if marginal.counts is not None and curve.period is None:
        places = np.searchsorted(ends[1:], np.asarray(marginal.points, float), "right")
        counts = np.bincount(places, marginal.counts, len(table))
    rows = [
        {"kind": "piece", "count": counts[k], "effect": powers[0]}
        | {"from": label_as_given(ends[k], kind), "to": label_as_given(ends[k + 1], kind)}
        | {"origin": label_as_given(breaks[max(k - 1, 0)] if breaks else 0.0, kind)}
        | ({} if curve.period is None else {"period": label_as_given(curve.period, kind)})
        | {f"c{power}": value for power, value in enumerate(powers) if power}
        for k, powers in enumerate(table)
        if curve.period is None or (ends[k + 1] > 0 and ends[k] < curve.period)
    ]
    return rows + [
        {"kind": "special", "category": label_as_given(code, kind), "effect": value}
        | {"count": marginal.special.get(code, 0.0)}
        for code, value in curve.special.items()
    ]


def _cells(function: Interaction) -> list[Row]:
    first, second = function.labels
    return [
        {"kind": "cell", "category": first[a], "category_2": second[b]}
        | {"count": function.counts[a, b], "effect": value}
        for (a, b), value in np.ndenumerate(function.surface.table)
    ]
