"""Threads, progress bars and memory."""

import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import psutil

from nostra import _core
from nostra.parameters import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for: None and -1 mean all that we may use, -2 all but one."""
    available = _core.available_threads()
    if n_jobs is None:
        return available
    if check_integer("n_jobs", n_jobs, -1024, 1024) == 0:
        raise ValueError("n_jobs must not be 0. Use None for every core, or 1 for a single thread.")
    return int(n_jobs) if n_jobs > 0 else max(1, available + 1 + int(n_jobs))


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Limit the core's threads in calls from this Python thread."""
    previous = _core.set_thread_limit(thread_count(n_jobs))
    try:
        yield
    finally:
        _core.set_thread_limit(previous)


@contextmanager
def progress(total: int | None, description: str) -> Iterator[Callable[[], Any]]:
    """Yield a function to call after each step. A bar shows after two seconds, if anyone looks."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
    if not is_watched or threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    with warnings.catch_warnings(action="ignore"):  # about notebooks without widgets
        from tqdm.auto import tqdm
    with tqdm(total=total, desc=description, delay=2, leave=False) as bar:
        yield bar.update


def map_in_threads(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    total: int | None,
    n_jobs: int | None,
    description: str,
) -> Iterator[Result]:
    """Yield task(item) in order, with one core thread per task.

    Items are drawn on the calling thread, a few ahead of the results, so that random draws do not
    depend on the number of threads and never fill the memory.
    """
    workers = thread_count(n_jobs)
    cancellation = _core.Cancellation()

    def start_worker() -> None:
        _core.set_thread_limit(1)
        cancellation.watch_this_thread()

    pool = ThreadPoolExecutor(workers, initializer=start_worker)
    pending: deque[Future[Result]] = deque()
    try:
        with progress(total, description) as advance:
            for item in items:
                pending.append(pool.submit(task, item))
                if len(pending) > 4 * workers:
                    yield pending.popleft().result()
                    advance()
            while pending:
                yield pending.popleft().result()
                advance()
    finally:
        cancellation.request()
        pool.shutdown(wait=False, cancel_futures=True)


def check_memory(n_bytes: float, work: str, advice: str) -> None:
    """Refuse work that cannot fit in this machine's memory, or under the process's cap."""
    if n_bytes < 2**27:
        return
    limit = psutil.virtual_memory().total
    if sys.platform != "win32":
        import resource

        cap = resource.getrlimit(resource.RLIMIT_AS)[0]
        limit = limit if cap == resource.RLIM_INFINITY else min(limit, cap)
    if n_bytes > limit:
        raise ValueError(
            f"{work} needs about {n_bytes / 1e9:,.1f} GB of memory, "
            f"and there are {limit / 1e9:,.1f} GB. {advice}"
        )
