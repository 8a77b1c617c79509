"""Hinges, sliders and loose bodies: how each moves its body's frame, and a joint's stops.

A joint is at `position` on its parent, and is turned by `rotation`. From there the body slides, and
then swings. The names of the coordinates are found earlier, in joint_names.py.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from pendula.algebra.calculus import gradient, matrix_times_vector
from pendula.algebra.graph import ONE, ZERO, Node, total, variable
from pendula.errors import InputError, quoted, within
from pendula.model.corners import MAX_POINTS
from pendula.model.formulas import FormulaScope, refuse_names
from pendula.model.frames import AXES, ReferenceFrame, Vector, unit_vector
from pendula.model.joint_names import JOINT_KINDS
from pendula.model.names import PieceEntry
from pendula.model.system import Contact, multiplier
from pendula.model.tables import check_keys, is_row

# A positive angle is anticlockwise on the screen, where x is to the right and z is up.
_ANTICLOCKWISE = [ZERO, -ONE, ZERO]
_DEFAULT_AXES = {"slider": AXES["x"], "hinge": _ANTICLOCKWISE}
_PLANE_NORMALS = {"xz": _ANTICLOCKWISE, "xy": AXES["z"], "yz": AXES["x"]}


@dataclass(frozen=True, eq=False)
class Joint:
    """A hinge or a slider, by which a body moves on its parent.

    Attributes:
        title: What messages call its body.
        kind: "hinge" or "slider".
        coordinate: The name of its angle, or of its distance.
        base: The frame that it moves the body from. That is the body's when the coordinate is 0.
        direction: Its axis, as a unit vector in that frame.
        low: The least that its coordinate can be, if it has such a stop.
        high: The most, likewise.
        restitution: That of its stops.
    """

    title: str
    kind: str
    coordinate: str
    base: ReferenceFrame
    direction: Vector
    low: Node | None
    high: Node | None
    restitution: Node

    @property
    def origin(self) -> Vector:
        """The place in the world of a hinge's pin, or of the zero of a slider's rail."""
        return self.base.origin

    @property
    def axis(self) -> Vector:
        """Its axis, as a unit vector in the world."""
        return matrix_times_vector(self.base.axes, self.direction)

    @property
    def limits(self) -> list[Node]:
        """Where its stops are. It may have none, one or both."""
        return [limit for limit in (self.low, self.high) if limit is not None]

    @property
    def stops(self) -> dict[str, Contact]:
        """The contacts that keep it within its limits, called COORDINATE_low and _high."""
        position = variable(self.coordinate)
        stops = {}
        if self.low is not None:
            stops[f"{self.coordinate}_low"] = self._stop(position - self.low, "below the lower")
        if self.high is not None:
            stops[f"{self.coordinate}_high"] = self._stop(self.high - position, "above the upper")
        return stops

    @property
    def stop_force(self) -> Node:
        """The force or the torque of its stops, along its axis."""
        position = [variable(self.coordinate)]
        return total(
            multiplier(name) * gradient(stop.gap, position)[0] for name, stop in self.stops.items()
        )

    def refuse_as_massless(self) -> NoReturn:
        """Raise the error for a joint whose coordinate has no kinetic energy."""
        if self.kind == "slider":
            message = "it moves no mass. Give the body a mass, or put one on it."
        else:
            message = (
                "it turns no mass, since `position` is where the hinge is. "
                "Give the body a centre off its axis, as in centre = [0, 0, -1], or an inertia."
            )
        with within(self.title):
            raise InputError(message, key=self.kind)

    def _stop(self, gap: Node, side: str) -> Contact:
        """Make the contact with this `gap`. A start that is inside it is on that `side`."""
        overlap = f"{self.coordinate} starts {side} limit, by {{depth:.6g}}."
        if self.kind == "hinge":
            overlap = overlap.removesuffix(".") + ' rad. For degrees, write them as in "30deg".'
        return Contact(gap, self.restitution, written_at=(self.title, "limits"), overlap=overlap)


class JointReader:
    """Reads the keys by which a body moves on its parent.

    Args:
        scope: Reads the formulas.
        changing: The names that change along a motion: the variables, their rates, and t.
    """

    def __init__(self, scope: FormulaScope, changing: Collection[str]) -> None:
        self._scope = scope
        self._changing = changing

    def read(self, entry: PieceEntry, frame: ReferenceFrame) -> tuple[ReferenceFrame, list[Joint]]:
        """Read a body's slider and its hinge.

        Args:
            entry: The body's table and names.
            frame: The frame that its `position` and `rotation` give.

        Returns:
            That frame as the joints have moved it, and the joints.
        """
        joints = []
        for kind, name in entry.freedom.joints.items():
            joint = self._read_joint(entry, kind, frame)
            if kind == "slider":
                frame = self.moved(frame, [variable(name) * part for part in joint.direction])
            else:
                frame = self._turned(frame, joint.direction, name)
            joints.append(joint)
        return frame, joints

    def loose_frame(self, entry: PieceEntry, position: Vector) -> ReferenceFrame:
        """Return the frame of a loose body, before its `rotation`.

        Args:
            entry: The body's table and names.
            position: Its `position`. Of that, only the distance across its plane is needed here.
        """
        places = entry.freedom.places
        origin = [
            variable(places[axis]) if axis in places else fixed
            for axis, fixed in zip("xyz", position, strict=True)
        ]
        frame = self.moved(ReferenceFrame(), origin)
        if not entry.freedom.angle:
            return frame
        return self._turned(frame, _PLANE_NORMALS["".join(places)], entry.freedom.angle)

    def read_axis(self, given: object) -> Vector:
        """Read what is `given`: "x", "y" or "z", perhaps with a minus, or three constants."""
        word = str(given).strip().lower()
        if word in AXES:
            return AXES[word]
        if word[:1] in ("-", "−") and word[1:] in AXES:
            return [-component for component in AXES[word[1:]]]
        direction = self._scope.read_row("axis", given, 3, '"x", "y", "z" or three numbers')
        reason = "an axis is fixed in its frame, so it cannot depend on {}."
        refuse_names(direction, self._changing, reason, "axis")
        if all(component is ZERO for component in direction):
            raise InputError("an axis of three zeros has no direction.", key="axis")
        return direction

    def moved(self, frame: ReferenceFrame, offset: Vector) -> ReferenceFrame:
        """Move a `frame` by an `offset` in it, which may change with time."""
        return frame.moved(offset, self._scope.time_derivatives(offset))

    def _turned(self, frame: ReferenceFrame, axis: Vector, name: str) -> ReferenceFrame:
        """Turn a `frame` about an `axis` in it, by the coordinate with this `name`."""
        angle = variable(name)
        (rate,) = self._scope.time_derivatives([angle])
        return frame.turned(axis, angle, rate)

    def _read_joint(self, entry: PieceEntry, kind: str, base: ReferenceFrame) -> Joint:
        """Read a body's joint of this `kind`, which moves it from the frame `base`."""
        axis = _given_for(kind, "axis", entry)
        direction = _DEFAULT_AXES[kind] if axis is None else self.read_axis(axis)
        low, high = self._read_limits(_given_for(kind, "limits", entry))
        return Joint(
            title=entry.title,
            kind=kind,
            coordinate=entry.freedom.joints[kind],
            base=base,
            direction=unit_vector(direction),
            low=low,
            high=high,
            restitution=self._scope.read("restitution", entry.table.get("restitution", 0)),
        )

    def _read_limits(self, given: Any) -> tuple[Node | None, Node | None]:
        """Read the lower and the upper limit. One that is infinite, or not given, is None."""
        if given is None:
            return None, None
        if not is_row(given, 2):
            raise InputError(
                'they must be the least and the most, as in [-1, 1] or ["-30deg", "30deg"].',
                key="limits",
            )
        return self._read_limit(given[0], -math.inf), self._read_limit(given[1], math.inf)

    def _read_limit(self, given: object, unlimited: float) -> Node | None:
        """Read one limit. It is None if what is `given` is the infinity `unlimited`."""
        if str(given).strip() == str(unlimited):
            return None
        limit = self._scope.read("limits", given)
        reason = "a stop is fixed, so it cannot depend on {}. Write a moving one in `contacts`."
        refuse_names([limit], self._changing, reason, "limits")
        return limit


