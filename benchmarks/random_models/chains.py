"""Counts whose ranges depend on earlier counts, solved by the forward-backward algorithm."""

import numpy as np
import pymc as pm
from scipy import stats

from .oracle import Case, draw_categories

COUNTS = np.arange(400)


def _choose_root(rng):
    """Return a function that defines the first count, and that count's probabilities."""
    size, chance, rate = int(rng.integers(6, 26)), rng.uniform(0.1, 0.6), rng.uniform(1, 5)
    return [
        (lambda: pm.Binomial("n0", size, chance), stats.binom.pmf(COUNTS, size, chance)),
        (lambda: pm.DiscreteUniform("n0", 1, size), stats.randint.pmf(COUNTS, 1, size + 1)),
        (lambda: pm.Poisson("n0", rate), stats.poisson.pmf(COUNTS, rate)),
    ][rng.integers(3)]


def _choose_step(rng):
    """Return a function that defines a count given its parent, and the transition matrix."""
    parent, chance, width = COUNTS[:, None], rng.uniform(0.4, 0.95), int(rng.integers(1, 4))
    return [
        (lambda name, n: pm.Binomial(name, n, chance), stats.binom.pmf(COUNTS, parent, chance)),
        (lambda name, n: pm.DiscreteUniform(name, 0, n), stats.randint.pmf(COUNTS, 0, parent + 1)),
        (
            lambda name, n: pm.DiscreteUniform(name, 2 * n, 2 * n + width),
            stats.randint.pmf(COUNTS, 2 * parent, 2 * parent + width + 1),
        ),
    ][rng.integers(3)]


def _generate_chain(rng, step_count, observe_count):
    """`observe_count(count, value)` defines the data, and returns each count's likelihood."""
    define_root, root = _choose_root(rng)
    steps = [_choose_step(rng) for _ in range(step_count)]
    forward = [root]
    for _, matrix in steps:
        forward.append(forward[-1] @ matrix)
    with pm.Model() as model:
        count = define_root()
        for index, (define, _) in enumerate(steps, 1):
            count = define(f"n{index}", count)
        # The data often lie in the prior's tail, which few prior draws reach.
        tail = 10 ** rng.uniform(-4, -0.3)
        backward = [observe_count(count, np.searchsorted(forward[-1].cumsum(), 1 - tail))]
    for _, matrix in reversed(steps):
        backward.insert(0, matrix @ backward[0])
    evidence, moments = root @ backward[0], {}
    marginals = [before * after / evidence for before, after in zip(forward, backward, strict=True)]
    for index, weights in enumerate(marginals):
        mean = weights @ COUNTS
        moments[f"n{index}"] = mean, np.sqrt(weights @ (COUNTS - mean) ** 2)

    def draw(rng, size):
        counts = [rng.choice(COUNTS, size, p=marginals[0])]
        for (_, matrix), after in zip(steps, backward[1:], strict=True):
            counts.append(draw_categories(rng, matrix[counts[-1]] * after))
        return {f"n{index}": values for index, values in enumerate(counts)}

    return Case(model, moments, np.log(evidence), draw), marginals[-1]


def generate_measured_chain(rng):
    def observe_count(count, value):
        y = rng.normal(value, sd := rng.uniform(0.7, 2), rng.integers(1, 5))
        pm.Normal("y", count, sd, observed=y)
        return stats.norm.pdf(y, COUNTS[:, None], sd).prod(axis=1)

    return _generate_chain(rng, rng.integers(1, 3), observe_count)[0]


def generate_thinned_chain(rng):
    """The last count is seen through a Binomial whose probability is unknown too."""
    alpha, beta, seen = rng.uniform(2, 8), rng.uniform(1, 4), []

    def observe_count(count, value):
        seen.append(rng.binomial(value, alpha / (alpha + beta)))
        pm.Binomial("y", count, pm.Beta("p", alpha, beta), observed=seen[0])
        return stats.betabinom.pmf(seen[0], COUNTS, alpha, beta)

    case, weights = _generate_chain(rng, 1, observe_count)
    given = stats.beta(alpha + seen[0], beta + np.maximum(COUNTS - seen[0], 0))
    mean = weights @ given.mean()
    moments = case.moments | {"p": (mean, np.sqrt(weights @ given.moment(2) - mean**2))}

    def draw(rng, size):
        counts = case.draw(rng, size)
        return counts | {"p": rng.beta(alpha + seen[0], beta + counts["n1"] - seen[0])}

    return Case(case.model, moments, case.log_evidence, draw)


GENERATORS = [generate_measured_chain, generate_thinned_chain]
