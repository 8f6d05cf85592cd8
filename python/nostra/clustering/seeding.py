"""One generator from whatever `random_state` holds."""

from typing import Any

import numpy as np

from nostra.parameters import check_integer


def random_generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    elif not isinstance(random_state, np.random.Generator | None):
        check_integer("random_state", random_state, 0)
    return np.random.default_rng(random_state)
