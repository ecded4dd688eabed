"""Recompute answers.json: `python -m benchmarks.model_zoo.answers [NAME ...]`.

Each closed form and grid is checked against its model's own log density, and against the package
conjugate-models where that is installed. Run this file; importing it hides the `answers` function.
"""

import json
import sys
from importlib.util import find_spec

import numpy as np
import pytensor

from . import MODELS, STORE, answers
from .conjugate_vector import COV
from .registry import data_of


def log_evidences(model, log_density):
    """The model's log density less the claimed log posterior, at points near the model's start.

    By Bayes's rule each is the log evidence, if the claim is right.
    """
    rng = np.random.default_rng(0)
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        start = model.initial_point(0)
        variables = model.replace_rvs_by_values(model.free_RVs)
        outputs = [model.logp(jacobian=False), *variables]
        evaluate = model.compile_fn(outputs, inputs=model.value_vars, on_unused_input="ignore")
    found = []
    while len(found) < 5:
        steps = {"f": lambda x: rng.normal(0, 0.3, x.shape), "i": lambda x: rng.integers(-9, 10)}
        logp, *values = evaluate({k: x + steps[x.dtype.kind](x) for k, x in start.items()})
        if logp != -np.inf:
            point = {rv.name: x for rv, x in zip(model.free_RVs, values, strict=True)}
            found.append(float(logp - log_density(point)))
    return np.array(found)


def solve(name):
    model = MODELS[name].build()
    truth = MODELS[name].solve(model)
    answer = {"moments": truth.moments, **truth.details}
    if truth.log_density:
        found = log_evidences(model, truth.log_density)
        answer.setdefault("log_evidence", np.median(found))
        answer.setdefault("log_evidence_error", np.ptp(found))
        np.testing.assert_allclose(found, answer["log_evidence"], rtol=0, atol=1e-4, err_msg=name)
    if find_spec("conjugate") and MODELS[name].kind == "conjugate":
        for label, distribution in peer_marginals(name, **data_of(model)).items():
            ours = [truth.moments[label][key] for key in ("mean", "sd")]
            theirs = [distribution.mean(), distribution.std()]
            np.testing.assert_allclose(ours, theirs, rtol=1e-8, err_msg=f"{name}: {label}")
    return answer


