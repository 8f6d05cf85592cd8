"""Progress bars for long work."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def progress(total: int | None, description: str) -> Iterator[Callable[[], Any]]:
    """Yield a function to call after each step of some work.

    In a terminal or a notebook, a bar appears once the main thread has worked for two seconds.
    """
    is_watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
    if not is_watched or threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    with warnings.catch_warnings(action="ignore"):  # tqdm warns in notebooks that lack widgets
        from tqdm.auto import tqdm
    with tqdm(total=total, desc=description, delay=2, leave=False) as bar:
        yield bar.update
