"""Links: the way from a model's scores, a column per output, to its predictions."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_expit, log_softmax

from nostra._core import likelihood
from nostra.data.columns import Numbers
from nostra.model.transformation import Transformation
from nostra.scaling.curves import Piecewise, curve_on, evaluate

_LARGEST_LOG = 700  # of a mean, which thus stays finite and positive


class Link(ABC):
    predicts_labels: ClassVar[bool] = False
    # Whether the scores predict a transformation of y that the fit chose.
    transforms_response: ClassVar[bool] = True
    takes_exposure: ClassVar[bool] = False
    loss_name: ClassVar[str] = "mean squared error"

    @abstractmethod
    def predict(self, scores: np.ndarray) -> np.ndarray: ...

    @property
    def classes(self) -> np.ndarray:
        raise TypeError("This model predicts no classes.")

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Rows by `classes`."""
        raise TypeError("This model predicts no classes.")

    @property
    def cuts(self) -> np.ndarray:
        """The thresholds between ordered classes."""
        raise AttributeError("Only a model with response='ordinal' has thresholds.")

    @property
    def family(self) -> str:
        return "Gaussian"

    def deviances(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The loss in each row, for a link that predicts numbers."""
        return (y - predicted) ** 2

    def variances(self, means: np.ndarray) -> np.ndarray:
        """The variance of y at each mean, up to a constant."""
        return np.ones_like(means)

    def explained(
        self, y: np.ndarray, rates: np.ndarray, exposure: Any, weights: np.ndarray | None
    ) -> float:
        """The share of the deviance that these rates explain, beyond the best constant one."""
        factors = np.broadcast_to(1.0 if weights is None else weights, len(y))
        null = np.average(y / exposure, weights=factors * self.information(exposure))
        left, total = (
            np.average(self.deviances(y, own * exposure), weights=factors)
            for own in (rates, np.full(len(y), null))
        )
        return float(1 - left / total) if total > 0 else float(left == 0)

    def information(self, exposure: Any) -> Any:
        """The weights under which y over the exposure has the deviance of y."""
        return 1.0

    def describe_scores(self, response: Hashable) -> str | None:
        """What the scores are, for an axis, unless they are on the response's own scale."""
        return None

    def output_names(self, count: int) -> list[Any]:
        return [f"dimension_{d + 1}" for d in range(count)]


@dataclass(frozen=True, eq=False)
class Identity(Link):
    """The score is the prediction."""

    transforms_response = False

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]


@dataclass(frozen=True, eq=False)
class Calibrated(Link):
    """The score predicts a transformation of a number, and a rising curve leads back to that."""

    curve: Piecewise

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return curve_on(self.curve, Numbers("score", scores[:, 0]))


@dataclass(frozen=True, eq=False)
class NearestLabel(Link):
    """The label whose quantification is nearest to the score; of tied ones, the commonest."""

    response: Transformation

    predicts_labels = True

    def predict(self, scores: np.ndarray) -> np.ndarray:
        labels, midpoints = self.labels_and_midpoints
        return labels[midpoints.searchsorted(scores[:, 0])]

    @cached_property
    def labels_and_midpoints(self) -> tuple[np.ndarray, np.ndarray]:
        marginal, values = self.response.marginal, self.response.on(self.response.grid())
        by_count = np.argsort(-np.asarray(marginal.counts), kind="stable")
        distinct, first = np.unique(values[by_count].round(12), return_index=True)
        return label_array(marginal.points)[by_count[first]], (distinct[:-1] + distinct[1:]) / 2


@dataclass(frozen=True, eq=False)
class Discriminant(Link):
    """Gaussian discriminant analysis of the scores, with each class's odds then recalibrated.

    The scores have variance 1 within the classes. They are far from normal, so the Gaussian odds of
    a class only rank the rows; its curve in `calibration` turns their `evidence` into true log
    odds.
    """

    labels: list[Any]
    priors: np.ndarray
    means: np.ndarray  # classes by outputs
    calibration: list[Piecewise] | None = None

    predicts_labels = True

    @cached_property
    def classes(self) -> np.ndarray:
        return label_array(self.labels)

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return self.classes[self.log_probabilities(scores).argmax(axis=1)]

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        if self.calibration is None:
            return log_softmax(self._gaussian(scores), axis=0).T
        own = zip(self.calibration, self.evidence(scores), strict=True)
        items = [(curve, Numbers("evidence", values), k) for k, (curve, values) in enumerate(own)]
        odds = evaluate(items, len(scores), len(items)).values
        return log_softmax(log_expit(odds), axis=1)

    def evidence(self, scores: np.ndarray) -> np.ndarray:
        """Classes by rows: each class's Gaussian log odds, drawn in like a log past ±4."""
        logits = self._gaussian(scores)
        top = logits.argmax(axis=0), np.arange(len(scores))
        logits -= logits[top]
        # The leading class is summed apart, or it would swallow the others in rounding.
        logits[top] = -np.inf
        second = logits.max(axis=0)
        relative = np.exp(logits - second)
        others = relative.sum(axis=0)
        odds = logits - np.log1p(np.exp(second) * (others - relative))
        odds[top] = -second - np.log(others)
        return 4 * np.arcsinh(odds / 4)

    @property
    def offsets(self) -> np.ndarray:
        """Each class's Gaussian log density at scores of 0, with its prior."""
        return np.log(np.maximum(self.priors, 1e-300)) - (self.means**2).sum(axis=1) / 2

    def _gaussian(self, scores: np.ndarray) -> np.ndarray:
        return self.means @ scores.T + self.offsets[:, None]


