"""Random PyMC models whose posteriors are known by another route: grids and closed forms."""

import numpy as np

from . import bounds, chains, hierarchies, periodic, symmetries, tails

FAMILIES = {
    "discrete chains": chains.GENERATORS,
    "dependent bounds": bounds.GENERATORS,
    "periodic likelihoods": periodic.GENERATORS,
    "symmetries": symmetries.GENERATORS,
    "heavy tails": tails.GENERATORS,
    "hierarchies": hierarchies.GENERATORS,
}


def get_family(index):
    """Return the family of the model with this `index`. The families take turns."""
    return [*FAMILIES][index % len(FAMILIES)]


def generate_case(seed, index):
    """Return the family, the generator's name and the case."""
    family = get_family(index)
    generators = FAMILIES[family]
    generate = generators[index // len(FAMILIES) % len(generators)]
    return family, generate.__name__, generate(np.random.default_rng([seed, index]))
