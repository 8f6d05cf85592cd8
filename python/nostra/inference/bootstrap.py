"""Standard errors, intervals, bands and the .632 error, by the bootstrap."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nostra.data.messages import warn
from nostra.design.dataset import roles_of
from nostra.fitting.estimator import RecipeEstimator, require_recipe
from nostra.fitting.grids import Grids, term_band
from nostra.fitting.recipe import warn_unconverged
from nostra.fitting.resampling import Bootstrap, Draw, OutOfBag, map_seeded
from nostra.inference.components import ComponentsBootstrap, bootstrap_components
from nostra.inference.intervals import weight_intervals
from nostra.model.additive import AdditiveModel, FittedTerm
from nostra.model.transformation import ByColumn
from nostra.multivariate.estimators import HomogeneityEstimator
from nostra.runtime.parameters import check_integer, check_number
from nostra.runtime.threads import threads


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult:
    """What `bootstrap` found.

    Attributes
    ----------
    weights : Series
        Of the fit to all the rows. With several dimensions, the length of each predictor's weights.
    lower, upper : Series
        The weights' intervals.
    resampled_weights : DataFrame
        A row per resample.
    bands : mapping
        Per predictor, a table of its transformation (`estimate`), with the `lower` and `upper`
        percentiles and the `sd` of its term over the resamples, divided by its weight.
    error_training, error_out_of_bag : float
        Mean squared errors: in y's units, unless y is transformed or is a class. A logit has the
        mean log loss instead, and a generalised linear model the mean deviance.
    """

    weights: pd.Series
    lower: pd.Series
    upper: pd.Series
    resampled_weights: pd.DataFrame
    bands: ByColumn[pd.DataFrame]
    error_training: float
    error_out_of_bag: float
    confidence: float

    @property
    def standard_errors(self) -> pd.Series:
        """Of the weights. Do not test a term by weight over error: use `term_tests`."""
        return self.resampled_weights.std().rename("standard_error")

    @property
    def error_632(self) -> float:
        """Efron's .632 estimate of the error on new rows."""
        return 0.368 * self.error_training + 0.632 * self.error_out_of_bag

    def table(self) -> pd.DataFrame:
        """Each weight with its standard error and interval."""
        columns = {
            "weight": self.weights,
            "standard_error": self.standard_errors,
            "lower": self.lower,
            "upper": self.upper,
        }
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        count = len(self.resampled_weights)
        return f"{count} resamples; .632 error {self.error_632:.4g}\n{self.table().round(3)}"


class _Resample(NamedTuple):
    draw: Draw
    row_losses: np.ndarray
    terms: np.ndarray  # outputs by grid points
    sizes: np.ndarray  # the terms' standard deviations
    unit: float
    converged: bool


