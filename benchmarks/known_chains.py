"""Right draws of a standard normal, from real samplers and in the forms that people store.

The ensembles need emcee, which is in the `peers` dependency group.
"""

import zlib
from functools import lru_cache

import numpy as np
from scipy import signal, stats


def ar1(rng, rho, shape=(4, 10_000)):
    noise = rng.normal(size=shape)
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], noise, axis=1)


def metropolis(rng, step, shape=(4, 10_000)):
    """Random-walk Metropolis, started in equilibrium."""

    def chain(x):
        moves, allowances = rng.normal(0, step, shape[1]), rng.exponential(2, shape[1])
        for move, allowance in zip(moves.tolist(), allowances.tolist(), strict=True):
            x += move * ((x + move) ** 2 - x**2 < allowance)
            yield x

    return np.array([list(chain(start)) for start in rng.normal(size=shape[0]).tolist()])


def dependent(rng, correlation, rho, shape):
    """AR(1) chains that share some of their random numbers, or all of them."""
    shared = ar1(rng, rho, (1, shape[1]))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * ar1(rng, rho, shape)


@lru_cache(1)
def ensemble(seed, walkers=32, steps=2000):
    """One coordinate (step, walker) of emcee's chain on a two-dimensional standard normal."""
    import emcee

    sampler = emcee.EnsembleSampler(walkers, 2, lambda x: -(x**2).sum(axis=1) / 2, vectorize=True)
    sampler.random_state = np.random.RandomState(seed).get_state()
    sampler.run_mcmc(np.random.default_rng(seed).normal(size=(walkers, 2)), steps)
    return sampler.get_chain()[..., 0]


CHAINS = {
    "Metropolis, tuned": lambda rng: metropolis(rng, 2.4),
    "Metropolis, short steps": lambda rng: metropolis(rng, 0.5),
    "Metropolis, long steps": lambda rng: metropolis(rng, 15),
    "1,000 chains of 20": lambda rng: ar1(rng, 0.8, (1000, 20)),
    "4,000 chains of 5": lambda rng: ar1(rng, 0.8, (4000, 5)),
    "4 identical chains": lambda rng: dependent(rng, 1, 0.3, (4, 2000)),
    "4 chains, correlated 0.3": lambda rng: dependent(rng, 0.3, 0.5, (4, 2000)),
    "32 chains, correlated 0.02": lambda rng: dependent(rng, 0.02, 0.5, (32, 500)),
}
LAYOUTS = {
    "emcee, (walker, step)": lambda chain: chain.T,
    "emcee, (step, walker)": lambda chain: chain,
    "emcee, flat": lambda chain: chain.reshape(1, -1),
    "emcee, flat and thinned by 15": lambda chain: chain[::15].reshape(1, -1),
}
# The mean and sd that the draws are given, and how they are then stored.
ROUNDINGS = {
    "rounded to 2 decimals": (0, 0.1, lambda x: x.round(2)),
    "rounded to 6 digits": (1000, 0.08, lambda x: np.where(x < 1000, x.round(3), x.round(2))),
    "through float32": (1e4, 0.01, lambda x: x.astype("f4").astype(float)),
    "from a rounded precision": (1, 0.05, lambda x: (x**-2).round(2) ** -0.5),
}
CASES = [*CHAINS, *LAYOUTS, *ROUNDINGS]


def draws_and_exact(case, index, shift=0.0, scale=1.0):
    """One run (chain, draw) of a case, right unless shifted or scaled, and its exact marginal."""
    rng = np.random.default_rng([zlib.crc32(case.encode()), index])
    if case in ROUNDINGS:
        mean, sd, store = ROUNDINGS[case]
        return store(mean + sd * (shift + scale * ar1(rng, 0.3, (4, 4000)))), stats.norm(mean, sd)
    z = LAYOUTS[case](ensemble(index)) if case in LAYOUTS else CHAINS[case](rng)
    return shift + scale * z, stats.norm()
