"""What `check` holds draws against: an answer, a target, distributions, or other draws."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from bayesbook.analytic.bounds import Bounds
from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.posterior import Posterior
from bayesbook.analytic.rows import Rows
from bayesbook.analytic.targets.base import ExactTarget, numbered
from bayesbook.analytic.targets.catalogue import CATALOGUE, named
from bayesbook.analytic.unknowns import Variable
from bayesbook.api.answer import Answer
from bayesbook.api.comparing import question
from bayesbook.api.distributions import REMEDY, Angle, Stated, as_posterior, is_distribution
from bayesbook.api.formula_terms import adapt_terms
from bayesbook.api.solving import Exact
from bayesbook.comparisons.verdict import reference_draws
from bayesbook.comparisons.verdict.draws import Draws, Trace
from bayesbook.comparisons.verdict.names import Name, by_variable
from bayesbook.tables import Coding, Selection
from bayesbook.traces.dimensions import gather_arrays, list_axis_labels
from bayesbook.traces.objects import BARE, readings
from bayesbook.traces.sample_axes import refuse_ambiguous_axes
from bayesbook.traces.weights import Weights, columns_of


@dataclass(frozen=True, eq=False)
class Reference:
    """A posterior, and the `labels` and `variables` that the draws must have."""

    posterior: Posterior
    labels: Sequence[str]
    variables: Sequence[Variable] = ()
    answer: Answer | None = None
    target: ExactTarget | None = None
    named: bool = True
    """If not, its labels are only positions."""
    name: str = ""
    notes: Sequence[str] = ()
    angles: Mapping[str, Bounds] = field(default_factory=dict)
    """For each label that is an angle, the interval of one period on which its marginal lies."""

    @property
    def rows(self) -> Rows | None:
        """The data, if this is the answer of a scenario."""
        return self.answer.posed.counted_rows if isinstance(self.answer, Exact) else None

    @property
    def input_rows(self) -> Rows | None:
        """The same with the rows that were left out, of which only the labels are known."""
        source = self.answer.posed.source if isinstance(self.answer, Exact) else None
        input_rows = source.input_rows if isinstance(source, Selection) else None
        return self.rows if input_rows is None else input_rows

    @property
    def coding(self) -> Coding:
        return self.answer.posed.coding if isinstance(self.answer, Exact) else Coding()


def reference_for(given: object, rename: Mapping[str, str]) -> Callable[[Trace], Reference]:
    """The trace says how many elements a distribution covers, and on which scale a target is."""
    if is_distribution(given) and not isinstance(given, Mapping):
        return partial(_of_distribution, Stated.of(BARE, given))
    if isinstance(given, Mapping) and any(map(is_distribution, given.values())):
        stated = {name: Stated.of(name, each) for name, each in given.items()}
        return partial(_of_distributions, stated, rename)
    if isinstance(given, str) and given in CATALOGUE:
        given = named(given)
    if isinstance(given, ExactTarget):
        return partial(_of_target, given, rename)
    if isinstance(given, Answer):
        return partial(_of_answer, given, rename)
    fixed = _of_draws(given)
    return lambda trace: fixed


def _of_answer(answer: Answer, rename: Mapping[str, str], trace: Trace) -> Reference:
    notes: list[str] = []
    if isinstance(answer, Exact):
        answer, notes = adapt_terms(answer, trace, rename)
    posterior = answer.posterior
    labels, variables = question(posterior, answer), posterior.variables
    angle_labels = [label for each in variables if each.circular for label in each.labels]
    angles = dict.fromkeys(angle_labels, Bounds(-np.pi, np.pi))
    return Reference(posterior, labels, variables, answer, notes=notes, angles=angles)


def _of_target(target: ExactTarget, rename: Mapping[str, str], trace: Trace) -> Reference:
    """Named draws are the values of a problem's unknowns, unless they are one array or hold x."""
    answer, notes = target.answer if isinstance(target.answer, Answer) else None, []
    if answer and (trace.named or rename):
        own = {Name.parse(label).variable.casefold() for label in answer.labels}
        renamed = (rename.get(k.text, rename.get(k.variable, k.text)) for k in columns_of(trace))
        theirs = {Name.parse(text).variable.casefold() for text in renamed}
        if theirs & own or (len(theirs) > 1 and BARE not in theirs):
            note = "Took the named draws for values; pass the target's coordinates as a bare array."
            reference = _of_answer(answer, rename, trace)
            return replace(reference, notes=[note, *reference.notes])
        notes = ["Took the draws for the target's coordinates, since they name no unknown."]
    has_names = [*target.labels] != [*numbered(target.labels)]
    posterior, labels = target.posterior, target.labels
    return Reference(posterior, labels, (), answer, target, has_names, target.name, notes)


