"""What COSA's core must know about each attribute: its kind, its scale and its targets."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from nostra.clustering.encoding import Encoding
from nostra.clustering.summary import Summary, midranks
from nostra.runtime.parameters import check_choice

LEFT_OUT, NUMERIC, TARGETED, CATEGORICAL, SPARSE = -1, 0, 1, 2, 3  # the core's AttributeKind
TARGET_WORDS = ("high", "low", "high/low")

_FARTHEST = 1e50  # scale units; the fourth power, which Ward's linkage may take, stays finite
_SMALLEST = 1e-30  # scale units; single precision holds it
_COMMON_ZERO = 0.06, 0.2  # where depth is very uneven, and where it is even
_LARGEST_CODE = 2**23  # exact in single precision


@dataclass(frozen=True, eq=False)
class Attributes:
    """One entry per column of the table.

    Constant and empty columns are left out. A numeric attribute is sparse if many objects share one
    value, its "zero", and two objects are not close for sharing that. Where the zero fills both
    quartiles, their d is 1: about that of two random values of a normal attribute. Where it is only
    a common least value, d is a small amount that keeps such ties from taking all the weight. It is
    smallest where depth is uneven, since deep samples would then attract each other.
    """

    kinds: np.ndarray
    centers: np.ndarray  # a middle value, or a target
    scales: np.ndarray
    parameters: np.ndarray  # the core's h: see AttributeKind in cpp/simd/cosa_kernels.hpp
    targets: np.ndarray  # two rows, equal for a single target; NaN for none

    @classmethod
    def learn(
        cls, summary: Summary, encoding: Encoding, target: Any, keep_sparse: bool, evenness: float
    ) -> Self:
        """`evenness` is that of the rows' depths, from 0 to 1."""
        targets = _read_targets(target, summary, encoding)
        varies = summary.least < summary.greatest
        categorical = varies & encoding.categorical
        targeted = varies & ~categorical & ~np.isnan(targets[0])
        has_zeros = summary.quartiles_tie | (summary.zero_share > 0)
        sparse = has_zeros & ~categorical & ~targeted & (not keep_sparse)
        numeric = varies & ~(categorical | targeted | sparse)

        kinds = np.full(len(varies), LEFT_OUT, dtype=np.int8)
        kinds[numeric], kinds[targeted], kinds[categorical] = NUMERIC, TARGETED, CATEGORICAL
        kinds[sparse] = SPARSE
        scales = np.where(varies & ~categorical, summary.width / 1.35, 1)
        centers = np.where(numeric | sparse, summary.middle, 0)
        centers = np.where(sparse & ~summary.quartiles_tie, summary.least, centers)
        common_zero = np.interp(evenness, (0.05, 0.25), _COMMON_ZERO)
        parameters = sparse * np.where(summary.quartiles_tie, 1, common_zero)
        if targeted.any():
            # Measuring from the target nearer the data keeps their digits if the other is far out.
            pairs = targets[:, targeted]
            with np.errstate(over="ignore"):
                remoteness = abs(pairs - summary.middle[targeted])
                near, far = np.where(remoteness[0] <= remoteness[1], pairs, pairs[::-1])
                gaps = np.clip((far - near) / scales[targeted], -_FARTHEST, _FARTHEST)
            centers[targeted], parameters[targeted] = near, gaps
        parameters[categorical] = 1 / summary.impurity[categorical]
        return cls(kinds, centers, scales, parameters, targets)

    def take(self, columns: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[..., columns] for field in fields(self)))

    def standardize(self, matrix: np.ndarray) -> np.ndarray:
        """Numbers in scale units, and categories as whole numbers that are equal where d is 0.

        Codes from different calls cannot be compared.
        """
        with np.errstate(over="ignore"):
            values = np.subtract(matrix, self.centers, order="C")
            values /= self.scales
        np.clip(values, -_FARTHEST, _FARTHEST, out=values)
        if (sparse := self.kinds == SPARSE).any():
            # Both of the core's precisions must agree on which values are zero.
            values[(abs(values) < _SMALLEST) & sparse] = 0
        categorical = np.flatnonzero(self.kinds == CATEGORICAL)
        if len(categorical):
            values[:, categorical] = _codes(matrix[:, categorical], self.targets[:, categorical])
        return values


def _codes(categories: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Small whole numbers for the categories, which the core can compare in single precision."""
    codes = categories
    if (abs(categories) > _LARGEST_CODE).any() or (categories > np.floor(categories)).any():
        codes = 2 * midranks(categories.T).T
    if np.isnan(targets[0]).all():
        return codes
    # An object that lacks the target category gets a code that matches no one's.
    strays = (categories != targets[0]) & (categories != targets[1])
    strays &= ~np.isnan(categories) & ~np.isnan(targets[0])
    return np.where(strays, -_LARGEST_CODE - 1 - np.arange(len(codes))[:, None], codes)


def _read_targets(target: Any, summary: Summary, encoding: Encoding) -> np.ndarray:
    """The estimator's `target` as two rows of values, with NaN for a column that has none."""
    by_word = {
        "high": (summary.high, summary.high),
        "low": (summary.low, summary.low),
        "high/low": (summary.low, summary.high),
    }
    if isinstance(target, str):
        check_choice("target", target, TARGET_WORDS)
        return np.where(encoding.categorical, np.nan, by_word[target])
    if not isinstance(target, Mapping | None):
        raise TypeError(
            "target must be 'high', 'low', 'high/low', or a dict from column to a value or a pair; "
            f"got {target!r}."
        )
    targets = np.full((2, len(encoding.categorical)), np.nan)
    for key, wanted in (target or {}).items():
        position = encoding.header.position(key, "target")
        if isinstance(wanted, str) and wanted in by_word and not encoding.categorical[position]:
            targets[:, position] = [values[position] for values in by_word[wanted]]
            continue
        values = list(wanted) if isinstance(wanted, tuple | list | np.ndarray) else [wanted]
        codes = [encoding.encode_value(position, value) for value in values]
        if len(codes) not in (1, 2) or not np.isfinite(codes).all():
            what = "categories" if encoding.categorical[position] else "finite numbers"
            raise ValueError(
                f"The target of column {encoding.header.names[position]!r} must be one or two "
                f"{what} that it can hold; got {wanted!r}."
            )
        targets[:, position] = codes
    return targets
