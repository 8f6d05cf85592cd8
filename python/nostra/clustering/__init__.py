"""Clustering objects on subsets of attributes (COSA), and describing the groups."""

from nostra.clustering.cosa import COSA, cluster_test
from nostra.clustering.importance import attribute_importance, describe_groups

__all__ = ["COSA", "attribute_importance", "cluster_test", "describe_groups"]
