"""Sampling a model as it was written, with `pm.sample` and its defaults."""

from collections.abc import Sequence

import pymc as pm
import xarray as xr
from pymc.exceptions import SamplingError

from bayesbook.analytic.errors import InputError
from bayesbook.models.sampler.compiling import UNCOMPILED, float64
from bayesbook.models.sampler.nuts import public_names
from bayesbook.models.sampler.settings import Settings


@float64()
def sample(model: pm.Model, settings: Settings, names: Sequence[str] = ()) -> xr.DataTree:
    """Nothing is preconditioned, and no run is repeated. `names` are the variables to keep."""
    target = {"target_accept": settings.target_accept} if settings.target_accept else {}
    if target and not model.continuous_value_vars:
        raise InputError("this model has only discrete unknowns, so no NUTS; drop --target-accept")
    try:
        model.check_start_vals(model.initial_point(settings.seed), mode=UNCOMPILED)
        idata: xr.DataTree = pm.sample(
            settings.draws,
            tune=settings.tune,
            chains=settings.chains,
            random_seed=settings.seed,
            var_names=[*names] or public_names(model),
            model=model,
            quiet=True,
            compute_convergence_checks=False,
            **target,
        )
    except SamplingError as error:
        raise InputError(
            "pm.sample cannot start, as the model's density is not finite at its initial point "
            f"({str(error).splitlines()[-2]}); give it a valid initval, or leave out --plain"
        ) from error
    if (
        idata["posterior"].sizes["chain"] * idata["posterior"].sizes["draw"]
        < settings.chains * settings.draws
    ):
        raise KeyboardInterrupt  # which pm.sample swallowed, to hand back what it had
    idata["posterior"].attrs.update(settings.to_dict())
    return idata
