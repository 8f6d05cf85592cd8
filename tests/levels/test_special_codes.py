"""Codes that lie outside a level's order, against dense least squares."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import nostra
from nostra import MonotoneSpline, Numeric, OptimalScalingRegressor, Ordinal, Spline
from oracles import bspline_basis, indicators, least_squares

CODES = [-1, 8, 9]
LEVELS = [cls(special=CODES) for cls in (Numeric, Ordinal, Spline, MonotoneSpline)]


def ratings(n=600):
    random = np.random.default_rng(0)
    x = random.choice([1, 2, 3, 4, 5, 6, *CODES, np.nan], n)
    other = random.standard_normal(n) + (x == 8)
    y = np.select([x == -1, x == 8, x == 9, np.isnan(x)], [5, -2, 3, 0], np.log(np.abs(x)) * 3)
    return pd.DataFrame({"x": x, "other": other}), y + other + 0.1 * random.standard_normal(n)


@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("level", LEVELS, ids=repr)
def test_each_code_is_free_and_the_level_sees_only_the_other_values(level, rows, use_rows):
    use_rows(rows)
    X, y = ratings()
    x, ordinary = X["x"].to_numpy(), X["x"].between(1, 6).to_numpy()
    own = {Numeric: lambda v: v[:, None], Ordinal: indicators}.get(
        type(level), lambda v: bspline_basis(v, 2, 2)
    )
    basis = np.zeros((len(x), own(x[ordinary]).shape[1]))
    basis[ordinary] = own(x[ordinary])
    # The truth rises steeply, so the order does not bind.
    expected = least_squares([basis, x[:, None] == CODES, np.isnan(x), X["other"]], y)
    model = OptimalScalingRegressor({"x": level, "other": "numeric"}).fit(X, y)
    assert_allclose(model.predict(X), expected, atol=1e-7)
    assert model.coef_[0] > 0


@pytest.mark.parametrize("level", [*LEVELS, Ordinal(bins=3, special=CODES)], ids=repr)
def test_codes_reach_tables_formulas_files_bands_and_figures(level, tmp_path):
    X, y = ratings()
    model = OptimalScalingRegressor({"x": level}).fit(X, y)
    own = model.transformations_["x"]
    assert_allclose([eval(own.formula(), {"x": x}) for x in [*CODES, 3]], own([*CODES, 3]))
    values = own.table().filter(["quantification", "c0"]).to_numpy()[-4:, 0]
    assert_allclose(values, own([*CODES, np.nan]))
    nostra.save(model, tmp_path / "model.json")
    assert_allclose(nostra.load(tmp_path / "model.json").predict(X), model.predict(X))
    result = nostra.bootstrap(model, X, y, 30, random_state=0)
    assert list(result.bands["x"].index[-4:]) == [*CODES, "(missing)"]
    assert result.bands["x"].eval("lower <= estimate <= upper").all()
    panel = nostra.plot.transformations(model, "x", bands=result).axes[0]
    assert [tick.get_text() for tick in panel.get_xticklabels()][-3:] == ["8", "9", "missing"]


@pytest.mark.parametrize("cls", [Numeric, Ordinal, MonotoneSpline])
def test_special_labels_equal_special_numbers(cls):
    X, y = ratings()
    names = {8: "don't know", 9: "refused", -1: "skipped"} | {k: f"point {k}" for k in range(1, 7)}
    labels = pd.Categorical(X["x"].map(names), [names[k] for k in sorted(names)], ordered=True)
    labelled = X.assign(x=labels)
    model = OptimalScalingRegressor({"x": cls(special=[names[k] for k in CODES])}).fit(labelled, y)
    expected = OptimalScalingRegressor({"x": cls(special=CODES)}).fit(X, y)
    assert_allclose(model.predict(labelled), expected.predict(X), atol=1e-8)
    with pytest.raises(ValueError, match="lacks the special labels"):
        OptimalScalingRegressor({"x": cls(special=CODES)}).fit(labelled, y)


@pytest.mark.parametrize(
    "make",
    [
        lambda levels: nostra.AdditiveComponentsRegressorCV(levels),
        lambda levels: nostra.OptimalScalingRegressorCV(levels, alphas=10),
        lambda levels: nostra.BaggedScalingRegressor(
            OptimalScalingRegressor(levels), 10, random_state=0
        ),
    ],
)
@pytest.mark.parametrize("level", LEVELS[1::2], ids=repr)
def test_every_regressor_keeps_the_codes_outside_the_order(make, level):
    X, y = ratings()
    terms = (
        make({"x": level}).fit(X, y).predict_terms(pd.DataFrame({"x": [1, 6, *CODES], "other": 0}))
    )
    assert_allclose(terms["x"] - terms["x"][0], [0, 3 * np.log(6), 5, -2, 3], atol=0.25)


def test_a_declared_code_that_training_lacked_is_a_new_category():
    X, y = ratings()
    model = OptimalScalingRegressor(
        {"x": Ordinal(special=[*CODES, 99])}, handle_unknown="error"
    ).fit(X, y)
    with pytest.raises(ValueError, match=r"'x'.*not seen in training \(99"):
        model.predict(X[:5].assign(x=[1, 2, 8, 9, 99]))


def test_a_code_is_never_the_imputed_mode():
    X, y = ratings()
    X.loc[:200, "x"], X.loc[500:, "x"] = 9, 2
    own = OptimalScalingRegressor({"x": LEVELS[1]}, missing="mode").fit(X, y).transformations_["x"]
    assert own(np.nan) == own(2) != own(9)
