"""Folds that spread each class evenly, so that a rare one is on both sides of every split."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from nostra.design.folds import Deal
from nostra.design.rows import Block, EncodedRows


def stratified_weights(
    rows: EncodedRows, n_folds: int, seed: int
) -> list[Callable[[Block], np.ndarray]]:
    """For each fold that gets any rows, their held-out weights. It takes one pass over the rows.

    Each class is dealt out by itself, in the order of the rows, however they are partitioned.
    """
    term, deal = rows.design.role_variables["y"].term, Deal(n_folds, seed)
    offsets = rows.design.encoder.layout().offsets
    count = partial(_count, term, offsets[term + 1] - offsets[term])
    counts = rows.reduce(count, lambda parts: {k: v for part in parts for k, v in part.items()})
    totals = sum(counts.values(), np.zeros(1, dtype=np.int64))
    # A class starts a run of folds afresh, so its first few units all land in different ones.
    lengths = -(-totals // n_folds) * n_folds
    starts = lengths.cumsum() - lengths
    firsts, ends = {}, starts
    for first in sorted(counts):
        firsts[first], ends = ends, ends + counts[first]
    sizes = [deal.count_in(fold, starts, ends).sum() for fold in range(n_folds)]
    return [_HeldOut(deal, term, firsts, k) for k in range(n_folds) if 0 < sizes[k] < sum(sizes)]


def _units(term: int, block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Each row's or group's class and number of units; and, with groups, the group of each row.

    A group counts as its rarest class. A row that a resample drew twice is still one unit.
    """
    dataset, codes = block.dataset, block.arrays[term].astype(np.intp)
    present = np.ones(len(codes), dtype=bool) if block.weights is None else block.weights > 0
    if dataset.groups is None:
        has_copies = dataset.copies is not None and block.weights is dataset.weights
        return codes, np.asarray(dataset.copies if has_copies else present, np.int64), None
    groups = dataset.groups.codes
    by_rarity = np.argsort(np.bincount(codes, present), kind="stable")
    rarest = np.full(groups.max() + 1, len(by_rarity) - 1)
    np.minimum.at(rarest, groups[present], by_rarity.argsort()[codes[present]])
    return by_rarity[rarest], (np.bincount(groups, present) > 0).astype(np.int64), groups


def _count(term: int, n_classes: int, block: Block) -> dict[int, np.ndarray]:
    classes, units, _ = _units(term, block)
    return {block.first: np.bincount(classes, units, n_classes).astype(np.int64)}


@dataclass(frozen=True, eq=False)
class _HeldOut:
    deal: Deal
    term: int
    firsts: dict[int, np.ndarray]  # by block, the position of each class's first unit in it
    fold: int

    def __call__(self, block: Block) -> np.ndarray:
        classes, units, groups = _units(self.term, block)
        order, firsts = classes.argsort(kind="stable"), self.firsts[block.first]
        totals = np.bincount(classes, units, len(firsts)).astype(np.int64)
        ends = np.empty_like(units)
        ends[order] = units[order].cumsum()
        ends += (firsts - (totals.cumsum() - totals))[classes]
        inside = self.deal.count_in(self.fold, ends - units, ends)
        if groups is not None:
            inside, units = inside[groups], units[groups]
        return inside * ((1.0 if block.weights is None else block.weights) / units.clip(1))
