"""The bodies and the scenery of a [system] table, each read into a frame, a shape and a mass."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pendula.algebra.calculus import Matrix
from pendula.algebra.graph import ZERO, Node, variable
from pendula.errors import InputError, quoted, unknown, within
from pendula.model.formulas import Formulas, names_of, refuse_names
from pendula.model.frames import AXES, ORIGIN, Frame, Vector
from pendula.model.shapes import (
    OUTLINED,
    SOLIDS,
    SPANNING,
    SWEPT,
    Shape,
    centred,
    closed,
    unit_inertia,
)
from pendula.model.system import Attitude, Exhaust
from pendula.model.tables import (
    Table,
    as_name,
    as_text,
    check_count,
    check_keys,
    is_row,
    named_at,
    tables_at,
)
from pendula.model.values import Choice, Flag, Number

MOST_BODIES, MOST_SCENERY = 64, 200
MOST_POINTS, MOST_TURNS, MOST_CORNERS = 32, 12, 100  # in each

COLOUR_NAMES = (
    "amber", "teal", "coral", "green", "purple", "sky", "pink", "lime",
    "steel", "brass", "copper", "wood", "ivory", "white", "grey", "rubber", "black",
)  # fmt: skip

_SHARED_KEYS = (
    "name", "parent", "position", "rotation", "centre", "shape", "size", "outline", "points",
    "colour", "opacity", "label", "trail", "marks",
)  # fmt: skip
_KEYS = {
    "body": ("mass", "inertia", "exhaust", "link", *_SHARED_KEYS),
    "scenery": (*_SHARED_KEYS, "path", "over", "from", "to", "length"),
}
_SHAPES = {"body": tuple(SOLIDS), "scenery": (*SOLIDS, *SWEPT, *SPANNING)}
_SHAPE_KEYS = {"outline": OUTLINED, "path": SWEPT, "over": SWEPT, "from": SPANNING, "to": SPANNING}
_LINK = Choice("link", "none", "", options=("rod", "spring", "none"))
_EXHAUST = Choice("exhaust", "still", "", options=("still", "lossless"))
_COLOUR = Choice("colour", "auto", "", options=("auto", *COLOUR_NAMES))
_OPACITY = Number("opacity", 1.0, "", least=0, most=1)
_GLASS = 0.4  # the opacity of a surface, which would otherwise hide what moves inside it
_VECTOR = 'three formulas, as in ["l*sin(a)", "0", "-l*cos(a)"]'
_NO_INERTIA = [list(ORIGIN)] * 3


@dataclass(frozen=True, eq=False)
class Piece:
    """A body, or a piece of scenery. A body without mass or inertia is only drawn: a pivot, a pulley or a magnet."""

    title: str  # as messages name it
    name: str
    parent: str
    frame: Frame
    centre: Vector  # in the world
    shape: Shape | None
    mass: Node
    inertia: Matrix  # about the centre, in its own axes
    exhaust: Exhaust | None
    link: str
    colour: str
    opacity: float
    label: str
    trail: bool | None  # None if it was left to the view
    marks: bool | None  # whether it is painted so as to show its turning; None likewise

    @property
    def is_massive(self) -> bool:
        return self.mass is not ZERO or self.has_inertia

    @property
    def has_inertia(self) -> bool:
        return self.inertia != _NO_INERTIA

    @property
    def is_marker(self) -> bool:
        return not (self.is_massive or self.shape) and self.colour != "auto"

    @property
    def formulas(self) -> list[Node]:
        """Those that decide its motion's energy."""
        turning = [*self.frame.spin, *(each for row in self.inertia for each in row)]
        exhaust = (self.exhaust and self.exhaust.velocity) or ()
        return [self.mass, *self.centre, *(turning if self.has_inertia else ()), *exhaust]


