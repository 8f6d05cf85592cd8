"""Undoing what `pandas.read_spss` does to a scale variable that has a few value labels.

It makes a categorical of labels and numbers, such as "none", 1200.0, 3400.0. The frame's `attrs`
still hold the code of each label, so the numbers can be restored.
"""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from nostra.data.columns import Column, Labels


def is_from_pandas_spss(attrs: Mapping[Any, Any]) -> bool:
    """Whether these are the `attrs` of a frame from `pandas.read_spss`, not from nostra's."""
    return "readstat_variable_types" in attrs


def restore_scale(column: Column, attrs: Mapping[Any, Any], trained: str | None = None) -> Column:
    """The column as numbers if it is such a variable, and otherwise unchanged.

    At prediction, `trained` is the column's kind in training, and that decides.
    """
    labels = attrs.get("variable_value_labels", {}).get(column.name)
    if not labels or not isinstance(column, Labels) or column.ordered or not column.declared:
        return column
    texts = [label for label in column.categories if isinstance(label, str)]
    if trained is None:
        is_scale = attrs.get("variable_measure", {}).get(column.name) == "scale"
        wants_numbers = is_scale and len(texts) < len(column.categories)
    else:
        wants_numbers = trained == "number"
    if not wants_numbers or not set(texts) <= set(labels.values()):
        return column
    codes = codes_of_labels(column.name, column.categories, labels)
    return replace(column, categories=codes).as_numbers()


def codes_of_labels(name: Hashable, categories: list[Any], labels: Mapping[Any, str]) -> list[Any]:
    """The code that each category replaced. One that is no label stands for itself."""
    codes: dict[Any, Any] = {}
    present = set(categories)
    for code, label in labels.items():
        if codes.setdefault(label, code) != code and label in present:
            raise ValueError(
                f"Column {name!r} has the label {label!r} for several codes, which "
                "pandas.read_spss has merged. Read the file with nostra.read_spss."
            )
    return [codes.get(category, category) for category in categories]
