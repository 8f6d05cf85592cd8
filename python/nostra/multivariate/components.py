"""A fitted analysis: the transformed variables, their loadings, and how to score new rows."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from nostra.data.columns import Column
from nostra.data.table import Header, Table
from nostra.model.additive import AdditiveModel, Diagnostics, FittedTerm
from nostra.model.links import Identity
from nostra.model.transformation import Transformation, apply
from nostra.model.unseen import Policy
from nostra.multivariate.categories import Places, in_order_of, places_of

MISSING_VALUES = ("passive", "category", "mode", "listwise")

# Object scores have the variance (eigenvalue / variables) to this power.
NORMALIZATIONS = {"variable": 0.0, "symmetric": 0.5, "object": 1.0}


@dataclass(frozen=True, eq=False)
class Components:
    """All is on the rotated dimensions, for scores with variance 1, unless it says otherwise.

    A variable's term has its correlations with the dimensions as weights. So a weight times the
    term's transformation is the variable's `G Y` in that dimension.
    """

    header: Header
    terms: list[FittedTerm]
    variable_weights: np.ndarray  # 0 for a supplementary or constant variable
    pattern: np.ndarray  # variables by dimensions; the terms' weights, unless dimensions correlate
    accounted: np.ndarray  # each variable's variance accounted for, by all the dimensions
    missing_shares: np.ndarray
    centroids: list[np.ndarray | None]  # a row per indicator, for variables that have categories
    spectrum: np.ndarray  # the eigenvalues before rotation, and some beyond the dimensions
    rotation: np.ndarray
    centres: np.ndarray  # what is taken off the scores, to give them mean 0
    missing: str
    normalization: str
    n_samples: float
    is_weighted: bool
    n_iter: int
    chance: np.ndarray  # the eigenvalues of permuted tables, if they chose the dimensions

    @property
    def n_dimensions(self) -> int:
        return len(self.rotation)

    @property
    def dimension_names(self) -> list[str]:
        return [f"dimension_{d + 1}" for d in range(self.n_dimensions)]

    @property
    def variable_names(self) -> pd.Index:
        return pd.Index(self.header.names, tupleize_cols=False)

    @cached_property
    def active_header(self) -> Header:
        """The columns that the scores depend on."""
        header, active = self.header, np.flatnonzero(self.variable_weights).tolist()
        kinds = header.kinds and [header.kinds[j] for j in active]
        return Header([header.names[j] for j in active], header.named, kinds)

    @property
    def n_variables(self) -> float:
        """The active variables, counted by their weights."""
        return float(self.variable_weights.sum())

    @property
    def skips_missing(self) -> bool:
        """Whether a missing value has no quantification."""
        return self.missing in ("passive", "listwise")

    @cached_property
    def additive(self) -> AdditiveModel:
        """The sum of the variables' `G Y`, as code for any kind of model sees the terms."""
        zeros, ones = np.zeros(self.n_dimensions), np.ones(self.n_dimensions)
        fit = Diagnostics(self.n_samples, self.is_weighted, self.explained / self.n_variables)
        return AdditiveModel(self.header, zeros, ones, self.terms, Identity(), [], fit)

    @cached_property
    def structure(self) -> np.ndarray:
        return np.array([term.weights for term in self.terms])

    @cached_property
    def multiple(self) -> np.ndarray:
        return np.array([bool(term.level and term.level.multiple) for term in self.terms])

    @property
    def eigenvalues(self) -> np.ndarray:
        return self.variable_weights @ self.structure**2

    @property
    def explained(self) -> np.ndarray:
        """Parts of the eigenvalues' sum that add up to it, even where dimensions correlate."""
        principal = self.spectrum[: self.n_dimensions, None]
        return (principal * self.rotation * np.linalg.inv(self.rotation).T).sum(axis=0)

    @cached_property
    def spread(self) -> np.ndarray:
        """What the normalisation multiplies the scores by, and divides the loadings by."""
        return spread_of(self.eigenvalues / self.n_variables, self.normalization)

    def frame(self, values: np.ndarray, index: pd.Index | None = None) -> pd.DataFrame:
        """A column per dimension, and by default a row per variable."""
        index = self.variable_names if index is None else index
        return pd.DataFrame(values, index=index, columns=self.dimension_names, copy=True)

    @cached_property
    def places(self) -> list[Places]:
        """Per variable. A missing value is among those shown only if it is a category."""
        firsts = [term.transformations[0] for term in self.terms]
        return [places_of(own, with_missing=self.missing == "category") for own in firsts]

    @cached_property
    def coordinates(self) -> list[pd.DataFrame]:
        """Each variable's `Y`, normalised: its quantifications times its correlations."""
        frames = []
        for term, places in zip(self.terms, self.places, strict=True):
            values = np.column_stack([own.on(places.column) for own in term.transformations])
            frames.append(self._by_place(values[: places.n_shown] * term.weights, places))
        return frames

    @property
    def category_means(self) -> dict[Hashable, pd.DataFrame]:
        """The mean scores in each category, and of the rows that gave no answer."""
        variables = zip(self.header.names, self.centroids, self.places, strict=True)
        return {
            name: self._by_place(in_order_of(places, own), places)
            for name, own, places in variables
            if own is not None
        }

    def _by_place(self, values: np.ndarray, places: Places) -> pd.DataFrame:
        index = pd.Index(places.labels[: len(values)], name=places.column.name, tupleize_cols=False)
        return self.frame(values / self.spread, index)

    def scores(self, table: Table, policy: Policy) -> np.ndarray:
        """A row lies at the mean of its answers' coordinates, stretched to variance 1."""
        items, answered = [], np.zeros(table.n_rows)
        for j in np.flatnonzero(self.variable_weights):
            term, weight = self.terms[j], self.variable_weights[j]
            column = table.columns[table.header.positions[term.name]]
            factors = enumerate((weight * term.weights).tolist())
            items += [(term.transformation(d).scaled(factor), column, d) for d, factor in factors]
            answered += weight * ~column.is_missing() if self.skips_missing else weight
        sums = apply(items, table.n_rows, self.n_dimensions, policy)
        sums *= self.n_variables / np.where(answered > 0, answered, 1)[:, None]
        scores = (sums @ self._stretch - self.centres) * self.spread
        scores[answered == 0] = 0
        return scores

    @cached_property
    def _stretch(self) -> np.ndarray:
        """Turns back to the principal axes, divides by their eigenvalues, and rotates again."""
        principal = self.spectrum[: self.n_dimensions]
        inverses = 1 / np.where(principal > 0, principal, np.inf)
        return np.linalg.solve(self.rotation, inverses[:, None] * self.rotation)

    def quantified(self, table: Table, policy: Policy) -> pd.DataFrame:
        """A column per single variable, and one per dimension for a multiple one."""
        items: list[tuple[Transformation, Column, int]] = []
        names = []
        for term, column in zip(self.terms, table.columns, strict=True):
            for d, own in enumerate(term.transformations):
                items.append((own, column, len(items)))
                names.append(f"{term.name}_{d + 1}" if len(term.transformations) > 1 else term.name)
        values = apply(items, table.n_rows, len(items), policy)
        for _, column, k in items if self.skips_missing else ():
            values[column.is_missing(), k] = np.nan
        return pd.DataFrame(values, index=table.index, columns=names, copy=False)


def spread_of(shares: np.ndarray, normalization: str) -> np.ndarray:
    """The deviations of object scores, for dimensions with these shares of the variance."""
    return np.where(shares > 0, shares, 1) ** (NORMALIZATIONS[normalization] / 2)


def cronbach_alpha(eigenvalues: np.ndarray, n_variables: float) -> np.ndarray:
    """NaN where it has no meaning: for one variable, or a dimension without variance."""
    divisors = (n_variables - 1) * eigenvalues
    return n_variables * (eigenvalues - 1) / np.where(divisors > 0, divisors, np.nan)
