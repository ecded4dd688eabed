"""Numbers as they are written in a chapter."""

import numpy as np
from numpy.typing import ArrayLike


def show(value: ArrayLike, form: str = ".4g") -> str:
    """A word, a count, a number or a list of them, with a true minus sign.

    >>> show([-0.123456, 20000, 3e-16])
    '−0.1235, 20,000, 3e−16'
    """
    if isinstance(value, str):
        return value
    if np.ndim(value):
        return ", ".join(show(item, form) for item in np.asarray(value, dtype=object))
    if np.asarray(value).dtype.kind == "i":
        form = ","
    return (
        format(value, form)
        .replace("e-0", "e-")
        .replace("e+0", "e")
        .replace("e+", "e")
        .replace("-", "−")
    )
