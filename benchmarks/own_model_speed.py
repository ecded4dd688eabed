"""Effective draws a second of `exact` on users' models, beside `pm.sample` at 4 × 10,000.

    python benchmarks/own_model_speed.py MODEL.py ...

Both are whole processes with warm caches. Ours counts 1 / reference_error², up to 250,000; the
peer's is its smallest bulk ESS.
"""

import json
import sys
from pathlib import Path

import numpy as np
from timing import BAYESBOOK, once

PEER = str(Path(__file__).with_name("peers") / "own_model.py")
MOST_DRAWS = 250_000


def main(files):
    print("| model | `exact`, s | MB | its error, sd | `pm.sample`, s | its ESS | ratio |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    ratios = []
    for file in files:
        once(BAYESBOOK, "exact", file, "--json", "--time-limit", 0.5)  # these two fill the caches
        once(sys.executable, PEER, file, 10)
        ours, peer = (
            once(BAYESBOOK, "exact", file, "--json"),
            once(sys.executable, PEER, file, 10_000),
        )
        error, ess = json.loads(ours.output)["reference_error"], float(peer.output.split()[-1])
        ratios.append(min(error**-2, MOST_DRAWS) / ours.seconds / (ess / peer.seconds))
        cells = f"{ours.seconds:.1f} | {ours.megabytes:,.0f} | {error:.4f} | {peer.seconds:.1f}"
        print(f"| {Path(file).stem} | {cells} | {ess:,.0f} | {ratios[-1]:.1f} |", flush=True)
    print(f"| geometric mean | | | | | | {np.exp(np.log(ratios).mean()):.1f} |")


if __name__ == "__main__":
    main(sys.argv[1:])
