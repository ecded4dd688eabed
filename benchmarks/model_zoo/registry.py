"""What the zoo holds for each model, and how a module adds one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import arviz as az
import numpy as np
import pymc as pm


@dataclass(frozen=True)
class Truth:
    """A posterior's moments by label, and its normalised log density at {variable: value}."""

    moments: dict
    log_density: Callable | None = None
    details: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """A model, its group in a table, the source of its answer, and the code that finds that."""

    build: Callable[[], pm.Model]
    kind: str
    truth_from: str
    solve: Callable[[pm.Model], Truth]


MODELS: dict[str, Entry] = {}


def moment(mean, sd, mean_error=0.0, sd_error=0.0):
    """One label's answer. A moment that does not exist is None, as is its error."""
    answer = {"mean": mean, "sd": sd, "mean_error": mean_error, "sd_error": sd_error}
    return {
        k: float(v) if np.isfinite(answer[k.split("_")[0]]) else None for k, v in answer.items()
    }


def moments(name, mean, sd):
    """Exact answers for each element of a variable."""
    mean, sd = np.broadcast_arrays(mean, sd)
    return {f"{name}{list(i) if i else ''}": moment(mean[i], sd[i]) for i in np.ndindex(mean.shape)}


def data_of(model):
    """The observations and the `pm.Data` of a model, by name."""
    values = {rv.name: model.rvs_to_values[rv] for rv in model.observed_RVs}
    values |= {variable.name: variable for variable in model.data_vars}
    return {name: np.asarray(value.eval(mode="FAST_COMPILE")) for name, value in values.items()}


def solves(build, kind, truth_from):
    """Add a model whose truth the decorated function finds from the model's data alone."""

    def add(solve):
        MODELS[build.__name__] = Entry(build, kind, truth_from, lambda m: solve(**data_of(m)))
        return solve

    return add


def sampled(kind, labels, draws, target_accept):
    """Add the decorated model, with its truth from four chains of `draws` draws."""

    def add(build):
        solve = partial(nuts, labels=labels, draws=draws, target_accept=target_accept)
        MODELS[build.__name__] = Entry(build, kind, "NUTS", solve)
        return build

    return add


def nuts(model, labels, draws, target_accept):
    idata = pm.sample(
        draws,
        tune=1000,
        chains=4,
        cores=1,
        target_accept=target_accept,
        random_seed=1,
        model=model,
        progressbar=False,
        compute_convergence_checks=False,
    )
    rows = []
    for name in dict.fromkeys(label.split("[")[0] for label in labels):
        variable = idata.posterior[name]
        if variable.size > 4 * draws * 20:  # summarise only the wanted rows of a long variable
            first = {x.split("[")[1].strip("]").split(",")[0] for x in labels if f"{name}[" in x}
            variable = variable.isel({variable.dims[2]: sorted(map(int, first))})
        rows += az.summary(variable.to_dataset(), round_to="none").iterrows()
    rows = {label: dict(rows)[label] for label in labels}
    return Truth(
        {k: moment(*row[["mean", "sd", "mcse_mean", "mcse_sd"]]) for k, row in rows.items()},
        details={
            "draws": 4 * draws,
            "divergences": int(idata.sample_stats["diverging"].sum()),
            "target_accept": target_accept,
            "r_hat": max(float(row["r_hat"]) for row in rows.values()),
        },
    )
