"""Explicit time: whether a system is driven, and with what period."""

import math
from collections.abc import Mapping
from fractions import Fraction

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import dependents, evaluate, walk
from pendula.mechanics.derivation import derive
from pendula.mechanics.equations import TIME
from pendula.mechanics.system import System


def is_driven(system: System) -> bool:
    return TIME in walk(derive(system).free_slopes.values())


def drive_period(system: System, parameters: Mapping[str, float]) -> float | None:
    """The common period of the sines and cosines through which time enters, if that is the only way it does."""
    equations = derive(system)
    outputs, varying = [*equations.free_slopes.values()], [TIME, *equations.variables, *equations.memory]
    timed = dependents(outputs, [TIME])
    waves = [each for each in walk(outputs) if each.op in ("sin", "cos") and each in timed]
    slopes = {wave: gradient(wave.args[0], [TIME])[0] for wave in waves}
    steady = {wave: slope for wave, slope in slopes.items() if set(walk([slope])).isdisjoint(varying)}
    rates = [abs(float(rate)) for rate in evaluate(steady.values(), parameters) if rate]
    if TIME in walk(outputs, stop=steady) or not rates or not all(map(math.isfinite, rates)):
        return None
    slowest = min(rates)
    ratios = [Fraction(rate / slowest).limit_denominator(12) for rate in rates]
    if any(abs(ratio * slowest - rate) > 1e-9 * rate for ratio, rate in zip(ratios, rates, strict=True)):
        return None
    return math.tau / slowest * math.lcm(*(ratio.denominator for ratio in ratios))
