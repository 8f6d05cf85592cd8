"""Prediction intervals and bands from the folds, on data whose noise is known."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import nostra
from nostra import AdditiveComponentsClassifierCV, AdditiveComponentsRegressorCV


def sample(n, seed):
    """The noise depends on a number and on a label, neither of which moves the mean."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.uniform(-2, 2, (n, 3)), columns=["a", "b", "noisy"])
    X["lab"] = random.choice(["good", "poor"], n)
    spread = (0.3 * np.exp(X.noisy / 2) * np.where(X.lab == "poor", 2, 1)).to_numpy()
    return X, (np.sin(X.a) + X.b).to_numpy() + spread * random.normal(size=n), spread


def covered(limits, y):
    return (limits[:, 0] <= y) & (y <= limits[:, 1])


NEW, NEW_Y, NEW_SPREAD = sample(10_000, 1)


@pytest.fixture(scope="module")
def model():
    return AdditiveComponentsRegressorCV().fit(*sample(3000, 0)[:2])


@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.98])
def test_intervals_cover_and_follow_the_noise(model, confidence):
    limits = model.predict_interval(NEW, confidence)
    assert_allclose(covered(limits, NEW_Y).mean(), confidence, atol=0.025)
    ratios = np.diff(limits)[:, 0] / (2 * norm.ppf(0.5 + confidence / 2) * NEW_SPREAD)
    assert_allclose(np.quantile(ratios, [0.1, 0.9]), 1, atol=0.2)


def test_intervals_and_bands_are_saved(model, tmp_path):
    nostra.save(model, tmp_path / "model.json")
    loaded = nostra.load(tmp_path / "model.json")
    assert_allclose(loaded.predict_interval(NEW), model.predict_interval(NEW))
    pd.testing.assert_frame_equal(loaded.bands_["a"], model.bands_["a"])


@pytest.mark.parametrize(
    "settings", [{"interactions": "auto"}, {"response": nostra.MonotoneSpline()}]
)
def test_intervals_with_pairs_or_a_transformed_response(settings):
    X, y, _ = sample(2000, 2)
    y, new_y = y + X.a * X.b, NEW_Y + NEW.a * NEW.b
    if "response" in settings:
        y, new_y = np.exp(y / 2), np.exp(new_y / 2)
    limits = AdditiveComponentsRegressorCV(**settings).fit(X, y).predict_interval(NEW)
    assert_allclose(covered(limits, new_y).mean(), 0.9, atol=0.025)


def test_frequencies_count_as_copies():
    X, y, _ = sample(20_000, 3)
    cells = X.round().assign(y=y.round(1)).value_counts().reset_index()
    model = AdditiveComponentsRegressorCV(weight_type="frequency")
    limits = model.fit(cells[X.columns], cells.y, cells["count"]).predict_interval(NEW.round())
    assert_allclose(covered(limits, NEW_Y.round(1)).mean(), 0.9, atol=0.02)


def test_intervals_describe_the_weighted_population():
    """Rows with large errors are sampled a quarter as often, and weigh four times as much."""
    X, y, spread = sample(5000, 3)
    is_far = np.abs(y - np.sin(X.a) - X.b).to_numpy() > spread
    kept = ~is_far | (np.arange(len(y)) % 4 == 0)
    model = AdditiveComponentsRegressorCV()
    limits = model.fit(X[kept], y[kept], 1 + 3 * is_far[kept]).predict_interval(NEW)
    assert_allclose(covered(limits, NEW_Y).mean(), 0.9, atol=0.03)


@pytest.mark.parametrize("interactions", [0, [("a", "b")]])
@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_intervals_of_counts_and_amounts_follow_the_exposure(family, interactions):
    random = np.random.default_rng(4)
    exposure = random.uniform(0.2, 4, len(NEW))
    mean = exposure * np.exp(NEW.a / 2).to_numpy()
    y = random.poisson(mean) if family == "poisson" else mean * random.gamma(3, 1 / 3, len(NEW))
    model = AdditiveComponentsRegressorCV(family=family, interactions=interactions)
    limits = model.fit(NEW[:2000], y[:2000], exposure=exposure[:2000]).predict_interval(
        NEW, exposure=exposure
    )
    assert limits.min() >= 0
    assert_allclose(covered(limits, y).mean(), 0.9, atol=0.025)
    for part in exposure < 1, exposure > 3:
        assert_allclose(covered(limits, y)[part].mean(), 0.9, atol=0.05)


def test_dask_gives_the_same_intervals_from_a_sample_of_the_rows():
    dd = pytest.importorskip("dask.dataframe")
    from nostra import distributed

    X, y, _ = sample(12_000, 5)
    frame = X.round(1).assign(y=y).sort_values("lab", ignore_index=True)
    model = distributed.fit(AdditiveComponentsRegressorCV(), dd.from_pandas(frame, 3), "y")
    expected = AdditiveComponentsRegressorCV().fit(frame.drop(columns="y"), frame.y)
    assert_allclose(model.predict_interval(NEW), expected.predict_interval(NEW), atol=1e-4)
    assert_allclose(model.bands_["a"], expected.bands_["a"], atol=1e-4)


def test_intervals_that_cannot_be_had_are_refused():
    X, y, _ = sample(39, 6)
    model = AdditiveComponentsRegressorCV().fit(X, y)
    with pytest.raises(ValueError, match=r"too few for confidence=0.99. They support at most 0.9"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="confidence"):
        model.predict_interval(X, 90)
    labels = AdditiveComponentsRegressorCV(response="nominal").fit(X, X.lab)
    with pytest.raises(ValueError, match="predicts labels"):
        labels.predict_interval(X)


def test_the_band_of_a_category_has_its_textbook_standard_error():
    errors = []
    for random in map(np.random.default_rng, range(12)):
        X = pd.DataFrame({"group": np.arange(400) % 2 == 0})
        y = 3 * X.group + random.normal(size=400)
        model = AdditiveComponentsRegressorCV().fit(X, y)
        errors.append(model.bands_["group"]["sd"].iloc[0] * abs(model.coef_[0]) * y.std())
    assert_allclose(np.sqrt(np.mean(np.square(errors))), 1 / np.sqrt(400), rtol=0.25)


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
def test_the_bands_of_a_classifier_are_drawn(cuts):
    import matplotlib.pyplot as plt

    X, y, _ = sample(600, 7)
    model = AdditiveComponentsClassifierCV().fit(X, np.digitize(y, cuts))
    band = model.bands_["b"]
    assert ((band.lower <= band.estimate) & (band.estimate <= band.upper)).all()
    figure = nostra.plot.transformations(model, "b", bands=model.bands_, weighted=False)
    paths = [path for own in figure.axes[0].collections[:-1] for path in own.get_paths()]
    heights = np.concatenate([path.vertices for path in paths])
    assert_allclose(heights[:, 1].max(), band.upper.max())
    plt.close(figure)
