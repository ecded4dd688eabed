"""Checking that a user's model can be calibrated, and packing it for the workers."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import PicklingError

import cloudpickle
import numpy as np
import pymc as pm
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.graph.traversal import ancestors

from bayesbook.analytic.errors import InputError
from bayesbook.comparisons.any_model import loading
from bayesbook.comparisons.any_model.structure import Structure
from bayesbook.comparisons.calibration.fitting import (
    BUILDING,
)
from bayesbook.comparisons.calibration.forward import (
    WRITE_ONE,
)
from bayesbook.comparisons.calibration.own_simulator import observations, source_file
from bayesbook.comparisons.calibration.simulation import (
    ModelSimulator,
    Simulate,
)
from bayesbook.comparisons.calibration.source import Source
from bayesbook.models.sampler.compiling import float64


def simulator(given: object, simulate: Simulate | None = None) -> ModelSimulator:
    """The model packed for the workers, once it is known that it can be simulated."""
    user = loading.load(given)
    if simulate is None and callable(found := user.names.get("simulate")):
        simulate = found
    _require_generative(user.model, simulate)
    with _with_neighbours(user.names.get("__file__")):
        try:
            pickled = cloudpickle.dumps((user.model, simulate, source_file(simulate)))
        except (TypeError, PicklingError) as error:
            raise InputError(
                f"the model cannot be sent to the workers ({error}); keep open files, locks and "
                "the like out of its functions and out of simulate"
            ) from error
        with BUILDING, float64(), np.errstate(all="ignore"):
            source = Source(*cloudpickle.loads(pickled))  # a copy, as drawing advances its RNGs
            model, example = source.model, source.example()
            free = [rv.name for rv in model.free_RVs]
            labels = {each.name: each.labels for each in Structure(model).variables}
    outcomes = [rv.name for rv in model.observed_RVs] or example.keys() - free
    sizes = {rv.name: value.size for rv, value in observations(model).items()}
    return ModelSimulator(
        user.name,
        pickled,
        labels=[label for name in free for label in labels.get(name, ())],
        priors={rv.name: pm.printing.str_for_dist(rv).partition(" ~ ")[2] for rv in model.free_RVs},
        n=sum(sizes.get(name) or example[name].size for name in outcomes),
        file=user.file,
        digest=hashlib.sha256(b"".join(v.tobytes() for v in example.values())).hexdigest()[:16],
        is_own=simulate is not None,
    )


def _require_generative(model: pm.Model, simulate: Simulate | None) -> None:
    """Refuse a model whose density is no joint distribution of unknowns and outcomes."""
    if model.potentials and not simulate:
        raise InputError(
            f"the Potential {model.potentials[0].name} changes the density, but no draw follows "
            f"it; keep any outcomes that it uses in a pm.Data, and {WRITE_ONE}"
        )
    if not model.observed_RVs and not (model.potentials and model.data_vars):
        raise InputError(
            "the model has no observed variable, so there are no outcomes to simulate; give one "
            "observed=..., or keep the outcomes of a Potential in a pm.Data"
        )
    shaped = set(ancestors(model.potentials, blockers=model.free_RVs))
    for rv in model.basic_RVs:
        if isinstance(rv.owner.op, pm.Flat | pm.HalfFlat) and rv not in shaped:
            raise InputError(
                f"{rv.name} has a flat prior, from which no truth can be drawn; give it a proper "
                "one, such as a wide Normal"
            )
        if isinstance(rv.owner.op, MinibatchRandomVariable):
            raise InputError(f"{rv.name} is scaled by total_size; calibrate it on whole data")


@contextmanager
def _with_neighbours(file: object) -> Iterator[None]:
    """Modules beside the model's file travel with it, as no worker could import them."""
    folder = Path(str(file)).resolve().parent
    modules = [
        module
        for name, module in [*sys.modules.items()]
        if file
        and name.isidentifier()
        and name not in ("__main__", "bayesbook")
        and (source := getattr(module, "__dict__", {}).get("__file__"))
        and Path(source) in (folder / f"{name}.py", folder / name / "__init__.py")
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
