"""Small models, each written with one of PyMC's less common features."""

import warnings

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import ordered
from scipy import special, stats

from .conjugate_vector import regression
from .grids import grid, half_normal, normal
from .registry import Truth, moments, solves


def poisson_mixture():
    """Counts from two overlapping Poissons, with ordered log rates."""
    rng = np.random.default_rng(51)
    y = rng.poisson(rng.choice([2, 7], 120, p=[0.65, 0.35]))
    with pm.Model() as model:
        w = pm.Dirichlet("w", np.full(2, 2.0))
        log_rate = pm.Normal("log_rate", 1, 1, shape=2, transform=ordered, initval=[0.0, 2.0])
        pm.Mixture("y", w, pm.Poisson.dist(pm.math.exp(log_rate)), observed=y)
    return model


@solves(poisson_mixture, "mixture", "grid")
def _(y):
    values, counts = np.unique(y, return_counts=True)

    def terms(w, low, high):
        first, second = (stats.poisson.pmf(values[:, None], np.exp(x)) for x in (low, high))
        total = stats.beta.logpdf(w, 2, 2) + normal(low, 1) + normal(high, 1)
        total += counts @ np.log(w * first + (1 - w) * second)
        return np.where(low < high, total, -np.inf), {}

    limits = {"w[0]": (0, 1), "log_rate[0]": (-6, 2), "log_rate[1]": (1, 4)}
    return grid(terms, limits, nodes=100, support=["w[0]"])


def ordinal_regression():
    """Ratings on four levels at five doses, with ordered cutpoints."""
    rng = np.random.default_rng(52)
    doses = np.repeat(np.linspace(-1, 1, 5), 20)
    y = np.digitize(rng.logistic(1.2 * doses), [-1.2, 0.2, 1.5])
    with pm.Model() as model:
        slope = pm.Normal("slope", 0, 2)
        cuts = pm.Normal("cuts", [-1, 0, 1], 2, transform=ordered)
        pm.OrderedLogistic("y", slope * pm.Data("dose", doses), cuts, compute_p=False, observed=y)
    return model


@solves(ordinal_regression, "constraint", "grid")
def _(dose, y):
    levels, index = np.unique(dose, return_inverse=True)
    table = np.eye(5)[index].T @ np.eye(4)[y]

    def terms(slope, *cuts):
        cuts = np.array(cuts)
        below = special.expit(cuts - levels[:, None, None] * slope)
        chances = np.diff(below, axis=1, prepend=0, append=1).clip(0)
        prior = normal(slope, 0, 2) + normal(cuts.T, [-1, 0, 1], 2).sum(1)
        return prior + special.xlogy(table[..., None], chances).sum((0, 1)), {}

    limits = {"slope": (-2, 5), "cuts[0]": (-4, 1), "cuts[1]": (-2, 3), "cuts[2]": (-1, 5)}
    return grid(terms, limits, nodes=44)


def truncated_normal(mu, sigma, lower, upper):
    return stats.truncnorm((lower - mu) / sigma, (upper - mu) / sigma, mu, sigma)


def dependent_bound():
    """A part that is Uniform below an unknown whole, both measured with error."""
    y = np.random.default_rng(53).normal([5, 4.6], 1, (4, 2))
    with pm.Model() as model:
        whole = pm.Gamma("whole", 4, 1)
        part = pm.Uniform("part", 0, whole)
        pm.Normal("y", pt.stack([whole, part]), 1, observed=y)
    return model


@solves(dependent_bound, "constraint", "grid")
def _(y):
    mean = y[:, 1].mean()

    def terms(whole):
        mass = stats.norm.cdf(whole, mean, 0.5) - stats.norm.cdf(0, mean, 0.5)
        total = stats.gamma.logpdf(whole, 4) + normal(y[:, :1], whole).sum(0) + np.log(mass / whole)
        total += normal(y[:, 1], mean).sum() - normal(0, 0, 0.5)
        return total, {"part": truncated_normal(mean, 0.5, 0, whole).stats()}

    def conditional(p):
        return truncated_normal(mean, 0.5, 0, p["whole"]).logpdf(p["part"])

    return grid(terms, {"whole": (0.5, 15)}, nodes=100, conditional=conditional)


def potential_constraint():
    """Two means, with a Potential of −∞ wherever the treated one is not the greater."""
    y = np.random.default_rng(54).normal([0.3, 0.5], 1, (8, 2))
    with pm.Model() as model:
        control, treated = pm.Normal("control", 0, 1), pm.Normal("treated", 1, 1)
        pm.Potential("order", pm.math.switch(treated > control, 0, -np.inf))
        pm.Normal("y", pt.stack([control, treated]), 1, observed=y)
    return model


