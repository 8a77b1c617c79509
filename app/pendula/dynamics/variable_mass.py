"""A body whose mass changes obeys Meshchersky's equation, m a = F + ṁ u.

Here u is the velocity, relative to the body, of the mass that leaves or joins. Lagrange's equations
alone give d(m v)/dt = F, with further terms if m depends on the coordinates. So a force is added
that makes up the difference.
"""

from pendula.algebra.calculus import gradient, jacobian, matrix_times_vector, transposed
from pendula.algebra.formula_lists import added, subtracted
from pendula.algebra.graph import ZERO, Node, dot
from pendula.algebra.translate import translate
from pendula.dynamics.equations import Rewrite
from pendula.dynamics.kinematics import Kinematics
from pendula.model.system import Body


def thrust(body: Body, kinematics: Kinematics) -> list[Node]:
    """Give the force on each speed that makes a body of changing mass obey m a = F + ṁ u.

    Here u is the relative velocity of the mass that leaves or joins.

    Args:
        body: A body with an `exhaust`.
        kinematics: That of the body's system.
    """
    momentum_rates = carried_momenta(body, kinematics, kinematics.rates)
    return subtracted(momentum_rates, kinematics.along_speeds(_false_forces(body, kinematics)))


def carried_momenta(body: Body, kinematics: Kinematics, changes: Rewrite) -> list[Node]:
    """Give the generalised momenta that come with the mass which joins a body, for each speed.

    Args:
        body: A body with an `exhaust`.
        kinematics: That of the body's system.
        changes: Gives the rates of some formulas, for momenta per second, or else their jumps.
    """
    assert body.exhaust
    if body.exhaust.velocity is None:  # that mass is at rest in the world
        return [ZERO] * len(kinematics.v)
    velocity = kinematics.rates(map(translate, body.position))
    spin = list(map(translate, body.spin))
    (mass_gain,) = changes([translate(body.mass)])
    inertia_gain = [changes(list(map(translate, row))) for row in body.inertia]
    linear = [mass_gain * component for component in added(velocity, body.exhaust.velocity)]
    angular = matrix_times_vector(inertia_gain, spin)  # that mass turns with the body
    partial_velocities = jacobian([*velocity, *spin], kinematics.v)
    return matrix_times_vector(transposed(partial_velocities), [*linear, *angular])


def _false_forces(body: Body, kinematics: Kinematics) -> list[Node]:
    """Give the terms of ∂L/∂q that come from ∂mass/∂q and ∂inertia/∂q, which are no real forces."""
    velocity = kinematics.rates(map(translate, body.position))
    spin = list(map(translate, body.spin))
    height = translate(body.position[2])
    gravity = translate(kinematics.system.gravity)
    lagrangian_per_mass = 0.5 * dot(velocity, velocity) - gravity * height
    mass_gradient = gradient(translate(body.mass), kinematics.q)
    forces = [lagrangian_per_mass * derivative for derivative in mass_gradient]
    for row, left in zip(body.inertia, spin, strict=True):
        for entry, right in zip(row, spin, strict=True):
            entry_gradient = gradient(translate(entry), kinematics.q)
            terms = [0.5 * left * right * derivative for derivative in entry_gradient]
            forces = added(forces, terms)
    return forces
