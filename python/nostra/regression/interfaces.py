"""The attributes and methods that regressors and classifiers derive from their model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.metrics import r2_score

from nostra.data.categories import Categories
from nostra.data.columns import Column
from nostra.data.table import Table
from nostra.design.design import pair_name
from nostra.fitting.estimator import AdditiveEstimator
from nostra.model.correlations import correlations
from nostra.model.diagnostics import FittedComponent
from nostra.model.summary import adjusted_r2
from nostra.model.transformation import Transformation
from nostra.runtime.threads import threads


class Regressor(TransformerMixin, RegressorMixin, AdditiveEstimator):
    """A model with one score, which predicts a number or an ordered label."""

    @property
    def r2_(self) -> float:
        """R² on the training rows; on the transformed scale if the response is transformed."""
        return float(self.fitted_model.diagnostics.r2[0])

    @property
    def coef_(self) -> np.ndarray:
        """The standardised weights: each term's standard deviation over the response's.

        There is one for each column of `transform`: the predictors, and then any pairs.
        """
        return self.fitted_model.sizes

    @property
    def intercept_(self) -> float:
        """The mean of a numeric response; 0 for a transformed one."""
        return float(self.fitted_model.intercept[0])

    @property
    def response_transformation_(self) -> Transformation:
        """The response's transformation, of mean 0 and variance 1."""
        return self.fitted_model.response[0]

    def transform(self, X: Any) -> np.ndarray:
        """The transformed predictors, a column each, and then any pairs."""
        with threads(self.n_jobs):
            return self.fitted_model.transformed(self.read_new(X), self.policy)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the predictions. For a response of labels, R² of their quantifications."""
        table, response, weights = self._read_scored(X, y, sample_weight)
        actual, predicted = self.model_.comparable(response, self._scores(table), self.policy)
        return float(r2_score(actual, predicted, sample_weight=weights))

    def correlations(self, X: Any, y: Any, sample_weight: Any = None) -> pd.DataFrame:
        """The correlations of the predictors and y: `.loc["before"]` scaling, and `.loc["after"]`.

        Before it, labels count by their rank, and missing values and special codes as the mean.
        """
        table, response, weights = self._read_scored(X, y, sample_weight)
        return correlations(self.model_, table, response, weights, self.policy)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` returns."""
        names = self.header.names if input_features is None else input_features
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        pairs = [t.columns for t in self.model_.terms if t.is_pair]
        names = [*names, *(pair_name(names[a], names[b]) for a, b in pairs)]
        return np.array([str(name) for name in names], dtype=object)


class OneComponentRegressor(Regressor):
    """A regressor with a single converged component, which has SPSS's tables."""

    @property
    def adjusted_r2_(self) -> float:
        """R², adjusted for the degrees of freedom of all the transformations, y's included."""
        return adjusted_r2(self.fitted_model)

    def coef_table(self) -> pd.DataFrame:
        """Per predictor: weight, df, zero-order, part and partial correlations, Pratt's
        importance, and independence (SPSS: tolerance) after and before scaling."""
        return self.fitted_model.diagnostics.components[0].coef_table()

    def diagnostics(self) -> pd.DataFrame:
        """The paper's Table 2: eigenvalues and independence, before and after scaling."""
        return self.fitted_model.diagnostics.components[0].diagnostics()


class ComponentsRegressor(Regressor):
    """A regressor that is a sum of components."""

    @property
    def components_(self) -> list[FittedComponent]:
        """Each component, with `coef_`, `transformations_`, `coef_table()` and `diagnostics()`."""
        return self.fitted_model.diagnostics.components

    def predict_components(self, X: Any) -> np.ndarray:
        """Rows by components, in the units of `predict_terms` and with the same sum."""
        with threads(self.n_jobs):
            return self.fitted_model.component_scores(self.read_new(X), self.policy)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the prediction after each component."""
        stages = self.predict_components(X).cumsum(axis=1) + self.model_.intercept
        return (self.model_.link.predict(stage[:, None]) for stage in stages.T)


class Classifier(ClassifierMixin, AdditiveEstimator):
    """A model whose link gives each class a probability."""

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted; the columns of `predict_proba` follow them."""
        return self.fitted_model.link.classes

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithms of `predict_proba`."""
        return self.fitted_model.link.log_probabilities(self._scores(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class."""
        return np.exp(self.predict_log_proba(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """The log probabilities; with two classes, the log odds of the second."""
        logs = self.predict_log_proba(X)
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is predicted correctly."""
        return share_predicted(self, *self._read_scored(X, y, sample_weight))


def share_predicted(
    estimator: AdditiveEstimator, table: Table, y: Column, weights: np.ndarray | None
) -> float:
    """The share of the rows whose class the estimator predicts."""
    actual, link = y.as_labels(), estimator.fitted_model.link
    with threads(estimator.n_jobs):
        logs = link.log_probabilities(estimator.model_.scores(table, estimator.policy))
    places = Categories(link.classes.tolist()).codes_of(actual.categories)
    return float(np.average(places[actual.codes] == logs.argmax(axis=1), weights=weights))
