"""SPSS files, read so that each column's dtype says what the file declares."""

import os
import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from nostra.data.messages import some, warn
from nostra.data.missing_codes import (
    LONGEST_RATING,
    find_missing_codes,
    is_non_answer,
    non_answers_at_the_ends,
)
from nostra.data.table import Header
from nostra.runtime.parameters import check_choice

_DATE_FORMAT = re.compile(r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS")
_DURATION_FORMAT = re.compile(r"[DM]?TIME")
_EPOCH = np.datetime64("1582-10-14", "us")  # SPSS counts seconds from the Gregorian calendar's eve


def read_spss(
    path: str | os.PathLike[str],
    *,
    columns: Sequence[str] | None = None,
    measures: Mapping[str, str] | None = None,
    missing: Collection[Any] | Mapping[str, Collection[Any]] = (),
    keep_missing: bool | Collection[str] = False,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a .sav or .zsav file into a frame whose dtypes carry the measurement levels.

    Nominal variables become categoricals, and ordinal ones ordered categoricals, with their value
    labels in the order of the codes. Scale variables stay numbers, whatever labels they have. Dates
    become datetimes, and times durations. It needs pyreadstat: `pip install "nostra[spss]"`.

    The frame's `attrs` hold four dicts by variable: "column_names_to_labels" (the variable labels),
    "variable_value_labels", "variable_measure", and "kept_missing", the values for `special=`.

    Parameters
    ----------
    path : str or path
        The file.
    columns : list of str, optional
        The variables to read, in this order. By default, all.
    measures : dict, optional
        "nominal", "ordinal" or "scale" for variables whose level the file lacks or has wrong.
    missing : list or dict of lists
        Codes or value labels that mean missing, beside those that the file declares. A list holds
        for every variable, and a dict is by variable.
    keep_missing : bool or list of str
        Keep the user-missing values of all or these variables, instead of making them NaN.
    encoding : str, optional
        The encoding of the text, if the file states it wrongly.
    """
    try:
        import pyreadstat
    except ImportError:
        raise ImportError('read_spss needs pyreadstat: pip install "nostra[spss]"') from None
    wanted = None if columns is None else _as_list(columns)
    try:
        # pyreadstat's own conversions would merge repeated labels, and wrap times at 24 hours.
        codes, file = pyreadstat.read_sav(
            path,
            usecols=wanted,
            encoding=encoding,
            user_missing=True,
            disable_datetime_conversion=True,
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(f"Cannot read {path} as an SPSS file: {error}") from None

    measures = measures or {}
    names = wanted or list(codes.columns)
    kept = names if keep_missing is True else _as_list(keep_missing or ())
    if not isinstance(missing, Mapping):
        missing = dict.fromkeys(names, missing)
    _check_names(codes, columns=names, measures=measures, missing=missing, keep_missing=kept)

    converted, used_measures, kept_missing, doubtful = {}, {}, {}, {}
    for name in names:
        variable = _Variable.of(codes[name], file, _as_list(missing.get(name, ())))
        if name in measures:
            check_choice(f"measures[{name!r}]", measures[name], ("nominal", "ordinal", "scale"))
            variable = replace(variable, measure=measures[name])
        converted[name] = variable.column(keep_missing=name in kept)
        used_measures[name] = variable.measure
        if name in kept:
            kept_missing[name] = variable.missing_as_read()
        elif found := variable.undeclared_missing():
            doubtful[name] = found
    if doubtful:
        warn(
            "These variables have codes that seem to mean no answer, but are not declared missing: "
            f"{some(list(doubtful.items()))}. If so, list them in missing= of read_spss."
        )
    frame = pd.DataFrame(converted, copy=False)
    frame.attrs = {
        "column_names_to_labels": {name: file.column_names_to_labels[name] for name in names},
        "variable_value_labels": file.variable_value_labels,
        "variable_measure": used_measures,
        "kept_missing": kept_missing,
    }
    return frame


def _as_list(values: Any) -> list[Any]:
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _check_names(codes: pd.DataFrame, **parameters: Collection[Hashable]) -> None:
    header = Header(list(codes.columns), named=True)
    for parameter, names in parameters.items():
        if absent := [name for name in names if name not in header.positions]:
            raise ValueError(
                f"{parameter} names {some(absent)}, which is not among the variables that were "
                f"read.{header.suggest(absent[0])}"
            )


def suspect_codes(counts: Mapping[float, int], labels: Mapping[Any, str]) -> list[float]:
    """The codes of an ordinal or scale variable whose label or value suggests a missing answer.

    `counts` holds the number of rows with each code that occurs.
    """
    codes = sorted(counts)
    non_answers = non_answers_at_the_ends([labels.get(code, code) for code in codes])
    by_label = {code for code in codes if labels.get(code) in non_answers}
    by_value = find_missing_codes(np.array(codes), np.array([counts[code] for code in codes]))
    # Where the file labels the gap's own codes, they are answers that nobody gave.
    answers = [code for code, label in labels.items() if not is_non_answer(label)]
    fills_a_gap = len(answers) > 2 and max(answers) - min(answers) == len(answers) - 1
    return sorted(by_label | {code for code in by_value if not (fills_a_gap and code in answers)})


@dataclass(frozen=True, eq=False)
class _Variable:
    """One variable of a file: its codes, and what the file declares about them."""

    values: pd.Series
    labels: dict[Any, str]
    missing: list[Any]  # the user-missing codes that occur or have a label
    measure: str
    display_format: str

    @classmethod
    def of(cls, values: pd.Series, file: Any, also_missing: list[Any]) -> Self:
        name = values.name
        given = file.variable_value_labels.get(name, {})
        labels = {code: label for code, label in given.items() if label.strip()}
        if file.readstat_variable_types[name] == "string":
            values = values.mask(values == "") if "" not in labels else values
        else:
            values = values.astype(float)
        missing = {code for code, label in labels.items() if label in also_missing}
        ranges = file.missing_ranges.get(name, [])
        if ranges or also_missing:
            codes = pd.concat([values, pd.Series(list(labels), dtype=values.dtype)]).dropna()
            missing.update(codes[codes.isin(also_missing)].unique().tolist())
            for bounds in ranges:
                missing.update(codes[codes.between(bounds["lo"], bounds["hi"])].unique().tolist())
        display_format = file.original_variable_types[name] or ""
        return cls(values, labels, sorted(missing), file.variable_measure[name], display_format)

    @cached_property
    def counts(self) -> dict[Any, int]:
        """The number of rows with each code that is not missing."""
        return self.values.value_counts(sort=False).drop(self.missing, errors="ignore").to_dict()

    @property
    def is_text(self) -> bool:
        return self.values.dtype.kind != "f"

    @property
    def is_time(self) -> bool:
        return bool(
            _DATE_FORMAT.match(self.display_format) or _DURATION_FORMAT.match(self.display_format)
        )

    @property
    def is_categorical(self) -> bool:
        if self.is_time:
            return False
        if self.measure in ("nominal", "ordinal"):
            return True
        if self.is_text:
            return bool(self.labels)
        return self.measure != "scale" and self._labels_cover_the_answers()

    def _labels_cover_the_answers(self) -> bool:
        """Whether labels name categories, and not just the ends of a scale or a few amounts."""
        answers = {code for code, label in self.labels.items() if not is_non_answer(label)}
        answers.difference_update(self.missing)
        unlabelled = [count for code, count in self.counts.items() if code not in self.labels]
        is_rare = 10 * sum(unlabelled) <= sum(self.counts.values())
        return len(answers) >= 2 and len(unlabelled) < len(answers) and is_rare

    def column(self, *, keep_missing: bool) -> Any:
        """The values as the frame will hold them."""
        if self.is_categorical:
            codes = self._valid_codes() + (self.missing if keep_missing else [])
            positions = pd.Index(codes, dtype=self.values.dtype).get_indexer(self.values)
            return pd.Categorical.from_codes(
                positions, self._names(codes), ordered=self.measure == "ordinal"
            )
        keeps_all = not self.missing or (keep_missing and not self.is_time)
        values = self.values if keeps_all else self.values.mask(self.values.isin(self.missing))
        if not self.is_time:
            return values
        elapsed = np.rint(values.to_numpy() * 1e6).astype("timedelta64[us]")
        return _EPOCH + elapsed if _DATE_FORMAT.match(self.display_format) else elapsed

    def missing_as_read(self) -> list[Any]:
        """The user-missing values, as they stand in a column that keeps them."""
        if self.is_categorical:
            return self._names(self.missing)
        return [] if self.is_time else self.missing

    def undeclared_missing(self) -> list[Any]:
        """Labels or codes that seem to mean no answer, and would count as points of a scale."""
        if self.is_text or self.is_time or (self.is_categorical and self.measure != "ordinal"):
            return []
        if not self.is_categorical and not self.labels:
            return []  # a fit inspects plain numbers itself
        return [self.labels.get(code, code) for code in suspect_codes(self.counts, self.labels)]

    def _valid_codes(self) -> list[Any]:
        """Every code that occurs or has a label, in order, without the user-missing ones."""
        codes = (self.counts.keys() | self.labels.keys()) - set(self.missing)
        if self.is_text:
            are_digits = all(code.isdecimal() for code in codes)
            return sorted(codes, key=lambda code: (int(code) if are_digits else 0, code))
        has_unlabelled = not self.labels.keys() >= codes
        if self.measure == "ordinal" and has_unlabelled and not any(code % 1 for code in codes):
            # A point that nobody chose keeps its place, for another wave in which somebody does.
            low, high = int(min(codes)), int(max(codes))
            if high - low <= max(LONGEST_RATING, 2 * len(codes)):
                codes |= set(map(float, range(low, high + 1))) - set(self.missing)
        return sorted(codes)

    def _names(self, codes: list[Any]) -> list[Any]:
        """A distinct category for each code: its label, with the code added if others share it.

        A name never depends on the answers given, so files with the same labels get the same names.
        """
        plain = [code if self.is_text or code % 1 else int(code) for code in codes]
        if not self.labels.keys() - set(self.missing) and not any(c in self.labels for c in codes):
            return plain
        uses = Counter(self.labels.values())
        names = []
        for code, shown in zip(codes, plain, strict=True):
            name = self.labels.get(code, str(shown))
            is_shared = uses[name] > (code in self.labels)
            names.append(f"{name} ({shown})" if is_shared else name)
        return names
