"""Process pools that share nothing with the caller's use of loky or joblib. Import loky only here.

joblib has its own copy of loky, and each copy registers itself with multiprocessing as the start
method "loky" when it is imported. With the other copy's processes, joblib leaks its memory maps.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from multiprocessing import context

_start_methods = context._concrete_contexts  # type: ignore[attr-defined]
_callers_start_methods = dict(_start_methods)

import loky  # noqa: E402
from loky.backend.context import LokyContext  # noqa: E402

_start_methods.update(_callers_start_methods)

type Pool = loky.ProcessPoolExecutor


def count_cores() -> int:
    """Return the number of cores that this process may use."""
    return int(loky.cpu_count())


def create_pool(
    worker_count: int,
    initializer: Callable[[], None],
    timeout: float | None = None,
    env: Mapping[str, str] | None = None,
) -> Pool:
    """Return a private pool of `worker_count` processes, which exit after `timeout` idle seconds.

    Each process starts with the variables `env`, and runs `initializer`. The context is explicit,
    because the default one is the caller's to change.
    """
    return loky.ProcessPoolExecutor(
        worker_count, timeout=timeout, context=LokyContext(), initializer=initializer, env=env
    )


def is_loky_pool(executor: Executor) -> bool:
    """Return whether `executor` is a loky process pool."""
    return isinstance(executor, loky.ProcessPoolExecutor)
