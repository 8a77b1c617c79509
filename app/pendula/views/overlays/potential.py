"""The potential energy, as a graph that stands beside the mechanism.

With one coordinate it is a curve, crossed by the line of the total energy. With two it is a surface
that is grey above that energy. A ball on it shows the present state.

The graph is built in a box of its own, which is 1 wide: the coordinates run along x and y, and the
energy along z. One matrix then stands that box in the scene, to the right of the mechanism.
"""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.analysis.energy import keeps_energy
from pendula.analysis.potential import Period, Potential
from pendula.dynamics.rows import POTENTIAL
from pendula.experiment.experiment import Experiment
from pendula.views.camera import Camera, Framing
from pendula.views.drawing.drawables import Drawable, Solid, Sprite, Stroke, Terrain, axis_lines
from pendula.views.drawing.geometry import (
    Array,
    normalised,
    placement_matrix,
    transform_point,
    transform_points,
)
from pendula.views.drawing.meshes import EMPTY_MESH, Mesh, grid_mesh, unit_ball
from pendula.views.lookahead import look_ahead
from pendula.views.overlays.trails import draw_trail
from pendula.views.text import AxisRuler, Label, linear_ruler, round_step, value_ruler
from pendula.views.theme import AMBER, CORAL, TEAL, THEMES, WHITE, palette_colours
from pendula.views.view import Row, Rows

_BALL_RADIUS = 0.022  # where the box is 1 wide
TRAIL_ROWS = 240
_CURVE_POINTS = 241
_SURFACE_SIDE = 56  # vertices
_SMALL_SWING = math.radians(130)  # on a surface, an angle of a wider range shows its whole turn
_CHANGES_WITH_TIME = (
    "This potential changes with time. It is drawn as it is now, not as its average."
)

# What the graph takes up with its labels, along each axis, as multiples of its box.
_EXTENT_WITH_LABELS = ((-0.2, 1.04), (-0.12, 1), (-0.16, 1.16))


class _PotentialSamples(NamedTuple):
    """The potential on an even grid."""

    ranges: Array  # each coordinate's lowest and highest value, of (coordinates, 2)
    grid: Array  # each coordinate's value at each point, of (coordinates, ...)
    energies: Array  # the potential at each point


class _GraphScale(NamedTuple):
    """The mapping from coordinates and energies into the graph's box."""

    ranges: Array  # of the coordinates, as in `_PotentialSamples`
    low: float  # the energy at the bottom of the box
    high: float  # and at its top
    box: Array  # its three sides

    def points(self, coordinates: Array, energies: Array) -> Array:
        """Map coordinates of (coordinates, ...) and energies of (...) to points of (..., 3)."""
        offsets = np.moveaxis(coordinates, 0, -1) - self.ranges[:, 0]
        fractions = offsets / np.ptp(self.ranges, axis=1)
        heights = (energies - self.low) / (self.high - self.low)
        # A curve's one coordinate serves for y too, where the box has no depth.
        in_unit_cube = np.stack([fractions[..., 0], fractions[..., -1], heights], axis=-1)
        return np.asarray(in_unit_cube * self.box)

    def height(self, energy: float) -> float:
        """Give the z of an energy."""
        return float(self.box[2] * (energy - self.low) / (self.high - self.low))


class _GraphAxis(NamedTuple):
    """One axis of the graph, and where it lies in the box."""

    ruler: AxisRuler
    start: Array
    along: Array  # from its start to its end
    outwards: Array  # the direction of its ticks and labels
    anchor: tuple[float, float]  # of those labels


class _KnownPeriod(NamedTuple):
    """A period, which holds while the energy stays within a tolerance of the one it is for."""

    energy: float
    tolerance: float
    period: Period | None


