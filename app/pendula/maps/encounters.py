"""Whether a map's fixed steps break down on the way, in close encounters that its starts do not show."""

import numpy as np

from pendula.algebra.graph import ZERO, dependents, stacked, walk
from pendula.maps.backend import Tick, TileJob
from pendula.maps.plan import MapPlan, centres

SIDE = 16  # pixels, of the small map that is tried
LARGE_ERROR, MOST_SPOILT = 0.1, 0.02  # of a start's kinetic and potential energy; of the pixels


def encounter_notices(plan: MapPlan, tick: Tick) -> list[str]:
    """Only for a system that keeps its energy and divides by something that moves, as gravity does by a distance."""
    equations = plan.kernel.equations
    if plan.tolerance or plan.remote or equations.power is not ZERO:
        return []
    moving = dependents([equations.energy], equations.variables)
    divides = any(
        each.op in ("div", "pow", "log") and not moving.isdisjoint(each.args[each.op == "div" :])
        for each in walk([equations.energy])
    )
    if not divides:
        return []
    x, y = (centres(span, SIDE) for span in plan.spans)
    job, energies = TileJob(plan.backend, plan.backend.code.task(x, y, plan.values), range(SIDE**2)), []
    for steps in (0, plan.steps):
        job.advance(steps, tick)
        state = {each.name: row for each, row in zip(plan.kernel.fields, job.tile.records(), strict=True)}
        energies.append(stacked([equations.energy, equations.kinetic], plan.values | state, (SIDE**2,)).T)
    (before, kinetic), (after, _) = energies
    sizes = np.abs(kinetic) + np.abs(before - kinetic)
    sizes = np.maximum(sizes, np.median(sizes))  # a start's own may happen to be zero
    spoilt = np.mean(np.abs(after - before) > LARGE_ERROR * sizes)
    if spoilt <= MOST_SPOILT:
        return []
    return [
        f"A step of {plan.dt:g} s is too long for about {spoilt:.0%} of the pixels, whose energy goes wrong. "
        "Give a tolerance for adaptive steps."
    ]
