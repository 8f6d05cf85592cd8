"""Bags of fitted members, and the one model that each adds up to."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from nostra.design.memory import MemoryRows
from nostra.fitting.averaging import ModelSum
from nostra.fitting.grids import Grids, bands_of
from nostra.fitting.recipe import Recipe
from nostra.fitting.resampling import Draw, OutOfBag
from nostra.model.additive import FittedTerm
from nostra.model.interaction import Interaction
from nostra.model.transformation import Transformation
from nostra.model.unseen import IGNORE
from nostra.objectives.likelihood import Likelihood, LikelihoodSolution
from nostra.objectives.objective import Objective
from nostra.objectives.shrinkage import inverse
from nostra.objectives.squared_error import SquaredError, has_numeric_response
from nostra.scaling.curves import Curve

# A sample that barely determines its model can predict the other rows absurdly, and one such model
# ruins an average. A member is wild if its scores spread this many times as far as they should.
_WILD = 2.0


class Member(NamedTuple):
    """One resample's model. In each output, its score is `offsets` plus the curves."""

    draw: Draw
    curves: list[list[tuple[int, Curve]]]  # per output, with the predictor of each
    pairs: dict[tuple[int, int], list[Interaction]]  # those that it chose, per output
    response: Transformation
    offsets: np.ndarray
    scores: np.ndarray  # rows by outputs
    spread: float  # of the scores
    on_grids: np.ndarray  # outputs by grid points
    converged: bool
    free_df: int


def spread_of(values: np.ndarray, weights: np.ndarray | None) -> float:
    """The standard deviation, or the largest of those of several columns."""
    centred = values - np.average(values, axis=0, weights=weights)
    return float(np.average(centred**2, axis=0, weights=weights).max() ** 0.5)


