"""Where a fit gets its rows: the interface. `memory.py` and `nostra.distributed` implement it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar

import numpy as np

from nostra.data.inspection import inspect_column
from nostra.data.summary import Summary
from nostra.data.table import Header
from nostra.design.dataset import Reading
from nostra.design.design import Design, make_design, wanted_quantiles
from nostra.design.encoder import ColumnKey
from nostra.design.pairs import with_pairs
from nostra.design.rows import EncodedRows
from nostra.levels.rules import Rule

Rows = TypeVar("Rows", bound=EncodedRows, covariant=True)


class Source(ABC, Generic[Rows]):
    """A table of predictors, with its weights and with other columns by role."""

    header: Header
    reading: Reading

    def encode(
        self,
        rules: Sequence[Sequence[Rule]],
        roles: Mapping[str, Rule],
        pairs: Sequence[tuple[int, int]] = (),
    ) -> Rows:
        """Summarise the columns, let the rules choose a design, and encode the rows for it.

        `rules` has a list for each component, with a rule per predictor. A column in `roles`
        becomes a term too. Any other column of the source is summarised, and travels with the rows.
        Each of the `pairs` of predictors gets a term, from their levels in the first component.
        """
        summaries = self._summarise(wanted_quantiles(rules, roles, self.reading.missing))
        design = make_design(self.header, summaries, rules, roles, self.reading.missing)
        by_key: dict[ColumnKey, Rule] = dict(enumerate(rules[0]))
        by_key.update(roles.items())
        for key, rule in by_key.items():
            summary, values = design.summaries[key], self._numbers(key)
            inspect_column(summary, values, is_named=rule.is_named, special=rule.special_codes)
        rows = self._encoded(design)
        return self._encoded(with_pairs(rows, pairs)) if pairs else rows

    @abstractmethod
    def _summarise(
        self, wanted: Mapping[ColumnKey, Sequence[float] | None]
    ) -> dict[ColumnKey, Summary]:
        """Every column's summary, with the wanted quantiles, under weights that sum to the size."""

    @abstractmethod
    def _numbers(self, key: ColumnKey) -> np.ndarray | None:
        """The values of a numeric column, in any order, if they are at hand."""

    @abstractmethod
    def _encoded(self, design: Design) -> Rows: ...
