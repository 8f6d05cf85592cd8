"""The test of a fitted model's groups."""

from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from nostra.clustering.base import TreeClusterer
from nostra.clustering.groups import read_labels
from nostra.clustering.null import MOST_DRAWS
from nostra.runtime.parameters import check_integer


def cluster_test(
    model: TreeClusterer,
    X: Any,
    n_null: int = 99,
    *,
    labels: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Test whether each group of a fitted `COSA` or `ConsensusCOSA` is real.

    A group passes if a gap separates it from the nearest other group, or if its score,
    `(1 - mean distance within / mean distance to the rest) * sqrt(size)`, beats the best node of
    `n_null` tables that have the correlations and distributions of X but no groups. The score of a
    slice of a gradient, such as sequencing depth, does not count. The p-values allow for the search
    that found the groups, and are never below `1 / (1 + n_null)`.

    X is the table that the model was fitted on. `labels` are the model's own unless given, say from
    `model.cut(3)`.

    Returns a row per group, and none for the background, -1. Report `p_value`. `gap_p_value` is
    that of the gap alone. The objects that real groups leave over pass too, just by being far from
    them; `tightness_p_value` is small only for a group that is close-knit in itself. Under
    `max_objects`, `size` and the tests are those of the sample.
    """
    if not isinstance(model, TreeClusterer):
        raise TypeError(
            f"cluster_test needs a fitted COSA or ConsensusCOSA, not {type(model).__name__}."
        )
    check_is_fitted(model)
    check_integer("n_null", n_null, 1, MOST_DRAWS)
    training = model.training_
    training.require_same(X, type(model).__name__)
    groups, memberships = read_labels(model.labels_ if labels is None else labels, training.outline)
    n_jobs = model.n_jobs if n_jobs is None else n_jobs
    columns = model.evidence_.test(memberships[:, training.rows], n_null, random_state, n_jobs)
    return pd.DataFrame(columns, groups)
