"""Each entry holds a number of its own, so a match shows in the value that comes back."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayesbook
from bayesbook import InputError
from bayesbook.analytic.unknowns import Variable
from bayesbook.comparisons.verdict.draws import Trace
from bayesbook.comparisons.verdict.matching import match
from bayesbook.traces import read_trace

RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=(4, 500))
ROWS = pd.DataFrame(
    {"x": RNG.normal(5, 1, 30), "site": ["a", "b", "n-e side"] * 10, "out": RNG.normal(size=30)}
)
SPELLINGS = {
    "m[{}]": [",", ", "],
    "m.{}": ["."],
    "m.{}.": [".", ".."],
    "('posterior', 'm[{}]')": [","],
}


def found(entries, labels, *args, **options):
    trace = Trace.of({name: np.full((1, 2), value) for name, value in entries.items()})
    return [each[0, 0] for each in match(trace, labels, *args, **options).draws.values.values()]


def regression(names, rename=None, **options):
    draws = {name: NORMAL[:1, :20] + 10 + k for k, name in enumerate(names)}
    exact = bayesbook.exact("linear-regression", ROWS, y="out", **options)
    return bayesbook.check(draws, exact, rename=rename)


@settings(max_examples=60)
@given(st.data(), st.lists(st.integers(1, 11), min_size=1, max_size=2), st.integers(0, 1))
def test_arrays_match_by_index_in_any_spelling_and_column_order(data, shape, first):
    form = data.draw(st.sampled_from(list(SPELLINGS)))
    comma = data.draw(st.sampled_from(SPELLINGS[form]))
    indices = [[str(i + first) for i in index] for index in np.ndindex(*shape)]
    cells = [(form.format(comma.join(index)), k) for k, index in enumerate(indices)]
    entries = dict(data.draw(st.permutations(cells)))
    ours = Variable("m", coords={f"d{k}": range(size) for k, size in enumerate(shape)})
    assert found(entries, ours.labels, [ours]) == [*range(len(cells))]
    last = f"m[{','.join(indices[-1])}]"
    assert found(entries, [last]) == found(entries, ["z"], rename={last: "z"}) == [len(cells) - 1]


@pytest.mark.parametrize(
    ("entries", "labels", "rename", "cause"),
    [
        (["b.1", "b.2", "b.3"], ["b[0]"], {}, "no draws for b.0."),
        (["b.1", "b.2"], ["b[2]", "b[3]"], {}, "no draws for b.3."),
        (["b.2", "b.3"], ["b[1]", "b[2]"], {}, "no draws for b.1."),
        (["m.1.1", "m.1.2", "m.2.1", "m.2.2"], [f"m[{k}]" for k in range(4)], {}, "no draws"),
        (["Mu", "MU"], ["mu"], {}, "Mu, MU could each stand for mu"),
        (["a"], ["a", "A"], {}, "no draws for A"),
        (["b.1", "b[1]"], ["b[1]"], {}, "twice"),
        (["mu", "p"], ["mu"], {"p": "muu"}, "gives no unknown.*did you mean mu"),
        (["p", "q"], ["mu"], {"p": "mu", "q": "mu"}, "both renamed"),
        (["variance"], ["sigma"], {}, "no draws for sigma"),
    ],
)
def test_a_doubtful_match_is_refused(entries, labels, rename, cause):
    with pytest.raises(InputError, match=cause):
        found(dict.fromkeys(entries, 1), labels, rename=rename)


def test_renames_beat_names_and_the_noise_is_known_by_its_role():
    assert found({"a": 1, "b": 2}, ["a", "b"], rename={"a": "b", "b": "a"}) == [2, 1]
    noise = [Variable("s", role="noise")]
    assert found({"s": 7, "tau": 4}, ["s"], noise, {"tau": "precision"}) == [0.5]
    assert found({"variance": 9}, ["s"], noise) == [3]


@pytest.mark.parametrize(
    ("names", "beside"),
    [
        (["b_Intercept", "b_x", "b_siteb", "b_sitenMeside", "sigma"], ["Intercept"]),
        (["b_Intercept", "b.1", "b.2", "b.3", "sigma"], ["Intercept", "lprior"]),
        (["Intercept", "x", "site[b]", "site[n-e side]", "out_sigma"], ["mu"]),
        (["Intercept", "x", "C(site)[b]", "C(site)[n-e side]", "sigma"], ["mu"]),
    ],
)
def test_brms_and_bambi_match_and_the_result_shows_how(names, beside):
    result = regression([*beside, *names[::-1]])
    labels = list(result.draws.values)
    assert result.matched == {k: v for k, v in zip(labels, names, strict=True) if k != v}
    assert (np.diff([each[0, 0] for each in result.draws.values.values()]) < 0).all()
    assert result.to_dict()["sampling"]["matched"] == result.matched
    assert f"weights[x] = {names[1]}" in str(result)
    assert f"Not judged: {', '.join(beside)}." in result.notes


def test_without_an_intercept_every_level_has_a_weight():
    result = regression(["site[n-e side]", "site[b]", "site[a]", "x", "sigma"], intercept=False)
    assert result.matched["weights[site_a]"] == "site[a]"
    with pytest.raises(InputError, match="takes 'a' as the baseline"):
        regression(["Intercept", "site[n-e side]", "site[b]", "x", "sigma"], intercept=False)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["b_Intercept", "b_x", "b_sitea", "b_siteb", "b.1", "b.2", "b.3"], "baseline of 'site'"),
        (["Intercept", "x", "C(site, Treatment('b'))[a]"], "baseline of 'site'"),
        (["intercept", "weights[x]", "weights[site_a]", "weights[site_b]"], "baseline of 'site'"),
        (["Intercept", "b.1", "b.2", "b.3", "lprior"], "centred"),
        (["b_Intercept", "b_x", "b_other", "b_more", "b.1", "b.2", "b.3"], "no draws for weights"),
    ],
)
def test_another_parameterisation_is_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        regression([*names, "sigma"])


def containers(entries, folder):
    arrays = {name: (("chain", "draw"), values) for name, values in entries.items()}
    x, rest = xr.Dataset({"x": arrays.pop("x")}), xr.Dataset(arrays)
    (dataset := xr.merge([x, rest])).to_dataframe().to_csv(folder / "a.csv")
    tree = xr.DataTree.from_dict({"posterior": x, "sample_stats": rest})
    tree.to_netcdf(folder / "a.nc")
    return entries, dataset, tree, folder / "a.csv", folder / "a.nc"


def traces(entries, folder):
    *in_memory, table, netcdf = containers(entries, folder)
    return [*map(Trace.of, in_memory), read_trace([table]), read_trace([netcdf])]


@pytest.mark.parametrize("words", [(True, False), (1, 0), ("TRUE", "FALSE")])
@pytest.mark.parametrize(
    "name",
    [
        "divergent__",
        "diverging",
        "numerical_error",
        "is_divergent",
        "has_divergence",
        "divergences",
    ],
)
def test_divergences_count_everywhere(tmp_path, name, words):
    for trace in traces({"x": NORMAL, name: np.where(NORMAL > 2, *words)}, tmp_path):
        assert trace.divergences == (NORMAL > 2).sum() > 0


def test_a_running_total_of_divergences_is_not_added_to_the_flags():
    flags = NORMAL > 2
    trace = Trace.of({"x": NORMAL, "divergences": flags.cumsum(axis=1), "diverging": flags})
    assert trace.divergences == flags.sum()


def test_flagged_warm_up_is_left_out_with_its_divergences(tmp_path):
    early = np.tile(np.arange(500) < 100, (4, 1))
    for trace in traces({"x": NORMAL, "is_warmup": early, "diverging": early}, tmp_path):
        np.testing.assert_array_equal(*trace.values.values(), NORMAL[:, 100:])
        assert trace.divergences == 0
        assert "warm-up" in trace.notes[-1]
    with pytest.raises(InputError, match="one length"):
        Trace.of({"x": NORMAL, "warmup": NORMAL > 0})


@pytest.mark.parametrize("name", ["log_weight", ".log_weight", "weights", "lw"])
def test_weights_are_known_by_their_name(tmp_path, name):
    for draws in containers({"x": NORMAL, name: NORMAL**2}, tmp_path):
        in_statistics = isinstance(draws, xr.DataTree) or getattr(draws, "suffix", "") == ".nc"
        if name == "weights" and not in_statistics:  # beside several chains, it could be an unknown
            with pytest.raises(InputError, match="resample"):
                bayesbook.check(draws, {"x": stats.norm()})
        else:
            assert (
                f"by their {'log ' * (name != 'weights')}weights"
                in bayesbook.check(draws, {"x": stats.norm()}).notes[-1]
            )
    assert bayesbook.check({"x": NORMAL, name: np.ones_like(NORMAL)}, {"x": stats.norm()})
    assert bayesbook.check({name: NORMAL}, {name: stats.norm()})


def test_words_are_noted_and_settings_without_a_model_are_refused(tmp_path):
    draws, *_, table, _ = containers(
        {"x": NORMAL, "move": np.where(NORMAL > 0, "a", "b")}, tmp_path
    )
    for each in draws, table:
        assert "not judged: move" in str(bayesbook.check(each, {"x": stats.norm()}))
    odd = {"x": NORMAL, "info": None, "kernel": "nuts", "settings": {"steps": 3}}
    assert "info, kernel, settings" in bayesbook.check(odd, {"x": stats.norm()}).notes[0]
    for option in {"seed": 0}, {"target_accept": 0.9}:
        with pytest.raises(InputError, match="already made"):
            bayesbook.check(draws, {"x": stats.norm()}, **option)


def test_real_output_of_brms_and_jags(shared, run):
    folder = shared / "cases" / "traces"
    command = "check", "linear-regression", str(folder / "rows.csv"), "--y", "y", "--json"
    chains = map(str, sorted(folder.glob("brms_*.csv")))
    brms = json.loads(run(*command, "--prior", "sigma=HalfNormal(5)", "--trace", *chains).stdout)
    expected = {"intercept": "b_Intercept", "weights[x]": "b.1", "weights[z]": "b.2"}
    assert (brms["verdict"], brms["sampling"]["matched"]) == ("agree", expected)
    renames = "--rename=beta[1]=intercept", "--rename=beta=weights", "--rename=tau=precision"
    jags = json.loads(run(*command, *renames, "--trace", str(folder / "jags.csv")).stdout)
    means = [row["sampled"]["mean"] for row in jags["parameters"].values()]
    assert means[:3] == pytest.approx(pd.read_csv(folder / "jags.csv").mean().iloc[2:5].tolist())
