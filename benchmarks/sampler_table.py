"""The verdict on five samplers, over every target.

usage: python benchmarks/sampler_table.py [TARGET ...]

It needs emcee, which is in the `peers` dependency group. Each sampler calls the target's own NumPy
functions, so nothing is compiled. All start within ±2 of the origin, and each runs once, at seed 0.
"""

import logging
import sys
import warnings
from collections import defaultdict

import emcee
import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
from nutpie.compiled_pyfunc import from_pyfunc
from pytensor.graph import Apply, Op

import bayesbook
from bayesbook import targets

NUTS = {"chains": 2, "tune": 500, "draws": 1000}
DEPTHS = defaultdict(lambda: 8, rotated=6)  # at 8, that row takes minutes
MOST_DIM = 20  # for the samplers that have no gradient
CAUSES = {"diverged": "divergences", "R-hat": "R-hat", "effective": "ESS", "never move": "stuck"}


class Call(Op):
    """A target's log density, or with `gradient` its gradient."""

    def __init__(self, target, gradient=False):
        self.target, self.gradient = target, gradient

    def make_node(self, x):
        return Apply(self, [x], [x.type() if self.gradient else pt.dscalar()])

    def perform(self, node, inputs, outputs):
        function = self.target.grad if self.gradient else self.target.logp
        outputs[0][0] = np.asarray(function(*inputs))

    def pullback(self, inputs, outputs, cotangents):
        return [cotangents[0] * Call(self.target, gradient=True)(*inputs)]


def starts(target, count):
    return np.random.default_rng(0).uniform(-2, 2, (count, target.dim))


def model(target):
    with pm.Model() as built:
        pm.Potential("logp", Call(target)(pm.Flat("x", shape=target.dim)))
    return built


def with_nutpie(target):
    compiled = from_pyfunc(
        target.dim,
        lambda: lambda x: (float(target.logp(x)), target.grad(x)),
        lambda *seeds: lambda x: {"x": np.array(x)},
        [np.dtype(float)],
        [(target.dim,)],
        ["x"],
    )
    return nutpie.sample(
        compiled, **NUTS, maxdepth=DEPTHS[target.name], cores=1, seed=0, progress_bar=False
    )


def with_pymc(target, step, **sizes):
    initvals = [{"x": x} for x in starts(target, sizes["chains"])]
    quiet = {"progressbar": False, "compute_convergence_checks": False}
    with model(target):
        return pm.sample(step=step(), initvals=initvals, cores=1, random_seed=0, **sizes, **quiet)


def with_nuts(target):
    return with_pymc(target, lambda: pm.NUTS(max_treedepth=DEPTHS[target.name]), **NUTS)


def with_metropolis(target):
    """It moves one coordinate at a time, so a draw costs `dim` evaluations."""
    return with_pymc(
        target, pm.Metropolis, chains=2, tune=500, draws=min(4000, 10_000 // target.dim)
    )


def with_emcee(target):
    walkers = max(32, 4 * target.dim)
    sampler = emcee.EnsembleSampler(walkers, target.dim, target.logp, vectorize=True)
    sampler.random_state = np.random.RandomState(0).get_state()
    sampler.run_mcmc(starts(target, walkers), 3000)
    return sampler


def with_advi(target):
    with model(target):
        fit = pm.fit(
            5000, obj_optimizer=pm.adam(learning_rate=0.01), random_seed=0, progressbar=False
        )
    return np.random.default_rng(0).normal(fit.mean.eval(), fit.std.eval(), (2, 1000, target.dim))


SAMPLERS = {
    "nutpie": with_nutpie,
    "PyMC's NUTS": with_nuts,
    "PyMC's Metropolis": with_metropolis,
    "emcee": with_emcee,
    "ADVI": with_advi,
}


def cell(sampler, target):
    if sampler in (with_metropolis, with_emcee) and target.dim > MOST_DIM:
        return "not run"
    try:
        result = bayesbook.check(sampler(target), target)
    except FloatingPointError:  # ADVI's optimiser met a NaN
        return "sampler failed"
    if result.verdict != "inconclusive":
        return "agree" if result else "**disagree**"
    return next((short for words, short in CAUSES.items() if words in result.reason), "other")


def main():
    pytensor.config.mode = "FAST_COMPILE"
    logging.getLogger("pymc").setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore")  # the verdict reports what they would
    print(f"| target | {' | '.join(SAMPLERS)} |")
    for name in sys.argv[1:] or targets.names():
        cells = [cell(sampler, targets.get(name)) for sampler in SAMPLERS.values()]
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
