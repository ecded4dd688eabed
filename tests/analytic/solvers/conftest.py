import numpy as np
import pytest

from bayesbook.analytic.bounds import REAL
from bayesbook.analytic.solvers.target import Starts, Target


@pytest.fixture
def build_target():
    """Return a function that makes a target of `logp`, whose quantities are u0, u1 and so on."""

    def build(logp, starts, derive_quantities=lambda u: {}, **fields):
        dim = starts.shape[1]

        def compute_values(u):
            with np.errstate(all="ignore"):
                return {f"u{j}": u[:, j].copy() for j in range(dim)} | derive_quantities(u)

        def compute_log_density(u):
            with np.errstate(all="ignore"):
                return np.nan_to_num(logp(u), nan=-np.inf, neginf=-np.inf)

        defaults = {"landmarks": starts.T, "logarithmic": np.zeros(dim, bool)}
        return Target(
            logp=compute_log_density,
            starts=Starts(starts, np.array([np.eye(dim)] * len(starts))),
            values=compute_values,
            coordinates=lambda values: np.transpose([values[f"u{j}"] for j in range(dim)]),
            supports=dict.fromkeys(compute_values(starts), REAL),
            **defaults | fields,
        )

    return build
