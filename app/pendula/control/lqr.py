"""The linear-quadratic regulator for a system: its design about an equilibrium, and its law.

    u = steady input - gain · (state - target) - Σ gains · the commands that are still delayed

`design_near` finds the equilibrium (trim.py), linearises there, and solves for the gain
(regulator.py). `law` is the formula above with parameters for all its numbers, and a design gives
their values, so a new design compiles nothing.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pendula.algebra.graph import Node, apply, dot, largest, variable, where
from pendula.control.actuator import Law, pending, waiting_gain
from pendula.control.regulator import POLE_ROUNDING, Regulator, continuous_regulator
from pendula.control.trim import trim
from pendula.control.values import Weights
from pendula.dynamics.derivation import derive
from pendula.dynamics.points import Array, Point
from pendula.dynamics.statics.freedom import Freedom
from pendula.dynamics.statics.linear import Plant, linearise
from pendula.dynamics.statics.mass_matrix import check_mass
from pendula.errors import InputError
from pendula.model.system import System

# The beginnings of the names of the law's parameters.
_GAIN = "#gain "  # then an input's index and a variable's name
_TARGET = "#target "  # then a variable's name
_STEADY = "#steady "  # then an input's index
_DISTANCE_WEIGHT = "#share "  # then a variable's name. It scales that error in `Law.distance`.


@dataclass(frozen=True, eq=False)
class Design:
    """A regulator about one state of a system.

    Under constraints the regulator's n states are fewer than the system's N variables.

    Attributes:
        regulator: The gain, on those n states.
        state: Their names.
        target: The value of each of the N variables at the equilibrium.
        reduction: Of shape (n, N). It takes a small change in the variables to one in the states.
        sizes: A large change in each variable, of shape (N,).
        steady: The commands that hold the target.
        equilibrium_notices: Notices about the equilibrium.
    """

    regulator: Regulator
    state: list[str]
    target: dict[str, float]
    reduction: Array
    sizes: Array
    steady: list[float]
    equilibrium_notices: list[str]

    @cached_property
    def parameters(self) -> dict[str, float]:
        """The values of the parameters that `law` has."""
        values: dict[Node, float] = {}
        for row, gains in enumerate(self.regulator.gain @ self.reduction):
            for name, gain in zip(self.target, gains, strict=True):
                values[_gain(row, name)] = gain
        # The distance from the target counts each error as a fraction of a large change, and leaves
        # out any variable that the loop does not bring back.
        distance_weights = self._steered_variables() / self.sizes
        for name, weight in zip(self.target, distance_weights, strict=True):
            values[_distance_weight(name)] = weight

        input_count = len(self.steady)
        waiting = np.array(self.regulator.waiting).reshape(-1, input_count, input_count)
        for (age, row, column), gain in np.ndenumerate(waiting):
            values[waiting_gain(row, age, column)] = gain
        # The law subtracts the waiting commands whole, but only their excess over `steady` counts.
        offsets = self.steady + waiting.sum(axis=0) @ self.steady
        for row, offset in enumerate(offsets):
            values[_steady(row)] = offset

        for name, value in self.target.items():
            values[_target(name)] = value
        return {parameter.name: float(value) for parameter, value in values.items()}

    def _steered_variables(self) -> Array:
        """Return 1 for each variable that the loop brings back, and 0 for any other.

        A wheel's angle may end anywhere if it has no weight in Q, since it then affects nothing.
        """
        a, b = self.regulator.plant
        # Measure each state by a large change in it, so that all the couplings are in 1/s.
        state_sizes = np.abs(self.reduction * self.sizes).max(axis=1)
        coupling = np.abs(a - b @ self.regulator.gain) * state_sizes / state_sizes[:, None]
        # affects[i, j] says whether state j changes the rate of state i.
        affects = coupling > POLE_ROUNDING * abs(self.regulator.poles[-1])
        # Drop the states that affect none of those that are left, until no more can drop.
        is_fed_back = np.ones(len(a), bool)
        for _ in self.state:
            is_fed_back = affects[is_fed_back].any(axis=0)
        return np.asarray(self.reduction[is_fed_back].any(axis=0), float)

    def for_loop(self, period: float, delay: float) -> "Design":
        """Return the design to use with samples every `period` s that act `delay` s late."""
        return replace(self, regulator=self.regulator.for_loop(period, delay))

    def notices(self, period: float, delay: float) -> list[str]:
        """Return notices about it, for a loop with this `period` and `delay`, in s."""
        if self.regulator.is_stable_with(period, delay):
            return [*self.equilibrium_notices, *self.regulator.notices]
        timing = f"Sampled every {period:g} s"
        remedy = "Shorten sample_time"
        if delay > 0:
            timing += f" and {delay:g} s late"
            remedy += " and delay"
        return [*self.equilibrium_notices, f"{timing}, no gain can steady it. {remedy}."]


def design_at(
    system: System, values: Mapping[str, float], point: Point, q: object, r: object
) -> Design:
    """Make the continuous design about a given state of rest, with no steady input.

    Args:
        system: The plant.
        values: Its values.
        point: The state of rest, with the values. A drive is averaged over the times in point["t"].
        q: The weights on the state, as the user gave them.
        r: The weights on the inputs, likewise.
    """
    # Under constraints only some variables are independent, and A and B are reduced to those.
    freedom = Freedom(system, values, point)
    a, b = linearise(system, freedom.point | {"t": point["t"]}, tuple(system.inputs))
    plant = Plant(freedom.left_inverse @ a @ freedom.basis, freedom.left_inverse @ b)
    if not np.isfinite(np.hstack(plant)).all():
        raise InputError(
            "The equations are singular at the equilibrium that LQR would hold. "
            "Use other coordinates."
        )
    q_matrix, r_matrix = weight_matrices(q, r, freedom.names, list(system.inputs), "lqr_")
    return Design(
        regulator=continuous_regulator(plant, q_matrix, r_matrix),
        state=freedom.names,
        target=dict(zip(freedom.variables, freedom.state.tolist(), strict=True)),
        reduction=freedom.left_inverse,
        sizes=freedom.sizes,
        steady=[0.0] * len(system.inputs),
        equilibrium_notices=[],
    )


def design_near(
    system: System,
    values: Mapping[str, float],
    target: tuple[tuple[str, float], ...],
    q: object,
    r: object,
) -> Design:
    """Make the continuous design about the equilibrium that is nearest a target.

    Args:
        system: The plant.
        values: Its values. Their start stands in for any coordinate that the target leaves out.
        target: The names and values of the coordinates to hold. They are pairs, to be hashable.
        q: The weights on the state, as the user gave them.
        r: The weights on the inputs, likewise.
    """
    # These parameters set how widely the corners of abs, min and max are rounded. 0 is sharp.
    values = dict.fromkeys(derive(system).crease_sizes, 0.0) | dict(values)
    check_mass(system, values, at_start=False)
    point, notices = trim(system, values, dict(target))
    design = design_at(system, values | dict(target), point, q, r)
    design = replace(design, equilibrium_notices=notices)
    if not any(point[name] for name in system.inputs):
        # It takes no steady input, so the inputs' own values are left to act as a disturbance.
        return design
    return replace(design, steady=[point[name] - values[name] for name in system.inputs])


def weight_matrices(
    q: object, r: object, state: list[str], inputs: list[str], prefix: str = ""
) -> tuple[Array, Array]:
    """Read the user's weights as the square matrices Q and R.

    Args:
        q: The weights on the state: a number, a diagonal or a matrix.
        r: The weights on the inputs, likewise.
        state: The names of the states, for Q's rows.
        inputs: The names of the inputs, for R's rows.
        prefix: Goes before "q" and "r" in messages.
    """
    if not state:
        raise InputError(
            "Nothing is free to move at this equilibrium, so there is nothing to control."
        )
    q_matrix = Weights(f"{prefix}q", None, "").matrix(q, state)
    r_matrix = Weights(f"{prefix}r", None, "", is_definite=True).matrix(r, inputs)
    return q_matrix, r_matrix


def law(system: System, is_periodic: bool) -> Law:
    """Make LQR's law, whose numbers are the parameters that `Design.parameters` gives.

    Args:
        system: The plant.
        is_periodic: Whether a whole turn changes nothing, so that an angle can go the shorter way.
    """
    # u = steady input - gain · error - the part due to the commands that are still delayed
    errors = _errors_from_target(system, is_periodic)
    commands = []
    for row in range(len(system.inputs)):
        gains = [_gain(row, name) for name in errors]
        commands.append(_steady(row) - dot(gains, errors.values()) - pending(row))
    distance = largest(abs(error) * _distance_weight(name) for name, error in errors.items())
    return Law(tuple(commands), distance=distance)


def _errors_from_target(system: System, is_periodic: bool) -> dict[str, Node]:
    """Make each variable's difference from its target, by name.

    With `is_periodic`, an angle's is wrapped to within ±π.
    """
    equations = derive(system)
    errors = {x.name: x - _target(x.name) for x in equations.variables}
    if is_periodic:
        for name in equations.angles:
            whole_turns = apply("floor", errors[name] / math.tau + 0.5)
            errors[name] -= math.tau * whole_turns
    for attitude in system.attitudes:
        # A quaternion and its negative are the same attitude, so use the one nearer the target.
        targets = [_target(part.name) for part in attitude.quaternion]
        sign = where(dot(attitude.quaternion, targets) < 0, -1, 1)
        for part, target in zip(attitude.quaternion, targets, strict=True):
            errors[part.name] = sign * part - target
    return errors


def _gain(row: int, name: str) -> Node:
    return variable(f"{_GAIN}{row} {name}")


def _target(name: str) -> Node:
    return variable(_TARGET + name)


def _steady(row: int) -> Node:
    return variable(f"{_STEADY}{row}")


def _distance_weight(name: str) -> Node:
    return variable(_DISTANCE_WEIGHT + name)
