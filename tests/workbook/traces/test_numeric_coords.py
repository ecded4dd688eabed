"""Coords that are numbers are labels, like those that are text."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

from bayesbook import InputError, check, exact

MEANS = [0, 1, 2]
SUCCESSES = np.array([45, 5, 25])


def build_dataset(values, labels, dim="depth"):
    return xr.Dataset({"theta": (("chain", "draw", dim), values)}, {dim: labels})


def draw_normals(means, seed=0):
    return np.random.default_rng(seed).normal(means, 1, (2, 1000, 3))


@pytest.mark.parametrize("labels", [[9, 5, 7], [2, 1, 0], ["z", "y", "x"]])
def test_array_parameters_follow_the_order_of_the_coords(labels):
    for reference in stats.norm(MEANS), {"theta": stats.norm(MEANS)}:
        assert check(build_dataset(draw_normals(MEANS), labels), reference).verdict == "agree"
        reversed_draws = build_dataset(draw_normals(MEANS[::-1]), labels)
        assert check(reversed_draws, reference).verdict == "disagree"


def test_generated_coords_are_positions():
    draws = build_dataset(draw_normals(MEANS), range(3), "theta_dim_0")
    assert check(draws.isel(theta_dim_0=[2, 0, 1]), stats.norm(MEANS)).verdict == "agree"


def test_reference_draws_keep_the_order_of_their_coords():
    reference = build_dataset(draw_normals(MEANS, seed=1), [9, 5, 7])
    assert check({"theta": draw_normals(MEANS)}, reference).verdict == "agree"
    assert check({"theta": draw_normals([1, 2, 0])}, reference).verdict == "disagree"


def test_whole_float_coords_match_integer_groups():
    table = {"depth": [8, 2, 4], "k": SUCCESSES, "n": [60] * 3}
    priors = {"theta": "Beta(1, 1)"}
    reference = exact("beta-bernoulli", table, y="k", trials="n", by="depth", priors=priors)
    theta = np.random.default_rng(0).beta(1 + SUCCESSES, 61 - SUCCESSES, (2, 1000, 3))
    assert check(build_dataset(theta, [8.0, 2.0, 4.0]), reference).verdict == "agree"
    assert check(build_dataset(theta, [2.0, 4.0, 8.0]), reference).verdict == "disagree"
    draws = build_dataset(theta, [8.0, 2.5, 4.0])
    with pytest.raises(InputError, match=r'"THEIRS": "theta\[2\]"'):
        check(draws, reference)
    assert check(draws, reference, rename={"theta[2.5]": "theta[2]"}).verdict == "agree"
