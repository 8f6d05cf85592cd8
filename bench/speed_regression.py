"""Regression workloads, each beside its fastest peers."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import scipy.optimize
from scipy.interpolate import BSpline
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingRegressor, HistGradientBoostingRegressor
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import Lasso, LassoCV, LinearRegression, Ridge
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, scale

import nostra
from nostra import OptimalScalingRegressor as Regressor
from workloads import RPeer, Workload, boston, categorical, group, tall

TABLE_4 = [
    "mon[2,1](50)",
    "mon[1,1](25), [2,2](25)",
    "nom[2,2](50)",
    "lin, nom[2,2](25)",
    "nom(3)(3)(3)[2,2]",
    "mon[2,1](1)",
    "mon[2,1](1)(1)(1)(1)",
]


def splines() -> object:
    """The same basis as `Spline()`."""
    return make_pipeline(
        SplineTransformer(n_knots=4, degree=2, knots="quantile", include_bias=False), Ridge(1e-6)
    )


def fit(model: object, *data: object) -> partial:
    return partial(model.fit, *data)


@group
def categories() -> Iterator[Workload]:
    from glum import GeneralizedLinearRegressor

    X, y = tall(1_000_000)
    frame = categorical(X)
    codes = np.column_stack([frame[name].cat.codes for name in frame]).astype(np.int64)
    glum = {"glum": fit(GeneralizedLinearRegressor(alpha=1e-8, l1_ratio=0), frame, y)}
    bam = {"mgcv": RPeer("mgcv", "bam_factors", np.c_[codes, y])}
    yield Workload("1,000,000 x 20 categories, nominal", fit(Regressor(), frame, y), glum | bam)
    yield Workload(
        "the same, ordinal",
        fit(Regressor("ordinal"), frame.apply(lambda c: c.cat.as_ordered()), y),
        glum,
    )
    yield Workload("the same, an integer array", fit(Regressor(), codes, y), glum)
    text = categorical(X, list("abcdefg")).astype(str)
    peer = {
        "to categoricals + glum": lambda: GeneralizedLinearRegressor(alpha=1e-8, l1_ratio=0).fit(
            text.astype("category"), y
        )
    }
    yield Workload("the same, pandas strings", fit(Regressor(), text, y), peer)
    yield Workload("the same, Polars strings", fit(Regressor(), pl.from_pandas(text), y), peer)


@group
def continuous() -> Iterator[Workload]:
    X, y = tall(1_000_000)
    peer = {"scikit-learn splines": fit(splines(), X, y)}
    bam = {"mgcv": RPeer("mgcv", "bam_splines", np.c_[X, y])}
    yield Workload(
        "1,000,000 x 20, splines",
        fit(Regressor(), X, y),
        peer | bam | {"one thread": fit(Regressor(n_jobs=1), X, y)},
    )
    by_column = np.asfortranarray(X)
    yield Workload(
        "the same, column-major",
        fit(Regressor(), by_column, y),
        {"scikit-learn splines": fit(splines(), by_column, y)},
    )
    signs = np.sign(Regressor("monotone").fit(X, y).coef_).astype(int)
    trees = HistGradientBoostingRegressor(monotonic_cst=signs, interaction_cst="no_interactions")
    yield Workload(
        "the same, monotone",
        fit(Regressor("monotone"), X, y),
        {"histogram boosting": fit(trees, X, y)},
    )
    ours, theirs = Regressor().fit(X[:9999], y[:9999]), splines().fit(X[:9999], y[:9999])
    for name, rows in [("1,000,000 rows", X), ("one row", X[:1])]:
        yield Workload(
            f"predict {name}",
            partial(ours.predict, rows),
            {"scikit-learn splines": partial(theirs.predict, rows)},
        )


@group
def small() -> Iterator[Workload]:
    from pygam import LinearGAM, s
    from pygam.terms import TermList

    X, y = boston()
    model = Regressor(nostra.MonotoneSpline(2, 1))
    kinds = ["monotonic_inc" if w > 0 else "monotonic_dec" for w in model.fit(X, y).coef_]
    terms = TermList(
        *(s(j, n_splines=4, spline_order=2, constraints=kind) for j, kind in enumerate(kinds))
    )
    peers = {
        "pyGAM": lambda: LinearGAM(terms).fit(X, y),
        "acepack": RPeer("acepack", "ace", np.c_[X, y]),
        "Gifi": RPeer("Gifi", "morals", np.c_[X, y]),
        "one thread": fit(clone(model).set_params(n_jobs=1), X, y),
    }
    yield Workload("Boston, monotone splines", fit(model, X, y), peers)
    values, target = X.to_numpy(), y.to_numpy()

    def refit(count: int) -> None:
        for train, test in ShuffleSplit(count, test_size=0.1, random_state=0).split(values):
            splines().fit(values[train], target[train]).predict(values[test])

    yield Workload(
        "Table 4: 7 models x 150 splits",
        partial(nostra.compare, X, y, TABLE_4),
        {"1,050 scikit-learn fits": partial(refit, 1050)},
    )
    yield Workload(
        "Boston, 1,000 bootstrap resamples",
        partial(nostra.bootstrap, Regressor(), X, y),
        {"1,000 scikit-learn fits": partial(refit, 1000)},
    )
    yield Workload(
        "Boston, bagging",
        fit(nostra.BaggedScalingRegressor(), X, y),
        {"scikit-learn": fit(BaggingRegressor(splines(), 100), values, target)},
    )
    yield Workload("Boston, permutation tests", partial(nostra.term_tests, model, X, y))
    yield Workload(
        "Boston, monotone lasso, 10 folds", fit(nostra.OptimalScalingRegressorCV("monotone"), X, y)
    )
    path = Path(tempfile.mkdtemp()) / "model.json"
    yield Workload("save and load", lambda: (nostra.save(model, path), nostra.load(path)))
    run = partial(subprocess.run, check=True)
    imports = ["import nostra; nostra.COSA", "import pandas, sklearn.linear_model"]
    ours, theirs = (partial(run, [sys.executable, "-c", line]) for line in imports)
    yield Workload("import and first use", ours, {"scikit-learn and pandas": theirs})


@group
def penalties() -> Iterator[Workload]:
    for shape in [(500, 13), (10_000, 100), (100_000, 20), (1000, 500), (100, 5000)]:
        X, y = map(scale, tall(*shape))
        ours, peer = (
            nostra.OptimalScalingRegressorCV("numeric", cv=KFold(10)),
            LassoCV(cv=KFold(10), n_jobs=2),
        )
        yield Workload(
            f"lasso, 100 alphas x 10 folds, {shape[0]:,} x {shape[1]:,}",
            fit(ours, X, y),
            {"LassoCV": fit(peer, X, y)},
        )
    yield Workload(
        "one lasso, 100 x 5,000",
        fit(Regressor("numeric", alpha=0.05), X, y),
        {"Lasso": fit(Lasso(0.05, tol=1e-8, max_iter=10**5), X, y)},
    )
    yield Workload(
        "spline lasso, 100 alphas x 10 folds, 100 x 5,000",
        fit(nostra.OptimalScalingRegressorCV(), X, y),
    )


@group
def other_fits() -> Iterator[Workload]:
    X, y = tall(5000, 1000)
    yield Workload(
        "5,000 x 1,000, numeric",
        fit(Regressor("numeric"), X, y),
        {"LinearRegression": fit(LinearRegression(), X, y)},
    )
    X, y = tall(2000, 205)
    yield Workload("2,000 x 205 monotone, most of them idle", fit(Regressor("monotone"), X, y))
    X, y = tall(100_000, 5)
    yield Workload(
        "an ordinal with 100,000 values",
        fit(Regressor("ordinal"), X[:, :1], y),
        {"IsotonicRegression": fit(IsotonicRegression(), X[:, 0], y)},
    )
    yield Workload("five of them", fit(Regressor("ordinal"), X, y))
    for n_rows in [500, 200_000]:
        X, y = tall(n_rows)
        classes = pd.qcut(y + X[:, 0] ** 2, 5, labels=False)
        peer = make_pipeline(splines()[0], LinearDiscriminantAnalysis(solver="lsqr"))
        yield Workload(
            f"classifier, {n_rows:,} x 20, 5 classes",
            fit(nostra.OptimalScalingClassifier(), X, classes),
            {"splines + LDA": fit(peer, X, classes)},
        )
    yield Workload(
        "chosen components, 200,000 x 20", fit(nostra.AdditiveComponentsRegressorCV(), X, y)
    )


@group
def building_blocks() -> Iterator[Workload]:
    random = np.random.default_rng(0)
    for n in [100, 1_000_000]:
        y, x = np.linspace(0, 3, n) + random.standard_normal(n), random.standard_normal(n)

        def bsplines(x: np.ndarray = x) -> np.ndarray:
            return BSpline.design_matrix(x, np.quantile(x, [0, 0, 0, 1 / 3, 2 / 3, 1, 1, 1]), 2)

        yield Workload(
            f"isotonic, {n:,}",
            partial(nostra.isotonic, y),
            {"SciPy": partial(scipy.optimize.isotonic_regression, y)},
        )
        yield Workload(
            f"ispline_basis, {n:,}", partial(nostra.ispline_basis, x), {"SciPy": bsplines}
        )
    for shape in [(30, 8), (500, 100), (20_000, 50), (400, 800)]:
        A, b = random.standard_normal(shape), random.standard_normal(shape[0])
        yield Workload(
            f"nnls, {shape[0]:,} x {shape[1]}",
            partial(nostra.nnls, A, b),
            {"SciPy": partial(scipy.optimize.nnls, A, b)},
        )


@group
def growth() -> Iterator[Workload]:
    """Each job beside the same job at a tenth of the size."""
    large, tenth = tall(2_000_000), tall(200_000)
    yield Workload(
        "2,000,000 rows",
        fit(Regressor(), *large),
        {"a tenth of the rows": fit(Regressor(), *tenth)},
    )
    large, tenth = tall(200, 10_000), tall(200, 1000)
    model = Regressor(alpha=0.1)
    yield Workload(
        "10,000 penalised predictors", fit(model, *large), {"a tenth of them": fit(model, *tenth)}
    )
    X, y = tall(1_000_000, 4)
    model, share = Regressor({0: "nominal"}), np.random.default_rng(0).random(len(y))
    large, tenth = (np.c_[(share * count).astype(int), X] for count in (100_000, 10_000))
    yield Workload(
        "1,000,000 rows, 100,000 categories",
        fit(model, large, y),
        {"a tenth of the categories": fit(model, tenth, y)},
    )
