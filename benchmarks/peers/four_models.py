"""The four built-in examples as a plain PyMC script, which only samples and summarises."""

import arviz as az
import numpy as np
import pymc as pm

with pm.Model() as coin:
    weights = pm.Dirichlet("weights", [7.5, 5])
    joint = weights * np.array([0.5**5, 0.7**3 * 0.3**2])
    pm.Potential("flips", pm.math.log(joint.sum()))
    pm.Deterministic("p_coin", joint / joint.sum())

with pm.Model() as flips:
    pm.Bernoulli("y", pm.Beta("theta", 2, 2), observed=[1] * 7 + [0] * 3)

with pm.Model() as mean:
    y = np.random.default_rng(0).normal(5, 2, size=100)
    pm.Normal("y", pm.Normal("mu", 0, 10), 2, observed=y)

with pm.Model() as line:
    x = np.linspace(0, 5, 20)
    mu = pm.Normal("intercept", 0, 10) + pm.Normal("slope", 0, 10) * x
    pm.Normal("y", mu, 0.5, observed=np.random.default_rng(0).normal(2 * x + 1, 0.5))

for model in (coin, flips, mean, line):
    idata = pm.sample(
        10_000,
        tune=1000,
        chains=4,
        cores=4,
        model=model,
        random_seed=0,
        progressbar=False,
        compute_convergence_checks=False,
    )
    print(az.summary(idata))
