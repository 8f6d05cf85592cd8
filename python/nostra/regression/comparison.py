"""Cross-validated comparison of models on shared splits: the paper's Tables 1 and 4."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing  # public, in spite of its name
from sklearn.utils.validation import has_fit_parameter

from nostra._core import solve
from nostra.regression.base import AdditiveRegressor
from nostra.regression.folds import Split, make_splits
from nostra.regression.notation import stages_for
from nostra.regression.rules import response_rule
from nostra.regression.source import TableProblem, TableSource
from nostra.runtime.parameters import check_integer, draw_seed
from nostra.runtime.threads import map_in_threads, threads

# Mean squared errors on a split: a pair, training and test, for each of some models.
Scorer = Callable[[Split], list[tuple[float, float]]]


def compare(
    X: Any,
    y: Any,
    models: Any,
    n_splits: int = 150,
    test_size: float = 0.1,
    random_state: Any = 0,
    *,
    cv: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Estimate how well models predict new rows, with the same splits for all.

    A model in the paper's notation is refitted on each split with that split's own ranges and
    categories; only its levels and interior knots come from the predictors of all the rows. Any
    other regressor is cloned and refitted whole.

    Parameters
    ----------
    models : list or dict
        Notations, lists of `Component` or scikit-learn regressors; or a dict from names to them.
    n_splits, test_size, random_state
        Random splits, as by scikit-learn's ShuffleSplit.
    cv : int, splitter or pairs of positions, optional
        Splits to use instead.
    groups : array, optional
        Rows of one group stay on one side of every split.

    Returns
    -------
    DataFrame
        A row per model, best first: the mean and standard deviation over the splits of the RMSE, in
        y's units, as `train_rmse`, `train_sd`, `test_rmse` and `test_sd`.
    """
    named = _named(models)
    with threads(n_jobs):
        source = TableSource.read(X, y, sample_weight, groups, "category")
        response = source.columns[-1].as_numbers().values
        notated = {name: model for name, model in named.items() if not hasattr(model, "fit")}
        others = {name: model for name, model in named.items() if name not in notated}
        scorers = [_estimator_scorer(model, X, response, source) for model in others.values()]
        if notated:
            scorers.append(_notation_scorer(list(notated.values()), source))
    total = None
    if cv is None:
        total = check_integer("n_splits", n_splits, 1)
        splitter = ShuffleSplit if groups is None else GroupShuffleSplit
        if isinstance(random_state, np.random.Generator):  # which scikit-learn does not take
            random_state = draw_seed(random_state)
        cv = splitter(n_splits, test_size=test_size, random_state=random_state)
    results = map_in_threads(
        lambda split: [pair for scorer in scorers for pair in scorer(split)],
        make_splits(cv, draw_seed(random_state) if np.isscalar(cv) else 0, source, source.weights),
        total=total,
        n_jobs=n_jobs,
        description="Splits",
    )
    rmse = np.sqrt(list(results))  # splits, models, sides
    means, spreads = rmse.mean(axis=0), rmse.std(axis=0, ddof=min(1, len(rmse) - 1))
    columns = {
        "train_rmse": means[:, 0],
        "train_sd": spreads[:, 0],
        "test_rmse": means[:, 1],
        "test_sd": spreads[:, 1],
    }
    table = pd.DataFrame(columns, index=pd.Index([*others, *notated], name="model"))
    return table.sort_values("test_rmse", kind="stable")


def _named(models: Any) -> dict[Any, Any]:
    if isinstance(models, str) or hasattr(models, "fit"):
        models = [models]
    if isinstance(models, Sequence):
        names = [str(model) for model in models]
        if len(set(names)) < len(names):
            raise ValueError("Two of the models have the same name. Name them, in a dict.")
        models = dict(zip(names, models, strict=True))
    if not isinstance(models, Mapping) or not models:
        raise ValueError(f"models must be a list or dict of at least one model; got {models!r}.")
    return dict(models)


def _notation_scorer(models: list[Any], source: TableSource) -> Scorer:
    """All the models share one plan, and so one set of cross-products per split."""
    stages = [stages_for(model, source.header) for model in models]
    everything = [stage for own in stages for stage in own]
    problem = source.prepare(everything, response_rule("numeric"), "category")
    assert isinstance(problem, TableProblem)
    plan, planned = problem.plan, iter(problem.plan.components)
    if not plan.has_numeric_response:
        raise ValueError("compare measures errors in y's units, so y must hold plain numbers.")
    schedules = [plan.schedule([next(planned) for _ in own]) for own in stages]
    exact = any(stage.n_sweeps is None for stage in everything)

    def score(split: Split) -> list[tuple[float, float]]:
        train, test = split.weights(source.n_rows, source.weights)
        training = problem.reweighted(train).sample(exact=exact)
        return solve.validate(training, schedules, problem.design, train, test)

    return score


def _weights_parameter(model: Any) -> str:
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{_weights_parameter(last)}"
    return "sample_weight"


def _estimator_scorer(model: Any, X: Any, y: np.ndarray, source: TableSource) -> Scorer:
    model = clone(model)
    if isinstance(model, AdditiveRegressor):
        # A category may well fall in the held-out rows alone.
        keys = [key for key in model.get_params() if key.endswith("handle_unknown")]
        model.set_params(**dict.fromkeys(keys, "ignore"))
    positions = np.arange(len(y)) if source.kept is None else np.flatnonzero(source.kept)
    weights = source.weights
    weights_name = "" if weights is None else _weights_parameter(model)

    def score(split: Split) -> list[tuple[float, float]]:
        tables = [_safe_indexing(X, positions[rows]) for rows in split]
        options = {} if weights is None else {weights_name: weights[split.train]}
        if source.groups and has_fit_parameter(model, "groups"):
            options["groups"] = source.groups.codes[split.train]
        fitted = clone(model).fit(tables[0], y[split.train], **options)
        train, test = (
            np.average(
                (y[rows] - np.ravel(fitted.predict(table))) ** 2,
                weights=None if weights is None else weights[rows],
            )
            for rows, table in zip(split, tables, strict=True)
        )
        return [(train, test)]

    return score
