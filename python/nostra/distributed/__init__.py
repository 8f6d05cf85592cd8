"""Fitting on Dask frames of any size. Install with the extra: `pip install ".[distributed]"`."""

from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import dask.dataframe as dd
import numpy as np
import pandas as pd

from nostra.data.table import Header, read_table
from nostra.design.dataset import roles_of
from nostra.distributed.decimals import with_decimals_as_numbers
from nostra.distributed.source import DaskSource
from nostra.fitting.estimator import AdditiveEstimator, RecipeEstimator, require_recipe
from nostra.model.additive import AdditiveModel
from nostra.model.unseen import Policy
from nostra.multivariate.components import Components
from nostra.multivariate.estimators import HomogeneityEstimator
from nostra.runtime.threads import threads

__all__ = ["fit", "predict", "transform"]

Estimator = TypeVar("Estimator", bound=RecipeEstimator | HomogeneityEstimator)


def fit(
    estimator: Estimator,
    dask_frame: Any,
    target: Any = None,
    sample_weight: Any = None,
    exposure: Any = None,
) -> Estimator:
    """Fit an estimator in two passes over a Dask frame, and return it.

    It runs on the current `dask.distributed.Client` if there is one, and else on Dask's local
    scheduler. A transformed numeric response, or a classifier, takes a third pass for calibration.
    Stated pairs take one more, and so do the intervals and bands of the automatic model.
    A logit or generalised linear model takes one more pass for each Newton step.

    Parameters
    ----------
    estimator : any regressor or classifier of nostra that is not bagged
        One that has a `cv` needs a whole number for it. `OptimalScalingPCA` and
        `MultipleCorrespondence` work too, without a target.
    dask_frame : dask.dataframe.DataFrame
        Every column but the target, the weights and the exposure is a predictor.
    target : column name
    sample_weight : column name or Dask series, optional
    exposure : column name, optional
        For `OptimalScalingGLM`. Its predictions are then per unit of exposure.
    """
    if isinstance(estimator, HomogeneityEstimator):
        estimator.refuse_response(target=target, exposure=exposure)
        roles, cv = {}, None
    else:
        roles = roles_of(target, exposure)
        cv = require_recipe(estimator, "distributed.fit").recipe().cv
    _check_frame(dask_frame)
    source = DaskSource(dask_frame, roles, sample_weight, estimator.reading, cv)
    with threads(estimator.n_jobs):
        estimator.fit_source(source)
    return estimator


def predict(estimator: AdditiveEstimator, dask_frame: Any) -> Any:
    """A lazy Dask series of a fitted estimator's predictions. Other columns are ignored."""
    if isinstance(estimator, HomogeneityEstimator):
        raise TypeError(
            "This model predicts nothing. For object scores, use distributed.transform."
        )
    model, name = estimator.fitted_model, type(estimator).__name__
    dask_frame = _with_columns(dask_frame, model.header, name)
    dtype = model.link.predict(model.intercept[None]).dtype
    meta = pd.Series([], dask_frame._meta.index, dtype, name="prediction")
    policy = replace(estimator.policy, is_whole_batch=False)
    task = partial(_predict_partition, model, policy, name, dtype)
    return dask_frame.map_partitions(task, meta=meta)


def _predict_partition(
    model: AdditiveModel, policy: Policy, name: str, dtype: Any, partition: pd.DataFrame
) -> pd.Series:
    if len(partition) == 0:
        return pd.Series([], partition.index, dtype, name="prediction")
    with threads(1):  # Dask runs partitions side by side
        values = model.predict(read_table(partition, model.header, name), policy)
    return pd.Series(values, partition.index, dtype, name="prediction")


def transform(estimator: HomogeneityEstimator, dask_frame: Any) -> Any:
    """A lazy Dask frame of object scores, from `OptimalScalingPCA` or `MultipleCorrespondence`."""
    if not isinstance(estimator, HomogeneityEstimator):
        raise TypeError("distributed.transform takes OptimalScalingPCA or MultipleCorrespondence.")
    fitted, name = estimator.fitted_model, type(estimator).__name__
    header = fitted.active_header if fitted.header.named else fitted.header
    dask_frame = _with_columns(dask_frame, header, name)
    task = partial(
        _score_partition, fitted, header, replace(estimator.policy, is_whole_batch=False)
    )
    return dask_frame.map_partitions(task, meta=task(dask_frame._meta))


def _score_partition(
    fitted: Components, header: Header, policy: Policy, partition: pd.DataFrame
) -> pd.DataFrame:
    if len(partition) == 0:
        return fitted.frame(np.empty((0, fitted.n_dimensions)), partition.index)
    with threads(1):
        return fitted.frame(fitted.scores(read_table(partition, header), policy), partition.index)


def _with_columns(frame: Any, header: Header, reader: str) -> Any:
    """The frame with a fitted model's columns alone, if those have names."""
    _check_frame(frame)
    if not header.named:
        return frame
    header.require(list(frame.columns), reader)
    return with_decimals_as_numbers(frame)[header.names]


def _check_frame(frame: Any) -> None:
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(
            f"Expected a Dask frame, not {type(frame).__name__}. Use the estimator itself."
        )
