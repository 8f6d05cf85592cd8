"""A Dask frame as a source of rows: one pass for summaries, and one for cross-products."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from numbers import Integral
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from nostra._core import design as core
from nostra.data.summary import Summary, summarise
from nostra.data.table import Header, header_of, read_table
from nostra.data.vectors import are_counts, read_response, read_weights
from nostra.distributed.summaries import Extremes, merge_extremes, merge_summaries, thinned
from nostra.regression.calibration import ScoreSummary, merge_scores, summarise_scores
from nostra.regression.folds import CrossProducts, add_products, fold_count, fold_of, other_folds
from nostra.regression.plan import Encoder, Plan, sum_curves
from nostra.regression.source import Fold, Problem, Source, TableSource, refuse_empty
from nostra.regression.terms import CoreCurve, RankSplineTerm, SplineTerm
from nostra.runtime.threads import threads

# The most that the cross-products of one partition, with those of its folds, may take.
MOST_PRODUCT_BYTES = 2**29

_WEIGHTS = "(sample_weight)"


@dataclass(frozen=True)
class _Reader:
    """Reads a partition as the estimators read a table."""

    header: Header
    target: Hashable
    weights: Hashable | None
    missing: str
    weight_factor: float = 1.0  # brings weights that are not counts to mean 1

    def __call__(self, partition: pd.DataFrame) -> TableSource | None:
        if len(partition) == 0:
            return None
        table = read_table(partition, self.header)
        columns = [*table.columns, read_response(partition[self.target], table)]
        weights = None if self.weights is None else read_weights(partition[self.weights], table)
        weights = None if weights is None else self.weight_factor * weights
        source = TableSource.of(self.header, columns, weights, None, self.missing)
        return source if source.n_rows else None


class _Survey(NamedTuple):
    """What the first pass learns of some consecutive partitions."""

    sizes: list[int]
    summaries: list[Summary]  # none if there are no rows
    extremes: list[Extremes]
    has_counts: bool


class DaskSource(Source):
    def __init__(self, frame: Any, target: Any, weights: Any, missing: str, cv: Any) -> None:
        if cv is not None and not isinstance(cv, Integral):
            raise ValueError(f"On Dask, cv must be a number of folds; got {cv!r}.")
        if isinstance(weights, dd.Series):
            frame, weights = _with_weights(frame, weights)
        columns = header_of(frame._meta)
        _check_name("target", target, columns)
        if weights is not None:
            _check_name("sample_weight", weights, columns)
        predictors = [name for name in columns.names if name not in (target, weights)]
        self.header = Header(predictors, named=True)
        if not self.header.names:
            raise ValueError("The frame has no column left to predict from.")
        self._partitions = frame.to_delayed()
        self._read = _Reader(self.header, target, weights, missing)
        self._has_folds = cv is not None

    def reduce(
        self, task: Callable[..., Any], merge: Callable[[list[Any]], Any], fan_in: int, *each: Any
    ) -> Any:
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

    def _summarise(self, probabilities: list[Any]) -> list[Summary]:
        # Exact quantiles of the whole need every value of each part. Lines need none.
        exactness = [None if wanted is None or len(wanted) else () for wanted in probabilities]
        task = partial(_survey, exactness, self._has_folds)
        self.survey: _Survey = self.reduce(task, _merge_surveys, 8)
        n_rows, summaries = sum(self.survey.sizes), self.survey.summaries
        refuse_empty(n_rows, self._read.missing)
        if self.survey.has_counts:
            return summaries
        factor = n_rows / summaries[-1].present
        self._read = replace(self._read, weight_factor=factor)
        return [
            replace(s, weights=s.weights * factor, missing=s.missing * factor) for s in summaries
        ]

    def _numbers(self, column: int) -> np.ndarray | None:
        values = self.survey.summaries[column].values
        return values if len(values) == sum(self.survey.sizes) else None

    def _problem(self, plan: Plan) -> "DaskProblem":
        return DaskProblem(self, plan)


def _with_weights(frame: Any, weights: Any) -> tuple[Any, Hashable]:
    """A frame that holds the series, and its name there. The frame's own column is no predictor."""
    if weights.name in frame.columns and frame[weights.name]._name == weights._name:
        return frame, weights.name
    return frame.assign(**{_WEIGHTS: weights}), _WEIGHTS


def _check_name(parameter: str, name: Any, columns: Header) -> None:
    if not isinstance(name, Hashable) or name not in columns.positions:
        hint = columns.suggest(str(name))
        raise ValueError(f"{parameter} must name a column; got {name!r}.{hint}")


