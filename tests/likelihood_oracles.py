"""The likelihoods in plain NumPy, and their maxima by brute force."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, softmax, xlogy

from nostra import OptimalScalingGLM, OptimalScalingLogit, Tweedie

AMOUNTS = {"poisson": "poisson", "gamma": "gamma", "tweedie": Tweedie(1.5), "gaussian": "gaussian"}
FAMILIES = ["binomial", "multinomial", "cumulative", *AMOUNTS]


def estimator(name, levels="auto", **settings):
    if name in AMOUNTS:
        return OptimalScalingGLM(levels, AMOUNTS[name], **settings)
    return OptimalScalingLogit(levels, "ordinal" if name == "cumulative" else "nominal", **settings)


def predictions(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


def draw(name, score, random):
    """A response of this family: three nominal classes, four ordered ones, and so on."""
    if name == "binomial":
        return (random.random(len(score)) < expit(score)).astype(int)
    if name == "multinomial":
        return random.multinomial(1, softmax(np.outer(score, [0, 1, -0.5]), axis=1)).argmax(axis=1)
    if name == "cumulative":
        return np.digitize(score + random.logistic(size=len(score)), [-1, 0, 1.5])
    if name == "gaussian":
        return 20 + 5 * (score + random.normal(size=len(score)))
    if name == "gamma":
        return random.gamma(2, np.exp(score) / 2)
    if name == "poisson":
        return random.poisson(np.exp(score))
    return random.gamma(random.poisson(np.exp(score / 2)), np.exp(score / 2))


def half_deviances(name, y, scores, thresholds):
    """Each row's loss. `scores` has a column per output, and `thresholds` follow a first of 0."""
    score, rows = scores[:, 0], np.arange(len(y))
    if name in ("binomial", "multinomial"):
        return -log_softmax(np.pad(scores, [(0, 0), (1, 0)]), axis=1)[rows, y]
    if name == "cumulative":
        below = expit(np.concatenate([[-np.inf, 0], thresholds, [np.inf]]) - scores)
        return -np.log(np.diff(below)[rows, y])
    if name == "gaussian":
        return (y - score) ** 2 / 2
    mean = np.exp(score)
    if name == "poisson":
        return xlogy(y, y / mean) - y + mean
    if name == "gamma":
        return y / mean - 1 - np.log(y / mean)
    return 2 * (np.sqrt(y) - np.sqrt(mean)) ** 2 / np.sqrt(mean)  # Tweedie's, at power 1.5


def least_monotone_deviance(name, codes, y, directions=None):
    """Over every pattern of directions, for ordinal predictors that are coded from 0 up."""
    outputs, n_thresholds = 1 + (name == "multinomial"), 2 * (name == "cumulative")
    steps = [column[:, None] > np.arange(column.max()) for column in codes.T]
    matrix = np.column_stack([np.ones(len(y)), *steps])

    def deviance(parameters):
        scores = matrix @ parameters[n_thresholds:].reshape(outputs, -1).T
        return 2 * half_deviances(name, y, scores, parameters[:n_thresholds].cumsum()).mean()

    least, sides = np.inf, {1: (0, 10), -1: (-10, 0)}
    for pattern in [directions] if directions else product([1, -1], repeat=outputs * len(steps)):
        bounds, signs = [(0.01, 10)] * n_thresholds, iter(pattern)
        for _ in range(outputs):
            bounds.append((None, None))
            for own in steps:
                bounds += [sides[next(signs)]] * own.shape[1]
        start = np.append(np.ones(n_thresholds), np.zeros(len(bounds) - n_thresholds))
        found = minimize(deviance, start, method="SLSQP", bounds=bounds, tol=1e-14)
        least = min(least, found.fun * len(y))
    return least


def mixed_table(name, n=300, seed=0):
    """Two numbers, one of them idle, a nominal column with missing values, and an ordered one."""
    random = np.random.default_rng(seed)
    regions, grades = random.integers(4, size=n), random.integers(4, size=n)
    X = pd.DataFrame(
        {
            "age": random.uniform(20, 70, n),
            "idle": random.normal(size=n),
            "region": np.array(["east", "north", "west", None])[regions],
            "grade": pd.Categorical.from_codes(grades, list("DCBA"), ordered=True),
        }
    )
    score = np.sin(X["age"].to_numpy() / 10) + 0.8 * (regions == 2) + 0.4 * (grades - 1.5)
    return X, draw(name, score, random)
