"""Warnings about a declared direction, or order of classes, that the data plainly contradict."""

import numpy as np

from nostra._core import solve
from nostra.data.messages import some, warn
from nostra.objectives.discriminant import classes_in_basis
from nostra.objectives.solution import Solution

# n times a gain in R² is about chi-squared, and this much is far beyond chance.
_BEYOND_CHANCE = 20


def warn_of_opposed_directions(solution: Solution) -> None:
    """Warn of a predictor that is strong in one direction, and was fixed to the other."""
    design, sample, fixed = solution.design, solution.sample, solution.variables[0]
    if not any(level.direction for level in design.levels[0]):
        return
    freed = [
        solve.Variable(v.term, v.shape, solve.EITHER_DIRECTION if v.direction else 0) for v in fixed
    ]
    fit = solve.fit(sample, solution.schedule.to_core(design.role_variables["y"], [freed]))
    gain = solution.losses[-1] - fit.losses[-1]
    if gain < 0.005 or gain * design.n_samples < _BEYOND_CHANCE / 2 * fit.losses[-1]:
        return
    found = solve.signed_weights(sample, fixed, solution.total[:, 0])
    possible = solve.signed_weights(sample, freed, fit.components[0])
    for j, variable in enumerate(fixed):
        is_opposed = abs(variable.direction) == 1 and possible[j] * variable.direction < 0
        if is_opposed and possible[j] ** 2 > max(gain / 4, 4 * found[j] ** 2):
            warn(
                f"Column {design.header.names[j]!r} is a strong predictor, but its direction="
                f"{design.levels[0][j].direction!r} wipes it out. 'increasing' means that higher "
                f"values make the class {classes_in_basis(design)[-1]!r} more likely."
            )


def warn_of_unsuited_order(solution: Solution) -> None:
    """Warn if ordered classes would be predicted far better in another order."""
    design, response = solution.design, solution.design.role_variables["y"]
    classes = classes_in_basis(design)
    if response.shape != solve.Shape.monotone or len(classes) < 3:
        return
    free = solve.Variable(response.term, solve.Shape.free, 0)
    fit = solve.fit(solution.sample, solution.schedule.to_core(free, solution.variables))
    gain, chance = solution.losses[-1] - fit.losses[-1], solution.free_df() + len(classes)
    is_large = gain > max(0.05, 0.2 * (1 - fit.losses[-1]))
    if is_large and gain * design.n_samples > (_BEYOND_CHANCE + 2 * chance) * solution.losses[-1]:
        scores = -fit.response[solution.sample.offsets[response.term] :][: len(classes)]
        warn(
            f"The classes were taken in the order {some(classes, 8)}, but the predictors rank them "
            f"{some([classes[k] for k in np.argsort(scores)], 8)}, with R² "
            f"{1 - fit.losses[-1]:.2f} against {1 - solution.losses[-1]:.2f}. Check the order: "
            "cross_val_predict recodes labels alphabetically, so give it integer ranks."
        )
