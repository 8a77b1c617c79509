"""The events of contacts that the compiled loops solve.

The guards say when a gap closes, a normal force or a slip reaches zero, friction reaches its limit,
or a contact leaves its feature. After those, and after any other event, the same three things
happen in turn: every contact takes its nearest feature, those that are closing make an impact, and
all the modes are chosen afresh.

Just after an event a contact is often on the border between two modes, and rounding decides which
is chosen. So for a short wait its forces bring no further event. If they are still wrong when it is
over, the next wait is longer. That is why no run can stall.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from pendula.algebra.graph import ONE, ZERO, Node, apply, dot, largest, node, variable, where
from pendula.algebra.magnitude import TIME_TO_SURFACE, magnitude, typical
from pendula.algebra.translate import translate
from pendula.dynamics.events.base import SLACK
from pendula.dynamics.formula_lists import added
from pendula.dynamics.friction.forces import ContactForces
from pendula.dynamics.friction.points import ACCELERATION, BRIEF_SLIP, ContactPoint, length, unit
from pendula.dynamics.friction.records import (
    CHOICE,
    HELD,
    IMPACT,
    JAMMED,
    MAX_MISMATCH,
    MAX_STRAIN,
)
from pendula.dynamics.friction.solver import Fields, Record, Results, Vector
from pendula.dynamics.gaps import (
    RATE_ROUNDING,
    RATTLE,
    SKIN,
    gap_size,
    is_touching,
    leap_threshold,
)
from pendula.dynamics.kinematics import TIME, Kinematics
from pendula.model.system import ROUGH, SLIDING

Smooth = Callable[[Mapping[Node, Node]], Mapping[Node, Node]]

# Memory that all the contacts share. Snapshots store it.
LAST_EVENT = variable("#contacts' last event")  # its time
WAIT = variable("#contacts' wait")  # after that. It is 0 until the modes have been chosen.
IMPACTS = variable("#impacts in a row")
RECENT_IMPACTS = variable("#recent impacts")  # their losses, fading in the own time
WAS_IMPACT = variable("#was an impact")  # 1 if the last event was one

SHORTEST_WAIT = 1e-9 * TIME_TO_SURFACE + 2 * SLACK
LONGEST_WAIT = 1e-4 * TIME_TO_SURFACE + SHORTEST_WAIT
# A flight or a slide that would be over within a brief time is not followed. A pile that settles
# would need endless impacts, so that time grows once there have been MANY_IMPACTS.
BRIEF = 1e-7 * TIME_TO_SURFACE
LONGEST_BRIEF = 1e-3 * TIME_TO_SURFACE
MANY_IMPACTS = 50
FORGIVEN_DEPTH = 1e-12  # of the size of a gap's terms
TURNED = 0.5  # the cosine of the angle through which a slip turns before its direction is renewed
STRAINED_OVERLOAD = 1e-6  # of the limit of its friction
STRAINED_SLIP = 100  # times its rounding: a strained contact that slips so fast has broken away

_IS_WAITING = ~(TIME < LAST_EVENT) & (TIME < LAST_EVENT + WAIT)
_GROWN_BRIEF = BRIEF * (1 + (RECENT_IMPACTS / MANY_IMPACTS) ** 6)
_BRIEF_NOW = where(_GROWN_BRIEF < LONGEST_BRIEF, _GROWN_BRIEF, LONGEST_BRIEF) + WAIT
# Contacts that are all but redundant may creep so slowly against their mode, and bring no event.
_FAINT_SLIP = 1e-4 * _BRIEF_NOW * ACCELERATION
_NOT_DUE = -ONE  # as a guard


class _Gap(NamedTuple):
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


class SolvedContacts:
    """The events of the contacts that the compiled loops solve.

    Args:
        forces: The contacts and their forces.
        kinematics: The system's.
        smooth: Gives formulas as they go on in the present modes of the switches.

    Attributes:
        start: All the contacts' memory at the start. It asks for the modes to be chosen at once.
        guards: Each rises above zero when an event is due.
        has_leapt: The condition that some gap has jumped to well below zero.
        drifts: By placeholder, how far each held rate has drifted from zero before the event.
        resets: What every event does, each to the state that the last one left.
    """

    def __init__(self, forces: ContactForces, kinematics: Kinematics, smooth: Smooth) -> None:
        self._forces = forces
        self._points = forces.points
        self._speeds = kinematics.v
        self._gaps = _nearest_gaps(self._points, kinematics)
        self._smoothed = _smoothed(forces, smooth)

        self.start = dict.fromkeys(
            [LAST_EVENT, WAIT, IMPACTS, RECENT_IMPACTS, WAS_IMPACT, ACCELERATION], ZERO
        )
        self.guards = [self._shared_guard()]
        self.has_leapt = ZERO
        self.drifts: dict[Node, Node] = {}
        features: dict[Node, Node] = {}
        for index, point in enumerate(self._points):
            self.start |= self._start_of(point)
            self.guards += self._guards_of(index)
            self.has_leapt |= self._has_leapt(point)
            self.drifts[_drift(point, "rate")] = where(point.is_closed, abs(point.rates[0]), 0)
            self.drifts[_drift(point, "slip")] = where(point.is_stuck, length(point.slip), 0)
            features |= point.features

        self._states = [self._state_of(index) for index in range(len(self._points))]
        self.resets = [features | _clock_reset(), self._impact(), self._choice()]

    def _start_of(self, point: ContactPoint) -> dict[Node, Node]:
        """Give a point's memory at the start: it is closed if it rests, and it slides."""
        memory = point.features | dict.fromkeys(point.last_force, ZERO)
        memory[point.mode] = node(SLIDING)
        slip = point.slip
        if point.contact:
            gap = self._gaps[point.name]
            is_resting = gap.is_touching & ~(abs(gap.rate) > gap.rate_rounding)
            memory[point.mode] = where(is_resting, SLIDING, 0)
            slip = point.contact.slip[: len(slip)]
        return memory | dict(zip(point.last_direction, unit(slip), strict=True))

    # The guards

    def _shared_guard(self) -> Node:
        """Give the guard for modes that are not chosen yet, or that have no solution any more."""
        summary = self._forces.summary
        is_wrong = self._smoothed[summary.number("strain")] > MAX_STRAIN
        is_wrong |= self._smoothed[summary.number("mismatch")] > MAX_MISMATCH
        for point in self._points:
            if point.slip:
                is_lost = length(point.last_direction) < 0.5
                is_wrong |= point.is_closed & ~point.is_stuck & is_lost
        is_jammed = _any(apply("equal", point.mode, JAMMED) for point in self._points)
        return where(~(WAIT > 0) | is_jammed | (is_wrong & ~_IS_WAITING), ONE, _NOT_DUE)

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
        lets_go = _put_off(-force - tolerance, _IS_WAITING)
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
        breaks_away = _put_off(overload, _IS_WAITING)
        if static is node(ROUGH):
            breaks_away = _NOT_DUE
        # A strained one needs a new mode once it creeps, or its friction has turned a little.
        creeps = length(point.slip) - STRAINED_SLIP * point.slip_rounding - _FAINT_SLIP
        if len(point.slip) > 1:
            creeps = where(overload > STRAINED_OVERLOAD * static * force[0], 1, creeps)
        creeps = _put_off(creeps, _IS_WAITING)

        stops = -dot(point.slip, point.last_direction) - point.slip_rounding / 2 - _FAINT_SLIP
        if len(point.slip) > 1:
            stops += TURNED * length(point.slip)
        stops = _put_off(stops, _IS_WAITING & (length(point.slip) < _BRIEF_NOW * ACCELERATION / 2))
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

    # The resets

    def _state_of(self, index: int) -> Fields:
        """Give the fields of STATE for the point with this `index`."""
        point = self._points[index]
        fields: Fields = {
            "mode": point.mode,
            "is_spatial": len(point.slip) > 1,
            "static": self._smoothed[point.friction.static],
            "kinetic": self._smoothed[point.friction.kinetic],
            "slip_rounding": point.slip_rounding + 2 * _drift(point, "slip"),
            "velocity": point.rates,
            "acceleration": [self._smoothed[bias] for bias in self._forces.biases[index]],
        }
        if point.contact is None:
            return {**fields, "is_touching": ONE, "is_loaded": ONE}
        # By now the feature in its memory is the nearest.
        gap = self._gaps[point.name]._replace(value=point.gap, rate=point.rates[0])
        # It has room to spare, since a guard that has just risen may be rounded differently here.
        is_struck = (gap.depth > -SKIN * gap.size / 2) & (gap.rate < -gap.least_strike / 2)
        return {
            **fields,
            "is_touching": gap.is_touching | (point.is_closed & (gap.value < gap.leap)),
            "is_struck": is_struck & ~point.is_closed,
            "restitution": translate(point.contact.restitution),
            "slip_restitution": point.friction.restitution,
            "gap_rounding": SKIN * gap.size,
            "rate_rounding": gap.rate_rounding + 2 * _drift(point, "rate"),
        }

    def _solved(self, task: int) -> Results:
        """Have the loops do a `task` of an event."""
        accelerations = [self._smoothed[each] for each in self._forces.free_accelerations]
        event = {"brief": _BRIEF_NOW, "brief_slip": _BRIEF_NOW + BRIEF_SLIP, "impacts": IMPACTS}
        return self._forces.solver.event(task, accelerations, self._states, event)

    def _impact(self) -> dict[Node, Node]:
        """Give the speeds after any impact, and count it."""
        solved = self._solved(IMPACT)
        # The loops give the value. The same impact as a linear problem gives its derivative.
        linear = self._linear_impact(solved)
        changes = [
            change + (varying - apply("frozen", varying))
            for change, varying in zip(solved.motion, linear, strict=True)
        ]
        speeds = dict(zip(self._speeds, added(self._speeds, changes), strict=True))
        is_impact = solved.summary.number("is_impact")
        recent = RECENT_IMPACTS + solved.summary.number("loss")
        return speeds | {
            IMPACTS: IMPACTS + is_impact,
            RECENT_IMPACTS: recent,
            WAS_IMPACT: is_impact,
        }

    def _linear_impact(self, solved: Results) -> list[Node]:
        """Give the change of the speeds in an impact's two phases, in the `solved` modes."""
        solver = self._forces.solver
        rebounds = [outcome.number("rebound") for outcome in solved.outcomes]
        parts = zip(self._points, solved.points, rebounds, strict=True)
        fields = [_in_phase(*part) for part in parts]
        compression = solver.forces([ZERO] * len(self._speeds), fields)

        fields = []
        for i, point in enumerate(self._points):
            restitution = translate(point.contact.restitution) if point.contact else ZERO
            (impulse,) = compression.points[i].vector("force", 1)
            offset = [rebounds[i] * restitution * impulse]
            fields.append(
                {**_in_phase(point, solved.later_points[i], rebounds[i]), "offset": offset}
            )
        return solver.forces(compression.motion, fields).motion

    def _choice(self) -> dict[Node, Node]:
        """Give the new modes, and the speeds with every rate that is too slow to follow at zero."""
        solved = self._solved(CHOICE)
        reset = {ACCELERATION: solved.summary.number("acceleration")}
        fields: list[Fields] = []
        for point, outcome in zip(self._points, solved.outcomes, strict=True):
            reset[point.mode] = outcome.number("mode")
            _, *direction = outcome.vector("direction", len(point.rates))
            reset |= zip(point.last_direction, direction, strict=True)
            reset |= zip(point.last_force, outcome.vector("force", len(point.rates)), strict=True)
            grip = HELD * outcome.number("is_still")
            fields.append(
                {"presses": outcome.number("is_resting"), "grip": grip, "bias": point.rates}
            )
        changes = self._forces.solver.forces([ZERO] * len(self._speeds), fields).motion
        return reset | dict(zip(self._speeds, added(self._speeds, changes), strict=True))


