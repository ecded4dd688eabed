"""The truths and outcomes on which a user's model is calibrated."""

from pathlib import Path

import numpy as np
import pymc as pm

from bayesbook.analytic.errors import InputError
from bayesbook.comparisons.any_model import starts
from bayesbook.comparisons.any_model.graphs import interpreted
from bayesbook.comparisons.calibration.fitting import (
    BUILDING,
    probes,
)
from bayesbook.comparisons.calibration.forward import (
    WRITE_ONE,
    Named,
    PriorPredictive,
    Unconstraining,
    cannot_draw,
    upstream,
)
from bayesbook.comparisons.calibration.own_simulator import OwnSimulator
from bayesbook.comparisons.calibration.simulation import (
    TOO_EXTREME,
    Simulate,
)

MOST_UNKNOWNS = 5000


class Source:
    """Where truths and outcomes come from: the user's `simulate`, or else the model itself."""

    def __init__(
        self, model: pm.Model, simulate: Simulate | None = None, file: Path = Path()
    ) -> None:
        self.model, self.is_own = model, simulate is not None
        self.unconstrained = Unconstraining(model)
        shapes = interpreted(model.value_vars, model.replace_rvs_by_values(model.free_RVs))(
            *starts.initial_point(model)
        )
        self.shapes = {rv.name: x.shape for rv, x in zip(model.free_RVs, shapes, strict=True)}
        self.draw = (
            OwnSimulator(model, simulate, file, self.shapes)
            if simulate
            else PriorPredictive(model, self.unconstrained)
        )

    def __call__(self, rng: np.random.Generator) -> Named:
        with BUILDING:  # a PyTensor function keeps its values between calls
            values = self.draw(rng)
        if not all(np.isfinite(each).all() for each in values.values()):
            raise InputError(TOO_EXTREME)
        return values

    def example(self) -> Named:
        """One simulation, after the checks that need one."""
        if (size := sum(map(np.prod, self.shapes.values()))) > MOST_UNKNOWNS:
            raise InputError(
                f"calibration ranks at most {MOST_UNKNOWNS:,} unknowns, got {size:,.0f}; build "
                "the model on fewer groups or rows"
            )
        try:
            (values,), (again,) = probes(self, 1), probes(self, 1)
        except NotImplementedError as error:
            name = getattr(cannot_draw(self.model), "name", "a variable")
            raise InputError(
                f"{name} cannot be drawn; give it a proper distribution, with `random` or `dist` "
                f"if it is a CustomDist, or {WRITE_ONE}"
            ) from error
        if differing := [k for k in values if not np.array_equal(values[k], again[k])]:
            raise InputError(
                f"two simulations from one seed differ in {differing[0]}; draw every random number "
                f"from the rng that {'simulate' if self.is_own else 'its `random`'} is given"
            )
        if not self.is_own and (altered := self.unconstrained.altered(values)):
            raise InputError(
                f"the transform of {altered[0]} imposes a constraint that draws from its prior do "
                f"not meet; use a distribution that has it, such as ZeroSumNormal, or {WRITE_ONE}"
            )
        if missing := [rv.name for rv in upstream(self.model) if rv.name not in values]:
            raise InputError(f"an unknown depends on {missing[0]}; have simulate return it by name")
        return values
