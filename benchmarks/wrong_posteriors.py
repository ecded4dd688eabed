"""Mistakes in small models and in their samplers, each with the cause that should be found."""

from dataclasses import replace

import numpy as np
from numpy_models import (
    beta,
    classes,
    counts,
    flips,
    gamma,
    line,
    linear_predictor,
    mean,
    normal,
    two_modes,
)
from numpy_samplers import THIN, WARM_UP, advi, ensemble, langevin, metropolis
from scipy import special, stats


def wrong(edit):
    """A right sampler of a model with a mistake in it."""
    return lambda model, rng, shape: metropolis(edit(model), rng, shape)


def spoilt(edit):
    """Right draws, changed afterwards on their unconstrained scale."""

    def sample(model, rng, shape):
        maps = {"theta": special.logit, "rate": np.log, "sigma": np.log}
        u = [maps.get(k, np.asarray)(x) for k, x in metropolis(model, rng, shape).items()]
        centre, sd = np.mean(u, (1, 2), keepdims=True), np.std(u, (1, 2), keepdims=True)
        return model.values(centre + sd * edit((u - centre) / sd, rng))

    return sample


def _centred_prior(model):
    def rows(values, x, y):
        centred = linear_predictor(values, x.mean(axis=0, keepdims=True))
        return model.rows(values, x, y) + normal(3)(centred) / len(y)

    return replace(model.under(intercept=np.zeros_like), rows=rows)


def _without_hastings(model, rng, shape):
    """A multiplicative proposal for a rate, accepted as if it were symmetric."""
    rate, kept = np.ones(shape[0]), []
    density = replace(model, jacobian=0).logp
    for _ in range(WARM_UP + THIN * shape[1]):
        proposed = rate * rng.lognormal(0, 0.5, shape[0])
        gain = density(np.log([proposed])) - density(np.log([rate]))
        kept.append(rate := np.where(gain > -rng.exponential(size=shape[0]), proposed, rate))
    return {"rate": np.transpose(kept[WARM_UP::THIN])}


def _hot(model):
    priors = {k: lambda x, prior=prior: prior(x) / 1.5 for k, prior in model.priors.items()}
    return replace(model, priors=priors, weight=1 / 1.5, jacobian=1 / 1.5)


def _in_one_mode(model, rng, shape):
    return metropolis(model.under(mu=normal(0.3)), rng, shape)


def _student(model):
    def rows(values, x, y):
        centre = values["mu"] if "mu" in values else linear_predictor(values, x)
        sd = values.get("sigma", 3)
        return -2.5 * np.log1p(((y - centre) / sd) ** 2 / 4) - np.log(sd)

    return replace(model, rows=rows)


def _probit(values, x, y):
    return special.log_ndtr((2 * y - 1) * linear_predictor(values, x))


def _noisier(model, rng, shape):
    return metropolis(replace(model, y=rng.normal(model.y, 1)), rng, shape)


