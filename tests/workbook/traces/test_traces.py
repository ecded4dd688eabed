import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from arviz_base import dataset_to_dataframe
from scipy import stats

from bayesbook import InputError, check
from bayesbook.tables import limits
from bayesbook.traces import read_trace

DRAWS = np.random.default_rng(0).normal(size=(2, 30, 3))


def opened(paths, label):
    """The whole trace, as a user gets it from a result."""
    return check(paths, {label: stats.norm()}).idata


def columns(*paths):
    return {name.text: values for name, values in read_trace(paths).values.items()}


def stan(path, draws, *, warm_up=0, thin=1, digits=6, names="beta.1,beta.2,sigma"):
    """A file laid out as CmdStan's. Warm-up rows hold 99, and the fourth draw diverges."""
    lines = [
        "# method = sample (Default)",
        f"#     num_samples = {len(draws) * thin}",
        f"#     num_warmup = {warm_up or 1000}",
        f"#     save_warmup = {'true' if warm_up else 'false (Default)'}",
        f"#     thin = {thin}",
        f"lp__,divergent__,{names}",
        *["-1,1,99,99,99"] * len(range(0, warm_up, thin)),
        "# Adaptation terminated",
        "# 0.5, 0.25, 1, 2, 3",
        *(
            f"-1,{int(i == 3)}," + ",".join(f"{value:.{digits}g}" for value in row)
            for i, row in enumerate(draws)
        ),
        "# ",
        "#  Elapsed Time: 0.01 seconds (Warm-up)",
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def netcdf(path, draws=DRAWS):
    groups = {
        "posterior": xr.Dataset({"w": (("chain", "draw", "k"), draws)}, {"k": ["a", "b", "c"]}),
        "sample_stats": xr.Dataset({"diverging": (("chain", "draw"), draws[..., 0] > 1)}),
    }
    xr.DataTree.from_dict(groups).to_netcdf(path, engine="h5netcdf")
    return path


@pytest.mark.parametrize(("warm_up", "thin"), [(0, 1), (10, 1), (10, 3)])
@pytest.mark.parametrize("names", ["beta.1,beta.2,sigma", "beta[1],beta[2],sigma"])
def test_stan_files_become_chains(tmp_path, warm_up, thin, names):
    options = {"warm_up": warm_up, "thin": thin, "names": names}
    tree = opened([stan(tmp_path / f"{c}.csv", DRAWS[c], **options) for c in range(2)], "sigma")
    assert set(tree["posterior"].data_vars) == {"beta", "sigma"}
    np.testing.assert_allclose(tree["posterior"]["beta"], DRAWS[..., :2], rtol=5e-6)
    assert np.argwhere(tree["sample_stats"]["diverging"].values).tolist() == [[0, 3], [1, 3]]


def test_long_stan_file_keeps_every_digit(tmp_path):
    draws = np.random.default_rng(1).normal(size=(6000, 3))
    posterior = columns(stan(tmp_path / "a.csv", draws, digits=17, warm_up=5))
    np.testing.assert_array_equal(posterior["sigma"][0], draws[:, 2])


def test_elements_are_placed_by_their_indices(tmp_path):
    (path := tmp_path / "a.csv").write_text("m.1.1,m.2.1,m.1.2,m.2.2,w[b],w[a]\n11,21,12,22,5,6\n")
    posterior = opened([path], "w[a]")["posterior"]
    assert posterior["m"].sel(m_dim_0=2, m_dim_1=1).item() == 21
    assert posterior["m"].values.tolist() == [[[[11, 12], [21, 22]]]]
    assert posterior["w"].sel(w_dim_0="a").item() == 6


@pytest.mark.parametrize(("chain", "draw"), [("chain", "draw"), (".chain", ".iteration")])
def test_plain_table_is_sorted_into_chains(tmp_path, chain, draw):
    labels = np.indices((2, 30)).reshape(2, -1)
    frame = pd.DataFrame({chain: labels[0], draw: labels[1], "mu": DRAWS[..., 0].ravel()})
    frame.sample(frac=1, random_state=0).to_csv(tmp_path / "a.csv")
    tree = opened([tmp_path / "a.csv"], "mu")
    assert list(tree.children) == ["posterior"]
    assert list(tree["posterior"].data_vars) == ["mu"]
    np.testing.assert_array_equal(tree["posterior"]["mu"], DRAWS[..., 0])


def test_netcdf_is_loaded_closed_and_keeps_its_type(tmp_path):
    path = netcdf(tmp_path / "a.nc", DRAWS.astype("float32"))
    tree = opened([path, netcdf(tmp_path / "b.nc", DRAWS.astype("float32"))], "w[a]")
    netcdf(path, -DRAWS)  # would fail, or change the draws, were the file still open
    assert tree["posterior"]["w"].dtype == "float32"
    np.testing.assert_allclose(tree["posterior"]["w"].sel(k="b")[:2], DRAWS[..., 1], rtol=1e-6)
    assert tree["sample_stats"]["diverging"].sum() == 2 * (DRAWS[..., 0] > 1).sum()


@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("write", [netcdf, lambda path: stan(path, DRAWS[0])])
def test_truncated_trace_is_refused(tmp_path, write, share):
    whole = (path := write(tmp_path / "cut")).read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match="cut"):
        read_trace([path])


