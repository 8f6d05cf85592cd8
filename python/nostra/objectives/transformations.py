"""From coefficients over a design's bases to transformations of the user's values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nostra._core import design as core
from nostra._core import solve
from nostra.design.rows import EncodedRows
from nostra.levels.level import Level
from nostra.model.interaction import Interaction
from nostra.model.transformation import Marginal, Transformation
from nostra.scaling.curves import Curve, Surface, add_curves

if TYPE_CHECKING:
    from nostra._core.design import CurveArrays


class Describer:
    """Makes the transformations of one sample of some encoded rows."""

    def __init__(self, rows: EncodedRows, sample: core.Sample) -> None:
        self._rows, self._sample, self._design = rows, sample, rows.design
        self._is_weighted = rows.is_weighted and not rows.reading.counts_copies

    @cached_property
    def _marginals(self) -> list[Marginal]:
        design = self._design
        by_predictor = zip(
            range(design.n_predictors), zip(*design.levels, strict=True), strict=False
        )
        return [
            Marginal.of(design.summaries[j], levels, is_weighted=self._is_weighted)
            for j, levels in by_predictor
        ]

    def user_curve(self, term: int, fitted: "CurveArrays") -> tuple[int, Curve]:
        """The position of the term's predictor or pair among the variables, and its curve."""
        design, own = self._design, self._design.terms[term]
        if own.is_pair:
            return design.variable_columns.index(tuple(map(int, own.columns))), own.basis.curve(
                fitted
            )
        return int(own.columns[0]), design.with_imputation(own.columns[0], own.basis.curve(fitted))

    def _function(self, j: int, level: Level, curve: Curve) -> Transformation:
        design, names = self._design, self._design.header.names
        if not isinstance(curve, Surface):
            return Transformation(names[j], level, [curve], self._marginals[j])
        a, b = design.variable_columns[j]
        return Interaction.of((names[a], names[b]), curve, design.pairs[a, b].table)

    def transformations(
        self,
        levels: Sequence[Level],
        variables: Sequence[solve.Variable],
        c: np.ndarray,
        whole: np.ndarray | None = None,
    ) -> list[Transformation]:
        """One per predictor and pair, from coefficients that are already standardised.

        `whole` has those of the sum over all components, if these are one of several.
        """
        terms = [variable.term for variable in variables]
        (exported,) = self._rows.curves(self._sample, terms, c, whole).export()
        curves = map(self.user_curve, terms, exported)
        return [
            self._function(j, level, curve)
            for level, (j, curve) in zip(levels, curves, strict=True)
        ]

    def of_role(self, role: str, c: np.ndarray) -> list[Transformation]:
        """The transformation of a column that is no predictor, for each column of c."""
        design = self._design
        term, level, summary = (
            design.role_variables[role].term,
            design.role_levels[role],
            design.summaries[role],
        )
        basis, marginal = (
            design.terms[term].basis,
            Marginal.of(summary, [level], is_weighted=self._is_weighted),
        )
        exported = self._rows.curves(self._sample, [term], c).export()
        return [
            Transformation(summary.name, level, [basis.curve(own)], marginal) for (own,) in exported
        ]

    def lines(self) -> list[Transformation]:
        """Each predictor as a rising line, or as 0 if it has no order, for `split_sum`.

        The level is that of a sum over the components, which has one only if they all agree on it,
        and on any direction.
        """

        def is_shared(levels: Sequence[Level]) -> bool:
            may_turn = len(levels) > 1 and levels[0].chooses_direction
            return len(set(levels)) == 1 and not may_turn

        design, zeros = self._design, np.zeros(self._sample.offsets[-1])
        c = solve.describe(self._sample, design.variables[0], zeros, zeros).transformations
        lines = self.transformations(design.levels[0], design.variables[0], c)
        return [
            line if is_shared(levels) else replace(line, level=None)
            for line, levels in zip(lines, zip(*design.levels, strict=True), strict=True)
        ]


def split_sum(
    line: Transformation, curves: Sequence[Curve], spread: float
) -> tuple[float, Transformation]:
    """A sum of curves with this standard deviation, as a weight and a standardised transformation.

    The weight is negative if the sum runs against the predictor's line. A sum that vanishes leaves
    the line itself, with weight 0.
    """
    if spread < 1e-13:
        return 0.0, line
    total = replace(line, curves=add_curves(curves))
    points, counts = line.marginal.column(line.name), line.marginal.counts
    along = line.on(points)
    along -= np.average(along, weights=counts) if len(along) else 0.0
    weight = (
        -spread if (along * (1 if counts is None else counts)) @ total.on(points) < 0 else spread
    )
    return weight, total.scaled(1 / weight)
