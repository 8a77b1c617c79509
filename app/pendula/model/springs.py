"""The springs of a [system] table, each reduced to a potential and a dissipation.

    V = k s²/2 + U(s),    R = c (ds/dt)²/2,    s = span - length

U is the spring's own `potential`, if it has one. The tension is ∂V/∂s + c ds/dt.

The span is the distance between its ends. If they can only move along x, y or z, it has a sign
instead, and is positive as they were built. The spring is then as linear as k (x₂ - x₁)²/2 is, and
needs neither a root nor an event where its ends pass each other.
"""

from dataclasses import dataclass
from typing import NamedTuple

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, dependents, dot, substituted, total, variable, where
from pendula.errors import InputError, quoted, within
from pendula.model.connection_names import ConnectionEntry
from pendula.model.connections import Connection, ConnectionReader, direction_of, offset_between
from pendula.model.formulas import names_of
from pendula.model.frames import Vector
from pendula.model.tables import check_not_taken

STRETCH = "stretch"  # the name for s in a spring's own potential
_LINEAR_OPERATIONS = ("input", "add", "neg", "mul", "div")  # all that a linear formula can hold


@dataclass(frozen=True, eq=False)
class Spring(Connection):
    """A spring, with any damper beside it.

    Attributes:
        stiffness: k, or ZERO.
        damping: c, or ZERO.
        stretch: Its span less its natural length.
        tension: The force with which it pulls its ends together, with the damper's.
        potential: The energy in it.
        dissipation: Its part of Rayleigh's function.
        has_side: Whether its length was given and its span has a sign. The span must then start
            positive, or the ends are not on the sides that they were taken to be on.
    """

    stiffness: Node
    damping: Node
    stretch: Node
    tension: Node
    potential: Node
    dissipation: Node
    has_side: bool

    @property
    def coefficients(self) -> dict[str, Node]:
        """By key, its formulas that cannot be negative."""
        return {"stiffness": self.stiffness, "length": self.length, "damping": self.damping}

    @property
    def columns(self) -> dict[str, str]:
        """The columns that it adds to a run if it has a name, each with its SI unit."""
        if not self.name:
            return {}
        return {f"{self.name}_stretch": "m", f"{self.name}_force": "N"}

    @property
    def units(self) -> dict[str, str]:
        """The SI unit of each of its columns, and of a value that is its stiffness or damping."""
        units = {self.stiffness.name: "N/m", self.damping.name: "N·s/m"}
        return {name: unit for name, unit in units.items() if name} | self.columns


class _Geometry(NamedTuple):
    """How far a spring is stretched.

    Attributes:
        length: Its natural length.
        span: Its present length.
        stretch: The second less the first.
        squared_stretch: The square of that, in a form that is smooth wherever it can be.
        squared_rate: The square of the stretch's rate, likewise.
        direction: The unit vector along which the span grows as `to` moves.
        is_signed: Whether the span is negative once the ends have passed each other.
    """

    length: Node
    span: Node
    stretch: Node
    squared_stretch: Node
    squared_rate: Node
    direction: Vector
    is_signed: bool


def read_springs(reader: ConnectionReader) -> list[Spring]:
    """Read every spring with this `reader`, and let formulas use the names that each gives."""
    springs = []
    for entry in reader.system.spring_entries:
        with within(entry.title):
            springs.append(_read_spring(reader, entry))
    return springs


def _read_spring(reader: ConnectionReader, entry: ConnectionEntry) -> Spring:
    table = entry.table
    _check_form(reader.system.form)
    # A joint's force is called COORDINATE_force too.
    check_not_taken([entry.name], reader.system.coordinates, "is a coordinate already.", "name")
    anchors = reader.ends(entry)
    if table.keys().isdisjoint(("stiffness", "potential", "damping")):
        raise InputError('it needs a stiffness, as in stiffness = "k".')
    stiffness = reader.formula("stiffness", table.get("stiffness", 0))
    damping = reader.formula("damping", table.get("damping", 0))
    own_potential = _read_own_potential(reader, entry)
    length = reader.formula("length", table["length"]) if "length" in table else None

    geometry = _geometry(reader, offset_between(*anchors), length)
    reader.check_acts(geometry.stretch)
    at_stretch = {variable(STRETCH): geometry.stretch}
    (own_tension,) = gradient(own_potential, [variable(STRETCH)])
    (rate,) = reader.scope.time_derivatives([geometry.stretch])
    spring = Spring(
        title=entry.title,
        name=entry.name,
        anchors=anchors,
        length=geometry.length,
        span=geometry.span,
        pulls=[geometry.direction, [-component for component in geometry.direction]],
        stiffness=stiffness,
        damping=damping,
        stretch=geometry.stretch,
        tension=(
            stiffness * geometry.stretch + substituted(own_tension, at_stretch) + damping * rate
        ),
        potential=(
            0.5 * stiffness * geometry.squared_stretch + substituted(own_potential, at_stretch)
        ),
        dissipation=0.5 * damping * geometry.squared_rate,
        has_side=geometry.is_signed and length is not None,
        **reader.looks(entry),
    )
    if spring.name:
        _publish_names(reader, spring)
    return spring


