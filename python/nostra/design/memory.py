"""Rows in memory, as a source and encoded. Only these can be resampled."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from nostra._core import design as core
from nostra._core.solve import MOST_DIRECT
from nostra.data.columns import Numbers
from nostra.data.summary import Summary
from nostra.design.dataset import Dataset, Reading
from nostra.design.design import Design
from nostra.design.encoder import ColumnKey, Encoder
from nostra.design.folds import Split, is_partition, make_splits
from nostra.design.rows import Block, EncodedRows, Fold, Result, Working, other_folds
from nostra.design.source import Source
from nostra.runtime.memory import check_memory

# Beyond this many coefficients, cross-products are kept only where the rows are not at hand.
MOST_CROSS_PRODUCTS = 4096

# Kept rows take about this many bytes for each unit of their bases' `row_cost`.
_BYTES_PER_COST = 3
_ADVICE = "Use fewer rows, or bin the finest predictors."


@dataclass(frozen=True, eq=False)
class MemoryRows(EncodedRows):
    """Every resample is these rows under other weights."""

    design: Design
    block: Block
    is_resample: bool = False

    @property
    def dataset(self) -> Dataset:
        return self.block.dataset

    @property
    def weights(self) -> np.ndarray | None:
        return self.block.weights

    @property
    def reading(self) -> Reading:
        return self.dataset.reading

    @property
    def is_weighted(self) -> bool:
        return self.dataset.weights is not None

    def reweighted(self, weights: np.ndarray) -> "MemoryRows":
        return MemoryRows(self.design, self.block.reweighted(weights), is_resample=True)

    def with_array(self, term: int, values: np.ndarray) -> "MemoryRows":
        """The same rows with other values in one term."""
        arrays = list(self.block.arrays)
        arrays[term] = values
        block = Block.of(self.dataset, self.design.encoder, arrays, self.block.layout)
        return replace(self, block=block.reweighted(self.weights))

    def with_design(self, design: Design, arrays: list[np.ndarray]) -> "MemoryRows":
        """The same rows under a design that was derived from theirs."""
        block = Block.of(self.dataset, design.encoder, arrays).reweighted(self.weights)
        return replace(self, design=design, block=block)

    def subset(self, predictors: Sequence[int]) -> "MemoryRows":
        design, kept = self.design.subset(predictors)
        return self.with_design(design, [self.block.arrays[k] for k in kept])

    def repeated(self) -> "MemoryRows":
        """The rows with their frequency weights written out as copies."""
        dataset, rows = self.dataset.repeated()
        arrays = [array[rows] for array in self.block.arrays]
        return MemoryRows(self.design, Block.of(dataset, self.design.encoder, arrays))

    def keeps_rows(self, n_rows: int, *, exact: bool) -> bool:
        """Whether sweeping the rows is cheaper than sweeping the cross-products."""
        size, row_work = self.block.layout.size, n_rows * self.design.row_cost
        if exact and size <= MOST_DIRECT:
            return False
        if size <= MOST_CROSS_PRODUCTS and size**2 <= row_work:
            return False
        check_memory(_BYTES_PER_COST * row_work, "This fit", _ADVICE)
        return True

    def sample(self, *, exact: bool) -> core.Sample:
        encoded = self._within(self.weights) if self.is_resample else self.block.encoded
        return encoded.sample(self.weights, self.keeps_rows(self.dataset.n_rows, exact=exact))

    def samples_under(self, weigh: Callable[[Block], list[np.ndarray]]) -> list[core.Sample]:
        blocks = map(self.block.reweighted, weigh(self.block))
        return [replace(self, block=block).sample(exact=False) for block in blocks]

    def folds(
        self, cv: Any, seed: int, *, own_ranges: bool, exact: bool = False
    ) -> tuple[core.Sample, list[Fold]]:
        n_rows, encoded = self.dataset.n_rows, self.block.encoded
        splits = list(
            make_splits(cv, seed, self.dataset, self.weights if self.is_resample else None)
        )
        weights = [partial(_weights_of, split.test) for split in splits]
        shares_bases = not (own_ranges and self.design.follows_range)
        has_tall_folds = not self.keeps_rows(n_rows // len(splits), exact=exact)
        # The folds may all be alive together: as three sets of cross-products each, or as the
        # shared rows with one more copy for those that are held out.
        as_products = 8.0 * (3 * len(splits) + 1) * self.block.layout.size**2
        as_rows = 2.0 * _BYTES_PER_COST * n_rows * self.design.row_cost
        if shares_bases:
            check_memory(as_products if has_tall_folds else as_rows, "Cross-validation", _ADVICE)
        if shares_bases and has_tall_folds and is_partition(splits, n_rows):
            cells = [encoded.cross_products(split.test()) for split in splits]
            return other_folds(self.block.layout, cells, weights)

        def sample(split: Split, side: Callable[[], np.ndarray]) -> core.Sample:
            own, bases = side(), encoded if shares_bases else self._within(split.train())
            return bases.sample(own, self.keeps_rows(int(np.count_nonzero(own)), exact=exact))

        folds = [
            Fold(
                partial(sample, split, split.train),
                partial(sample, split, split.test),
                own,
                partial(_weights_of, split.train),
            )
            for split, own in zip(splits, weights, strict=True)
        ]
        whole = self if own_ranges else replace(self, is_resample=False)  # on the folds' bases
        return whole.sample(exact=exact), folds

    def reduce(
        self, task: Callable[[Block], Result], merge: Callable[[list[Result]], Result]
    ) -> Result:
        return task(self.block)

    def passes(
        self,
        sample: core.Sample,
        prepare: Callable[[Block], Callable[..., Result]],
        merge: Callable[[list[Result]], Result],
    ) -> Callable[..., Result]:
        block = Block.of(self.dataset, self.design.encoder, self.block.arrays, sample.layout)
        return prepare(block.reweighted(self.weights))

    def working_samples(
        self, folds: Sequence[Fold], encoder: Encoder, working: Working
    ) -> tuple[core.Sample, list[tuple[core.Sample, core.Sample]]]:
        block, n_rows = self.block, self.dataset.n_rows
        whole = np.ones(n_rows) if self.weights is None else self.weights
        if not self.keeps_rows(n_rows // len(folds), exact=False):
            sums = (f.training_weights(block) + f.held_out_weights(block) for f in folds)
            tested = sum(fold.held_out_weights(block) for fold in folds)
            if all(np.allclose(own, whole) for own in chain([tested], sums)):
                return super().working_samples(folds, encoder, working)
        arrays, factors = working(block)
        encoded = Block.of(self.dataset, encoder, arrays).encoded

        def sample(weights: np.ndarray) -> core.Sample:
            count = int(np.count_nonzero(weights))
            return encoded.sample(weights * factors, self.keeps_rows(count, exact=False))

        return sample(whole), [
            (sample(f.training_weights(block)), sample(f.held_out_weights(block))) for f in folds
        ]

    def only_block(self) -> Block:
        return self.block

    def curves(
        self,
        sample: core.Sample,
        terms: Sequence[int],
        c: np.ndarray,
        whole: np.ndarray | None = None,
    ) -> core.Curves:
        return core.Curves(sample, terms, c, self.block.arrays, self.weights, whole)

    def factor(self, sample: core.Sample, terms: list[int], c: np.ndarray) -> np.ndarray | None:
        n_rows = self.dataset.n_rows
        if len(terms) < n_rows:
            return None
        starts = np.zeros(len(self.block.arrays), dtype=int)
        starts[terms] = n_rows * np.arange(len(terms))
        values = self.curves(sample, terms, c).on_grids(
            self.block.arrays, starts.tolist(), n_rows * len(terms)
        )
        weights = np.ones(n_rows) if self.weights is None else self.weights
        return (values.reshape(len(terms), n_rows) * np.sqrt(weights / weights.sum())).T

    def _within(self, weights: np.ndarray | None) -> core.Design:
        """The encoded rows, with splines that span only the rows that have weight."""
        encoded = self.block.encoded
        return encoded.restricted(weights) if self.design.follows_range else encoded


def _weights_of(side: Callable[[], np.ndarray], block: Block) -> np.ndarray:
    return side()


class MemorySource(Source[MemoryRows]):
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset.normalised()
        self.header, self.reading = dataset.header, dataset.reading

    def _summarise(
        self, wanted: Mapping[ColumnKey, Sequence[float] | None]
    ) -> dict[ColumnKey, Summary]:
        return self.dataset.summarise(wanted)

    def _numbers(self, key: ColumnKey) -> np.ndarray | None:
        column = self.dataset.given[key]
        is_series = len(self.header.names) == 1  # whose one predictor may well count the rows
        return column.values if isinstance(column, Numbers) and not is_series else None

    def _encoded(self, design: Design) -> MemoryRows:
        return MemoryRows(design, Block.of(self.dataset, design.encoder))
