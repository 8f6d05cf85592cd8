"""Which level each column gets."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose

from nostra import (
    AdditiveComponentsRegressorCV,
    MonotoneSpline,
    Nominal,
    Numeric,
    OptimalScalingRegressor,
    Ordinal,
    Spline,
    levels_from_spss,
)
from nostra.levels.rules import DeclaredLevels, as_level
from oracles import survey


def test_automatic_levels_assume_only_what_is_declared():
    X, y = survey()
    assert dict(OptimalScalingRegressor().fit(X, y).levels_) == {
        "age": Spline(),
        "income": Spline(),
        "rating": Nominal(),
        "grade": Ordinal(),
        "region": Nominal(),
        "member": Nominal(),
    }
    assert OptimalScalingRegressor().fit(X[["rating"]][:15], y[:15]).levels_[0] == Spline()


def test_one_level_leaves_text_nominal_and_a_dict_leaves_the_rest_automatic():
    X, y = survey()
    everywhere = OptimalScalingRegressor("monotone").fit(X, y).levels_
    assert (everywhere["region"], everywhere["grade"]) == (Nominal(), MonotoneSpline())
    named = OptimalScalingRegressor({"age": "numeric", 2: Ordinal()}).fit(X, y).levels_
    assert [named[j] for j in range(3)] == [Numeric(), Spline(), Ordinal()]


def test_levels_from_spss_restores_the_order_of_the_codes(tmp_path):
    random = np.random.default_rng(0)
    codes = (
        pd.DataFrame(random.integers(1, 5, (200, 4)), columns=["agree", "job", "stars", "hours"])
        * 1.0
    )
    codes["y"] = codes["agree"] ** 2 + random.standard_normal(200)
    measures = {
        "agree": "ordinal",
        "job": "nominal",
        "stars": "ordinal",
        "hours": "scale",
        "y": "scale",
    }
    labels = {"agree": {1: "never", 3: "at times", 4: "always"}, "job": dict(enumerate("abcd", 1))}
    path = tmp_path / "survey.sav"
    pyreadstat.write_sav(codes, path, variable_measure=measures, variable_value_labels=labels)
    frame = pd.read_spss(path)
    levels = levels_from_spss(frame)
    assert levels["agree"] == Ordinal(order=["never", 2, "at times", "always"])
    assert [levels[name] for name in ["job", "stars", "hours"]] == [Nominal(), Ordinal(), Numeric()]
    labelled = OptimalScalingRegressor(levels).fit(frame.drop(columns="y"), frame["y"])
    raw = pd.read_spss(path, convert_categoricals=False)
    coded = OptimalScalingRegressor(levels_from_spss(raw)).fit(raw.drop(columns="y"), raw["y"])
    assert_allclose(labelled.predict(frame), coded.predict(raw))
    with pytest.raises(ValueError, match="read_spss"):
        levels_from_spss(codes)


def test_a_scale_variable_stays_numeric_if_only_its_missing_code_has_a_label(tmp_path):
    codes = pd.DataFrame({"age": np.r_[np.arange(20.0, 60), 99], "y": np.arange(41.0) % 7})
    options = {"variable_value_labels": {"age": {99: "refused"}}, "missing_ranges": {"age": [99]}}
    pyreadstat.write_sav(codes, tmp_path / "a.sav", variable_measure={"age": "scale"}, **options)
    frame = pd.read_spss(tmp_path / "a.sav")
    model = OptimalScalingRegressor(levels_from_spss(frame)).fit(frame[["age"]], frame["y"])
    expected = OptimalScalingRegressor("numeric").fit(
        codes[["age"]].replace(99, np.nan), codes["y"]
    )
    new = pd.DataFrame({"age": [20, 30.5, 70]})
    assert_allclose(model.predict(new), expected.predict(new))


def test_declared_levels_can_be_overridden_and_are_not_lost_in_a_pipeline():
    X, y = survey()
    declared = DeclaredLevels(rating=Ordinal(), age=Numeric(), y=Numeric())
    for levels in [declared | {"rating": "nominal"}, {"rating": "numeric"} | declared.copy()]:
        model = OptimalScalingRegressor(levels).fit(X, y)
        assert model.levels_["rating"] == as_level(levels["rating"], "rating")
    with pytest.raises(ValueError, match=r"'rating'.*set_output"):
        OptimalScalingRegressor(declared).fit(X[["age", "rating"]].to_numpy(), y)


@pytest.mark.parametrize("estimator", [OptimalScalingRegressor, AdditiveComponentsRegressorCV])
def test_the_chosen_levels_can_be_passed_back(estimator):
    X, y = survey()
    X["debt"] = np.maximum(X["income"] - 1.5, 0)
    first = estimator().fit(X, y)
    assert_allclose(estimator(dict(first.levels_)).fit(X, y).predict(X), first.predict(X))
