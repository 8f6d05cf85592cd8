"""Pieces of SQL that mean the same in each engine, and stay within the depth that it can parse."""

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from itertools import count
from typing import Any, TypeAlias

from sqlglot import exp

Sql: TypeAlias = exp.Expr
Clause = tuple[Sql, Sql]  # a condition, and the value where it holds

# Long lists become trees of this width. SQLite's parser may give up at 100 open constructs.
_WIDTH = 32
_LARGEST_LOG = 700  # PostgreSQL's EXP raises an error where others underflow


def number(value: float) -> Sql:
    """With an exponent, or DuckDB would take it for a decimal of limited range."""
    digits = repr(float(value))
    return exp.Literal(this=digits if "e" in digits else digits + "e0", is_string=False)


def literal(label: Any) -> Sql:
    return number(label) if isinstance(label, float) else exp.convert(label)


def call(name: str, *arguments: Sql) -> Sql:
    return exp.Anonymous(this=name, expressions=list(arguments))


def cast(value: Sql, to: str = "DOUBLE") -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build(to))


def minus(left: Sql, right: Sql) -> Sql:
    return exp.Paren(this=exp.Sub(this=left, expression=exp.Paren(this=right)))


def shifted(value: Sql, origin: float) -> Sql:
    """The value less a number."""
    operator = exp.Sub if origin > 0 else exp.Add
    return exp.Paren(this=operator(this=value, expression=number(abs(origin)))) if origin else value


def times(left: Sql, right: Sql) -> Sql:
    return exp.Mul(this=left, expression=right)


def over(left: Sql, right: Sql) -> Sql:
    return exp.Paren(this=exp.Div(this=left, expression=right, typed=True, safe=False))


def below(left: Sql, bound: float) -> Sql:
    return exp.LT(this=left, expression=number(bound))


def total(parts: Sequence[Sql]) -> Sql:
    if len(parts) > _WIDTH:
        return total([total(parts[k : k + _WIDTH]) for k in range(0, len(parts), _WIDTH)])
    if len(parts) == 1:
        return parts[0]
    return exp.Paren(this=reduce(lambda a, b: exp.Add(this=a, expression=b), parts))


def case(clauses: Sequence[Clause], otherwise: Sql) -> Sql:
    ifs = [exp.If(this=condition, true=value) for condition, value in clauses]
    return exp.Case(ifs=ifs, default=otherwise) if ifs else otherwise


def search(clauses: Sequence[Clause], otherwise: Sql) -> Sql:
    """`case` for conditions of which each implies the next, so that a row need not try them all."""
    if len(clauses) <= _WIDTH:
        return case(clauses, otherwise)
    *full, last = (clauses[k : k + _WIDTH] for k in range(0, len(clauses), _WIDTH))
    return search([(own[-1][0], case(own[:-1], own[-1][1])) for own in full], case(last, otherwise))


class Engine:
    """What the dialects spell differently."""

    def __init__(self, dialect: str, table: str | None) -> None:
        self._dialect, self._table, self._serial = dialect, table, count(1)

    def write(self, expression: Sql) -> str:
        return expression.sql(self._dialect, copy=False)

    def column(self, name: Hashable) -> Sql:
        if self._table is not None:
            return exp.column(str(name), self._table, quoted=True)
        if self._dialect == "sqlite":  # which reads an unknown name in double quotes as text
            return exp.Var(this="`" + str(name).replace("`", "``") + "`")
        return exp.column(str(name), quoted=True)

    def as_number(self, column: Sql, kind: str) -> Sql:
        """Dates and durations become seconds, as in training."""
        if self._dialect != "sqlite" and kind in ("date", "duration"):
            if self._dialect == "duckdb":
                return call("EPOCH", column)
            return cast(exp.Extract(this=exp.Var(this="EPOCH"), expression=column))
        if kind == "date":
            whole, exact, seconds = (
                cast(call("STRFTIME", literal(code), column)) for code in ("%s", "%f", "%S")
            )
            return total([whole, minus(exact, seconds)])
        return cast(column)

    def is_missing(self, value: Sql) -> Sql:
        """For a number. SQLite stores NaN as NULL, and the others hold it equal to itself."""
        if self._dialect != "sqlite":
            value = call("NULLIF", value, cast(literal("NaN")))
        return exp.Is(this=value, expression=exp.Null())

    def greatest(self, values: Sequence[Sql]) -> Sql:
        if len(values) > _WIDTH:
            return self.greatest([*values[_WIDTH:], self.greatest(values[:_WIDTH])])
        name = "MAX" if self._dialect == "sqlite" else "GREATEST"
        return call(name, *values) if len(values) > 1 else values[0]

    def exp(self, value: Sql) -> Sql:
        least = "MIN" if self._dialect == "sqlite" else "LEAST"
        raised = self.greatest([value, number(-_LARGEST_LOG)])
        return call("EXP", call(least, raised, number(_LARGEST_LOG)))

    def expit(self, value: Sql) -> Sql:
        return over(number(1), total([number(1), self.exp(minus(number(0), value))]))

    def let(self, values: Sequence[Sql], body: Callable[[list[Sql]], Sql]) -> Sql:
        """Name some values, so that the body can use them often without writing them out again."""
        name = f"nostra_{next(self._serial)}"
        if self._dialect == "duckdb":  # where a subquery would be a join, and reorder the rows
            items = [
                call("LIST_EXTRACT", exp.column(name), literal(k + 1)) for k in range(len(values))
            ]
            function = exp.Lambda(
                this=body(items), expressions=[exp.to_identifier(name)], colon=True
            )
            results = call(
                "LIST_TRANSFORM", call("LIST_VALUE", call("LIST_VALUE", *values)), function
            )
            return call("LIST_EXTRACT", results, literal(1))
        names = [exp.to_identifier(f"{name}_{k}") for k in range(len(values))]
        inner = exp.Select(
            expressions=[exp.Alias(this=v, alias=n) for v, n in zip(values, names, strict=True)]
        )
        if self._dialect == "postgres":  # or its planner would write them out again
            inner = inner.offset(0, copy=False)
        outer = exp.Select(expressions=[body([exp.Column(this=own) for own in names])])
        return exp.Subquery(this=outer.from_(inner.subquery(name, copy=False), copy=False))
