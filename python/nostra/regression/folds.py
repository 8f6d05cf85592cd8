"""Splitting rows for cross-validation. A row keeps its whole weight, and a group all its rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nostra._core import design as core
from nostra.data.columns import Labels
from nostra.runtime.parameters import check_integer

if TYPE_CHECKING:
    from nostra.regression.source import Fold, TableSource

CrossProducts = tuple[np.ndarray, int]  # the sums, and a count of distinct rows


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray

    def weights(self, n_rows: int, base: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        train, test = (np.bincount(rows, minlength=n_rows).astype(float) for rows in self)
        return (train, test) if base is None else (train * base, test * base)


def fold_of(positions: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each run of `n_folds` rows covers every fold once, from a pseudo-random first one.

    A row's fold thus follows from its position alone, however the table is partitioned.
    """
    mixed = (positions // n_folds + seed).astype(np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed *= np.uint64(multiplier)
        mixed ^= mixed >> np.uint64(31)
    return (positions + (mixed >> np.uint64(33)).astype(np.int64)) % n_folds


def fold_count(cv: Any, n_units: int) -> int:
    """The folds that `cv` asks for, but no more than there are rows or groups."""
    if n_units < 2:
        raise ValueError("Cross-validation needs two rows or groups, and there is only 1 sample.")
    return min(check_integer("cv", cv, 2), n_units)


def make_splits(
    cv: Any, seed: int, source: "TableSource", weights: np.ndarray | None
) -> Iterator[Split]:
    """Splits of the source's rows, from a number of folds, a splitter or pairs of positions."""
    present = np.ones(source.n_rows, dtype=bool) if weights is None else weights > 0
    if isinstance(cv, Integral):
        units = np.cumsum(present) - 1
        if source.groups is not None:
            units[present] = np.unique(source.groups.codes[present], return_inverse=True)[1]
        n_folds = fold_count(cv, int(units[present].max()) + 1)
        folds = fold_of(units, n_folds, seed)
        for k in range(n_folds):
            yield Split(np.flatnonzero(folds != k), np.flatnonzero(folds == k))
        return
    is_splitter = hasattr(cv, "get_n_splits")
    found = False
    for train, test in _from_splitter(cv, source) if is_splitter else _as_given(cv, source):
        if source.groups and np.isin(source.groups.codes[test], source.groups.codes[train]).any():
            raise ValueError(
                "cv puts rows of one group on both sides of a split. "
                "Use a number of folds, or a splitter for groups such as GroupKFold."
            )
        if present[train].any() and present[test].any():
            found = True
            yield Split(train, test)
    if not found:
        raise ValueError("cv gave no split with rows on both sides.")


def is_partition(splits: Sequence[Split], n_rows: int) -> bool:
    """Whether each row is held out once, and is otherwise always trained on."""
    tested = np.bincount(np.concatenate([split.test for split in splits]), minlength=n_rows)
    covered = (np.bincount(np.concatenate(split), minlength=n_rows) for split in splits)
    return all((counts == 1).all() for counts in chain([tested], covered))


def other_folds(
    layout: core.Layout, cells: Sequence[CrossProducts]
) -> tuple[core.Sample, list["Fold"]]:
    """The whole sample and each fold, from the cross-products of disjoint sets of rows.

    A training sample adds the other folds. Subtracting one from the whole would cancel.
    """

    def sample(keep: Callable[[int], bool]) -> core.Sample:
        return layout.sample(*add_products(cell for k, cell in enumerate(cells) if keep(k)))

    def build(fold: int) -> tuple[core.Sample, core.Sample]:
        return sample(fold.__ne__), sample(fold.__eq__)

    return sample(lambda _: True), [partial(build, fold) for fold in range(len(cells))]


def add_products(parts: Iterable[CrossProducts]) -> CrossProducts:
    sums, distinct_rows = zip(*parts, strict=True)
    return sum(sums[1:], sums[0]), sum(distinct_rows)


def _from_splitter(splitter: Any, source: "TableSource") -> Iterable[tuple[np.ndarray, np.ndarray]]:
    response = source.columns[-1]
    y = response.codes if isinstance(response, Labels) else response.values
    groups = None if source.groups is None else source.groups.codes
    if source.kept is None:
        return splitter.split(np.empty((source.n_rows, 1)), y, groups)
    # A splitter may know the user's positions, so it sees stand-ins for the rows left out.
    nearest = np.maximum(np.cumsum(source.kept) - 1, 0)
    rows = np.empty((len(nearest), 1))
    return _as_given(
        splitter.split(rows, y[nearest], None if groups is None else groups[nearest]), source
    )


def _as_given(pairs: Any, source: "TableSource") -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of positions among the user's rows, as positions among those that were kept."""
    kept = np.ones(source.n_rows, dtype=bool) if source.kept is None else source.kept
    places = np.where(kept, np.cumsum(kept) - 1, -1)
    try:
        chosen = [(places[np.asarray(train)], places[np.asarray(test)]) for train, test in pairs]
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(
            "cv must be a number of folds, a splitter, or pairs of training and test positions "
            f"({error})."
        ) from None
    return [(train[train >= 0], test[test >= 0]) for train, test in chosen]
