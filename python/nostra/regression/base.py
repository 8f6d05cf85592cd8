"""What the estimators share: fitting from any source of rows, and predicting from the model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score

from nostra.data.table import Header, Table, read_table
from nostra.data.vectors import read_response
from nostra.regression.diagnostics import FittedComponent
from nostra.regression.levels import Level
from nostra.regression.model import AdditiveModel, apply
from nostra.regression.notation import Stage
from nostra.regression.report import ModelSummary, summarise_model
from nostra.regression.rules import response_rule
from nostra.regression.solution import Solution, build_model, warn_if_saturated, warn_unconverged
from nostra.regression.source import Problem, Source, TableSource
from nostra.regression.transformation import ByColumn, Transformation
from nostra.runtime.parameters import check_choice
from nostra.runtime.threads import threads


class TableEstimator(BaseEstimator):
    """Keeps its fitted model in `model_`, and reads new tables like the one it was fitted on."""

    model_: Any
    missing: str
    handle_unknown: str
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _fitted(self) -> Any:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    @property
    def n_features_in_(self) -> int:
        return len(self._fitted.header.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        header = self._fitted.header
        if not header.named or not all(isinstance(name, str) for name in header.names):
            raise AttributeError("feature_names_in_ needs a table with text as its column names.")
        return np.array(header.names, dtype=object)

    @property
    def transformations_(self) -> ByColumn[Transformation]:
        """Each predictor's transformation, of mean 0 and variance 1, by name or position."""
        return ByColumn(self._fitted.header, self._fitted.transformations)

    @property
    def levels_(self) -> ByColumn[Level | None]:
        """The level that each predictor got; None where it has several."""
        return ByColumn(self._fitted.header, [t.level for t in self._fitted.transformations])

    @property
    def _unknown(self) -> str:
        self._check_input_options()
        return self.handle_unknown

    def _check_input_options(self) -> None:
        check_choice("missing", self.missing, ["category", "listwise", "mode"])
        check_choice("handle_unknown", self.handle_unknown, ["warn", "error", "ignore"])

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None, like: Header | None = None
    ) -> TableSource:
        self._check_input_options()
        return TableSource.read(X, y, sample_weight, groups, self.missing, like)

    def _read_again(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> TableSource:
        """Training data for another fit, with the columns of the last one if there was one."""
        like = self.model_.header if "model_" in vars(self) else None
        return self._read_training(X, y, sample_weight, groups, like)

    def _read(self, X: Any) -> Table:
        return read_table(X, self._fitted.header, type(self).__name__)


class AdditiveRegressor(TransformerMixin, RegressorMixin, TableEstimator):
    """Prediction from an `AdditiveModel`."""

    model_: AdditiveModel

    @property
    def r2_(self) -> float:
        """R² on the training rows; on the transformed scale if the response is transformed."""
        return self._fitted.r2

    @property
    def coef_(self) -> np.ndarray:
        """The standardised weights: each term's standard deviation over the response's."""
        return self._fitted.weights

    @property
    def intercept_(self) -> float:
        """The mean of a numeric response; 0 for a transformed one."""
        return self._fitted.response.intercept

    @property
    def response_transformation_(self) -> Transformation:
        """The response's transformation, of mean 0 and variance 1."""
        return self._fitted.response.transformation

    def predict(self, X: Any) -> np.ndarray:
        """Predict y, in its own units or as one of its labels."""
        with threads(self.n_jobs):
            return self._fitted.predict(self._read(X), self._unknown)

    def transform(self, X: Any) -> np.ndarray:
        """The transformed predictors, a column each."""
        with threads(self.n_jobs):
            return apply(self._fitted.transformations, self._read(X), self._unknown)

    def predict_terms(self, X: Any) -> pd.DataFrame:
        """Each predictor's contribution, a column each.

        With `intercept_` they add up to the prediction or, if the response is transformed, to the
        predicted value of its transformation.
        """
        with threads(self.n_jobs):
            table, model = self._read(X), self._fitted
            terms = apply(model.terms, table, self._unknown)
        terms *= model.response.unit
        return pd.DataFrame(terms, index=table.index, columns=model.header.names, copy=False)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions. For a response of labels, R² of their quantifications."""
        model, table = self._fitted, self._read(X)
        with threads(self.n_jobs):
            scores = model.scores(table, self._unknown)
        actual, predicted = model.response.comparable(
            read_response(y, table), scores, self._unknown
        )
        return float(r2_score(actual, predicted, sample_weight=sample_weight))

    def summary(self) -> ModelSummary:
        """The size and fit of the model, and each predictor's level, weight and missing share."""
        return summarise_model(type(self).__name__, self._fitted)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` returns."""
        names = self._fitted.header.names if input_features is None else input_features
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        return np.array([str(name) for name in names], dtype=object)


class SolvedRegressor(AdditiveRegressor, ABC):
    """A regressor that states its components and solves them, wherever the rows are."""

    response: Any

    @abstractmethod
    def _stages(self, header: Header) -> list[Stage]:
        """Check the parameters, and state the components."""

    @abstractmethod
    def _solve(self, problem: Problem) -> Solution: ...

    def _prepare(self, source: Source) -> Any:
        return source.prepare(
            self._stages(source.header), response_rule(self.response), self.missing
        )

    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any = None) -> Self:
        with threads(self.n_jobs):
            return self._fit_source(self._read_training(X, y, sample_weight, groups))

    def _fit_source(self, source: Source) -> Self:
        problem = self._prepare(source)
        solution = self._solve(problem)
        model = build_model(source.header, problem, solution)
        if not solution.converged:
            warn_unconverged()
        warn_if_saturated(solution.free_df(), model.n_samples)
        self.__dict__.update(solution.attributes, model_=model)  # at once: no half-fitted model
        return self


class ComponentsMixin:
    """Access to the components of a model that has several."""

    _fitted: Any
    _read: Any
    _unknown: Any

    @property
    def components_(self) -> list[FittedComponent]:
        """Each component, with `coef_`, `transformations_`, `coef_table()` and `diagnostics()`."""
        return self._fitted.components

    def predict_components(self, X: Any) -> np.ndarray:
        """Rows by components, in the units of `predict_terms` and with the same sum."""
        model = self._fitted
        return model.component_scores(self._read(X), self._unknown) * model.response.unit

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the prediction after each component."""
        model = self._fitted
        scores = model.component_scores(self._read(X), self._unknown).cumsum(axis=1)
        return (model.response.from_scores(stage) for stage in scores.T)
