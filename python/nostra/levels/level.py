"""What every level offers. A level says what a variable's transformation may look like."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import fields
from numbers import Real
from typing import Any, ClassVar

from nostra._core import solve
from nostra.data.columns import plain_label
from nostra.data.summary import Summary
from nostra.runtime.parameters import check_choice
from nostra.scaling.bases import Basis, RankBasis, Ranking

_DIRECTIONS = {None: solve.EITHER_DIRECTION, "increasing": 1, "decreasing": -1}


class Level(ABC):
    """The base of the levels. Each is a frozen dataclass, and overrides what it has of these."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    shape: ClassVar[solve.Shape] = solve.Shape.free
    needs_order: ClassVar[bool] = True
    takes_labels: ClassVar[bool] = True

    direction: str | None = None
    order: Sequence[Any] | None = None
    bins: int | None = None
    special: Sequence[Any] = ()
    multiple: bool | None = False

    def __repr__(self) -> str:
        values = {field: getattr(self, field.name) for field in fields(self)}
        changed = [f"{f.name}={value!r}" for f, value in values.items() if value != f.default]
        return f"{type(self).__name__}({', '.join(changed)})"

    @property
    def has_steps(self) -> bool:
        """Whether each distinct value gets a quantification of its own."""
        return False

    @property
    def chooses_direction(self) -> bool:
        """Whether the level is monotone, and leaves its direction to the fit."""
        return self.shape == solve.Shape.monotone and self.direction is None

    @property
    def probabilities(self) -> tuple[float, ...] | None:
        """The quantiles of a numeric column that the level needs. None means every value."""
        return None if self.special else self._probabilities()

    def _probabilities(self) -> tuple[float, ...] | None:
        return ()

    @property
    def basis_key(self) -> Hashable:
        """Levels with equal keys differ only in their constraint, and so can share a basis."""
        return self

    def for_any_labels(self) -> "Level":
        """The level without the settings that suit only some columns: bins, and an order."""
        return self

    def with_budget(self, n_points: int) -> "Level":
        """The level with this many points, if it leaves their number to the estimator."""
        return self

    def ordinary(self, summary: Summary) -> Summary:
        """The values that the level's shape applies to: all but the special codes."""
        return summary.without(self.special)

    def variable(self, term: int) -> solve.Variable:
        is_monotone = self.shape == solve.Shape.monotone
        return solve.Variable(term, self.shape, _DIRECTIONS[self.direction] if is_monotone else 0)

    def basis(self, summary: Summary) -> Basis:
        """The basis for a column, chosen from its summary alone."""
        ordinary, has_missing = self.ordinary(summary), summary.missing > 0
        if summary.labels is not None or self.order is not None:
            return self._basis_for_labels(ordinary, has_missing)
        values = ordinary.values
        if len(values) > 1 and not 1e-100 < float(values[-1]) - float(values[0]) < 1e100:
            raise ValueError(
                f"Column {summary.name!r} spans too large or small a range. Rescale it."
            )
        return self._basis_for_numbers(ordinary, has_missing)

    @abstractmethod
    def _basis_for_numbers(self, summary: Summary, has_missing: bool) -> Basis: ...

    def _basis_for_labels(self, summary: Summary, has_missing: bool) -> Basis:
        order = self.order and [label for label in self.order if label not in self.special]
        return RankBasis(has_missing, tuple(self.special), Ranking.of(summary, order))

    @property
    def _special_numbers(self) -> tuple[float, ...]:
        return tuple(float(code) for code in self.special if isinstance(code, Real))

    def _check_shared_fields(self) -> None:
        check_choice("direction", self.direction, [*_DIRECTIONS])
        special = as_tuple("special", self.special)
        if len(set(special)) < len(special) or any(code != code for code in special):
            raise ValueError(f"special must list each code once, and not NaN; got {special!r}.")
        object.__setattr__(self, "special", special)


def as_tuple(name: str, values: Any) -> tuple[Any, ...]:
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise TypeError(f"{name} must be a list; got {values!r}.")
    return tuple(map(plain_label, values))
