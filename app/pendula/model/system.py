"""What a scene writes down about its physics. Everything else is derived from this.

Formulas here are plain numbers, or nodes of the graph. A built-in scene writes them in SymPy, and
then `on_graph` in notation.py translates them.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from pendula.algebra.graph import ZERO, Node, substitute, substituted, variable
from pendula.algebra.translate import Expression as Expression
from pendula.errors import InputError, within

Symbol = Any  # a SymPy symbol, or an input of the graph

TICK = variable("#tick")  # in a Sampled update: 0 the first time, then 1, 2, ...
# Memory that every system with triggers has. Its tangent is how late the last event came.
EVENT_TIME = variable("#event time")
# The part that says how far the state is from LQR's target, as a fraction of a large change.
OFF_TARGET = "#off target"
_MULTIPLIER = "#lambda "  # before the name of a constraint or a contact
_MODE = "#closed "  # before the name of a contact. Snapshots store it.

# A system with more contacts than this has them solved by loops, and not by formulas.
MAX_WRITTEN_CONTACTS = 32


def multiplier(name: str) -> Node:
    """Return the Lagrange multiplier of the constraint or contact `name`, for columns and parts."""
    return variable(_MULTIPLIER + name)


def friction_force(name: str, index: int) -> Node:
    """Return the friction of the contact `name` along its slip with this `index`, for columns."""
    return variable(f"#friction {index} {name}")


def contact_mode(name: str) -> Node:
    """Return the variable in the state that holds the mode of the contact `name`."""
    return variable(_MODE + name)


def kept_feature(name: str) -> Node:
    """Return the variable in the state that holds the feature of the closed contact `name`."""
    return variable(f"#feature {name}")


def acceleration(speed: Node) -> Node:
    """Return the time derivative of a rate or a spin, `speed`, for columns and parts."""
    return variable(f"#rate of {speed.name}")


class Unsolved(NamedTuple):
    """Equations as they were written: `mass` · the highest derivatives = `force`."""

    mass: list[list[Node]]
    force: list[Node]


class Exhaust(NamedTuple):
    """Where the mass that a body loses goes, or where the mass that it gains comes from.

    Attributes:
        velocity: That mass's velocity relative to the body, in the world's axes. None means that it
            is at rest in the world.
    """

    velocity: Sequence[Node] | None


@dataclass(frozen=True)
class Body:
    """A point mass or a rigid body.

    Attributes:
        mass: Its mass.
        position: Its centre of mass, as (x, y, z) in the world, with z up.
        inertia: Its inertia matrix about that centre, in its own axes. Empty for a point mass.
        spin: Its angular velocity in the same axes.
        exhaust: For a mass that changes. Without one, Lagrange's equations apply as they stand.
        velocity: That of its centre, in its own axes, if it is known. It only saves work.
    """

    mass: Expression
    position: Sequence[Expression]
    inertia: Sequence[Sequence[Expression]] = ()
    spin: Sequence[Expression] = ()
    exhaust: Exhaust | None = None
    velocity: Sequence[Node] = ()


class Attitude(NamedTuple):
    """The variables of a body that turns freely.

    Attributes:
        quaternion: A unit quaternion, as (w, x, y, z).
        spin: Its angular velocity, in its own axes.
        rates: The time derivatives of the quaternion, as formulas in those two.
    """

    quaternion: Sequence[Node]
    spin: Sequence[Node]
    rates: Sequence[Node]


class Friction(NamedTuple):
    """Coulomb's law at a contact. Each coefficient is a formula, and may depend on the state.

    Attributes:
        static: The most friction that it bears while stuck, over its multiplier.
        kinetic: The friction while it slides, over its multiplier.
        restitution: The fraction of its slip that an impact reverses, if friction is enough.
    """

    static: Node
    kinetic: Node
    restitution: Node = ZERO


class Feature(NamedTuple):
    """Which corner, edge or face of a shape a contact is at. Its gap is smooth on each one.

    A closed contact keeps its feature until an event, and every event takes the nearest afresh.

    Attributes:
        nearest: A number that stands for the feature, and whose derivatives are ZERO. The gap, the
            slip, the site and the margin depend on the choice only through this very node.
        margin: A formula that falls through zero when that feature, if kept, is no longer the
            right one. It is above zero for the nearest.
    """

    nearest: Node
    margin: Node


class Site(NamedTuple):
    """Where a contact acts, in the world's axes. Its forces are those on the first of its sides.

    Attributes:
        place: The point of contact.
        normal: The normal force, for a multiplier of 1.
        tangents: For each component of the slip, the direction of the friction along it.
    """

    place: Sequence[Node]
    normal: Sequence[Node]
    tangents: Sequence[Sequence[Node]] = ()


class Contact(NamedTuple):
    """A one-sided constraint at one point.

    Attributes:
        gap: A formula that stays at or above zero.
        restitution: The fraction of its closing speed with which an impact reopens the gap.
        corner: The name of the contact that the user wrote, if this is one of its several faces.
        written_at: The path of keys to it, such as ("string 1",), unless it is under `contacts`.
        overlap: What to say of a start inside it. That may hold {gap}, or its negative {depth}.
        moves_start: Whether such a start is moved out with a notice, and not refused.
        slip: The velocity at which its surfaces slide, as up to three components at right angles.
            Each is linear in the speeds. Three are the world's, which have none along the normal.
        friction: Its coefficients, if it has friction. It then has a slip.
        feature: For a gap between shapes that is smooth only piece by piece.
        site: Where it acts, if that is known.
        sides: The names of the two pieces whose shapes it keeps apart, if it came from shapes.
    """

    gap: Expression
    restitution: Expression = 0
    corner: str = ""
    written_at: tuple[str, ...] = ()
    overlap: str = "the start is inside this contact, where its gap is {gap:.6g}."
    moves_start: bool = False
    slip: Sequence[Node] = ()
    friction: Friction | None = None
    feature: Feature | None = None
    site: Site | None = None
    sides: tuple[str, ...] = ()

    def refuse(self, name: str, message: str, key: str = "") -> NoReturn:
        """Raise an InputError at the place where this contact was written.

        Args:
            name: Its name among the system's contacts.
            message: What is wrong.
            key: The key there that holds the fault, if one does.
        """
        with ExitStack() as stack:
            for place in self.written_at or ("contacts", self.corner or name):
                stack.enter_context(within(place))
            raise InputError(message, key=key)


def needs_contact_solver(contacts: Collection[Contact]) -> bool:
    """Say whether these `contacts` have friction or shapes, or are too many for formulas."""
    is_many = len(contacts) > MAX_WRITTEN_CONTACTS
    return is_many or any(contact.friction or contact.sides for contact in contacts)


class Push(NamedTuple):
    """A constraint's force at one point: its multiplier times `direction`, acting at `place`."""

    place: Sequence[Node]
    direction: Sequence[Node]


