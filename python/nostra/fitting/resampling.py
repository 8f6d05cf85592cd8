"""Bootstrap weights, and running a task on many of them."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from scipy.special import ndtr, stdtrit

from nostra.data.messages import some
from nostra.design.dataset import Dataset
from nostra.runtime.parameters import draw_seed
from nostra.runtime.threads import map_in_threads

Result = TypeVar("Result")


class Draw(NamedTuple):
    weights: np.ndarray
    out_of_bag: np.ndarray  # the weight of each row that the draw left out


class Bootstrap:
    """Draws groups if there are any, else the copies that frequency weights stand for, else rows.

    With strata it draws n - 1 of each stratum's n units, and scales their weights by n / (n - 1),
    which makes the variance unbiased however small the strata are (Rao and Wu 1988).
    """

    def __init__(self, dataset: Dataset) -> None:
        groups, strata = dataset.groups, dataset.strata
        self._weights, self._is_stratified = dataset.weights, strata is not None
        self._draws_copies = groups is None and dataset.copies is not None
        units = np.arange(dataset.n_rows) if groups is None else groups.codes.astype(np.int64)
        layers = (
            np.zeros(dataset.n_rows, np.int64) if strata is None else strata.codes.astype(np.int64)
        )
        # The units are numbered stratum by stratum.
        _, first, self._units = np.unique(layers * (units.max() + 1) + units, True, True)
        codes, self._starts, self._sizes = np.unique(layers[first], True, False, True)
        self._rows = np.argsort(self._units)
        if strata is not None:
            sizes = (
                np.bincount(layers, dataset.copies)[codes] if self._draws_copies else self._sizes
            )
            if lone := [strata.categories[code] for code in codes[sizes < 2]]:
                raise ValueError(
                    f"The strata {some(lone)} have only one {'row' if groups is None else 'group'} "
                    "each, so their variance is unknown. Join each to a similar stratum."
                )

    def percentile_level(self, confidence: float, n_parameters: int) -> float:
        """The level at which percentiles of the resamples cover as often as `confidence` says.

        They would treat the resamples' spread as known, and residuals as errors. With few units, or
        very unequal weights, it takes Student's t on Satterthwaite's degrees of freedom instead.
        """
        totals = np.bincount(self._units, self._weights)
        n_units = n_effective = df = float(totals.sum())
        if not self._draws_copies:
            squares = (totals / totals.max()) ** 2
            n_units, n_effective = len(totals), np.sqrt(squares).sum() ** 2 / squares.sum()
            df = squares.sum() ** 2 / (squares**2).sum()
        df = max(min(df, n_units - len(self._sizes)), 1)
        inflation = np.sqrt(n_effective / max(n_effective - n_parameters, n_effective / 2))
        return float(2 * ndtr(inflation * stdtrit(df, (1 + confidence) / 2)) - 1)

    def draw(self, random: np.random.Generator) -> Draw:
        if self._draws_copies and self._weights is not None:
            return self._draw_copies(self._weights, random)
        sizes, counts = self._sizes, self._sizes - self._is_stratified
        if self._is_stratified:
            chosen = np.repeat(self._starts, counts) + random.integers(np.repeat(sizes, counts))
        else:
            chosen = random.integers(sizes[0], size=sizes[0])
        drawn = (np.bincount(chosen, minlength=sizes.sum()) * np.repeat(sizes / counts, sizes))[
            self._units
        ]
        base = 1.0 if self._weights is None else self._weights
        return Draw(base * drawn, base * (drawn == 0))

    def _draw_copies(self, copies: np.ndarray, random: np.random.Generator) -> Draw:
        drawn, weights = np.zeros((2, len(copies)))
        for rows in np.split(self._rows, self._starts[1:]):
            total = copies[rows].sum()
            count = int(total) - self._is_stratified
            drawn[rows] = random.multinomial(count, copies[rows] / total)
            weights[rows] = drawn[rows] * (total / count)
        return Draw(weights, copies * (1 - 1 / copies) ** drawn)  # the copies expected to be missed

    @property
    def degrees_of_freedom(self) -> float:
        """The units that are drawn, less the strata."""
        return float(self._copies_of_units().sum() - len(self._sizes))

    def covariance(self, values: sparse.csr_array) -> np.ndarray:
        """Of the columns' weighted totals, over samples like this one. It needs no draw."""
        copies, n_rows = self._copies_of_units(), len(self._units)
        weights = np.ones(n_rows) if self._weights is None or self._draws_copies else self._weights
        totals = sparse.csr_array((weights, (self._units, np.arange(n_rows)))) @ values
        strata = np.repeat(np.arange(len(self._sizes)), self._sizes)
        n = np.bincount(strata, copies)
        sums = sparse.csr_array((copies, (strata, np.arange(len(strata))))) @ totals
        squares = totals.T @ (sparse.diags_array(copies * (n / (n - 1))[strata]) @ totals)
        return (squares - sums.T @ (sparse.diags_array(1 / (n - 1)) @ sums)).toarray()

    def _copies_of_units(self) -> np.ndarray:
        return (
            np.bincount(self._units, self._weights)
            if self._draws_copies
            else np.ones(self._sizes.sum())
        )


def map_seeded(
    task: Callable[[np.random.Generator], Result], count: int, random_state: Any, description: str
) -> Iterator[Result]:
    """Run the task `count` times, each with a generator of its own, so threads change nothing."""
    seed = draw_seed(random_state)
    return map_in_threads(
        lambda k: task(np.random.default_rng([seed, k])),
        range(count),
        total=count,
        n_jobs=None,
        description=description,
    )


class OutOfBag:
    """Each row's average of a value over the resamples that left it out."""

    def __init__(self, dataset: Dataset) -> None:
        self._weights = np.ones(dataset.n_rows) if dataset.weights is None else dataset.weights
        self._sums, self._counts = np.zeros((2, dataset.n_rows))

    def add(self, draw: Draw, values: np.ndarray) -> None:
        self._sums += draw.out_of_bag * values
        self._counts += draw.out_of_bag

    def averages(self) -> np.ndarray:
        return self._sums / np.where(self._counts > 0, self._counts, 1)

    def mean(self, values: np.ndarray) -> float:
        """The weighted mean over the rows that were ever left out; NaN if none was."""
        weights = self._weights * (self._counts > 0)
        return float(np.average(values, weights=weights)) if weights.any() else np.nan
