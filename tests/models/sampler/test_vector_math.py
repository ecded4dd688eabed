import numba
import numpy as np
from pytest import approx

from bayesbook.models.sampler import vector_math

RNG = np.random.default_rng(0)
LAST_DIGITS = 4 * np.finfo(float).eps


def over(function, x):
    return numba.njit(lambda x: [function(each) for each in x])(x)


def test_exp_is_numpys_to_the_last_digits_over_its_whole_range():
    x = np.r_[RNG.uniform(-707, 709.78, 20_000), RNG.normal(size=20_000), 0, 1e-300, 709.78]
    ends = [-np.inf, -1e300, -708, 709.79, 1e300, np.inf, np.nan]

    found = np.array(over(vector_math.exp, np.r_[x, ends]))

    assert abs(found[: len(x)] / np.exp(x) - 1).max() < LAST_DIGITS
    expected = [0, 0, 0, np.inf, np.inf, np.inf, np.nan]
    assert found[len(x) :] == approx(expected, abs=1e-306, nan_ok=True)


def test_log1p_is_numpys_to_the_last_digits_from_0_to_1():
    x = np.r_[RNG.random(20_000), 10 ** RNG.uniform(-300, 0, 2000), 1]

    assert abs(over(vector_math.log1p, x) / np.log1p(x) - 1).max() < LAST_DIGITS
