"""Model files: round trips, older formats, and damage."""

import hashlib
import json
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError

import nostra
from estimators import ESTIMATORS, fitted
from nostra import load, save
from oracles import survey

FORMAT_1 = Path(__file__).parents[1] / "regression" / "format_1"


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_model_repeats_and_survives_pickle_and_a_file(name, tmp_path):
    model, X = fitted(name)
    save(model, tmp_path / "model.json")
    for copy in [fitted(name)[0], pickle.loads(pickle.dumps(model)), load(tmp_path / "model.json")]:
        assert_array_equal(copy.predict(X), model.predict(X))
        assert_array_equal(copy.transform(X), model.transform(X))
        save(copy, tmp_path / "copy.json")
        assert (tmp_path / "copy.json").read_text() == (tmp_path / "model.json").read_text()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_file_of_format_1_opens_whole(name):
    model = load(FORMAT_1 / f"{name}.json")
    rows = pd.read_csv(FORMAT_1 / "rows.csv")
    predicted = model.predict_proba(rows)[:, 0] if is_classifier(model) else model.predict(rows)
    assert_allclose(predicted, rows[name])
    assert repr(model) == repr(ESTIMATORS[name])
    assert len(model.transformations_["grade"].table()) >= 4
    assert is_classifier(model) or "n: 300" in str(model.summary())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: text.replace("north", "south", 1), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "upgrade"),
        (lambda text: "[" * 10**6, "not a model file"),
        (lambda text: "{}", "not a model file"),
    ],
)
def test_a_damaged_file_is_refused(damage, message, tmp_path):
    (tmp_path / "model.json").write_text(damage((FORMAT_1 / "regressor.json").read_text()))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model.json")


def write_with_checksum(document, path):
    body = json.dumps(document["model"], separators=(",", ":"), sort_keys=True)
    path.write_text(json.dumps(document | {"sha256": hashlib.sha256(body.encode()).hexdigest()}))


def places(tree):
    keys = (
        tree
        if isinstance(tree, dict)
        else range(min(len(tree), 3))
        if isinstance(tree, list)
        else ()
    )
    for key in keys:
        yield tree, key
        yield from places(tree[key])


@cache
def text_of_format(version, folder):
    if version == 1:
        return (FORMAT_1 / "regressor.json").read_text()
    save(fitted("classifier")[0], folder / "current.json")
    return (folder / "current.json").read_text()


@pytest.mark.filterwarnings("ignore::nostra.DataWarning")
@settings(max_examples=400)
@given(
    st.sampled_from([1, 2]),
    st.integers(0, 10**6),
    st.sampled_from(
        [None, -1, 10**30, "os.system", [], [[1.5]], {}, {"type": "same", "number": 0}]
    ),
)
def test_a_rewritten_file_predicts_or_is_refused(tmp_path_factory, version, place, value):
    document = json.loads(text_of_format(version, tmp_path_factory.getbasetemp()))
    spots = list(places(document["model"]))
    parent, key = spots[place % len(spots)]
    parent[key] = value
    path = tmp_path_factory.getbasetemp() / "rewritten.json"
    write_with_checksum(document, path)
    try:
        model = load(path)
    except ValueError as error:
        assert "altered or damaged" in str(error)
    else:
        assert len(model.predict(np.full((2, 6), np.nan))) == 2
        assert np.isfinite(model.predict_terms(np.full((2, 6), np.nan))).all(axis=None)


def test_a_file_with_too_many_components_is_refused(tmp_path):
    save(fitted("regressor")[0], tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    document["model"]["model"]["diagnostics"]["components"] *= 1001
    write_with_checksum(document, tmp_path / "model.json")
    with pytest.raises(ValueError, match="1,000 components"):
        load(tmp_path / "model.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.write_text("old")
    with pytest.raises(NotFittedError):
        save(nostra.OptimalScalingRegressor(), path)

    def full_disk(_):
        raise OSError("no space left")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        save(fitted("regressor")[0], path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("model.json", "old")]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_migrated_model_is_saved_whole_in_the_current_format(name, tmp_path):
    old, rows = load(FORMAT_1 / f"{name}.json"), pd.read_csv(FORMAT_1 / "rows.csv")
    save(old, tmp_path / "model.json")
    new = load(tmp_path / "model.json")
    assert str(new.summary()) == str(old.summary())
    pd.testing.assert_frame_equal(new.predict_terms(rows), old.predict_terms(rows))
    for column, band in getattr(old, "bands_", {}).items():
        pd.testing.assert_frame_equal(new.bands_[column], band)
        assert band.eval("lower <= upper").all()


@pytest.mark.parametrize(
    "names",
    [
        pd.date_range("2020", periods=3, tz="UTC"),
        pd.date_range("2020", periods=3).date,
        pd.period_range("2020-01", periods=3, freq="M"),
        pd.timedelta_range("1h", periods=3),
        pd.interval_range(0, 3),
        pd.MultiIndex.from_product([["a"], [1, 2, 3]]),
    ],
    ids=range(6),
)
def test_any_column_names_and_a_generator_seed_are_kept(names, tmp_path):
    X, y = survey()
    X = X[["age", "income", "rating"]].set_axis(names, axis=1)
    model = nostra.OptimalScalingRegressorCV(alphas=3, random_state=np.random.default_rng(0)).fit(
        X, y
    )
    save(model, tmp_path / "model.json")
    copy = load(tmp_path / "model.json")
    assert list(copy.transformations_) == list(names)
    assert_array_equal(copy.predict(X.iloc[:, ::-1]), model.predict(X))
    assert copy.random_state.random() == model.random_state.random()
