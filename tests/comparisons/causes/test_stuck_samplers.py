"""A stuck sampler is told from a variational fit, whose sds are worked out here by hand."""

import numpy as np
import pytest
from scipy import stats

import bayesbook

SHAPE = (4, 1000)


def list_cause_texts(centres, sds, reference):
    draws = np.random.default_rng(0).normal(centres, sds, (*SHAPE, len(centres)))
    result = bayesbook.check({"x": draws}, {"x": reference})
    return " ".join(each["text"] for each in result.causes)


@pytest.mark.parametrize(
    "reference", [stats.norm([5, 3], 1), stats.multivariate_normal([5, 3], [[1, 0.5], [0.5, 1]])]
)
@pytest.mark.parametrize(("start", "sd"), [([0, 0], 1e-5), ([0, 0], 0.2), ([5, 3], 0.03)])
def test_a_stuck_sampler_is_not_called_a_variational_fit(reference, start, sd):
    text = list_cause_texts(start, sd, reference)
    assert "stuck near its start" in text
    assert "mean-field" not in text


@pytest.mark.parametrize(("size", "rho"), [(2, 0.8), (2, 0.9999), (12, -0.0908)])
def test_a_narrow_mean_field_fit_is_still_recognised(size, rho):
    covariance = np.full((size, size), rho) + (1 - rho) * np.eye(size)
    sds = np.diag(np.linalg.inv(covariance)) ** -0.5
    reference = stats.multivariate_normal(np.zeros(size), covariance)
    text = list_cause_texts(np.zeros(size), sds, reference)
    assert "mean-field" in text
    assert "stuck" not in text


@pytest.mark.parametrize("name", ["normal", "laplace", "ill-conditioned"])
@pytest.mark.parametrize("offset", [0, 1])
def test_draws_far_too_narrow_for_a_target_are_called_stuck(name, offset):
    sds = bayesbook.targets.get(name).draw(1000, seed=0).std(axis=0)
    draws = sds * np.random.default_rng(0).normal(offset, 0.01, (*SHAPE, len(sds)))
    (cause,) = bayesbook.check(draws, name).causes
    assert "stuck near its start" in cause["text"]


@pytest.mark.parametrize(("sd", "expected"), [(0.01, True), (0.7, False)])
def test_only_a_moderate_change_of_width_is_put_down_to_tempering(sd, expected):
    text = list_cause_texts([0], sd, stats.norm())
    assert ("stuck near its start" in text) == expected
    assert ("temper" in text) != expected
