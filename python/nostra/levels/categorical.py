"""The levels that give each category, or each bin, a quantification of its own."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from nostra._core import solve
from nostra.data.categories import Categories
from nostra.data.summary import Summary
from nostra.levels.level import Level, as_tuple
from nostra.runtime.parameters import check_choice, check_integer
from nostra.scaling.bases import Basis, BinBasis, CategoryBasis, ValueBasis
from nostra.scaling.binning import bin_starts
from nostra.scaling.knots import even_shares

MAX_BINS = 1000


class _Stepwise(Level):
    binning: str
    interpolate = False

    @property
    def has_steps(self) -> bool:
        return self.bins is None

    def _probabilities(self) -> tuple[float, ...] | None:
        if self.bins is None or self.binning == "normal":
            return None
        return even_shares(self.bins) if self.binning == "quantile" else ()

    def _basis_for_numbers(self, summary: Summary, has_missing: bool) -> Basis:
        special = self._special_numbers
        if self.bins and len(starts := bin_starts(summary, self.bins, self.binning)):
            return BinBasis(has_missing, special, starts, self.needs_order)
        if not summary.complete:
            raise ValueError(
                f"Column {summary.name!r} has too many distinct values for {self!r}. "
                "Give the level bins=, or use a spline."
            )
        if self.needs_order or self.interpolate:
            return ValueBasis(has_missing, special, summary.values, self.needs_order)
        return CategoryBasis(has_missing, (), Categories(summary.values))

    def _check_binning(self) -> None:
        check_choice("binning", self.binning, ["quantile", "uniform", "normal"])
        if self.bins is not None:
            check_integer("bins", self.bins, 2, MAX_BINS)


@dataclass(frozen=True, repr=False)
class Nominal(_Stepwise):
    """A free value for each category.

    Parameters
    ----------
    bins : int, optional
        Group a numeric column into at most this many categories first.
    binning : {"quantile", "uniform", "normal"}
        Equal counts, equal widths, or Max's least-squares grouping of a normal distribution.
    multiple : bool, optional
        In a model with several dimensions, whether each dimension has a quantification of its own.
        By default it has in discriminant analysis, and has not in principal components.
    interpolate : bool
        For numbers: a value that training lacked falls between its neighbours, or takes the nearest
        one's quantification, instead of being a new category. The automatic level says so for
        counts.
    """

    bins: int | None = None
    binning: str = "quantile"
    multiple: bool | None = None
    interpolate: bool = False

    needs_order = False

    def __post_init__(self) -> None:
        self._check_binning()
        check_choice("multiple", self.multiple, [None, True, False])
        check_choice("interpolate", self.interpolate, [True, False])

    def for_any_labels(self) -> Level:
        return Nominal(multiple=self.multiple)

    def _basis_for_labels(self, summary: Summary, has_missing: bool) -> Basis:
        return CategoryBasis(has_missing, (), Categories(summary.occurring()))


@dataclass(frozen=True, repr=False)
class Ordinal(_Stepwise):
    """A value for each category, monotone in their order.

    Parameters
    ----------
    direction : {None, "increasing", "decreasing"}
        How the response moves as the variable rises. None lets the fit decide.
    order : sequence, optional
        The labels from lowest to highest. Text and unordered categoricals need it.
    bins, binning
        As for `Nominal`.
    special : sequence, optional
        Codes or labels that lie outside the order, such as "don't know". Each gets a free value.
    """

    direction: str | None = None
    order: Sequence[Any] | None = None
    bins: int | None = None
    binning: str = "quantile"
    special: Sequence[Any] = ()

    shape = solve.Shape.monotone

    def __post_init__(self) -> None:
        self._check_shared_fields()
        self._check_binning()
        if self.order is not None:
            order = as_tuple("order", self.order)
            if len(set(order)) < len(order) or not order:
                raise ValueError(f"order must list each label once; got {order!r}.")
            if self.bins is not None:
                raise ValueError("Give order for labels or bins for numbers, not both.")
            object.__setattr__(self, "order", order)

    @property
    def basis_key(self) -> Hashable:
        return replace(self, direction=None) if self.direction else self

    def for_any_labels(self) -> Level:
        return Ordinal(self.direction, special=self.special)