@solves(potential_constraint, "constraint", "grid")
def _(y):
    mean, sd = (1 + y[:, 1].sum()) / 9, 1 / 3

    def terms(control):
        total = (
            normal(control) + normal(y[:, :1], control).sum(0) + stats.norm.logsf(control, mean, sd)
        )
        total += normal(mean, 1) + normal(y[:, 1], mean).sum() - normal(0, 0, sd)
        return total, {"treated": truncated_normal(mean, sd, control, np.inf).stats()}

    def conditional(p):
        return truncated_normal(mean, sd, p["control"], np.inf).logpdf(p["treated"])

    return grid(terms, {"control": (-4, 4)}, nodes=100, conditional=conditional)


def custom_log_logistic():
    """Log-logistic durations, by a CustomDist that has only a log density."""
    y = np.exp(np.random.default_rng(55).logistic(np.log(12), 1 / 3, 35))

    def logp(value, scale, shape):
        z = shape * pt.log(value / scale)
        return pt.log(shape / value) + z - 2 * pt.softplus(z)

    with pm.Model() as model:
        scale, shape = pm.HalfNormal("scale", 30), pm.Gamma("shape", 2, 0.5)
        pm.CustomDist("y", scale, shape, logp=logp, observed=y)
    return model


@solves(custom_log_logistic, "likelihood", "grid")
def _(y):
    def terms(scale, shape):
        prior = half_normal(scale, 30) + stats.gamma.logpdf(shape, 2, scale=2)
        return prior + stats.fisk.logpdf(y[:, None], shape, scale=scale).sum(0), {}

    return grid(terms, {"scale": (0, 100), "shape": (0, 12)}, nodes=160)


def censored_survival():
    """Weibull lifetimes in a study that ends at time 10."""
    y = np.minimum(11 * np.random.default_rng(56).weibull(1.6, 50), 10)
    with pm.Model() as model:
        shape, scale = pm.Gamma("shape", 4, 2), pm.Gamma("scale", 4, 0.4)
        pm.Deterministic("median", scale * np.log(2) ** (1 / shape))
        pm.Censored("y", pm.Weibull.dist(shape, scale), lower=None, upper=10, observed=y)
    return model


@solves(censored_survival, "likelihood", "grid")
def _(y):
    def terms(shape, scale):
        life = stats.weibull_min(shape, scale=scale)
        total = life.logpdf(y[y < 10, None]).sum(0) + (y == 10).sum() * life.logsf(10)
        total += stats.gamma.logpdf(shape, 4, scale=0.5) + stats.gamma.logpdf(scale, 4, scale=2.5)
        return total, {"median": (life.median(), 0)}

    return grid(terms, {"shape": (0, 6), "scale": (2, 90)}, nodes=200)


def truncated_measurements():
    """Normal values that were recorded only above 1, which leaves a curved posterior."""
    values = np.random.default_rng(57).normal(1.2, 1.5, 80)
    with pm.Model() as model:
        mu, sigma = pm.Normal("mu", 0, 3), pm.HalfNormal("sigma", 2)
        pm.Truncated("y", pm.Normal.dist(mu, sigma), lower=1, observed=values[values > 1])
    return model


@solves(truncated_measurements, "likelihood", "grid")
def _(y):
    def terms(mu, sigma):
        total = normal(y[:, None], mu, sigma).sum(0) - y.size * stats.norm.logsf(1, mu, sigma)
        return total + normal(mu, 0, 3) + half_normal(sigma, 2), {}

    return grid(terms, {"mu": (-25, 6), "sigma": (0, 12)}, nodes=240)


MISSING = np.arange(40) % 7 == 3


def imputed_predictor():
    """A regression in which PyMC imputes six of the predictor's 40 values."""
    rng = np.random.default_rng(58)
    values = rng.normal(0.5, 1, 40)
    y = rng.normal(1 + 0.8 * values, 0.5)
    with pm.Model() as model, warnings.catch_warnings():
        warnings.simplefilter("ignore", pm.exceptions.ImputationWarning)
        x = pm.Normal("x", pm.Normal("centre", 0, 2), 1, observed=np.where(MISSING, np.nan, values))
        pm.Normal("y", pm.Normal("a", 0, 3) + pm.Normal("b", 0, 3) * x, 0.5, observed=y)
    return model


