"""The comparisons that a report makes: each category with a reference, and two quartiles."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nostra._core.solve import Shape
from nostra.data.categories import Categories
from nostra.data.columns import Column, Numbers
from nostra.data.messages import some
from nostra.data.table import Table
from nostra.data.times import DAY, TIME_KINDS, as_text
from nostra.data.vectors import read_vector
from nostra.design.memory import MemoryRows
from nostra.design.rows import Block
from nostra.model.additive import AdditiveModel
from nostra.model.transformation import Transformation
from nostra.model.unseen import IGNORE

_MOST_STEPS = 20  # Ordered numbers with more values than this are compared at their quartiles.
_MOST_CELLS = 30  # A pair with more has only its test.


class Line(NamedTuple):
    """One line of a report."""

    term: int
    category: str
    n: float
    is_reference: bool = False
    span: float = np.nan  # the distance between two numbers that are compared


class _Points(NamedTuple):
    """The values of one column that are compared."""

    lines: list[Line]
    rows: list[int]  # for each line, a row that has its value
    base: int  # a row that has the reference
    codes: np.ndarray  # each row's line


class Contrasts:
    """Each line's effect is a signed sum of its term at a few made-up rows, the probes."""

    def __init__(self, model: AdditiveModel, rows: MemoryRows, reference: Any) -> None:
        if not isinstance(reference, Mapping | None):
            raise TypeError("reference must be a dict from column to category.")
        chosen = {model.header.position(k, "reference"): v for k, v in (reference or {}).items()}
        self._rows, dataset = rows, rows.dataset
        points = [
            _points(j, term.transformations[0], rows, chosen.get(j))
            for j, term in enumerate(model.column_terms)
        ]
        self.lines: list[Line] = []
        self._codes: list[tuple[np.ndarray, int]] = []  # per term: each row's line, and how many
        probes: list[dict[int, int]] = [{}]  # by column, the row to copy instead of the base
        entries: list[tuple[float, int, int]] = []

        def add(line: Line, *corners: tuple[float, dict[int, int]]) -> None:
            for sign, probe in corners:
                entries.append((sign, len(self.lines), len(probes) if probe else 0))
                probes.extend([probe] if probe else [])
            self.lines.append(line)

        for j, own in enumerate(points):
            for line, row in zip(own.lines, own.rows, strict=True):
                add(line, (1, {j: row}), (-1, {}))
            self._codes.append((own.codes, len(own.lines)))
        for t, term in enumerate(model.terms[len(points) :], len(points)):
            a, b = term.columns
            sides = [
                [k for k, line in enumerate(points[j].lines) if not line.is_reference]
                for j in (a, b)
            ]
            cells = list(product(*sides)) if len(sides[0]) * len(sides[1]) <= _MOST_CELLS else []
            codes = np.full(dataset.n_rows, _MOST_CELLS)
            for cell, (k, m) in enumerate(cells):
                inside = (points[a].codes == k) & (points[b].codes == m)
                codes[inside] = cell
                name = f"{points[a].lines[k].category} × {points[b].lines[m].category}"
                first, second = {a: points[a].rows[k]}, {b: points[b].rows[m]}
                count = inside.sum() if dataset.copies is None else dataset.copies[inside].sum()
                add(Line(t, name, count), (1, first | second), (-1, first), (-1, second), (1, {}))
            if not cells:
                add(Line(t, "", rows.design.n_samples))
            self._codes.append((codes, max(len(cells), 1)))

        signs, lines, places = zip(*entries, strict=True)
        self._signs = sparse.csr_array((signs, (lines, places)), (len(self.lines), len(probes)))
        self.terms = np.array([line.term for line in self.lines])
        self._columns = {key: own.take([0] * len(probes)) for key, own in dataset.columns.items()}
        for j, own in enumerate(points):
            self._columns[j] = dataset.columns[j].take([probe.get(j, own.base) for probe in probes])
        self._table = Table(model.header, [self._columns[j] for j in range(len(points))])

    def effects(self, model: AdditiveModel, weights: np.ndarray | None = None) -> np.ndarray:
        """Outputs by lines, on the scale of the scores. NaN where these weights leave no row."""
        sums = self._signs @ model.term_scores(self._table, IGNORE)
        by_term = sums.reshape(len(self.lines), model.n_outputs, len(model.terms))
        effects = by_term[np.arange(len(self.lines)), :, self.terms].T
        totals = [np.bincount(codes, weights, size)[:size] for codes, size in self._codes]
        is_empty = np.concatenate(totals) == 0
        lost = self.terms[is_empty & [line.is_reference for line in self.lines]]
        return np.where(is_empty | np.isin(self.terms, lost), np.nan, effects)

    def probes(self) -> MemoryRows:
        design, columns = self._rows.design, self._columns
        dataset = replace(self._rows.dataset, columns=columns, given=columns, weights=None)
        return MemoryRows(design, Block.of(dataset, design.encoder))

    def in_bases(self, bases: list[sparse.csr_array]) -> sparse.csr_array:
        """Lines by basis functions, from each term's basis at the probes."""
        blocks = [self._signs[self.terms == t] @ basis for t, basis in enumerate(bases)]
        return sparse.block_diag(blocks, "csr")