class Entry(NamedTuple):
    """A piece's table, with just its names read."""

    kind: str
    title: str
    table: Table
    name: str
    points: dict[str, Any]

    @property
    def is_free(self) -> bool:
        return str(self.table.get("rotation")).strip().lower() == "free"

    @property
    def quaternion(self) -> list[str]:
        return [f"{self.name}_q{axis}" for axis in "wxyz"] if self.is_free else []

    @property
    def spin(self) -> list[str]:
        return [f"{self.name}_w{axis}" for axis in "xyz"] if self.name else []

    @property
    def places(self) -> list[str]:
        """The names that it gives to formulas, and that have rates."""
        return [f"{name}_{axis}" for name in (self.name, *self.points) if name for axis in "xyz"]


def entries_of(table: Table) -> list[Entry]:
    entries, taken = [], set[str]()
    for kind, key, most in (("body", "bodies", MOST_BODIES), ("scenery", "scenery", MOST_SCENERY)):
        for number, given in enumerate(tables_at(table, key, most), 1):
            with within(f"{kind} {number}"), within("name"):
                name = as_name(given["name"]) if "name" in given else ""
            with within(title := f"{kind} {number}{f' ({name})' * bool(name)}"):
                check_keys(given, _KEYS[kind])
                entries.append(
                    entry := Entry(kind, title, given, name, named_at(given, "points", MOST_POINTS))
                )
                if entry.is_free and not (name and kind == "body"):
                    raise InputError("only a body with a name can turn freely.", key="rotation")
                for each in filter(None, (name, *entry.points)):
                    if each in taken:
                        raise InputError(
                            f"{quoted(each)} is the name of another body or point already.",
                            name=each,
                        )
                    taken.add(each)
    return entries


