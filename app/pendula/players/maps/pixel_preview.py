"""The motion of one of a map's pixels, as a small model that stands on the map."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pendula.errors import PendulaError
from pendula.experiment import catalogue
from pendula.experiment.experiment import Experiment, Origin
from pendula.maps.pixel import pixel_path
from pendula.maps.plan import MapPlan
from pendula.players.base import view_of
from pendula.threads import Task
from pendula.views.drawing.drawables import Drawable, Floor, miniature_of
from pendula.views.drawing.geometry import Array
from pendula.views.overlays.trails import draw_trail
from pendula.views.view import View

MODEL_SIZE = 0.62  # along its longest side, where the map is 2 wide
MIN_DURATION = 20.0  # everyday seconds, for which it plays even if the map's time is shorter
MAX_PADDED_STEPS = 100_000  # it is lengthened to that only as far as this many steps
ROWS_PER_SECOND = 60
MAX_ROWS = 4000
TRAIL_ROWS = 150
TRAIL_WIDTH = 2.5  # points


class PixelPreview:
    """Plays a pixel's motion in a loop, as far as its thread has computed it.

    Args:
        plan: The map's plan.
        row: The pixel's row, from the bottom.
        column: Its column.

    Attributes:
        pixel: The row and the column.
        place: The pixel's middle, as fractions of the map's width and height.
        time: The time that is on show, in s.
        rows: The motion that has been computed so far, by column.

    Raises:
        InputError: If the pixel has no start.
    """

    def __init__(self, plan: MapPlan, row: int, column: int) -> None:
        self.pixel = (row, column)
        self.place = np.array([(column + 0.5) / len(plan.x), (row + 0.5) / len(plan.y)])
        self.time = 0.0
        self.rows: dict[str, Array] = {}
        self._plan = plan
        self._experiment = plan.pixel_experiment(row, column)
        self._view: View | None = None
        self._task = Task("pixel preview", self._compute)
        self._task.start()

    def _compute(self) -> None:
        """Make the view and then the rows, block by block. This runs in the thread.

        It runs for the map's time, lengthened if that would be too short to watch.
        """
        plan = self._plan
        # Per second on the screen, which stands for `tempo` simulated seconds.
        steps_per_second = plan.experiment.tempo / plan.dt
        min_steps = min(round(MIN_DURATION * steps_per_second), MAX_PADDED_STEPS)
        steps = max(plan.steps, min_steps)
        steps_per_row = max(1, round(steps_per_second / ROWS_PER_SECOND), steps // MAX_ROWS)
        self._view = view_of(self._experiment)
        with suppress(PendulaError):  # a lost device, which the map itself reports
            for block in pixel_path(plan, *self.pixel, steps_per_row, steps):
                self._task.check()
                # A new dictionary, so that the window's thread sees columns of one length.
                self.rows = {
                    name: np.append(self.rows.get(name, []), new) for name, new in block.items()
                }

    def stop(self) -> None:
        """Cancel the computing."""
        self._task.cancel()

    def advance(self, seconds: float) -> None:
        """Play on by `seconds`. At the last row it waits for more, or else starts again."""
        rows = self.rows
        if not rows:
            return
        last_time = rows["t"][-1]
        if self.time >= last_time and not self._task.is_running:
            self.time = 0.0
        else:
            self.time = min(self.time + seconds, last_time)

    def drawables(self, foot: Array, size: float = 1.0) -> list[Drawable]:
        """Draw the model with its trails, standing at the point `foot`, at a relative `size`."""
        rows = self.rows
        view = self._view
        if not rows or view is None:
            return []
        end = max(1, int(np.searchsorted(rows["t"], self.time, "right")))
        first = max(0, end - TRAIL_ROWS)
        past = {name: column[first:end] for name, column in rows.items()}
        now = {name: float(column[-1]) for name, column in past.items()}
        drawables = view.drawables(now)
        for trail in view.trails(past):
            drawables += draw_trail(trail.points, trail.colour or view.theme.text, TRAIL_WIDTH)

        framing = view.default_framing(now)
        floor = next(drawable for drawable in drawables if isinstance(drawable, Floor))
        ground = np.array(floor.centre)
        if framing.carrier is None:  # a body may have fallen through the floor
            ground[2] = min(ground[2], framing.bounds[:, 2].min())
        scale = size * MODEL_SIZE / float(np.ptp(framing.bounds, axis=0).max())
        return miniature_of(drawables, foot - scale * ground, scale)

    def in_its_own_scene(self, on_show: Experiment) -> Experiment:
        """Give the experiment that shows this pixel's motion at full size.

        Args:
            on_show: The map's. Unlike its plan, this has the edits that needed no new map, such as
                a palette or a keyframe.
        """
        pixel = self._experiment
        experiment = replace(on_show, snapshot=None)
        experiment = experiment.with_numbers(pixel.values, run=pixel.run.stepping)
        name = experiment.scene.motion_scene
        if name:  # this scene is only for the map, and another has its motion
            scene = catalogue.scene(name)
            experiment = replace(experiment, name=name, scene=scene, origin=Origin())
        return experiment.showing("motion")
