import os
from decimal import Decimal
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import nostra
from nostra import distributed
from oracles import survey

ESTIMATORS = [
    nostra.OptimalScalingRegressor(),
    nostra.OptimalScalingRegressor(
        "monotone", "monotone", missing="listwise", handle_unknown="ignore"
    ),
    nostra.OptimalScalingRegressor(nostra.Ordinal(bins=6), missing="mode"),
    nostra.AdditiveComponentsRegressor("lin, ord(1), nom(4)"),
    nostra.OptimalScalingRegressorCV(alphas=15, cv=4),
    nostra.OptimalScalingRegressorCV("numeric", alphas=15, response="spline"),
    nostra.AdditiveComponentsRegressorCV(cv=4),
    nostra.AdditiveComponentsRegressorCV({"age": "monotone"}, response="monotone", cv=3),
]


def awkward_table():
    """Sorted, with a category and the missing values each at one end."""
    X, y = survey(2400)
    table = X.assign(y=y).sort_values("age", ignore_index=True)
    table.loc[:20, "region"] = "west"
    table.loc[2300:, ["income", "region"]] = np.nan
    return table


def as_dask(parts):
    return dd.from_map(
        lambda k: parts[k], range(len(parts)), meta=parts[0][:0], enforce_metadata=False
    )


def partitions(table, cuts=(0, 0, 1, 500, 500, 900, 1000, 1100, 1200, 1300, 2300, 2400)):
    parts = [table[start:end] for start, end in pairwise(cuts)]
    orders = [
        sorted(part["region"].dropna().unique(), reverse=k % 2) for k, part in enumerate(parts)
    ]
    return [
        part.astype({"region": pd.CategoricalDtype(o)})
        for part, o in zip(parts, orders, strict=True)
    ]


def assert_same_fit(found, estimator, table, weights=None):
    X = table.drop(columns="y")
    expected = clone(estimator).fit(X, table["y"], weights)
    assert_allclose(found.predict(X), expected.predict(X), atol=1e-6)
    assert_allclose(found.coef_, expected.coef_, atol=1e-6)
    assert str(found.summary()) == str(expected.summary())
    assert_allclose(getattr(found, "mse_path_", 0), getattr(expected, "mse_path_", 0), rtol=1e-3)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=range(len(ESTIMATORS)))
def test_any_partitioning_equals_the_fit_in_memory(estimator):
    table = awkward_table()
    found = distributed.fit(clone(estimator), as_dask(partitions(table)), "y")
    assert_same_fit(found, estimator, table)


@pytest.mark.parametrize(("unit", "weight_type"), [(1, "frequency"), (1e-4, "sampling")])
@pytest.mark.parametrize("estimator", [ESTIMATORS[0], ESTIMATORS[4], ESTIMATORS[6]], ids=range(3))
def test_weights_as_a_column_or_a_series(estimator, unit, weight_type):
    table, estimator = awkward_table(), clone(estimator).set_params(weight_type=weight_type)
    weights = unit * np.random.default_rng(0).integers(0, 4, len(table))
    frame = dd.from_pandas(table.assign(w=weights), npartitions=5)
    for data, given in [(frame, "w"), (frame, frame["w"]), (frame.drop(columns="w"), frame["w"])]:
        assert_same_fit(
            distributed.fit(clone(estimator), data, "y", given), estimator, table, weights
        )


@pytest.mark.parametrize(
    ("estimator", "passes"),
    [(ESTIMATORS[0], 2), (ESTIMATORS[4], 2), (ESTIMATORS[6], 3)],
    ids=range(3),
)
def test_a_fit_reads_the_data_twice_and_again_for_held_out_errors(estimator, passes):
    parts, reads = partitions(awkward_table()), []
    frame = dd.from_map(
        lambda k: reads.append(k) or parts[k],
        range(len(parts)),
        meta=parts[0],
        enforce_metadata=False,
    )
    distributed.fit(clone(estimator), frame, "y")
    assert sorted(reads) == sorted(passes * list(range(len(parts))))


def test_parquet_streams_in_and_predictions_stay_lazy(tmp_path):
    table = awkward_table()
    table["y"] = pd.qcut(table["y"], 3, ["low", "mid", "high"])
    dd.from_pandas(table, npartitions=4).to_parquet(tmp_path)
    frame, estimator = dd.read_parquet(tmp_path), nostra.OptimalScalingRegressor(response="ordinal")
    predictions = distributed.predict(distributed.fit(clone(estimator), frame, "y"), frame)
    assert isinstance(predictions, dd.Series)
    assert_array_equal(
        predictions.compute(), estimator.fit(table.drop(columns="y"), table["y"]).predict(table)
    )


