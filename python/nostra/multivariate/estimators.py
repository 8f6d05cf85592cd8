"""PRINCALS and HOMALS as scikit-learn transformers."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from nostra.data.table import Header, read_table
from nostra.design.dataset import Dataset, Reading
from nostra.design.memory import MemorySource
from nostra.design.rows import EncodedRows
from nostra.design.source import Source
from nostra.fitting.estimator import TableEstimator
from nostra.levels.rules import Rule
from nostra.model.transformation import ByColumn
from nostra.model.unseen import Policy
from nostra.multivariate.analysis import Search
from nostra.multivariate.capture import warn_of_captured_dimensions
from nostra.multivariate.components import (
    MISSING_VALUES,
    NORMALIZATIONS,
    Components,
    cronbach_alpha,
)
from nostra.multivariate.recipe import ComponentsRecipe
from nostra.multivariate.rotation import ROTATIONS
from nostra.multivariate.rules import column_keys, mixed_rules, multiple_nominal_rules
from nostra.multivariate.summary import ComponentsSummary, summarise_components
from nostra.runtime.parameters import check_choice, check_integer, check_number, draw_seed
from nostra.runtime.threads import threads


class HomogeneityEstimator(TransformerMixin, TableEstimator[Components]):
    """What the two estimators share: they differ only in the levels that they choose."""

    def __init__(
        self,
        n_components: int | str = 2,
        levels: Any = "auto",
        missing: str = "passive",
        rotation: str | None = None,
        normalization: str = "variable",
        supplementary: Any = None,
        variable_weights: Any = None,
        handle_unknown: str = "warn",
        tol: float = 1e-10,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
        weight_type: str = "sampling",
        n_init: int = 8,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.levels = levels
        self.missing = missing
        self.rotation = rotation
        self.normalization = normalization
        self.supplementary = supplementary
        self.variable_weights = variable_weights
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.weight_type = weight_type
        self.n_init = n_init
        self.random_state = random_state

    @abstractmethod
    def _rules(self, header: Header) -> list[Rule]: ...

    @property
    def reading(self) -> Reading:
        check_choice("missing", self.missing, MISSING_VALUES)
        # A passive missing value is encoded like a category, which the solver then leaves out.
        missing = "category" if self.missing == "passive" else self.missing
        return Reading(missing, self.weight_type, column_keys(self.supplementary))

    @property
    def policy(self) -> Policy:
        return Policy(self.handle_unknown, expects_missing=self.fitted_model.skips_missing)

    def recipe(self) -> ComponentsRecipe:
        """Check the parameters, and say how to fit."""
        check_choice("rotation", self.rotation, ROTATIONS)
        check_choice("normalization", self.normalization, NORMALIZATIONS)
        Policy(self.handle_unknown)
        if isinstance(count := self.n_components, str) and count != "auto":
            raise ValueError(f"n_components must be a whole number or 'auto'; got {count!r}.")
        return ComponentsRecipe(
            n_components=None if count == "auto" else check_integer("n_components", count, 1),
            rules=self._rules,
            missing=self.missing,
            rotation=self.rotation,
            normalization=self.normalization,
            supplementary=column_keys(self.supplementary),
            variable_weights=self.variable_weights,
            search=Search(
                check_integer("n_init", self.n_init, 1, 10_000),
                draw_seed(self.random_state),
                check_number("tol", self.tol, 0),
                check_integer("max_iter", self.max_iter, 1, 2**62),
            ),
        )

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the transformations and the dimensions. `y` is ignored."""
        with threads(self.n_jobs):
            dataset = Dataset.read(X, {}, self.reading, sample_weight=sample_weight)
            return self.fit_source(MemorySource(dataset))

    def fit_source(self, source: Source[EncodedRows]) -> Self:
        recipe = self.recipe()
        solution, fitted = recipe.solve(recipe.encode(source))
        warn_of_captured_dimensions(solution, fitted)
        self.model_ = fitted
        return self

    def refuse_response(self, **arguments: Any) -> None:
        # For functions that serve supervised estimators too, and would drop these arguments.
        if given := [name for name, value in arguments.items() if value is not None]:
            raise TypeError(
                f"{type(self).__name__} has no response, so leave {given[0]} out, and give the "
                "arguments after it by name."
            )

    def transform(self, X: Any) -> np.ndarray:
        """The object scores, a column per dimension. A row with no answer lies at the origin.

        A data frame need not have the supplementary variables.
        """
        fitted = self.fitted_model
        by_name = fitted.header.named and hasattr(X, "columns")
        with threads(self.n_jobs):
            header = fitted.active_header if by_name else fitted.header
            return fitted.scores(read_table(X, header, type(self).__name__), self.policy)

    def quantify(self, X: Any) -> pd.DataFrame:
        """The transformed variables, with NaN for passive missing values.

        A multiple nominal variable has a column per dimension: `region_1`, `region_2`, ...
        """
        with threads(self.n_jobs):
            return self.fitted_model.quantified(self.read_new(X), self.policy)

    def summary(self) -> ComponentsSummary:
        """The eigenvalues and alphas, and each variable's level, loadings and fit."""
        title = type(self).__name__ + f" with {self.rotation} rotation" * bool(self.rotation)
        return summarise_components(title, self.fitted_model)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` returns."""
        return np.array(self.fitted_model.dimension_names, dtype=object)

    @property
    def n_components_(self) -> int:
        """The number of dimensions."""
        return self.fitted_model.n_dimensions

    @property
    def n_iter_(self) -> int:
        """The steps that the best start took."""
        return self.fitted_model.n_iter

    @property
    def eigenvalues_(self) -> np.ndarray:
        """Per dimension, after any rotation: the sum of the active variables' discrimination."""
        return self.fitted_model.eigenvalues

    @property
    def explained_variance_ratio_(self) -> np.ndarray:
        """Eigenvalues over the number of variables. Correlated dimensions split their overlap."""
        return self.fitted_model.explained / self.model_.n_variables

    @property
    def cronbach_alpha_(self) -> np.ndarray:
        """Per dimension, `m (L - 1) / ((m - 1) L)` for m variables and the eigenvalue L."""
        return cronbach_alpha(self.eigenvalues_, self.model_.n_variables)

    @property
    def scree_(self) -> np.ndarray:
        """The eigenvalues before rotation, and up to eight more, of the same transformations."""
        return self.fitted_model.spectrum.copy()

    @property
    def loadings_(self) -> pd.DataFrame:
        """Variables by dimensions, supplementary ones too; the pattern, if dimensions correlate.

        A multiple nominal variable has the root of its discrimination.
        """
        return self.fitted_model.frame(self.model_.pattern / self.model_.spread)

    @property
    def structure_(self) -> pd.DataFrame:
        """The correlations of the transformed variables with the dimensions."""
        return self.fitted_model.frame(self.model_.structure)

    @property
    def discrimination_(self) -> pd.DataFrame:
        """The share of each variable's variance that each dimension accounts for."""
        return self.structure_**2

    @property
    def component_correlations_(self) -> pd.DataFrame:
        """Between the dimensions. They differ from 0 only after promax or oblimin."""
        fitted = self.fitted_model
        return fitted.frame(fitted.rotation.T @ fitted.rotation, pd.Index(fitted.dimension_names))

    @property
    def category_coordinates_(self) -> ByColumn[pd.DataFrame]:
        """Per variable, categories by dimensions: the quantifications times the correlations.

        A variable with many numbers has a row per bin or decile.
        """
        return ByColumn(self.header, self.model_.coordinates)

    @property
    def centroids_(self) -> dict[Hashable, pd.DataFrame]:
        """Per nominal or ordinal variable, the mean object scores in each category."""
        return self.fitted_model.category_means


class OptimalScalingPCA(HomogeneityEstimator):
    """Principal components of variables that are transformed to fit them best: CATPCA, PRINCALS.

    Parameters
    ----------
    n_components : int or "auto"
        "auto" keeps the dimensions that beat 19 tables with permuted columns.
    levels : "auto", a level, or a dict of levels by column
        As for `OptimalScalingRegressor`, but "auto" gives a column of many numbers
        `MonotoneSpline(1, 3)`, or fewer knots below 200 rows. `Nominal(multiple=True)` has a
        quantification for each dimension. An ordered transformation rises, unless its `direction`
        is "decreasing".
    missing : {"passive", "category", "mode", "listwise"}
        A passive missing value is left out, and its row's other answers count.
    rotation : {None, "varimax", "quartimax", "equamax", "promax", "oblimin"}
        With Kaiser's normalisation. The last two let the dimensions correlate.
    normalization : {"variable", "object", "symmetric"}
        "variable" gives scores of variance 1, and categories at the mean of their rows. "object"
        puts rows at the mean of their categories. "symmetric" lies halfway.
    supplementary : names or positions, optional
        Variables that are placed in the solution, but do not shape it.
    variable_weights : dict by column, or one number per column, optional
        A variable of weight 2 counts as two copies of it.
    handle_unknown, n_jobs, weight_type
        As for `OptimalScalingRegressor`.
    tol, max_iter
        A start ends when a step changes the fit by at most `tol`, or after `max_iter` steps.
    n_init : int
        Starts: from linear components, from multiple correspondence, and then at random.
    random_state : int, generator or None
        For the random starts and the permutations.
    """

    def _rules(self, header: Header) -> list[Rule]:
        return mixed_rules(self.levels, header)


class MultipleCorrespondence(HomogeneityEstimator):
    """Multiple correspondence analysis, or HOMALS: every variable is `Nominal(multiple=True)`.

    It has the parameters and results of `OptimalScalingPCA`. There are no local optima, so `n_init`
    and `max_iter` change nothing.

    Parameters
    ----------
    levels : "auto", a `Nominal`, or a dict of them by column
        Each value is a category, but measurements are cut into seven bins of equal counts. They are
        columns of more than 12 numbers that have fractions, or fewer than two rows a value, or rare
        values spread thinly over their range. `Nominal()` or `Nominal(bins=5)` overrules that.
    """

    def _rules(self, header: Header) -> list[Rule]:
        return multiple_nominal_rules(self.levels, header)
