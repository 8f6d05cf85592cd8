"""The families of a likelihood, as Python sees them. The core holds their losses."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from nostra._core import likelihood as core
from nostra._core import solve
from nostra._core.design import Sample
from nostra.data.messages import some
from nostra.data.summary import Summary
from nostra.design.design import Design
from nostra.design.rows import Block
from nostra.levels.categorical import Nominal, Ordinal
from nostra.levels.level import Level
from nostra.levels.numeric import Numeric
from nostra.levels.rules import Rule
from nostra.model import links
from nostra.objectives.discriminant import ClassRule, classes_in_basis, sorted_classes
from nostra.objectives.squared_error import ResponseRule
from nostra.runtime.parameters import check_choice, check_number

# A class that a resample lacks keeps this much of a row, so that its probability stays above 0.
_TRACE_OF_A_CLASS = 0.01


class Observations(NamedTuple):
    """What the core needs of each row besides its predictors."""

    y: np.ndarray
    offset: np.ndarray | None
    weights: np.ndarray | None
    copies: np.ndarray | None  # the frequency weights, if the weights are frequencies


class Outcome(ABC):
    """A family that has met its response. It holds no rows, so it can travel to other processes."""

    has_dispersion: ClassVar[bool]  # whether the data tell the variance, rather than the mean alone
    center, unit = 0.0, 1.0  # a model's score is center + unit * the core's

    @abstractmethod
    def to_core(self) -> core.Family: ...

    @abstractmethod
    def observe(self, block: Block, weights: np.ndarray | None) -> Observations:
        """The block's rows under these case weights."""

    @abstractmethod
    def totals(self, observations: Observations) -> np.ndarray:
        """Sums over the rows, from which `start` follows."""

    @abstractmethod
    def start(self, totals: np.ndarray) -> np.ndarray:
        """The core's constants in the best model without predictors."""

    @abstractmethod
    def link(self, constants: np.ndarray) -> links.Link: ...

    def intercept(self, constants: np.ndarray) -> np.ndarray:
        """One for each of the model's outputs."""
        return self.center + self.unit * constants[:1]

    def outputs(self, columns: np.ndarray) -> np.ndarray:
        """A column for each of the model's outputs, from one for each of the core's."""
        return columns


class Family(ABC):
    """The distribution of a response given the predictors. It holds settings, and no data."""

    takes_exposure: ClassVar[bool] = False

    @property
    @abstractmethod
    def rule(self) -> Rule:
        """Makes a term of the response, and refuses one that the family cannot have."""

    @abstractmethod
    def outcome(self, design: Design, sample: Sample) -> Outcome: ...


class AmountFamily(Family):
    """A family of numbers."""

    @property
    @abstractmethod
    def link(self) -> links.Link: ...


@dataclass(frozen=True)
class _AmountRule(ResponseRule):
    family: str = ""
    lowest: float = -np.inf  # the values must lie above this, or at it if `allows_lowest`
    allows_lowest: bool = True

    def choose(self, summary: Summary) -> Level:
        if summary.labels is not None:
            raise ValueError(
                f"The response {summary.name!r} holds labels ({some(summary.occurring(), 3)}), "
                "not counts or amounts. Convert them to numbers, or use OptimalScalingLogit."
            )
        if (least := summary.values[0]) < self.lowest:
            raise ValueError(
                f"The response {summary.name!r} has negative values, down to {least:g}, which the "
                f"{self.family} family does not allow. Correct or drop those rows, or use "
                "family='gaussian'."
            )
        if least == self.lowest and not self.allows_lowest:
            raise ValueError(
                f"The response {summary.name!r} has zeros, but the {self.family} family needs "
                "positive amounts. Use family=Tweedie(1.5), or fit the positive rows alone."
            )
        return super().choose(summary)


def _amounts(block: Block, weights: np.ndarray | None) -> Observations:
    columns = block.dataset.columns
    offset = None
    if "exposure" in columns:
        offset = np.log(columns["exposure"].as_numbers().values, dtype=np.float64)
    copies = weights if block.dataset.reading.counts_copies else None
    return Observations(columns["y"].as_numbers().values, offset, weights, copies)