class JointForce(NamedTuple):
    """The reaction that a joint exerts on its body, in the world's axes.

    Attributes:
        place: Where it acts.
        force: Its force.
        moment: Its moment about that place.
    """

    place: Sequence[Node]
    force: Sequence[Node]
    moment: Sequence[Node]

    def rewritten(self, rewrite: Callable[[Node], Node]) -> "JointForce":
        """Return it with `rewrite` applied to each component of its force and its moment."""
        return JointForce(self.place, [*map(rewrite, self.force)], [*map(rewrite, self.moment)])


@dataclass(frozen=True)
class Sampled:
    """Memory that is updated at regular times and held in between, as by a controller or noise.

    Attributes:
        period: The time between updates, in s.
        update: The new value of each memory variable.
        phase: The time of the first update, in s.
    """

    period: Expression
    update: Mapping[Symbol, Expression]
    phase: Expression = 0


@dataclass(frozen=True)
class External:
    """Memory that the user's Python sets, just before any Sampled updates that are due then.

    Attributes:
        commands: The memory variables that it sets.
        period: It is asked at 0, period, 2·period, and so on, in s.
        offers: The system's parts that it may ask for, besides the columns and the values.
    """

    commands: Sequence[Symbol]
    period: Expression
    offers: Sequence[str]


@dataclass(frozen=True)
class Reset:
    """A jump of the state, such as a change of chart.

    Attributes:
        guard: The jump happens when this rises above zero.
        values: The new coordinates and memory. The new rates follow by the chain rule.
    """

    guard: Expression
    values: Mapping[Symbol, Expression]


class Trigger(NamedTuple):
    """An event that a user wrote. `memory_for` in events.py gives the memory that it needs.

    Attributes:
        title: What messages call it, such as "event 2 (staging)".
        condition: It fires when this becomes true.
        values: The new variables and memory, in terms of the old. The rest stay as they are.
        spent: If it fires only once, the memory that is 0 until then and 1 afterwards. Else ZERO.
    """

    title: str
    condition: Node
    values: Mapping[Node, Node]
    spent: Node = ZERO

    @property
    def is_once(self) -> bool:
        """Whether it fires only once. It then fires at the start, if its condition holds there."""
        return self.spent is not ZERO

    def with_replaced(self, replacements: Mapping[Node, Node]) -> "Trigger":
        """Return it with these `replacements` made in its condition and its new values."""
        return self._replace(
            condition=substituted(self.condition, replacements),
            values=substitute(self.values, replacements),
        )


@dataclass(frozen=True)
class Chart:
    """For a system that is not integrated in the coordinates that users set and see.

    Attributes:
        shown: Each of the users' coordinates, as a formula in the system's.
        start: Each of the system's coordinates, as a formula in the users'.
    """

    shown: Mapping[Symbol, Expression]
    start: Mapping[Symbol, Expression]


