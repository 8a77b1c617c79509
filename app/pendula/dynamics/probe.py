"""A system's equations, evaluated with NumPy at chosen states.

Nothing is compiled or integrated, so this is quick enough for checks, and for `scales`. Every
contact is taken as open. A time to some event comes from the parabola s + ṡ t + s̈ t²/2.
"""

from functools import lru_cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from pendula.algebra.calculus import differential
from pendula.algebra.creases import distances_to_creases
from pendula.algebra.formula_lists import substituted_list
from pendula.algebra.graph import (
    ONE,
    ZERO,
    Node,
    evaluate,
    rewritten,
    stacked,
    substitute,
    total,
    variable,
)
from pendula.algebra.magnitude import TYPICAL, magnitude, size_of_terms
from pendula.algebra.translate import translate
from pendula.cache.kept import kept
from pendula.dynamics.derivation import derive
from pendula.dynamics.equations import tangent_of
from pendula.dynamics.events.switches import Switches
from pendula.dynamics.events.triggers import watched_triggers
from pendula.dynamics.kinematics import TIME
from pendula.dynamics.points import Array, Point, finite_or_zero, names_in
from pendula.dynamics.step_limit import inverse_step_limit
from pendula.model.system import System

NUDGE = 1e-13  # a relative change that is well above rounding, and far below all else
NUDGE_COUNT = 17  # different random ones, which are used in turn
TOUCHING = 1e-13  # of the size of a surface's terms

_NUDGES = [variable(f"#nudge {index}") for index in range(NUDGE_COUNT)]  # each a factor near 1


class LocalDynamics(NamedTuple):
    """The equations at some states, which lie along the first axis.

    Attributes:
        rhs: The right-hand side, of shape (states, variables).
        jacobian: Its Jacobian, of shape (states, variables, variables).
        inverse_step_limit: One over the longest step that misses no feature of the formulas, in
            1/s.
    """

    rhs: Array
    jacobian: Array
    inverse_step_limit: Array

    @property
    def fastest_rate(self) -> Array:
        """The fastest rate of change at each state, in 1/s.

        The traces of the Jacobian's powers give the size of its eigenvalues, in any units.
        """
        square = self.jacobian @ self.jacobian
        from_square = (np.abs(square.trace(axis1=1, axis2=2)) / 2) ** 0.5
        from_fourth = (np.abs((square @ square).trace(axis1=1, axis2=2)) / 2) ** 0.25
        return np.asarray(np.maximum(np.maximum(from_square, from_fourth), self.inverse_step_limit))


