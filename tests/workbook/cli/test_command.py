"""The commands as a user meets them: output, files, exit statuses and faults."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
from pytest import approx

ROOT = Path(__file__).parents[3]
QUICK = ("--draws", 1000)


def python(*args, **options):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_four_examples_agree_and_leave_their_files(run):
    done = run("compare")
    assert done.exit_code == 0
    assert done.stdout.count("Agree: ") == 4
    assert "theta ~ Beta(alpha=2, beta=2)" in done.stdout
    assert len(done.stderr.splitlines()) == 1
    assert len(contents("results")) == 12
    trace = az.from_netcdf("results/linear-regression.nc")
    saved = json.loads(Path("results/linear-regression.json").read_text())
    theirs = az.summary(trace, round_to="none").loc["weights[x]"]
    ours = saved["parameters"]["weights[x]"]["sampled"]
    assert [ours[k] for k in ("mean", "sd", "ess_bulk")] == approx(
        theirs[["mean", "sd", "ess_bulk"]].to_list(), rel=1e-4
    )
    trace.close()

    assert (
        run("check", "linear-regression", "--trace", "results/linear-regression.nc").exit_code == 0
    )
    wrong = run(
        "check", "linear-regression", "--sigma", 0.53, "--trace", "results/linear-regression.nc"
    )
    assert wrong.exit_code == 1
    assert "too small" in wrong.stdout


def test_the_seed_decides_the_numbers_and_a_short_run_is_inconclusive(run):
    first, again, other = (run("compare", "--json", *QUICK, "--seed", s).stdout for s in (5, 5, 6))
    assert first == again != other
    assert [each["format"] for each in json.loads(first)] == [1] * 4
    assert run("compare", "beta-bernoulli", "--draws", 50, "--json").exit_code == 3


def test_stan_files_with_their_own_names(run):
    rng = np.random.default_rng(0)
    for chain in (1, 2):
        rows = "".join(f"-7,0,{p:.6g}\n" for p in rng.beta(9, 5, 2000))
        Path(f"chain{chain}.csv").write_text(f"# model = coin\nlp__,divergent__,p\n{rows}")
    command = ("check", "beta-bernoulli", "--trace", "chain1.csv", "chain2.csv", "--json")
    assert "--rename THEIRS=theta" in run(*command).stderr
    result = json.loads(run(*command, "--rename", "p=theta").stdout)
    assert (result["verdict"], result["sampling"]["chains"]) == ("agree", 2)


def test_a_script_does_what_the_command_does_beside_a_users_own_models_file(run):
    Path("models.py").write_text("raise RuntimeError")
    args = ["--data", "HHT", "--draws", "1000", "--json"]
    done = python(ROOT / "comparisons" / "beta_bernoulli.py", *args)
    command = run("compare", "beta-bernoulli", *args)
    assert (done.returncode, done.stdout, done.stderr) == (0, command.stdout, command.stderr)


@pytest.mark.parametrize("args", [["--help"], ["exact", "linear-regression"]])
def test_quick_commands_import_no_sampler(tmp_path, args):
    done = python("-X", "importtime", "-m", "bayesbook", *args, cwd=tmp_path)
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "click" in imported
    assert not imported & {"pymc", "pytensor", "arviz", "arviz_stats", "matplotlib", "pandas"}


def test_predictions_and_awkward_column_names(run):
    name = "=[bold]$x^$</b>"
    pd.DataFrame({name: [0, 1, 2, 3, 5], "y": [1, 3, 4, 8, 11]}).to_csv("d.csv", index=False)
    Path("new.csv").write_text(f"note,{name}\na,4\nb,\nc,10\n")
    priors = ["--prior", "intercept=Normal(0, 10)", "--prior", "weights=Normal(0, 10)"]
    done = run(
        "compare",
        "linear-regression",
        "d.csv",
        "--y",
        "y",
        "--sigma",
        1,
        *priors,
        "--predict",
        "new.csv",
        "--html",
    )
    assert f"weights[{name}]" in done.stdout
    assert "Left out 1 row" in done.stderr
    assert name not in Path("results/linear-regression.html").read_text()
    table = pd.read_csv("results/linear-regression-predictions.csv")
    assert table[["row", f"'{name}"]].to_numpy().tolist() == [[1, 4], [3, 10]]
    for column in ("mean", "sd", "lower", "upper"):  # to 4 standard errors of a 2.5% quantile
        gaps = (table[f"sampled_{column}"] - table[f"exact_{column}"]) / table["exact_sd"]
        assert abs(gaps).max() < 0.06


def test_the_highest_density_interval_by_both_routes(run):
    data = ("--successes", 0, "--trials", 8, "--prob", 0.89, "--interval", "hdi")
    theta = json.loads(run("compare", "beta-bernoulli", *data, "--json").stdout)["parameters"][
        "theta"
    ]
    assert [theta["exact"]["lower"], theta["exact"]["upper"]] == approx([0, 1 - 0.11 ** (1 / 9)])
    assert theta["sampled"]["upper"] == approx(theta["exact"]["upper"], abs=0.01)


def test_priors_side_by_side(run):
    candidates = ["theta=Known(0.5)", "theta=Beta(1, 1)"]
    args = [
        "priors",
        "beta-bernoulli",
        "--data",
        "HHHTTT",
        *(f"--candidate={c}" for c in candidates),
    ]
    factors = [
        each["bayes_factor"] for each in json.loads(run(*args, "--json").stdout)["candidates"]
    ]
    assert factors == approx([1, 64 / 140])
    assert "0.457" in run(*args).stdout
    assert list(contents("results")) == ["beta-bernoulli-priors.png"]


def test_only_a_shared_improper_prior_cancels_from_a_bayes_factor(run):
    def factors(*candidates):
        args = ["priors", "gaussian-gaussian", "--data", "1,2,4", "--json"]
        done = run(*args, *(f"--candidate={c}" for c in candidates))
        return [each["bayes_factor"] for each in json.loads(done.stdout)["candidates"]]

    flat, *shared = factors("mu=Flat()", "mu=Normal(0, 1)", "mu=Known(0)")
    assert flat is None
    assert max(shared) == 1
    assert factors("mu=Normal(0, 1); sigma=HalfNormal(1)", "mu=Flat()") == [None, None]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("compare beta-bernouli", "did you mean beta-bernoulli"),
        ("compare --data HHT", "name it"),
        ("compare --draws 0", "draws must be"),
        ("compare --draws 900000", "lower --draws"),
        ("compare --target-accept 1", "between 0 and 1"),
        ("compare --json --html", "--out"),
        ("compare --json --groups", "add it for --groups"),
        ("lesson --out figures", "name it"),
        ("dropout --nuts --no-nuts", "--nuts/--no-nuts is given 2 times"),
        ("check beta-bernoulli --trace t.nc --rename p=theta --rename p=mu", "names p twice"),
        ("check beta-bernoulli --trace t.nc --rename p=theta --rename q=theta", "theta twice"),
        ("priors beta-bernoulli --candidate theta=Flat --candidate theta=Flat", "twice"),
        ("exact beta-bernoulli --prob 95", "95% is 0.95"),
        ("exact beta-bernoulli --successes 3", "successes and trials together"),
        ("exact beta-bernoulli --sigma 1", "no unknown called sigma"),
        ("exact beta-bernoulli --prior Beta(1,1)", "theta=Beta(2, 2)"),
        ("exact beta-bernoulli --prior theta=Flat --prior theta=Flat", "two priors"),
        ("exact beta-bernoulli --y heads", "give its FILE"),
        ("exact gamma-poisson --successes 1 --trials 2", "coin-bias or beta-bernoulli"),
        ("exact gaussian-gaussian --data 1,inf", "inf"),
        ("exact gaussian-gaussian --data 1e200,2", "change its units"),
        ("exact gaussian-gaussian missing.csv --y y", "missing.csv"),
        ("exact coin-bias --coin 0.5", "--coin 0.7=0.4"),
        ("exact coin-bias --coin 50=0.5 --coin 70=0.5", "70% is 0.7"),
        ("exact coin-bias --coin 0.5=1 --coin 0.7=1", "add up to 1"),
        ("exact coin-bias --data HT --coin 0=1/2 --coin 1=1/2", "impossible"),
        ("check beta-bernoulli --trace missing.nc", "missing.nc"),
        ("priors beta-bernoulli --candidate theta=Flat", "give 2 to"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, command, words):
    done = run(*command.split())
    assert (done.exit_code, done.stdout) == (2, "")
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_an_unwritable_folder_is_refused_before_sampling(run):
    Path("taken").write_text("mine")
    done = run("compare", "beta-bernoulli", "--out", "taken")
    assert (done.exit_code, done.stdout, Path("taken").read_text()) == (2, "", "mine")
    assert "another --out" in done.stderr


def test_a_full_disk_leaves_every_earlier_file_as_it_was(run, monkeypatch):
    run("compare", "beta-bernoulli", *QUICK)
    before = contents("results")

    def full(path, data):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)  # the trace, which is written last
    done = run("compare", "beta-bernoulli", "--data", "TTT", *QUICK)
    assert done.exit_code == 2
    assert "No space left on device" in done.stderr
    assert contents("results") == before


def start(*args, before=""):
    code = f"{before}\nfrom bayesbook.cli import main; main()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *map(str, args)], **pipes)


ANNOUNCE_SAMPLING = """
import nutpie, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
sample = nutpie.sample

