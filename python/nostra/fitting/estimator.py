"""What the estimators share: the pipeline from a source to a model, and predicting from that."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from nostra.data.columns import Column
from nostra.data.table import Header, Table, read_table
from nostra.data.vectors import read_response, read_weights
from nostra.design.dataset import Dataset, Reading
from nostra.design.memory import MemoryRows, MemorySource
from nostra.design.rows import EncodedRows
from nostra.design.source import Source
from nostra.fitting.recipe import Recipe, warn_if_saturated, warn_unconverged
from nostra.fitting.uncertainty import model_with_uncertainty
from nostra.levels.level import Level
from nostra.model.additive import AdditiveModel
from nostra.model.interaction import ByPair
from nostra.model.rating import rating_table
from nostra.model.summary import ModelSummary, summarise_model
from nostra.model.transformation import ByColumn, Quantifications, Transformation
from nostra.model.unseen import Policy
from nostra.runtime.threads import threads


class FittedModel(Protocol):
    @property
    def header(self) -> Header: ...

    @property
    def additive(self) -> AdditiveModel: ...


Model = TypeVar("Model", bound=FittedModel)


class TableEstimator(BaseEstimator, ABC, Generic[Model]):
    """An estimator that reads new tables like the one that it was fitted on."""

    model_: Model
    missing: str
    weight_type: str
    handle_unknown: str
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def fitted_model(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.model_

    @property
    def header(self) -> Header:
        return self.fitted_model.header

    @property
    def transformations_(self) -> ByColumn[Transformation | Quantifications]:
        """Each column's transformation, of mean 0 and variance 1, by name or position."""
        return ByColumn(self.header, [term.shown for term in self.model_.additive.column_terms])

    @property
    def levels_(self) -> ByColumn[Level | None]:
        """The level that each column got; None where it has several."""
        return ByColumn(self.header, [term.level for term in self.model_.additive.column_terms])

    @property
    def reading(self) -> Reading:
        return Reading(self.missing, self.weight_type)

    @property
    def policy(self) -> Policy:
        return Policy(self.handle_unknown)

    @property
    def n_features_in_(self) -> int:
        return len(self.header.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.header.named or not all(isinstance(name, str) for name in self.header.names):
            raise AttributeError("feature_names_in_ needs a table with text as its column names.")
        return np.array(self.header.names, dtype=object)

    def read_new(self, X: Any) -> Table:
        return read_table(X, self.header, type(self).__name__)

    def require_weights(self, sample_weight: Any) -> None:
        """Refuse to refit a weighted model without weights."""
        model = vars(self).get("model_")
        if model is not None and model.additive.diagnostics.is_weighted and sample_weight is None:
            raise ValueError(
                f"This {type(self).__name__} was fitted with weights, and without them its "
                "resamples would describe another model. Pass the same sample_weight."
            )

    def read_again(
        self, X: Any, roles: Mapping[str, Any], sample_weight: Any, groups: Any, strata: Any
    ) -> MemorySource:
        """Training rows for another fit, with the columns of the last one if there was one."""
        model = vars(self).get("model_")
        self.require_weights(sample_weight)
        if (
            model is not None
            and model.additive.diagnostics.has_exposure
            and "exposure" not in roles
        ):
            raise ValueError(
                f"This {type(self).__name__} was fitted with an exposure. Pass the same exposure."
            )
        dataset = Dataset.read(
            X,
            roles,
            self.reading,
            sample_weight=sample_weight,
            groups=groups,
            strata=strata,
            like=None if model is None else model.header,
        )
        return MemorySource(dataset)


class AdditiveEstimator(TableEstimator[AdditiveModel]):
    """A supervised estimator. It keeps an `AdditiveModel` in `model_`, and predicts from that."""

    @property
    def interactions_(self) -> ByPair:
        """Each pair's contribution, in the units of `predict_terms`, by its two columns."""
        return self.fitted_model.interactions

    def predict(self, X: Any) -> np.ndarray:
        """Predict y: in its own units, as one of its labels, or as the most probable class."""
        scores = self._scores(X)
        return self.model_.link.predict(scores)

    def predict_terms(self, X: Any) -> pd.DataFrame:
        """Each predictor's contribution, a column each, and then each pair's, named "a:b".

        With `intercept_` they add up to the prediction or, if the response is transformed, to the
        predicted value of its transformation. Several dimensions each get their own columns.
        """
        with threads(self.n_jobs):
            table, model = self.read_new(X), self.model_
            terms = model.term_scores(table, self.policy)
        names = model.term_header.names
        if model.n_outputs > 1:
            names = pd.MultiIndex.from_product([model.link.output_names(model.n_outputs), names])
        return pd.DataFrame(terms, index=table.index, columns=names, copy=False)

    def rating_table(self) -> pd.DataFrame:
        """The whole model in one long frame. A row's score is the sum of the lines that it meets.

        Each line has a `term`, a `kind` and an `effect` on the scale of `predict_terms`; under a
        log or logit link, also its exponential, the `factor`. A "piece" adds `c1 * t + c2 * t**2 +
        ...` to its effect, with `t = x - origin`, for `from <= x < to`. Dates count in seconds, and
        x is taken modulo any `period`. A pair has a "cell" for each `category` and `category_2`,
        and is linear between cells at numbers.
        """
        return rating_table(self.fitted_model)

    def summary(self) -> ModelSummary:
        """The size and fit of the model, and each predictor's level, weight and missing share."""
        return summarise_model(type(self).__name__, self.fitted_model)

    def _scores(self, X: Any) -> np.ndarray:
        with threads(self.n_jobs):
            return self.fitted_model.scores(self.read_new(X), self.policy)

    def _read_scored(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Table, Column, np.ndarray | None]:
        counted, dataset = self.scored_rows(X, {"y": y}, sample_weight)
        return counted, dataset.columns["y"], dataset.weights

    def scored_rows(
        self, X: Any, roles: Mapping[str, Any], sample_weight: Any
    ) -> tuple[Table, Dataset]:
        """The rows that `score` counts, with y and the weights checked as `fit` checks them."""
        table, reading = self.read_new(X), self.reading
        response, weights = read_response(roles["y"], table), read_weights(sample_weight, table)
        if reading.missing == "listwise":
            weights = ~response.is_missing() * (1.0 if weights is None else weights)
        checked = Reading("category", reading.weight_type)
        dataset = Dataset.of(table, roles, checked, weights)
        reading.refuse_empty(dataset.n_rows)
        return table if dataset.kept is None else table.take(dataset.kept), dataset


class RecipeEstimator(AdditiveEstimator):
    """A supervised estimator that is fitted by a `Recipe`, wherever the rows are."""

    @abstractmethod
    def recipe(self) -> Recipe:
        """Check the parameters, and say how to fit."""

    def fit_source(self, source: Source[EncodedRows]) -> Self:
        recipe = self.recipe()
        Policy(self.handle_unknown)  # a bad value is refused now, and not at the first prediction
        solution = recipe.solve_to_keep(recipe.encode(source))
        model = model_with_uncertainty(solution)
        solution.warn()
        if not solution.converged:
            warn_unconverged()
        warn_if_saturated(solution.free_df(), solution.design.n_samples)
        self.__dict__.update(solution.attributes, model_=model)  # at once: no half-fitted model
        return self

    def _fit(
        self, X: Any, roles: Mapping[str, Any], sample_weight: Any, groups: Any = None
    ) -> Self:
        with threads(self.n_jobs):
            dataset = Dataset.read(
                X, roles, self.reading, sample_weight=sample_weight, groups=groups
            )
            return self.fit_source(MemorySource(dataset))

    def encode_again(
        self,
        X: Any,
        roles: Mapping[str, Any],
        *,
        sample_weight: Any,
        groups: Any,
        strata: Any = None,
    ) -> MemoryRows:
        """Training rows for resampling, with the columns of the last fit if there was one."""
        source = self.read_again(X, roles, sample_weight, groups, strata)
        return self.recipe().encode(source)


def require_recipe(estimator: Any, caller: str) -> RecipeEstimator:
    """The user's estimator, or an error if `caller` cannot refit it."""
    if not isinstance(estimator, RecipeEstimator):
        raise TypeError(
            f"{caller} takes a regressor or classifier of nostra, such as OptimalScalingRegressor, "
            f"that is not bagged or in a pipeline; got {type(estimator).__name__}."
        )
    return estimator
