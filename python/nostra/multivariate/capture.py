"""Dimensions that a few rows have taken for themselves.

A rare answer can be quantified so far out that a dimension only tells its rows from the rest. The
fit is then optimal, and useless.
"""

import numpy as np

from nostra.data.messages import some, warn
from nostra.multivariate.analysis import Solution
from nostra.multivariate.categories import in_order_of, places_of, short_label
from nostra.multivariate.components import Components

# The share of a dimension's variance that a few rows must hold, to have captured it.
_CAPTURED = 0.5


def warn_of_captured_dimensions(solution: Solution, fitted: Components) -> None:
    found, starts, n = solution.found, solution.offsets[:-1], fitted.n_samples
    # "A few" is two or three rows but, of a small table, at most 5%. For categories 1% will do too.
    handful = min(3 / n, 0.05)
    has_categories = np.array([own is not None for own in fitted.centroids])
    limits = np.where(has_categories, max(handful, 0.01), handful) * (1 + 1e-9)
    # A basis function's mean square is the share of rows that it covers.
    is_rare = (found.squares > 0) & (found.squares <= np.repeat(limits, np.diff(solution.offsets)))
    if solution.analysis.passive:
        is_rare[starts[solution.analysis.has_missing]] = False
    rare_squares = np.where(is_rare, found.squares, np.inf)[:, None]
    held = (found.products @ fitted.rotation) ** 2 / rare_squares
    totals = np.add.reduceat(held, starts) * (fitted.variable_weights > 0)[:, None]

    messages = []
    for d in range(fitted.n_dimensions):
        culprits = []
        for j in np.flatnonzero(totals[:, d] >= _CAPTURED).tolist():
            own = slice(*solution.offsets[j : j + 2])
            pairs = np.column_stack([held[own, d], found.squares[own]])
            if culprit := _name_rows(fitted, j, pairs, limits[j]):
                culprits.append(culprit)
        if culprits:
            others = f", and {len(culprits) - 3} more variables" * (len(culprits) > 3)
            messages.append(f"Dimension {d + 1} is captured by {'; '.join(culprits[:3])}{others}.")
    if messages:
        warn(
            f"{' '.join(messages)} Such a dimension tells only those rows from the rest. Merge a "
            "rare category with another, or make it missing under missing='passive'; give a column "
            "of numbers a level with bins=7; or leave those rows out."
        )


def _name_rows(fitted: Components, j: int, pairs: np.ndarray, limit: float) -> str | None:
    """`pairs` has each function's share of the dimension, if it is rare, and of the rows."""
    term = fitted.terms[j]
    if (centroids := fitted.centroids[j]) is None:
        return f"a few extreme values of {term.name!r}" if pairs[:, 0].max() >= _CAPTURED else None
    places = places_of(term.transformations[0], with_missing=True)
    held, shares = np.nan_to_num(in_order_of(places, pairs + 0 * centroids[:, :1])).T
    farthest = np.argsort(-held / np.maximum(shares, 1e-300), kind="stable")
    few = farthest[shares[farthest].cumsum() <= limit]
    if held[few].sum() < _CAPTURED:
        return None
    named = few[held[few] >= 0.1 * held[few].max()]
    labels = some([short_label(places.labels[k]) for k in named], 3)
    count = max(round(shares[named].sum() * fitted.n_samples), 1)
    return f"{term.name!r} = {labels} ({count:,} {'row' if count == 1 else 'rows'})"