class PotentialGraph:
    """The graph of an experiment's potential.

    Args:
        experiment: Its system must have a potential in one or two coordinates.

    Attributes:
        remarks: What a viewer should be told about it.

    Raises:
        InputError: If the system has no such potential.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._potential = Potential(experiment)
        self._theme = THEMES[experiment.view.theme]
        self._declared = experiment.declared
        self._keeps_energy = keeps_energy(experiment)
        self.remarks: list[str] = []
        if not self._potential.is_steady:
            self.remarks.append(_CHANGES_WITH_TIME)

        self._is_curve = len(self._potential.names) == 1
        if self._is_curve:
            self._box = np.array([1, 0, 0.8])
            self._seen_from = Camera(0, 0)
        else:
            self._box = np.array([1, 1, 0.5])
            self._seen_from = Camera(-28, 36)

        rows = look_ahead(experiment, self._coordinates_as_path).rows
        self._choose_ranges(experiment, rows)
        self._lowest_potential = float(np.nanmin(rows[POTENTIAL]))
        self._highest_energy = float(np.nanmax(rows["energy"]))

        # Each of these is the same for many frames on end.
        self._cached_samples = lru_cache(maxsize=2)(self._samples)
        self._cached_placement = lru_cache(maxsize=2)(self._placement)
        self._surface = EMPTY_MESH
        self._surface_key: object = None
        self._known_period: _KnownPeriod | None = None

    def _coordinates_as_path(self, rows: Rows) -> Array:
        """Give the coordinates as the path of one point: an array of (1, rows, coordinates)."""
        return np.stack([rows[name] for name in self._potential.names], axis=-1)[None]

    def _choose_ranges(self, experiment: Experiment, rows: Rows) -> None:
        """Set the range of each coordinate, and whether that is an angle's whole turn.

        The ranges hold the motion in `rows`. An angle that wraps gets its whole turn, unless the
        graph is a surface and the angle swings only a little.
        """
        names = self._potential.names
        ranges = np.array([self._range_of_motion(experiment, name, rows) for name in names])
        is_narrow = np.ptp(ranges, axis=1) < _SMALL_SWING
        is_small_swing = is_narrow & (np.abs(ranges).max(axis=1) < math.pi)
        self._is_whole_turn = np.array(self._potential.wraps) & (self._is_curve | ~is_small_swing)
        ranges[self._is_whole_turn] = (-math.pi, math.pi)
        self._ranges = ranges

    def _range_of_motion(
        self, experiment: Experiment, name: str, rows: Rows
    ) -> tuple[float, float]:
        """Give somewhat more than the range that a coordinate has in these rows.

        One that hardly moves is sized by the other coordinate, if they have the same unit.
        """
        unit = self._declared[name].unit
        alike = [other for other in self._potential.names if self._declared[other].unit == unit]
        widths = {other: float(np.ptp(np.nan_to_num(rows[other]))) for other in alike}
        half_range = max(0.8 * widths[name], 0.4 * max(widths.values()))
        if half_range == 0:
            # Nothing moves, so take a round unit that suits the system's size.
            half_range = experiment.scales.units.get(name, 1.0)
        middle = float(np.nan_to_num(rows[name]).min()) + widths[name] / 2
        return middle - half_range, middle + half_range

    def framing(self, framing: Framing) -> Framing:
        """Widen the mechanism's own `framing`, to hold the graph as well."""
        wider, _ = self._cached_placement(framing)
        return wider

    def _placement(self, framing: Framing) -> tuple[Framing, Array]:
        """Stand the graph to the right of a framing, facing its first camera.

        The graph is built in a box of its own, 1 wide, and is turned to be seen as by the camera
        `_seen_from`. It is scaled to about the size of the mechanism that the framing holds.

        Returns:
            The framing of both, and the matrix from the graph's box to that framing's frame.
        """
        camera_axes = framing.home.axes
        corners = np.array(list(product(*_EXTENT_WITH_LABELS))) * self._box
        # Both as they are seen: right, up and towards the eye.
        mechanism = framing.bounds @ camera_axes.T
        graph = corners @ self._seen_from.axes.T

        width, height, _ = np.ptp(mechanism, axis=0)
        graph_size = max(height, 0.85 * width)
        if self._is_curve:
            graph_size *= 0.85
        scale = graph_size / np.ptp(graph[:, :2], axis=0).max()

        mechanism_middle = (mechanism.min(axis=0) + mechanism.max(axis=0)) / 2
        graph_middle = (graph.min(axis=0) + graph.max(axis=0)) / 2
        shift = mechanism_middle - scale * graph_middle
        shift[0] = mechanism[:, 0].max() - scale * graph[:, 0].min()
        # It comes forward, in front of a wall, or of a rail that runs out of a moving picture.
        forward = 0.5 if framing.carrier is None else 1.3
        shift[2] += forward * scale

        matrix = placement_matrix(shift @ camera_axes)
        matrix[:3, :3] = scale * camera_axes.T @ self._seen_from.axes
        bounds = np.vstack([framing.bounds, transform_points(matrix, corners)])
        return replace(framing, bounds=bounds, subject=framing.size, gliding_from=None), matrix

    def _samples(self, doublings: int, time: float) -> _PotentialSamples:
        """Sample the potential at a time, over ranges whose width is doubled so many times."""
        middles = self._ranges.mean(axis=1, keepdims=True)
        ranges = middles + (self._ranges - middles) * 2.0**doublings
        wraps = self._potential.wraps
        ranges[wraps] = ranges[wraps].clip(-math.pi, math.pi)
        count = _CURVE_POINTS if self._is_curve else _SURFACE_SIDE
        grid = np.array(np.meshgrid(*(np.linspace(low, high, count) for low, high in ranges)))
        return _PotentialSamples(ranges, grid, self._potential.at(*grid, time=time))

    def _energy_range(self, sampled: Array, now: Row) -> tuple[float, float]:
        """Choose the energies at the bottom and the top of the box, from the sampled ones.

        The range holds the motion that the quick run ahead foresaw, and the energies in the row
        `now`.
        """
        energies = np.append(sampled[np.isfinite(sampled)], self._lowest_potential)
        low = float(energies.min())
        high = float(energies.max())
        depth = self._highest_energy - self._lowest_potential  # that the motion explores
        if depth > 1e-9 * (high - low) and not self._is_whole_turn.all():
            # A bottomless well or a steep wall is cut off.
            tenth, median = np.percentile(energies, (10, 50)).tolist()
            below_most = tenth - 0.3 * (median - tenth)
            low = max(low, min(self._lowest_potential - 0.6 * depth, below_most))
            high = min(high, self._highest_energy + 1.2 * depth)
        high = max(high, self._highest_energy + 0.1 * depth)
        low -= 0.05 * (high - low)

        # If the motion has since gone beyond that, the range doubles until it holds it.
        span = (high - low) or 1.0
        doublings_up = _doublings_to_reach((now["energy"] - low) / span)
        doublings_down = _doublings_to_reach((high - now[POTENTIAL]) / span)
        return high - span * 2**doublings_down, low + span * 2**doublings_up

    def drawables(self, framing: Framing, now: Row, past: Rows) -> list[Drawable]:
        """Draw the graph, with its ball, heading and axes.

        Args:
            framing: The mechanism's own, before it was widened.
            now: The row to draw.
            past: The recent rows, which end with `now`.
        """
        _, matrix = self._cached_placement(framing)
        # A framing that moves with a body takes the graph along.
        if framing.carrier is not None:
            matrix = framing.carrier @ matrix

        track = np.array([past[name][-TRAIL_ROWS:] for name in self._potential.names])
        track[self._potential.wraps] = wrapped_to_pi(track[self._potential.wraps])
        doublings = self._doublings_to_hold(track[:, -1])
        time = 0.0 if self._potential.is_timeless else now["t"]
        samples = self._cached_samples(doublings, time)
        low, high = self._energy_range(samples.energies, now)
        scale = _GraphScale(samples.ranges, low, high, self._box)
        path = scale.points(track, past[POTENTIAL][-TRAIL_ROWS:])

        if self._is_curve:
            graph = self._draw_curve(matrix, samples, scale, path[-1], now)
        else:
            self._update_surface(samples, scale, key=(doublings, time, low, high))
            graph = self._draw_surface(matrix, scale, path, now)
        return graph + self._draw_axes(matrix, scale)

    def _doublings_to_hold(self, coordinates: Array) -> int:
        """Count how often the ranges must double in width to hold these coordinates."""
        offsets = np.abs(coordinates - self._ranges.mean(axis=1))
        half_widths = np.ptp(self._ranges, axis=1) / 2
        return _doublings_to_reach(float((offsets / half_widths).max()))

    def _draw_curve(
        self, matrix: Array, samples: _PotentialSamples, scale: _GraphScale, ball: Array, now: Row
    ) -> list[Drawable]:
        """Draw the curve, the ball, and the energy line, which is bold where the motion can go.

        The kinetic energy is shown as the gap from the ball up to that line.

        Args:
            matrix: From the graph's own box to the world.
            samples: The potential on an even grid.
            scale: Maps the coordinate and the energy into the box.
            ball: The point in the box that shows the present state.
            now: The present row.
        """
        is_in_box = (scale.low <= samples.energies) & (samples.energies <= scale.high)
        curve = scale.points(samples.grid, np.where(is_in_box, samples.energies, np.nan))
        level = scale.height(now["energy"])
        energy_line = np.linspace((0, 0, level), (1, 0, level), len(curve))
        allowed = np.where(curve[:, 2:] <= level, energy_line, np.nan)
        kinetic_gap = np.array([ball, (*ball[:2], level)])

        coral = self._theme.ink(CORAL)
        ball_matrix = matrix @ placement_matrix(ball, scale=_BALL_RADIUS)
        heading, small_print = self._period_heading(now, samples.ranges[0])
        return [
            Solid(unit_ball(), ball_matrix, AMBER, shadow="none"),
            Stroke(transform_points(matrix, energy_line), (*coral, 0.45), 1.5),
            Stroke(transform_points(matrix, allowed), (*coral, 1), 3),
            Stroke(transform_points(matrix, kinetic_gap), (*self._theme.ink(AMBER), 1), 3),
            Stroke(transform_points(matrix, curve), (*self._theme.ink(TEAL), 1), 3.6),
            Sprite(Label("E", coral, 17), transform_point(matrix, energy_line[-1]), (-0.4, 0.5)),
            *self._draw_heading(matrix, (0.5, 0, 1.06), heading, small_print),
        ]

    def _period_heading(self, now: Row, shown_range: Array) -> tuple[str, str]:
        """Give a curve's heading and its small print: the period, if the motion has one."""
        period = self._period(now, shown_range)
        if period is None:
            return f"Energy {now['energy']:z.4g} J", ""
        name = "One turn" if period.is_rotation else "Period"
        small_print = "" if self._keeps_energy else "at the present energy"
        return f"{name} {period.time:#.4g} s", small_print

    def _period(self, now: Row, shown_range: Array) -> Period | None:
        """Give the period at the present energy. It is found again only when that has changed.

        `shown_range` is the coordinate's lowest and highest value on the graph. The turning points
        are sought in five times that width, and the result is None if no period is found.
        """
        energy = now["energy"]
        known = self._known_period
        if known is None or abs(energy - known.energy) > known.tolerance:
            low, high = shown_range
            searched = (low - 2 * (high - low), high + 2 * (high - low))
            coordinate = now[self._potential.names[0]]
            period = self._potential.period(coordinate, energy, searched, now["t"])
            kinetic = energy - now[POTENTIAL]
            known = _KnownPeriod(energy, 1e-9 * kinetic, period)
            self._known_period = known
        return known.period

    def _update_surface(self, samples: _PotentialSamples, scale: _GraphScale, key: object) -> None:
        """Make the surface's mesh again, unless the `key` is that of the last one."""
        if key != self._surface_key:
            self._surface_key = key
            points = scale.points(samples.grid, samples.energies)
            self._surface = _surface_mesh(points, top=self._box[2])

    def _draw_surface(
        self, matrix: Array, scale: _GraphScale, path: Array, now: Row
    ) -> list[Drawable]:
        """Draw the surface with its contours, and the ball at the end of its `path` over it.

        Args:
            matrix: From the graph's own box, which is 1 wide, to the world.
            scale: Maps the coordinates and the energy into the box.
            path: The recent states as points in the box, of (rows, 3), oldest first.
            now: The present row.
        """
        ball = path[-1] + (0, 0, _BALL_RADIUS)
        ball_matrix = matrix @ placement_matrix(ball, scale=_BALL_RADIUS)
        world_radius = _BALL_RADIUS * float(np.linalg.norm(matrix[:3, 0]))
        span = scale.high - scale.low
        terrain = Terrain(
            Solid(self._surface, matrix, shadow="none"),
            contours=self._box[2] * round_step(span, 10) / span,
            ball=(*transform_point(matrix, ball), world_radius),
            bound=scale.height(now["energy"]),
        )

        trail = path + (0, 0, 0.4 * _BALL_RADIUS)
        # A jump of over half the box is an angle that wraps, where the trail must break.
        has_wrapped = np.abs(np.diff(path[:, :2], axis=0)).max(axis=1) > 0.5
        trail[1:][has_wrapped] = np.nan
        heading = f"Grey is above the energy, {now['energy']:z.4g} J"
        return [
            Solid(unit_ball(), ball_matrix, WHITE, shadow="none"),
            terrain,
            *draw_trail(transform_points(matrix, trail), WHITE, 2.4),
            *self._draw_heading(matrix, (0.8, 1, 1.25), heading),
        ]

    def _draw_heading(
        self, matrix: Array, place: tuple[float, ...], heading: str, small_print: str = ""
    ) -> list[Drawable]:
        """Write a heading, over any small print, at a `place` that is in multiples of the box.

        The box is the graph's own, and `matrix` takes it to the world.
        """
        at = transform_point(matrix, self._box * place)
        label = Label(heading.replace(" -", " −"), self._theme.text, 16)
        if not small_print:
            return [Sprite(label, at, (0.5, 0))]
        small_label = Label(small_print, self._theme.text, 12)
        return [Sprite(label, at, (0.5, -0.8)), Sprite(small_label, at, (0.5, 0))]

    def _axes(self, scale: _GraphScale) -> list[_GraphAxis]:
        """Lay out an axis for each coordinate, and an upright one for the energy."""
        rulers = []
        for name, (low, high) in zip(self._potential.names, scale.ranges, strict=True):
            rulers.append(value_ruler(self._declared[name], low, high))
        energy = linear_ruler("V", "J", scale.low, scale.high)
        origin = np.zeros(3)
        x, y, z = np.eye(3)
        if self._is_curve:
            return [
                _GraphAxis(rulers[0], origin, x, -z, (0.5, 1.0)),
                _GraphAxis(energy, origin, self._box * z, -x, (1.0, 0.5)),
            ]
        # A surface has room for only every other tick. Those of y skip the corner it shares with x.
        return [
            _GraphAxis(_every_other_tick(rulers[0], 0), origin, x, -y, (0.5, 1.0)),
            _GraphAxis(_every_other_tick(rulers[1], 1), origin, y, -x, (1.0, 0.8)),
            _GraphAxis(_every_other_tick(energy, 0), y, self._box * z, -x, (1.0, 0.5)),
        ]

    def _draw_axes(self, matrix: Array, scale: _GraphScale) -> list[Drawable]:
        """Draw each axis with its ticks and title. `matrix` takes the graph's box to the world."""
        ink = self._theme.text
        title_distance = 0.08 if self._is_curve else 0.16
        lines = []
        labels: list[Drawable] = []

        def write(text: str, points: float, at: Array, anchor: tuple[float, float]) -> Sprite:
            label = Label(text, ink, points)
            return Sprite(label, transform_point(matrix, at), anchor, if_crowded="move")

        for ruler, start, along, outwards, anchor in self._axes(scale):
            lines.append((start, start + along))
            for fraction, text in ruler.ticks:
                foot = start + fraction * along
                lines.append((foot, foot + 0.015 * outwards))
                tick = write(text, 12, foot + 0.025 * outwards, anchor)
                labels.append(replace(tick, if_crowded="hide"))
            is_upright = along[2] > 0
            if is_upright:
                labels.append(write(ruler.title, 15, start + 1.06 * along, (1.0, 0.0)))
            else:
                beside = start + along / 2 + title_distance * outwards
                labels.append(write(ruler.title, 15, beside, anchor))
        ends = transform_points(matrix, np.array(lines))
        return [*labels, axis_lines(ends, ink)]


