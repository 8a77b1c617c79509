"""The strings of a [system] table, each reduced to a contact.

    gap = length - Σ |pᵢ₊₁ - pᵢ| ≥ 0

The pᵢ are its anchors. The gap is the string's slack, so the contact's multiplier is its tension,
and an impact is the string snapping taut. A string that has let go has a constant gap, which exerts
no force and is never met.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pendula.algebra.creases import ROUNDED_RULES
from pendula.algebra.graph import ONE, ZERO, Node, dot, total, variable
from pendula.errors import InputError, within
from pendula.model.connection_names import ConnectionEntry
from pendula.model.connections import (
    Anchor,
    Connection,
    ConnectionReader,
    direction_of,
    offset_between,
)
from pendula.model.corners import FACE, faces_of
from pendula.model.events import EventReader
from pendula.model.frames import ORIGIN, Vector
from pendula.model.system import Contact, Push, Trigger, multiplier
from pendula.model.tables import check_count, check_not_taken, is_row, list_at

MAX_PULLEYS = 12  # that one string runs over

_SPENT = "#let go "  # before a string's name, for its event's flag. Snapshots store it.
_TOO_SHORT = "it is too short to reach at the start, by {depth:.6g}."
_TOO_SHORT_AS_BUILT = (
    f"{_TOO_SHORT} It has no length, so it is as long as it must be with every joint at 0."
)


@dataclass(frozen=True, eq=False)
class String(Connection):
    """A string without mass, which does not stretch. It always has a name.

    Attributes:
        contacts: Its contact, under its name. If its length has corners, there is one for each
            face.
        pushes: Where it pulls, leaving out each anchor that is only a place in the world.
        released: The parameter that is 0 until it lets go of its `to`, and then 1. It is ZERO for a
            string that never does.
        has_own_length: Whether the key `length` was given.
    """

    contacts: Mapping[str, Contact]
    pushes: Sequence[Push]
    released: Node
    has_own_length: bool

    @property
    def tension(self) -> Node:
        """Its tension, in terms of its contacts' multipliers."""
        return total(map(multiplier, self.contacts))

    @property
    def units(self) -> dict[str, str]:
        """The SI unit of its tension's column."""
        return {f"lambda_{self.name}": "N"}


def read_strings(reader: ConnectionReader) -> list[String]:
    """Read every string with this `reader`, but for the conditions on which they let go."""
    strings = []
    for entry in reader.system.string_entries:
        with within(entry.title):
            strings.append(_read_string(reader, entry))
    return strings


def read_releases(entries: Sequence[ConnectionEntry], events: EventReader) -> list[Trigger]:
    """Read each string's `release` as an event. It may use a tension, so this comes late.

    Args:
        entries: The strings' tables.
        events: Reads the conditions.
    """
    triggers = []
    for entry in entries:
        if entry.released_name:
            with within(entry.title):
                condition = events.read_condition("release", entry.table["release"])
            flag = variable(entry.released_name)
            spent = variable(_SPENT + entry.name)
            triggers.append(Trigger(entry.title, condition, {flag: ONE}, spent))
    return triggers


def _read_string(reader: ConnectionReader, entry: ConnectionEntry) -> String:
    name = entry.name
    table = entry.table
    form = reader.system.form
    if form not in ("bodies", "lagrangian"):
        raise InputError(
            f"it needs bodies or a lagrangian to act on, and this system has the key '{form}'. "
            'To only draw it, use scenery with shape = "string".'
        )
    first, last = reader.ends(entry)
    anchors = [first, *_read_pulleys(reader, entry), last]
    offsets = [offset_between(start, end) for start, end in pairwise(anchors)]
    span = total(dot(offset, offset) ** 0.5 for offset in offsets)
    if "length" in table:
        length = reader.formula("length", table["length"])
        faces = [reader.scope.resolved(face) for face in _faces(reader, table["length"])]
    else:
        length = reader.as_built(span)
        faces = [length]
    reader.check_acts(length - span)

    smooth_span = total(_smooth_distance(reader, offset, len(offsets) > 1) for offset in offsets)
    restitution = reader.scope.read("restitution", table.get("restitution", 0))
    released = ZERO
    if entry.released_name:
        fault = "is a coordinate already, but must say whether this string has let go."
        check_not_taken([entry.released_name], reader.system.variables, fault, "release")
        released = variable(entry.released_name)
    # With a choice here, a taut string's slightest drift would count as a jump of its gap.
    gaps = [(1 - released) * (face - smooth_span) + released for face in faces]
    overlap = _TOO_SHORT if "length" in table else _TOO_SHORT_AS_BUILT
    contact = Contact(
        gaps[0], restitution, written_at=(entry.title,), overlap=overlap, moves_start=True
    )
    contacts = {name: contact}
    if len(gaps) > 1:
        contacts = {
            f"{name}{FACE}{number}": contact._replace(gap=gap, corner=name)
            for number, gap in enumerate(gaps, 1)
        }
    pulls = _pulls(offsets)
    pushes = [
        Push(anchor.place, pull)
        for anchor, pull in zip(anchors, pulls, strict=True)
        if anchor.piece or reader.has_coordinate(anchor.place)
    ]
    return String(
        title=entry.title,
        name=name,
        anchors=anchors,
        length=length,
        span=span,
        pulls=pulls,
        pushes=pushes,
        contacts=contacts,
        released=released,
        has_own_length="length" in table,
        **reader.looks(entry),
    )


def _faces(reader: ConnectionReader, given: object) -> list[Node]:
    with within("length"):
        return faces_of(reader.scope.parse("length", given))


def _read_pulleys(reader: ConnectionReader, entry: ConnectionEntry) -> list[Anchor]:
    """Read the key `via`, which has one anchor or a list of them."""
    given = list_at(entry.table, "via")
    check_count("via", given, MAX_PULLEYS)
    # Three names are three anchors, but [0, 0, "h"] is one.
    if is_row(given, 3) and not any(map(reader.is_point, given)):
        given = [given]
    return [reader.anchor("via", point) for point in given]


def _smooth_distance(reader: ConnectionReader, offset: Vector, has_pulleys: bool) -> Node:
    """Give the length of an `offset`, with its corner at zero rounded if that could matter.

    A taut string can draw a body through a pulley. Without pulleys, it is slack at that corner.
    """
    components = [component for component in offset if component is not ZERO]
    if reader.has_coordinate(components) and (has_pulleys or len(components) == 1):
        return ROUNDED_RULES["hypot"](*components)
    return dot(offset, offset) ** 0.5


def _pulls(offsets: Sequence[Vector]) -> list[Vector]:
    """Give each anchor's force per unit of tension, from the `offsets` between the anchors."""
    directions = [ORIGIN, *map(direction_of, offsets), ORIGIN]
    return [
        [onward - arriving for arriving, onward in zip(before, after, strict=True)]
        for before, after in pairwise(directions)
    ]
