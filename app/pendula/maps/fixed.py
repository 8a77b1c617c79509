"""A map's kernel with fixed steps. Events act at the end of the step in which they fall.

A quick step turns sines and cosines instead of finding them anew, and leaves out the contacts.
"""

from functools import lru_cache

from pendula.algebra.graph import ONE, ZERO, Node, apply, substituted, walk, where
from pendula.codegen.trig import REACH, turned
from pendula.dynamics.events.base import SLACK
from pendula.dynamics.flow import coarse_flow_of, flow_of
from pendula.dynamics.kinematics import TIME
from pendula.integrators.methods import FIXED, METHODS
from pendula.maps.barrier import is_accurate, is_below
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
)
from pendula.maps.measures import Measure
from pendula.model.system import System


class FixedKernel(MapKernel):
    is_adaptive = False

    def __init__(
        self,
        system: System,
        measure: Measure,
        axes: tuple[str, str],
        precision: str,
        zeros: frozenset[str] = frozenset(),
    ) -> None:
        # A tangent changes at every jump, so it must be told of them all.
        super().__init__(
            (flow_of if measure.has_tangents else coarse_flow_of)(system),
            measure,
            axes,
            precision,
            zeros,
        )
        # Beside the solve for constraints, sines cost too little to be worth compiling a second step.
        used, contacts = (
            set() if system.is_tied else set(walk(self._slopes.values())),
            self.flow.contacts,
        )
        self._angles = [
            each for each in self.equations.q if {apply("sin", each), apply("cos", each)} & used
        ]
        self.first_status = QUICK if self._angles or (contacts and not system.is_tied) else CAREFUL
        self.start = self._started(0.5 * DT, self._is_barred, {})
        self.careful = self._step(quick=False)
        self.quick = (
            self._step(quick=True)
            if self.first_status == QUICK
            else {each: each for each in self.fields}
        )
        # An event's time is left in steps, which are exact in either precision.
        self.value = STEPS if measure.event else substituted(self._measured, {TIME: STEPS * DT})

    def _is_barred(self, start: State, barrier: Node) -> Node:
        return is_below(self.equations, start, barrier, self.precision) & is_accurate(
            self.equations, DT, TARGET
        )

    def _step(self, quick: bool) -> State:
        tableau, sound = METHODS[FIXED].tableau(), ONE

        def turned_waves(moves: State, share: float) -> State:
            """A stage's sines and cosines from those at the step's start, if the turn is within reach."""
            nonlocal sound
            waves, reach = {}, share * REACH
            for angle in self._angles if quick else ():
                waves[apply("sin", angle)], waves[apply("cos", angle)] = turned(
                    angle, moves[angle], self.precision, reach
                )
                sound &= moves[angle] * moves[angle] < reach**2
            return waves

        moves = self._moves(
            tableau.weights, self._stages(tableau, STEPS * DT, DT, turned_waves), DT
        )
        stepped = self._on_constraints(
            {name: name + move for name, move in moves.items()} | {TIME: (STEPS + 1) * DT}
        )
        if (
            not quick
        ):  # a pixel that blows up is out of a quick step's reach too, so it always gets here
            sound = self._is_bounded(stepped)
        sound &= self._is_in_domain(stepped)
        settled = self._after_events(stepped, 0.5 * DT) | {STEPS: STEPS + 1}
        settled[STATUS] = where(substituted(self._event, settled), HAPPENED, STATUS)

        if (contacts := self.flow.contacts) and quick:
            settled, is_touched = self._without_contacts(settled, stepped)
            sound = (
                substituted(sound, dict.fromkeys(self.equations.contact_modes, ZERO)) & ~is_touched
            )
        elif contacts:
            sound &= ~substituted(contacts.has_leapt, stepped | {SLACK: 0.5 * DT})
        status = where(sound, settled[STATUS], CAREFUL if quick else DIVERGED)
        return {name: where(sound, settled.get(name, name), name) for name in self.fields} | {
            STATUS: status
        }


fixed_kernel = lru_cache(maxsize=16)(FixedKernel)
