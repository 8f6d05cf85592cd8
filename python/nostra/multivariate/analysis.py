"""An encoded table with each variable's part in the analysis, and what the core makes of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nostra._core import multivariate as core
from nostra._core.design import Sample
from nostra.data.messages import some, warn
from nostra.design.design import Design
from nostra.design.rows import Block, EncodedRows
from nostra.multivariate.rotation import Loadings
from nostra.runtime.memory import check_memory


class Samples(NamedTuple):
    """The rows under their case weights, and under those divided by each row's share of answers."""

    plain: Sample
    pooled: Sample


class Pooling(NamedTuple):
    """Finds the row weights of the two samples. A row without an answer is in neither."""

    shares: np.ndarray  # of the variables' weight
    has_gaps: np.ndarray

    def weigh(self, arrays: list[np.ndarray], weights: np.ndarray | None) -> list[np.ndarray]:
        answered = np.full(len(arrays[0]), self.shares[~self.has_gaps].sum())
        for j in np.flatnonzero(self.has_gaps):
            answered += self.shares[j] * is_answered(arrays[j])
        plain = (answered > 0) * (1.0 if weights is None else weights)
        return [plain, plain / np.where(answered > 0, answered, 1)]

    def of_block(self, block: Block) -> list[np.ndarray]:
        return self.weigh(block.arrays, block.weights)


class Search(NamedTuple):
    """How hard to look for the best transformations."""

    n_init: int
    seed: int
    tol: float
    max_iter: int


@dataclass(frozen=True, eq=False)
class Analysis:
    """What is asked of a design. It holds no rows, so it serves resamples and permutations too."""

    design: Design
    declared_weights: np.ndarray  # per variable; 0 for a supplementary one
    passive: bool

    @cached_property
    def multiple(self) -> np.ndarray:
        return np.array([bool(level.multiple) for level in self.design.levels[0]])

    @cached_property
    def has_missing(self) -> np.ndarray:
        return np.array([term.basis.has_missing for term in self.design.terms])

    @cached_property
    def ranks(self) -> np.ndarray:
        """The most dimensions that each variable can span."""
        summaries = self.design.summaries.values()
        values = np.array([np.count_nonzero(summary.weights) for summary in summaries])
        # Passive missing values are no category, but they free the others from summing to 1.
        ranks = np.maximum(values - 1 + self.has_missing * (self.multiple | (not self.passive)), 0)
        return np.where(self.multiple, ranks, np.minimum(ranks, 1))

    @cached_property
    def weights(self) -> np.ndarray:
        """Per variable. A constant has nothing to be explained, so it does not count."""
        return self.declared_weights * (self.ranks > 0)

    @property
    def most_dimensions(self) -> int:
        return int(min(self.ranks[self.weights > 0].sum(), self.design.n_samples - 1))

    def check_dimensions(self, count: int) -> None:
        most, names = self.most_dimensions, self.design.header.names
        if self.design.n_samples < 2:
            raise ValueError("Components need at least two rows, and there is only 1 sample.")
        # Such as a box that is either ticked or left empty.
        is_tick = (self.declared_weights > self.weights) & self.has_missing
        ticks = [
            names[j] for j in np.flatnonzero(is_tick).tolist() if self.design.summaries[j].present
        ]
        advice = " If a gap is itself an answer, fill it in, or use missing='category'." * bool(
            ticks
        )
        if most == 0:
            active = [names[j] for j in np.flatnonzero(self.declared_weights)]
            raise ValueError(f"There is nothing to analyse: {some(active)} never vary.{advice}")
        if ticks:
            warn(f"The answers to {some(ticks)} never vary, so they take no part.{advice}")
        if count > most:
            raise ValueError(
                f"n_components={count} is too many. With n_samples={self.design.n_samples:,.0f} "
                f"and {np.count_nonzero(self.weights):,} feature(s) that are active and vary, "
                f"there are at most {most:,}."
            )

    @property
    def pooling(self) -> Pooling | None:
        """None if every row counts in full."""
        has_gaps = self.has_missing & (self.weights > 0) & self.passive
        return Pooling(self.weights / self.weights.sum(), has_gaps) if has_gaps.any() else None

    def samples(self, rows: EncodedRows) -> Samples:
        if pooling := self.pooling:
            return Samples(*rows.samples_under(pooling.of_block))
        return Samples(sample := rows.sample(exact=False), sample)

    def solve(self, samples: Samples, count: int, search: Search, further: int = 0) -> "Solution":
        """The solution in `count` dimensions, with up to `further` more eigenvalues."""
        size = samples.plain.offsets[-1]
        check_memory(200 * size * (count + further), "This analysis", "Ask for fewer components.")
        settings = core.Settings(count, further, self.passive, *search)
        return Solution(self, samples.plain, core.fit_homogeneity(*samples, self._items, settings))

    @property
    def _items(self) -> list[core.Item]:
        parts = self.design.variables[0], self.weights.tolist(), self.multiple.tolist()
        return list(map(core.Item, *parts))


def is_answered(encoded: np.ndarray) -> np.ndarray:
    """A term's array holds numbers, with NaN for missing, or codes, with -1."""
    return ~np.isnan(encoded) if encoded.dtype.kind == "f" else encoded >= 0


@dataclass(frozen=True, eq=False)
class Solution:
    """The core's answer, on the principal axes."""

    analysis: Analysis
    sample: Sample
    found: core.Homogeneity

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each variable's basis functions start, and where the last one's end."""
        return np.array(self.sample.offsets)

    @cached_property
    def centroids(self) -> np.ndarray:
        """The mean scores in each category, a row per basis function; NaN where it has no rows."""
        means = self.found.means[:, None]
        return self.found.products / np.where(means > 0, means, np.nan)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """The coefficients of every variable's `G Y`, a column per dimension."""
        analysis, functions = self.analysis, np.diff(self.offsets)
        free = np.nan_to_num(self.centroids)
        free[self.offsets[:-1][analysis.has_missing & analysis.passive]] = 0
        single = self.found.quantifications[:, None] * np.repeat(self.found.loadings, functions, 0)
        return np.where(np.repeat(analysis.multiple, functions)[:, None], free, single)

    @cached_property
    def loadings(self) -> Loadings:
        """A row for each single variable, and for each category of a multiple one."""
        analysis, starts = self.analysis, self.offsets[:-1]
        multiple, functions = analysis.multiple, np.diff(self.offsets)
        rows = self.coordinates * np.sqrt(np.abs(self.found.means))[:, None]
        rows[starts[~multiple]] = self.found.loadings[~multiple]
        kept = np.repeat(multiple, functions)
        kept[starts] = True
        return Loadings(rows[kept], np.where(multiple, functions, 1), analysis.weights)

    def per_variable(self, turn: np.ndarray) -> np.ndarray:
        """The turned loadings, a row per variable. A multiple one has the length of its rows."""
        rows, sizes = self.loadings.rows @ turn, self.loadings.sizes
        lengths = np.sqrt(self.loadings.squares(rows))
        return np.where(self.analysis.multiple[:, None], lengths, rows[sizes.cumsum() - sizes])
