"""Newton's method, from many guesses at once."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def least_change(rows: Array, faintest: float = 1e-13) -> Array:
    """The shortest step that would clear some misses. Each row has a miss, and then its slopes."""
    usable = np.clip(np.nan_to_num(rows), -1e100, 1e100)
    return np.asarray(-(np.linalg.pinv(usable[..., 1:], faintest) @ usable[..., :1])[..., 0])


def newton(
    rows_at: Callable[[Array], Array],
    places: Array,
    turns: int,
    stride: float | Array = math.inf,
    home: Array | None = None,
) -> tuple[Array, Array]:
    """Where each guess ends, and the length of its last step. Among equally good roots, it keeps near `home`.

    An unknown whose home is NaN has none.
    """
    lengths = np.zeros(places.shape[:-1])
    for turn in range(turns):
        rows = np.nan_to_num(rows_at(places))
        back = (
            np.nan_to_num(home - places) if home is not None and turn < turns // 3 else 0 * places
        )
        rows[..., 0] += (rows[..., 1:] @ back[..., None])[..., 0]
        steps = back + least_change(rows)
        lengths = np.linalg.norm(steps, axis=-1)
        places = places + steps / np.maximum(1, np.linalg.norm(steps / stride, axis=-1))[..., None]
        if (lengths < 1e-15).all():
            break
    return places, lengths
