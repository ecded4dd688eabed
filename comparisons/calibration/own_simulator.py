"""A user's own `simulate` function, and the checks on what it returns."""

import inspect
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pymc as pm
from pytensor.graph.traversal import ancestors
from pytensor.scalar import Cast

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.any_model.graphs import interpreted
from bayesbook.comparisons.any_model.loading import users_code
from bayesbook.comparisons.calibration.forward import Named
from bayesbook.comparisons.calibration.simulation import Simulate, SimulatorError
from bayesbook.models.variables import Tensor


class OwnSimulator:
    """Gives a value for each free variable, and for the observed ones or their `pm.Data`."""

    def __init__(
        self, model: pm.Model, simulate: Simulate, file: Path, shapes: Mapping[str, tuple[int, ...]]
    ) -> None:
        try:
            inspect.signature(simulate).bind(None)
        except TypeError as error:
            raise SimulatorError(
                f"simulate must be a function of one argument, a NumPy Generator ({error}); "
                "write simulate(rng), or rename it if it is not meant for calibration"
            ) from None
        self.model, self.simulate, self.file = model, simulate, file
        observed = [model.rvs_to_values[rv] for rv in model.observed_RVs]
        self.sources = {
            rv.name: {each.name for each in ancestors([value]) if each in model.data_vars}
            for rv, value in zip(model.observed_RVs, observed, strict=True)
        }
        self.held_in = {
            rv.name: data.name
            for rv, value in zip(model.observed_RVs, observed, strict=True)
            if (data := _uncast(value)) in model.data_vars
        }
        used = set(ancestors([*model.basic_RVs, *model.potentials, *observed]))
        containers = [each for each in model.data_vars if each in used]
        self.shapes = {
            **shapes,
            **{rv.name: each.shape for rv, each in observations(model).items()},
            **{each.name: each.get_value(borrow=True).shape for each in containers},
        }
        self.names: set[str] = set()

    def __call__(self, rng: np.random.Generator) -> Named:
        alias = source_file(self.simulate)  # cloudpickle gives the code another file name
        try:
            with users_code(self.file), users_code(alias):
                given = self.simulate(rng)
        except InputError as error:
            cause = str(error).replace(str(alias), str(self.file), 1)
            raise SimulatorError(f"simulate failed: {cause}") from error
        if not isinstance(given, Mapping):
            raise SimulatorError(
                f"simulate returned a {type(given).__name__}; return a dict with {self._wanted()}"
            )
        if given.keys() != self.names or not given:
            self._require_names(given)
        values = {name: self._checked(self.model[name], value) for name, value in given.items()}
        # A pm.Data that is observed may have other uses, as the lagged outcomes of a time series.
        held = {data: values[k] for k, data in self.held_in.items() if k in values}
        return {k: self._checked(self.model[k], value) for k, value in held.items()} | values

    def _wanted(self) -> str:
        names = [rv.name for rv in self.model.basic_RVs]
        return ", ".join(names) + " and the pm.Data that holds the outcomes" * (not self.sources)

    def _require_names(self, given: Mapping[str, object]) -> None:
        if strangers := [name for name in given if name not in self.shapes]:
            raise SimulatorError(
                f"simulate returned {strangers[0]}, which is no free or observed variable of the "
                f"model, nor a pm.Data that they use; {nearest(str(strangers[0]), self.shapes)}"
            )
        free = [rv.name for rv in self.model.free_RVs]
        missing = [name for name in free if name not in given]
        missing += [k for k, held in self.sources.items() if not given.keys() & {k, *held}]
        if missing or not given.keys() - free:
            raise SimulatorError(
                f"simulate returned no value for {missing[0] if missing else 'the outcomes'}; "
                f"return a dict with {self._wanted()}"
            )
        if self.names:
            name = min(self.names ^ given.keys())
            raise SimulatorError(f"simulate returns {name} only at times; return it every time")
        self.names = {*given}

    def _checked(self, variable: Tensor, value: object) -> Array:
        name, shape = variable.name, self.shapes[variable.name]
        try:
            numbers = np.asarray(value, dtype=float)
        except TypeError, ValueError:
            raise SimulatorError(
                f"simulate returned {value!r:.40} for {name}; return numbers of shape {shape}"
            ) from None
        if numbers.shape != shape:
            raise SimulatorError(
                f"simulate returned {name} with shape {numbers.shape}, but in the model it has "
                f"shape {shape}; make the two the same"
            )
        if np.isnan(numbers).any():
            raise SimulatorError(f"simulate returned NaN or None for {name}; return numbers")
        if (cast := numbers.astype(variable.dtype)).dtype.kind != "f" and (cast != numbers).any():
            raise SimulatorError(
                f"simulate returned {numbers[cast != numbers][0]:g} for {name}, which the model "
                f"holds as {variable.dtype}; return whole numbers, or give the model floats"
            )
        return cast


def source_file(function: object) -> Path:
    code = getattr(getattr(function, "func", function), "__code__", None)
    return Path(code.co_filename if code else "simulate")


def _uncast(value: Tensor) -> Tensor:
    op = value.owner.op if value.owner else None
    return value.owner.inputs[0] if isinstance(getattr(op, "scalar_op", None), Cast) else value


def observations(model: pm.Model) -> dict[Tensor, Array]:
    """The outcomes that each observed variable holds."""
    values = interpreted([], [model.rvs_to_values[rv].copy() for rv in model.observed_RVs])()
    return dict(zip(model.observed_RVs, values, strict=True))
