import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Rows
from bayesbook.comparisons.dropout.own_network import OwnPasses
from bayesbook.comparisons.dropout.resolution import is_rounding_noise
from bayesbook.comparisons.mc_dropout import Contest, Plan


def problem(centre=50, slope=10, n=600, shift=0):
    """A contest with noise sd 3, and right passes with an sd of 1."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=200), rng.normal(shift, size=n)
    train, test = (Rows.of(rng.normal(centre + slope * each, 3), x=each) for each in x)
    return Contest(train, test, Plan()), rng.normal(centre + slope * test.x, 1, (n, 40))


def test_the_score_is_the_mixtures_at_the_given_noise():
    contest, passes = problem()
    found, y = contest.run_own(OwnPasses(passes, 2.0)), contest.given_test.y
    density = stats.norm.pdf(y[:, None], passes, 2).mean(axis=1)
    assert found.log_density == approx(np.log(density), abs=1e-4)
    assert found.epistemic_sd == approx(passes.std(axis=1), rel=1e-4)
    assert contest.notes == []


def test_a_fitted_noise_is_what_the_passes_leave_unexplained():
    contest, passes = problem()
    # The standard error is 3 / √1200 = 0.09.
    assert contest.run_own(OwnPasses(passes)).aleatoric_sd[0] == approx(np.sqrt(9 - 1), abs=0.3)


@pytest.mark.parametrize(
    ("shape", "change", "message"),
    [
        ({}, lambda f: (f - 50) / 10, "look standardised"),
        ({"n": 4}, lambda f: (f - 50) / 10, "look standardised"),
        ({"centre": 0, "slope": 2}, lambda f: f / 3.6, "own units"),
        ({}, lambda f: f - 50, "own units"),
        ({}, np.log, "units|standardised"),
        ({}, lambda f: f * 1000, "own units"),
        ({}, lambda f: f * 1e200, "own units"),
        ({"centre": 0}, lambda f: f / 1000, "own units"),
        ({}, lambda f: f[:, [0] * 40], "dropout was off"),
        ({}, lambda f: np.random.default_rng(0).permuted(f, axis=0), "its own order"),
        ({"n": 19}, lambda f: f, "give it with `own_noise=`"),
    ],
)
def test_passes_that_cannot_be_right_are_refused(shape, change, message):
    contest, passes = problem(**shape)
    with pytest.raises(InputError, match=message):
        contest.run_own(OwnPasses(change(passes)))


@pytest.mark.parametrize("noise", [0, -1, np.nan, np.inf])
def test_the_noise_must_be_an_sd(noise):
    contest, passes = problem()
    with pytest.raises(InputError, match="positive sd"):
        contest.run_own(OwnPasses(passes, noise))


def test_the_outcome_among_the_passes_is_refused():
    contest, passes = problem()
    with pytest.raises(InputError, match="y itself"):
        contest.run_own(OwnPasses(np.c_[passes, contest.given_test.y]))


@pytest.mark.parametrize(
    ("shape", "change"),
    [
        ({"slope": 0}, lambda f: f),
        ({}, lambda f: 50 + 0.6 * (f - 50)),
        ({"shift": 9}, lambda f: f - 70),
    ],
    ids=["no signal", "underfitted", "wrong beyond the data"],
)
def test_a_poor_network_is_still_scored(shape, change):
    contest, passes = problem(**shape)
    found = contest.run_own(OwnPasses(change(passes)))
    assert found.mean == approx(change(passes).mean(axis=1), rel=1e-5)


def test_shuffled_rows_get_a_note():
    contest, passes = problem()
    contest.run_own(OwnPasses(passes[::-1]))
    assert "order of the test rows" in contest.notes[0]


def round_to_bfloat16(values):
    significands, exponents = np.frexp(values)
    return np.ldexp(np.ldexp(significands, 8).round(), exponents - 8)


def round_as_text(template):
    return np.vectorize(lambda value: float(template.format(value)))


# Each format, with the sd of a jitter that is rounding, and that of the least real spread.
FORMATS = {
    "float64": (lambda f: f, 2e-5, 1e-3),
    "float32": (np.float32, 2e-5, 1e-3),
    "float16": (np.float16, 0.01, 0.1),
    "bfloat16": (round_to_bfloat16, 0.05, 0.6),
    "rescaled float16": (
        lambda f: 49.3 + 9.7 * np.float16((f - 49.3) / 9.7).astype(float),
        1e-3,
        0.03,
    ),
    "rescaled bfloat16": (lambda f: 49.3 + 9.7 * round_to_bfloat16((f - 49.3) / 9.7), 0.01, 0.2),
    "two decimals": (round_as_text("{:.2f}"), 1e-4, 0.01),
    "three digits": (round_as_text("{:.3g}"), 1e-3, 0.1),
}


@pytest.mark.parametrize("name", FORMATS)
def test_rounding_noise_is_refused_and_a_small_spread_is_scored(name):
    convert, jitter_sd, spread_sd = FORMATS[name]
    contest, passes = problem()
    means = passes.mean(axis=1, keepdims=True)
    deviations = passes - means
    jittered = convert(means + jitter_sd * deviations).astype(float)
    assert np.ptp(jittered, axis=1).max() > 0
    with pytest.raises(InputError, match="within their rounding"):
        contest.run_own(OwnPasses(jittered))
    forecast = contest.run_own(OwnPasses(convert(means + spread_sd * deviations).astype(float)))
    assert forecast.epistemic_sd.mean() == approx(spread_sd, rel=0.1)  # rounding adds up to 4%


@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
@pytest.mark.parametrize(("offset", "spread_sd"), [(0, 1e-4), (100, 1e-3), (1e5, 0.05)])
def test_float32_noise_is_told_from_a_spread_in_any_units(offset, spread_sd, scale):
    rng = np.random.default_rng(0)
    means, deviations = rng.normal(offset, 1, (50, 1)), rng.normal(size=(50, 200))
    jittered = np.float32(scale * means * (1 + 3e-8 * deviations)).astype(float)
    assert is_rounding_noise(jittered, scale * offset, scale)
    spread = scale * (means + spread_sd * deviations)
    for passes in spread, np.float32(spread).astype(float):
        assert not is_rounding_noise(passes, scale * offset, scale)


@pytest.mark.parametrize("input_count", [2, 100])
def test_a_single_dropped_unit_is_not_rounding_noise(input_count):
    activations = np.resize(np.random.default_rng(0).normal(size=(input_count, 50)), (100, 50))
    masks = np.ones((50, 30))
    masks[7, 3] = 0
    assert not is_rounding_noise(activations @ masks, centre=0, scale=7)
