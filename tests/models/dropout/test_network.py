from dataclasses import replace
from itertools import pairwise

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from arviz_base import from_dict
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import stats

from bayesbook.models.dropout import full_bayes, kernel, training, tuning
from bayesbook.models.dropout.network import Network, Settings

UNCOMPILED = pytensor.compile.Mode(linker="py", optimizer=None)


def random_layers(widths, rng):
    return tuple(rng.normal(size=(b, a + 1)).astype("f4") for a, b in pairwise(widths))


def plain_pass(layers, x, multipliers, relu=lambda units: np.maximum(units, 0)):
    """The textbook forward pass, on x (n, d)."""
    for depth, (layer, multiplier) in enumerate(zip(layers, multipliers, strict=True)):
        x = ((relu(x) if depth else x) * multiplier) @ layer[:, :-1].T + layer[:, -1]
    return x[:, 0]


def split_units(rows, widths):
    """From the kernel's stacked rows to one piece a layer, without the bias's row."""
    return [piece[:-1] for piece in np.split(rows, np.cumsum(np.add(widths[:-1], 1)))[:-1]]


class Batch:
    """One batch with fixed masks, and PyTensor's gradient of its loss."""

    def __init__(self, hidden):
        rng = np.random.default_rng(1)
        self.widths = np.array([3, *hidden, 1])
        self.rates = Settings(hidden, rate=0.25, input_rate=0.125).rates
        layers = random_layers(self.widths, rng)
        self.theta = np.concatenate(layers, axis=None)
        self.x, self.y = rng.normal(size=(9, 3)).astype("f4"), rng.normal(size=9).astype("f4")
        self.units = np.ones((sum(self.widths[:-1] + 1) + 1, 9), "f4")
        self.uniforms = rng.integers(2**16, size=self.units.shape, dtype="u2")

        theta, at, pieces = pt.dvector(), 0, []
        for layer in layers:
            pieces.append(theta[at : at + layer.size].reshape(layer.shape))
            at += layer.size
        random = zip(split_units(self.uniforms, self.widths), self.rates, strict=True)
        masks = [(rate <= uniforms.T / 2**16) / (1 - rate) for uniforms, rate in random]
        f = plain_pass(pieces, pt.constant(self.x), masks, lambda units: pt.maximum(units, 0))
        slope = pt.grad(((f - self.y) ** 2).mean() / 2, theta)
        self.slope = pytensor.function([theta], slope, mode=UNCOMPILED)


@pytest.mark.parametrize("hidden", [(7,), (6, 5), (4, 1, 3)])
def test_gradient_matches_pytensor(hidden):
    b = Batch(hidden)

    def ours(uniforms):
        b.units[:3], out = b.x.T, np.empty_like(b.theta)
        kernel.gradient(b.theta, b.widths, b.rates, b.y, uniforms, b.units, b.units.copy(), out)
        return out

    assert_allclose(ours(b.uniforms), b.slope(b.theta), rtol=1e-4, atol=1e-4)  # float32
    assert not np.allclose(ours(~b.uniforms), b.slope(b.theta), atol=0.01)


def test_steps_match_textbook_adam_with_weight_decay():
    b, steps, decay = Batch((6,)), 5, 0.05
    theta, m, v = b.theta.astype(float), 0, 0
    for t in range(1, steps + 1):
        g = b.slope(theta) + 2 * decay * theta
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
        rate = 0.03 * np.cos(np.pi / 2 * (t - 1) / steps) ** 2
        theta = theta - rate * m / (1 - 0.9**t) / np.sqrt(v / (1 - 0.999**t))

    state = np.array([b.theta, 0 * b.theta, 0 * b.theta])
    batches, uniforms = np.tile(np.arange(9), (steps, 1)), np.tile(b.uniforms, (steps, 1, 1))
    decays, sizes = np.full_like(b.theta, decay), training._step_sizes(steps)
    kernel.adam_steps(state, b.widths, b.rates, decays, b.x, b.y, batches, uniforms, sizes, b.units)
    assert_allclose(state[0], theta, atol=1e-5)


def test_weight_decay_is_the_expected_log_prior_of_a_pass():
    settings = Settings((4,), rate=0.3, input_rate=0.1, length_scale=2, noise=0.5)
    network = Network(random_layers([3, 4, 1], np.random.default_rng(0)), settings)
    masks = split_units(network.masks(100_000).T, [3, 4, 1])
    cost = 0
    for layer, dropped, rate in zip(network.layers, masks, settings.rates, strict=True):
        drawn = layer[:, :-1, None] * ~dropped / (1 - rate)
        prior = stats.norm(0, 1 / 2)
        cost += (prior.logpdf(0) - prior.logpdf(drawn)).mean(axis=2).sum()
        cost += (prior.logpdf(0) - prior.logpdf(layer[:, -1])).sum()
    penalty = training.penalties(settings, 3, n=20) @ np.concatenate(network.layers, axis=None) ** 2
    assert penalty * 20 / 0.5**2 == approx(cost, rel=0.005)  # 10⁵ masks err by about 0.1%


