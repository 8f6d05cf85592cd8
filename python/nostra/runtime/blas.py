"""Limiting the threads of the linear algebra libraries (BLAS) behind NumPy and SciPy."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, which must be loaded to be limited)
from threadpoolctl import ThreadpoolController

_MACHINE_CORES = os.cpu_count() or 1

# OpenBLAS has one limit for the whole process. If several Python threads each saved and restored
# it, the last could restore another's limit for good. So only the holder of this lock changes it.
_turn = threading.RLock()


@cache
def _libraries() -> ThreadpoolController:
    """Finding the libraries takes milliseconds, longer than a small fit, so it is done once."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def limit_blas(count: int) -> Iterator[None]:
    """Lower BLAS to `count` threads, unless it has no more, or another thread is limiting it."""
    if count >= _MACHINE_CORES or not _turn.acquire(blocking=False):
        yield
        return
    try:
        current = {library.prefix: library.num_threads for library in _libraries().lib_controllers}
        lower = {prefix: count for prefix, threads in current.items() if threads > count}
        if lower:
            with _libraries().limit(limits=lower):
                yield
        else:
            yield
    finally:
        _turn.release()
