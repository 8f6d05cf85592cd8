from collections.abc import Callable, Sequence

from nostra._core.design import Sample
from nostra._core.solve import Fit, Schedule

class Boosted:
    fit: Fit
    error: float

def boost(
    whole: Sample,
    folds: Sequence[tuple[Sample, Sample]],
    schedule: Schedule,
    report: Callable[[], object],
) -> Boosted: ...
