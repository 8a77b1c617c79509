"""An impact, by Poisson's law in two phases.

Compression stops the contacts that are closing. Expansion then gives each its restitution times the
impulse that it took, and more to any that would close again. Friction acts in both, by Coulomb's
law. That can gain energy where several contacts are hit at once, so the restitutions are then
scaled down until it does not.

An impact involves the contacts that are hit and those that press. One that merely touches is struck
an instant later, which is how an impulse runs along a row of balls.
"""

import math
from typing import Any

from pendula.codegen.jit import driver_part, inlined_part
from pendula.dynamics.friction.loops.cones import slide_along, solve_cones
from pendula.dynamics.friction.loops.islands import (
    LEFT_OUT,
    Geometry,
    Island,
    add_motion,
    label_islands,
    take_island,
    tangential_size,
    whole_size,
)
from pendula.dynamics.friction.loops.memory import (
    copy_points,
    free_since,
    mark_of,
    new_indices,
    new_points,
)
from pendula.dynamics.friction.records import HELD, JAMMED, ROWS, TILTED
from pendula.model.contact_modes import ROUGH

LIGHT_HIT = 1e-2  # of the speed of the hardest. A lighter one is left for an instant later.
# Bodies that rattle move as one after so many impacts for each contact that touches, over
# the loss in each. This is inelastic collapse. They do so in any case after MAX_RATTLE for each.
COLLAPSE = 10
MAX_RATTLE = 50
PILE = 8  # contacts that touch. Among fewer an impact counts for less, so that more are followed.
FRICTION_LOSS = 0.1  # the most that friction counts for, in judging how soon a rattle dies
JAM_LEADS = (0.1, 1e-3, 1e-6, 0.0)  # as fractions of the time in which a slip could stop
GAIN_ROUNDING = 1e-12  # of the terms of the change in energy
HALVINGS = 30  # in the search for restitutions that gain none


@inlined_part
def find_impact(geometry: Geometry, states: Any, impacts: float, results: Any, pool: int) -> None:
    """Find what the contacts that are closing or jammed do to the speeds.

    Args:
        geometry: That of all the contacts.
        states: A record of STATE for each.
        impacts: How many have just come in quick succession.
        results: The `Results` of tasks.py. Its two tables of points get the two phases.
        pool: For its arrays.
    """
    is_hit = new_indices(pool, len(states))
    _find_hits(states, is_hit)
    hit_count = 0
    crowd = 1.0
    for contact, state in enumerate(states):
        hit_count += is_hit[contact]
        crowd += state.is_touching
    if hit_count == 0:
        return
    loss = _loss(states, is_hit)
    results.summary[0].is_impact = 1.0
    results.summary[0].loss = loss * min(crowd / PILE, 1.0)

    collapses = impacts * loss > COLLAPSE * crowd or impacts > MAX_RATTLE * crowd
    for contact, state in enumerate(states):
        can_rebound = state.velocity[0] < -state.least_rate or state.mode == JAMMED
        if is_hit[contact] and can_rebound and not collapses:
            results.outcomes[contact].rebound = 1.0

    labels = new_indices(pool, len(states))
    _leave_out_bystanders(states, is_hit, results.outcomes, collapses, labels)
    label_islands(geometry, labels, pool)
    for contact in range(len(labels)):
        if is_hit[contact] and labels[contact] != LEFT_OUT:
            mark = mark_of(pool)
            island = take_island(geometry, labels, contact, results.points, pool)
            _strike(island, states, results, pool)
            free_since(pool, mark)


@driver_part
def _leave_out_bystanders(
    states: Any, is_hit: Any, outcomes: Any, collapses: bool, labels: Any
) -> None:
    """Mark the contacts that an impact does not involve.

    Args:
        states: A record of STATE for each contact.
        is_hit: Whether each is hit.
        outcomes: A record of OUTCOME for each, which says whether it rebounds.
        collapses: Whether a rattle ends here, which involves all that touch.
        labels: Is given LEFT_OUT for each bystander.
    """
    is_plastic = True
    for contact, state in enumerate(states):
        if outcomes[contact].rebound and state.restitution != 0:
            is_plastic = False
    for contact, state in enumerate(states):
        # Plastic impacts one after another would come to the same, but never end.
        joins = collapses or (is_plastic and state.restitution == 0)
        is_involved = state.is_touching and (is_hit[contact] or state.mode > 0 or joins)
        if state.is_loaded or not is_involved:
            labels[contact] = LEFT_OUT


@driver_part
def _find_hits(states: Any, is_hit: Any) -> None:
    """Put in `is_hit` whether each contact is hit now, by its entry in `states`.

    A far lighter hit waits, or a body that all but rests against another would move as one with it.
    """
    hardest = 0.0
    for contact, state in enumerate(states):
        speed = -state.velocity[0]
        if state.is_touching and (state.is_struck or speed > state.least_rate):
            is_hit[contact] = 1
            hardest = max(hardest, speed)
    for contact, state in enumerate(states):
        is_hard = is_hit[contact] > 0 and -state.velocity[0] >= LIGHT_HIT * hardest
        is_hit[contact] = is_hard or (state.mode == JAMMED and not state.is_loaded)


