"""Simulated questionnaires."""

import numpy as np
import pandas as pd

TWO_TRAITS = np.array([[0.8, 0.8, -0.7, 0.7, 0.6, 0, 0, 0], [0, 0.1, 0, 0, 0.2, 0.8, -0.7, 0.7]]).T


def ratings(n_rows=300, seed=0, gaps=0.0, loadings=TWO_TRAITS):
    """Answers from 1 to 5, unevenly cut from normal items with these loadings."""
    random = np.random.default_rng(seed)
    items = random.standard_normal((n_rows, loadings.shape[1])) @ loadings.T
    items += random.standard_normal(items.shape) * np.sqrt(1 - (loadings**2).sum(axis=1))
    answers = 1.0 + np.digitize(items, [-1.2, -0.5, 0.3, 1.0])
    answers[random.random(answers.shape) < gaps] = np.nan
    return pd.DataFrame(answers, columns=[f"q{j + 1}" for j in range(len(loadings))])


def same_up_to_signs(actual, expected, atol=1e-7):
    actual, expected = np.asarray(actual), np.asarray(expected)
    np.testing.assert_allclose(
        actual * np.sign((actual * expected).sum(axis=0)), expected, atol=atol
    )
