"""What constraints and written gaps share: resolving their names, and finding where they push."""

import re
from collections.abc import Iterable, Mapping

from pendula.algebra.calculus import gradient
from pendula.algebra.graph import ZERO, Node, variable, walk
from pendula.errors import InputError
from pendula.model.formulas import FormulaScope, names_of, refuse_names
from pendula.model.frames import Vector
from pendula.model.names import SystemNames
from pendula.model.system import Push

# Text such as a = b. It must be caught before it is parsed, which might drop the left side.
EQUATION = re.compile(r"[^<>]*=[^<>]*")
_STEP_OPERATIONS = ("less", "equal", "sign", "floor")  # they hide their operands from a gradient


class PushFinder:
    """Resolves the bodies' names in constraints and gaps, and records where each pushes.

    Args:
        system: The system's names.
        scope: Reads the formulas. All the bodies must have been read.
        points: The position in the world of each named point.

    Attributes:
        written: Each constraint and gap, with names such as tip_x still in it.
        pushes: Where each of those acts, if it is written in named points alone.
    """

    def __init__(
        self, system: SystemNames, scope: FormulaScope, points: Mapping[str, Vector]
    ) -> None:
        self._scope = scope
        self._points = points
        self._velocities = system.velocities
        self._variables = {*system.configuration, *system.velocities}
        self.written: dict[str, Node] = {}
        self.pushes: dict[str, list[Push]] = {}

    def add(self, name: str, written: Node) -> Node:
        """Record a constraint or a gap, and return it with the bodies' names resolved.

        Args:
            name: Its name.
            written: Its formula, which may still have names such as tip_x.
        """
        if not self.moves(written):
            raise InputError("it does not depend on any coordinate or rate.")
        self.written[name] = written
        pushes = self.pushes_by_point(written)
        if pushes is not None:
            self.pushes[name] = list(pushes.values())
        return self._scope.resolved(written)

    def moves(self, written: Node) -> bool:
        """Say whether what was `written` depends on the state, directly or through a body."""
        return not self._variables.isdisjoint(names_of([self._scope.resolved(written)]))

    def has_zero_gradient(self, formula: Node) -> bool:
        """Say whether a `formula` could exert no force, as is so for a condition such as a > b."""
        return all(entry is ZERO for entry in _gradient_by(formula, self._variables))

    def check_linear_in_rates(self, formula: Node) -> None:
        """Refuse a `formula` with a rate in a rate's coefficient, or in a step or a choice."""
        must_be_rate_free = _gradient_by(formula, self._velocities)
        for part in walk([formula]):
            if part.op in _STEP_OPERATIONS:
                must_be_rate_free += part.args
        reason = "it must be linear in the rates, and is not in {}."
        refuse_names(must_be_rate_free, self._velocities, reason)

    def pushes_by_point(self, written: Node) -> dict[str, Push] | None:
        """Find a formula's force at each named point, or None if it also acts in another way.

        The direction is its gradient by that point's position, or by its velocity if the formula
        has rates.

        Args:
            written: The formula, with the points' names, such as tip_x, still in it.
        """
        has_rates = not names_of([self._scope.resolved(written)]).isdisjoint(self._velocities)
        suffix = "_dot" if has_rates else ""
        components = {}
        for point in self._points:
            components[point] = [f"{point}_{axis}{suffix}" for axis in "xyz"]

        # If any other name leads to what is constrained, some force acts elsewhere than at points.
        names = names_of([written])
        other_names = names.difference(*components.values())
        reached = names_of(self._scope.resolved(variable(name)) for name in other_names)
        constrained = self._velocities if has_rates else self._variables
        if not reached.isdisjoint(constrained):
            return None

        pushes = {}
        for point, own_names in components.items():
            if names.isdisjoint(own_names):
                continue
            direction = [self._scope.resolved(entry) for entry in _gradient_by(written, own_names)]
            if any(entry is not ZERO for entry in direction):
                pushes[point] = Push(self._points[point], direction)
        return pushes


def _gradient_by(formula: Node, names: Iterable[str]) -> list[Node]:
    return gradient(formula, [variable(name) for name in names])
