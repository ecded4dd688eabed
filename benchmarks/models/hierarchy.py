"""Six groups with known standard errors, non-centred."""

import numpy as np
import pymc as pm

se = np.array([4.0, 3, 5, 4, 6, 3])
y = np.random.default_rng(0).normal(2, se)

with pm.Model() as model:
    mu = pm.Normal("mu", 0, 5)
    tau = pm.HalfNormal("tau", 3)
    z = pm.Normal("z", shape=6)
    pm.Normal("y", mu + tau * z, se, observed=y)
