"""The private copy of a model has the density of the original, and leaves the original alone."""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytest
from pymc.model.transform import freeze_model
from pytest import approx
from scipy import stats

import bayesbook
from bayesbook import InputError
from bayesbook.comparisons.any_model.loading import load
from bayesbook.comparisons.any_model.model_copy import copy_model
from bayesbook.comparisons.any_model.structure import Structure
from bayesbook.models.sampler.compiling import UNCOMPILED

OUTCOMES = np.array([1.4, 0.2, 0.9])


def compute_log_density(model, point):
    function = pytensor.function(
        model.value_vars, model.logp(), mode=UNCOMPILED, on_unused_input="ignore"
    )
    return function(*point)


def assert_same_density(model, copy):
    rng = np.random.default_rng(0)
    shapes = [x.shape for x in Structure(copy).initial]
    point = [np.asarray(rng.normal(size=shape)) for shape in shapes]
    expected = compute_log_density(model, point)
    assert np.isfinite(expected)
    assert compute_log_density(copy, point) == approx(expected, rel=1e-12)


def test_copy_keeps_data_order_and_initial_values():
    with pm.Model() as model:
        a = pm.Normal("a", initval=2)
        pm.Normal("unused")
        b = pm.HalfNormal("b", initval=pm.Data("start", 2.0) + 1)
        pm.Normal("y", a, b, observed=pm.Data("seen", [1.0, 2]))
    copy = copy_model(model)
    pm.set_data({"seen": [10.0, 20]}, model)
    assert copy["seen"].get_value().tolist() == [1, 2]
    assert [each.name for each in copy.value_vars] == ["a", "unused", "b_log__"]
    assert np.isclose(copy.rvs_to_initial_values[copy["b"]], 3)
    assert model.rvs_to_initial_values[a] == 2


@pytest.mark.filterwarnings("ignore:Data in y contains missing values")
def test_copy_has_same_density_with_imputation_mixture_and_potential():
    with pm.Model() as model:
        scale = pm.Mixture("scale", [0.3, 0.7], [pm.HalfNormal.dist(), pm.Exponential.dist(2)])
        walk = pm.GaussianRandomWalk("walk", sigma=scale, init_dist=pm.Normal.dist(), steps=2)
        pm.Potential("penalty", pm.Deterministic("square", -(walk.sum() ** 2)))
        pm.Normal("y", pm.Deterministic("alias", walk), observed=[1.0, np.nan, 2])
    assert_same_density(model, copy_model(model))


def test_copy_of_frozen_model_has_same_density():
    with pm.Model(coords={"row": range(3)}) as model:
        pm.Normal("y", pm.Gamma("rate", 2, 1, dims="row"), observed=pm.Data("seen", OUTCOMES))
    assert_same_density(model, load(freeze_model(model)).model)


def test_sub_model_includes_outer_variables_only_if_it_depends_on_them():
    with pm.Model() as outer:
        x, scale = pm.Data("x", OUTCOMES), pm.HalfNormal("scale")
        with pm.Model("separate") as separate:
            pm.Normal("y", pm.Normal("slope") * x, observed=OUTCOMES)
        with pm.Model("dependent") as dependent:
            pm.Normal("y", pm.Normal("level"), scale, observed=OUTCOMES)
    assert [rv.name for rv in copy_model(separate).free_RVs] == ["separate::slope"]
    assert_same_density(separate, copy_model(separate))
    assert_same_density(outer, copy_model(dependent))


def test_copy_of_dims_model_has_same_density():
    with pm.Model(coords={"a": range(3), "b": range(2)}) as model:
        data = pmd.Data("data", np.arange(6.0).reshape(3, 2), dims=("a", "b"))
        scale = pmd.HalfNormal("scale", 1)
        effect = pmd.ZeroSumNormal("effect", sigma=scale, core_dims=("a",))
        shares = pmd.Dirichlet("shares", pmd.as_xtensor(np.ones(3), dims=("a",)), core_dims=("a",))
        cell = pmd.Normal("cell", data, scale, dims=("b", "a"))
        offset = pmd.Uniform("offset", -1, 3) + pmd.TruncatedNormal("floor", 0, 1, lower=-2)
        latent = pmd.Normal.dist(pmd.Deterministic("mean", cell + effect + shares + offset), 2)
        pmd.Censored("y", latent, lower=0, upper=None, observed=data)
    copy = copy_model(model)
    assert [rv.name for rv in copy.free_RVs] == [rv.name for rv in model.free_RVs]
    assert copy.named_vars_to_dims["cell"] == ("b", "a")
    assert_same_density(model, copy)


def test_transposed_vector_variable_keeps_its_name_and_dims():
    with pm.Model(coords={"a": range(3), "b": range(2)}) as model:
        pmd.ZeroSumNormal("effect", core_dims=("a",), dims=("a", "b"))
    structure = Structure(copy_model(model))
    assert [*structure.variables[-1].coords] == ["a", "b"]
    assert structure.variables[-1].name == "effect"
    assert structure.size == 4


def test_compare_samples_dims_model_and_leaves_its_generators_alone():
    with pm.Model(coords={"row": range(3)}) as model:
        rate = pmd.Gamma("rate", 3, 2)
        counts = pmd.as_xtensor(np.array([4, 1, 2]), dims=("row",))
        pmd.Poisson("counts", rate, observed=counts, dims=("row",))
    state = rate.owner.inputs[0].get_value().bit_generator.state
    result = bayesbook.compare(model, draws=1000)
    assert result.verdict == "agree"
    assert result.exact["rate"].mean() == approx(stats.gamma(10, scale=1 / 5).mean(), abs=1e-3)
    assert result.to_dict()["priors"] == {"rate": "Gamma"}
    assert rate.owner.inputs[0].get_value().bit_generator.state == state


def test_angle_is_accepted_beside_initial_values():
    with pm.Model() as model:
        pm.VonMises("heading", np.pi, pm.Gamma("concentration", 2, 1, initval=4.0))
    structure = Structure(copy_model(model))
    assert [each.circular for each in structure.variables] == [False, True]
    assert np.concatenate(structure.initial, axis=None) == approx([np.log(4), 0])


def test_oversized_model_is_refused_before_any_array_is_allocated():
    with pm.Model() as model:
        pm.Normal("weights", shape=(10**6, pm.Data("width", 10**6)))
    with pytest.raises(InputError, match=r"at most 100,000 unknowns.* 1,000,000,000,000"):
        bayesbook.exact(model)
