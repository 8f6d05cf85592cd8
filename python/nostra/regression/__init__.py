"""Regression with optimal scaling, and additive prediction components."""
