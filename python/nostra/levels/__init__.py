"""The scaling levels, and the rules that choose one for each column."""

from nostra.levels.categorical import Nominal, Ordinal
from nostra.levels.numeric import Numeric
from nostra.levels.periodic import PeriodicSpline
from nostra.levels.splines import Flexible, MonotoneSpline, Spline

# Every level is listed here, which exports it and lets model files hold it.
__all__ = [
    "Flexible",
    "MonotoneSpline",
    "Nominal",
    "Numeric",
    "Ordinal",
    "PeriodicSpline",
    "Spline",
]
