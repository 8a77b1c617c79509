"""What an event does to the contacts, whatever brought it on.

Three things happen in turn: every contact takes its nearest feature, those that are closing make an
impact, and all the modes are chosen afresh.
"""

from collections.abc import Mapping

from pendula.algebra.formula_lists import added
from pendula.algebra.graph import ONE, ZERO, Node, apply, variable, where
from pendula.algebra.translate import translate
from pendula.dynamics.friction.forces import ContactForces
from pendula.dynamics.friction.guards import Gap
from pendula.dynamics.friction.points import ContactPoint, length
from pendula.dynamics.friction.records import (
    CHOICE,
    HELD,
    IMPACT,
)
from pendula.dynamics.friction.solver import Fields, Record, Results, Vector
from pendula.dynamics.friction.timing import (
    ACCELERATION,
    BRIEF_NOW,
    BRIEF_SLIP,
    IMPACTS,
    RECENT_IMPACTS,
    WAS_IMPACT,
    clock_reset,
)
from pendula.dynamics.gaps import (
    SKIN,
)


class Resets:
    """The resets of the contacts.

    Args:
        forces: The contacts and their forces.
        gaps: By name, the gap of each that has one.
        smoothed: What each formula of those forces is, in the present modes of the switches.
        speeds: The system's.

    Attributes:
        all: Each acts on the state that the last one left.
        drifts: By placeholder, how far each held rate has drifted from zero before the event.
    """

    def __init__(
        self,
        forces: ContactForces,
        gaps: Mapping[str, Gap],
        smoothed: Mapping[Node, Node],
        speeds: Vector,
    ) -> None:
        self._forces = forces
        self._points = forces.points
        self._gaps = gaps
        self._smoothed = smoothed
        self._speeds = speeds
        self.drifts: dict[Node, Node] = {}
        features: dict[Node, Node] = {}
        for point in self._points:
            self.drifts[_drift(point, "rate")] = where(point.is_closed, abs(point.rates[0]), 0)
            self.drifts[_drift(point, "slip")] = where(point.is_stuck, length(point.slip), 0)
            features |= point.features
        self._states = [self._state_of(index) for index in range(len(self._points))]
        self.all = [features | clock_reset(), self._impact(), self._choice()]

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
        event = {"brief": BRIEF_NOW, "brief_slip": BRIEF_NOW + BRIEF_SLIP, "impacts": IMPACTS}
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
        counts = {IMPACTS: IMPACTS + is_impact, RECENT_IMPACTS: recent, WAS_IMPACT: is_impact}
        return speeds | counts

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


def _drift(point: ContactPoint, kind: str) -> Node:
    """Give the placeholder for how far the "rate" or the "slip" of a `point` has drifted."""
    return variable(f"#drift of the {kind} {point.name}")
