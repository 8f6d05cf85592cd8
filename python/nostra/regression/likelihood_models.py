"""The attributes and methods that logits and generalised linear models derive from their model."""

from typing import Any

import numpy as np

from nostra.data.columns import Column
from nostra.data.vectors import read_vector, refuse_missing
from nostra.design.dataset import roles_of
from nostra.fitting.estimator import AdditiveEstimator
from nostra.model.summary import ModelSummary, summarise_likelihood
from nostra.objectives.families import check_exposure
from nostra.regression.interfaces import Classifier, Regressor
from nostra.runtime.threads import threads


class LikelihoodModel(AdditiveEstimator):
    """A model that was fitted by its deviance."""

    deviance_: float
    null_deviance_: float
    df_: np.ndarray

    def summary(self) -> ModelSummary:
        """The deviances, and each predictor's level, weight, degrees of freedom and missing share.

        A weight is the standard deviation of the predictor's term, on the scale of the link.
        """
        model = self.fitted_model
        return summarise_likelihood(
            type(self).__name__, model, self.deviance_, self.null_deviance_, self.df_
        )


class ClassModel(LikelihoodModel, Classifier):
    """A logistic, multinomial or cumulative logit model."""

    @property
    def coef_(self) -> np.ndarray:
        """The standard deviation of each term, in log odds: negative if it falls.

        It has a row for each of three or more nominal classes, and otherwise one row.
        """
        return self.fitted_model.weights.T

    @property
    def intercept_(self) -> np.ndarray:
        """The log odds of a row whose terms are all at their mean; 0 for ordered classes."""
        return self.fitted_model.intercept

    @property
    def thresholds_(self) -> np.ndarray:
        """Of ordered classes: the log odds of a class above the k-th are the sum of the terms less
        threshold k."""
        return self.fitted_model.link.cuts

    def decision_function(self, X: Any) -> np.ndarray:
        """With two classes, the log odds of the second. With more, each one's log odds against the
        first or, if they are ordered, its log probability."""
        return self._scores(X) if self.fitted_model.n_outputs > 1 else super().decision_function(X)


class ExposedRegressor(Regressor):
    """A regressor whose predictions may be in proportion to an exposure."""

    def predict(self, X: Any, exposure: Any = None) -> np.ndarray:
        """The expected y, in this much exposure or, without any, in one unit of it."""
        with threads(self.n_jobs):
            model, table = self.fitted_model, self.read_new(X)
            rates = model.predict(table, self.policy)
        if exposure is None:
            return rates
        column = read_vector(exposure, "exposure", table)
        refuse_missing(column, "exposure")
        return rates * self._exposures(column)

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """R² or, under a log link, the share of the deviance that is explained."""
        if exposure is None and not self.fitted_model.link.takes_exposure:
            return super().score(X, y, sample_weight)
        table, dataset = self.scored_rows(X, roles_of(y, exposure), sample_weight)
        link, columns = self.model_.link, dataset.columns
        sizes = self._exposures(columns["exposure"]) if exposure is not None else 1.0
        actual = columns["y"].as_numbers().values
        return link.explained(actual, self.predict(table), sizes, dataset.weights)

    def _exposures(self, column: Column) -> np.ndarray:
        check_exposure(self.model_.link, column.name, values := column.as_numbers().values)
        return values


class AmountModel(LikelihoodModel, ExposedRegressor):
    """A model of counts or amounts."""

    family: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family != "gaussian"
        return tags

    @property
    def r2_(self) -> float:
        """The share of the null deviance that is explained on the training rows."""
        return super().r2_

    @property
    def coef_(self) -> np.ndarray:
        """The standard deviation of each term, on the scale of the link: negative if it falls."""
        return self.fitted_model.sizes * self.model_.unit

    @property
    def intercept_(self) -> float:
        """The link of the mean, per unit of exposure, where every term is at its own mean."""
        return super().intercept_
