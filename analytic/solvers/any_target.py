"""The posterior of a target that has no closed form, by the method that suits its structure."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import special

from bayesbook.analytic.bounds import REAL
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers import importance, nested
from bayesbook.analytic.solvers.budget import Budget, OutOfTimeError
from bayesbook.analytic.solvers.envelope import Envelope
from bayesbook.analytic.solvers.estimates import REPLICATES, failed, from_points
from bayesbook.analytic.solvers.mode_search import Search
from bayesbook.analytic.solvers.quadrature import ORDER, Tabulated, tabulate
from bayesbook.analytic.solvers.target import Target

FEW_LATENTS, MANY_UNKNOWNS = 8, 60
EDGES = special.ndtr(np.linspace(-6, 6, 2**15 + 1))
QUADRATURE_ERROR = 1e-4  # in sds; what the cells between those probabilities allow
TAIL_CELL_COUNT = 2**12
DENSE_PANEL_COUNTS, SCAN_TOLERANCE = (8000, 5000), 1e-6


def solve(target: Target, hyper: Array, scalars: Array, centred: bool, budget: Budget) -> Posterior:
    """`hyper` and `scalars` are as for `nested.solve`. If `centred`, h sets the latents' prior."""
    methods: list[Callable[[], Posterior]] = [lambda: importance.solve(target, budget)]
    if target.dim == 1:
        methods.insert(0, lambda: by_quadrature(target))
    elif target.grad and (latents := (~hyper).sum()):
        layered = target.dim > MANY_UNKNOWNS or (
            hyper.any() and (centred or latents >= FEW_LATENTS)
        )
        methods.insert(0 if layered else 1, lambda: nested.solve(target, hyper, scalars, budget))
    found: list[Posterior] = []
    for method in methods:
        try:
            found.append(method())
        except nested.SeveralModesError as error:
            found.append(failed(str(error)))
            target = target.starting_at(error.points)
        except OutOfTimeError:
            cause = f"{found[0].failure}, and then " if found else ""
            found.insert(
                0, replace(Posterior.none(cause + budget.describe_timeout()), error=np.inf)
            )
            break
        if not found[-1].failure:
            break
    return min(found, key=lambda posterior: posterior.error)


def by_quadrature(target: Target) -> Posterior:
    """Integrate the one coordinate, and read every quantity at the middles of many thin cells."""
    search = Search.of(target)
    steps = np.array([-16, -4, -1, 0, 1, 4, 16])
    near = [c + steps * f.item() for c, f in zip(search.centres, search.factors, strict=True)]
    landmarks = np.r_[target.landmarks[0], *near]

    def tabulate_density(panel_count: int) -> Tabulated:
        edges = Envelope.from_target(target).draw(np.random.default_rng(panel_count), panel_count)
        return tabulate(lambda x: target.logp(x[:, None]), REAL, np.r_[landmarks, edges[:, 0]])

    # If the search could not list the modes, two dense scans must agree on their total mass.
    density, *repeats = map(tabulate_density, DENSE_PANEL_COUNTS if search.failure else [0])
    if any(abs(repeat.log_total - density.log_total) > SCAN_TOLERANCE for repeat in repeats):
        return replace(Posterior.none("the posterior has too many modes to resolve"), error=np.inf)
    if density.failure:
        return replace(Posterior.none(density.failure), error=np.inf)
    u, weights = _divide_into_cells(density)
    posterior = from_points(target, u[:, None], weights, np.arange(len(u)) % REPLICATES)
    if posterior.failure:
        return posterior
    return replace(
        posterior,
        log_evidence=density.log_total,
        reference="quadrature",
        error=max(posterior.error, QUADRATURE_ERROR),
        ess=min(posterior.ess, QUADRATURE_ERROR**-2),
    )


def _divide_into_cells(density: Tabulated) -> tuple[Array, Array]:
    """Return the middles and the masses of thin cells, as far out as floats hold any mass.

    A quantity such as exp(3 x) gets its sd from the far tail of x, so the tails are not cut.
    """
    middles, masses = [density.ppf((EDGES[1:] + EDGES[:-1]) / 2)], [np.diff(EDGES)]
    has_mass = np.flatnonzero(density.masses[1:-1].reshape(-1, ORDER).max(axis=1) > 0)
    edges = density.edges[has_mass[0] : has_mass[-1] + 2]
    lower, upper = density.ppf(EDGES[[0, -1]])
    for tail in (np.r_[edges[edges < lower], lower], np.r_[upper, edges[edges > upper]]):
        if len(tail) > 1:
            cuts = np.interp(np.linspace(0, len(tail) - 1, TAIL_CELL_COUNT), range(len(tail)), tail)
            middles.append((cuts[1:] + cuts[:-1]) / 2)
            masses.append(np.exp(density.logpdf(middles[-1])) * np.diff(cuts))
    weights = np.concatenate(masses)
    return np.concatenate(middles), weights / weights.sum()
