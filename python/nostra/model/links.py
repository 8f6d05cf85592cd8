"""Links: the way from a model's scores, a column per output, to its predictions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy.special import log_expit, log_softmax, logsumexp

from nostra.data.columns import Numbers
from nostra.model.transformation import Transformation
from nostra.scaling.curves import Piecewise, curve_on, evaluate


class Link(ABC):
    predicts_labels: ClassVar[bool] = False
    # Whether the scores predict a transformation of y that the fit chose.
    transforms_response: ClassVar[bool] = True

    @abstractmethod
    def predict(self, scores: np.ndarray) -> np.ndarray: ...

    @property
    def classes(self) -> np.ndarray:
        raise TypeError("This model predicts no classes.")

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Rows by `classes`."""
        raise TypeError("This model predicts no classes.")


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
        labels, midpoints = self._labels_and_midpoints
        return labels[midpoints.searchsorted(scores[:, 0])]

    @cached_property
    def _labels_and_midpoints(self) -> tuple[np.ndarray, np.ndarray]:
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
        others = logsumexp(logits, axis=0)
        odds = logits - np.log1p(np.maximum(np.exp(others) - np.exp(logits), 0))
        odds[top] = -others
        return 4 * np.arcsinh(odds / 4)

    def _gaussian(self, scores: np.ndarray) -> np.ndarray:
        offsets = np.log(np.maximum(self.priors, 1e-300)) - (self.means**2).sum(axis=1) / 2
        return self.means @ scores.T + offsets[:, None]


def label_array(labels: Any) -> np.ndarray:
    """Labels as an array of numbers or booleans if they are, and of objects otherwise."""
    array = np.array(labels)
    return array if array.dtype.kind in "bif" else np.array(labels, dtype=object)
