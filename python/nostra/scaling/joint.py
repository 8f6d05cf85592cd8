"""The joint distribution of two columns on the table of a surface, and purification under it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from nostra.data.columns import Column
from nostra.scaling.curves import Axis, Surface

# An eigenvalue of a matrix of correlations that is smaller than this is rounding error.
_NEGLIGIBLE = 1e-10


class Purified(NamedTuple):
    """A surface, split into four parts that add up to it. All but the constant have mean 0."""

    surface: Surface
    first: Axis  # a curve of the first column alone
    second: Axis
    constant: float


@dataclass(frozen=True, eq=False)
class Joint:
    """Where the training rows lie on a table.

    Each cell of the table stands for a function of the rows: its share in their interpolation.
    `products` has the weighted sums of the products of these functions, with the cells numbered
    row by row. That is all that means, variances and projections of surfaces need.
    """

    shape: tuple[int, int]
    products: sparse.csr_array

    @classmethod
    def of(cls, like: Surface, columns: Sequence[Column], weights: np.ndarray | None) -> Self:
        """From two columns, for all surfaces with the axes of this one."""
        (height, width), places = like.table.shape, like.locate(*columns).values - 1
        known = (places > -0.5).all(axis=1)
        lower = places.astype(np.intp).clip(0)
        upper = np.minimum(lower + 1, [height - 1, width - 1])
        ends, shares = np.stack([lower, upper]), np.stack([1 - (places - lower), places - lower])
        cells = ends[:, None, :, 0] * width + ends[None, :, :, 1]
        values = shares[:, None, :, 0] * shares[None, :, :, 1]
        values *= known if weights is None else known * np.sqrt(weights)
        starts = 4 * np.arange(len(places) + 1)
        rows = sparse.csr_array(
            (values.reshape(4, -1).T.ravel(), cells.reshape(4, -1).T.ravel(), starts),
            shape=(len(places), height * width),
        )
        return cls((height, width), sparse.csr_array(rows.T @ rows))

    @classmethod
    def merged(cls, parts: Iterable[Self]) -> Self:
        """Of all the rows, from those of the parts of a table."""
        first, *others = parts
        return cls(first.shape, sum((part.products for part in others), first.products))

    @cached_property
    def counts(self) -> np.ndarray:
        """The weight in each cell. A row between cells is shared among them."""
        return self.products.sum(axis=1).reshape(self.shape)

    def mean_products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """The mean product of each table on the left with each on the right, a column each."""
        return left.T @ (self.products @ right) / self.counts.sum()

    def spread(self, surface: Surface) -> float:
        """The root mean square over the rows; of a pure surface, its standard deviation."""
        cells = surface.table.ravel()
        return float(np.sqrt(max(float(self.mean_products(cells, cells)), 0.0)))

    def purify(self, surface: Surface) -> Purified:
        """Take out whatever is a function of one column alone (Lengerich et al. 2020).

        What is left is uncorrelated with every such function that the axes can express.
        """
        own = [np.eye(size) for size in self.shape]
        pure, amounts = self.purified(surface.table.ravel(), own)
        sides = np.split(amounts, [self.shape[0]])
        means = [np.average(v, weights=self.counts.sum(axis=1 - k)) for k, v in enumerate(sides)]
        first, second = (surface.axes[k].followed_by(sides[k] - means[k]) for k in range(2))
        pure_surface = replace(surface, table=pure.reshape(self.shape))
        return Purified(pure_surface, first, second, float(sum(means)))

    def pure_basis(
        self, functions: Sequence[np.ndarray], most_inflation: float = np.inf
    ) -> np.ndarray:
        """Uncorrelated pure tables of variance 1, a column each: a basis for an interaction.

        `functions` has a matrix for each axis, of places by functions, which span the constant.
        Their products are purified of them. What the rows leave open stays as near 0 as it can, so
        a combination of categories that never occurs gets no interaction. A table is left out if
        its variance would exceed `most_inflation` were the columns independent: the rows barely
        determine it, and a fit would swing wildly beside them.
        """
        functions = [
            own @ _whitening(self.mean_products(tables, tables))
            for own, tables in zip(functions, self._of_one_column(functions), strict=True)
        ]
        products = np.kron(*functions)
        values, vectors = np.linalg.eigh(self.mean_products(products, products))
        mixtures = vectors[:, values > _NEGLIGIBLE] / np.sqrt(values[values > _NEGLIGIBLE])
        seen = products @ mixtures
        # Purification is a projection, so it keeps each of its eigenvectors whole or not at all.
        kept, vectors = np.linalg.eigh(self.mean_products(seen, self.purified(seen, functions)[0]))
        mixtures = mixtures @ vectors[:, kept > 1 - 1e-6]
        inflations, vectors = np.linalg.eigh(mixtures.T @ mixtures)
        return products @ (mixtures @ vectors[:, inflations <= most_inflation])

    def _of_one_column(self, functions: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Each axis's functions, as tables that are constant along the other axis."""
        height, width = self.shape
        return [np.repeat(functions[0], width, axis=0), np.tile(functions[1], (height, 1))]

    def purified(
        self, tables: np.ndarray, functions: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The tables less their regression on the functions of one column; and its coefficients."""
        additive = np.hstack(self._of_one_column(functions))
        whitening = _whitening(self.mean_products(additive, additive))
        amounts = whitening @ (whitening.T @ self.mean_products(additive, tables))
        return tables - additive @ amounts, amounts


def _whitening(products: np.ndarray) -> np.ndarray:
    """A matrix W with W' products W = I, which has as many columns as the products have rank."""
    squares = products.diagonal()
    scales = np.divide(1, np.sqrt(squares.clip(0)), out=0 * squares, where=squares > 1e-24)
    values, vectors = np.linalg.eigh(products * np.outer(scales, scales))
    kept = values > _NEGLIGIBLE
    return scales[:, None] * vectors[:, kept] / np.sqrt(values[kept])
