"""Names such as x_ddot and bob_z_ddot: the second derivatives in time of what has a place.

They are written in `acceleration` of each speed, which only the equations of motion can fill in.
"""

from pendula.algebra.calculus import differential
from pendula.algebra.graph import Node, substituted, variable, walk
from pendula.errors import InputError, quoted, within
from pendula.model.formulas import FormulaScope, names_of, refuse_names
from pendula.model.names import SystemNames
from pendula.model.system import acceleration

_UNSMOOTH_OPERATIONS = ("less", "equal", "sign", "floor", "abs")


class Accelerations:
    """The names NAME_ddot of one system, and what they stand for.

    Args:
        system: The system's variables.
        scope: Its other names. One of those that ends in _ddot keeps its own meaning.

    Attributes:
        names: NAME_ddot, for each name that has a rate.
    """

    def __init__(self, system: SystemNames, scope: FormulaScope) -> None:
        self._scope = scope
        self._velocities = system.velocities
        self._first_order = set(system.coordinates) - system.partners.keys()
        known = set(scope.names)
        moving = [name for name in scope.names if name not in system.parameters]
        names = [f"{name}_ddot" for name in moving if f"{name}_dot" in known]
        self.names = [name for name in names if name not in known]

    def resolved(self, formula: Node, *, drives_motion: bool = False) -> Node:
        """Return a formula with each NAME_ddot replaced by what it stands for.

        Args:
            formula: One that was read with these `names`.
            drives_motion: Whether to refuse what may jump or bend. That has an impulse in its
                acceleration, which would be lost.
        """
        used = sorted(names_of([formula]).intersection(self.names))
        meanings = {variable(name): self._meaning(name, drives_motion) for name in used}
        return substituted(formula, meanings)

    def _meaning(self, name: str, drives_motion: bool) -> Node:
        """Differentiate twice what NAME_ddot is of. The arguments are as for `resolved`."""
        stem = name.removesuffix("_ddot")
        place = self._scope.read(name, stem)
        with within(name):
            refuse_names([place], self._velocities, f"{stem} holds the rate {{}}.")
            reason = "{} is of first order, so it has no acceleration."
            refuse_names([place], self._first_order, reason)
        if drives_motion and any(part.op in _UNSMOOTH_OPERATIONS for part in walk([place])):
            raise InputError(
                f"{quoted(name)} could be infinite, since {stem} may jump or bend. Write it out.",
                name=stem,
            )
        velocity = self._scope.time_derivatives([place])
        (at_steady_speeds,) = self._scope.time_derivatives(velocity)
        speeds = map(variable, self._velocities)
        (from_speeds,) = differential(velocity, {speed: acceleration(speed) for speed in speeds})
        return at_steady_speeds + from_speeds
