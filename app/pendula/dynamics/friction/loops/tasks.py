"""The one compiled function that the graph calls, and the simplest of its three tasks.

solver.py lays out its arguments, and records.py says what they hold.
"""

from typing import Any, NamedTuple

from numba import types

from pendula.codegen.jit import Jit, driver_factory, driver_part, inlined_part
from pendula.dynamics.friction.loops.alone import solve_alone
from pendula.dynamics.friction.loops.choice import choose_modes, measure
from pendula.dynamics.friction.loops.cones import OVERSTEP, mismatch_of, rate_scale, strain_of
from pendula.dynamics.friction.loops.impact import find_impact
from pendula.dynamics.friction.loops.islands import (
    LEFT_OUT,
    TINY,
    Geometry,
    Island,
    add_motion,
    add_rates,
    label_islands,
    take_island,
    whole_size,
)
from pendula.dynamics.friction.loops.memory import (
    close_pool,
    events_at,
    floats_at,
    free_since,
    integers_at,
    mark_of,
    new_indices,
    new_matrix,
    open_pool,
    outcomes_at,
    points_at,
    states_at,
    summaries_at,
    zeros,
)
from pendula.dynamics.friction.loops.sharing import correct_forces, factorise, start_forces
from pendula.dynamics.friction.records import (
    FORCES,
    IMPACT,
    POINT,
    ROWS,
    STATE,
    SUMMARY,
    TILTED,
    WORD,
)

_STATE_WORDS = STATE.itemsize // WORD
_SUMMARY_BYTES = SUMMARY.itemsize
_POINT_BYTES = POINT.itemsize


class Results(NamedTuple):
    """The parts of the output, in their order. For FORCES it ends after the first three.

    Attributes:
        motion: A number for each speed.
        summary: One record of SUMMARY.
        points: A record of POINT for each contact.
        later_points: Another, for an impact's second phase.
        outcomes: A record of OUTCOME for each contact.
    """

    motion: Any
    summary: Any
    points: Any
    later_points: Any
    outcomes: Any


@driver_factory
def compile_tasks(jit: Jit) -> int:
    """Compile `do_task` by `jit`, and give its address."""
    return jit.for_address(do_task, types.void(types.CPointer(types.int64), types.int64))


def do_task(arguments: Any, output: int) -> None:
    """Do one task. `arguments` has its arrays' addresses, and `output` is that of zeros to fill."""
    sizes = floats_at(arguments[0], 6)
    task = int(sizes[0])
    contacts = int(sizes[1])
    width = int(sizes[2])
    entries = int(sizes[3])
    speeds = int(sizes[4])
    mobility_entries = int(sizes[5])
    geometry = Geometry(
        floats_at(arguments[1], contacts, width, entries),
        floats_at(arguments[2], contacts, entries),
        floats_at(arguments[3], speeds, mobility_entries),
        floats_at(arguments[4], speeds, mobility_entries),
        floats_at(arguments[5], speeds),
    )
    motion = floats_at(arguments[6], speeds)
    results = _results_at(output, speeds, contacts)

    pool = open_pool()
    if task == FORCES:
        points = points_at(arguments[7], contacts)
        _find_forces(geometry, motion, points, results, pool)
    else:
        states = states_at(_copy_of(arguments[7], contacts * _STATE_WORDS, pool), contacts)
        event = events_at(arguments[8], 1)[0]
        results.summary[0].acceleration = measure(geometry, states, motion, event)
        if task == IMPACT:
            find_impact(geometry, states, event.impacts, results, pool)
        else:
            choose_modes(geometry, states, results, pool)
    close_pool(pool)


@driver_part
def _results_at(address: int, speeds: int, contacts: int) -> Results:
    """Divide the output at an `address` into its parts, for so many `speeds` and `contacts`."""
    summary = address + speeds * WORD
    points = summary + _SUMMARY_BYTES
    later_points = points + contacts * _POINT_BYTES
    outcomes = later_points + contacts * _POINT_BYTES
    return Results(
        floats_at(address, speeds),
        summaries_at(summary, 1),
        points_at(points, contacts),
        points_at(later_points, contacts),
        outcomes_at(outcomes, contacts),
    )


@driver_part
def _copy_of(address: int, count: int, pool: int) -> int:
    """Copy the `count` words at an `address` into a `pool`, and give their address there."""
    copy_address = zeros(pool, count)
    original = integers_at(address, count)
    copy = integers_at(copy_address, count)
    for i in range(count):
        copy[i] = original[i]
    return copy_address


@inlined_part
def _find_forces(geometry: Geometry, motion: Any, points: Any, results: Results, pool: int) -> None:
    """Find the contacts' forces in given modes, and the motion that they leave.

    Args:
        geometry: That of all the contacts.
        motion: That of the speeds, without these forces.
        points: A record of POINT for each contact, whose bias leaves out that motion.
        results: Is filled in.
        pool: For its arrays.
    """
    for speed in range(len(motion)):
        results.motion[speed] = motion[speed]
    labels = new_indices(pool, len(points))
    for contact, point in enumerate(points):
        if not point.presses and point.grip == TILTED and whole_size(point.offset) == 0:
            labels[contact] = LEFT_OUT
    label_islands(geometry, labels, pool)
    for first in range(len(labels)):
        if labels[first] != LEFT_OUT:
            mark = mark_of(pool)
            island = take_island(geometry, labels, first, points, pool)
            _solve_island(geometry, island, results.motion, pool)
            _report(geometry, island, motion, results)
            free_since(pool, mark)


@inlined_part
def _solve_island(geometry: Geometry, island: Island, motion: Any, pool: int) -> None:
    """Find the forces of an `island`, and add what they do to the `motion`."""
    points = island.points
    start_forces(island)
    for i in range(len(points)):
        add_motion(island, i, points[i].force, motion)
    if solve_alone(geometry, island, motion, pool):
        return
    factors = factorise(island, 0.0, pool)
    changes = new_matrix(pool, len(points), ROWS)
    # The second round starts from the motion itself, so what is held has not even rounding left.
    for _ in range(2):
        for i, contact in enumerate(island.members):
            for row in range(ROWS):
                points[i].rate[row] = points[i].bias[row]
            add_rates(geometry, contact, motion, points[i].rate)
        correct_forces(island, factors, changes, pool)
        for i in range(len(points)):
            add_motion(island, i, changes[i], motion)


@driver_part
def _report(geometry: Geometry, island: Island, free_motion: Any, results: Results) -> None:
    """Put a solved `island` in the `results`, judged against the `free_motion` without it."""
    points = island.points
    for i, contact in enumerate(island.members):
        add_rates(geometry, contact, free_motion, points[i].bias)
    scale = rate_scale(island)
    for i, contact in enumerate(island.members):
        weight = points[i].slip_weight if points[i].is_loaded else points[i].weight
        points[i].tolerance = OVERSTEP * scale / weight
        results.points[contact] = points[i]
    summary = results.summary[0]
    summary.strain = max(summary.strain, strain_of(island))
    # These rates are from before the last round, which is soon enough to show it.
    summary.mismatch = max(summary.mismatch, mismatch_of(island) / (scale + TINY))
