"""Sampling any PyMC model with nutpie's NUTS, compiling it at most once."""

import time
import weakref
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow
import pymc as pm
import xarray as xr
from arviz_base import from_dict
from threadpoolctl import threadpool_limits

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.starting_points import Guess
from bayesbook.models.sampler import starting
from bayesbook.models.sampler.compiling import (
    Compiled,
    can_start,
    expanded,
    float64,
    require_float64,
)
from bayesbook.models.sampler.lazy_imports import CompiledPyMCModel, nutpie
from bayesbook.models.sampler.preconditioning import Preconditioner
from bayesbook.models.sampler.settings import TARGETS, Advance, Settings
from bayesbook.models.variables import Tensor

# nutpie's names for what it records at each draw, and ArviZ's.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "depth": "tree_depth",
    "maxdepth_reached": "reached_max_treedepth",
    "mean_tree_accept": "acceptance_rate",
    "n_steps": "n_steps",
    "step_size": "step_size",
}
LOW_RANK_SIZE = 40  # above this, low-rank adaptation takes longer than all of the sampling
PATIENCE = 30  # seconds for which the other chains may go on after one has failed

type Batches = Sequence[pyarrow.RecordBatch]  # one for each chain


@dataclass(frozen=True)
class Run:
    """Arrays shaped (chain, draw, ...), by name."""

    draws: Mapping[str, Array]
    statistics: Mapping[str, Array]
    settings: Settings


class Sampler:
    """A compiled model. `run` can swap in new values for any of its `pm.Data`.

    The mass matrix is low-rank where that pays, unless it is to stay `diagonal`. Any `outputs` are
    kept in place of the model's variables. A whole number in a `pm.Data` may be a length, and is
    compiled in, unless it is named as `changing`.
    """

    @float64()
    def __init__(
        self,
        model: pm.Model,
        guess: Guess | None = None,
        diagonal: bool = False,
        names: Sequence[str] = (),
        *,
        outputs: Sequence[Tensor] = (),
        changing: Collection[str] = (),
    ) -> None:
        if model.discrete_value_vars or not model.free_RVs:
            names = ", ".join(value.name for value in model.discrete_value_vars) or "none"
            raise InputError(
                f"NUTS needs unknowns that are all continuous (discrete: {names}); "
                "sum them out, or sample the model yourself and check its draws"
            )
        require_float64(model)
        self.diagonal = diagonal
        kept = [*outputs] or [model[name] for name in names or public_names(model)]
        self.model, self.names = model, [variable.name for variable in kept]
        self.compiled = Compiled(model, kept, Preconditioner.of(model, guess), changing)

    def outputs_at(self, values: Sequence[Array], data: Mapping[str, Array]) -> list[Array]:
        """At these unconstrained values of the free variables, in a sampler made with no guess."""
        numbers = self.compiled.units.numbers
        # From an origin at the values themselves, none of their digits is lost.
        origin = np.concatenate(values, axis=None, dtype=float)
        compiled = self.compiled.with_data(data, {**numbers, "origin": origin})
        return [*expanded(compiled, np.zeros(len(origin))).values()]

    def run(
        self,
        settings: Settings,
        *,
        data: Mapping[str, Array] | None = None,
        guess: Guess | None = None,
        cores: int | None = None,
        advance: Advance | None = None,
    ) -> Run:
        """Sample. Unless the settings fix a target, divergences bring a rerun in smaller steps."""
        units = Preconditioner.of(self.model, guess) if guess else self.compiled.units
        compiled = self._started(units, data or {})
        targets = [t for t in TARGETS if t >= settings.first_target]
        for target in [settings.target_accept] if settings.target_accept else targets:
            # The chains already fill the cores, and BLAS's own threads would halve their speed.
            with nullcontext() if self.compiled.small else threadpool_limits(1):
                run = self._once(compiled, replace(settings, target_accept=target), cores, advance)
            if not run.statistics["diverging"].any():
                break
        return run

    def _started(self, units: Preconditioner, data: Mapping[str, Array]) -> CompiledPyMCModel:
        """nutpie's model with these data, and with a valid start for every chain."""
        compiled = self.compiled.with_data(data, units.numbers)
        is_valid = partial(can_start, compiled)
        start = starting.find_start(is_valid, units.size, tries=500 if self.compiled.small else 10)
        if start is None:
            raise InputError(
                f"NUTS cannot start: {starting.fault(self.model, units, data)} near the initial "
                "point, and no valid point was found farther out; check that variable's "
                "parameters and data, or give the unknowns a valid initval"
            )
        return replace(compiled, initial_point_func=partial(starting.jittered, start, is_valid))

    def _once(
        self,
        compiled: CompiledPyMCModel,
        settings: Settings,
        cores: int | None,
        advance: Advance | None,
    ) -> Run:
        def report(chains: Sequence[nutpie.ChainProgress]) -> None:
            if advance:
                advance(sum(c.finished_draws for c in chains), sum(c.total_draws for c in chains))

        low_rank = self.compiled.units.size <= LOW_RANK_SIZE or settings.thin > 1
        draws, statistics = _trace(
            compiled,
            draws=settings.draws * settings.thin,
            tune=settings.tune,
            chains=settings.chains,
            cores=cores,
            seed=settings.seed,
            target_accept=settings.target_accept,
            adaptation="low_rank" if low_rank and not self.diagonal else "diag",
            progress_callback=report if advance else None,
        )

        def column(chains: Batches, name: str, shape: tuple[int, ...] = ()) -> Array:
            arrays = [pyarrow.array(chain.column(name))[settings.tune :] for chain in chains]
            flat = [(a.flatten() if shape else a).to_numpy(zero_copy_only=False) for a in arrays]
            return np.reshape(flat, (len(chains), settings.draws, settings.thin, *shape))

        outputs = {name: f"output{index}" for index, name in enumerate(self.names)}
        recorded = {ours: column(statistics, theirs) for theirs, ours in STATISTICS.items()}
        return Run(
            {k: column(draws, key, compiled.shapes[key])[:, :, -1] for k, key in outputs.items()},
            {k: v.any(axis=2) if v.dtype == bool else v[:, :, -1] for k, v in recorded.items()},
            settings,
        )

    def as_idata(self, run: Run) -> xr.DataTree:
        """The run as ArviZ holds it, with the model's dimensions and coordinates."""
        dims = self.model.named_vars_to_dims
        idata: xr.DataTree = from_dict(
            {"posterior": dict(run.draws), "sample_stats": dict(run.statistics)},
            dims={name: list(dims[name]) for name in run.draws if all(dims.get(name) or [None])},
            coords={name: list(values) for name, values in self.model.coords.items() if values},
            check_conventions=False,
        )
        idata["posterior"].attrs.update(inference_library="nutpie", **run.settings.to_dict())
        return idata


