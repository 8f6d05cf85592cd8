"""A model's scores as SQL, and the way through each link from there to its predictions."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sqlglot import exp

from nostra.data.messages import some
from nostra.io import sql_syntax as sql
from nostra.io.sql_curves import Input, curve_sql, pieces_sql
from nostra.io.sql_syntax import Engine, Sql, number
from nostra.model import links
from nostra.model.additive import AdditiveModel

# What is made of a number for each of a link's `classes`, in proportion to their probabilities.
Finish = Callable[[list[Sql]], Sql]


def model_sql(
    model: AdditiveModel, dialect: str, label: Any, exposure: str | None, table: str | None
) -> str:
    engine, link = Engine(dialect, table), model.link
    scores = [_score(model, output, engine) for output in range(model.n_outputs)]
    if isinstance(link, links.Logit | links.Discriminant):
        return engine.write(_of_classes(link, scores, label, engine))
    if label is not None:
        raise ValueError("probability_of is for a classifier, and this model is a regressor.")
    result = _prediction(link, scores[0], engine)
    if exposure is not None:
        result = exp.Paren(this=sql.times(result, sql.cast(engine.column(exposure))))
    return engine.write(result)


def _score(model: AdditiveModel, output: int, engine: Engine) -> Sql:
    names = model.header.names
    kinds = model.header.kinds or ["number"] * len(names)
    parts = [
        curve_sql(curve, [Input(engine.column(names[j]), kinds[j]) for j in term.columns], engine)
        for term, own in zip(model.terms, model.contributions[output], strict=True)
        if term.weights[output]
        for curve in own.curves
    ]
    return sql.total([sql.cast(number(model.intercept[output])), *parts])


def _prediction(link: links.Link, score: Sql, engine: Engine) -> Sql:
    match link:
        case links.Identity():
            return score
        case links.Log():
            return engine.exp(score)
        case links.Calibrated(curve):
            return engine.let([score], lambda own: pieces_sql(curve, own[0]))
        case links.NearestLabel():
            labels, midpoints = link.labels_and_midpoints
            *lower, top = _literals(labels)

            def nearest(own: list[Sql]) -> Sql:
                bounds = [exp.LTE(this=own[0], expression=number(end)) for end in midpoints]
                return sql.search(list(zip(bounds, lower, strict=True)), top)

            return engine.let([score], nearest)
    raise TypeError(f"A {type(link).__name__} link has no SQL.")


def _literals(labels: np.ndarray) -> list[Sql]:
    """A CASE has one type, so labels that mix text with numbers all become text."""
    return [sql.literal(str(own) if labels.dtype == object else own) for own in labels.tolist()]


def _of_classes(
    link: links.Logit | links.Discriminant, scores: list[Sql], label: Any, engine: Engine
) -> Sql:
    classes, labels = link.classes.tolist(), _literals(link.classes)
    if label is not None and label not in classes:
        raise ValueError(f"probability_of is {label!r}, but the classes are {some(classes)}.")
    if type(link) is links.Logit and len(scores) == 1:
        if label is None:
            return sql.case([(exp.GT(this=scores[0], expression=number(0)), labels[1])], labels[0])
        return engine.expit(scores[0] if label == classes[1] else sql.minus(number(0), scores[0]))

    def finish(masses: list[Sql]) -> Sql:
        if label is not None:
            return sql.over(masses[classes.index(label)], sql.total(masses))
        top = engine.greatest(masses)
        clauses = [(exp.GTE(this=own, expression=top), labels[k]) for k, own in enumerate(masses)]
        return sql.case(clauses[:-1], labels[-1])

    match link:
        case links.CumulativeLogit():
            return engine.let(scores, lambda own: engine.let(_bands(link, own[0], engine), finish))
        case links.Discriminant():
            return engine.let(scores, partial(_discriminant, link, finish, engine))
    return engine.let(scores, partial(_softmax, finish, engine))


def _bands(link: links.CumulativeLogit, score: Sql, engine: Engine) -> list[Sql]:
    """Each class's probability: that of reaching it, less that of passing it."""
    above = [number(1), *(engine.expit(sql.shifted(score, cut)) for cut in link.cuts), number(0)]
    places = [link.labels.index(label) for label in link.classes.tolist()]
    return [sql.minus(above[k], above[k + 1]) for k in places]


def _relative(logs: Sequence[Sql], engine: Engine) -> list[Sql]:
    """The exponentials over the largest of them, so that none overflows."""
    return [engine.exp(sql.minus(own, engine.greatest(logs))) for own in logs]


def _softmax(finish: Finish, engine: Engine, logs: list[Sql]) -> Sql:
    return engine.let(_relative(logs, engine), finish)


def _discriminant(
    link: links.Discriminant, finish: Finish, engine: Engine, scores: list[Sql]
) -> Sql:
    logits = [
        sql.total([number(offset), *map(sql.times, map(number, means), scores)])
        for offset, means in zip(link.offsets, link.means, strict=True)
    ]
    if (curves := link.calibration) is None:
        return engine.let(logits, partial(_softmax, finish, engine))

    def evidence(logs: list[Sql], k: int) -> Sql:
        """As in `Discriminant.evidence`."""
        others = logs[:k] + logs[k + 1 :]
        rest = sql.call("LN", sql.total(_relative(others, engine)))
        odds = sql.minus(logs[k], sql.total([engine.greatest(others), rest]))
        return sql.times(number(4), sql.call("ASINH", sql.over(odds, number(4))))

    def calibrate(evidences: list[Sql]) -> Sql:
        return engine.let(list(map(engine.expit, map(pieces_sql, curves, evidences))), finish)

    return engine.let(
        logits, lambda logs: engine.let([evidence(logs, k) for k in range(len(logs))], calibrate)
    )
