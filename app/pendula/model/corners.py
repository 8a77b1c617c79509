"""Splitting a contact's gap at its corners, into the smooth faces of which it is the minimum.

The gap min(z, 1 - x) is a floor and a wall. If the corner between them were rounded off, it would
be a ramp that leads up the wall, so each becomes a contact of its own. An edge that points
outwards, as in max(a, b), has no such faces, and is rounded.

The method moves each min to the outside of the formula, by rules such as

    min(a, b) + c = min(a + c, b + c),    -max(a, b) = min(-a, -b),    -|a| = min(a, -a).
"""

import itertools
import math

from pendula.algebra.creases import ROUNDED_RULES
from pendula.algebra.graph import Node, apply, product, total, where
from pendula.algebra.translate import translate
from pendula.errors import InputError
from pendula.model.formulas import subexpressions
from pendula.model.system import Expression

FACE = ", face "  # between a contact's name and a face's number. No user's name can hold it.
MAX_POINTS = 128  # of all the contacts together, with the stops and the strings
_INCREASING = ("exp", "sinh", "tanh", "asinh", "atan", "erf")  # f(min(a, b)) = min(f(a), f(b))


def has_crease(formula: Expression) -> bool:
    """Say whether the SymPy `formula` has an abs, a min or a max."""
    return any(type(part).__name__ in ("Abs", "Min", "Max") for part in subexpressions(formula))


def with_creases_rounded(formula: Expression) -> Node:
    """Translate the SymPy `formula`, with the corners of abs, min, max and hypot smoothed."""
    return translate(formula, **ROUNDED_RULES)


def faces_of(gap: Expression) -> list[Node]:
    """Return the distinct smooth formulas whose minimum is `gap`, a SymPy expression."""
    if not has_crease(gap):
        return [translate(gap)]
    return list(dict.fromkeys(_FaceSplitter().faces(gap, 1)))


def check_face_count(count: int) -> None:
    """Refuse a `count` of faces that is past the limit."""
    if count > MAX_POINTS:
        raise InputError(
            f"each side of a corner is a contact of its own, and the limit is {MAX_POINTS} in all."
        )


def point_names(name: str, count: int) -> list[str]:
    """Name the `count` faces or points of the contact `name`. A single one keeps that name."""
    if count == 1:
        return [name]
    return [f"{name}{FACE}{number}" for number in range(1, count + 1)]


class _FaceSplitter:
    """Splits one gap. It remembers each part's faces, since a definition may be used many times."""

    def __init__(self) -> None:
        self._faces: dict[tuple[int, int], list[Node]] = {}  # by a part's id and its sign

    def faces(self, formula: Expression, sign: int) -> list[Node]:
        """Return smooth formulas whose minimum is sign · formula, where the sign is 1 or -1.

        A formula that cannot be split is its own one face, with its corners rounded off.
        """
        key = (id(formula), sign)
        if key not in self._faces:
            faces = self._split(formula, sign)
            if not faces:
                faces = [sign * with_creases_rounded(formula)]
            check_face_count(len(faces))
            self._faces[key] = faces
        return self._faces[key]

    def _split(self, formula: Expression, sign: int) -> list[Node]:
        """Find smooth formulas whose minimum is sign · formula, by its outermost operation.

        `sign` is 1 or -1. The result is [] if the formula has no abs, min or max, or no rule
        applies.
        """
        if not has_crease(formula):
            return []
        kind = type(formula).__name__
        args = formula.args
        if (kind == "Min" and sign == 1) or (kind == "Max" and sign == -1):
            return [face for arg in args for face in self.faces(arg, sign)]
        if kind == "Abs" and sign == -1:
            return self.faces(args[0], 1) + self.faces(args[0], -1)
        if kind == "Add":
            faces_by_term = [self.faces(term, sign) for term in args]
            check_face_count(math.prod(map(len, faces_by_term)))
            return [total(one_of_each) for one_of_each in itertools.product(*faces_by_term)]
        # f(min(a, b)) = min(f(a), f(b)) for an increasing f, and -f(-x) is increasing too.
        if kind in _INCREASING:
            return [sign * apply(kind, sign * face) for face in self.faces(args[0], sign)]
        if kind == "Mul":
            return self._split_product(args, sign)
        if kind == "If":
            condition, yes, no = args
            return _choose_faces(translate(condition), self.faces(yes, sign), self.faces(no, sign))
        return []

    def _split_product(self, factors: tuple[Expression, ...], sign: int) -> list[Node]:
        """Find smooth formulas whose minimum is sign · the product of `factors`.

        Just one factor may have an abs, a min or a max. The result is [] if several have.
        """
        creased_factors = [factor for factor in factors if has_crease(factor)]
        if len(creased_factors) > 1:
            return []
        (creased,) = creased_factors
        others = [with_creases_rounded(factor) for factor in factors if factor is not creased]
        scale = sign * product(others)
        # The scale's sign decides which way a crease points, and a parameter may have either sign.
        if scale.op == "number":
            scale_sign = 1 if scale.value > 0 else -1
            return [abs(scale) * face for face in self.faces(creased, scale_sign)]
        if_positive = [scale * face for face in self.faces(creased, 1)]
        if_negative = [-scale * face for face in self.faces(creased, -1)]
        return _choose_faces(scale < 0, if_negative, if_positive)


def _choose_faces(condition: Node, yes: list[Node], no: list[Node]) -> list[Node]:
    """Make one list of faces that is `yes` where `condition` holds, and `no` elsewhere.

    The shorter list repeats its first face, which does not change its minimum.
    """
    count = max(len(yes), len(no))
    padded_yes = yes + [yes[0]] * (count - len(yes))
    padded_no = no + [no[0]] * (count - len(no))
    return [where(condition, a, b) for a, b in zip(padded_yes, padded_no, strict=True)]
