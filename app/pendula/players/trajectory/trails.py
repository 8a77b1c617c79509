"""Trails: the coloured lines behind the bodies, and the ribbons or long exposure behind a fan."""

import copy
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.dynamics.rows import VELOCITY, vector
from pendula.errors import unknown, within
from pendula.experiment.experiment import Experiment
from pendula.plots.plot import Quantity, quantities
from pendula.simulation.run import Array
from pendula.views.drawing.drawables import Drawable
from pendula.views.drawing.geometry import transform_points
from pendula.views.overlays import extras
from pendula.views.overlays.trails import ColourKey, draw_trail
from pendula.views.theme import THEMES
from pendula.views.view import Rows, Trail, View

if TYPE_CHECKING:
    from pendula.players.trajectory.fan import Fan

CYCLIC_PALETTE = "colorcet:CET_C6"  # for an angle that covers more than half a turn

MAX_FAN_TRAILS = 2000  # copies that leave one
FAN_SAMPLE_COUNTS = {"ribbons": 14, "exposure": 100}  # by the fan's style
FAN_SAMPLE_INTERVAL = 1 / 50  # everyday seconds


class TrailPainter:
    """Draws trails with the width, glow and colours that the view's settings in `experiment` give.

    The setting `trail_colour` names a column, or is "speed", or "auto". With "auto" a trail keeps
    any colour of its own, and the others show the speed.

    Attributes:
        held_key: Is used in place of a key that fits the trails, as all through a film.

    Raises:
        InputError: If that setting names a column that the system lacks.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._settings = experiment.view
        self._theme = THEMES[experiment.view.theme]
        name = experiment.view.trail_colour or "auto"
        self.held_key: ColourKey | None = None
        self._keeps_own_colours = name == "auto"
        self._quantity = _colouring_quantity(experiment, name)
        # What friction holds is at rest only to within rounding, which is not worth a colour.
        least_unit = min(experiment.scales.units.values(), default=1)
        self._least_speed = 1e-11 * least_unit / experiment.tempo
        self._is_wrapped_angle = self._quantity.unit == "°" and experiment.scene.is_periodic

    def draw(self, trails: list[Trail], rows: Rows) -> tuple[list[Drawable], ColourKey | None]:
        """Turn trails into strokes.

        Args:
            trails: The view's trails.
            rows: The run's past, which ends with the trails' rows. All of it sets the range of the
                colours.

        Returns:
            The strokes, and the key to their colours if any of them shows a quantity.
        """
        trails = [trail for trail in trails if len(trail.points) > 1]
        colours_by_trail, colour_key = self.colours(trails, rows)
        strokes: list[Drawable] = []
        for trail, colours in zip(trails, colours_by_trail, strict=True):
            width = self._settings.trail_width * trail.width
            strokes += draw_trail(trail.points, colours, width, self._settings.glow)
        return strokes, colour_key

    def colours(self, trails: list[Trail], rows: Rows) -> tuple[list[Array], ColourKey | None]:
        """Give each trail one colour, or one for each point, with their key if they need one.

        The `trails` and the `rows` are as for `draw`.
        """
        values_by_trail = [self._values_along(trail, rows) for trail in trails]
        colour_key = self._colour_key([values for values in values_by_trail if values is not None])
        colours_by_trail = []
        for trail, values in zip(trails, values_by_trail, strict=True):
            if colour_key and values is not None:
                colours_by_trail.append(colour_key.colours(values[-len(trail.points) :]))
            else:
                colours_by_trail.append(self._theme.inked(trail.colour or self._theme.text))
        return colours_by_trail, colour_key

    def _values_along(self, trail: Trail, rows: Rows) -> Array | None:
        """Give the quantity that colours a trail, in each row, or None if it has one colour."""
        if self._keeps_own_colours and trail.colour:
            return None
        column = self._quantity.column
        if not column:  # the speed, which only a body has
            if trail.body is None:
                return None
            speeds = np.linalg.norm(vector(rows, VELOCITY, trail.body), axis=0)
            return np.where(speeds < self._least_speed, 0, speeds)
        if self._is_wrapped_angle:
            return np.degrees(wrapped_to_pi(rows[column]))
        if self._quantity.unit == "°":
            return np.degrees(rows[column])
        return rows[column]

    def _colour_key(self, values_by_trail: list[Array]) -> ColourKey | None:
        """Choose a palette and a range that cover all these values, if there are any."""
        if self.held_key or not values_by_trail:
            return self.held_key
        title = self._quantity.title
        values = np.concatenate(values_by_trail)
        if self._is_wrapped_angle and np.ptp(values) > 180:
            return ColourKey(title, CYCLIC_PALETTE, -180, 180, self._theme)
        return ColourKey.over(title, values, self._theme)


def _colouring_quantity(experiment: Experiment, name: str) -> Quantity:
    """Find the quantity that `trail_colour` names. The speed is the one that has no column."""
    columns = quantities(experiment)
    if name != "auto" and name in columns:
        return columns[name]
    if name not in ("auto", "speed"):
        with within("trail_colour"):
            raise unknown("column", name, ["auto", "speed", *columns])
    return Quantity("Speed", experiment.scene.speed_unit)


class FanTrails:
    """Moves a fan, and keeps where its copies have just been.

    Its samples fall at even times, so a picture does not depend on the frame rate.

    Args:
        fan: The fan.
        experiment: Gives the fan's size and style.
        time: When the fan was made, in s. There are no samples before that.
    """

    def __init__(self, fan: "Fan", experiment: Experiment, time: float) -> None:
        self._fan = fan
        self._first_time = time
        stride = math.ceil(experiment.view.fan / MAX_FAN_TRAILS)
        self._copies_with_trails = slice(None, None, stride)
        # Sample n is at the time n × interval. Its positions are in the system's own coordinates.
        self._samples: dict[int, Array] = {}
        self.restyle(experiment)

    def copy_for(self, fan: "Fan") -> "FanTrails":
        """Make the same trails behind a copy of the `fan`."""
        other = copy.copy(self)
        other._fan = fan
        other._samples = self._samples.copy()
        return other

    def restyle(self, experiment: Experiment) -> None:
        """Take on the fan's style in `experiment`. The next `go_to` takes any missing samples."""
        self._settings = experiment.view
        # The tempo is the simulated seconds that stand for one second on the screen.
        self._interval = FAN_SAMPLE_INTERVAL * experiment.tempo
        self._sample_count = FAN_SAMPLE_COUNTS[experiment.view.fan_style]

    def go_to(
        self, time: float, changes: Sequence[Experiment], view: View, is_shown: bool = True
    ) -> None:
        """Move the fan, taking on the way the samples that its trails need.

        Args:
            time: In s, earlier or later than the present.
            changes: The main run's changes of the values, as `Fan.go_to` takes them.
            view: Says where a copy is drawn.
            is_shown: False for a time that is only passed through, which needs no samples.
        """
        end = math.ceil(time / self._interval - 1e-9)  # the first sample that is not in the past
        first = max(end - self._sample_count, math.ceil(self._first_time / self._interval))
        wanted = range(first, end)
        self._samples = {
            number: self._samples[number] for number in wanted if number in self._samples
        }
        if is_shown:
            for number in wanted:
                if number not in self._samples:
                    self._take_sample(number, changes, view)
        self._fan.go_to(time, changes)

    def _take_sample(self, number: int, changes: Sequence[Experiment], view: View) -> None:
        """Move the fan to the time of sample `number`, and keep where its copies are.

        `changes` are the main run's changes of the values. The positions are kept in the system's
        own coordinates, since a later view may draw those elsewhere.
        """
        self._fan.go_to(number * self._interval, changes)
        positions = self._positions(view, self._fan.rows())
        from_world = np.asarray(np.linalg.inv(view.world), np.float64)
        self._samples[number] = transform_points(from_world, positions)

    def _positions(self, view: View, rows: Rows) -> Array:
        """Give where the copies that leave trails are drawn, as rows of x, y and z."""
        chosen = {name: column[self._copies_with_trails] for name, column in rows.items()}
        return view.markers(chosen).reshape(-1, 3)

    def drawables(self, view: View) -> list[Drawable]:
        """Draw the copies and their trails, as `view` places them."""
        tracks = [self._samples[number] for number in sorted(self._samples)]
        if not np.array_equal(view.world, np.eye(4)):
            tracks = [transform_points(view.world, positions) for positions in tracks]
        now = self._fan.rows()
        tracks.append(self._positions(view, now))
        return extras.draw_fan(view, now, tracks, self._copies_with_trails, self._settings)
