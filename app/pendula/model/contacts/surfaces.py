"""What a written gap says about the surfaces that touch: the normal force, the slip and the site.

A gap need not be a distance. Its multiplier λ gives the normal force λ n, where n is its gradient
by the position of what touches. So friction is μ |n| λ. The vector n comes from the gap's named
points, or else from the bodies: see wrenches.py. Failing both, the gap is taken as a distance.

A slip that is written may be right only while the gap is closed, as ẋ √(1 + f′²) is on z = f(x).
Its friction would then have a part along n. So the directions of its components are made
orthonormal to n and to each other, by Gram and Schmidt's method.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from pendula.algebra.calculus import cross, gradient
from pendula.algebra.graph import ONE, ZERO, Node, dot, variable
from pendula.errors import InputError
from pendula.model.contacts.columns import size_of
from pendula.model.contacts.samples import TOLERANCE, Sampler
from pendula.model.contacts.wheels import Wheel, wheel_at
from pendula.model.contacts.wrenches import BodyFinder, BodyMotion, Wrench, is_extended
from pendula.model.formulas import FormulaScope, names_of
from pendula.model.frames import IDENTITY, Vector
from pendula.model.names import SystemNames
from pendula.model.pieces import Piece, PieceReader
from pendula.model.pushes import PushFinder
from pendula.model.system import Push, Site

_ASK_FOR_SLIP = (
    "its gap does not say how fast the surfaces slide. Give that as slip, as in "
    'slip = "x_dot + r*phi_dot" for a wheel, or name two shapes in between.'
)


class Surface(NamedTuple):
    """How a written gap rubs.

    Attributes:
        slip: The components of the velocity at which its surfaces slide.
        scale: Its normal force, for a multiplier of 1.
        site: Where it acts, if that is known.
        pieces: What its friction acts on at that site, and then what bears the reaction if that is
            not the world. Empty if they are not known, or if the slip is as it was written.
        wheel: The ball or wheel that its slip was written for, if there is one.
    """

    slip: Sequence[Node]
    scale: Node = ONE
    site: Site | None = None
    pieces: Sequence[Piece] = ()
    wheel: Wheel | None = None


class _Touch(NamedTuple):
    """What a gap pushes.

    Attributes:
        place: A point on the line of its force.
        normal: That force, for a multiplier of 1.
        pieces: As for `Surface`.
        velocity: That of the point against the surface, unless that is in doubt.
        direction_of: Gives the force of a slip as it was written, or None if that is not known.
        body: The body whose motion showed where the place is, if one did.
    """

    place: Vector
    normal: Vector
    pieces: Sequence[Piece]
    velocity: Vector | None
    direction_of: Callable[[Node], Vector | None]
    body: Piece | None = None


class SurfaceFinder:
    """Finds the `Surface` of each of a system's written gaps.

    Args:
        system: The system's names.
        scope: Resolves the names that bodies give.
        pieces: The bodies and the scenery, with their points.
        finder: Says at which named points a formula pushes.
    """

    def __init__(
        self, system: SystemNames, scope: FormulaScope, pieces: PieceReader, finder: PushFinder
    ) -> None:
        self._system = system
        self._scope = scope
        self._pieces = pieces
        self._finder = finder
        self._sampler = Sampler(system)

    def surface(self, gap: Node, slip: Sequence[Node]) -> Surface:
        """Find how a gap rubs. Its formulas may still have names such as tip_x.

        Args:
            gap: One smooth face of the gap.
            slip: Its components as they were written, or none to derive them.
        """
        (rate,) = self._scope.time_derivatives([self._scope.resolved(gap)])
        at_point = self._touch_at_point(gap)
        touch = at_point
        if slip or at_point is None:  # a body knows of its spin, and so where its rim touches
            touch = self._touch_on_body(gap, rate, slip, at_point is None) or at_point
        if not slip:
            if touch is None or touch.velocity is None:
                raise InputError(_ASK_FOR_SLIP, key="friction")
            return self._derived(touch, touch.velocity)
        if touch is None:
            return Surface([self._scope.resolved(component) for component in slip])
        surface = self._straightened(touch, rate, slip)
        if touch.body is None:
            return surface
        site = Site(touch.place, touch.normal)
        wheel = wheel_at(site, touch.body, self._pieces.bodies, self._system.configuration)
        return surface._replace(wheel=wheel)

    # What is touched

    def _touch_at_point(self, gap: Node) -> _Touch | None:
        """Find the named point that a `gap` pushes, if it is written in such points alone."""
        pushes = self._finder.pushes_by_point(gap) or {}
        configuration = self._system.configuration
        moving = [
            name for name in pushes if not names_of(pushes[name].place).isdisjoint(configuration)
        ]
        if not moving:
            return None
        owners = self._pieces.owners
        name = min(moving, key=lambda name: (name == owners[name].name, is_extended(owners[name])))
        place, normal = pushes.pop(name)
        others = list(dict.fromkeys(owners[other] for other in pushes))
        pieces = [owners[name], *others] if len(others) < 2 else []

        def direction_of(slip: Node) -> Vector | None:
            push = (self._finder.pushes_by_point(slip) or {}).get(name)
            return push.direction if push else None

        velocity = None
        if not self._may_roll(owners[name], place) and self._is_steady(gap, normal):
            velocity = self._velocity_against(place, pushes)
        return _Touch(place, normal, pieces, velocity, direction_of)

    @staticmethod
    def _may_roll(piece: Piece, place: Vector) -> bool:
        """Say whether a `place` is the middle of a `piece` that turns, whose rim may be meant."""
        is_middle = list(place) in (list(piece.centre), list(piece.frame.origin))
        return is_middle and piece.frame.is_rotating and is_extended(piece)

    @staticmethod
    def _is_steady(gap: Node, normal: Vector) -> bool:
        """Say whether time moves the surface of a `gap` at most along its `normal`.

        A slope that rises has the same gap as one that moves sideways, but a floor has not.
        """
        is_along_axis = sum(component is not ZERO for component in normal) == 1
        return is_along_axis or gradient(gap, [variable("t")]) == [ZERO]

    def _velocity_against(self, place: Vector, others: Mapping[str, Push]) -> Vector | None:
        """Find the velocity of a `place` against the `others`, if those move as one, unturning."""
        velocity = self._scope.time_derivatives(place)
        of_others = {tuple(self._scope.time_derivatives(push.place)) for push in others.values()}
        turns = any(self._pieces.owners[name].frame.is_rotating for name in others)
        if turns or len(of_others) > 1:
            return None
        for surface_velocity in of_others:
            velocity = _plus(velocity, -ONE, surface_velocity)
        return velocity

    @cached_property
    def _body_finder(self) -> BodyFinder:
        # In any other form the bodies are only drawn, and perhaps not to scale.
        pieces = self._pieces.bodies if self._system.form == "bodies" else []
        bodies = [piece for piece in pieces if piece.is_massive]
        return BodyFinder(self._system, self._scope, bodies, self._sampler)

    def _touch_on_body(
        self, gap: Node, rate: Node, slip: Sequence[Node], is_last_resort: bool
    ) -> _Touch | None:
        """Find the body that a gap pushes, if the force on it is certain.

        Args:
            gap: The gap.
            rate: Its time derivative.
            slip: The components of its slip, as they were written.
            is_last_resort: Whether the gap will otherwise be taken as a distance. It is then
                refused if it surely is none. If not, only a body that may roll is wanted.
        """
        candidates = list(self._body_finder.candidates(rate, as_points=not slip))
        for motion, alone in candidates:
            body = motion.piece
            rolls = body.frame.is_rotating and is_extended(body)
            if not motion.moves_freely or not (is_last_resort or rolls):
                continue
            wrench = motion.wrench(rate)
            velocity = None
            if alone and not rolls and self._is_steady(self._scope.resolved(gap), wrench.force):
                velocity = motion.velocity
            place = self._place_on(motion, wrench, slip)
            pieces = [body] if alone and wrench.torque else []
            return _Touch(place, wrench.force, pieces, velocity, self._direction_on(motion), body)
        forces = [motion.least_force(rate) for motion, _ in candidates] if slip else []
        if is_last_resort and forces and min(forces) > 1 + TOLERANCE**0.5:
            raise InputError(
                "friction needs the true normal force, and this is not a distance. Write it as "
                "one, or in the names of points, such as tip_z.",
                key="gap",
            )
        return None

    def _direction_on(self, motion: BodyMotion) -> Callable[[Node], Vector | None]:
        """Make the function that gives a written slip's force on the body with this `motion`."""

        def direction_of(slip: Node) -> Vector | None:
            resolved = self._scope.resolved(slip)
            return motion.wrench(resolved).force if motion.bears(resolved) else None

        return direction_of

    def _place_on(self, motion: BodyMotion, normal: Wrench, slip: Sequence[Node]) -> Vector:
        """Find where the lines of the `normal` force and of the `slip`'s friction meet."""
        centre = motion.piece.centre
        if normal.torque is None:
            return centre
        square = dot(normal.force, normal.force)
        place = _plus(centre, 1 / square, cross(normal.force, normal.torque))
        resolved = [self._scope.resolved(component) for component in slip]
        for force, torque in (motion.wrench(rate) for rate in resolved if motion.bears(rate)):
            across = cross(normal.force, force)
            if torque is None or self._sampler.is_always(dot(across, across), 0):
                continue
            missing = _plus(torque, -ONE, cross(_plus(place, -ONE, centre), force))
            return _plus(place, dot(missing, across) / dot(across, across), normal.force)
        return place

    # The slip

    def _scale_of(self, direction: Vector) -> Node:
        """Make the length of a `direction`, as the number 1 if it is always so."""
        if self._sampler.is_always(dot(direction, direction), 1):
            return ONE
        return size_of(direction)

    def _derived(self, touch: _Touch, velocity: Vector) -> Surface:
        """Resolve the `velocity` of a `touch` along its surface, into the fewest components."""
        scale = self._scale_of(touch.normal)
        unit = [component / scale for component in touch.normal]
        pushed = [axis for axis in range(3) if unit[axis] is not ZERO]
        unused = [axis for axis in range(3) if axis not in pushed]
        tangents: list[Vector] = [IDENTITY[axis] for axis in unused]
        if len(unused) == 1:
            tangents.append(cross(tangents[0], unit))
        if unused:
            tangents = [tangent for tangent in tangents if dot(tangent, velocity) is not ZERO]
        else:
            tangents = [_plus(IDENTITY[axis], -unit[axis], unit) for axis in range(3)]
        slip = [dot(tangent, velocity) for tangent in tangents]
        return Surface(slip, scale, Site(touch.place, touch.normal, tangents), touch.pieces)

    def _straightened(self, touch: _Touch, rate: Node, written: Sequence[Node]) -> Surface:
        """Make a `written` slip lie along the surface of a `touch`, whose gap has this `rate`."""
        scale = self._scale_of(touch.normal)
        as_written = [self._scope.resolved(component) for component in written]
        directions = [touch.direction_of(component) for component in written]
        known = [found for found in directions if found and set(found) != {ZERO}]
        if len(known) < len(written):
            return Surface(as_written, scale, Site(touch.place, touch.normal))

        basis: list[Vector] = [[component / scale for component in touch.normal]]
        speeds = [rate / scale]
        for direction, speed in zip(known, as_written, strict=True):
            if self._sampler.rank([*basis, direction]) == len(basis):
                raise InputError(
                    "it must lie along the surface, in a direction of its own. If the gap has "
                    "corners, leave slip out, or write each face as a contact.",
                    key="slip",
                )
            for earlier, earlier_speed in zip(basis, speeds, strict=True):
                overlap = dot(direction, earlier)
                if not self._sampler.is_always(overlap, 0):
                    direction = _plus(direction, -overlap, earlier)
                    speed -= overlap * earlier_speed
            length = self._scale_of(direction)
            basis.append([component / length for component in direction])
            speeds.append(speed / length)
        slip = speeds[1:]
        pieces = touch.pieces if slip != as_written else []
        return Surface(slip, scale, Site(touch.place, touch.normal, basis[1:]), pieces)


def _plus(vector: Vector, factor: Node, other: Vector) -> list[Node]:
    """Return `vector` + `factor` · `other`."""
    return [a + factor * b for a, b in zip(vector, other, strict=True)]
