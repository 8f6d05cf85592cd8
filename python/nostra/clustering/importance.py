"""The attributes on which a group is tight."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nostra.clustering.columns import SortedColumns
from nostra.clustering.groups import read_group, read_labels
from nostra.clustering.permutation import false_discovery_rates, importance_p_values
from nostra.data.table import read_table
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_integer, random_generator
from nostra.runtime.threads import threads


@dataclass(frozen=True, eq=False)
class AttributeImportance:
    """How tight one group is on each attribute, beside random groups of its size.

    For a group found in the same data the comparison is descriptive: some attributes beat the
    random groups even where there are no groups. `cluster_test` tells whether a group is real.

    Attributes
    ----------
    importance : pandas.Series
        In column order. It is 20 where the group has one value, and about 1 where the group is
        as spread out as the whole column.
    random : array of n_random x p
        The importances of random groups, each row sorted from high to low.
    members : array
        The positions of the group's objects.
    """

    importance: pd.Series
    random: np.ndarray = field(repr=False)
    members: np.ndarray
    _details: pd.DataFrame = field(repr=False)

    def table(self) -> pd.DataFrame:
        """The attributes from most to least important, with those not `reliable` last.

        Importance measures tightness, not difference, so the table also has `median_inside`,
        `median_outside` and `auc`, the chance that a member exceeds a non-member. Categorical
        attributes have `mode_inside` and `mode_outside` instead. `n_present` counts the members
        that have a value. An attribute is not `reliable` if most members lack it, or if the group
        only shares the value that nearly every object has.

        For an external group, `p_value` and `fdr` test the importance by permutation, and
        `auc_p_value` and `auc_fdr` test the difference by Mann and Whitney's test.
        """
        return _ranked(self._details)


def attribute_importance(
    X: Any,
    group: Any,
    n_random: int = 10,
    categorical: Any = None,
    random_state: Any = 0,
    *,
    external: bool = False,
    n_jobs: int | None = None,
) -> AttributeImportance:
    """Measure each attribute's importance for a group: the paper's Figure 7.

    `group` holds row positions or is a mask. `categorical` is as for `COSA`. Pass `external=True`
    only if the group was defined without looking at X; the table then has p-values.
    """
    check_integer("n_random", n_random, 0, 1_000_000)
    generator = random_generator(random_state)
    table = read_table(X)
    members = read_group(group, table)
    check_memory(
        n_random * (8.0 * len(table.names) + table.n_rows),
        f"Measuring {n_random:,} random groups",
        "Lower n_random.",
    )
    with threads(n_jobs):
        columns = SortedColumns(table, categorical)
        random = columns.importance(generator.permuted(np.tile(members, (n_random, 1)), axis=1))
        details = _describe(columns, members, generator if external else None)
    random.sort(axis=1)
    importance = details["importance"].copy()
    return AttributeImportance(importance, random[:, ::-1], np.flatnonzero(members), details)


def describe_groups(
    X: Any,
    labels: Any,
    categorical: Any = None,
    random_state: Any = 0,
    *,
    external: bool = False,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """`attribute_importance(...).table()` for every group, indexed by group and attribute.

    Objects labelled -1 or missing are the background: they form no group, but count as outside.
    """
    generator = random_generator(random_state)
    table = read_table(X)
    groups, memberships = read_labels(labels, table)
    check_memory(
        200.0 * len(groups) * len(table.names), f"Describing {len(groups):,} groups", "Merge some."
    )
    with threads(n_jobs):
        columns = SortedColumns(table, categorical)
        # Without groups, an empty one gives the table its columns.
        rows = memberships if len(groups) else np.zeros((1, table.n_rows), dtype=bool)
        tables = [_ranked(_describe(columns, row, generator if external else None)) for row in rows]
    described = pd.concat(tables, keys=groups if len(groups) else [-1], names=["group"])
    return described if len(groups) else described.iloc[:0]


def _describe(
    columns: SortedColumns, members: np.ndarray, generator: np.random.Generator | None
) -> pd.DataFrame:
    """The table in column order; with a generator, also the tests of an external group."""
    importance = columns.importance(members[None])[0]
    contrast = columns.contrast(members)
    present = contrast.n_inside
    details = {
        "importance": importance,
        "median_inside": contrast.median_inside,
        "median_outside": contrast.median_outside,
        "auc": contrast.auc,
        "n_present": present,
    }
    if columns.encoding.categorical.any():
        details["mode_inside"] = columns.modes(members)
        details["mode_outside"] = columns.modes(~members)
    is_background = columns.sparse & (contrast.median_inside == contrast.median_outside)
    details["reliable"] = (2 * present >= members.sum()) & ~is_background
    if generator is not None:
        p_values = importance_p_values(columns, members, importance, generator)
        for prefix, values in (("", p_values), ("auc_", contrast.p_value)):
            details[f"{prefix}p_value"] = values
            details[f"{prefix}fdr"] = false_discovery_rates(values)
    names = pd.Index(columns.encoding.header.names, name="attribute", tupleize_cols=False)
    return pd.DataFrame(details, names)


def _ranked(details: pd.DataFrame) -> pd.DataFrame:
    return details.iloc[np.lexsort((-details["importance"], ~details["reliable"]))]
