"""Cross-validated comparison of models on shared splits: the paper's Tables 1 and 4."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing  # public, in spite of its name
from sklearn.utils.validation import has_fit_parameter

from nostra._core import solve
from nostra.data.categories import Categories
from nostra.design.dataset import Dataset, Reading, roles_of
from nostra.design.folds import Split, make_splits
from nostra.design.memory import MemorySource
from nostra.fitting.estimator import TableEstimator
from nostra.levels.notation import read_components
from nostra.levels.rules import rules_for
from nostra.model.links import Identity, Link, label_array
from nostra.objectives.families import amount_family, check_exposure
from nostra.objectives.schedule import Schedule
from nostra.objectives.squared_error import SquaredError, has_numeric_response
from nostra.runtime.parameters import check_integer, draw_seed, random_generator
from nostra.runtime.threads import map_in_threads, threads

# Mean losses on a split: a pair, training and test, for each of some models.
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
    weight_type: str = "sampling",
    exposure: Any = None,
    family: Any = None,
) -> pd.DataFrame:
    """Estimate how well models predict new rows, with the same splits for all.

    A model in the paper's notation is refitted on each split with that split's own ranges and
    categories; only its levels and interior knots come from the predictors of all the rows. Any
    other estimator is cloned and refitted whole.

    Parameters
    ----------
    models : list or dict
        Notations, lists of `Component` or scikit-learn regressors; or classifiers; or a dict from
        names to them.
    n_splits, test_size, random_state
        Random splits, as by scikit-learn's ShuffleSplit.
    cv : int, splitter or pairs of positions, optional
        Splits to use instead.
    groups : array, optional
        Rows of one group stay on one side of every split.
    sample_weight : array, optional
        Weights the errors, and is handed to each estimator's `fit` unchanged.
    weight_type : {"sampling", "frequency"}
        With frequencies, the copies of a row are split as repeated rows would be. A model that
        says "frequency" says so for all.
    exposure : array, optional
        Handed to each estimator whose `fit` takes one. Any other is fitted to y over the exposure,
        with weights that make that the same problem.
    family : {"poisson", "gamma", "gaussian"} or Tweedie(power), optional
        The deviance that regressors are judged by. By default that of the models that have a
        `family`, and otherwise the squared error.

    Returns
    -------
    DataFrame
        A row per model, best first: the mean and standard deviation over the splits of the RMSE, in
        y's units, as `train_rmse`, `train_sd`, `test_rmse` and `test_sd`. Classifiers have
        `train_log_loss` and `test_log_loss` instead, and counts and amounts the mean
        `train_deviance` and `test_deviance`.
    """
    named = _named(models)
    notated = {name: model for name, model in named.items() if not hasattr(model, "fit")}
    others = {name: model for name, model in named.items() if name not in notated}
    n_classifiers = sum(map(is_classifier, others.values()))
    if 0 < n_classifiers < len(named):
        raise ValueError("compare takes regressors or classifiers, but not both at once.")
    with threads(n_jobs):
        reading = _shared_reading(others.values(), weight_type, sample_weight)
        dataset = Dataset.read(
            X, roles_of(y, exposure), reading, sample_weight=sample_weight, groups=groups
        )
        link = _shared_link(others.values(), family)
        if exposure is not None:
            own = dataset.columns["exposure"]
            check_exposure(link, own.name, own.as_numbers().values)
        if notated and link.takes_exposure:
            raise ValueError(
                "Models in the paper's notation are judged by their squared error. Pass "
                "family='gaussian', or pass estimators instead."
            )
        loss = _LogLoss(dataset) if n_classifiers else _Deviance(dataset, link)
        scorers = [_estimator_scorer(model, X, loss, dataset) for model in others.values()]
        if notated:
            scorers.append(_notation_scorer(list(notated.values()), dataset))
    total = None if cv is not None else check_integer("n_splits", n_splits, 1)
    configuration = get_config()  # which scikit-learn keeps for each thread

    def score(split: Split) -> list[tuple[float, float]]:
        with config_context(**configuration):
            return [pair for scorer in scorers for pair in scorer(split)]

    if cv is None:
        splits = _random_splits(dataset, n_splits, test_size, random_state)
    else:
        splits = make_splits(
            cv, draw_seed(random_state) if isinstance(cv, Integral) else 0, dataset
        )
    results = map_in_threads(score, splits, total=total, n_jobs=n_jobs, description="Splits")
    errors = loss.reported(np.array(list(results)))  # splits, models, sides
    means, spreads = errors.mean(axis=0), errors.std(axis=0, ddof=min(1, len(errors) - 1))
    columns = {
        f"train_{loss.name}": means[:, 0],
        "train_sd": spreads[:, 0],
        f"test_{loss.name}": means[:, 1],
        "test_sd": spreads[:, 1],
    }
    table = pd.DataFrame(columns, index=pd.Index([*others, *notated], name="model"))
    return table.sort_values(f"test_{loss.name}", kind="stable")


def _own_parts(models: Iterable[Any]) -> list[TableEstimator]:
    """The estimators of nostra among the models, and inside them."""
    parts = (part for model in models for part in [model, *model.get_params().values()])
    return [part for part in parts if isinstance(part, TableEstimator)]


def _shared_reading(models: Iterable[Any], weight_type: str, sample_weight: Any) -> Reading:
    """Weights are frequencies if the caller or any model says so."""
    reading = Reading(weight_type=weight_type)
    for part in _own_parts(models):
        part.require_weights(sample_weight)
        if part.reading.counts_copies:
            reading = Reading(weight_type="frequency")
    return reading


def _shared_link(models: Iterable[Any], family: Any) -> Link:
    """The link whose deviance the models are judged by."""
    if family is not None:
        return amount_family(family).link
    families = {
        amount_family(part.get_params()["family"])
        for part in _own_parts(models)
        if "family" in part.get_params()
    }
    if len(families) > 1:
        raise ValueError(
            "The models have different families, whose deviances cannot be compared. Say which to "
            "judge them all by, as in family='poisson'."
        )
    return families.pop().link if families else Identity()


class _Deviance:
    """Under the identity link it is the squared error, and is reported as its root."""

    def __init__(self, dataset: Dataset, link: Link) -> None:
        self.y, self.link = dataset.columns["y"].as_numbers().values, link
        self.name = "deviance" if link.takes_exposure else "rmse"
        self._exposure = dataset.columns.get("exposure")

    def in_rows(self, fitted: Any, X: Any, rows: np.ndarray) -> np.ndarray:
        sizes = 1 if self._exposure is None else self._exposure.as_numbers().values[rows]
        return self.link.deviances(self.y[rows], sizes * np.ravel(fitted.predict(X)))

    def reported(self, means: np.ndarray) -> np.ndarray:
        return np.sqrt(means) if self.name == "rmse" else means


class _LogLoss:
    name = "log_loss"
    link: Link = Identity()  # of no use for classes, which have no exposure

    def __init__(self, dataset: Dataset) -> None:
        self._classes = classes = dataset.columns["y"].as_labels()
        self.y = label_array(classes.categories)[classes.codes]
        if classes.ordered:
            self.y = pd.Categorical.from_codes(classes.codes, classes.categories, ordered=True)

    def in_rows(self, fitted: Any, X: Any, rows: np.ndarray) -> np.ndarray:
        """A class that the training rows lacked has the least probability that counts, 1e-15."""
        places = Categories(fitted.classes_.tolist()).codes_of(self._classes.categories)
        probabilities = np.pad(fitted.predict_proba(X), [(0, 0), (0, 1)])
        own = probabilities[np.arange(len(rows)), places[self._classes.codes[rows]]]
        return -np.log(np.maximum(own, 1e-15))

    def reported(self, means: np.ndarray) -> np.ndarray:
        return means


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


def _random_splits(
    dataset: Dataset, count: int, test_size: float, random_state: Any
) -> Iterator[Split]:
    if isinstance(random_state, np.random.Generator):  # which scikit-learn does not take
        random_state = draw_seed(random_state)
    if dataset.groups is not None or (copies := dataset.copies) is None:
        splitter = ShuffleSplit if dataset.groups is None else GroupShuffleSplit
        yield from make_splits(
            splitter(count, test_size=test_size, random_state=random_state), 0, dataset
        )
        return
    random, total = random_generator(random_state), int(copies.sum())
    n_test = test_size if isinstance(test_size, Integral) else int(np.ceil(test_size * total))
    check_integer("The number of test rows", n_test, 1, total - 1)
    for _ in range(count):
        if total < 10**9:  # NumPy's limit for drawing without replacement
            test = random.multivariate_hypergeometric(copies.astype(np.int64), n_test)
        else:
            test = random.binomial(copies.astype(np.int64), n_test / total)
        yield Split(partial(np.subtract, copies, test), partial(test.astype, float))


def _notation_scorer(models: list[Any], dataset: Dataset) -> Scorer:
    """All the models share one design, and so one set of cross-products per split."""
    schedules = [read_components(model) for model in models]
    rules = [
        rules_for(own.levels, dataset.header) for components in schedules for own in components
    ]
    rows = MemorySource(dataset).encode(rules, SquaredError.of("numeric").roles)
    design, variables = rows.design, iter(rows.design.variables)
    if not has_numeric_response(design):
        raise ValueError("compare measures errors in y's units, so y must hold plain numbers.")
    sweeps = [Schedule(tuple(own.n_sweeps for own in components)) for components in schedules]
    response, exact = design.role_variables["y"], any(own.is_exact for own in sweeps)
    in_core = [own.to_core(response, [next(variables) for _ in own.sweeps]) for own in sweeps]

    def score(split: Split) -> list[tuple[float, float]]:
        train = split.train()
        training = rows.reweighted(train).sample(exact=exact)
        return solve.validate(training, in_core, rows.block.encoded, train, split.test())

    return score


def _last_step(model: Any) -> tuple[str, Any]:
    """The estimator at the end of any pipelines, after the prefix of its arguments to `fit`."""
    if not isinstance(model, Pipeline):
        return "", model
    name, step = model.steps[-1]
    prefix, last = _last_step(step)
    return f"{name}__{prefix}", last


def _take_rows(X: Any, rows: np.ndarray) -> Any:
    frame = X if isinstance(X, pd.DataFrame) else nw.from_native(X, pass_through=True)
    return frame[rows].to_native() if isinstance(frame, nw.DataFrame) else _safe_indexing(X, rows)


def _estimator_scorer(model: Any, X: Any, loss: _Deviance | _LogLoss, dataset: Dataset) -> Scorer:
    model = clone(model)
    settings = {"handle_unknown": "ignore"}  # a category may well fall in the held-out rows alone
    settings |= {"weight_type": "frequency"} if dataset.reading.counts_copies else {}
    for part in _own_parts([model]):
        part.set_params(**{key: settings[key] for key in settings.keys() & part.get_params()})
    prefix, last = _last_step(model)
    positions = np.arange(dataset.n_rows) if dataset.kept is None else np.flatnonzero(dataset.kept)

    def score(split: Split) -> list[tuple[float, float]]:
        weights = split.train(), split.test()
        sides = split.positions or tuple(map(np.flatnonzero, weights))
        # A splitter may list a row twice. It is then passed twice, each time with its own weight.
        if split.positions is not None:
            weights = (np.ones(dataset.n_rows) if dataset.weights is None else dataset.weights,) * 2
        tables, options = [_take_rows(X, positions[rows]) for rows in sides], {}
        if dataset.weights is not None:
            options[f"{prefix}sample_weight"] = weights[0][sides[0]]
        if dataset.groups is not None and has_fit_parameter(model, "groups"):
            options["groups"] = dataset.groups.codes[sides[0]]
        y = loss.y[sides[0]]
        if (exposure := dataset.columns.get("exposure")) is not None:
            sizes = exposure.as_numbers().values[sides[0]]
            if has_fit_parameter(last, "exposure"):
                options[f"{prefix}exposure"] = sizes
            else:
                y, information = y / sizes, loss.link.information(sizes)
                options[f"{prefix}sample_weight"] = weights[0][sides[0]] * information
        try:
            fitted = clone(model).fit(tables[0], y, **options)
        except ValueError as error:
            error.add_note(f"This arose in the {len(y):,} training rows of one split.")
            raise
        train, test = (
            np.average(loss.in_rows(fitted, table, rows), weights=own[rows])
            for rows, table, own in zip(sides, tables, weights, strict=True)
        )
        return [(train, test)]

    return score