def axle_of(entry: PieceEntry, joints: Iterable[Joint]) -> Vector:
    """Give the direction in a piece's own frame about which it turns, or else that of a hinge.

    Args:
        entry: The piece's table and names.
        joints: Its joints.
    """
    for joint in joints:
        if joint.kind == "hinge":
            return joint.direction
    return _PLANE_NORMALS.get("".join(entry.freedom.places), _ANTICLOCKWISE)


def _given_for(kind: str, key: str, entry: PieceEntry) -> Any:
    """Return what a body's `key` holds for its joint of this `kind`, or None.

    A body that has both joints must say which is meant, in a table by kind.
    """
    given = entry.table.get(key)
    if isinstance(given, Mapping):
        with within(key):
            check_keys(given, entry.freedom.joints, "joint")
        return given.get(kind)
    if given is not None and len(entry.freedom.joints) == len(JOINT_KINDS):
        raise InputError(
            "the body has a slider and a hinge, so say which is meant, "
            f"as in {key} = {{ slider = ... }} or {{ hinge = ... }}.",
            key=key,
        )
    return given


def stops_of(
    joints: Iterable[Joint], constraints: Collection[str], contacts: Collection[str]
) -> dict[str, Contact]:
    """Gather the contacts of the joints' limits, by name.

    Args:
        joints: The joints.
        constraints: The names of the system's constraints.
        contacts: The names of its other contacts.
    """
    stops: dict[str, Contact] = {}
    for joint in joints:
        for name, contact in joint.stops.items():
            with within(joint.title):
                if name in stops:
                    message = f"another joint has limits for {quoted(joint.coordinate)} already."
                    raise InputError(message, key="limits")
                if name in constraints or name in contacts:
                    message = f"their stop is called {quoted(name)}, which is in use."
                    raise InputError(message, key="limits")
                if len(contacts) + len(stops) == MAX_POINTS:
                    message = f"each stop is a contact, and the limit is {MAX_POINTS} in all."
                    raise InputError(message, key="limits")
            stops[name] = contact
    return stops
