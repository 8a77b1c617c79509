"""Islands: the groups of contacts that act on each other, through the bodies that they share.

Only contacts that touch are in any. With J their rows and H the mobility, forces P give them the
rates u = W P + bias, where W = J H Jᵀ is the island's coupling.
"""

import math
from typing import Any, NamedTuple

from pendula.codegen.jit import driver_part
from pendula.dynamics.friction.loops.matrices import add_multiple
from pendula.dynamics.friction.loops.memory import new_indices, new_matrix, new_points
from pendula.dynamics.friction.records import ROWS

LEFT_OUT = -1  # as a contact's label
TINY = 1e-290  # keeps a divisor from zero


class Geometry(NamedTuple):
    """J and H. Each row keeps only the entries that can be other than zero, and their columns.

    Attributes:
        rows: J, by contact, row and entry.
        columns: By contact, the speed of each of those entries.
        mobility: H, by speed and entry.
        mobility_columns: By speed, the speed of each of those entries.
        groups: For each speed, the first of those that a force on it can move.
    """

    rows: Any
    columns: Any
    mobility: Any
    mobility_columns: Any
    groups: Any


class Island(NamedTuple):
    """Some contacts that must be solved together.

    Attributes:
        members: The index of each among all the contacts.
        points: A record of POINT for each.
        width: How many rows each has in the two matrices.
        responses: J H, which is the motion under a unit force along each row.
        coupling: W.
    """

    members: Any
    points: Any
    width: int
    responses: Any
    coupling: Any


@driver_part
def label_islands(geometry: Geometry, labels: Any, pool: int) -> None:
    """Label each contact with a speed that stands for its island, by union and find.

    Args:
        geometry: Says which speeds each contact moves.
        labels: One for each contact. Those that are LEFT_OUT stay so, and the rest are filled in.
        pool: For its arrays.
    """
    parents = new_indices(pool, len(geometry.groups))
    for speed in range(len(parents)):
        parents[speed] = int(geometry.groups[speed])
    for contact in range(len(labels)):
        if labels[contact] != LEFT_OUT:
            root = _root(parents, int(geometry.columns[contact, 0]))
            for column in geometry.columns[contact]:
                parents[_root(parents, int(column))] = root
    for contact in range(len(labels)):
        if labels[contact] != LEFT_OUT:
            labels[contact] = _root(parents, int(geometry.columns[contact, 0]))


@driver_part
def _root(parents: Any, speed: int) -> int:
    while parents[speed] != speed:
        speed = parents[speed]
    return speed


@driver_part
def take_island(geometry: Geometry, labels: Any, member: int, given: Any, pool: int) -> Island:
    """Gather the contacts that share a label, and mark them as LEFT_OUT from now on.

    Args:
        geometry: That of all the contacts.
        labels: One for each contact, from `label_islands`.
        member: Any contact that has this label.
        given: A record of POINT for each contact, of which the island takes copies.
        pool: For its arrays.
    """
    label = labels[member]
    count = 0
    for contact in range(len(labels)):
        count += labels[contact] == label
    members = new_indices(pool, count)
    points = new_points(pool, count)
    count = 0
    for contact in range(len(labels)):
        if labels[contact] == label:
            members[count] = contact
            points[count] = given[contact]
            labels[contact] = LEFT_OUT
            count += 1

    width = geometry.rows.shape[1]
    responses = new_matrix(pool, count * width, len(geometry.groups))
    coupling = new_matrix(pool, count * width, count * width)
    island = Island(members, points, width, responses, coupling)
    _fill_responses(geometry, island)
    _fill_coupling(geometry, island)
    return island


@driver_part
def _fill_responses(geometry: Geometry, island: Island) -> None:
    """Find the motion under a unit force along each of an island's rows."""
    for i, contact in enumerate(island.members):
        for entry in range(geometry.columns.shape[1]):
            pushed = int(geometry.columns[contact, entry])
            for k in range(geometry.mobility.shape[1]):
                moved = int(geometry.mobility_columns[pushed, k])
                for row in range(island.width):
                    change = geometry.rows[contact, row, entry] * geometry.mobility[pushed, k]
                    island.responses[i * island.width + row, moved] += change


@driver_part
def _fill_coupling(geometry: Geometry, island: Island) -> None:
    """Find an island's W from its responses, and its points' weights from the diagonal of W."""
    width = island.width
    for i, contact in enumerate(island.members):
        point = island.points[i]
        point.slip_weight = TINY
        for row in range(width):
            own = i * width + row
            for other in range(own + 1):
                rate = 0.0
                for entry in range(geometry.columns.shape[1]):
                    speed = int(geometry.columns[contact, entry])
                    rate += geometry.rows[contact, row, entry] * island.responses[other, speed]
                island.coupling[own, other] = rate
                island.coupling[other, own] = rate
            if row == 0:
                point.weight = island.coupling[own, own] + TINY
            else:
                point.slip_weight = max(point.slip_weight, island.coupling[own, own])


@driver_part
def add_rates(geometry: Geometry, contact: int, motion: Any, rates: Any) -> None:
    """Add to the `rates` of one `contact` what a `motion` of the speeds gives them."""
    for entry in range(geometry.columns.shape[1]):
        change = motion[int(geometry.columns[contact, entry])]
        for row in range(geometry.rows.shape[1]):
            rates[row] += geometry.rows[contact, row, entry] * change


@driver_part
def add_motion(island: Island, i: int, force: Any, motion: Any) -> None:
    """Add to a `motion` of the speeds what a `force` at point `i` of an `island` gives them."""
    for row in range(island.width):
        add_multiple(force[row], island.responses[i * island.width + row], motion)


@driver_part
def tangential_size(vector: Any) -> float:
    """Give the length of the tangential part of a contact's `vector`."""
    square = 0.0
    for row in range(1, ROWS):
        square += vector[row] ** 2
    return math.sqrt(square)


@driver_part
def whole_size(vector: Any) -> float:
    """Give about the length of a contact's `vector`."""
    return float(abs(vector[0]) + tangential_size(vector))
