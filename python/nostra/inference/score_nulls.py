"""New residuals for a likelihood's rows, as they would vary if the fitted model were true.

A residual here is a row's gradient times its weight. Changing signs at random would do for any
variance, but fails on rare categories of skewed outcomes, whose residuals mostly share a sign. So
classes are drawn from their fitted probabilities, and amounts take another row's residual. Each is
scaled to the variance that rows of its mean and weight are seen to have. Only groups change signs.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nostra.design.rows import Block
from nostra.objectives.families import Observations
from nostra.objectives.likelihood import LikelihoodSolution

# Draws are arrays of parameters by rows by draws.
Draw = Callable[[np.random.Generator, int], np.ndarray]

_POOL = 100  # rows of like mean, which exchange their residuals


class GradientSampler(NamedTuple):
    observed: np.ndarray  # parameters by rows
    draw: Draw
    expected: Observations  # whose Hessian does not depend on the residuals
    noise: float  # the residuals' variance over that Hessian


def gradient_sampler(fit: LikelihoodSolution, block: Block) -> GradientSampler:
    seen, scores = fit.outcome.observe(block, block.weights), fit.scorer.scores(block)
    weights = np.ones(len(scores)) if seen.weights is None else seen.weights
    copies = np.ones(len(scores)) if seen.copies is None else seen.copies
    gradients = fit.scorer.derivatives(seen.y, scores)[1].T
    observed, shares = gradients * weights, weights / copies  # a copy's weight
    df = fit.attributes["df_"].sum() / scores.shape[1] + 1
    squares = (gradients**2).sum(axis=0)

    if fit.outcome.has_dispersion:
        seen = seen._replace(y=fit.link.predict(fit.outcome.center + fit.unit * scores))
        curvature = fit.scorer.derivatives(seen.y, scores, with_hessian=True)[2][:, 0]
        squares /= _left_by_fit(curvature, shares, copies, df)
        # Rows that vary more than the family says get less weight, or a few would decide the test.
        excess = _dispersions(squares / curvature, copies, scores[:, 0])
        variances = curvature * excess
        variances *= _dispersions(squares / variances, copies, np.log(shares))
        observed, weights, shares = observed / excess, weights / excess, shares / excess
        seen = seen._replace(weights=weights)
        draw = _other_residuals(gradients[0], variances, scores[:, 0], shares, copies)
    else:
        classes = range(len(fit.link.classes))
        each = [fit.scorer.derivatives(np.full(len(scores), k), scores) for k in classes]
        chances = np.exp(-np.array([loss for loss, _, _ in each]))
        by_class = np.array([own.T for _, own, _ in each])
        variances = curvature = np.einsum("ki,kpi->i", chances, by_class**2)
        if np.ptp(shares) > 0:  # the weights may tell of the class
            squares /= _left_by_fit(curvature, shares, copies, df)
            variances = curvature * _dispersions(
                squares / curvature, copies * curvature, np.log(shares)
            )
        draw = _other_classes(chances, by_class * (shares * np.sqrt(variances / curvature)), copies)

    if (groups := block.dataset.groups) is not None:
        draw = _other_signs(observed, groups.codes)
    noise = (shares * weights) @ variances / (weights @ curvature)
    return GradientSampler(observed, draw, seen, float(noise))


def _left_by_fit(
    curvature: np.ndarray, shares: np.ndarray, copies: np.ndarray, df: float
) -> np.ndarray:
    """About the share of each row's variance that its residual keeps: a heavy row pulls the fit."""
    total = (copies * shares) @ curvature
    noise = (copies * shares**2) @ curvature / total
    return np.maximum(1 - df * curvature / total * (2 * shares - noise), 0.3)


def _dispersions(ratios: np.ndarray, weights: np.ndarray, cause: np.ndarray) -> np.ndarray:
    """A smooth fit to these squared residuals: its log is quadratic in the cause."""
    columns = [np.ones(len(ratios))]
    cause = cause.clip(*np.quantile(cause, [0.01, 0.99]))
    if np.ptp(cause) > 1e-9:
        centred = (cause - cause.mean()) / cause.std()
        columns += [centred, (centred**2 - 1) / 2]
    matrix, mean = np.column_stack(columns), np.average(ratios, weights=weights)
    if not mean > 0:
        return np.full(len(ratios), np.finfo(float).eps)
    # Newton's steps for a log-linear mean. Slopes are shrunk, as if by ten rows without any.
    weights, c = weights / weights.mean(), np.zeros(len(columns))
    ridge = 10.0 * (np.arange(len(c)) > 0)
    for _ in range(12):
        fitted = np.exp(matrix @ c)
        slope = matrix.T @ (weights * (ratios / mean - fitted)) - ridge * c
        c += np.linalg.solve((matrix.T * weights * fitted) @ matrix + np.diag(ridge), slope).clip(
            -1, 1
        )
    return mean * np.exp(matrix @ c)


def _other_residuals(
    gradients: np.ndarray,
    variances: np.ndarray,
    scores: np.ndarray,
    shares: np.ndarray,
    copies: np.ndarray,
) -> Draw:
    """The skewness of a count depends on its mean, so rows of like mean are permuted."""
    order, spreads = np.argsort(scores, kind="stable"), shares * np.sqrt(copies * variances)
    pools = np.array_split((gradients / np.sqrt(variances))[order], max(len(order) // _POOL, 1))
    pools = [pool - pool.mean() for pool in pools]
    spreads /= np.concatenate(pools).std() or 1

    def draw(random: np.random.Generator, count: int) -> np.ndarray:
        if copies.max() > 1:  # a sum of many copies' residuals is normal
            residuals = np.concatenate(pools).std() * random.standard_normal((len(order), count))
        else:
            residuals = np.empty((len(order), count))
            tiles = (np.repeat(pool[:, None], count, axis=1) for pool in pools)
            residuals[order] = np.vstack([random.permuted(tile, axis=0) for tile in tiles])
        return (spreads[:, None] * residuals)[None]

    return draw


def _other_classes(chances: np.ndarray, residuals: np.ndarray, copies: np.ndarray) -> Draw:
    """`residuals` are classes by parameters by rows: those of one copy, were it of that class."""
    bounds, rows = chances.cumsum(axis=0)[:-1, :, None], np.arange(len(copies))[:, None]

    def draw(random: np.random.Generator, count: int) -> np.ndarray:
        if copies.max() > 1:
            shares = (chances / chances.sum(axis=0)).T
            counts = random.multinomial(copies.astype(np.int64), shares, (count, len(copies)))
            return np.einsum("dik,kpi->pid", counts, residuals)
        classes = (random.random((len(copies), count)) > bounds).sum(axis=0)
        return residuals.transpose(1, 0, 2)[:, classes, rows]

    return draw


def _other_signs(residuals: np.ndarray, groups: np.ndarray) -> Draw:
    def draw(random: np.random.Generator, count: int) -> np.ndarray:
        return residuals[:, :, None] * random.choice([-1.0, 1.0], (groups.max() + 1, count))[groups]

    return draw
