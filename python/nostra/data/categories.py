"""Matching a column's values to known categories or bins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nostra import _core
from nostra.data.columns import Column, Numbers, narrow_codes


class Search(NamedTuple):
    """A request to turn `values` into codes, by looking them up among the sorted `points`.

    A code is the position of the equal point or, with `bins`, the number of points at or below.
    """

    values: np.ndarray
    points: np.ndarray
    bins: bool = False


def run_searches(items: Sequence[np.ndarray | Search]) -> tuple[list[np.ndarray], list[int]]:
    """Replace each search by its codes, in one pass over the rows. Other items pass through.

    The second list counts, for each item, the values that matched no point.
    """
    searches = [item for item in items if isinstance(item, Search)]
    found = iter(_core.encode(*zip(*searches, strict=True)) if searches else ())
    results = [next(found) if isinstance(item, Search) else (item, 0) for item in items]
    return [array for array, _ in results], [unmatched for _, unmatched in results]


@dataclass(frozen=True, eq=False)
class Categories:
    """The categories of training: a list of labels, or an array of sorted numbers.

    A category's code is its position, and any other value gets the code `len(categories)`. A number
    also matches itself rounded to single precision, so that storage does not decide a result.
    """

    labels: list[Any] | np.ndarray

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def as_list(self) -> list[Any]:
        return self.labels.tolist() if isinstance(self.labels, np.ndarray) else self.labels

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.as_list)}

    def codes_of(self, labels: Sequence[Any]) -> np.ndarray:
        """The code of each label."""
        known, unknown = self._codes, len(self)
        codes = np.array([known.get(label, unknown) for label in labels], dtype=np.intp)
        misses = [
            k for k in np.flatnonzero(codes == unknown).tolist() if isinstance(labels[k], float)
        ]
        if misses and (points := sorted(x for x in known if isinstance(x, float))):
            search = Search(np.array([labels[k] for k in misses]), np.array(points))
            (places,), _ = run_searches([search])
            codes[misses] = np.array([*map(known.get, points), unknown])[places]
        return codes

    def encode(self, column: Column) -> np.ndarray | Search:
        """The column's codes, with -1 for missing, or the search that will find them."""
        if isinstance(column, Numbers) and isinstance(self.labels, np.ndarray):
            return Search(column.values, self.labels)
        labelled = column.as_labels()
        if labelled.categories == self.as_list:
            return labelled.codes
        recoding = np.append(self.codes_of(labelled.categories), -1)
        return narrow_codes(recoding, len(self))[labelled.codes]
