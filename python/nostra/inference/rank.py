"""The degrees of freedom of predictors that may overlap, as nested categories do."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular

from nostra._core import design as core
from nostra.design.memory import MemoryRows
from nostra.runtime.memory import check_memory

# A basis function depends on others when they leave less than this share of its sum of squares.
_DEPENDENT = 1e-10

# A categorical term with more categories than this is taken out first, which needs no dense matrix.
_MANY_CATEGORIES = 100


def term_ranks(rows: MemoryRows, terms: Sequence[int]) -> tuple[list[int], int]:
    """The rank that each term adds to all the others, and the rank of all, without the constant."""
    sizes = np.diff(rows.block.layout.offsets)
    # Categories are the one kind of term whose functions share no row.
    large = [k for k in terms if sizes[k] > _MANY_CATEGORIES and len(_bands(rows, k)[1]) == 1]
    absorbed = max(large, key=lambda k: sizes[k], default=None)
    rest = [k for k in terms if k != absorbed]
    products, squares, n_absorbed = _left_over(rows, absorbed, rest)
    kept = np.flatnonzero(products.diagonal() > _DEPENDENT * squares)
    lengths = np.sqrt(squares[kept])
    null = _null_space(products[kept][:, kept] / lengths / lengths[:, None])
    total = n_absorbed - 1 + len(kept) - null.shape[1]

    # Without a term its functions go, and so does each dependency that involves them.
    owners = np.repeat(rest, sizes[rest])[kept]
    ranks = {k: int(np.count_nonzero(owners == k) - _rank(null[owners == k])) for k in rest}
    if absorbed is not None:
        ranks[absorbed] = total - (term_ranks(rows, rest)[1] if rest else 0)
    return [ranks[k] for k in terms], int(total)


def _bands(rows: MemoryRows, term: int) -> tuple[np.ndarray, np.ndarray]:
    return rows.block.encoded.bands(term)


def basis_matrix(rows: MemoryRows, term: int) -> sparse.csr_array:
    first, values = _bands(rows, term)
    functions, size = (
        first[:, None] + np.arange(len(values)),
        np.diff(rows.block.layout.offsets)[term],
    )
    starts = np.arange(0, functions.size + 1, len(values))
    return sparse.csr_array((values.T.ravel(), functions.ravel(), starts), (len(first), size))


def _left_over(
    rows: MemoryRows, absorbed: int | None, rest: list[int]
) -> tuple[np.ndarray, np.ndarray, int]:
    """The cross-products of the other terms within the absorbed categories, or about their means.

    Also their sums of squares before that, and the number of categories.
    """
    size = np.diff(rows.block.layout.offsets)[rest].sum()
    check_memory(32.0 * size**2, "Counting the degrees of freedom", "Group the finest categories.")
    sums = np.zeros((1, 1))
    if rest:
        layout = core.Layout([rows.design.terms[k].basis.to_core() for k in rest])
        sums, _ = core.Design(layout, [rows.block.arrays[k] for k in rest], []).cross_products(None)
    products, n_rows = sums[:-1, :-1], rows.dataset.n_rows
    squares = np.maximum(products.diagonal(), 1e-16 * n_rows)  # less than that is rounding
    if absorbed is None:
        return products - np.outer(sums[:-1, -1], sums[:-1, -1]) / n_rows, squares, 1
    categories = basis_matrix(rows, absorbed).T.tocsr()
    counts = categories.sum(axis=1)
    if rest:
        within = sparse.hstack([categories @ basis_matrix(rows, k) for k in rest]).tocsr()
        products -= (within.T @ (within / np.maximum(counts, 1)[:, None])).toarray()
    return products, squares, int(np.count_nonzero(counts))


def _null_space(products: np.ndarray) -> np.ndarray:
    """Columns that span the null space, from Cholesky's factorisation with pivoting."""
    if not len(products):
        return products
    factor, pivots, rank, _ = lapack.dpstrf(products, tol=_DEPENDENT)
    null = np.empty((len(products), len(products) - rank))
    leading = solve_triangular(factor[:rank, :rank], factor[:rank, rank:], check_finite=False)
    null[pivots - 1] = np.vstack([-leading, np.eye(null.shape[1])])
    return null / np.linalg.norm(null, axis=0)


def _rank(block: np.ndarray) -> int:
    block = block[:, np.abs(block).max(axis=0, initial=0) > 1e-5]
    return int(np.linalg.matrix_rank(block, 1e-5)) if block.size else 0