def _nearest_gaps(points: Sequence[ContactPoint], kinematics: Kinematics) -> dict[str, _Gap]:
    """Give the gap of each of the `points` that has one, at its nearest feature, by name."""
    rates = dict(zip(kinematics.gaps, kinematics.rates(kinematics.gaps.values()), strict=True))
    gaps = {}
    for point in points:
        if point.contact:
            value = kinematics.gaps[point.name]
            rounding = RATE_ROUNDING * magnitude(rates[point.name])
            size = gap_size(value, kinematics)
            gaps[point.name] = _Gap(value, rates[point.name], size, rounding, leap_threshold(value))
    return gaps


def _smoothed(forces: ContactForces, smooth: Smooth) -> Mapping[Node, Node]:
    """Give, by formula, all that the events read of some `forces`, as `smooth` rewrites it."""
    formulas = [*forces.free_accelerations, *forces.tolerances]
    formulas += map(forces.summary.number, ("strain", "mismatch"))
    for point, force, bias in zip(forces.points, forces.forces, forces.biases, strict=True):
        formulas += [point.friction.static, point.friction.kinetic, *force, *bias]
    return smooth({formula: formula for formula in formulas})


def _in_phase(point: ContactPoint, solved: Record, rebound: Node) -> Fields:
    """Give the fields of a `point` in a phase of an impact, as `solved` with this `rebound`."""
    reversal = 1 + rebound * point.friction.restitution
    fields: dict[str, Node | Vector] = {"presses": solved.number("presses")}
    fields["bias"] = [point.rates[0], *(reversal * component for component in point.slip)]
    if point.slip:
        mu = solved.number("mu")
        coefficient = where(
            mu > solved.number("kinetic"), point.friction.static, point.friction.kinetic
        )
        scale = where(mu > 0, coefficient / mu, 0)
        fields["tilt"] = [scale * tilt for tilt in solved.vector("tilt", len(point.rates))]
        fields |= {"grip": solved.number("grip"), "give": solved.number("give")}
    return fields