class Pieces:
    """Read in order, so that each can use those before it."""

    def __init__(
        self,
        entries: Sequence[Entry],
        formulas: Formulas,
        moving: Collection[str],
        rates: Collection[str],
        masses_act: bool,
    ) -> None:
        """`moving` names all that changes with time, and `rates` those that a place cannot depend on.

        Unless `masses_act`, the motion is given outright and the bodies are only drawn.
        """
        self._masses_act = masses_act
        self._formulas, self._moving, self._rates = formulas, moving, rates
        self._frames: dict[str, Frame] = {}
        self.points: dict[str, Vector] = {}  # those that have names, bodies' origins too
        self.attitudes: list[Attitude] = []
        self.angles: list[tuple[str, Node]] = []  # of every turn, with its piece's title
        self.bodies, self.scenery = list[Piece](), list[Piece]()
        for entry in entries:
            with within(entry.title):
                (self.bodies if entry.kind == "body" else self.scenery).append(self._piece(entry))

    def _piece(self, entry: Entry) -> Piece:
        table, is_body = entry.table, entry.kind == "body"
        frame = self._frame(entry)
        self._name_places(entry, frame)
        mass = self._formulas.read("mass", table.get("mass", 1)) if is_body else ZERO
        if mass.value < 0:
            raise InputError("it cannot be negative.", key="mass")
        shape = self._shape(entry, frame, is_centred=mass is not ZERO)
        link, colour = (each.read(table.get(each.name, each.default)) for each in (_LINK, _COLOUR))
        opacity = _OPACITY.read(
            table.get("opacity", _GLASS if shape and shape.kind == "surface" else 1)
        )
        piece = Piece(
            entry.title, entry.name, table.get("parent", ""), frame, frame.place(self._vector(table, "centre")), shape,
            mass, self._inertia(table, mass, shape), self._exhaust(table, mass, frame),
            link, colour, opacity,
            as_text("label", table.get("label", "")),
            *(Flag(key, None, "").read(table[key]) if key in table else None for key in ("trail", "marks")),
        )  # fmt: skip
        if is_body:
            self._check_rates(
                [mass, *piece.centre, *(each for row in piece.inertia for each in row)]
            )
        return piece

    def _exhaust(self, table: Table, mass: Node, frame: Frame) -> Exhaust | None:
        if names_of([mass]).isdisjoint(self._moving):
            return None
        if "exhaust" not in table:
            if not self._masses_act:
                return None
            raise InputError(
                "it changes, so say where it goes or comes from. Give exhaust its velocity relative to the body, as in "
                'exhaust = [0, 0, "-u"] for a rocket, which then needs no force for its thrust. Or give exhaust = '
                '"still" for mass at rest in the world, or "lossless" for mass that passes to another body.',
                key="mass",
            )
        if not isinstance(table["exhaust"], str):
            own = self._formulas.row(
                "exhaust", table["exhaust"], 3, 'three formulas, "still" or "lossless"'
            )
            return Exhaust(frame._replace(origin=ORIGIN).place(own))
        return Exhaust(None) if _EXHAUST.read(table["exhaust"]) == "still" else None

    def _check_rates(self, formulas: Sequence[Node]) -> None:
        refuse_names(
            formulas, self._rates, "a mass, a position or a rotation cannot depend on the rate {}."
        )

    def _vector(self, table: Table, key: str, is_rounded: bool = False) -> Vector:
        return (
            self._formulas.row(key, table[key], 3, _VECTOR, is_rounded=is_rounded)
            if key in table
            else ORIGIN
        )

    def _frame(self, entry: Entry) -> Frame:
        table, formulas, parent = entry.table, self._formulas, Frame()
        if "parent" in table:
            if (name := as_text("parent", table["parent"])) not in self._frames:
                with within("parent"):
                    raise unknown("earlier body", name, self._frames)
            parent = self._frames[name]
        frame = parent._replace(
            origin=parent.place(self._vector(table, "position", entry.kind == "body"))
        )
        if entry.is_free:
            quaternion, spin = [*map(variable, entry.quaternion)], [*map(variable, entry.spin)]
            frame, rates = frame.freed(quaternion, spin)
            self.attitudes.append(Attitude(quaternion, spin, rates))
            for each, rate in zip(quaternion, rates, strict=True):
                formulas.motion[each] = rate
                formulas.give(f"{each.name}_dot", rate)
            return frame
        for axis, angle in self._turns(table.get("rotation", [])):
            if entry.kind == "body":
                self._check_rates([angle])
            self.angles.append((entry.title, angle))
            frame = frame.turned(axis, angle, *formulas.rates([angle]))
        return frame

    def _turns(self, given: Any) -> Iterator[tuple[Vector, Node]]:
        with within("rotation"):
            is_single = _is_pair(given) and not isinstance(given[1], list | tuple)
            turns = [given] if is_single else given
            if not isinstance(turns, list | tuple) or not all(map(_is_pair, turns)):
                raise InputError(
                    'it must be turns, as in [["z", "phi"], ["x", "theta"]], or "free".'
                )
            check_count("", turns, MOST_TURNS)
            for axis, angle in turns:
                known = AXES.get(str(axis).strip().lower())
                direction = known or self._formulas.row(
                    "axis", axis, 3, '"x", "y", "z" or three numbers'
                )
                refuse_names(
                    direction,
                    self._moving,
                    "an axis is fixed in its frame, so it cannot depend on {}.",
                )
                if all(each is ZERO for each in direction):
                    raise InputError("an axis of three zeros has no direction.")
                yield direction, self._formulas.read("angle", angle)

    def _name_places(self, entry: Entry, frame: Frame) -> None:
        formulas, places = self._formulas, {entry.name: frame.origin} if entry.name else {}
        with within("points"):
            places |= {name: frame.place(self._vector(entry.points, name)) for name in entry.points}
        for name, place in places.items():
            for axis, each, rate in zip("xyz", place, formulas.rates(place), strict=True):
                formulas.give(f"{name}_{axis}", each)
                formulas.give(f"{name}_{axis}_dot", rate)
        for name, each in zip(entry.spin, frame.spin, strict=False):
            formulas.give(name, each)
        self.points |= places
        self._frames |= {entry.name: frame} if entry.name else {}

    def _shape(self, entry: Entry, frame: Frame, is_centred: bool) -> Shape | None:
        table, formulas = entry.table, self._formulas
        if "shape" not in table:
            for key in table.keys() & {"size", "length", *_SHAPE_KEYS}:
                raise InputError(
                    f"it needs a shape. Choose from: {', '.join(_SHAPES[entry.kind])}.", key=key
                )
            return None
        kind = Choice("shape", "", "", options=_SHAPES[entry.kind]).read(table["shape"])
        for key, kinds in _SHAPE_KEYS.items():
            if (key in table) != (kind in kinds):
                fault = "has no use for" if key in table else "needs"
                raise InputError(
                    f"a {kind} {fault} the key '{key}'.", key=key if key in table else "shape"
                )
        if "length" in table and kind != "string":
            raise InputError(f"a {kind} has no use for the key 'length'.", key="length")
        names, given = (
            SOLIDS.get(kind, ("r",) * ("size" in table and kind != "surface")),
            table.get("size", []),
        )
        form = f"[{', '.join(names)}] for a {kind}" if names else f"left out for a {kind}"
        size = formulas.row(
            "size", given if isinstance(given, list | tuple) else [given], len(names), form
        )
        if kind in OUTLINED:
            outline = closed(kind, self._outline(kind, table["outline"]))
            return Shape(kind, size, centred(kind, outline) if is_centred else outline)
        if kind in SWEPT:
            over = self._running(kind, table)
            if not is_row(table["path"], 3):
                raise InputError(
                    'it must be three formulas, as in ["cos(u)", "sin(u)", "0"].', key="path"
                )
            return Shape(
                kind,
                size,
                path=[formulas.read("path", each, [*over]) for each in table["path"]],
                over=over,
            )
        ends = [self._end(table, key, frame) for key in ("from", "to") if kind in SPANNING]
        return Shape(
            kind,
            size,
            ends=ends,
            length=[formulas.read("length", table["length"])] if "length" in table else (),
        )

    def _outline(self, kind: str, given: object) -> list[list[Node]]:
        least, pair = (3, "[x, y]") if kind == "prism" else (2, "[r, z]")
        form = f"at least {least} corners, each {pair}"
        if not isinstance(given, list | tuple) or len(given) < least:
            raise InputError(f"it must be {form}.", key="outline")
        check_count("outline", given, MOST_CORNERS)
        return [self._formulas.row("outline", corner, 2, form) for corner in given]

    def _running(self, kind: str, table: Table) -> dict[str, Vector]:
        given = named_at(table, "over", 2)
        with within("over"):
            if len(given) != SWEPT[kind]:
                count = "one running variable" if kind == "curve" else "two running variables"
                raise InputError(f'a {kind} has {count}, each as in u = [0, "2*pi"].')
            for name in given.keys() & set(self._formulas.names):
                raise InputError(
                    f"{quoted(name)} is the name of something else already. Choose another.",
                    name=name,
                )
            return {
                name: self._formulas.row(name, ends, 2, "a first and a last value")
                for name, ends in given.items()
            }

    def _end(self, table: Table, key: str, frame: Frame) -> Vector:
        if not isinstance(name := table[key], str):
            return frame.place(self._vector(table, key))
        if name not in self.points:
            with within(key):
                raise unknown("body or point", name, self.points)
        return self.points[name]

    def _inertia(self, table: Table, mass: Node, shape: Shape | None) -> Matrix:
        if "inertia" not in table:
            return (
                [[mass * each for each in row] for row in unit_inertia(shape)]
                if shape
                else _NO_INERTIA
            )
        given, form = table["inertia"], "three values, or a matrix of three rows of three"
        if isinstance(given, list | tuple) and len(given) == 3 and not is_row(given, 3):
            return [self._formulas.row("inertia", row, 3, form) for row in given]
        moments = self._formulas.row(
            "inertia", given if isinstance(given, list | tuple) else [given] * 3, 3, form
        )
        return [
            [moment * each for each in axis]
            for moment, axis in zip(moments, AXES.values(), strict=True)
        ]


def _is_pair(given: object) -> bool:
    return isinstance(given, list | tuple) and len(given) == 2
