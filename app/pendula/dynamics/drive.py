"""Explicit time: whether a system is driven, and with what period."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    dependents,
    evaluate,
    split_sign,
    stacked,
    substitute,
    variable,
    walk,
)
from pendula.algebra.translate import translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import TIME
from pendula.dynamics.probe import survey_of
from pendula.dynamics.scales import scales_of
from pendula.model.system import System


def is_driven(system: System) -> bool:
    return TIME in walk(_drivers(system))


def moving_limits(system: System, parameters: Mapping[str, float]) -> list[str]:
    """The constraints and contacts whose formulas change with time, as tried at a state near the start."""
    limits = {
        **system.constraints,
        **{name: contact.gap for name, contact in system.contacts.items()},
    }
    scales, point = scales_of(system, parameters), survey_of(system).started(parameters)
    point |= {name: point[name] + 0.01 * unit for name, unit in scales.units.items()}
    times = scales.time * np.array([0, 0.37, 4.1, 110])
    values = stacked(map(translate, limits.values()), point | {"t": times}, times.shape)
    return [name for name, spread in zip(limits, np.ptp(values, axis=0), strict=True) if spread > 0]


def _drivers(system: System) -> list[Node]:
    """All that time could act through."""
    limits = [*system.constraints.values(), *(contact.gap for contact in system.contacts.values())]
    return [*derive(system).free_slopes.values(), *map(translate, limits)]


def acting_drivers(system: System, parameters: Mapping[str, float]) -> list[Node]:
    """Those, and what controllers and noise set, without the terms that a parameter of 0 turns off."""
    updates = [translate(new) for clock in system.sampled for new in clock.update.values()]
    state = {each.name for each in (*derive(system).variables, *derive(system).memory)}
    zeros = {
        variable(name): ZERO
        for name, value in parameters.items()
        if not value and name not in state
    }
    return list(substitute(dict(enumerate([*_drivers(system), *updates])), zeros).values())


def _phase(wave: Node) -> Node | None:
    """In radians, if this is a sine, a cosine, or the graph's form of mod(a, b)."""
    if wave.op in ("sin", "cos"):
        return wave.args[0]
    for floor in walk([wave]) if wave.op == "add" else ():
        if floor.op == "floor":
            ratio = floor.args[0]
            a, b = ratio.args if ratio.op == "div" else (ratio, ONE)
            if split_sign(a - b * floor)[1] is wave:
                return math.tau * ratio
    return None


def drive_period(
    system: System, parameters: Mapping[str, float], drivers: Sequence[Node] = ()
) -> float | None:
    """The common period of the sines, cosines and `mod` through which time enters, if that is the only way it does."""
    equations = derive(system)
    outputs, varying = drivers or _drivers(system), [TIME, *equations.variables, *equations.memory]
    timed = dependents(outputs, [TIME])
    slopes = {
        each: gradient(phase, [TIME])[0]
        for each in walk(outputs)
        if each in timed and (phase := _phase(each))
    }
    steady = {
        wave: slope for wave, slope in slopes.items() if set(walk([slope])).isdisjoint(varying)
    }
    rates = [abs(float(rate)) for rate in evaluate(steady.values(), parameters) if rate]
    if TIME in walk(outputs, stop=steady) or not rates or not all(map(math.isfinite, rates)):
        return None
    slowest = min(rates)
    ratios = [Fraction(rate / slowest).limit_denominator(12) for rate in rates]
    if any(
        abs(ratio * slowest - rate) > 1e-9 * rate for ratio, rate in zip(ratios, rates, strict=True)
    ):
        return None
    return math.tau / slowest * math.lcm(*(ratio.denominator for ratio in ratios))


def period_power(system: System, parameters: Mapping[str, float], name: str) -> float:
    """The power of a value with which the drive's period changes. NaN if there is none, before or after a change."""
    period = drive_period(system, parameters)
    other = period and drive_period(system, {**parameters, name: 1.001 * parameters.get(name, 0)})
    return math.log(other / period, 1.001) if period and other else math.nan
