import json
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import signal, stats

from bayesbook import InputError, assert_agrees, check, exact, targets

Z = np.random.default_rng(0).normal(size=(4, 1000, 2))
FLAT = Z.reshape(-1, 2)
WIDE = 0.5 + 1.5 * FLAT[:, 0]
LOG_WEIGHTS = stats.norm.logpdf(WIDE) - stats.norm.logpdf(WIDE, 0.5, 1.5)


def test_arrays_are_read_by_the_reference_s_size():
    pair = stats.multivariate_normal(np.zeros(2))
    for draws, reference, shape in [
        (Z, pair, (4, 1000)),
        (FLAT, pair, (1, 4000)),
        (Z[..., 0], stats.norm(), (4, 1000)),
        (FLAT[:, 0].tolist(), "normal", (1, 4000)),
        ({"position": Z.astype("f4")}, pair, (4, 1000)),
        (pd.DataFrame(FLAT, columns=["a", "b"]), pair, (1, 4000)),
        (Z, {"a": stats.norm(), "b": stats.Normal()}, (4, 1000)),
    ]:
        assert assert_agrees(draws, reference).draws.shape == shape
    with pytest.raises(InputError, match=r"has the shape \(2,\)"):
        check(FLAT.T, pair)
    answer = exact("linear-regression")
    assert check(
        np.transpose([*answer.posterior.draw(np.random.default_rng(0), 4000).values()]), answer
    )


@pytest.mark.parametrize(
    "reference",
    [
        stats.multivariate_normal([1, 2], [[1, 1], [1, 4]]),
        stats.multivariate_t([1, 2], df=3),
        stats.dirichlet([1, 2, 3]),
    ],
)
def test_a_multivariate_reference_tests_dependence(reference):
    x = reference.rvs(4000, random_state=(rng := np.random.default_rng(1)))
    assert check({"w": x}, {"w": reference})
    assert check(rng.permuted(x, axis=0), reference).verdict == "disagree"


@pytest.mark.parametrize(
    "reference",
    [
        stats.Normal(mu=[0, 5], sigma=2),
        stats.Binomial(n=9, p=0.3),
        stats.make_distribution(stats.gamma)(a=2),
        stats.Mixture([stats.Normal(), stats.Normal(mu=4)]),
        stats.truncate(stats.Normal(), 0),
    ],
)
def test_new_style_distributions(reference):
    x = reference.sample((2, 1000), rng=np.random.default_rng(2))
    assert assert_agrees(x, reference).to_dict()["parameters"]
    assert check(x + 1, reference).verdict == "disagree"


def test_one_distribution_covers_a_vector():
    named = xr.Dataset({"w": (("chain", "draw", "k"), Z + np.array([0, 3]))}, {"k": ["a", "b"]})
    assert check(named, {"w": stats.norm([0, 3])})
    assert "mean of w[b]" in check(named, {"w": stats.norm()}).reason


def test_weights_in_each_form():
    assert check(WIDE, "normal").verdict == "disagree"
    order = np.random.default_rng(0).permutation(4000)
    table = pd.DataFrame({"x": WIDE, "draw": np.arange(4000)}).iloc[order]
    dataset = xr.Dataset({"x": (("chain", "draw"), WIDE.reshape(4, -1))})
    for draws, options in [
        (WIDE, {"log_weights": LOG_WEIGHTS - 5000}),
        (table, {"weights": np.exp(LOG_WEIGHTS[order])}),
        (table.assign(q=LOG_WEIGHTS[order]), {"log_weights": "q"}),
        (dataset, {"log_weights": LOG_WEIGHTS}),
        ({"x": WIDE, "weight": np.exp(LOG_WEIGHTS)}, {}),
    ]:
        assert assert_agrees(draws, stats.norm(), **options).draws.ess < 3300
    assert check(WIDE, "normal", log_weights=0.7 * LOG_WEIGHTS).verdict == "disagree"
    for bad in LOG_WEIGHTS, np.ones(5), np.zeros(4000):
        with pytest.raises(InputError, match="weight"):
            check(WIDE, "normal", weights=bad)


def test_heavy_tailed_weights_are_inconclusive():
    weights = stats.pareto(1 / 0.62).ppf(
        (np.random.default_rng(0).permutation(40_000) + 0.5) / 40_000
    )
    result = check(np.random.default_rng(1).normal(size=40_000), "normal", weights=weights)
    assert result.verdict == "inconclusive"
    assert "Pareto k is 0.6" in result.reason


def test_reference_draws_count_their_own_autocorrelation():
    noise = np.random.default_rng(3).normal(0, np.sqrt(1 - 0.8**2), (4, 4000, 2))
    slow = signal.lfilter([1], [1, -0.8], noise, axis=1)
    result = assert_agrees(Z, slow)
    assert 1000 < result.posterior.ess < 16_000 / 9 * 1.2  # (1 + ρ) / (1 − ρ) = 9
    assert result.judgement.power["shift"] > 1.5 * check(Z, stats.norm()).judgement.power["shift"]
    assert check(Z + 0.3, slow).verdict == "disagree"
    assert "among the reference draws" in check(Z, slow[:, :100]).reason


