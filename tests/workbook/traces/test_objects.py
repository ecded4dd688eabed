import arviz_base as az
import numpy as np
import pytest
import xarray as xr
from scipy import signal, stats

from bayesbook import InputError, check

RNG = np.random.default_rng(0)
DRAWS = RNG.normal(size=(3, 40, 3))
POSTERIOR = xr.Dataset(
    {"mu": (("chain", "draw"), DRAWS[..., 0]), "w": (("chain", "draw", "k"), DRAWS[..., 1:])},
    {"chain": range(3), "draw": range(40), "k": ["a", "b"]},
)
REFERENCE = dict.fromkeys(["mu", "w[a]", "w[b]"], stats.norm())
NUMBERED = dict.fromkeys(["mu", "w[0]", "w[1]"], stats.norm())


def judged(draws, reference=REFERENCE, **options):
    return np.stack([*check(draws, reference, **options).draws.values.values()], axis=-1)


def test_shuffled_draws_are_put_back_in_order(tmp_path):
    shuffled = POSTERIOR.isel(draw=RNG.permutation(40))
    (tree := xr.DataTree.from_dict({"posterior": shuffled})).to_netcdf(tmp_path / "a.nc")
    stacked = az.extract(POSTERIOR, num_samples=120, random_seed=0)
    for draws in shuffled, tree, tmp_path / "a.nc", stacked, dict(stacked), shuffled.to_dataframe():
        np.testing.assert_array_equal(judged(draws), DRAWS)
    np.testing.assert_array_equal(judged(shuffled.sel(chain=1)), DRAWS[1:2])


def test_runs_that_were_joined_keep_their_order():
    twice = xr.concat([POSTERIOR, -POSTERIOR], "draw")
    np.testing.assert_array_equal(judged(twice), np.hstack([DRAWS, -DRAWS]))


def test_a_subset_with_unequal_chains_is_laid_end_to_end(tmp_path):
    places = RNG.permutation(120)[:70]
    subset, expected = az.extract(POSTERIOR).isel(sample=places), DRAWS.reshape(1, 120, 3)
    expected = expected[:, np.sort(places)]
    subset.to_dataframe().to_csv(tmp_path / "a.csv")
    for draws in subset, subset.to_dataframe(), tmp_path / "a.csv":
        np.testing.assert_array_equal(judged(draws), expected)
        assert "end to end" in check(draws, REFERENCE).notes[0]
    for draws in subset["mu"], dict(subset.to_dataframe().xs("a", level="k").reset_index()):
        np.testing.assert_array_equal(judged(draws, {"mu": stats.norm()}), expected[..., :1])


def test_a_chain_that_was_cut_short_is_still_refused():
    with pytest.raises(InputError, match="cut short"):
        check(POSTERIOR[["mu"]].to_dataframe()[:-5], {"mu": stats.norm()})


def test_a_subset_of_slow_chains_claims_no_more_power_than_the_whole():
    noise = np.random.default_rng(1).normal(0, np.sqrt(1 - 0.95**2), (4, 10_500))
    whole = az.from_dict({"posterior": {"mu": signal.lfilter([1], [1, -0.95], noise)[:, 500:]}})
    subset, reference = az.extract(whole, num_samples=20_001, random_seed=0), {"mu": stats.norm()}
    shifts = [check(each, reference).judgement.power["shift"] for each in (whole, subset)]
    assert shifts[1] == pytest.approx(shifts[0], rel=0.2)


def test_arrays_without_a_chain_axis_are_one_chain():
    flat = DRAWS.reshape(120, 3)
    np.testing.assert_array_equal(judged({"mu": flat[:, 0], "w": flat[:, 1:]}, NUMBERED), [flat])
    rename = {"x[0]": "mu", "x[1]": "w[a]", "x[2]": "w[b]"}
    np.testing.assert_array_equal(judged({"x": flat}, rename=rename), [flat])
    assert "no chain axis" in check({"w": flat}, {"w[2]": stats.norm()}).notes[0]
    with pytest.raises(InputError, match=r"120 chains of 3 .*group_by_chain=True"):
        check({"x": flat}, REFERENCE)


def test_many_short_chains_are_declared_by_dims():
    mu, reference = DRAWS.reshape(120, 3), {"mu": stats.norm()}
    undeclared = check({"mu": mu, "step_size": np.ones(120)}, reference)
    assert undeclared.draws.shape == (1, 120)
    assert "dims chain and draw" in undeclared.notes[0]
    declared = xr.Dataset({"mu": (("chain", "draw"), mu), "step_size": ("chain", np.ones(120))})
    assert check(declared, reference).draws.shape == (120, 3)