# Each has its model, its sampler, and the kind and the words that a right cause has.
FURTHER = {
    "JAGS reads an sd as a precision": (
        line,
        wrong(lambda m: m.under(intercept=normal(3**-0.5), weights=normal(3**-0.5))),
        "prior",
        r"Normal\(0, 0.577",
    ),
    "an Exponential's rate as its scale": (
        line,
        wrong(lambda m: m.under(sigma=gamma(1, 0.5))),
        "prior",
        r"Exponential\(0.5\)",
    ),
    "sigma's prior put on the variance": (
        line,
        wrong(lambda m: m.under(sigma=lambda s: -2 * s**2 + np.log(s))),
        "prior",
        "sigma² ~",
    ),
    "a Gamma's shape and rate as its mean and sd": (
        counts,
        wrong(lambda m: m.under(rate=gamma(2.25, 0.75))),
        "prior",
        "rate",
    ),
    "a Beta's exponents without their −1": (
        flips,
        wrong(lambda m: m.under(theta=beta(7, 4))),
        "prior",
        r"Beta\(7, 4\)",
    ),
    "the prior left out of the acceptance ratio": (
        flips,
        wrong(lambda m: m.under(theta=np.zeros_like)),
        "prior",
        r"flat|Beta\(1, 1\)",
    ),
    "the prior added inside the loop over rows": (
        mean,
        wrong(lambda m: m.under(mu=normal(5 / 30**0.5))),
        "prior",
        r"power 30|Normal\(0, 0.9",
    ),
    "a lasso prior in place of a Normal": (
        classes,
        wrong(lambda m: m.under(weights=lambda w: -abs(w) / 0.2)),
        "prior",
        r"Laplace\(0, 0.2\)",
    ),
    "the intercept's prior on centred predictors": (
        line,
        wrong(_centred_prior),
        "prior",
        "Centred",
    ),
    "logit theta without its Jacobian": (
        flips,
        wrong(lambda m: replace(m, jacobian=0)),
        "jacobian",
        "without",
    ),
    "emcee on log sigma without its Jacobian": (
        line,
        lambda m, *run: ensemble(replace(m, jacobian=0), *run),
        "jacobian",
        "without",
    ),
    "a Jacobian added twice": (
        counts,
        wrong(lambda m: replace(m, jacobian=2)),
        "jacobian",
        "twice",
    ),
    "no Hastings correction for a LogNormal step": (
        counts,
        _without_hastings,
        "jacobian",
        "without",
    ),
    "a mean of log-likelihoods, not a sum": (
        classes,
        wrong(lambda m: replace(m, weight=1 / 50)),
        "likelihood",
        "1/50|power 0.02",
    ),
    "a minibatch scaled by 3 too much": (
        line,
        wrong(lambda m: replace(m, weight=3)),
        "likelihood",
        "power 3",
    ),
    "the first row read as a header": (
        counts,
        wrong(lambda m: m.on(slice(1, None))),
        "likelihood",
        "first row|like row 1:",
    ),
    "a row lost from the middle": (
        line,
        wrong(lambda m: m.on(np.arange(25) != 11)),
        "likelihood",
        "row 12",
    ),
    "only the training rows": (classes, wrong(lambda m: m.on(slice(40))), "likelihood", "last 20%"),
    "the other class coded as 1": (
        classes,
        wrong(lambda m: replace(m, y=1 - m.y)),
        "data",
        "y rev",
    ),
    "predictors standardised": (
        classes,
        wrong(lambda m: replace(m, x=stats.zscore(m.x))),
        "data",
        "predictors standardised",
    ),
    "two predictors exchanged": (line, wrong(lambda m: replace(m, x=m.x[:, ::-1])), "data", "exch"),
    "pm.fit's ADVI": (classes, advi, "sampler", "mean-field"),
    "emcee's burn-in kept": (line, lambda *run: ensemble(*run, discard=0), "sampler", "warm-up"),
    "a hot chain of parallel tempering": (counts, wrong(_hot), "sampler", "temperature 1.5"),
    "chains that all stay in one mode": (two_modes, _in_one_mode, "sampler", "miss a mode"),
}

EVERY = (flips, counts, mean, line, classes)
OUTSIDE = {
    "shifted by 0.1 to 0.5 sd": (EVERY, spoilt(lambda z, rng: z + rng.uniform(0.1, 0.5))),
    "stretched by −20% to 25%": (
        EVERY,
        spoilt(lambda z, rng: z * rng.uniform(1.05, 1.25) ** rng.choice([-1, 1])),
    ),
    "skewed": (EVERY, spoilt(lambda z, rng: z + rng.uniform(0.03, 0.1) * (z**2 - 1))),
    "clipped at 2 sd": (EVERY, spoilt(lambda z, rng: np.minimum(z, 2))),
    "3% of draws three times too far out": (
        EVERY,
        spoilt(lambda z, rng: z * np.where(rng.random(z.shape[1:]) < 0.03, 3, 1)),
    ),
    "Langevin with no accept step": (EVERY, langevin),
    "Metropolis that drops its rejections": (EVERY, lambda *run: metropolis(*run, repeats=False)),
    "a lopsided proposal, uncorrected": (
        EVERY,
        lambda m, rng, shape: metropolis(m, rng, shape, drift=rng.uniform(0.05, 0.2)),
    ),
    "a Student-t likelihood": ((mean, line), wrong(_student)),
    "a probit link": ((classes,), wrong(lambda m: replace(m, rows=_probit))),
    "noise added to the outcomes": ((mean, line), _noisier),
}
