"""A gap with corners, as the several smooth faces of which it is the least.

min(z, 1 - x) is a floor and a wall. Rounded off, the corner between them would be a ramp that leads up the wall.
An edge that points outwards, as in max(a, b), has no such faces, and is rounded.
"""

from itertools import product, zip_longest
from math import prod

from pendula.algebra.graph import Node, apply, total, where
from pendula.algebra.graph import product as product_of
from pendula.algebra.translate import translate
from pendula.errors import InputError
from pendula.model.definitions import is_creased
from pendula.model.system import Expression, rounded

FACE = ", face "  # between a contact's name and a face's number, as no user could name one
MOST_FACES = 32  # of all the contacts together
_RISING = ("exp", "sinh", "tanh", "asinh", "atan", "erf")


def faces_of(gap: Expression) -> list[Node]:
    if not is_creased(gap):
        return [translate(gap)]
    return list(dict.fromkeys(_Splitter().least(gap, 1)))


def check_faces(count: int) -> None:
    if count > MOST_FACES:
        raise InputError(
            f"each side of a corner is a contact of its own, and the limit is {MOST_FACES} in all."
        )


class _Splitter:
    def __init__(self) -> None:
        self._found: dict[
            tuple[int, int], list[Node]
        ] = {}  # named parts may be used many times over

    def least(self, formula: Expression, sign: int) -> list[Node]:
        """Smooth formulas, the least of which is sign · formula."""
        key = id(formula), sign
        if key not in self._found:
            self._found[key] = self._split(formula, sign) or [sign * translate(rounded(formula))]
            check_faces(len(self._found[key]))
        return self._found[key]

    def _split(self, formula: Expression, sign: int) -> list[Node]:
        """Empty if it is one face."""
        kind, parts = type(formula).__name__, formula.args
        if not is_creased(formula):
            return []
        if (kind, sign) in (("Min", 1), ("Max", -1)):
            return [face for part in parts for face in self.least(part, sign)]
        if (kind, sign) == ("Abs", -1):
            return self.least(parts[0], 1) + self.least(parts[0], -1)
        if kind == "Add":
            terms = [self.least(part, sign) for part in parts]
            check_faces(prod(map(len, terms)))
            return [total(choice) for choice in product(*terms)]
        if kind in _RISING:
            return [sign * apply(kind, sign * face) for face in self.least(parts[0], sign)]
        if kind == "Mul":
            return self._scaled(parts, sign)
        if kind == "If":
            return self._chosen(
                translate(parts[0]), self.least(parts[1], sign), self.least(parts[2], sign)
            )
        return []

    def _scaled(self, factors: tuple[Expression, ...], sign: int) -> list[Node]:
        """The sign of the other factors decides which way a crease points, and a parameter may have either."""
        creased = [each for each in factors if is_creased(each)]
        if len(creased) > 1:
            return []
        scale = sign * product_of(
            translate(rounded(each)) for each in factors if each is not creased[0]
        )
        if scale.op == "number":
            return [
                abs(scale) * face for face in self.least(creased[0], 1 if scale.value > 0 else -1)
            ]
        upright = [scale * face for face in self.least(creased[0], 1)]
        inverted = [-scale * face for face in self.least(creased[0], -1)]
        return self._chosen(scale < 0, inverted, upright)

    @staticmethod
    def _chosen(condition: Node, yes: list[Node], no: list[Node]) -> list[Node]:
        """The side with fewer faces repeats its first."""
        return [where(condition, a or yes[0], b or no[0]) for a, b in zip_longest(yes, no)]
