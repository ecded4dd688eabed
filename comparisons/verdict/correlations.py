"""The tests of every pair of unknowns, by the correlations of their ranks and distances."""

from collections.abc import Iterator

import numpy as np

from bayesbook.analytic.rows import Array
from bayesbook.comparisons.verdict import screening
from bayesbook.comparisons.verdict.marginals import TestResult
from bayesbook.comparisons.verdict.ranks import PAIR_STATISTICS, RankMap, build_pair_mask
from bayesbook.comparisons.verdict.two_samples import Both, TwoSamples

MIN_FEATURE_SD = 1e-9  # of a feature in [0, 1], below which it is constant
# The distance of an unknown with two common values is all but constant. Its correlations would
# then rest on whether a sample happens to hold a rare third value.
MIN_FEATURE_SDS = {"rank": MIN_FEATURE_SD, "distance": 0.05}


def compare_correlations(
    samples: TwoSamples, ours: list[Array], theirs: list[Array], alpha: float
) -> Iterator[TestResult]:
    """Yield the tests of four kinds of correlation, each kind at the level `alpha`."""
    tables = build_feature_tables(samples, ours, theirs)
    for left, right, template in PAIR_STATISTICS:
        yield from compare_pairs(samples, tables[left], tables[right], template, alpha)
    if len(samples.labels) > 2:
        yield from compare_pooled_distances(samples, tables["distance"], tables["rank"], alpha)


def compare_pairs(
    samples: TwoSamples, left: Both, right: Both, template: str, alpha: float
) -> Iterator[TestResult]:
    """Yield tests of the correlations between rows of `left` and of `right`."""

    def sum_products(sample: int) -> Iterator[Array]:
        weights = samples.sample_weights[sample].astype("f4")
        starts = np.flatnonzero(np.diff(samples.batches[sample])) + 1
        for start, stop in zip([0, *starts], [*starts, None], strict=True):
            weighted = left[sample][:, start:stop] * weights[start:stop]
            yield (weighted @ right[sample][:, start:stop].T)[mask]

    def run_test(index: int, level: float) -> TestResult:
        i, j = pairs[index]
        products, influences = [], []
        for sample, weights in enumerate(samples.sample_weights):
            # Again in float64, so that two perfect correlations are equal.
            x = _standardise(left[sample][i].astype(float), weights)
            y = _standardise(right[sample][j].astype(float), weights)
            products.append(x * y)
            influences.append(x * y - weights @ (x * y) * (x**2 + y**2) / 2)
        sampled, exact, product_error = samples.compare_means((products[0], products[1]), level)
        # The delta method's error vanishes near ±1, where rounding would then count.
        *_, delta_error = samples.compare_means((influences[0], influences[1]), level)
        labels = samples.labels[i], samples.labels[j]
        claim = _describe_correlation(template.format(*labels), sampled, exact)
        error = max(product_error, delta_error)
        return TestResult.normal("pair", labels, claim, sampled - exact, error, level)

    mask = build_pair_mask(len(samples.labels), symmetric=left is right)
    mask &= np.outer(_mark_varying(left), _mark_varying(right))
    pairs = np.argwhere(mask)
    z_scores = samples.compute_z_scores([sum_products(0), sum_products(1)])
    return screening.run_screened_tests(z_scores, run_test, alpha)


def compare_pooled_distances(
    samples: TwoSamples, distances: Both, ranks: Both, alpha: float
) -> Iterator[TestResult]:
    """Yield tests of the mean correlation of one unknown's rank with the others' distances."""

    def compute_products(sample: int, index: int) -> Array:
        own_distance = distances[sample][index] * has_distance[index]
        other_count = has_distance.sum() - has_distance[index]
        return np.asarray((totals[sample] - own_distance) / other_count * ranks[sample][index])

    def sum_products(sample: int) -> Iterator[Array]:
        weights = samples.sample_weights[sample]
        starts = np.flatnonzero(np.diff(samples.batches[sample], prepend=-1))
        sums = [np.add.reduceat(weights * compute_products(sample, j), starts) for j in indices]
        return iter(np.transpose(sums))

    def run_test(position: int, level: float) -> TestResult:
        index = indices[position]
        products = compute_products(0, index), compute_products(1, index)
        sampled, exact, error = samples.compare_means(products, level)
        label = samples.labels[index]
        name = "mean " + PAIR_STATISTICS[-1][2].format("each other unknown", label)
        claim = _describe_correlation(name, sampled, exact)
        return TestResult.normal("pair", (label,), claim, sampled - exact, error, level)

    has_distance = _mark_varying(distances)
    if has_distance.sum() < 2:
        return iter(())
    totals = [has_distance.astype("f4") @ table for table in distances]
    indices = np.flatnonzero(_mark_varying(ranks)).tolist()
    z_scores = samples.compute_z_scores([sum_products(0), sum_products(1)])
    return screening.run_screened_tests(z_scores, run_test, alpha)


def build_feature_tables(
    samples: TwoSamples, ours: list[Array], theirs: list[Array]
) -> dict[str, Both]:
    """Return each feature of every unknown, standardised within each sample."""
    shapes = (len(ours), len(ours[0])), (len(theirs), len(theirs[0]))
    tables = {
        name: (np.empty(shapes[0], "f4"), np.empty(shapes[1], "f4"))
        for name in ("rank", "distance")
    }
    for index, (draws, points) in enumerate(zip(ours, theirs, strict=True)):
        order = np.argsort(points)
        sorted_points, sorted_weights = points[order], samples.weights[order]
        rank_map = RankMap.from_sorted(sorted_points, sorted_weights)
        for name, feature in rank_map.compute_features(draws).items():
            weights = samples.sample_weights[0]
            tables[name][0][index] = _standardise(feature, weights, MIN_FEATURE_SDS[name])
        for name, feature in rank_map.compute_features(sorted_points).items():
            min_sd = MIN_FEATURE_SDS[name]
            tables[name][1][index, order] = _standardise(feature, sorted_weights, min_sd)
    return tables


def _standardise(values: Array, weights: Array, min_sd: float = MIN_FEATURE_SD) -> Array:
    """Return `values` standardised under `weights`, or zeros if their sd is below `min_sd`."""
    centred = values - weights @ values
    sd = np.sqrt(weights @ centred**2)
    return np.asarray(centred / sd if sd > min_sd else 0 * centred)


def _mark_varying(tables: Both) -> Array:
    """Return whether each standardised row varies in both samples, and so has correlations."""
    return np.asarray(tables[0].any(axis=1) & tables[1].any(axis=1))


def _describe_correlation(name: str, sampled: float, exact: float) -> str:
    return f"the {name} is {sampled:z.2f}, not {exact:z.2f}"
