"""The predictive check's false alarms on correct models, and its power on planted misfits.

usage: python benchmarks/predictive_check_rates.py [--correct 200] [--misfit 40] [--seed 0]

Scenarios have fixed true values and their default priors. PyMC models draw their true values from
their priors, and their posteriors are sampled in closed form or on a grid, so that no solver runs.
A misfit is "wrongly cleared" if the finding says that there is no sign of it.
"""

import argparse
from functools import partial

import numpy as np
import pymc as pm
import xarray as xr
from scipy import special, stats

import bayesbook
from bayesbook.comparisons.any_model.replicates import check_model_fit
from bayesbook.comparisons.predictive_check import DRAW_COUNT

OUTLIER_SDS = 10


def check_scenario(scenario, **data):
    return bayesbook.exact(scenario, **data).predictive_check({})


def check_draws(model, **draws):
    """Return the check of `model` under `draws`, which have the shape (DRAW_COUNT, ...)."""
    variables = {
        name: (["chain", "draw", f"{name}_index"][: values.ndim + 1], values[None])
        for name, values in draws.items()
    }
    posterior = xr.DataTree.from_dict({"posterior": xr.Dataset(variables)})
    return check_model_fit(model, lambda _: posterior)


def sample_grid_indices(log_densities, rng):
    """Return DRAW_COUNT flat indices, with probabilities proportional to exp(log_densities)."""
    probabilities = special.softmax(log_densities).ravel()
    return rng.choice(probabilities.size, DRAW_COUNT, p=probabilities)


def draw_noise(rng, row_count, outlier=0):
    """Return standard normal noise, with `outlier` as its first value unless that is 0."""
    noise = rng.normal(size=row_count)
    noise[0] = outlier or noise[0]
    return noise


def run_normal_scenario(rng, row_count=50, outlier=0):
    return check_scenario("gaussian-gaussian", y=draw_noise(rng, row_count, outlier))


def run_regression_scenario(rng, curve=0.0, spread_slope=0.0, wave=0.0):
    x = rng.uniform(-2, 2, (100, 2))
    mean = 2 * x[:, 0] + x[:, 1] + curve * x[:, 0] ** 2 + wave * np.sin(3 * x[:, 0])
    y = rng.normal(mean, np.exp(spread_slope * mean))
    return check_scenario("linear-regression", y=y, x=x)


def run_poisson_scenario(rng, gamma_shape=None):
    rates = rng.gamma(gamma_shape, 5 / gamma_shape, 60) if gamma_shape else np.full(60, 5)
    return check_scenario("gamma-poisson", y=rng.poisson(rates))


def run_vector_scenario(rng):
    y = rng.multivariate_normal(np.zeros(3), 0.5 + 0.5 * np.eye(3), 40)
    return check_scenario("multivariate-normal", y=y)


def run_hierarchy_scenario(rng, group_size=4, outlier=0):
    group = np.repeat(np.arange(20), group_size)
    y = rng.normal(0, 2, 20)[group] + draw_noise(rng, len(group), outlier)
    known_errors = {"se": np.ones(20)} if group_size == 1 else {}
    return check_scenario("hierarchical-normal", y=y, by=group.astype(str), **known_errors)


def run_regression_model(rng, row_count=60, outlier=0, curve=0.0):
    """The prior is Normal-inverse-gamma."""
    x = np.linspace(-2, 2, row_count)
    design = np.column_stack([np.ones(row_count), x])
    sigma = stats.invgamma(3, scale=3).rvs(random_state=rng) ** 0.5
    noise = draw_noise(rng, row_count, outlier) + curve * x**2
    y = design @ rng.normal(0, 3 * sigma, 2) + sigma * noise
    with pm.Model() as model:
        sd = pm.InverseGamma("variance", 3, 3) ** 0.5
        pm.Normal("y", design @ pm.Normal("weights", 0, 3 * sd, shape=2), sd, observed=y)
    covariance = np.linalg.inv(design.T @ design + np.eye(2) / 9)
    mean = covariance @ design.T @ y
    scale = 3 + y @ (y - design @ mean) / 2
    variances = scale / rng.gamma(3 + row_count / 2, size=DRAW_COUNT)
    deviations = rng.multivariate_normal(np.zeros(2), covariance, DRAW_COUNT)
    weights = mean + np.sqrt(variances)[:, None] * deviations
    return check_draws(model, variance=variances, weights=weights)


