"""The core's monotone regression, spline basis and NNLS, on plain arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nostra import _core
from nostra.data.columns import Numbers
from nostra.data.summary import summarise
from nostra.levels import Spline
from nostra.runtime.parameters import check_choice


def isotonic(y: Any, weights: Any = None, increasing: bool = True) -> np.ndarray:
    """The monotone sequence nearest to y in weighted least squares.

    Parameters
    ----------
    y : array of shape (n,)
    weights : array of shape (n,), optional
        Nonnegative. An entry of weight 0 takes the value of the one before it.
    increasing : bool
    """
    check_choice("increasing", increasing, [True, False, np.True_, np.False_])
    sums = values = _array("y", y, 1)
    if weights is not None:
        weights = _array("weights", weights, 1)
        if weights.shape != values.shape:
            raise ValueError(f"y has {len(values)} values but weights has {len(weights)}.")
        largest = weights.max(initial=0)
        if len(weights) and not (weights.min() >= 0 and 0 < largest < np.inf):
            raise ValueError("weights must be finite and nonnegative, and not all zero.")
        if not 1e-50 < largest < 1e50:
            weights = weights / (largest or 1)
        if not weights.all():
            _refuse_nonfinite("y", values)
        sums = values * weights
    fitted, gain = _core.isotonic(sums, weights, 1 if increasing else -1)
    if not np.isfinite(gain):  # every value reaches the gain, which spares a pass to check them
        _refuse_nonfinite("y", values)
        scale = np.abs(values).max()
        return isotonic(values / scale, weights, increasing) * scale
    return fitted


def ispline_basis(
    x: Any, degree: int = 2, n_knots: int = 2, knots: Sequence[float] | None = None
) -> np.ndarray:
    """Ramsay's I-splines on the range of x. Nonnegative sums of them never fall.

    Parameters
    ----------
    x : array of shape (n,)
        NaN gives a row of NaN.
    degree, n_knots, knots
        As for `Spline`.

    Returns
    -------
    ndarray of shape (n, degree + interior knots)
        Each column rises from 0 to 1.
    """
    level = Spline(degree, n_knots, knots)
    values = _array("x", x, 1)
    (summary,) = summarise([Numbers("x", values)], [level.probabilities], None)
    if len(summary.values) < 2:
        raise ValueError("x must have at least two distinct values.")
    _refuse_nonfinite("x", summary.values[[0, -1]])
    low, high, interior = level.range_and_knots(summary)
    return _core.ispline_basis(values, degree, low, high, np.array(interior))


def nnls(A: Any, b: Any) -> np.ndarray:
    """The x >= 0 that minimises the length of `A @ x - b`, exactly.

    Parameters
    ----------
    A : array of shape (m, n)
    b : array of shape (m,)
    """
    matrix, target = _array("A", A, 2), _array("b", b, 1)
    if len(matrix) != len(target):
        raise ValueError(f"A has {len(matrix)} rows but b has {len(target)} values.")
    return _core.nnls(matrix, target)


def _array(name: str, values: Any, ndim: int) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "fiubO":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}.")
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s); got shape {array.shape}.")
    return array.astype(np.float64, copy=False)


def _refuse_nonfinite(name: str, values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} contains NaN or infinity.")
