"""Training rows, encoded for the terms of a model. Nothing here knows what a response is."""
