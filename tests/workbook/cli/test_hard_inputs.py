"""Small inputs that trip up other tools, through the command, against brute-force answers."""

import json
import shlex
from collections.abc import Callable
from math import lgamma
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.integrate import simpson
from scipy.special import betaln, log_expit, logsumexp, softmax


def integrated(log_joint, unknowns, *axes):
    """Each unknown's mean and sd, and the log evidence, by Simpson's rule on a grid."""

    def total(values):
        for axis in axes:
            values = simpson(values, x=axis, axis=0)
        return values

    joint, moments = np.exp(log_joint - log_joint.max()), {}
    evidence = total(joint)
    for label, values in unknowns.items():
        mean = total(values * joint) / evidence
        moments[label] = mean, np.sqrt(total((values - mean) ** 2 * joint) / evidence)
    return moments, np.log(evidence) + log_joint.max()


def on_a_grid(log_joint, labels, low, high):
    """The same range for each unknown. Its middle is a node, so a kink there does no harm."""
    axes = [np.linspace(low, high, 801 if len(labels) > 1 else 8001)] * len(labels)
    grids = np.meshgrid(*axes, indexing="ij")
    return integrated(log_joint(*grids), dict(zip(labels, grids, strict=True)), *axes)


def two_coins(heads, tails):
    biases = np.array([0.5, 0.7])
    log_joint = np.log([0.6, 0.4]) + heads * np.log(biases) + tails * np.log(1 - biases)
    posterior = zip(biases, softmax(log_joint), strict=True)
    return {f"p_coin[{bias}]": (p,) for bias, p in posterior}, logsumexp(log_joint)


def coin(heads, tails, *betas, weights=(1,), counted=False):
    """Under a mixture of Betas, in log-odds, where a density with a pole at 0 or 1 is smooth."""
    u = np.sinh(np.linspace(-6.5, 6.5, 130_001))
    log_p, log_q = log_expit(u), log_expit(-u)
    priors = [a * log_p + b * log_q - betaln(a, b) for a, b in betas]  # with the Jacobian pq
    log_joint = logsumexp(priors, axis=0, b=np.c_[list(weights)]) + heads * log_p + tails * log_q
    if counted:
        log_joint += lgamma(heads + tails + 1) - lgamma(heads + 1) - lgamma(tails + 1)
    return integrated(log_joint, {"theta": np.exp(log_p)}, u)


def truncated_coin():
    prior = stats.truncnorm(-1, 4, 0.5, 0.1)
    return on_a_grid(
        lambda t: prior.logpdf(t) + 7 * np.log(t) + 3 * np.log(1 - t), ["theta"], 0.4, 0.9
    )


def regression(y, prior, columns):
    """With sigma = 1, and the same prior on the coefficient of each column."""

    def log_joint(*weights):
        means = np.stack(weights, axis=-1) @ np.array(list(columns.values()))
        return stats.norm.logpdf(y, means).sum(axis=-1) + sum(map(prior.logpdf, weights))

    return on_a_grid(log_joint, columns, -12, 12)


def unknown_noise(y, log_prior):
    """On a grid of log sigma and of (mu − mean) / sigma, whose Jacobian is sigma²."""
    axes = np.linspace(-9, 9, 1801), np.linspace(-3, 7, 201)
    z, log_sigma = np.meshgrid(*axes, indexing="ij")
    sigma = np.exp(log_sigma)
    mu = np.mean(y) + z * sigma
    log_joint = sum(stats.norm.logpdf(each, mu, sigma) for each in y) + log_prior(mu, sigma)
    return integrated(log_joint + 2 * log_sigma, {"mu": mu, "sigma": sigma}, *axes)


def far_prior(mu, sigma):
    variance = stats.invgamma.logpdf(sigma**2, 1) + np.log(2 * sigma)
    return stats.norm.logpdf(mu, 1e8, sigma) + variance


def precision_prior(mu, sigma):
    precision = stats.gamma.logpdf(sigma**-2, 2, scale=1 / 3) + np.log(2 / sigma**3)
    return stats.norm.logpdf(mu, 0, 3) + precision


def separated_classes(intercept, weight):
    points = [(-2, -1), (-1, -1), (-0.5, -1), (0.5, 1), (1, 1), (2, 1)]
    log_likelihood = sum(log_expit(sign * (intercept + weight * x)) for x, sign in points)
    return log_likelihood + stats.norm.logpdf([intercept, weight], 0, 2.5).sum(axis=0)


