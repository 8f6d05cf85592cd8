"""The way from a source of rows to fitted components."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from nostra.data.messages import warn
from nostra.data.table import Header
from nostra.design.rows import EncodedRows
from nostra.design.source import Rows, Source
from nostra.levels.rules import Rule
from nostra.model.additive import FittedTerm
from nostra.model.transformation import Transformation
from nostra.multivariate.analysis import Analysis, Search, Solution
from nostra.multivariate.components import Components
from nostra.multivariate.dimensions import choose_dimensions
from nostra.multivariate.rotation import arranged, pattern_matrix, rotation_matrix
from nostra.multivariate.rules import read_variable_weights
from nostra.objectives.transformations import Describer

# The scree goes this far beyond the dimensions that are kept.
_FURTHER = 8

_NO_BREAKS = np.empty(0)


@dataclass(frozen=True, kw_only=True)
class ComponentsRecipe:
    """An estimator's parameters, checked."""

    n_components: int | None  # None: as many as beat chance
    rules: Callable[[Header], list[Rule]]
    missing: str
    rotation: str | None
    normalization: str
    supplementary: tuple[Hashable, ...]
    variable_weights: Any
    search: Search

    def encode(self, source: Source[Rows]) -> Rows:
        self._weights(source.header)  # a misspelt name is refused before any row is read
        return source.encode([self.rules(source.header)], {})

    def solve(self, rows: EncodedRows) -> tuple[Solution, Components]:
        # Under "listwise", only supplementary variables can still have missing values.
        passive = self.missing in ("passive", "listwise")
        analysis = Analysis(rows.design, self._weights(rows.design.header), passive)
        count, chance = self.n_components, np.empty(0)
        analysis.check_dimensions(count or 1)
        samples = analysis.samples(rows)
        if count is None:
            count, chance = choose_dimensions(analysis, rows, samples, self.search)
        further = min(_FURTHER, analysis.most_dimensions - count)
        solution = analysis.solve(samples, count, self.search, further)
        if not solution.found.converged:
            warn_unconverged("The fit")
        return solution, self._describe(rows, solution, chance)

    def _weights(self, header: Header) -> np.ndarray:
        return read_variable_weights(self.variable_weights, self.supplementary, header)

    def _describe(self, rows: EncodedRows, solution: Solution, chance: np.ndarray) -> Components:
        analysis, found, loadings = solution.analysis, solution.found, solution.loadings
        count, real = loadings.rows.shape[1], np.count_nonzero(found.eigenvalues)
        if self.rotation and real < count:
            raise ValueError(
                f"Only {real} of the {count} dimensions have any variance, so they cannot be "
                "rotated. Lower n_components."
            )
        rotation = arranged(rotation_matrix(self.rotation, loadings), loadings)
        structure = solution.per_variable(rotation)
        centroids = np.split(solution.centroids @ rotation, solution.offsets[1:-1])
        levels = rows.design.levels[0]
        return Components(
            header=rows.design.header,
            terms=_terms(rows, solution, structure, centroids),
            variable_weights=analysis.weights,
            pattern=solution.per_variable(pattern_matrix(rotation)),
            accounted=loadings.squares(loadings.rows).sum(axis=1),
            missing_shares=np.array([own.missing for own in rows.design.summaries.values()])
            / rows.design.n_samples,
            centroids=[
                own if level.has_steps or level.bins else None
                for own, level in zip(centroids, levels, strict=True)
            ],
            spectrum=found.eigenvalues.copy(),
            rotation=rotation,
            centres=found.centres @ rotation,
            missing=self.missing,
            normalization=self.normalization,
            n_samples=rows.design.n_samples,
            is_weighted=rows.is_weighted,
            n_iter=max(found.steps, 1),
            chance=chance,
        )


def _terms(
    rows: EncodedRows, solution: Solution, structure: np.ndarray, centroids: list[np.ndarray]
) -> list[FittedTerm]:
    """A multiple variable's transformations are its centroids, scaled to a mean square of 1."""
    design, analysis = rows.design, solution.analysis
    describer = Describer(rows, solution.sample)
    singles = describer.transformations(
        design.levels[0], design.variables[0], solution.found.quantifications
    )
    for j in np.flatnonzero(
        analysis.has_missing & analysis.passive & (analysis.ranks > 0)
    ).tolist():
        singles[j] = replace(
            singles[j], marginal=replace(singles[j].marginal, missing=0.0)
        )  # no category
    terms = [FittedTerm((j,), [own], structure[j]) for j, own in enumerate(singles)]
    for j in np.flatnonzero(analysis.multiple).tolist():
        own, first = singles[j], int(analysis.has_missing[j])
        tables = centroids[j].T / np.where(structure[j] > 1e-12, structure[j], np.inf)[:, None]
        tables[np.isnan(tables)] = 0
        transformations = []
        for table in tables:
            missing = float(table[0]) if first and not analysis.passive else 0.0
            _, curve = describer.user_curve(j, (_NO_BREAKS, table[first:].copy(), missing, (), ()))
            transformations.append(Transformation(own.name, own.level, [curve], own.marginal))
        terms[j] = FittedTerm((j,), transformations, structure[j])
    return terms


def warn_unconverged(what: str) -> None:
    warn(
        f"{what} did not converge within max_iter steps. Raise max_iter or tol.", ConvergenceWarning
    )
