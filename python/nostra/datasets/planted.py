"""Groups that are tight on a few attributes each, among noise."""

from typing import Any

import numpy as np

from nostra.runtime.parameters import check_integer, check_number, random_generator


def make_planted_groups(
    n_objects: int = 100,
    n_attributes: int = 1000,
    *,
    n_groups: int = 2,
    group_size: int | None = None,
    n_relevant: int | None = None,
    shift: float = 1.5,
    spread: float = 0.2,
    random_state: Any = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return standard normal noise X with groups planted in it, and labels with -1 for the rest.

    Group g is the g-th run of `group_size` rows: by default 15% of the objects, or fewer if the
    groups would not fit. It is tight on the g-th run of `n_relevant` columns, by default 30. There
    its values have standard deviation `spread`, around +shift for even g and -shift for odd g.
    """
    check_integer("n_objects", n_objects, 1)
    check_integer("n_attributes", n_attributes, 1)
    shares = max(1, check_integer("n_groups", n_groups, 0, min(n_objects, n_attributes)))
    if group_size is None:
        group_size = min(max(1, round(0.15 * n_objects)), n_objects // shares)
    if n_relevant is None:
        n_relevant = min(30, n_attributes // shares)
    check_integer("group_size", group_size, 1, n_objects // shares)
    check_integer("n_relevant", n_relevant, 1, n_attributes // shares)
    check_number("shift", shift, 0)
    check_number("spread", spread, 0)

    X = random_generator(random_state).standard_normal((n_objects, n_attributes))
    labels = np.full(n_objects, -1)
    for group in range(n_groups):
        rows = slice(group * group_size, (group + 1) * group_size)
        columns = slice(group * n_relevant, (group + 1) * n_relevant)
        X[rows, columns] = (-1) ** group * shift + spread * X[rows, columns]
        labels[rows] = group
    return X, labels
