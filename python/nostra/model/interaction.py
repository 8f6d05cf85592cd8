"""The fitted function of a pair of columns."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from nostra.data.columns import Column, Numbers
from nostra.data.table import Header
from nostra.data.times import label_as_given
from nostra.data.vectors import read_vector
from nostra.design.design import pair_name
from nostra.levels.categorical import Nominal
from nostra.model.transformation import Marginal, Quantifications, Transformation
from nostra.scaling.curves import Piecewise, Surface


@dataclass(frozen=True, eq=False, slots=True)
class Interaction(Transformation):
    """What two columns do together, beyond their own terms. Call it on the values of both.

    It is 0 for a category or a missing value that training lacked.

    Attributes
    ----------
    name : the two names, as "a:b"
    names : the name of each column
    """

    # To the rest of the model this is the transformation of one variable, the place on the
    # surface's table: see `argument`. Its categories are the cells, and its one curve the surface.
    names: tuple[Hashable, Hashable]
    kinds: tuple[str, ...] = ("number", "number")  # of the columns, as in `Header.kinds`

    @classmethod
    def of(cls, names: Sequence[Hashable], surface: Surface, counts: np.ndarray) -> Self:
        """`counts` has the weight of the training rows in each cell of the surface's table."""
        first, second = names
        cells = Marginal(1.0 + np.indices(counts.shape).reshape(2, -1).T, counts.ravel(), 0.0)
        return cls(pair_name(first, second), Nominal(), [surface], cells, (first, second))

    @property
    def surface(self) -> Surface:
        (surface,) = self.curves
        assert isinstance(surface, Surface)
        return surface

    @property
    def counts(self) -> np.ndarray:
        """The weight of the training rows in each cell of the surface's table."""
        return np.reshape(np.asarray(self.marginal.counts), self.surface.table.shape)

    @property
    def labels(self) -> list[list[Any]]:
        """For each column, what the places along its side of the surface's table stand for."""
        labels, surface = [], self.surface
        for axis, size, kind in zip(surface.axes, surface.table.shape, self.kinds, strict=True):
            if kind == "date" and isinstance(axis, Piecewise) and axis.period:
                kind = "duration"  # since the start of the period
            labels.append([label_as_given(own, kind) for own in axis.labels_of_places(size)])
        return labels

    def __repr__(self) -> str:
        return f"Interaction({self.names[0]!r}, {self.names[1]!r})"

    def __call__(self, *values: Any) -> Any:
        if len(values) != 2:
            raise TypeError(f"{self!r} takes the values of both its columns, in that order.")
        are_scalars = [pd.api.types.is_scalar(own) for own in values]
        columns = [
            replace(read_vector([own] if is_scalar else own, "values"), name=name)
            for own, is_scalar, name in zip(values, are_scalars, self.names, strict=True)
        ]
        lengths = {
            len(c) for c, is_scalar in zip(columns, are_scalars, strict=True) if not is_scalar
        }
        if len(lengths) > 1:
            raise ValueError(
                f"{self!r} got columns of {len(columns[0])} and {len(columns[1])} rows."
            )
        result = self.on(self.argument(columns))
        return result if lengths else float(result[0])

    def argument(self, columns: Sequence[Column]) -> Column:
        return self.surface.locate(*columns)

    def scaled(self, factor: float) -> Self:
        return replace(self, curves=[curve.scaled(factor) for curve in self.curves])

    def swapped(self) -> "Interaction":
        """The same function, with its columns in the other order."""
        surface = Surface(self.surface.axes[::-1], self.surface.table.T)
        other = Interaction.of(self.names[::-1], surface, self.counts.T)
        cells = replace(other.marginal, is_weighted=self.marginal.is_weighted)
        return replace(other, marginal=cells, kinds=self.kinds[::-1])

    def knowing(self, marginals: Sequence[Marginal]) -> Self:
        cells = replace(self.marginal, is_weighted=marginals[0].is_weighted)
        return replace(self, marginal=cells, kinds=tuple(own.kind for own in marginals))

    def full_grid(self) -> Column:
        """The cells, and last the place of whatever training lacked."""
        return Numbers(self.name, np.vstack([self.marginal.points, [0.0, 0.0]]))

    def on_full_grid(self, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
        labels = [pd.Index(own) for own in self.labels]
        index = pd.MultiIndex.from_product(labels, names=self.names)
        frame = pd.DataFrame(columns)[: len(index)].set_axis(index)
        occurs = np.outer(self.counts.sum(axis=1) > 1e-6, self.counts.sum(axis=0) > 1e-6)
        return frame[occurs.ravel()]

    def table(self) -> pd.DataFrame:
        """A row per pair of categories or points, with its `count` and `quantification`.

        Between the points of a numeric column the interaction is linear, and a training row counts
        in part for each of its neighbours. `table()["quantification"].unstack()` is a cross-table.
        """
        values = {
            "count": self.counts.ravel(),
            "quantification": self.surface.table.ravel(),
        }
        return self.on_full_grid(values).rename_axis(columns=self.marginal.heading)


class ByPair(Mapping[tuple[Hashable, Hashable], Interaction | Quantifications]):
    """Each pair's interaction, found by two names or positions in either order."""

    def __init__(self, header: Header, pairs: Mapping[tuple[int, ...], list[Interaction]]) -> None:
        self._header, self._pairs = header, pairs

    def __getitem__(self, key: tuple[Hashable, Hashable]) -> Interaction | Quantifications:
        try:
            columns = tuple(self._header.position(own, "The key") for own in key)
        except (TypeError, ValueError):
            columns = ()
        outputs = self._pairs.get(columns) or [
            own.swapped() for own in self._pairs.get(columns[::-1], ())
        ]
        if not outputs:
            raise KeyError(f"{key!r} is not among the model's pairs of columns, {list(self)}.")
        return outputs[0] if len(outputs) == 1 else Quantifications(list(outputs))

    def __iter__(self) -> Iterator[tuple[Hashable, Hashable]]:
        return (outputs[0].names for outputs in self._pairs.values())

    def __len__(self) -> int:
        return len(self._pairs)

    def __repr__(self) -> str:
        return repr(dict(self))
