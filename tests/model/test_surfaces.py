"""Surfaces, their purification, and pair terms in a model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import RegularGridInterpolator

import nostra
from nostra.data.categories import Categories
from nostra.data.table import read_table
from nostra.model.additive import FittedTerm
from nostra.model.interaction import Interaction
from nostra.scaling.curves import Lookup, Piecewise, Surface, curve_on
from nostra.scaling.joint import Joint

NODES = np.array([-2.0, -0.5, 0.0, 1.0, 2.5])
AXES = {
    "smooth": (replace(Piecewise.through(NODES, 2.0 + np.arange(5)), missing=1.0), 6),
    "stepped": (Piecewise(NODES[1:-1], 1.0 + np.arange(4)[:, None]), 4),
    "label": (Lookup(Categories(["a", "b", "c"]), 1.0 + np.arange(3)), 3),
}


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    x = random.normal(size=400)
    label = np.array(["a", "b", "c"])[np.digitize(x + random.normal(size=400), [-0.5, 0.5])]
    smooth = np.where(random.random(400) < 0.1, np.nan, x)
    return pd.DataFrame({"smooth": smooth, "stepped": x + random.normal(size=400), "label": label})


def random_surface(names):
    axes, shape = zip(*(AXES[name] for name in names), strict=True)
    return Surface(axes, np.random.default_rng(1).normal(size=shape))


def test_a_surface_interpolates_bilinearly():
    surface = random_surface(["smooth", "smooth"])
    points = np.random.default_rng(2).uniform(-3, 3, (50, 2))
    expected = RegularGridInterpolator((NODES, NODES), surface.table[1:, 1:])(points.clip(-2, 2.5))
    assert_allclose(curve_on(surface, surface.locate(*read_table(points).columns)), expected)


@pytest.mark.parametrize(
    "names", [["smooth", "label"], ["stepped", "smooth"], ["label", "stepped"]]
)
def test_purification_keeps_the_sum_and_leaves_nothing_of_one_column(frame, names):
    surface, columns = random_surface(names), read_table(frame[names]).columns
    weights = np.random.default_rng(3).uniform(0.2, 3, len(frame))
    halves = [slice(150), slice(150, None)]
    joint = Joint.merged(
        Joint.of(surface, [c.take(h) for c in columns], weights[h]) for h in halves
    )
    pure, first, second, constant = joint.purify(surface)
    places = surface.locate(*columns)
    parts = np.array([*map(curve_on, (pure, first, second), (places, *columns))])
    assert_allclose(parts.sum(axis=0) + constant, curve_on(surface, places), atol=1e-10)
    assert_allclose(parts @ weights, 0, atol=1e-9)
    assert_allclose(joint.spread(pure) ** 2, np.average(parts[0] ** 2, weights=weights))
    for own, size in zip(places.values.T, surface.table.shape, strict=True):
        hats = np.maximum(1 - np.abs(own - np.arange(1, size + 1)[:, None]), 0)
        assert_allclose(hats @ (weights * parts[0]), 0, atol=1e-9)


def test_a_pair_term_predicts_explains_and_is_saved(frame, tmp_path):
    model = nostra.OptimalScalingRegressor().fit(frame, np.sin(np.arange(400)))
    additive, names = model.predict(frame), ["smooth", "label"]
    surface = random_surface(names)
    joint = Joint.of(surface, read_table(frame[names]).columns, None)
    pair = FittedTerm((0, 2), [Interaction.of(names, surface, joint.counts)], np.array([0.5]))
    model.model_ = replace(model.model_, terms=[*model.model_.terms, pair])
    nostra.save(model, tmp_path / "model.json")
    for own in model, nostra.load(tmp_path / "model.json"):
        terms, interaction = own.predict_terms(frame), own.interactions_["smooth", "label"]
        assert_allclose(own.predict(frame), additive + terms["smooth:label"])
        assert_allclose(interaction(frame.smooth, frame.label), terms["smooth:label"])
        assert_allclose(own.interactions_[2, 0](frame.label, frame.smooth), terms["smooth:label"])
        assert list(own.get_feature_names_out()) == list(own.summary().terms.index) == list(terms)
        assert list(own.transformations_) == list(frame)
        assert interaction(0.3, "unseen") == 0
        table = interaction.table()
        assert_allclose(table["count"].sum(), 400)
        assert_allclose(table.loc[(1.0, "b"), "quantification"], interaction(1.0, "b"))
        assert_allclose(table.loc[("(missing)", "c"), "quantification"], interaction(np.nan, "c"))
    with pytest.raises(KeyError, match="not among the model's pairs"):
        model.interactions_["smooth", "stepped"]
