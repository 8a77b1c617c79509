"""The force and the moment in each joint, by Newton's and Euler's laws for all that it carries.

    F = Σ (dp/dt + m g ẑ) - Σ f,    M = Σ (dL/dt + r × (dp/dt + m g ẑ)) - Σ (τ + r × f)

The sums run over the joint's body and its descendants, and r is from the joint. The loads f and τ
are from model/loads.py. What acts along the joint's own coordinate, as a motor does, is no part of
the reaction, so there it is replaced by the push of the stops.

The formulas hold placeholders for the accelerations and the multipliers, so they are short.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.calculus import cross, differential, matrix_times_vector
from pendula.algebra.conditions import intact
from pendula.algebra.formula_lists import added, subtracted
from pendula.algebra.graph import ONE, ZERO, Node, dot, variable
from pendula.dynamics.kinematics import TIME, rate_of
from pendula.model.frames import ORIGIN, Vector
from pendula.model.joints import Joint
from pendula.model.loads import force_units
from pendula.model.pieces import Piece
from pendula.model.spec import SystemSpec
from pendula.model.system import JointForce, acceleration

Rates = Callable[[Iterable[Node]], list[Node]]


class _Wrench(NamedTuple):
    """A force, and its moment about the world's origin."""

    force: Vector = ORIGIN
    moment: Vector = ORIGIN

    def plus(self, other: "_Wrench") -> "_Wrench":
        """Give the sum of this wrench and an `other`."""
        return _Wrench(added(self.force, other.force), added(self.moment, other.moment))


def joint_forces(spec: SystemSpec, gravity: Node) -> dict[str, JointForce]:
    """Give the reaction in each joint for which it is known, by the joint's coordinate.

    Args:
        spec: The typed system.
        gravity: The acceleration along -z.
    """
    bearers = spec.joint_loads.bearers
    if not bearers:
        return {}
    rates = _time_derivative(spec)

    needs: dict[Piece, _Wrench] = defaultdict(_Wrench)  # what each must get from its parent
    for body, need in zip(spec.bodies, _needs(spec.bodies, gravity, rates), strict=True):
        needs[body] = need
    for load in spec.joint_loads.loads:
        force = added(load.force, rates(load.momentum))
        moment = added(load.torque, cross(load.place, force))
        opposite = _Wrench(subtracted(ORIGIN, force), subtracted(ORIGIN, moment))
        needs[load.piece] = needs[load.piece].plus(opposite)

    pieces = [*spec.pieces, *spec.scenery]
    by_name = {piece.name: piece for piece in pieces}
    for piece in reversed(pieces):
        if piece.parent:
            parent = by_name[piece.parent]
            needs[parent] = needs[parent].plus(needs[piece])
    return {name: _reaction(body, needs[body]) for name, body in bearers.items()}


def named_components(forces: Mapping[str, JointForce]) -> dict[str, Node]:
    """Give the formula for each name by which users know these `forces`, such as a_force_x."""
    named: dict[str, Node] = {}
    for coordinate, (_, force, moment) in forces.items():
        formulas = [dot(force, force) ** 0.5, *force, dot(moment, moment) ** 0.5, *moment]
        named |= zip(force_units(coordinate), formulas, strict=True)
    return named


def _time_derivative(spec: SystemSpec) -> Rates:
    """Make the function that differentiates formulas along the motion of a `spec`."""
    direction = {TIME: ONE}
    for name in spec.coordinates:
        direction[variable(name)] = rate_of(variable(name))
    for attitude in spec.attitudes:
        direction |= zip(attitude.quaternion, attitude.rates, strict=True)
    for speed in map(variable, spec.velocities):
        direction[speed] = acceleration(speed)
    return lambda formulas: differential(formulas, direction)


def _needs(bodies: Sequence[Piece], gravity: Node, rates: Rates) -> list[_Wrench]:
    """Give what must act on each of the `bodies`, besides its weight, for it to move as it does.

    `rates` differentiates along the motion. It is called on all the bodies at once, since each
    shares most of its formulas with its parent.
    """

    def rates_of_all(vectors: Iterable[Vector]) -> list[Vector]:
        flat = rates(component for vector in vectors for component in vector)
        return [flat[i : i + 3] for i in range(0, len(flat), 3)]

    velocities = rates_of_all(body.centre for body in bodies)
    accelerations = rates_of_all(velocities)
    spin_rates = rates_of_all(body.frame.spin for body in bodies)
    needs = []
    for body, velocity, linear, angular in zip(
        bodies, velocities, accelerations, spin_rates, strict=True
    ):
        force = [body.mass * part for part in added(linear, [ZERO, ZERO, gravity])]
        spin = body.frame.spin
        gyroscopic = cross(spin, matrix_times_vector(body.inertia, spin))
        torque = added(matrix_times_vector(body.inertia, angular), gyroscopic)
        # Mass that is thrown off turns with the body, and so takes its angular momentum along.
        if body.exhaust is None or body.exhaust.velocity is None:
            inertia_rate = [rates(row) for row in body.inertia]
            torque = added(torque, matrix_times_vector(inertia_rate, spin))
        if body.exhaust is not None:
            relative = body.exhaust.velocity or subtracted(ORIGIN, velocity)
            (mass_rate,) = rates([body.mass])
            force = subtracted(force, [mass_rate * part for part in relative])
        moment = added(matrix_times_vector(body.frame.axes, torque), cross(body.centre, force))
        needs.append(_Wrench(force, moment))
    return needs


def _reaction(body: Piece, need: _Wrench) -> JointForce:
    """Give the reaction on a `body` from its joints, which must supply this `need`."""
    place = body.frame.origin
    force = need.force
    moment: Vector = subtracted(need.moment, cross(place, force))
    for joint in body.joints:
        if joint.kind == "slider":
            force = _across(joint, force)
        else:
            moment = _across(joint, moment)
    # They are kept intact for the flow, which adds what static friction does to them.
    return JointForce(place, force, moment).rewritten(intact)


def _across(joint: Joint, vector: Vector) -> Vector:
    """Replace the part of a `vector` along a `joint`'s axis by the push of its stops."""
    axis = joint.axis
    along = dot(vector, axis)
    return [
        (part - along * direction) + joint.stop_force * direction
        for part, direction in zip(vector, axis, strict=True)
    ]
