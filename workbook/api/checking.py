"""`check`: a verdict on draws that another program made."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypedDict, Unpack

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.targets.base import ExactTarget
from bayesbook.api import idata as extra
from bayesbook.api.comparing import Comparison, judged, question
from bayesbook.api.matching import Reading, match_trace
from bayesbook.api.other_orders import report_passing_reading
from bayesbook.api.references import reference_for
from bayesbook.api.result import Interval
from bayesbook.api.solving import answer
from bayesbook.comparisons.any_model import loading
from bayesbook.comparisons.verdict.draws import Draws, Trace
from bayesbook.comparisons.verdict.names import Name
from bayesbook.models.sampler.settings import CAUTIOUS_TARGET, Settings
from bayesbook.traces.angles import wrap_angles
from bayesbook.traces.objects import read_draws
from bayesbook.traces.orders import Order
from bayesbook.traces.weights import GIVEN, Weights


def check(
    draws: object,
    reference: object,
    *,
    rename: Mapping[str, str] | None = None,
    order: str | Sequence[str] | None = None,
    weights: ArrayLike | None = None,
    log_weights: ArrayLike | None = None,
    seed: int | None = None,
    target_accept: float | None = None,
    time_limit: float | None = None,
) -> Comparison:
    """Judge draws that another program made.

    `draws` is an array (chain, draw, dim), a dict of arrays (chain, draw, ...), an ArviZ DataTree,
    a DataFrame, a sampler of NumPyro's or emcee's, one or more trace files, or a PyMC or Bambi
    model, which is then sampled with `seed` and `target_accept`. `weights` or `log_weights` has a
    number for each draw, or names the entry that does.

    `reference` is a result of `exact`, a model for it to solve within `time_limit`, a target, a
    SciPy distribution or a dict of them, or other draws. `rename` maps the draws' names to its own.
    `order` declares the order of what has only positions: "reference", "appearance",
    "appearance-kept", "text" or "caseless" for numbered groups, or a list of the groups or of the
    draws' variables.

    >>> from scipy import stats
    >>> too_narrow = np.random.default_rng(0).normal(0, 0.95, (4, 10_000))
    >>> check({"mu": too_narrow}, {"mu": stats.norm(0, 1)}).reason
    'the sd of mu is 4.8% too small, ... standard errors'
    """
    if weights is not None and log_weights is not None:
        raise InputError("the weights are given twice, as --weights and --log-weights; keep one")
    rename, declared_order = rename or {}, Order.parse(order)
    if loading.is_model(reference) and not hasattr(reference, "rvs"):
        reference = answer(reference, None, Interval(), time_limit)
    elif time_limit is not None:
        raise InputError("time_limit is for solving a model, and this reference is solved; drop it")
    given = log_weights if weights is None else weights
    entry = given if isinstance(given, str) else GIVEN
    select_reference = reference_for(reference, rename)
    model = loading.load(draws).model if loading.is_built(draws) else None
    if model:
        from bayesbook.comparisons.sampling import sample_model

        seed = Settings.seed if seed is None else seed
        settings = Settings(seed=seed, target_accept=target_accept, first_target=CAUTIOUS_TARGET)
        draws = sample_model(model, settings)
    elif seed is not None or target_accept is not None:
        raise InputError(
            "seed and target_accept are for sampling a pm.Model, and these draws are already "
            "made; leave them out"
        )

    def read(trace: Trace) -> tuple[Trace, Reading]:
        unknowns = replace(trace, values={k: x for k, x in trace.values.items() if k.text != entry})
        return unknowns, match_trace(unknowns, select_reference(unknowns), rename, declared_order)

    trace, (unknowns, reading) = read_draws(draws, read, given if entry == GIVEN else None)
    if given is not None:
        weighting: Weights | None = Weights(entry, are_logs=weights is None)
    else:
        weighting = None if model else Weights.among(trace, reading.match.unused)

    def judge(reading: Reading) -> Comparison:
        result = _judge_reading(draws, trace, reading, weighting)
        return result.with_density_of(model) if model else result

    declared = None if order is None else declared_order
    read_in_order = partial(match_trace, unknowns, reading.reference, rename)
    return report_passing_reading(judge(reading), reading, declared, read_in_order, judge)


def _judge_reading(
    source: object, trace: Trace, reading: Reading, weighting: Weights | None
) -> Comparison:
    """Return the verdict on one `reading` of `trace`, which was read from `source`."""
    against, draws, notes = reading.reference, reading.match.draws, [*reading.notes]
    posterior = against.posterior
    if weighting:
        draws, note = weighting.applied(trace, draws)
        notes.append(note)
    if against.target and against.answer:
        draws = _constrained(draws, against.target, question(posterior, against.answer))
    draws, angle_notes = wrap_angles(draws, against.angles)
    if weighting or against.target or not trace.named or _is_dict(source):
        idata = extra.as_idata(posterior.variables, draws.values, draws.shape)
    else:
        idata = source if isinstance(source, xr.DataTree) else _whole(trace)
    result = judged(idata, draws, posterior, against.answer, "sampled")
    notes += [*angle_notes, *against.notes]
    return replace(result, matched=reading.match.sources, trace_notes=notes, against=against.name)


class Options(TypedDict, total=False):
    """The keywords of `check`."""

    rename: Mapping[str, str] | None
    order: str | Sequence[str] | None
    weights: ArrayLike | None
    log_weights: ArrayLike | None
    seed: int | None
    target_accept: float | None
    time_limit: float | None


def assert_agrees(draws: object, reference: object, **options: Unpack[Options]) -> Comparison:
    """`check`, and an AssertionError that says why if the verdict is anything but `agree`."""
    __tracebackhide__ = True  # pytest then points at the caller's line
    if result := check(draws, reference, **options):
        return result
    lines = [f"{result.verdict}: {result.reason}"]
    lines += [f"cause: {each['text']}" for each in result.causes]
    raise AssertionError("\n".join([*lines, *(f"note: {note}" for note in result.notes)]))


def _constrained(draws: Draws, target: ExactTarget, labels: list[str]) -> Draws:
    """A problem's answer is known for its own unknowns, and not for their coordinates."""
    values = target.values(
        np.column_stack([x.ravel() for x in draws.values.values()]).astype(float)
    )
    return replace(draws, values={k: values[k].reshape(draws.shape).astype(float) for k in labels})


def _is_dict(draws: object) -> bool:
    """Its arrays may differ in shape, so only the judged ones make a trace."""
    return isinstance(draws, Mapping) and not isinstance(draws, xr.DataTree)


def _whole(trace: Trace) -> xr.DataTree:
    """All that the files held, under their own names."""
    values = {Name.of(name.variable, name.index).text: each for name, each in trace.values.items()}
    idata = extra.as_idata(trace.arrays, values, trace.shape)
    if trace.diverging is not None:
        idata["sample_stats"] = extra.dataset((), {"diverging": trace.diverging}, trace.shape)
    return idata
