"""Seeded generators of data whose truth is known."""

from nostra.datasets.planted import make_planted_groups
from nostra.datasets.simulation import make_scaling_simulation

__all__ = ["make_planted_groups", "make_scaling_simulation"]