@dataclass(frozen=True, eq=False)
class System:
    """A mechanical system, or any system of ODEs.

    By default L = the bodies' kinetic energy - their weight's potential - `potential`. If
    `lagrangian`, `hamiltonian` or `derivatives` is given, that decides the motion instead, and the
    bodies are only drawn.

    Attributes:
        coordinates: The generalised coordinates, or the variables of a first-order system.
        angles: Those of them that are angles.
        bodies: Its masses.
        gravity: The acceleration along -z.
        potential: Any potential energy besides that of weight.
        lagrangian: The whole Lagrangian.
        hamiltonian: The whole Hamiltonian.
        momenta: The Hamiltonian's momentum for each coordinate.
        derivatives: The highest time derivative of each coordinate, in a system of ODEs.
        second_order: The coordinates for which that is the second. They have rates.
        unsolved: The equations that were solved for those derivatives, if any were.
        dissipation: Rayleigh's dissipation function.
        drag: Each body feels a force of -drag · velocity.
        forces: Generalised forces, by coordinate.
        inputs: Names in the forces that a controller can set. See control/actuator.py.
        memory: Variables that change only at events, each with its value at the start.
        sampled: The updates of that memory by the clock.
        external: Its updates by a controller in Python.
        resets: Jumps of the state.
        triggers: The events that a user wrote, in the order in which they act.
        attitudes: The variables of each body that turns freely.
        constraints: Formulas that stay zero, by name. Each is linear in any rates that it has.
        contacts: Gaps that stay open or touching, by name.
        pushes: Where each constraint or contact acts, for those whose points of action are known.
        joint_forces: The reaction in each joint, where it is known. They do not affect the motion.
        dependent: The start values that are solved for, to satisfy the constraints.
        chart: The users' coordinates, if they are not `coordinates`.
        columns: The scene's own columns in a run's table.
        drawn: Any further quantities that its view needs.
        barriers: By angle, the least potential energy with that angle at π. A map skips the starts
            with less. They are only for systems that nothing drives.
        expansion_point: If given, L is kept only to second order about rest at these coordinates.
        counts: The values that a range or an index may use, in measures and conditions. None if the
            system has no repetition, so that square brackets there are round ones.
        parts: Further named formulas, for use in measures and conditions.
    """

    coordinates: Sequence[Symbol]
    angles: Sequence[Symbol] = ()
    bodies: Sequence[Body] = ()
    gravity: Expression = 0
    potential: Expression = 0
    lagrangian: Expression | None = None
    hamiltonian: Expression | None = None
    momenta: Sequence[Symbol] = ()
    derivatives: Sequence[Expression] = ()
    second_order: Sequence[Symbol] = ()
    unsolved: Unsolved | None = None
    dissipation: Expression = 0
    drag: Expression = 0
    forces: Mapping[Symbol, Expression] = field(default_factory=dict)
    inputs: Sequence[str] = ()
    memory: Mapping[Symbol, Expression] = field(default_factory=dict)
    sampled: Sequence[Sampled] = ()
    external: External | None = None
    resets: Sequence[Reset] = ()
    triggers: Sequence[Trigger] = ()
    attitudes: Sequence[Attitude] = ()
    constraints: Mapping[str, Expression] = field(default_factory=dict)
    contacts: Mapping[str, Contact] = field(default_factory=dict)
    pushes: Mapping[str, Sequence[Push]] = field(default_factory=dict)
    joint_forces: Sequence[JointForce] = ()
    dependent: Sequence[str] = ()
    chart: Chart | None = None
    columns: Mapping[str, Expression] = field(default_factory=dict)
    drawn: Mapping[str, Expression] = field(default_factory=dict)
    barriers: Mapping[Symbol, Expression] = field(default_factory=dict)
    expansion_point: Sequence[Expression] = ()
    counts: Mapping[str, int] | None = None
    parts: Mapping[str, Expression] = field(default_factory=dict)

    @property
    def is_lagrangian(self) -> bool:
        """Whether its motion comes from Lagrange's equations."""
        return self.hamiltonian is None and not self.derivatives

    @property
    def unitless_coordinates(self) -> list[str]:
        """The names of the coordinates that have no unit: angles, and the parts of quaternions."""
        names = [angle.name for angle in self.angles]
        for attitude in self.attitudes:
            names += [part.name for part in attitude.quaternion]
        return names

    @property
    def changing_parameters(self) -> list[str]:
        """The names of the parameters that triggers set, which are memory that starts at each."""
        return [name.name for name, start in self.memory.items() if start is name]

    @property
    def trigger_memory(self) -> list[Node]:
        """Those parameters, and the flags of the triggers that fire only once."""
        flags = [trigger.spent for trigger in self.triggers if trigger.is_once]
        return [*map(variable, self.changing_parameters), *flags]

    @property
    def has_impacts(self) -> bool:
        """Whether contacts or triggers can make its state jump."""
        return bool(self.contacts or self.triggers)

    @property
    def has_friction(self) -> bool:
        """Whether any of its contacts has friction."""
        return any(contact.friction for contact in self.contacts.values())

    @property
    def needs_contact_solver(self) -> bool:
        """Whether its contacts need loops, which no shader has: for friction, shapes or number."""
        return needs_contact_solver(self.contacts.values())

    @property
    def is_constrained(self) -> bool:
        """Whether its variables must satisfy equations: constraints, or a quaternion's norm."""
        return bool(self.constraints or self.attitudes)
