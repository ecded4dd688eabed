"""One hierarchy written in two ways, of which NUTS can sample only one."""

import pymc as pm

from bayesbook.analytic.rows import Array


def hierarchy(y: Array, se: Array, centred: bool) -> pm.Model:
    """Both forms have the same posterior for mu, tau and theta."""
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        tau = pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, shape=len(y))
        else:
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", 0, 1, shape=len(y)))
        pm.Normal("y", theta, se, observed=y)
    return model
