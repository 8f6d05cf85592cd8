"""The one reader: a user's table becomes typed columns, for regression and for clustering."""

from nostra.data.suspects import DataWarning

__all__ = ["DataWarning"]
