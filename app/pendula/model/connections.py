"""What springs and strings share: the points that they are fixed to, and their looks.

One without a `length` has the length that it spans in the *built pose*. That is where the bodies'
own `position`s put them: every joint at 0, and t = 0. So it follows the parameters, but not the
start.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pendula.algebra.graph import ONE, ZERO, Node, dot, substituted, variable, where
from pendula.errors import InputError, unknown, within
from pendula.model.connection_names import ConnectionEntry
from pendula.model.formulas import FormulaScope, names_of, refuse_names
from pendula.model.frames import Vector
from pendula.model.names import PieceEntry, SystemNames
from pendula.model.pieces import COLOUR, OPACITY, Piece, PieceReader
from pendula.model.tables import as_text

_ANCHOR_FORM = 'the name of a body or a point, or three formulas, as in [0, 0, "h"]'


class Anchor(NamedTuple):
    """A point that a spring or a string is fixed to, or that a string runs over.

    Attributes:
        place: Its position in the world.
        piece: The body or scenery that has it. None if it was given as three formulas.
    """

    place: Vector
    piece: Piece | None


@dataclass(frozen=True, eq=False)
class Connection:
    """A spring or a string.

    Attributes:
        title: What messages call it, such as "spring 2 (tie)".
        name: Its name. A spring may have none, and then this is "".
        anchors: Its points in order: `from`, any of `via`, and `to`.
        length: A spring's natural length, or the most that a string can span.
        span: The length of the straight path through its anchors.
        pulls: For each anchor, the force on it in the world's axes, per unit of tension.
        colour: One of COLOUR_NAMES, or "auto".
        opacity: From 0 to 1.
        label: Text to draw beside it.
        size: Its radius, if one was given, and otherwise empty.
    """

    title: str
    name: str
    anchors: Sequence[Anchor]
    length: Node
    span: Node
    pulls: Sequence[Vector]
    colour: str
    opacity: float
    label: str
    size: Vector

    @property
    def places(self) -> list[Vector]:
        """The position in the world of each anchor."""
        return [anchor.place for anchor in self.anchors]

    @property
    def units(self) -> dict[str, str]:
        """The SI unit of each name that it gives, or that it shows to have one."""
        return {}


class ConnectionReader:
    """Reads the keys that springs and strings share.

    Args:
        system: The system's names.
        scope: Reads the formulas.
        pieces: The bodies and the scenery, with their points.

    Attributes:
        system: The system's names.
        scope: Reads the formulas.
        built_pose: The value of each coordinate, and of time, in the built pose.
    """

    def __init__(self, system: SystemNames, scope: FormulaScope, pieces: PieceReader) -> None:
        self.system = system
        self.scope = scope
        self._anchors: dict[str, Anchor] = {}
        for entry, piece in zip(system.entries, [*pieces.bodies, *pieces.scenery], strict=True):
            for name in entry.point_names:
                self._anchors[name] = Anchor(pieces.points[name], piece)
        self.built_pose = {variable(name): ZERO for name in ("t", *system.configuration)}
        for attitude in pieces.attitudes:
            self.built_pose[attitude.quaternion[0]] = ONE
        for entry in system.entries:
            if entry.freedom.places:
                self._build_loose_body(entry)

    def anchor(self, key: str, given: object) -> Anchor:
        """Read what is `given` under `key`: a body's or a point's name, or three formulas."""
        if not isinstance(given, str):
            anchor = Anchor(self.scope.read_row(key, given, 3, _ANCHOR_FORM), None)
        elif given in self._anchors:
            anchor = self._anchors[given]
        else:
            with within(key):
                raise unknown("body or point", given, self._anchors)
        self._refuse_rates(key, anchor.place)
        return anchor

    def ends(self, entry: ConnectionEntry) -> list[Anchor]:
        """Read the keys `from` and `to` of an `entry`."""
        for key in ("from", "to"):
            if key not in entry.table:
                raise InputError(f"it needs the key '{key}', which is {_ANCHOR_FORM}.")
        return [self.anchor(key, entry.table[key]) for key in ("from", "to")]

    def formula(self, key: str, given: object, more_names: Sequence[str] = ()) -> Node:
        """Read a formula that may hold no rate.

        Args:
            key: The key that holds it, for messages.
            given: Its text, or a number.
            more_names: Names that only this formula may use.
        """
        formula = self.scope.read(key, given, more_names)
        self._refuse_rates(key, [formula])
        return formula

    def looks(self, entry: ConnectionEntry) -> dict[str, Any]:
        """Read how an `entry` is drawn, as the fields of a Connection."""
        table = entry.table
        size = table.get("size", [])
        if not isinstance(size, list | tuple):
            size = [size]
        return {
            "colour": COLOUR.read(table.get("colour", COLOUR.default)),
            "opacity": OPACITY.read(table.get("opacity", OPACITY.default)),
            "label": as_text("label", table.get("label", "")),
            "size": self.scope.read_row("size", size, int("size" in table), "[r], its radius"),
        }

    def as_built(self, formula: Node) -> Node:
        """Give the value of a `formula` in the built pose, which holds only parameters."""
        return substituted(formula, self.built_pose)

    def has_coordinate(self, formulas: Sequence[Node]) -> bool:
        """Say whether any of these `formulas` depends on a coordinate."""
        return not names_of(formulas).isdisjoint(self.system.configuration)

    def is_point(self, given: object) -> bool:
        """Say whether what is `given` is the name of a body or a point."""
        return isinstance(given, str) and given in self._anchors

    def check_acts(self, formula: Node) -> None:
        """Refuse a connection whose stretch or slack, this `formula`, no coordinate can change."""
        if not self.has_coordinate([formula]):
            raise InputError(
                "no coordinate moves its ends apart, so it would do nothing. "
                "Fix one to a body that moves, or draw it as scenery."
            )

    def _build_loose_body(self, entry: PieceEntry) -> None:
        """Put a loose body at its `position`, in the built pose."""
        position = entry.table.get("position", [0, 0, 0])
        for axis, name in entry.freedom.places.items():
            given = position["xyz".index(axis)]
            self.built_pose[variable(name)] = self.as_built(self.scope.read("position", given))

    def _refuse_rates(self, key: str, formulas: Sequence[Node]) -> None:
        refuse_names(formulas, self.system.velocities, "it cannot depend on the rate {}.", key)


def offset_between(start: Anchor, end: Anchor) -> list[Node]:
    """Give the vector from the anchor `start` to the anchor `end`."""
    return [b - a for a, b in zip(start.place, end.place, strict=True)]


def direction_of(vector: Vector) -> list[Node]:
    """Give the direction of a `vector`, or zeros where it has no length."""
    length = dot(vector, vector) ** 0.5
    return [where(length > 0, component / length, 0) for component in vector]
