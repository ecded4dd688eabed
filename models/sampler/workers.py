"""Other processes that take a share of the compiling, since numba works on one thread."""

import gc
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing import parent_process

from bayesbook.models.sampler.pools import Pool, count_cores, create_pool

MOST_WORKERS = 3
IDLE_SECONDS = 10  # then a worker ends, and gives its memory back

# Not `loky.get_reusable_executor`, which is shared with the caller: a request with other arguments
# shuts down the executor that the other party holds.
_pool: Pool | None = None


@contextmanager
def offered[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task]
) -> Iterator[Callable[[Task], Result | None]]:
    """Offer tasks to the spare cores. The function that this gives waits for a task's result.

    It gives None, and the task is the caller's to do, if no worker began it or the worker failed.
    """
    count = min(count_cores() - 1, MOST_WORKERS)
    if not tasks or not count or parent_process():  # a worker's fellows fill the cores already
        yield lambda task: None
        return
    pool = _get_pool(count)
    # loky takes on tasks before it can begin them. Handed over by a thread, they can be withdrawn.
    with ThreadPoolExecutor(count) as threads:
        futures = {t: threads.submit(lambda t: pool.submit(work, t).result(), t) for t in tasks}

        def taken(task: Task) -> Result | None:
            future = futures.get(task)
            return None if not future or future.cancel() or future.exception() else future.result()

        try:
            yield taken
        except BaseException:
            shutdown_pool()
            raise
    errors = [future.exception() for future in futures.values() if not future.cancelled()]
    if any(isinstance(error, BrokenExecutor) for error in errors):
        shutdown_pool()


def _get_pool(worker_count: int) -> Pool:
    """Return the pool of earlier calls, or else a new one of `worker_count` processes."""
    global _pool
    if _pool is None:
        _pool = create_pool(worker_count, start_worker, timeout=IDLE_SECONDS)
    return _pool


def shutdown_pool() -> None:
    """Kill the workers of `offered`. Its next call starts new ones."""
    global _pool
    pool, _pool = _pool, None
    if pool is not None:
        pool.shutdown(kill_workers=True)


def start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends them
    gc.set_threshold(1_000_000)  # the libraries load millions of lasting objects
