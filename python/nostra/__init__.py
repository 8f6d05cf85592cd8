"""Regression with optimal scaling, additive prediction components and COSA clustering.

Names load on first use, so that `import nostra` is instant and plotting and Dask stay optional.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Loaded at once, so that threadpoolctl can see its OpenMP before the first fit.
from nostra import _core as _core

if TYPE_CHECKING:
    from nostra import datasets as datasets
    from nostra import distributed as distributed
    from nostra import plot as plot
    from nostra._api import *  # noqa: F403

_SUBPACKAGES = ("datasets", "distributed", "plot")


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"nostra.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("nostra")
    if name == "__all__" or not name.startswith("_"):
        api = import_module("nostra._api")
        globals().update({public: getattr(api, public) for public in ["__all__", *api.__all__]})
    if name not in globals():
        raise AttributeError(f"module 'nostra' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), *_SUBPACKAGES]
