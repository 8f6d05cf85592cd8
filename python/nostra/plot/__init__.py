"""The paper's figures and a few more. Each takes a fitted model or a result, and `ax=`.

If the figure of `ax` has no layout of its own, it gets the constrained one, so that legends fit.
"""

from nostra.plot.attributes import heatmap, importance
from nostra.plot.components import biplot, component_means
from nostra.plot.curves import response, transformations
from nostra.plot.fits import category_residuals, comparison, path, residuals
from nostra.plot.joint import categories, objects
from nostra.plot.pairs import interactions
from nostra.plot.predictions import calibration, explanation
from nostra.plot.trees import dendrogram, embedding
from nostra.plot.variables import loadings, scree

__all__ = [
    "biplot",
    "calibration",
    "categories",
    "category_residuals",
    "comparison",
    "component_means",
    "dendrogram",
    "embedding",
    "explanation",
    "heatmap",
    "importance",
    "interactions",
    "loadings",
    "objects",
    "path",
    "residuals",
    "response",
    "scree",
    "transformations",
]
