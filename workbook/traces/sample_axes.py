"""Whether the first axis of arrays without dimension names counts chains or draws."""

from collections.abc import Collection, Sequence

from bayesbook.analytic.errors import InputError
from bayesbook.comparisons.verdict.draws import Trace

MAX_USUAL_CHAIN_COUNT = 128  # covers ensembles of 100 walkers; so few draws get no verdict

type Shape = tuple[int, ...]


def starts_with_draws(shapes: Collection[Shape]) -> bool:
    """Return whether the common first axis of arrays with these `shapes` is likelier the draw axis.

    It is if the arrays have no second axis in common, or if that one is shorter.

    >>> starts_with_draws([(1000, 1500), (1000,)]), starts_with_draws([(32, 2000), (32, 2000, 3)])
    (True, False)
    """
    leading_shapes = {shape[:2] for shape in shapes}
    if len(leading_shapes) > 1:
        return True
    ((first_length, *other_lengths),) = leading_shapes
    return all(first_length > length for length in other_lengths)


def is_ambiguous(shapes: Collection[Shape]) -> bool:
    """Return whether the common first axis is too long for chains, yet not shown to be draws."""
    return not starts_with_draws(shapes) and min(shapes)[0] > MAX_USUAL_CHAIN_COUNT


def refuse_ambiguous_axes(fitting: Sequence[Trace], what: str) -> None:
    """Raise an InputError if `fitting`, the readings of `what` that fit, leave the axes open."""
    if len(fitting) > 1 and fitting[0].has_ambiguous_axes:
        first_length, second_length = fitting[0].shape
        raise InputError(
            f"{what} could be {first_length:,} draws of {second_length:,} elements, or "
            f"{first_length:,} chains of {second_length:,} draws; for the first add a chain axis "
            "with array[None], and for the second pass xarray with the dims chain and draw"
        )