def peer_marginals(name, y, x=None):
    """SciPy marginals by label, from the posterior that conjugate-models finds for a model.

    It gives no moments for the four unnormalised families. Three of its updates (version 0.14.0)
    are left out because they are not these models' posteriors: `exponential_gamma` swaps the
    count and the total, `hypergeometric_beta_binomial` ignores the sample's size, and
    `von_mises_known_concentration` takes κ times a sum of sines for the concentration.
    """
    from conjugate import distributions as d
    from conjugate import models
    from scipy import stats

    n, logs = y.size, np.log(y) if (y > 0).all() else y
    sums = {"x_total": y.sum(), "n": n}
    squares = sums | {"x2_total": (y**2).sum()}
    vector = {"prior": d.MultivariateNormal(np.zeros(3), 4 * np.eye(3))}
    vector |= {"n": len(y), "x_bar": y.mean(0)} if y.ndim == 2 else {}
    # fmt: off
    label, arguments = {
        "binomial_beta": ("p", {"n": 30 * n, "x": y.sum(), "prior": d.Beta(2, 5)}),
        "bernoulli_beta": ("p", {"x": y, "prior": d.Beta(0.5, 0.5)}),
        "negative_binomial_beta": ("p", {"r": 4, "n": n, "x": y.sum(), "prior": d.Beta(1, 1)}),
        "geometric_beta": ("p", sums | {"prior": d.Beta(1, 3)}),
        "poisson_gamma": ("rate", sums | {"prior": d.Gamma(2, 0.01)}),
        "gamma_known_shape": ("rate", sums | {"alpha": 3, "prior": d.Gamma(2, 1)}),
        "inverse_gamma_known_rate": ("scale", {
            "reciprocal_x_total": np.exp(-logs).sum(), "n": n, "alpha": 4,
            "prior": d.Gamma(2, 0.5)}),
        "normal_known_variance": ("mu", sums | {"var": 6400, "prior": d.Normal(300_000, 1000)}),
        "normal_known_precision": ("mu", sums | {"precision": 4, "prior": d.Normal(0, 0.2)}),
        "normal_known_mean": ("variance", squares | {"mu": 1, "prior": d.InverseGamma(3, 2)}),
        "uniform_pareto": ("upper", {"x_max": y.max(), "n": n, "prior": d.Pareto(1, 2)}),
        "pareto_gamma": ("alpha", {
            "n": n, "ln_x_total": logs.sum(), "x_m": 10, "prior": d.Gamma(2, 1)}),
        "weibull_inverse_gamma_known_shape": ("theta", {
            "n": n, "x_beta_total": (abs(y) ** 1.5).sum(), "prior": d.InverseGamma(2, 10)}),
        "categorical_dirichlet": ("p", {
            "x": np.equal.outer(range(6), y.ravel()).sum(1), "prior": d.Dirichlet(np.ones(6))}),
        "multinomial_dirichlet": ("p", {"x": y, "prior": d.Dirichlet(np.full(10, 0.5))}),
        "normal": ("mu", squares | {"prior": d.NormalInverseGamma(0, 2, 3, nu=0.1)}),
        "log_normal": ("mu", {
            "ln_x_total": logs.sum(), "ln_x2_total": (logs**2).sum(), "n": n,
            "prior": d.NormalGamma(0, 0.01, 2, 1)}),
        "linear_regression": ("beta", {
            "X": x, "y": y,
            "prior": d.NormalInverseGamma(np.zeros(5), 2, 1, delta_inverse=100 * np.eye(5))}),
        "multivariate_normal_known_covariance": ("mu", vector | {"cov": COV}),
        "multivariate_normal_known_precision": ("mu", vector | {"precision": COV}),
        "multivariate_normal_known_mean": ("cov", {
            "X": y, "mu": np.zeros(3), "prior": d.InverseWishart(5, np.eye(3))}),
        "multivariate_normal": ("cov", {
            "X": y, "prior": d.NormalInverseWishart(np.zeros(2), 0.5, 4, np.eye(2))}),
    }.get(name, (None, None))
    # fmt: on
    if label is None:
        return {}
    if name == "bernoulli_beta":  # it takes one trial at a time
        post = arguments["prior"]
        for trial in y:
            post = models.bernoulli_beta(x=trial, prior=post)
    else:
        post = getattr(models, name)(**arguments)

    def student(mu, scale):
        return stats.t(2 * post.alpha, mu, np.sqrt(scale * post.beta / post.alpha))

    match post:
        case d.Dirichlet(alpha=a):
            parts = [stats.beta(x, a.sum() - x) for x in a]
        case d.MultivariateNormal():
            parts = map(stats.norm, post.mu, np.sqrt(post.cov.diagonal()), strict=True)
        case d.NormalInverseGamma(nu=None):
            parts = map(student, post.mu, post.delta_inverse.diagonal(), strict=True)
        case d.NormalInverseGamma(nu=weight) | d.NormalGamma(lam=weight):
            return {label: student(post.mu, 1 / weight)}
        case d.InverseWishart(psi=psi) | d.NormalInverseWishart(psi=psi):
            return {"cov[0, 0]": stats.invgamma((post.nu - len(psi) + 1) / 2, scale=psi[0, 0] / 2)}
        case _:
            return {label: post.dist}
    return {f"{label}[{i}]": part for i, part in enumerate(parts)}


def rounded(item, key=""):
    """Two digits for an error, and twelve for any other number."""
    if isinstance(item, dict):
        return {k: rounded(v, k) for k, v in item.items()}
    digits = 2 if key.endswith("error") else 12
    return float(f"{item:.{digits}g}") if isinstance(item, float) else item


def store(found):
    """Write the answers, one model a line."""
    lines = [
        f'"{name}":{json.dumps(rounded(found[name]), separators=(",", ":"), allow_nan=False)}'
        for name in MODELS
        if name in found
    ]
    draft = STORE.with_suffix(".tmp")
    draft.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    draft.replace(STORE)


if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        print(name, flush=True)
        store(answers() | {name: solve(name)})
