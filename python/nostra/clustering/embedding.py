"""Multidimensional scaling of a distance matrix."""

import numpy as np


def embed(distances: np.ndarray, n_components: int) -> np.ndarray:
    """Minimise the stress by SMACOF, from the classical solution, and turn to principal axes."""
    from sklearn.manifold import smacof

    unit = distances.max()
    if unit == 0:
        return np.zeros((len(distances), n_components))
    distances = distances / unit
    start = _classical_scaling(distances, n_components)
    points = smacof(distances, n_components=n_components, init=start, n_init=1, eps=1e-6)[0]
    points -= points.mean(axis=0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T
    farthest = points[abs(points).argmax(axis=0), np.arange(n_components)]
    return unit * np.where(farthest < 0, -points, points)


def _classical_scaling(distances: np.ndarray, n_components: int) -> np.ndarray:
    """Torgerson's solution: the leading eigenvectors of the doubly centred squared distances."""
    from scipy.sparse.linalg import eigsh

    products = -0.5 * distances**2
    products -= products.mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    if len(products) <= 20 * n_components + 200:
        values, vectors = np.linalg.eigh(products)
    else:
        start = np.random.default_rng(0).standard_normal(len(products))
        values, vectors = eigsh(products, n_components, which="LA", v0=start)
    return vectors[:, -n_components:] * np.sqrt(np.maximum(values[-n_components:], 0))
