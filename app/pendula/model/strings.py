"""The strings of a [system] table, each reduced to a contact.

    gap = length - Σ |pᵢ₊₁ - pᵢ| ≥ 0

The pᵢ are its anchors. The gap is the string's slack, so the contact's multiplier is its tension,
and an impact is the string snapping taut. A string that has let go has a constant gap, which exerts
no force and is never met.

A body that slides straight at a pulley, along x, y or z, is stopped there by a further contact. Its
segment's length is then linear, as a book writes it for Atwood's machine.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from pendula.algebra.calculus import gradient
from pendula.algebra.creases import ROUNDED_RULES
from pendula.algebra.graph import ONE, ZERO, Node, apply, dot, total, variable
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
_PAST_PULLEY = "a body starts {depth:.6g} past a pulley, seen from where its position puts it."
_TOO_SHORT = "it is too short to reach at the start, by {depth:.6g}."
_TOO_SHORT_AS_BUILT = (
    f"{_TOO_SHORT} It has no length, so it is as long as it must be with every joint at 0."
)


@dataclass(frozen=True, eq=False)
class String(Connection):
    """A string without mass, which does not stretch. It always has a name.

    Attributes:
        contacts: By name, the contact that holds it to its length, or one for each face if that
            length has corners. Any stops at its pulleys follow.
        pushes: Where each of those acts.
        stops: Each stop, as a connection with its contact's name, which pushes its ends apart.
        tension: Its tension, in terms of its contacts' multipliers.
        released: The parameter that is 0 until it lets go of its `to`, and then 1. It is ZERO for a
            string that never does.
        has_own_length: Whether the key `length` was given.
    """

    contacts: Mapping[str, Contact]
    pushes: Mapping[str, list[Push]]
    stops: Sequence[Connection]
    tension: Node
    released: Node
    has_own_length: bool

    @property
    def units(self) -> dict[str, str]:
        """The SI unit of its tension's column."""
        return {f"lambda_{self.name}": "N"}


class _Segment(NamedTuple):
    """A straight part of a string.

    Attributes:
        ends: The two anchors that it joins.
        length: The distance between them.
        smooth_length: The same, with its corner at zero rounded if the motion could meet that.
        direction: The unit vector from the first to the second.
        has_stop: Whether its length has a sign, and a contact keeps it from being negative.
    """

    ends: tuple[Anchor, Anchor]
    length: Node
    smooth_length: Node
    direction: Vector
    has_stop: bool = False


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
    table = entry.table
    _check_form(reader.system.form)
    first, last = reader.ends(entry)
    anchors = [first, *_read_pulleys(reader, entry), last]
    has_pulleys = len(anchors) > 2
    segments = [_segment(reader, *ends, has_pulleys) for ends in pairwise(anchors)]
    span = total(segment.length for segment in segments)
    if "length" in table:
        length = reader.formula("length", table["length"])
        with within("length"):
            written = reader.scope.parse("length", table["length"])
            faces = [reader.scope.resolved(face) for face in faces_of(written)]
    else:
        length = reader.as_built(span)
        faces = [length]
    reader.check_acts(length - span)

    released = _released_flag(reader, entry)
    smooth_span = total(segment.smooth_length for segment in segments)
    gaps = [_until_released(face - smooth_span, released) for face in faces]
    restitution = reader.scope.read("restitution", table.get("restitution", 0))
    tautness = _taut_contacts(entry, gaps, restitution)
    pulls = _pulls(segments)
    contacts = dict(tautness)
    pushes = {face: _pushes(reader, anchors, pulls) for face in tautness}
    stops = _stops(reader, entry, segments)
    for stop in stops:
        gap = _until_released(stop.span, released)
        contacts[stop.name] = Contact(gap, ZERO, written_at=(entry.title,), overlap=_PAST_PULLEY)
        pushes[stop.name] = _pushes(reader, stop.anchors, stop.pulls)
    return String(
        title=entry.title,
        name=entry.name,
        anchors=anchors,
        length=length,
        span=span,
        pulls=pulls,
        contacts=contacts,
        pushes=pushes,
        stops=stops,
        tension=total(map(multiplier, tautness)),
        released=released,
        has_own_length="length" in table,
        **reader.looks(entry),
    )


def _check_form(form: str) -> None:
    """Refuse a string in a system of a `form` that can have no contacts."""
    if form not in ("bodies", "lagrangian"):
        raise InputError(
            f"it needs bodies or a lagrangian to act on, and this system has the key '{form}'. "
            'To only draw it, use scenery with shape = "string".'
        )


