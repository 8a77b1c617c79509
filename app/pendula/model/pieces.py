"""The bodies and the scenery of a [system] table, each read into a frame, a shape and a mass.

The keys that a piece may have are listed in names.py.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from pendula.algebra.calculus import Matrix, matrix_times_vector
from pendula.algebra.graph import ZERO, Node, variable
from pendula.errors import InputError, unknown, within
from pendula.model.formulas import FormulaScope, names_of, refuse_names
from pendula.model.frames import ORIGIN, ReferenceFrame, Vector
from pendula.model.joints import Joint, JointReader, axle_of
from pendula.model.names import PieceEntry, SystemNames
from pendula.model.shapes import VECTOR_FORM, Shape, read_shape, unit_inertia
from pendula.model.system import Attitude, Exhaust
from pendula.model.tables import TomlTable, as_text, check_count, is_row
from pendula.model.values import Choice, Flag, Number

MAX_ROTATIONS = 12  # of one piece

COLOUR_NAMES = (
    "amber",
    "teal",
    "coral",
    "green",
    "purple",
    "sky",
    "pink",
    "lime",
    "steel",
    "brass",
    "copper",
    "wood",
    "baize",
    "ivory",
    "white",
    "grey",
    "rubber",
    "black",
)

_LINK = Choice("link", "none", "", options=("rod", "spring", "none"))
_EXHAUST = Choice("exhaust", "still", "", options=("still", "lossless"))
COLOUR = Choice("colour", "auto", "", options=("auto", *COLOUR_NAMES))
OPACITY = Number("opacity", 1.0, "", least=0, most=1)
_SURFACE_OPACITY = 0.4  # by default, since a surface would otherwise hide what moves inside it
_WORLD = ReferenceFrame()
_NO_INERTIA = [list(ORIGIN)] * 3
_TURNS_ITS_OWN_JOINT = (
    "it turns the whole joint, so it cannot depend on the joint's own {}. "
    "Turn a body that has this one as its parent."
)
_EXHAUST_NEEDED = (
    "it changes, so say where it goes or comes from. Give exhaust its velocity relative to the "
    'body, as in exhaust = [0, 0, "-u"] for a rocket, which then needs no force for its thrust. '
    'Or give exhaust = "still" for mass at rest in the world, or "lossless" for mass that passes '
    "to another body."
)


@dataclass(frozen=True, eq=False)
class Piece:
    """A body, or a piece of scenery.

    A body without mass or inertia is only drawn, as a pivot, a pulley or a magnet may be.

    Attributes:
        title: What messages call it, such as "body 2 (arm)".
        name: Its name, or "".
        parent: The name of the piece whose frame it is placed in, or "" for the world.
        frame: Its own frame.
        joints: Its slider and then its hinge, if it has them.
        centre: Its centre of mass, in the world.
        velocity: That of its centre, in its own axes.
        shape: Its shape, if it has one.
        mass: ZERO for scenery.
        inertia: Its inertia matrix about that centre, in its own axes.
        exhaust: Where a changing mass goes. None if it is constant or "lossless".
        link: What it is drawn to hang by: "rod", "spring" or "none".
        colour: One of COLOUR_NAMES, or "auto".
        opacity: From 0 to 1.
        label: Text to draw beside it.
        trail: Whether it leaves a trail. None leaves that to the view.
        marks: Whether it is painted so as to show its turning. None leaves that to the view.
        placed_by: The coordinates that it declares, and then the names in its own position,
            rotation, points, centre and inertia. Those of its parent are left out.
        shape_frame: Its frame moved to its centre, which is where its shape is.
    """

    title: str
    name: str
    parent: str
    frame: ReferenceFrame
    joints: Sequence[Joint]
    centre: Vector
    velocity: Vector
    shape: Shape | None
    mass: Node
    inertia: Matrix
    exhaust: Exhaust | None
    link: str
    colour: str
    opacity: float
    label: str
    trail: bool | None
    marks: bool | None
    placed_by: Sequence[str] = ()
    shape_frame: ReferenceFrame = _WORLD

    @property
    def is_massive(self) -> bool:
        """Whether it has a mass or an inertia."""
        return self.mass is not ZERO or self.has_inertia

    @property
    def has_inertia(self) -> bool:
        """Whether it takes energy to turn it."""
        return self.inertia != _NO_INERTIA

    @property
    def is_marker(self) -> bool:
        """Whether it is just a coloured point, with neither mass nor shape."""
        return not self.is_massive and self.shape is None and self.colour != "auto"

    @property
    def inertia_entries(self) -> list[Node]:
        """The nine entries of its inertia matrix, row by row."""
        return [entry for row in self.inertia for entry in row]

    @property
    def formulas(self) -> list[Node]:
        """The formulas through which it affects the motion."""
        formulas = [self.mass, *self.centre]
        if self.has_inertia:
            formulas += [*self.frame.spin, *self.inertia_entries]
        if self.exhaust is not None and self.exhaust.velocity is not None:
            formulas += self.exhaust.velocity
        return formulas


class RotationAngle(NamedTuple):
    """The `angle` of one rotation that a user wrote, and the `title` of its piece."""

    title: str
    angle: Node


class PieceReader:
    """Reads all of a system's pieces, in order, so that each can use those before it.

    Args:
        system: The system's names, with its pieces' tables.
        scope: Reads the formulas. It is told what each piece's names, such as tip_x, stand for.

    Attributes:
        bodies: The bodies, with those that have no mass.
        scenery: The pieces of scenery.
        points: The position in the world of each named point, and of each named piece's origin.
        owners: The piece that each of those is on.
        attitudes: The variables of each body that turns freely.
        rotation_angles: The angle of every rotation.
    """

    def __init__(self, system: SystemNames, scope: FormulaScope) -> None:
        self._scope = scope
        self._changing = [*system.variables, *system.rates, "t"]
        self._joints = JointReader(scope, self._changing)
        self._velocities = system.velocities
        # In any other form the motion is given outright, and the bodies are only drawn.
        self._masses_act = system.form == "bodies"
        self._frames: dict[str, ReferenceFrame] = {}  # of the named pieces
        self._placing: list[Node] = []  # the formulas that place the piece that is being read
        self.bodies: list[Piece] = []
        self.scenery: list[Piece] = []
        self.points: dict[str, Vector] = {}
        self.owners: dict[str, Piece] = {}
        self.attitudes: list[Attitude] = []
        self.rotation_angles: list[RotationAngle] = []
        for entry in system.entries:
            with within(entry.title):
                piece = self._read_piece(entry)
            self.owners |= dict.fromkeys(entry.point_names, piece)
            if entry.is_body:
                self.bodies.append(piece)
            else:
                self.scenery.append(piece)

    def _read_piece(self, entry: PieceEntry) -> Piece:
        """Read one body or piece of scenery: its frame, its mass, its shape and how it is drawn."""
        table = entry.table
        self._placing = []
        frame, joints = self._read_frame(entry)
        self._publish_names(entry, frame)
        mass = self._read_mass(entry)
        axle = axle_of(entry, joints)
        is_centred = mass is not ZERO
        shape = read_shape(entry, self._scope, frame, self.points, is_centred, axle)
        is_surface = shape is not None and shape.kind == "surface"
        default_opacity = _SURFACE_OPACITY if is_surface else OPACITY.default
        at_centre = self._joints.moved(frame, self._read_vector(table, "centre"))
        inertia = self._read_inertia(table, mass, shape)
        formula_names = names_of(chain(self._placing, *inertia))
        piece = Piece(
            title=entry.title,
            name=entry.name,
            parent=table.get("parent", ""),
            frame=frame,
            joints=joints,
            placed_by=[*entry.freedom.coordinates, *entry.quaternion_names, *sorted(formula_names)],
            shape=shape,
            shape_frame=at_centre,
            mass=mass,
            link=_LINK.read(table.get("link", _LINK.default)),
            colour=COLOUR.read(table.get("colour", COLOUR.default)),
            opacity=OPACITY.read(table.get("opacity", default_opacity)),
            centre=at_centre.origin,
            velocity=at_centre.velocity,
            inertia=inertia,
            exhaust=self._read_exhaust(table, mass, frame),
            label=as_text("label", table.get("label", "")),
            trail=_optional_flag(table, "trail"),
            marks=_optional_flag(table, "marks"),
        )
        if entry.is_body:
            self._refuse_velocities([mass, *piece.centre, *piece.inertia_entries])
        return piece

    def _read_vector(self, table: TomlTable, key: str, is_rounded: bool = False) -> Vector:
        """Read the three formulas under `key`, or return zeros if it is missing.

        With `is_rounded`, the corners of any abs, min, max and hypot in them are smoothed.
        """
        if key not in table:
            return ORIGIN
        vector = self._scope.read_row(key, table[key], 3, VECTOR_FORM, is_rounded)
        self._placing += vector
        return vector

    def _refuse_velocities(self, formulas: Sequence[Node]) -> None:
        reason = "a mass, a position or a rotation cannot depend on the rate {}."
        refuse_names(formulas, self._velocities, reason)

    # Where a piece is

    def _read_frame(self, entry: PieceEntry) -> tuple[ReferenceFrame, list[Joint]]:
        """Read a piece's frame and its joints.

        The parent's frame is moved by `position`, turned by `rotation`, and moved by the joints.
        """
        # A sharp corner in its path would turn a body without the force that keeps its energy.
        position = self._read_vector(entry.table, "position", is_rounded=entry.is_body)
        if entry.freedom.places:
            frame = self._joints.loose_frame(entry, position)
            self._placing = list(frame.origin)  # the rest of its position is only its start
        else:
            frame = self._joints.moved(self._parent_frame(entry.table), position)
        for axis, angle in self._read_rotations(entry.rotations):
            if entry.is_body:
                self._refuse_velocities([angle])
            refuse_names([angle], entry.freedom.joints.values(), _TURNS_ITS_OWN_JOINT, "rotation")
            self._placing.append(angle)
            self.rotation_angles.append(RotationAngle(entry.title, angle))
            (rate,) = self._scope.time_derivatives([angle])
            frame = frame.turned(axis, angle, rate)
        frame, joints = self._joints.read(entry, frame)
        if entry.is_free:
            frame = self._turned_freely(entry, frame)
        return frame, joints

    def _parent_frame(self, table: TomlTable) -> ReferenceFrame:
        """Return the frame of the earlier piece that `parent` names, or else the world's."""
        if "parent" not in table:
            return _WORLD
        name = as_text("parent", table["parent"])
        if name not in self._frames:
            with within("parent"):
                raise unknown("earlier body", name, self._frames)
        return self._frames[name]

    def _turned_freely(self, entry: PieceEntry, frame: ReferenceFrame) -> ReferenceFrame:
        """Turn `frame` by the body's quaternion, and record that body's variables."""
        quaternion = [variable(name) for name in entry.quaternion_names]
        spin = [variable(name) for name in entry.spin_names]
        frame, rates = frame.turned_freely(quaternion, spin)
        self.attitudes.append(Attitude(quaternion, spin, rates))
        for part, rate in zip(quaternion, rates, strict=True):
            self._scope.set_rate(part, rate)
        return frame

    def _read_rotations(self, given: Any) -> Iterator[tuple[Vector, Node]]:
        """Yield each axis and angle of `rotation`, which is [axis, angle] or a list of such."""
        with within("rotation"):
            # A list of two rotations is a pair too, but its second entry is a list and not an
            # angle.
            is_single = _is_pair(given) and not isinstance(given[1], list | tuple)
            rotations = [given] if is_single else given
            if not isinstance(rotations, list | tuple) or not all(map(_is_pair, rotations)):
                raise InputError(
                    'it must be turns, as in [["z", "phi"], ["x", "theta"]], or "free".'
                )
            check_count("", rotations, MAX_ROTATIONS)
            for axis, angle in rotations:
                yield self._joints.read_axis(axis), self._scope.read("angle", angle)

    def _publish_names(self, entry: PieceEntry, frame: ReferenceFrame) -> None:
        """Let what is read later use this piece's frame, its points and its angular velocity.

        A point called tip gives formulas the names tip_x, tip_x_dot and so on, in the world's axes.
        A piece called arm gives arm_wx, arm_wy and arm_wz too, in its own axes, and
        arm_omega_x and so on in the world's.
        """
        positions: dict[str, Vector] = {}
        if entry.name:
            positions[entry.name] = frame.origin
            self._frames[entry.name] = frame
        with within("points"):
            for name in entry.points:
                positions[name] = frame.to_world(self._read_vector(entry.points, name))
        self.points |= positions

        for name, position in positions.items():
            velocity = self._scope.time_derivatives(position)
            for axis, component, rate in zip("xyz", position, velocity, strict=True):
                self._scope.set_body_meaning(f"{name}_{axis}", component)
                self._scope.set_body_meaning(f"{name}_{axis}_dot", rate)
        for name, component in zip(entry.spin_names, frame.spin, strict=False):
            self._scope.set_body_meaning(name, component)
        for name, component in zip(entry.omega_names, frame.world_spin, strict=False):
            self._scope.set_body_meaning(name, component)

    # Its mass

    def _read_mass(self, entry: PieceEntry) -> Node:
        """Read a body's mass, which is 1 unless it is given. Scenery has none."""
        if not entry.is_body:
            return ZERO
        mass = self._scope.read("mass", entry.table.get("mass", 1))
        if mass.op == "number" and mass.value < 0:
            raise InputError("it cannot be negative.", key="mass")
        return mass

    def _read_inertia(self, table: TomlTable, mass: Node, shape: Shape | None) -> Matrix:
        """Read one moment, three, or a whole matrix. Without the key, use the shape's inertia."""
        if "inertia" not in table:
            if shape is None:
                return _NO_INERTIA
            return [[mass * entry for entry in row] for row in unit_inertia(shape)]

        given = table["inertia"]
        form = "three values, or a matrix of three rows of three"
        if not isinstance(given, list | tuple):
            given = [given] * 3
        elif len(given) == 3 and not is_row(given, 3):
            return [self._scope.read_row("inertia", row, 3, form) for row in given]
        about_x, about_y, about_z = self._scope.read_row("inertia", given, 3, form)
        return [[about_x, ZERO, ZERO], [ZERO, about_y, ZERO], [ZERO, ZERO, about_z]]

    def _read_exhaust(self, table: TomlTable, mass: Node, frame: ReferenceFrame) -> Exhaust | None:
        """Read where a changing mass goes. None means that Lagrange's equations need no more.

        That is so if the mass is constant, if it passes to another body ("lossless"), or if no
        exhaust is given for a body that is only drawn. Exhaust(None) is mass at rest in the world.
        """
        if names_of([mass]).isdisjoint(self._changing):
            return None
        if "exhaust" not in table:
            if self._masses_act:
                raise InputError(_EXHAUST_NEEDED, key="mass")
            return None
        given = table["exhaust"]
        if not isinstance(given, str):
            form = 'three formulas, "still" or "lossless"'
            in_own_axes = self._scope.read_row("exhaust", given, 3, form)
            return Exhaust(matrix_times_vector(frame.axes, in_own_axes))
        if _EXHAUST.read(given) == "still":
            return Exhaust(None)
        return None


def _optional_flag(table: TomlTable, key: str) -> bool | None:
    if key not in table:
        return None
    return bool(Flag(key, None, "").read(table[key]))


def _is_pair(given: object) -> bool:
    return isinstance(given, list | tuple) and len(given) == 2
