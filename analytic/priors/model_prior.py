"""The prior of a whole model: one for each scalar, perhaps given the others."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.priors.base import Prior
from bayesbook.analytic.priors.distributions import Gaussians
from bayesbook.analytic.priors.joint import ConjugateNormal, Multivariate, Shifted, is_structural
from bayesbook.analytic.priors.known import Known
from bayesbook.analytic.rows import Array
from bayesbook.analytic.unknowns import Arrays, Role, Unknown, Values


@dataclass(frozen=True, eq=False)
class Priors(Mapping[str, Prior]):
    """A prior for each label of the `unknowns`: `priors["weights[dose]"]`."""

    unknowns: tuple[Unknown, ...]
    by_label: Mapping[str, Prior]
    stated: Mapping[str, tuple[str, Prior]]
    """For each label, the name and the prior that state it: `variance` for sigma, say."""

    def __getitem__(self, label: str) -> Prior:
        return self.by_label[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_label)

    def __len__(self) -> int:
        return len(self.by_label)

    def replaced(self, **priors: Prior) -> Priors:
        """The same, but for these labels."""
        stated = {label: (label, prior) for label, prior in priors.items()}
        return replace(self, by_label={**self, **priors}, stated={**self.stated, **stated})

    def labels(self, role: Role) -> list[str]:
        return [label for each in self.unknowns if each.role == role for label in each.labels]

    @cached_property
    def noise(self) -> str | None:
        """The label of the noise sd, if the model has one."""
        return next(iter(self.labels("noise")), None)

    @cached_property
    def free(self) -> dict[str, Prior]:
        """The priors of the quantities that are not known."""
        return {label: prior for label, prior in self.items() if not isinstance(prior, Known)}

    @cached_property
    def known(self) -> dict[str, float]:
        return {label: prior.value for label, prior in self.items() if isinstance(prior, Known)}

    @property
    def proper(self) -> bool:
        return all(prior.proper for prior in self.values())

    @cached_property
    def unshifted(self) -> dict[str, Prior]:
        """The priors of the free unknowns less their shifts. Solvers work on these quantities."""
        return {k: p.dist if isinstance(p, Shifted) else p for k, p in self.free.items()}

    def complete(self, values: Values) -> Arrays:
        """The free unknowns' values, with the known quantities beside them."""
        if isinstance(values, Arrays) and len(values) == len(self):
            return values
        size = np.shape(values[next(iter(self.free))]) if self.free else ()
        known = {label: np.full(size, value) for label, value in self.known.items()}
        return Arrays(self.unknowns, {k: known[k] if k in known else values[k] for k in self})

    def shifted(self, unshifted: Values) -> Arrays:
        """Every quantity, from values of the `unshifted` ones."""
        return Arrays(self.unknowns, self.add_shifts(self.complete(unshifted)))

    def add_shifts(self, values: Values) -> dict[str, Array]:
        moved = dict(values)
        for label, prior in self._shifts.items():
            moved[label] = moved[label] + prior.shift(moved)
        return moved

    def without_shifts(self, values: Values) -> dict[str, Array]:
        """The `unshifted` quantities, from values of the free unknowns."""
        every = self.complete(values)
        shifts = {label: prior.shift(every) for label, prior in self._shifts.items()}
        return {label: every[label] - shifts.get(label, 0) for label in self.free}

    @cached_property
    def _shifts(self) -> dict[str, Shifted]:
        """Each after those that it depends on."""
        shifts = {label: prior for label, prior in self.items() if isinstance(prior, Shifted)}
        order = TopologicalSorter({k: dict(p.slopes) for k, p in shifts.items()}).static_order()
        return {label: shifts[label] for label in order if label in shifts}

    @cached_property
    def blocks(self) -> dict[Multivariate, list[str]]:
        """Each multivariate prior, with the labels that share it."""
        found: dict[Multivariate, list[str]] = {}
        for label, prior in self.items():
            if isinstance(prior, Multivariate):
                found.setdefault(prior, []).append(label)
        return found

    @cached_property
    def _scalars(self) -> dict[str, Prior]:
        return {k: p for k, p in self.unshifted.items() if not isinstance(p, Multivariate)}

    def log_densities(self, values: Values) -> dict[str, Array]:
        """The log prior of each free unknown given the others. A block's goes by its name."""
        every, unshifted = self.complete(values), self.without_shifts(values)
        return {
            k: self._given_noise(p, values).logpdf(unshifted[k]) for k, p in self._scalars.items()
        } | {
            self.stated[labels[0]][0].partition("[")[0]: prior.log_density(labels, every)
            for prior, labels in self.blocks.items()
        }

    def _given_noise(self, prior: Prior, values: Values) -> Prior | Gaussians:
        if self.noise and isinstance(prior, ConjugateNormal):
            return Gaussians(np.asarray(prior.mu), prior.k * values[self.noise])
        return prior

    def draw(self, rng: np.random.Generator, size: int) -> Arrays:
        """Independent draws of every quantity."""
        for name, prior in self.stated.values():
            if not prior.proper:
                raise InputError(
                    f"{name}={prior} is improper, so nothing can be drawn from it; "
                    f'give it a proper prior on the scale of your data, with --prior "{name}=..."'
                )
        values = {label: np.full(size, value) for label, value in self.known.items()}
        for label in sorted(self._scalars, key=lambda label: label != self.noise):
            values[label] = self._given_noise(self.unshifted[label], values).draw(rng, size)
        for prior in sorted(self.blocks, key=lambda prior: prior.conditional):
            values |= prior.sample(self.blocks[prior], values, rng, size)
        return self.shifted(values)

    def texts(self, free: bool = False) -> dict[str, str]:
        """Prior text that states these priors again, or that shows those of the `free` unknowns.

        The elements of a vector that all share one prior have one entry.
        """
        texts: dict[str, str] = {}
        for unknown in self.unknowns:
            labels = [label for label in unknown.labels if not (free and label in self.known)]
            if not free and is_structural(unknown.default):
                continue
            each = {name: str(prior) for name, prior in map(self.stated.__getitem__, labels)}
            shared = unknown.coords and each.keys() == {*unknown.labels} and set(each.values())
            texts |= {unknown.name: shared.pop()} if shared and len(shared) == 1 else each
        return texts
