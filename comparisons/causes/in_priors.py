"""The mistakes that change a prior: a parameter misread, another family, or none at all."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from inspect import signature
from itertools import product

import numpy as np

from bayesbook.analytic.bounds import POSITIVE, REAL, UNIT
from bayesbook.analytic.priors import families
from bayesbook.analytic.priors.base import FAMILIES, Joint, Prior
from bayesbook.analytic.priors.composite import Noise, Truncated
from bayesbook.analytic.priors.improper import Jeffreys
from bayesbook.analytic.priors.joint import ConjugateNormal, Shifted
from bayesbook.analytic.rows import Array
from bayesbook.comparisons.causes.mistakes import COMMON, RARE, UNFIT, UNUSUAL, Mistake, Number
from bayesbook.comparisons.causes.terms import Evaluated, PriorTerm, Term, Terms
from bayesbook.comparisons.verdict.names import briefly

type Edit = Callable[..., Prior]
"""From a prior and any fitted numbers, to the mistaken prior."""

SD_POWERS = {
    2: "was the variance used as the sd?",
    0.5: "was the sd used as the variance?",
    -2: "was the precision used as the sd?",
    -0.5: "was the sd used as the precision?",
    -1: "was the variance used as the precision?",
}
WITH_RATES = ("Exponential", "Gamma", "InverseGamma", "Weibull", "Laplace")
LOCATIONS = ("mu", "lower", "upper", "c")
TYPICAL: Mapping[object, Sequence[Prior]] = {
    REAL: [families.Normal(0, 1), families.Laplace(0, 1), families.Cauchy(0, 1)],
    POSITIVE: [
        families.HalfNormal(1),
        families.Exponential(1),
        families.HalfCauchy(1),
        families.Gamma(1, 1),
        families.LogNormal(0, 1),
    ],
    UNIT: [families.Beta(1, 1)],
}
MOST_ELEMENTS = 6
ANOTHER = "is that the prior that was used?"


def of_priors(terms: Terms) -> Iterator[Mistake]:
    """For each variable, for all of them at once, and for each element of a short vector."""
    for term in terms.priors if terms.likelihoods else ():
        text = f"a flat prior on {term.name}: was its prior left out?"
        yield Mistake("prior", term.name, COMMON, text, lambda at, term=term: {term: 0.0})
        yield from _of_group(term.name, {term: term.labels}, 0)
        for label in term.labels if 1 < len(term.labels) <= MOST_ELEMENTS else ():
            yield from _of_group(label, {term: [label]}, np.log(len(term.labels)))
    if len(terms.priors) > 1 and terms.likelihoods:
        flat: dict[Term, float] = dict.fromkeys(terms.priors, 0.0)
        text = "the likelihood alone: were the priors left out?"
        yield Mistake("prior", None, COMMON, text, lambda at: flat)
        yield from _of_group(None, {term: term.labels for term in terms.priors}, 0)


def _of_group(
    unknown: str | None, group: Mapping[PriorTerm, Sequence[str]], cost: float
) -> Iterator[Mistake]:
    """Each edit that suits one of these priors, made to all that are of its family."""
    own = {k: term.priors[k] for term, labels in group.items() for k in labels if term.priors}
    texts = {label: str(prior) for label, prior in own.items()}

    def edited(like: Prior, edit: Edit, *numbers: float) -> dict[str, Prior]:
        by_text = {texts[k]: prior for k, prior in own.items() if type(prior) is type(like)}
        new = {text: edit(prior, *numbers) for text, prior in by_text.items()}
        return {label: new[text] for label, text in texts.items() if text in new}

    def change(like: Prior, edit: Edit, at: Evaluated, *numbers: float) -> dict[Term, Array]:
        new = edited(like, edit, *numbers)
        return {
            term: term.under(at.values, {k: new.get(k, p) for k, p in term.priors.items()})
            for term in group
            if new.keys() & term.labels
        }

    def text(like: Prior, edit: Edit, question: str, *numbers: float) -> str:
        new, lines = edited(like, edit, *numbers), []
        for term in group:
            each = {label: new[label] for label in term.labels if label in new}
            whole = len(each) == len(term.labels) and len({*map(str, each.values())}) == 1
            lines += [stated(term.name if whole else k, prior) for k, prior in each.items()]
        return f"{briefly(lines, 3)}: {question}"

    centring = next(iter(group)).centring if unknown else ()
    for like in {type(prior): prior for prior in own.values()}.values():
        if unknown or sum(type(like) in map(type, term.priors.values()) for term in group) > 1:
            for extra, question, edit, numbers in _edits(like, centring):
                says, does = partial(text, like, edit, question), partial(change, like, edit)
                yield Mistake("prior", unknown, cost + extra, says, does, numbers)


def stated(name: str, prior: Prior) -> str:
    """
    >>> stated("sigma", Noise("precision", families.Gamma(2, 1 / 3)))
    '`1/sigma² ~ Gamma(2, 0.3333)`'
    """
    if isinstance(prior, Noise):
        name, prior = "1/" * (prior.power < 0) + name + "²" * (prior.power != 1), prior.dist
    text = f"Centred({prior.dist})" if isinstance(prior, Shifted) else str(prior)
    text = re.sub(r"\d*\.\d{5,}(e[-+]\d+)?", lambda number: f"{float(number[0]):.4g}", text)
    return f"`{name} ~ {re.sub(r'\b(?!lower|upper)\w+=', '', text)}`"


type _Edits = Iterator[tuple[float, str, Edit, Sequence[Number]]]


def _edits(prior: Prior, centring: tuple[tuple[str, float], ...]) -> _Edits:
    """Each with its cost, its question and its numbers."""
    if isinstance(inner := getattr(prior, "dist", None), Prior):  # truncated, or on a variance
        for cost, question, edit, numbers in _parameters(inner):
            yield cost, question, partial(_inside, edit), numbers
    yield from _parameters(prior)
    support, plain = prior.support(), not isinstance(prior, Joint)
    if isinstance(prior, Shifted):
        yield COMMON, "was the prior put on the uncentred value?", lambda p: p.dist, ()
    elif isinstance(prior, ConjugateNormal):
        yield COMMON, "was the factor sigma left out?", lambda p: families.Normal(p.mu, p.k), ()
    elif centring and prior.proper:
        question = "is the prior on the intercept of centred predictors, as in brms and Bambi?"
        yield COMMON, question, lambda p: Shifted(p, centring), ()
    if support == POSITIVE:
        for on in ("sigma", "variance", "precision"):
            question = "was the prior put on the wrong one of sd, variance and precision?"
            yield UNUSUAL, question, partial(_moved_to, on), ()
        yield UNUSUAL, ANOTHER, lambda p: Jeffreys(), ()
    if plain and prior.proper and support.lower < 0:
        yield RARE + 1, "was it kept positive?", lambda p: Truncated(p, lower=0), ()
    for family in _namesakes(prior) if plain else ():
        yield RARE + 1, ANOTHER, partial(_as_family, family), ()
    for other in TYPICAL.get(support, ()) if plain else ():
        if type(other) is not type(prior):
            names = [name for name in other.parameters if not _is_location(other, name)]
            cost = UNUSUAL if not prior.proper else RARE
            for chosen in {tuple(names): 0, tuple(other.parameters): 0}:
                edit = partial(lambda other, chosen, p, *x: _with(chosen, other, *x), other, chosen)
                yield cost, ANOTHER, edit, [_number(other, name) for name in chosen]


def _parameters(prior: Prior) -> _Edits:
    """The edits that keep the family."""
    names = [k for k, v in prior.parameters.items() if isinstance(v, float) and np.isfinite(v)]
    positive = [name for name in names if not _is_location(prior, name)]
    for name in {"sigma", "k"}.intersection(names):
        for power, question in SD_POWERS.items():
            yield COMMON, question, partial(_raised, name, power), ()
    if positive and prior.support() != UNIT and (name := positive[-1]) not in ("sigma", "k"):
        has_rate = type(prior).__name__ in WITH_RATES
        question = "were a rate and a scale confused?" if has_rate else f"was {name} inverted?"
        yield COMMON, question, partial(_raised, name, -1), ()
    for name, factor in product(positive, (2, 0.5)):
        yield UNUSUAL, f"is {name} off by a factor of 2?", partial(_scaled, name, factor), ()
    for convert in prior.other_parameters:
        if len(others := signature(convert).parameters) == len(names) > 1:
            question = f"were {' and '.join(names)} read as {' and '.join(others)}?"
            yield COMMON, question, partial(_converted, convert), ()
    if len(names) > 1:
        a, b = names[-2:]
        question = f"were {a} and {b} swapped?"
        yield COMMON, question, lambda p: _with((a, b), p, getattr(p, b), getattr(p, a)), ()
    if isinstance(prior, families.Beta):
        question = "were its exponents written without the −1?"
        yield UNUSUAL, question, lambda p: families.Beta(p.alpha + 1, p.beta + 1), ()
    for chosen in [*zip(names), *[names[-2:]] * (len(names) > 1)]:
        yield COMMON, ANOTHER, partial(_with, chosen), [_number(prior, name) for name in chosen]


def _is_location(prior: Prior, name: str) -> bool:
    return name in LOCATIONS or (name == "alpha" and prior.support() == REAL)


def _number(prior: Prior, name: str) -> Number:
    if not _is_location(prior, name):
        return Number(getattr(prior, name))
    scale = getattr(prior, "sigma", None) or (1 if isinstance(prior, Joint) else prior.bulk[1])
    return Number(getattr(prior, name), scale)


def _with(names: Sequence[str], prior: Prior, *values: float) -> Prior:
    return replace(prior, **dict(zip(names, values, strict=True)))


def _raised(name: str, power: float, prior: Prior) -> Prior:
    return _with([name], prior, getattr(prior, name) ** power)


def _scaled(name: str, factor: float, prior: Prior) -> Prior:
    return _with([name], prior, factor * getattr(prior, name))


def _converted(convert: Callable[..., Mapping[str, float]], prior: Prior) -> Prior:
    return replace(prior, **convert(*prior.parameters.values()))


def _inside(edit: Edit, prior: Truncated, *numbers: float) -> Prior:
    return replace(prior, dist=edit(prior.dist, *numbers))


def _moved_to(on: str, prior: Prior) -> Prior:
    return Noise(on, prior.dist if isinstance(prior, Noise) else prior)


def _as_family(family: type[Prior], prior: Prior) -> Prior:
    return family(*prior.parameters.values())


def _namesakes(prior: Prior) -> Iterator[type[Prior]]:
    """The other families that take the same numbers and have the same range."""
    for family in FAMILIES.values():
        if family is not type(prior) and len(fields(family)) == len(prior.parameters) > 0:
            try:
                other = _as_family(family, prior)
            except UNFIT:
                continue
            if not isinstance(other, Joint) and other.support() == prior.support():
                yield family
