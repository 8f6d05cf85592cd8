"""Chooses pairs of predictors, boosts their surfaces, and purifies them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nostra._core import boost, likelihood, solve
from nostra.design.design import pair_name
from nostra.design.rows import Block, Fold
from nostra.model.interaction import Interaction
from nostra.objectives.boosting.axes import PairAxis
from nostra.objectives.boosting.directions import keep_directions
from nostra.objectives.pair_component import PairComponent
from nostra.objectives.solution import Solution
from nostra.scaling.curves import Axis, Surface, add_curves, curve_on
from nostra.scaling.joint import Joint

Pair = tuple[int, int]

# Of more predictors than this, only the strongest are searched: the pairs grow with the square.
_MOST_SEARCHED = 80

# Keeping a direction spoils purity a little, and purifying spoils the direction. They take turns.
_TURNS = 12

# The standard deviation of the normal prior, around 1, on each of `_refit_factors`.
_FACTOR_SPREAD = 0.25


class PairRequest(NamedTuple):
    """Either these pairs, or at most so many that the data choose."""

    stated: Sequence[Pair] = ()
    most: int | None = None


class Start(NamedTuple):
    """An additive model as the core's booster of pairs sees it."""

    family: likelihood.Family
    y: np.ndarray
    thresholds: np.ndarray
    scores: Callable[[int], np.ndarray]  # of a fold's model: rows by boosted outputs
    offset: np.ndarray | float = 0.0  # the part of those that is no term


class FoundPairs(NamedTuple):
    component: PairComponent
    block: Block  # the training rows
    held_out: np.ndarray  # each row's scores from the folds that held it out, by boosted output
    loss: float  # the mean of half the held-out deviance
    sweeps: int


def find_pairs(
    additive: Solution,
    block: Block,
    folds: list[Fold],
    start: Start,
    request: PairRequest,
    detail: boost.Detail,
    report: Callable[[], object],
) -> FoundPairs | None:
    """The pairs that add to the additive model, if any do."""
    design, spreads = additive.design, additive.spreads()
    mains = [_own_curves(additive, output) for output in range(spreads.shape[1])]
    if request.stated:
        used = sorted({j for pair in request.stated for j in pair})
    else:
        used = sorted(np.argsort(-spreads.max(axis=1), kind="stable")[:_MOST_SEARCHED].tolist())
    axes = {j: PairAxis.of(design, j, mains[-1][j]) for j in used}
    taken = set(design.header.names)
    candidates = list(request.stated) or [
        (a, b)
        for a, b in combinations([j for j in used if axes[j].size > 1], 2)
        if pair_name(design.header.names[a], design.header.names[b]) not in taken
    ]
    if not candidates:
        return None
    held_out = [fold.held_out_weights(block) for fold in folds]
    found = boost.boost_pairs(
        start.family,
        start.y,
        start.thresholds,
        [
            own.to_core(block.dataset.columns[j], block.weights, mains[spreads[j].argmax()][j])
            for j, own in axes.items()
        ],
        [
            boost.PairFold(fold.training_weights(block), held_out[k], start.scores(k))
            for k, fold in enumerate(folds)
        ],
        [(used.index(a), used.index(b)) for a, b in candidates],
        request.most,
        detail,
        report,
    )
    if not found.pairs:
        return None
    weights = np.sum(held_out, axis=0)
    per_weight = 1 / np.where(weights > 0, weights, np.inf)[:, None]
    base = per_weight * sum(own[:, None] * start.scores(k) for k, own in enumerate(held_out))
    parts = [base - start.offset, *(per_weight * own for own in found.parts)]
    stretch, *factors = _refit_factors(start, weights, base, parts)
    # With several outputs, a model holds log odds against the first class.
    tables = {
        (used[a], used[b]): factor * (np.array(own) - (own[0] if len(own) > 1 else 0))
        for (a, b), own, factor in zip(found.pairs, found.tables, factors, strict=True)
    }
    purifier = _Purifier.of(additive, block, axes, list(tables))
    component = purifier.component(tables, mains, stretch)
    scores = np.where(weights[:, None] > 0, base + per_weight * found.held_out, np.nan)
    return FoundPairs(component, block, scores, found.loss / weights.sum(), found.sweeps)


def _refit_factors(
    start: Start, weights: np.ndarray, base: np.ndarray, parts: list[np.ndarray]
) -> np.ndarray:
    """A factor on the main effects and on each pair, by one Newton step on the held-out rows.

    All pairs stop together, which is too soon for some. And once pairs explain some of the noise,
    the log odds of the main effects should spread further.
    """
    scores = base + sum(parts[1:])
    _, residuals, curvatures = boost.linearise(start.family, start.y, scores, start.thresholds)
    residuals, curvatures = weights[:, None] * residuals, weights[:, None] * curvatures
    columns = np.array(parts)
    columns -= (columns * curvatures).sum(axis=1, keepdims=True) / curvatures.sum(0).clip(1e-300)
    pulls = np.einsum("prk,rk->pr", columns, residuals)
    columns = (columns * np.sqrt(curvatures)).reshape(len(parts), -1)
    # The diagonal understates the curvature of several classes, whose odds move against each other.
    products = columns @ columns.T * (1.5 if scores.shape[1] > 1 else 1)
    # The variance of a pull over its curvature: 1 for a true likelihood, and else the dispersion.
    noise = (pulls**2) @ (1 / np.where(weights > 0, weights, np.inf))
    noise = noise / products.diagonal().clip(1e-300)
    products += np.diag(noise / _FACTOR_SPREAD**2)
    step = np.linalg.lstsq(products, pulls.sum(axis=1), rcond=1e-12)[0]
    return 1 + step.clip(-2 * _FACTOR_SPREAD, 2 * _FACTOR_SPREAD)


