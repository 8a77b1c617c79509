"""Why a run stops, in words."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import ZERO, Node, stacked, substituted
from pendula.algebra.magnitude import typical
from pendula.dynamics.events.triggers import MAX_QUICK_FIRINGS
from pendula.dynamics.rubbing.unheld import LAST_MOMENT, UNHELD
from pendula.errors import Message, PendulaError, listed
from pendula.integrators.methods import ADAPTIVE
from pendula.integrators.state import (
    BLOWN_UP,
    ENDLESS,
    ENERGY_LOST,
    NOT_FINITE,
    STALLED,
    UNSOLVED,
)
from pendula.integrators.stepper import Stepper

FAILING_INERTIA = 50  # times a coordinate's inertia at the start
SINGULAR_INDEPENDENCE = 0.01  # of the constraints' independence at the start
RUNAWAY_SIZE = 5  # times a coordinate's typical size

_REASONS = {
    NOT_FINITE: "the state stopped being finite, or left the domain of a formula",
    STALLED: (
        "the steps shrank to nothing, as at a singularity, a domain's edge, "
        "jumps that come ever faster, or extreme stiffness"
    ),
    BLOWN_UP: (
        "the motion blew up: it became thousands of times as fast as it began, "
        "as in a loop that is unstable"
    ),
    UNSOLVED: "the equations of an implicit step could not be solved",
    ENERGY_LOST: (
        "the energy changed at a stroke, with no force to explain it. The coordinates may fail "
        "there, or a potential, a mass, a gap or a position may jump, which needs a smooth step "
        "such as tanh"
    ),
}


class Diverged(PendulaError):
    """The run cannot go past `time`.

    Attributes:
        time: When it stopped, in seconds.
        trajectory: The rows up to then, when `Lab.run` raises it.
    """

    trajectory: Mapping[str, NDArray[np.float64]]

    def __init__(self, time: float, reason: str) -> None:
        full_stop = "" if reason.endswith(".") else "."
        super().__init__(Message(f"The run stopped at t = {time:.6g} s: ", reason, full_stop))
        self.time = time
        self._reason = reason

    def __reduce__(self) -> tuple[object, ...]:
        # So that it can come back from a worker process: the default would pass only the message.
        return type(self), (self.time, self._reason), self.__dict__


class ControllerFailed(Diverged):
    """The user's Python gave no answer."""


def diverged(stepper: Stepper, fault: int, advice: str = "") -> Diverged:
    """Make the error for a stepper that has stopped, with the most specific reason that fits.

    Args:
        stepper: In the state at which it stopped.
        fault: The outcome that its `advance` gave.
        advice: For a fixed step only, words to append to a general reason, beginning with ". ".
    """
    time = stepper["t"]
    if fault == ENDLESS:
        return Diverged(time, _endless_reason(stepper))
    spoiler = _spoiling_event(stepper)
    if spoiler:
        return Diverged(time, f"{spoiler} makes a mass negative, or leaves the domain of a formula")
    for limit in stepper.kernel.flow.coefficient_limits:
        now, _ = _now_and_at_start(stepper, [limit.is_passed])
        if now[0]:
            return Diverged(time, limit.reason)
    if _would_stick(stepper):
        return Diverged(time, UNHELD)
    coordinate = _failed_coordinate(stepper)
    if coordinate:
        return Diverged(
            time,
            f"the coordinate {coordinate} fails at {stepper[coordinate]:.6g}, where it cannot "
            "describe the motion any further and the energy would be lost. "
            "Use another, such as an angle",
        )
    if _are_constraints_singular(stepper):
        reason = "the constraints come to a singular position, where they lock or become redundant"
        if advice:  # their forces may be infinite there, which no fixed step can follow
            reason += f". Use {ADAPTIVE}, which can pass one that does not lock"
        return Diverged(time, reason)
    return Diverged(time, _REASONS[fault] + advice)


def _endless_reason(stepper: Stepper) -> str:
    """Name the events that are firing without end, and say what to write instead."""
    triggers = stepper.kernel.flow.triggers
    assert triggers
    titles = [
        event.trigger.title
        for event in triggers.events
        if stepper[event.firings.name] > MAX_QUICK_FIRINGS / 2
    ]
    if len(titles) > 1:
        return (
            f"{listed(titles)} fire without end, as they bring each other on. "
            "Leave a gap between their conditions, or write the switch in a formula, with if()"
        )
    return (
        f"{titles[0]} fires without end. What bounces needs a contact, on which it can come to "
        "rest. If the event is to happen only once, give it once = true"
    )


def _spoiling_event(stepper: Stepper) -> str:
    """Name an event that has just set something to what is not a finite number, or give ""."""
    triggers = stepper.kernel.flow.triggers
    for event in triggers.events if triggers else ():
        is_finite = np.isfinite([stepper[target.name] for target in event.trigger.values]).all()
        if stepper[event.fired_at.name] == stepper["t"] and not is_finite:
            return event.trigger.title
    return ""


def _would_stick(stepper: Stepper) -> bool:
    """Say whether a body is at or near a rest where its friction cannot hold it as it should."""
    equations = stepper.kernel.equations
    condition = equations.would_stick(reach=2)
    if condition is ZERO:
        return False
    # Exactly at rest the friction has no direction, so look a moment later too.
    later = {x: x + 0.1 * LAST_MOMENT * rate for x, rate in equations.rhs.items()}
    now, _ = _now_and_at_start(stepper, [condition | substituted(condition, later)])
    return bool(now[0])


def _failed_coordinate(stepper: Stepper) -> str:
    """Name a coordinate whose inertia has grown without bound, or give "".

    Such a one can move its bodies no further, as x at the rim of a bowl z(x).
    """
    equations = stepper.kernel.equations
    # A system with a chart is not integrated in the coordinates that the user knows.
    if equations.system.chart:
        return ""
    for coordinate in equations.q:  # one that has run away explains a large inertia by itself
        typical_size = stepper.values[typical(coordinate.name).name]
        if abs(stepper[coordinate.name]) > RUNAWAY_SIZE * typical_size:
            return ""
    now, at_start = _now_and_at_start(stepper, equations.inertias)
    for coordinate, inertia, first_inertia in zip(equations.freedoms, now, at_start, strict=False):
        if abs(inertia) > FAILING_INERTIA * abs(first_inertia):
            return coordinate.name
    return ""


def _are_constraints_singular(stepper: Stepper) -> bool:
    """Say whether the constraints' gradients are far nearer to dependent than at the start."""
    now, at_start = _now_and_at_start(stepper, [stepper.kernel.equations.independence])
    return bool(now[0] < SINGULAR_INDEPENDENCE * at_start[0])


def _now_and_at_start(
    stepper: Stepper, formulas: Iterable[Node]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Evaluate formulas at the stepper's state, and at the start values among its parameters."""
    state = stepper.named_state()
    # `values` holds the start under the variables' own names, so the order of merging decides.
    now = stacked(formulas, {**stepper.values, **state})
    at_start = stacked(formulas, {**state, **stepper.values})
    return now, at_start
