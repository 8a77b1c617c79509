"""Finds the modes in which an island's contacts obey Signorini's and Coulomb's laws.

With u = W P + bias the rates, and P the forces or the impulses, each contact needs

    uₙ ≥ 0,    Pₙ ≥ its offset,    and one of those two with equality
    |Pₜ| ≤ μ Pₙ,    and uₜ = 0 unless Pₜ is on that round cone and opposes uₜ

It solves in some modes, and changes those that the solution shows to be wrong. For a slip in a
plane that is Newton's method, on the equations of Alart and Curnier. It usually ends at once.

If not, the contacts are made soft, which makes the method converge, and are pressed on from where
the last solve left them while the softness is taken away (the proximal point method).
"""

import math
from typing import Any

from pendula.codegen.jit import driver_part, inlined_part
from pendula.dynamics.friction.loops.islands import TINY, Island, tangential_size, whole_size
from pendula.dynamics.friction.loops.matrices import add_multiple
from pendula.dynamics.friction.loops.memory import (
    copy_points,
    free_since,
    mark_of,
    new_matrix,
    new_points,
    new_vector,
)
from pendula.dynamics.friction.loops.sharing import correct_forces, factorise, start_forces
from pendula.dynamics.friction.records import HELD, MAX_STRAIN, ROWS, TILTED, TURNING

# As fractions of `rate_scale`.
SOLVED = 1e-12
SLIPPING = 1e-11  # a slip that grows faster has broken away
OVERSTEP = 1e-10  # how far a force passes its limit before its event, so that it is seen to have

BLOCK_ROUNDS = 5  # after these, only one mode changes at a time, which cycles less often
MAX_ROUNDS = 12
MAX_SOFT_SOLVES = 60
SINGULAR_STRAIN = 1e10  # as for a disc that slides in a square corner, with μ = 1
MAX_GIVE = 1e20  # times the weight
FIRST_SOFTNESS = 1e-5  # of the least weight


@driver_part
def rate_scale(island: Island) -> float:
    """Give the size of the terms in the rates of an `island`, against which errors are judged."""
    scale = 0.0
    for point in island.points:
        # Large forces that cancel, as under a heavy body, leave only their rounding.
        response = point.weight * abs(point.force[0])
        response += point.slip_weight * tangential_size(point.force)
        scale = max(scale, whole_size(point.bias), 1e-2 * response)
    return scale


@driver_part
def strain_of(island: Island) -> float:
    """Give the greatest force of the sliding contacts of an `island`, over what brings it about."""
    cause = TINY
    strain = 0.0
    for point in island.points:
        cause = max(cause, whole_size(point.bias), point.weight * point.offset[0])
        if point.presses and tangential_size(point.tilt) > 0:
            strain = max(strain, point.weight * abs(point.force[0]))
    return strain / cause


@driver_part
def mismatch_of(island: Island) -> float:
    """Sum the rates of an `island` that should be zero. Redundant ones may ask the impossible."""
    mismatch = 0.0
    for point in island.points:
        mismatch += point.presses * abs(point.rate[0])
        mismatch += (point.grip == HELD) * tangential_size(point.rate)
    return mismatch


@driver_part
def slide_along(point: Any, slip: Any) -> None:
    """Tilt the force of a `point` against a `slip`."""
    size = tangential_size(slip) + TINY
    point.grip = TILTED
    for row in range(1, ROWS):
        point.tilt[row] = -point.mu * (slip[row] / size)


@driver_part
def solve_cones(island: Island, pool: int) -> bool:
    """Find an island's modes and forces, with kinetic friction wherever static friction fails.

    Args:
        island: Its points have the modes and forces that are tried first, and get the solution.
        pool: For its arrays.

    Returns:
        Whether a solution was found. If not, the points have the nearest to one.
    """
    while True:
        is_solved = _solve(island, pool)
        threshold = SLIPPING * rate_scale(island)
        has_broken_away = False
        for i in range(len(island.points)):
            point = island.points[i]
            slips = point.grip != HELD and tangential_size(point.rate) > threshold
            if slips and point.mu > point.kinetic:
                point.mu = point.kinetic
                slide_along(point, point.rate)
                has_broken_away = True
        if not has_broken_away:
            return bool(is_solved)


@inlined_part
def _solve(island: Island, pool: int) -> bool:
    """Do as `solve_cones` does, with each point's coefficient as it is."""
    mark = mark_of(pool)
    points = island.points
    accepted = new_points(pool, len(points))  # the last soft solution
    copy_points(points, accepted)
    softness = math.inf
    for i in range(len(points)):
        if not points[i].is_loaded:
            softness = min(softness, FIRST_SOFTNESS * points[i].weight)
        else:
            softness = min(softness, FIRST_SOFTNESS * points[i].slip_weight)

    is_solved = _iterate(island, 0.0, accepted, pool)
    for _ in range(MAX_SOFT_SOLVES):
        if is_solved:
            break
        copy_points(accepted, points)
        if not _iterate(island, softness, accepted, pool):
            softness *= 10
            continue
        is_solved = softness * _greatest_change(accepted, points) < SOLVED * rate_scale(island)
        copy_points(points, accepted)
        softness /= 5
        if is_solved or strain_of(island) > MAX_STRAIN:
            break
        # The soft modes are usually the true ones. Going on softly would instead leave a contact
        # that is at its limit just inside its cone, to reach that again at once.
        is_solved = _iterate(island, 0.0, accepted, pool)
    if not is_solved:
        copy_points(accepted, points)
    free_since(pool, mark)
    return bool(is_solved)


