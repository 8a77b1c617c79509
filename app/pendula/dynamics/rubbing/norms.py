"""The speeds |s| by which formulas divide, and the components of each slip s."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

from pendula.algebra.calculus import gradient
from pendula.algebra.formula_lists import substituted_list
from pendula.algebra.graph import (
    ONE,
    Node,
    dependents,
    dot,
    is_sum_of_squares,
    largest,
    product,
    rewritten,
    split_sign,
    walk,
)

MAX_COMPONENTS = 3
MAX_GUARDED_SPEED = 1e-6  # a number up to this beside a norm only keeps a divisor from zero


class Component(NamedTuple):
    """One component of a slip: a `velocity` that is affine in the speeds, times a `weight`."""

    velocity: Node
    weight: Node

    @property
    def slip(self) -> Node:
        """The component itself."""
        return self.weight * self.velocity


def dividing_norms(formulas: Sequence[Node], speeds: Sequence[Node]) -> list[Node]:
    """List the square roots that depend on the `speeds`, and by which some `formulas` divide."""
    moving = dependents(formulas, speeds)
    divisors = [part.args[1] for part in walk(formulas) if part.op == "div"]
    divisors = [divisor for divisor in divisors if divisor in moving]
    factors = dict.fromkeys(factor for divisor in divisors for factor in _factors(divisor))
    return [factor for factor in factors if factor.op == "sqrt" and factor in moving]


def with_plain_norms(formulas: Sequence[Node], speeds: Sequence[Node]) -> list[Node]:
    """Rewrite the ways in which some `formulas` avoid dividing by a norm of the `speeds`.

    cos(atan2(v, u)) becomes u/|(u, v)|, and likewise the sine. |s| + 1e-9, max(|s|, 1e-9) and
    sqrt(|s|² + 1e-18) all become |s|.
    """
    moving = dependents(formulas, speeds)
    plain = {}
    for part in walk(formulas):
        if part not in moving:
            continue
        if part.op in ("sin", "cos") and part.args[0].op == "atan2":
            across, along = sides = part.args[0].args
            side = across if part.op == "sin" else along
            plain[part] = side / dot(sides, sides) ** 0.5
        elif part.op in ("add", "where"):
            for size, floor in permutations(part.args[-2:]):
                if not is_guard(floor, size):
                    continue
                if part in (size + floor, largest([size, floor]), largest([floor, size])):
                    plain[part] = size
    return substituted_list(formulas, plain)


def is_guard(bound: Node, size: Node) -> bool:
    """Say whether a `bound` is a number that can only be there to keep a `size` from zero.

    The size must be a root, such as a norm, or else a sum of squares.
    """
    if bound.op != "number" or not 0 <= bound.value <= MAX_GUARDED_SPEED:
        return False
    return size.op == "sqrt" or (bound.value <= MAX_GUARDED_SPEED**2 and is_sum_of_squares(size))


def with_reciprocal(formulas: Iterable[Node], norm: Node, reciprocal: Node) -> list[Node]:
    """Give the `formulas` with a product by `reciprocal` in place of each division by a `norm`."""

    def quotient(above: Node, below: Node) -> Node:
        factors = _factors(below)
        power = factors.pop(norm, 0)
        if not power:
            return above / below
        others = product(factor**count for factor, count in factors.items())
        return above * reciprocal**power / others

    return rewritten(formulas, [norm], {"div": quotient})


def _factors(formula: Node) -> Counter[Node]:
    """Count the factors of a product. A minus sign in front is the factor -1."""
    is_negative, formula = split_sign(formula)
    counts = Counter({formula: 1, -ONE: 1} if is_negative else {formula: 1})
    for part in reversed(walk([formula])):
        if part.op == "mul" and part in counts:
            count = counts.pop(part)
            for factor in part.args:
                counts[factor] += count
    return counts


def is_affine(formulas: Sequence[Node], speeds: Sequence[Node]) -> bool:
    """Say whether the derivatives of some `formulas` by the `speeds` are free of those."""
    slopes = [slope for formula in formulas for slope in gradient(formula, speeds)]
    return set(walk(slopes)).isdisjoint(speeds)


def components_of(norm: Node, speeds: Sequence[Node]) -> list[Component]:
    """Read a `norm` as the root of a weighted sum of squares that are affine in the `speeds`.

    Returns:
        A component for each square. It is empty if the norm is not of that form, or has too many.
    """
    moving = dependents([norm], speeds)
    components: list[Component] = []
    pending = [(norm.args[0], ONE)]  # each term of the sum, with its weight
    while pending:
        term, weight = pending.pop()
        parts = _weighted_parts(term, moving)
        if term not in moving:
            components.append(Component(_root(weight * term), ONE))
        elif term.op == "mul" and term.args[0] is term.args[1]:
            components.append(Component(term.args[0], _root(weight)))
        elif parts:
            pending += [(part, weight * factor) for part, factor in reversed(parts)]
        else:
            return []
        if len(components) + len(pending) > MAX_COMPONENTS:
            return []
    if not is_affine([component.velocity for component in components], speeds):
        return []
    return components


def _weighted_parts(term: Node, moving: Collection[Node]) -> list[tuple[Node, Node]]:
    """Write a `term` as a sum of parts, each with a weight that is not `moving`, or give []."""
    match term.op, term.args:
        case "add", (a, b):
            return [(a, ONE), (b, ONE)]
        case "mul", (a, b) if a not in moving:
            return [(b, a)]
        case "mul", (a, b) if b not in moving:
            return [(a, b)]
        case "div", (a, b) if b not in moving:
            return [(a, 1 / b)]
    return []


def _root(square: Node) -> Node:
    """Give a root of a `square`, of either sign. That of r² is r, which is smooth through zero."""
    factors = _factors(square)
    whole = product(factor ** (count // 2) for factor, count in factors.items())
    rest = product(factor for factor, count in factors.items() if count % 2)
    return whole * rest**0.5
