"""How far new observations fall from their predictions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nostra.data.columns import Column, Numbers
from nostra.data.table import Table
from nostra.runtime.parameters import check_number
from nostra.scaling.curves import Axis, evaluate


@dataclass(frozen=True, eq=False)
class Spread:
    """The scale of a row's error: prediction ** power, times the exponential of a sum of curves."""

    power: float
    curves: list[tuple[int | None, Axis]]  # each with its column, or None for the prediction

    def of(self, columns: Mapping[int, Column], predicted: np.ndarray) -> np.ndarray:
        own = Numbers("prediction", predicted)
        items = [(curve, own if j is None else columns[j], 0) for j, curve in self.curves]
        logs = evaluate(items, len(predicted), 1).values[:, 0]
        return np.abs(predicted) ** self.power * np.exp(logs)


@dataclass(frozen=True, eq=False)
class Noise:
    """y = prediction + spread * error, where the error is like those of held-out rows."""

    spread: Spread
    errors: np.ndarray  # in rising order
    chances: np.ndarray  # that a new error lies below each
    floor: float | None  # the least that y can be

    def interval(self, table: Table, predicted: np.ndarray, confidence: float) -> np.ndarray:
        """Rows by 2: the lower and the upper limit."""
        tail = (1 - check_number("confidence", confidence, 0, 1, above=True)) / 2
        if tail < (least := min(self.chances[0], 1 - self.chances[-1])) - 1e-12:
            raise ValueError(
                f"The model's held-out rows are too few for confidence={confidence}. "
                f"They support at most {np.floor(1e4 * (1 - 2 * least)) / 1e4:g}."
            )
        errors = np.interp([tail, 1 - tail], self.chances, self.errors)
        spreads = self.spread.of(dict(enumerate(table.columns)), predicted)
        limits = predicted[:, None] + spreads[:, None] * errors
        return limits if self.floor is None else limits.clip(self.floor)
