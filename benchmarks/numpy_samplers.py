"""Samplers of the models in `numpy_models.py`, which move on their unconstrained values."""

import numpy as np

THIN, WARM_UP = 3, 300


def metropolis(model, rng, shape, drift=0.0, repeats=True):
    """With a `drift`, the proposal is lopsided. Without `repeats`, only accepted moves are kept."""
    mode, factor = model.laplace()
    u = mode + factor @ rng.normal(size=(len(mode), shape[0]))
    height, kept, moved = model.logp(u), [], []
    for _ in range(WARM_UP + shape[1] * (THIN if repeats else 8)):
        proposed = u + 2.4 / np.sqrt(len(u)) * factor @ rng.normal(drift, size=u.shape)
        with np.errstate(all="ignore"):
            new = model.logp(proposed)
        accepted = new - height > -rng.exponential(size=shape[0])
        u, height = np.where(accepted, proposed, u), np.where(accepted, new, height)
        kept.append(u)
        moved.append(accepted)
    kept, moved = np.array(kept[WARM_UP:]).transpose(1, 2, 0), np.array(moved[WARM_UP:]).T
    if repeats:
        return model.values(kept[..., ::THIN])
    places = np.argsort(~moved, kind="stable")[None, :, : shape[1]]
    return model.values(np.take_along_axis(kept, places, axis=2))


def langevin(model, rng, shape):
    """With no accept step."""
    (u, factor), step, kept = model.laplace(), rng.uniform(0.3, 0.6), []
    u = np.repeat(u, shape[0], axis=1)
    for _ in range(WARM_UP + shape[1]):
        nudged = [model.logp(u + 1e-5 * column[:, None]) for column in factor.T]
        slopes = np.clip((nudged - model.logp(u)) / 1e-5, -6, 6)
        kept.append(
            u := u + factor @ (step * slopes + np.sqrt(2 * step) * rng.normal(size=u.shape))
        )
    return model.values(np.array(kept[WARM_UP:]).transpose(1, 2, 0))


def ensemble(model, rng, shape, discard=WARM_UP):
    """emcee, started in a small ball away from the mode."""
    import emcee

    mode, factor = model.laplace()
    start = mode + factor @ rng.normal(10, 0.01, size=(len(mode), shape[0]))
    sampler = emcee.EnsembleSampler(shape[0], len(mode), lambda u: model.logp(u.T), vectorize=True)
    sampler.random_state = np.random.RandomState(rng.integers(2**32)).get_state()
    sampler.run_mcmc(start.T, discard + shape[1] * 6)
    return model.values(sampler.get_chain(discard=discard, thin=6).T)


def advi(model, rng, shape):
    """PyMC's own mean-field fit of the logistic regression."""
    import pymc as pm

    with pm.Model(coords={"predictor": ["a", "b"]}):
        eta = pm.Normal("intercept", 0, 2) + pm.Data("x", model.x) @ pm.Normal(
            "weights", 0, 2, dims="predictor"
        )
        pm.Bernoulli("y", logit_p=eta, observed=pm.Data("outcomes", model.y.astype(int)))
        fit = pm.fit(20_000, random_seed=rng.integers(2**31), progressbar=False)
    return fit.sample(shape[0] * shape[1], random_seed=rng.integers(2**31))
