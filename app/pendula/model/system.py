"""What a scene writes down about its physics, in SymPy. Everything else is derived from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sympy as sp

from pendula.algebra.graph import Node, variable
from pendula.algebra.translate import Expression as Expression

Symbol = Any

TIME = sp.Symbol("t")
TICK = sp.Symbol("#tick")  # in a Sampled update: 0 the first time, then 1, 2, ...
gaussian = sp.Function("gaussian")  # gaussian(seed, TICK): repeatable noise of deviation 1
partial = sp.Function("partial")  # partial(f, x): ∂f/∂x, taken on the graph, where it cannot swell
rounded = sp.Function(
    "rounded"
)  # rounded(f): f with the creases of abs, min, max and hypot smoothed
clipped = sp.Function("clipped")  # clipped(f, limit): f, held within ±limit
if_within = sp.Function("if_within")  # if_within(f, limit, yes, no): yes where |f| < limit
along = sp.Function(
    "along"
)  # along(f): df/dt along the motion with the rates held; for `columns` and `drawn`

OFF_TARGET = "#off target"  # a part: how far the state is from the one that LQR holds, as a share of a large change


def rate(coordinate: Symbol) -> Symbol:
    return sp.Symbol(f"{coordinate.name}_dot")


def multiplier(name: str) -> Node:
    """Lagrange's, of the constraint or contact with this name, for `columns` and `parts`."""
    return variable(f"#lambda {name}")


@dataclass(frozen=True)
class Body:
    """A mass at `position` (x, y, z), with an `inertia` matrix about there and a `spin`, both in its own axes."""

    mass: Expression
    position: Sequence[Expression]
    inertia: Sequence[Sequence[Expression]] = ()
    spin: Sequence[Expression] = ()
    exhaust: "Exhaust | None" = (
        None  # without one, a mass that changes obeys Lagrange's equations as they stand
    )


class Exhaust(NamedTuple):
    """Where the mass that a body loses goes, or where what it gains comes from."""

    velocity: (
        Sequence[Node] | None
    )  # relative to the body, in the world's axes. None is for rest in the world.


def hinged(
    mass: Expression, position: Sequence[Expression], inertia: Expression, angle: Symbol
) -> Body:
    """A body that turns about one axis alone."""
    return Body(mass, position, [[inertia]], [rate(angle)])


class Attitude(NamedTuple):
    """A free body's variables: a unit quaternion, and its angular velocity in its own axes."""

    quaternion: Sequence[Node]
    spin: Sequence[Node]
    rates: Sequence[Node]  # of the quaternion


class Contact(NamedTuple):
    """The gap stays at or above zero, without friction."""

    gap: Expression
    restitution: Expression = 0
    corner: str = ""  # the contact that was written, if this is one of its several faces


class Push(NamedTuple):
    """A constraint's force at a point: its multiplier times `direction`."""

    place: Sequence[Node]
    direction: Sequence[Node]


@dataclass(frozen=True)
class Sampled:
    """Memory that is updated at phase, phase + period, ... and held in between: a controller, or noise."""

    period: Expression
    update: Mapping[Symbol, Expression]
    phase: Expression = 0


@dataclass(frozen=True)
class External:
    """Memory that the user's Python sets at 0, period, 2·period, ..., just before the Sampled updates due then."""

    commands: Sequence[Symbol]
    period: Expression
    offers: Sequence[str]  # the parts that it may ask for, besides the columns and the values


@dataclass(frozen=True)
class Reset:
    """When `guard` rises above zero, coordinates and memory are reset. Rates follow by the chain rule."""

    guard: Expression
    values: Mapping[Symbol, Expression]


@dataclass(frozen=True)
class Chart:
    """For a system that is not integrated in the coordinates that users set and see."""

    shown: Mapping[Symbol, Expression]  # the users' coordinates from the system's
    start: Mapping[Symbol, Expression]  # the system's from the users'


@dataclass(frozen=True, eq=False)
class System:
    """L = the bodies' kinetic energy - their weight's potential - `potential`.

    With `lagrangian`, `hamiltonian` or `derivatives`, that gives the motion instead, and the bodies are only drawn.
    """

    coordinates: Sequence[Symbol]
    angles: Sequence[Symbol] = ()
    bodies: Sequence[Body] = ()
    gravity: Expression = 0
    potential: Expression = 0
    lagrangian: Expression | None = None
    hamiltonian: Expression | None = None
    momenta: Sequence[Symbol] = ()  # those of the Hamiltonian
    derivatives: Sequence[Expression] = ()  # of the coordinates, in a first-order system
    dissipation: Expression = 0  # Rayleigh's function
    drag: Expression = 0  # a force of -drag · velocity on each body
    forces: Mapping[Symbol, Expression] = field(default_factory=dict)  # generalised, by coordinate
    inputs: Sequence[
        str
    ] = ()  # names in the forces that a controller can set: see control/actuator.py
    memory: Mapping[Symbol, Expression] = field(default_factory=dict)  # with its value at the start
    sampled: Sequence[Sampled] = ()
    external: External | None = None
    resets: Sequence[Reset] = ()
    attitudes: Sequence[Attitude] = ()
    constraints: Mapping[str, Expression] = field(
        default_factory=dict
    )  # each stays zero, and is linear in any rates
    contacts: Mapping[str, Contact] = field(default_factory=dict)
    pushes: Mapping[str, Sequence[Push]] = field(
        default_factory=dict
    )  # for those whose points of action are known
    dependent: Sequence[str] = ()  # the start values that the constraints are solved for
    chart: Chart | None = None
    columns: Mapping[str, Expression] = field(default_factory=dict)  # the scene's own, in tables
    drawn: Mapping[str, Expression] = field(default_factory=dict)  # what else its view needs
    # By angle, the least potential energy with that angle at π. Only for systems that nothing drives.
    barriers: Mapping[Symbol, Expression] = field(default_factory=dict)
    expansion_point: Sequence[
        Expression
    ] = ()  # if given, L is kept to second order about rest there
    parts: Mapping[str, Expression] = field(
        default_factory=dict
    )  # further names for measures and conditions

    @property
    def is_lagrangian(self) -> bool:
        return self.hamiltonian is None and not self.derivatives

    @property
    def turning(self) -> list[str]:
        """The coordinates that have no unit: angles, and the parts of quaternions."""
        return [
            each.name
            for each in (
                *self.angles,
                *(part for each in self.attitudes for part in each.quaternion),
            )
        ]

    @property
    def is_tied(self) -> bool:
        """Whether its variables are bound to each other, by constraints or as a quaternion's are."""
        return bool(self.constraints or self.attitudes)
