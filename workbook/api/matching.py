"""The one reading of a trace against a reference. Names, dims, shapes and `order` fix it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.unknowns import Variable
from bayesbook.api.references import Reference
from bayesbook.comparisons.verdict.draws import Trace
from bayesbook.comparisons.verdict.matching import Match
from bayesbook.comparisons.verdict.names import Name, briefly, by_stem, by_variable
from bayesbook.traces import conventions
from bayesbook.traces.dimensions import align_dimensions
from bayesbook.traces.orders import Order, list_group_labels, permute_coords
from bayesbook.traces.weights import columns_of


@dataclass(frozen=True)
class Reading:
    """A `match` of a trace to a `reference`, with `notes` on it."""

    reference: Reference
    match: Match
    notes: Sequence[str]
    sequences: Sequence[tuple[str, Sequence[str]]] = ()
    """What was matched by position, and the names that it was taken for, in order."""
    unlabelled: Sequence[Variable] = ()
    """The reference's variables whose axes in the trace were matched by position."""

    @property
    def description(self) -> str:
        parts = (f"the {what} in the order {briefly(names)}" for what, names in self.sequences)
        return " and ".join(parts)


def match_trace(
    trace: Trace, reference: Reference, rename: Mapping[str, str], order: Order
) -> Reading:
    """Return the reading by name, and in `order` where one side has only positions."""
    trace = align_dimensions(trace, reference.variables, rename)
    permutations = order.permute_dimensions(
        reference.variables, reference.rows, reference.input_rows
    )
    variables = [permute_coords(each, permutations) for each in reference.variables]
    match, notes = _match_variables(trace, reference, variables, rename, order)
    labels = [label for label in reference.labels if label in match.draws.values]
    match = replace(match, draws=match.draws.matched(labels))
    numbered = [each for each in reference.variables if _is_numbered(each, match)]
    groupings = [pair for each in numbered for pair in list_group_labels(each, permutations)]
    sequences = [(f"elements along {dim!r}", labels) for dim, labels in dict.fromkeys(groupings)]
    if len(by_stem(match.columns)) > 1 or order.permute_columns(match.columns):
        sequences.append(("variables", tuple(by_variable(match.columns))))
    if order != Order() and not permutations and not order.permute_columns(match.columns):
        raise InputError(
            f"the order {str(order)!r} applies to nothing here; it takes all the labels of one "
            "dimension, all the variables of draws that are matched by position, or a convention "
            "for the groups (appearance needs a scenario's table). Numbered regression weights "
            "follow the predictors, whose order is set by --x or the formula"
        )
    unlabelled = [each for each in reference.variables if _is_unlabelled(each, match, trace)]
    reading = Reading(reference, match, notes, sequences, unlabelled)
    return (
        replace(reading, notes=[*notes, f"Took {reading.description}."]) if sequences else reading
    )


def _match_variables(
    trace: Trace,
    reference: Reference,
    variables: Sequence[Variable],
    rename: Mapping[str, str],
    order: Order,
) -> tuple[Match, list[str]]:
    """Return the match and its notes. `variables` are the reference's, with coords in `order`."""
    columns = columns_of(trace)
    pairs = zip(reference.variables, variables, strict=True)
    permuted = [(old, new) for old, new in pairs if old is not new]
    labels = _permute_labels(reference.labels, [new for _, new in permuted])
    if not trace.named and not rename:
        return conventions.by_position(trace, columns, labels, variables, order)
    positional = {new.name for _, new in permuted}
    try:
        match, notes = conventions.matched(
            trace, labels, variables, reference.coding, rename, positional
        )
    except InputError:
        # Named columns are not taken for transformed coordinates: tau is not log tau.
        one_array = reference.target and len(by_variable(columns)) == 1
        if rename or not (one_array or not (reference.named or reference.answer)):
            raise
        return conventions.by_position(trace, columns, labels, (), order)
    unused = set(match.unused)
    used = by_variable(name for name in trace.values if name not in unused)
    surplus = [name.text for name in match.unused if name.variable in used]
    if surplus and (reference.target or not reference.named):
        raise InputError(
            f"the draws have {briefly(surplus, 6)} beyond the reference's {len(labels):,} "
            "value(s); check that it is the one you sampled, or leave those out"
        )
    return match, notes


def _permute_labels(labels: Sequence[str], variables: Sequence[Variable]) -> list[str]:
    """Return `labels` with the elements of each of `variables` in the order of its coords."""
    permuted = [*labels]
    indices = {label: index for index, label in enumerate(labels)}
    for variable in variables:
        own_labels = [label for label in variable.labels if label in indices]
        for index, label in zip(
            sorted(map(indices.__getitem__, own_labels)), own_labels, strict=True
        ):
            permuted[index] = label
    return permuted


def _is_numbered(variable: Variable, match: Match) -> bool:
    """Return whether the elements of `variable` were, or could be, matched by position."""
    return bool(match.columns) or variable.name in match.numbered


def _is_unlabelled(variable: Variable, match: Match, trace: Trace) -> bool:
    """Return whether `variable` has draws, and they are numbered or from an array without dims."""
    has_draws = all(label in match.draws.values for label in variable.labels)
    if not (variable.coords and variable.labels and has_draws):
        return False
    source = Name.parse(match.sources.get(variable.labels[0], variable.labels[0])).variable
    coords = next((each.coords for each in trace.arrays if each.name == source), {})
    is_plain_array = bool(coords) and all(isinstance(axis, range) for axis in coords.values())
    return is_plain_array or _is_numbered(variable, match)