def test_the_command_takes_a_target_or_posteriordb_s_draws(run):
    x = targets.get("banana").draw(8000, seed=0)
    pd.DataFrame(x[:4000], columns=["b.0", "b.1"]).to_csv("mine.csv", index=False)
    chains = [{"b[1]": c[:, 0].tolist(), "b[2]": c[:, 1].tolist()} for c in np.split(x[4000:], 4)]
    with zipfile.ZipFile("banana.json.zip", "w") as archive:
        archive.writestr("banana.json", json.dumps(chains))
    assert check("mine.csv", chains)
    assert run("check", "--reference", "banana.json.zip", "--trace", "mine.csv").exit_code == 0
    statuses = [
        run("check", name, "--trace", "mine.csv", "--json").exit_code
        for name in ("banana", "ring", "funnel")
    ]
    assert statuses == [0, 1, 2]


def test_samplers_are_read_through_their_public_methods():
    steps = np.concatenate([Z + 50, Z], axis=1).swapaxes(0, 1)
    emcee = SimpleNamespace(
        initialized=True, iteration=2000, get_chain=lambda discard: steps[discard:]
    )
    assert "burn-in" in assert_agrees(emcee, stats.norm()).notes[0]
    numpyro = SimpleNamespace(
        last_state=(),
        get_samples=lambda group_by_chain: {"w": Z},
        get_extra_fields=lambda group_by_chain: {"diverging": Z[..., 0] > 3},
    )
    assert "diverged" in check(numpyro, {"w": stats.norm()}).reason


def test_shuffled_repeats_rule_out_a_disagreement():
    repeated = np.repeat(FLAT[:, 0] + 0.3, 3)
    assert check(repeated, "normal").verdict == "disagree"
    result = check(np.random.default_rng(0).permutation(repeated), "normal")
    assert result.verdict == "inconclusive"
    assert "shuffled" in result.reason


def test_a_dict_s_longer_axis_is_the_draws():
    b, reference = FLAT + np.array([0.15, -0.15]), {"b": stats.norm()}
    for draws in {"b": b}, {"b": b, "other": WIDE}, {"b": b[..., None]}:
        assert "mean of b[" in check(draws, reference).reason
    assert not check({"b": 2 * b[:300]}, reference)
    assert assert_agrees({"b": Z[..., 0]}, reference).draws.shape == (4, 1000)
    assert check({"b": Z[..., 0].T}, reference)
    short = check({"b": FLAT.reshape(250, 32)}, reference)
    assert (short.verdict, short.draws.shape) == ("inconclusive", (1, 250))
    assert check(xr.Dataset({"b": (("chain", "draw"), FLAT.reshape(32, 250))}), reference)
    assert check({"b": WIDE.reshape(-1, 4)}, reference, log_weights=LOG_WEIGHTS.reshape(-1, 4))


def test_array_parameters_broadcast_and_lengths_must_match():
    m = Z.reshape(2, 1000, 2, 2) + np.array([[0], [5]])
    assert len(assert_agrees({"m": m}, {"m": stats.norm([[0], [5]])}).draws.values) == 4
    v = Z + np.array([0, 9])
    for name, rename in ("v", {}), ("V", {}), ("u", {"u": "v"}):
        assert "v[1]" in check({name: v}, {"v": stats.norm([0])}, rename=rename).reason
    for reference in "banana", {"x": stats.norm([0, 0])}, Z:
        with pytest.raises(InputError, match=r"x\[2\] beyond|shape \(2,\)"):
            check({"x": Z[..., [0, 1, 1]]}, reference)


def test_a_target_takes_draws_under_its_unknowns_names_for_values():
    coin = targets.get("beta-bernoulli", "HHHT")
    theta = np.random.default_rng(0).beta(4, 2, 2000)
    logit = np.log(theta / (1 - theta))
    for draws in {"theta": theta}, coin.answer.sample(500), {"position": logit}, logit:
        assert check(draws, coin)
    assert check({"p": theta}, coin, rename={"p": "theta"})
    assert check({"theta": theta**1.3}, coin).verdict == "disagree"
    line = targets.get("linear-regression")
    assert check(line.values(line.draw(2000, seed=0)), line)


@pytest.mark.parametrize("name", ["theta[{}]", "V{}"])
def test_columns_sorted_as_text_go_by_their_numbers(name):
    x = np.random.default_rng(0).normal(np.arange(11), 1, (1000, 11))
    table = pd.DataFrame(x, columns=[name.format(j + 1) for j in range(11)])
    assert check(table.sort_index(axis=1), stats.multivariate_normal(np.arange(11)))


def test_a_series_of_weights_is_aligned_or_refused():
    table, logs = pd.DataFrame({"x": WIDE}).sample(frac=1, random_state=0), pd.Series(LOG_WEIGHTS)
    for draws in table, table["x"], dict(table):
        assert check(draws, stats.norm(), log_weights=logs)
    with pytest.raises(InputError, match="cannot be aligned"):
        check(table.set_axis(table.index + 1), stats.norm(), log_weights=logs)


def test_sorted_draws_are_called_so():
    order = np.argsort(WIDE)
    for options in {}, {"log_weights": LOG_WEIGHTS[order]}:
        result = check(WIDE[order], "normal", **options)
        assert (result.verdict, "sorted" in result.reason) == ("inconclusive", True)
