"""The state that a regulator holds, with the steady inputs that keep it there."""

from collections.abc import Collection, Mapping
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from pendula.dynamics.constraints.assembly import assembled_start
from pendula.dynamics.derivation import derive
from pendula.dynamics.statics.equilibrium import Statics, units_of
from pendula.dynamics.statics.freedom import Freedom
from pendula.dynamics.statics.rest import averaged_rest, nearest_rest
from pendula.errors import InputError
from pendula.model.system import System

HELD = (
    1e-4  # as a stride, for a coordinate that is to stay where it is if any other can move instead
)
MET = 1e-7  # of a large change


class Trim(NamedTuple):
    point: dict[str, Any]  # as from `nearest_rest`, with the inputs' steady values
    doubts: list[str]


def trim(system: System, values: Mapping[str, float], target: Mapping[str, float]) -> Trim:
    """The rest nearest the target, or else the start. The inputs keep their values unless others do better."""
    near = {**values, **target}
    if system.is_tied:
        near |= assembled_start(system, near | {"t": 0.0}).values

    def faults(found: Trim) -> tuple[int, float]:
        """Lying against an end stop is worse than missing the target."""
        freedom = Freedom(system, near, found.point)
        sizes = dict(zip(freedom.variables, freedom.sizes, strict=True))
        miss = max(
            (abs(found.point[name] - wanted) / sizes[name] for name, wanted in target.items()),
            default=0,
        )
        return len(freedom.resting), round(miss / MET)

    found: list[tuple[tuple[int, float], Trim]] = []
    try:
        rest = Trim(*nearest_rest(system, near))
    except InputError:
        start = Trim(*averaged_rest(system, near))
    else:
        stops, miss = faults(rest)
        if not (stops or miss):
            return rest
        found.append(((stops, miss), rest))
        # What the target leaves open stays as it is at rest, unless that is against a stop.
        start = Trim(*averaged_rest(system, near)) if stops else rest
    for point in _trimmed(system, near, start.point | dict(target), target):
        # A held coordinate gives way a little as the others move, and far less once they are near.
        nearer = _trimmed(system, near, point | dict(target), target) if target else []
        held = Trim(nearer[0] if nearer else point, start.doubts)
        found.append((faults(held), held))
    if not found:
        raise InputError(
            "LQR finds no equilibrium to hold, whatever the inputs. Start nearer one.",
            key="controller",
        )
    return min(found, key=itemgetter(0))[1]


@np.errstate(all="ignore")
def _trimmed(
    system: System, parameters: Mapping[str, float], point: dict[str, Any], held: Collection[str]
) -> list[dict[str, Any]]:
    """The rest nearest a point with the inputs free, if there is one."""
    places = [each.name for each in derive(system).resting]
    units, names = units_of(system, parameters, places), [*places, *system.inputs]
    start, is_input = np.array([point[name] for name in names]), np.isin(names, system.inputs)
    statics = Statics(system, point, units, system.inputs)
    strides = np.where(np.isin(names, [*held]), HELD, np.where(is_input, 1 / HELD**0.5, 1))
    statics.units = (sizes := statics.units) * strides
    guesses = start + np.outer(
        [0, 1, -1], is_input * sizes
    )  # at zero, a magnet's current has no slope
    home = np.where(is_input, np.nan, start / statics.units)
    rests = (
        statics.solved(guesses / statics.units, np.where(is_input, np.inf, 0.25 / strides), home)
        * statics.units
    )
    return [
        point | dict(zip(names, np.where(abs(x) < 1e-11 * sizes, 0, x).tolist(), strict=True))
        for x in rests[:1]
    ]
