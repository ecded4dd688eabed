"""Redraw the gallery in this folder: `make figures`."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

CANDIDATES = ["theta=Beta(1, 1)", "theta=Beta(20, 20)", "theta=Beta(2, 8)", "theta=Known(0.5)"]
COMMANDS = [
    ["compare"],
    ["compare", "logistic-regression"],
    ["compare", "gamma-poisson"],
    ["compare", "hierarchical-normal"],
    ["priors", "beta-bernoulli", *(f"--candidate={each}" for each in CANDIDATES)],
    ["calibrate", "linear-regression"],
    ["bugs", "ignored-likelihood", "variance-as-sd", "--runs", "1000"],
    ["dropout"],
]

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for command in COMMANDS:
            subprocess.run(
                [sys.executable, "-m", "bayesbook", *command, "--out", scratch], check=True
            )
        # Draws made with sigma = 0.5, held against the posterior for 0.53.
        trace = ["--trace", f"{scratch}/linear-regression.nc", "--sigma", "0.53", "--out", scratch]
        subprocess.run(
            [sys.executable, "-m", "bayesbook", "check", "linear-regression", *trace], check=False
        )
        for figure in Path(scratch).glob("*.png"):
            if not figure.name.startswith("bug-"):
                shutil.copy(figure, Path(__file__).parent)
