"""Finds when, within a fixed step, a measure's condition came true.

Each comparison in the condition has a guard g, which is above zero where it holds. A pixel keeps
the guard's value at the start of its last step. With the value and the rate at the end, that gives
a parabola in u, the fraction of the step that is counted back from its end:

    g(u) = g(end) − r u + c u²

Its root is right to the cube of the step. The root is taken only for the pixel's result, so a step
costs hardly more than it would without.
"""

from collections.abc import Callable, Iterable

from pendula.algebra.conditions import logic_of, margin, without_negation
from pendula.algebra.graph import ONE, ZERO, Node, apply, largest, variable, where


class Crossing:
    """Locates a condition within the step at whose end it was first seen to hold.

    Args:
        condition: The measure's event.
        rates: Differentiates formulas in time, along the motion.
        step: The step's length.

    Attributes:
        guards: Fields for a pixel's record, each with the guard that it keeps from a step's start.
        lag: For what fraction of the step the condition has held, from the record at its end.
    """

    def __init__(
        self, condition: Node, rates: Callable[[Iterable[Node]], list[Node]], step: Node
    ) -> None:
        self._rates = rates
        self._step = step
        self.guards: dict[Node, Node] = {}
        condition = without_negation(condition)
        lags: dict[Node, Node] = {}
        for part in logic_of(condition):
            if part.op == "and":
                lags[part] = -largest(-lags[side] for side in part.args)
            elif part.op == "or":
                lags[part] = largest(lags[side] for side in part.args)
            else:
                lags[part] = self._lag_of(part)
        self.lag = lags[condition]

    def _lag_of(self, comparison: Node) -> Node:
        """Give the fraction of the step for which a comparison has held."""
        guard = margin(comparison)
        before = variable(f"#guard {len(self.guards)}")
        self.guards[before] = guard
        (rate,) = self._rates([guard])
        root = _root_of_parabola(before, guard, rate * self._step)
        return where(guard > 0, where(before > 0, ONE, root), ZERO)


def _root_of_parabola(first: Node, last: Node, last_slope: Node) -> Node:
    """Find where a guard rose through zero, as a fraction of the step back from its end.

    Args:
        first: Its value at the step's start, which is at most zero.
        last: Its value at the end, which is above zero.
        last_slope: Its rate there, times the step.
    """
    gain = last - first  # the unit of all that follows, so that no square overflows
    height = last / gain
    slope = last_slope / gain
    discriminant = largest([slope * slope - 4 * (slope - 1) * height, ZERO])
    root = 2 * height / (slope + discriminant**0.5)
    # Where the guard has no rate, as at the edge of a square root, the secant serves.
    root = where(apply("within", root, 1), root, height)
    return where(apply("within", root, 2), root, ZERO)
