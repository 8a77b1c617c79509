"""Starts whose energy is too low for the event ever to happen, and which therefore need no steps."""

from collections.abc import Mapping

import numpy as np

from pendula.algebra.calculus import gradient, solve
from pendula.algebra.graph import ZERO, Node, node, substituted, total
from pendula.algebra.magnitude import size_of_terms
from pendula.codegen.trig import REAL
from pendula.dynamics.equations import Equations
from pendula.dynamics.lagrange import LagrangeEquations

# Past either of these, RK4's own error could carry a pixel over a barrier. That error grows as steps · turn⁵,
# where the turn is the step times the fastest small swing's frequency, and with the mass matrix's coupling,
# which lets a light arm whip. The limit was set by trials on random pendulums.
COARSEST_TURN, MOST_ERROR = 0.25, 0.1
ROUNDINGS = (
    4  # units in the last place of the energy's terms, by which it must be below the barrier
)


def is_below(
    equations: Equations, start: Mapping[Node, Node], barrier: Node, precision: str
) -> Node:
    """True only where the rounding of the energy could not make it false."""
    gap = barrier - substituted(equations.energy, start)
    return gap > ROUNDINGS * float(np.finfo(REAL[precision]).eps) * size_of_terms(gap)


def is_accurate(equations: Equations, dt: Node, steps: Node) -> Node:
    """Whether RK4's own error is too small to carry a pixel over a barrier."""
    assert isinstance(equations, LagrangeEquations)
    accelerations = [equations.free_slopes[each] for each in equations.v]
    pairs = zip(accelerations, equations.q, strict=True)
    stiffness = total(abs(gradient(acceleration, [q])[0]) for acceleration, q in pairs)
    damping = total(
        abs(gradient(a, [v])[0]) for a, v in zip(accelerations, equations.v, strict=True)
    )
    pushes = [[node(i == j) for j in range(len(equations.q))] for i in range(len(equations.q))]
    coupling = total(
        equations.mass[i][i] * solve(equations.mass, push)[i] for i, push in enumerate(pushes)
    )
    at_rest = dict.fromkeys([*equations.q, *equations.v], ZERO)
    rate = substituted(stiffness**0.5 + 0.1 * damping, at_rest)
    whip = substituted(coupling / (2 * len(pushes)), at_rest) ** 3  # 1 for two equal point masses
    return (rate * dt < COARSEST_TURN) & (steps * whip * (rate * dt) ** 5 < MOST_ERROR)
