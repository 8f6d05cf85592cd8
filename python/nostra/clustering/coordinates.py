"""Objects as points in ordinary space, for every step that needs means and inner products."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nostra.clustering.summary import moments

_LARGEST = 1e100  # so that sums of squares stay finite
_CLIPPED_AT = 3.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A numeric attribute is one coordinate, and a categorical one has a 0 or 1 per category."""

    attributes: np.ndarray  # the column that each coordinate comes from
    categories: np.ndarray  # the code that it flags, or NaN for a number
    means: np.ndarray
    spreads: np.ndarray  # standard deviations, all above 0

    @classmethod
    def learn(cls, matrix: np.ndarray, categorical: np.ndarray) -> Self:
        attributes = [np.flatnonzero(~categorical)]
        categories = [np.full(len(attributes[0]), np.nan)]
        for position in np.flatnonzero(categorical):
            codes = np.unique(matrix[:, position])
            categories.append(codes[~np.isnan(codes)])
            attributes.append(np.full(len(categories[-1]), position))
        columns, codes = np.concatenate(attributes), np.concatenate(categories)
        means, variances = moments(_expand(matrix, columns, codes))
        varies = variances > (1e-14 * means) ** 2  # more than the mean's rounding error
        return cls(columns[varies], codes[varies], means[varies], np.sqrt(variances[varies]))

    def deviations(self, matrix: np.ndarray) -> np.ndarray:
        """From the means, with NaN for a missing value."""
        points = _expand(matrix, self.attributes, self.categories)
        points -= self.means
        return points

    def centered(self, matrix: np.ndarray) -> np.ndarray:
        """The deviations, with a missing value at the centre."""
        points = self.deviations(matrix)
        points[np.isnan(points)] = 0
        return points

    def standardized(self, matrix: np.ndarray) -> np.ndarray:
        """In standard deviations, with outliers pulled in."""
        points = self.centered(matrix)
        points /= self.spreads
        return np.clip(points, -_CLIPPED_AT, _CLIPPED_AT, out=points)


def _expand(matrix: np.ndarray, columns: np.ndarray, categories: np.ndarray) -> np.ndarray:
    points = matrix.take(columns, axis=1)
    if (is_flag := ~np.isnan(categories)).any():
        codes = points[:, is_flag]
        points[:, is_flag] = np.where(np.isnan(codes), np.nan, codes == categories[is_flag])
    return np.clip(points, -_LARGEST, _LARGEST, out=points)


def by_variability(matrix: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    """The columns from most to least variable.

    Numbers go by their variance and categories by their Gini impurity. These cannot be compared,
    so the two lists are interleaved: any leading part holds the same share of each.
    """
    variances = np.nan_to_num(moments(matrix)[1], nan=-1, posinf=np.inf)
    if categorical.any():
        flags = Coordinates.learn(matrix[:, categorical], categorical[categorical])
        variances[categorical] = np.bincount(flags.attributes, flags.spreads**2, categorical.sum())
    places = np.empty(len(variances))
    for kind in (np.flatnonzero(categorical), np.flatnonzero(~categorical)):
        order = kind[np.argsort(-variances[kind], kind="stable")]
        places[order] = (np.arange(len(kind)) + 0.5) / max(len(kind), 1)
    return np.argsort(places, kind="stable")
