"""A fitted model as one SQL expression."""

from typing import Any

from nostra.fitting.estimator import AdditiveEstimator
from nostra.runtime.parameters import check_choice


def to_sql(
    model: AdditiveEstimator,
    dialect: str = "duckdb",
    *,
    probability_of: Any = None,
    exposure: str | None = None,
    table: str | None = None,
) -> str:
    """One SQL expression that gives what `predict` gives, from columns named as in training.

    NULL is a missing value. A category that training lacked contributes the training mean, as under
    `handle_unknown="ignore"`. It needs the extra `nostra[sql]`.

    Parameters
    ----------
    model : a fitted regressor or classifier
    dialect : {"duckdb", "sqlite", "postgres"}
        SQLite has no types for time: it must hold dates as ISO text, and durations in seconds.
    probability_of : label, optional
        Give this class's probability, and not the most probable class.
    exposure : str, optional
        The column to multiply a rate by. Without it, a prediction is per unit of exposure.
    table : str, optional
        A name to qualify the columns with, for use in a join.
    """
    check_choice("dialect", dialect, ["duckdb", "sqlite", "postgres"])
    if not isinstance(model, AdditiveEstimator):
        raise TypeError(
            "to_sql takes a fitted regressor or classifier of nostra, outside any pipeline or "
            f"search; got {type(model).__name__}."
        )
    fitted = model.fitted_model
    if exposure is not None and not (fitted.link.takes_exposure and isinstance(exposure, str)):
        raise ValueError("exposure must name a column, and only a model with a log link takes one.")
    try:
        from nostra.io.sql_models import model_sql
    except ModuleNotFoundError as error:
        raise ImportError("to_sql needs sqlglot: pip install 'nostra[sql]'.") from error
    return model_sql(fitted, dialect, probability_of, exposure, table)
