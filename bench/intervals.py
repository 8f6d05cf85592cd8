"""The coverage of 90% prediction intervals on real tables, and of the curves' bands in simulation.

The tables and their splits are those of the accuracy benchmark. With --pairs, pairs are chosen too.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import nostra
from accuracy_tables import DEVELOPMENT, KEPT_ASIDE, load


def on_table(table, interactions):
    X, y, new, truth = load(table)
    family = "poisson" if table.outcome == "counts" else "gaussian"
    model = nostra.AdditiveComponentsRegressorCV(family=family, interactions=interactions).fit(X, y)
    lower, upper = model.predict_interval(new).T
    covered = (lower <= truth) & (truth <= upper)
    thirds = np.array_split(covered[np.argsort(upper - lower, kind="stable")], 3)
    narrow, wide = np.quantile(upper - lower, [0.1, 0.9])
    return {
        "rows": len(y) + len(truth),
        "coverage": covered.mean(),
        "narrowest third": thirds[0].mean(),
        "widest third": thirds[2].mean(),
        "wide / narrow": wide / narrow,
    }


def of_bands(n_rows, n_samples=20):
    """The share of the points at which the bands hold the true curve, and the mean fitted one."""
    points, shapes = np.linspace(-1.8, 1.8, 19), [np.sin, np.abs, lambda x: x / 2]
    found = []
    for random in map(np.random.default_rng, range(n_samples)):
        X = random.uniform(-2, 2, (n_rows, 3))
        terms = np.array([shape(x) for shape, x in zip(shapes, X.T, strict=True)])
        y = terms.sum(axis=0) + random.normal(size=n_rows)
        model = nostra.AdditiveComponentsRegressorCV().fit(X, y)
        for j, band in enumerate(model.bands_.values()):
            band = band * model.coef_[j] * y.std() + terms[j].mean()
            found.append([np.interp(points, band.index, band[k]) for k in band.columns[:3]])
    estimate, *limits = np.reshape(found, (n_samples, 3, 3, -1)).transpose(2, 0, 1, 3)
    targets = {"true": [shape(points) for shape in shapes], "mean fitted": estimate.mean(axis=0)}
    lower, upper = np.sort(limits, axis=0)
    return {name: ((lower <= own) & (own <= upper)).mean().item() for name, own in targets.items()}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    pairs = "auto" if "--pairs" in sys.argv else 0
    tables = [table for table in DEVELOPMENT + KEPT_ASIDE if table.outcome != "classes"]
    print(pd.DataFrame({own.name: on_table(own, pairs) for own in tables}).T.round(3).to_string())
    for n_rows in (500, 5000):
        print(f"Bands from {n_rows} rows hold these curves:", of_bands(n_rows))
