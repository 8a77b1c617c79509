"""A pixel's own motion, as a model that stands on the map."""

import threading
from dataclasses import replace

import numpy as np

from pendula.errors import PendulaError
from pendula.experiment import catalogue
from pendula.experiment.experiment import Experiment, Origin
from pendula.maps.pixel import pixel_path
from pendula.maps.plan import MapPlan
from pendula.players.base import view_of
from pendula.views.drawables import Drawable, Floor, moved
from pendula.views.meshes import Array
from pendula.views.trails import stroke
from pendula.views.view import View

HEIGHT = 0.62  # of the model, where the map is 2 wide
SHORTEST_PLAY, MOST_ROWS, TRAIL = 20.0, 4000, 150


class PixelPreview:
    """It plays in a loop, as far as a thread has computed it."""

    def __init__(self, plan: MapPlan, row: int, column: int) -> None:
        self.pixel, self.time = (row, column), 0.0
        self.place = np.array([(column + 0.5) / len(plan.x), (row + 0.5) / len(plan.y)])
        self._plan, self._stopped = plan, False
        self._experiment = plan.pixel_experiment(row, column)
        self._view: View | None = None
        self.rows: dict[str, Array] = {}
        self.thread = threading.Thread(target=self._compute, name="specimen")
        self.thread.start()

    def _compute(self) -> None:
        plan = self._plan
        second = plan.experiment.tempo / plan.dt  # in steps
        steps = max(plan.steps, min(round(SHORTEST_PLAY * second), 100_000))
        stride = max(1, round(second / 60), steps // MOST_ROWS)
        self._view = view_of(self._experiment)
        try:
            for block in pixel_path(plan, *self.pixel, stride, steps):
                if self._stopped or not threading.main_thread().is_alive():
                    return
                self.rows = {
                    name: np.append(self.rows.get(name, []), new) for name, new in block.items()
                }
        except PendulaError:  # a lost device, which the map itself reports
            return

    def stop(self) -> None:
        self._stopped = True

    def advance(self, seconds: float) -> None:
        if rows := self.rows:
            finished = self.time >= rows["t"][-1] and not self.thread.is_alive()
            self.time = 0.0 if finished else min(self.time + seconds, rows["t"][-1])

    def drawables(self, foot: Array) -> list[Drawable]:
        rows, view = self.rows, self._view
        if not rows or view is None:
            return []
        end = max(1, int(np.searchsorted(rows["t"], self.time, "right")))
        past = {name: column[max(0, end - TRAIL) : end] for name, column in rows.items()}
        now = {name: float(column[-1]) for name, column in past.items()}
        drawables = view.drawables(now)
        for trail in view.trails(past):
            drawables += stroke(trail.points, trail.colour or view.theme.text, 2.5)
        framing = view.framed(now)
        ground = next(
            np.array(drawable.centre) for drawable in drawables if isinstance(drawable, Floor)
        )
        if framing.carrier is None:  # a body may have fallen through the floor
            ground[2] = min(ground[2], framing.bounds[:, 2].min())
        scale = HEIGHT / float(np.ptp(framing.bounds, axis=0).max())
        return moved(drawables, foot - scale * ground, scale)

    def in_its_own_scene(self) -> Experiment:
        experiment = self._experiment
        if name := experiment.scene.motion_scene:
            experiment = replace(
                experiment, name=name, scene=catalogue.scene(name), origin=Origin()
            )
        return experiment.showing("motion")
