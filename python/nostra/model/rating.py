"""A whole model as one long table, from which its scores can be worked out by hand."""

from typing import Any

import numpy as np
import pandas as pd

from nostra.data.times import TIME_KINDS, as_given
from nostra.model.additive import AdditiveModel
from nostra.model.interaction import Interaction
from nostra.model.links import CumulativeLogit
from nostra.model.transformation import Marginal, Transformation
from nostra.scaling.curves import Lookup, Piecewise

Row = dict[str, Any]

_ORDER = ["output", "term", "kind", "category", "category_2", "from", "to", "origin", "period"]
_LABELS = ["category", "category_2"]


def rating_table(model: AdditiveModel) -> pd.DataFrame:
    kinds, rows = model.header.kinds or ["number"] * len(model.header.names), []
    for d, contributions in enumerate(model.contributions):
        own: list[Row] = [
            {"term": "(intercept)", "kind": "intercept", "effect": model.intercept[d]}
        ]
        for term, function in zip(model.terms, contributions, strict=True):
            found = _rows(function, [kinds[j] for j in term.columns])
            own += [{"term": term.name} | row for row in found]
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
    return frame.rename(columns={"count": model.terms[0].transformations[0].marginal.count_name})


def _rows(function: Transformation, kinds: list[str]) -> list[Row]:
    if isinstance(function, Interaction):
        return _cells(function, kinds)
    marginal, kind, rows = function.marginal, kinds[0], []
    for curve in function.curves:
        if isinstance(curve, Lookup):
            rows += _categories(curve, marginal, kind)
        elif isinstance(curve, Piecewise):
            rows += _pieces(curve, marginal, kind)
    if any(isinstance(curve, Lookup) for curve in function.curves):
        rows.append({"kind": "other", "category": "(other)", "count": 0.0, "effect": 0.0})
    missing = {"category": "(missing)", "count": marginal.missing, "effect": function.missing}
    return [*rows, {"kind": "missing"} | missing]


def _categories(curve: Lookup, marginal: Marginal, kind: str) -> list[Row]:
    counts = dict(marginal.special)
    if marginal.counts is not None:
        counts |= zip(marginal.points, marginal.counts, strict=True)
    return [
        {
            "kind": "special" if label in marginal.special else "category",
            "category": _shown(label, kind),
            "count": counts.get(label, np.nan if marginal.counts is None else 0.0),
            "effect": value,
        }
        for label, value in zip(curve.categories.as_list, curve.table, strict=True)
    ]


def _pieces(curve: Piecewise, marginal: Marginal, kind: str) -> list[Row]:
    breaks, table = curve.breaks.tolist(), curve.table.tolist()
    if len(table) == 2 and table[0] == table[1]:  # one straight line
        table = table[:1]
    ends = [-np.inf, *breaks[: len(table) - 1], np.inf]
    counts = np.full(len(table), np.nan)
    if curve.period is not None and kind in TIME_KINDS:
        kind = "duration"  # since the start of the period
    if marginal.counts is not None and curve.period is None:
        places = np.searchsorted(ends[1:], np.asarray(marginal.points, float), "right")
        counts = np.bincount(places, marginal.counts, len(table))
    rows = [
        {"kind": "piece", "count": counts[k], "effect": powers[0]}
        | {"from": _shown(ends[k], kind), "to": _shown(ends[k + 1], kind)}
        | {"origin": _shown(breaks[max(k - 1, 0)] if breaks else 0.0, kind)}
        | ({} if curve.period is None else {"period": _shown(curve.period, kind)})
        | {f"c{power}": value for power, value in enumerate(powers) if power}
        for k, powers in enumerate(table)
        if curve.period is None or (ends[k + 1] > 0 and ends[k] < curve.period)
    ]
    return rows + [
        {"kind": "special", "category": _shown(code, kind), "effect": value}
        | {"count": marginal.special.get(code, 0.0)}
        for code, value in curve.special.items()
    ]


def _cells(function: Interaction, kinds: list[str]) -> list[Row]:
    surface = function.surface
    first, second = (
        [_shown(label, kind) for label in axis.labels_of_places(size)]
        for axis, size, kind in zip(surface.axes, surface.table.shape, kinds, strict=True)
    )
    return [
        {"kind": "cell", "category": first[a], "category_2": second[b]}
        | {"count": function.counts[a, b], "effect": value}
        for (a, b), value in np.ndenumerate(surface.table)
    ]


def _shown(label: Any, kind: str) -> Any:
    if kind not in TIME_KINDS or isinstance(label, str):
        return label
    if isinstance(label, pd.Interval):
        ends = as_given([label.left, label.right], kind).astype(str).fillna("")
        return f"[{ends[0]}, {ends[1]})"
    return as_given([label], kind)[0]
