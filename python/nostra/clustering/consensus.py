"""The estimator for finding groups: COSA's view of a table, joined with ordinary ones."""

import math
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from nostra.clustering.base import Clustering, TreeClusterer, check_cluster_count
from nostra.clustering.depth import depth_ranks, is_range_of_depth
from nostra.clustering.evidence import LEVEL, Evidence
from nostra.clustering.gaps import Gaps
from nostra.clustering.method import Method
from nostra.clustering.stability import Subsamples, most_stable_count
from nostra.clustering.training import Training
from nostra.clustering.tree import Tree, link
from nostra.clustering.views import Views, consensus_distances
from nostra.runtime.parameters import random_generator


class ConsensusCOSA(TreeClusterer):
    """Find groups on which COSA and ordinary distances agree. It needs no settings.

    Two COSA fits see groups that are tight on a few attributes, and four correlation distances see
    groups that differ a little on many. Their neighbourhoods are joined, and clustered by Ward's
    method. Three of the views favour the most variable attributes, so do not standardise those of
    an omics table.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes the most groups that are all stable, and one group if no split is.
    categorical, max_attributes, max_objects
        As for `COSA`.
    random_state : int, generator or None
        Seeds the subsamples that measure stability, and the sample of `max_objects`.
    n_jobs : int or None
        Threads for the COSA fits; by default every core.

    Attributes
    ----------
    labels_ : array of n
        Groups, numbered from 0.
    n_clusters_ : int
    stability_ : array of n_clusters_
        How well each group comes back in subsamples of the objects, from 0 to 1. Above 0.9 is
        stable, and below 0.75 is doubtful. The halves of a gradient are stable too, so use
        `cluster_test` to tell whether a group is real.
    distances_, linkage_matrix_, sample_indices_, object_names_, attribute_names_
        As for `COSA`.
    """

    _subsamples: Subsamples

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        categorical: Any = None,
        max_attributes: int | None = None,
        max_objects: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.categorical = categorical
        self.max_attributes = max_attributes
        self.max_objects = max_objects
        self.random_state = random_state
        self.n_jobs = n_jobs

    def cut(self, n_clusters: int | str) -> np.ndarray:
        """Labels for another number of groups. The model does not change."""
        check_is_fitted(self)
        check_cluster_count(n_clusters, len(self.distances_))
        tree = Tree(self.linkage_matrix_)
        if isinstance(n_clusters, str):
            n_clusters = _choose_count(tree, self._subsamples, self.training_, self.distances_)
        return self._placement.extend(tree.cut(n_clusters))

    def stability_table(self) -> pd.DataFrame:
        """For each number of groups, the stability of the `weakest` group and the `mean` of all."""
        check_is_fitted(self)
        stabilities = self._subsamples.by_count(Tree(self.linkage_matrix_))
        rows = [(values.min(), values.mean()) for values in stabilities.values()]
        return pd.DataFrame(rows, pd.Index(stabilities, name="n_clusters"), ["weakest", "mean"])

    def _cluster(self, training: Training) -> Clustering:
        matrix, generator = training.matrix, random_generator(self.random_state)
        method = Method(training.learn_attributes()[0], math.isqrt(len(matrix)))
        cosa_distances, views = Views.fit(method, matrix, training.preparation.kept.categorical)
        distances = consensus_distances(views.affinities)
        linkage_matrix = link(distances, "ward")
        tree, subsamples = Tree(linkage_matrix), Subsamples.draw(views.affinities, generator)
        count = self.n_clusters
        if isinstance(count, str):
            count = _choose_count(tree, subsamples, training, distances)
        labels = tree.cut(count)
        evidence = Evidence(method, matrix, cosa_distances, "ward")
        fitted = {"stability_": subsamples.stability(labels), "_subsamples": subsamples}
        return Clustering(distances, linkage_matrix, labels, views, evidence, fitted)


def _choose_count(
    tree: Tree, subsamples: Subsamples, training: Training, distances: np.ndarray
) -> int:
    """The number of groups by stability, passing over cuts that only follow sequencing depth."""
    stabilities, categorical = subsamples.by_count(tree), training.preparation.kept.categorical
    depths = depth_ranks(training.matrix, categorical)
    while (count := most_stable_count(stabilities)) > 1:
        memberships = tree.cut(count) == np.arange(count)[:, None]
        if not all(is_range_of_depth(depths, np.flatnonzero(row)) for row in memberships):
            break
        gaps = Gaps.among(training.matrix, categorical, distances)
        if gaps.p_values(memberships).min() <= 1 / LEVEL:
            break
        del stabilities[count]
    return count
