"""Posteriors of up to four unknowns by Gauss-Legendre grids, with any others integrated out."""

import numpy as np
from scipy import special, stats

from .registry import Truth, moment


def value(point, label):
    """The element of a point that a label such as `mu[1]` names."""
    name, _, index = label.partition("[")
    return point[name][int(index[:-1])] if index else point[name]


def evaluate(terms, axes):
    """The log density, and each label's conditional (mean, variance), on a product of axes."""
    points = np.stack(np.meshgrid(*axes, indexing="ij")).reshape(len(axes), -1)
    with np.errstate(divide="ignore"):
        chunks = [terms(*points[:, i : i + 2000]) for i in range(0, points.shape[1], 2000)]
    log_joint = np.concatenate([chunk[0] for chunk in chunks]).reshape([len(a) for a in axes])
    given = {k: np.hstack([np.broadcast_arrays(*c[1][k]) for c in chunks]) for k in chunks[0][1]}
    return points, log_joint, given


def profiles(log_joint):
    """For each axis, the greatest log density at each node, less the greatest of all."""
    axes = set(range(log_joint.ndim))
    return [log_joint.max(tuple(axes - {i})) - log_joint.max() for i in sorted(axes)]


def zoom(terms, box, nodes):
    """Shrink a box to where the log density is within 27 of its peak."""
    for _ in range(3):
        edges = [np.linspace(*limits, nodes + 2) for limits in box]
        log_joint = evaluate(terms, [edge[1:-1] for edge in edges])[1]
        kept = [np.flatnonzero(profile > -27) for profile in profiles(log_joint)]
        box = [(edge[k[0]], edge[k[-1] + 2]) for edge, k in zip(edges, kept, strict=True)]
    return box


def integrate(terms, labels, box, nodes):
    unit, unit_weights = special.roots_legendre(nodes)
    points, log_joint, given = evaluate(terms, [a + (b - a) * (unit + 1) / 2 for a, b in box])
    log_mass = log_joint + sum(np.ix_(*[np.log(unit_weights * (b - a) / 2) for a, b in box]))
    weights = special.softmax(log_mass.ravel())
    found = {}
    for label, (mean, var) in (
        {k: (x, 0) for k, x in zip(labels, points, strict=True)} | given
    ).items():
        centre = weights @ mean
        found[label] = np.array([centre, np.sqrt(weights @ (var + (mean - centre) ** 2))])
    return found, special.logsumexp(log_mass), profiles(log_joint)


def grid(terms, limits, *, nodes=48, support=(), conditional=None, copies=1):
    """Integrate over `limits`, {label: (low, high)}. Errors are the change from 3/4 of the nodes.

    `terms` takes a vector for each label. It returns the log joint density, and the conditional
    (mean, variance) of any other label. `conditional(point)` is the log density of the unknowns
    that `terms` integrated out, and `copies` counts the symmetric images of the box. The density
    must be negligible at each limit, unless that is 0 or its label is in `support`.
    """
    box = zoom(terms, list(limits.values()), nodes // 2)
    fine, log_evidence, edges = integrate(terms, limits, box, nodes)
    coarse, coarse_evidence, _ = integrate(terms, limits, box, nodes * 3 // 4)
    for label, ends, profile in zip(limits, box, edges, strict=True):
        for end, height in zip(ends, profile[[0, -1]], strict=True):
            if height > -16 and end != 0 and not (label in support and end in limits[label]):
                raise ValueError(f"the grid cuts off {label} at {end}; widen its limits")
    details = {
        "log_evidence": float(log_evidence + np.log(copies)),
        "log_evidence_error": float(abs(log_evidence - coarse_evidence)),
    }

    def log_density(point):
        log_joint = terms(*[np.atleast_1d(value(point, label)) for label in limits])[0][0]
        return log_joint + (conditional(point) if conditional else 0) - details["log_evidence"]

    found = {label: moment(*fine[label], *abs(fine[label] - coarse[label])) for label in fine}
    return Truth(found, log_density, details)


def gaussian_grid(layer, y, limits, rows, latents, centred=True, **options):
    """A grid over the hyperparameters of y ~ Normal(design @ u, sigma), u ~ Normal(0, scales).

    `layer` takes a vector for each label and returns (log prior, design, scales, sigma). `rows`
    gives labels as linear functions of u. `latents(point)` is u, or u / scales where `centred`
    is false.
    """

    def update(*hyperparameters):
        log_prior, design, scales, sigma = layer(*hyperparameters)
        ratio = scales / sigma[:, None]
        precision = design.mT @ design * ratio[:, None] * ratio[..., None] + np.eye(ratio.shape[1])
        shift = y @ design * ratio / sigma[:, None]
        cov = np.linalg.inv(precision)
        mean = np.matvec(cov, shift)
        misfit = y @ y / sigma**2 - np.vecdot(mean, shift) + np.linalg.slogdet(precision)[1]
        log_joint = log_prior - (misfit + y.size * np.log(2 * np.pi * sigma**2)) / 2
        return log_joint, mean, cov, np.broadcast_to(scales, mean.shape)

    def terms(*hyperparameters):
        log_joint, mean, cov, scales = update(*hyperparameters)
        scaled = {label: row * scales for label, row in rows.items()}
        return log_joint, {
            k: (np.vecdot(r, mean), np.vecdot(r, np.matvec(cov, r))) for k, r in scaled.items()
        }

    def conditional(point):
        _, [mean], [cov], [scales] = update(*[np.atleast_1d(value(point, k)) for k in limits])
        units = np.where(centred, scales, 1)
        standard = stats.multivariate_normal(mean, cov)
        return standard.logpdf(latents(point) / units) - np.log(units).sum()

    return grid(terms, limits, conditional=conditional, **options)


def columns(*parts):
    """Scales side by side, from pairs of (a number or a vector over the grid, repeats)."""
    return np.column_stack(
        np.broadcast_arrays(*[np.atleast_1d(s) for s, n in parts for _ in range(n)])
    )


def normal(x, mu=0.0, sigma=1.0):
    """The Normal log density."""
    return -(((x - mu) / sigma) ** 2 + np.log(2 * np.pi * sigma**2)) / 2


def half_normal(x, sigma):
    """The half-Normal log density, for x > 0."""
    return normal(x, 0, sigma) + np.log(2)
