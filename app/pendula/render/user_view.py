"""The view of a typed system: its bodies and their links, or else a point in the space of its coordinates."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from pendula.algebra.angles import principal
from pendula.algebra.graph import ONE, evaluate
from pendula.errors import InputError
from pendula.kernels.methods import ADAPTIVE
from pendula.mechanics.derivation import derive
from pendula.mechanics.flow import flow_of
from pendula.mechanics.frames import ORIGIN, Frame
from pendula.mechanics.pieces import Piece
from pendula.mechanics.rows import POINT, VELOCITY, key, row_of, vector
from pendula.mechanics.user_scene import space_axes
from pendula.render.camera import Camera, Framing
from pendula.render.drawables import Drawable, Floor, Solid, Sprite, segments, trail
from pendula.render.map_colours import value_ruler
from pendula.render.meshes import Array, Mesh, aimed, cylinder, joined, placed, tube, unit_ball, unit_rod
from pendula.render.text import Label
from pendula.render.theme import AMBER, CORAL, GREEN, PURPLE, SKY, STEEL, TEAL, THEMES, WHITE, Colour
from pendula.render.view import Row, Rows, View, shades
from pendula.simulation.experiment import Experiment
from pendula.simulation.run import Run

COLOURS = {"amber": AMBER, "teal": TEAL, "coral": CORAL, "purple": PURPLE, "green": GREEN, "sky": SKY}
_DIRECTIONS = np.random.default_rng(0).normal(size=(150, 3))  # in which a cloud's outermost points are sought
_STATE = Piece("", "", Frame(), ORIGIN, None, ONE, [], "none", "auto", 1.0, "", None)
MOST_UNEVEN = 20  # the ratio of two axes' spans, up to which they share a scale
SURVEY_TIME, SURVEY_STEPS = 30.0, 3000  # of the run that shows how far the bodies go


@cache
def _spring() -> Mesh:
    """From the origin to z = 1, with coils of radius 1/25. It is stretched along z alone."""
    along = np.linspace(0, 1, 260)
    radius = 0.04 * np.clip(np.minimum(along, 1 - along) / 0.03 - 1, 0, 1)
    turns = 13 * 2 * np.pi * along
    return tube(np.column_stack([radius * np.cos(turns), radius * np.sin(turns), along]), 0.007, WHITE)


class UserView(View):
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        super().__init__(experiment.values, derive(experiment.system), THEMES[experiment.view.theme])

    def build(self) -> None:
        spec = self._experiment.scene.spec
        assert spec
        self._axes = [] if spec.bodies else space_axes(spec)
        self._points = spec.pieces + ([] if spec.bodies else [_STATE])
        self._moving = [i for i, point in enumerate(self._points) if point.is_massive]
        self._wrapped = [name in spec.angles and self._experiment.scene.is_periodic for name in self._axes]
        self._is_hung = self._points[0].link != "none"  # from the origin

        self._stretch = np.ones(3)
        survey = self._survey()
        self._stretch = self._evening(survey)
        self._pivot = self._pivot_travel(survey)
        self._seen = self._frame(self._joints(survey).reshape(-1, 3))
        speeds = np.nan_to_num(self._speeds(survey))
        self._fastest = float(np.percentile(speeds, 99)) or 1.0
        masses = evaluate([self._points[i].mass for i in self._moving], {**self._experiment.parameters, "t": 0})
        shares = np.nan_to_num(np.abs(masses) / (np.abs(masses).max() or 1))
        largest = (0.018 if self._axes else 0.038) * self._size / max(1, len(masses) / 3) ** 0.5
        self.radii, self._gauge = largest * np.maximum(0.45, np.cbrt(shares)), 0.2 * largest

    def _survey(self) -> Rows:
        experiment = replace(self._experiment, snapshot=None).changed(
            run={"integrator": ADAPTIVE, "tolerance": 1e-8, "longest_step": None}
        )
        with suppress(InputError):  # a value changed in flight may have made the start impossible
            rows = Run(experiment).sample(
                np.linspace(0, SURVEY_TIME * max(experiment.tempo, experiment.run.speed), 900), SURVEY_STEPS
            )
            # What runs away for ever is framed as it goes, not from the first moment.
            spread = np.abs(np.nan_to_num(self._joints(rows))).max(axis=(0, 2))
            escaped = spread[-1] > 1.9 * spread[: len(spread) // 2 + 1].max()
            return {name: column[: 1 + len(column) // 15] for name, column in rows.items()} if escaped else rows
        names = row_of(flow_of(experiment.system))
        return dict.fromkeys(names, np.zeros(1))

    def _evening(self, survey: Rows) -> Array:
        """Axes in different units, such as a phase plane's, are stretched to one size if they are far from it."""
        if not self._axes:
            return np.ones(3)
        spans = np.ptp(np.nan_to_num(self._places(survey)[-1]), axis=0)
        moves = spans > 1e-6 * np.array([*map(self._experiment.scales.units.get, self._axes), 1, 1])[:3]
        if not moves.any() or spans[moves].max() < MOST_UNEVEN * spans[moves].min():
            return np.ones(3)
        return np.where(moves, spans[moves][0] / np.where(moves, spans, 1), 1)

    def _pivot_travel(self, survey: Rows) -> Array | None:
        """The two ends of the travel of whatever the first link hangs from, unless that is a body."""
        linked = [i for i, point in enumerate(self._points) if point.link != "none"]
        if not linked or linked[0] - 1 in self._moving:
            return None
        track = np.nan_to_num(self._places(survey)[linked[0] - 1]) if linked[0] else np.zeros((1, 3))
        return np.array([track.min(axis=0), track.max(axis=0)])

    def _frame(self, points: Array) -> Array:
        """Set the framing, floor and stand for these points. Returns the corners of their box."""
        points = points[(np.abs(points) < 1e30).all(axis=1)]
        points = points if len(points) else np.zeros((1, 3))
        low, high = points.min(axis=0), points.max(axis=0)
        self._size = size = float((high - low).max()) or 1.0
        is_upright = high[1] - low[1] < 0.05 * size and not self._axes
        is_flat = high[2] - low[2] < 0.05 * size and not is_upright
        is_resting = is_flat or self._axes or any(point.is_marker for point in self._points)
        self._ground = low[2] - (0.015 if is_resting else 0.12) * size
        self._centre = np.array([*(low + high)[:2] / 2, self._ground])
        self._stand = self._stand_mesh(high[1])
        corners = np.array(np.meshgrid(*zip(low, high, strict=True))).reshape(3, -1).T
        if self._axes:  # with the first axis's title, which stands well in front of its ruler
            outline = np.vstack([corners, (self._centre[0], low[1] - 0.1 * size, low[2])])
        else:
            outline = points[np.unique((points @ _DIRECTIONS.T).argmax(axis=0))]
        room = 0.05 * size * np.vstack([np.eye(3), -np.eye(3)])
        bounds = np.vstack([(outline[:, None] + room).reshape(-1, 3), self._centre, self._stand.vertices[::9]])
        camera = Camera(20, 11) if is_upright else Camera(12, 55) if is_flat else Camera(28, 24)
        self.framing = Framing(bounds, camera, (60, 50, 30, 24) if self._axes else (24, 24, 24, 24))
        return np.array([low, high])

    def _stand_mesh(self, behind: float) -> Mesh:
        """A post behind the motion, with an arm out to the pivot, or to the rail on which the pivot travels."""
        if self._pivot is None:
            return Mesh(np.zeros((0, 3)), np.zeros((0, 3)), np.zeros((0, 3)), np.zeros((0, 3), np.int64))
        size, frame, pivot = 0.0075 * self._size, self.theme.frame, self._pivot.mean(axis=0)
        up, out = size * np.array([(0, 0, 1), (0, 1, 0)])
        top = np.array([pivot[0], behind + 14 * size, pivot[2]])
        foot = np.array([*top[:2], self._ground])
        parts = [
            cylinder(foot, foot + 2.2 * up, 17 * size, frame),
            cylinder(foot, foot + 7 * up, 4.2 * size, frame),
            cylinder(foot, top, 1.9 * size, frame),
            cylinder(top - 4 * out, top + 4 * out, 3.6 * size, frame),
            cylinder(top, pivot, 1.1 * size, STEEL),
            cylinder(pivot - 1.6 * out, pivot + 1.6 * out, 2.4 * size, STEEL),
        ]
        if np.ptp(self._pivot, axis=0).max() > size:
            parts[-1] = cylinder(self._pivot[0], self._pivot[1], 1.3 * size, frame)
        return joined(*parts)

    def _places(self, rows: Row | Rows) -> Array:
        """Of every point, with mass or without: an array of (points, ..., 3)."""
        places = np.array([vector(rows, POINT, i) for i in range(len(self._points))])
        for axis in np.flatnonzero(self._wrapped):
            places[-1, axis] = principal(places[-1, axis])
        return np.asarray(np.moveaxis(places, 1, -1) * self._stretch)

    def _joints(self, rows: Row | Rows) -> Array:
        places = self._places(rows)
        return np.concatenate([0 * places[:1], places]) if self._is_hung else places

    def _speeds(self, rows: Rows) -> Array:
        return np.asarray(np.linalg.norm(vector(rows, VELOCITY, len(self._moving) - 1), axis=0))

    def bodies(self, rows: Row | Rows) -> Array:
        return self._places(rows)[self._moving]

    def skeleton(self, rows: Row | Rows) -> Array:
        places = self._places(rows)
        line = [0 * places[0]] if self._is_hung else []
        for point, place in zip(self._points, places, strict=True):
            line += [place] if point.link != "none" else [np.nan * place, place]
        return np.array(line)

    def _colour(self, index: int) -> Colour:
        point = self._points[index]
        if point.colour != "auto":
            return COLOURS[point.colour]
        if not point.is_massive:
            return self.theme.frame
        return list(COLOURS.values())[self._moving[::-1].index(index) % len(COLOURS)]

    def drawables(self, now: Row, past: Rows) -> list[Drawable]:
        places, track, (low, high) = self._places(now), self.bodies(past)[-1], self._seen
        if ((places < low - 0.04 * self._size) | (places > high + 0.04 * self._size)).any():
            self._seen = self._frame(np.vstack([self._seen, places]))
        drawables: list[Drawable] = [Solid(self._stand)]
        casters = []
        radii = dict(zip(self._moving, self.radii.tolist(), strict=True))
        for index, (point, place) in enumerate(zip(self._points, places, strict=True)):
            start, colour = places[index - 1] if index else np.zeros(3), self._colour(index)
            if not np.isfinite(place + start).all():
                continue
            length, radius = float(np.linalg.norm(place - start)), radii.get(index, 2.4 * self._gauge)
            if point.link != "none" and length > 0:
                mesh, width = (unit_rod(), self._gauge) if point.link == "rod" else (_spring(), 75 * self._gauge)
                drawables.append(Solid(mesh, aimed(start, place - start, (width, width, length)), STEEL))
                casters.append((start, place, self._gauge))
            scale = self._gauge * np.array([9, 9, 2]) if point.is_marker else radius
            drawables.append(Solid(unit_ball(), placed(place, scale=scale), colour))
            casters.append((place, place, radius))
        for axis in np.flatnonzero(self._wrapped):
            track[1:][np.abs(np.diff(track[:, axis])) > np.pi * self._stretch[axis]] = np.nan
        speeds = self._speeds(past) if key(VELOCITY, 0, "x") in past else np.zeros(len(track))
        colours = shades("rainbow", speeds / self._fastest) * (0.85 if self.theme.is_light else 1)
        return [
            Floor(self._centre.tolist(), 1.25 * self._size, casters),
            *drawables,
            *trail(track, colours),
            *self._rulers(),
        ]

    def _rulers(self) -> list[Drawable]:
        (low, high), drawables, lines = self._seen, list[Drawable](), []
        for axis, name in enumerate(self._axes):
            if high[axis] - low[axis] > 0.02 * self._size:
                title, ticks = value_ruler(self._experiment.declared[name], *(self._seen / self._stretch)[:, axis])
                along, out = np.eye(3)[axis] * (high - low), -0.02 * self._size * np.eye(3)[int(axis == 0)]
                corner = low + 2 * out
                anchor = (1.0, 0.5) if axis else (0.5, 1.0)
                lines.append((corner, corner + along))
                for share, text in ticks:
                    foot = corner + share * along
                    lines.append((foot, foot + 0.6 * out))
                    drawables.append(Sprite(Label(text, self.theme.text, 13), foot + out, anchor))
                drawables.append(Sprite(Label(title, self.theme.text, 16), corner + along / 2 + 5 * out, anchor))
        return [*drawables, segments(lines, (*self.theme.text, 0.8), 1.2)] if lines else []
