"""Regression on Dask frames of any size. Install with the extra: `pip install ".[distributed]"`."""

from typing import Any, TypeVar

import dask.dataframe as dd
import pandas as pd

from nostra.distributed.source import DaskSource
from nostra.regression.base import SolvedRegressor
from nostra.runtime.threads import threads

__all__ = ["fit", "predict"]

Estimator = TypeVar("Estimator", bound=SolvedRegressor)


def fit(estimator: Estimator, dask_frame: Any, target: Any, sample_weight: Any = None) -> Estimator:
    """Fit an estimator in two passes over a Dask frame, and return it.

    It runs on the current `dask.distributed.Client` if there is one, and else on Dask's local
    scheduler. A transformed numeric response takes a third pass, to calibrate predictions.

    Parameters
    ----------
    estimator : OptimalScalingRegressor, AdditiveComponentsRegressor or their CV versions
        A CV version needs a whole number for `cv`.
    dask_frame : dask.dataframe.DataFrame
        Every column but the target and the weights is a predictor.
    target : column name
    sample_weight : column name or Dask series, optional
    """
    if not isinstance(estimator, SolvedRegressor):
        raise TypeError(
            "distributed.fit takes OptimalScalingRegressor, AdditiveComponentsRegressor or one of "
            f"their CV versions; got {type(estimator).__name__}."
        )
    _check_frame(dask_frame)
    estimator._check_input_options()
    source = DaskSource(
        dask_frame, target, sample_weight, estimator.missing, getattr(estimator, "cv", None)
    )
    with threads(estimator.n_jobs):
        return estimator._fit_source(source)


def predict(estimator: Any, dask_frame: Any) -> Any:
    """A lazy Dask series of a fitted estimator's predictions. Other columns are ignored."""
    _check_frame(dask_frame)
    header = estimator._fitted.header
    blank = pd.DataFrame(float("nan"), index=[0], columns=header.names)
    meta = pd.Series(estimator.predict(blank)[:0], dask_frame._meta.index, name="prediction")
    if header.named:
        header.require(list(dask_frame.columns), type(estimator).__name__)
        dask_frame = dask_frame[header.names]
    return dask_frame.map_partitions(_predict_partition, estimator, meta.dtype, meta=meta)


def _predict_partition(partition: pd.DataFrame, estimator: Any, dtype: Any) -> pd.Series:
    values = estimator.predict(partition) if len(partition) else []
    return pd.Series(values, partition.index, dtype, name="prediction")


def _check_frame(frame: Any) -> None:
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(
            f"Expected a Dask frame, not {type(frame).__name__}. Use the estimator itself."
        )
