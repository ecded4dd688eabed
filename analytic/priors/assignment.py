"""Which unknown each stated prior is for, and whether it suits that unknown."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

from bayesbook.analytic.bounds import POSITIVE, REAL, UNIT
from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import Prior, number_text
from bayesbook.analytic.priors.coins import Coins
from bayesbook.analytic.priors.composite import NOISE_POWERS, Noise
from bayesbook.analytic.priors.covariance import has_covariance, mean_given_covariance
from bayesbook.analytic.priors.families import Beta, Normal
from bayesbook.analytic.priors.improper import Flat, HalfFlat, Jeffreys
from bayesbook.analytic.priors.joint import Block, Centred, ConjugateNormal, MvNormal, is_structural
from bayesbook.analytic.priors.known import Known, KnownMatrix
from bayesbook.analytic.priors.model_prior import Priors
from bayesbook.analytic.priors.parsing import parse
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Unknown, spelled

type StatedPriors = Mapping[str, Prior | str]


class Names:
    """The names under which priors are stated, and the labels that each one stands for.

    An element has its label, and its vector's name. The noise is also `sigma`, `variance` and
    `precision`, and the intercept `intercept`, unless other unknowns are called that. Sds and their
    correlations are together `cov`.
    """

    def __init__(self, unknowns: Sequence[Unknown]) -> None:
        self.vectors = {each.name for each in unknowns if each.coords}
        self.labels = {each.name: each.labels for each in unknowns if each.labels}
        self.labels |= {label: (label,) for each in unknowns for label in each.labels}
        self.blocks: dict[str, list[Unknown]] = {}
        for each in unknowns:
            if isinstance(each.default, Block):
                self.blocks.setdefault(each.default.name or each.name, []).append(each)
        for name, members in self.blocks.items():
            self.vectors.add(name)
            self.labels[name] = tuple(label for each in members for label in each.labels)
        aliases = {"noise": list(NOISE_POWERS), "intercept": ["intercept"]}
        for each in unknowns:
            for alias in aliases.get(each.role, []):
                self.labels.setdefault(alias, each.labels)

    def spelled(self, name: str) -> str:
        return spelled(name, self.labels, "this model has no unknown called")

    def _narrowness(self, typed: str) -> tuple[bool, int]:
        return (name := self.spelled(typed)) not in self.vectors, -len(self.labels[name])

    def by_label(self, stated: StatedPriors) -> dict[str, tuple[str, Prior]]:
        """The name and the prior that reach each label. An element's own overrides its vector's."""
        found: dict[str, tuple[str, Prior]] = {}
        seen: dict[object, str] = {}
        for typed in sorted(stated, key=self._narrowness):
            name = self.spelled(typed)
            if (twin := seen.setdefault((name in self.vectors, self.labels[name]), typed)) != typed:
                raise InputError(f"{twin} and {typed} are the same unknown; give it one prior")
            found |= dict.fromkeys(self.labels[name], (name, _as_prior(name, stated[typed])))
        return found


def assign(unknowns: Sequence[Unknown], *layers: StatedPriors, x: Array | None = None) -> Priors:
    """A prior for each label: that of the last layer which names it, or else its default.

    `x` holds the predictors, whose means a `Centred` prior needs.
    """
    names = Names(unknowns)
    given = {k: v for layer in layers for k, v in names.by_label(layer).items()}
    stated: dict[str, tuple[str, Prior]] = {}
    for name, (first, *_) in names.blocks.items():
        block, labels = cast(Block, first.default), names.labels[name]
        own = [given[label][1] if label in given else block for label in labels]
        for label, prior in zip(labels, block.accept(name, own, first.elements), strict=True):
            stated[label] = name if isinstance(prior, Block) else label, prior
    for unknown in (each for each in unknowns if not isinstance(each.default, Block)):
        for label, default in zip(unknown.labels, unknown.defaults, strict=True):
            name, prior = given.get(label) or (label, _as_prior(label, default))
            if isinstance(prior, Centred) and not prior.at and x is not None:
                prior = replace(prior, at=x.mean(axis=0).tolist())
            is_scale = unknown.role == "noise" and name != label and name in NOISE_POWERS
            stated[label] = name if is_scale else label, _fitted(name, prior, unknown)
    stated = {label: stated[label] for each in unknowns for label in each.labels}
    by_label = {k: p if isinstance(p, Block) else _on_sd(k, n, p) for k, (n, p) in stated.items()}
    priors = Priors(tuple(unknowns), by_label, stated)
    joined = {k: p for unknown in unknowns for k, p in _joined(unknown, priors).items()}
    return replace(priors, by_label={**priors, **joined})


def _as_prior(name: str, prior: object) -> Prior:
    if not isinstance(prior, Prior | str):
        raise InputError(f'the prior of {name} must be text such as "Normal(0, 1)", or a Prior')
    return parse(prior) if isinstance(prior, str) else prior


def _fitted(name: str, prior: Prior, unknown: Unknown) -> Prior:
    """The prior as it applies to this unknown, once it is known to stay within its range."""
    if is_structural(unknown.default):
        if prior != unknown.default:
            raise InputError(
                f"{unknown.name} ~ {unknown.default} is a part of this model; "
                "give priors to the unknowns in it instead"
            )
        return prior
    misplaced = isinstance(prior, Block | KnownMatrix)
    if misplaced or isinstance(prior, Coins) != isinstance(unknown.default, Coins):
        like = unknown.defaults[0]
        raise InputError(f"{prior} cannot be the prior of {name}; write one like {like}")
    if isinstance(prior, Jeffreys):
        if unknown.jeffreys is None and unknown.role != "noise":
            raise InputError(f"{name} has no Jeffreys prior of its own; state a proper prior")
        return unknown.jeffreys or prior
    if isinstance(prior, Flat | HalfFlat) and unknown.bounds in (UNIT, POSITIVE):
        return Beta(1, 1) if unknown.bounds == UNIT else HalfFlat()
    (low, high), (lower, upper) = prior.support(), unknown.bounds
    if isinstance(prior, Known) and not lower < prior.value < upper:
        raise InputError(f"{name} must be above {lower:g} and below {upper:g}, got {prior.value:g}")
    if low < lower or high > upper:
        ends = zip(unknown.bounds._fields, unknown.bounds, unknown.bounds.finite, strict=True)
        limits = ", ".join(f"{end}={number_text(value)}" for end, value, finite in ends if finite)
        raise InputError(
            f"{name} lies between {lower:g} and {upper:g}, but {prior} puts mass outside that; "
            f"write {name}=Truncated({prior}, {limits})"
        )
    return prior


def _on_sd(label: str, name: str, prior: Prior) -> Prior:
    """A prior on the noise's variance or precision, as one on its sd."""
    if name == label or NOISE_POWERS[name] == 1:
        return prior
    on_sd = Noise(name, prior)
    return Known(on_sd.support().lower) if isinstance(prior, Known) else on_sd


def _joined(unknown: Unknown, priors: Priors) -> dict[str, Prior]:
    """The unknown's joint priors, each as a prior of one element given other unknowns."""
    found: dict[str, Prior] = {}
    if has_covariance(priors) and (tied := mean_given_covariance(unknown, priors)):
        return tied
    for label in unknown.labels:
        match prior := priors[label]:
            case ConjugateNormal() if not priors.noise:
                raise InputError(f"ConjugateNormal needs a noise sd; give {label} a plain Normal")
            case ConjugateNormal() if priors.noise in priors.known:
                found[label] = Normal(prior.mu, prior.k * priors.known[priors.noise])
            case Centred() if unknown.role != "intercept" or unknown.bounds != REAL:
                raise InputError(f"only an intercept can be Centred; write {label}={prior.dist}")
            case Centred():
                found[label] = prior.given(priors.labels("weights"))
            case MvNormal() if any(priors[other] != prior for other in unknown.labels):
                raise InputError(
                    f"an MvNormal is the prior of all of {unknown.name}; drop the others"
                )
            case MvNormal():
                return dict(zip(unknown.labels, prior.given(unknown.labels), strict=True))
    return found
