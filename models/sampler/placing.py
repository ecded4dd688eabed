"""Unknowns with their priors, at values that a model computes from variables of its own."""

import pymc as pm
from pytensor.graph import graph_replace

from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.models.variables import Tensor, unknown


def apart(priors: Priors, *names: str) -> pm.Model:
    """A model of nothing but these unknowns and their priors."""
    with pm.Model(model=None) as alone:
        for name in names:
            unknown(name, priors)
    return alone


def place(alone: pm.Model, values: dict[Tensor, Tensor], log_jacobian: Tensor, *names: str) -> None:
    """Add those unknowns to the model that is being built, at these unconstrained values."""
    built, names = pm.modelcontext(None), tuple(name for name in names if name in alone.named_vars)
    graphs = [alone.logp(), *alone.replace_rvs_by_values([alone[name] for name in names])]
    log_prior, *placed = graph_replace(graphs, values, strict=False)
    pm.Potential("placed", log_prior + log_jacobian)
    built.add_coords(alone.coords)
    for name, value in zip(names, placed, strict=True):
        pm.Deterministic(name, value, dims=alone.named_vars_to_dims.get(name))
