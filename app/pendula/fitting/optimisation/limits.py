"""Which values can be fitted, and the limits that keep them physical."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pendula.algebra.calculus import gradient
from pendula.algebra.formula_lists import substituted_list
from pendula.algebra.graph import ZERO, Node, stacked, variable
from pendula.algebra.translate import translate
from pendula.dynamics.derivation import derive
from pendula.dynamics.drive import period_power
from pendula.dynamics.points import with_zero_defaults
from pendula.dynamics.probe import probe_of
from pendula.errors import InputError, quoted
from pendula.experiment.experiment import Experiment
from pendula.fitting.optimisation.coefficients import coefficient_range
from pendula.model.formulas import names_of
from pendula.model.values import Number
from pendula.simulation.run import clock_timing

PROBES = 48  # random states at which a value's effect is looked at


class ValueLimits(NamedTuple):
    """The range within which a value is fitted.

    Attributes:
        low: The lowest value.
        high: The highest value.
        is_positive: Whether it may not reach 0 either.
    """

    low: float = -math.inf
    high: float = math.inf
    is_positive: bool = False


def limits_of(experiment: Experiment, name: str) -> ValueLimits:
    """Give the limits of the value `name` in an `experiment`.

    Raises:
        InputError: If the motion does not change smoothly with it.
    """
    declared = experiment.declared[name]
    value = experiment.values[name]
    system = experiment.system
    symbol = variable(name)
    if name in experiment.start:  # which is free only because others follow it
        return ValueLimits()
    if (
        not isinstance(declared, Number)
        or declared.whole
        or value is None
        or _moves_samples(experiment, name)
    ):
        raise InputError(
            f"{quoted(name)} cannot be fitted, since the motion does not change smoothly with it."
        )

    for contact in system.contacts.values():
        reversal = contact.friction.restitution if contact.friction else ZERO
        if symbol in (translate(contact.restitution), reversal):
            return ValueLimits(0, 1)
    if coefficient := coefficient_range(experiment, name):
        return ValueLimits(*coefficient)
    # `least` is a lower limit that may be reached, and `above` is one that may not.
    low = max(declared.least, declared.above)
    if value > 0 and abs(drive_power(experiment, name)) > 0:
        # A drive's frequency would fit as well with the other sign.
        return ValueLimits(max(0, low), declared.most, is_positive=True)
    if low == -math.inf:
        if value > 0 and symbol is translate(system.gravity):
            # So would gravity, with the system hanging upside down.
            return ValueLimits(0, declared.most, is_positive=True)
        if value >= 0 and (_cannot_be_negative(experiment, name) or _has_no_sign(experiment, name)):
            low = 0.0
    return ValueLimits(low, declared.most, is_positive=declared.above == 0)


def drive_power(experiment: Experiment, name: str) -> float:
    """Give the power of the value `name` with which an `experiment`'s drive changes its period."""
    return period_power(experiment.system, experiment.parameters, name, experiment.followers)


def _with_followers(experiment: Experiment, name: str, formulas: Iterable[Node]) -> list[Node]:
    """Write some `formulas` with the parameters that follow the value `name` put in terms of it."""
    moved = experiment.followers.moved_by([name])
    replacements = {variable(key): moved[key] for key in moved if key not in experiment.start}
    return substituted_list(formulas, replacements)


def _moves_samples(experiment: Experiment, name: str) -> bool:
    """Say whether a value sets the times of a controller's samples."""
    return name in names_of(_with_followers(experiment, name, clock_timing(experiment.system)))


def _has_no_sign(experiment: Experiment, name: str) -> bool:
    """Say whether a value acts only through others that ignore its sign, as in k = "m*w^2"."""
    value = experiment.values[name]
    mirrored = experiment.carried({name: -value})
    del mirrored[name]
    if not (value and mirrored) or name in names_of(derive(experiment.system).rhs.values()):
        return False
    return all(number == experiment.values[key] for key, number in mirrored.items())


def _cannot_be_negative(experiment: Experiment, name: str) -> bool:
    """Say whether a value of a typed system is a size, adds inertia, or takes energy away.

    A typed system is one that the user wrote as a [system] table. It declares no limits, so they
    are inferred from its equations. For a built-in scene the answer is False.
    """
    spec = experiment.scene.spec
    if not spec:
        return False
    symbol = variable(name)
    pieces = (*spec.pieces, *spec.scenery)
    if any(symbol in piece.shape.size for piece in pieces if piece.shape):
        return True
    equations = derive(experiment.system)
    formulas = [equations.kinetic, equations.power, *equations.inertias]
    kinetic, power, *inertias = _with_followers(experiment, name, formulas)
    is_in_inertia = any(gradient(entry, [symbol])[0] is not ZERO for entry in inertias)
    if is_in_inertia and experiment.values[name] > 0:
        return True
    if _derivative_signs(experiment, kinetic, symbol) == {1}:
        return True
    return _derivative_signs(experiment, power, symbol) == {-1}


def _derivative_signs(experiment: Experiment, formula: Node, symbol: Node) -> set[float]:
    """Give the signs that a formula's derivative by `symbol` takes, at random states."""
    scales = experiment.scales
    random = np.random.default_rng(0)
    start = probe_of(experiment.system).start_point(experiment.parameters) | dict(scales.typical)
    probes = {
        name: start[name] + scales.reach(name) * random.normal(size=PROBES) for name in scales.sizes
    }
    probes["t"] = scales.time * random.uniform(0, 20, PROBES)
    derivatives = stacked(
        gradient(formula, [symbol]), with_zero_defaults(start | probes), (PROBES,)
    )
    derivatives = derivatives[np.isfinite(derivatives)]
    is_clear = np.abs(derivatives) > 1e-9 * np.abs(derivatives).max(initial=0)
    return set(np.sign(derivatives[is_clear]).tolist())
