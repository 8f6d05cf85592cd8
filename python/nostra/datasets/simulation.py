"""Data for the Monte Carlo study of section 3 of the paper."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from nostra.runtime.parameters import check_choice, check_integer, check_number, random_generator
from nostra.scaling.binning import normal_cuts

_RELATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda z: z,
    "monotone": lambda z: z**3,
    "nonmonotone": lambda z: z**2,
}


def make_scaling_simulation(
    n_samples: int = 200,
    n_predictors: int = 3,
    *,
    correlation: float = 0.5,
    r2: float = 0.5,
    relation: str = "linear",
    n_categories: int = 7,
    random_state: Any = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """Correlated normal predictors, grouped into categories by Max's quantiser, and a response.

    The defaults are the paper's sizes.

    Parameters
    ----------
    correlation : float
        Between every two predictors, before grouping.
    r2 : float
        The share of the response's variance that the ungrouped predictors explain.
    relation : {"linear", "monotone", "nonmonotone"}
        The response adds up the predictors, their cubes or their squares.

    Returns
    -------
    X : DataFrame of codes from 1 to `n_categories`
    y : Series
    """
    shape = check_integer("n_samples", n_samples, 2), check_integer("n_predictors", n_predictors, 1)
    check_number("correlation", correlation, 0, 1)
    check_number("r2", r2, 0, 1)
    check_choice("relation", relation, _RELATIONS)
    random = random_generator(random_state)
    common = random.standard_normal((n_samples, 1))
    latent = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * random.standard_normal(
        shape
    )
    signal = _RELATIONS[relation](latent).sum(axis=1)
    signal = (signal - signal.mean()) / signal.std()
    y = np.sqrt(r2) * signal + np.sqrt(1 - r2) * random.standard_normal(n_samples)
    codes = 1 + normal_cuts(check_integer("n_categories", n_categories, 2, 1000)).searchsorted(
        latent
    )
    return pd.DataFrame(codes, columns=[f"x{j + 1}" for j in range(n_predictors)]), pd.Series(
        y, name="y"
    )
