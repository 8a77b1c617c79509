"""A body whose mass changes obeys Meshchersky's equation, m a = F + ṁ u.

Here u is the velocity, relative to the body, of the mass that leaves or joins. Lagrange's equations alone give
d(m v)/dt = F, with further terms if m depends on the coordinates. So a force is added that makes up the difference.
"""

from collections.abc import Callable, Sequence

from pendula.algebra.calculus import gradient, jacobian, matrix_times_vector, transposed
from pendula.algebra.graph import ZERO, Node, dot
from pendula.algebra.translate import translate
from pendula.dynamics.kinematics import Kinematics
from pendula.model.system import Body


def carried(
    body: Body, kinematics: Kinematics, changes: Callable[[Sequence[Node]], list[Node]]
) -> list[Node]:
    """The generalised momenta that come with the mass which joins. `changes` gives formulas' rates, or their jumps."""
    assert body.exhaust
    if body.exhaust.velocity is None:
        return [ZERO] * len(kinematics.v)
    velocity = kinematics.rates(map(translate, body.position))
    spin = [*map(translate, body.spin)]
    (gain,) = changes([translate(body.mass)])
    linear = [
        gain * (own + relative)
        for own, relative in zip(velocity, body.exhaust.velocity, strict=True)
    ]
    angular = matrix_times_vector(
        [changes([*map(translate, row)]) for row in body.inertia], spin
    )  # it turns with the body
    return matrix_times_vector(
        transposed(jacobian([*velocity, *spin], kinematics.v)), [*linear, *angular]
    )


def thrust(body: Body, kinematics: Kinematics) -> list[Node]:
    """The generalised forces to add, one for each speed."""
    velocity = kinematics.rates(map(translate, body.position))
    spin = [*map(translate, body.spin)]
    height = translate(body.position[2])
    per_mass = 0.5 * dot(velocity, velocity) - translate(kinematics.system.gravity) * height
    # ∂L/∂q counts a change of mass with the coordinates as a force, which it is not.
    false_pulls = [per_mass * each for each in gradient(translate(body.mass), kinematics.q)]
    for row, left in zip(body.inertia, spin, strict=True):
        for entry, right in zip(row, spin, strict=True):
            slopes = gradient(translate(entry), kinematics.q)
            false_pulls = [
                pull + 0.5 * left * right * each
                for pull, each in zip(false_pulls, slopes, strict=True)
            ]
    flows = carried(body, kinematics, kinematics.rates)
    return [flow - pull for flow, pull in zip(flows, kinematics.by_speed(false_pulls), strict=True)]
