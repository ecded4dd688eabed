"""PyMC's mean-field ADVI, watched at every step."""

import logging

import numpy as np
import pymc as pm
from pymc.variational import ADVI, adam
from pymc.variational.callbacks import Tracker

from bayesbook.analytic.rows import Array
from bayesbook.models.sampler.compiling import float64

logging.getLogger("pymc.variational.inference").setLevel(logging.WARNING)  # "Finished [100%]"


@float64()
def fit(model: pm.Model, seed: int, steps: int = 24_000) -> tuple[Array, Array]:
    """The mean and the sd of each unknown's Gaussian after each step: two arrays (steps, unknowns).

    The gradient is noisy, so these never settle: they hover about the best values. Their average
    over the later steps is a far better answer than the last step alone.
    """
    advi = ADVI(model=model, random_seed=seed)
    mu, rho = advi.approx.params
    tracker = Tracker(mu=mu.get_value, rho=rho.get_value)
    optimiser = adam(learning_rate=0.005)
    # With score=False, PyMC 6.5 reuses one random draw at every step, and the fit runs away.
    advi.fit(steps, obj_optimizer=optimiser, callbacks=[tracker], progressbar=False, score=True)
    return np.array(tracker["mu"]), np.logaddexp(0, tracker["rho"])  # PyMC's sd is log(1 + eᵖ)
