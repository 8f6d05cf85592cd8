"""Standard errors, bands and the .632 error, by the bootstrap."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nostra.data.suspects import warn
from nostra.regression.base import SolvedRegressor
from nostra.regression.levels import Nominal
from nostra.regression.resampling import (
    Band,
    Draw,
    Grids,
    OutOfBag,
    draw_bootstrap,
    for_resampling,
    map_seeded,
)
from nostra.regression.solution import build_model, warn_unconverged
from nostra.regression.source import TableProblem
from nostra.regression.transformation import ByColumn, Transformation
from nostra.runtime.parameters import check_integer, check_number
from nostra.runtime.threads import threads


@dataclass(frozen=True, eq=False, repr=False)
class BootstrapResult:
    """What `bootstrap` found.

    Attributes
    ----------
    weights : Series
        Of the fit to all the rows.
    resampled_weights : DataFrame
        A row per resample.
    bands : mapping
        Per predictor, a table of its transformation (`estimate`), with the `lower` and `upper`
        percentiles and the `sd` of its term over the resamples, divided by its weight.
    error_training, error_out_of_bag : float
        Mean squared errors: in y's units, unless y is transformed.
    """

    weights: pd.Series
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
        """Efron's .632 estimate of the mean squared error on new rows."""
        return 0.368 * self.error_training + 0.632 * self.error_out_of_bag

    def table(self) -> pd.DataFrame:
        """Each weight with its standard error and percentile interval."""
        tail = (1 - self.confidence) / 2
        columns = {
            "weight": self.weights,
            "standard_error": self.standard_errors,
            "lower": self.resampled_weights.quantile(tail),
            "upper": self.resampled_weights.quantile(1 - tail),
        }
        return pd.DataFrame(columns)

    def __repr__(self) -> str:
        count = len(self.resampled_weights)
        return f"{count} resamples; .632 error {self.error_632:.4g}\n{self.table().round(3)}"


class _Resample(NamedTuple):
    draw: Draw
    squared_errors: np.ndarray  # in every row
    terms: np.ndarray  # on the grids, in the unit of the fit to all the rows
    spreads: np.ndarray
    converged: bool


def bootstrap(
    model: SolvedRegressor,
    X: Any,
    y: Any,
    n_resamples: int = 1000,
    *,
    confidence: float = 0.95,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> BootstrapResult:
    """Refit a model, transformations and directions included, on rows drawn with replacement.

    Parameters
    ----------
    model : estimator
        Its settings are used and, if it is fitted, only its columns of X. Levels and interior knots
        stay as on all the rows.
    confidence : float
        The coverage of the intervals and pointwise bands.
    groups : array, optional
        Draw whole groups, such as subjects with several rows.
    """
    check_integer("n_resamples", n_resamples, 2)
    check_number("confidence", confidence, 0, 1, above=True)
    estimator = for_resampling(model, "bootstrap")
    with threads(n_jobs):
        source = model._read_again(X, y, sample_weight, groups)
        problem: TableProblem = model._prepare(source)
        whole = model._solve(problem)
        fitted = build_model(source.header, problem, whole)
        _warn_if_too_few_rows(whole.free_df() + 1, fitted.n_samples)
        grids = Grids(fitted.transformations, n_resamples)

        def refit(random: np.random.Generator) -> _Resample:
            draw = draw_bootstrap(source, random)
            solution = estimator._solve(problem.reweighted(draw.weights))
            unit = solution.unit
            errors = unit * problem.residuals(solution.sample, solution.total + solution.response)
            terms = grids.values(solution.user_curves(unit / whole.unit))
            return _Resample(draw, errors**2, terms, solution.spreads(), solution.converged)

        out_of_bag, terms, spreads, converged = OutOfBag(source), [], [], whole.converged
        for resample in map_seeded(refit, n_resamples, random_state, "Resamples"):
            out_of_bag.add(resample.draw, resample.squared_errors)
            terms.append(resample.terms)
            spreads.append(resample.spreads)
            converged &= resample.converged
    if not converged:
        warn_unconverged("A resample")

    names, resampled = source.header.names, np.array(terms)
    signs = np.column_stack(list(map(_signs, grids.split(resampled), fitted.transformations)))
    bands = grids.bands(resampled, fitted.weights, confidence)
    return BootstrapResult(
        pd.Series(fitted.weights, index=names, name="weight"),
        pd.DataFrame(signs * spreads, columns=names),
        ByColumn(source.header, list(map(Band.table, bands, fitted.transformations))),
        whole.losses[-1] * whole.unit**2,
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


def _signs(terms: np.ndarray, transformation: Transformation) -> np.ndarray:
    """A resampled weight is negative where its term runs against the model's transformation."""
    if isinstance(transformation.level, Nominal):
        return np.ones(len(terms))
    shape = transformation.on(transformation.grid())
    return np.where(terms[:, :-1] @ (shape - shape.mean()) < -1e-12, -1.0, 1.0)
