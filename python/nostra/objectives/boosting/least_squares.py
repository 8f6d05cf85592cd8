"""Boosted least squares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nostra._core import boost, likelihood
from nostra._core import design as core
from nostra.design.rows import Block, EncodedRows, Fold
from nostra.levels.splines import Flexible
from nostra.model.additive import AdditiveModel, FittedTerm
from nostra.model.diagnostics import FittedComponent
from nostra.model.transformation import Transformation
from nostra.objectives.boosting.pairs import FoundPairs, Start
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import FoldFits
from nostra.objectives.squared_error import SquaredErrorSolution, core_schedule
from nostra.scaling.curves import Curve


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostedCurves(SquaredErrorSolution):
    """Its straight curves go on past the training range, so that close predictors still cancel."""

    rises: np.ndarray  # components by predictors; see `Piecewise.continued`

    def user_curves(self, output: int = 0) -> list[tuple[int, Curve]]:
        rises = self.rises.sum(axis=0)
        return [(j, curve.continued(rises[j])) for j, curve in super().user_curves(output)]

    def terms_and_components(self) -> tuple[list[FittedTerm], list[FittedComponent]]:
        components = self._components()
        parts = [list(zip(c.coef_.tolist(), c.transformations, strict=True)) for c in components]
        return self._sum_of_components(parts), components

    def _components(self) -> list[FittedComponent]:
        def continued(own: Transformation, rise: float, weight: float) -> Transformation:
            return replace(own, curves=[own.curves[0].continued(rise / weight)]) if weight else own

        return [
            replace(
                own, transformations=list(map(continued, own.transformations, rises, own.coef_))
            )
            for own, rises in zip(super()._components(), self.rises, strict=True)
        ]


@dataclass(frozen=True, eq=False, kw_only=True)
class BoostedLeastSquares(BoostedCurves):
    folds: list[Fold]
    fold_coefficients: np.ndarray  # a column for each fold's additive model
    pairs: FoundPairs | None = None

    @classmethod
    def fit(
        cls,
        rows: EncodedRows,
        whole: core.Sample,
        folds: list[Fold],
        detail: boost.Detail,
        report: Callable[[], object],
    ) -> Self:
        samples, schedule = [(fold.training(), fold.held_out()) for fold in folds], Schedule()
        boosted = boost.boost(whole, samples, core_schedule(rows.design, schedule), detail, report)
        fit = boosted.fit
        used = used_components(fit.components)
        solution = cls(
            rows=rows,
            sample=whole,
            schedule=schedule,
            variables=rows.design.variables * len(used),
            coefficients=[fit.components[m][:, None] for m in used],
            response=-fit.response[:, None],
            losses=[fit.losses[m] for m in used],
            rises=rises_of(boosted, rows)[used],
            is_regularised=True,
            folds=folds,
            fold_coefficients=boosted.folds,
        )
        solution.attributes.update(cv_error_=boosted.error * solution.unit**2, n_iter_=fit.sweeps)
        return solution

    def fold_fits(self) -> FoldFits:
        scores = None if self.pairs is None else self.intercept + self.unit * self.pairs.held_out
        return FoldFits(self.folds, self.fold_coefficients.T[..., None], scores)

    def start_of_pairs(self, block: Block) -> Start:
        terms = self.design.predictor_terms
        scores = self.rows.curves(self.sample, terms, self.fold_coefficients).sums(block.arrays)
        y = self._response_curves.sums(block.arrays)[:, 0]
        return Start(likelihood.Gaussian(0, 1), y, np.empty(0), lambda k: scores[:, k, None])

    def with_pairs(self, pairs: FoundPairs) -> Self:
        found = {
            "cv_error_": 2 * pairs.loss * self.unit**2,
            "n_iter_": self.attributes["n_iter_"] + pairs.sweeps,
        }
        return replace(
            self, pairs=pairs, further=pairs.component, attributes=self.attributes | found
        )

    def model(self) -> AdditiveModel:
        model = super().model()
        if self.pairs is None:
            return model
        block = self.pairs.block
        loss = np.average(self.row_losses(block), weights=block.weights) / self.unit**2
        return self.pairs.component.join(model, block, self._describer.lines(), float(loss))


def used_components(components: list[np.ndarray]) -> list[int]:
    return [m for m, c in enumerate(components) if np.abs(c).max() > 1e-12] or [0]


def rises_of(boosted: boost.Boosted, rows: EncodedRows) -> np.ndarray:
    """Components by predictors. A level that the user named keeps its own rule beyond the range."""
    return boosted.rises.T * [type(level) is Flexible for level in rows.design.levels[0]]
