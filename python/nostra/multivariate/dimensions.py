"""How many dimensions beat chance: parallel analysis, with every table scaled afresh."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from nostra._core import design as core
from nostra.data.messages import warn
from nostra.design.rows import Block, EncodedRows
from nostra.multivariate.analysis import Analysis, Samples, Search, is_answered
from nostra.runtime.progress import progress

# A dimension must beat them all, which happens by chance one time in twenty.
N_TABLES = 19

# A larger table is compared with permutations of this many of its rows. That bounds the cost, and
# raises the bar only slightly: such a table's eigenvalues are already near 1.
MOST_ROWS = 100_000


class _Rows(NamedTuple):
    """Encoded rows, with any frequency weights written out as copies."""

    arrays: list[np.ndarray]
    weights: np.ndarray | None


def choose_dimensions(
    analysis: Analysis, rows: EncodedRows, samples: Samples, search: Search
) -> tuple[int, np.ndarray]:
    """The number of dimensions to keep, and the eigenvalue that each one tested had to beat.

    Dimension k is tested by the last eigenvalue of the solution in k dimensions.
    """
    share = min(MOST_ROWS / analysis.design.n_samples, 1)
    source = rows.reduce(partial(_take, share), _join)
    random, quick = np.random.default_rng(search.seed), search._replace(n_init=1, tol=1e-4)

    def by_chance() -> Iterator[float]:
        return _last_eigenvalues(analysis, _permuted(analysis, source, random), quick)

    observed, bars = [], []
    with progress(N_TABLES, "Permuted tables") as advance:
        for own, bar in zip(_last_eigenvalues(analysis, samples, quick), by_chance(), strict=True):
            observed.append(own)
            bars.append(bar)
            if own <= bar:
                break
        for _ in range(N_TABLES - 1):
            advance()
            bars = list(map(max, bars, islice(by_chance(), len(bars))))
            count = int(np.cumprod(np.greater(observed[: len(bars)], np.add(bars, 1e-9))).sum())
            del bars[count + 1 :]
    if count == 0:
        warn(
            f"No dimension beats chance: the first eigenvalue is {observed[0]:.3f}, and permuted "
            f"tables reach {bars[0]:.3f}. One dimension is kept, but it may be noise."
        )
    return max(count, 1), np.array(bars)


def _last_eigenvalues(analysis: Analysis, samples: Samples, search: Search) -> Iterator[float]:
    """For k = 1, 2, ... Where solutions are nested, one fit serves several k."""
    done, most, further = 0, analysis.most_dimensions, 0
    while done < most:
        found = analysis.solve(samples, done + 1, search, further).found
        yield from found.eigenvalues[done:most].tolist()
        done = len(found.eigenvalues)
        further = max(done, 8) if found.nested else 0


def _take(share: float, block: Block) -> _Rows:
    """An evenly spaced share of the block's rows, or of their copies."""
    copies = block.dataset.copies
    counts = np.ones(block.dataset.n_rows) if copies is None else copies
    taken = np.diff(np.floor(counts.cumsum() * share + 0.5), prepend=0).astype(np.intp)
    rows = np.repeat(np.arange(len(counts)), taken)
    weights = block.weights[rows] if copies is None and block.weights is not None else None
    return _Rows([array[rows] for array in block.arrays], weights)


def _join(parts: list[_Rows]) -> _Rows:
    arrays = [np.concatenate(own) for own in zip(*(part.arrays for part in parts), strict=True)]
    weights = [np.ones(len(p.arrays[0])) if p.weights is None else p.weights for p in parts]
    return _Rows(arrays, np.concatenate(weights))


def _permuted(analysis: Analysis, source: _Rows, random: np.random.Generator) -> Samples:
    """Each active column shuffled on its own. Weights, and passive gaps, stay where they are."""
    arrays, design = list(source.arrays), analysis.design
    for j in np.flatnonzero(analysis.weights):
        moved = is_answered(arrays[j]) if analysis.passive else slice(None)
        arrays[j] = arrays[j].copy()
        arrays[j][moved] = random.permutation(arrays[j][moved])
    layout, pooling = design.encoder.layout(), analysis.pooling
    encoded = core.Design(layout, arrays, [])
    keeps_rows = layout.size**2 > len(arrays[0]) * design.row_cost
    weightings = pooling.weigh(arrays, source.weights) if pooling else [source.weights]
    samples = [encoded.sample(weights, keeps_rows) for weights in weightings]
    return Samples(samples[0], samples[-1])
