"""The attributes on which a group is tight, or differs from the other objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from nostra.clustering.columns import SortedColumns
from nostra.clustering.encoding import Encoding
from nostra.clustering.groups import read_group, read_labels
from nostra.clustering.permutation import false_discovery_rates, importance_p_values
from nostra.clustering.source import Source, read_source
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_choice, check_integer, random_generator
from nostra.runtime.progress import progress
from nostra.runtime.threads import threads

_FOR_RANKING = ["tier", "shift"]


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
        `median_outside`, and `auc`, the chance that a member exceeds a non-member. Categorical
        attributes have `mode_inside` and `mode_outside` instead. `difference` runs from 0 to 1: it
        is `|2 auc - 1|` or, for categories, half the summed differences in their shares.
        `n_present` counts the members that have a value. An attribute is not `reliable` if most
        members lack it, or if the group only shares the value that nearly every object has.

        For an external group, `p_value` and `fdr` test the importance by permutation, and
        `auc_p_value` and `auc_fdr` test the difference by Mann and Whitney's test.
        """
        return _ranked(self._details, "tightness")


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
    source = read_source(X)
    members = read_group(group, source.outline)
    check_memory(
        n_random * (8.0 * source.shape[1] + source.shape[0]),
        f"Measuring {n_random:,} random groups",
        "Lower n_random.",
    )
    random_groups = generator.permuted(np.tile(members, (n_random, 1)), axis=1)
    randoms, parts = [], []
    with threads(n_jobs):
        for columns in _sorted_blocks(source, categorical):
            randoms.append(columns.importance(random_groups))
            parts.append(_describe(columns, members, generator if external else None))
    details, random = _joined(parts), np.sort(np.hstack(randoms), axis=1)
    importance = details["importance"].copy()
    return AttributeImportance(importance, random[:, ::-1], np.flatnonzero(members), details)


def describe_groups(
    X: Any,
    labels: Any,
    categorical: Any = None,
    random_state: Any = 0,
    *,
    rank_by: str = "difference",
    external: bool = False,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Rank the attributes for every group, in one table indexed by group and attribute.

    `rank_by="difference"` puts first the attributes that set the group apart from the other
    objects. Those that it merely lacks, where most of its members are at zero, come after the rest.
    `rank_by="tightness"` ranks by the paper's importance. The columns, `categorical` and `external`
    are those of `attribute_importance`.

    Objects labelled -1 or missing are the background: they form no group, but count as outside.
    """
    check_choice("rank_by", rank_by, ("difference", "tightness"))
    generator = random_generator(random_state)
    source = read_source(X)
    groups, memberships = read_labels(labels, source.outline)
    check_memory(
        200.0 * len(groups) * source.shape[1], f"Describing {len(groups):,} groups", "Merge some."
    )
    # Without groups, an empty one gives the table its columns.
    rows = memberships if len(groups) else np.zeros((1, source.shape[0]), dtype=bool)
    with threads(n_jobs):
        blocks = [
            [_describe(columns, row, generator if external else None) for row in rows]
            for columns in _sorted_blocks(source, categorical)
        ]
    tables = [_ranked(_joined(parts), rank_by) for parts in zip(*blocks, strict=True)]
    described = pd.concat(tables, keys=groups if len(groups) else [-1], names=["group"])
    return described if len(groups) else described.iloc[:0]


def _sorted_blocks(source: Source, categorical: Any) -> Iterator[SortedColumns]:
    """The table a few columns at a time, so that a large sparse one fits in memory."""
    encoding, blocks = Encoding.learn(source.outline, categorical), list(source.column_blocks())
    with progress(len(blocks), "Attributes") as advance:
        for block in blocks:
            positions = np.arange(source.shape[1])[block]
            yield SortedColumns(source.columns(block), encoding.take(positions))
            advance()


def _describe(
    columns: SortedColumns, members: np.ndarray, generator: np.random.Generator | None
) -> pd.DataFrame:
    """One group's table, in column order; with a generator, also the tests of an external group.

    The columns in `_FOR_RANKING` are not shown.
    """
    importance, contrast = columns.importance(members[None])[0], columns.contrast(members)
    is_present = 2 * contrast.n_inside >= members.sum()
    is_background = columns.sparse & (contrast.median_inside == contrast.median_outside)
    details = {
        "importance": importance,
        "difference": contrast.difference,
        "median_inside": contrast.median_inside,
        "median_outside": contrast.median_outside,
        "auc": contrast.auc,
        "n_present": contrast.n_inside,
    }
    if columns.encoding.categorical.any():
        details["mode_inside"] = columns.modes(members)
        details["mode_outside"] = columns.modes(~members)
    details["reliable"] = is_present & ~is_background
    if generator is not None:
        details["p_value"] = importance_p_values(columns, members, importance, generator)
        details["auc_p_value"] = contrast.p_value
    is_lacking = (contrast.auc < 0.5) & (contrast.median_inside == columns.values[:, 0])
    details["tier"] = np.where(is_present, is_lacking, 2)
    with np.errstate(all="ignore"):
        details["shift"] = (contrast.median_inside - contrast.median_outside) / columns.ranges
    names = pd.Index(columns.encoding.header.names, name="attribute", tupleize_cols=False)
    return pd.DataFrame(details, names)


def _joined(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One group's tables for all blocks, with false discovery rates over all the attributes."""
    # Only blocks with a categorical attribute have the modes.
    details = pd.concat(parts)[max((part.columns for part in parts), key=len)]
    for name in details.columns.intersection(["mode_inside", "mode_outside"]):
        details[name] = details[name].where(details[name].notna(), None)
    for prefix in ("", "auc_") if "p_value" in details else ():
        rates = false_discovery_rates(details[f"{prefix}p_value"].to_numpy())
        details.insert(details.columns.get_loc(f"{prefix}p_value") + 1, f"{prefix}fdr", rates)
    return details


def _ranked(details: pd.DataFrame, rank_by: str) -> pd.DataFrame:
    if rank_by == "tightness":
        keys = [-details["importance"], ~details["reliable"]]
    else:  # of attributes that separate equally well, the group's highest comes first
        keys = [-details["shift"], -details["difference"].round(12), details["tier"]]
    return details.drop(columns=_FOR_RANKING).iloc[np.lexsort(keys)]
