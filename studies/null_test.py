"""How often n_clusters="auto" finds a group in tables that have none, as a Markdown table.

Usage: python studies/null_test.py [TABLES]

It also counts how often `cluster_test` passes one of the two groups of a `ConsensusCOSA`.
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


def counts(random: Random, depth_spread: float, shape: tuple[int, int] = (60, 600)) -> np.ndarray:
    """Negative binomial counts, with lognormal gene means and sequencing depths."""
    depths = random.lognormal(0, depth_spread, (shape[0], 1))
    means = depths * random.lognormal(-0.5, 1.5, shape[1]) * random.gamma(5, 0.2, shape)
    drawn = random.poisson(means).astype(float)
    return drawn[:, (drawn > 0).sum(axis=0) >= 3]


def log_normalized(values: np.ndarray) -> np.ndarray:
    return np.log1p(1e4 * values / values.sum(axis=1, keepdims=True))


def log_ratios(values: np.ndarray) -> np.ndarray:
    return np.log1p(values) - np.log1p(values).mean(axis=1, keepdims=True)


def pearson_residuals(values: np.ndarray) -> np.ndarray:
    expected = np.outer(values.sum(axis=1), values.sum(axis=0)) / values.sum()
    return (values - expected) / np.sqrt(expected + expected**2 / 100)


def even_gradient(random: Random) -> np.ndarray:
    return np.outer(random.uniform(-2, 2, SHAPE[0]), random.normal(size=SHAPE[1])) + factors(
        random, 0
    )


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
    "one uniform factor": even_gradient,
    "counts, 60 x 600, SD of log depth 0.5, logged per 10,000": lambda r: log_normalized(
        counts(r, 0.5)
    ),
    "the same, logged only": lambda r: np.log1p(counts(r, 0.5)),
    "the same, as centred log-ratios": lambda r: log_ratios(counts(r, 0.5)),
    "the same, as Pearson residuals": lambda r: pearson_residuals(counts(r, 0.5)),
    "counts, 40 x 300, SD of log depth 1, logged per 10,000": lambda r: log_normalized(
        counts(r, 1, (40, 300))
    ),
}


def false_groups(X: np.ndarray, seed: int) -> tuple[bool, bool]:
    """Whether "auto" finds a group, and whether the test passes one of the consensus's two."""
    found = nostra.COSA("auto", random_state=seed).fit(X).n_clusters_ > 0
    tests = nostra.cluster_test(nostra.ConsensusCOSA(2).fit(X), X, 19, random_state=seed)
    return found, tests["p_value"].min() <= 0.05


def main() -> None:
    warnings.simplefilter("ignore", nostra.DataWarning)
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    print('| Tables without groups | "auto" found a group | the test passed one |\n|---|--:|--:|')
    for name, make in TABLES.items():
        results = [false_groups(make(np.random.default_rng([7, k])), k) for k in range(count)]
        found, passed = np.mean(results, axis=0)
        print(f"| {name} | {found:.1%} | {passed:.1%} |", flush=True)


if __name__ == "__main__":
    main()
