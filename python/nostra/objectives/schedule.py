"""The settings of the solvers."""

from collections.abc import Sequence
from dataclasses import dataclass

from nostra._core import solve
from nostra.runtime.parameters import check_choice, check_integer, check_number


@dataclass(frozen=True)
class Schedule:
    """How long each component is swept, and under what penalty. The names are the estimators'."""

    sweeps: tuple[int | None, ...] = (None,)  # per component; None means until convergence
    alpha: float = 0.0
    l1_ratio: float = 1.0
    learning_rate: float = 1.0
    search: str = "auto"
    tol: float = 1e-10
    max_iter: int = 10_000

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, 0)
        check_number("l1_ratio", self.l1_ratio, 0, 1)
        check_number("learning_rate", self.learning_rate, 0, 1, above=True)
        check_choice("search", self.search, ["auto", "local", "exact"])
        check_number("tol", self.tol, 0, above=True)
        check_integer("max_iter", self.max_iter, 1, 2**62)

    @property
    def is_exact(self) -> bool:
        """Whether an unpenalised component runs to convergence, and so can be solved directly."""
        return self.alpha == 0 and None in self.sweeps

    @property
    def is_regularised(self) -> bool:
        return self.alpha > 0 or self.learning_rate < 1

    def to_core(
        self, response: solve.Variable, variables: Sequence[Sequence[solve.Variable]]
    ) -> solve.Schedule:
        return solve.Schedule(
            response,
            list(zip(variables, self.sweeps, strict=True)),
            self.alpha * self.l1_ratio,
            self.alpha * (1 - self.l1_ratio),
            self.learning_rate,
            solve.Search[self.search],
            self.tol,
            self.max_iter,
        )
