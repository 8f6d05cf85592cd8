"""Components that cross-validation chooses: the additive ones for every loss, and then pairs."""
