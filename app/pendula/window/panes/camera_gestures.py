"""How drags, flicks and the wheel move the camera."""

import math
from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PyQt6.QtCore import QPointF

from pendula.views.camera import Camera
from pendula.views.camera_moves import CameraRoom
from pendula.views.drawing.geometry import Array
from pendula.window.panes.viewport import Viewport

FLOOR_TIP = "The camera stops at the floor. To look from under it, choose View > Bottom"

FLICK_MS = 70  # over which a flick's speed is taken. A hand that rests so long has stopped.
# In heights of the view a second.
MIN_FLICK_SPEED = 0.25
MAX_FLICK_SPEED = 3.0
COAST_SECONDS = 0.9
MAX_SAMPLES = 200  # of a drag, which is FLICK_MS of the quickest mouse


class _Sample(NamedTuple):
    """The pointer's `place` in heights of the view, with y upwards, at an event's `time_ms`."""

    time_ms: int
    place: Array


class CameraDrag:
    """Orbits or pans the camera. If it is let go on the move, the camera coasts to a stop.

    Times are the events' own, so a slow frame does not change a flick's speed.

    Args:
        viewport: The view.
        is_orbit: False for a pan.
        position: Where the button went down.
        time_ms: When it did.
    """

    def __init__(self, viewport: Viewport, is_orbit: bool, position: QPointF, time_ms: int) -> None:
        self._viewport = viewport
        self._move = CameraRoom.orbited if is_orbit else CameraRoom.panned
        self._samples = deque([self._sample(position, time_ms)], MAX_SAMPLES)

    def _sample(self, position: QPointF, time_ms: int) -> _Sample:
        place = np.array([position.x(), -position.y()]) / self._viewport.widget.height()
        return _Sample(time_ms, place)

    def move(self, position: QPointF, time_ms: int) -> None:
        """Follow the pointer, which came to this `position` at `time_ms`."""
        sample = self._sample(position, time_ms)
        across, up = (sample.place - self._samples[-1].place).tolist()
        self._samples.append(sample)
        viewport = self._viewport
        room = _room_of(viewport)
        allowed = self._move(room, viewport.camera, across, up)
        if allowed != self._move(replace(room, floor=-math.inf), viewport.camera, across, up):
            viewport.session.tell(FLOOR_TIP)
        viewport.look(allowed)

    def release(self, time_ms: int) -> None:
        """Coast on, if the pointer was still moving when the button came up at `time_ms`."""
        velocity = self._velocity_at(time_ms)
        speed = float(np.linalg.norm(velocity))
        if speed < MIN_FLICK_SPEED:
            return
        velocity *= min(1, MAX_FLICK_SPEED / speed)
        start = self._viewport.camera
        room = _room_of(self._viewport)

        def camera_at(fraction: float) -> Camera:
            # It leaves at the hand's speed, which falls as the square of the time that is left.
            travel = velocity * COAST_SECONDS * (1 - (1 - fraction) ** 3) / 3
            return self._move(room, start, *travel.tolist())

        self._viewport.glide_along(camera_at, COAST_SECONDS)

    def _velocity_at(self, time_ms: int) -> Array:
        """Give the pointer's mean velocity in its last moments, or zero if it has since rested."""
        last = self._samples[-1]
        earlier = [sample for sample in self._samples if sample.time_ms <= last.time_ms - FLICK_MS]
        first = earlier[-1] if earlier else self._samples[0]
        if time_ms - last.time_ms > FLICK_MS or last.time_ms <= first.time_ms:
            return np.zeros(2)
        return np.asarray(1000 * (last.place - first.place) / (last.time_ms - first.time_ms))


def zoom_towards(viewport: Viewport, position: QPointF, factor: float) -> None:
    """Zoom a `viewport`'s camera by a `factor`, with whatever is at `position` staying put."""
    pointer = viewport.pointer(position)
    subject = None
    motion = viewport.session.motion
    if motion:
        now = motion.playback.now
        eye = pointer.lens.eye
        ray = pointer.lens.ray(pointer.place)
        body = motion.view.pick(now, eye, ray)
        if body is not None:
            subject = motion.view.grip(now, body, eye, ray)(now)
    viewport.look(_room_of(viewport).zoomed(viewport.camera, factor, pointer.place, subject))


def _room_of(viewport: Viewport) -> CameraRoom:
    """Give the scene that the camera moves in, without a floor if the user has asked to pass it.

    They have if the experiment's own camera is under the floor, or rides on a body.
    """
    player = viewport.session.player
    assert player
    aspect = viewport.widget.width() / viewport.widget.height()
    room = CameraRoom(player.framing, aspect, viewport.floor_height)
    if player.experiment.view.ride or room.is_under_floor(player.camera):
        return replace(room, floor=-math.inf)
    return room