@dataclass(frozen=True)
class Tweedie(AmountFamily):
    """Amounts whose variance grows as a power of their mean, with a log link.

    Parameters
    ----------
    power : float
        From 1, which is Poisson, to 2, which is gamma. Those between allow amounts that are often
        exactly 0, such as the cost of a policy's claims.
    """

    power: float = 1.5

    takes_exposure = True

    def __post_init__(self) -> None:
        check_number("power", self.power, 1, 2)

    @property
    def link(self) -> links.Link:
        return links.Log(float(self.power))

    @property
    def rule(self) -> Rule:
        return _AmountRule(Numeric(), self.link.family, 0, self.power < 2)

    def outcome(self, design: Design, sample: Sample) -> Outcome:
        if (exposure := design.summaries.get("exposure")) is not None:
            values = exposure.as_column().as_numbers().values
            check_exposure(self.link, exposure.name, values)
        return _LogMean(float(self.power))


def check_exposure(link: links.Link, name: Any, values: np.ndarray) -> None:
    if not link.takes_exposure:
        raise ValueError("Only a model with a log link takes an exposure.")
    if len(values) and (least := values.min()) <= 0:
        raise ValueError(
            f"The exposure {name!r} must be positive, but it goes down to {least:g}. Rows with "
            "zero or negative exposure say nothing of a rate: drop them."
        )


@dataclass(frozen=True)
class _LogMean(Outcome):
    power: float

    has_dispersion = True

    def to_core(self) -> core.Family:
        return links.Log(self.power).to_core()

    def observe(self, block: Block, weights: np.ndarray | None) -> Observations:
        return _amounts(block, weights)

    def totals(self, observations: Observations) -> np.ndarray:
        y, offset, weights, _ = observations
        if offset is None and weights is None:
            return np.array([y.sum(dtype=np.float64), len(y)])
        exposure = np.ones(len(y)) if offset is None else np.exp(offset)
        factors = exposure ** (1 - self.power) * (1.0 if weights is None else weights)
        return np.array([np.einsum("i,i", factors, y), np.einsum("i,i", factors, exposure)])

    def start(self, totals: np.ndarray) -> np.ndarray:
        return np.log([(totals[0] or _TRACE_OF_A_CLASS) / totals[1]])

    def link(self, constants: np.ndarray) -> links.Link:
        return links.Log(self.power)


@dataclass(frozen=True)
class Gaussian(AmountFamily):
    """Least squares, with the identity link."""

    @property
    def link(self) -> links.Link:
        return links.Identity()

    @property
    def rule(self) -> Rule:
        return _AmountRule(Numeric())

    def outcome(self, design: Design, sample: Sample) -> Outcome:
        y, zeros = design.role_variables["y"], np.zeros(sample.offsets[-1])
        line = solve.describe(sample, [y], zeros, zeros).transformations
        return _Mean(design.summaries["y"].middle(), solve.response_unit(sample, y.term, line))


@dataclass(frozen=True)
class _Mean(Outcome):
    """The core sees a standardised response, so that a prior and a penalty know no units."""

    center: float = 0.0
    unit: float = 1.0

    has_dispersion = True

    def to_core(self) -> core.Family:
        return core.Gaussian(self.center, self.unit)

    def observe(self, block: Block, weights: np.ndarray | None) -> Observations:
        return _amounts(block, weights)

    def totals(self, observations: Observations) -> np.ndarray:
        y, _, weights, _ = observations
        factors = np.ones(len(y)) if weights is None else weights
        return np.array([(factors * (y - np.float64(self.center))).sum(), factors.sum()])

    def start(self, totals: np.ndarray) -> np.ndarray:
        return totals[:1] / totals[1] / self.unit

    def link(self, constants: np.ndarray) -> links.Link:
        return links.Identity()


def amount_family(family: Any) -> AmountFamily:
    """From an estimator's `family` parameter."""
    if isinstance(family, Tweedie):
        return family
    named: dict[str, AmountFamily] = {
        "poisson": Tweedie(1),
        "gamma": Tweedie(2),
        "gaussian": Gaussian(),
    }
    if not isinstance(family, str) or family not in named:
        raise ValueError(
            f"family must be {', '.join(map(repr, named))} or Tweedie(power); got {family!r}. For "
            "classes, use OptimalScalingLogit."
        )
    return named[family]


@dataclass(frozen=True)
class _SortedClassRule(ClassRule):
    """Nominal classes are coded as `classes_` lists them, so that the first is the reference."""

    def choose(self, summary: Summary) -> Level:
        level = super().choose(summary)
        if self.level.needs_order:
            return level
        return Ordinal(order=summary.labels and sorted_classes(summary))


