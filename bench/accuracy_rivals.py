"""The boosted peers on the larger tables, each with its defaults and on one thread."""

from typing import Any

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from lightgbm import LGBMClassifier, LGBMRegressor

from accuracy_tables import Outcome, Split


def prepare(peer: str, outcome: Outcome, split: Split) -> tuple[Any, Split]:
    """The unfitted peer, and the split with its text columns as that peer needs them."""
    X, new = split.X, split.new
    text = list(X.select_dtypes(exclude="number"))
    if peer == "LightGBM":
        kinds, poisson = (LGBMRegressor, LGBMClassifier), "poisson"
        options: dict[str, Any] = {"n_jobs": 1, "verbose": -1}
        dtypes = {name: pd.CategoricalDtype(X[name].dropna().unique()) for name in text}
        X, new = X.astype(dtypes), new.astype(dtypes)
    elif peer == "CatBoost":
        kinds, poisson = (CatBoostRegressor, CatBoostClassifier), "Poisson"
        options = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
        options["cat_features"] = text
        X, new = (own.fillna(dict.fromkeys(text, "missing")) for own in (X, new))
    else:
        kinds = ExplainableBoostingRegressor, ExplainableBoostingClassifier
        poisson = "poisson_deviance"
        options = {"n_jobs": 1} if peer == "EBM" else {"n_jobs": 1, "interactions": 0}
    if outcome == "counts":
        options["objective"] = poisson
    return kinds[outcome == "classes"](**options), split._replace(X=X, new=new)
