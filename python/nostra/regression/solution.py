"""What a solver returns, and how it becomes a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nostra._core import design as core
from nostra._core import solve
from nostra.data.columns import Labels, Numbers
from nostra.data.suspects import warn
from nostra.data.table import Header
from nostra.regression.calibration import calibration_curve
from nostra.regression.curves import Curve, curve_on
from nostra.regression.diagnostics import Collinearity, FittedComponent
from nostra.regression.levels import Level
from nostra.regression.model import AdditiveModel, Response, split_sum
from nostra.regression.plan import Plan, PlannedComponent
from nostra.regression.source import Problem
from nostra.regression.terms import CoreCurve, Term, core_curves
from nostra.regression.transformation import Marginal, Transformation


@dataclass(frozen=True, eq=False)
class Solution:
    """Coefficients over all the terms of a plan, on the scale of a response with variance 1."""

    plan: Plan
    sample: core.Sample
    response: np.ndarray  # with its sign reversed
    components: list[tuple[PlannedComponent, np.ndarray]]
    losses: list[float]
    converged: bool = True
    regularised: bool = False  # by a penalty, a learning rate or cross-validation
    attributes: dict[str, Any] = field(default_factory=dict)  # for the estimator

    @classmethod
    def of(
        cls, plan: Plan, sample: core.Sample, fit: solve.Fit, regularised: bool, **attributes: Any
    ) -> Self:
        components = list(zip(plan.components, fit.components, strict=True))
        attributes |= {"n_iter_": fit.sweeps, "optimum_proven_": fit.proven}
        return cls(
            plan,
            sample,
            fit.response,
            components,
            fit.losses,
            fit.converged,
            regularised,
            attributes,
        )

    def free_df(self) -> int:
        """The most degrees of freedom of any component that nothing holds back."""
        free = [] if self.regularised else [p for p in self.components if p[0].n_sweeps is None]
        return max(
            (sum(solve.degrees_of_freedom(self.sample, own.variables, c)) for own, c in free),
            default=0,
        )

    @property
    def total(self) -> np.ndarray:
        return sum((c for _, c in self.components[1:]), self.components[0][1])

    @property
    def unit(self) -> float:
        """The response's standard deviation if it is numeric, else 1."""
        return solve.response_unit(self.sample, self.plan.response.term, self.response)

    def predictor_curves(self) -> list[CoreCurve]:
        """The sum of the components, as a curve for each term of a predictor."""
        return core_curves(self.sample, range(self.plan.response.term), self.total)

    def user_curves(self, factor: float = 1.0) -> list[tuple[int, Curve]]:
        """The same on the user's values, times `factor`, each with its predictor's position."""
        terms = self.plan.terms[:-1]
        fitted = core_curves(self.sample, range(len(terms)), self.total * factor)
        return [
            (t.column, _user_curve(self.plan, t, own)) for t, own in zip(terms, fitted, strict=True)
        ]

    def response_curve(self) -> CoreCurve:
        return core_curves(self.sample, [self.plan.response.term], -self.response)[0]

    def spreads(self) -> np.ndarray:
        """The standard deviation of each predictor's sum over the components."""
        terms = self.plan.terms[:-1]
        if len(terms) == self.plan.n_predictors:
            return np.abs(
                solve.signed_weights(self.sample, self.components[0][0].variables, self.total)
            )
        members: list[list[int]] = [[] for _ in range(self.plan.n_predictors)]
        for k, term in enumerate(terms):
            members[term.column].append(k)
        total = self.total
        return np.sqrt([max(self.sample.covariances(own, total).sum(), 0.0) for own in members])


def warn_unconverged(what: str = "The fit") -> None:
    warn(
        f"{what} did not converge within max_iter sweeps. Raise max_iter or alpha, or drop "
        "predictors that nearly repeat others.",
        ConvergenceWarning,
    )


def warn_if_saturated(df: int, n_samples: float) -> None:
    if df + 1 >= n_samples:
        warn(
            f"The fit is saturated: it has {df + 1:,} free parameters for {n_samples:,.0f} rows, "
            "so it can fit anything and will predict badly. Use fewer predictors, simpler levels, "
            "or a penalty, which OptimalScalingRegressorCV chooses for you."
        )


def marginals_of(plan: Plan) -> list[Marginal]:
    by_column = zip(*(component.levels for component in plan.components), strict=True)
    return list(map(Marginal.of, plan.summaries, [*by_column, [plan.response_level]]))


def _user_curve(plan: Plan, term: Term, fitted: CoreCurve) -> Curve:
    """The curve on the user's values. Missing ones that are imputed take the mode's value."""
    curve = term.curve(fitted)
    if (mode := plan.encoder.modes.get(term.column)) is None:
        return curve
    is_label = plan.summaries[term.column].labels is not None
    column = Labels("", np.zeros(1, np.int8), [mode]) if is_label else Numbers("", np.array([mode]))
    return replace(curve, missing=float(curve_on(curve, column)[0]))


