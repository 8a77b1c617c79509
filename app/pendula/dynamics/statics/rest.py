"""The rest that a system is linearised about, with what a drive does to that."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pendula.dynamics.drive import drive_period, is_driven, moving_limits
from pendula.dynamics.statics.equilibrium import at_rest, equilibrium, is_touched
from pendula.errors import InputError, quoted
from pendula.model.system import System

AVERAGED = "The drive is averaged over one period, which leaves out any parametric effect."


def nearest_rest(
    system: System, parameters: Mapping[str, float]
) -> tuple[dict[str, Any], list[str]]:
    """A point as from `equilibrium`, and notices."""
    point, notices = averaged_rest(system, parameters)
    point = equilibrium(system, parameters, point)
    _refuse_moving(
        [
            name
            for name in moving_limits(system, parameters)
            if is_touched(system, parameters, point, name)
        ]
    )
    return point, notices


def averaged_rest(
    system: System, parameters: Mapping[str, float]
) -> tuple[dict[str, Any], list[str]]:
    """A point as from `at_rest`, with the times over which a drive is averaged, and notices."""
    point: dict[str, Any] = at_rest(system, parameters)
    moving, notices = moving_limits(system, parameters), []
    _refuse_moving([name for name in moving if name in system.constraints])
    if period := drive_period(system, parameters):
        point["t"] = period * np.arange(48) / 48
        notices.append(AVERAGED)
    elif is_driven(system):
        notices.append("The system depends on time. This is as it stands at t = 0.")
    return point, notices


def _refuse_moving(names: list[str]) -> None:
    if names:
        raise InputError(
            f"There is no rest to linearise about, since {quoted(names[0])} moves with time. "
            "If the start is a steady motion, use the option steady."
        )
