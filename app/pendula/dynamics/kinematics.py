"""How a Lagrangian system can move: its coordinates, its speeds, and what ties them. This is quick to make.

A speed is a coordinate's rate, or a part of a free body's angular velocity, which is the rate of no coordinate.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from pendula.algebra.calculus import differential, jacobian, matrix_times_vector, transposed
from pendula.algebra.graph import ONE, ZERO, Node, dependents, dot, substitute, variable
from pendula.algebra.translate import translate
from pendula.model.system import System

TIME = variable("t")


def rate_of(coordinate: Node) -> Node:
    return variable(f"{coordinate.name}_dot")


class Kinematics:
    def __init__(self, system: System) -> None:
        self.system, coordinates = system, [*map(translate, system.coordinates)]
        self.motion = {each: rate_of(each) for each in coordinates}  # the rate of each of `q`
        self.v, self.freedoms = (
            list(self.motion.values()),
            coordinates,
        )  # for each speed, the coordinate it moves most
        for quaternion, spin, rates in system.attitudes:
            self.motion |= zip(quaternion, rates, strict=True)
            self.v += spin
            self.freedoms += quaternion[1:]
        self.q = list(self.motion)
        self.directions = jacobian(
            [*self.motion.values()], self.v
        )  # from speeds to the rates of `q`
        self.at_rest = dict.fromkeys(self.v, ZERO)

        constraints = {name: translate(each) for name, each in system.constraints.items()}
        rolling = dependents(constraints.values(), self.v)
        self.holonomic = {name: each for name, each in constraints.items() if each not in rolling}
        self.slips = constraints | dict(
            zip(self.holonomic, self.rates(self.holonomic.values()), strict=True)
        )
        self.gaps = {name: translate(each.gap) for name, each in system.contacts.items()}
        self.norms = [dot(each.quaternion, each.quaternion) for each in system.attitudes]

    def rates(self, formulas: Iterable[Node]) -> list[Node]:
        """d/dt along the motion, with the speeds held."""
        return differential(formulas, self.motion | {TIME: ONE})

    def drifts(self, formulas: Iterable[Node]) -> list[Node]:
        """The part of that which is left when all the speeds are zero."""
        return differential(formulas, substitute(self.motion, self.at_rest) | {TIME: ONE})

    def by_speed(self, forces: Sequence[Node]) -> list[Node]:
        """Generalised forces, from one for each of `q` to one for each speed."""
        return matrix_times_vector(transposed(self.directions), forces)

    def moved(self, shift: Sequence[Node]) -> dict[Node, Node]:
        """The coordinates after a small shift along the speeds, with unit quaternions."""
        moved = {
            q: q + change
            for q, change in zip(self.q, matrix_times_vector(self.directions, shift), strict=True)
        }
        for attitude in self.system.attitudes:
            parts = [moved[each] for each in attitude.quaternion]
            moved |= {each: moved[each] * dot(parts, parts) ** -0.5 for each in attitude.quaternion}
        return moved

    @cached_property
    def lagrangian(self) -> Node:
        system = self.system
        if system.lagrangian is not None:
            return translate(system.lagrangian)
        result = -translate(system.potential)
        for body in system.bodies:
            mass, spin = translate(body.mass), [*map(translate, body.spin)]
            turning = dot(
                spin, matrix_times_vector([[*map(translate, row)] for row in body.inertia], spin)
            )
            velocity = self.rates(map(translate, body.position))
            result += 0.5 * mass * dot(velocity, velocity) + 0.5 * turning
            result -= mass * translate(system.gravity) * translate(body.position[2])
        return result


kinematics_of = lru_cache(maxsize=32)(Kinematics)