@dataclass(frozen=True, eq=False)
class Log(Link):
    """The score is the log of the mean, per unit of exposure. The variance is a power of that."""

    power: float

    transforms_response = False
    takes_exposure = True
    loss_name = "deviance"

    @property
    def family(self) -> str:
        return {1.0: "Poisson", 2.0: "gamma"}.get(self.power, f"Tweedie({self.power:g})")

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(scores[:, 0].clip(-_LARGEST_LOG, _LARGEST_LOG))

    def describe_scores(self, response: Hashable) -> str:
        return f"Log of the expected {response}"

    def deviances(self, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """A prediction that is not positive counts as next to 0."""
        if (least := y.min()) < 0 or (least == 0 and self.power == 2):
            raise ValueError(f"The {self.family} family does not allow y to be {least:g}.")
        scores = np.log(np.maximum(predicted, 1e-15 * (np.abs(y).mean() or 1)))
        return 2 * self.to_core().evaluate(y, scores, np.empty(0), False)[0]

    def variances(self, means: np.ndarray) -> np.ndarray:
        return means**self.power

    def information(self, exposure: Any) -> Any:
        return exposure ** (2 - self.power)

    def to_core(self) -> likelihood.Family:
        if self.power in (1, 2):
            return likelihood.Poisson() if self.power == 1 else likelihood.Gamma()
        return likelihood.Tweedie(self.power)


@dataclass(frozen=True, eq=False)
class Logit(Link):
    """Two classes have one score, the log odds of the second. More have a score each."""

    labels: list[Any]

    predicts_labels = True
    transforms_response = False
    loss_name = "log loss"

    @property
    def family(self) -> str:
        return "logistic" if len(self.labels) == 2 else "multinomial logit"

    @cached_property
    def classes(self) -> np.ndarray:
        return label_array(self.labels)

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return self.classes[self.log_probabilities(scores).argmax(axis=1)]

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        return log_expit(scores * [-1, 1]) if scores.shape[1] == 1 else log_softmax(scores, axis=1)

    def describe_scores(self, response: Hashable) -> str:
        if len(self.labels) == 2:
            return f"Log odds of {response} = {self.labels[1]}"
        return f"Log odds against {response} = {self.labels[0]}"

    def output_names(self, count: int) -> list[Any]:
        return self.labels[-count:]


@dataclass(frozen=True, eq=False)
class CumulativeLogit(Logit):
    """Ordered classes. The log odds of a class above the k-th are the score less threshold k."""

    thresholds: np.ndarray  # the labels run from the lowest class up

    @property
    def family(self) -> str:
        return "cumulative logit"

    @property
    def cuts(self) -> np.ndarray:
        return self.thresholds

    @cached_property
    def _sorted(self) -> list[int]:
        labels = self.labels
        return sorted(range(len(labels)), key=lambda k: (isinstance(labels[k], str), labels[k]))

    @cached_property
    def classes(self) -> np.ndarray:
        return label_array(self.labels)[self._sorted]

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        bounds = np.concatenate([[-np.inf], self.thresholds, [np.inf]])
        between = np.log(-np.expm1(-np.diff(bounds)))
        logs = log_expit(scores - bounds[:-1]) + log_expit(bounds[1:] - scores) + between
        return logs[:, self._sorted]

    def describe_scores(self, response: Hashable) -> str:
        return f"Log odds of a higher {response}"


def label_array(labels: Any) -> np.ndarray:
    """Labels as an array of numbers or booleans if they are, and of objects otherwise."""
    array = np.array(labels)
    return array if array.dtype.kind in "bif" else np.array(labels, dtype=object)
