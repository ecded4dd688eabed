"""Angles get the same verdict on any interval."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayesbook import check, exact

MODES, KAPPA = np.array([-3.0, 0.2]), 6


def draw_angles(modes=MODES, kappa=KAPPA):
    """Return draws on [-pi, pi], on [0, 2 pi), and with whole turns added."""
    rng = np.random.default_rng(0)
    angles = rng.vonmises(modes, kappa, (2, 1000, *np.shape(modes)))
    return angles, angles % (2 * np.pi), angles + 2 * np.pi * rng.integers(-3, 4, angles.shape)


@pytest.fixture(scope="module", params=["model", "scipy"])
def reference(request):
    if request.param == "scipy":
        return {"phi": stats.vonmises(KAPPA, loc=MODES)}
    with pm.Model() as model:
        pm.VonMises("phi", MODES, KAPPA)
    return exact(model)


def test_right_angles_agree_on_any_interval(reference):
    for angles in draw_angles():
        for stored in angles, angles.astype("f4"), angles.round(3):
            result = check({"phi": stored}, reference)
            assert result.verdict == "agree", result.reason


def test_wrong_angles_disagree_on_any_interval(reference):
    in_degrees = np.degrees(draw_angles()[0])
    for angles in *draw_angles(MODES + 0.1), *draw_angles(kappa=4), in_degrees:
        assert check({"phi": angles}, reference).verdict == "disagree"


def test_wrapped_cauchy_is_circular():
    angles = np.angle(np.exp(1j * np.random.default_rng(0).standard_cauchy(2000) * np.log(2)))
    assert check(angles, stats.wrapcauchy(0.5)).verdict == "agree"
    assert check(angles, stats.wrapcauchy(0.3)).verdict == "disagree"


def test_other_distributions_are_not_wrapped():
    signed, positive, _ = draw_angles(0.0, kappa=0)
    uniform = stats.uniform(-np.pi, 2 * np.pi)
    assert check(signed, uniform).verdict == "agree"
    assert check(positive, uniform).verdict == "inconclusive"


@pytest.mark.parametrize("kappa", [0.1, 6, 5000])
def test_von_mises_statistics_match_a_grid(kappa):
    offsets = np.linspace(-np.pi, np.pi, 200_001)
    weights = np.exp(kappa * (np.cos(offsets) - 1))
    result = check(draw_angles(3.0, kappa)[0], stats.vonmises(kappa, loc=3))
    statistics = result.to_dict()["parameters"]["x"]["exact"]
    upper = np.interp(0.975, weights.cumsum() / weights.sum(), offsets)
    assert result.verdict == "agree"
    assert statistics["mean"] == pytest.approx(3)
    assert statistics["sd"] == pytest.approx(
        np.average(offsets**2, weights=weights) ** 0.5, rel=1e-4
    )
    assert statistics["upper"] == pytest.approx(3 + upper, abs=1e-4)


def test_infinite_angle_is_reported():
    angles = draw_angles(0.0)[1]
    angles[0, 0] = np.inf
    assert check(angles, stats.vonmises(KAPPA)).verdict == "inconclusive"


@pytest.mark.parametrize(("lower", "other_lower"), [(-np.pi, 0), (0, -np.pi)])
def test_unmarked_angles_on_the_other_interval_are_inconclusive(lower, other_lower):
    rng = np.random.default_rng(0)
    period = stats.beta(2, 3, lower, 2 * np.pi)
    first, second = period.rvs((2, 2, 1000), random_state=rng)

    def wrap_draws(angles):
        return {"a": other_lower + (angles - other_lower) % (2 * np.pi)}

    for reference in {"a": period}, {"a": first}:
        assert check({"a": second}, reference).verdict == "agree"
        result = check(wrap_draws(second), reference)
        assert (result.verdict, "on the circle" in result.reason) == ("inconclusive", True)
        assert check(wrap_draws(second + 0.5), reference).verdict == "disagree"
