"""Choosing which objects of a large table to cluster, so that small populations are not lost.

COSA sees a group only if it fills over half of a neighbourhood. A population of 1% would not, in
an even sample of 2,000. But it stands out on a principal component of its own, so objects that lie
far out on any of the leading components are drawn more often.
"""

import numpy as np

from nostra.clustering.coordinates import Coordinates, by_variability
from nostra.clustering.encoding import Encoding
from nostra.clustering.source import Source
from nostra.data.columns import Labels

_PILOT_ROWS, _PILOT_COLUMNS = 5000, 2000  # at most, to find the components
_COMPONENTS = 40
_MOST_FAVOUR = 10.0  # no object is more likely to be drawn than this many ordinary ones
_FEWEST_PER_BATCH = 10


def draw_sample(
    source: Source,
    encoding: Encoding,
    batch: Labels | None,
    size: int,
    generator: np.random.Generator,
) -> np.ndarray:
    """The rising positions of `size` rows."""
    remoteness = _remoteness(source, encoding, generator)
    typical, high = np.quantile(remoteness, [0.5, 0.9])
    favour = np.clip((remoteness - typical) / (high - typical or 1), 1, _MOST_FAVOUR)
    # The rows whose exponential clocks ring first are a weighted sample without replacement.
    clocks = generator.exponential(size=len(favour)) / favour
    codes = np.empty(0) if batch is None else batch.codes
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        earliest = members[np.argsort(clocks[members])[:_FEWEST_PER_BATCH]]
        clocks[earliest] = np.arange(len(earliest)) - _FEWEST_PER_BATCH
    return np.sort(np.argsort(clocks, kind="stable")[:size])


def _remoteness(source: Source, encoding: Encoding, generator: np.random.Generator) -> np.ndarray:
    """Each row's largest squared score on the leading components, each scaled to variance 1."""
    from sklearn.utils.extmath import randomized_svd

    def matrix_of(rows: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        return encoding.encode(source.rows(rows))[:, columns]

    n = source.shape[0]
    shuffled = generator.permutation(n)
    few = np.sort(shuffled[: _PILOT_ROWS // 5])
    columns = by_variability(matrix_of(few, slice(None)), encoding.categorical)[:_PILOT_COLUMNS]
    blocks = source.row_blocks(np.sort(shuffled[:_PILOT_ROWS]))
    pilot = np.vstack([matrix_of(rows, columns) for rows in blocks])
    coordinates = Coordinates.learn(pilot, encoding.categorical[columns])
    if not len(coordinates.means):
        return np.zeros(n)

    pilot = coordinates.centered(pilot) / coordinates.spreads
    count, seed = min(_COMPONENTS, *pilot.shape), int(generator.integers(2**31))
    _, lengths, axes = randomized_svd(pilot, count, n_iter=8, random_state=seed)
    spreads = np.maximum(lengths, 1e-6 * lengths[0]) / np.sqrt(len(pilot))
    axes /= np.outer(spreads, coordinates.spreads)
    blocks = source.row_blocks(np.arange(n))
    scores = (coordinates.centered(matrix_of(rows, columns)) @ axes.T for rows in blocks)
    return np.concatenate([(block**2).max(axis=1) for block in scores])
