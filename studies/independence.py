"""The Monte Carlo study of section 3 of Meulman (2003): does scaling make predictors independent?

Each conjecture is a claim about the change in the predictors' mean independence, from before to
after scaling. It holds if the mean of a contrast is positive by more than two standard errors.
"""

from itertools import product

import numpy as np
import pandas as pd

import nostra

REPLICATIONS = 100
LEVELS = {"nominal": "nominal", "ordinal": "ordinal", "smooth": nostra.MonotoneSpline(2, 0)}
CONDITIONS = {
    "relation": ["linear", "monotone", "nonmonotone"],
    "correlation": [0.2, 0.5, 0.9],
    "r2": [0.2, 0.8],
}


def simulate() -> pd.DataFrame:
    """The change in independence: a row per replication, and a column per condition and level."""
    random, changes = np.random.default_rng(0), {}
    for condition in product(*CONDITIONS.values()):
        settings = dict(zip(CONDITIONS, condition, strict=True))
        for _ in range(REPLICATIONS):
            X, y = nostra.datasets.make_scaling_simulation(**settings, random_state=random)
            for name, level in LEVELS.items():
                mean = nostra.OptimalScalingRegressor(level).fit(X, y).diagnostics().loc["mean"]
                change = mean["independence_after"] - mean["independence_before"]
                changes.setdefault((*condition, name), []).append(change)
    return pd.DataFrame(changes).rename_axis(columns=[*CONDITIONS, "level"])


def conjectures(changes: pd.DataFrame) -> dict[str, pd.Series]:
    def mean(table: pd.DataFrame = changes, **where: object) -> pd.Series:
        return table.xs(tuple(where.values()), level=list(where), axis=1).mean(axis=1)

    sizes = changes.abs()
    return {
        "Nominal scaling of a nonmonotone relation lowers independence": -mean(
            relation="nonmonotone", level="nominal"
        ),
        "Ordinal scaling raises independence": mean(level="ordinal"),
        "Under multicollinearity, nominal scaling raises it": mean(
            correlation=0.9, level="nominal"
        ),
        "Under multicollinearity, ordinal scaling raises it": mean(
            correlation=0.9, level="ordinal"
        ),
        "The effect is larger when R² is small": mean(sizes, r2=0.2) - mean(sizes, r2=0.8),
        "A smoother transformation has a smaller effect": mean(sizes, level="ordinal")
        - mean(sizes, level="smooth"),
    }


changes = simulate()
print("Mean change in independence\n")
print(changes.mean().unstack(["level", "r2"]).sort_index(axis=1).round(3).to_string(), end="\n\n")
for claim, contrast in conjectures(changes).items():
    verdict = "holds" if contrast.mean() > 2 * contrast.sem() else "does not hold"
    print(f"{claim}: {verdict} ({contrast.mean():+.3f} ± {contrast.sem():.3f})")
