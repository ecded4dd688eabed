"""A straight line through 20 points, with unknown noise."""

import numpy as np
import pymc as pm

x = np.linspace(0, 5, 20)
y = np.random.default_rng(0).normal(1 + 2 * x, 0.5)

with pm.Model() as model:
    intercept = pm.Normal("intercept", 0, 10)
    slope = pm.Normal("slope", 0, 10)
    sigma = pm.HalfNormal("sigma", 1)
    pm.Normal("y", intercept + slope * x, sigma, observed=y)
