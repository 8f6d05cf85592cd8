"""What the two clustering estimators share: reading and sampling X, placing rows, and results."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from nostra.clustering import checks
from nostra.clustering.attributes import SPARSE
from nostra.clustering.batches import read_batch
from nostra.clustering.embedding import embed
from nostra.clustering.encoding import Encoding
from nostra.clustering.evidence import Evidence
from nostra.clustering.method import memory_needed
from nostra.clustering.preparation import Preparation
from nostra.clustering.sampling import draw_sample
from nostra.clustering.source import Source, read_source
from nostra.clustering.training import KnownObjects, Landmarks, Training, vote
from nostra.clustering.tree import Tree
from nostra.data.columns import Labels
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_integer, random_generator
from nostra.runtime.threads import threads

_MOST_LANDMARKS = 300  # of a sample: the time to place each other row grows with their number


class Clustering(NamedTuple):
    """What an estimator finds among the objects that it clusters."""

    distances: np.ndarray
    linkage_matrix: np.ndarray
    labels: np.ndarray
    known: KnownObjects
    evidence: Evidence
    fitted: dict[str, object]  # the attributes that only this kind of estimator has


@dataclass(frozen=True, eq=False)
class _Placement:
    """How the labels of the clustered objects carry over to all rows of X."""

    rows: np.ndarray  # of the clustered objects
    others: np.ndarray
    voters: np.ndarray  # a row for each of the others

    def extend(self, labels: np.ndarray) -> np.ndarray:
        if not len(self.others):
            return labels
        extended = np.empty(len(self.rows) + len(self.others), dtype=labels.dtype)
        extended[self.rows], extended[self.others] = labels, vote(labels, self.voters)
        return extended


class TreeClusterer(ClusterMixin, BaseEstimator, ABC):
    """An estimator that measures distances between objects, and cuts their tree into groups."""

    n_clusters: int | str
    categorical: Any
    max_attributes: int | None
    max_objects: int | None
    random_state: Any
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None, *, batch: Any = None) -> Self:
        """Cluster the rows of X. `y` is ignored.

        `batch` gives each row's run, plate or study. Every numeric attribute is then given the same
        mean and spread in each batch, so the batches should hold like mixtures of the groups.
        """
        source = read_source(X)
        checks.warn_of_transposed(source)
        batch = None if batch is None else read_batch(batch, source)
        with threads(self.n_jobs):
            training = self._prepare(source, batch)
            found = self._cluster(training)
            others = np.delete(np.arange(source.shape[0]), training.rows)
            landmarks = _landmarks(found, is_sample=len(others) > 0)
            voters = np.empty((0, 1), dtype=int)
            if len(others):
                voters = landmarks.voters(source, others, training.preparation, batch)
        placement, attributes = _Placement(training.rows, others, voters), landmarks.attributes
        checks.warn_of_row_totals(training.matrix, attributes, found.labels)
        seen = training.preparation.encoding.seen_categories(source.outline)

        # Only now does the estimator change, so a failure above leaves it as it was.
        self._landmarks, self._placement, self._seen_categories = landmarks, placement, seen
        self.training_, self.evidence_ = training, found.evidence
        self.labels_, self.n_clusters_ = placement.extend(found.labels), int(found.labels.max()) + 1
        self.distances_, self.linkage_matrix_ = found.distances, found.linkage_matrix
        self.sample_indices_, self.object_names_ = training.rows, training.names
        self.n_features_in_ = source.shape[1]
        names = training.preparation.kept.header.names
        self.sparse_attributes_ = [names[j] for j in np.flatnonzero(attributes.kinds == SPARSE)]
        for name, value in found.fitted.items():
            setattr(self, name, value)
        return self

    def predict(self, X: Any, *, batch: Any = None) -> np.ndarray:
        """The group of each new row, by its nearest training objects.

        After a fit with batches, `batch` may name old or new ones; a new one is corrected from its
        own rows. Without it, each row is taken to be from the training batch that it is nearest to.
        """
        check_is_fitted(self)
        encoding = self.training_.preparation.encoding
        source = read_source(X, encoding.header, type(self).__name__)
        encoding.report_unseen(source.outline, self._seen_categories)
        batch = None if batch is None else read_batch(batch, source)
        preparation = self.training_.preparation.for_batches(source, batch)
        with threads(self.n_jobs):
            voters = self._landmarks.voters(source, np.arange(source.shape[0]), preparation, batch)
        return vote(self.labels_[self.sample_indices_], voters)

    def embedding(self, n_components: int = 2) -> pd.DataFrame:
        """Coordinates whose Euclidean distances come nearest to `distances_`, a row per object."""
        check_is_fitted(self)
        check_integer("n_components", n_components, 1, len(self.distances_) - 1)
        columns = [f"dimension {k + 1}" for k in range(n_components)]
        points = embed(self.distances_, n_components)
        return pd.DataFrame(points, self.object_names_[self.sample_indices_], columns)

    def label_table(self) -> pd.Series:
        """`labels_`, by object name."""
        check_is_fitted(self)
        return pd.Series(self.labels_, self.object_names_, name="group")

    def distance_table(self) -> pd.DataFrame:
        """`distances_`, by object name."""
        check_is_fitted(self)
        names = self.object_names_[self.sample_indices_]
        return pd.DataFrame(self.distances_, names, names)

    @property
    def attribute_names_(self) -> pd.Index:
        check_is_fitted(self)
        return pd.Index(self.training_.preparation.encoding.header.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        check_is_fitted(self)
        header = self.training_.preparation.encoding.header
        names: list[Hashable] = header.names
        if not (header.named and all(isinstance(name, str) for name in names)):
            raise AttributeError("feature_names_in_ needs a table whose column names are all text.")
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @abstractmethod
    def _cluster(self, training: Training) -> Clustering:
        """Measure the distances between the training objects, and group them."""

    def _check_parameters(self, n_objects: int) -> None:
        """Refuse bad parameters before any long work."""
        check_cluster_count(self.n_clusters, n_objects)

    def _required_columns(self, encoding: Encoding) -> set[int]:
        """The columns that `max_attributes` must keep."""
        return set()

    def _prepare(self, source: Source, batch: Labels | None) -> Training:
        n, p = source.shape
        if n < 3:
            raise ValueError(f"COSA needs at least three objects (rows); X has {n} sample(s).")
        size = _limit("max_objects", self.max_objects, 3, n)
        kept = _limit("max_attributes", self.max_attributes, 1, p)
        self._check_parameters(size)
        check_memory(
            memory_needed(size, kept) + 16.0 * size * (p - kept),
            f"{type(self).__name__} on {size:,} objects and {p:,} attributes",
            "Cluster a sample and place the rest, with max_objects=2000.",
        )
        encoding, rows = Encoding.learn(source.outline, self.categorical), np.arange(n)
        if size < n:
            rows = draw_sample(source, encoding, batch, size, random_generator(self.random_state))
            batch = None if batch is None else batch.take(rows)
        table, required = source.rows(rows), self._required_columns(encoding)
        preparation, matrix = Preparation.learn(encoding, table, batch, kept, required)
        index = source.outline.index
        names = pd.RangeIndex(n) if index is None else index
        # The model keeps its own copies, since the caller may change theirs.
        batch = None if batch is None else batch.take(np.arange(size))
        return Training(preparation, np.array(matrix, order="C"), rows, batch, names)


def check_cluster_count(n_clusters: int | str, n_objects: int) -> None:
    if not isinstance(n_clusters, str):
        check_integer("n_clusters", n_clusters, 1, n_objects)
    elif n_clusters != "auto":
        raise ValueError(f"n_clusters must be an integer or 'auto', not {n_clusters!r}.")


def _limit(name: str, limit: int | None, least: int, available: int) -> int:
    return available if limit is None else min(check_integer(name, limit, least), available)


def _landmarks(found: Clustering, *, is_sample: bool) -> Landmarks:
    """All objects or, of a large sample, some at even steps along the tree, from every branch."""
    n, attributes = len(found.distances), found.evidence.method.attributes
    if not is_sample or n <= _MOST_LANDMARKS:
        return Landmarks(found.known, np.arange(n), attributes)
    steps = np.linspace(0, n - 1, _MOST_LANDMARKS).round().astype(int)
    positions = np.sort(Tree(found.linkage_matrix).leaves[steps])
    return Landmarks(found.known.thinned(positions), positions, attributes)
