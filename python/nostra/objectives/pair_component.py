"""The fitted component of the pairs, and how it joins an additive model."""

from dataclasses import dataclass, replace

import numpy as np

from nostra.design.rows import Block
from nostra.model.additive import AdditiveModel, FittedTerm
from nostra.model.diagnostics import Collinearity, FittedComponent
from nostra.model.interaction import Interaction
from nostra.model.transformation import Transformation
from nostra.objectives.transformations import split_sum
from nostra.scaling.curves import Axis, Piecewise, add_curves, curve_on


@dataclass(frozen=True, eq=False)
class PairComponent:
    """Pure surfaces, and the changes that they brought to the main effects. All have mean 0.

    Each list has an entry per output of the model, on the scale of a solution's coefficients.
    """

    changes: dict[int, list[Axis]]  # by predictor
    pairs: dict[tuple[int, int], list[Interaction]]

    def sums(self, block: Block) -> np.ndarray:
        """Rows by outputs."""
        count = len(next(iter(self.pairs.values())))
        columns, sums = block.dataset.columns, np.zeros((block.dataset.n_rows, count))
        for j, curves in self.changes.items():
            sums += np.column_stack([curve_on(own, columns[j]) for own in curves])
        for (a, b), outputs in self.pairs.items():
            places = outputs[0].argument([columns[a], columns[b]])
            sums += np.column_stack([own.on(places) for own in outputs])
        return sums

    def join(
        self, model: AdditiveModel, block: Block, lines: list[Transformation], loss: float
    ) -> AdditiveModel:
        """The additive model with this component, which leaves this share of the null loss."""
        terms, diagnostics = list(model.terms), model.diagnostics
        for j, changes in self.changes.items():
            term, column = terms[j], block.dataset.columns[j]
            parts = []
            for output, change in enumerate(changes):
                own = term.transformation(output).scaled(term.weights[output])
                spread = _spread(own.on(column) + curve_on(change, column), block)
                is_paired = any(j in pair for pair in self.pairs)
                line = _unless_bent(lines[j], own) if is_paired else lines[j]
                parts.append(split_sum(line, [*own.curves, change], spread))
            terms[j] = _term((j,), parts)
        for pair, outputs in self.pairs.items():
            places = outputs[0].argument([block.dataset.columns[j] for j in pair])
            terms.append(_term(pair, [_split(own, own.on(places), block) for own in outputs]))
        joined = replace(model, terms=terms)
        components = diagnostics.components and [
            *diagnostics.components,
            self._described(joined, block, loss),
        ]
        r2 = np.full(model.n_outputs, 1 - loss)
        return replace(joined, diagnostics=replace(diagnostics, r2=r2, components=components))

    def _described(self, joined: AdditiveModel, block: Block, loss: float) -> FittedComponent:
        """The component's tables. Its terms are correlated with its own sum."""
        parts, values = [], np.zeros((len(joined.terms), block.dataset.n_rows))
        for k, term in enumerate(joined.terms):
            own = term.transformation(0)
            on_rows = own.on(own.argument([block.dataset.columns[j] for j in term.columns]))
            part = float(term.weights[0]), own
            if k in self.changes:
                change = replace(own, level=None, curves=add_curves(self.changes[k][:1]))
                on_rows = change.on(block.dataset.columns[k])
                part = _split(change, on_rows, block)
                on_rows /= part[0] or 1
            parts.append(part if term.is_pair or k in self.changes else (0.0, own))
            values[k] = on_rows
        weights = np.array([weight for weight, _ in parts])
        correlations = np.atleast_2d(np.cov(values, aweights=block.weights, bias=True))
        before = joined.diagnostics.components[-1].residual_variance
        # What the component explains is what it takes from the loss, shared as in its own sum.
        shares = correlations @ weights
        explained = max(before - loss, 0) / np.sqrt(before or 1) / (weights @ shares or 1)
        collinearity = Collinearity.of_correlations(correlations)
        df = [np.count_nonzero(np.diff(np.unique(own.on(own.grid()).round(9)))) for _, own in parts]
        return FittedComponent(
            joined.term_header,
            weights,
            [own for _, own in parts],
            np.where(weights != 0, df, 0),
            shares * explained,
            collinearity,
            collinearity,
            before,
            loss,
        )


def _spread(values: np.ndarray, block: Block) -> float:
    return float(np.sqrt(np.average(values**2, weights=block.weights)))


def _split(own: Transformation, values: np.ndarray, block: Block) -> tuple[float, Transformation]:
    spread = _spread(values, block)
    return (spread, own.scaled(1 / spread)) if spread > 1e-13 else (0.0, own.scaled(0.0))


def _term(columns: tuple[int, ...], parts: list[tuple[float, Transformation]]) -> FittedTerm:
    return FittedTerm(columns, [own for _, own in parts], np.array([w for w, _ in parts]))


def _unless_bent(line: Transformation, own: Transformation) -> Transformation:
    """A spline that gains straight pieces is no longer at its level."""
    is_bent = any(isinstance(c, Piecewise) and c.table.shape[1] > 2 for c in own.curves)
    return replace(line, level=None) if is_bent else line