def transformations_of(
    plan: Plan,
    sample: core.Sample,
    component: PlannedComponent,
    c: np.ndarray,
    marginals: Sequence[Marginal],
) -> list[Transformation]:
    terms = [variable.term for variable in component.variables]
    return [
        Transformation(summary.name, level, [_user_curve(plan, plan.terms[k], fitted)], marginal)
        for summary, level, k, fitted, marginal in zip(
            plan.summaries,
            component.levels,
            terms,
            core_curves(sample, terms, c),
            marginals,
            strict=False,
        )
    ]


def build_model(header: Header, problem: Problem, solution: Solution) -> AdditiveModel:
    plan, sample = solution.plan, solution.sample
    marginals = marginals_of(plan)
    target, target_variance = -solution.response, 1.0
    components: list[FittedComponent] = []
    before: dict[tuple[int, ...], Collinearity] = {}

    def collinearity(terms: list[int], c: np.ndarray) -> Collinearity:
        if (factor := problem.factor(sample, terms, c)) is not None:
            return Collinearity.of_factor(factor)
        return Collinearity.of_correlations(sample.covariances(terms, c))

    for (planned, c), loss in zip(solution.components, solution.losses, strict=True):
        found = solve.describe(sample, planned.variables, c, target)
        terms = [variable.term for variable in planned.variables]
        if tuple(terms) not in before:
            before[tuple(terms)] = collinearity(terms, found.originals)
        original = before[tuple(terms)]
        is_unscaled = np.allclose(found.originals, found.transformations, rtol=1e-12, atol=0)
        components.append(
            FittedComponent(
                header,
                found.weights.copy(),
                transformations_of(plan, sample, planned, found.transformations, marginals),
                np.array(found.df),
                found.correlations.copy(),
                original,
                original if is_unscaled else collinearity(terms, found.transformations),
                target_variance,
                loss,
            )
        )
        target, target_variance = target - c, loss

    weights, transformations = components[0].coef_, components[0].transformations
    if len(components) > 1:
        weights, transformations = _sum_components(solution, transformations)
    response = _build_response(problem, solution, marginals[-1])
    r2 = 1 - solution.losses[-1]
    return AdditiveModel(header, weights, transformations, components, response, r2, plan.n_samples)


def _sum_components(
    solution: Solution, first: Sequence[Transformation]
) -> tuple[np.ndarray, list[Transformation]]:
    """One weight and transformation per predictor."""
    plan, spreads = solution.plan, solution.spreads()
    by_column: list[list[Curve]] = [[] for _ in range(plan.n_predictors)]
    for j, curve in solution.user_curves():
        by_column[j].append(curve)
    weights, transformations = zip(
        *map(split_sum, _named(plan, first), by_column, spreads), strict=True
    )
    return np.array(weights), list(transformations)


def lines_of(plan: Plan, sample: core.Sample) -> list[Transformation]:
    """What each predictor's transformation is where its term vanishes."""
    component, zeros = plan.components[0], np.zeros(sample.offsets[-1])
    c = solve.describe(sample, component.variables, zeros, zeros).transformations
    return _named(plan, transformations_of(plan, sample, component, c, marginals_of(plan)))


def _named(plan: Plan, transformations: Sequence[Transformation]) -> list[Transformation]:
    """A sum over components has a level only if they agree on it, and on any direction."""

    def is_shared(levels: Sequence[Level]) -> bool:
        may_turn = len(levels) > 1 and getattr(levels[0], "direction", "") is None
        return len(set(levels)) == 1 and not may_turn

    by_column = zip(*(component.levels for component in plan.components), strict=True)
    return [
        t if is_shared(levels) else replace(t, level=None)
        for t, levels in zip(transformations, by_column, strict=True)
    ]


def mean_and_unit(line: CoreCurve) -> tuple[float, float]:
    """The mean and standard deviation of a numeric response, from the line that standardises it."""
    (center,), (at_center, slope, *_), _ = line
    return float(center - at_center / slope), float(1 / slope)


def _build_response(problem: Problem, solution: Solution, marginal: Marginal) -> Response:
    plan, fitted = problem.plan, solution.response_curve()
    curves = [plan.terms[-1].curve(fitted)]
    transformation = Transformation(plan.summaries[-1].name, plan.response_level, curves, marginal)
    if plan.has_numeric_response:
        return Response(transformation, *mean_and_unit(fitted))
    if isinstance(marginal.points, list):
        return Response(transformation)
    calibration = calibration_curve(problem.score_summary(solution.predictor_curves()))
    return Response(transformation, calibration=calibration)