@dataclass(frozen=True)
class Classes(Family):
    """Two or more classes, nominal or ordered."""

    response: Any = "nominal"
    class_weight: Any = None

    def __post_init__(self) -> None:
        if not self.rule.level.has_steps:
            raise ValueError(
                f"response must be nominal or ordinal, without bins; got {self.rule.level!r}."
            )
        if not isinstance(self.class_weight, Mapping | None):
            check_choice("class_weight", self.class_weight, ["balanced"])

    @property
    def rule(self) -> Rule:
        return _SortedClassRule.of(self.response)

    def outcome(self, design: Design, sample: Sample) -> Outcome:
        labels, summary = classes_in_basis(design), design.summaries["y"]
        shares = sample.means(term := design.role_variables["y"].term)
        kind: type[_ClassOutcome] = _Binomial if len(labels) == 2 else _Multinomial
        if self.rule.level.needs_order:
            kind = _Cumulative
        for name, level in zip(design.term_header.names, design.levels[0], strict=True):
            if kind is _Multinomial and level == Nominal(multiple=False):
                raise ValueError(
                    f"Column {name!r} has multiple=False, but a multinomial logit gives each class "
                    "its own terms. Remove it, or use OptimalScalingClassifier."
                )
        traces = None
        if not shares.all():
            traces = (shares == 0) * [_TRACE_OF_A_CLASS / summary.weight_of(k) for k in labels]
        return kind(term, labels, self._factors(labels, shares), traces)

    def _factors(self, labels: list[Any], shares: np.ndarray) -> np.ndarray | None:
        """Each class's weight, scaled so that the total weight stays as it is."""
        if self.class_weight is None:
            return None
        if isinstance(self.class_weight, str):
            factors = 1 / np.where(shares > 0, shares, 1)
        else:
            unknown = [label for label in self.class_weight if label not in labels]
            if unknown and (unweighted := [k for k in labels if k not in self.class_weight]):
                raise ValueError(
                    f"class_weight names {some(unknown)}, which y lacks, and leaves out "
                    f"{some(unweighted)}. Its keys must be the classes' labels."
                )
            check = partial(check_number, "Each class_weight", low=0, above=True)
            factors = np.array([check(self.class_weight.get(label, 1)) for label in labels])
        return factors / (factors @ shares)


@dataclass(frozen=True, eq=False)
class _ClassOutcome(Outcome):
    term: int
    labels: list[Any]  # by code
    factors: np.ndarray | None  # the class weights
    traces: np.ndarray | None  # the share of their weight that rows of absent classes keep

    has_dispersion = False

    def observe(self, block: Block, weights: np.ndarray | None) -> Observations:
        codes, given = block.arrays[self.term], block.dataset.weights
        if self.traces is not None and weights is not None:
            weights = weights + self.traces[codes] * (1.0 if given is None else given)
        copies = weights if block.dataset.reading.counts_copies else None
        if self.factors is not None:
            weights = self.factors[codes] * (1.0 if weights is None else weights)
        return Observations(codes, None, weights, copies)

    def totals(self, observations: Observations) -> np.ndarray:
        return np.bincount(observations.y, observations.weights, len(self.labels))

    def start(self, totals: np.ndarray) -> np.ndarray:
        return np.log(totals[1:] / totals[0])


class _Binomial(_ClassOutcome):
    def to_core(self) -> core.Family:
        return core.Binomial()

    def link(self, constants: np.ndarray) -> links.Link:
        return links.Logit(self.labels)


class _Multinomial(_ClassOutcome):
    """The model has an output for every class. That of the first is 0."""

    def to_core(self) -> core.Family:
        return core.Multinomial(len(self.labels))

    def link(self, constants: np.ndarray) -> links.Link:
        return links.Logit(self.labels)

    def intercept(self, constants: np.ndarray) -> np.ndarray:
        return np.append(0.0, constants)

    def outputs(self, columns: np.ndarray) -> np.ndarray:
        return np.column_stack([np.zeros(len(columns)), columns])


class _Cumulative(_ClassOutcome):
    """The model's thresholds take in the core's intercept."""

    def to_core(self) -> core.Family:
        return core.Cumulative(len(self.labels))

    def start(self, totals: np.ndarray) -> np.ndarray:
        thresholds = np.log(totals.cumsum()[:-1] / totals[::-1].cumsum()[-2::-1])
        return np.append(-thresholds[0], thresholds[1:] - thresholds[0])

    def link(self, constants: np.ndarray) -> links.Link:
        return links.CumulativeLogit(self.labels, np.append(0.0, constants[1:]) - constants[0])

    def intercept(self, constants: np.ndarray) -> np.ndarray:
        return np.zeros(1)
