"""Graphs that differ get different keys, and one that is not known in full gets none."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.scalar as ps
import pytensor.sparse
import pytensor.tensor as pt
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis.extra import numpy as arrays
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import wrap_py
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.extra_ops import CumOp

from bayesbook.analytic.priors import families
from bayesbook.analytic.priors.base import Prior
from bayesbook.api.inputs import pose
from bayesbook.comparisons import sampling
from bayesbook.models.sampler import cache
from bayesbook.models.sampler.fingerprint import fingerprint
from bayesbook.models.sampler.nuts import Sampler

X = pt.dscalar()
SPARSE = scipy.sparse.csr_matrix([[2.0]])


def key(write):
    with pm.Model() as model:
        inputs = [pm.Data("a", 1.0), pm.Data("b", 2.0)]
        write(*inputs)
    return fingerprint([model.logp()], model.value_vars + inputs)


def test_the_key_follows_the_graph_and_not_the_names():
    far = np.zeros(5000)
    models = [
        lambda a, b: pm.Normal("x", a, b),
        lambda a, b: pm.Normal("x", b, a),
        lambda a, b: pm.Laplace("x", a, b),
        lambda a, b: pm.Normal("x", a + 1e-12, b),
        lambda a, b: pm.Normal("x", a, b, default_transform=pm.distributions.transforms.log),
        lambda a, b: pm.Normal("y", pm.Flat("x"), b, observed=far),
        lambda a, b: pm.Normal("y", pm.Flat("x"), b, observed=far + (np.arange(5000) == 2500)),
        lambda a, b: pm.Normal("x", OpFromGraph([X], [X * 2])(a), b),
        lambda a, b: pm.Normal("x", OpFromGraph([X], [X * 3])(a), b),
    ]
    keys = [key(write) for write in models]
    assert len(set(keys) - {None}) == len(models)
    assert key(lambda a, b: pm.Normal("renamed", a, b)) == keys[0]


@given(
    arrays.arrays(float, arrays.array_shapes(max_side=30, max_dims=2), elements={"max_value": 9})
)
def test_an_array_counts_by_every_bit_its_shape_and_its_dtype(values):
    nudged = values.copy()
    nudged.view("uint64").flat[values.size // 2] ^= 1
    variants = [values, nudged, values[None], values.view("int64")]
    assert len({fingerprint([], [], each) for each in variants} - {None}) == 4
    assert fingerprint([], [], np.asfortranarray(values)) == fingerprint([], [], values)


def test_state_outside_props_counts():
    plain, marked = CumOp(0), CumOp(0)
    marked.extra = 1
    keys = {fingerprint([op(X[None])], [X]) for op in (plain, marked, CumOp(0))}
    assert len(keys - {None}) == 2


def test_a_setting_that_changes_the_code_changes_the_key():
    graph = [pt.exp(X)]
    usual = fingerprint(graph, [X])
    with pytensor.config.change_flags(optdb__position_cutoff=1.0):
        assert fingerprint(graph, [X]) not in (usual, None)


class OwnSum(CumOp):
    pass


def impostor(x):
    return type("CumOp", (CumOp,), {"__module__": CumOp.__module__})(0)(x[None])


OPAQUE = {
    "Python inside": wrap_py([pt.dscalar], [pt.dscalar])(lambda a: 2 * a),
    "a sparse constant": lambda x: x * pytensor.sparse.as_sparse_variable(SPARSE).toarray(),
    "sparse shared data": lambda x: x * pytensor.shared(SPARSE).toarray(),
    "a custom gradient": OpFromGraph([X], [X * 2], pullback=lambda i, o, g: [3 * g[0]]),
    "a subclass": lambda x: OwnSum(0)(x[None]),
    "a subclass under the library's name": impostor,
    "a loop": lambda x: pytensor.scan(lambda a: 2 * a, x[None], return_updates=False),
}


@pytest.mark.parametrize("kind", OPAQUE)
def test_a_graph_that_is_not_known_in_full_has_no_key(kind):
    assert fingerprint([OPAQUE[kind](X)], [X]) is None


def test_scalar_operations_with_other_inner_graphs_never_share_a_key():
    inner = ps.float64()
    ops = [Elemwise(ps.Composite([inner], [inner * k])) for k in (1.0, 1.0 + 1e-15)]
    first, second = (fingerprint([op(X)], [X]) for op in ops)
    assert first is None or first != second


@pytest.mark.parametrize("value", [np.array([{}]), np.ma.array([1.0]), object(), len, {1}])
def test_other_kinds_of_value_have_no_key(value):
    assert fingerprint([], [], value) is None


PRIORS = """Normal(0,1) StudentT(3,0,1) Cauchy(0,1) Laplace(0,1) Logistic(0,1) Gumbel(0,1)
SkewNormal(mu=0,sigma=1,alpha=2) HalfNormal(1) HalfStudentT(3,1) HalfCauchy(1) LogNormal(0,1)
Exponential(1) Gamma(2,1) InverseGamma(3,1) Weibull(2,1) Pareto(3,1) Beta(2,2) LogitNormal(0,1)
Kumaraswamy(2,2) Uniform(0,3) Triangular(lower=0,c=1,upper=3) TruncatedNormal(0,1,lower=-1,upper=3)
Flat() HalfFlat() ConjugateNormal(0,1) Truncated(Cauchy(0,1),lower=1)
Mixture([0.5,0.5],[Normal(0,1),Gamma(2,1)])""".split()  # noqa: SIM905


def test_every_prior_family_has_a_key_of_its_own_that_new_data_keep(monkeypatch):
    monkeypatch.setattr(cache, "compiled", lambda sources: [each.key for each in sources])

    def stored_under(prior, y):
        problem = pose("linear-regression", x=[1, 2, 4, 5], y=y, priors={"weights": prior}).problem
        sampler = Sampler(sampling.build(problem), sampling.best_guess(problem))
        return tuple(sampler.compiled.functions)

    keys = [stored_under(prior, [1, 3, 4, 7]) for prior in PRIORS]
    assert len(set(keys)) == len(PRIORS)
    # Normal and Laplace priors differ in the prior's kernel alone.
    assert [a != b for a, b in zip(keys[0], keys[3], strict=True)] == [False, True, False, False]
    assert keys[::4] == [stored_under(prior, [2, 3, 7, 8]) for prior in PRIORS[::4]]
    every = {k for k, v in vars(families).items() if Prior in getattr(v, "__bases__", ())}
    assert every <= {prior.partition("(")[0] for prior in PRIORS}
