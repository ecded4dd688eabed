"""Which parts of a model's prior are not normalised, so that its integral is not the evidence.

An ordering keeps only 1/K! of the mass of K exchangeable priors, and a constraint keeps only the
mass that satisfies it. The evidence is the posterior's integral divided by the prior's.
"""

from dataclasses import dataclass

import numpy as np
import pymc as pm
from pytensor.graph.basic import equal_computations
from pytensor.graph.traversal import ancestors

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.any_model.graphs import interpreted
from bayesbook.comparisons.any_model.named_dims import get_default_transform
from bayesbook.comparisons.any_model.structure import Structure
from bayesbook.models.variables import Tensor

# PyMC's log densities of these omit a constant.
UNNORMALIZED_FAMILIES = ("CAR",)


@dataclass(frozen=True)
class PriorTerms:
    """The terms of a model whose integral is not known to be 1."""

    variables: list[Tensor]
    """The free variables whose prior a transform restricts, or whose density omits a constant."""
    constraints: list[Tensor]
    """The Potentials that are 0 all over the posterior, and so only exclude values."""
    ambiguous: list[Tensor]
    """The Potentials that could be part of the prior or of the likelihood."""


def classify_terms(structure: Structure, draws: Array) -> PriorTerms:
    """Return the unnormalised terms of the model. `draws` are rows drawn from its posterior.

    If the model has no observed variable, its only other Potential must be the likelihood.
    """
    model = structure.model
    variables = [rv for rv in structure.continuous if _is_unnormalized(model, rv)]
    constraints = [
        potential for potential in model.potentials if _is_constraint(structure, potential, draws)
    ]
    others = [potential for potential in model.potentials if potential not in constraints]
    if constraints and not (others or model.observed_RVs):  # as a uniform likelihood may be
        return PriorTerms(variables, [], constraints)
    is_likelihood = len(others) == 1 and not model.observed_RVs
    return PriorTerms(variables, constraints, [] if is_likelihood else others)


def _is_unnormalized(model: pm.Model, rv: Tensor) -> bool:
    if type(rv.owner.op).__name__.removesuffix("RV") in UNNORMALIZED_FAMILIES:
        return True
    transform, default = model.rvs_to_transforms[rv], get_default_transform(rv)
    if transform is None or transform is default or getattr(default, "name", "") == "circular":
        return False
    if type(transform) is not type(default):
        return True
    value = model.rvs_to_values[rv]
    own, expected = (option.backward(value, *rv.owner.inputs) for option in (transform, default))
    return not equal_computations([own], [expected])


def _is_constraint(structure: Structure, potential: Tensor, draws: Array) -> bool:
    model = structure.model
    if set(model.observed_RVs).intersection(ancestors([potential])):
        return False
    evaluate = interpreted(model.value_vars, model.replace_rvs_by_values([potential]))
    return not any(np.any(evaluate(*structure.split_row(row))[0]) for row in draws)
