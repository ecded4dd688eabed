"""Refusing a Normal hierarchy with an improper posterior, with the cause and a prior to fix it."""

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.linear.group_statistics import GroupStatistics
from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.linear.propriety import power_near, rank_if_perfect, require_independent
from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.linear.random_intercepts import design_of
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.summaries import SufficientStatistics

MOST_PREDICTORS = 100


def require_proper(priors: Priors, data: GroupStatistics) -> None:
    """Towards 0 and ∞ the likelihood is a power of each scale, and so is an improper prior."""
    if len(data.within) > MOST_PREDICTORS + 1:
        raise InputError(
            f"hierarchical-normal takes at most {MOST_PREDICTORS} predictors, got "
            f"{len(data.within) - 1:,}; choose some with --x"
        )
    design, groups = design_of(priors), np.count_nonzero(data.sizes)
    tau, sigma = data.rough_scales(priors)
    pooled = SufficientStatistics(triangle(data.weighted(0, 1)), data.n)
    flat = require_independent(design, pooled)
    # How each prior's mass grows, as a power of its scale: towards 0 and towards ∞.
    (tau_low, tau_high), (sigma_low, sigma_high) = (
        [power_near(priors[k], end) + 1 for end in (1e-50, 1e50)]
        if k in priors.free
        else [np.inf, -np.inf]
        for k in ("tau", "sigma")
    )
    conjugate = design.prior_rows(ConjugateNormal)[0]
    within = design.rows(data.table[len(data.sizes) :])
    varying = within[:, :-1][:, [not prior.proper for prior in design.priors.values()]]
    varying = varying[:, lengths(varying.T) > 0]
    constant = flat - (np.linalg.matrix_rank(varying / lengths(varying.T)) if varying.size else 0)

    def refuse(name: str, cause: str, remedy: str = "") -> InputError:
        size = {"tau": tau, "sigma": sigma}[name]
        remedy = remedy or f'give a prior such as --prior "{name}=HalfCauchy({size:.1g})"'
        return InputError(f"the posterior of {name} is improper: {cause}; {remedy}")

    if tau_low < 1e-6 and not priors["tau"].proper:
        raise refuse("tau", "no data can rule out tau = 0, where this prior has infinite mass")
    if tau_high > groups - constant - 1e-6 and not priors["tau"].proper:
        beside = f"{constant} flat prior(s) on mu and on predictors that are constant in each group"
        raise refuse("tau", f"{groups} groups are too few to estimate it beside {beside}")
    if "sigma" not in priors.free:
        return
    if sigma_high + max(tau_high, 0) > data.n - flat - 1e-6 and not priors["sigma"].proper:
        raise refuse("sigma", f"{data.n:g} rows are too few to estimate it under these priors")
    # Where a fit is perfect, the likelihood grows as the scales shrink, by a power a spare row.
    for rows, used, low in (
        (within, groups, sigma_low),
        (design.rows(pooled.r), 0, sigma_low + tau_low),
    ):
        if (rank := rank_if_perfect(np.r_[rows, conjugate], design)) is None:
            continue
        left = data.n + len(conjugate) - used - rank
        if low < left + 1e-6 and (left or not priors["sigma"].proper):
            remedy = f'a prior such as --prior "variance=InverseGamma(2, {sigma**2:.1g})"'
            raise refuse(
                "sigma",
                "no spread is left within the groups, and this prior lets sigma collapse to 0",
                f"give the known errors with --se, or --sigma, or {remedy}",
            )
