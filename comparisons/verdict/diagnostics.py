"""ArviZ's summary of the draws, and the faults in it that rule out any verdict."""

from collections.abc import Mapping

import numpy as np
from arviz_stats.base import array_stats
from scipy import special

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict import confinement
from bayesbook.comparisons.verdict.autocorrelation import rank_scores
from bayesbook.comparisons.verdict.draws import Draws

LEAST_ESS = 400
LEAST_DRAWS = 20
WORST_R_HAT = 1.01
MANY_CHAINS = 8
OUTLIER = 6  # robust sds between one chain's mean and the others'
DEFAULT_INTERVAL_PROBABILITY = 0.95
LIMIT_QUANTILES = (0.11, 0.89)  # where the ESS is held to LEAST_ESS, whatever interval is shown
LIMIT_ESS_KEY = "ess_at_limit_quantiles"

type Summary = Mapping[str, Mapping[str, float]]


def summarise(
    draws: Array, interval_probability: float = DEFAULT_INTERVAL_PROBABILITY
) -> dict[str, float]:
    """Return the columns of `az.summary(ci_prob=interval_probability)` for `draws` (chain, draw).

    Three quantiles and the ESS at `LIMIT_QUANTILES` are added. As in ArviZ, `ess_tail` is taken at
    the ends of the equal-tailed interval, even where the interval shown is of highest density.

    The draws go in standardised, so that their powers neither overflow nor vanish. Chains too
    short for ArviZ are joined.
    """
    names = (
        "mean",
        "sd",
        "q025",
        "q50",
        "q975",
        "ess_bulk",
        "ess_tail",
        "r_hat",
        "mcse_mean",
        "mcse_sd",
        LIMIT_ESS_KEY,
    )
    summary = dict.fromkeys(names, np.nan)
    if not np.isfinite(draws).all():
        return summary
    low, middle, high = np.quantile(draws := draws.astype(float), [0.025, 0.5, 0.975])
    scale = float(abs(draws - middle).max()) or 1.0
    z = (draws - middle) / scale
    summary |= {"mean": middle + scale * z.mean(), "q025": low, "q50": middle, "q975": high}
    summary["sd"] = scale * z.std(ddof=min(z.size - 1, 1))
    z = _joined(z) if z.shape[1] < LEAST_DRAWS else z
    if z.shape[1] >= LEAST_DRAWS and z.any():
        chains = z if len(z) > 1 else z[0, : z.size // 2 * 2].reshape(2, -1)
        halves = _halves(chains)
        bulk, folded = _rank_normalised(halves), _rank_normalised(abs(halves - np.median(halves)))
        with np.errstate(all="ignore"):  # chains that never move have no variance to divide by
            summary |= {
                "ess_bulk": array_stats.ess(
                    bulk if len(z) > 1 else _rank_normalised(_halves(z)), method="identity"
                ),
                "ess_tail": array_stats.ess(z, method="tail", prob=(1 - interval_probability) / 2),
                LIMIT_ESS_KEY: array_stats.ess(z, method="tail", prob=LIMIT_QUANTILES),
                "r_hat": max(array_stats.rhat(x, method="identity") for x in (bulk, folded)),
                "mcse_mean": scale * array_stats.mcse(z, method="mean"),
                "mcse_sd": scale * array_stats.mcse(z, method="sd"),
            }
    return {name: float(value) for name, value in summary.items()}


def _halves(chains: Array) -> Array:
    half = chains.shape[1] // 2
    return np.vstack([chains[:, :half], chains[:, -half:]])


def _rank_normalised(x: Array) -> Array:
    """As ArviZ does it, which would rank twice as often and with a slower sort."""
    _, where, counts = np.unique(x, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return np.asarray(special.ndtri((ranks - 3 / 8) / (x.size + 1 / 4))[where])


def _joined(draws: Array) -> Array:
    """The chains laid end to end, as four long ones."""
    return draws.ravel()[: draws.size // 4 * 4].reshape(4, -1)


def _r_hat(draws: Array, plain: float) -> float:
    """R-hat, of the chains joined into four if they are many and none stands out.

    Right chains give R-hat² ≈ 1 + 2 chains / ESS, so the usual limit suits only a few of them.
    """
    if len(draws) <= MANY_CHAINS or not plain > WORST_R_HAT:
        return plain
    z = rank_scores(draws)
    for means in (z.mean(axis=1), rank_scores(abs(z)).mean(axis=1)):
        distances = abs(means - np.median(means))
        sd = np.median(distances) / special.ndtri(0.75)
        # With under 16 effective draws in a chain, a right one can stand out too.
        if sd < 16**-0.5 and distances.max() > OUTLIER * sd:
            return plain
    return float(array_stats.rhat(_joined(z)))


def sampled_interval(draws: Array, probability: float, kind: str) -> Array:
    """ArviZ's equal-tailed ("eti") or highest-density ("hdi") interval."""
    if not np.isfinite(draws).all() or draws.size * (1 - probability) < 1:
        return np.full(2, np.nan)
    return np.asarray(getattr(array_stats, kind)(draws.ravel().astype(float), probability))


def unusable(draws: Draws) -> str | None:
    """Why nothing at all can be computed from these draws."""
    for label, values in draws.values.items():
        if bad := int((~np.isfinite(values)).sum()):
            return f"{bad:,} draws of {label} are NaN or infinite; find what in the model overflows"
        if (length := values.shape[1]) < LEAST_DRAWS and values.size < LEAST_ESS:
            return (
                f"{len(values):,} chain(s) of {length} draws are too short to judge; take more "
                "draws, and check that they are shaped (chain, draw)"
            )
    return None


def _is_sorted(x: Array) -> bool:
    steps = np.count_nonzero(x[1:] > x[:-1]), np.count_nonzero(x[1:] < x[:-1])
    return bool(min(steps) == 0 and max(steps) > LEAST_DRAWS)


def faults(draws: Draws, summary: Summary, may_be_constant: set[str]) -> list[str]:
    """The reasons to distrust the Monte Carlo errors, each with its remedy."""
    if draws.fault:
        return [draws.fault]
    found = []
    if draws.divergences:
        found.append(
            f"{draws.divergences:,} draws diverged; sample with a higher target acceptance rate"
        )
    stuck = [k for k, row in summary.items() if row["sd"] == 0 and k not in may_be_constant]
    stuck += [
        k for k, row in summary.items() if row["sd"] > 0 and confinement.is_frozen(draws.values[k])
    ]
    if stuck:
        return [*found, f"the draws of {stuck[0]} never move; check the sampler's step size"]
    if not (moving := {label: row for label, row in summary.items() if row["sd"] > 0}):
        return found
    if label := next((k for k in moving if _is_sorted(draws.values[k].ravel())), None):
        return [*found, f"the draws are sorted by {label}; pass them in the order of drawing"]
    for label, row in moving.items():
        if confined := _describe_confinement(label, draws.values[label], row["r_hat"]):
            return [*found, confined]
    r_hats = {label: _r_hat(draws.values[label], row["r_hat"]) for label, row in moving.items()}
    label = max(r_hats, key=lambda k: np.nan_to_num(r_hats[k]))
    if (r_hat := r_hats[label]) > WORST_R_HAT:
        joined = "" if r_hat == moving[label]["r_hat"] else " with the chains joined into four"
        found.append(
            f"the chains differ (R-hat of {label}{joined} is {r_hat:.3f}, above {WORST_R_HAT}); "
            "take more draws after a longer warm-up"
        )
    return [*found, *_describe_low_ess(moving)]


def _describe_confinement(label: str, draws: Array, r_hat: float) -> str | None:
    """Return a sentence if each chain of `draws` stays near its start or on one side of a value.

    `r_hat` is the summary's, which says nothing of chains so short that they were joined.
    """
    are_joined = draws.shape[1] < LEAST_DRAWS
    if len(draws) < 2 or not (are_joined or r_hat > WORST_R_HAT):
        return None
    evidence = "" if are_joined else f" (R-hat of {label} is {r_hat:.3f}, above {WORST_R_HAT})"
    if confinement.is_nearly_frozen(draws):
        return (
            f"the chains differ{evidence}: each barely moves from its first value of {label}; "
            "check the sampler's step size"
        )
    if (value := confinement.find_separating_value(draws)) is not None:
        return (
            f"the chains differ{evidence}: each stays on one side of {label} = {value:.3g}, as "
            "when they are stuck or in separate modes; check that the sampler can move between them"
        )
    return None


def _describe_low_ess(summary: Summary) -> list[str]:
    """Return a sentence on the lowest ESS in `summary`, if it is below `LEAST_ESS`.

    Only the bulk ESS is quoted, since the table's tail ESS is taken at other quantiles.
    """
    label = min(summary, key=lambda k: summary[k]["ess_bulk"])
    if not (bulk_ess := summary[label]["ess_bulk"]) >= LEAST_ESS:
        return [
            f"{label} has only {bulk_ess:.0f} effective draws, and a verdict needs {LEAST_ESS}; "
            "take more draws"
        ]
    label = min(summary, key=lambda k: summary[k][LIMIT_ESS_KEY])
    if summary[label][LIMIT_ESS_KEY] < LEAST_ESS:
        lower, upper = LIMIT_QUANTILES
        return [
            f"{label} has too few effective draws at its {lower:.0%} or {upper:.0%} quantile, "
            f"where a verdict needs {LEAST_ESS}; take more draws"
        ]
    return []
