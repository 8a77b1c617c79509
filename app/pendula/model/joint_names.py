"""The coordinates that a body's keys `slider`, `hinge` and `moves` declare.

They are found before any formula is read. joints.py then places the body by them.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from pendula.errors import InputError, quoted, within
from pendula.model.tables import TomlTable, as_name, check_not_taken, is_row, names_at
from pendula.model.values import Choice

JOINT_KINDS = ("slider", "hinge")  # in the order in which they move a body that has both
JOINT_KEYS = (*JOINT_KINDS, "axis", "limits", "restitution", "moves")

_MOVES = Choice("moves", "xz", "", options=("xz", "xy", "yz", "xyz"))


class Freedom(NamedTuple):
    """How one body may move on its parent. The defaults are those of a body that is fixed to it.

    Attributes:
        joints: The coordinate of its "slider" and of its "hinge", if it has them.
        places: If it is loose, its coordinate along each of the axes "x", "y" and "z" that it has.
        angle: If it is loose in a plane and turns there, the coordinate for that.
        tumbles: Whether it is loose in space and turns there.
        starts: The unread start of each of the `places`, from its `position`.
    """

    joints: Mapping[str, str] = {}
    places: Mapping[str, str] = {}
    angle: str = ""
    tumbles: bool = False
    starts: Mapping[str, object] = {}

    @property
    def is_loose_point(self) -> bool:
        """Whether it is loose, but does not turn."""
        return bool(self.places) and not (self.angle or self.tumbles)

    @property
    def lengths(self) -> list[str]:
        """Those of its coordinates that are lengths."""
        if "slider" in self.joints:
            return [self.joints["slider"]]
        return list(self.places.values())

    @property
    def angles(self) -> list[str]:
        """Those of its coordinates that are angles."""
        angle = self.joints.get("hinge", self.angle)
        return [angle] if angle else []

    @property
    def coordinates(self) -> list[str]:
        """All its coordinates, in order."""
        return [*self.lengths, *self.angles]


def declared_coordinates(
    table: TomlTable, freedoms: Mapping[str, Freedom]
) -> tuple[list[str], list[str]]:
    """List a system's coordinates, and those of them that are angles.

    Those that its table lists come first. The others follow in the order of their bodies. Joints of
    one kind may share a coordinate, and then move together.

    Args:
        table: The [system] table.
        freedoms: What each body declares, by its title.
    """
    coordinates = names_at(table, "coordinates")
    angles = names_at(table, "angles")
    for freedom in freedoms.values():
        coordinates += freedom.coordinates
        angles += freedom.angles
    for title, freedom in freedoms.items():
        key = "moves" if freedom.places else "slider"
        with within(title):
            check_not_taken(freedom.lengths, angles, "is an angle, so it is no length.", key)
    return list(dict.fromkeys(coordinates)), list(dict.fromkeys(angles))


@contextmanager
def faults_at_positions(freedoms: Mapping[str, Freedom], given: Collection[str]) -> Iterator[None]:
    """Put a fault in a loose body's start at the `position` that it was taken from.

    Args:
        freedoms: What each body declares, by its title.
        given: The names in [values], whose starts are not taken from a position.
    """
    try:
        yield
    except InputError as error:
        for title, freedom in freedoms.items():
            if freedom.starts.keys() & set(error.places[:1]).difference(given):
                with within(title), within("position"):
                    raise
        raise


def read_freedom(table: TomlTable, name: str, bodies: Sequence[TomlTable]) -> Freedom:
    """Read the coordinates that one body declares.

    Args:
        table: The body's table.
        name: Its name, or "".
        bodies: The tables of all the bodies, some of which it may carry.
    """
    joints = {kind: _read_coordinate(kind, table[kind]) for kind in JOINT_KINDS if kind in table}
    for key in ("axis", "limits"):
        if key in table and not joints:
            raise InputError("it belongs to a hinge or a slider, and there is none.", key=key)
    if "restitution" in table and "limits" not in table:
        raise InputError(
            "it is for a joint's limits, and there are none. For a collision, give it to an entry "
            "of [system.contacts].",
            key="restitution",
        )
    if "moves" in table:
        return _read_loose(table, name, bodies)
    return Freedom(joints)


def _read_coordinate(kind: str, given: object) -> str:
    """Read the name under the key `kind`, which is "slider" or "hinge"."""
    if not isinstance(given, str) or not re.fullmatch(r"\s*\w+\s*", given):
        example, key = ("theta", "rotation") if kind == "hinge" else ("x", "position")
        raise InputError(
            f'it must be the name of its coordinate, as in {kind} = "{example}". '
            f"For a motion that follows a formula, use {key}.",
            key=kind,
        )
    with within(kind):
        name = as_name(given)
        if name.endswith("_dot"):
            message = f"{quoted(name)} ends in _dot, which is how a rate is named."
            raise InputError(message, name=name)
    return name


def _read_loose(table: TomlTable, name: str, bodies: Sequence[TomlTable]) -> Freedom:
    """Read the key `moves` of the body called `name`, which may carry some of the `bodies`."""
    axes = _MOVES.read(table["moves"])
    if not name:
        raise InputError("a loose body needs a name, for its coordinates.", key="moves")
    for key in ("parent", *JOINT_KINDS):
        if key in table:
            raise InputError(f"a body that is loose in the world has no {key}.", key=key)

    places = {axis: f"{name}_{axis}" for axis in axes}
    starts = {}
    if is_row(table.get("position"), 3):  # any other is refused when the body is placed
        position = dict(zip("xyz", table["position"], strict=True))
        starts = {places[axis]: position[axis] for axis in axes}
    freedom = Freedom(places=places, starts=starts)
    if not _resists_turning(table, name, bodies):
        return freedom
    if axes == "xyz":
        return freedom._replace(tumbles=True)
    return freedom._replace(angle=f"{name}_angle")


def _resists_turning(table: TomlTable, name: str, bodies: Sequence[TomlTable]) -> bool:
    """Say whether it takes energy to turn the body called `name`, with the `bodies` on it.

    A point mass does not, and an angle for it would make the mass matrix singular.
    """
    if _has_inertia(table):
        return True
    # By name, whether each body that it carries is away from its origin.
    is_off_centre = {name: False}
    for body in bodies:
        parent = str(body.get("parent"))
        if parent not in is_off_centre:
            continue
        is_away = is_off_centre[parent] or not _is_zero(body.get("position", 0)) or "slider" in body
        if "hinge" in body and not is_away:  # a hinge at the origin would undo any turn
            continue
        has_mass = not _is_zero(body.get("mass", 1))
        if _has_inertia(body) or (has_mass and (is_away or not _is_zero(body.get("centre", 0)))):
            return True
        is_off_centre[str(body.get("name", ""))] = is_away
    return False


def _has_inertia(table: TomlTable) -> bool:
    if "inertia" in table:
        return not _is_zero(table["inertia"])
    return "shape" in table and not _is_zero(table.get("mass", 1))


def _is_zero(given: object) -> bool:
    """Say whether what was typed is 0, or a list that has nothing else."""
    if isinstance(given, list | tuple):
        return all(map(_is_zero, given))
    return str(given).strip() in ("0", "0.0")
