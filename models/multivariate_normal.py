"""The mean and covariance of Normal vectors, as a PyMC model."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import linalg

from bayesbook.analytic.linear.least_squares import Design, Fit
from bayesbook.analytic.linear.qr import triangle
from bayesbook.analytic.priors.covariance import PriorRows, known_covariance
from bayesbook.analytic.priors.families import Normal
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.summaries import SufficientStatistics
from bayesbook.models.variables import Tensor, unknown


def textbook(y: Array) -> pm.Model:
    k = y.shape[1]
    with pm.Model() as model:
        precision = pm.Wishart("precision", nu=k + 2, V=np.eye(k))  # so Σ is inverse-Wishart
        mu = pm.MvNormal("mu", np.zeros(k), tau=precision / 10**2)
        pm.MvNormal("y", mu, tau=precision, observed=y)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any priors. PyMC's Wishart has neither a flat limit nor a fractional nu."""
    k = len(rows.levels)
    with pm.Model(coords=_coords(priors)) as built:
        if (covariance := known_covariance(priors)) is not None:
            pm.MvNormal("y", unknown("mu", priors), covariance, observed=rows.y)
            return built
        prior, mu = PriorRows.of(priors), pm.Flat("mu", dims="column")
        root, log_determinant = _precision_root(k, 1.0)
        pm.Potential("prior", _log_prior(prior, prior.r, root, root @ mu, log_determinant))
        pm.MvNormal("y", mu, chol=(cholesky := _inverse(root, k)), observed=rows.y)
        _report(cholesky, k)
    return built


def model(priors: Priors, data: SufficientStatistics) -> pm.Model:
    """The same density from the k + 1 rows of sufficient statistics.

    They are standardised, as (y − centre) C⁻ᵀ, by a least-squares guess. The Jacobian is counted,
    so any centre and any triangle C give the same posterior.
    """
    if (covariance := known_covariance(priors)) is not None:
        return _with_known_covariance(priors, data, np.linalg.cholesky(covariance))
    prior, k = PriorRows.of(priors), len(data.r) - 1
    guess, step = triangle(np.r_[data.r, prior.r]), (data.n + prior.nu) ** -0.5
    centre, scale = guess[0, 1:] / guess[0, 0], guess[1:, 1:].T * step

    def standardised(r: Array) -> Array:
        centred = r[:, 1:] - np.outer(r[:, 0], centre)
        return np.asarray(np.c_[r[:, 0], linalg.solve_triangular(scale, centred.T, lower=True).T])

    with pm.Model(coords=_coords(priors)) as built:
        rows, n = pm.Data("rows", standardised(data.r)), pm.Data("n", float(data.n))
        log_scale = pm.Data("log_scale", np.log(np.diag(scale)).sum())
        width = pm.Data("width", 1 / guess[0, 0])

        root, log_determinant = _precision_root(k, pm.Data("step", step))
        log_determinant -= log_scale
        white_mu = width * pm.Flat("_z", shape=k)  # so that mu widens with Σ, and has no funnel
        pm.Potential("jacobian", k * pt.log(width) - log_determinant - (k + 1) * log_scale)
        log_prior = _log_prior(prior, standardised(prior.r), root, white_mu, log_determinant)
        pm.Potential("prior", log_prior)
        log_peak = log_determinant - k / 2 * np.log(2 * np.pi)
        pm.Potential("vectors", n * log_peak - _squares(rows, root, white_mu, k) / 2)
        cholesky = _product(pm.Data("scale", scale), _inverse(root, k), k)
        pm.Deterministic("mu", pm.Data("centre", centre) + cholesky @ white_mu, dims="column")
        _report(cholesky, k)
    return built