def _check_form(form: str) -> None:
    """Refuse a spring in a system whose motion is given outright, in this `form`."""
    if form == "bodies":
        return
    raise InputError(
        f"it cannot act, since the key '{form}' gives the whole motion. Write its effect there, "
        'and draw it as scenery with shape = "spring".'
    )


def _read_own_potential(reader: ConnectionReader, entry: ConnectionEntry) -> Node:
    """Read the key `potential`, which is a formula in the variable STRETCH."""
    if "potential" not in entry.table:
        return ZERO
    if STRETCH in reader.scope.names:
        message = f"{quoted(STRETCH)} is the spring's own here, so give the other another name."
        raise InputError(message, key="potential", name=STRETCH)
    potential = reader.formula("potential", entry.table["potential"], [STRETCH])
    if STRETCH not in names_of([potential]):
        raise InputError(
            f'it must be written in {quoted(STRETCH)}, as in "b*{STRETCH}^4/4".', key="potential"
        )
    return potential


def _publish_names(reader: ConnectionReader, spring: Spring) -> None:
    """Give formulas NAME_length and NAME_stretch, with their rates, and NAME_force."""
    scope = reader.scope
    for word, formula in (("length", spring.span), ("stretch", spring.stretch)):
        (rate,) = scope.time_derivatives([formula])
        scope.set_body_meaning(f"{spring.name}_{word}", formula)
        scope.set_body_meaning(f"{spring.name}_{word}_dot", rate)
    scope.set_body_meaning(f"{spring.name}_force", spring.tension)


def _geometry(reader: ConnectionReader, offset: Vector, length: Node | None) -> _Geometry:
    """Measure a spring whose `to` is at this `offset` from its `from`.

    `length` is its natural length, or None for the one that it has as built.
    """
    components = [component for component in offset if component is not ZERO]
    if len(components) == 1 and length is not ZERO and reader.as_built(components[0]) is not ZERO:
        return _along_axis(reader, offset, length)

    squared_span = dot(offset, offset)
    span = squared_span**0.5
    if length is None:
        length = reader.as_built(span)
    stretch = span - length
    squared_stretch = stretch * stretch
    # Multiplied out, the root drops away if the length is 0, which a parameter may be at any time.
    if length is ZERO or length.op != "number":
        squared_stretch = squared_span - 2 * length * span + length * length
    is_plain_offset = length is ZERO and len(components) == 1
    (rate,) = reader.scope.time_derivatives(components if is_plain_offset else [stretch])
    direction = direction_of(offset)
    return _Geometry(length, span, stretch, squared_stretch, rate * rate, direction, False)


def _along_axis(reader: ConnectionReader, offset: Vector, length: Node | None) -> _Geometry:
    """Measure a spring whose `offset` has one component, and that is not zero as built.

    `length` is its natural length, or None for the one that it has as built.
    """
    along = total(offset)
    built = reader.as_built(along)
    side = where(built < 0, -1, 1)
    displacement = _change_since_built(reader, along)
    if length is None:
        length = abs(built)
    # This is the stretch times the side, whose square is 1.
    excess = displacement + side * (abs(built) - length)
    (rate,) = reader.scope.time_derivatives([excess])
    return _Geometry(
        length=length,
        span=side * along,
        stretch=side * excess,
        squared_stretch=excess * excess,
        squared_rate=rate * rate,
        direction=[ZERO if component is ZERO else side for component in offset],
        is_signed=True,
    )


def _change_since_built(reader: ConnectionReader, formula: Node) -> Node:
    """Give `formula` less its value as built. If it is linear, its constant terms cancel here."""
    used = names_of([formula])
    moving = [x for x in reader.built_pose if x.name in used]
    coefficients = gradient(formula, moving)
    has_no_steps = all(part.op in _LINEAR_OPERATIONS for part in dependents([formula], moving))
    if has_no_steps and names_of(coefficients).isdisjoint(x.name for x in moving):
        return dot(coefficients, [x - reader.built_pose[x] for x in moving])
    return formula - reader.as_built(formula)
