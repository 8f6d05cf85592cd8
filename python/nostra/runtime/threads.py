"""How many threads the core may use, and running tasks side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from nostra import _core
from nostra.runtime.parameters import check_integer
from nostra.runtime.progress import progress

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
