"""Group means from one Normal population, as a PyMC model."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesbook.analytic.linear.group_statistics import GroupStatistics, only
from bayesbook.analytic.linear.least_squares import lengths
from bayesbook.analytic.priors.joint import ConjugateNormal
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.rows import Array, Rows
from bayesbook.analytic.solvers.starting_points import guesses
from bayesbook.analytic.unknowns import Values
from bayesbook.models.sampler.placing import apart, place
from bayesbook.models.sampler.preconditioning import Preconditioner
from bayesbook.models.variables import Tensor, observed, unknown


def textbook(group: Array, y: Array, se: Array) -> pm.Model:
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5)
        tau = pm.HalfCauchy("tau", 5)
        theta = pm.Normal("theta", mu, tau, shape=len(set(group)))
        pm.Normal("y", theta[group], se, observed=y)
    return model


def plain(priors: Priors, rows: Rows) -> pm.Model:
    """The same under any priors, with predictors, and with sigma if the errors are not known."""
    with pm.Model(coords={"group": rows.groups}) as built:
        theta = pm.Normal("theta", unknown("mu", priors), unknown("tau", priors), dims="group")
        noise = unknown("sigma", priors) if rows.se is None else rows.se
        fitted = rows.x @ unknown("weights", priors) if rows.columns else 0
        pm.Normal("y", theta[rows.group] + fitted, noise, observed=rows.y)
    return built


def model(priors: Priors, data: GroupStatistics) -> pm.Model:
    """The same density from each group's means, with every theta centred as far as suits it.

    NUTS samples z. A group with no data has theta = mu + tau · z, the non-centred form, and one
    with many has theta = ȳ + se · z. So there is no funnel, whichever kind the groups are.
    """
    with pm.Model(coords={"group": priors.unknowns[-1].elements}) as built:
        sizes, means, within = observed(data, "sizes", "means", "within")
        n, log_errors = observed(data, "n", "log_errors")

        tau = unknown("tau", priors)
        sigma = unknown("sigma", priors) if priors.noise else pt.ones(())
        variances = sigma**2 + tau**2 * sizes
        _standardise(priors, data, sizes / variances, sigma**-2)
        mu, gaps, residuals = unknown("mu", priors), means[:, -1], within[:, -1]
        if priors.labels("weights"):
            weights = unknown("weights", priors)
            gaps, residuals = gaps - means[:, :-1] @ weights, residuals - within[:, :-1] @ weights

        z = pm.Flat("_z", shape=len(data.sizes))
        slopes = tau * sigma / pt.sqrt(variances)
        effects = tau**2 * sizes / variances * (gaps - mu) + slopes * z  # theta − mu
        errors = sigma**2 / variances * (gaps - mu) - slopes * z  # ȳ − x̄ · weights − theta
        pm.Deterministic("theta", mu + effects, dims="group")
        pm.Potential("jacobian", pt.log(slopes).sum())

        pm.Potential("population", pm.logp(pm.Normal.dist(0, tau), effects).sum())
        squares = ((sizes * errors**2).sum() + (residuals**2).sum()) / sigma**2
        pm.Potential("rows", -n * pt.log(np.sqrt(2 * np.pi) * sigma) - log_errors - squares / 2)
    return built


def _standardise(priors: Priors, data: GroupStatistics, between: Tensor, within: Tensor) -> None:
    """Add mu and the weights, in the units of a least-squares guess at rough scales.

    Those units then follow the rows' precisions, or few groups would leave a funnel in mu and tau.
    """
    own, built = only(priors, "mu", "weights"), pm.modelcontext(None)
    tau, sigma = data.rough_scales(priors)
    for rv in built.free_RVs:  # a flat prior says nothing of the data's units
        if rv.name in ("tau", "sigma") and not priors[rv.name].proper:
            built.set_initval(rv, tau if rv.name == "tau" else sigma)
    if not own.free or any(isinstance(prior, ConjugateNormal) for prior in own.values()):
        return
    table, count = data.weighted(tau, sigma), len(data.sizes)

    def log_joint(values: Values) -> Array:
        errors = lengths(np.transpose([*values.values()]) @ table[:, :-1].T - table[:, -1])
        return np.asarray(sum(own.log_densities(values).values()) - errors**2 / 2)

    guess, alone = guesses(own, table, 0, log_joint)[0], apart(own, "mu", "weights")
    x, y = guess.rows[:, :-1], guess.rows[:, -1]
    x, y = x @ guess.factor, y - x @ guess.centre
    # Along each axis of the guess: the rows' precision and pull, and what the prior adds to them.
    terms = np.r_[x.T**2, x.T * y]
    of_prior = np.r_[np.maximum(1 - (x**2).sum(axis=0), 1e-12), -y @ x]
    terms = terms / np.maximum(data.precisions(tau, sigma), 1e-300)
    total = pm.Data("of_prior", of_prior) + pm.Data("of_groups", terms[:, :count]) @ between
    total += pm.Data("of_rows", terms[:, count:].sum(axis=1)) * within
    precision, pull = total[: x.shape[1]], total[x.shape[1] :]

    units = Preconditioner.of(alone, guess)
    numbers = {name: pm.Data(f"units.{name}", value) for name, value in units.numbers.items()}
    z = pm.Flat("_coefficients", shape=units.size)
    moved = pt.specify_shape(pull / precision + z / pt.sqrt(precision), units.size)
    u, log_jacobian = units.change(alone, moved, numbers)
    values = units.values(alone, u)
    log_volume = pm.Data("log_volume", np.linalg.slogdet(units.numbers["factor"])[1])
    place(alone, values, log_jacobian + log_volume - pt.log(precision).sum() / 2, "mu", "weights")
