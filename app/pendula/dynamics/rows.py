"""What a row of a run holds besides the table's columns, and how to read it.

`row_of` gives the formula for each key. A run's rows are then a mapping from those keys to numbers
or arrays. The keys here begin with "#", which no user's name does.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pendula.algebra.calculus import differential
from pendula.algebra.formula_lists import added
from pendula.algebra.graph import ZERO, Node
from pendula.algebra.translate import translate
from pendula.dynamics.equations import EXPECTED_ENERGY, Equations
from pendula.dynamics.flow import Flow
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.dynamics.points import Array
from pendula.model.system import Site, System, friction_force, multiplier

# Energies
ERROR = "#error"  # the energy, less that at the start and the work done since
KINETIC = "#kinetic"
POTENTIAL = "#potential"

# Vectors. `key` adds an index and an axis, and `vector` reads them.
POINT = "#point"  # the position of a drawn point, in a typed system
VELOCITY = "#velocity"  # of a body
FORCE = "#force"  # the net force on a body
REACTION = "#reaction"  # a force of constraints, of contacts or of a joint
REACTION_AT = "#acting at"  # the position at which that acts

# Numbers. `key` adds an index.
MOMENTUM = "#momentum"  # a generalised momentum
PLACE = "#place"  # one of `Equations.places`

# Of the point with this index among a system's contacts, if those need the contact solver.
NORMAL = "#normal"  # its multiplier
FRICTION = (
    "#rubbing"  # its friction. The "axes" are the components of its slip, which may be fewer.
)

STATE = "#state "  # before the name of a part of the flow's state


def key(kind: str, index: int, axis: str = "") -> str:
    """Give the key of one of several numbers, or of one component of a vector.

    Args:
        kind: Such as MOMENTUM or VELOCITY.
        index: Which one of that kind, from 0.
        axis: "x", "y" or "z", for a vector.
    """
    return f"{kind}{index}{axis}"


def state_key(part: Node) -> str:
    """Give the key of a `part` of the state as it is integrated, which may not be as shown."""
    return STATE + part.name


def vector(rows: Mapping[str, Any], kind: str, index: int) -> Array:
    """Read a vector, with x, y and z along the first axis.

    Args:
        rows: One row of a run, or many.
        kind: Such as VELOCITY.
        index: Which one of that kind, from 0.
    """
    return np.array([rows[key(kind, index, axis)] for axis in "xyz"])


def reaction_count(rows: Mapping[str, Any]) -> int:
    """Count the REACTION vectors in these `rows`."""
    return sum(name.startswith(REACTION) for name in rows) // 3


def places(rows: Mapping[str, Any]) -> Array:
    """Read every PLACE from these `rows`, along the first axis."""
    return np.array([column for name, column in rows.items() if name.startswith(PLACE)])


def row_of(flow: Flow) -> dict[str, Node]:
    """Give the formula for each key of a row, in the state of this `flow`."""
    equations = flow.equations
    row = equations.columns | equations.drawn
    row[ERROR] = flow.energy - EXPECTED_ENERGY
    row[KINETIC] = equations.kinetic
    row[POTENTIAL] = equations.energy - equations.kinetic
    for index, momentum in enumerate(equations.momenta):
        row[key(MOMENTUM, index)] = momentum
    for index, place in enumerate(equations.places):
        row[key(PLACE, index)] = place
    for index, body in enumerate(equations.system.bodies):
        velocity = flow.rates(map(translate, body.position))
        acceleration = flow.rates(velocity)
        for i, axis in enumerate("xyz"):
            row[key(VELOCITY, index, axis)] = velocity[i]
            row[key(FORCE, index, axis)] = translate(body.mass) * acceleration[i]
    in_joints = [(joint.place, joint.force) for joint in equations.joint_forces]
    for index, (position, force) in enumerate([*_reactions(equations).items(), *in_joints]):
        for i, axis in enumerate("xyz"):
            row[key(REACTION, index, axis)] = force[i]
            row[key(REACTION_AT, index, axis)] = position[i]
    row |= _contact_forces(equations)
    return flow.with_true_multipliers(row) | {state_key(part): part for part in flow.state}


def site_of(system: System, name: str) -> Site | None:
    """Say where the contact `name` of a `system` acts, if it is known to push at one point."""
    contact = system.contacts[name]
    pushes = system.pushes.get(name, ())
    # A string or a stop is written elsewhere, and its force is no normal force.
    if contact.site is None and len(pushes) == 1 and not contact.written_at:
        return Site(*pushes[0])
    return contact.site


def _contact_forces(equations: Equations) -> dict[str, Node]:
    """Give the NORMAL and FRICTION of each point. Views find from the state where they act."""
    if not equations.system.needs_contact_solver:
        return {}
    forces = {}
    for index, (name, contact) in enumerate(equations.system.contacts.items()):
        forces[key(NORMAL, index)] = multiplier(name)
        if contact.friction:
            for i, axis in enumerate("xyz"[: len(contact.slip)]):
                forces[key(FRICTION, index, axis)] = friction_force(name, i)
    return equations.in_state(forces)


def _reactions(equations: Equations) -> dict[tuple[Node, ...], list[Node]]:
    """Give the forces of constraints and contacts, by the position at which they act.

    A force that is not known to act at a point is shown by what it does to each body's centre.
    The contacts that `_contact_forces` gives are left out, if they have a site.
    """
    if not isinstance(equations, LagrangeEquations) or not equations.multipliers:
        return {}
    system = equations.system
    no_force = [ZERO] * 3
    forces: dict[tuple[Node, ...], list[Node]] = {}

    def add_force(position: Iterable[Node], size: Node, direction: Sequence[Node]) -> None:
        point = tuple(position)
        force = [size * component for component in direction]
        forces[point] = added(forces.get(point, no_force), force)

    multipliers = dict(equations.multipliers)
    if system.needs_contact_solver:
        multipliers |= {name: ZERO for name in system.contacts if site_of(system, name)}
    # `pushes` has the points and directions of action, for the constraints where they are known.
    for name, pushes in system.pushes.items():
        for place, direction in pushes:
            add_force(place, multipliers[name], direction)

    unplaced = list((multipliers | dict.fromkeys(system.pushes, ZERO)).values())
    accelerations: Sequence[Node] | None = None
    if set(unplaced) != {ZERO}:
        accelerations = equations.mobility.respond_freely(equations.mobility.forces(unplaced))
    # There are none if the mass matrix is singular without the constraints.
    if accelerations:
        speed_rates = dict(zip(equations.v, accelerations, strict=True))
        for body in system.bodies:
            centre = list(map(translate, body.position))
            acceleration = differential(equations.rate(*centre), speed_rates)
            add_force(centre, translate(body.mass), acceleration)
    return {point: force for point, force in forces.items() if force != no_force}
