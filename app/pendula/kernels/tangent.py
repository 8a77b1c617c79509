"""The stepper's routines for a system together with one tangent vector, which obeys the exact linearised equations."""

from functools import lru_cache

from pendula.algebra.calculus import differential, jacobian
from pendula.algebra.graph import ONE, ZERO, node, substitute, variable, where
from pendula.kernels.cpu import addresses
from pendula.kernels.program import Program
from pendula.kernels.trajectory import DRIFT, NEVER, SETTLED_BY, STEP
from pendula.mechanics.equations import EXPECTED_ENERGY, TIME, derive
from pendula.mechanics.events import Events
from pendula.mechanics.system import System


class TangentKernel:
    """To the stepper it is a system with twice the coordinates. Memory, such as a held control, has tangents too.

    A row is the state, then the slopes of each momentum along the coordinates and rates.
    """

    def __init__(self, system: System) -> None:
        equations = derive(system)
        events, q, v = Events(equations), equations.q, equations.v
        tangent = {each: variable(f"#tangent {each.name}") for each in (*q, *v, *equations.memory)}
        dq, dv, held = ([tangent[each] for each in part] for part in (q, v, equations.memory))
        self.size, self.guarded = 2 * len(q), events.guard.op != "number"
        self.state = [*q, *dq, *v, *dv, EXPECTED_ENERGY, TIME, *events.memory, *held, STEP, DRIFT]
        self.tangent = [self.state.index(each) for each in tangent.values()]

        # A neighbour meets an end stop a little `later`. It is carried there, through the reset, and back.
        flow = dict(zip([*q, *v], [*v, *equations.accelerations], strict=True))
        (offset,), (speed,) = (differential([events.guard], each) for each in (tangent, flow | {TIME: ONE}))
        later = where((events.guard > 0) & (speed > 0), -offset / speed, 0) if self.guarded else ZERO
        settled = events.settle(SETTLED_BY)
        del settled[EXPECTED_ENERGY]
        arriving = {each: change + flow.get(each, ZERO) * later for each, change in tangent.items()}
        leaving, flow_after = differential([settled[each] for each in tangent], arriving), substitute(flow, settled)
        for (each, name), change in zip(tangent.items(), leaving, strict=True):
            settled[name] = change - flow_after.get(each, ZERO) * later

        routines = {
            "rates": [*v, *dv, *equations.accelerations, *differential(equations.accelerations, tangent), ZERO, ONE],
            "canonical": [ZERO],  # only gauss calls it
            "watch": [events.guard, ZERO, events.next_tick, node(NEVER)],
            "settle": [settled.get(each, each) for each in self.state],
            "observe": [*self.state, *(slope for row in jacobian(equations.momenta, [*q, *v]) for slope in row)],
        }
        self.program = Program(self.state, routines)
        self.routines = addresses(self.program)


tangent_kernel = lru_cache(maxsize=8)(TangentKernel)
