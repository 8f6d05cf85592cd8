"""Training rows, encoded for a design: the interface that solvers use, wherever the rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from nostra._core import design as core
from nostra.design.dataset import Dataset, Reading
from nostra.design.design import Design
from nostra.design.encoder import Encoder

Result = TypeVar("Result")

CrossProducts = tuple[np.ndarray, int]  # the sums, and a count of distinct rows


@dataclass(frozen=True, eq=False)
class Block:
    """Encoded rows that are in memory together: a whole table, or one partition of a larger one."""

    dataset: Dataset
    arrays: list[np.ndarray]  # one per term
    layout: core.Layout
    encoded: core.Design  # the arrays with their bases, as the core holds them
    weights: np.ndarray | None  # the dataset's, or those of a resample
    first: int = 0  # the rows, or copies of rows, that come before the block

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        encoder: Encoder,
        arrays: list[np.ndarray] | None = None,
        layout: core.Layout | None = None,
    ) -> Self:
        """Encode the dataset. `arrays` and `layout` spare that work where they are known."""
        arrays, layout = arrays or encoder.arrays(dataset.columns), layout or encoder.layout()
        carried = [k for k, term in enumerate(encoder.terms) if not term.is_predictor]
        return cls(dataset, arrays, layout, core.Design(layout, arrays, carried), dataset.weights)

    def reweighted(self, weights: np.ndarray | None) -> Self:
        return replace(self, weights=weights)


# For a block: an array per term, and a factor on each row's weight.
Working = Callable[[Block], tuple[list[np.ndarray], np.ndarray]]


class Fold(NamedTuple):
    """One fold of a cross-validation. Its samples are built on demand."""

    training: Callable[[], core.Sample]
    held_out: Callable[[], core.Sample]
    held_out_weights: Callable[[Block], np.ndarray]  # for use in `EncodedRows.reduce`
    trained_on: Callable[[Block], np.ndarray] | None = None  # if not on all that is not held out

    @property
    def training_weights(self) -> Callable[[Block], np.ndarray]:
        return self.trained_on or partial(_other_weights, self.held_out_weights)


def _other_weights(held_out: Callable[[Block], np.ndarray], block: Block) -> np.ndarray:
    return (1.0 if block.weights is None else block.weights) - held_out(block)


class EncodedRows(ABC):
    """Training rows, encoded for the chosen terms. Solvers ask it for samples and folds."""

    design: Design

    @property
    @abstractmethod
    def reading(self) -> Reading: ...

    @property
    @abstractmethod
    def is_weighted(self) -> bool:
        """Whether the rows have weights that change the fit."""

    @abstractmethod
    def sample(self, *, exact: bool) -> core.Sample:
        """All the rows. `exact` tells that an unpenalised fit will run to convergence on them."""

    @abstractmethod
    def samples_under(self, weigh: Callable[[Block], list[np.ndarray]]) -> list[core.Sample]:
        """All the rows, under each set of weights that `weigh` finds. It must be picklable."""

    @abstractmethod
    def folds(
        self, cv: Any, seed: int, *, own_ranges: bool, exact: bool = False
    ) -> tuple[core.Sample, list[Fold]]:
        """All the rows, and each fold. With `own_ranges`, a fold's splines span its own rows."""

    @abstractmethod
    def reduce(
        self, task: Callable[[Block], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        """One pass over the rows: run the task on each block, and merge the results in order.

        Both functions may run in other processes, so they must hold nothing that cannot be pickled.
        """

    def passes(
        self,
        sample: core.Sample,
        prepare: Callable[[Block], Callable[..., Result]],
        merge: Callable[[list[Result]], Result],
    ) -> Callable[..., Result]:
        """A function that makes one pass: it merges `prepare(block)(its arguments)` of each block.

        Rows in memory are prepared once, on the bases of the sample. Other rows keep their own, so
        the sample must not be that of a fold with its own ranges.
        """
        return lambda *arguments: self.reduce(partial(_prepared, prepare, arguments), merge)

    def working_samples(
        self, folds: Sequence[Fold], encoder: Encoder, working: Working
    ) -> tuple[core.Sample, list[tuple[core.Sample, core.Sample]]]:
        """All the rows, and both sides of each fold, with other arrays and factors on the weights.

        This takes one pass, and needs folds that partition the rows.
        """
        weights = [fold.held_out_weights for fold in folds]
        cells = self.reduce(partial(_working_products, encoder, working, weights), add_cells)
        whole, sides = other_folds(encoder.layout(), cells, weights)
        return whole, [(own.training(), own.held_out()) for own in sides]

    def only_block(self) -> Block | None:
        """All the rows, if they are in memory together."""
        return None

    @abstractmethod
    def curves(
        self,
        sample: core.Sample,
        terms: Sequence[int],
        c: np.ndarray,
        whole: np.ndarray | None = None,
    ) -> core.Curves:
        """The terms as a model predicts from them, for a column of coefficients per output.

        They run straight across any gap in which they, or the `whole` that they are part of, swing.
        """

    def factor(self, sample: core.Sample, terms: list[int], c: np.ndarray) -> np.ndarray | None:
        """With fewer rows than terms, the scaled term values F; their covariance matrix is F'F."""
        return None


def _working_products(
    encoder: Encoder, working: Working, weights: list[Callable[[Block], np.ndarray]], block: Block
) -> list[CrossProducts]:
    arrays, factors = working(block)
    encoded = Block.of(block.dataset, encoder, arrays).encoded
    return [encoded.cross_products(own(block) * factors) for own in weights]


def add_cells(parts: list[list[CrossProducts]]) -> list[CrossProducts]:
    return [add_products(cell) for cell in zip(*parts, strict=True)]


def _prepared(
    prepare: Callable[[Block], Callable[..., Result]], arguments: tuple[object, ...], block: Block
) -> Result:
    return prepare(block)(*arguments)


def other_folds(
    layout: core.Layout,
    cells: Sequence[CrossProducts],
    weights: Sequence[Callable[[Block], np.ndarray]],
) -> tuple[core.Sample, list[Fold]]:
    """The whole sample and each fold, from the cross-products of each fold's held-out rows.

    A training sample adds the other folds. Subtracting one from the whole would cancel.
    """

    def sample(keep: Callable[[int], bool]) -> core.Sample:
        return layout.sample(*add_products(cell for k, cell in enumerate(cells) if keep(k)))

    folds = [
        Fold(partial(sample, k.__ne__), partial(sample, k.__eq__), own)
        for k, own in enumerate(weights)
    ]
    return sample(lambda _: True), folds


def add_products(parts: Iterable[CrossProducts]) -> CrossProducts:
    sums, distinct_rows = zip(*parts, strict=True)
    return sum(sums[1:], sums[0]), sum(distinct_rows)