@driver_part
def _loss(states: Any, is_hit: Any) -> float:
    """Give about the fraction of its speed that the impact of those that are hit takes away."""
    loss = 0.0
    for contact, state in enumerate(states):
        if is_hit[contact]:
            loss = max(loss, 1 - state.restitution, min(state.kinetic, FRICTION_LOSS))
    return loss


@inlined_part
def _strike(island: Island, states: Any, results: Any, pool: int) -> None:
    """Solve the impact on one `island`, and put it in the `results`."""
    compressed = new_points(pool, len(island.points))
    share = 1.0
    if _gains_energy(island, states, results.outcomes, share, compressed, pool):
        share = 0.0
        for halving in range(1, HALVINGS):
            tried = share + 0.5**halving
            if not _gains_energy(island, states, results.outcomes, tried, compressed, pool):
                share = tried
        _gains_energy(island, states, results.outcomes, share, compressed, pool)

    for i, contact in enumerate(island.members):
        add_motion(island, i, compressed[i].force, results.motion)
        add_motion(island, i, island.points[i].force, results.motion)
        results.outcomes[contact].rebound *= share
        results.points[contact] = compressed[i]
        results.later_points[contact] = island.points[i]


@driver_part
def _gains_energy(
    island: Island, states: Any, outcomes: Any, share: float, compressed: Any, pool: int
) -> bool:
    """Solve both phases, and say whether they give more energy than moving surfaces explain.

    Args:
        island: Its points are given the expansion.
        states: A record of STATE for each of all the contacts.
        outcomes: Likewise of OUTCOME, which says whether each rebounds.
        share: The fraction of the restitutions to use.
        compressed: Is given the island's points after the compression.
        pool: For its arrays.
    """
    points = island.points
    for i, contact in enumerate(island.members):
        _prepare_compression(points[i], states[contact], share * outcomes[contact].rebound)
    _compress(island, states, pool)
    copy_points(points, compressed)

    rebounds = False
    for i, contact in enumerate(island.members):
        restitution = share * outcomes[contact].rebound * states[contact].restitution
        _prepare_expansion(points[i], restitution)
        rebounds |= points[i].offset[0] > 0
    if rebounds:
        solve_cones(island, pool)

    # An impulse does the work of its mean velocity.
    gain = 0.0
    terms = 0.0
    for i, contact in enumerate(island.members):
        for row in range(ROWS):
            before = states[contact].velocity[row]
            change = points[i].rate[row] - compressed[i].bias[row]
            impulse = compressed[i].force[row] + points[i].force[row]
            gain += impulse * (before + change / 2)
            terms += abs(impulse * before)
    return gain > GAIN_ROUNDING * terms


@inlined_part
def _compress(island: Island, states: Any, pool: int) -> None:
    """Solve the first phase for an `island`, whose contacts have these `states`.

    In a jam nothing is closing, so no impulse at all would be a solution too. The forces that cause
    it are therefore let act for a while, which leaves only the true one, and ever more briefly.
    """
    lead = _time_to_stop(island, states)
    for fraction in JAM_LEADS:
        if lead > 0 or fraction == 0:
            _accelerate(island, states, fraction * lead)
            solve_cones(island, pool)
            _accelerate(island, states, -fraction * lead)


@driver_part
def _accelerate(island: Island, states: Any, time: float) -> None:
    """Add to the biases of an `island` what the accelerations in its `states` do in a `time`."""
    for i, contact in enumerate(island.members):
        for row in range(ROWS):
            island.points[i].bias[row] += time * states[contact].acceleration[row]


@driver_part
def _time_to_stop(island: Island, states: Any) -> float:
    """Give about the least time in which a jammed slip of an `island` could stop, or else 0."""
    slowest = math.inf
    greatest = 0.0
    for contact in island.members:
        state = states[contact]
        slip = tangential_size(state.velocity)
        if state.mode == JAMMED and slip > state.least_slip:
            slowest = min(slowest, slip)
        greatest = max(greatest, whole_size(state.acceleration))
    return slowest / greatest if slowest < math.inf and greatest > 0 else 0.0


@driver_part
def _prepare_compression(point: Any, state: Any, rebound: float) -> None:
    """Give a `point` its rates and first modes, from its `state` and its share of `rebound`."""
    # Friction drives the slip towards its reverse, by the slip's restitution.
    point.bias[0] = state.velocity[0]
    for row in range(1, ROWS):
        point.bias[row] = state.velocity[row] * (1 + rebound * state.slip_restitution)
    slides = tangential_size(state.velocity) > state.least_slip
    point.offset[0] = 0.0
    point.force[:] = 0.0
    point.presses = 1.0
    point.kinetic = state.kinetic
    point.mu = state.kinetic if slides else state.static
    # A rough contact stops its slip even with no normal impulse.
    point.is_locked = state.mode == JAMMED and state.static >= ROUGH
    slide_along(point, state.velocity)
    if point.mu > 0 and (point.is_locked or not slides):
        point.grip = HELD
        point.tilt[:] = 0.0


@driver_part
def _prepare_expansion(point: Any, restitution: float) -> None:
    """Make a `point` that has been compressed ready to expand, with this `restitution`."""
    point.offset[0] = restitution * max(point.force[0], 0.0)
    if point.offset[0] > 0:
        point.presses = 0.0
    if point.grip != HELD:
        point.grip = TILTED
    for row in range(ROWS):
        point.bias[row] = point.rate[row]
    point.force[:] = 0.0
