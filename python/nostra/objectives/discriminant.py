"""Discriminant analysis by optimal scoring (section 4): least squares on scores for the classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from nostra._core import design as core
from nostra._core import solve
from nostra.data.summary import Summary
from nostra.design.design import Design
from nostra.design.rows import EncodedRows
from nostra.levels.categorical import Ordinal
from nostra.levels.level import Level
from nostra.levels.rules import Rule
from nostra.model.additive import AdditiveModel, Diagnostics
from nostra.model.links import Discriminant
from nostra.objectives.objective import Objective
from nostra.objectives.schedule import Schedule
from nostra.objectives.squared_error import ResponseRule, SquaredErrorSolution
from nostra.runtime.memory import check_memory
from nostra.runtime.parameters import check_integer
from nostra.scaling.curves import Piecewise

MAX_CLASSES = 1000


def sorted_classes(summary: Summary) -> list[Any]:
    """The classes as scikit-learn lists them, and integers if y held integers."""
    labels = summary.occurring()
    labels = list(map(int, labels)) if summary.kind == "integer" else labels
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def classes_in_basis(design: Design) -> list[Any]:
    """The classes in the order of the response's coefficients: lowest first, if they have one."""
    occurring, order = design.summaries["y"].occurring(), design.role_levels["y"].order
    known = {label: label for label in sorted_classes(design.summaries["y"])}
    return [known[label] for label in order or occurring if label in known]


@dataclass(frozen=True)
class ClassRule(ResponseRule):
    """The level of classes. Two without an order are ranked, so that "increasing" has a meaning."""

    def choose(self, summary: Summary) -> Level:
        if summary.labels is None and (summary.values != np.rint(summary.values)).any():
            raise ValueError("Unknown label type: y is continuous. Use a regressor, or bin y.")
        level, count = super().choose(summary), np.count_nonzero(summary.weights)
        check_integer("The number of classes", count, 2, MAX_CLASSES)
        if count > 2 or level.needs_order:
            return level
        return Ordinal(order=summary.labels and sorted_classes(summary))


@dataclass(frozen=True, eq=False, kw_only=True)
class DiscriminantSolution(SquaredErrorSolution):
    """An output for each dimension. The response's coefficients are the classes' scores."""

    is_multiple: list[bool]  # per variable
    calibration: list[Piecewise] | None = None

    @property
    def has_free_axes(self) -> bool:
        return not self.design.role_levels["y"].needs_order

    @cached_property
    def _geometry(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The classes' shares; their mean predicted scores; and the variance of those scores."""
        shares, terms = self.sample.means(self._response_term), [v.term for v in self.variables[0]]
        sums = solve.products_with_term(self.sample, self._response_term).T @ self.total
        variances = [self.sample.covariances(terms, c).sum() for c in self.total.T]
        return shares, sums / np.maximum(shares, 1e-300)[:, None], np.array(variances)

    @cached_property
    def scale(self) -> np.ndarray:
        """Per dimension, the factor that gives the scores variance 1 within the classes."""
        shares, means, total = self._geometry
        # The dimensions are uncorrelated within the classes, so each is scaled on its own.
        within = np.maximum(total - shares @ means**2, 1e-8 * total)
        return np.divide(1, np.sqrt(np.abs(within)), out=np.zeros_like(total), where=total > 1e-12)

    @cached_property
    def link(self) -> Discriminant:
        (shares, means, _), labels = self._geometry, sorted_classes(self.design.summaries["y"])
        places = {label: place for place, label in enumerate(classes_in_basis(self.design))}
        order = [places[label] for label in labels]
        return Discriminant(labels, shares[order], means[order] * self.scale, self.calibration)

    def model(self) -> AdditiveModel:
        return AdditiveModel(
            self.design.header,
            self.intercept,
            self.scale,
            self._terms_of_outputs(self.is_multiple),
            self.link,
            self.response_transformations(),
            Diagnostics(self.design.n_samples, self.rows.is_weighted, self._geometry[2]),
        )


@dataclass(frozen=True)
class OptimalScoring(Objective):
    """The variance left unexplained, averaged over all the scores that the classes could have."""

    rule: ClassRule
    n_components: int | None = None

    @classmethod
    def of(cls, response: Any, n_components: int | None) -> Self:
        rule = ClassRule.of(response)
        if not rule.level.has_steps:
            raise ValueError(
                f"response must be nominal or ordinal, without bins; got {rule.level!r}."
            )
        return cls(rule, n_components)

    @property
    def roles(self) -> Mapping[str, Rule]:
        return {"y": self.rule}

    def fit(
        self,
        rows: EncodedRows,
        sample: core.Sample,
        variables: list[list[solve.Variable]],
        schedule: Schedule,
    ) -> DiscriminantSolution:
        response = rows.design.role_variables["y"]
        if not rows.design.role_levels["y"].needs_order:
            return self._in_several_dimensions(rows, sample, variables[0], schedule)
        # With one score, this is regression with a transformed response.
        self._dimensions(1)
        fit = solve.fit(sample, schedule.to_core(response, variables))
        return DiscriminantSolution(
            rows=rows,
            sample=sample,
            schedule=schedule,
            variables=variables,
            coefficients=[fit.components[0][:, None]],
            response=-fit.response[:, None],
            is_multiple=[False] * len(variables[0]),
            losses=fit.losses,
            converged=fit.converged,
            attributes={"n_iter_": fit.sweeps},
        )

    def _dimensions(self, most: int) -> int:
        if self.n_components is None:
            return most
        return check_integer("n_components", self.n_components, 1, most)

    def _in_several_dimensions(
        self,
        rows: EncodedRows,
        sample: core.Sample,
        variables: list[solve.Variable],
        schedule: Schedule,
    ) -> DiscriminantSolution:
        design, offsets = rows.design, sample.offsets
        term, sizes = design.role_variables["y"].term, np.diff(offsets)
        ranks = {}  # by term: the dimensions that a predictor can fill
        for name, level, variable in zip(
            design.header.names, design.levels[0], design.variables[0], strict=True
        ):
            if level.direction is not None:
                raise ValueError(
                    f"Column {name!r} has direction={level.direction!r}, but with more than two "
                    "unordered classes there is no class for that to refer to. Remove it, or use "
                    "response='ordinal'."
                )
            ranks[variable.term] = (
                1 if level.multiple is False else max(sizes[variable.term] - 1, 1)
            )
        dimensions = self._dimensions(int(min(sizes[term] - 1, sum(ranks.values()))))
        n_regressors = sum(min(rank, dimensions) for rank in ranks.values())
        check_memory(40.0 * n_regressors**2, "Discriminant analysis", "Use fewer predictors.")

        is_multiple = [dimensions > 1 and ranks[variable.term] > 1 for variable in variables]
        single, multiple = (
            [v for v, own in zip(variables, is_multiple, strict=True) if own == wanted]
            for wanted in (False, True)
        )
        found = solve.score_classes(
            sample, single, multiple, term, dimensions, schedule.tol, schedule.max_iter
        )
        response = np.zeros_like(found.coefficients)
        response[offsets[term] : offsets[term + 1]] = found.class_scores
        terms = [variable.term for variable in variables]
        explained = (
            sum(sample.covariances(terms, c).sum() for c in found.coefficients.T) if terms else 0.0
        )
        return DiscriminantSolution(
            rows=rows,
            sample=sample,
            schedule=schedule,
            variables=[variables],
            coefficients=[found.coefficients.copy()],
            response=response,
            is_multiple=is_multiple,
            losses=[1 - explained / (sizes[term] - 1)],
            converged=found.converged,
            attributes={"n_iter_": found.rounds},
        )