def _points(j: int, own: Transformation, rows: MemoryRows, reference: Any) -> _Points:
    column, marginal = rows.dataset.columns[j], own.marginal
    has_order = own.level is None or own.level.needs_order
    is_line = own.level is not None and own.level.shape == Shape.linear
    is_curve = not isinstance(marginal.points, list) and (
        is_line or marginal.counts is None or (has_order and len(marginal.points) > _MOST_STEPS)
    )
    labels = [*(() if is_curve else marginal.points), *marginal.special]
    labelled = column.as_labels()
    found = Categories(labels).codes_of(labelled.categories)
    # The lines are: the quartiles, if the column has them; its labels; and missing values.
    codes = np.append(np.where(found < len(labels), found + 1, 0), len(labels) + 1)[labelled.codes]
    names = ["", *_names(labels, column), "(missing)"]
    present, first, codes = np.unique(codes, return_index=True, return_inverse=True)
    counts = np.bincount(codes, rows.dataset.copies)
    lines = [Line(j, names[k], count) for k, count in zip(present, counts, strict=True)]
    if is_curve and present[0] == 0:
        numbers = column.as_numbers()
        if own.period:  # places within the cycle
            numbers = replace(numbers, values=numbers.values % own.period)
        base, first[0] = _ends(
            numbers, np.flatnonzero(codes == 0), rows.weights, reference, own.period
        )
        low, high = ends = numbers.values[[base, first[0]]].astype(float)
        lines[0] = Line(j, _compared(ends, column.kind, own.period), counts[0], span=high - low)
        return _Points(lines, first.tolist(), base, codes)
    place = 0
    if reference is not None:
        given = read_vector([reference], "reference").as_labels().categories
        matches = np.flatnonzero(np.isin(present, Categories(labels).codes_of(given) + 1))
        if not len(matches) or present[matches[0]] > len(labels):
            raise ValueError(
                f"reference gives {reference!r} for {own.name!r}, whose categories are "
                f"{some(labels)}."
            )
        place = int(matches[0])
    lines[place] = lines[place]._replace(is_reference=True)
    return _Points(lines, first.tolist(), first[place], codes)


def _names(labels: list[Any], column: Column) -> list[str]:
    if isinstance(column, Numbers):
        return as_text(np.array(labels, dtype=float), column.kind)
    return [str(label) for label in labels]


def _compared(ends: np.ndarray, kind: str, period: float | None) -> str:
    """Two numbers, with no more digits than their distance calls for."""
    span = float(np.ptp(ends)) or 1.0
    if kind not in TIME_KINDS:
        ends = ends.round(max(3 - int(np.floor(np.log10(span))), 0))
    elif span > 30:
        ends = ends - ends % max(unit for unit in (1, 60, DAY) if span > 30 * unit)
    return " vs ".join(as_text(ends[::-1], kind, period))


def _ends(
    column: Numbers,
    ordinary: np.ndarray,
    weights: np.ndarray | None,
    reference: Any,
    period: float | None,
) -> tuple[int, int]:
    """Rows at the quartiles or, if those tie, further out; or nearest to the user's two values."""
    values = column.values[ordinary]
    if reference is not None:
        if np.shape(reference) != (2,):
            raise ValueError(
                f"{column.name!r} is numeric, so its reference must be the two values to compare, "
                f"such as (20, 60); got {reference!r}."
            )
        ends = read_vector(list(reference), "reference").as_numbers().values
        ends = ends % period if period else ends
    else:
        shares = np.array([[0.25, 0.75], [0.05, 0.95], [0, 1]])
        own = np.ones(len(values)) if weights is None else weights[ordinary]
        pairs = np.quantile(values, shares, weights=own, method="inverted_cdf")
        ends = pairs[np.argmax(pairs[:, 0] < pairs[:, 1])]
    low, high = (int(ordinary[np.abs(values - float(end)).argmin()]) for end in ends)
    return low, high
