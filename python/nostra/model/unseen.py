"""What to do, at prediction, about categories and missing values that training lacked."""

from collections.abc import Sequence
from dataclasses import dataclass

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
    unknown: dict[Column, tuple[Categories, int]] = {}
    missing: dict[Column, int] = {}
    for k, (curve, column, _) in enumerate(items):
        # A column that was constant in training has no effect, whatever it holds now.
        if found.n_unknown[k] and isinstance(curve, Lookup) and len(curve.table) > 1:
            unknown[column] = curve.categories, found.n_unknown[k]
        if found.n_missing[k] and lacked_missing[k] and curve.table.any():
            missing[column] = found.n_missing[k]
    for column, (known, count) in unknown.items():
        _report_categories(known, column, count, policy)
    for column, count in missing.items() if not policy.expects_missing else ():
        message = (
            f"Column {column.name!r} is missing in {count:,} of {len(column):,} rows, but in none "
            "of the rows that the model was fitted on."
        )
        if policy.action == "error":
            raise ValueError(message + _ADVICE)
        warn(f"{message} {_EFFECT}")


def _report_categories(known: Categories, column: Column, count: int, policy: Policy) -> None:
    labelled = column.as_labels()
    labels = [labelled.categories[code] for code in np.unique(labelled.codes) if code >= 0]
    codes = known.codes_of(labels)
    new = [label for label, code in zip(labels, codes, strict=True) if code == len(known)]
    effect = None if policy.action == "error" else _EFFECT
    report_new_categories(
        column.name, new, count, len(column), effect, _ADVICE, is_whole_batch=policy.is_whole_batch
    )
