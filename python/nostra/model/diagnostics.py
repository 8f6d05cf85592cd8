"""A fitted component with its tables: SPSS's coefficients and the paper's Table 2."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from nostra.data.table import Header
from nostra.levels.level import Level
from nostra.model.transformation import ByColumn, Transformation


@dataclass(frozen=True, eq=False, slots=True)
class Collinearity:
    """The eigenvalues of a correlation matrix R, and each variable's independence 1 / inv(R)[j, j].

    A variable without variance counts as uncorrelated with the others.
    """

    eigenvalues: np.ndarray
    independence: np.ndarray

    @classmethod
    def of_correlations(cls, correlations: np.ndarray) -> Self:
        np.fill_diagonal(correlations, 1.0)
        values, vectors = np.linalg.eigh(correlations)
        return cls._of_spectrum(values, vectors, np.zeros(len(values), dtype=bool))

    @classmethod
    def of_factor(cls, factor: np.ndarray) -> Self:
        """From an F with R = F'F and fewer rows than columns."""
        values, row_vectors = np.linalg.eigh(factor @ factor.T)
        vectors = factor.T @ row_vectors / np.sqrt(np.maximum(values, 1e-11))
        return cls._of_spectrum(values, vectors, np.count_nonzero(factor, axis=0) == 0)

    @classmethod
    def _of_spectrum(cls, values: np.ndarray, vectors: np.ndarray, constant: np.ndarray) -> Self:
        positive = values > 1e-11
        squares = vectors[:, positive] ** 2
        # A variable with a share in the null space is a combination of the others.
        is_free = squares.sum(axis=1) > 1 - 1e-8
        inverse_diagonal = (squares / values[positive]).sum(axis=1)
        independence = np.where(is_free, 1 / np.maximum(inverse_diagonal, 1), constant)
        eigenvalues = np.zeros(len(vectors))
        found = np.append(values[positive], np.ones(np.count_nonzero(constant)))
        eigenvalues[: len(found)] = np.sort(found)[::-1]
        return cls(eigenvalues, independence)


@dataclass(frozen=True, eq=False)
class FittedComponent:
    """A weighted sum of standardised transformations of the predictors.

    Attributes
    ----------
    coef_ : ndarray
        The weights, on the scale of the standardised response.
    transformations_, levels_ : mapping
        By column name or position.
    r2_ : float
        The share of the variance left by the earlier components that this one explains.
    """

    header: Header
    coef_: np.ndarray
    transformations: list[Transformation]
    df: np.ndarray  # free parameters, after ties
    correlations: np.ndarray  # of each transformation with the component's target
    before: Collinearity
    after: Collinearity
    target_variance: float
    residual_variance: float

    def __repr__(self) -> str:
        return f"FittedComponent({len(self.coef_)} predictors, r2_={self.r2_:.4f})"

    @property
    def transformations_(self) -> ByColumn[Transformation]:
        return ByColumn(self.header, self.transformations)

    @property
    def levels_(self) -> ByColumn[Level | None]:
        return ByColumn(self.header, [t.level for t in self.transformations])

    @property
    def r2_(self) -> float:
        return 1 - self.residual_variance / self.target_variance if self.target_variance else 0.0

    def coef_table(self) -> pd.DataFrame:
        """Per predictor: the weight, degrees of freedom, correlations, importance and independence.

        `zero_order`, `part` and `partial` are correlations with the component's target,
        `importance` is Pratt's, and `independence` is what SPSS calls tolerance.
        """
        weights = self.coef_ / (np.sqrt(self.target_variance) or 1.0)
        part = weights * np.sqrt(self.after.independence)
        unexplained = np.sqrt(max(1 - self.r2_, 0.0) + part**2)
        shares = weights * self.correlations
        columns = {
            "weight": self.coef_,
            "df": self.df,
            "zero_order": self.correlations,
            "part": part,
            "partial": np.divide(part, unexplained, out=np.zeros_like(part), where=part != 0),
            "importance": shares / (shares.sum() or 1.0),
            "independence": self.after.independence,
            "independence_before": self.before.independence,
        }
        return pd.DataFrame(columns, index=self.header.names)

    def diagnostics(self) -> pd.DataFrame:
        """The paper's Table 2, with the mean and variance of each column as its last two rows.

        Independence belongs to the row's predictor. Eigenvalues, of the predictors' correlation
        matrix, simply run from largest to smallest.
        """
        columns = {
            "eigenvalue_before": self.before.eigenvalues,
            "eigenvalue_after": self.after.eigenvalues,
            "independence_before": self.before.independence,
            "independence_after": self.after.independence,
        }
        rows = {name: [*values, values.mean(), values.var()] for name, values in columns.items()}
        return pd.DataFrame(rows, index=[*self.header.names, "mean", "variance"])
