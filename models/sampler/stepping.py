"""Sampling a model with discrete unknowns by PyMC's own step methods, built once for any data."""

from collections.abc import Mapping, Sequence
from copy import deepcopy

import numpy as np
import pymc as pm
from pymc.exceptions import SamplingError
from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers
from pymc.step_methods import CompoundStep

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array
from bayesbook.models.sampler.compiling import float64
from bayesbook.models.sampler.nuts import Run
from bayesbook.models.sampler.settings import CAUTIOUS_TARGET, Settings
from bayesbook.models.variables import Tensor

MOST_STARTS = 200

type Point = dict[str, Array]


class StepSampler:
    """One chain at a time, by the methods that `pm.sample` would choose. It keeps `outputs`.

    The data and the tuning are its state, so threads must take turns.
    """

    @float64()
    def __init__(
        self, model: pm.Model, outputs: Sequence[Tensor], target_accept: float | None = None
    ) -> None:
        self.model, self.names = model, [each.name for each in outputs]
        self.initial = model.initial_point(0)
        _, chosen = assign_step_methods(model)
        nuts = {"nuts": {"target_accept": target_accept or CAUTIOUS_TARGET}}
        options = {"step_kwargs": nuts if pm.NUTS in chosen else {}, "initial_point": self.initial}
        steps = instantiate_steppers(model, [], chosen, **options)
        self.step = CompoundStep(steps if isinstance(steps, list) else [steps])
        self.untuned = deepcopy(self.step.sampling_state)
        graphs = [model.logp(), *model.replace_rvs_by_values(outputs)]
        self.evaluate = model.compile_fn(graphs, inputs=model.value_vars, on_unused_input="ignore")

    def outputs_at(self, values: Sequence[Array], data: Mapping[str, Array]) -> list[Array]:
        """At these unconstrained values of the free variables."""
        pairs = zip(self.model.value_vars, values, strict=True)
        self._swap(data)
        return [*self.evaluate({v.name: np.asarray(x, v.dtype) for v, x in pairs})[1:]]

    def run(self, settings: Settings, *, data: Mapping[str, Array], cores: int = 1) -> Run:
        """A chain that depends on the seed and the data alone, and on no earlier run."""
        rng, kept, statistics = np.random.default_rng(settings.seed), [], []
        self._swap(data)
        point = self._start(rng)
        self.step.sampling_state = deepcopy(self.untuned)
        self.step.setup_chain(rng, settings.tune, settings.draws)
        try:
            for _ in range(settings.tune):
                point = self.step.step(point)[0]
            self.step.stop_tuning()
            for _ in range(settings.draws):
                point, said = self.step.step(point)
                kept.append(self.evaluate(point)[1:])
                diverged = any(each.get("diverging") for each in said)
                statistics.append((diverged, sum(each.get("tree_size", 1) for each in said)))
        except SamplingError as error:
            raise InputError(f"the sampler stopped: {str(error).splitlines()[0]}") from error
        draws = {name: np.array([[row[j] for row in kept]]) for j, name in enumerate(self.names)}
        diverging, steps = np.transpose(statistics)[:, None]
        return Run(draws, {"diverging": diverging > 0, "n_steps": steps}, settings)

    def _swap(self, data: Mapping[str, Array]) -> None:
        for name, value in data.items():
            self.model[name].set_value(np.asarray(value, self.model[name].dtype))

    def _start(self, rng: np.random.Generator) -> Point:
        """Near PyMC's initial point. Discrete values move too if the data rule theirs out."""

        def moved(value: Array, reach: int) -> Array:
            if value.dtype.kind == "f":
                return np.asarray(value + rng.uniform(-1, 1, value.shape))
            return np.asarray(value + rng.integers(-reach, reach + 1, value.shape), value.dtype)

        for attempt in range(MOST_STARTS):
            point = {k: moved(v, 2 ** (attempt // 10) // 2) for k, v in self.initial.items()}
            try:
                if np.isfinite(self.evaluate(point)[0]):
                    return point
            except IndexError:  # a discrete unknown is an index, and left its range
                continue
        raise InputError("no start was found at which the data are possible; give a valid initval")