class Bag(ABC):
    wild: float  # the spread beyond which a member is drawn again

    def __init__(self, rows: MemoryRows, lines: list[Transformation], grids: Grids, outputs: int):
        self._rows, self._lines, self._grids = rows, lines, grids
        self._sums = [ModelSum(rows) for _ in range(outputs)]
        self._out_of_bag = [OutOfBag(rows.dataset) for _ in range(outputs)]
        self._on_grids: list[np.ndarray] = []

    def add(self, member: Member) -> None:
        for k, (total, out_of_bag) in enumerate(zip(self._sums, self._out_of_bag, strict=True)):
            total.add(float(member.offsets[k]), member.curves[k], member.response)
            total.add_pairs({columns: own[k] for columns, own in member.pairs.items()})
            out_of_bag.add(member.draw, member.scores[:, k])
        self._on_grids.append(member.on_grids)

    @abstractmethod
    def attributes(self) -> dict[str, Any]:
        """The estimator's fitted attributes, `model_` among them."""

    def _bands(self, output: int, means: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        """For each term, the members' spread about the average's transformation."""
        weights, of_pairs = np.split(np.where(weights == 0, 1, weights), [len(means)])
        terms = np.array(self._on_grids)[:, output] - self._grids.repeat(means)
        tables = zip(self._sums[output].tables_of_pairs(), of_pairs, strict=True)
        return [
            *self._grids.split(bands_of(terms / self._grids.repeat(weights), 0.95)),
            *(bands_of(own / weight, 0.95) for own, weight in tables),
        ]


class _LeastSquaresBag(Bag):
    def __init__(self, recipe: Recipe, rows: MemoryRows, lines: list[Transformation], grids: Grids):
        super().__init__(rows, lines, grids, 1)
        self.wild = _WILD  # a transformed response has variance 1
        if has_numeric_response(rows.design):
            self.wild *= spread_of(rows.dataset.columns["y"].as_numbers().values, rows.weights)

    def attributes(self) -> dict[str, Any]:
        (total,), (out_of_bag,) = self._sums, self._out_of_bag
        model, center, unit, term_means = total.average(self._lines)
        scores = model.intercept + model.unit * (out_of_bag.averages()[:, None] - center) / unit
        actual, predicted = model.comparable(self._rows.dataset.columns["y"], scores, IGNORE)
        error = out_of_bag.mean((actual - predicted) ** 2)
        variance = out_of_bag.mean((actual - out_of_bag.mean(actual)) ** 2)
        weights = unit * np.where(model.sizes == 0, 1, model.sizes)
        return {
            "model_": model,
            "spread_": self._bands(0, term_means, weights),
            "oob_error_": error,
            "oob_score_": 1 - error / variance if variance else np.nan,
        }


class _LikelihoodBag(Bag):
    """Terms are averaged on the scale of the link. The constants are then fitted to all the rows,
    since the link of a mean is not the mean of the links."""

    def __init__(self, recipe: Recipe, rows: MemoryRows, lines: list[Transformation], grids: Grids):
        self._whole = whole = cast(LikelihoodSolution, recipe.solve(rows))
        super().__init__(rows, lines, grids, len(whole.intercept))
        self._seen = whole.outcome.observe(rows.block, rows.weights)
        spread = spread_of(whole.term_sums(rows.block), rows.weights)
        self.wild = _WILD * whole.unit * (1 + spread)

    def attributes(self) -> dict[str, Any]:
        whole, outcome, unit = self._whole, self._whole.outcome, self._whole.unit
        terms, means, sums = zip(*(t.terms(self._lines, unit) for t in self._sums), strict=True)
        constants, loss = self._refitted(np.column_stack(sums))
        held_out = np.column_stack([own.averages() for own in self._out_of_bag])
        held_out = (held_out - np.average(held_out, 0, self._rows.weights)) / unit
        error = self._out_of_bag[0].mean(self._losses(held_out, constants))
        null = self._out_of_bag[0].mean(self._losses(0 * held_out, self._refitted(0 * held_out)[0]))
        deviance, like = 2 * unit**2 * loss, whole.model()
        explained = 1 - deviance / whole.attributes["null_deviance_"]
        model = replace(
            like,
            intercept=outcome.intercept(constants),
            terms=list(map(_joined, zip(*terms, strict=True))),
            link=outcome.link(constants),
            diagnostics=replace(like.diagnostics, r2=np.full(len(terms), explained), components=[]),
        )
        bands = [self._bands(k, own, unit * model.weights[:, k]) for k, own in enumerate(means)]
        return {
            "model_": model,
            "spread_": list(map(np.array, zip(*bands, strict=True)))
            if len(bands) > 1
            else bands[0],
            "oob_error_": error,
            "oob_score_": 1 - error / null if null else np.nan,
            "deviance_": deviance,
            "null_deviance_": whole.attributes["null_deviance_"],
        }

    def _scores(self, sums: np.ndarray, constants: np.ndarray) -> np.ndarray:
        outputs, offset = self._whole.maximum.coefficients.shape[1], self._seen.offset
        return sums[:, -outputs:] + constants[:outputs] + (0 if offset is None else offset[:, None])

    def _losses(self, sums: np.ndarray, constants: np.ndarray) -> np.ndarray:
        scorer = self._whole.scorer._replace(constants=constants)
        return scorer.losses(self._seen.y, self._scores(sums, constants))

    def _refitted(self, sums: np.ndarray) -> tuple[np.ndarray, float]:
        """The best constants beside these sums of terms, by Newton's steps, and the loss."""
        constants = self._whole.maximum.constants
        weights = np.ones(len(sums)) if self._seen.weights is None else self._seen.weights
        least, best, step = np.inf, constants, 0 * constants
        hessian = np.zeros((len(constants), len(constants)))
        for _ in range(100):
            scorer = self._whole.scorer._replace(constants=best + step)
            rows = scorer.derivatives(
                self._seen.y, self._scores(sums, best + step), with_hessian=True
            )
            loss, gradient, hessian[np.tril_indices(len(step))] = (weights @ own for own in rows)
            if loss < least:
                least, best = float(loss), best + step
                step = -inverse(hessian + np.tril(hessian, -1).T) @ gradient
            else:
                step /= 2
            if np.abs(step).max() < 1e-7:
                break
        return best, least


def _joined(outputs: tuple[FittedTerm, ...]) -> FittedTerm:
    functions = [term.transformations[0] for term in outputs]
    return FittedTerm(outputs[0].columns, functions, np.concatenate([t.weights for t in outputs]))


BAGS: dict[type[Objective], type[_LeastSquaresBag | _LikelihoodBag]] = {
    SquaredError: _LeastSquaresBag,
    Likelihood: _LikelihoodBag,
}
