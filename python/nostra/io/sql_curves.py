"""Curves and surfaces as SQL."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sqlglot import exp

from nostra.io import sql_syntax as sql
from nostra.io.sql_syntax import Engine, Sql, number
from nostra.scaling.curves import Axis, Curve, Lookup, Piecewise, Surface

# What to write for a polynomial, given its coefficients and its variable.
Leaf = Callable[[Sequence[float], Sql], Sql]


class Input(NamedTuple):
    column: Sql
    kind: str  # as in `Header.kinds`


def curve_sql(curve: Curve, inputs: Sequence[Input], engine: Engine) -> Sql:
    if isinstance(curve, Surface):
        return _surface(curve, inputs, engine)
    return _of_one_column(curve, inputs[0], engine, _polynomial)


def _polynomial(powers: Sequence[float], t: Sql) -> Sql:
    """By Horner's rule."""
    if not any(powers[1:]):
        return number(powers[0])
    return sql.total([number(powers[0]), sql.times(t, _polynomial(powers[1:], t))])


def pieces_sql(curve: Piecewise, x: Sql, leaf: Leaf = _polynomial) -> Sql:
    """The curve of a number that is not missing."""
    if curve.period is not None:
        period = number(curve.period)
        x = sql.minus(x, sql.times(period, sql.call("FLOOR", sql.over(x, period))))
    breaks, table = curve.breaks.tolist(), curve.table.tolist()
    origins = [*breaks[:1], *breaks] or [0.0]

    def piece(k: int) -> Sql:
        return leaf(table[k], sql.shifted(x, origins[k]))

    def continues(k: int) -> bool:
        return table[k] == table[k + 1] and (origins[k] == origins[k + 1] or not any(table[k][1:]))

    clauses = [(sql.below(x, end), piece(k)) for k, end in enumerate(breaks) if not continues(k)]
    special = [
        (exp.EQ(this=x, expression=number(code)), leaf([value], x))
        for code, value in curve.special.items()
    ]
    return sql.case(special, sql.search(clauses, piece(len(breaks))))


def _of_one_column(curve: Axis, given: Input, engine: Engine, leaf: Leaf) -> Sql:
    if isinstance(curve, Lookup):
        return _lookup(curve, given, engine, leaf)
    x = engine.as_number(*given)
    return sql.case([(engine.is_missing(x), leaf([curve.missing], x))], pieces_sql(curve, x, leaf))


def _lookup(curve: Lookup, given: Input, engine: Engine, leaf: Leaf) -> Sql:
    labels, x = curve.categories.as_list, given.column
    is_missing: Sql = exp.Is(this=x, expression=exp.Null())
    spellings: list[list[Any]] = [[label] for label in labels]
    if any(isinstance(label, str) for label in labels):
        x, spellings = sql.cast(x, "TEXT"), [_as_text(label) for label in labels]
    elif any(isinstance(label, float) for label in labels):
        x = engine.as_number(*given)
        is_missing = engine.is_missing(x)
        # A number matches itself in single precision, as it does in `predict`.
        with np.errstate(over="ignore"):
            singles = [own for own in np.array(labels, np.float32) if np.isfinite(own)]
        twins = sorted({float(own) for one in singles for own in (one, str(one))} - {*labels})
        for twin, code in zip(twins, curve.categories.codes_of(twins), strict=True):
            if code < len(labels):
                spellings[code].append(twin)
    elif labels and not all(isinstance(label, bool) for label in labels):
        is_missing = engine.is_missing(sql.cast(x))

    # Categories that tie share a clause.
    by_value: dict[float, list[Sql]] = {}
    for value, own in zip(curve.table.tolist(), spellings, strict=True):
        by_value.setdefault(value, []).extend(map(sql.literal, own))
    clauses = [(exp.In(this=x, expressions=own), leaf([v], x)) for v, own in by_value.items() if v]
    return sql.case([(is_missing, leaf([curve.missing], x)), *clauses], number(0))


def _as_text(label: Any) -> list[str]:
    """A column that mixes text with numbers is text in a database, where 1 may be "1.0"."""
    if isinstance(label, str | bool) or label % 1:
        return [str(label)]
    return [str(int(label)), str(float(label))]


def _surface(surface: Surface, inputs: Sequence[Input], engine: Engine) -> Sql:
    """Each piece of one axis mixes two rows of the table, each a curve along the other axis."""
    axes, table = surface.axes, surface.table
    if isinstance(axes[0], Piecewise) and axes[0].table[:, 1:].any():
        axes, table, inputs = axes[::-1], table.T, inputs[::-1]  # steps need no mixing

    @cache
    def row(place: int) -> Sql:
        if place == 0:
            return number(0)
        values = table[min(place, len(table)) - 1]
        return _of_one_column(axes[1].followed_by(values), inputs[1], engine, _polynomial)

    def mixture(powers: Sequence[float], t: Sql) -> Sql:
        place = int(powers[0] + 1e-9)
        share = np.array([powers[0] - place, *powers[1:]])
        if not share.any():
            return row(place)
        rest = np.append(1 - share[0], -share[1:])
        parts = [(rest, row(place)), (share, row(place + 1))]
        return sql.total([sql.times(_polynomial(own.tolist(), t), value) for own, value in parts])

    return _of_one_column(axes[0], inputs[0], engine, mixture)
