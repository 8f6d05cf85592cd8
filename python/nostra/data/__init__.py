"""The one reader: a user's table becomes typed columns, for regression and for clustering."""

from nostra.data.messages import DataWarning
from nostra.data.spss import read_spss

__all__ = ["DataWarning", "read_spss"]
