"""Five-fold RMSE of `AdditiveComponentsRegressorCV()` and its peers, as a Markdown table.

Usage: python bench/accuracy.py [TABLE ...]
"""

import subprocess
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingRegressor
from pygam import LinearGAM, l, s
from pygam.terms import TermList
from scipy.stats import gmean
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

import nostra
from accuracy_data import DEVELOPMENT, KEPT_ASIDE, Task, folds, load
from measure import has_r_package, run_r

Method = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], np.ndarray]


def encoder(X: pd.DataFrame, numeric_step: object) -> ColumnTransformer:
    """Numbers, with medians for gaps, go through `numeric_step`; the rest become indicators."""
    numeric = list(X.select_dtypes("number"))
    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    numbers = make_pipeline(SimpleImputer(strategy="median"), numeric_step)
    return ColumnTransformer([("numbers", numbers, numeric)], remainder=indicators)


def standardised(X: pd.DataFrame, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    fitted = encoder(X, StandardScaler()).fit(X)
    return fitted.transform(X), fitted.transform(new)


def ours(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    return nostra.AdditiveComponentsRegressorCV().fit(X, y).predict(new)


def ebm(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    return ExplainableBoostingRegressor(interactions=0, n_jobs=-1).fit(X, y).predict(new)


def splines(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    model = make_pipeline(encoder(X, SplineTransformer(6)), RidgeCV(np.logspace(-3, 3, 13)))
    return model.fit(X, y).predict(new)


def pygam(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    known, unknown = standardised(X, new)
    terms = TermList(*(s(j, 10) if len(np.unique(x)) > 4 else l(j) for j, x in enumerate(known.T)))
    return LinearGAM(terms).gridsearch(known, y, lam=[0.1, 3, 100], progress=False).predict(unknown)


def network(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    known, unknown = standardised(X, new)
    is_large = len(y) > 2000  # scikit-learn advises L-BFGS for small tables
    options = {"early_stopping": True} if is_large else {"solver": "lbfgs", "alpha": 3}
    model = MLPRegressor(hidden_layer_sizes=(32,), random_state=0, **options)
    scaled = TransformedTargetRegressor(model, transformer=StandardScaler())
    return scaled.fit(known, y).predict(unknown)


def pursuit(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    rows = np.vstack(standardised(X, new))
    return run_r("ppr", np.c_[rows, np.append(y, np.full(len(new), np.nan))])


def validate(method: Method, task: Task) -> tuple[float, float]:
    """The pooled RMSE, and the seconds to fit and predict all the folds."""
    X, y = load(task)
    fold, predicted, start = folds(len(y)), np.empty(len(y)), time.perf_counter()
    for k in range(5):
        predicted[fold == k] = method(X[fold != k], y[fold != k], X[fold == k])
    return float(np.sqrt(np.mean((predicted - y) ** 2))), time.perf_counter() - start


def error_or_nan(peer: Method, task: Task) -> float:
    try:
        return validate(peer, task)[0]
    except (ValueError, subprocess.CalledProcessError):
        return np.nan


def main() -> None:
    warnings.simplefilter("ignore")
    others = {"Splines": splines, "pyGAM": pygam, "Network": network}
    if has_r_package("stats"):
        others["Pursuit"] = pursuit
    else:
        print("R is not installed, so projection pursuit is left out.\n")
    for warmed_up in (ours, ebm):  # imports, and EBM's worker processes
        warmed_up(*load(KEPT_ASIDE[2]), load(KEPT_ASIDE[2])[0])
    names = ["nostra", *others]
    print(f"| Table | Size | EBM's RMSE | {' | '.join(names)} | Speed-up |")
    print("|---|--:|--:|" + "--:|" * (len(names) + 1))
    for title, tasks in [("kept aside", KEPT_ASIDE), ("used in development", DEVELOPMENT)]:
        rows = []
        for task in (task for task in tasks if task.item in (sys.argv[1:] or [task.item])):
            (error, seconds), (peer_error, peer_seconds) = validate(ours, task), validate(ebm, task)
            errors = [error, *(error_or_nan(peer, task) for peer in others.values())]
            rows.append([*np.divide(errors, peer_error), peer_seconds / seconds])
            size = "{:,} x {}".format(*load(task)[0].shape)
            print_row(f"{task.package} {task.item} | {size} | {peer_error:.4g}", rows[-1])
        if rows:
            print_row(f"**Geometric mean, {title}** | |", gmean(rows, nan_policy="omit"))


def print_row(start: str, figures: list[float]) -> None:
    ratios = ("failed" if np.isnan(ratio) else f"{ratio:.3f}" for ratio in figures[:-1])
    print(f"| {start} | {' | '.join(ratios)} | {figures[-1]:.0f}× |", flush=True)


if __name__ == "__main__":
    main()
