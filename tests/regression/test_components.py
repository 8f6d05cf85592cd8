import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nostra import (
    AdditiveComponentsRegressor,
    Component,
    MonotoneSpline,
    Nominal,
    Numeric,
    OptimalScalingRegressor,
    Ordinal,
    Spline,
)
from nostra.data.columns import Numbers
from nostra.levels.notation import parse
from oracles import bspline_basis, correlated, survey, sweeps


@pytest.mark.parametrize("rows", [False, True])
def test_stated_sweeps_equal_the_numpy_definition(boston, use_rows, rows):
    use_rows(rows)
    X, y = (part.to_numpy() for part in boston)
    model = AdditiveComponentsRegressor("mon[2,1](1)(2), nom[1,2](3)").fit(X, y)
    residual = y
    for found, (degree, knots, monotone, count) in zip(
        model.predict_components(X).T,
        [(2, 1, True, 1), (2, 1, True, 2), (1, 2, False, 3)],
        strict=True,
    ):
        bases = [bspline_basis(x, degree, knots) for x in X.T]
        expected = sweeps(X, bases, monotone, residual, count).sum(axis=1)
        assert_allclose(found, expected, atol=1e-8)
        residual = residual - expected


@pytest.mark.parametrize(
    ("nested", "last"),
    [("lin, ord, nom", "nom"), ("lin, mon[2,2](3), [2,2](1), nom[2,2]", "nom[2,2]")],
)
def test_section_5_nested_components_reach_the_loss_of_the_last_alone(nested, last):
    X, y = survey(gaps=True)
    many, one = (AdditiveComponentsRegressor(notation).fit(X, y) for notation in (nested, last))
    assert many.r2_ == pytest.approx(one.r2_, abs=1e-12)
    assert_allclose(many.predict(X), one.predict(X), atol=1e-9)


def test_section_5_needs_the_last_level_to_contain_the_others(boston):
    both, last = (
        AdditiveComponentsRegressor(n).fit(*boston) for n in ["nom[2,1], nom[2,2]", "nom[2,2]"]
    )
    assert abs(both.r2_ - last.r2_) > 1e-4


@given(
    st.integers(0, 10**6),
    st.sampled_from(["mon", "nom", "ord[1,3]"]),
    st.sampled_from(["numeric", "monotone"]),
)
def test_the_loss_never_rises_in_a_sweep(seed, word, response):
    X, y = survey(80, seed, gaps=True)
    fits = [
        AdditiveComponentsRegressor(f"{word}({n})", response).fit(X, y).r2_ for n in range(1, 6)
    ]
    assert np.diff(fits).min() > -1e-12


def test_components_stages_and_terms_add_up():
    X, y = survey(gaps=True)
    model = AdditiveComponentsRegressor("lin, ord(1), nom(4)").fit(X, y)
    staged = np.column_stack(list(model.staged_predict(X)))
    assert_allclose(staged, y.mean() + model.predict_components(X).cumsum(axis=1))
    assert_allclose(staged[:, -1], model.predict(X))
    assert_allclose(model.predict_terms(X).std(ddof=0), np.abs(model.coef_) * np.std(y))
    second = model.components_[1]
    transformed = np.column_stack([second.transformations_[name](X[name]) for name in X])
    assert_allclose(np.std(y) * transformed @ second.coef_, staged[:, 1] - staged[:, 0], atol=1e-12)
    eigenvalues = np.linalg.eigvalsh(np.corrcoef(transformed.T))[::-1]
    assert_allclose(second.diagnostics()["eigenvalue_after"][:6], eigenvalues)


def test_a_learning_rate_scales_each_component():
    random = np.random.default_rng(0)
    X, y = correlated(random, 100, 3), random.standard_normal(100)
    whole = OptimalScalingRegressor("numeric").fit(X, y).predict(X) - y.mean()
    model = AdditiveComponentsRegressor("lin, lin, lin", learning_rate=0.5).fit(X, y)
    assert_allclose(model.predict_components(X), np.outer(whole, [0.5, 0.25, 0.125]), atol=1e-12)


def test_the_response_is_transformed_in_the_first_component_only():
    X, y = survey()
    one, two = (
        AdditiveComponentsRegressor(n, "monotone").fit(X, y) for n in ["ord(3)", "ord(3), nom"]
    )
    assert_allclose(one.response_transformation_(y), two.response_transformation_(y), atol=1e-12)
    assert two.r2_ > one.r2_


def test_a_list_of_components_equals_the_notation(boston):
    listed = [Component(MonotoneSpline(2, 1), n_sweeps=1), Component(Spline(2, 2), n_sweeps=4)]
    models = [
        AdditiveComponentsRegressor(c).fit(*boston) for c in (listed, "mon[2,1](1), [2,2](4)")
    ]
    assert_allclose(*(model.predict(boston[0]) for model in models))


def test_the_notation_gives_each_kind_of_column_its_level():
    model = AdditiveComponentsRegressor("lin(1), ord(1), (1), mon[3,2](1)").fit(*survey())
    levels = [
        [c.levels_[name] for name in ["age", "rating", "grade", "region"]]
        for c in model.components_
    ]
    assert levels == [
        [Numeric(), Numeric(), Numeric(), Nominal()],
        [MonotoneSpline(2, 1), Ordinal(), Ordinal(), Nominal()],
        [Spline(2, 1), Nominal(), Nominal(), Nominal()],
        [MonotoneSpline(3, 2), MonotoneSpline(3, 2), Ordinal(), Nominal()],
    ]


def test_a_bracket_may_follow_the_sweeps():
    assert parse(" nom (3)(3)(3) [2, 2] ") == parse("[2,2](3),[2,2](3),[2,2](3)")


@pytest.mark.parametrize(
    ("notation", "position"),
    [
        ("", 0),
        ("ord(1),", 7),
        ("ord(1) nom", 7),
        ("lin, odr(1)", 5),
        ("mon(0)", 3),
        ("mon[2]", 3),
        ("lin[2,1]", 3),
        ("nom[0,1]", 3),
        ("nom[2,99999]", 3),
        ("nom" + "(1)" * 10**6, 0),
    ],
    ids=range(10),
)
def test_a_malformed_schedule_points_at_the_place(notation, position):
    with pytest.raises(ValueError, match=f"position {position}:"):
        AdditiveComponentsRegressor(notation).fit(*survey())


@given(
    st.lists(
        st.sampled_from(["lin", "ord", "nom", "(2)", "[2,1]", ",", " ", "(", "]", "9" * 30])
        | st.text(max_size=2),
        max_size=8,
    )
)
def test_any_text_is_a_schedule_or_a_located_error(parts):
    try:
        components = parse("".join(parts))
    except ValueError as error:
        assert str(error).endswith("^")
    else:
        assert len(components) > "".join(parts).count("),")


@pytest.mark.parametrize("notation", ["ord(1)", "lin, nom(2)", "ord(1), nom(4)"])
def test_a_formula_equals_its_transformation_at_values_that_training_lacked(notation):
    x = 2.0 * np.random.default_rng(0).integers(0, 6, (200, 1))
    model = AdditiveComponentsRegressor(notation).fit(x, np.sin(x[:, 0]) + x[:, 0])
    transformation, new = model.transformations_[0], np.arange(-2, 13, 0.5)
    found = [eval(transformation.formula(), {"x": value}) for value in new.tolist()]
    assert_allclose(found, transformation.on(Numbers("x", new)), atol=1e-12)
