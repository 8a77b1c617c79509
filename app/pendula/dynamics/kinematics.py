"""How a Lagrangian system can move: its coordinates q, its speeds v, and their constraints.

    dq/dt = N(q) v        kinematic equations
    c(q, t) = 0           holonomic constraints, and |quaternion|² - 1 = 0
    G(q, t) v + b = 0     velocity constraints: rolling, and the rates of the holonomic ones
    gap(q, t) ≥ 0         contacts

A speed is a coordinate's rate, or a component of a free body's angular velocity, which is the rate
of no coordinate. No accelerations are derived here, so this is quick to make.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from pendula.algebra.calculus import differential, jacobian, matrix_times_vector, transposed
from pendula.algebra.graph import ONE, ZERO, Node, dependents, dot, substitute, variable, walk
from pendula.algebra.translate import translate
from pendula.model.system import System

MAX_TIDIED_SPEEDS = 3  # with no more, tidying makes every form of the Lagrangian alike

TIME = variable("t")
UNIT_QUATERNION = "#unit quaternion "  # before a free body's index, as the name of its constraint


def rate_of(coordinate: Node) -> Node:
    """Give the variable for the rate of a `coordinate`: x_dot for x."""
    return variable(f"{coordinate.name}_dot")


class Kinematics:
    """The coordinates, speeds and constraints of a Lagrangian `system`, as formulas.

    Attributes:
        q: The ordinary coordinates, and then the four components of each quaternion.
        v: The ordinary coordinates' rates, and then three components of each angular velocity.
        freedoms: For each speed, the coordinate that it moves most.
        coordinate_rates: dq/dt for each coordinate.
        speed_matrix: N in dq/dt = N v.
        at_rest: The substitution that makes every speed zero.
        holonomic: By name, the user's constraints that have no speed in them.
        position_constraints: Those, and then the unit length of each quaternion.
        slips: By name, every one of the user's constraints as a formula that is linear in the
            speeds. For a holonomic one it is its rate.
        gaps: By name, the gap of each contact.
        norms: The squared length of each quaternion.
    """

    def __init__(self, system: System) -> None:
        self.system = system
        self.freedoms = [translate(symbol) for symbol in system.coordinates]
        self.coordinate_rates = {q: rate_of(q) for q in self.freedoms}
        self.v = list(self.coordinate_rates.values())
        for attitude in system.attitudes:
            self.coordinate_rates |= zip(attitude.quaternion, attitude.rates, strict=True)
            self.v += attitude.spin
            self.freedoms += attitude.quaternion[1:]
        self.q = list(self.coordinate_rates)
        self.speed_matrix = jacobian(list(self.coordinate_rates.values()), self.v)
        self.at_rest = dict.fromkeys(self.v, ZERO)

        constraints = {name: translate(formula) for name, formula in system.constraints.items()}
        with_speeds = dependents(constraints.values(), self.v)
        self.holonomic = {
            name: formula for name, formula in constraints.items() if formula not in with_speeds
        }
        holonomic_rates = self.rates(self.holonomic.values())
        self.slips = constraints | dict(zip(self.holonomic, holonomic_rates, strict=True))
        self.gaps = {name: translate(contact.gap) for name, contact in system.contacts.items()}
        self.norms = [dot(free.quaternion, free.quaternion) for free in system.attitudes]
        self.position_constraints = dict(self.holonomic)
        for index, norm in enumerate(self.norms):
            self.position_constraints[f"{UNIT_QUATERNION}{index}"] = norm - 1

    def rates(self, formulas: Iterable[Node]) -> list[Node]:
        """Differentiate `formulas` in time along the motion, with the speeds held constant."""
        return differential(formulas, self.coordinate_rates | {TIME: ONE})

    def rates_at_rest(self, formulas: Iterable[Node]) -> list[Node]:
        """Give the part of the rates of `formulas` that is left if no speed moves a coordinate."""
        drift = substitute(self.coordinate_rates, self.at_rest)
        return differential(formulas, drift | {TIME: ONE})

    def along_speeds(self, forces: Sequence[Node]) -> list[Node]:
        """Turn generalised `forces`, one for each coordinate, into one for each speed: Nᵀ f."""
        return matrix_times_vector(transposed(self.speed_matrix), forces)

    def displaced(self, shift: Sequence[Node]) -> dict[Node, Node]:
        """Give the coordinates after a small `shift` along each speed, with unit quaternions."""
        changes = matrix_times_vector(self.speed_matrix, shift)
        moved = {q: q + change for q, change in zip(self.q, changes, strict=True)}
        for attitude in self.system.attitudes:
            quaternion = [moved[q] for q in attitude.quaternion]
            inverse_length = dot(quaternion, quaternion) ** -0.5
            for q in attitude.quaternion:
                moved[q] *= inverse_length
        return moved

    @cached_property
    def lagrangian(self) -> Node:
        """The Lagrangian as it was written, or else T - V from the bodies and the potential."""
        system = self.system
        if system.lagrangian is not None:
            return translate(system.lagrangian)
        in_world_axes = [self.rates(map(translate, body.position)) for body in system.bodies]
        lagrangian = self._lagrangian_with(in_world_axes)
        if len(self.v) <= MAX_TIDIED_SPEEDS or not all(body.velocity for body in system.bodies):
            return lagrangian
        # For a chain in space, velocities in the bodies' own axes are several times shorter.
        in_own_axes = self._lagrangian_with([body.velocity for body in system.bodies])
        return min(lagrangian, in_own_axes, key=lambda formula: len(walk([formula])))

    def _lagrangian_with(self, velocities: Sequence[Sequence[Node]]) -> Node:
        """Give T - V, from the `velocities` of the bodies' centres in any axes."""
        system = self.system
        lagrangian = -translate(system.potential)
        for body, velocity in zip(system.bodies, velocities, strict=True):
            mass = translate(body.mass)
            spin = list(map(translate, body.spin))
            inertia = [list(map(translate, row)) for row in body.inertia]
            height = translate(body.position[2])
            translational = 0.5 * mass * dot(velocity, velocity)
            rotational = 0.5 * dot(spin, matrix_times_vector(inertia, spin))
            lagrangian += translational + rotational
            lagrangian -= mass * translate(system.gravity) * height
        return lagrangian


kinematics_of = lru_cache(maxsize=32)(Kinematics)
