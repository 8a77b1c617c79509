"""Formulas at random values of all their inputs, to tell whether they are identically equal."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.calculus import gradient, jacobian
from pendula.algebra.formula_lists import flattened
from pendula.algebra.graph import Node, dependents, evaluate, substitute, variable, walk

Array = NDArray[np.float64]

COUNT = 64
TOLERANCE = 1e-8  # as a fraction of a value, the rounding in it
ROUNDING = 1e-14  # the same for the square of the norm, which is short
WIDE = 12  # the power that spreads the inputs over many orders of magnitude
_OUTCOME = "#outcome "  # before a comparison's rank: a random stand-in for it


class Samples:
    """Random states in which a `norm` of the speeds is not zero, and like ones in which it is.

    Parameters are positive. Each comparison that is not about the norm has a random outcome, so
    that a case such as x > 1000 is reached too.

    Args:
        norm: The root of a formula that is quadratic in the speeds.
        coordinates: They take either sign.
        speeds: So do these. They alone differ between the two kinds of state.

    Attributes:
        can_rest: Whether the speeds can make the norm zero, whatever the other inputs are.
    """

    def __init__(self, norm: Node, coordinates: Sequence[Node], speeds: Sequence[Node]) -> None:
        self._norm = norm
        self._signed = {*coordinates, *speeds}
        square = norm.args[0]
        used = [speed for speed in walk([square]) if speed in speeds]
        slopes = gradient(square, used)
        curvatures = np.nan_to_num(self.moving(flattened(jacobian(slopes, used))))
        inverses = np.linalg.pinv(curvatures.T.reshape(COUNT, len(used), -1), 1e-12)
        steps = np.einsum("sij,js->is", inverses, self.moving(slopes))
        self._at_rest = dict(zip(used, self.moving(used) - steps, strict=True))
        self.can_rest = is_negligible(self.resting([square]), self.moving([square]), ROUNDING)

    def moving(self, formulas: Sequence[Node]) -> Array:
        """Give a row of values for each of the `formulas`, in states where the norm is not zero."""
        return self._values(formulas, {})

    def resting(self, formulas: Sequence[Node]) -> Array:
        """Give a row of values for each of the `formulas`, in states where the norm is zero."""
        return self._values(formulas, self._at_rest)

    def vanish(self, formulas: Sequence[Node]) -> list[bool]:
        """Say of each of the `formulas` whether it is zero wherever the norm is."""
        pairs = zip(self.resting(formulas), self.moving(formulas), strict=True)
        return [is_negligible(resting, moving) for resting, moving in pairs]

    def can_be_positive(self, formula: Node) -> bool:
        """Say whether a `formula` is above zero for any inputs, small or large."""
        return any((self._values([formula], {}, power) > 0).any() for power in (1, WIDE))

    def _values(
        self, formulas: Sequence[Node], given: Mapping[Node, Array], power: float = 1
    ) -> Array:
        """Evaluate `formulas`, with sizes to this `power` for the inputs that are not `given`."""
        of_norm = dependents(formulas, [self._norm.args[0]])
        outcomes = {
            part: variable(f"{_OUTCOME}{part.rank}") > 1
            for part in walk(formulas)
            if part.op in ("less", "equal") and part not in of_norm
        }
        decided = list(substitute(dict(enumerate(formulas)), outcomes).values())
        inputs = {
            part.name: given[part] if part in given else self._drawn(part, power)
            for part in walk(decided)
            if part.op == "input"
        }
        rows = [np.broadcast_to(row, COUNT) for row in evaluate(decided, inputs)]
        return np.array(rows, np.float64).reshape(len(formulas), COUNT)

    def _drawn(self, part: Node, power: float) -> Array:
        """Draw values for an input, which depend on its name alone."""
        random = np.random.default_rng(zlib.crc32(part.name.encode()))
        sizes = np.exp(power * random.uniform(-1, 1, COUNT))
        if part in self._signed:
            sizes *= random.choice([-1, 1], COUNT)
        return np.asarray(sizes)


def is_negligible(errors: Array, sizes: Array, tolerance: float = TOLERANCE) -> bool:
    """Say whether some `errors` are within a `tolerance` of these `sizes`, where finite."""
    is_finite = np.isfinite(errors) & np.isfinite(sizes)
    if not is_finite.any():
        return False
    sizes = np.abs(sizes[is_finite])
    return bool((np.abs(errors[is_finite]) <= tolerance * (sizes + np.median(sizes))).all())
