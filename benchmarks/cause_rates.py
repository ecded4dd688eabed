"""How often the true cause of a disagreement is listed, and how often the model is falsely blamed.

usage: python benchmarks/cause_rates.py [--gallery 10] [--further 10] [--outside 30] [--log FILE]

Every run has data of its own. Odd runs have 4,000 draws, and even ones 40,000. Only the draws are
given to `check`, so no density is compared. The benchmark resumes from its log. It needs emcee.
"""

import argparse
import json
import logging
import re
import time
import zlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from wrong_posteriors import FURTHER, OUTSIDE

import bayesbook
from bayesbook.comparisons.planted_bugs import BUGS
from bayesbook.models.sampler.settings import Settings

BLAME = ("prior", "jacobian", "likelihood", "data")


def planted(name, rng, short):
    """NUTS or ADVI, on data from the posterior predictive of the bug's example."""
    bug = BUGS[name]
    example = bayesbook.exact(bug.host, priors=bug.priors)
    rows, truth = example.posed.rows, example.posterior.draw(rng, 1)
    y = example.problem.observation(truth, rows).rvs(random_state=rng)
    rows = replace(rows, y=np.ravel(y).astype(float))
    x = {"x": dict(zip(rows.columns, rows.x.T, strict=True))} if rows.columns else {}
    reference = bayesbook.exact(bug.host, y=rows.y, priors=bug.scenario.example_priors, **x)
    settings = Settings(draws=1000 if short else 10_000, seed=int(rng.integers(2**31)))
    return bug.sample(bug.problem(rows), settings), reference


def run(part, name, index, seed):
    rng, short = np.random.default_rng([zlib.crc32(name.encode()), index, seed]), bool(index % 2)
    shape = (16, 250) if short else (64, 625)
    if part == "gallery":
        draws, reference = planted(name, rng, short)
        kind, words = BUGS[name].cause
    else:
        build, sample, kind, words = FURTHER.get(name) or (*OUTSIDE[name], None, "")
        model = (build if kind else build[index // 2 % len(build)])(rng)
        draws, reference = sample(model, rng, shape), model.exact()
    result = bayesbook.check(draws, reference)
    start = time.process_time()
    causes = result.causes
    if kind:
        hit = any(each["kind"] == kind and re.search(words, each["text"]) for each in causes)
    else:
        hit = any(each["kind"] in BLAME for each in causes)
    facts = {"part": part, "name": name, "index": index, "short": short, "verdict": result.verdict}
    return facts | {"hit": hit, "seconds": time.process_time() - start, "causes": causes}


def table(part, runs):
    groups = defaultdict(list)
    for each in runs:
        groups[each["name"]].append(each)
    counted = "model blamed" if part == "outside" else "true cause listed"
    print(f"\n| {part} | runs | {counted}, 40,000 draws | 4,000 draws |\n| --- | --- | --- | --- |")
    for name, own in (groups | {"all": runs}).items():
        failed = [each for each in own if each["verdict"] == "disagree"]
        hits = [[each["hit"] for each in failed if each["short"] == short] for short in (0, 1)]
        print(f"| {name} | {len(own)} | {' | '.join(f'{sum(h)} of {len(h)}' for h in hits)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for part, runs in {"gallery": 10, "further": 10, "outside": 30}.items():
        parser.add_argument(f"--{part}", type=int, default=runs, help="runs of each fault")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log", type=Path, default=Path("cause_rates.jsonl"))
    options = parser.parse_args()
    logging.getLogger("pymc").setLevel(logging.ERROR)
    options.log.touch()
    done = [*map(json.loads, options.log.read_text().splitlines())]
    parts, wanted = {"gallery": BUGS, "further": FURTHER, "outside": OUTSIDE}, vars(options)
    jobs = [(k, name, j) for k, names in parts.items() for name in names for j in range(wanted[k])]
    logged = {(each["part"], each["name"], each["index"]): each for each in done}
    for job in sorted(jobs, key=lambda job: job[2] / wanted[job[0]]):
        if job not in logged:
            logged[job] = run(*job, options.seed)
            with options.log.open("a") as log:
                print(json.dumps(logged[job]), file=log)
    done = [logged[job] for job in jobs]
    for part in parts:
        table(part, [each for each in done if each["part"] == part])
    seconds = [each["seconds"] for each in done if each["verdict"] == "disagree"]
    print("\nCPU seconds to find causes (median, 99%, most):", np.quantile(seconds, [0.5, 0.99, 1]))


if __name__ == "__main__":
    main()