@pytest.mark.parametrize(("n_values", "rank_error"), [(131_072, 0), (400_000, 1e-4)])
def test_knots_are_exact_up_to_the_limit_and_close_beyond(n_values, rank_error):
    x = np.random.default_rng(0).lognormal(size=n_values)
    frame = dd.from_pandas(pd.DataFrame({"x": x, "y": np.log(x)}), npartitions=10)
    knots = (
        distributed.fit(nostra.OptimalScalingRegressor(), frame, "y").transformations_["x"].knots
    )
    shares = np.linspace(0, 1, 4)
    assert (np.quantile(x, np.maximum(shares - rank_error, 0)) <= knots + 1e-12).all()
    assert (np.quantile(x, np.minimum(shares + rank_error, 1)) >= knots - 1e-12).all()
    assert (knots[0], knots[-1]) == (x.min(), x.max())


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("income", np.inf, "'income' contains infinity"),
        ("y", np.nan, "y is missing"),
        ("age", "n/a", "'age' holds numbers as text"),
    ],
)
def test_a_bad_value_in_one_partition_gives_the_usual_error(name, value, message):
    parts = partitions(awkward_table())
    parts[4] = parts[4].assign(**{name: [value, *parts[4][name][1:]]})
    with pytest.raises(ValueError, match=message):
        distributed.fit(nostra.OptimalScalingRegressor(), as_dask(parts), "y")


def test_refusals_say_what_to_change():
    table = pd.DataFrame({"code": 3 * np.arange(20_000), "y": np.arange(20_000) % 7})
    frame = dd.from_pandas(table, npartitions=2)
    with pytest.raises(ValueError, match=r"Bin the finest.*'code'"):
        distributed.fit(nostra.OptimalScalingRegressor("ordinal"), frame, "y")
    with pytest.raises(ValueError, match="Did you mean 'code'"):
        distributed.fit(nostra.OptimalScalingRegressor(), frame, "Code")
    parts = partitions(awkward_table())
    parts[4] = parts[4].assign(
        grade=parts[4]["grade"].cat.reorder_categories(["top", "high", "mid", "low"])
    )
    with pytest.raises(ValueError, match=r"'grade'.*ordered differently"):
        distributed.fit(nostra.OptimalScalingRegressor(), as_dask(parts), "y")


def test_a_killed_worker_does_not_change_the_result(tmp_path):
    parts = partitions(awkward_table())

    def read_and_die_once_in_each_pass(k):
        if k == 6:
            visits = len(list(tmp_path.iterdir()))
            (tmp_path / str(visits)).touch()
            if visits in (0, 2):
                os._exit(1)
        return parts[k]

    frame = dd.from_map(
        read_and_die_once_in_each_pass, range(len(parts)), meta=parts[0], enforce_metadata=False
    )
    expected = distributed.fit(nostra.OptimalScalingRegressor(), as_dask(parts), "y")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 5}),
        LocalCluster(**options) as cluster,
        Client(cluster),
    ):
        found = distributed.fit(nostra.OptimalScalingRegressor(), frame, "y")
    assert len(list(tmp_path.iterdir())) >= 4
    assert_array_equal(found.coef_, expected.coef_)


@pytest.mark.parametrize(
    ("n_classes", "response"), [(2, "nominal"), (4, "nominal"), (4, "ordinal")]
)
def test_the_classifier_equals_its_fit_in_memory(n_classes, response):
    table = awkward_table()
    table["y"] = pd.qcut(table["y"], n_classes, labels=False)
    estimator, frame = (
        nostra.OptimalScalingClassifier(response=response),
        as_dask(partitions(table)),
    )
    found = distributed.fit(clone(estimator), frame, "y")
    expected = estimator.fit(table.drop(columns="y"), table["y"])
    assert_allclose(found.predict_proba(table), expected.predict_proba(table), atol=1e-5)
    predicted = distributed.predict(found, frame).compute()
    assert predicted.dtype == int
    assert_array_equal(predicted, expected.predict(table))


def test_new_categories_that_fill_one_partition_are_no_recoding():
    model = nostra.OptimalScalingRegressor().fit(
        pd.DataFrame({"shop": ["a", "b"] * 50}), np.arange(100) % 2
    )
    new = dd.from_pandas(pd.DataFrame({"shop": ["a"] * 960 + ["c"] * 40}), npartitions=20)
    with pytest.warns(nostra.DataWarning, match="not seen"):
        assert_allclose(
            distributed.predict(model, new).compute(), [0] * 960 + [0.5] * 40, atol=1e-12
        )


@pytest.mark.parametrize("scale", [1, 4])
def test_decimals_stay_numbers(scale):
    x = np.arange(200) % 9
    table = pd.DataFrame({"price": [Decimal(int(k)) / scale for k in x], "y": np.sqrt(x)})
    estimator, frame = (
        nostra.OptimalScalingRegressor("numeric"),
        dd.from_pandas(table, npartitions=3),
    )
    found = distributed.fit(clone(estimator), frame, "y")
    assert_same_fit(found, estimator, table)
    assert_allclose(distributed.predict(found, frame).compute(), found.predict(table))


def test_dates_keep_their_kind():
    table = pd.DataFrame(
        {"when": pd.date_range("2020", periods=400, freq="5h"), "y": np.arange(400) * 5 % 24}
    )
    estimator = nostra.OptimalScalingRegressor(nostra.PeriodicSpline("day"))
    found = distributed.fit(clone(estimator), dd.from_pandas(table, npartitions=3), "y")
    assert_same_fit(found, estimator, table)
    with pytest.raises(ValueError, match="fitted on dates"):
        found.predict(pd.DataFrame({"when": [20200115]}))
