"""Refitting under bootstrap weights, and the spread of the curves that it gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from nostra.data.columns import Labels
from nostra.data.vectors import are_counts
from nostra.regression.base import SolvedRegressor
from nostra.regression.curves import Curve, curve_on
from nostra.regression.source import TableSource
from nostra.regression.transformation import Transformation
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import draw_seed
from nostra.runtime.threads import map_in_threads

Result = TypeVar("Result")


class Draw(NamedTuple):
    weights: np.ndarray
    out_of_bag: np.ndarray  # the weight of each row that the draw left out


def draw_bootstrap(source: TableSource, random: np.random.Generator) -> Draw:
    """Draw groups if there are any, else the copies that whole weights stand for, else rows."""
    base = source.weights
    if source.groups is None and base is not None and are_counts(base):
        drawn = random.multinomial(int(base.sum()), base / base.sum()).astype(float)
        return Draw(drawn, base * (1 - 1 / base) ** drawn)  # the copies expected to be missed
    if source.groups is None:
        units = np.arange(source.n_rows)
    else:
        units = np.unique(source.groups.codes, return_inverse=True)[1]
    n_units = int(units.max()) + 1
    drawn = np.bincount(random.integers(n_units, size=n_units), minlength=n_units)[units]
    scale = 1.0 if base is None else base
    return Draw(scale * drawn, scale * (drawn == 0))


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


def for_resampling(estimator: Any, caller: str) -> SolvedRegressor:
    """An unfitted copy that flips directions, but spends nothing on proving them."""
    if not isinstance(estimator, SolvedRegressor):
        raise TypeError(
            f"{caller} takes OptimalScalingRegressor, AdditiveComponentsRegressor or one of their "
            f"CV versions; got {type(estimator).__name__}."
        )
    copy = clone(estimator)
    if getattr(copy, "search", None) == "auto":
        copy.set_params(search="local")
    return copy


@dataclass(frozen=True, eq=False, slots=True)
class Band:
    """Pointwise spread over resamples, on a transformation's grid; the missing value comes last."""

    lower: np.ndarray
    upper: np.ndarray
    sd: np.ndarray

    def table(self, transformation: Transformation) -> pd.DataFrame:
        grid = transformation.grid()
        points = grid.categories if isinstance(grid, Labels) else grid.values
        estimate = np.append(transformation.on(grid), transformation.missing)
        columns = {"estimate": estimate, "lower": self.lower, "upper": self.upper, "sd": self.sd}
        if transformation.marginal.missing > 0:
            points = [*points, "(missing)"]
        index = pd.Index(points, name=transformation.name)
        return pd.DataFrame(columns)[: len(index)].set_axis(index)


class Grids:
    """Every predictor's grid, with a last place for the missing value, laid end to end."""

    def __init__(self, transformations: Sequence[Transformation], n_resamples: int) -> None:
        self._grids = [transformation.grid() for transformation in transformations]
        self.ends = np.cumsum([len(grid) + 1 for grid in self._grids])
        needed = 24.0 * n_resamples * self.ends[-1]
        check_memory(needed, "Keeping every resample's curves", "Use fewer resamples.")

    def values(self, curves: Iterable[tuple[int, Curve]]) -> np.ndarray:
        """The sum of the curves, each on the grid of its predictor."""
        values = np.zeros(self.ends[-1])
        for j, curve in curves:
            grid, last = self._grids[j], self.ends[j] - 1
            values[last - len(grid) : last] += curve_on(curve, grid)
            values[last] += curve.missing
        return values

    def repeat(self, values: np.ndarray) -> np.ndarray:
        """A value per predictor, at every place of its grid."""
        return np.repeat(values, np.diff(self.ends, prepend=0))

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, self.ends[:-1], axis=-1)

    def bands(self, resampled: np.ndarray, weights: np.ndarray, confidence: float) -> list[Band]:
        """Percentiles of the terms, over the model's weights, so that they surround its curves."""
        scaled = resampled / self.repeat(np.where(weights == 0, 1, weights))
        lower, upper = np.quantile(scaled, [(1 - confidence) / 2, (1 + confidence) / 2], axis=0)
        spread = scaled.std(axis=0, ddof=min(1, len(scaled) - 1))
        return list(map(Band, self.split(lower), self.split(upper), self.split(spread)))


class OutOfBag:
    """Each row's average of a value over the resamples that left it out."""

    def __init__(self, source: TableSource) -> None:
        self._weights = np.ones(source.n_rows) if source.weights is None else source.weights
        self._sums, self._counts = np.zeros((2, source.n_rows))

    def add(self, draw: Draw, values: np.ndarray) -> None:
        self._sums += draw.out_of_bag * values
        self._counts += draw.out_of_bag

    def averages(self) -> np.ndarray:
        return self._sums / np.where(self._counts > 0, self._counts, 1)

    def mean(self, values: np.ndarray) -> float:
        """The weighted mean over the rows that were ever left out; NaN if none was."""
        weights = self._weights * (self._counts > 0)
        return float(np.average(values, weights=weights)) if weights.any() else np.nan
