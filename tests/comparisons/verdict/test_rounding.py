"""Rounding is read from the values, and neither counts against draws nor excuses them."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from bayesbook.comparisons.verdict.rounding import Rounding


def through_text(x, form):
    return np.char.mod(form, x).astype(float)


@settings(max_examples=150)
@example(power=7, offset=10_000, digits=7, single="after")
@given(
    power=st.integers(-12, 12),
    offset=st.sampled_from([0, 3, -100, 10_000]),
    digits=st.integers(6, 17),
    single=st.sampled_from(["never", "before", "after"]),
)
def test_the_inferred_error_bounds_the_real_one_closely(power, offset, digits, single):
    x = (offset + np.random.default_rng(0).normal(size=(2, 300))) * 10.0**power
    stored = through_text(x.astype("f4") if single == "before" else x, f"%.{digits}g")
    stored = stored.astype("f4").astype(float) if single == "after" else stored
    real, inferred = abs(stored - x), Rounding.of(stored).error(stored)
    assert (real <= 1.001 * inferred + 1e-14 * abs(x)).all()
    assert inferred.mean() <= 20 * real.mean() + 1e-13 * abs(x).mean()


STORED = {
    "decimals": (0, 0.05, lambda x: x.round(2)),
    "digits": (100, 0.06, lambda x: through_text(x, "%.5g")),
    "float32": (-3e5, 0.4, lambda x: x.astype("f4").astype(float)),
    "float32 as text": (3e5, 0.4, lambda x: through_text(x.astype("f4"), "%.10g")),
    "float16": (20, 0.15, lambda x: x.astype("f2").astype(float)),
    "a precision": (2, 0.1, lambda x: (x**-2).round(3) ** -0.5),
    "a logarithm": (50, 4, lambda x: np.exp(np.log(x).round(2))),
    "two chains of four": (0, 0.05, lambda x: np.vstack([x[:2].round(2), x[2:]])),
}


@pytest.mark.parametrize("name", STORED)
def test_rounded_draws_agree_and_their_stated_power_is_real(ar1, judged, name):
    mean, sd, store = STORED[name]
    z, exact = ar1(0, 0, (4, 10_000)), stats.norm(mean, sd)
    right = judged(store(mean + sd * z), exact)
    assert right.verdict == "agree"
    assert judged(store(mean + sd * (z + right.power["shift"])), exact).verdict == "disagree"


def test_atoms_are_not_excused_as_rounding(judged):
    rng = np.random.default_rng(0)
    draws = rng.choice(rng.normal(size=60), (4, 4000))
    assert Rounding.of(draws).error(draws).max() < 1e-14
    assert judged(draws).verdict == "disagree"


@pytest.mark.parametrize("store", [lambda x: x, lambda x: x.astype("f4"), lambda x: x.round(4)])
def test_discrete_values_may_be_close_and_rounded(judged, store):
    values, chances = np.array([0, 1 / 30, 1 / 3, 0.35]), [0.1, 0.4, 0.3, 0.2]
    exact, rng = stats.rv_discrete(values=(values, chances))(), np.random.default_rng(0)
    for p, verdict in ((chances, "agree"), ([0.1, 0.4, 0.2, 0.3], "disagree")):
        assert judged(store(rng.choice(values, (4, 2000), p=p)), exact).verdict == verdict


def test_a_missed_discrete_value_is_not_excused_as_rounding(judged):
    exact = stats.rv_discrete(values=([0, 0.25, 1], [0.3, 0.2, 0.5]))()
    draws = np.random.default_rng(0).integers(2, size=(4, 2000)).astype(float)
    assert judged(draws, exact).verdict == "disagree"
