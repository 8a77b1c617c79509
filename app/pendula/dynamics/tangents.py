"""The variational flow: how a small change in the start or in parameters moves along with the state."""

from collections.abc import Sequence

from pendula.algebra.calculus import differential
from pendula.algebra.graph import ZERO, Node, substitute, variable, where
from pendula.dynamics.equations import TIME, tangent_of
from pendula.dynamics.flow import Flow
from pendula.errors import InputError
from pendula.model.system import System


def check_tangents(system: System) -> None:
    if system.external:
        raise InputError(
            "A controller that is Python code has no tangent equations. Write it as a formula."
        )


class Variations:
    """For one direction. The tangents are the variables' first, then those of held memory and of the parameters."""

    def __init__(self, flow: Flow, parameters: Sequence[str] = ()) -> None:
        varied = [*flow.variables, *flow.equations.memory, *map(variable, parameters)]
        self.tangents = tangents = {each: tangent_of(each) for each in varied}
        slopes = {each: flow.slopes.get(each, ZERO) for each in varied}
        self.slopes: dict[Node, Node] = dict(
            zip(tangents.values(), differential(slopes.values(), tangents), strict=True)
        )

        projected = flow.equations.projected
        self.projected = dict(
            zip(map(tangent_of, projected), differential(projected.values(), tangents), strict=True)
        )

        # A neighbour meets an event a little `later`. It is carried there, through the reset, and back.
        later = ZERO
        parts = zip(
            flow.crossings,
            differential(flow.guards, tangents),
            flow.rates(flow.guards),
            strict=True,
        )
        for has_crossed, offset, rate in parts:
            later = where(has_crossed, -offset / rate, later)
        arriving = {each: tangent + slopes[each] * later for each, tangent in tangents.items()}
        arriving[TIME] = later  # a floor that moves has another speed by then
        leaving = differential([flow.settled.get(each, each) for each in varied], arriving)
        after = substitute(slopes, flow.settled)
        self.settled = {
            tangents[each]: new - after[each] * later
            for each, new in zip(varied, leaving, strict=True)
        }
