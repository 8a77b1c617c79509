"""Which method the integrator "auto" stands for: collocation, wherever it is quicker and as safe.

Collocation wins by taking few, long steps. So it loses where something else keeps the steps short:
a controller's samples, contacts, kinks, or at a loose tolerance the limits of step_limit.py. The
section `choice` of benchmarks/trajectory.py times both methods on every scene.

Its error estimate assumes that the derivatives are analytic. A faint kink, as in 1e-6 √(x² + y²),
could pass unseen within a long step, so a system that may have one is not given to it.

The choice depends on the system's formulas and the tolerance alone, so a run can be repeated.
"""

from pendula.algebra.conditions import LIMITED_DOMAIN
from pendula.algebra.graph import Node, dependents
from pendula.cache.kept import kept
from pendula.dynamics.flow import Flow
from pendula.dynamics.kinematics import TIME
from pendula.integrators.methods import ADAPTIVE, AUTO, COLLOCATION
from pendula.integrators.trajectory import TrajectoryKernel

MAX_TOLERANCE = 1e-10
# Of the derivatives of a system with constraints. More than this no longer gain from lanes.
MAX_CONSTRAINED_LINES = 3000

_WITH_BRANCH_POINTS = {*LIMITED_DOMAIN, "atan2"}


def chosen_method(kernel: TrajectoryKernel, integrator: str, tolerance: float) -> str:
    """Name the method in METHODS that a trajectory uses.

    Args:
        kernel: The system's compiled routines.
        integrator: The experiment's. Any but AUTO is used as it is.
        tolerance: The error that is allowed in a step.
    """
    if integrator != AUTO:
        return integrator
    if tolerance <= MAX_TOLERANCE and _suits_collocation(kernel):
        return COLLOCATION
    return ADAPTIVE


@kept
def _suits_collocation(kernel: TrajectoryKernel) -> bool:
    flow = kernel.flow
    system = flow.equations.system
    has_contacts = flow.contacts or flow.solved_contacts
    if system.sampled or system.external or has_contacts or flow.switches.all:
        return False
    lines = kernel.program.routines["derivatives"].lines
    if kernel.routines["project"] and len(lines) > MAX_CONSTRAINED_LINES:
        return False
    return not (flow.equations.crease_sizes or _may_reach_a_branch_point(flow))


def _may_reach_a_branch_point(flow: Flow) -> bool:
    """Say whether the formulas have a root or the like whose argument no step limit keeps from 0.

    That limit watches divisors, such as the distance in Newton's law of gravity.
    """
    varying = dependents(flow.equations.formulas, [*flow.variables, TIME])
    watched = _factors_of([part.args[1] for part in varying if part.op == "div"])
    for part in varying:
        is_watched_power = part.op in ("sqrt", "pow") and part.args[0] in watched
        if part.op in _WITH_BRANCH_POINTS and not is_watched_power:
            return True
    return False


def _factors_of(divisors: list[Node]) -> set[Node]:
    """Give the `divisors`, and all that they are products or powers of."""
    found: set[Node] = set()
    pending = list(divisors)
    while pending:
        factor = pending.pop()
        if factor not in found and factor.op in ("mul", "neg", "sqrt", "pow"):
            pending += factor.args
        found.add(factor)
    return found
