"""Regression with optimal scaling, additive prediction components and COSA clustering."""