def _with_known_covariance(priors: Priors, data: SufficientStatistics, cholesky: Array) -> pm.Model:
    """The rows' mean is MvNormal(mu, Σ/n), and each Normal prior is one more observation of mu."""
    design, k = Design.of(priors), len(cholesky)
    basis, known = design.basis[:k], design.known[:k]
    prior_rows, log_constant = design.prior_rows(Normal)
    root = linalg.solve_triangular(cholesky, np.eye(k), lower=True)
    rows = np.r_[
        root @ np.c_[data.r[0, 0] * basis, data.r[0, 1:] - data.r[0, 0] * known], prior_rows
    ]
    log_constant -= data.n * np.log(np.sqrt(2 * np.pi) * np.diag(cholesky)).sum()
    log_constant -= ((data.r[1:, 1:] @ root.T) ** 2).sum() / 2  # the scatter says nothing of mu
    guess = Fit.of(rows)
    with pm.Model(coords=_coords(priors)) as built:
        z = pm.Flat("_z", shape=len(guess.best))
        free = pm.Data("centre", guess.best) + pm.Data("scale", guess.factor) @ z
        pm.Potential("jacobian", pm.Data("log_scale", np.log(np.diag(guess.factor)).sum()))
        mu = pm.Data("known", known) + pm.Data("basis", basis) @ free
        pm.Deterministic("mu", mu, dims="column")
        errors = pm.Data("x", rows[:, :-1]) @ free - pm.Data("y", rows[:, -1])
        pm.Potential("rows", pm.Data("log_constant", log_constant) - (errors**2).sum() / 2)
    return built


def _precision_root(k: int, step: Tensor | float) -> tuple[Tensor, Tensor]:
    """A lower triangle A such that the precision AᵀA is flat, and log |A|."""
    free = pm.Flat("_root", shape=k * (k + 1) // 2) * step
    places = np.zeros((k, k), int)
    places[np.tril_indices(k, -1)] = np.arange(k, k * (k + 1) // 2)
    log_diagonal = free[:k]
    log_slopes = k * np.log(2) + (np.arange(2.0, k + 2) * log_diagonal).sum()
    pm.Potential("root_jacobian", log_slopes + k * (k + 1) / 2 * pt.log(step))
    below = free[places.ravel()].reshape((k, k)) * np.tri(k, k, -1)
    return below + np.eye(k) * pt.exp(log_diagonal), log_diagonal.sum()


def _log_prior(
    prior: PriorRows, rows: Array, root: Tensor, white_mu: Tensor, log_determinant: Tensor
) -> Tensor:
    """The density of mu and the precision, which is that of mu and Σ times |Σ|^(k + 1)."""
    power = pm.Data("power", float(prior.nu + prior.conjugate - len(rows)))
    squares = _squares(pm.Data("prior_rows", rows), root, white_mu, len(rows) - 1)
    return pm.Data("log_constant", prior.log_constant) + power * log_determinant - squares / 2


def _squares(rows: Tensor, root: Tensor, white_mu: Tensor, k: int) -> Tensor:
    """Σ ‖A (y − mu)‖² over rows [1 y], given A and A mu."""
    return ((_product(rows[:, 1:], root.T, k) - rows[:, 0, None] * white_mu) ** 2).sum()


def _product(a: Tensor, b: Tensor, k: int) -> Tensor:
    """a @ b. For a few columns, a sum of products compiles and runs faster than BLAS."""
    return a @ b if k > 10 else (a[:, :, None] * b).sum(axis=1)


def _inverse(lower: Tensor, k: int) -> Tensor:
    """Of a triangle A. Each Newton step X ← X (2I − AX) doubles the diagonals that are exact."""
    inverse = np.eye(k) / (lower * np.eye(k)).sum(axis=1)
    for _ in range((k - 1).bit_length()):
        inverse = _product(inverse, 2 * np.eye(k) - _product(lower, inverse, k), k)
    return inverse


def _report(cholesky: Tensor, k: int) -> None:
    sigma = pm.Deterministic("sigma", pt.sqrt((cholesky**2).sum(axis=1)), dims="column")
    unit, (i, j) = cholesky / sigma[:, None], np.triu_indices(k, 1)
    pm.Deterministic("rho", (unit[i] * unit[j]).sum(axis=1), dims="pair")


def _coords(priors: Priors) -> dict[str, object]:
    return {dim: names for each in priors.unknowns for dim, names in each.coords.items()}
