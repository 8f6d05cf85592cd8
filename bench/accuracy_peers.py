"""The peers of the accuracy benchmark. Each fits X and y, and predicts the new rows."""

import numpy as np
import pandas as pd
from interpret.glassbox import ExplainableBoostingRegressor
from pygam import LinearGAM, l, s
from pygam.terms import TermList
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

from measure import run_r


def encoder(X: pd.DataFrame, numeric_step: object) -> ColumnTransformer:
    """Numbers, with medians for gaps, go through `numeric_step`; the rest become indicators."""
    numeric = list(X.select_dtypes("number"))
    indicators = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    numbers = make_pipeline(SimpleImputer(strategy="median"), numeric_step)
    return ColumnTransformer([("numbers", numbers, numeric)], remainder=indicators)


def standardised(X: pd.DataFrame, new: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    fitted = encoder(X, StandardScaler()).fit(X)
    return fitted.transform(X), fitted.transform(new)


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
