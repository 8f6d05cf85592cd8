"""The attributes that define a group."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import mannwhitneyu

from clustering import twin
from nostra.clustering import attribute_importance, describe_groups
from nostra.datasets.planted import make_planted_groups


@pytest.mark.filterwarnings("ignore:The first row of X seems to be a total")
@pytest.mark.parametrize("size", [2, 3, 4, 9, 20])
def test_importance_follows_its_definition(size):
    random = np.random.default_rng(size)
    X = random.normal(size=(20, 60))
    X[:, 10:40] = X[:, 10:40].round()
    X[:, 40:50] *= random.random((20, 10)) < 0.2
    X[:, 50], X[:, 51] = 1, np.nan
    X[:, ::2][random.random((20, 30)) < 0.3] = np.nan
    members = random.permutation(20) < size
    expected = [twin.importance(X[:, j], members, 10 <= j < 20) for j in range(60)]
    result = attribute_importance(X, members, categorical=range(10, 20))
    assert_allclose(result.importance, expected, rtol=1e-12)


def test_random_groups_are_seeded_sorted_and_drawn_without_replacement(planted):
    X = planted[0]
    result = attribute_importance(X, range(12), n_random=4)
    assert result.random.shape == (4, 60)
    assert (np.diff(result.random) <= 0).all()
    assert_array_equal(result.random, attribute_importance(X, range(12), n_random=4).random)
    assert (result.random != attribute_importance(X, range(12), 4, random_state=1).random).any()
    everyone = attribute_importance(X, range(24), n_random=1)
    assert_array_equal(everyone.random[0], np.sort(everyone.importance)[::-1])


def test_the_table_ranks_planted_attributes_first_and_describes_them(mixed):
    mixed["gene 4"] = mixed["gene 4"].round(1)
    table = attribute_importance(mixed, range(12), external=True).table()
    assert table.index[0] == "diet"
    assert table.loc["diet", "mode_inside"] == "fat"
    assert set(table.index[1:16]) == {f"gene {j}" for j in range(15)}
    for name in ("gene 2", "gene 4", "gene 20"):
        inside, outside, row = mixed[name][:12].dropna(), mixed[name][12:], table.loc[name]
        test = mannwhitneyu(inside, outside, method="asymptotic")
        assert row.n_present == len(inside)
        assert row.median_inside == pytest.approx(inside.median())
        assert row.median_outside == pytest.approx(outside.median())
        assert row.auc == pytest.approx(test.statistic / len(inside) / len(outside))
        assert row.auc_p_value == pytest.approx(test.pvalue)


def test_mostly_missing_and_mostly_zero_columns_do_not_top_the_table():
    X, labels = make_planted_groups(60, 600, group_size=20, spread=0.4, random_state=0)
    random = np.random.default_rng(1)
    X[:, 100:500][random.random((60, 400)) < 0.85] = np.nan
    X[:, 500:] *= random.random((60, 100)) < 0.1
    table = attribute_importance(X, labels == 0).table()
    assert set(table.index[:20]) <= {f"x{j}" for j in range(30)}


def test_difference_ranks_low_and_high_attributes_and_categories_alike(mixed):
    described = describe_groups(mixed, np.repeat([0, 1], 12)).loc[0]
    shares = pd.crosstab(mixed["male"], np.arange(24) < 12, normalize="columns")
    assert described.loc["male", "difference"] == pytest.approx(abs(shares.iloc[0].diff().iloc[1]))
    assert described.loc["diet", "difference"] == pytest.approx(1)
    numeric = described.dropna(subset="auc")
    assert_allclose(numeric.difference, abs(2 * numeric.auc - 1))
    assert numeric.difference.round(9).is_monotonic_decreasing
    assert numeric.auc[:10].min() < 0.1 < 0.9 < numeric.auc[:10].max()
    with pytest.raises(ValueError, match="rank_by must be one of"):
        describe_groups(mixed, [0, 1] * 12, rank_by="auc")


def test_only_an_external_group_gets_p_values_and_they_are_calibrated():
    X, labels = make_planted_groups(40, 1000, n_groups=1, group_size=15, random_state=0)
    assert not any("p_value" in name for name in attribute_importance(X, labels == 0).table())
    table = attribute_importance(X, labels == 0, external=True).table()
    is_planted = table.index.isin([f"x{j}" for j in range(30)])
    assert (table.fdr[is_planted] < 0.05).all()
    assert (table.fdr[~is_planted] < 0.05).sum() <= 4
    assert 0.03 < (table.p_value[~is_planted] <= 0.05).mean() < 0.07


def test_describe_groups_stacks_the_tables_and_skips_the_background(mixed):
    labels = np.repeat([1, -1, 0], 8)
    described = describe_groups(mixed, labels, rank_by="tightness")
    assert described.index.names == ["group", "attribute"]
    assert described.index.unique("group").tolist() == [0, 1]
    pd.testing.assert_frame_equal(described.loc[1], attribute_importance(mixed, range(8)).table())
    named = describe_groups(mixed, ["b"] * 8 + [None] * 8 + ["a"] * 8, rank_by="tightness")
    pd.testing.assert_frame_equal(named.loc["a"], described.loc[0])
    nothing = describe_groups(mixed, np.full(24, -1))
    assert nothing.empty
    assert nothing.columns.equals(described.columns)


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ([0, 1] * 12, "repeated positions"),
        ([0, 1, 24], "outside 0 to 23: 24"),
        ([-1, 1, 2], "outside"),
        ([], "empty"),
        ([True, False], "length of group is 2"),
        ([0.5, 1.0, 2.0], "positions, or a mask"),
    ],
)
def test_bad_groups_are_refused(mixed, group, message):
    with pytest.raises((ValueError, TypeError), match=message):
        attribute_importance(mixed, group)


def test_labels_indexed_in_another_order_are_refused(mixed):
    with pytest.raises(ValueError, match="another order"):
        describe_groups(mixed, mixed.male[::-1])
