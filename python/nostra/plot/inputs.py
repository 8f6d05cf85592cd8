"""What a figure takes, said when it is given something else."""

from typing import Any

from sklearn.pipeline import Pipeline


def require(given: Any, kind: Any, figure: str, takes: str) -> None:
    if not isinstance(given, kind):
        hint = " Pass its last step, pipeline[-1]." * isinstance(given, Pipeline)
        raise TypeError(f"plot.{figure} takes {takes}, not {type(given).__name__}.{hint}")