def test_unlike_or_repeated_chains_are_refused(tmp_path):
    first = stan(tmp_path / "a.csv", DRAWS[0])
    for other, cause in [
        (stan(tmp_path / "b.csv", DRAWS[1, :20]), "equally long"),
        (stan(tmp_path / "c.csv", DRAWS[1], names="beta.1,beta.2,tau"), "differ in 'sigma', 'tau'"),
        (first, "named twice"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_trace([first, other])


def test_oversized_netcdf_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 100)
    with pytest.raises(InputError, match="limit of 100 numbers"):
        read_trace([netcdf(tmp_path / "a.nc")])


@pytest.mark.filterwarnings("ignore:.*Zarr V3 specification")  # xarray's strings, on writing
@pytest.mark.parametrize("form", ["classic", "zarr 2", "zarr 3", "zip", "zip of the folder"])
def test_other_stores_hold_the_same_draws(tmp_path, form):
    tree = xr.load_datatree(original := netcdf(tmp_path / "a.nc"))
    path = tmp_path / "store"
    if form == "classic":  # it has no groups
        xr.merge([each.to_dataset() for each in tree.children.values()]).to_netcdf(
            path, engine="scipy"
        )
    else:
        tree.to_zarr(path, consolidated=False, zarr_format=2 if form == "zarr 2" else 3)
    if form.startswith("zip"):
        where = (path, ".") if form == "zip" else (tmp_path, "store")
        path = tmp_path / shutil.make_archive(tmp_path / "packed", "zip", *where)
    np.testing.assert_equal(columns(path), columns(original))
    assert read_trace([path]).divergences == (DRAWS[..., 0] > 1).sum()


def test_what_cannot_be_read_is_named(tmp_path):
    (tmp_path / "a.nc").write_bytes(b"CDF\x05" + bytes(99))
    for path, cause in (tmp_path, "a folder, but no Zarr"), (tmp_path / "a.nc", "CDF-5"):
        with pytest.raises(InputError, match=cause):
            read_trace([path])


@pytest.mark.parametrize("export", [xr.Dataset.to_dataframe, dataset_to_dataframe])
def test_exported_tables_hold_the_same_draws(tmp_path, export):
    matrix = np.random.default_rng(1).normal(size=(2, 30, 3, 2))
    data = xr.load_datatree(netcdf(tmp_path / "a.nc"))["posterior"].to_dataset()
    data = data.assign(m=(("chain", "draw", "k", "j"), matrix), s=data["w"].sum("k"))
    data.to_netcdf(tmp_path / "b.nc")
    export(data).to_csv(tmp_path / "b.csv")
    np.testing.assert_equal(columns(tmp_path / "b.csv"), columns(tmp_path / "b.nc"))


def test_a_draw_in_several_rows_is_otherwise_refused(tmp_path):
    (path := tmp_path / "a.csv").write_text("chain,draw,mu\n1,1,0.1\n1,1,0.2\n1,2,0.3\n1,2,0.4\n")
    with pytest.raises(InputError, match="same draw of a chain"):
        read_trace([path])


def test_the_note_on_stan_files_is_of_their_warm_up(tmp_path):
    paths = [stan(tmp_path / f"{c}.csv", DRAWS[c], warm_up=10, thin=3) for c in range(2)]
    assert read_trace(paths).notes == ["Left out 4 draws of warm-up from each chain."]


def test_stans_diagnostic_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="diagnostic_file"):
        read_trace([stan(tmp_path / "a.csv", DRAWS[0], names="s,p_s,g_s")])
    assert "p_s" in columns(stan(tmp_path / "a.csv", DRAWS[0], names="s,p_s,g"))


def coda(folder):
    """The index and two chains, laid out as JAGS's."""
    (index := folder / "CODAindex.txt").write_text("b[1] 1 30\nb[2] 31 60\ntau 61 90\n")
    for c, chain in enumerate(DRAWS, 1):
        rows = (f"{501 + 2 * i}  {value}\n" for each in chain.T for i, value in enumerate(each))
        (folder / f"CODAchain{c}.txt").write_text("".join(rows))
    return index, folder / "CODAchain1.txt", folder / "CODAchain2.txt"


def test_coda_files_become_chains(tmp_path):
    index, *chains = coda(tmp_path)
    expected = dict(zip(["b[1]", "b[2]", "tau"], np.moveaxis(DRAWS, 2, 0), strict=True))
    np.testing.assert_equal(columns(*chains), expected)
    np.testing.assert_equal(columns(*chains, index.rename(tmp_path / "run.ind")), expected)


def test_coda_files_that_do_not_fit_together_are_refused(tmp_path):
    index, first, second = coda(tmp_path)
    first.write_text(first.read_text().replace("501  ", "499  ", 1))
    second.write_text(second.read_text()[:900])
    for chains, cause in ([], "no draws"), ([first], "different iterations"), ([second], "90 rows"):
        with pytest.raises(InputError, match=cause):
            read_trace([index, *chains])
