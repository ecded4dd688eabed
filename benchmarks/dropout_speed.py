"""Time the dropout network against the same network in PyTorch, and measure prediction's memory.

    python benchmarks/dropout_speed.py --torch-python PYTHON_WITH_TORCH

The network is 8-50-1 with dropout at 0.05 on inputs and hidden units, in batches of 128.
Prediction is the mean and variance of 10,000 passes at every row. Each time is the best of three,
compiling is left out on both sides, and PyTorch is credited with its fastest setting.
"""

import argparse
import json
import resource
import subprocess
import sys
import timeit
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bayesbook.comparisons.dropout.scores import of_mixture
from bayesbook.models.dropout.network import Settings
from bayesbook.models.dropout.training import train

SETTINGS = Settings(hidden=(50,), rate=0.05, input_rate=0.05)
STEPS, PASSES = 4000, 10_000


def table(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 8))
    return x, np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + 0.3 * rng.normal(size=rows)


def ours(x, y):
    network = train(x, y, SETTINGS, STEPS)

    def predict():
        return [(block.mean(axis=1), block.var(axis=1)) for block in network.passes(x, PASSES)]

    jobs = {"training": lambda: train(x, y, SETTINGS, STEPS), "prediction": predict}
    return {name: min(timeit.repeat(job, number=1, repeat=3)) for name, job in jobs.items()}


def peer(python, rows):
    script = Path(__file__).with_name("dropout_torch_peer.py")
    command = [python, script, *map(str, (rows, STEPS, PASSES))]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--torch-python", default=sys.executable, help="an interpreter with torch")
    python = parser.parse_args().torch_python
    print("| work | rows | bayesbook, one thread | PyTorch | its fastest setting | ratio |")
    print("| --- | --- | --- | --- | --- | --- |")
    for rows in (1000, 100_000):
        x, y = table(rows)
        theirs = peer(python, rows)
        print(json.dumps(theirs), file=sys.stderr)
        for work, seconds in ours(x, y).items():
            setting, best = min(theirs[work].items(), key=lambda item: item[1])
            cells = f"{seconds:.3f} s | {best:.3f} s | {setting} | {best / seconds:.1f}"
            print(f"| {work} | {rows:,} | {cells} |")
    network = train(x, y, SETTINGS, STEPS)
    seconds = timeit.timeit(lambda: of_mixture(network.passes(x, PASSES), 0.3, y), number=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(f"\nPredicting {rows:,} rows with every score: {seconds:.1f} s.")
    print(f"The whole process peaked at {megabytes:.0f} MB.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
