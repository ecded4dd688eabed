"""Count how often four checks are wrong: on right draws, and on each planted bug.

    python benchmarks/error_rates.py [--right 250] [--bugs 100] [--chains 1000] [--log FILE]

A count of 0 leaves that part out. `--chains` counts runs of each case in `known_chains.py`.
Every NUTS run has fresh data, its own seed and the default 4 × 10,000 draws, and all four checks
see the same draws. A right run's data come from the prior; a bug's come from the example's
posterior predictive. `--log` keeps one line a run, and a second call carries on from it.
"""

import argparse
import json
import sys
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np
from known_chains import CASES, draws_and_exact
from scipy import stats
from threadpoolctl import threadpool_limits

from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.solvers import dispatch
from bayesbook.api.inputs import pose
from bayesbook.comparisons import sampling
from bayesbook.comparisons.calibration.simulation import Simulator
from bayesbook.comparisons.planted_bugs import BUGS
from bayesbook.comparisons.scenarios import SCENARIOS
from bayesbook.comparisons.verdict.diagnostics import LEAST_ESS, LIMIT_ESS_KEY, WORST_R_HAT
from bayesbook.comparisons.verdict.draws import Draws
from bayesbook.comparisons.verdict.judgement import FALSE_ALARMS, judge
from bayesbook.models.sampler.settings import Settings

RIGHT = {name: pose(name) for name in SCENARIOS} | {
    "gaussian-gaussian, unknown sigma": pose(
        "gaussian-gaussian",
        priors={"mu": "ConjugateNormal(0, 5)", "variance": "InverseGamma(3, 8)"},
    ),
    "linear-regression, unknown sigma": pose(
        "linear-regression", priors={"sigma": "HalfNormal(1)"}
    ),
}
CHECKS = ("bayesbook", "R-hat and ESS", "fixed tolerances", "plain KS")


def diagnostics_object(summary):
    return any(
        row["r_hat"] > WORST_R_HAT or min(row["ess_bulk"], row[LIMIT_ESS_KEY]) < LEAST_ESS
        for row in summary.values()
    )


def tolerances_object(draws, exact):
    """Each mean and variance within rtol 0.1 and atol 0.05."""
    pairs = [(mean, draws[label].mean()) for label, mean in exact.means.items()]
    for label, each in exact.marginals.items():
        pairs += [(each.mean(), draws[label].mean()), (each.std() ** 2, draws[label].var())]
    return not np.allclose(*np.transpose(pairs), rtol=0.1, atol=0.05)


def ks_objects(draws, exact):
    """At the same nominal 0.1% as ours, shared between the unknowns."""

    def p_value(values, marginal):
        knots = np.sort(values)[np.linspace(0, len(values) - 1, 2000).astype(int)]
        probabilities = np.interp(values, knots, marginal.cdf(knots))  # some CDFs are costly
        return stats.kstest(probabilities, "uniform", method="asymp").pvalue

    p_values = [p_value(draws[label].ravel(), each) for label, each in exact.marginals.items()]
    return min(p_values) < FALSE_ALARMS / len(p_values)


def problem_and_sampler(case, rng):
    if case in RIGHT:
        posed = RIGHT[case]
        simulator = Simulator(posed.problem.scenario, posed.problem.priors, posed.rows)
        return simulator.draw(rng)[1], sampling.sample
    bug, example = BUGS[case], BUGS[case].problem()
    truth = dispatch.solve(example).points(rng, 1000).resample(rng, 1)
    simulator = Simulator(example.scenario, example.priors, example.scenario.example_rows())
    return bug.problem(simulator.rows_at(truth, rng)), bug.sample


def draws_and_posterior(case, index):
    if case in CASES:
        draws, exact = draws_and_exact(case, index)
        return Draws({"a": draws}), Posterior({"a": exact})
    rng = np.random.default_rng([zlib.crc32(case.encode()), index])
    problem, sample = problem_and_sampler(case, rng)
    exact = dispatch.solve(problem)
    draws = Draws.of(sample(problem, Settings(seed=int(rng.integers(2**63)))))
    return draws.matched([*exact.means, *exact.marginals] or [*problem.priors.free]), exact


def one_run(case, index):
    draws, exact = draws_and_posterior(case, index)
    judgement = judge(draws, exact)
    alarms = (
        judgement.verdict == "disagree",
        diagnostics_object(judgement.summary),
        exact.marginals and tolerances_object(draws.values, exact),
        exact.marginals and ks_objects(draws.values, exact),
    )
    return {
        "case": case,
        "index": index,
        **dict(zip(CHECKS, map(bool, alarms), strict=True)),
        "inconclusive": judgement.verdict == "inconclusive",
        "reason": judgement.reason,
        # Bonferroni's p-value for the whole comparison: below 0.1% exactly when an alarm is raised.
        "p": min((FALSE_ALARMS * f.p_value / f.alpha for f in judgement.findings), default=1),
    }


def print_table(title, groups):
    columns = [*CHECKS, "inconclusive"]
    print(f"| {title} | runs | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 2)}")
    for name, runs in groups.items():
        counts = [f"{sum(run[column] for run in runs):,}" for column in columns]
        print(f"| {name} | {len(runs):,} | {' | '.join(counts)} |")
    print()


def report(runs):
    by_case = defaultdict(list)
    for run in runs:
        by_case[run["case"]].append(run)
    for title, cases in (("right model", RIGHT), ("right draws", CASES)):
        if right := [run for case in cases for run in by_case[case]]:
            print_table(title, {case: by_case[case] for case in cases} | {"all": right})
            print_false_alarms(right)
    if bugs := {f"`{k}`: {bug.mistake}": by_case[k] for k, bug in BUGS.items() if by_case[k]}:
        print_table("bug", bugs)
        for check in CHECKS:
            caught = sum(np.mean([run[check] for run in each]) >= 0.95 for each in bugs.values())
            print(f"{check}: {caught} of {len(bugs)} bugs caught at least 95% of the time")


def print_false_alarms(right):
    for check in CHECKS:
        test = stats.binomtest(sum(run[check] for run in right), len(right))
        low, high = test.proportion_ci()
        print(f"{check}: {test.statistic:.2%} false alarms, 95% interval {low:.3%} to {high:.2%}")
    for level in (0.01, 0.1):
        share = np.mean([run["p"] < level for run in right])
        print(f"bayesbook, were its level {level:.0%}: {share:.2%} false alarms")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--right", type=int, default=250, help="runs of each right model")
    parser.add_argument("--bugs", type=int, default=100, help="runs of each bug")
    parser.add_argument("--chains", type=int, default=1000, help="runs of each known chain")
    parser.add_argument("--log", type=Path, default=Path("results/error-rates.jsonl"))
    given = parser.parse_args()
    given.log.parent.mkdir(parents=True, exist_ok=True)
    counts = dict.fromkeys(RIGHT, given.right) | dict.fromkeys(BUGS, given.bugs)
    counts |= dict.fromkeys(CASES, given.chains)
    wanted = [(case, index) for case, count in counts.items() for index in range(count)]
    wanted.sort(key=lambda key: key[1] / counts[key[0]])  # so a partial log covers every case
    with given.log.open("a+", buffering=1) as log, threadpool_limits(1):
        log.seek(0)
        done = {(run["case"], run["index"]): run for run in map(json.loads, log)}
        for number, key in enumerate(wanted, 1):
            if key not in done:
                done[key] = one_run(*key)
                print(json.dumps(done[key]), file=log)
                print(f"{number:,} of {len(wanted):,}", end="\r", file=sys.stderr)
    report([done[key] for key in wanted])


if __name__ == "__main__":
    main()
