"""How often n_clusters="auto" finds a group in tables that have none, as a Markdown table.

Usage: python studies/null_test.py [TABLES]
"""

import sys
import warnings
from collections.abc import Callable

import numpy as np

import nostra

SHAPE = (40, 120)
Random = np.random.Generator


def factors(random: Random, count: int, strength: float = 1) -> np.ndarray:
    """Factors, loadings and noise are standard normal."""
    common = random.normal(size=(SHAPE[0], count)) @ random.normal(size=(count, SHAPE[1]))
    return strength * common + random.normal(size=SHAPE)


def censored(values: np.ndarray) -> np.ndarray:
    return np.where(values < np.quantile(values, 0.2, axis=0), np.nan, values)


def in_words(values: np.ndarray) -> np.ndarray:
    return np.array(["low", "medium", "high"])[np.digitize(values, [-0.6, 0.6])]


TABLES: dict[str, Callable[[Random], np.ndarray]] = {
    "independent normal": lambda r: factors(r, 0),
    "independent uniform": lambda r: r.random(SHAPE),
    "independent t with 3 degrees of freedom": lambda r: r.standard_t(3, SHAPE),
    "one Gaussian factor": lambda r: factors(r, 1),
    "the same, as three unordered categories": lambda r: in_words(factors(r, 1)),
    "the same, each column's lowest fifth missing": lambda r: censored(factors(r, 1)),
    "the same, lognormal": lambda r: np.exp(factors(r, 1) / 2),
    "one factor, three times as strong": lambda r: factors(r, 1, 3),
    "the strong factor, lognormal": lambda r: np.exp(factors(r, 1, 3) / 4),
    "three Gaussian factors": lambda r: factors(r, 3),
    "the three, rounded to even integers": lambda r: 2 * np.round(factors(r, 3) / 2),
    "the three, a fifth missing at random": lambda r: np.where(
        r.random(SHAPE) < 0.2, np.nan, factors(r, 3)
    ),
}


def main() -> None:
    warnings.simplefilter("ignore", nostra.DataWarning)
    count = int(sys.argv[1]) if sys.argv[1:] else 400
    print('| Tables without groups | "auto" found a group |\n|---|--:|')
    for name, make in TABLES.items():
        tables = (make(np.random.default_rng([7, seed])) for seed in range(count))
        fits = (nostra.COSA("auto", random_state=seed).fit(X) for seed, X in enumerate(tables))
        print(f"| {name} | {np.mean([fit.n_clusters_ > 0 for fit in fits]):.1%} |", flush=True)


if __name__ == "__main__":
    main()
