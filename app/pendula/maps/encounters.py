"""Whether a map's fixed steps break down on the way, in impacts or close encounters that its starts do not show."""

from collections.abc import Mapping

import numpy as np

from pendula.algebra.graph import ZERO, dependents, stacked, walk
from pendula.maps.backend import Tick, TileJob
from pendula.maps.fixed import STRUCK
from pendula.maps.kernel import BARRED, DT, STATUS
from pendula.maps.plan import MOST_STEPS, Array, MapPlan, centres

SIDE = 16  # pixels, of the small map that is tried
MOST_SPOILT = 0.02  # of the pixels
LARGE_ERROR = 0.1  # of a start's kinetic and potential energy
FINER, BLURRED = 4, 0.01  # steps in place of one; a change by this share of an event's time or the values' spread


def encounter_notices(plan: MapPlan, tick: Tick) -> list[str]:
    if plan.tolerance or plan.remote:
        return []
    has_contacts = bool(plan.system.contacts)
    if has_contacts and plan.measure.is_error:  # which is meant to change with the step
        return []
    spoilt = _blurred(plan, tick) if has_contacts else _with_wrong_energy(plan, tick)
    if spoilt <= MOST_SPOILT:
        return []
    why = "whose impacts it blurs" if has_contacts else "whose energy goes wrong"
    return [
        f"A step of {plan.dt:g} s is too long for about {spoilt:.0%} of the pixels, {why}. "
        "Give a tolerance for adaptive steps."
    ]


def _trial(plan: MapPlan, values: Mapping[str, float]) -> TileJob:
    x, y = (centres(span, SIDE) for span in plan.spans)
    return TileJob(plan.backend, plan.backend.code.task(x, y, values), range(SIDE**2))


def _state(plan: MapPlan, job: TileJob) -> dict[str, Array]:
    """Of the pixels that were not barred."""
    state = {each.name: row for each, row in zip(plan.kernel.fields, job.tile.records(), strict=True)}
    return {name: row[state[STATUS.name] != BARRED] for name, row in state.items()}


def _blurred(plan: MapPlan, tick: Tick) -> float:
    """The share that meet a contact, and come out otherwise with shorter steps. An impact acts at a step's end."""
    found, has_struck = [], np.zeros(SIDE**2, np.bool_)
    for finer in (1, max(1, min(FINER, MOST_STEPS[plan.precision] // max(1, plan.steps)))):
        job = _trial(plan, plan.values | {DT.name: plan.dt / finer})
        found.append(job.advance(plan.steps * finer, tick).values / (finer if plan.measure.event else 1))
        has_struck |= job.tile.records()[plan.kernel.fields.index(STRUCK)] > 0
    coarse, fine = found
    finite = fine[np.isfinite(fine)]
    if plan.measure.event:
        allowed = np.fmax(2, BLURRED * fine)
    elif plan.measure.is_time:
        allowed = np.fmax(2 * plan.dt, BLURRED * fine)
    else:
        allowed = BLURRED * np.ptp(np.percentile(finite, [5, 95])) if finite.size else 0
    with np.errstate(invalid="ignore"):
        agrees = np.isclose(coarse, fine, 1e-5, np.nan_to_num(allowed), equal_nan=True)
    return float((has_struck & ~agrees).sum() / max(1, (coarse != np.inf).sum()))


def _with_wrong_energy(plan: MapPlan, tick: Tick) -> float:
    """Only for a system that keeps its energy and divides by something that moves, as gravity does by a distance."""
    equations = plan.kernel.equations
    moving = dependents([equations.energy], equations.variables)
    divides = any(
        each.op in ("div", "pow", "log") and not moving.isdisjoint(each.args[each.op == "div" :])
        for each in walk([equations.energy])
    )
    if equations.power is not ZERO or not divides:
        return 0
    job, energies = _trial(plan, plan.values), []
    for steps in (0, plan.steps):
        job.advance(steps, tick)
        state = _state(plan, job)
        energies.append(stacked([equations.energy, equations.kinetic], plan.values | state, state[STATUS.name].shape).T)
    (before, kinetic), (after, _) = energies
    if not before.size:
        return 0
    sizes = np.abs(kinetic) + np.abs(before - kinetic)
    sizes = np.maximum(sizes, np.median(sizes))  # a start's own may happen to be zero
    return float(np.mean(np.abs(after - before) > LARGE_ERROR * sizes))