def sample_paused(*args, **options):  # so that the run cannot end before the signal arrives
    running = sample(*args, **options)
    running.pause()
    wait = running.wait
    running.wait = lambda: (print(flush=True), wait())[1]
    return running

nutpie.sample = sample_paused
"""


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_while_sampling_gives_no_verdict_and_keeps_earlier_files(run):
    run("compare", "beta-bernoulli", *QUICK)
    before = contents("results")
    slow = ("--draws", 400_000, "--target-accept", 0.999)
    with start("compare", "beta-bernoulli", *slow, before=ANNOUNCE_SAMPLING) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert (process.returncode, out) == (130, "")
    assert err.startswith("Interrupted")
    assert contents("results") == before


def test_two_runs_at_once_leave_one_whole_result(run):
    runs = [start("compare", "beta-bernoulli", "--data", data, *QUICK) for data in ("HHH", "TTTT")]
    errors = [process.communicate()[1] for process in runs]
    assert [process.returncode for process in runs] == [0, 0], errors
    assert len(contents("results")) == 4  # with the JSON of the run that ended first
    saved = json.loads(Path("results/beta-bernoulli.json").read_text())
    with az.from_netcdf("results/beta-bernoulli.nc") as trace:
        mean = trace["posterior"]["theta"].mean().item()
    assert mean == approx(saved["parameters"]["theta"]["sampled"]["mean"])
