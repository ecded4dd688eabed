"""Whether a method's epistemic sd grows away from the data. All rows are in standard units."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from bayesbook.analytic.rows import Rows
from bayesbook.comparisons.dropout.scores import Forecast

PROBES = 100
FEWEST_TEST_ROWS, MOST_ROWS = 20, 2000


def beyond_data(predict: Callable[[Rows], Forecast], train: Rows) -> tuple[float, float]:
    """The sd at training rows, and in random directions twice as far out as the farthest."""
    directions = np.random.default_rng(0).normal(size=(PROBES, train.x.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    x = 2 * np.linalg.norm(train.x, axis=1).max() * directions
    near, far = train[_spread(len(train), PROBES)], replace(train, x=x, y=np.zeros(PROBES))
    return predict(near).scores()["epistemic_sd"], predict(far).scores()["epistemic_sd"]


def on_test_rows(forecast: Forecast, train: Rows, test: Rows) -> dict[str, float]:
    """The sd on the quarter of test rows farthest from any training row, over the nearest's.

    The standard error is the delta method's. Rows that are all equally far give no ratio.
    """
    rows = _spread(len(test), MOST_ROWS)
    distances = cdist(test.x[rows], train.x[_spread(len(train), MOST_ROWS)]).min(axis=1)
    low, high = np.quantile(distances, [0.25, 0.75])
    near, far = (
        forecast.where(rows).where(quarter).terms()["epistemic_sd"]
        for quarter in (distances <= low, distances >= high)
    )
    if len(test) < FEWEST_TEST_ROWS or low == high or not near.any():
        return {}
    ratio = far.mean() / near.mean()
    se = np.hypot(stats.sem(far / near.mean()), ratio * stats.sem(near / near.mean()))
    return {"growth_on_test_rows": ratio, "growth_on_test_rows_se": se}


def _spread(n: int, most: int) -> slice:
    return slice(None, None, -(-n // most))