def _of_distribution(stated: Stated, trace: Trace) -> Reference:
    variables = [*by_variable(columns_of(trace))]
    name = variables[0] if len(variables) == 1 else BARE
    return replace(_of_distributions({name: stated}, {}, trace), named=False)


def _of_distributions(
    stated: Mapping[str, Stated], rename: Mapping[str, str], trace: Trace
) -> Reference:
    """A distribution covers all the elements that the trace has under its name."""
    if not trace.named and len(stated) == 1:
        rename = {BARE: next(iter(stated))}
    arrays = by_variable(k for k in trace.values if not k.index or k.text not in rename)
    theirs = {k.casefold(): k for k in arrays} | {k: k for k in arrays}
    theirs |= {new: old for old, new in rename.items()}
    elements = {k: arrays.get(theirs.get(k) or theirs.get(k.casefold(), ""), []) for k in stated}
    coords = {name: list_axis_labels(trace, each) for name, each in elements.items()}
    posterior = as_posterior(stated, coords)
    angles = {
        k: Bounds(*x.support()) for k, x in posterior.marginals.items() if isinstance(x, Angle)
    }
    return Reference(posterior, [*posterior.marginals], posterior.variables, angles=angles)


def _of_draws(given: object) -> Reference:
    if isinstance(given, str) and not os.path.exists(os.path.expanduser(given)):  # noqa: PTH110, PTH111
        raise InputError(
            f"the reference {given!r} is no file and no target; for a scenario pass the result of "
            f"exact, or else {nearest(given, CATALOGUE)}"
        )
    try:
        traces = [*readings(given)]
    except InputError as error:
        raise InputError(f"the reference was taken for draws, but {error}; or {REMEDY}") from error
    if not columns_of(traces[0]):
        raise InputError(f"the reference has no draws; {REMEDY}")
    shapes = [{each.values[name].shape for name in columns_of(each)} for each in traces]
    if not (even := [each for each, own in zip(traces, shapes, strict=True) if len(own) == 1]):
        raise InputError(
            f"the reference must have one (chain, draw) shape, got {sorted(shapes[0])}"
        )
    refuse_ambiguous_axes(even, "the reference draws")
    columns = columns_of(trace := even[0])
    draws = Draws({_label(name): trace.values[name] for name in columns}, trace.divergences)
    notes = [*trace.notes]
    if weights := Weights.among(trace, trace.values.keys() - set(columns)):
        draws, note = weights.applied(trace, draws)
        notes.append(note)
    posterior = reference_draws.as_posterior(draws)
    notes = [f"Of the reference: {note}" for note in notes]
    if np.isfinite(posterior.ess):
        notes.append(
            f"What is called exact is from {' × '.join(f'{n:,}' for n in draws.shape)} reference "
            f"draws, as precise as {posterior.ess:,.0f} independent ones. That error is counted."
        )
    scalars = [Variable(name.text) for name in columns if not name.index]
    arrays = [each for each in gather_arrays(trace) if each.labels[0] in draws.values]
    variables = [replace(each, optional=True) for each in (*scalars, *arrays)]
    posterior = replace(posterior, variables=variables)
    return Reference(
        posterior, [*draws.values], variables, named=trace.named, name="reference", notes=notes
    )


def _label(name: Name) -> str:
    return Name.of(name.variable, name.index).text
