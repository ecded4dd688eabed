"""Dimensions are matched by name. Each element has its own mean, so a wrong match fails."""

from itertools import permutations

import bambi as bmb
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

from bayesbook import check, exact

DIMS = ("row", "col", "layer")
MEANS = np.arange(8.0).reshape(2, 2, 2)


def build_draws(seed, means=MEANS, dims=DIMS):
    values = np.random.default_rng(seed).normal(means, 1, (2, 600, *means.shape))
    coords = {dim: range(size) for dim, size in zip(dims, means.shape, strict=True)}
    return xr.Dataset({"m": (("chain", "draw", *dims), values)}, coords)


@pytest.fixture(scope="module")
def reference():
    with pm.Model(coords=dict.fromkeys(DIMS, (0, 1))) as model:
        pm.Normal("m", MEANS, 1, dims=DIMS)
    return exact(model)


@pytest.mark.parametrize("dims", [*permutations(DIMS)])
def test_every_transposition_gives_the_same_draws(reference, dims):
    draws = build_draws(0)
    result = check(draws.transpose("draw", *dims, "chain"), reference)
    assert result.verdict == "agree"
    np.testing.assert_array_equal(result.draws.values["m[1, 0, 0]"], draws["m"][..., 1, 0, 0])


def test_swapped_dimension_names_disagree(reference):
    assert check(build_draws(0, dims=("col", "row", "layer")), reference).verdict == "disagree"


def test_files_tables_and_renamed_arrays_are_matched_by_name(reference, tmp_path):
    draws = build_draws(0)
    transposed = draws.transpose("chain", "draw", "layer", "row", "col")
    transposed.to_netcdf(tmp_path / "all.nc")
    transposed.to_zarr(tmp_path / "all.zarr", consolidated=False)
    draws.isel(chain=[0]).to_netcdf(tmp_path / "0.nc")
    transposed.isel(chain=[1]).to_netcdf(tmp_path / "1.nc")
    files = tmp_path / "all.nc", tmp_path / "all.zarr", [tmp_path / "0.nc", tmp_path / "1.nc"]
    table = transposed["m"].to_dataframe()
    unnamed = xr.DataArray(transposed["m"].variable)
    for source in *files, table, unnamed, transposed.rename(m="M"):
        assert check(source, reference).verdict == "agree"
    assert check(transposed.rename(m="b"), reference, rename={"b": "m"}).verdict == "agree"
    assert check(transposed.rename(layer="depth"), reference).verdict == "agree"


@pytest.mark.parametrize("shape", [(2, 2), (2, 3)])
def test_reference_draws_are_matched_by_name(shape):
    means = np.arange(np.prod(shape)).reshape(shape)
    draws, other = (build_draws(seed, means, DIMS[:2]) for seed in (0, 1))
    assert check(draws, other.transpose("chain", "draw", "col", "row")).verdict == "agree"
    assert check(draws.transpose("chain", "draw", "col", "row"), other).verdict == "agree"


def test_dimensions_with_other_names_are_matched_by_labels():
    labels = {"row": ["a", "b"], "col": ["u", "v"]}
    draws, other = (build_draws(k, MEANS[0], DIMS[:2]).assign_coords(labels) for k in (0, 1))
    renamed = draws.rename(row="i", col="j").transpose("chain", "draw", "j", "i")
    assert check(renamed, other).verdict == "agree"


def test_generated_dimension_names_state_their_position():
    draws = build_draws(0, MEANS[0], ("m_dim_0", "m_dim_1")).transpose(..., "m_dim_0")
    assert check(draws, {"m": stats.norm(MEANS[0])}).verdict == "agree"
    assert check(draws, {"m": stats.norm(MEANS[0].T)}).verdict == "disagree"


@pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning", "ignore:DataTree.ds")  # Bambi's
@pytest.mark.long
def test_bambi_group_specific_slopes():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": np.repeat(["0", "1"], 20), "f": ["0", "1"] * 20})
    table["y"] = rng.normal(np.array([[0, 2], [-2, 1]])[table["g"].astype(int), [0, 1] * 20])
    priors = {"f|g": bmb.Prior("Normal", mu=0, sigma=bmb.Prior("LogNormal", mu=0, sigma=0.1))}
    model = bmb.Model("y ~ 0 + (0 + f|g)", table, priors=priors | {"sigma": 1})
    trace = model.fit(1000, chains=2, cores=1, random_seed=0, progressbar=False)
    posterior, reference = trace["posterior"].to_dataset(), exact(model)
    assert posterior["f|g"].dims[-1] == "g__factor_dim"
    result = check(trace, reference)
    assert result.verdict == "agree", result.reason
    posterior["f|g"].values = posterior["f|g"].values.swapaxes(2, 3)
    assert check(posterior, reference).verdict == "disagree"