@solves(imputed_predictor, "likelihood", "grid")
def _(x_observed, y):
    x, seen, unseen = x_observed[:, None], y[~MISSING, None], y[MISSING, None]

    def imputed(centre, a, b):
        var = 1 / (1 + 4 * b**2)
        return var * (centre + 4 * b * (unseen - a)), var

    def terms(centre, a, b):
        total = normal(centre, 0, 2) + normal(a, 0, 3) + normal(b, 0, 3)
        total += (normal(x, centre) + normal(seen, a + b * x, 0.5)).sum(0)
        total += normal(unseen, a + b * centre, np.hypot(b, 0.5)).sum(0)
        means, var = imputed(centre, a, b)
        return total, {f"x_unobserved[{i}]": (mean, var) for i, mean in enumerate(means)}

    def conditional(p):
        means, var = imputed(p["centre"], p["a"], p["b"])
        return normal(p["x_unobserved"], means[:, 0], np.sqrt(var)).sum()

    return grid(terms, dict.fromkeys(["centre", "a", "b"], (-2, 3)), conditional=conditional)


def named_logistic_regression():
    """A logistic regression on age in years, with pm.Data, coords and Deterministics."""
    rng = np.random.default_rng(59)
    age, smokes = rng.uniform(30, 75, 70), rng.binomial(1, 0.4, 70)
    ill = rng.binomial(1, special.expit(-4 + 0.06 * age + smokes))
    with pm.Model(coords={"patient": range(70), "predictor": ["age", "smokes"]}) as model:
        x = pm.Data("x", np.column_stack([age, smokes]), dims=("patient", "predictor"))
        a, b = pm.Normal("a", 0, 5), pm.Normal("b", 0, 1, dims="predictor")
        pm.Deterministic("odds_ratio", pm.math.exp(b), dims="predictor")
        pm.Bernoulli(
            "y", logit_p=a + x @ b, observed=pm.Data("ill", ill, dims="patient"), dims="patient"
        )
    return model


@solves(named_logistic_regression, "likelihood", "grid")
def _(x, y, ill):
    def terms(a, *b):
        total = special.log_expit((2 * y[:, None] - 1) * (a + x @ b)).sum(0)
        given = {"odds_ratio[age]": (np.exp(b[0]), 0), "odds_ratio[smokes]": (np.exp(b[1]), 0)}
        return total + normal(a, 0, 5) + normal(b[0]) + normal(b[1]), given

    truth = grid(terms, {"a": (-20, 10), "b[0]": (-0.15, 0.35), "b[1]": (-4, 6)}, nodes=100)
    names = {"b[0]": "b[age]", "b[1]": "b[smokes]"}
    found = {names.get(label, label): answer for label, answer in truth.moments.items()}
    return Truth(found, truth.log_density, truth.details)


def root_moments(variance):
    """The moments of sigma, from the inverse-Gamma distribution of its square."""
    mean = np.sqrt(variance.kwds["scale"]) / special.poch(variance.args[0] - 0.5, 0.5)
    return moments("sigma", mean, np.sqrt(variance.mean() - mean**2))


def flat_regression():
    """A line through 15 points, with flat priors on the coefficients and on sigma."""
    rng = np.random.default_rng(60)
    design = np.column_stack([np.ones(15), rng.uniform(10, 20, 15)])
    y = rng.normal(design @ [30, -1.5], 2)
    with pm.Model() as model:
        mean = pm.Data("x", design) @ pm.Flat("beta", shape=2)
        pm.Normal("y", mean, pm.HalfFlat("sigma"), observed=y)
    return model


@solves(flat_regression, "flat prior", "closed form")
def _(x, y):
    found, variance, given = regression(x, y, 0, -1.5, 0, "beta")

    def log_density(p):
        return variance.logpdf(p["sigma"] ** 2) + np.log(2 * p["sigma"]) + given(p, p["sigma"] ** 2)

    return Truth(found | root_moments(variance), log_density)


def no_variance():
    """Three observations under Jeffreys's prior: mu is Student's t with 2 degrees of freedom."""
    y = np.random.default_rng(61).normal(4, 1, 3)
    with pm.Model() as model:
        sigma = pm.Deterministic("sigma", pm.math.exp(pm.Flat("log_sigma")))
        pm.Normal("y", pm.Flat("mu"), sigma, observed=y)
    return model


@solves(no_variance, "flat prior", "closed form")
def _(y):
    found, variance, given = regression(np.ones((3, 1)), y, 0, -0.5, 0, "mu")
    log_sigma = (np.log(variance.kwds["scale"]) + np.euler_gamma) / 2, np.pi / np.sqrt(24)

    def log_density(p):
        square = np.exp(2 * p["log_sigma"])
        return variance.logpdf(square) + np.log(2 * square) + given(p, square)

    return Truth(found | root_moments(variance) | moments("log_sigma", *log_sigma), log_density)
