"""The error that modes too light to be sampled leave in the moments.

A mode with 10⁻⁸ of the mass, 10,000 sds from the rest, doubles the variance. Few points or none
fall there, so the replicates do not show it.
"""

from dataclasses import replace

import numpy as np

from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Array
from bayesbook.analytic.solvers.estimates import FAIR_ERROR
from bayesbook.analytic.solvers.mode_census import ModeCensus
from bayesbook.analytic.solvers.proposal import Proposal
from bayesbook.analytic.solvers.weighted import Weighted

MIN_SAMPLED_SHARE = 1e-4  # of the proposal's points, below which a mode counts as unsampled
MAX_LOG_VOLUME_RATIO = 3  # to the highest mode's; a climb's own estimate can be far too large


def count_light_modes(posterior: Posterior, census: ModeCensus, proposal: Proposal) -> Posterior:
    """Return `posterior` with the unsampled modes in its error, or without the moments they set."""
    ends, log_masses = _list_unsampled_modes(census, proposal)
    if not len(ends):
        return posterior
    marginals, error = dict(posterior.marginals), posterior.error
    shares = np.exp(log_masses - posterior.log_evidence)
    for label, values in census.target.values(ends).items():
        marginal = marginals[label]
        if not isinstance(marginal, Weighted) or not np.isfinite(marginal.std()):
            continue
        with np.errstate(all="ignore"):
            distances = abs(values - marginal.mean()) / marginal.std()
            biases = np.nansum(shares * [distances, distances**2 / 2], axis=1)
        is_small = biases <= FAIR_ERROR
        error = max(error, biases.max(where=is_small, initial=0))
        mean, sd = np.where(is_small, marginal.moments, np.nan).tolist()
        marginals[label] = replace(marginal, moments=(mean, sd))
    return replace(posterior, marginals=marginals, error=float(error))


def _list_unsampled_modes(census: ModeCensus, proposal: Proposal) -> tuple[Array, Array]:
    """Return the tops (m, dim) and log masses of the modes that `proposal` hardly reaches."""
    if len(set(census.mode_indices)) < 2:
        return census.ends[:0], np.zeros(0)
    order = np.argsort(-census.log_densities)
    _, firsts = np.unique(np.array(census.mode_indices)[order], return_index=True)
    tops = order[np.sort(firsts)]
    factors = np.sqrt(2 * np.pi) * np.array([census.factors[index] for index in tops])
    with np.errstate(all="ignore"):
        log_volumes = np.linalg.slogdet(factors)[1]
        log_volumes = np.fmin(log_volumes, log_volumes[0] + MAX_LOG_VOLUME_RATIO)
        log_sampled_shares = proposal.logpdf(census.ends[tops]) + log_volumes
    is_unsampled = log_sampled_shares < np.log(MIN_SAMPLED_SHARE)
    is_unsampled[0] = False  # the proposal was built on the highest, whatever its climb's volume
    log_masses = census.log_densities[tops] + log_volumes
    return census.ends[tops][is_unsampled], log_masses[is_unsampled]
