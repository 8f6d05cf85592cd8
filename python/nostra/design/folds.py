"""Splitting rows for cross-validation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from nostra.data.columns import Column, Labels
from nostra.design.dataset import Dataset
from nostra.runtime.parameters import check_integer


@dataclass(frozen=True)
class Deal:
    """Deals units (rows, copies of rows, or groups) to folds.

    Each run of `n_folds` units covers every fold once, from a pseudo-random first one. A unit's
    fold thus follows from its position alone, however the table is partitioned.
    """

    n_folds: int
    seed: int

    @classmethod
    def of(cls, cv: Any, seed: int, n_units: float) -> "Deal":
        """The folds that `cv` asks for, but no more than there are units."""
        if n_units < 2:
            raise ValueError(
                "Cross-validation needs two rows or groups, and there is only 1 sample."
            )
        return cls(min(check_integer("cv", cv, 2), int(n_units)), seed)

    def fold_of(self, positions: np.ndarray) -> np.ndarray:
        mixed = (positions // self.n_folds + self.seed).astype(np.uint64)
        for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            mixed *= np.uint64(multiplier)
            mixed ^= mixed >> np.uint64(31)
        return (positions + (mixed >> np.uint64(33)).astype(np.int64)) % self.n_folds

    def count_in(self, fold: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """How many of the units from each start up to its end fall in the fold."""

        def before(positions: np.ndarray) -> np.ndarray:
            runs, rest = np.divmod(positions, self.n_folds)
            return runs + ((fold - self.fold_of(positions - rest)) % self.n_folds < rest)

        return before(ends) - before(starts)

    def held_out(self, dataset: Dataset, first: int = 0) -> Callable[[int], np.ndarray]:
        """For a fold, the weight of each row in it. `first` is the position of the first unit."""
        if dataset.copies is None:
            return _whole_rows(self.fold_of(first + np.arange(dataset.n_rows)), dataset.weights)
        ends = first + dataset.copies.astype(np.int64).cumsum()
        starts = np.append(first, ends[:-1])
        return lambda fold: self.count_in(fold, starts, ends).astype(np.float64)


def _whole_rows(folds: np.ndarray, weights: np.ndarray | None) -> Callable[[int], np.ndarray]:
    return lambda fold: (folds == fold) * (1.0 if weights is None else weights)


class Split(NamedTuple):
    """The weight of every row on each side. They are made on demand, since splits can be many."""

    train: Callable[[], np.ndarray]
    test: Callable[[], np.ndarray]
    positions: tuple[np.ndarray, np.ndarray] | None = None  # in the order that a splitter gave


def make_splits(
    cv: Any, seed: int, dataset: Dataset, resampled: np.ndarray | None = None
) -> Iterator[Split]:
    """Splits of the rows, from a number of folds, a splitter or pairs of positions.

    A number deals out groups if there are any, else the copies that frequency weights stand for,
    else rows. Under `resampled` weights, a row that was drawn twice stays on one side.
    """
    weights = dataset.weights if resampled is None else resampled
    present = np.ones(dataset.n_rows, dtype=bool) if weights is None else weights > 0
    if isinstance(cv, Integral):
        if dataset.groups is None and resampled is None:
            deal = Deal.of(
                cv, seed, dataset.n_rows if dataset.copies is None else dataset.copies.sum()
            )
            held_out = deal.held_out(dataset)
        else:
            units = np.cumsum(present) - 1
            if dataset.groups is not None:
                units[present] = np.unique(dataset.groups.codes[present], return_inverse=True)[1]
            deal = Deal.of(cv, seed, units[present].max() + 1)
            held_out = _whole_rows(deal.fold_of(units), weights)

        def kept_in(fold: int) -> np.ndarray:
            return (1.0 if weights is None else weights) - held_out(fold)

        yield from (Split(partial(kept_in, k), partial(held_out, k)) for k in range(deal.n_folds))
        return

    def weights_of(rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=dataset.n_rows) * (1.0 if weights is None else weights)

    is_splitter, groups, found = hasattr(cv, "get_n_splits"), dataset.groups, False
    for train, test in _from_splitter(cv, dataset) if is_splitter else _as_given(cv, dataset):
        if groups is not None and np.isin(groups.codes[test], groups.codes[train]).any():
            raise ValueError(
                "cv puts rows of one group on both sides of a split. "
                "Use a number of folds, or a splitter for groups such as GroupKFold."
            )
        if present[train].any() and present[test].any():
            found = True
            yield Split(partial(weights_of, train), partial(weights_of, test), (train, test))
    if not found:
        raise ValueError("cv gave no split with rows on both sides.")


def is_partition(splits: Sequence[Split], n_rows: int) -> bool:
    """Whether each row is held out once, and is otherwise always trained on."""
    if not (given := [split.positions for split in splits if split.positions is not None]):
        return True
    tested = np.bincount(np.concatenate([test for _, test in given]), minlength=n_rows)
    covered = (np.bincount(np.concatenate(sides), minlength=n_rows) for sides in given)
    return all((counts == 1).all() for counts in chain([tested], covered))


def _from_splitter(splitter: Any, dataset: Dataset) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    kept = np.ones(dataset.n_rows, dtype=bool) if dataset.kept is None else dataset.kept
    # A splitter may know the user's positions, so it sees stand-ins for the rows left out.
    nearest = np.maximum(np.cumsum(kept) - 1, 0)

    def seen(column: Column | None) -> np.ndarray | None:
        if column is None:
            return None
        return (column.codes if isinstance(column, Labels) else column.values)[nearest]

    y, groups = seen(dataset.columns.get("y")), seen(dataset.groups)
    pairs = splitter.split(np.empty((len(kept), 1)), y, groups)
    return pairs if dataset.kept is None else _as_given(pairs, dataset)


def _as_given(pairs: Any, dataset: Dataset) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of positions among the user's rows, as positions among those that were kept."""
    kept = np.ones(dataset.n_rows, dtype=bool) if dataset.kept is None else dataset.kept
    places = np.where(kept, np.cumsum(kept) - 1, -1)
    try:
        chosen = [(places[np.asarray(train)], places[np.asarray(test)]) for train, test in pairs]
    except (TypeError, ValueError, IndexError) as error:
        raise ValueError(
            "cv must be a number of folds, a splitter, or pairs of training and test positions "
            f"({error})."
        ) from None
    return [(train[train >= 0], test[test >= 0]) for train, test in chosen]