def _released_flag(reader: ConnectionReader, entry: ConnectionEntry) -> Node:
    if not entry.released_name:
        return ZERO
    fault = "is a coordinate already, but must say whether this string has let go."
    check_not_taken([entry.released_name], reader.system.variables, fault, "release")
    return variable(entry.released_name)


def _until_released(gap: Node, released: Node) -> Node:
    # With a choice here, a taut string's slightest drift would count as a jump of its gap.
    return (1 - released) * gap + released


def _taut_contacts(
    entry: ConnectionEntry, gaps: Sequence[Node], restitution: Node
) -> dict[str, Contact]:
    """Make the contact that holds a string to its length, or one for each of several `gaps`."""
    overlap = _TOO_SHORT if "length" in entry.table else _TOO_SHORT_AS_BUILT
    contact = Contact(
        gaps[0], restitution, written_at=(entry.title,), overlap=overlap, moves_start=True
    )
    if len(gaps) == 1:
        return {entry.name: contact}
    return {
        f"{entry.name}{FACE}{number}": contact._replace(gap=gap, corner=entry.name)
        for number, gap in enumerate(gaps, 1)
    }


def _stops(
    reader: ConnectionReader, entry: ConnectionEntry, segments: Sequence[_Segment]
) -> list[Connection]:
    """Make a stop for each of a string's `segments` that needs one."""
    # The two segments to a moving pulley often have one length, and need only one.
    stopping = {segment.length: segment for segment in segments if segment.has_stop}
    return [
        Connection(
            title=entry.title,
            name=f"{entry.name}{FACE}stop{number}",
            anchors=segment.ends,
            length=ZERO,
            span=segment.length,
            pulls=[[-component for component in segment.direction], segment.direction],
            **reader.looks(entry),
        )
        for number, segment in enumerate(stopping.values(), 1)
    ]


def _read_pulleys(reader: ConnectionReader, entry: ConnectionEntry) -> list[Anchor]:
    """Read the key `via`, which has one anchor or a list of them."""
    given = list_at(entry.table, "via")
    check_count("via", given, MAX_PULLEYS)
    # Three names are three anchors, but [0, 0, "h"] is one.
    if is_row(given, 3) and not any(map(reader.is_point, given)):
        given = [given]
    return [reader.anchor("via", point) for point in given]


def _segment(reader: ConnectionReader, start: Anchor, end: Anchor, has_pulleys: bool) -> _Segment:
    """Measure the straight part of a string from the anchor `start` to the anchor `end`.

    A string that `has_pulleys` can pull it down to nothing. Any other is slack by then.
    """
    offset = offset_between(start, end)
    components = [component for component in offset if component is not ZERO]
    is_along_axis = len(components) == 1
    length = dot(offset, offset) ** 0.5
    segment = _Segment((start, end), length, length, direction_of(offset))
    if not reader.has_coordinate(components):
        return segment
    if is_along_axis and _only_switches(reader, components[0]):
        length = apply("abs", components[0])
        return segment._replace(length=length, smooth_length=length)
    built = reader.as_built(components[0])
    if has_pulleys and is_along_axis and built is not ZERO:
        side = built * (built * built) ** -0.5
        length = side * components[0]
        direction = [ZERO if component is ZERO else side for component in offset]
        return _Segment((start, end), length, length, direction, has_stop=True)
    if has_pulleys or is_along_axis:
        return segment._replace(smooth_length=ROUNDED_RULES["hypot"](*components))
    return segment


def _only_switches(reader: ConnectionReader, formula: Node) -> bool:
    """Say whether the coordinates change a `formula` only by an `if`, as they bring in a peg."""
    coordinates = [variable(name) for name in reader.system.configuration]
    return all(slope is ZERO for slope in gradient(formula, coordinates))


def _pulls(segments: Sequence[_Segment]) -> list[Vector]:
    """Give each anchor's force per unit of tension, from the `segments` between the anchors."""
    directions = [ORIGIN, *(segment.direction for segment in segments), ORIGIN]
    return [
        [onward - arriving for arriving, onward in zip(before, after, strict=True)]
        for before, after in pairwise(directions)
    ]


def _pushes(
    reader: ConnectionReader, anchors: Sequence[Anchor], directions: Sequence[Vector]
) -> list[Push]:
    """Pair `anchors` with their forces' `directions`, leaving out fixed places in the world."""
    return [
        Push(anchor.place, direction)
        for anchor, direction in zip(anchors, directions, strict=True)
        if anchor.piece or reader.has_coordinate(anchor.place)
    ]
