"""Checks of scalar parameters, with messages that name the parameter."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_integer(name: str, value: Any, low: int, high: float = math.inf) -> int:
    """Return the parameter as an int. It must be an integer in [low, high]."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, not {value!r}.")
    if not low <= int(value) <= high:
        allowed = f"at least {low}" if high == math.inf else f"between {low} and {high:,}"
        raise ValueError(f"{name} must be {allowed}, not {value}.")
    return int(value)


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, *, above: bool = False
) -> float:
    """Return the parameter as a float. It must be in [low, high], or (low, high] with `above`."""
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        allowed = f"{'above' if above else 'at least'} {low:g}"
        allowed += " and finite" if high == math.inf else f" and at most {high:g}"
        raise ValueError(f"{name} must be {allowed}, not {value}.")
    return number


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a parameter that is not one of the choices. Types count: 1 does not pass for True."""
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def random_generator(random_state: Any) -> np.random.Generator:
    """A generator from a seed, either kind of NumPy generator, or None."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    elif not isinstance(random_state, np.random.Generator | None):
        check_integer("random_state", random_state, 0)
    return np.random.default_rng(random_state)


def draw_seed(random_state: Any) -> int:
    """An integer seed drawn from `random_state`, for work that must repeat its random choices."""
    return int(random_generator(random_state).integers(2**31))
