"""NumPy's work on large arrays, on all cores."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

MOST_THREADS = 4  # more would only wait for Python's lock


@contextmanager
def in_background[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Iterator[Result]]:
    """The results in their order. The caller can do other work before it reads them."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    # ArviZ silences warnings for a moment. Two threads that did so at once could leave them off.
    # And BLAS's own threads would hold the other cores, as they spin while they wait for work.
    with warnings.catch_warnings(), threadpool_limits(1):
        try:
            yield pool.map(work, items)
        finally:
            pool.shutdown(cancel_futures=True)
