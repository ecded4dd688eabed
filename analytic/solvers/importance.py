"""The posterior of any target, by importance sampling.

E[f] ≈ Σ wᵢ f(θᵢ), with θᵢ from a proposal q and wᵢ ∝ p(θᵢ, data) / q(θᵢ). The proposal starts at
the posterior's modes and never sees a draw of NUTS.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.solvers.estimates import USUAL_TERMS, estimate, failed
from bayesbook.analytic.solvers.light_modes import count_light_modes
from bayesbook.analytic.solvers.mode_search import Search
from bayesbook.analytic.solvers.proposal import Proposal
from bayesbook.analytic.solvers.target import Target
from bayesbook.analytic.unknowns import Values

MOST_GROWN, MOST_UNKNOWNS = 8, 300
UNREACHED_LOG_WEIGHT = np.log(1000)  # where weights are this far above their mean, few points fall
NEGLIGIBLE_SHARE, MAX_MISSED_SHARE = 0.001, 0.01
MAX_REPAIR_COUNT = 4


def solve(target: Target, budget: Budget | None = None) -> Posterior:
    """The weighted answer with its error, or no answer and the reason."""
    if target.dim > MOST_UNKNOWNS:
        return failed(f"it is limited to {MOST_UNKNOWNS} unknowns")
    search = Search.of(target)
    if search.failure:
        return failed(search.failure)
    size = 2 ** int(np.clip(np.log2(USUAL_TERMS / 8 / target.cost), 9, 13))
    proposal, left_out = build_proposal(target, search, size, rounds=24)
    if left_out > MAX_MISSED_SHARE:
        return failed(describe_missed_mass(left_out))

    def draw(replicate: int, start: int, stop: int) -> tuple[Array, Array]:
        u = proposal.draw([1, replicate], start, stop)
        return u, target.logp(u) - proposal.logpdf(u)

    posterior = estimate(target, draw, budget or Budget(), 4 * size, target.cost)
    if posterior.failure:
        return posterior
    posterior = count_light_modes(posterior, search.census, proposal)
    unseen = partial(_unseen, target, proposal, posterior.log_evidence + np.log(posterior.ess))
    return replace(posterior, unseen=unseen, error=posterior.error + left_out)


def _unseen(target: Target, proposal: Proposal, log_total: float, values: Values) -> float:
    """The share of these values at which one point would have carried 1% of all the weight."""
    with np.errstate(all="ignore"):  # a value on or past a bound has no coordinates
        u = target.coordinates(values)
    u = u[np.isfinite(u).all(axis=1)]
    log_shares = target.logp(u) - proposal.logpdf(u) - log_total if len(u) else np.zeros(0)
    return float((log_shares > np.log(0.01)).sum() / max(len(u), 1))


def build_proposal(
    target: Target, search: Search, size: int, rounds: int
) -> tuple[Proposal, float]:
    """Return a proposal, and the share of the mass that it is estimated to miss.

    It is adapted in `rounds` of `size` points, and then extended to wherever the audit's particles
    show mass that it does not reach.
    """
    proposal, log_evidence = _adapt_proposal(target, search, size, rounds)
    particles = search.particles
    for repair_count in range(MAX_REPAIR_COUNT + 1):
        log_weights = particles.log_densities - proposal.logpdf(particles.points) - log_evidence
        unreached = log_weights > UNREACHED_LOG_WEIGHT
        # What the particles add to the proposal's evidence, as a share of the sum.
        with np.errstate(divide="ignore"):
            log_share = np.log(unreached.sum() / max(len(unreached), 1))
        missed_share = float(special.expit(particles.log_mass + log_share - log_evidence))
        if not missed_share > NEGLIGIBLE_SHARE or repair_count == MAX_REPAIR_COUNT:
            break
        proposal = proposal.add_part(particles.points[unreached], missed_share)
    return proposal, search.left_out + missed_share


def describe_missed_mass(share: float) -> str:
    return f"its audit found {share:.1%} of the mass where its points do not reach"


def _adapt_proposal(
    target: Target, search: Search, size: int, rounds: int
) -> tuple[Proposal, float]:
    """Return the most efficient proposal of these `rounds`, and its estimate of the evidence."""
    shares = special.softmax(search.log_masses) + 0.1 / len(search.centres)
    proposal = Proposal(shares / shares.sum(), np.array(search.centres), np.array(search.factors))
    best, record = (proposal, float(special.logsumexp(search.log_masses))), 0.0
    for step in range(rounds):
        u = proposal.draw([0, step], 0, size)
        log_weights = target.logp(u) - proposal.logpdf(u)
        if not np.isfinite(log_weights).any():
            break
        weights = special.softmax(log_weights)
        efficiency = 1 / (size * (weights**2).sum())
        if efficiency > record:
            log_evidence = float(special.logsumexp(log_weights) - np.log(size))
            best, record = (proposal, log_evidence), efficiency
        if efficiency > 0.8 or (step > 5 and efficiency > 0.6):
            break
        if step % 3 == 2 and len(proposal.shares) < min(MOST_GROWN, size / 30 / target.dim**2):
            proposal = proposal.grown(u, weights)
        else:
            proposal = proposal.refitted(u, weights)
    return best
