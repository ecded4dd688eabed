"""What a contest found about dropout, in sentences worded from its numbers."""

from collections.abc import Iterator, Mapping

from scipy import stats

from bayesbook.comparisons.dropout.differences import LEVEL, leaders, paired
from bayesbook.comparisons.dropout.scores import Forecast, root_mean_square
from bayesbook.comparisons.mc_dropout import Contest

GROWN = 1.5
FITTED_NOISE = " Its noise was fitted to these very rows, so that says little for it."
NAMES = {
    "own-network": "your network",
    "mc-dropout": "dropout",
    "exact-gp": "the Gaussian process",
    "exact-last-layer": "the exact last layer",
}


def conclusions(contest: Contest) -> Iterator[str]:
    """The ranking, then a few sentences on each dropout network, the user's last."""
    yield ranking(contest.forecasts)
    for name in reversed(contest.subjects):
        yield _prediction(name, contest.forecasts)
        if doubt := contest.details[name].get("doubt"):
            yield doubt
            continue
        fitted = contest.details[name].get("noise_given") is False
        yield _coverage(name, contest.forecasts[name]) + FITTED_NOISE * fitted
        yield _epistemic_sd(name, contest)
        yield from _growth(name, contest)


def ranking(forecasts: Mapping[str, Forecast]) -> str:
    """A method is best only if it is significantly ahead of every other."""
    if len(names := leaders(forecasts)) == 1:
        return f"Best test log-likelihood, significantly above every other: {names[0]}."
    return f"No method is best: {_listed(names)} are within error of the highest log-likelihood."


def _prediction(name: str, forecasts: Mapping[str, Forecast]) -> str:
    groups: dict[str, list[str]] = {"better than": [], "worse than": [], "within error of": []}
    better, worse, unsettled = groups.values()
    for other in (other for other in forecasts if other != name):
        gap = paired(forecasts[name], forecasts[other])["log_likelihood"]
        (unsettled if not gap.significant else better if gap.difference > 0 else worse).append(
            other
        )
    parts = [f"{words} {_listed(others)}" for words, others in groups.items() if others]
    return f"By log-likelihood, {NAMES[name]} predicts {'; '.join(parts)}."


def _coverage(name: str, forecast: Forecast) -> str:
    n, share = len(forecast.y), float(forecast.coverage(0.95))
    held, reading = round(n * share), "which chance can explain"
    if stats.binomtest(held, n, 0.95).pvalue < LEVEL:
        reading = f"so it is too {'wide' if share > 0.95 else 'narrow'}"
    return f"Its 95% interval holds {held:,} of {n:,} test rows ({share:.1%}), {reading}."


def _epistemic_sd(name: str, contest: Contest) -> str:
    ours, theirs = (contest.forecasts[k] for k in (name, contest.reference))
    size, exact = (root_mean_square(each.epistemic_sd) for each in (ours, theirs))
    gap = paired(ours, theirs)["epistemic_sd"]
    reading = "larger" if gap.difference > 0 else "smaller"
    return (
        f"Its epistemic sd on the test rows is {size:.3g}, against {exact:.3g} for "
        f"{NAMES[contest.reference]}: {factor(size / exact)} times as large, and "
        f"{f'significantly {reading}' if gap.significant else 'within error of it'}."
    )


def _growth(name: str, contest: Contest) -> Iterator[str]:
    ours, theirs = (contest.details[k] for k in (name, contest.reference))
    reference, key = NAMES[contest.reference], "growth_on_test_rows"
    if key in ours and key in theirs:
        ratio, se = ours[key], ours[f"{key}_se"]
        reading = "grows" if ratio > 1 else "shrinks"
        yield (
            f"From the test rows nearest the training rows to the farthest, that sd "
            f"{reading if abs(ratio - 1) > 2 * se else 'does not clearly change'}: "
            f"× {ratio:.2f} ± {se:.2f}, against × {theirs[key]:.2f} for {reference}."
        )
    if "sd_far_outside" in ours:
        near, far = ours["sd_at_training_rows"], ours["sd_far_outside"]
        reading = "grows" if far > GROWN * near else "hardly grows" if far > near else "shrinks"
        yield (
            f"Far outside the data it {reading}, from {near:.3g} at the training rows to "
            f"{far:.3g}, which is {factor(far / theirs['sd_far_outside'])} times that of "
            f"{reference} there."
        )


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def factor(ratio: float) -> str:
    """
    >>> factor(0.0123), factor(1234.5)
    ('0.012', '1,200')
    """
    return f"{float(f'{ratio:.2g}'):,g}"
