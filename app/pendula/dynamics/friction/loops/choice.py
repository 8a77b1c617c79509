"""The modes in which the motion goes on after an event.

A contact that is leaving or still closing is open. For the rest, the laws of cones.py are solved in
accelerations: those that slip have their friction against that slip, and the others may stick.
"""

import math
from typing import Any

from pendula.codegen.jit import driver_part, inlined_part
from pendula.dynamics.friction.loops.cones import (
    SLIPPING,
    SOLVED,
    rate_scale,
    slide_along,
    solve_cones,
    strain_of,
)
from pendula.dynamics.friction.loops.islands import (
    LEFT_OUT,
    Geometry,
    Island,
    add_rates,
    label_islands,
    take_island,
    tangential_size,
    whole_size,
)
from pendula.dynamics.friction.loops.memory import free_since, mark_of, new_indices
from pendula.dynamics.friction.records import HELD, JAMMED, MAX_STRAIN, ROWS
from pendula.model.contact_modes import ROUGH, SLIDING, STRAINED, STUCK

LIFTING = 1e-3  # of the least rate that is followed
ALONG = 0.9  # the cosine of the angle within which a slip has a direction


@driver_part
def measure(geometry: Geometry, states: Any, accelerations: Any, event: Any) -> float:
    """Complete the contacts' accelerations, and find the least rate and slip that each follows.

    Args:
        geometry: That of all the contacts.
        states: A record of STATE for each, which is filled in.
        accelerations: Those of the speeds, with no forces of contacts.
        event: The record of EVENT.

    Returns:
        The greatest acceleration of any gap or slip that touches. A closed contact has none until
        its neighbour is struck, so that one counts for all.
    """
    greatest = 0.0
    for contact in range(len(states)):
        state = states[contact]
        if state.is_touching:
            add_rates(geometry, contact, accelerations, state.acceleration)
            greatest = max(greatest, whole_size(state.acceleration))
    for contact in range(len(states)):
        state = states[contact]
        hop_in_rounding = math.sqrt(state.gap_rounding * greatest)
        state.least_rate = event.brief * greatest + state.rate_rounding + hop_in_rounding
        brief = event.brief_slip if state.is_spatial else event.brief
        state.least_slip = brief * greatest + state.slip_rounding
    return greatest


@inlined_part
def choose_modes(geometry: Geometry, states: Any, results: Any, pool: int) -> None:
    """Choose every contact's mode.

    Args:
        geometry: That of all the contacts.
        states: A record of STATE for each, after `measure`.
        results: The `Results` of tasks.py, whose outcomes are filled in.
        pool: For its arrays.
    """
    labels = new_indices(pool, len(states))
    for contact, state in enumerate(states):
        if state.is_touching and abs(state.velocity[0]) <= state.least_rate:
            _prepare(results.points[contact], state)
        else:
            labels[contact] = LEFT_OUT
    label_islands(geometry, labels, pool)
    for first in range(len(labels)):
        if labels[first] != LEFT_OUT:
            mark = mark_of(pool)
            island = take_island(geometry, labels, first, results.points, pool)
            _choose(island, states, results.outcomes, pool)
            free_since(pool, mark)


@driver_part
def _prepare(point: Any, state: Any) -> None:
    """Give the `point` of a contact that rests in this `state` its rates and its first modes."""
    for row in range(ROWS):
        point.bias[row] = state.acceleration[row]
    point.is_loaded = state.is_loaded
    point.offset[0] = state.is_loaded
    point.presses = not state.is_loaded
    point.kinetic = state.kinetic
    point.is_locked = tangential_size(state.velocity) > state.least_slip
    if point.is_locked:
        point.mu = state.kinetic
        slide_along(point, state.velocity)
    elif state.static > 0:
        point.mu = state.static
        point.grip = HELD


@inlined_part
def _choose(island: Island, states: Any, outcomes: Any, pool: int) -> None:
    """Solve one `island`, and fill in the `outcomes` of its contacts."""
    points = island.points
    was_jammed = False
    rough_one_slips = False
    for i, contact in enumerate(island.members):
        was_jammed |= states[contact].mode == JAMMED
        if points[i].is_locked and not points[i].is_loaded:
            rough_one_slips |= points[i].mu >= ROUGH

    is_solved = solve_cones(island, pool)
    is_strained = strain_of(island) > MAX_STRAIN / 10
    jams = (rough_one_slips or is_strained or not is_solved) and not was_jammed
    has_no_way = was_jammed and not is_solved
    if has_no_way:
        # Not even an impulse helped. It goes on for an instant without the friction of sliding.
        for i in range(len(points)):
            points[i].tilt[:] = 0.0
        solve_cones(island, pool)

    scale = rate_scale(island)
    for i, contact in enumerate(island.members):
        outcome = outcomes[contact]
        _record_mode(outcome, points[i], states[contact], scale)
        if jams:
            outcome.mode = JAMMED
        if has_no_way and points[i].is_locked:
            outcome.direction[:] = 0.0


@driver_part
def _record_mode(outcome: Any, point: Any, state: Any, scale: float) -> None:
    """Fill in the `outcome` of a `point` in this `state`. `scale` is its island's `rate_scale`."""
    # A rate that is too slow to follow is made zero, unless it is growing. Events that come often,
    # as a controller's samples do, would otherwise never let it start.
    lifts_off = state.velocity[0] > LIFTING * state.least_rate and point.rate[0] > SLIPPING * scale
    outcome.is_resting = not (point.is_loaded or lifts_off)
    response = point.weight * point.force[0] + point.slip_weight * tangential_size(point.force)
    # One that bears nothing merely touches.
    if not (point.is_loaded or (point.presses and response > SOLVED * scale / 10)):
        return

    outcome.mode = SLIDING
    outcome.force[0] = point.force[0]
    if point.is_locked:
        _set_direction(outcome, state.velocity, 1.0)
    elif point.grip != HELD and tangential_size(point.rate) > SLIPPING * scale:
        _set_direction(outcome, point.rate, 1.0)
        _set_direction(outcome, point.tilt, -1.0)
        outcome.is_still = state.static > 0 and not _is_along(state.velocity, outcome.direction)
    elif tangential_size(point.tilt) > 0:
        outcome.mode = STRAINED
        outcome.is_still = 1.0
        _set_direction(outcome, point.tilt, -1.0)
    elif state.static > 0:
        outcome.mode = STUCK
        outcome.is_still = 1.0
        for row in range(1, ROWS):
            outcome.force[row] = point.force[row]
    else:
        outcome.direction[1] = 1.0


@driver_part
def _is_along(slip: Any, direction: Any) -> bool:
    """Say whether a `slip` is close to a unit `direction`."""
    along = 0.0
    for row in range(1, ROWS):
        along += slip[row] * direction[row]
    return bool(along > ALONG * tangential_size(slip))


@driver_part
def _set_direction(outcome: Any, vector: Any, sign: float) -> None:
    """Point the slip of an `outcome` along `sign` times a `vector`, unless that is zero."""
    size = tangential_size(vector)
    if size > 0:
        for row in range(1, ROWS):
            outcome.direction[row] = sign * vector[row] / size
