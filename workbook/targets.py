"""Log densities with exact answers, for testing a sampler of your own.

>>> funnel = get("funnel")
>>> funnel
<funnel, dim 10: Neal's funnel>
>>> funnel.grad(funnel.draw(5, seed=0)).shape
(5, 10)
"""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from bayesbook.analytic.errors import InputError, nearest
from bayesbook.analytic.targets.base import ExactTarget, numbered
from bayesbook.analytic.targets.catalogue import CATALOGUE, named

if TYPE_CHECKING:
    from bayesbook.analytic.solvers.target import Target
    from bayesbook.api.answer import Answer

__all__ = ["ExactTarget", "get", "names"]


def names() -> list[str]:
    """Those of the built-in targets."""
    return [*CATALOGUE]


def get(name: object, data: object = None, **keywords: Any) -> ExactTarget:
    """A built-in target, or the target of a result of `exact`, or of whatever `exact` takes."""
    has_inputs = data is not None or keywords
    if isinstance(name, str) and name in CATALOGUE and not has_inputs:
        return named(name)
    from bayesbook.api.answer import Answer
    from bayesbook.api.solving import exact
    from bayesbook.comparisons.any_model.loading import is_model
    from bayesbook.comparisons.scenarios import SCENARIOS

    if has_inputs and (isinstance(name, Answer) or name in names()):
        raise InputError("this target is solved already, and takes no data or priors; drop them")
    if isinstance(name, str) and name not in SCENARIOS and not is_model(name):
        raise InputError(f"there is no target {name!r}; {nearest(name, [*CATALOGUE, *SCENARIOS])}")
    return _of_answer(name if isinstance(name, Answer) else exact(name, data, **keywords))


def _of_answer(answer: "Answer") -> ExactTarget:
    from bayesbook.analytic.targets.unconstrained import Unconstrained

    if failure := answer.posterior.failure:
        raise InputError(f"{answer.name} has no exact answer, and so gives no target: {failure}")
    about, posterior = "its posterior, unconstrained", answer.posterior
    if (target := _continuous(answer)) is None:
        raise InputError(
            f"{answer.name} has discrete unknowns, so it has no density on the real numbers; sum "
            "them out, or check named draws against the result of exact"
        )
    labels = [*numbered(range(target.dim))]
    density = Unconstrained(target, posterior)
    return ExactTarget(answer.name, about, labels, density, posterior, target.values, answer)


def _continuous(answer: "Answer") -> "Target | None":
    from bayesbook.analytic.targets.coordinates import target_of
    from bayesbook.api.solving import Exact

    if isinstance(answer, Exact):
        return None if answer.posterior.means else target_of(answer.problem, answer.posterior)
    from bayesbook.api.own_model import ModelAnswer
    from bayesbook.comparisons.any_model import as_target
    from bayesbook.models.sampler.compiling import float64

    assert isinstance(answer, ModelAnswer)
    if (density := answer.density).structure.discrete:
        return None
    with float64():
        grad = density.grad if density.is_differentiable else None
        target = as_target.target_of(density)
    return replace(target, grad=grad, coordinates=float64()(target.coordinates))
