"""The fitted model that every supervised estimator yields. It alone predicts."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nostra._core import design as core
from nostra.data.columns import Column
from nostra.data.table import Header, Table
from nostra.levels.level import Level
from nostra.model.diagnostics import FittedComponent
from nostra.model.interaction import ByPair, Interaction
from nostra.model.links import Link
from nostra.model.noise import Noise
from nostra.model.transformation import Quantifications, Transformation, apply
from nostra.model.unseen import Policy
from nostra.scaling.curves import plain_pieces

# For so few rows, handing each curve to the core takes longer than evaluating it.
_FEW_ROWS = 1000


@dataclass(frozen=True, eq=False, slots=True)
class FittedTerm:
    """One summand of the scores: in each output, a weight times a transformation of some columns.

    The transformations have mean 0 and variance 1. There is one that all the outputs share or, for
    a multiple nominal variable, one for each. Those of two columns are `Interaction`s.
    """

    columns: tuple[int, ...]
    transformations: list[Transformation]
    weights: np.ndarray  # one per output

    @property
    def name(self) -> Hashable:
        return self.transformations[0].name

    @property
    def level(self) -> Level | None:
        return self.transformations[0].level

    @property
    def shown(self) -> Transformation | Quantifications:
        """What users see as the term's transformation."""
        own = self.transformations
        return own[0] if len(own) == 1 else Quantifications(own)

    def transformation(self, output: int) -> Transformation:
        return self.transformations[output if len(self.transformations) > 1 else 0]

    @property
    def is_pair(self) -> bool:
        return len(self.columns) == 2

    def columns_in(self, table: Table) -> list[Column]:
        return [table.columns[j] for j in self.columns]


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """What is known of how the model fitted its training rows."""

    n_samples: float
    is_weighted: bool
    r2: np.ndarray  # per output
    response_df: int = 1  # the free parameters of the response's transformation
    components: list[FittedComponent] = field(default_factory=list)  # if the terms are their sum
    has_exposure: bool = False


@dataclass(frozen=True, eq=False)
class AdditiveModel:
    """prediction = link(scores), where scores = intercept + unit * the sum of the terms.

    There is a term for each column, in their order, and then one for each pair.
    `intercept`, `unit` and `response` have an entry per output. The response's transformation is
    what the sum of the terms was fitted to.
    """

    header: Header
    intercept: np.ndarray
    unit: np.ndarray
    terms: list[FittedTerm]
    link: Link
    response: list[Transformation]
    diagnostics: Diagnostics
    noise: Noise | None = None  # known only from held-out rows
    # Likewise. Per column: outputs by (lower, upper, standard error) by the points of its full
    # grid.
    bands: list[np.ndarray] = field(default_factory=list)

    @property
    def n_outputs(self) -> int:
        return len(self.intercept)

    @property
    def additive(self) -> "AdditiveModel":
        """What every kind of fitted model offers: its terms, with what is known of their fit."""
        return self

    @cached_property
    def weights(self) -> np.ndarray:
        """Terms by outputs."""
        return np.array([term.weights for term in self.terms])

    @cached_property
    def sizes(self) -> np.ndarray:
        """A number per term: its weight or, with several outputs, the length of its weights."""
        return self.weights[:, 0] if self.n_outputs == 1 else np.linalg.norm(self.weights, axis=1)

    @cached_property
    def term_header(self) -> Header:
        return Header([term.name for term in self.terms], self.header.named)

    @property
    def column_terms(self) -> list[FittedTerm]:
        return self.terms[: len(self.header.names)]

    @property
    def interactions(self) -> ByPair:
        """Each pair's part of the scores."""
        pairs = {
            term.columns: [own for own in outputs if isinstance(own, Interaction)]
            for term, *outputs in zip(self.terms, *self.contributions, strict=True)
            if term.is_pair
        }
        return ByPair(self.header, pairs)

    @cached_property
    def contributions(self) -> list[list[Transformation]]:
        """Outputs by terms, on the scale of the scores."""
        marginals = [term.transformations[0].marginal for term in self.terms]
        return [
            [
                term.transformation(d)
                .scaled(term.weights[d] * unit)
                .knowing([marginals[j] for j in term.columns])
                for term in self.terms
            ]
            for d, unit in enumerate(self.unit.tolist())
        ]

    @cached_property
    def _on_numbers(self) -> core.Curves | None:
        """The whole model in the core, if each term is one plain curve of its own column."""
        arrays = [[plain_pieces(own.curves) for own in terms] for terms in self.contributions]
        is_plain = not any(
            term.is_pair or (term.level and term.level.special) for term in self.terms
        )
        if not is_plain or any(own is None for terms in arrays for own in terms):
            return None
        return core.Curves.of([list(filter(None, terms)) for terms in arrays])

    def predict(self, table: Table, policy: Policy) -> np.ndarray:
        return self.link.predict(self.scores(table, policy))

    def scores(self, table: Table, policy: Policy) -> np.ndarray:
        """Rows by outputs."""
        matrix = table.matrix if table.n_rows <= _FEW_ROWS else None
        if matrix is not None and self._on_numbers is not None and not np.isnan(matrix).any():
            scores = self._on_numbers.sums([matrix])
        elif self.n_outputs == 1:
            scores = self._apply(self.contributions, [0] * len(self.terms), 1, table, policy)
        else:  # a shared transformation is evaluated once
            loadings = [
                np.diag(t.weights) if len(t.transformations) > 1 else t.weights for t in self.terms
            ]
            scores = self.transformed(table, policy) @ (np.vstack(loadings) * self.unit)
        scores += self.intercept
        return scores

    def transformed(self, table: Table, policy: Policy) -> np.ndarray:
        """A column for each transformation of each term."""
        own = [
            (t, t.argument(term.columns_in(table)))
            for term in self.terms
            for t in term.transformations
        ]
        return apply([(*pair, k) for k, pair in enumerate(own)], table.n_rows, len(own), policy)

    def term_scores(self, table: Table, policy: Policy) -> np.ndarray:
        """Each term's part of the scores: the terms of the first output, then those of the next."""
        count = self.n_outputs * len(self.terms)
        return self._apply(self.contributions, range(count), count, table, policy)

    def component_scores(self, table: Table, policy: Policy) -> np.ndarray:
        """Rows by components: each one's part of the score."""
        layers = [
            [t.scaled(w * self.unit[0]) for t, w in zip(c.transformations, c.coef_, strict=True)]
            for c in self.diagnostics.components
        ]
        places = [m for m, layer in enumerate(layers) for _ in layer]
        return self._apply(layers, places, len(layers), table, policy)

    def _apply(
        self,
        layers: Sequence[Sequence[Transformation]],
        places: Sequence[int],
        width: int,
        table: Table,
        policy: Policy,
    ) -> np.ndarray:
        """Add each layer's transformations to the given columns of the result.

        A layer has one for each term, or only for those of one column.
        """
        columns = [term.columns_in(table) for term in self.terms]
        functions = (pair for layer in layers for pair in zip(layer, columns, strict=False))
        items = [
            (own, own.argument(inputs), place)
            for (own, inputs), place in zip(functions, places, strict=True)
        ]
        return apply(items, table.n_rows, width, policy)

    def comparable(
        self, y: Column, scores: np.ndarray, policy: Policy
    ) -> tuple[np.ndarray, np.ndarray]:
        """Actual and predicted numbers: in y's units or, for labels, as quantifications."""
        if self.link.predicts_labels:
            return apply([(self.response[0], y, 0)], len(y), 1, policy)[:, 0], scores[:, 0]
        return y.as_numbers().values, self.link.predict(scores)
