"""Is a reference right or absent? `exact` on random models, against their known answers.

    python benchmarks/random_model_accuracy.py --seed 1 --models 300 --log random.jsonl

A miss is that of a mean or an sd, in units of `reference_error`. Exact draws of each model are then
judged against its reference. The run resumes from its log; delete that file to measure afresh.
"""

import argparse
import json
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from random_models import FAMILIES, generate_case, get_family

import bayesbook

ORACLE_ERROR = 1e-6  # in sds; what the grids resolve
MAX_STANDARD_ERRORS = 5
DRAW_SHAPE = 4, 1000
MAX_CHECK_COUNT, CHECKED_LABEL_COUNT = 10, 200  # larger models get fewer sets of exact draws


def measure_misses(facts, moments):
    """Return the largest miss in stated errors, its label, and how many moments are null.

    A moment that is given but does not exist is an infinite miss.
    """
    misses, null_count = [(0.0, "")], 0
    for name, (means, sds) in moments.items():
        for index in np.ndindex(np.shape(means)):
            label = f"{name}{list(index) or ''}"
            row, sd = facts["parameters"][label]["exact"], np.asarray(sds)[index]
            scale = sd if np.isfinite(sd) else (row["q975"] - row["q025"]) / 4
            error = np.hypot(facts["reference_error"], ORACLE_ERROR) * max(scale, 1e-9)
            for moment, expected in (("mean", np.asarray(means)[index]), ("sd", sd)):
                if row[moment] is None:
                    null_count += bool(np.isfinite(expected))
                else:
                    miss = np.nan_to_num(abs(row[moment] - expected) / error, nan=np.inf)
                    misses.append((float(miss), f"{moment} of {label}"))
    return *max(misses), null_count


def measure_case(seed, index):
    family, generator, case = generate_case(seed, index)
    began = time.perf_counter()
    reference = bayesbook.exact(case.model)
    facts, label_count = reference.to_dict(), len(reference.labels)
    row = {"seed": seed, "index": index, "family": family, "generator": generator}
    row |= {"labels": label_count, "seconds": round(time.perf_counter() - began, 1)}
    if facts["reference"] == "none":
        return row | {"declined": facts["reason"].split(";")[0]}
    miss, worst, null_count = measure_misses(facts, case.moments)
    row |= {"error": facts["reference_error"], "miss": miss, "worst": worst, "null": null_count}
    if facts["log_evidence"] is not None:
        row["evidence_miss"] = abs(facts["log_evidence"] - case.log_evidence)
    row["verdicts"], rng = [], np.random.default_rng([seed, index, 1])
    for _ in range(np.clip(CHECKED_LABEL_COUNT // label_count, 1, MAX_CHECK_COUNT)):
        draws = case.draw(rng, np.prod(DRAW_SHAPE))
        shaped = {name: x.reshape(*DRAW_SHAPE, *x.shape[1:]) for name, x in draws.items()}
        result = bayesbook.check(shaped, reference)
        row["verdicts"].append(result.verdict)
        if not result:
            row["reason"] = result.reason
    return row


def print_table(rows):
    print(
        "| family | answered | largest stated error, sds | largest miss, stated errors "
        "| largest miss of the log evidence | exact draws: `disagree` | `inconclusive` |"
    )
    print("| --- " * 7 + "|")
    for family in [*FAMILIES, "all"]:
        own = [row for row in rows if family in (row["family"], "all")]
        answered = [row for row in own if "miss" in row]
        error, miss, evidence = (
            max((row.get(key, 0) for row in answered), default=np.nan)
            for key in ("error", "miss", "evidence_miss")
        )
        verdicts = Counter(verdict for row in answered for verdict in row["verdicts"])
        print(
            f"| {family} | {len(answered)} of {len(own)} | {error:.4f} | {miss:.1f} | "
            f"{evidence:.3f} | {verdicts['disagree']} of {verdicts.total():,} | "
            f"{verdicts['inconclusive']} |"
        )
    wrong = [row["index"] for row in rows if row.get("miss", 0) > MAX_STANDARD_ERRORS]
    print(f"\nOff by more than {MAX_STANDARD_ERRORS} stated errors: {wrong or 'none'}.")
    print(f"With a null moment that exists: {sum(row.get('null', 0) > 0 for row in rows)}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", type=int, default=300)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=[*FAMILIES])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--log", type=Path, default=Path("random_models.jsonl"))
    options = parser.parse_args()
    options.log.touch()
    rows = [json.loads(line) for line in options.log.read_text().splitlines()]
    indices = [j for j in range(options.models) if get_family(j) in options.families]
    rows = [row for row in rows if row["seed"] == options.seed and row["index"] in indices]
    missing = sorted(set(indices) - {row["index"] for row in rows})
    with ProcessPoolExecutor(options.workers) as pool, options.log.open("a") as log:
        for row in pool.map(partial(measure_case, options.seed), missing):
            rows.append(row)
            print(json.dumps(row), file=log, flush=True)
    print_table(rows)


if __name__ == "__main__":
    main()
