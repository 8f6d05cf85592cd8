"""Principal components and multiple correspondence with optimal scaling: PRINCALS and HOMALS."""

from nostra.multivariate.estimators import MultipleCorrespondence, OptimalScalingPCA

__all__ = ["MultipleCorrespondence", "OptimalScalingPCA"]
