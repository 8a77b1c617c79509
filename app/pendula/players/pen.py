"""How an experiment's trails are drawn: their width and glow, and what their colours stand for."""

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.dynamics.rows import VELOCITY, vector
from pendula.errors import unknown, within
from pendula.experiment.experiment import Experiment
from pendula.plots.plot import Quantity
from pendula.plots.quantities import quantities
from pendula.simulation.run import Array
from pendula.views.drawables import Drawable
from pendula.views.theme import THEMES
from pendula.views.trails import ColourKey, stroke
from pendula.views.view import Rows, Trail

CYCLIC = "colorcet:CET_C6"


class Pen:
    """Raises InputError for a column that the system lacks."""

    def __init__(self, experiment: Experiment) -> None:
        self._settings, self._theme, spec = (
            experiment.view,
            THEMES[experiment.view.theme],
            experiment.scene.spec,
        )
        self._name, self._wraps = (
            experiment.view.trail_colour or "auto",
            experiment.scene.is_periodic,
        )
        known = {name: each for name, each in quantities(experiment).items() if each.column}
        self._speed = Quantity("Speed", "m/s" if not spec or spec.bodies else "")
        self._is_auto = self._name == "auto"
        if self._name not in ("auto", "speed", *known):
            with within("trail_colour"):
                raise unknown("column", self._name, ["auto", "speed", *known])
        self._quantity = self._speed if self._is_auto else known.get(self._name, self._speed)

    def _is_scaled(self, trail: Trail) -> bool:
        """Only a body has a speed."""
        return not (self._is_auto and trail.colour) and (
            bool(self._quantity.column) or trail.body is not None
        )

    def _values(self, trail: Trail, rows: Rows) -> Array:
        if not (column := self._quantity.column):
            return np.asarray(np.linalg.norm(vector(rows, VELOCITY, trail.body or 0), axis=0))
        if self._quantity.unit == "°":
            return np.degrees(wrapped_to_pi(rows[column]) if self._wraps else rows[column])
        return rows[column]

    def draw(self, trails: list[Trail], rows: Rows) -> tuple[list[Drawable], ColourKey | None]:
        """`rows` end with those of the trails. All of them set the range of the colours."""
        trails = [each for each in trails if len(each.points) > 1]
        values = [self._values(each, rows) if self._is_scaled(each) else None for each in trails]
        found, title, scale = (
            [each for each in values if each is not None],
            self._quantity.title,
            None,
        )
        if found and self._quantity.unit == "°" and self._wraps and np.ptp(found) > 180:
            scale = ColourKey(title, CYCLIC, -180, 180, self._theme)
        elif found:
            scale = ColourKey.over(title, np.concatenate(found), self._theme)
        strokes: list[Drawable] = []
        for trail, each in zip(trails, values, strict=True):
            if scale and each is not None:
                colours = scale.colours(each[-len(trail.points) :])
            else:
                colours = self._theme.inked(trail.colour or self._theme.text)
            strokes += stroke(
                trail.points, colours, self._settings.trail_width * trail.width, self._settings.glow
            )
        return strokes, scale