def _every_other_tick(ruler: AxisRuler, first: int) -> AxisRuler:
    return AxisRuler(ruler.title, ruler.ticks[first::2])


def _doublings_to_reach(ratio: float) -> int:
    """Count how often 1 must double to reach a ratio. One that is not finite gives 0."""
    if 1 + 1e-9 < ratio < 1e300:
        return math.ceil(math.log2(ratio))
    return 0


def _surface_mesh(points: Array, top: float) -> Mesh:
    """Make a surface from a grid of points, left open where it goes below z = 0 or above `top`.

    A point just outside slides along the gradient to the rim, so that the rim is smooth.

    `points` is of (rows, columns, 3), with x and y from 0 to 1. The colours show the height.
    """
    with np.errstate(all="ignore"):
        normals = normalised(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))
        gradients = -normals[..., :2] / normals[..., 2:]
        heights = points[..., 2:].clip(0, top)
        excess = points[..., 2:] - heights
        steepness_squared = (gradients**2).sum(axis=-1, keepdims=True)
        slides = np.where(excess == 0, 0, excess * gradients / steepness_squared)
    clipped = np.concatenate([(points[..., :2] - slides).clip(0, 1), heights], axis=-1)
    is_within_two_cells = np.linalg.norm(slides, axis=-1) < 2 / _SURFACE_SIDE
    clipped[~is_within_two_cells] = np.nan
    place_in_palette = 0.15 + 1.6 * clipped[..., 2]
    return grid_mesh(clipped, normals, palette_colours("viridis", place_in_palette))
