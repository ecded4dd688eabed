"""The range of an unknown, and the map that stretches it over the whole line."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesbook.analytic.rows import Array


class Bounds(NamedTuple):
    """A range. Its free coordinate u is x, the log of the distance to one bound, or a log-odds."""

    lower: float = -np.inf
    upper: float = np.inf

    @property
    def finite(self) -> tuple[bool, bool]:
        return bool(np.isfinite(self.lower)), bool(np.isfinite(self.upper))

    def unbounded(self, x: Any) -> Any:
        """u(x), with the conventions of PyMC's transforms."""
        match self.finite:
            case True, True:
                return np.log((x - self.lower) / (self.upper - x))
            case True, False:
                return np.log(x - self.lower)
            case False, True:
                return np.log(self.upper - x)
        return x

    def free(self, x: float, steps: Array) -> tuple[float, Array]:
        """u(x), and small steps in x as steps in u, of length 1 at most."""
        if not any(self.finite):
            return x, steps
        steps = (
            steps * (1 / (x - self.lower) + 1 / (self.upper - x)) * (1 if self.finite[0] else -1)
        )
        return self.unbounded(x), steps / max(np.linalg.norm(steps), 1)

    def bounded(self, u: Any) -> tuple[Any, Any]:
        """x(u), and log |dx/du|."""
        match self.finite:
            case True, True:
                width = self.upper - self.lower
                log_slope = np.log(width) + special.log_expit(u) + special.log_expit(-u)
                return self.lower + width * special.expit(u), log_slope
            case True, False:
                return self.lower + np.exp(u), u
            case False, True:
                return self.upper - np.exp(u), u
        return u, np.zeros_like(u)


REAL, POSITIVE, UNIT = Bounds(), Bounds(0.0), Bounds(0.0, 1.0)
