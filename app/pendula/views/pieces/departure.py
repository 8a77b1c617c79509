"""A body that leaves its apparatus. The picture is of the start until it does, then widens, and then goes with it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pendula.views.camera import Framing
from pendula.views.meshes import Array, unit
from pendula.views.pieces.staging import box_of, size_of

LAG, LEAD = (
    0.7,
    0.35,
)  # how far the picture widens behind the body and ahead of it, in sizes of the apparatus


class Departure(NamedTuple):
    body: int
    rows: int  # how many of the survey's pass before it leaves
    stage: Array  # the box that its centre keeps to until then

    def shifts(self, place: Array) -> tuple[Array, Array]:
        """How far the back and the front of the picture have moved, when the body is at this place."""
        beyond, size = (
            np.nan_to_num(place - np.clip(place, *self.stage), posinf=0, neginf=0),
            size_of(self.stage),
        )
        widening = unit(beyond) * LAG * size * np.tanh(np.linalg.norm(beyond) / (LAG * size))
        return beyond - widening, beyond + LEAD / LAG * widening

    def framing(self, first: Framing, place: Array) -> Framing:
        back, front = self.shifts(place)
        return (
            replace(first, bounds=np.vstack([first.bounds + back, first.bounds + front]))
            if front.any()
            else first
        )


def departure(paths: Array, apparatus: Array, widths: Array) -> Departure:
    """Of the body that goes furthest, or the lowest of those. `paths` is an array of (bodies, rows, 3).

    `apparatus` is the box of all pieces at the start, and `widths` are those of the bodies' shapes.
    """
    moves = np.nan_to_num(paths - paths[:, :1])
    body = int((np.linalg.norm(moves, axis=2) - 0.01 * moves[..., 2]).max(axis=1).argmax())
    path, room = paths[body], max(0.4 * size_of(apparatus), 4 * widths[body])
    stage = box_of(np.vstack([apparatus, path[0] - room, path[0] + room]))
    is_inside = ((stage[0] <= path) & (path <= stage[1])).all(axis=1)
    has_dropped = (
        moves[body, :, 2] < 0
    )  # what is thrown is seen whole until it is back at its first height
    rows = max(
        1,
        int(np.append(is_inside, False).argmin()),
        int(has_dropped.argmax()) if has_dropped[-1] else 0,
    )
    return Departure(body, rows, box_of(np.vstack([apparatus, path[:rows]])))


def is_paid_out(paths: Array, apparatus: Array) -> bool:
    """Whether the motion keeps to a line that is far longer than the apparatus, as a yo-yo's does."""
    _, across, along = np.sort(np.ptp(box_of(paths - paths[:, :1]), axis=0))
    return bool(along > 4 * size_of(apparatus) and across < 0.1 * along)
