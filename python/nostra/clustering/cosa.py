"""The COSA estimator, as its authors define it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from nostra.clustering import checks
from nostra.clustering.base import Clustering, TreeClusterer, check_cluster_count
from nostra.clustering.encoding import Encoding
from nostra.clustering.evidence import LEVEL, Evidence
from nostra.clustering.method import Method
from nostra.clustering.null import MOST_DRAWS
from nostra.clustering.training import Training
from nostra.clustering.tree import LINKAGES, Tree, link
from nostra.runtime.parameters import check_choice, check_integer, check_number

_MOST_STEPS = 1_000_000


class COSA(TreeClusterer):
    """Cluster objects on subsets of attributes (Friedman and Meulman, 2004).

    Each object weights the attributes on which its nearest neighbours are close to it. So a group
    that is tight on a few of thousands of attributes stands out, and each group may have its own.
    To find groups of any kind, use `ConsensusCOSA`.

    X may be any table, a SciPy sparse matrix or an AnnData, with a row per object.

    Parameters
    ----------
    n_clusters : int or "auto"
        How many groups to cut the tree into. "auto" keeps the groups that pass `cluster_test`'s
        criteria at the 5% level, possibly none, and labels the other objects -1.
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
    max_attributes : int or None
        Use only this many attributes: the most variable ones, and any that `target` names.
    max_objects : int or None
        Cluster a sample of this many rows, in which small populations are favoured, and place the
        others as `predict` does. 2,000 suits single cells.
    keep_sparse : bool
        A numeric attribute is sparse if a fifth of the objects share its least value, or if its two
        quartiles are equal. By default, two objects are not close for sharing that value. True
        treats it as any other attribute, as rCOSA does; it is then tight in any group.
    n_null : int
        The most tables without groups that "auto" clusters; at least 19. Any number gives a valid
        test, and more make the verdict on a borderline group depend less on the seed.
    random_state : int, generator or None
        Seeds those tables, and the sample of `max_objects`. Nothing else is random.
    n_jobs : int or None
        Threads; by default every core. The result does not depend on it.

    Attributes
    ----------
    labels_ : array of n
        Groups, numbered in the order of their first clustered members.
    n_clusters_ : int
        How many groups there are, not counting the background.
    sample_indices_ : array of m
        The positions of the rows that were clustered: all n, unless `max_objects` is smaller.
    distances_ : array of m x m
    weights_ : array of m x p
        Each row sums to 1. Constant, empty and unused attributes have weight 0.
    linkage_matrix_ : array of (m - 1) x 4
        The tree, in SciPy's format.
    n_neighbors_ : int
    object_names_, attribute_names_ : pandas.Index
        `label_table`, `distance_table` and `weight_table` give the results under these names.
    sparse_attributes_ : list
        The names of the attributes that were treated as sparse.
    """

    weights_: np.ndarray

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
        max_attributes: int | None = None,
        max_objects: int | None = None,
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
        self.max_attributes = max_attributes
        self.max_objects = max_objects
        self.keep_sparse = keep_sparse
        self.n_null = n_null
        self.random_state = random_state
        self.n_jobs = n_jobs

    def cut(self, n_clusters: int | str, linkage: str | None = None) -> np.ndarray:
        """Labels for another number of groups, or another linkage. The model does not change."""
        check_is_fitted(self)
        evidence, linkage_matrix = self.evidence_, self.linkage_matrix_
        self._check_cut(
            n_clusters, evidence.linkage if linkage is None else linkage, len(self.distances_)
        )
        if linkage is not None and linkage != evidence.linkage:
            evidence, linkage_matrix = (
                replace(evidence, linkage=linkage),
                link(self.distances_, linkage),
            )
        return self._placement.extend(self._cut(n_clusters, linkage_matrix, evidence))

    def weight_table(self) -> pd.DataFrame:
        """`weights_`, by object and attribute name."""
        check_is_fitted(self)
        names = self.object_names_[self.sample_indices_]
        return pd.DataFrame(self.weights_, names, self.attribute_names_)

    def _cluster(self, training: Training) -> Clustering:
        preparation, target = training.preparation, self.target
        header = preparation.encoding.header
        if isinstance(target, Mapping):  # by name, since positions change if columns are dropped
            target = {header.names[header.position(key, "target")]: target[key] for key in target}
        attributes, summary = training.learn_attributes(target, self.keep_sparse)
        method = Method(attributes, **self._settings(len(training.matrix)))
        distances, known = method.fit(training.matrix)
        if not self.keep_sparse:
            checks.warn_of_sparse_weight(known.weights, attributes, summary, preparation.kept)

        linkage_matrix = link(distances, self.linkage)
        evidence = Evidence(method, training.matrix, distances, self.linkage)
        labels = self._cut(self.n_clusters, linkage_matrix, evidence)
        weights = known.weights
        if len(preparation.columns) < len(header.names):
            weights = np.zeros((len(weights), len(header.names)))
            weights[:, preparation.columns] = known.weights
        fitted = {"weights_": weights, "n_neighbors_": method.n_neighbors}
        return Clustering(distances, linkage_matrix, labels, known, evidence, fitted)

    def _cut(
        self, n_clusters: int | str, linkage_matrix: np.ndarray, evidence: Evidence
    ) -> np.ndarray:
        tree = Tree(linkage_matrix)
        if isinstance(n_clusters, str):
            return evidence.find_groups(tree, self.n_null, self.random_state, self.n_jobs)
        return tree.cut(n_clusters)

    def _required_columns(self, encoding: Encoding) -> set[int]:
        named = self.target if isinstance(self.target, Mapping) else ()
        return {encoding.header.position(key, "target") for key in named}

    def _check_parameters(self, n_objects: int) -> None:
        self._check_cut(self.n_clusters, self.linkage, n_objects)
        check_choice("keep_sparse", self.keep_sparse, (False, True, np.False_, np.True_))
        self._settings(n_objects)

    def _check_cut(self, n_clusters: int | str, linkage: str, n_objects: int) -> None:
        check_choice("linkage", linkage, LINKAGES)
        check_integer("n_null", self.n_null, LEVEL - 1, MOST_DRAWS)
        check_cluster_count(n_clusters, n_objects)

    def _settings(self, n_objects: int) -> dict[str, Any]:
        """The checked settings of the `Method` for this many objects."""
        check_choice("combine", self.combine, ("each", "whole"))
        check_number("lam", self.lam, 0, above=True)
        n_neighbors = math.isqrt(n_objects) if self.n_neighbors is None else self.n_neighbors
        return {
            "lam": check_number("lam", self.lam, 1e-12, 1e12),
            "relax": check_number("relax", self.relax, 0, 1e6),
            "n_neighbors": check_integer("n_neighbors", n_neighbors, 1, n_objects - 1),
            "n_steps": check_integer("n_steps", self.n_steps, 0, _MOST_STEPS),
            "squared": check_integer("power", self.power, 1, 2) == 2,
            "whole": self.combine == "whole",
        }
