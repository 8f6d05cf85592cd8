"""A Dask frame as a source of rows: one pass for summaries, and one for cross-products."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from numbers import Integral
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from nostra._core import design as core
from nostra.data.summary import Summary
from nostra.data.table import Header, header_of, read_table
from nostra.data.vectors import read_weights
from nostra.design.dataset import Dataset, Reading
from nostra.design.design import Design
from nostra.design.encoder import ColumnKey, Encoder
from nostra.design.folds import Deal
from nostra.design.rows import (
    Block,
    CrossProducts,
    EncodedRows,
    Fold,
    Result,
    add_cells,
    other_folds,
)
from nostra.design.source import Source
from nostra.distributed.decimals import with_decimals_as_numbers
from nostra.distributed.summaries import Survey, merge_surveys, survey_of
from nostra.runtime.threads import threads

# The most that the cross-products of one partition, with those of its folds, may take.
MOST_PRODUCT_BYTES = 2**29

_WEIGHTS = "(sample_weight)"


@dataclass(frozen=True)
class _Reader:
    """Reads a partition as the estimators read a table."""

    header: Header
    roles: dict[str, Hashable]  # the name of the column in each
    weights: Hashable | None
    reading: Reading
    weight_factor: float = 1.0  # brings sampling weights to mean 1

    def __call__(self, partition: pd.DataFrame) -> Dataset | None:
        if len(partition) == 0:
            return None
        table = read_table(partition, self.header)
        roles = {role: partition[name] for role, name in self.roles.items()}
        weights = None if self.weights is None else read_weights(partition[self.weights], table)
        weights = None if weights is None else self.weight_factor * weights
        dataset = Dataset.of(table, roles, self.reading, weights)
        return dataset if dataset.n_rows else None


class DaskSource(Source["DaskRows"]):
    """Every column that has no role, and holds no weights, is a predictor."""

    def __init__(
        self, frame: Any, roles: Mapping[str, Any], weights: Any, reading: Reading, cv: Any = None
    ) -> None:
        if cv is not None and not isinstance(cv, Integral):
            raise ValueError(f"On Dask, cv must be a number of folds; got {cv!r}.")
        if isinstance(weights, dd.Series):
            frame, weights = _with_weights(frame, weights)
        columns = header_of(frame._meta)
        for role, name in roles.items():
            _check_name("target" if role == "y" else role, name, columns)
        if weights is not None:
            _check_name("sample_weight", weights, columns)
        predictors = [name for name in columns.names if name not in (*roles.values(), weights)]
        self.header, self.reading = Header(predictors, named=True), reading
        if not self.header.names:
            raise ValueError("The frame has no column left to predict from.")
        self._partitions = with_decimals_as_numbers(frame).to_delayed()
        self._read = _Reader(self.header, dict(roles), weights, reading)
        self._has_folds = cv is not None

    def reduce(
        self,
        task: Callable[..., Result],
        merge: Callable[[list[Result]], Result],
        fan_in: int,
        *each: Any,
    ) -> Result:
        """Merge task(partition's rows, its item of `each`) in a fixed tree, so that sums repeat."""
        # Wrapped, so that Dask does not search the plan for tasks once per partition.
        work = dask.delayed(partial(_on_partition, self._read, task), pure=False, traverse=False)
        level = [
            dask.delayed(_call)(work, *items) for items in zip(self._partitions, *each, strict=True)
        ]
        while len(level) > 1:
            level = [
                dask.delayed(merge)(level[k : k + fan_in]) for k in range(0, len(level), fan_in)
            ]
        return level[0].compute()

    def _summarise(
        self, wanted: Mapping[ColumnKey, Sequence[float] | None]
    ) -> dict[ColumnKey, Summary]:
        # Exact quantiles of the whole need every value of each part. Lines need none.
        exactness = {key: None if own is None or len(own) else () for key, own in wanted.items()}
        self.survey: Survey = self.reduce(
            partial(survey_of, exactness, self._has_folds), merge_surveys, 8
        )
        summaries, n_units = self.survey.summaries, sum(self.survey.sizes)
        self.reading.refuse_empty(n_units)
        own = (summaries[j] for j in range(len(self.header.names)))
        self.header = replace(self.header, kinds=[summary.column_kind for summary in own])
        if self._read.weights is None or self.reading.counts_copies:
            return summaries
        factor = n_units / (summaries[0].present + summaries[0].missing)
        self._read = replace(self._read, weight_factor=factor)
        return {
            key: replace(own, weights=own.weights * factor, missing=own.missing * factor)
            for key, own in summaries.items()
        }

    def _numbers(self, key: ColumnKey) -> np.ndarray | None:
        values = self.survey.summaries[key].values
        return values if len(values) == sum(self.survey.sizes) else None

    def _encoded(self, design: Design) -> "DaskRows":
        return DaskRows(self, design)


def _with_weights(frame: Any, weights: Any) -> tuple[Any, Hashable]:
    """A frame that holds the series, and its name there. The frame's own column is no predictor."""
    if weights.name in frame.columns and frame[weights.name]._name == weights._name:
        return frame, weights.name
    return frame.assign(**{_WEIGHTS: weights}), _WEIGHTS


def _check_name(parameter: str, name: Any, columns: Header) -> None:
    if not isinstance(name, Hashable) or name not in columns.positions:
        hint = columns.suggest(str(name))
        raise ValueError(f"{parameter} must name a column; got {name!r}.{hint}")


class _Cell(NamedTuple):
    """Cross-products to sum: over all rows, or over those inside or outside a fold."""

    fold: int | None = None
    inside: bool = True
    spanned: list[np.ndarray] | None = None  # per term, values whose range its spline is to span

    def layout(self, whole: core.Layout) -> core.Layout:
        return whole if self.spanned is None else whole.restricted(self.spanned)


@dataclass(frozen=True, eq=False)
class DaskRows(EncodedRows):
    source: DaskSource
    design: Design

    @property
    def reading(self) -> Reading:
        return self.source.reading

    @property
    def is_weighted(self) -> bool:
        least, most = self.source.survey.weight_range
        return least < most or (self.source.reading.counts_copies and most != 1)

    def sample(self, *, exact: bool) -> core.Sample:
        return self.design.encoder.layout().sample(*self._products([_Cell()], None)[0])

    def samples_under(self, weigh: Callable[[Block], list[np.ndarray]]) -> list[core.Sample]:
        sums = self._summed(partial(_products_under, weigh), 2)
        return [self.design.encoder.layout().sample(*own) for own in sums]

    def folds(
        self, cv: Any, seed: int, *, own_ranges: bool, exact: bool = False
    ) -> tuple[core.Sample, list[Fold]]:
        layout, deal = (
            self.design.encoder.layout(),
            Deal.of(cv, seed, sum(self.source.survey.sizes)),
        )
        weights = [partial(_held_out_weights, deal, k) for k in range(deal.n_folds)]
        if not (own_ranges and self.design.follows_range):
            return other_folds(
                layout, self._products(list(map(_Cell, range(deal.n_folds))), deal), weights
            )
        spans = [self._extremes_outside(deal, k) for k in range(deal.n_folds)]
        cells = [_Cell(k, inside, own) for k, own in enumerate(spans) for inside in (False, True)]
        whole, *sums = self._products([_Cell(), *cells], deal)
        sides = [
            partial(cell.layout(layout).sample, *own) for cell, own in zip(cells, sums, strict=True)
        ]
        return layout.sample(*whole), list(map(Fold, sides[::2], sides[1::2], weights))

    def reduce(
        self,
        task: Callable[[Block], Result],
        merge: Callable[[list[Result]], Result],
        fan_in: int = 8,
    ) -> Result:
        firsts = [0, *accumulate(self.source.survey.sizes[:-1])]
        on_block = partial(_on_block, self.design.encoder, task)
        return self.source.reduce(on_block, partial(_merge_filled, merge), fan_in, firsts)[0]

    def curves(
        self,
        sample: core.Sample,
        terms: Sequence[int],
        c: np.ndarray,
        whole: np.ndarray | None = None,
    ) -> core.Curves:
        return core.Curves(sample, terms, c, self._distinct_values, None, whole)

    @cached_property
    def _distinct_values(self) -> list[np.ndarray]:
        """Per term, the values of training, as far as the summaries keep them."""
        columns = {key: summary.as_column() for key, summary in self.design.summaries.items()}
        encoder = self.design.encoder
        return [np.empty(0) if t.is_pair else encoder.grid_array(t, columns) for t in encoder.terms]

    def _extremes_outside(self, deal: Deal, fold: int) -> list[np.ndarray]:
        """Per term, values that span the range of the rows outside the fold."""
        extremes, spans = self.source.survey.extremes, list(self._distinct_values)
        for k, term in enumerate(self.design.terms):
            if term.basis.follows_range and len(
                own := extremes[term.columns[0]].outside(deal, fold)
            ):
                spans[k] = own
        return spans

    def _products(self, cells: list[_Cell], deal: Deal | None) -> list[CrossProducts]:
        return self._summed(partial(_products, self.design.encoder, cells, deal), len(cells))

    def _summed(
        self, task: Callable[[Block], list[CrossProducts]], count: int
    ) -> list[CrossProducts]:
        """The sums over the partitions of about `count` sets of cross-products."""
        sizes = np.diff(self.design.encoder.layout().offsets)
        n_bytes = 8.0 * count * (sizes.sum() + 1.0) ** 2
        if n_bytes > MOST_PRODUCT_BYTES:
            name = self.design.summaries[self.design.terms[sizes.argmax()].columns[0]].name
            raise ValueError(
                f"This model has {sizes.sum():,} coefficients, so the cross-products of each "
                f"partition would take {n_bytes / 1e9:,.1f} GB of memory. Bin the finest columns, "
                f"with Ordinal(bins=...) or by grouping categories: {name!r} has {sizes.max():,}."
            )
        return self.reduce(task, add_cells, 8 if n_bytes < 2**23 else 2)


def _call(work: Callable[..., Any], *arguments: Any) -> Any:
    return work(*arguments)


def _on_partition(
    read: _Reader, task: Callable[..., Any], partition: pd.DataFrame, *rest: Any
) -> Any:
    with threads(1):  # Dask runs partitions side by side
        return task(read(partition), *rest)


def _on_block(
    encoder: Encoder, task: Callable[[Block], Result], dataset: Dataset | None, first: int
) -> list[Result]:
    """The task's result in a list, which stays empty for a partition without rows."""
    return [] if dataset is None else [task(replace(Block.of(dataset, encoder), first=first))]


def _merge_filled(
    merge: Callable[[list[Result]], Result], parts: list[list[Result]]
) -> list[Result]:
    results = [result for part in parts for result in part]
    return [merge(results)] if results else []


def _held_out_weights(deal: Deal, fold: int, block: Block) -> np.ndarray:
    return deal.held_out(block.dataset, block.first)(fold)


def _products(
    encoder: Encoder, cells: list[_Cell], deal: Deal | None, block: Block
) -> list[CrossProducts]:
    held_out = None if deal is None else deal.held_out(block.dataset, block.first)
    products = []
    for cell in cells:
        weights = block.weights
        if held_out is not None and cell.fold is not None:
            inside = held_out(cell.fold)
            weights = inside if cell.inside else (1.0 if weights is None else weights) - inside
        own = Block.of(block.dataset, encoder, block.arrays, cell.layout(block.layout))
        products.append(own.encoded.cross_products(weights))
    return products


def _products_under(
    weigh: Callable[[Block], list[np.ndarray]], block: Block
) -> list[CrossProducts]:
    return list(map(block.encoded.cross_products, weigh(block)))
