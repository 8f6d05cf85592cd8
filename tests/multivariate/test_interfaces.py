"""scikit-learn, model files and Dask."""

import hashlib
import json
import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import nostra
from nostra import MultipleCorrespondence, Nominal, OptimalScalingPCA, Ordinal
from oracles import survey

LEVELS = {"region": Nominal(multiple=True), "rating": Ordinal(special=[5]), "age": "monotone"}
MODELS = {
    "mixed": OptimalScalingPCA(3, LEVELS, rotation="oblimin", variable_weights={"age": 2}),
    "listwise": OptimalScalingPCA(2, LEVELS, "listwise", supplementary=pd.Index(["grade"])),
    "mode": OptimalScalingPCA(2, LEVELS, "mode", normalization="symmetric"),
    "multiple": MultipleCorrespondence("auto", missing="category"),
}


@pytest.mark.filterwarnings("ignore::nostra.DataWarning")  # the checks' tables are tiny
@parametrize_with_checks(
    [
        kind(weight_type=weight_type)
        for kind in [OptimalScalingPCA, MultipleCorrespondence]
        for weight_type in ["sampling", "frequency"]
    ],
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipelines_and_named_output():
    X, y = survey(gaps=True)
    assert (
        cross_val_score(make_pipeline(OptimalScalingPCA(4), LinearRegression()), X, y).mean() > 0.2
    )
    X.index = X.index[::-1]
    scores = MultipleCorrespondence().set_output(transform="pandas").fit_transform(X)
    assert list(scores) == ["dimension_1", "dimension_2"]
    assert scores.index.equals(X.index)
    from_polars = MultipleCorrespondence().fit_transform(pl.from_pandas(X))
    assert_allclose(from_polars, scores, atol=1e-8)


def test_new_rows_with_unknown_categories_and_new_gaps():
    X, _ = survey()
    model = OptimalScalingPCA(levels=LEVELS).fit(X)
    gap = X.assign(age=np.nan)
    assert np.corrcoef(model.transform(gap)[:, 0], model.transform(X)[:, 0])[0, 1] > 0.9
    X.loc[0, "region"] = "west"
    with pytest.warns(nostra.DataWarning, match="'west'"):
        assert np.isfinite(model.transform(X)).all()
    with pytest.raises(ValueError, match="'west'"):
        model.set_params(handle_unknown="error").quantify(X)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_gives_the_same_results(name, tmp_path):
    X, _ = survey(gaps=True)
    model = clone(MODELS[name]).fit(X)
    nostra.save(model, tmp_path / "model.json")
    for again in [nostra.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))]:
        assert_array_equal(again.transform(X), model.transform(X))
        assert again.quantify(X).equals(model.quantify(X))
        assert repr(again.summary()) == repr(model.summary())
        assert again.centroids_["rating"].equals(model.centroids_["rating"])
        assert again.category_coordinates_["age"].equals(model.category_coordinates_["age"])
        assert_allclose(clone(again).fit(X).eigenvalues_, model.eigenvalues_)


@pytest.mark.parametrize(
    ("field", "value"),
    [("centres", [0.0]), ("rotation", [[1, 1], [1, 1]]), ("normalization", "?"), ("variables", [])],
)
def test_a_file_whose_parts_do_not_fit_is_refused(field, value, tmp_path):
    path = tmp_path / "model.json"
    nostra.save(OptimalScalingPCA().fit(survey()[0]), path)
    document = json.loads(path.read_text())
    document["model"]["model"][field] = value
    body = json.dumps(document["model"], separators=(",", ":"), sort_keys=True)
    path.write_text(json.dumps(document | {"sha256": hashlib.sha256(body.encode()).hexdigest()}))
    with pytest.raises(ValueError, match="altered or damaged"):
        nostra.load(path)


@pytest.mark.parametrize("name", MODELS)
def test_dask_gives_the_model_of_the_whole_table(name):
    X, _ = survey(gaps=True)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    frame = dd.from_pandas(X.assign(weight=weights), npartitions=4)
    with dask.config.set(scheduler="synchronous"):
        model = nostra.distributed.fit(clone(MODELS[name]), frame, sample_weight="weight")
    expected = clone(MODELS[name]).fit(X, sample_weight=weights)
    assert_allclose(model.transform(X), expected.transform(X), atol=1e-6)
    scores = nostra.distributed.transform(model, frame).compute(scheduler="synchronous")
    assert_allclose(scores, model.transform(X))


def test_a_response_is_refused_where_it_would_be_dropped():
    X, _ = survey()
    with pytest.raises(TypeError, match="leave target out"):
        nostra.distributed.fit(OptimalScalingPCA(), dd.from_pandas(X), "age")
    with pytest.raises(TypeError, match="leave y out"):
        nostra.bootstrap(OptimalScalingPCA(), X, 200)
