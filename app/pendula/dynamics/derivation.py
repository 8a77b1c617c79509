"""The equations of a `System`, by the form in which it is written."""

from pendula.cache.kept import kept
from pendula.dynamics.equations import Equations, HamiltonEquations, OdeEquations
from pendula.dynamics.lagrange import LagrangeEquations
from pendula.model.system import System


@kept
def derive(system: System) -> Equations:
    """Derive the equations of motion of a `system`. The result is shared, so do not change it."""
    if system.is_lagrangian:
        return LagrangeEquations(system)
    if system.derivatives:
        return OdeEquations(system)
    return HamiltonEquations(system)