def _clock_reset() -> dict[Node, Node]:
    """Give the time of this event, the wait after it, and the count of impacts just before it."""
    elapsed = TIME - LAST_EVENT
    longer = where(4 * WAIT < LONGEST_WAIT, 4 * WAIT, LONGEST_WAIT)
    wait = where(elapsed > 2 * WAIT, 0, where(_IS_WAITING, WAIT, longer))
    return {
        LAST_EVENT: TIME,
        RECENT_IMPACTS: RECENT_IMPACTS / (1 + abs(elapsed) / typical("t")),
        WAIT: largest([wait, SHORTEST_WAIT]),
        IMPACTS: where(abs(elapsed) > RATTLE + 4 * SLACK, 0, IMPACTS),
    }


def _put_off(guard: Node, condition: Node) -> Node:
    """Keep a `guard` below zero while a `condition` holds, and leave its rate as it is."""
    return guard - apply("frozen", where(condition & (guard > 0), 2 * guard, 0))


def _may_leap(point: ContactPoint) -> bool:
    """Say whether a point has a gap that was written, and so may jump. That of shapes cannot."""
    return point.contact is not None and not point.contact.sides


def _drift(point: ContactPoint, kind: str) -> Node:
    """Give the placeholder for how far the "rate" or the "slip" of a `point` has drifted."""
    return variable(f"#drift of the {kind} {point.name}")


def _any(conditions: Iterable[Node]) -> Node:
    """Give the condition that at least one of these holds."""
    return reduce(Node.__or__, conditions, ZERO)
