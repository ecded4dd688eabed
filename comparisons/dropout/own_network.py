"""The passes of a user's own network: whether they are what they should be, and their noise."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from bayesbook.analytic.errors import InputError
from bayesbook.analytic.rows import Array, Rows
from bayesbook.comparisons.dropout.resolution import is_rounding_noise
from bayesbook.comparisons.dropout.scores import root_mean_square
from bayesbook.comparisons.dropout.standardising import FARTHEST, StandardUnits

FEWEST_TO_FIT_NOISE = 20  # test rows
FEWEST_TO_REGRESS = 10
SAME = 1e-6  # in sds of y: a pass this close to the outcome is the outcome itself


@dataclass(frozen=True, eq=False)
class OwnPasses:
    """Finite `values` (test rows, passes) and any given `noise` sd, both in the units of y."""

    values: Array
    noise: float | None = None

    def standardised(self, units: StandardUnits, train: Rows, test: Rows) -> Array:
        """The passes in the standard units of these rows, once they are fit to be scored."""
        centre, scale = units.centres[0], units.scales[0]
        with np.errstate(over="ignore"):
            passes = (self.values - centre) / scale
        if abs(passes).max() > FARTHEST:
            raise self._other_units(units, train.name)
        # A network may be wild beyond the data, so the units are judged within their range.
        inside = ((train.x.min(axis=0) <= test.x) & (test.x <= train.x.max(axis=0))).all(axis=1)
        rows = inside if (enough := inside.sum() >= FEWEST_TO_REGRESS) else slice(None)
        y, mean = test.y[rows], passes.mean(axis=1)[rows]
        rescaled = centre + scale * mean  # what was meant, if the passes came standardised
        beyond_chance = 1.5 if len(y) >= FEWEST_TO_REGRESS else 5
        if root_mean_square(y - mean) > beyond_chance * root_mean_square(y - rescaled):
            raise InputError(
                f"the passes look standardised: they fit {train.name} far better once multiplied "
                f"by its training sd, {scale:.6g}, and added to its mean, {centre:.6g}; undo your "
                "scaling of the outcome, in the noise sd too"
            )
        if len(passes) >= FEWEST_TO_REGRESS and _rows_are_mixed(passes):
            raise InputError(
                "the passes vary from row to row, but their means do not, as if each had its own "
                "order; predict the test rows in one order, with shuffle=False in a DataLoader"
            )
        if enough and _is_misscaled(y, mean):
            raise self._other_units(units, train.name)
        if is_rounding_noise(self.values, centre, scale):
            raise InputError(
                f"the passes differ by at most {np.ptp(self.values, axis=1).max():.2g}, which is "
                "within their rounding, so dropout was off or too few digits were saved; in "
                "PyTorch call .train() on the dropout layers after model.eval(), in Keras call "
                "model(x, training=True), and save float32 or float64"
            )
        if (abs(passes - test.y[:, None]).max(axis=0) < SAME).any():
            raise InputError(f"one of the passes is {train.name} itself; save only the predictions")
        if self.noise is None and len(test) < FEWEST_TO_FIT_NOISE:
            raise InputError(
                f"fitting the noise sd of your network needs {FEWEST_TO_FIT_NOISE} test rows, got "
                f"{len(test)}; give it with --own-noise"
            )
        if self.noise is not None and not 1 / FARTHEST < self.noise / scale < FARTHEST:
            raise InputError(
                f"--own-noise must be a positive sd in the units of {train.name}, whose own sd is "
                f"{scale:.3g}, got {self.noise:g}; for a precision τ, give 1/√τ"
            )
        return np.asarray(passes, np.float32)

    def _other_units(self, units: StandardUnits, name: str) -> InputError:
        return InputError(
            f"the passes run from {self.values.min():.3g} to {self.values.max():.3g}, and do not "
            f"predict {name} (mean {units.centres[0]:.3g}, sd {units.scales[0]:.3g}) in its own "
            "units; undo any scaling, centring or log of the outcome, and check that the network "
            "was trained"
        )


def _rows_are_mixed(passes: Array) -> bool:
    """Whether the rows' means differ only by chance, and the passes' means by less than chance."""
    (rows, count), within = passes.shape, passes.var(axis=1, ddof=1).mean()
    no_row_effect = passes.mean(axis=1).var(ddof=1) < 2 * within / count
    return bool(no_row_effect and passes.mean(axis=0).var(ddof=1) < within / rows / 4)


def _is_misscaled(y: Array, mean: Array) -> bool:
    """Whether predictions are far too spread, far too flat or far off centre, beyond chance.

    In standard units, always predicting the training mean has an error of about 1.
    """
    baseline, errors = max(root_mean_square(y), 1), y - mean
    off_centre = abs(errors.mean()) - 4 * stats.sem(errors) > baseline / 2
    line = stats.linregress(mean, y) if np.ptp(mean) and np.ptp(y) else None
    flat = line is not None and line.slope - 4 * line.stderr > 2
    return bool(root_mean_square(errors) > 3 * baseline or off_centre or flat)
