"""Tables as users hold them: the clean result, a defined one, or an error that names the cause."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from nostra.clustering import COSA, attribute_importance
from nostra.data.suspects import DataWarning

FORMS = {
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow dtypes": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda frame: frame.astype(object),
    "object array": lambda frame: frame.to_numpy(),
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "unused category": lambda frame: frame.astype(
        {"diet": pd.CategoricalDtype(["plain", "none", "fat", "lean"])}
    ),
    "another script": lambda frame: frame.replace({"fat": "脂", "lean": "тощий"}),
    "shifted": lambda frame: frame.assign(**{"gene 0": frame["gene 0"] + 1e9}),
    "durations": lambda frame: frame.assign(**{"gene 2": pd.to_timedelta(frame["gene 2"], "D")}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_gives_the_same_result(mixed, form):
    other = FORMS[form](mixed)
    assert_allclose(COSA().fit(other).distances_, COSA().fit(mixed).distances_, rtol=1e-6)
    importances = [attribute_importance(X, range(12)).importance for X in (other, mixed)]
    assert_allclose(*importances, rtol=1e-5)


def test_memory_order_strides_and_read_only_arrays_change_nothing(planted):
    X = planted[0]
    strided = X.repeat(2, axis=1)[:, ::2]
    strided.flags.writeable = False
    for other in (np.asfortranarray(X), strided, X.tolist()):
        assert_array_equal(COSA().fit(other).distances_, COSA().fit(X).distances_)


@pytest.mark.parametrize("codes", [(0, -5, 40), (0.1, 0.2, 0.3), (2**40, 2**40 + 1, 2**40 + 2)])
@pytest.mark.parametrize("named", [["diet"], "diet", [30], np.arange(32) == 30])
def test_numbers_named_categorical_equal_text(mixed, codes, named):
    coded = mixed.assign(
        diet=mixed.diet.map(dict(zip(["fat", "lean", "plain"], codes, strict=True)))
    )
    model = COSA(categorical=named, target={"diet": codes[1]}).fit(coded)
    assert_array_equal(model.distances_, COSA(target={"diet": "lean"}).fit(mixed).distances_)


def test_prediction_finds_columns_by_name_and_categories_by_label(mixed):
    model = COSA().fit(mixed)
    other = mixed.iloc[:, ::-1].astype({"diet": pd.CategoricalDtype(["plain", "lean", "fat"])})
    assert_array_equal(model.predict(other), model.labels_)
    with pytest.raises(ValueError, match=r"lacks the column.*'diet'"):
        model.predict(mixed.drop(columns="diet"))


def test_a_new_category_warns_and_a_recoded_column_is_refused(mixed):
    model = COSA().fit(mixed)
    with pytest.warns(DataWarning, match=r"'diet'.*'rich'.*2 of 4 rows \(50%\)"):
        assert_array_equal(model.predict(mixed.replace({"fat": "rich"}).iloc[10:14]), [0, 0, 1, 1])
    with pytest.raises(ValueError, match=r"'diet'.*recoded"):
        model.predict(pd.concat([mixed, mixed]).assign(diet="rich"))


def test_duplicate_objects_are_at_distance_zero(planted):
    model = COSA().fit(np.vstack([planted[0], planted[0][:1]]))
    assert model.distances_[0, 24] == 0
    assert_array_equal(model.labels_, [*planted[1], 0])


def test_a_far_outlier_or_a_third_of_the_cells_missing_changes_no_label(planted):
    X, labels = planted
    X[0, 40] = 1e300
    assert_array_equal(COSA().fit_predict(X), labels)
    X[np.random.default_rng(0).random(X.shape) < 1 / 3] = np.nan
    assert_array_equal(COSA().fit_predict(X), labels)


def test_sparse_attributes_are_named_and_used_unless_declared_otherwise(mixed):
    mixed["rare"] = np.arange(24) // 22 * 3.0
    model = COSA().fit(mixed)
    assert model.sparse_attributes_ == ["rare"]
    assert 0 < model.weights_[:, -1].mean() < 0.1 / mixed.shape[1]
    for declared in ({"keep_sparse": True}, {"target": {"rare": 3}}, {"categorical": ["rare"]}):
        assert COSA(**declared).fit(mixed).sparse_attributes_ == []


def test_groups_that_follow_the_row_totals_get_a_warning():
    random = np.random.default_rng(0)
    depths = random.lognormal(0, 0.5, (40, 1))
    counts = random.poisson(depths * random.uniform(20, 200, 300))
    with pytest.warns(DataWarning, match="row totals"):
        COSA().fit(counts)
    assert COSA().fit(counts / counts.sum(axis=1, keepdims=True)).n_clusters_ == 2


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["Male", "male ", "female"] * 8, "differ only in case"),
        ([1, 2, 3, 4] * 5 + [5, 5, 3, 99], "missing answer"),
        ([1, 2, 3, 4] * 5 + [5, 5, 3, -9], "missing answer"),
        (range(1, 25), "counts the rows"),
    ],
)
def test_suspect_columns_are_named(mixed, column, message):
    with pytest.warns(DataWarning, match=f"'suspect'.*{message}"):
        COSA().fit(mixed.assign(suspect=column))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([f"{i},5" for i in range(24)], "numbers as text"),
        (list("abcdefghijklmnopqrstuvwx"), "identifier"),
    ],
)
def test_false_categories_are_refused_unless_named(mixed, column, message):
    frame = mixed.assign(suspect=column)
    with pytest.raises(ValueError, match=f"'suspect'.*{message}.*categorical="):
        COSA().fit(frame)
    assert COSA(categorical=["suspect"]).fit(frame).weights_[:, -1].all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda frame: frame.iloc[:2], "at least three objects"),
        (lambda frame: frame.reindex([*frame.index, "lost"]), "'lost' have no value"),
        (lambda frame: frame.assign(bad=np.inf), "'bad' contains infinity"),
        (lambda frame: frame.rename(columns={"male": "diet"}), "duplicate column names"),
        (lambda frame: np.ones((5, 3)), "constant or empty"),
        (lambda frame: np.ones(5), "rows and columns"),
        (lambda frame: csr_array(np.diag([1, 1, np.inf])), "'x2' contains infinity"),
    ],
)
def test_unusable_tables_are_refused(mixed, spoil, message):
    with pytest.raises((ValueError, TypeError), match=message):
        COSA().fit(spoil(mixed))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("n_clusters", 25, "n_clusters must be between 1 and 24"),
        ("n_clusters", "many", "'auto'"),
        ("n_neighbors", 24, "n_neighbors must be between 1 and 23"),
        ("lam", 0, "lam must be above 0"),
        ("lam", np.nan, "lam must be"),
        ("n_steps", 2.5, "n_steps must be an integer"),
        ("relax", -1, "relax must be"),
        ("power", 3, "power must be"),
        ("combine", "both", "combine must be one of"),
        ("linkage", "best", "linkage must be one of"),
        ("n_null", 5, "n_null must be between 19"),
        ("max_objects", 2, "max_objects must be at least 3"),
        ("max_attributes", 0.5, "max_attributes must be an integer"),
        ("n_jobs", 0, "n_jobs"),
        ("categorical", ["deit"], "Did you mean 'diet'"),
        ("target", "middle", "target must be one of"),
        ("target", 1.5, "dict from column"),
        ("target", {"gene 1": (1, 2, 3)}, "'gene 1' must be one or two finite numbers"),
        ("target", {"gene 1": "top"}, "'gene 1' must be one or two finite numbers"),
        ("target", {"diet": "rich"}, "'diet' must be one or two categories"),
    ],
)
def test_bad_parameters_are_named_and_leave_no_model(mixed, name, value, message):
    model = COSA(**{name: value})
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(mixed)
    assert vars(model).keys() == model.get_params().keys()


def test_too_many_objects_are_refused_with_the_size_needed():
    with pytest.raises(ValueError, match=r"2,000,000 objects.*needs about [\d,.]+ GB"):
        COSA().fit(np.zeros((2_000_000, 1)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on the address space")
def test_the_refusal_respects_a_cap_on_memory():
    script = (
        "import resource, numpy, psutil; from nostra.clustering import COSA;"
        "cap = psutil.Process().memory_info().vms + 2**29; n = int(cap**0.5 / 4);"
        "resource.setrlimit(resource.RLIMIT_AS, (cap, cap)); COSA().fit(numpy.zeros((n, 2)))"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ValueError: COSA on" in result.stderr


def test_rare_flags_that_take_the_weight_are_named():
    random = np.random.default_rng(0)
    flags = pd.DataFrame(random.random((40, 40)) < 0.1).add_prefix("flag")
    X = pd.DataFrame(random.normal(size=(40, 600))).join(flags)
    with pytest.warns(DataWarning, match="of the weight: 'flag0'"):
        COSA().fit(X)


def test_importance_warns_of_codes_for_missing_and_row_numbers():
    rating = np.r_[np.arange(29) % 4, 99]
    with pytest.warns(DataWarning, match="'rating'.*99"):
        attribute_importance(pd.DataFrame({"rating": rating}), range(10))
    with pytest.warns(DataWarning, match="'row' counts the rows"):
        attribute_importance(pd.DataFrame({"row": np.arange(30)}), range(10))
