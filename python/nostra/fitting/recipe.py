"""The one interface through which estimators, resampling, tests and Dask fit a model."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning

from nostra.data.messages import warn
from nostra.data.table import Header
from nostra.design.dataset import Reading
from nostra.design.pairs import read_pairs
from nostra.design.rows import EncodedRows
from nostra.design.source import Rows, Source
from nostra.levels.rules import Rule, rules_for
from nostra.objectives.objective import Objective
from nostra.objectives.schedule import Schedule
from nostra.objectives.solution import Solution


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """An estimator's parameters, checked: all that is needed to fit it to any rows.

    This class runs its schedule as it stands. Subclasses choose part of it from the data.
    """

    objective: Objective
    reading: Reading
    levels: list[Any]  # the user's `levels`, for each component
    schedule: Schedule
    cv: Any = None  # the folds, for a recipe that uses any
    seed: int = 0
    stated_pairs: Any = None  # the user's `interactions`, where they are terms of the design

    @property
    def is_one_converged_component(self) -> bool:
        """Whether a fit is an optimum, so that fits of fewer terms are nested in it."""
        return self.schedule.sweeps == (None,) and self.schedule.learning_rate == 1

    def rules(self, header: Header) -> list[list[Rule]]:
        """For each component, a rule per predictor."""
        return [rules_for(levels, header) for levels in self.levels]

    def encode(self, source: Source[Rows]) -> Rows:
        """Choose the design, and encode the source's rows for it."""
        pairs = read_pairs(self.stated_pairs, source.header)
        rows = source.encode(self.rules(source.header), self.objective.roles, pairs)
        if "exposure" in rows.design.summaries and not self.objective.takes_exposure:
            raise ValueError(
                "Only a family with a log link takes an exposure: use OptimalScalingGLM or "
                "AdditiveComponentsRegressorCV, with family='poisson', 'gamma' or Tweedie(power)."
            )
        return rows

    def solve(self, rows: EncodedRows) -> Solution:
        """Find the coefficients. Every resample comes through here."""
        sample = rows.sample(exact=self.schedule.is_exact)
        return self.objective.fit(rows, sample, rows.design.variables, self.schedule)

    def solve_to_keep(self, rows: EncodedRows) -> Solution:
        """The same for a model that will be kept, with any work that only such a model needs."""
        return self.solve(rows)

    def for_resampling(self) -> Self:
        """A recipe that flips directions, but spends nothing on proving them."""
        if self.schedule.search != "auto":
            return self
        return replace(self, schedule=replace(self.schedule, search="local"))


def warn_unconverged(what: str = "The fit") -> None:
    warn(
        f"{what} did not converge within max_iter sweeps. Raise max_iter or alpha, or drop "
        "predictors that nearly repeat others.",
        ConvergenceWarning,
    )


def warn_if_saturated(df: int, n_samples: float) -> None:
    if df + 1 >= n_samples:
        warn(
            f"The fit is saturated: it has {df + 1:,} free parameters for {n_samples:,.0f} rows, "
            "so it can fit anything and will predict badly. Use fewer predictors, simpler levels, "
            "or a penalty, which OptimalScalingRegressorCV chooses for you."
        )