def _own_curves(additive: Solution, output: int) -> list[Axis]:
    return [curve for _, curve in additive.user_curves(output) if isinstance(curve, Axis)]


@dataclass(frozen=True, eq=False)
class _Purifier:
    additive: Solution
    block: Block
    axes: dict[int, PairAxis]
    joints: dict[Pair, Joint]

    @classmethod
    def of(
        cls, additive: Solution, block: Block, axes: dict[int, PairAxis], pairs: list[Pair]
    ) -> "_Purifier":
        joints, columns = {}, block.dataset.columns
        for a, b in pairs:
            like = Surface((axes[a].curve, axes[b].curve), np.zeros((axes[a].size, axes[b].size)))
            joints[a, b] = Joint.of(like, [columns[a], columns[b]], block.weights)
        return cls(additive, block, axes, joints)

    def component(
        self, tables: dict[Pair, np.ndarray], mains: list[list[Axis]], stretch: float
    ) -> PairComponent:
        """From the boosted tables, whose first axis is the output. The main effects grow
        by the factor `stretch`."""
        names, axes = self.additive.design.header.names, self.axes
        paired = {j for pair in tables for j in pair}
        moved = {j: np.zeros((len(mains), axes[j].size)) for j in paired}
        for pair, outputs in tables.items():
            for side in (side for side, j in enumerate(pair) if axes[j].is_cyclic):
                ends, by_place = [axes[pair[side]].apart, -1], np.moveaxis(outputs, side + 1, 0)
                by_place[ends] = by_place[ends].mean(axis=0)
        self._purify(tables, moved)
        monotone = [j for j in sorted(paired) if axes[j].level.shape == solve.Shape.monotone]
        # A monotone main effect becomes straight between the places, as the surfaces are.
        own = {j: np.array([axes[j].values_of(curves[j]) for curves in mains]) for j in monotone}
        for j in monotone:
            moved[j] += stretch * own[j]
        directions = [self._directions(own, output) for output in range(len(mains))]
        for turn in range(_TURNS if monotone else 0):
            if turn:
                self._purify(tables, moved)
            for output, signs in enumerate(directions):
                keep_directions(
                    {pair: outputs[output] for pair, outputs in tables.items()},
                    {pair: joint.counts for pair, joint in self.joints.items()},
                    {j: moved[j][output] for j in monotone},
                    signs,
                )
        changes = {j: [self._centred(j, values) for values in moved[j]] for j in sorted(moved)}
        for j in range(len(names)):  # a monotone main effect was moved whole, so it is taken off
            old = [curves[j].scaled(-1 if j in monotone else stretch - 1) for curves in mains]
            parts = [old, changes[j]] if j in changes else [old]
            sums = (add_curves(own)[0] for own in zip(*parts, strict=True))
            changes[j] = [curve for curve in sums if isinstance(curve, Axis)]
        pairs = {}
        for (a, b), outputs in tables.items():
            counts, sides = self.joints[a, b].counts, (axes[a].curve, axes[b].curve)
            pairs[a, b] = [
                Interaction.of(
                    (names[a], names[b]),
                    Surface(sides, table - np.average(table, weights=counts)),
                    counts,
                )
                for table in outputs
            ]
        return PairComponent(changes, pairs)

    def _purify(self, tables: dict[Pair, np.ndarray], moved: dict[int, np.ndarray]) -> None:
        for pair, outputs in tables.items():
            functions = [self.axes[j].functions for j in pair]
            pure, amounts = self.joints[pair].purified(
                outputs.reshape(len(outputs), -1).T, functions
            )
            outputs[:] = pure.T.reshape(outputs.shape)
            sides = np.split(amounts, [functions[0].shape[1]])
            for j, own, side in zip(pair, functions, sides, strict=True):
                moved[j] += (own @ side).T

    def _directions(self, mains: dict[int, np.ndarray], output: int) -> dict[int, tuple[int, int]]:
        """A direction that was left to the fit stays as the additive model found it."""
        directions = {}
        for j, values in mains.items():
            axis = self.axes[j]
            falls = axis.level.direction == "decreasing"
            if axis.level.chooses_direction:
                falls = values[output, -1] < values[output, axis.apart]
            directions[j] = (-1 if falls else 1, axis.apart)
        return directions

    def _centred(self, predictor: int, values: np.ndarray) -> Axis:
        axis, column = self.axes[predictor], self.block.dataset.columns[predictor]
        mean = np.average(curve_on(axis.curve_through(values), column), weights=self.block.weights)
        return axis.curve_through(values - mean)
