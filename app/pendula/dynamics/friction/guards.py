"""What brings on an event of the contacts.

A gap closes, a normal force or a slip reaches zero, friction reaches its limit, or a contact leaves
its feature. Each has a guard of its own, so that a brief excursion of one is not hidden by another.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pendula.algebra.graph import ONE, ZERO, Node, any_of, apply, dot, node, where
from pendula.algebra.magnitude import SLACK, magnitude
from pendula.dynamics.friction.forces import ContactForces
from pendula.dynamics.friction.points import ContactPoint, length
from pendula.dynamics.friction.records import (
    JAMMED,
    MAX_MISMATCH,
    MAX_STRAIN,
)
from pendula.dynamics.friction.solver import Vector
from pendula.dynamics.friction.timing import (
    ACCELERATION,
    BRIEF,
    BRIEF_NOW,
    BRIEF_SLIP,
    IS_WAITING,
    LAST_EVENT,
    MANY_IMPACTS,
    RECENT_IMPACTS,
    WAIT,
)
from pendula.dynamics.gaps import (
    RATE_ROUNDING,
    SKIN,
    gap_size,
    is_touching,
    leap_threshold,
)
from pendula.dynamics.kinematics import TIME, Kinematics
from pendula.model.contact_modes import ROUGH

FORGIVEN_DEPTH = 1e-12  # of the size of a gap's terms
TURNED = 0.5  # the cosine of the angle through which a slip turns before its direction is renewed
STRAINED_OVERLOAD = 1e-6  # of the limit of its friction
STRAINED_SLIP = 100  # times its rounding: a strained contact that slips so fast has broken away
# Contacts that are all but redundant may creep so slowly against their mode, and bring no event.
_FAINT_SLIP = 1e-4 * BRIEF_NOW * ACCELERATION
_NOT_DUE = -ONE  # as a guard


class Gap(NamedTuple):
    """A contact's gap, with the sizes that it is judged by.

    Attributes:
        value: The gap.
        rate: Its rate.
        size: The size of its terms.
        rate_rounding: A rate so low that it may be rounding.
        leap: A gap that is further than this from zero has jumped.
    """

    value: Node
    rate: Node
    size: Node
    rate_rounding: Node
    leap: Node

    @property
    def depth(self) -> Node:
        """How far it is below its skin, which is a margin for rounding just under zero."""
        return -self.value - SKIN * self.size

    @property
    def least_strike(self) -> Node:
        """The speed below which it does not strike, though it has sunk through its skin.

        A row of bodies that just fits between two walls is all but redundant, and no impulse stops
        the last of its closing. So after many impacts a very slow gap may sink a little further.
        """
        is_forgiven = (RECENT_IMPACTS > MANY_IMPACTS) & (self.depth < FORGIVEN_DEPTH * self.size)
        return self.rate_rounding + where(is_forgiven, 10 * BRIEF * ACCELERATION, 0)

    @property
    def is_touching(self) -> Node:
        """The condition that it is at or below zero, or within an instant of that."""
        return is_touching(self.value, self.rate, self.size)


def nearest_gaps(points: Sequence[ContactPoint], kinematics: Kinematics) -> dict[str, Gap]:
    """Give by name the gaps that some `points` have in the `kinematics`: the nearest ones."""
    rates = dict(zip(kinematics.gaps, kinematics.rates(kinematics.gaps.values()), strict=True))
    gaps = {}
    for point in points:
        if point.contact:
            value = kinematics.gaps[point.name]
            rounding = RATE_ROUNDING * magnitude(rates[point.name])
            size = gap_size(value, kinematics)
            gaps[point.name] = Gap(value, rates[point.name], size, rounding, leap_threshold(value))
    return gaps


class Guards:
    """The guards of the contacts.

    Args:
        forces: The contacts and their forces.
        gaps: By name, the gap of each that has one.
        smoothed: What each formula of those forces is, in the present modes of the switches.

    Attributes:
        all: Each rises above zero when an event is due.
        has_leapt: The condition that some gap has jumped to well below zero.
    """

    def __init__(
        self, forces: ContactForces, gaps: Mapping[str, Gap], smoothed: Mapping[Node, Node]
    ) -> None:
        self._forces = forces
        self._points = forces.points
        self._gaps = gaps
        self._smoothed = smoothed
        self.all = [self._shared_guard()]
        for index in range(len(self._points)):
            self.all += self._guards_of(index)
        self.has_leapt = any_of(map(self._has_leapt, self._points))

    def _shared_guard(self) -> Node:
        """Give the guard for modes that are not chosen yet, or that have no solution any more."""
        summary = self._forces.summary
        is_wrong = self._smoothed[summary.number("strain")] > MAX_STRAIN
        is_wrong |= self._smoothed[summary.number("mismatch")] > MAX_MISMATCH
        for point in self._points:
            if point.slip:
                is_lost = length(point.last_direction) < 0.5
                is_wrong |= point.is_closed & ~point.is_stuck & is_lost
        is_jammed = any_of(apply("equal", point.mode, JAMMED) for point in self._points)
        return where(~(WAIT > 0) | is_jammed | (is_wrong & ~IS_WAITING), ONE, _NOT_DUE)

    def _guards_of(self, index: int) -> list[Node]:
        """List the guards of the point with this `index`."""
        point = self._points[index]
        force = [self._smoothed[part] for part in self._forces.forces[index]]
        tolerance = self._smoothed[self._forces.tolerances[index]]
        guards = []
        if point.contact:
            guards.append(self._normal_guard(point, force[0], tolerance))
        if point.slip:
            guards.append(self._friction_guard(point, force, tolerance))
        if point.features:
            guards.append(where(point.is_closed, -point.margin, _NOT_DUE))
        return guards

    def _normal_guard(self, point: ContactPoint, force: Node, tolerance: Node) -> Node:
        """Give what rises when an open `point` strikes, or a closed one's `force` falls to zero.

        A force within the `tolerance` may be rounding.
        """
        gap = self._gaps[point.name]
        # One that has sunk by rounding strikes only once it is closing.
        strikes = _put_off(gap.depth, ~(gap.rate < -gap.least_strike))
        if point.friction.static is node(ROUGH):  # sliding, it would turn any pull into friction
            tolerance = where(point.is_stuck, tolerance, tolerance / ROUGH)
        lets_go = _put_off(-force - tolerance, IS_WAITING)
        if _may_leap(point):
            lets_go = where(gap.value > gap.leap, 1, lets_go)
        return where(point.is_closed, lets_go, strikes)

    def _friction_guard(self, point: ContactPoint, force: Vector, tolerance: Node) -> Node:
        """Give what rises when a stuck `point` breaks away, or a sliding one stops or has turned.

        Args:
            point: One with friction.
            force: Its normal force, and then its friction.
            tolerance: A force that may be rounding.
        """
        static = self._smoothed[point.friction.static]
        overload = length(force[1:]) - static * force[0] - tolerance
        breaks_away = _put_off(overload, IS_WAITING)
        if static is node(ROUGH):
            breaks_away = _NOT_DUE
        # A strained one needs a new mode once it creeps, or its friction has turned a little.
        creeps = length(point.slip) - STRAINED_SLIP * point.slip_rounding - _FAINT_SLIP
        if len(point.slip) > 1:
            creeps = where(overload > STRAINED_OVERLOAD * static * force[0], 1, creeps)
        creeps = _put_off(creeps, IS_WAITING)

        stops = -dot(point.slip, point.last_direction) - point.slip_rounding / 2 - _FAINT_SLIP
        if len(point.slip) > 1:
            stops += TURNED * length(point.slip)
        stops = _put_off(stops, IS_WAITING & (length(point.slip) < BRIEF_NOW * ACCELERATION / 2))
        if len(point.slip) == 3:
            # Its last direction leaves the surface as that turns, and would let it creep for ever.
            is_slow = length(point.slip) < BRIEF_SLIP * ACCELERATION
            stops = where(is_slow & (TIME > LAST_EVENT + 100 * BRIEF_SLIP), 1, stops)
        if_closed = where(point.is_stuck, breaks_away, where(point.is_strained, creeps, stops))
        has_friction = (static > 0) | (abs(self._smoothed[point.friction.kinetic]) > 0)
        return where(point.is_closed & has_friction, if_closed, _NOT_DUE)

    def _has_leapt(self, point: ContactPoint) -> Node:
        """Give the condition that a gap is further below zero than its motion could take it."""
        if not _may_leap(point):
            return ZERO
        gap = self._gaps[point.name]
        return gap.depth > gap.leap + 4 * SLACK * abs(gap.rate)


def _put_off(guard: Node, condition: Node) -> Node:
    """Keep a `guard` below zero while a `condition` holds, and leave its rate as it is."""
    return guard - apply("frozen", where(condition & (guard > 0), 2 * guard, 0))


def _may_leap(point: ContactPoint) -> bool:
    """Say whether a point has a gap that was written, and so may jump. That of shapes cannot."""
    return point.contact is not None and not point.contact.sides
