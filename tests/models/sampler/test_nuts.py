"""Models that are hard to start, that fail under way, or that meet PyTensor's float32."""

import subprocess
import sys

import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import bayesbook
from bayesbook.models.sampler import starting
from bayesbook.models.sampler.nuts import Sampler
from bayesbook.models.sampler.preconditioning import Preconditioner
from bayesbook.models.sampler.settings import Settings


@pytest.fixture(scope="module")
def cut_off():
    """A standard normal, less all of it below `least`."""
    with pm.Model() as model:
        mu = pm.Normal("mu", initval=-40)
        pm.Potential("floor", pt.switch(mu > pm.Data("least", -20.0), 0, -np.inf))
    return Sampler(model)


def test_a_valid_start_is_found_far_from_an_invalid_initial_point(cut_off):
    draws = cut_off.run(Settings(2000)).draws["mu"]
    assert [draws.mean(), draws.std()] == approx([0, 1], abs=0.08)  # 4 standard errors


def test_with_no_valid_start_the_term_is_named_and_nutpie_is_not_called(cut_off, monkeypatch):
    monkeypatch.delattr(nutpie, "sample")
    with pytest.raises(
        bayesbook.InputError, match="cannot start: the log density of floor is -inf"
    ):
        cut_off.run(Settings(), data={"least": np.array(np.inf)})


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda a: pm.Poisson("y", a**2 + 1, observed=[2, -1]), "the log density of y is -inf"),
        (lambda a: pm.Normal("y", a, -1 - a**2, observed=1), "the log density of y is -inf"),
        (lambda a: pm.Potential("p", pt.log(a - 3)), "the log density of p is nan"),
        (
            lambda a: pm.Potential("p", pt.sqrt(a - pt.minimum(a, 3))),
            "the gradient for a is not finite",
        ),
        (lambda a: pm.Flat("unused"), "the gradient for unused is zero"),
    ],
)
def test_only_the_variable_at_fault_is_named(write, words):
    with pm.Model() as model:
        pm.HalfNormal("sound")
        write(pm.Normal("a"))
    assert starting.fault(model, Preconditioner.of(model, None), {}) == words


@given(st.floats(-1e5, 1e5), st.integers(1, 30), st.integers(0, 2**32))
def test_each_chain_starts_inside_a_far_corner(edge, size, seed):
    def is_valid(z):
        return bool(np.all(np.sign(edge or 1) * (z - edge) > 0))

    start = starting.find_start(is_valid, size, tries=5)
    assert is_valid(starting.jittered(start, is_valid, seed))


def test_a_panic_becomes_an_ordinary_error(cut_off, monkeypatch):
    class Running:
        def wait(self):
            raise type("PanicException", (BaseException,), {})("no convergence")

    monkeypatch.setattr(nutpie, "sample", lambda *args, **options: Running())
    with pytest.raises(bayesbook.InputError, match=r"NUTS stopped \(no convergence\)"):
        cut_off.run(Settings())


ON_A_PLATEAU = """
import bayesbook, pymc as pm
from bayesbook.models.sampler import nuts, starting
from scipy import stats
nuts.PATIENCE = 10**6
with pm.Model() as model:
    edge = pm.Data("edge", 0.0)
    pm.Potential("plateau", -pm.math.maximum(pm.Flat("mu") ** 2, edge**2) / 2)
def attempt(value):
    edge.set_value(value)
    try:
        bayesbook.check(model, {"mu": stats.norm()})
    except bayesbook.InputError as error:
        print(error)
attempt(1e100)  # flat as far as the search goes
attempt(5.0)  # the chains start, and nutpie panics when warm-up leaves one on the plateau
starting.jittered = lambda start, is_valid, seed: 0 * start
attempt(5.0)  # one chain gives up while the others still try
"""


@pytest.mark.long
def test_python_ends_cleanly_after_a_refusal_a_panic_and_a_failed_chain():
    done = subprocess.run([sys.executable, "-c", ON_A_PLATEAU], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    refusal, *failures = done.stdout.splitlines()
    assert "the gradient for mu is zero" in refusal
    assert [line[:12] for line in failures] == ["NUTS stopped"] * 2


def test_float32_changes_no_draw_and_stays_set_for_the_users_code():
    def draws():
        result = bayesbook.compare("gaussian-gaussian", 3e7 + np.arange(5) / 7, sigma=1, draws=300)
        return result.draws.values["mu"]

    with pytensor.config.change_flags(floatX="float32"):
        single = draws()
        assert pytensor.config.floatX == "float32"
    assert np.array_equal(single, draws())


def test_a_users_float32_model_is_refused():
    with pytensor.config.change_flags(floatX="float32"), pm.Model() as model:
        pm.Normal("mu")
    with pytest.raises(bayesbook.InputError, match="mu was built in float32"):
        Sampler(model)
