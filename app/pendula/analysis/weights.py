"""LQR's weights, as users give them."""

from typing import Any

import numpy as np

from pendula.errors import InputError
from pendula.mechanics.linear import Array, Plant
from pendula.mechanics.values import Number, Numbers


def lqr_weights(plant: Plant, q: object, r: object) -> tuple[Array, Array]:
    states, inputs = plant.b.shape
    if q is None:
        raise InputError("r is the LQR weight on the input, and needs q, the weights on the state.")
    if not states:
        raise InputError("nothing is free to move, so there is nothing to control.", key="q")
    weights = _weights("q", q, states), _weights("r", [1] * inputs if r is None else r, inputs)
    if np.linalg.eigvalsh(weights[1]).min() <= 0:
        raise InputError("every input needs a weight greater than 0.", key="r")
    return weights


def _weights(name: str, given: Any, size: int) -> Array:
    """A symmetric matrix, given whole or by its diagonal. For `r`, one number may stand for all."""
    rows = given.tolist() if hasattr(given, "tolist") else given
    if not (isinstance(rows, list | tuple) and rows and all(np.ndim(np.array(row, object)) for row in rows)):
        if name == "r" and not isinstance(rows, list | tuple) and (size == 1 or "," not in str(rows)):
            rows = [Number("r", 1, "", above=0).read(rows)] * size
        return np.diag(Numbers(name, None, "", count=size, least=0).read(rows))
    matrix = np.array([Numbers(name, None, "", count=size).read(row) for row in rows])
    if len(matrix) != size or not np.allclose(matrix, matrix.T, atol=0):
        raise InputError(f"as a matrix it must be symmetric, and {size} by {size}.", key=name)
    if np.linalg.eigvalsh(matrix).min() < -1e-12 * np.abs(matrix).max():
        raise InputError("it must have no negative eigenvalue.", key=name)
    return np.asarray((matrix + matrix.T) / 2)
