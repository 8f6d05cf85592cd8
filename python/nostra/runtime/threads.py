"""How many threads the core may use, and running tasks side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import TypeVar

import joblib

from nostra import _core
from nostra.runtime.blas import limit_blas
from nostra.runtime.parameters import check_integer
from nostra.runtime.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# OpenMP counts the machine's cores, and joblib those that a container's quota allows. As in
# scikit-learn, a user who sets OMP_NUM_THREADS knows better.
if not os.environ.get("OMP_NUM_THREADS"):
    _core.set_core_quota(joblib.cpu_count())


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
    """Limit the threads of the core, in calls from this Python thread, and those of BLAS."""
    count = thread_count(n_jobs)
    previous = _core.set_thread_limit(count)
    try:
        is_limited_already = 0 < previous <= count
        with nullcontext() if is_limited_already else limit_blas(count):
            yield
    finally:
        _core.set_thread_limit(previous)


def map_in_threads(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    total: int | None,
    n_jobs: int | None,
    description: str,
) -> Iterator[Result]:
    """Run task(item) for each item on `n_jobs` threads, and yield the results in order.

    Inside a task the core uses one thread. Items are drawn on the calling thread, only a few ahead
    of the results, so random draws do not depend on the number of threads or fill the memory.
    `total` and `description` are for the progress bar.
    """
    workers = thread_count(n_jobs)
    cancellation = _core.Cancellation()

    def start_worker() -> None:
        _core.set_thread_limit(1)
        cancellation.watch_this_thread()

    def run(item: Item) -> Result:
        with limit_blas(workers):
            return task(item)

    pool = ThreadPoolExecutor(workers, initializer=start_worker)
    pending: deque[Future[Result]] = deque()
    try:
        with progress(total, description) as advance:
            for item in items:
                pending.append(pool.submit(run, item))
                if len(pending) > 4 * workers:
                    yield pending.popleft().result()
                    advance()
            while pending:
                yield pending.popleft().result()
                advance()
    finally:
        cancellation.request()
        pool.shutdown(wait=False, cancel_futures=True)
