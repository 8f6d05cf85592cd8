"""What a fitted model keeps of its table, for the figures, the test and new rows."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from nostra.clustering import checks
from nostra.clustering.attributes import Attributes
from nostra.clustering.depth import depth_evenness
from nostra.clustering.preparation import Preparation
from nostra.clustering.source import Source, read_source
from nostra.clustering.summary import Summary
from nostra.data.columns import Labels
from nostra.data.table import Header, Table
from nostra.runtime.progress import progress


@dataclass(frozen=True, eq=False)
class Training:
    """The objects that were clustered: all rows of X or, under `max_objects`, a sample of them."""

    preparation: Preparation
    matrix: np.ndarray  # those objects, prepared
    rows: np.ndarray  # their rising positions in X
    batch: Labels | None  # their batches
    names: pd.Index  # of all rows of X

    @property
    def table(self) -> Table:
        """The prepared objects, with codes for their categories."""
        return Table(self.preparation.kept.header, self.matrix, self.names[self.rows])

    @property
    def outline(self) -> Table:
        """A table with all the rows of X and no values, against which a vector can be read."""
        return Table(Header([], named=False), np.empty((len(self.names), 0)), self.names)

    def learn_attributes(
        self, target: Any = None, keep_sparse: bool = False
    ) -> tuple[Attributes, Summary]:
        """The kept attributes' kinds and scales, after checking that they can be clustered."""
        encoding = self.preparation.kept
        summary = Summary.of_matrix(self.matrix, encoding.categorical)
        evenness = depth_evenness(
            self.matrix, summary.least, summary.zero_share * ~encoding.categorical
        )
        attributes = Attributes.learn(summary, encoding, target, keep_sparse, evenness)
        checks.check_attributes(attributes, encoding, self.matrix)
        checks.refuse_empty_objects(self.matrix, attributes, self.rows, self.names)
        checks.warn_of_suspect_numbers(self.matrix, summary, encoding)
        return attributes, summary

    def require_same(self, X: Any, reader: str) -> None:
        """Refuse any table but the one that was clustered."""
        source = read_source(X, self.preparation.encoding.header, reader)
        if source.shape[0] != len(self.names) or not np.array_equal(
            self.preparation.apply(source.rows(self.rows), self.batch), self.matrix, equal_nan=True
        ):
            raise ValueError(
                "X must be the table that the model was fitted on, in the same row order."
            )


class KnownObjects(Protocol):
    """Training objects among which a new object's neighbours can be found."""

    def neighbors(self, new: np.ndarray) -> np.ndarray:
        """For each prepared row, the positions of the objects that vote on it, nearest first."""

    def thinned(self, positions: np.ndarray) -> Self:
        """Only the objects at these positions."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The clustered objects that vote on the group of any other row."""

    known: KnownObjects
    positions: np.ndarray  # among the clustered objects
    attributes: Attributes

    def voters(
        self, source: Source, rows: np.ndarray, preparation: Preparation, batch: Labels | None
    ) -> np.ndarray:
        """For each of these rows, the positions of its voters among the clustered objects."""
        blocks, voters = list(source.row_blocks(rows, len(self.positions))), []
        with progress(len(blocks), "Placing") as advance:
            for block in blocks:
                own_batch = None if batch is None else batch.take(block)
                matrix = preparation.apply(source.rows(block), own_batch)
                checks.refuse_empty_objects(matrix, self.attributes, block, source.outline.index)
                voters.append(self.positions[self.known.neighbors(matrix)])
                advance()
        return np.vstack(voters)


def vote(labels: np.ndarray, voters: np.ndarray) -> np.ndarray:
    """The commonest label in each row of voters. A tie goes to the earliest."""
    votes = labels[voters]
    support = np.column_stack([(votes == own[:, None]).sum(axis=1) for own in votes.T])
    return votes[np.arange(len(votes)), support.argmax(axis=1)]
