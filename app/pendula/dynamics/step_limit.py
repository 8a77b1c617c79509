"""How short a step must be to see what is in the formulas.

An error estimate knows only the places that a step samples, and would pass over a narrow pulse or barrier between them.
"""

from collections.abc import Iterable, Mapping
from functools import reduce

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, ZERO, Node, dependents, walk, where

WIDEST_TURN = 1.5  # radians, of any sine or cosine in one step
_STEEP_NEAR_ZERO = ("exp", "tanh", "erf", "cosh", "sinh", "atan")
_WATCHED = ("sin", "cos", "div", *_STEEP_NEAR_ZERO)


def haste(formulas: Iterable[Node], slopes: Mapping[Node, Node], divisor: Node = ONE) -> Node:
    """One over the longest safe step. No function's argument may go all the way to where that function is steep.

    Nor may the further `divisor` go all the way to zero.
    """
    formulas = list(formulas)
    varying, terms = (
        dependents(formulas, slopes),
        [abs(differential([divisor], slopes)[0] / divisor)],
    )
    parts = [each for each in walk(formulas) if each.op in _WATCHED and each.args[-1] in varying]
    for part, rate in zip(
        parts, differential([each.args[-1] for each in parts], slopes), strict=True
    ):
        size = abs(part.args[-1])
        room = (
            WIDEST_TURN
            if part.op in ("sin", "cos")
            else 0.7 * size
            if part.op == "div"
            else 1 + 0.5 * size
        )
        terms.append(abs(rate) * (1 / room))
        if part.op in _STEEP_NEAR_ZERO:  # its argument may stand still now, and yet soon be there
            terms.append((abs(differential([rate], slopes)[0]) * (0.5 / room)) ** 0.5)
    return reduce(
        lambda most, each: where(each > most, each, most), dict.fromkeys(terms), ZERO
    )  # NaN sets no limit
