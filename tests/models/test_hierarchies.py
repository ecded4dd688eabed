"""The hierarchies' fast models against their textbook models, and NUTS on them."""

import numpy as np
import pymc as pm
import pytest
from pytest import approx
from scipy import special

import bayesbook
from bayesbook.api.inputs import pose
from bayesbook.comparisons import sampling
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import judge
from bayesbook.models import hierarchical_binomial, hierarchical_normal
from bayesbook.models.sampler.settings import Settings

RNG = np.random.default_rng(0)
TABLE = {"y": RNG.normal(size=7), "x": RNG.normal(3, 1, 7), "g": [*"aabbbcc"]}
EIGHT = [*"ABCDEFGH"]


def assert_same_joint_density(fast, textbook):
    """p(z) = p(u) |det du/dz|, where u are the textbook's unconstrained values."""
    outputs = fast.replace_rvs_by_values([fast[rv.name] for rv in textbook.free_RVs])
    ours = pm.compile(fast.value_vars, [fast.logp(), *outputs], mode="FAST_COMPILE")
    theirs = pm.compile(textbook.value_vars, textbook.logp(), mode="FAST_COMPILE")
    shapes = [value.type.shape for value in fast.value_vars]
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])

    def evaluate(z):
        logp, *values = ours(*map(np.reshape, np.split(z, ends[:-1]), shapes, strict=True))
        maps = {"log": np.log, "logodds": special.logit, None: np.asarray}
        kinds = [getattr(textbook.rvs_to_transforms[rv], "name", None) for rv in textbook.free_RVs]
        return logp, [maps[kind](value) for kind, value in zip(kinds, values, strict=True)]

    logp, u = evaluate(z := RNG.normal(0, 0.5, ends[-1]))
    steps = 1e-5 * np.eye(len(z))
    slopes = [np.hstack(evaluate(z + h)[1]) - np.hstack(evaluate(z - h)[1]) for h in steps]
    assert logp == approx(theirs(*u) + np.linalg.slogdet(np.array(slopes) / 2e-5)[1], abs=1e-5)


def test_the_examples_fast_models_have_the_textbook_density_constants_included():
    normal, binomial = pose("hierarchical-normal"), pose("hierarchical-binomial")
    textbook = hierarchical_normal.textbook(normal.rows.group, normal.rows.y, normal.rows.se)
    assert_same_joint_density(sampling.build(normal.problem), textbook)
    rows = binomial.rows
    textbook = hierarchical_binomial.textbook(rows.group, rows.y, rows.trials)
    assert_same_joint_density(sampling.build(binomial.problem), textbook)


@pytest.mark.parametrize(
    "priors",
    [{}, {"mu": "Cauchy(0, 1)", "weights": "HalfNormal(2)"}, {"weights": "ConjugateNormal(0, 2)"}],
)
def test_with_predictors_and_other_priors_the_fast_model_has_the_plain_ones_density(priors):
    posed = pose("hierarchical-normal", TABLE, y="y", by="g", priors=priors)
    plain = sampling.build_plain(posed.problem, posed.rows)
    assert_same_joint_density(sampling.build(posed.problem), plain)


@pytest.mark.parametrize(
    "se",
    [[1e-3] * 8, [300] * 8, [1e-3, 10, 0.1, 11, 900, 1, 10, 18]],
    ids=["strong", "weak", "mixed"],
)
def test_nuts_agrees_on_normal_groups(se):
    data = {"y": [28, 8, -3, 7, -1, 1, 18, 12], "se": se, "g": EIGHT}
    inputs = {"se": "se", "priors": {"mu": "Normal(0, 500)", "tau": "HalfCauchy(5)"}}
    result = bayesbook.compare("hierarchical-normal", data, y="y", by="g", draws=1000, **inputs)
    assert result.verdict == "agree", result.reason


@pytest.mark.parametrize(
    ("y", "n", "kappa"),
    [
        ([0, 1, 0, 0, 1, 0, 1, 0], [1, 2, 1, 1, 1, 3, 2, 1], "LogNormal(3, 2)"),
        ([1e5, 2e5, 3e5, 1, 0, 4, 2e5, 9], [1e6, 1e6, 1e6, 3, 2, 9, 1e6, 50], "LogNormal(3, 2)"),
        ([0, 0, 0, 0, 0, 0, 0, 7], [900] * 8, "LogNormal(0, 1)"),
    ],
    ids=["weak", "mixed", "rates that underflow"],
)
def test_nuts_agrees_on_binomial_groups(y, n, kappa):
    inputs = {"y": "y", "trials": "n", "by": "g", "priors": {"mu": "Beta(1, 1)", "kappa": kappa}}
    data = {"y": y, "n": n, "g": EIGHT}
    result = bayesbook.compare("hierarchical-binomial", data, draws=1000, **inputs)
    assert result.verdict == "agree", result.reason


def test_among_many_groups_the_verdict_still_sees_a_lost_dependence():
    data = {"y": RNG.normal(size=230), "se": np.ones(230), "g": np.arange(230)}
    exact = bayesbook.exact("hierarchical-normal", data, y="y", se="se", by="g").posterior
    drawn = {k: x.reshape(4, -1) for k, x in exact.draw(np.random.default_rng(1), 2000).items()}
    shuffled = judge(Draws(drawn | {"tau": drawn["tau"][::-1]}), exact)
    assert shuffled.verdict == "disagree"
    assert {each.kind for each in shuffled.findings if each.alarm} <= {"pair", "residual"}


def test_the_default_draws_fit_the_largest_hierarchy():
    assert [Settings().fitted(n).draws for n in (100, 1003, 20_103)] == [10_000, 5200, 1500]
    with pytest.raises(bayesbook.InputError, match="lower `draws=`"):
        Settings(draws=9000).fitted(1003)
