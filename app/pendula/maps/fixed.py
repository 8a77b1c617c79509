"""A map's kernel with fixed steps of the classical Runge-Kutta method, RK4.

Events act at the end of the step in which they fall, but crossing.py finds the measure's own within
it. The quick step leaves out the contacts. And its later stages find each sine and cosine from the
first stage's, by the angle-sum formulas:

    sin(θ + δ) = sin θ cos δ + cos θ sin δ

For a small δ that needs only short polynomials.
"""

from pendula.algebra.graph import ONE, ZERO, Node, apply, substitute, substituted, walk, where
from pendula.algebra.magnitude import SLACK
from pendula.cache.kept import kept
from pendula.codegen.trig import MAX_SMALL_ANGLE, rotated_sin_cos
from pendula.dynamics.constraints.map_starts import NO_FOLLOWERS, AxisFollowers
from pendula.dynamics.flow import coarse_flow_of, flow_of
from pendula.dynamics.kinematics import TIME
from pendula.integrators.methods import FIXED, METHODS
from pendula.maps.barrier import is_below_barrier, is_rk4_accurate
from pendula.maps.crossing import Crossing
from pendula.maps.kernel import (
    CAREFUL,
    DIVERGED,
    DT,
    HAPPENED,
    QUICK,
    STATUS,
    STEPS,
    TARGET,
    MapKernel,
    State,
    moved_by,
)
from pendula.maps.measures import Measure
from pendula.model.system import System

_HALF_STEP = 0.5 * DT  # an event that is due within this time acts now


class FixedKernel(MapKernel):
    """The formulas of a pixel that takes fixed steps.

    It takes a `system` in place of a flow. Its other arguments are those of `MapKernel`.
    """

    is_adaptive = False

    def __init__(
        self,
        system: System,
        measure: Measure,
        axes: tuple[str, str],
        precision: str,
        zeros: frozenset[str] = frozenset(),
        followers: AxisFollowers = NO_FOLLOWERS,
    ) -> None:
        """Write a pixel's start, its careful step, and a quick one if that would save work.

        The quick step leaves out the contacts, and finds its sines more cheaply. The coarse flow
        has as events only the switches that can stick or give an impulse.
        """
        # A tangent changes at every jump, so it must be told of them all.
        flow = flow_of(system) if measure.has_tangents else coarse_flow_of(system)
        super().__init__(flow, measure, axes, precision, zeros, followers)
        # Beside the solve for constraints, a quick step saves too little to be worth compiling.
        self._angles = [] if system.is_constrained else self._coordinates_in_sines()
        has_quick_step = not system.is_constrained and bool(self._angles or flow.contacts)
        self.first_status = QUICK if has_quick_step else CAREFUL

        self._guards: State = {}  # by the fields that keep them from a step's start
        value = self._measured
        if measure.event:
            crossing = Crossing(self._event, flow.rates, DT)
            self._guards = substitute(crossing.guards, {TIME: STEPS * DT})
            value = STEPS - crossing.lag
        self.value = substituted(value, {TIME: STEPS * DT})

        guard_fields = dict.fromkeys(self._guards, ZERO)
        self.start = self._first_record(_HALF_STEP, self._is_barred, guard_fields)
        self.careful = self._careful_step()
        self.quick = self._quick_step() if has_quick_step else self._unchanged_record()

    def _coordinates_in_sines(self) -> list[Node]:
        """Find the coordinates whose own sine or cosine the derivatives use."""
        used = set(walk(self._derivatives.values()))
        return [q for q in self.equations.q if apply("sin", q) in used or apply("cos", q) in used]

    def _is_barred(self, start: State, barrier: Node) -> Node:
        """Say whether a `start` surely cannot reach the energy `barrier`, even by RK4's error."""
        is_below = is_below_barrier(self.equations, start, barrier, self.precision)
        return is_below & is_rk4_accurate(self.equations, DT, TARGET)

    def _careful_step(self) -> State:
        """Give a pixel's record (its status, count of steps and state) after a full RK4 step.

        The pixel has diverged if its state grows too large, leaves the domain of its formulas, or
        leaps to well inside a contact.
        """
        stepped = self._step_end(self._stages(METHODS[FIXED].tableau(), STEPS * DT, DT))
        is_sound = self._is_bounded(stepped) & self._is_in_domain(stepped)
        if self.flow.contacts:
            is_sound &= ~substituted(self.flow.contacts.has_leapt, stepped | {SLACK: _HALF_STEP})
        return self._record_or_status(is_sound, self._settled_record(stepped), DIVERGED)

    def _quick_step(self) -> State:
        """Give a pixel's record (its status, count of steps and state) after a quick RK4 step.

        It takes every contact to be open, and finds the later stages' sines from the first's. If a
        contact acts or an angle moves too far, the step is not taken, and the pixel steps carefully
        from then on. One that blows up rotates too fast, so that needs no check of its own.
        """
        is_within_reach = ONE

        def rotated_sines(changes: State, fraction: float) -> State:
            """Give a stage's sines and cosines from those at the step's start.

            The stage has these `changes`, and lies at this `fraction` of the step. The formulas
            hold only for small changes, and that condition is added to `is_within_reach`.
            """
            nonlocal is_within_reach
            reach = fraction * MAX_SMALL_ANGLE
            formulas = {}
            for angle in self._angles:
                change = changes[angle]
                sine, cosine = rotated_sin_cos(angle, change, self.precision, reach)
                formulas[apply("sin", angle)] = sine
                formulas[apply("cos", angle)] = cosine
                is_within_reach &= change * change < reach**2
            return formulas

        stages = self._stages(METHODS[FIXED].tableau(), STEPS * DT, DT, rotated_sines)
        stepped = self._step_end(stages)
        is_sound = is_within_reach & self._is_in_domain(stepped)
        settled = self._settled_record(stepped)
        if self.flow.contacts:
            settled, is_touched = self._without_contacts(settled, stepped)
            is_sound = substituted(is_sound, self._open_contacts) & ~is_touched
        return self._record_or_status(is_sound, settled, CAREFUL)

    def _step_end(self, stages: list[State]) -> State:
        """Give the state at the step's end, before any event."""
        changes = self._changes(METHODS[FIXED].tableau().weights, stages, DT)
        return self._on_constraints(moved_by(changes, (STEPS + 1) * DT))

    def _settled_record(self, stepped: State) -> State:
        """Give the fields after the events at the step's end, the measure's among them."""
        settled = self._after_events(stepped, _HALF_STEP) | self._guards | {STEPS: STEPS + 1}
        settled[STATUS] = where(substituted(self._event, settled), HAPPENED, STATUS)
        return settled

    def _record_or_status(self, is_sound: Node, new: State, status_if_not: int) -> State:
        """Give the new record if the step is sound, or else the old with another status."""
        status = where(is_sound, new[STATUS], status_if_not)
        return self._record_if(is_sound, new) | {STATUS: status}


fixed_kernel = kept(FixedKernel)