def bootstrap(
    model: RecipeEstimator | HomogeneityEstimator,
    X: Any,
    y: Any = None,
    n_resamples: int = 1000,
    *,
    confidence: float = 0.95,
    groups: Any = None,
    strata: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> BootstrapResult | ComponentsBootstrap:
    """Refit a model, transformations and directions included, on rows drawn with replacement.

    Parameters
    ----------
    model : estimator
        Its settings are used and, if it is fitted, only its columns of X. Levels and interior knots
        stay as on all the rows.
    y : array
        Not for `OptimalScalingPCA` and `MultipleCorrespondence`, which give `ComponentsBootstrap`.
    confidence : float
        The coverage of the intervals and pointwise bands.
    groups : array, optional
        Draw whole groups, such as subjects with several rows, or a survey's sampling units.
    strata : array, optional
        Draw within each stratum of a survey, after Rao and Wu.
    sample_weight, exposure : array, optional
        As in `fit`. A model that was fitted with them needs them here too.
    """
    check_integer("n_resamples", n_resamples, 2)
    check_number("confidence", confidence, 0, 1, above=True)
    if isinstance(model, HomogeneityEstimator):
        model.refuse_response(y=y, exposure=exposure)
        with threads(n_jobs):
            source = model.read_again(X, {}, sample_weight, groups, strata)
            return bootstrap_components(model, source, n_resamples, confidence, random_state)
    recipe = require_recipe(model, "bootstrap").recipe()
    quicker = recipe.for_resampling()
    with threads(n_jobs):
        rows = model.encode_again(
            X, roles_of(y, exposure), sample_weight=sample_weight, groups=groups, strata=strata
        )
        whole, sampler = recipe.solve(rows), Bootstrap(rows.dataset)
        fitted = whole.model()
        whole.warn()
        _warn_if_too_few_rows(whole.free_df() + 1, rows.design.n_samples)
        functions = [term.transformations[0] for term in fitted.terms]
        grids = Grids(rows.design, functions, n_resamples * fitted.n_outputs)
        shapes = _shapes(fitted)
        anchor = shapes * grids.repeat(fitted.sizes) * grids.shares()

        def refit(random: np.random.Generator) -> _Resample:
            draw = sampler.draw(random)
            solution = quicker.solve(rows.reweighted(draw.weights))
            terms = grids.values(solution.curves).T
            if solution.has_free_axes:  # Procrustes' rotation, towards the fit to all the rows
                left, _, right = np.linalg.svd(anchor @ terms.T)
                terms = left @ right @ terms
            sizes = np.sqrt((solution.spreads() ** 2).sum(axis=1))
            if whole.further or solution.further:
                terms, sizes = _like_terms_of(fitted, solution.model(), grids)
            losses = solution.row_losses(rows.block)
            return _Resample(draw, losses, terms, sizes, solution.unit, solution.converged)

        out_of_bag, terms, sizes, converged = OutOfBag(rows.dataset), [], [], whole.converged
        units = []
        for resample in map_seeded(refit, n_resamples, random_state, "Resamples"):
            out_of_bag.add(resample.draw, resample.row_losses)
            terms.append(resample.terms)
            sizes.append(resample.sizes)
            units.append(resample.unit / whole.unit)
            converged &= resample.converged
        error = float(np.average(whole.row_losses(rows.block), weights=rows.weights))
    if not converged:
        warn_unconverged("A resample")

    level = sampler.percentile_level(confidence, whole.free_df() + 1)
    names, resampled = fitted.term_header.names, np.array(terms)
    has_sign = np.array([fitted.n_outputs == 1 and _has_sign(term) for term in fitted.terms])
    spread = weight_intervals(
        grids, fitted.sizes, shapes, has_sign, resampled, np.array(sizes), level
    )
    by_term = zip(
        fitted.terms, grids.split(resampled * np.array(units)[:, None, None]), strict=True
    )
    return BootstrapResult(
        pd.Series(fitted.sizes, index=names, name="weight"),
        pd.Series(spread.lower, index=names, name="lower"),
        pd.Series(spread.upper, index=names, name="upper"),
        pd.DataFrame(spread.resampled, columns=names),
        ByColumn(fitted.term_header, [term_band(fitted, *pair, level) for pair in by_term]),
        error,
        out_of_bag.mean(out_of_bag.averages()),
        confidence,
    )


def _warn_if_too_few_rows(n_parameters: int, n_samples: float) -> None:
    if 2 * n_parameters > n_samples:
        warn(
            f"A resample holds about {0.632 * n_samples:,.0f} distinct rows, which can barely "
            f"determine {n_parameters:,} free parameters, so the errors will be huge. Use fewer "
            "predictors, simpler levels or a penalty."
        )


def _has_sign(term: FittedTerm) -> bool:
    """Whether a weight can be negative: the predictor has an order, or only two categories."""
    is_ordered = term.level is None or term.level.needs_order
    return is_ordered or len(term.transformations[0].marginal.points) == 2


def _like_terms_of(
    fitted: AdditiveModel, resampled: AdditiveModel, grids: Grids
) -> tuple[np.ndarray, np.ndarray]:
    """The values and sizes of the fitted model's terms, in a resample that chose its own pairs.

    A pair that it left out counts as 0.
    """
    found = {term.columns: term for term in resampled.terms}
    shared = {j: found[own.columns] for j, own in enumerate(fitted.terms) if own.columns in found}
    values = [
        grids.values_of(
            (j, curve.scaled(term.weights[output]))
            for j, term in shared.items()
            for curve in term.transformation(output).curves
        )
        for output in range(fitted.n_outputs)
    ]
    sizes = np.zeros(len(fitted.terms))
    sizes[list(shared)] = [np.linalg.norm(term.weights) for term in shared.values()]
    return np.array(values), sizes


def _shapes(model: AdditiveModel) -> np.ndarray:
    """Outputs by grid points: each term over its size."""
    shapes = []
    for term, size in zip(model.terms, model.sizes, strict=True):
        values = np.array([own.on(own.full_grid()) for own in term.transformations])
        ratios = term.weights / size if size else np.ones(model.n_outputs)
        shapes.append(ratios[:, None] * values)
    return np.hstack(shapes)
