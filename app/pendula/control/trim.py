"""Trimming: finding the state that a regulator holds, and the steady inputs that keep it there.

It solves f(q, u) = 0, where f is the net force at rest. The inputs u are first left at their own
values. If that misses the target or lies against an end stop, they become unknowns too. There are
then more unknowns than equations, and Newton's method takes the smallest step. So each unknown is
given a mobility, which scales how readily it moves.
"""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from pendula.dynamics.constraints.assembly import assembled_start
from pendula.dynamics.derivation import derive
from pendula.dynamics.statics.equilibrium import Statics, units_of
from pendula.dynamics.statics.freedom import Freedom
from pendula.dynamics.statics.rest import averaged_rest, nearest_rest
from pendula.errors import InputError
from pendula.model.system import System

_HELD_MOBILITY = 1e-4  # a coordinate of the target moves only if nothing else can
_INPUT_MOBILITY = 100.0
# These are fractions of a large change.
_MAX_STEP = 0.25  # of a coordinate, in one iteration
_TARGET_TOLERANCE = 1e-7
_NEGLIGIBLE = 1e-11  # a result below this is 0


class Trim(NamedTuple):
    """An equilibrium.

    Attributes:
        point: The state and the values, as from `nearest_rest`, with the inputs' steady values.
        notices: Notices about it.
    """

    point: dict[str, Any]
    notices: list[str]


class _Shortfall(NamedTuple):
    """How far an equilibrium is from what was asked. Less is better, and the first counts first.

    Attributes:
        stops: How many contacts it lies against.
        error: Its largest difference from the target, in units of _TARGET_TOLERANCE.
    """

    stops: int
    error: int


def trim(system: System, values: Mapping[str, float], target: Mapping[str, float]) -> Trim:
    """Find the equilibrium nearest a target. The inputs keep their values unless others do better.

    Args:
        system: The plant.
        values: Its values. Their start stands in for any coordinate that the target leaves out.
        target: The coordinates to hold.

    Raises:
        InputError: If no equilibrium is found, whatever the inputs.
    """
    wanted = {**values, **target}
    if system.is_constrained:
        wanted |= assembled_start(system, wanted | {"t": 0.0}).values

    # First try the inputs as they are. `start` is where the search with free inputs begins.
    candidates: list[tuple[_Shortfall, Trim]] = []
    try:
        rest = Trim(*nearest_rest(system, wanted))
    except InputError:
        start = Trim(*averaged_rest(system, wanted))
    else:
        shortfall = _shortfall(system, wanted, rest, target)
        if shortfall == _Shortfall(stops=0, error=0):
            return rest
        candidates.append((shortfall, rest))
        # What the target leaves open stays as it is at that rest, unless that is against a stop.
        start = Trim(*averaged_rest(system, wanted)) if shortfall.stops else rest

    point = _rest_at_target(system, wanted, start.point, target)
    if point is not None:
        held = Trim(point, start.notices)
        candidates.append((_shortfall(system, wanted, held, target), held))
    if not candidates:
        raise InputError(
            "LQR finds no equilibrium to hold, whatever the inputs. Start nearer one.",
            key="controller",
        )
    _, best = min(candidates, key=lambda candidate: candidate[0])
    return best


def _shortfall(
    system: System, values: Mapping[str, float], found: Trim, target: Mapping[str, float]
) -> _Shortfall:
    """Count the contacts that the equilibrium `found` rests on, and how far it misses `target`.

    Each coordinate's miss is a fraction of a large change in it, such as a radian. The largest is
    rounded to whole tolerances, so that a negligible one is 0.
    """
    freedom = Freedom(system, values, found.point)
    sizes = dict(zip(freedom.variables, freedom.sizes, strict=True))
    errors = [abs(found.point[name] - wanted) / sizes[name] for name, wanted in target.items()]
    return _Shortfall(len(freedom.resting), round(max(errors, default=0) / _TARGET_TOLERANCE))


def _rest_at_target(
    system: System, values: Mapping[str, float], start: dict[str, Any], target: Mapping[str, float]
) -> dict[str, Any] | None:
    """Move `start` to the target, and solve for rest with the inputs free. None if that fails.

    Args:
        system: The plant.
        values: Its values, from which the scales are found.
        start: The state and the values to search from, by name.
        target: The coordinates to hold.
    """
    first = _solve_with_free_inputs(system, values, start | dict(target), held=target)
    if first is None or not target:
        return first
    # A held coordinate gives way a little as the others move, and far less once they are near.
    second = _solve_with_free_inputs(system, values, first | dict(target), held=target)
    return first if second is None else second


@np.errstate(all="ignore")
def _solve_with_free_inputs(
    system: System, values: Mapping[str, float], point: dict[str, Any], held: Collection[str]
) -> dict[str, Any] | None:
    """Find a rest near `point`, with the inputs as unknowns too. None if none is found.

    There are more unknowns than equations, so each has a mobility that says how readily it moves:
    the inputs most, and the `held` coordinates least. `point` and the result hold the state and the
    values by name. `values` only set the scales.
    """
    coordinates = [q.name for q in derive(system).rest_variables]
    unknowns = [*coordinates, *system.inputs]
    start = np.array([point[name] for name in unknowns])
    is_input = np.isin(unknowns, system.inputs)
    mobilities = np.ones(len(unknowns))
    mobilities[is_input] = _INPUT_MOBILITY
    mobilities[np.isin(unknowns, list(held))] = _HELD_MOBILITY

    # The solver measures its steps in its units, so a larger unit makes an unknown more mobile.
    statics = Statics(system, point, units_of(system, values, coordinates), system.inputs)
    sizes = statics.units
    units = sizes * mobilities
    statics.units = units

    # Try larger and smaller inputs too: at zero, a magnet's current has no first-order effect.
    guesses = start + np.outer([0, 1, -1], is_input * sizes)
    max_steps = np.where(is_input, np.inf, _MAX_STEP / mobilities)
    preferred = np.where(is_input, np.nan, start / units)  # NaN is no preference
    solutions = statics.solve(guesses / units, max_steps, preferred) * units
    if len(solutions) == 0:
        return None
    solution = np.where(abs(solutions[0]) < _NEGLIGIBLE * sizes, 0, solutions[0])
    return point | dict(zip(unknowns, solution.tolist(), strict=True))
