"""The mass that lies beyond the last panel of a quadrature."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.rows import Array

type LogDensity = Callable[[Array], Array]


@dataclass(frozen=True)
class Tail:
    """The mass beyond `edge`. It falls off as a power, `decay`, of the distance from `origin`.

    Where it is no power law but the likelihood has gone flat, its `shape` is the prior's own.
    """

    edge: float
    origin: float
    infinite: bool
    decay: float = np.inf
    log_mass: float = -np.inf
    doubt: float = 0.0
    """The relative error that the mass may have."""
    shape: Callable[[Array], Array] | None = None

    @classmethod
    def fit(
        cls, log_density: LogDensity, edges: Array, bound: float, centre: float, prior: Prior | None
    ) -> Tail:
        """From the density at the last three edges, the outermost last."""
        origin = bound if np.isfinite(bound) else centre
        tail, heights = cls(edges[-1], origin, np.isinf(bound)), log_density(edges)
        if heights[-1] < -1e9:  # nothing is out here, and a slope would be rounding error
            return tail
        log_distances = np.log(abs(edges - origin))
        steps = abs(np.diff(log_distances))
        before, decay = -np.diff(heights + log_distances) / steps
        if decay > 1e-6:
            log_mass = heights[-1] + log_distances[-1] - np.log(decay)
            doubt = abs(decay - before) / steps[-1] / decay**2
            tail = replace(tail, decay=decay, log_mass=log_mass, doubt=doubt)
            if doubt < 1e-8 or tail.infinite:
                return tail
        if prior and prior.proper and not tail.infinite:
            likelihood = heights - prior.logpdf(edges)
            shape = prior.cdf if bound < edges[-1] else prior.sf
            doubt = abs(likelihood[-1] - likelihood[-2])
            if (doubt < tail.doubt or not decay > 1e-6) and (mass := shape(edges[-1])) > 0:
                return replace(
                    tail, log_mass=likelihood[-1] + np.log(mass), doubt=doubt, shape=shape
                )
        if not decay > 1e-6:
            raise InputError(
                f"the posterior is improper: its mass grows without limit towards {bound:g}; "
                "use a proper prior, or more data"
            )
        return tail

    def beyond(self, x: Array) -> Array:
        """The share of this tail's mass that lies beyond x."""
        if self.shape:
            return np.asarray(np.minimum(self.shape(x) / self.shape(np.array(self.edge)), 1))
        with np.errstate(over="ignore"):
            ratio = (x - self.origin) / (self.edge - self.origin)
        ratio = 1 / np.maximum(ratio, 1) if self.infinite else np.clip(ratio, 0, 1)
        return np.asarray(ratio**self.decay)

    def stretch(self, power: int) -> float:
        """The tail's mean of x^power, as a multiple of its value at the edge."""
        if not self.infinite or np.isinf(self.decay):
            return 1.0
        return self.decay / (self.decay - power) if self.decay > power + 1e-6 else np.inf
