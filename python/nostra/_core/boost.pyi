from collections.abc import Callable, Sequence

import numpy as np

from nostra._core.design import Sample
from nostra._core.solve import Fit, Schedule

class Boosted:
    fit: Fit
    error: float
    rises: np.ndarray

def boost(
    whole: Sample,
    folds: Sequence[tuple[Sample, Sample]],
    schedule: Schedule,
    report: Callable[[], object],
) -> Boosted: ...
