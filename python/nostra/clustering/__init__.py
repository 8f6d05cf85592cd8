"""Clustering objects on subsets of attributes (COSA), and describing and testing the groups."""

from nostra.clustering.consensus import ConsensusCOSA
from nostra.clustering.cosa import COSA
from nostra.clustering.importance import attribute_importance, describe_groups
from nostra.clustering.significance import cluster_test

__all__ = ["COSA", "ConsensusCOSA", "attribute_importance", "cluster_test", "describe_groups"]
