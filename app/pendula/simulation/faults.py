"""Why a run stops, in words."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import stacked
from pendula.algebra.magnitude import typical
from pendula.errors import PendulaError
from pendula.integrators.drivers import BLOWN_UP, ENERGY_LOST, NOT_FINITE, STALLED, UNSOLVED
from pendula.integrators.methods import ADAPTIVE
from pendula.integrators.stepper import Stepper

FAILING = 50  # times a coordinate's inertia at the start
SINGULAR = 0.01  # of the constraints' independence at the start

_REASONS = {
    NOT_FINITE: "the state stopped being finite, or left the domain of a formula",
    STALLED: "the steps shrank to nothing, as at a singularity, a domain's edge, or jumps that come ever faster",
    BLOWN_UP: "the motion blew up: it became thousands of times as fast as it began, as in a loop that is unstable",
    UNSOLVED: "the equations of an implicit step could not be solved",
    ENERGY_LOST: "the energy changed at a stroke, with no force to explain it. The coordinates may fail there, "
    "or a potential, a mass, a gap or a position may jump, which needs a smooth step such as tanh",
}


class Diverged(PendulaError):
    """The run cannot go past `time`."""

    trajectory: Mapping[str, NDArray[np.float64]]  # the rows up to then, when `Lab.run` raises it

    def __init__(self, time: float, reason: str) -> None:
        super().__init__(f"The run stopped at t = {time:.6g} s: {reason.removesuffix('.')}.")
        self.time, self._reason = time, reason

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.time, self._reason), self.__dict__


class ControllerFailed(Diverged):
    """The user's Python gave no answer."""


def diverged(stepper: Stepper, fault: int, advice: str = "") -> Diverged:
    return Diverged(
        stepper["t"],
        _failed_coordinate(stepper) or _singular(stepper, advice) or _REASONS[fault] + advice,
    )


def _singular(stepper: Stepper, advice: str) -> str:
    """Their forces may be endless there, which no step of a fixed length can follow."""
    now, at_first = (
        stacked(
            [stepper.kernel.equations.independence], {**stepper.named(), **stepper.values, **state}
        )[0]
        for state in (stepper.named(), {})
    )
    if not now < SINGULAR * at_first:
        return ""
    reason = "the constraints come to a singular position, where they lock or become redundant"
    return reason + f". Use {ADAPTIVE}, which can pass one that does not lock" * bool(advice)


def _failed_coordinate(stepper: Stepper) -> str:
    """One whose inertia has become endless can move its bodies no further, as x at the rim of a bowl z(x)."""
    equations = stepper.kernel.equations
    if equations.system.chart or any(
        abs(stepper[q.name]) > 5 * stepper.values[typical(q.name).name] for q in equations.q
    ):
        return ""
    now, at_first = (
        stacked(equations.inertias, {**stepper.named(), **stepper.values, **state})
        for state in (stepper.named(), {})
    )
    for q, inertia, usual in zip(equations.freedoms, now, at_first, strict=False):
        if abs(inertia) > FAILING * abs(usual):
            return (
                f"the coordinate {q.name} fails at {stepper[q.name]:.6g}, where it cannot describe the motion any "
                "further and the energy would be lost. Use another, such as an angle"
            )
    return ""
