"""Logits and generalised linear models, each beside its fastest peer."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from nostra import OptimalScalingGLM as GLM
from nostra import OptimalScalingLogit as Logit
from speed_regression import fit, splines
from workloads import Workload, categorical, group, tall


def outcomes(n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Predictors, two classes, counts, and the counts' exposure."""
    (X, y), random = tall(n_rows), np.random.default_rng(1)
    score, exposure = y / y.std(), random.uniform(0.1, 1, n_rows)
    classes = (random.random(n_rows) < expit(1.5 * score - 0.5)).astype(int)
    return X, classes, random.poisson(exposure * np.exp(0.5 * score)), exposure


@group
def likelihoods() -> Iterator[Workload]:
    from glum import GeneralizedLinearRegressor

    def glum(family: str) -> object:
        return GeneralizedLinearRegressor(family=family, alpha=1e-8, l1_ratio=0)

    X, classes, counts, exposure = outcomes(1_000_000)
    frame = categorical(X)
    peer = {"glum": fit(glum("binomial"), frame, classes)}
    yield Workload("logistic, 1,000,000 x 20 categories", fit(Logit(), frame, classes), peer)
    ordered = frame.apply(lambda column: column.cat.as_ordered())
    yield Workload("the same, ordinal", fit(Logit(), ordered, classes), peer)
    yield Workload(
        "Poisson with exposure, 1,000,000 x 20 categories",
        fit(GLM(), frame, counts, None, exposure),
        {"glum": fit(glum("poisson"), frame, counts, None, np.log(exposure))},
    )
    peer = make_pipeline(splines()[0], LogisticRegression(max_iter=1000))
    yield Workload(
        "logistic, 1,000,000 x 20 splines",
        fit(Logit(), X, classes),
        {"scikit-learn splines": fit(peer, X, classes)},
    )