@given(
    widths=st.lists(st.integers(1, 9), min_size=2, max_size=4),
    rate=st.sampled_from([0, 0.02, 0.5]),
    input_rate=st.sampled_from([0, 0.3]),
    rows=st.sampled_from([1, 5, 513]),
)
def test_shared_passes_equal_plain_passes(widths, rate, input_rate, rows):
    rng, settings = np.random.default_rng(0), Settings(tuple(widths[1:]), rate, input_rate)
    network = Network(random_layers([*widths, 1], rng), settings)
    x = rng.normal(size=(rows, widths[0]))
    for dropped, found in zip(network.masks(12), network.sample(x, 12).T, strict=True):
        masks = zip(split_units(dropped, [*widths, 1]), settings.rates, strict=True)
        expected = plain_pass(network.layers, x, [~mask / (1 - p) for mask, p in masks])
        assert_allclose(found, expected, atol=1e-3)  # float32, on values up to a thousand


def test_passes_have_the_closed_form_mean_and_variance():
    rng = np.random.default_rng(0)
    network = Network(random_layers([2, 20, 1], rng), Settings((20,), rate=0.2))
    x, readout = rng.normal(size=(5, 2)), network.layers[-1][0]
    shares, passes = network.features(x) * readout[:-1], network.sample(x, 40_000)
    sd = np.sqrt(0.2 / 0.8 * (shares**2).sum(axis=1))
    assert np.all(abs(passes.mean(axis=1) - shares.sum(axis=1) - readout[-1]) < 4 * sd / 200)
    assert_allclose(passes.std(axis=1), sd, rtol=0.02)  # about 5 standard errors


@pytest.mark.parametrize("n", [5, 12, 100])
def test_each_epoch_visits_each_row_once(n):
    batches = training._batches(n, (3, 4), np.random.default_rng(0))
    epochs = np.concatenate([next(batches) for _ in range(n)], axis=None).reshape(12, n)
    assert_array_equal(np.sort(epochs), np.tile(np.arange(n), (12, 1)))
    assert len(np.unique(epochs, axis=0)) > 1


def test_training_is_seeded():
    x = np.linspace(-1, 1, 30)[:, None]
    first, again, other = (training.train(x, x[:, 0], Settings(), 50, seed) for seed in (1, 1, 2))
    assert_array_equal(first.layers[0], again.layers[0])
    assert not np.allclose(first.layers[0], other.layers[0])


@pytest.mark.parametrize("noise", [0.05, 0.5])
def test_validation_finds_the_curve_and_its_noise(noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (400, 1))
    y = np.sin(2 * x[:, 0]) + noise * rng.normal(size=400)
    grid = {**tuning.GRID, "hidden": [(30,)]}
    network, trial = tuning.fit(x, y, grid, steps=4000)
    passes = network.sample(x, 1000)
    assert np.std(passes.mean(axis=1) - np.sin(2 * x[:, 0])) < noise / 2
    total = np.sqrt(passes.var(axis=1).mean() + network.settings.noise**2)
    assert [total, trial.rmse] == approx([noise, noise], rel=0.25)


def test_the_search_finds_the_best_value_of_every_setting():
    best = Settings((50, 50), rate=0.001, input_rate=0.15, length_scale=0.3)

    def attempt(settings):
        grid = tuning.GRID.items()
        away = [v.index(getattr(settings, k)) - v.index(getattr(best, k)) for k, v in grid]
        return tuning.Trial(replace(settings, noise=0.7), -np.abs(away).sum(), 1.0)

    found = tuning._search(tuning.START, tuning.GRID, attempt, max)
    assert found == replace(best, noise=0.7)


def test_the_noise_leaves_out_what_the_passes_already_spread():
    rng = np.random.default_rng(0)
    residuals = 0.4 * rng.normal(size=(3000, 300)) - 0.5 * rng.normal(size=(3000, 1))
    trial = tuning.best_noise(Settings(), residuals)
    assert trial.settings.noise == approx(0.3, abs=0.03)  # 0.3² + 0.4² = 0.5²; 3 standard errors


def test_the_pymc_model_is_the_same_network():
    rng = np.random.default_rng(0)
    layers = [layer.astype(float) for layer in random_layers([2, 4, 3, 1], rng)]
    x, y = rng.normal(size=(6, 2)), rng.normal(size=6)
    point = {"sigma_log__": np.log(0.7)}
    for depth, layer in enumerate(layers):
        point |= {f"weights{depth}": layer[:, :-1].T, f"biases{depth}": layer[:, -1]}
    expected = (
        stats.norm.logpdf(y, plain_pass(layers, x, [1, 1, 1]), 0.7).sum()
        + stats.norm.logpdf(np.concatenate(layers, axis=None), 0, 0.5).sum()
        + stats.halfnorm.logpdf(0.7)
    )
    model = full_bayes.model(2, (4, 3))
    pm.set_data({"x": x, "outcomes": y, "prior_sd": 0.5}, model=model)
    assert model.compile_logp(jacobian=False, mode="FAST_COMPILE")(point) == approx(expected)
    posterior = from_dict({"posterior": {k: np.array([[v]]) for k, v in point.items()}})
    f = next(full_bayes.functions(posterior, 2, x))
    assert_allclose(f[:, 0, 0], plain_pass(layers, x, [1, 1, 1]))
