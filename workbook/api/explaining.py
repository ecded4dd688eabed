"""Lining up a user's PyMC model with the reference, so that their densities can be compared."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.composite import NOISE_POWERS
from bayesbook.analytic.solvers.budget import Budget, OutOfTimeError
from bayesbook.analytic.unknowns import Values
from bayesbook.api.answer import Answer
from bayesbook.comparisons.causes import search
from bayesbook.comparisons.causes.densities import Densities, determinants, spread
from bayesbook.comparisons.causes.mistakes import Cause
from bayesbook.comparisons.causes.terms import Evaluated
from bayesbook.comparisons.verdict.draws import Draws

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

MOST_DIFFERENCED, LEAST_NEAR = 150, 8


def density_causes(
    model: "pm.Model", idata: "xr.DataTree", matched: Mapping[str, str], exact: Answer
) -> list[Cause] | None:
    """How the model's density differs from the reference's; None if they cannot be lined up.

    `idata` holds the model's draws, and `matched` says what stood there for each unknown.
    """
    budget = Budget(search.GRAPH_TIMEOUT_SECONDS)
    with search.trying_mistakes(), suppress(OutOfTimeError):
        return _compared(model, Draws.of(idata).values, matched, exact, budget)
    return None


def _compared(
    model: "pm.Model", sampled: Values, matched: Mapping[str, str], exact: Answer, budget: Budget
) -> list[Cause] | None:
    from bayesbook.comparisons.any_model.as_terms import ModelTerms
    from bayesbook.comparisons.any_model.structure import Structure

    if not (reference := exact.terms(budget)):
        return None
    try:
        structure = Structure(model)
    except InputError:  # its density is random, as with a Minibatch
        return None
    sources = {k: matched.get(k, k).partition(", as a ") for k in reference.bounds}
    names = {name for name, _, _ in sources.values()}
    every = zip(structure.shown, structure.variables, strict=True)
    shown = {t: v for t, v in every if names.intersection(v.labels)}
    own = ModelTerms(structure, budget, [*shown])
    transforms = filter(None, map(structure.model.rvs_to_transforms.get, own.free))
    if (
        len(own.labels) != len(sources)
        or not names <= {label for each in shown.values() for label in each.labels}
        or not sampled.keys() >= {*own.labels}
        or not all(type(each).__module__.startswith("pymc.") for each in transforms)
    ):
        return None
    draws = {label: sampled[label].ravel() for label in own.labels}
    if not (terms := own.terms({}, {label: x[:8] for label, x in draws.items()})):
        return None
    quantities = own.quantities([*shown])

    def g(values: Values) -> Values:
        found = quantities(values)
        return {
            label: found[name] ** (1 / NOISE_POWERS[scale]) if scale else found[name]
            for label, (name, _, scale) in sources.items()
        }

    x, moved = spread(terms, draws)
    # A simplex, or a vector that sums to zero, has no volume, and so no determinant.
    has_volume = structure.marks(own.free).sum() == len(x)
    if names == x.keys() and not any(scale for _, _, scale in sources.values()):
        signs, log_slopes = np.ones(len(moved)), np.zeros(len(moved))
    elif has_volume and len(x) <= MOST_DIFFERENCED:
        signs, log_slopes = determinants(g, x, draws)
    else:
        return None
    at = Evaluated(terms, x)
    folded = (signs != signs[0]) & np.isfinite(log_slopes)
    if (folded & np.isfinite(at.total())).any():
        return None
    both = Densities(at, Evaluated(reference, g(x)), moved, np.where(folded, np.nan, log_slopes))
    if both.near.sum() < LEAST_NEAR:
        return None
    suspects = both.differs | (both.out_of_range() & has_volume)
    return both.causes(suspects) if suspects.sum() > 1 else []
