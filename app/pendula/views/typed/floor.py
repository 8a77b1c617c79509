"""What a typed system stands on: the height of its floor, and a stand if it needs one.

A file says neither, so both are guessed from the outlines of its motion.
"""

import numpy as np

from pendula.algebra.graph import stacked
from pendula.model.spec import SystemSpec
from pendula.views.drawing.geometry import Array, bounding_box
from pendula.views.lookahead import Lookahead
from pendula.views.typed.fixtures import Fixtures
from pendula.views.typed.links import link_anchors
from pendula.views.typed.parts import SolidPart, SpanningPart
from pendula.views.typed.planes import Planes
from pendula.views.typed.rig import Rig
from pendula.views.view import Row, Rows

# As fractions of the mechanism's size.
_TOUCHING = 0.002  # two heights this close are taken to be the same
_CLEARANCE = 0.08  # between the floor and a motion that does not touch it


def toppled_rows(spec: SystemSpec, start: Row) -> Rows:
    """Make rows in which each angle goes once round in turn, and then all go round together.

    They show the room that a system needs, if a controller holds it still.

    Args:
        spec: The system.
        start: The row that gives all the other values.
    """
    count = len(spec.angles)
    is_turning = np.column_stack([np.eye(count), np.ones(count)])  # of (angles, rounds)
    one_round = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    rotations = np.kron(is_turning, one_round)
    rows = {name: np.full(rotations.shape[1], value) for name, value in start.items()}
    for name, rotation in zip(spec.angles, rotations, strict=True):
        rows[name] = rows[name] + rotation
    return rows


def floor_height(
    rig: Rig, fixtures: Fixtures, lookahead: Lookahead, motion: Array, size: float
) -> float:
    """Choose the floor's height.

    It is under the feet of an apparatus, at z = 0 for what rolls or bounces there, and else well
    below everything.

    Args:
        rig: The system's parts.
        fixtures: What must be held above the floor.
        lookahead: A quick run of it.
        motion: The outline of all that moves, of (rows, points, 3).
        size: The mechanism's size, in m.
    """
    spec = rig.poses.spec
    still = np.vstack([rig.still_points, fixtures.outline])
    feet = _feet(rig)
    # A motion escapes if it runs away for ever.
    if lookahead.escapes and len(still):
        still_is_lower = bounding_box(still)[0, 2] < bounding_box(motion[0])[0, 2] - 0.1 * size
        if still_is_lower:
            # No floor is under all of a fall, so the apparatus may as well stand on it.
            motion = motion[:1]
    is_held_by_parts = len(feet) or spec.constraints or spec.contacts
    if spec.inputs and spec.angles and not is_held_by_parts:
        # What a controller holds up needs room to fall.
        motion = np.concatenate([motion, rig.motion_outline(toppled_rows(spec, lookahead.start))])

    lowest_in_row = np.nan_to_num(np.fmin.reduce(motion[..., 2], axis=1), nan=np.inf)
    lowest = min(float(lowest_in_row.min()), _lowest_z(still))
    if not np.isfinite(lowest):
        return 0.0
    touching = _TOUCHING * size
    lowest_foot = min(_lowest_z(feet), fixtures.lowest)
    if lowest_foot <= lowest + touching:
        return lowest_foot

    # Rows seldom catch the very moment of a bounce, so with contacts it may seem to stay higher.
    near_zero = 0.25 if spec.contacts else _CLEARANCE
    if -touching < lowest < near_zero * size:
        return 0.0
    # What may sink through its floor, as a falling bicycle does, is judged by where it starts.
    may_sink = rig.poses.has_apparatus and (spec.constraints or spec.contacts or lookahead.escapes)
    if may_sink and abs(lowest_in_row[0]) < touching:
        return min(lowest_foot, 0.0)

    keeps_its_level = lowest_in_row.max() < lowest + 5 * touching
    is_sliding = keeps_its_level and np.ptp(bounding_box(motion)[:, 2]) < 0.5 * size
    is_sliding = is_sliding and not fixtures.points
    is_point_on_floor = spec.contacts and -0.04 * size < lowest < 0  # its ball dips below z = 0
    if is_sliding or is_point_on_floor:
        return lowest
    return lowest - _CLEARANCE * size


def floor_under_planes(
    rig: Rig, fixtures: Fixtures, planes: Planes, lookahead: Lookahead, motion: Array
) -> float | None:
    """Choose the floor's height if the bodies have planes to rest on, or else give None.

    Args:
        rig: The system's parts.
        fixtures: What must be held above the floor.
        planes: Its planes.
        lookahead: A quick run of it.
        motion: The outline of all that moves, of (rows, points, 3).
    """
    if planes.ground is not None:
        return planes.ground
    underside = planes.underside()
    if underside == np.inf:
        return None
    heights = [underside, _lowest_z(rig.still_points), fixtures.lowest]
    if not lookahead.escapes and not planes.has_endless_slope:
        heights.append(_lowest_z(motion.reshape(-1, 3)))
    return min(heights)


def _feet(rig: Rig) -> Array:
    """Give the points of the still parts that could stand on a floor, as a curve could not."""
    outlines = [np.zeros((0, 3))]
    for part, points in rig.still_outlines.items():
        if isinstance(part, SolidPart | SpanningPart) or part.piece.is_marker:
            outlines.append(points)
    return np.vstack(outlines)


def _lowest_z(points: Array) -> float:
    """Give the least z that is a number, or infinity if there is none."""
    return float(np.fmin.reduce(points[:, 2], initial=np.inf))


def pivot_travel(rig: Rig, rows: Rows) -> Array | None:
    """Find the two ends of the travel of the first link's pivot, if that pivot needs a stand.

    It needs none if the user gave shapes of their own, or if it is a body. With shapes or joints,
    any pivot that needs holding is among the fixtures.

    Args:
        rig: The system's parts.
        rows: Its motion.
    """
    poses = rig.poses
    anchors = [*link_anchors(poses).values()]
    if not anchors or poses.has_apparatus or anchors[0].holder in poses.bodies:
        return None
    if anchors[0].holder:
        return bounding_box(stacked(anchors[0].point, poses.inputs(rows), np.shape(rows["t"])))
    # Several links may hang from fixed points. A rail then joins the outermost two.
    pivots = [stacked(anchor.point, {}).tolist() for anchor in anchors if not anchor.holder]
    return np.array([min(pivots), max(pivots)])
