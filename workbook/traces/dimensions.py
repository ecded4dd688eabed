"""The dimensions of a trace's arrays, which are matched by name and not by position."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bayesbook.analytic.unknowns import Variable
from bayesbook.comparisons.verdict.draws import Trace
from bayesbook.comparisons.verdict.names import Name, axes, by_variable


def gather_arrays(trace: Trace, dims: Mapping[str, Sequence[str]] | None = None) -> list[Variable]:
    """Return the arrays that the columns fill: `beta.1` and `beta.2` are `beta` with coords 1, 2.

    `dims` has the dimension names by variable, and defaults to those of `trace.arrays`.
    """
    dims = dims or {each.name: [*each.coords] for each in trace.arrays}
    arrays = []
    for name, elements in by_variable(trace.values).items():
        if labels := list_axis_labels(trace, elements):
            names = dims.get(name) or [f"{name}_dim_{axis}" for axis in range(len(labels))]
            coords = dict(zip(names, map(_parse_integers, labels), strict=True))
            arrays.append(Variable(name, coords=coords))
    return arrays


def list_axis_labels(trace: Trace, elements: Sequence[Name]) -> list[list[str]] | None:
    """Return the labels along each axis of one variable's `elements`, or None if there are gaps.

    Coords keep the order that their array has in `trace`, even if they are numbers. Numbered
    columns have no array, and keep the order of `elements`.
    """
    if not (labels := axes(elements)):
        return labels
    variable = elements[0].variable
    coords = next((each.coords for each in trace.arrays if each.name == variable), {})
    for axis, (dim, own_labels) in zip(labels, coords.items(), strict=False):
        indices = {str(label): index for index, label in enumerate(own_labels)}
        # Under a generated name, 0 to n - 1 are the positions that the array had at first.
        are_positions = "_dim_" in str(dim) and {*indices} == {*map(str, range(len(indices)))}
        if {*axis} <= {*indices} and not are_positions:
            axis.sort(key=indices.__getitem__)
    return labels


def align_dimensions(
    trace: Trace, variables: Sequence[Variable], rename: Mapping[str, str]
) -> Trace:
    """Return `trace` with each array transposed to the dimension order of its variable.

    An element keeps its `text`, so a result shows the trace's own index. An array that has an
    element in `rename` is left as it is, because the index of that element is the trace's own.
    """
    by_name = {each.name.casefold(): each for each in variables}
    by_name |= {each.name: each for each in variables}
    if not trace.named and len(variables) == 1:
        by_name = {each.name: variables[0] for each in trace.arrays} | by_name
    renamed_elements = {name.variable for name in map(Name.parse, rename) if name.index}
    arrays, permutations = [], {}
    for array in trace.arrays:
        name = rename.get(array.name, array.name)
        variable = by_name.get(name) or by_name.get(name.casefold())
        if variable and array.name not in renamed_elements:
            dims = _match_dimensions(array, variable)
            permutations[array.name] = [[*array.coords].index(dim) for dim in dims]
            arrays.append(replace(array, coords={dim: array.coords[dim] for dim in dims}))
        else:
            arrays.append(array)

    def transpose_index(name: Name) -> Name:
        permutation = permutations.get(name.variable, ())
        if len(permutation) != len(name.index):
            return name
        return replace(name, index=tuple(name.index[axis] for axis in permutation))

    values = {transpose_index(name): draws for name, draws in trace.values.items()}
    return replace(trace, values=values, arrays=arrays)


def _match_dimensions(array: Variable, variable: Variable) -> list[str]:
    """Return the dimensions of `array` in the order of those of `variable`.

    Dimensions match by name, then by labels that only one of them has, and the rest by position.
    """
    if len(array.coords) != len(variable.coords):
        return [*array.coords]
    matches = {dim: dim for dim in variable.coords if dim in array.coords}
    unmatched = {dim: {*map(str, axis)} for dim, axis in array.coords.items() if dim not in matches}
    expected = {dim: {*map(str, x)} for dim, x in variable.coords.items() if dim not in matches}
    for dim, labels in expected.items():
        candidates = [other for other in unmatched if unmatched[other] == labels]
        is_unique = len(candidates) == 1 and [*expected.values()].count(labels) == 1
        if is_unique and not all(map(str.isdecimal, labels)):
            matches[dim] = candidates[0]
    remaining = iter([dim for dim in array.coords if dim not in matches.values()])
    return [matches[dim] if dim in matches else next(remaining) for dim in variable.coords]


def _parse_integers(axis: list[str]) -> Sequence[object]:
    return [int(each) if each.isdecimal() and each == str(int(each)) else each for each in axis]