def public_names(model: pm.Model) -> list[str]:
    """The free variables and Deterministics, except those whose names start with _."""
    return [v.name for v in model.free_RVs + model.deterministics if not v.name.startswith("_")]


def _trace(compiled: CompiledPyMCModel, **options: object) -> tuple[Batches, Batches]:
    """nutpie's draws and statistics. However this ends, none of its threads is left running."""
    in_use = weakref.ref(lent := replace(compiled))
    # Blocking, nutpie would swallow Ctrl-C and hand back a partial trace as if it were whole.
    running = nutpie.sample(
        lent, progress_bar=False, return_raw_trace=True, blocking=False, **options
    )
    try:
        draws, statistics = running.wait().get_arrow_trace()
        return draws, statistics
    except BaseException as error:
        # A panic in Rust is no Exception, and its class cannot be imported.
        if type(error).__name__ not in ("RuntimeError", "PanicException"):
            running.cancel()
            raise
        cause = str(error).partition("\n")[0]
    # The other chains go on, and would crash Python at its exit. They hold the model till they end.
    del running, lent
    deadline = time.monotonic() + PATIENCE
    while in_use() and time.monotonic() < deadline:
        time.sleep(0.01)
        nutpie.zarr_store.MemoryStore()  # any call into nutpie frees what its threads let go of
    raise InputError(
        f"NUTS stopped ({cause}); check that the posterior is proper and nowhere exactly flat, "
        "and that every Deterministic can be computed all over it"
    )
