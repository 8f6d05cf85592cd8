"""The one reader: a user's table becomes typed columns, for regression and for clustering."""
