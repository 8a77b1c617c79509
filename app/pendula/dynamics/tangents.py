"""The variational equations: how a small change in the start or in parameters moves with the state.

    d(δx)/dt = Df · δx                        between events
    δx⁺ = DR · (δx + f⁻ δt, δt) - f⁺ δt       at an event with the guard g and the reset R(x, t)

A neighbouring motion meets the event later by δt = -Dg · δx / (dg/dt). The second line is the
saltation matrix, applied to δx. All derivatives are exact, and taken on the graph.
"""

from collections.abc import Sequence

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ZERO, Node, substitute, variable, where
from pendula.algebra.magnitude import SLACK
from pendula.dynamics.equations import tangent_of
from pendula.dynamics.flow import Flow
from pendula.dynamics.kinematics import TIME
from pendula.errors import InputError
from pendula.model.system import EVENT_TIME, System


def check_tangents(system: System) -> None:
    """Refuse a `system` whose variational equations cannot be derived."""
    if system.external:
        raise InputError(
            "A controller that is Python code has no tangent equations. Write it as a formula."
        )


class Variations:
    """The variational equations of a flow, for one direction.

    Args:
        flow: The flow to differentiate.
        parameters: The names of the parameters that vary too.

    Attributes:
        tangents: The tangent of each variable, then of the system's memory and of the parameters.
        rhs: By tangent, its derivative in time.
        projected: By tangent, its value after the projection onto the constraints.
        settled: By tangent, its value after the events that are due.
    """

    def __init__(self, flow: Flow, parameters: Sequence[str] = ()) -> None:
        varied = [*flow.variables, *flow.equations.memory, *map(variable, parameters)]
        self.tangents = {x: tangent_of(x) for x in varied}
        rates = {x: flow.rhs.get(x, ZERO) for x in varied}
        self.rhs = self._differentiated(rates)
        self.projected = self._differentiated(flow.equations.projected)
        self.settled = self._across_events(flow, rates)

    def _differentiated(self, formulas: dict[Node, Node]) -> dict[Node, Node]:
        """Turn a formula for each variable into its differential, for that variable's tangent."""
        changes = differential(formulas.values(), self.tangents)
        return dict(zip(map(tangent_of, formulas), changes, strict=True))

    def _across_events(self, flow: Flow, rates: dict[Node, Node]) -> dict[Node, Node]:
        """Carry the neighbouring motion on to its own event, through the reset, and back.

        `rates` has d/dt of each variable before the event. The result gives each tangent (a small
        change of its variable) after it. `flow.settled` is the state after the reset.
        """
        delay = self._event_delay(flow)
        arriving = {x: tangent + rates[x] * delay for x, tangent in self.tangents.items()}
        arriving[TIME] = delay  # a floor that moves has another speed by then
        leaving = differential([flow.settled.get(x, x) for x in self.tangents], arriving)
        rates_after = substitute(rates, flow.settled)
        return {
            self.tangents[x]: change - rates_after[x] * delay
            for x, change in zip(self.tangents, leaving, strict=True)
        }

    def _event_delay(self, flow: Flow) -> Node:
        """Give δt, by which the neighbouring motion is later at the guard that was just crossed.

        A guard g is a formula that rises through zero at its event, so δt = -δg / (dg/dt). An event
        that another has just brought on is as late as that one. For any other, δt is 0.
        """
        guard_changes = differential(flow.guards, self.tangents)
        guard_rates = flow.rates(flow.guards)
        delay = ZERO
        if flow.triggers:
            delay = where(TIME - EVENT_TIME < 2 * SLACK, self.tangents[EVENT_TIME], 0)
        for crossed, change, rate in zip(flow.crossings, guard_changes, guard_rates, strict=True):
            delay = where(crossed, -change / rate, delay)
        return delay