def run_hierarchy_model(rng, group_size=4, outlier=0):
    """The two sds are on a grid, and the 30 group means are Normal given them."""
    group = np.repeat(np.arange(30), group_size)
    true_tau, true_sigma = rng.lognormal(0, 0.5, 2)
    y = rng.normal(0, true_tau, 30)[group] + true_sigma * draw_noise(rng, len(group), outlier)
    with pm.Model() as model:
        effects = pm.Normal("effects", 0, pm.LogNormal("tau", 0, 0.5), shape=30)
        pm.Normal("y", effects[group], pm.LogNormal("sigma", 0, 0.5), observed=y)
    log_tau, log_sigma = np.meshgrid(*[np.linspace(-2.5, 2.5, 250)] * 2)
    tau, sigma = np.exp(log_tau).ravel(), np.exp(log_sigma).ravel()
    means = y.reshape(30, group_size).mean(axis=1)
    mean_variance = tau**2 + sigma**2 / group_size
    log_between = -15 * np.log(mean_variance) - means @ means / (2 * mean_variance)
    within_squares = np.sum((y - means[group]) ** 2)
    log_within = -(len(y) - 30) * np.log(sigma) - within_squares / (2 * sigma**2)
    log_prior = -2 * (log_tau**2 + log_sigma**2).ravel()
    indices = sample_grid_indices(log_prior + log_between + log_within, rng)
    shrinkage = (tau**2 / mean_variance)[indices, None]
    effect_sds = sigma[indices, None] * np.sqrt(shrinkage / group_size)
    effect_draws = rng.normal(shrinkage * means, effect_sds)
    return check_draws(model, tau=tau[indices], sigma=sigma[indices], effects=effect_draws)


def run_count_hierarchy_model(rng, gamma_shape=None):
    group = np.repeat(np.arange(30), 3)
    factors = rng.gamma(gamma_shape, 1 / gamma_shape, 90) if gamma_shape else 1
    y = rng.poisson(rng.gamma(3, 2, 30)[group] * factors)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rates", 3, 0.5, shape=30)[group], observed=y)
    rates = rng.gamma(3 + np.bincount(group, y), 1 / 3.5, (DRAW_COUNT, 30))
    return check_draws(model, rates=rates)


def run_survival_model(rng):
    """Only the censored rows have a finite bound, as is usual in survival analysis."""
    risk = np.linspace(0.5, 2, 80)
    times = rng.exponential(1 / (risk * rng.gamma(5, 0.2)))
    follow_up = rng.uniform(0.5, 2, 80)
    y, is_censored = np.minimum(times, follow_up), times > follow_up
    with pm.Model() as model:
        latent = pm.Exponential.dist(risk * pm.Gamma("rate", 5, 5))
        pm.Censored("y", latent, None, np.where(is_censored, y, np.inf), observed=y)
    rates = rng.gamma(5 + np.sum(~is_censored), 1 / (5 + risk @ y), DRAW_COUNT)
    return check_draws(model, rate=rates)


def run_simulated_model(rng, true_sd=1):
    """PyMC has no CDF for SkewNormal, so the check simulates it."""
    x = np.linspace(0, 2, 60)
    y = stats.skewnorm(3, rng.normal() * x, true_sd).rvs(random_state=rng)
    with pm.Model() as model:
        pm.SkewNormal("y", alpha=3, mu=pm.Normal("slope") * x, sigma=1, observed=y)
    slopes = np.linspace(-5, 5, 1001)
    log_likelihood = stats.skewnorm.logpdf(y - slopes[:, None] * x, 3).sum(axis=1)
    indices = sample_grid_indices(log_likelihood - slopes**2 / 2, rng)
    return check_draws(model, slope=slopes[indices])


