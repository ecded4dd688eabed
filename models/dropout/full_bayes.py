"""The dropout network's architecture and prior as a PyMC model: what dropout approximates.

    every weight and bias ~ Normal(0, 1 / length_scale)
    sigma                 ~ HalfNormal(1), in sds of y
    y                     ~ Normal(f(x), sigma)

Hidden units can be swapped and rescaled without changing f, so the weights have no single
posterior mode to converge to. Only the predictions are worth diagnosing.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np
import pymc as pm
import xarray as xr

from bayesbook.analytic.rows import Array
from bayesbook.models.dropout.network import Settings
from bayesbook.models.sampler import settings as sampling
from bayesbook.models.sampler.compiling import float64
from bayesbook.models.sampler.kernels import SMALL
from bayesbook.models.sampler.nuts import Sampler

DRAWS, TUNE, TARGET_ACCEPT = 750, 350, 0.9
BLOCK = 32  # rows predicted at a time; each holds every hidden unit of every draw


def model(inputs: int, hidden: tuple[int, ...]) -> pm.Model:
    """The network with no dropout. Its `x`, `outcomes` and `prior_sd` are set before sampling."""
    with pm.Model() as network:
        units, prior_sd = pm.Data("x", np.zeros((2, inputs))), pm.Data("prior_sd", 1.0)
        for depth, shape in enumerate(pairwise([inputs, *hidden, 1])):
            weights = pm.Normal(f"weights{depth}", 0, prior_sd, shape=shape)
            biases = pm.Normal(f"biases{depth}", 0, prior_sd, shape=shape[1])
            units = (pm.math.maximum(units, 0) if depth else units) @ weights + biases
        sigma = pm.HalfNormal("sigma", 1)
        pm.Normal("y", units[:, 0], sigma, observed=pm.Data("outcomes", np.zeros(2)))
    return network


def sample(
    x: Array, y: Array, settings: Settings, seed: int, advance: sampling.Advance
) -> xr.DataTree:
    """Draws of the weights and the noise, given standardised x (n, d) and y (n,)."""
    sampler = _sampler(x.shape[1], settings.hidden)
    data = {"x": x, "outcomes": y, "prior_sd": np.array(1 / settings.length_scale)}
    length = sampling.Settings(DRAWS, tune=TUNE, seed=seed, target_accept=TARGET_ACCEPT)
    return sampler.as_idata(sampler.run(length, data=data, advance=advance))


def functions(idata: xr.DataTree, depth: int, x: Array) -> Iterator[Array]:
    """f(x) at each draw of a network with `depth` hidden layers, as blocks (rows, chain, draw)."""
    posterior = idata["posterior"]
    for start in range(0, len(x), BLOCK):
        units = x[start : start + BLOCK]
        for layer in range(depth + 1):
            weights, biases = (np.asarray(posterior[f"{k}{layer}"]) for k in ("weights", "biases"))
            units = (np.maximum(units, 0) if layer else units) @ weights + biases[:, :, None]
        yield np.moveaxis(units[..., 0], -1, 0)


@cache
@float64()
def _sampler(inputs: int, hidden: tuple[int, ...]) -> Sampler:
    """Compiled for long data, so that it uses BLAS and takes any number of rows.

    The mass matrix is diagonal: a low-rank one suits a posterior with one fixed shape, and here it
    costs several times as much a step and saves none.
    """
    network, rows = model(inputs, hidden), SMALL + 1
    pm.set_data({"x": np.zeros((rows, inputs)), "outcomes": np.zeros(rows)}, network)
    return Sampler(network, diagonal=True)