@driver_part
def _greatest_change(before: Any, after: Any) -> float:
    """Give the greatest difference between the forces of some points `before` and `after`."""
    change = 0.0
    for i in range(len(before)):
        for row in range(ROWS):
            change = max(change, abs(after[i].force[row] - before[i].force[row]))
    return change


@driver_part
def _iterate(island: Island, softness: float, anchors: Any, pool: int) -> bool:
    """Solve and change the modes in turn, and say whether that came to an end.

    Args:
        island: Its points have the first modes.
        softness: The rate at which a point gives way, for each unit of force beyond its anchor's.
        anchors: A record for each point, with that force.
        pool: For its arrays.
    """
    for round_index in range(MAX_ROUNDS):
        mark = mark_of(pool)
        factors = factorise(island, softness, pool)
        changes = new_matrix(pool, len(island.points), ROWS)
        start_forces(island)
        _start_from(anchors, island.points)
        for _ in range(2):  # the second takes out the rounding
            _find_rates(island, softness, anchors, pool)
            correct_forces(island, factors, changes, pool)
        _find_rates(island, softness, anchors, pool)
        free_since(pool, mark)
        if strain_of(island) > SINGULAR_STRAIN:
            return False
        tolerance = SOLVED * rate_scale(island)
        is_consistent = mismatch_of(island) <= 10 * tolerance
        is_changed = _revise(island, softness, tolerance, round_index >= BLOCK_ROUNDS, pool)
        if not is_changed:
            return bool(is_consistent)
    return False


@driver_part
def _start_from(anchors: Any, points: Any) -> None:
    """Move the unknown forces of some `points` to their `anchors`'. Redundant ones stay nearest."""
    for i in range(len(points)):
        point = points[i]
        extra = point.presses * max(anchors[i].force[0] - point.offset[0], 0.0)
        point.force[0] += extra
        for row in range(1, ROWS):
            point.force[row] += (
                anchors[i].force[row] if point.grip == HELD else extra * point.tilt[row]
            )


@driver_part
def _find_rates(island: Island, softness: float, anchors: Any, pool: int) -> None:
    """Find the rates of an `island` from its forces. The arguments are those of `_iterate`."""
    points = island.points
    width = island.width
    rates = new_vector(pool, len(island.coupling))
    for i in range(len(points)):
        for row in range(width):
            add_multiple(points[i].force[row], island.coupling[i * width + row], rates)
    for i in range(len(points)):
        for row in range(width):
            yielding = softness * (points[i].force[row] - anchors[i].force[row])
            points[i].rate[row] = points[i].bias[row] + rates[i * width + row] + yielding


@driver_part
def _revise(island: Island, softness: float, tolerance: float, only_one: bool, pool: int) -> bool:
    """Change the modes that the solution shows to be wrong, and say whether any was.

    Args:
        island: It has just been solved.
        softness: That of the solve.
        tolerance: A rate that counts as zero.
        only_one: Whether only the first wrong mode changes. Directions are always brought on.
        pool: For its arrays.
    """
    trial = new_vector(pool, ROWS)
    before = new_points(pool, 1)
    is_changed = False
    has_switched = False
    for i in range(len(island.points)):
        point = island.points[i]
        before[0] = point
        _revise_normal(point, softness, tolerance)
        has_turned = False
        if not point.is_locked:
            has_turned = _revise_friction(point, softness, tolerance, trial)
        switches = point.presses != before[0].presses
        switches |= (point.grip == HELD) != (before[0].grip == HELD)
        if switches and has_switched and only_one:
            island.points[i] = before[0]
        has_switched |= switches
        is_changed |= switches or has_turned
    return is_changed


@driver_part
def _revise_normal(point: Any, softness: float, tolerance: float) -> None:
    """Let a point go if it pulls, or have it press if it sinks."""
    if point.presses:
        weight = (point.weight + softness) * (1 + tangential_size(point.tilt))
        point.presses = (point.force[0] - point.offset[0]) * weight >= -tolerance
    elif not point.is_loaded:
        point.presses = point.rate[0] < -tolerance


@driver_part
def _revise_friction(point: Any, softness: float, tolerance: float, trial: Any) -> bool:
    """Let a point stick or slide, as it must, and say whether its friction has yet to turn.

    Args:
        point: Its normal mode has been revised already.
        softness: That of the solve.
        tolerance: A rate that counts as zero.
        trial: Room for a vector.
    """
    normal = point.offset[0]
    if point.presses:
        normal = max(normal, point.force[0] - point.rate[0] / (point.weight + softness))
    limit = point.mu * normal
    if point.mu <= 0 or not (point.presses or limit > 0):
        point.grip = TILTED
        point.tilt[:] = 0.0
        return False

    # The trial is the slip that it would have without its own friction.
    weight = point.slip_weight + softness
    agreement = 0.0
    for row in range(1, ROWS):
        trial[row] = point.rate[row] - weight * point.force[row]
        agreement -= trial[row] * point.tilt[row]
    size = tangential_size(trial)
    excess = size - weight * limit
    if point.grip == HELD and excess <= tolerance:
        return False
    # Friction that would turn right round sticks first.
    if point.grip != HELD and (excess < -tolerance or (agreement < 0 and size > tolerance)):
        point.grip = HELD
        point.tilt[:] = 0.0
        return False
    if size <= tolerance:  # it bears nothing, and so has no direction
        return False

    slide_along(point, trial)
    if limit > 0:
        point.grip = TURNING
        point.give = min(max(excess, 0.0) / limit, MAX_GIVE * weight)
    for row in range(1, ROWS):
        trial[row] = point.force[row] - point.tilt[row] * point.force[0]
    return bool(weight * tangential_size(trial) > tolerance)
