"""What to do, at prediction, about categories and missing values that training lacked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from nostra.data.categories import Categories
from nostra.data.columns import Column
from nostra.data.messages import warn
from nostra.data.suspects import report_new_categories
from nostra.runtime.parameters import check_choice
from nostra.scaling.curves import Curve, Evaluation, Lookup

_ADVICE = " To give them the training mean without a word, set handle_unknown='ignore'."
_EFFECT = "They contribute 0, the training mean."


@dataclass(frozen=True)
class Policy:
    """The estimator's `handle_unknown`, with what is known about the rows to predict."""

    action: str
    is_whole_batch: bool = True  # and not one partition of a larger table
    expects_missing: bool = False  # the caller asks for a missing value on purpose

    def __post_init__(self) -> None:
        check_choice("handle_unknown", self.action, ["warn", "error", "ignore"])


IGNORE = Policy("ignore")


def report_unseen(
    items: Sequence[tuple[Curve, Column, int]],
    found: Evaluation,
    lacked_missing: Sequence[bool],
    policy: Policy,
) -> None:
    """Warn or raise, once for each column, about what the evaluation of these curves met."""
    unknown: dict[Column, Categories] = {}
    missing: dict[Column, int] = {}
    for k, (curve, column, _) in enumerate(items):
        # A column that was constant in training has no effect, whatever it holds now.
        if found.n_unknown[k] and isinstance(curve, Lookup) and len(curve.table) > 1:
            unknown[column] = curve.categories
        if found.n_missing[k] and lacked_missing[k] and curve.table.any():
            missing[column] = found.n_missing[k]
    for column, known in unknown.items():
        _report_categories(known, column, policy)
    for column, count in missing.items() if not policy.expects_missing else ():
        message = (
            f"Column {column.name!r} is missing in {count:,} of {len(column):,} rows, but in none "
            "of the rows that the model was fitted on."
        )
        if policy.action == "error":
            raise ValueError(message + _ADVICE)
        warn(f"{message} {_EFFECT}")


def report_codes(lacked: Sequence[Any], column: Column, policy: Policy) -> None:
    """Report any of these special codes, which the level declares but training lacked."""
    _report_labels(
        lambda labels: Categories([*lacked]).codes_of(labels) < len(lacked), column, policy
    )


def _report_categories(known: Categories, column: Column, policy: Policy) -> None:
    _report_labels(lambda labels: known.codes_of(labels) == len(known), column, policy)


def _report_labels(
    are_new: Callable[[list[Any]], np.ndarray], column: Column, policy: Policy
) -> None:
    labelled = column.as_labels()
    counts = np.bincount(labelled.codes[labelled.codes >= 0], minlength=len(labelled.categories))
    counts *= are_new(labelled.categories)
    if new := list(compress(labelled.categories, counts)):
        effect = None if policy.action == "error" else _EFFECT
        report_new_categories(
            column.name,
            new,
            int(counts.sum()),
            len(column),
            effect,
            _ADVICE,
            is_whole_batch=policy.is_whole_batch,
        )
