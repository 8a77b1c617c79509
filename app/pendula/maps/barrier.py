"""Finds starts whose energy is too low for the measure's event ever to happen.

A system that declares a barrier gains no energy, so a start with E < barrier needs no steps. That
must hold for the computed motion too, in spite of rounding and of the method's own error.
"""

from collections.abc import Mapping

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ONE, ZERO, Node, substituted, total
from pendula.algebra.magnitude import size_of_terms
from pendula.codegen.program import epsilon
from pendula.dynamics.equations import Equations
from pendula.dynamics.lagrange import LagrangeEquations

ROUNDINGS = 4  # units in the last place of the energy's terms, by which it must be below

# Past either of these, RK4's own error could carry a pixel over a barrier. They were set by trials
# on random pendulums.
MAX_PHASE_STEP = 0.25  # rad: the step times the frequency of the fastest small oscillation
MAX_ERROR = 0.1  # of the estimate in `is_rk4_accurate`

DAMPING_WEIGHT = 0.1  # of a rate of damping, beside a frequency


def is_below_barrier(
    equations: Equations, start: Mapping[Node, Node], barrier: Node, precision: str
) -> Node:
    """Say whether a start's energy is below a barrier, by more than its rounding.

    Args:
        equations: The system's.
        start: The formula of each variable at t = 0.
        barrier: An energy.
        precision: That in which the energy is computed.
    """
    gap = barrier - substituted(equations.energy, start)
    return gap > ROUNDINGS * epsilon(precision) * size_of_terms(gap)


def is_rk4_accurate(equations: Equations, dt: Node, steps: Node) -> Node:
    """Say whether RK4's own error is too small to carry a pixel over a barrier.

    That error grows as steps · (frequency · dt)⁵. It also grows with the coupling in the mass
    matrix, which lets a light arm whip.

    Args:
        equations: The system's, in Lagrange's form.
        dt: The step, in seconds.
        steps: How many are taken.
    """
    assert isinstance(equations, LagrangeEquations)
    stiffness = ZERO
    damping = ZERO
    for position, velocity in zip(equations.q, equations.v, strict=True):
        acceleration = equations.free_rhs[velocity]
        stiffness += abs(gradient(acceleration, [position])[0])
        damping += abs(gradient(acceleration, [velocity])[0])
    at_rest = dict.fromkeys([*equations.q, *equations.v], ZERO)
    # The step times the rate of the fastest small motion about rest, in radians.
    phase_step = substituted(stiffness**0.5 + DAMPING_WEIGHT * damping, at_rest) * dt
    whip = substituted(_coupling(equations), at_rest) ** 3
    return (phase_step < MAX_PHASE_STEP) & (steps * whip * phase_step**5 < MAX_ERROR)


def _coupling(equations: LagrangeEquations) -> Node:
    """Give half the mean of Mᵢᵢ (M⁻¹)ᵢᵢ, which is 1 for a double pendulum of equal point masses."""
    count = len(equations.q)
    terms = []
    for i in range(count):
        unit_force = [ONE if j == i else ZERO for j in range(count)]
        terms.append(equations.mass.diagonal[i] * equations.mass.solve(unit_force)[i])
    return total(terms) / (2 * count)
