"""Time each feature beside its peer, in one run. Linux or WSL; leave the machine otherwise idle.

usage: python benchmarks/speed.py [--torch-python PATH] [PART ...]
"""

import argparse
import json
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from timing import BAYESBOOK, Timed, median, once, table, warm

HERE = Path(__file__).resolve().parent
PYTHON = sys.executable
CALIBRATED = ["linear-regression", "regression", "--simuk-runs=100"]
SAME_PRIORS = ["--prior", "intercept=Normal(0, 10)", "--prior", "weights=Normal(0, 10)"]


def empty_caches() -> dict[str, str]:
    folder = mkdtemp(dir=Path.cwd())
    return {"BAYESBOOK_CACHE": folder, "PYTENSOR_FLAGS": f"base_compiledir={folder}"}


def report(work: str, runs: list[tuple[Timed, Timed]]) -> None:
    """Our runs and the peer's took turns, so a change in the machine's speed meets both alike."""
    ours, peer = map(median, zip(*runs, strict=True))
    print(
        f"{work}: {ours}; plain PyMC: {peer}; {peer.seconds / ours.seconds:.2f} times as fast "
        f"(CPU: {ours.cpu_seconds:.1f} s against {peer.cpu_seconds:.1f} s)"
    )


def compiling() -> None:
    """The four examples with caches empty and warm, and the first use of a prior family."""
    ours, peer = [BAYESBOOK, "compare", "--json"], [PYTHON, HERE / "peers" / "four_models.py"]
    report("four examples, warm", [(once(*ours), once(*peer)) for _ in range(6)][1:])
    cold = [(once(*ours, **empty_caches()), once(*peer, **empty_caches())) for _ in range(3)]
    report("four examples, caches empty", cold)
    file, our_caches, its_caches = table(100, 5), empty_caches(), empty_caches()
    for family in ("Normal", "Laplace", "Cauchy", "Logistic"):
        priors = f"weights={family}(0, 10)", "intercept=Normal(0, 10)", "sigma=HalfNormal(10)"
        data = ["linear-regression", file, "--y", "y", *(f"--prior={each}" for each in priors)]
        ours = [BAYESBOOK, "compare", *data, "--json"]
        peer = [PYTHON, HERE / "peers" / "regression.py", "pymc", file, 10_000, family]
        work = "a regression, caches empty" if family == "Normal" else f"then {family}"
        report(work, [(once(*ours, **our_caches), once(*peer, **its_caches))])


def examples() -> None:
    """The four built-in examples, through the other interfaces."""
    names = ["coin-bias", "beta-bernoulli", "gaussian-gaussian", "linear-regression"]
    code = f"import bayesbook\nfor name in {names}: print(bayesbook.compare(name))"
    print(f"from Python: {warm(PYTHON, '-c', code)}")
    print(f"compare, with figures and traces: {warm(BAYESBOOK, 'compare')}")
    print(
        f"one script: {warm(PYTHON, HERE.parent / 'comparisons' / 'beta_bernoulli.py', '--json')}"
    )


def beside(tools: list[str], scenario: str, file: str, draws: int, *priors: str) -> None:
    def rate(run: Timed, ess: float) -> str:
        return f"{run}, {ess / run.seconds:,.0f} effective draws a second"

    command = [BAYESBOOK, "compare", scenario, file, "--y", "y", *SAME_PRIORS, *priors, "--json"]
    once(*command, "--draws", 20, "--tune", 20, "--target-accept", 0.8)
    if (ours := once(*command, "--draws", draws)).seconds < 10:  # short runs are the noisy ones
        ours = warm(*command, "--draws", draws, repeats=5)
    ess = min(
        each["sampled"]["ess_bulk"] for each in json.loads(ours.output)["parameters"].values()
    )
    print(f"{scenario} on {file}: {rate(ours, ess)}; {json.loads(ours.output)['verdict']}")
    for tool in tools:
        script = [PYTHON, HERE / "peers" / "regression.py", tool, file]
        once(*script, 20)
        peer = once(*script, draws)
        ratio = ess / ours.seconds / (float(peer.output) / peer.seconds)
        print(f"  {tool}: {rate(peer, float(peer.output))}; ours is {ratio:.1f} times that")


def regression() -> None:
    for rows in (100, 100_000):
        noise = "--prior", "sigma=HalfNormal(10)"
        beside(["pymc", "bambi"], "linear-regression", table(rows, 20), 2500, *noise)


def logistic() -> None:
    for rows in (100, 100_000):
        beside(["logistic"], "logistic-regression", table(rows, 8, classes=True), 2500)


def sizes() -> None:
    """Default settings on ever larger tables."""
    for rows, columns in ((100, 20), (100_000, 20), (1_000_000, 20), (5000, 200)):
        data = ["linear-regression", table(rows, columns), "--y", "y", "--json"]
        caches = empty_caches()
        first, later = (once(BAYESBOOK, "compare", *data, **caches) for _ in range(2))
        exact = warm(BAYESBOOK, "exact", *data, repeats=1)
        print(f"{rows:,} × {columns}: compare {later} (compiling: {first}); exact {exact}")


def commands() -> None:
    """The commands that have no peer."""
    once(BAYESBOOK, "compare", "linear-regression")
    candidates = [f"--candidate=theta=Beta({k}, {k})" for k in (1, 5, 50)]
    for command in (
        ["--help"],
        ["exact", "beta-bernoulli"],
        ["check", "linear-regression", "--trace", "results/linear-regression.nc", "--json"],
        ["priors", "beta-bernoulli", *candidates],
        ["lesson", "conjugacy"],
        ["book"],
        ["dropout"],
    ):
        print(f"{' '.join(command[:2])}: {warm(BAYESBOOK, *command, repeats=1)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    functions = compiling, examples, regression, logistic, sizes, commands
    parts = {part.__name__: part for part in functions}
    scripts = {
        "in-process": ["in_process.py"],
        "features": ["features.py"],
        "refusals": ["refusals.py"],
        "hierarchies": ["hierarchy_speed.py"],
        "calibration": ["calibration_speed.py", *CALIBRATED],
        "dropout": ["dropout_speed.py"],
    }
    parser.add_argument("parts", nargs="*", choices=[*parts, *scripts], metavar="PART")
    parser.add_argument("--torch-python", type=Path, help="a Python with PyTorch, for dropout")
    options = parser.parse_args()
    torch = ["--torch-python", str(options.torch_python.absolute())] if options.torch_python else []
    with TemporaryDirectory() as scratch, chdir(scratch):
        for name in options.parts or [*parts, *scripts]:
            print(f"\n{name}", flush=True)
            if name in parts:
                parts[name]()
            elif name == "dropout" and not torch:
                print("skipped: give --torch-python")
            else:
                script, *words = *scripts[name], *torch * (name == "dropout")
                subprocess.run([PYTHON, HERE / script, *words], check=True)


if __name__ == "__main__":
    main()
