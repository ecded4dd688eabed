"""A calibration's dict, and the gallery of bugs, as text and tables."""

from collections.abc import Iterator, Sequence
from functools import partial
from html import escape

from rich.console import Console
from rich.text import Text
from scipy import stats

from bayesbook.printing import result
from bayesbook.printing.console import captured
from bayesbook.printing.result import Facts

MOST_ROWS, MOST_PRIORS = 30, 12


def _lines(facts: Facts) -> Iterator[tuple[str, str]]:
    setting = [*result.setting(facts)]
    yield from setting[:MOST_PRIORS]
    if left_out := len(setting[MOST_PRIORS:]):
        yield "prior", f"{left_out:,} more in the JSON"
    kept = f"each thinned by its ESS to {facts['draws_kept']} draws"
    yield "runs", f"{facts['runs']:,} from seed {facts['seed']}, {kept}"
    for cause, count in list(facts["troubles"].items())[:3]:
        yield "trouble", f"in {count:,} of them, {cause}"
    yield "test", f"a right model fails at most {facts['false_alarm_rate']:.1%} of the time"


def _shown(facts: Facts) -> list[str]:
    """All of a few quantities, in the model's order, or else the worst, worst first."""
    return [*facts["worst" if len(facts["quantities"]) > MOST_ROWS else "quantities"]]


def coverage_table(facts: Facts) -> list[list[str]]:
    """How often each central interval held the truth, over the range of 99% of right models."""
    first: Facts = next(iter(facts["quantities"].values()), {})
    levels = {key: int(key.removeprefix("coverage")) for key in first if "coverage" in key}
    rows = [["coverage", *(f"{level}% interval" for level in levels.values()), "failed tests"]]
    for quantity in _shown(facts):
        row = facts["quantities"][quantity]
        rows.append([quantity, *(f"{row[k]:.1%}" for k in levels), ", ".join(row["alarms"]) or "-"])
    runs = facts["ranked"]
    ranges = [stats.binom.interval(0.99, runs, level / 100) for level in levels.values()]
    spans = [f"{100 * low / runs:.1f}–{high / runs:.1%}" for low, high in ranges]
    return [*rows, ["chance (99%)", *spans, ""]]


def show(facts: Facts, console: Console) -> None:
    result.print_setting(
        console, f"calibration of {result.heading(facts)} a data set", _lines(facts)
    )
    console.print()
    if facts["quantities"]:
        result.print_table(console, coverage_table(facts), text_columns=1)
        if left_out := facts["quantities"].keys() - _shown(facts):
            failed = sum(bool(facts["quantities"][each]["alarms"]) for each in left_out)
            console.print(
                f"The worst come first. The JSON has the other {len(left_out):,} quantities, of "
                f"which {failed or 'none'} failed a test."
            )
        console.print()
    result.print_verdict(console, facts["verdict"], f"{facts['reason']}.")


as_text = partial(captured, show)


def as_html(facts: Facts) -> str:
    return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(as_text(facts))}</pre>'


def show_bugs(bugs: Sequence[Facts], console: Console) -> None:
    """Each bug beside what R-hat and the ESS made of it, then what the verdicts said."""
    calibrated = ["calibration"] * any("calibration" in bug for bug in bugs)
    rows = [["bug", "scenario", "R-hat", "ESS", "verdict", *calibrated]]
    for bug in bugs:
        ranks = [bug.get(key, {}).get("verdict", "-") for key in calibrated]
        diagnostics = f"{bug['r_hat']:.3f}", f"{bug['ess']:,.0f}"
        rows.append([bug["name"], bug["scenario"], *diagnostics, bug["verdict"], *ranks])
    result.print_table(console, rows)
    for bug in bugs:
        console.print(Text.assemble("\n", (bug["name"], "bold"), f": {bug['mistake']}"))
        for lead, said in (("  ", bug), ("  Calibration. ", bug.get("calibration"))):
            if said:
                result.print_verdict(console, said["verdict"], f"{said['reason']}.", lead)
                result.print_lines(console, result.explanation(said))
