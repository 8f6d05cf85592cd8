"""The linear level."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nostra._core import solve
from nostra.data.summary import Summary
from nostra.levels.level import Level
from nostra.scaling.bases import Basis, LineBasis


@dataclass(frozen=True, repr=False)
class Numeric(Level):
    """A straight line. Ordered categories count by their ranks.

    Parameters
    ----------
    special : sequence, optional
        As for `Ordinal`.
    """

    special: Sequence[Any] = ()

    shape = solve.Shape.linear

    def __post_init__(self) -> None:
        self._check_shared_fields()

    def _basis_for_numbers(self, summary: Summary, has_missing: bool) -> Basis:
        center = summary.middle()
        reach = max(summary.values[-1] - center, center - summary.values[0])
        return LineBasis(has_missing, self._special_numbers, center, float(reach) or 1.0)
