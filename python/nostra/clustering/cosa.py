"""The COSA estimator, and the test of its groups."""

import math
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from nostra.clustering import checks
from nostra.clustering.attributes import Attributes
from nostra.clustering.embedding import embed
from nostra.clustering.encoding import Encoding
from nostra.clustering.groups import read_labels
from nostra.clustering.method import Method, memory_needed
from nostra.clustering.null import LEVEL, draw_nulls, significant_nodes
from nostra.clustering.summary import Summary
from nostra.clustering.tree import LINKAGES, Cohesion, Tree, link
from nostra.data.table import Table, read_table
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_choice, check_integer, check_number
from nostra.runtime.progress import progress
from nostra.runtime.threads import threads

_MOST_REPEATS = 1_000_000  # steps of the path, or null draws


class COSA(ClusterMixin, BaseEstimator):
    """Cluster objects on subsets of attributes (Friedman and Meulman, 2004).

    Each object weights the attributes on which its nearest neighbours are close to it. So a group
    that is tight on a few of thousands of attributes stands out, and each group may have its own.

    Parameters
    ----------
    n_clusters : int or "auto"
        How many groups to cut the tree into. "auto" keeps the nodes that beat tables without
        groups at the 5% level, possibly none, and labels the other objects -1.
    lam : float
        The larger it is, the more evenly an object spreads its weight over the attributes.
    n_neighbors : int or None
        The neighbours that set an object's weights. By default, the square root of n.
    n_steps, relax : int, float
        The weights are updated `n_steps` times, while eta rises from `lam` by `relax * lam` a step.
    power : 1 or 2
        Absolute or squared differences on numeric attributes.
    combine : "each" or "whole"
        A pair takes the larger weight on each attribute, or the larger of its two distances.
    target : "high", "low", "high/low", dict or None
        Seek only groups that are tight near these values. A dict maps a column to a value, a pair
        of values, or one of those words.
    categorical : names, positions or None
        Numeric columns to treat as categories. Columns that are not numbers always are.
    linkage : str
        Any method of `scipy.cluster.hierarchy.linkage`.
    keep_sparse : bool
        Keep numeric attributes without a target whose two quartiles are equal. They are tight in
        any group, so by default they are left out, with a warning.
    n_null : int
        The most tables without groups that "auto" clusters; at least 19. Any number gives a valid
        test, and more make the verdict on a borderline group depend less on the seed.
    random_state : int, generator or None
        Seeds those tables. Nothing else is random.
    n_jobs : int or None
        Threads; by default every core. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of n
        Groups, numbered in the order of their first members.
    n_clusters_ : int
        How many groups there are, not counting the background.
    distances_ : array of n x n
    weights_ : array of n x p
        Each row sums to 1. Constant, empty and sparse attributes have weight 0.
    linkage_matrix_ : array of (n - 1) x 4
        The tree, in SciPy's format.
    n_neighbors_ : int
    object_names_, attribute_names_ : pandas.Index
        `label_table`, `distance_table` and `weight_table` give the results under these names.
    sparse_attributes_ : list
        The names of the attributes that were left out as sparse.
    """

    def __init__(
        self,
        n_clusters: int | str = 2,
        lam: float = 0.2,
        n_neighbors: int | None = None,
        n_steps: int = 100,
        relax: float = 0.1,
        power: int = 1,
        combine: str = "each",
        target: Any = None,
        categorical: Any = None,
        linkage: str = "ward",
        *,
        keep_sparse: bool = False,
        n_null: int = 19,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.lam = lam
        self.n_neighbors = n_neighbors
        self.n_steps = n_steps
        self.relax = relax
        self.power = power
        self.combine = combine
        self.target = target
        self.categorical = categorical
        self.linkage = linkage
        self.keep_sparse = keep_sparse
        self.n_null = n_null
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X. `y` is ignored."""
        table = read_table(X)
        n, p = table.n_rows, len(table.names)
        settings = self._check_parameters(n)
        check_memory(
            memory_needed(n, p),
            f"COSA on {n:,} objects and {p:,} attributes",
            "Cluster a sample of the objects, and place the rest with predict.",
        )
        encoding = Encoding.learn(table, self.categorical)
        matrix = encoding.encode(table)
        summary = Summary.of_matrix(matrix, encoding.categorical)
        attributes = Attributes.learn(summary, encoding, self.target, self.keep_sparse)
        checks.check_attributes(attributes, encoding, matrix)
        checks.refuse_empty_objects(matrix, attributes, table.index)
        checks.warn_of_suspect_numbers(matrix, summary, encoding)

        method = Method(attributes, **settings)
        values = attributes.standardize(matrix)
        with threads(self.n_jobs), progress(self.n_steps, "COSA") as advance:
            distances, weights, _ = method.run(values, advance)
        linkage_matrix = link(distances, self.linkage)
        labels = self._cut(self.n_clusters, self.linkage, linkage_matrix, distances, method, matrix)
        checks.warn_of_row_totals(values, attributes, labels)
        if not self.keep_sparse:
            checks.warn_of_sparse_weight(weights, summary, encoding)
        np.copyto(values, matrix)  # the model keeps its own copy of the table, in memory at hand

        # Only now does the estimator change, so a failure above leaves it as it was.
        self._encoding, self._method, self._matrix = encoding, method, values
        self._linkage = self.linkage
        self.labels_, self.n_clusters_ = labels, int(labels.max()) + 1
        self.distances_, self.weights_, self.linkage_matrix_ = distances, weights, linkage_matrix
        self.n_neighbors_, self.n_features_in_ = method.n_neighbors, p
        self.object_names_ = pd.RangeIndex(n) if table.index is None else table.index
        self.sparse_attributes_ = [table.names[j] for j in np.flatnonzero(attributes.sparse)]
        return self

    def cut(self, n_clusters: int | str, linkage: str | None = None) -> np.ndarray:
        """Labels for another number of groups, or another linkage. The model does not change."""
        check_is_fitted(self)
        linkage = self._linkage if linkage is None else linkage
        self._check_cut(n_clusters, linkage, len(self.labels_))
        is_same = linkage == self._linkage
        tree = self.linkage_matrix_ if is_same else link(self.distances_, linkage)
        return self._cut(n_clusters, linkage, tree, self.distances_, self._method, self._matrix)

    def predict(self, X: Any) -> np.ndarray:
        """The label most common among each row's nearest training objects.

        A row gets its weights from those neighbours, as in training. A tie goes to the nearest.
        """
        check_is_fitted(self)
        table = read_table(X, like=self._encoding.header, reader="COSA")
        matrix = self._encoding.encode(table)
        checks.refuse_empty_objects(matrix, self._method.attributes, table.index)
        self._encoding.report_unseen(table, matrix, self._matrix)
        with threads(self.n_jobs):
            votes = self.labels_[self._method.place(self._matrix, self.weights_, matrix)]
        support = np.column_stack([(votes == vote[:, None]).sum(axis=1) for vote in votes.T])
        return votes[np.arange(len(votes)), support.argmax(axis=1)]

    def embedding(self, n_components: int = 2) -> pd.DataFrame:
        """Coordinates whose Euclidean distances come nearest to `distances_`, a row per object."""
        check_is_fitted(self)
        check_integer("n_components", n_components, 1, len(self.labels_) - 1)
        columns = [f"dimension {k + 1}" for k in range(n_components)]
        return pd.DataFrame(embed(self.distances_, n_components), self.object_names_, columns)

    def label_table(self) -> pd.Series:
        """`labels_`, by object name."""
        check_is_fitted(self)
        return pd.Series(self.labels_, self.object_names_, name="group")

    def distance_table(self) -> pd.DataFrame:
        """`distances_`, by object name."""
        check_is_fitted(self)
        return pd.DataFrame(self.distances_, self.object_names_, self.object_names_)

    def weight_table(self) -> pd.DataFrame:
        """`weights_`, by object and attribute name."""
        check_is_fitted(self)
        return pd.DataFrame(self.weights_, self.object_names_, self.attribute_names_)

    @property
    def attribute_names_(self) -> pd.Index:
        check_is_fitted(self)
        return pd.Index(self._encoding.header.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        check_is_fitted(self)
        names: list[Hashable] = self._encoding.header.names
        if not (self._encoding.header.named and all(isinstance(name, str) for name in names)):
            raise AttributeError("feature_names_in_ needs a table whose column names are all text.")
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read_again(self, X: Any) -> Table:
        """Read X, which must be the table of the fit."""
        table = read_table(X, like=self._encoding.header, reader="COSA")
        if not np.array_equal(self._encoding.encode(table), self._matrix, equal_nan=True):
            raise ValueError(
                "X must be the table that the model was fitted on, in the same row order."
            )
        return table

    def _check_parameters(self, n: int) -> dict[str, Any]:
        """Return the settings of the Method for n objects."""
        if n < 3:
            raise ValueError(f"COSA needs at least three objects (rows); X has {n} sample(s).")
        self._check_cut(self.n_clusters, self.linkage, n)
        check_choice("combine", self.combine, ("each", "whole"))
        check_choice("keep_sparse", self.keep_sparse, (False, True, np.False_, np.True_))
        check_number("lam", self.lam, 0, above=True)
        n_neighbors = math.isqrt(n) if self.n_neighbors is None else self.n_neighbors
        return {
            "lam": check_number("lam", self.lam, 1e-12, 1e12),
            "relax": check_number("relax", self.relax, 0, 1e6),
            "n_neighbors": check_integer("n_neighbors", n_neighbors, 1, n - 1),
            "n_steps": check_integer("n_steps", self.n_steps, 0, _MOST_REPEATS),
            "squared": check_integer("power", self.power, 1, 2) == 2,
            "whole": self.combine == "whole",
        }

    def _check_cut(self, n_clusters: int | str, linkage: str, n: int) -> None:
        check_choice("linkage", linkage, LINKAGES)
        check_integer("n_null", self.n_null, LEVEL - 1, _MOST_REPEATS)
        if not isinstance(n_clusters, str):
            check_integer("n_clusters", n_clusters, 1, n)
        elif n_clusters != "auto":
            raise ValueError(f"n_clusters must be an integer or 'auto', not {n_clusters!r}.")

    def _cut(
        self,
        n_clusters: int | str,
        linkage: str,
        linkage_matrix: np.ndarray,
        distances: np.ndarray,
        method: Method,
        matrix: np.ndarray,
    ) -> np.ndarray:
        tree = Tree(linkage_matrix)
        if not isinstance(n_clusters, str):
            return tree.cut(n_clusters)
        draws = draw_nulls(method, matrix, linkage, self.n_null, self.random_state, self.n_jobs)
        nodes = significant_nodes(tree.cohesion(distances), draws, self.n_null)
        return tree.labels(tree.disjoint(nodes))


def cluster_test(
    model: COSA,
    X: Any,
    n_null: int = 99,
    *,
    labels: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Test each group of a fitted COSA against tables that have no groups.

    Those keep the correlations and distributions of X, the table that the model was fitted on.
    Each is clustered as X was, and its best node is set against each group's score,
    `(1 - mean distance within / mean distance to the rest) * sqrt(size)`. So the p-values allow for
    the search, and need no correction for the number of groups.

    Returns `size`, `score` and `p_value`, with a row per group; the background, -1, has none. The
    objects left over by real groups also score well, just by being far from them. So
    `tightness_p_value` is the stricter test in which the mean distance in a table without groups
    replaces that to the rest. `labels` are the model's own unless given, say from `model.cut(3)`.
    """
    if not isinstance(model, COSA):
        raise TypeError(f"cluster_test needs a fitted COSA, not {type(model).__name__}.")
    check_is_fitted(model)
    check_integer("n_null", n_null, 1, _MOST_REPEATS)
    table, matrix = model._read_again(X), model._matrix

    groups, members = read_labels(model.labels_ if labels is None else labels, table)
    sizes, reach = members.sum(axis=1), members @ model.distances_
    inner, total = (reach * members).sum(axis=1), reach.sum(axis=1)
    cohesion = Cohesion.from_sums(sizes, inner, total, len(matrix))
    scores, matched = cohesion.scores(), np.zeros((2, len(groups)))
    n_jobs = model.n_jobs if n_jobs is None else n_jobs
    draws = draw_nulls(model._method, matrix, model._linkage, n_null, random_state, n_jobs)
    for draw in draws if len(groups) else []:
        tightness = np.minimum(scores, cohesion.scores(against=draw.mean_distance))
        matched += np.array([scores, tightness]) <= draw.best_score
    p_values, strict = (1 + matched) / (1 + n_null)
    columns = {"size": sizes, "score": scores, "p_value": p_values, "tightness_p_value": strict}
    return pd.DataFrame(columns, groups)