CORRECT = {
    "`gaussian-gaussian`, 50 rows": run_normal_scenario,
    "`linear-regression`, 100 rows": run_regression_scenario,
    "`gamma-poisson`, 60 rows": run_poisson_scenario,
    "`multivariate-normal`, 40 rows of 3": run_vector_scenario,
    "`hierarchical-normal`, 20 groups of 4": run_hierarchy_scenario,
    "`hierarchical-normal`, 20 groups of 1": partial(run_hierarchy_scenario, group_size=1),
    "PyMC regression, 60 rows": run_regression_model,
    "PyMC censored survival times, 80 rows": run_survival_model,
    "PyMC `SkewNormal`, by simulation, 60 rows": run_simulated_model,
    "PyMC Normal hierarchy, 30 groups of 4": run_hierarchy_model,
    "PyMC Normal hierarchy, 30 groups of 1": partial(run_hierarchy_model, group_size=1),
    "PyMC Poisson hierarchy, 30 groups of 3": run_count_hierarchy_model,
}
# Each has the topic under which a finding would clear it, and the function that runs it.
MISFITS = {
    "an outlier: `gaussian-gaussian`, 20 rows": (
        "outliers",
        partial(run_normal_scenario, row_count=20, outlier=OUTLIER_SDS),
    ),
    "an outlier: `gaussian-gaussian`, 10 rows": (
        "outliers",
        partial(run_normal_scenario, row_count=10, outlier=OUTLIER_SDS),
    ),
    "an outlier: `hierarchical-normal`, groups of 4": (
        "outliers",
        partial(run_hierarchy_scenario, outlier=OUTLIER_SDS),
    ),
    "an outlier: PyMC regression": ("outliers", partial(run_regression_model, outlier=OUTLIER_SDS)),
    **{
        f"an outlier: PyMC Normal hierarchy, groups of {group_size}": (
            "outliers",
            partial(run_hierarchy_model, group_size=group_size, outlier=OUTLIER_SDS),
        )
        for group_size in (4, 2, 1)
    },
    "0.5 x² added: `linear-regression`": ("curvature", partial(run_regression_scenario, curve=0.5)),
    "1.5 sin(3x) added: `linear-regression`": (
        "curvature",
        partial(run_regression_scenario, wave=1.5),
    ),
    "x² added: PyMC regression": ("curvature", partial(run_regression_model, curve=1)),
    "sd ∝ exp(0.25 mean): `linear-regression`": (
        "spread",
        partial(run_regression_scenario, spread_slope=0.25),
    ),
    "rates with a CV of 0.58: `gamma-poisson`": (
        "spread",
        partial(run_poisson_scenario, gamma_shape=3),
    ),
    "rates with a CV of 0.58: PyMC Poisson hierarchy": (
        "spread",
        partial(run_count_hierarchy_model, gamma_shape=3),
    ),
    "twice the scale: PyMC `SkewNormal`": ("spread", partial(run_simulated_model, true_sd=2)),
}


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_rate(name, alarm_count, run_count):
    low, high = stats.binomtest(alarm_count, run_count).proportion_ci()
    interval = f"{100 * low:.2f} to {high:.2%}"
    print_row(name, f"{alarm_count} of {run_count:,}", f"{alarm_count / run_count:.2%}", interval)


def print_false_alarms(run_count, seed):
    print_row("correct model", "false alarms", "rate", "95% interval")
    print_row(*["---"] * 4)
    total_count = 0
    for index, (name, run) in enumerate(CORRECT.items()):
        rng = np.random.default_rng([seed, 0, index])
        alarm_count = sum(bool(run(rng).faults) for _ in range(run_count))
        print_rate(name, alarm_count, run_count)
        total_count += alarm_count
    print_rate("all", total_count, run_count * len(CORRECT))


def print_power(run_count, seed):
    print_row("planted misfit", "found", "wrongly cleared")
    print_row(*["---"] * 3)
    for index, (name, (topic, run)) in enumerate(MISFITS.items()):
        rng = np.random.default_rng([seed, 1, index])
        checks = [run(rng) for _ in range(run_count)]
        found_count = sum(bool(check.faults) for check in checks)
        cleared_count = sum(not check.faults and topic in check.finding for check in checks)
        print_row(name, f"{found_count} of {run_count}", str(cleared_count))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--correct", type=int, default=200, help="runs of each correct model")
    parser.add_argument("--misfit", type=int, default=40, help="runs of each planted misfit")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.correct:
        print_false_alarms(arguments.correct, arguments.seed)
        print()
    if arguments.misfit:
        print_power(arguments.misfit, arguments.seed)