def poisson_counts(rate):
    log_likelihood = sum(stats.poisson.logpmf(count, rate) for count in (3, 0, 2, 5))
    return log_likelihood + stats.gamma.logpdf(rate, 2, scale=2)


class Case(NamedTuple):
    command: str
    brute_force: Callable
    table: str = ""


COINS = "--coin 0.5=0.6 --coin 0.7=0.4"
SLOPES = "linear-regression data.csv --y y --no-intercept --sigma 1"
CASES = {
    "coin-five-flips": Case(f"coin-bias --data HHTTH {COINS}", lambda: two_coins(3, 2)),
    "coin-long-run": Case(
        f"coin-bias --data {'H' * 1204 + 'T' * 796} {COINS}", lambda: two_coins(1204, 796)
    ),
    "seven-of-ten": Case(
        "beta-bernoulli --data HHHHHHHTTT --prior 'theta=Beta(2, 2)'", lambda: coin(7, 3, (2, 2))
    ),
    "three-of-six": Case(
        "beta-bernoulli --successes 3 --trials 6 --prior 'theta=Beta(1, 1)'",
        lambda: coin(3, 3, (1, 1), counted=True),
    ),
    "all-heads": Case(
        "beta-bernoulli --data HHHHHHHHHHHH --prior 'theta=Beta(1, 1)'", lambda: coin(12, 0, (1, 1))
    ),
    "whole-number-prior": Case(
        "beta-bernoulli --successes 7 --trials 10 --prior 'theta=Beta(100, 100)'",
        lambda: coin(7, 3, (100, 100), counted=True),
    ),
    "thirty-million": Case(
        "beta-bernoulli --successes 30000 --trials 30000000 --prior 'theta=Beta(1, 1)'",
        lambda: coin(30_000, 29_970_000, (1, 1), counted=True),
    ),
    "no-successes": Case(
        "beta-bernoulli --successes 0 --trials 8 --prior 'theta=Beta(0.5, 0.5)'",
        lambda: coin(0, 8, (0.5, 0.5), counted=True),
    ),
    "mass-at-one": Case(
        "beta-bernoulli --successes 5 --trials 5 --prior 'theta=Beta(0.1, 0.1)'",
        lambda: coin(5, 0, (0.1, 0.1), counted=True),
    ),
    "known-sigma": Case(
        "gaussian-gaussian --data=1,2,3 --sigma 1 --prior 'mu=Normal(0, 1)'",
        lambda: regression([1, 2, 3], stats.norm(), {"mu": [1, 1, 1]}),
    ),
    "missing-value": Case(
        "gaussian-gaussian data.csv --y y --sigma 1 --prior 'mu=Normal(0, 1)'",
        lambda: regression([1, 3], stats.norm(), {"mu": [1, 1]}),
        table="id,y\na,1\nb,\nc,3\n",
    ),
    "far-from-zero": Case(
        "gaussian-gaussian data.csv --y y --prior 'mu=ConjugateNormal(100000000, 1)' "
        "--prior 'variance=InverseGamma(1, 1)'",
        lambda: unknown_noise([1e8 - 1, 1e8, 1e8 + 1], far_prior),
        table="y\n99999999\n100000000\n100000001\n",
    ),
    "one-slope": Case(
        f"{SLOPES} --prior 'weights=Normal(0, 1)'",
        lambda: regression([-2, 0, 2], stats.norm(), {"weights[x]": [-1, 0, 1]}),
        table="x,y\n-1,-2\n0,0\n1,2\n",
    ),
    "collinear-proper": Case(
        f"{SLOPES} --prior 'weights=Normal(0, 2)'",
        lambda: regression(
            [1, 3, 2], stats.norm(0, 2), {"weights[x1]": [1, 2, 3], "weights[x2]": [2, 4, 6]}
        ),
        table="x1,x2,y\n1,2,1\n2,4,3\n3,6,2\n",
    ),
    "gamma-rate": Case(
        "gaussian-gaussian --data=1,3,2,5 --prior 'mu=Normal(0, 3)' "
        "--prior 'precision=Gamma(2, 3)'",
        lambda: unknown_noise([1, 3, 2, 5], precision_prior),
    ),
    "prior-data-conflict": Case(
        "gaussian-gaussian --data=4 --sigma 1 --prior 'mu=Cauchy(0, 0.1)'",
        lambda: regression([4], stats.cauchy(0, 0.1), {"mu": [1]}),
    ),
    "truncated-prior": Case(
        "beta-bernoulli --data HHHHHHHTTT "
        "--prior 'theta=Truncated(Normal(0.5, 0.1), lower=0.4, upper=0.9)'",
        truncated_coin,
    ),
    "mixture-prior": Case(
        "beta-bernoulli --data HHHHHHHTTT "
        "--prior 'theta=Mixture([0.7, 0.3], [Beta(20, 20), Beta(8, 2)])'",
        lambda: coin(7, 3, (20, 20), (8, 2), weights=(0.7, 0.3)),
    ),
    "lasso-one": Case(
        f"{SLOPES} --prior 'weights=Laplace(0, 0.5)'",
        lambda: regression([-0.4, 0.1, 0.6], stats.laplace(0, 0.5), {"weights[x]": [-1, 0, 1]}),
        table="x,y\n-1,-0.4\n0,0.1\n1,0.6\n",
    ),
    "lasso-two": Case(
        f"{SLOPES} --prior 'weights=Laplace(0, 0.5)'",
        lambda: regression(
            [2, 3, 7, 8],
            stats.laplace(0, 0.5),
            {"weights[x1]": [1, 2, 3, 4], "weights[x2]": [1, 1, 4, 3]},
        ),
        table="x1,x2,y\n1,1,2\n2,1,3\n3,4,7\n4,3,8\n",
    ),
    "separated-classes": Case(
        "logistic-regression data.csv --y y --prior 'intercept=Normal(0, 2.5)' "
        "--prior 'weights=Normal(0, 2.5)'",
        lambda: on_a_grid(separated_classes, ["intercept", "weights[x]"], -18, 18),
        table="x,y\n-2,0\n-1,0\n-0.5,0\n0.5,1\n1,1\n2,1\n",
    ),
    "poisson-counts": Case(
        "gamma-poisson --data 3,0,2,5 --prior 'rate=Gamma(2, 0.5)'",
        lambda: on_a_grid(poisson_counts, ["rate"], 0, 20),
    ),
}
REFUSALS = {
    "fractional-flips": ("beta-bernoulli --data 0.9,0.9,1", "", ["0.9"]),
    "swapped-counts": ("beta-bernoulli --successes 10 --trials 7", "", ["10", "7"]),
    "collinear-flat": (
        "linear-regression data.csv --y y",
        "x1,x2,y\n1,2,1\n2,4,3\n3,6,2\n4,8,5\n5,10,4\n6,12,7\n",
        ["x2", "prior"],
    ),
    "prior-off-support": (
        "beta-bernoulli --data HHT --prior 'theta=Normal(0.5, 0.3)'",
        "",
        ["truncated"],
    ),
    "prior-is-code": (
        "beta-bernoulli --data HHT --prior 'theta=Beta(len('\"'\"'ab'\"'\"'), 2)'",
        "",
        ["len"],
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("verb", ["exact", pytest.param("compare", marks=pytest.mark.long)])
def test_the_exact_answer_is_right_and_nuts_agrees(run, name, verb):
    case = CASES[name]
    Path("data.csv").write_text(case.table)
    done = run(verb, *shlex.split(case.command), "--json")
    result = json.loads(done.stdout)
    assert done.exit_code == 0, result["reason"]
    assert sorted(Path().iterdir()) == [Path("data.csv")]
    moments, log_evidence = case.brute_force()
    tolerance = 0.01 if result["reference"] == "importance" else 1e-6
    for label, (mean, *sd) in moments.items():
        exact = result["parameters"][label]["exact"]
        close = tolerance * (sd[0] if sd else 1e-3)
        assert [exact["mean"], exact["sd"]][: 1 + len(sd)] == approx([mean, *sd], abs=close)
    assert result["log_evidence"] == approx(log_evidence, abs=tolerance)


@pytest.mark.parametrize("name", REFUSALS)
def test_bad_input_is_refused_with_its_cause(run, name):
    command, table, words = REFUSALS[name]
    Path("data.csv").write_text(table)
    done = run("compare", *shlex.split(command))
    assert (done.exit_code, done.stdout) == (2, "")
    assert all(word in done.stderr.lower() for word in words)
