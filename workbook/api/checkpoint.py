"""The runs of a calibration that are done so far, kept on disk so that it can resume."""

import hashlib
import time
from concurrent.futures import Executor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.calibration.simulation import Experiment
from bayesbook.comparisons.calibration.workers import batches
from bayesbook.files import atomic
from bayesbook.models.sampler.settings import Advance

SAVE_EVERY = 2.0  # seconds
RECHECKED = 5


class Checkpoint:
    """Has one place for each run, so none can be counted twice."""

    def __init__(self, experiment: Experiment, runs: int, folder: Path | None) -> None:
        self.experiment, self.runs = experiment, runs
        self.path = folder / _file_name(experiment) if folder else None
        self.resumed, self.notes = 0, list[str]()
        self._unchecked = saved = self._load()
        size = max(runs, saved["run"].max(initial=0) + 1)
        self._records, self._done = experiment.records(size), np.zeros(size, bool)

    @property
    def records(self) -> Array:
        return self._records[: self.runs]

    def fill(self, executor: Executor, advance: Advance) -> None:
        """Make every run that is missing. However this ends, what was done is saved."""
        self._resume(executor)
        missing, last_saved = np.flatnonzero(~self._done[: self.runs]), time.monotonic()
        try:
            with closing(batches(self.experiment, missing.tolist(), executor)) as finished:
                for batch in finished:
                    self._enter(batch)
                    advance(int(self._done[: self.runs].sum()), self.runs)
                    if time.monotonic() - last_saved > SAVE_EVERY:
                        self._save()
                        last_saved = time.monotonic()
        finally:
            self._save()

    def discard(self) -> None:
        """Remove the file, unless it holds runs of a longer calibration."""
        if self.path and not self._done[self.runs :].any():
            self.path.unlink(missing_ok=True)

    def _enter(self, batch: Array) -> None:
        self._records[batch["run"]] = batch
        self._done[batch["run"]] = True

    def _resume(self, executor: Executor) -> None:
        """Take up the saved runs if a few of them, made again, come out the same.

        No file name could tell that the model's code was fixed in the meantime.
        """
        if not len(saved := self._unchecked):
            return
        sample = saved[np.argsort(saved["ess"] == 0, kind="stable")[:RECHECKED]]
        (again,) = batches(self.experiment, sample["run"].tolist(), executor)
        if np.allclose(again["fit"], sample["fit"], rtol=1e-9, atol=0):
            self._enter(saved)
            self.resumed = int(self._done[: self.runs].sum())
            self.notes.append(f"Resumed from {self.resumed:,} saved runs.")
        else:
            self.notes.append("The saved runs were of another version of the model; made afresh.")
        self._unchecked = saved[:0]

    def _load(self) -> Array:
        none = self.experiment.records(0)
        if not self.path or not self.path.exists():
            return none
        with suppress(OSError, ValueError, EOFError):
            if (saved := np.load(self.path)).dtype == none.dtype:
                return np.asarray(saved)
        self.notes.append(f"{self.path} could not be read; its runs were made afresh.")
        return none

    def _save(self) -> None:
        if self.path and self._done.any():
            with atomic(self.path) as draft:
                np.save(draft, self._records[self._done])


def _file_name(experiment: Experiment) -> str:
    """Calibrations of different things can share a folder."""
    identity = experiment.simulator.identity(experiment.seed, experiment.target_accept)
    digest = hashlib.sha256(identity).hexdigest()
    return f"{experiment.simulator.name}-calibration-{digest[:12]}.partial.npy"
