"""The mode search's stopping rule and the audit, on densities whose modes are known."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

from bayesbook.analytic.solvers import any_target, importance, mode_census, mode_search, nested
from bayesbook.analytic.solvers.audit import Particles, run_tempering
from bayesbook.analytic.solvers.budget import Budget
from bayesbook.analytic.solvers.mode_census import ModeCensus

NEAR_STARTS = np.random.default_rng(0).normal(size=(8, 3))
WIDE_LANDMARKS = np.tile([-30.0, 30], (3, 20))
FAR_CENTRE = np.array([17.0, -23, 11])
NO_PARTICLES = Particles(np.zeros((0, 3)), np.zeros(0), -np.inf)


def compute_two_modes(u):
    """30% of the mass is far from the starts, and on no line through the nearer mode."""
    near = np.log(0.7) - np.logaddexp(u, -u).sum(axis=1) * 8 - 3 * special.betaln(4, 4) + np.log(8)
    return np.logaddexp(near, np.log(0.3) + stats.norm.logpdf(u, FAR_CENTRE, 0.7).sum(axis=1))


def compute_lattice(u, frequency):
    """A mode at each multiple of 2π / frequency, under a standard normal."""
    return (4 * np.cos(frequency * u) - u**2 / 2).sum(axis=1)


def test_tempering_estimates_total_mass_and_each_modes_share(build_target):
    particles = run_tempering(
        build_target(compute_two_modes, NEAR_STARTS, landmarks=WIDE_LANDMARKS)
    )
    assert particles.log_mass == approx(0, abs=1)
    assert 0.05 < (particles.points[:, 0] > 10).mean() < 0.7


def test_audit_finds_mode_that_starts_and_lines_miss(build_target, monkeypatch):
    target = build_target(compute_two_modes, NEAR_STARTS, landmarks=WIDE_LANDMARKS)
    posterior = importance.solve(target)
    assert posterior.log_evidence == approx(0, abs=0.01)
    mean, sd = posterior.marginals["u0"].moments
    assert mean == approx(0.3 * FAR_CENTRE[0], abs=5 * posterior.error * sd)
    monkeypatch.setattr(mode_search, "run_tempering", lambda target: NO_PARTICLES)
    assert importance.solve(target).log_evidence == approx(np.log(0.7), abs=0.01)


@pytest.mark.parametrize("repair_count", [0, 4])
def test_unreached_mass_is_covered_or_declined(build_target, monkeypatch, repair_count):
    target = build_target(compute_two_modes, NEAR_STARTS, landmarks=WIDE_LANDMARKS)
    particles = run_tempering(target)
    monkeypatch.setattr(mode_search, "run_tempering", lambda target: NO_PARTICLES)
    blind = replace(mode_search.Search.of(target), particles=particles)
    monkeypatch.setattr(importance.Search, "of", lambda target: blind)
    monkeypatch.setattr(importance, "MAX_REPAIR_COUNT", repair_count)
    posterior = importance.solve(target)
    if repair_count:
        assert posterior.log_evidence == approx(0, abs=0.01)
    else:
        assert "its audit found" in posterior.failure


def test_census_counts_each_mode_once(build_target):
    def compute_corners(u):
        return -((u**2 - 4) ** 2).sum(axis=1)

    target = build_target(compute_corners, NEAR_STARTS)
    census = ModeCensus.from_target(target, 8, NO_PARTICLES)
    corners = {tuple(np.sign(census.ends[index])) for index in census.mode_indices}
    assert len(set(census.mode_indices)) == len(corners) == 8
    assert not census.is_unfinished


def test_search_that_keeps_finding_modes_is_declined(build_target, monkeypatch):
    monkeypatch.setattr(mode_census, "MAX_CLIMB_COUNT", 256)
    target = build_target(lambda u: compute_lattice(u, 60), NEAR_STARTS)
    census = ModeCensus.from_target(target, 8, NO_PARTICLES)
    assert census.is_unfinished
    search = mode_search.Search(target, NO_PARTICLES, census, [0.0], [np.zeros(3)], [np.eye(3)])
    assert "still found new ones" in search.failure


def test_one_coordinate_with_too_many_modes_to_list_is_integrated(build_target):
    starts = np.random.default_rng(0).normal(size=(32, 1))
    posterior = any_target.by_quadrature(build_target(lambda u: compute_lattice(u, 400), starts))
    assert posterior.log_evidence == approx(np.log(special.i0(4) * np.sqrt(2 * np.pi)), abs=1e-6)
    assert posterior.marginals["u0"].std() == approx(1, abs=5 * posterior.error)


@pytest.mark.parametrize("far_share", [0.2, 1e-12])
def test_second_mode_of_one_group_among_many_is_not_missed(build_target, far_share):
    """Group 40 of 80 has a narrow second mode 20 sds out, which no start leads to."""
    log_shares = np.log([1 - far_share, far_share])
    centres, sds = np.array([0, 20]), np.array([1, 0.5])

    def compute_parts(u):
        return log_shares + stats.norm.logpdf(u[:, 40:41], centres, sds)

    def compute_logp(u):
        return special.logsumexp(compute_parts(u), 1) - (np.delete(u, 40, 1) ** 2).sum(axis=1) / 2

    def compute_gradient(u):
        gradient, shares = -u, special.softmax(compute_parts(u), axis=1)
        gradient[:, 40] = (shares * (centres - u[:, 40:41]) / sds**2).sum(axis=1)
        return gradient

    starts = np.random.default_rng(0).normal(size=(8, 80))
    target = build_target(compute_logp, starts, grad=compute_gradient, cost=5000)
    arguments = target, target.logarithmic, target.logarithmic, Budget()
    if far_share > 0.01:
        with pytest.raises(nested.SeveralModesError):
            nested.solve(*arguments)
    else:
        assert nested.solve(*arguments).marginals["u40"].std() == approx(1, abs=0.02)


def test_stalled_climb_with_vast_factor_does_not_hide_the_top(build_target):
    target = build_target(lambda u: -(u**2).sum(axis=1) / 2, NEAR_STARTS)
    ends, factors = np.array([[2.0, 0, 0], [0, 0, 0]]), [1e3 * np.eye(3), np.eye(3)]
    census = ModeCensus(target, None, ends, target.logp(ends), [0, 0], factors)
    assert min(mode_search._list_census_gaussians(census)).centre.tolist() == [0, 0, 0]
    assert min(mode_search._list_gaussians(ends, factors, target.logp(ends))).centre[0] == 2
