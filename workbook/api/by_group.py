"""Sampling groups that share nothing: one after another, with the one compiled model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from bayesbook.analytic.groups import each_group, in_group, parts
from bayesbook.analytic.problem import Problem
from bayesbook.analytic.rows import Array, Rows
from bayesbook.api.idata import as_idata, dataset
from bayesbook.comparisons.sampling import own_seed
from bayesbook.comparisons.verdict.draws import Trace
from bayesbook.comparisons.verdict.matching import match
from bayesbook.models.sampler.settings import Settings

type Sample = Callable[[Problem, Rows | None, Settings], xr.DataTree]


def side_by_side(
    sample: Sample, problem: Problem, rows: Rows | None, settings: Settings
) -> xr.DataTree:
    """One trace of all groups. A draw counts as divergent if that of any group is."""
    values: dict[str, Array] = {}
    shape, rng = (settings.chains, settings.draws), problem.rng(settings.seed)
    own_rows = each_group(rows) if rows else {}
    diverging = np.zeros(shape, bool)
    facts: dict[Any, Any] = {}
    for group, part in parts(problem).items():
        if not part.priors.free:
            continue
        # Under one seed, two groups with the same data would get the same draws.
        run = sample(part, own_rows.get(group), own_seed(rng, settings))
        trace = Trace.of(run)
        values |= in_group(
            group, match(trace, [*part.priors.free], part.priors.unknowns).draws.values
        )
        diverging |= False if trace.diverging is None else trace.diverging.astype(bool)
        attrs = run["posterior"].attrs
        facts |= attrs | {
            k: max(attrs[k], facts.get(k, 0)) for k in ("thin", "target_accept") if k in attrs
        }
    idata = as_idata(problem.priors.unknowns, {k: values[k] for k in problem.priors.free}, shape)
    idata["posterior"].attrs.update(facts | {"seed": settings.seed})
    idata["sample_stats"] = dataset((), {"diverging": diverging}, shape)
    return idata
