"""Which values can be fitted, and the limits that keep them physical."""

import math
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, stacked, variable, walk
from pendula.algebra.translate import translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import period_power
from pendula.dynamics.points import with_zero_defaults
from pendula.dynamics.probe import probe_of
from pendula.errors import InputError, quoted
from pendula.experiment.experiment import Experiment
from pendula.model.values import Number

PROBES = 48


class Limits(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    is_positive: bool = False  # so that it cannot reach 0 either


def limits_of(experiment: Experiment, name: str) -> Limits:
    """Raises InputError for a value that the motion does not follow smoothly."""
    declared, value, system = experiment.declared[name], experiment.values[name], experiment.system
    timing = [translate(each) for clock in system.sampled for each in (clock.period, clock.phase)]
    if (
        not isinstance(declared, Number)
        or declared.whole
        or value is None
        or variable(name) in walk(timing)
    ):
        raise InputError(
            f"{quoted(name)} cannot be fitted, since the motion does not change smoothly with it."
        )
    if variable(name) in [translate(each.restitution) for each in system.contacts.values()]:
        return Limits(0, 1)
    if value > 0 and abs(period_power(system, experiment.parameters, name)) > 0:
        return Limits(
            max(0, declared.least, declared.above), declared.most, True
        )  # or it might change sign
    low = max(declared.least, declared.above)
    if low == -math.inf and value > 0 and variable(name) is translate(system.gravity):
        return Limits(0, declared.most, True)  # or it might hang upside down, in a mirror image
    if low == -math.inf and experiment.scene.spec and value >= 0 and _is_physical(experiment, name):
        low = 0.0
    return Limits(low, declared.most, declared.above == 0)


def _is_physical(experiment: Experiment, name: str) -> bool:
    """A typed system declares no limits. So this asks whether the value is a size, adds inertia, or takes energy."""
    equations, spec, symbol = derive(experiment.system), experiment.scene.spec, variable(name)
    assert spec
    if any(symbol in piece.shape.size for piece in (*spec.pieces, *spec.scenery) if piece.shape):
        return True
    scales, random = experiment.scales, np.random.default_rng(0)
    point = probe_of(experiment.system).started(experiment.parameters) | dict(scales.typical)
    probes = {
        each: point[each] + scales.reach(each) * random.normal(size=PROBES) for each in scales.sizes
    }
    probes["t"] = scales.time * random.uniform(0, 20, PROBES)

    def signs(formula: Node) -> set[float]:
        slopes = stacked(gradient(formula, [symbol]), with_zero_defaults(point | probes), (PROBES,))
        slopes = slopes[np.isfinite(slopes)]
        return set(np.sign(slopes[np.abs(slopes) > 1e-9 * np.abs(slopes).max(initial=0)]).tolist())

    if experiment.values[name] > 0 and any(
        gradient(each, [symbol])[0] is not ZERO for each in equations.inertias
    ):
        return True
    return signs(equations.kinetic) == {1} or signs(equations.power) == {-1}
