"""Explicit time: whether a system is driven, and with what period.

The period is read from the formulas. If time enters only through sin(ωt + φ), cos and mod, and the
frequencies are in ratios of small whole numbers, it is the least common multiple of their periods.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from pendula.algebra.calculus import gradient
from pendula.algebra.formula_lists import substituted_list
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    dependents,
    evaluate,
    split_sign,
    stacked,
    variable,
    walk,
)
from pendula.algebra.translate import translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.points import names_in
from pendula.dynamics.probe import probe_of
from pendula.dynamics.scales import scales_of
from pendula.model.events import formulas_of
from pendula.model.followers import Followers
from pendula.model.system import System

# In the system's own time. They are irregular, so that no drive is likely to repeat at all of them.
TRIAL_TIMES = np.array([0, 0.37, 4.1, 110])
TRIAL_OFFSET = 0.01  # of each variable's unit. At the start itself, a term in time may vanish.
MAX_DENOMINATOR = 12  # of the ratio of two frequencies
RATIO_TOLERANCE = 1e-9
TRIAL_FACTOR = 1.001  # by which a value is changed, to see how the period follows


def is_driven(system: System) -> bool:
    """Say whether time appears in the equations, constraints, contacts or events of a `system`."""
    return TIME in walk(_drivable_formulas(system))


def _drivable_formulas(system: System) -> list[Node]:
    """List all that time could act through: the equations, constraints, contacts and events."""
    restraints = list(map(translate, system.constraints.values()))
    for contact in system.contacts.values():
        restraints.append(translate(contact.gap))
        if contact.friction:  # a surface may be shaken along itself
            restraints += [*contact.slip, *contact.friction]
    return [*derive(system).free_rhs.values(), *restraints, *formulas_of(system.triggers)]


def acting_formulas(system: System, parameters: Mapping[str, float]) -> list[Node]:
    """List all that time could act through, with what controllers and noise set.

    Args:
        system: The system.
        parameters: Its values. A term that a parameter of 0 turns off is left out.
    """
    equations = derive(system)
    updates = [translate(new) for clock in system.sampled for new in clock.update.values()]
    state_names = set(names_in([*equations.variables, *equations.memory]))
    # `parameters` also holds the start. A variable that starts at 0 does not stay there.
    zeros = {
        variable(name): ZERO
        for name, value in parameters.items()
        if value == 0 and name not in state_names
    }
    return substituted_list([*_drivable_formulas(system), *updates], zeros)


def moving_constraints(system: System, parameters: Mapping[str, float]) -> list[str]:
    """Name the constraints and contacts that change with time, as tried near the start.

    Args:
        system: The system.
        parameters: Its values, with the start.
    """
    gaps = {name: contact.gap for name, contact in system.contacts.items()}
    formulas = list({**system.constraints, **gaps}.items())
    for name, contact in system.contacts.items():
        if contact.friction:
            formulas += [(name, part) for part in contact.slip]
    scales = scales_of(system, parameters)
    point = probe_of(system).start_point(parameters)
    # At the start itself a term in time may vanish, so move a little off it.
    point |= {name: point[name] + TRIAL_OFFSET * unit for name, unit in scales.units.items()}
    point["t"] = scales.time * TRIAL_TIMES
    values = stacked([translate(formula) for _, formula in formulas], point, TRIAL_TIMES.shape)
    pairs = zip(formulas, np.ptp(values, axis=0), strict=True)
    return list(dict.fromkeys(name for (name, _), spread in pairs if spread > 0))


def drive_period(
    system: System, parameters: Mapping[str, float], drivers: Sequence[Node] = ()
) -> float | None:
    """Find the period with which a system is driven.

    Args:
        system: The system.
        parameters: Its values.
        drivers: The formulas to look in, if not its right-hand side, constraints and gaps.

    Returns:
        The common period of the sines, cosines and `mod` through which time enters, in seconds.
        None if they have none, or if time enters in any other way or not at all.
    """
    equations = derive(system)
    formulas = drivers or _drivable_formulas(system)
    waves = _wave_frequencies(formulas, [TIME, *equations.variables, *equations.memory])
    # The walk does not enter the waves, so it finds any time that is outside them.
    if TIME in walk(formulas, stop=waves):
        return None
    signed = evaluate(waves.values(), parameters)
    frequencies = [abs(float(frequency)) for frequency in signed if frequency != 0]
    if not frequencies or not all(map(math.isfinite, frequencies)):
        return None
    return _common_period(frequencies)


def _wave_frequencies(formulas: Sequence[Node], state: Sequence[Node]) -> dict[Node, Node]:
    """Give the angular frequency of each sine, cosine or mod of time in the `formulas`, by node.

    A wave is left out if its frequency depends on any of `state`: the time, and all that changes.
    """
    with_time = dependents(formulas, [TIME])
    frequencies = {}
    for part in walk(formulas):
        if part not in with_time:
            continue
        phase = _phase(part)
        if phase is None:
            continue
        (frequency,) = gradient(phase, [TIME])
        if set(walk([frequency])).isdisjoint(state):
            frequencies[part] = frequency
    return frequencies


def _phase(wave: Node) -> Node | None:
    """Give the phase in radians, if this node is a sine, a cosine or a mod(a, b)."""
    if wave.op in ("sin", "cos"):
        return wave.args[0]
    if wave.op != "add":
        return None
    # On the graph, mod(a, b) is a - b · floor(a / b), perhaps with its sign taken out.
    for floor in walk([wave]):
        if floor.op != "floor":
            continue
        ratio = floor.args[0]
        a, b = ratio.args if ratio.op == "div" else (ratio, ONE)
        _, remainder = split_sign(a - b * floor)
        if remainder is wave:
            return math.tau * ratio
    return None


def _common_period(frequencies: Sequence[float]) -> float | None:
    """Give the common period of some angular frequencies, if their ratios are simple fractions."""
    slowest = min(frequencies)
    denominators = []
    for frequency in frequencies:
        ratio = Fraction(frequency / slowest).limit_denominator(MAX_DENOMINATOR)
        if abs(ratio * slowest - frequency) > RATIO_TOLERANCE * frequency:
            return None
        denominators.append(ratio.denominator)
    return math.tau / slowest * math.lcm(*denominators)


def period_power(
    system: System, parameters: Mapping[str, float], name: str, followers: Followers
) -> float:
    """Find the power of one value with which the drive's period changes: -1 for its frequency.

    Args:
        system: The system.
        parameters: Its values.
        name: The value to change.
        followers: The formulas by which others change with it.

    Returns:
        d log(period) / d log(value), or NaN if there is no period before or after a small change.
    """
    period = drive_period(system, parameters)
    if not period:
        return math.nan
    changes = followers.carried(parameters, {name: TRIAL_FACTOR * parameters.get(name, 0)})
    changed_period = drive_period(system, {**parameters, **changes})
    if not changed_period:
        return math.nan
    return math.log(changed_period / period, TRIAL_FACTOR)
