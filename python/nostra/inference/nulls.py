"""Tables like the observed one, but in which one predictor is idle: the nulls of `term_tests`."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from nostra._core.solve import Variable
from nostra.design.encoder import Term
from nostra.design.memory import MemoryRows
from nostra.levels.numeric import Numeric
from nostra.objectives.solution import Solution
from nostra.scaling.bases import LineBasis

_RUN = 8  # rows that exchange their values of a predictor

# Frequency weights are written out as copies, which are what is exchangeable, up to this many a row
# or in all. Beyond that, each row's mean over its copies is drawn instead.
_MOST_COPIES_A_ROW, _FEW_COPIES = 10, 20_000


# Drawing stops at this many statistics as large as the observed one (Besag and Clifford's rule).
_ENOUGH_EXCEEDANCES = 30


def sequential_p(statistics: Iterable[float], observed: float, most: int) -> float:
    """The p-value of the observed statistic, from at most that many under the null."""
    exceedances = 0
    for count, statistic in enumerate(islice(statistics, most), 1):
        exceedances += statistic >= observed
        if exceedances == _ENOUGH_EXCEEDANCES:
            return exceedances / count
    return (exceedances + 1) / (most + 1)


class Table(NamedTuple):
    """A least-squares problem for each output, with any variance that their rows do not show."""

    outputs: list[MemoryRows]
    hidden_variance: float = 0.0


class Null(NamedTuple):
    observed: Table
    draw: Callable[[np.random.Generator], Table]


def exchangeable(rows: MemoryRows) -> MemoryRows | None:
    """The rows as units that may be permuted, or None if there are none or too many."""
    dataset = rows.dataset
    if dataset.groups is not None or (dataset.weights is not None and dataset.copies is None):
        return None
    if dataset.copies is None:
        return rows
    is_small = dataset.copies.sum() <= max(_MOST_COPIES_A_ROW * dataset.n_rows, _FEW_COPIES)
    return rows.repeated() if is_small else None


def with_new_predictor(rows: MemoryRows, predictor: Variable, prediction: Solution) -> Null:
    """Shuffle a predictor within short runs of its `prediction`, to keep its correlations."""
    expected = prediction.curves.sums(rows.block.arrays)[:, 0].round(9)
    values, runs = rows.block.arrays[predictor.term], np.arange(len(expected)) // _RUN

    def draw(random: np.random.Generator) -> Table:
        order = np.lexsort((random.random(len(runs)), expected))
        shuffled = np.empty_like(values)
        shuffled[order] = values[order[np.argsort(runs + random.random(len(runs)))]]
        return Table([rows.with_array(predictor.term, shuffled)])

    return Null(Table([rows]), draw)


def with_new_residuals(rows: MemoryRows, reduced: Solution, *, permutes: bool) -> Null:
    """Add the reduced model's residuals to its fit again: permuted, or with random signs."""
    fitted, residuals = reduced.working_response(rows.block)
    design = rows.design.with_role("y", Numeric(), Term(("y",), LineBasis(False, (), 0.0, 1.0)))
    term, arrays = design.role_variables["y"].term, list(rows.block.arrays)
    arrays[term] = fitted[:, 0]
    numeric, groups, copies = (
        rows.with_design(design, arrays),
        rows.dataset.groups,
        rows.dataset.copies,
    )

    def table(noise: np.ndarray, hidden_variance: float = 0.0) -> Table:
        return Table(
            [numeric.with_array(term, y) for y in (fitted + noise).T.copy()], hidden_variance
        )

    def permute(random: np.random.Generator) -> Table:
        return table(random.permutation(residuals))

    def flip(random: np.random.Generator) -> Table:
        units = np.arange(len(residuals)) if groups is None else groups.codes
        return table(residuals * random.choice([-1.0, 1.0], int(units.max()) + 1)[units, None])

    def flip_copies(random: np.random.Generator) -> Table:
        """Each copy's residual gets a sign of its own. A row holds their mean."""
        assert copies is not None
        share = (2 * random.binomial(copies.astype(np.int64), 0.5) / copies - 1)[:, None]
        hidden = np.average((1 - share**2) * residuals**2, axis=0, weights=copies).sum()
        return table(share * residuals, float(hidden))

    has_copies = groups is None and copies is not None
    return Null(table(residuals), permute if permutes else flip_copies if has_copies else flip)
