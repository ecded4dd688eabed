"""Refusing a regression with an improper posterior, with the cause and a prior to fix it."""

import numpy as np
from scipy import linalg

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.linear.least_squares import Design, lengths
from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array
from bayesbook.analytic.summaries import SufficientStatistics

ROUNDING = 20 * np.finfo(float).eps


def require_proper(priors: Priors, data: SufficientStatistics) -> None:
    """Flat priors need independent columns, and the noise needs errors left over to measure it."""
    design, noise = Design.of(priors), priors[str(priors.noise)]
    flat = require_independent(design, data)
    if isinstance(noise, Known):
        return
    rows = np.r_[design.rows(data.r), design.prior_rows(ConjugateNormal)[0]]
    size = np.sqrt(data.scatter / data.n) or abs(data.mean) or 1
    remedy = f'give --sigma, or a prior such as --prior "variance=InverseGamma(2, {size**2:.1g})"'
    # Towards infinity the likelihood falls as sigma^−(n − flat priors).
    if not noise.proper and power_near(noise, 1e50) - (data.n - flat) > -1 - 1e-6:
        raise InputError(
            f"the posterior of sigma is improper: {data.n:g} row(s) are too few to estimate it "
            f"beside {flat} coefficient(s) with a flat prior; add rows, {remedy}"
        )
    # Towards zero, if the fit is perfect, it grows as sigma^−(rows − rank).
    if (rank := rank_if_perfect(rows, design)) is not None:
        degrees_of_freedom = data.n + design.are(ConjugateNormal).sum() - rank
        if power_near(noise, 1e-50) - degrees_of_freedom < -1 + 1e-6:
            raise InputError(
                "the posterior of sigma is improper: the model fits these data perfectly, and this "
                f"prior lets sigma collapse to 0; {remedy}"
            )


def require_independent(design: Design, data: SufficientStatistics) -> int:
    """Refuse flat priors on columns that the data cannot tell apart; count the flat priors."""
    flat = np.array([not prior.proper for prior in design.priors.values()], dtype=bool)
    labels = [label for label, prior in design.priors.items() if not prior.proper]
    if not labels:
        return 0
    r = triangle(design.rows(data.r)[:, :-1][:, flat])
    sizes = lengths(r.T)
    if (j := _first_dependent(r, sizes)) == len(labels):
        return len(labels)
    parts = abs(linalg.solve_triangular(r[:j, :j], r[:j, j])) * sizes[:j]
    twins = [labels[i] for i in np.flatnonzero(parts > 1e-8 * sizes[j])]
    if len(labels) > data.n:
        cause = f"{data.n:g} row(s) are too few for {len(labels)} coefficients"
    elif twins:
        cause = f"the column of {labels[j]} is a combination of those of {', '.join(twins[:6])}"
    else:
        cause = f"the column of {labels[j]} is all zeros"
    name = labels[j] if labels[j] == design.labels[0] else "weights"
    width = 10 * (lengths(data.y) or 1) / (sizes[j] or 1)
    raise InputError(
        f"the posterior is improper under a flat prior: {cause}; leave columns out with --x, "
        f'or give a proper prior such as --prior "{name}=Normal(0, {width:.1g})"'
    )


def _first_dependent(r: Array, sizes: Array) -> int:
    """The first column that those before it explain to within rounding; else the number of columns.

    Column j of r⁻¹ combines them into a vector of length 1. Rounding may be all there is to that.
    """
    k = int(np.argmin(np.r_[np.diag(r) > 0, False]))
    with np.errstate(all="ignore"):
        rounding = ROUNDING * sizes[:k] @ abs(linalg.solve_triangular(r[:k, :k], np.eye(k)))
    return int(np.argmin(np.r_[rounding < 1, False]))


def power_near(prior: Prior, sigma: float) -> float:
    """The p of density ∝ sigma^p, near a very small or very large sigma."""
    here, further = prior.logpdf(sigma * np.array([1, 10.0]))
    if not np.isfinite(here):
        return np.inf if sigma < 1 else -np.inf
    return float((further - here) / np.log(10))


def rank_if_perfect(rows: Array, design: Design) -> int | None:
    """The rank of X, if coefficients that the priors allow reproduce y to within rounding."""
    x, y = rows[:, :-1], rows[:, -1]
    x = x / (sizes := np.where(lengths(x.T) > 0, lengths(x.T), 1))
    fit, _, rank, _ = np.linalg.lstsq(x, y, rcond=ROUNDING)
    if rank == len(fit):
        lower, upper = np.reshape([prior.support() for prior in design.priors.values()], (-1, 2)).T
        fit = np.clip(fit, lower * sizes, upper * sizes)
    return int(rank) if lengths(x @ fit - y) <= ROUNDING * (lengths(y) + abs(fit).sum()) else None
