"""Divisions by a speed that no solver holds: those in drag, and friction of an unusual form.

Each divisor |s| becomes sqrt(|s|² + ε²), so that a body can start from rest or turn straight back.
Under dry friction it would then creep where it should stick, so the run is stopped there instead.
"""

from collections.abc import Mapping, Sequence

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ONE, TINY, ZERO, Node, substitute, substituted, variable
from pendula.algebra.magnitude import magnitude, typical
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.rubbing.norms import with_reciprocal
from pendula.dynamics.rubbing.terms import Division

SOFTENING = 1e-9  # ε, as a fraction of a typical speed
CREEP_SPEED = 100  # times ε. Friction that is 1/20,000 stronger than the push creeps slower.
LAST_MOMENT = 1e-6 * typical("t")  # a body that friction would stop sooner counts as stopped

UNHELD = (
    "dry friction in a plane brings a body to rest, and it cannot stick as it is written. Give the "
    "system bodies or a lagrangian, and write the friction as a dissipation such as "
    "F*hypot(x_dot, y_dot), or give a contact its friction"
)


def _softening(norm: Node) -> Node:
    """Give ε² for a `norm`."""
    return SOFTENING**2 * magnitude(norm.args[0])


def _softened_norm(norm: Node) -> Node:
    """Give sqrt(|s|² + ε²) for a `norm` |s|."""
    return (norm.args[0] + _softening(norm)) ** 0.5


def softened(formulas: Sequence[Node], norms: Sequence[Node]) -> list[Node]:
    """Keep each of these `norms` a little above zero, wherever some `formulas` divide by it."""
    formulas = list(formulas)
    for norm in norms:
        formulas = with_reciprocal(formulas, norm, 1 / _softened_norm(norm))
    return formulas


def would_stick(rhs: Mapping[Node, Node], division: Division, reach: float = 1) -> Node:
    """Give the condition that a body is all but at rest, under friction that could hold it.

    Args:
        rhs: The right-hand side, `softened`.
        division: The one in that friction.
        reach: Multiplies the speed that counts as rest.
    """
    square = division.norm.args[0]
    divisor = _softened_norm(division.norm)
    frictionless = substitute(rhs, {divisor: 1 / TINY})
    friction = {x: rhs[x] - frictionless[x] for x in rhs}
    # Both are squares of rates of the slip. The softening is taken out of the first.
    braking = _squared_rate(square, friction) * (divisor * divisor / square)
    pushing = _squared_rate(square, frictionless | {TIME: ONE})

    resting = LAST_MOMENT**2 * braking + CREEP_SPEED**2 * _softening(division.norm)
    can_hold = pushing < braking
    if division.has_static_case:  # whose limit is not known
        can_hold |= differential([square], {**rhs, TIME: ONE})[0] < 0
    return can_hold & (square < reach**2 * resting)


def _squared_rate(square: Node, rates: Mapping[Node, Node]) -> Node:
    """Give |ds/dt|² near s = 0, from the `square` |s|² and the `rates` of its variables."""
    constant = {
        x: variable(f"#change of {x.name}") for x, rate in rates.items() if rate is not ZERO
    }
    (second,) = differential(differential([square], constant), constant)
    return 0.5 * substituted(second, {change: rates[x] for x, change in constant.items()})
