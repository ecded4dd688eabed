"""Spreading the runs of an experiment over any `concurrent.futures.Executor`."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from importlib import import_module
from itertools import batched, islice
from queue import SimpleQueue

import cloudpickle
from threadpoolctl import threadpool_limits

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.calibration.simulation import Experiment, ModelSimulator, Simulate
from bayesbook.models.sampler.pools import count_cores, create_pool, is_loky_pool
from bayesbook.models.sampler.workers import start_worker

BATCH = 20
MOST_WAITING = 1024  # batches handed over at a time, or as many as fit in
MOST_WAITING_BYTES = 2**28
CONNECT_TIMEOUT_SECONDS = 10


def batches(experiment: Experiment, runs: Sequence[int], executor: Executor) -> Generator[Array]:
    """The records of these runs, a batch at a time, in whatever order they finish."""
    # cloudpickle sends along the code of a scenario or a prior that a worker could not import.
    pickled = cloudpickle.dumps(experiment)
    room = min(max(MOST_WAITING_BYTES // len(pickled), 16), MOST_WAITING)
    left = batched(runs, BATCH, strict=False)
    waiting: set[Future[Array]] = set()
    # `futures.wait` locks each future in turn. Ctrl-C could leave some locked, and hang the pool.
    finished: SimpleQueue[Future[Array]] = SimpleQueue()
    try:
        with threadpool_limits(1):  # for workers that are threads of this process
            while True:
                for each in islice(left, room - len(waiting)):
                    waiting.add(future := executor.submit(_work, pickled, each))
                    future.add_done_callback(finished.put)
                if not waiting:
                    return
                done = [finished.get() for _ in range(max(finished.qsize(), 1))]
                waiting.difference_update(done)
                for future in sorted(done, key=lambda each: each.exception() is not None):
                    yield future.result()
    finally:
        # loky drops what waits when it shuts down, and then trips over a cancelled future.
        for future in () if is_loky_pool(executor) else waiting:
            future.cancel()


def _work(pickled: bytes, runs: Sequence[int]) -> Array:
    from bayesbook.comparisons.calibration.refitting import records  # only a worker needs PyMC

    return records(pickled, runs)


def packed(model: object, simulate: Simulate | None) -> ModelSimulator:
    """A user's model, ready to be sent. This is where PyMC is imported and the model's file run."""
    from bayesbook.comparisons.calibration.packing import simulator

    return simulator(model, simulate)


def _start_worker() -> None:
    start_worker()
    import_module("bayesbook.comparisons.calibration.refitting")  # while another reads the model


@contextmanager
def this_machine(runs: int) -> Iterator[Executor]:
    """A process for each core. Unlike the standard pool, loky's does not rerun the main script."""
    worker_count = min(count_cores(), -(-runs // BATCH))
    pool = create_pool(worker_count, _start_worker, env={"OPENBLAS_NUM_THREADS": "1"})
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """The workers of a Dask scheduler. Dask hands a lost worker's batches to the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask; install bayesbook[cluster]") from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address} ({error}); start one with "
            "`dask scheduler`, and give its address as tcp://HOST:PORT"
        ) from error
    with client:
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise InputError(
                "one batch of runs killed several workers in turn; give each more memory, and "
                "repeat the command"
            ) from error
