"""The framing of a body that leaves its apparatus, as a thrown stone or a falling weight does.

The picture shows the start until the body leaves. It then widens, and then goes along with it. If
a machine threw the body, the picture only widens, to keep both in sight with the arc between.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pendula.algebra.graph import ZERO
from pendula.views.camera import Framing
from pendula.views.drawing.geometry import (
    Array,
    bounding_box,
    box_size,
    drawable_points,
    extreme_points,
    normalised,
    padded_points,
)
from pendula.views.lookahead import Lookahead, first_rows
from pendula.views.theme import Theme
from pendula.views.typed.part_list import unsized_outlines
from pendula.views.typed.planes import landmarks
from pendula.views.typed.poses import PiecePoses

# How far the picture widens, in sizes of the apparatus.
_WIDENING_BEHIND = 0.7
_WIDENING_AHEAD = 0.35

_MARGIN_OF_THROW = 0.05  # round its arc, as a fraction of that
_HIGH_CLIMB = 15  # what goes straight up by so many times its size is followed, as a rocket is
_FAR_SLIDE = 18  # and so is what slides by so many, before it stops
_FAR_THROW = 2  # a loose body has left its machine if it goes so many times that one's size


class Flight(NamedTuple):
    """The `centres` of a thrown body, of (rows, 3), at some `times`."""

    times: Array
    centres: Array

    def path_to(self, centre: Array, time: float, machine_size: float) -> Array:
        """Give the centres up to a `time`, for a body that has then come to this `centre`.

        After a change in play, it may have gone less far than was foreseen. The path is then shrunk
        to suit. Distances that are small beside the `machine_size` make no difference.
        """
        start = self.centres[0]
        foreseen = [np.interp(time, self.times, along) for along in self.centres.T]
        reach, foreseen_reach = np.linalg.norm([centre, foreseen] - start, axis=1)
        scale = np.fmin(1, (reach + machine_size) / (foreseen_reach + machine_size))
        return np.asarray(start + scale * (self.centres[self.times <= time] - start))


class Departure(NamedTuple):
    """A body that leaves.

    Attributes:
        body: Its index.
        row_count: How many of the lookahead's rows pass before it leaves.
        home_box: The box round the apparatus, and round the body's centre until then.
        flight: If a machine throws it, the path that the run ahead foresaw.
    """

    body: int
    row_count: int
    home_box: Array
    flight: Flight | None = None

    def shifts(self, centre: Array) -> tuple[Array, Array]:
        """Give how far the picture's back and front have moved, when the body has this `centre`.

        Both are vectors in m. They are zero while the centre is in `home_box`, round the apparatus.
        """
        beyond_box = np.nan_to_num(centre - np.clip(centre, *self.home_box), posinf=0, neginf=0)
        if self.flight:
            return np.zeros(3), beyond_box
        # At first the back stays put. Its lag then levels off, and it moves with the body.
        max_lag = _WIDENING_BEHIND * box_size(self.home_box)
        lag = normalised(beyond_box) * max_lag * np.tanh(np.linalg.norm(beyond_box) / max_lag)
        lead = _WIDENING_AHEAD / _WIDENING_BEHIND * lag
        return beyond_box - lag, beyond_box + lead

    def framing(self, first: Framing, centre: Array, time: float) -> Framing:
        """Stretch and move the `first` framing, to hold the body at this `centre` and `time`."""
        if self.flight:
            so_far = self.flight.path_to(centre, time, box_size(self.home_box))
            passed = extreme_points(drawable_points(np.vstack([so_far, centre])))
            margin = _MARGIN_OF_THROW * np.ptp(passed, axis=0).max()
            return replace(first, bounds=np.vstack([first.bounds, padded_points(passed, margin)]))
        back, front = self.shifts(centre)
        if not front.any():
            return first
        return replace(first, bounds=np.vstack([first.bounds + back, first.bounds + front]))


def find_departure(poses: PiecePoses, lookahead: Lookahead, theme: Theme) -> Departure | None:
    """Find the body that leaves the apparatus, if the system has one and a body does.

    Args:
        poses: The system's pieces.
        lookahead: A quick run of it.
        theme: The picture's theme.
    """
    if not poses.has_apparatus:
        return None
    paths = poses.body_centres(lookahead.all_rows)
    outlines = unsized_outlines(poses, first_rows(lookahead.all_rows, 1), theme)
    at_start = [paths[:, 0], *(points[0] for points in outlines.values())]
    at_start.append(landmarks(poses, lookahead.start))
    apparatus = bounding_box(np.vstack(at_start))
    if not np.ptp(apparatus, axis=0).any():  # it is a single point
        return None
    if throw := _throw(poses, lookahead.all_rows["t"], paths, apparatus):
        return throw
    # A body that runs far out on a string leaves too, though it may come back.
    is_paid_out = any(part.is_link for part in outlines) and _runs_along_a_line(paths, apparatus)
    climb = np.nan_to_num(paths[..., 2] - paths[:, :1, 2]).max()
    is_launched = climb > _HIGH_CLIMB * box_size(apparatus) and _runs_along_a_line(paths, apparatus)
    if not (
        lookahead.escapes or is_paid_out or is_launched or _slides_far(poses, paths, apparatus)
    ):
        return None

    widths = {}
    for part, points in outlines.items():
        widths[part.piece] = np.ptp(bounding_box(points), axis=0).max()
    body = _furthest_traveller(paths)
    body_width = widths.get(poses.bodies[body], 0)
    row_count = _rows_before_leaving(paths[body], apparatus, body_width)
    return Departure(body, row_count, bounding_box(np.vstack([apparatus, paths[body, :row_count]])))


def _throw(poses: PiecePoses, times: Array, paths: Array, apparatus: Array) -> Departure | None:
    """Find a loose body that goes far from a machine which stays behind, if there is one.

    Args:
        poses: The system's pieces.
        times: Those of the rows.
        paths: The bodies' centres, of (bodies, rows, 3).
        apparatus: The box round everything at the start.
    """
    body = _furthest_traveller(paths)
    is_released = any(string.released is not ZERO for string in poses.spec.strings)
    if poses.bodies[body] not in poses.loose_bodies or not (poses.spec.joints or is_released):
        return None
    machine = bounding_box(np.vstack([apparatus, *np.delete(paths, body, axis=0)]))
    size = box_size(machine)
    distances = np.linalg.norm(np.nan_to_num(paths[body] - np.clip(paths[body], *machine)), axis=1)
    if distances.max() < _FAR_THROW * size:
        return None
    row_count = max(1, int((distances > 0.4 * size).argmax()))
    home_box = bounding_box(np.vstack([machine, paths[body, :row_count]]))
    return Departure(body, row_count, home_box, Flight(times, paths[body]))


def _slides_far(poses: PiecePoses, paths: Array, apparatus: Array) -> bool:
    """Say whether friction stops a body so far off that it would be tiny in a picture of it all.

    Args:
        poses: The system's pieces.
        paths: The bodies' centres, of (bodies, rows, 3).
        apparatus: The box round everything at the start.
    """
    if not any(contact.friction for contact in poses.spec.contacts.values()):
        return False
    path = drawable_points(paths[_furthest_traveller(paths)])
    way = path[-1] - path[0]
    length = np.linalg.norm(way)
    aside = np.linalg.norm(np.cross(path - path[0], normalised(way)), axis=1).max()
    return bool(length > _FAR_SLIDE * box_size(apparatus) and aside < 0.1 * length)


def _runs_along_a_line(paths: Array, apparatus: Array) -> bool:
    """Say whether the motion keeps to a line far longer than the apparatus, as a yo-yo's does.

    `paths` are the bodies' centres, of (bodies, rows, 3), and `apparatus` is its box, of (2, 3).
    """
    travel = np.ptp(bounding_box(paths - paths[:, :1]), axis=0)
    _, across, along = np.sort(travel)
    return bool(along > 4 * box_size(apparatus) and across < 0.1 * along)


def _furthest_traveller(paths: Array) -> int:
    """Choose the path, of (bodies, rows, 3), that goes furthest. In a tie, one that falls."""
    displacements = np.nan_to_num(paths - paths[:, :1])
    scores = np.linalg.norm(displacements, axis=2) - 0.01 * displacements[..., 2]
    return int(scores.max(axis=1).argmax())


def _rows_before_leaving(path: Array, apparatus: Array, body_width: float) -> int:
    """Count the rows of a path, at least one, until it is clear of the apparatus and its start.

    Args:
        path: A body's centre, of (rows, 3).
        apparatus: The lowest and highest corners of the box round everything at the start.
        body_width: The longest side of that body, in m.
    """
    margin = max(0.4 * box_size(apparatus), 4 * body_width)
    low, high = bounding_box(np.vstack([apparatus, path[0] - margin, path[0] + margin]))
    is_inside = ((low <= path) & (path <= high)).all(axis=1)
    count = int(np.append(is_inside, False).argmin())
    # What is thrown is seen whole until it is back at its first height.
    is_below_start = np.nan_to_num(path[:, 2] - path[0, 2]) < 0
    if is_below_start[-1]:
        count = max(count, int(is_below_start.argmax()))
    return max(1, count)
