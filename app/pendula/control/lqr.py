"""The linear-quadratic regulator: its design for a system's equilibrium, and its law."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pendula.algebra.graph import Node, apply, dot, largest, variable, where
from pendula.control.actuator import Law, pending, waiting_gain
from pendula.control.regulator import ROUNDING, Regulator, regulator
from pendula.control.trim import trim
from pendula.control.weights import Weights
from pendula.dynamics.constraints.projection import Point
from pendula.dynamics.derivation import derive
from pendula.dynamics.statics.freedom import Freedom
from pendula.dynamics.statics.linear import Array, Plant, check_mass, linearise
from pendula.errors import InputError, listed
from pendula.model.system import System


@dataclass(frozen=True, eq=False)
class Design:
    """A regulator about one state of a system."""

    regulator: Regulator
    state: list[str]  # the variables that are independent there
    target: dict[str, float]  # every variable
    reading: Array  # a change in those gives this times it in the state
    sizes: Array  # a large change in each variable
    steady: list[float]  # the commands at the target
    doubts: list[str]

    @cached_property
    def parameters(self) -> dict[str, float]:
        """What `law` names."""
        gains = self.regulator.gain @ self.reading
        found = {
            _gain(row, name).name: x
            for row, each in enumerate(gains)
            for name, x in zip(self.target, each, strict=True)
        }
        shares = self._is_steered / self.sizes
        found |= {_share(name).name: share for name, share in zip(self.target, shares, strict=True)}
        waiting = np.array(self.regulator.waiting).reshape(-1, len(self.steady), len(self.steady))
        found |= {
            waiting_gain(row, age, column).name: x
            for (age, row, column), x in np.ndenumerate(waiting)
        }
        offsets = (
            self.steady + waiting.sum(axis=0) @ self.steady
        )  # only a waiting command's excess counts
        found |= {_steady(row).name: x for row, x in enumerate(offsets)}
        found |= {_target(name).name: x for name, x in self.target.items()}
        return {name: float(x) for name, x in found.items()}

    @property
    def _is_steered(self) -> Array:
        """0 for a variable that may end anywhere, as a wheel's angle does when it has no weight."""
        (a, b), sizes = self.regulator.plant, np.abs(self.reading * self.sizes).max(axis=1)
        closed = np.abs(a - b @ self.regulator.gain) * sizes / sizes[:, None]
        acts, is_felt = closed > ROUNDING * abs(self.regulator.poles[-1]), np.ones(len(a), bool)
        for _ in self.state:
            is_felt = acts[is_felt].any(axis=0)
        return np.asarray(self.reading[is_felt].any(axis=0), float)

    def for_loop(self, period: float, delay: float) -> "Design":
        return replace(self, regulator=self.regulator.for_loop(period, delay))

    def doubts_when(self, period: float, delay: float) -> list[str]:
        if self.regulator.holds(period, delay):
            return [*self.doubts, *self.regulator.doubts]
        late = f" and {delay:g} s late" * bool(delay)
        remedy = f"Shorten {listed(['sample_time', *['delay'] * bool(delay)])}."
        return [*self.doubts, f"Sampled every {period:g} s{late}, no gain can steady it. {remedy}"]


def design_at(
    system: System, values: Mapping[str, float], point: Point, q: object, r: object
) -> Design:
    """About a state of rest. A drive is averaged over the times in point["t"]."""
    freedom = Freedom(system, values, point)
    a, b = linearise(system, freedom.point | {"t": point["t"]}, tuple(system.inputs))
    plant = Plant(freedom.reading @ a @ freedom.basis, freedom.reading @ b)
    if not np.isfinite(np.hstack(plant)).all():
        raise InputError(
            "The equations are singular at the equilibrium that LQR would hold. Use other coordinates."
        )
    found = regulator(plant, *weights(q, r, freedom.names, [*system.inputs], "lqr_"))
    target = dict(zip(freedom.variables, freedom.state.tolist(), strict=True))
    return Design(
        found, freedom.names, target, freedom.reading, freedom.sizes, [0.0] * len(system.inputs), []
    )


def design_near(
    system: System,
    values: Mapping[str, float],
    target: tuple[tuple[str, float], ...],
    q: object,
    r: object,
) -> Design:
    """About the equilibrium nearest the target, or else the start."""
    values = dict.fromkeys(derive(system).crease_sizes, 0.0) | dict(values)
    check_mass(system, values, at_start=False)
    point, doubts = trim(system, values, dict(target))
    # Where it takes no steady input, the inputs' own values are left to act as a disturbance.
    is_needed = any(point[name] for name in system.inputs)
    steady = [point[name] - values[name] if is_needed else 0.0 for name in system.inputs]
    return replace(
        design_at(system, values | dict(target), point, q, r), steady=steady, doubts=doubts
    )


def weights(
    q: object, r: object, state: list[str], inputs: list[str], prefix: str = ""
) -> tuple[Array, Array]:
    if not state:
        raise InputError(
            "Nothing is free to move at this equilibrium, so there is nothing to control."
        )
    on_state, on_inputs = (
        Weights(f"{prefix}q", None, ""),
        Weights(f"{prefix}r", None, "", is_definite=True),
    )
    return on_state.matrix(q, state), on_inputs.matrix(r, inputs)


def _gain(row: int, name: str) -> Node:
    return variable(f"#gain {row} {name}")


def _target(name: str) -> Node:
    return variable(f"#target {name}")


def _steady(row: int) -> Node:
    return variable(f"#steady {row}")


def _share(name: str) -> Node:
    return variable(f"#share {name}")


def law(system: System, is_periodic: bool) -> Law:
    """Its numbers are parameters, so a new design compiles nothing. Angles go the shorter way round."""
    equations = derive(system)
    errors = {each: each - _target(each.name) for each in equations.variables}
    for angle in map(variable, equations.angles if is_periodic else ()):
        errors[angle] -= math.tau * apply("floor", errors[angle] / math.tau + 0.5)
    for quaternion, *_ in system.attitudes:  # one and its negative are the same attitude
        side = where(dot(quaternion, (_target(each.name) for each in quaternion)) < 0, -1, 1)
        errors |= {each: side * each - _target(each.name) for each in quaternion}
    rows = ([_gain(row, each.name) for each in errors] for row in range(len(system.inputs)))
    distance = largest(abs(error) * _share(each.name) for each, error in errors.items())
    commands = (_steady(i) - dot(row, errors.values()) - pending(i) for i, row in enumerate(rows))
    return Law(tuple(commands), distance=distance)
