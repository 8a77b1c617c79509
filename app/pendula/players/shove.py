"""Shoving a body in flight: an arrow is drawn out from it, and letting go gives that impulse."""

from collections.abc import Callable

import numpy as np

from pendula.players.base import Pointer
from pendula.views.meshes import Array

STRENGTH = 2.0  # m/s for each metre of arrow, on a body that is free


class Aim:
    def __init__(
        self, body: int, place: Array, pointer: Pointer, done: Callable[[int, list[float]], None]
    ) -> None:
        self.body, self.arrow, self._done = body, np.zeros(3), done
        self._depth = float(np.linalg.norm(place - pointer.lens.eye))
        self._ray = pointer.lens.ray(pointer.place)

    def move(self, pointer: Pointer) -> None:
        self.arrow = self._depth * (pointer.lens.ray(pointer.place) - self._ray)

    def release(self) -> None:
        if self.arrow.any():
            self._done(self.body, (STRENGTH * self.arrow).tolist())