class Probe:
    """The equations of a `system`, prepared for NumPy.

    Attributes:
        equations: The system's equations.
        names: The variables' names.
        energy_size: What the energy would come to if nothing cancelled, in typical sizes.
    """

    def __init__(self, system: System) -> None:
        equations = self.equations = derive(system)
        self.names = names_in(equations.variables)
        motion = {**equations.free_rhs, TIME: ONE}

        self._rhs = list(equations.free_rhs.values())
        self._inverse_step_limit = inverse_step_limit(equations.formulas, motion)
        tangents = {x: tangent_of(x) for x in equations.variables}
        self._rhs_changes = differential(self._rhs, tangents)
        self._nudged_rhs = _nudged(self._rhs, equations.variables)
        self.energy_size = magnitude(equations.energy)

        self._switches = Switches(self._rhs, motion)
        in_modes = self._switches.in_modes(self._rhs)
        # With every varying exp replaced by 1, a pulse such as exp(-t²) is at its peak.
        self._rhs_at_peaks = rewritten(in_modes, motion, {"exp": lambda exponent: ONE})

        def rates_and_accelerations(formulas: list[Node]) -> list[Node]:
            rates = differential(formulas, motion)
            return rates + differential(rates, motion)

        # Each of these lists is several blocks of equal length, to be evaluated together.
        gaps = [translate(contact.gap) for contact in system.contacts.values()]
        self._gap_motion = [*map(magnitude, gaps), *rates_and_accelerations(gaps)]
        pulls = self._gap_motion[2 * len(gaps) :]
        self._slip_times = [
            total(map(size_of_terms, contact.slip)) / abs(pull)
            for contact, pull in zip(system.contacts.values(), pulls, strict=True)
            if contact.friction
        ]
        sharp = [switch.written for switch in self._switches.all] + gaps
        for watched in watched_triggers(equations):
            written = [surface.formula for surface in watched.surfaces.values()]
            sharp += substituted_list(written, dict.fromkeys(equations.contact_modes, ZERO))
        self._switch_motion = sharp + differential(sharp, motion)
        surfaces = sharp + distances_to_creases(equations.formulas)
        self._surface_motion = [
            *surfaces,
            *rates_and_accelerations(surfaces),
            *map(size_of_terms, surfaces),
        ]

    def start_point(self, values: Point) -> dict[str, Any]:
        """Give the `values` with the time, variables and memory as they are at the start.

        Memory is what changes only at events, such as a controller's command. Creases, as of abs or
        max, are sharp unless the values include the sizes that round them.
        """
        point = dict.fromkeys([*self.equations.crease_sizes, "t"], 0.0) | dict(values)
        start = self.equations.start
        return point | dict(zip(names_in(start), evaluate(start.values(), point), strict=True))

    def local(self, point: Point, count: int) -> LocalDynamics:
        """Evaluate the right-hand side, its Jacobian and the step limit at some states.

        Args:
            point: The values, each of which is a number or an array with one for each state.
            count: The number of states.
        """
        size = len(self.names)
        formulas = [*self._rhs, self._inverse_step_limit, *self._rhs_changes]
        inputs = with_unit_tangents(point, self.equations.variables)
        # The axes are (state, direction of the unit change, formula). Only the changes of the
        # right-hand side differ by direction.
        found = stacked(formulas, inputs, (count, size))
        return LocalDynamics(
            rhs=found[:, 0, :size],
            jacobian=found[:, :, size + 1 :].swapaxes(1, 2),
            inverse_step_limit=found[:, 0, size],
        )

    def greatest_inverse_step_limit(self, point: Point, times: Array) -> float:
        """Give one over the shortest step limit at any of these `times`, at one `point`."""
        found = stacked([self._inverse_step_limit], {**point, "t": times}, times.shape)
        return float(finite_or_zero(found).max(initial=0))

    def times_to_switch(self, point: Point) -> Array:
        """Give each switch's and gap's distance from zero over its rate, at a `point`."""
        distances, rates = stacked(self._switch_motion, point).reshape(2, -1)
        return np.asarray(distances / rates)

    def time_to_surfaces(self, point: Point) -> float:
        """Give the longest time from a `point` in which a gap, switch or crease changes markedly.

        It is infinite if none changes. Only relative motion counts, so no offset or common speed
        affects it.
        """
        if not self._surface_motion:
            return np.inf
        found = np.abs(stacked(self._surface_motion, point))
        distances, speeds, accelerations, term_sizes = found.reshape(4, -1)
        distances[distances < TOUCHING * term_sizes] = 0
        # The root of distance = speed · t + acceleration · t²/2, in a form that cannot cancel.
        to_arrive = 2 * distances / (speeds + np.sqrt(speeds**2 + 2 * distances * accelerations))
        to_turn_round = speeds / accelerations
        longest = float(finite_or_zero(np.concatenate([to_arrive, to_turn_round])).max(initial=0))
        return longest or np.inf

    def time_to_stop(self, point: Point) -> float:
        """Give about the longest time from a `point` in which friction stops a slide, or inf."""
        return float(finite_or_zero(stacked(self._slip_times, point)).max(initial=0)) or np.inf

    def time_to_strike(self, point: Point) -> float:
        """Give the time from a `point` until some gap shrinks by the whole size of its terms."""
        if not self._gap_motion:
            return np.inf
        typical = {TYPICAL + name: abs(value) for name, value in point.items()}
        found = stacked(self._gap_motion, {**point, **typical})
        sizes, rates, accelerations = found.reshape(3, -1)
        # The first positive root of size + rate · t + acceleration · t²/2 = 0, where there is one.
        times = 2 * sizes / (np.sqrt(rates**2 - 2 * accelerations * sizes) - rates)
        return float(times[times > 0].min(initial=np.inf))

    def strongest_rhs(self, point: Point, count: int, random: np.random.Generator) -> Array:
        """Give the greatest size of each variable's derivative, over some states.

        Every pulse is at its peak and each jump on a random side, since random times would miss
        them.

        Args:
            point: The values, each of which is a number or an array with one for each state.
            count: The number of states.
            random: Chooses the sides.
        """
        modes = {
            switch.mode.name: random.choice([-1.0, 1.0], count) for switch in self._switches.all
        }
        rhs = finite_or_zero(stacked(self._rhs_at_peaks, {**point, **modes}, (count,)))
        return np.asarray(np.abs(rhs).max(axis=0))

    def rhs_term_sizes(self, point: Point, count: int, random: np.random.Generator) -> Array:
        """Give the median size of the terms in each variable's derivative, over some states.

        It is found from how the derivative changes when every variable, and every term of a sum, is
        nudged at random. So terms that cancel still count.

        Args:
            point: The values, each of which is a number or an array with one for each state.
            count: The number of states.
            random: Chooses the nudges.
        """
        # Each value gets two rows: one as it is, and one nudged.
        only_second_row = np.array([[0], [1]])
        factors = 1 + NUDGE * random.normal(size=(NUDGE_COUNT, 1, count)) * only_second_row
        inputs = {**point, **dict(zip(names_in(_NUDGES), factors, strict=True))}
        before, after = stacked(self._nudged_rhs, inputs, (2, count))
        changes = np.sort(np.abs(finite_or_zero(after - before)), axis=0)
        medians = (changes[(count - 1) // 2] + changes[count // 2]) / 2  # np.median is slow to call
        return np.asarray(medians / NUDGE)


def _nudged(formulas: list[Node], variables: list[Node]) -> list[Node]:
    """Multiply each variable in some formulas, and each term of a sum that varies, by a nudge."""
    nudges = cycle(_NUDGES)
    nudged_variables = {x: x * next(nudges) for x in variables}

    def nudged_sum(a: Node, b: Node) -> Node:
        return a * next(nudges) + b * next(nudges)

    with_nudged_sums = rewritten(formulas, [*variables, TIME], {"add": nudged_sum})
    return list(substitute(dict(enumerate(with_nudged_sums)), nudged_variables).values())


probe_of = kept(Probe)


def with_unit_tangents(point: Point, variables: list[Node]) -> dict[str, Any]:
    """Give the inputs at which differentials come out as a Jacobian, transposed.

    Args:
        point: Values for some states. Its arrays are put along the first axis.
        variables: Their tangents become the identity matrix, along the second axis.
    """
    states = {
        name: value.reshape(-1, 1) for name, value in point.items() if getattr(value, "ndim", 0)
    }
    return {**point, **states, **_unit_tangents(tuple(variables))}


@lru_cache(maxsize=32)
def _unit_tangents(variables: tuple[Node, ...]) -> dict[str, Array]:
    """Give the tangent of each of some variables, by name, as a row of the identity matrix."""
    tangents = names_in(map(tangent_of, variables))
    return dict(zip(tangents, np.eye(len(variables)), strict=True))
