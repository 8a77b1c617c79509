"""How short a step must be to see what is in the formulas.

An error estimate knows only the places that a step samples, and would pass over a narrow pulse or barrier between them.
"""

from collections.abc import Iterable, Mapping

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ZERO, Node, dependents, walk, where

WIDEST_TURN = 1.5  # radians, of any sine or cosine in one step
_STEEP_NEAR_ZERO = ("exp", "tanh", "erf", "cosh", "sinh", "atan")


def haste(formulas: Iterable[Node], slopes: Mapping[Node, Node]) -> Node:
    """One over the longest safe step. No function's argument may go all the way to where that function is steep."""
    formulas = list(formulas)
    varying, room = dependents(formulas, slopes), []
    for each in walk(formulas):
        if each.op in ("sin", "cos"):
            room.append((each.args[0], ZERO + WIDEST_TURN))
        elif each.op in _STEEP_NEAR_ZERO:
            room.append((each.args[0], 1 + 0.5 * abs(each.args[0])))
        elif each.op == "div":
            room.append((each.args[1], 0.7 * abs(each.args[1])))
    room = [pair for pair in dict.fromkeys(room) if pair[0] in varying]
    fastest = ZERO
    for rate, (_, allowed) in zip(differential([argument for argument, _ in room], slopes), room, strict=True):
        term = abs(rate) * (1 / allowed)
        fastest = where(term > fastest, term, fastest)  # NaN sets no limit
    return fastest
