"""A posterior saved in a JSON result, and read back as the next batch's prior.

What is saved is the first prior and the data so far, as sufficient statistics or, on request, as
rows. Together they are the posterior, to the last digit, whether or not it has a name.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.groups import ungrouped
from bayesbook.analytic.pooling import ByGroup, adds_up, statistics, with_statistics
from bayesbook.analytic.problem import Scenario
from bayesbook.analytic.rows import EXTRAS, Array, Rows
from bayesbook.api.batches import Batch
from bayesbook.tables import Coding

FORMAT = 1
LARGEST_FILE = 100_000_000
MOST_KEPT = LARGEST_FILE // 40  # numbers, each on a line of its own


@dataclass(frozen=True)
class State:
    """What the next batch starts from. It has the `statistics` so far, or the `rows`, or both."""

    priors: Mapping[str, str]
    coding: Coding
    batches: tuple[Batch, ...]
    statistics: Mapping[str, Array] | None
    rows: Rows | None

    def to_dict(self, keep_rows: bool) -> dict[str, Any] | None:
        """The `state` of a JSON result; None if that would need rows which are not to be kept."""
        numbers = {"data": self.statistics}
        if keep_rows and self.rows:
            numbers["rows"] = self.rows.arrays
        lists = {k: {n: a.tolist() for n, a in each.items()} for k, each in numbers.items() if each}
        if not lists:
            return None
        batches = [asdict(batch) for batch in self.batches]
        return {"priors": dict(self.priors), **lists, **self.coding.to_dict(), "batches": batches}

    def among(self, groups: tuple[str, ...]) -> State:
        """The same, once a later batch has added to the groups."""
        return replace(self, rows=self.rows and replace(self.rows, groups=groups))

    def summary[Data](self, scenario: Scenario[Data], like: Data) -> Data:
        """The earlier data's summary, of the same kind and shape as the new one.

        An array with a row for each group gets zeros for the groups that are new.
        """
        if self.rows and not self.statistics:
            return scenario.summarise(self.rows)
        shapes = {
            k: v.shape
            for k, v in statistics(like.first if isinstance(like, ByGroup) else like).items()
        }
        saved, per_group = dict(self.statistics or {}), (len(self.coding.groups),)
        with _reading("the result given to --prior-from"):
            for name, array in saved.items():
                shape = shapes[name.partition(".")[2] if isinstance(like, ByGroup) else name]
                if array.shape != shape and array.shape[:1] == per_group:
                    saved[name] = np.concatenate(
                        [array, np.zeros((shape[0] - len(array), *shape[1:]))]
                    )
                saved[name] = saved[name].reshape(shape) if 0 in shape else saved[name]
                if saved[name].shape != shape:
                    raise ValueError("another shape")
            if not saved or len(saved) % len(shapes):
                raise ValueError("some are missing")
            return with_statistics(like, saved)


def sufficient(scenario: Scenario[Any], summary: object) -> dict[str, Array] | None:
    """A summary's numbers, if those of two batches can be pooled."""
    one = ungrouped(scenario)
    return statistics(summary) if adds_up(summary, one.summarise, one.example_rows) else None


def read(source: object, scenario: Scenario[Any]) -> State:
    """From a result, its dict, or its JSON file."""
    name = str(source) if isinstance(source, str | os.PathLike) else "prior_from"
    source = getattr(source, "exact", source)  # a comparison carries its exact answer forward
    if posed := getattr(source, "posed", None):
        _require_scenario(name, posed.problem.scenario.name, scenario)
        state: State = posed.state
        return state
    with _reading(name):
        result: Any = source
        if isinstance(source, str | os.PathLike):
            with Path(source).open("rb") as file:
                result = json.loads(file.read(LARGEST_FILE))
        if isinstance(result, list):
            result = next((r for r in result if r["scenario"] == scenario.name), result[0])
        if result["format"] > FORMAT:
            raise InputError(f"{name} has format {result['format']}; upgrade bayesbook to read it")
        _require_scenario(name, result["scenario"], scenario)
        if (saved := result["state"]) is None:
            raise InputError(
                f"{scenario.name} has no sufficient statistics, and {name} holds no rows; "
                "save it again with --keep-rows, or put both batches in one file"
            )
        return _state(saved)


def _state(saved: Mapping[str, Any]) -> State:
    numbers, table = (
        {name: np.array(value, dtype=float) for name, value in saved.get(key, {}).items()}
        for key in ("data", "rows")
    )
    counts = [
        np.min(v) >= 0 for k, v in numbers.items() if k.split(".")[-1] in ("heads", "tails", "n")
    ]
    if not all([*counts, *(np.isfinite(each).all() for each in (numbers | table).values())]):
        raise ValueError("impossible statistics")
    coding, batches = Coding.from_dict(saved), [Batch(**each) for each in saved.get("batches", [])]
    state = State(dict(saved["priors"]), coding, tuple(batches), numbers or None, None)
    if not table:
        return state
    x = table["x"].reshape(len(table["y"]), len(coding.columns))
    extras = {k: table[k].astype(int if k == "group" else float) for k in EXTRAS if k in table}
    rows = Rows(table["y"], x, tuple(coding.columns), levels=coding.levels, groups=coding.groups)
    return replace(state, rows=rows.with_arrays(**extras))


def _require_scenario(name: str, saved: str, scenario: Scenario[Any]) -> None:
    if saved != scenario.name:
        raise InputError(f"{name} is a result of {saved}; name that scenario")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; check the path") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise _damaged(name) from error


def _damaged(name: str) -> InputError:
    return InputError(
        f"{name} is damaged, or is no bayesbook result; save one with `bayesbook exact --json`"
    )
