"""The correlations of a model's variables, before and after they are scaled."""

import numpy as np
import pandas as pd

from nostra.data.categories import Categories
from nostra.data.columns import Column
from nostra.data.table import Table
from nostra.model.additive import AdditiveModel
from nostra.model.transformation import Transformation
from nostra.model.unseen import Policy


def correlations(
    model: AdditiveModel, table: Table, y: Column, weights: np.ndarray | None, policy: Policy
) -> pd.DataFrame:
    """Of the predictors and the response, for a model with one output."""
    functions = [*(term.transformations[0] for term in model.column_terms), model.response[0]]
    before = np.column_stack(list(map(_unscaled, functions, [*table.columns, y])))
    predictors = model.transformed(table, policy)[:, : len(table.names)]
    after = np.column_stack([predictors, model.response[0].on(y)])
    names = [own.name for own in functions]
    return pd.concat(
        {
            stage: pd.DataFrame(_correlate(values, weights), names, names)
            for stage, values in {"before": before, "after": after}.items()
        }
    )


def _unscaled(function: Transformation, column: Column) -> np.ndarray:
    """Numbers as they are, and labels by their rank. Missing values and special codes are NaN."""
    marginal = function.marginal
    if isinstance(marginal.points, list):
        labelled = column.as_labels()
        ranks = np.append(Categories(marginal.points).codes_of(labelled.categories), np.nan)
        return np.where(ranks < len(marginal.points), ranks, np.nan)[labelled.codes]
    values = column.as_numbers().values.astype(float)
    return np.where(np.isin(values, list(marginal.special)), np.nan, values)


def _correlate(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """NaN counts as its column's mean, and a constant is uncorrelated with the others."""
    known = np.ma.masked_invalid(values)
    known -= known.min(axis=0)  # so that a constant is exactly 0
    centred = (known - np.ma.average(known, axis=0, weights=weights)).filled(0)
    products = centred.T @ (centred if weights is None else centred * weights[:, None])
    lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
    result = products / lengths / lengths[:, None]
    np.fill_diagonal(result, 1)
    return result