@dataclass(frozen=True, eq=False)
class DaskProblem(Problem):
    source: DaskSource
    plan: Plan

    def sample(self, *, exact: bool) -> core.Sample:
        encoder = self.plan.encoder
        return encoder.layout().sample(*self._products([_Cell(encoder)], 1, 0)[0])

    def folds(self, cv: Any, seed: int, *, own_ranges: bool) -> tuple[core.Sample, list[Fold]]:
        encoder = self.plan.encoder
        n_folds = fold_count(cv, sum(self.source.survey.sizes))
        if not (own_ranges and any(isinstance(term, SplineTerm) for term in encoder.terms)):
            cells = [_Cell(encoder, k) for k in range(n_folds)]
            return other_folds(encoder.layout(), self._products(cells, n_folds, seed))

        def pair(own: Encoder, *products: CrossProducts) -> Any:
            return tuple(own.layout().sample(*side) for side in products)

        encoders = [self._without_fold(k, n_folds, seed) for k in range(n_folds)]
        cells = [
            _Cell(own, k, inside) for k, own in enumerate(encoders) for inside in (False, True)
        ]
        whole, *sides = self._products([_Cell(encoder), *cells], n_folds, seed)
        folds: list[Fold] = [
            partial(pair, own, *sides[2 * k : 2 * k + 2]) for k, own in enumerate(encoders)
        ]
        return encoder.layout().sample(*whole), folds

    def score_summary(self, curves: list[CoreCurve]) -> ScoreSummary:
        task = partial(_scores, self.plan.encoder, curves, self.plan.n_samples)
        return self.source.reduce(task, merge_scores, 8)

    def _products(self, cells: list["_Cell"], n_folds: int, seed: int) -> list[CrossProducts]:
        sizes = np.diff(self.plan.encoder.layout().offsets)
        n_bytes = 8.0 * len(cells) * (sizes.sum() + 1.0) ** 2
        if n_bytes > MOST_PRODUCT_BYTES:
            name = self.plan.summaries[self.plan.terms[sizes.argmax()].column].name
            raise ValueError(
                f"This model has {sizes.sum():,} coefficients, so the cross-products of each "
                f"partition would take {n_bytes / 1e9:,.1f} GB of memory. Bin the finest columns, "
                f"with Ordinal(bins=...) or by grouping categories: {name!r} has {sizes.max():,}."
            )
        first_rows = [0, *accumulate(self.source.survey.sizes[:-1])]
        task = partial(_products, cells, n_folds, seed)
        return self.source.reduce(task, _add_cells, 8 if n_bytes < 2**23 else 2, first_rows)

    def _without_fold(self, fold: int, n_folds: int, seed: int) -> Encoder:
        """The encoder whose splines span only the rows outside the fold."""
        terms = list(self.plan.terms)
        for k, term in enumerate(terms):
            if isinstance(term, SplineTerm) and not isinstance(term, RankSplineTerm):
                values, rows = self.source.survey.extremes[term.column]
                if len(seen := values[fold_of(rows, n_folds, seed) != fold]):
                    terms[k] = replace(term, low=float(seen.min()), high=float(seen.max()))
        return replace(self.plan.encoder, terms=terms)


class _Cell(NamedTuple):
    """Cross-products to sum: over all rows, or those inside or outside a fold."""

    encoder: Encoder
    fold: int | None = None
    inside: bool = True


def _call(work: Callable[..., Any], *arguments: Any) -> Any:
    return work(*arguments)


def _on_partition(
    read: _Reader, task: Callable[..., Any], partition: pd.DataFrame, *rest: Any
) -> Any:
    with threads(1):  # Dask runs partitions side by side
        return task(read(partition), *rest)


def _survey(probabilities: list[Any], with_extremes: bool, rows: TableSource | None) -> _Survey:
    if rows is None:
        return _Survey([0], [], [], True)
    summaries = [thinned(s) for s in summarise(rows.columns, probabilities, rows.weights)]
    extremes = [Extremes.of(column) for column in rows.columns] if with_extremes else []
    return _Survey([rows.n_rows], summaries, extremes, are_counts(rows.weights))


def _merge_surveys(parts: Sequence[_Survey]) -> _Survey:
    filled = [part for part in parts if part.summaries]
    first_rows = [0, *accumulate(sum(part.sizes) for part in filled[:-1])]
    return _Survey(
        [size for part in parts for size in part.sizes],
        [merge_summaries(column) for column in zip(*(p.summaries for p in filled), strict=True)],
        [
            merge_extremes(column, first_rows)
            for column in zip(*(p.extremes for p in filled), strict=True)
        ],
        all(part.has_counts for part in parts),
    )


def _products(
    cells: list[_Cell], n_folds: int, seed: int, rows: TableSource | None, first_row: int
) -> list[CrossProducts]:
    if rows is None:
        return []
    arrays = cells[0].encoder.arrays(rows.columns)
    folds = fold_of(first_row + np.arange(rows.n_rows), n_folds, seed) if n_folds > 1 else None
    products = []
    for encoder, fold, inside in cells:
        weights = rows.weights
        if fold is not None:
            weights = np.where((folds == fold) == inside, 1.0 if weights is None else weights, 0.0)
        products.append(
            core.Design(encoder.layout(), arrays, [len(arrays) - 1]).cross_products(weights)
        )
    return products


def _add_cells(parts: Sequence[list[CrossProducts]]) -> list[CrossProducts]:
    return [add_products(cell) for cell in zip(*filter(None, parts), strict=True)]


def _scores(
    encoder: Encoder, curves: list[CoreCurve], n_samples: float, rows: TableSource | None
) -> ScoreSummary:
    if rows is None:
        return ScoreSummary(*np.empty((4, 0)))
    scores = sum_curves(curves, encoder.arrays(rows.columns))
    return summarise_scores(scores, rows.columns[-1].as_numbers().values, rows.weights, n_samples)
