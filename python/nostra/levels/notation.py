"""Schedules of components, and the paper's notation for them, such as `ord(1), nom(4)`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from nostra.data.summary import Summary
from nostra.levels.categorical import Nominal, Ordinal
from nostra.levels.level import Level
from nostra.levels.numeric import Numeric
from nostra.levels.rules import Rule
from nostra.levels.splines import MonotoneSpline, Spline
from nostra.runtime.parameters import check_integer

MAX_COMPONENTS = 1000
MAX_SWEEPS = 1_000_000

_WORD = re.compile(r"\s*([A-Za-z]*)\s*")
_SWEEPS = re.compile(r"\(\s*([0-9]{1,9})\s*\)\s*")
_BRACKET = re.compile(r"\[\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*\]\s*")


@dataclass(frozen=True)
class Component:
    """One additive prediction component.

    Parameters
    ----------
    levels : level, str or dict
        As for `OptimalScalingRegressor`.
    n_sweeps : int, optional
        The paper's inner iterations. By default the component is fitted to convergence.
    """

    levels: Any = "auto"
    n_sweeps: int | None = None

    def __post_init__(self) -> None:
        if self.n_sweeps is not None:
            check_integer("n_sweeps", self.n_sweeps, 1, MAX_SWEEPS)


@dataclass(frozen=True)
class Notated(Rule):
    """A word of the paper's notation. Without a bracket, numbers with few values get `steps`."""

    steps: Level = Nominal()  # noqa: RUF009
    has_bracket: bool = False

    def _for_numbers(self, summary: Summary) -> Level:
        return self.steps if summary.has_few_values and not self.has_bracket else self.level

    def _for_labels(self, summary: Summary) -> Level:
        return self.steps if summary.ordered else self._unordered(summary)


def read_components(components: Any) -> list[Component]:
    """The components of a schedule that is given in notation or as a list."""
    if isinstance(components, str):
        return [Component(rule, n_sweeps) for rule, n_sweeps in parse(components)]
    if not isinstance(components, Sequence) or not all(
        isinstance(c, Component) for c in components
    ):
        raise TypeError(
            "components must be notation, such as 'ord(1), nom(4)', or a list of Component; "
            f"got {components!r}."
        )
    check_integer("The number of components", len(components), 1, MAX_COMPONENTS)
    return list(components)


def parse(notation: str) -> list[tuple[Notated, int | None]]:
    """A rule and a number of sweeps for each component."""
    components: list[tuple[Notated, int | None]] = []
    at = 0
    while True:
        start = at
        word = _WORD.match(notation, at)
        assert word is not None  # it may be empty
        at, bracket, sweeps = word.end(), None, []
        while match := _SWEEPS.match(notation, at) or _BRACKET.match(notation, at):
            if match.re is _BRACKET:
                if bracket or word[1].lower() == "lin":
                    _fail(notation, at, "an item takes one bracket, and lin takes none")
                bracket = match
            elif not 1 <= int(match[1]) <= MAX_SWEEPS:
                _fail(notation, at, f"the number of sweeps must be from 1 to {MAX_SWEEPS:,}")
            else:
                sweeps.append(int(match[1]))
            if len(components) + len(sweeps) > MAX_COMPONENTS:
                break
            at = match.end()
        if not (word[1] or bracket or sweeps):
            _fail(notation, at, "expected lin, ord, mon, nom, [degree,knots] or (sweeps)")
        rule = _rule(notation, word, bracket)
        components += [(rule, n) for n in sweeps] or [(rule, None)]
        if len(components) > MAX_COMPONENTS:
            _fail(notation, start, f"a schedule has at most {MAX_COMPONENTS:,} components")
        if at == len(notation):
            return components
        if notation[at] != ",":
            _fail(notation, at, "expected a comma, [degree,knots] or (sweeps)")
        at += 1


def _rule(notation: str, word: re.Match[str], bracket: re.Match[str] | None) -> Notated:
    name = word[1].lower()
    if name == "lin":
        return Notated(Numeric(), Numeric())
    if name not in ("ord", "mon", "nom", ""):
        _fail(notation, word.start(1), "expected lin, ord, mon or nom")
    is_monotone = name in ("ord", "mon")
    spline, steps = (MonotoneSpline, Ordinal()) if is_monotone else (Spline, Nominal())
    if bracket is None:
        return Notated(spline(2, 1), steps)
    try:
        return Notated(spline(int(bracket[1]), int(bracket[2])), steps, has_bracket=True)
    except ValueError as error:
        _fail(notation, bracket.start(), str(error).rstrip("."))


def _fail(notation: str, at: int, problem: str) -> NoReturn:
    start = max(at - 40, 0)
    raise ValueError(
        f"Cannot read the components at position {at}: {problem}.\n"
        f"    {notation[start : at + 40]}\n    {' ' * (at - start)}^"
    ) from None
