"""Which of a typed system's values are surely lengths, by dimensional analysis of its formulas.

A body's position is in metres. So is each term of it, and whatever a sine multiplies there. Each
formula has a *power* of the metre: 1 for a length, 2 for an area and 0 for a pure number. Powers
that are known pass up from the operands of a formula, and those that are required pass down.

A plain number may hide a unit: 0.5*s may be half of a length, or a fraction s of half a metre. So
nothing passes through a product with one.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from pendula.algebra.graph import ONE, Node, variable, walk

Powers = Mapping[Node, float]

_TRIGONOMETRIC = ("sin", "cos")
_PURE = (*_TRIGONOMETRIC, "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "exp", "sign")
_LIKE_THEIR_OPERANDS = ("add", "neg", "abs")


def length_names(
    lengths: Collection[Node],
    balanced: Collection[Node],
    formulas: Collection[Node],
    angles: Collection[str],
) -> set[str]:
    """Find the names that must be lengths.

    Args:
        lengths: Formulas that are lengths, such as the components of a body's position.
        balanced: Formulas whose terms share one unit, whichever that is, such as a constraint.
        formulas: All the system's. A name whose sine is taken in them may as well be an angle.
        angles: The names that are angles.
    """
    known = {variable(name): 0.0 for name in angles}
    required = dict.fromkeys(lengths, 1.0)
    found = _names_of_power(1, required, _known_powers(lengths, known))

    known = {variable(name): 1.0 for name in found} | known
    powers = _known_powers([*lengths, *balanced], known)
    required |= {formula: powers[formula] for formula in balanced if powers.get(formula)}
    found = _names_of_power(1, required, powers)

    phases = [part.args[0] for part in walk(formulas) if part.op in _TRIGONOMETRIC]
    return found - _names_of_power(0, dict.fromkeys(phases, 0.0), {}) - set(angles)


def squared_parts(formula: Node) -> list[Node]:
    """List what is squared in a `formula`, as r - l0 is in the energy of a spring."""
    return [part.args[0] for part in walk([formula]) if _is_square(part)]


def _is_square(formula: Node) -> bool:
    return formula.op == "mul" and formula.args[0] is formula.args[1]


def _known_powers(formulas: Iterable[Node], of_names: Powers) -> Powers:
    """Give the power of each part of some formulas that follows from those `of_names`."""
    powers = dict(of_names)
    for part in walk(formulas):
        operands = [powers[operand] for operand in part.args if operand in powers]
        if part.op in _PURE:
            powers[part] = 0
        elif part.op in _LIKE_THEIR_OPERANDS and len(set(operands)) == 1:
            powers[part] = operands[0]
        elif part.op == "sqrt" and operands:
            powers[part] = operands[0] / 2
        elif part.op == "mul" and len(operands) == 2:
            powers[part] = operands[0] + operands[1]
        elif part.op == "div" and len(operands) == 2:
            powers[part] = operands[0] - operands[1]
    return powers


def _names_of_power(power: float, required: Powers, known: Powers) -> set[str]:
    """Find the names that have a `power`, if some formulas are to have those `required` of them."""
    powers = defaultdict[Node, set[float]](set)
    for formula, its_power in required.items():
        powers[formula].add(its_power)
    for part in reversed(walk(required)):
        for its_power in powers[part]:
            for operand, operand_power in _operand_powers(part, its_power, known).items():
                powers[operand].add(operand_power)
    return {part.name for part in powers if part.name and power in powers[part]}


def _operand_powers(part: Node, power: float, known: Powers) -> Powers:
    """Give the powers that a formula's operands must have, if it is to have this `power`."""
    if part.op in _LIKE_THEIR_OPERANDS:
        return dict.fromkeys(part.args, power)
    if part.op == "sqrt":
        return {part.args[0]: 2 * power}
    if _is_square(part):
        return {part.args[0]: power / 2}
    if part.op == "div" and part.args[0] is ONE:  # as the graph writes any divisor
        return {part.args[1]: -power}
    powers = {}
    if part.op in ("mul", "div"):
        first, second = part.args
        sign = 1 if part.op == "mul" else -1
        if second in known:
            powers[first] = power - sign * known[second]
        if first in known:
            powers[second] = sign * (power - known[first])
    return powers
