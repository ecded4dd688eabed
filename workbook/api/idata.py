"""Draws as ArviZ holds them, with the groups that its LOO, sensitivity and predictive checks need.

The sampled model sees only a summary of the data, so those are computed from the rows afterwards.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import xarray as xr
from arviz_base import dict_to_dataset

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.priors.coins import Coins
from bayesbook.analytic.priors.distributions import is_discrete, log_density
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.unknowns import Values, Variable
from bayesbook.api.inputs import Posed

MOST_CELLS = 50_000_000
PRIOR_DRAWS = 1000
LARGEST_COUNT = 1e18  # NumPy draws counts as 64-bit integers


def require_room(rows: int, draws: int) -> None:
    if rows * draws > MOST_CELLS:
        raise InputError(
            f"the full trace holds a value for each row and draw, at most {MOST_CELLS:,}, and this "
            f"needs {rows * draws:,}; lower --draws until all chains total {MOST_CELLS // rows:,}"
        )


def add_groups(
    idata: xr.DataTree, posed: Posed, earlier: Posterior | None, draws: Values, seed: int
) -> None:
    """Add the data, log-likelihood, log prior and predictives. An improper prior has no draws."""
    problem, rows, rng = posed.problem, posed.rows, posed.problem.rng(seed)
    priors, shape = (
        problem.priors,
        (idata["posterior"].sizes["chain"], idata["posterior"].sizes["draw"]),
    )
    name = "y"  # a column's own name may hold what NetCDF forbids
    axes = {"row": np.arange(len(rows))}
    axes |= {"column": np.array(rows.levels)} if rows.y.ndim > 1 else {}

    def by_row(values: Array, shape: tuple[int, int]) -> xr.Dataset:
        """From (row, draw), or for vectors (row, draw, column)."""
        cube = np.reshape(values.swapaxes(0, 1), (*shape, len(rows), *values.shape[2:]))
        dims = [*axes][: values.ndim - 1]
        return dict_to_dataset(
            {name: cube}, dims={name: dims}, coords={**axes}, check_conventions=False
        )

    def simulated(values: Values) -> Array:
        every = priors.complete(values)
        return rows.per_group(
            lambda part: problem.observation(every, part).rvs((len(part), *every.size), rng)
        )

    def log_likelihoods(part: Rows) -> Array:
        return log_density(problem.observation(draws, part), part.y[:, None])

    def sizes(part: Rows) -> Array:
        outcome = problem.observation(prior, part)
        return np.asarray(abs(outcome.mean()) if is_discrete(outcome) else 0 * outcome.median())

    y = rows.y if problem.scenario.outcome in ("real", "vector") else rows.y.astype(int)
    idata["observed_data"] = xr.Dataset({name: ([*axes], y)}, axes)
    idata["log_likelihood"] = by_row(rows.per_group(log_likelihoods), shape)
    idata["posterior_predictive"] = by_row(simulated(draws), shape)
    if rows.columns:
        coords = {"predictor": list(rows.columns)}
        idata["constant_data"] = xr.Dataset({"x": (("row", "predictor"), rows.x)}, coords)
    if not any(isinstance(prior, Coins) for prior in priors.values()):
        before = posed.earlier
        densities = {"earlier": before.log_joint(draws)} if before else priors.log_densities(draws)
        idata["log_prior"] = dataset(priors.unknowns, densities, shape)
    if not (earlier or priors.proper):
        return
    prior = earlier.draw(rng, PRIOR_DRAWS) if earlier else priors.draw(rng, PRIOR_DRAWS)
    idata["prior"] = dataset(priors.unknowns, {k: prior[k] for k in priors.free}, (1, PRIOR_DRAWS))
    with np.errstate(all="ignore"):  # a vast prior's outcomes overflow, and then there are none
        if rows.levels or (rows.per_group(sizes) < LARGEST_COUNT).all():
            idata["prior_predictive"] = by_row(simulated(prior), (1, PRIOR_DRAWS))


def as_idata(variables: Sequence[Variable], values: Values, shape: tuple[int, ...]) -> xr.DataTree:
    """A trace with these draws. In xarray, a slash in a name would start a subgroup."""
    draws = dataset(variables, values, shape)
    names = {name: str(name).replace("/", "÷") for name in draws.variables if "/" in str(name)}
    return xr.DataTree.from_dict({"posterior": draws.rename(names)})


def dataset(variables: Sequence[Variable], values: Values, shape: tuple[int, ...]) -> xr.Dataset:
    """Draws by label as ArviZ's arrays. A vector holds those of its elements that have draws."""
    holders = {label: each for each in variables for label in each.labels}
    arrays = {}
    for each in {
        holders.get(k, Variable(k)).name: holders.get(k, Variable(k)) for k in values
    }.values():
        have = [label in values for label in each.labels]
        axes = {dim: list(elements) for dim, elements in each.coords.items()}
        if not all(have):
            axes = {" and ".join(axes): list(compress(each.elements, have))}
        stacked = np.stack([np.ravel(values[k]) for k in compress(each.labels, have)], axis=-1)
        axes = {"chain": [*range(shape[0])], "draw": [*range(shape[1])], **axes}
        arrays[each.name] = xr.DataArray(stacked.reshape([*map(len, axes.values())]), axes, [*axes])
    return xr.Dataset(arrays, attrs={"sample_dims": ["chain", "draw"]})
