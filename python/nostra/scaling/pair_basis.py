"""The basis of a pair of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.linalg import helmert

from nostra._core import design as core
from nostra.data.columns import Column
from nostra.scaling.bases import Basis, Side
from nostra.scaling.curves import Curve, Surface
from nostra.scaling.joint import Joint

if TYPE_CHECKING:
    from nostra._core.design import CurveArrays

_EXACT_BITS = 52

# Where a side is a curve, each function may add 1 / 100 of the noise to the squared error in rows
# that combine the two columns' values at random; or, in a small table, this much over its rows.
_ROWS_PER_INFLATION, _SMALL_TABLE_INFLATION = 100, 10


@dataclass(frozen=True, eq=False)
class PairBasis(Basis):
    """Pure surfaces on one table.

    They are mixed so that they sum to 1, and have the means and covariances of the indicators of
    equally common categories. So penalties and priors can treat the pair as a nominal variable.
    """

    counts: Surface  # the axes, with the weight of the training rows in each cell
    tables: np.ndarray  # functions by cells
    resolution: float  # of the places on the first axis; see cpp/scaling/plane.hpp

    @classmethod
    def of(cls, sides: Sequence[Side], joint: Joint) -> Self:
        limit = max(joint.counts.sum() / _ROWS_PER_INFLATION, _SMALL_TABLE_INFLATION)
        has_curve = any(side.is_curve for side in sides)
        pure = joint.pure_basis([side.functions for side in sides], limit if has_curve else np.inf)
        size = pure.shape[1] + 1
        tables = 1 / size + (pure @ helmert(size)).T / np.sqrt(size)
        bits = _EXACT_BITS - joint.counts.size.bit_length()
        bits = 0 if sides[0].is_discrete else bits if sides[1].is_discrete else bits // 2
        counts = Surface(tuple(side.axis for side in sides), joint.counts)
        return cls(False, (), counts, tables, 2.0**bits)

    @property
    def row_cost(self) -> int:
        return 4 * len(self.tables)

    def to_core(self) -> core.Basis:
        height, width = self.counts.table.shape
        return core.Basis.surface(height, width, self.resolution, self.tables)

    def argument(self, columns: Sequence[Column]) -> Column:
        return self.counts.locate(*columns)

    def read(self, column: Column) -> np.ndarray:
        first, second = (column.as_numbers().values.T - 1).clip(0)
        return np.rint(first * self.resolution) * self.counts.table.shape[1] + second

    def curve(self, fitted: "CurveArrays") -> Curve:
        return Surface(self.counts.axes, fitted[1].reshape(self.counts.table.shape))
