"""The events of contacts that the compiled loops solve, as a `Flow` takes them."""

from collections.abc import Mapping

from pendula.algebra.graph import ZERO, Node, node, where
from pendula.dynamics.events.contacts import Smooth
from pendula.dynamics.friction.forces import ContactForces
from pendula.dynamics.friction.guards import Gap, Guards, nearest_gaps
from pendula.dynamics.friction.points import ContactPoint, unit
from pendula.dynamics.friction.resets import Resets
from pendula.dynamics.friction.timing import (
    SHARED_MEMORY,
)
from pendula.dynamics.kinematics import Kinematics
from pendula.model.contact_modes import SLIDING


class SolvedContacts:
    """The contacts' memory, guards and resets.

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
        gaps = nearest_gaps(forces.points, kinematics)
        self.start = dict.fromkeys(SHARED_MEMORY, ZERO)
        for point in forces.points:
            self.start |= _start_of(point, gaps)

        smoothed = _smoothed(forces, smooth)
        guards = Guards(forces, gaps, smoothed)
        self.guards = guards.all
        self.has_leapt = guards.has_leapt
        resets = Resets(forces, gaps, smoothed, kinematics.v)
        self.resets = resets.all
        self.drifts = resets.drifts


def _start_of(point: ContactPoint, gaps: Mapping[str, Gap]) -> dict[Node, Node]:
    """Give the memory of a `point` at the start: it slides, if its entry in `gaps` rests."""
    memory = point.features | dict.fromkeys(point.last_force, ZERO)
    memory[point.mode] = node(SLIDING)
    slip = point.slip
    if point.contact:
        gap = gaps[point.name]
        is_resting = gap.is_touching & ~(abs(gap.rate) > gap.rate_rounding)
        memory[point.mode] = where(is_resting, SLIDING, 0)
        slip = point.contact.slip[: len(slip)]
    return memory | dict(zip(point.last_direction, unit(slip), strict=True))


def _smoothed(forces: ContactForces, smooth: Smooth) -> Mapping[Node, Node]:
    """Give, by formula, all that the events read of some `forces`, as `smooth` rewrites it."""
    formulas = [*forces.free_accelerations, *forces.tolerances]
    formulas += map(forces.summary.number, ("strain", "mismatch"))
    for point, force, bias in zip(forces.points, forces.forces, forces.biases, strict=True):
        formulas += [point.friction.static, point.friction.kinetic, *force, *bias]
    return smooth({formula: formula for formula in formulas})
