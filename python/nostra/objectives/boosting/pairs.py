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
    # With several outputs, a model holds log odds against the first class.
    tables = {
        (used[a], used[b]): np.array(own) - (own[0] if len(own) > 1 else 0)
        for (a, b), own in zip(found.pairs, found.tables, strict=True)
    }
    component = _Purifier.of(additive, block, axes, list(tables)).component(tables, mains)
    weights = np.sum(held_out, axis=0)
    scores = found.held_out / np.where(weights > 0, weights, np.nan)[:, None]
    return FoundPairs(component, block, scores, found.loss / weights.sum(), found.sweeps)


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

    def component(self, tables: dict[Pair, np.ndarray], mains: list[list[Axis]]) -> PairComponent:
        """From the boosted tables, whose first axis is the output."""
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
            moved[j] += own[j]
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
        for j in monotone:
            parts = zip(changes[j], mains, strict=True)
            sums = (add_curves([new, curves[j].scaled(-1)])[0] for new, curves in parts)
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
