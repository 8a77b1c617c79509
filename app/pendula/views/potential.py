"""The potential as a model beside the mechanism: a curve with the energy line, or a surface with its boundary."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np

from pendula.algebra.angles import wrapped_to_pi
from pendula.analysis.energy import keeps_energy
from pendula.analysis.potential import Period, Potential
from pendula.dynamics.rows import POTENTIAL
from pendula.experiment.experiment import Experiment
from pendula.views.camera import Camera, Framing
from pendula.views.drawables import Drawable, Solid, Sprite, Stroke, Terrain, round_step, segments
from pendula.views.map_colours import Ruler, ruler, value_ruler
from pendula.views.meshes import NOTHING, Array, Mesh, grid, placed, unit, unit_ball
from pendula.views.pieces.moment import carried
from pendula.views.pieces.survey import surveyed
from pendula.views.text import Label
from pendula.views.theme import AMBER, CORAL, TEAL, THEMES, WHITE
from pendula.views.trails import stroke
from pendula.views.view import Row, Rows, shades

BALL, TRAIL = 0.022, 240  # the ball's radius, where the model is 1 wide, and the rows of its trail
SIDE = 56  # of a surface's grid
SMALL_SWING = math.radians(130)  # an angle whose range is wider is shown over its whole turn
CHANGING = "This potential changes with time. It is drawn as it is now, not as its average."


class PotentialModel:
    """It is built in a box that is 1 wide, with the coordinates along x and y and the energy along z."""

    def __init__(self, experiment: Experiment) -> None:
        self._potential = potential = Potential(experiment)
        self._theme, self._declared = THEMES[experiment.view.theme], experiment.declared
        self._keeps_energy = keeps_energy(experiment)
        self.remarks = [] if potential.is_steady else [CHANGING]
        self._is_curve = len(potential.names) == 1
        self._box = np.array((1, 0, 0.8) if self._is_curve else (1, 1, 0.5))
        self._seen_from = Camera(0, 0) if self._is_curve else Camera(-28, 36)
        self._meshed: tuple[object, Mesh] = None, NOTHING
        self._period: tuple[float, float, Period | None] | None = None

        rows = surveyed(
            experiment, lambda rows: np.stack([rows[name] for name in potential.names], -1)[None]
        ).rows
        self._spans = np.array([self._span(experiment, name, rows) for name in potential.names])
        is_small = (np.ptp(self._spans, axis=1) < SMALL_SWING) & (
            np.abs(self._spans).max(axis=1) < math.pi
        )
        self._is_whole = np.array(potential.wraps) & (self._is_curve | ~is_small)
        self._spans[self._is_whole] = -math.pi, math.pi
        self._deepest, self._energy = (
            float(np.nanmin(rows[POTENTIAL])),
            float(np.nanmax(rows["energy"])),
        )
        self._shaped = lru_cache(maxsize=2)(self._shape)
        self._framed = lru_cache(maxsize=2)(self._frame)

    def _span(self, experiment: Experiment, name: str, rows: Rows) -> tuple[float, float]:
        """Somewhat more than the motion has. One that is still gets the width of the other, if they are alike."""
        widths = {each: float(np.ptp(np.nan_to_num(rows[each]))) for each in self._potential.names}
        alike = max(
            width
            for each, width in widths.items()
            if self._declared[each].unit == self._declared[name].unit
        )
        half = max(0.8 * widths[name], 0.4 * alike) or experiment.scales.units.get(name, 1.0)
        middle = float(np.nan_to_num(rows[name]).min()) + widths[name] / 2
        return middle - half, middle + half

    def _frame(self, framing: Framing) -> tuple[Framing, Array]:
        """With room on the right, and the matrix that puts the model there, facing the first camera."""
        home, corners = (
            framing.home.axes,
            np.array([*product((-0.2, 1.04), (-0.12, 1), (-0.16, 1.16))]) * self._box,
        )
        seen, model = framing.bounds @ home.T, corners @ self._seen_from.axes.T
        width, height, _ = np.ptp(seen, axis=0)
        scale = (
            max(height, 0.85 * width)
            * (0.85 if self._is_curve else 1)
            / np.ptp(model[:, :2], axis=0).max()
        )
        shift = (
            seen.min(axis=0) + seen.max(axis=0) - scale * (model.min(axis=0) + model.max(axis=0))
        ) / 2
        shift[0] = seen[:, 0].max() - scale * model[:, 0].min()
        # In front of a wall, or of a rail that runs out of the picture.
        shift[2] += (0.5 if framing.carrier is None else 1.3) * scale
        matrix = placed(shift @ home)
        matrix[:3, :3] = scale * home.T @ self._seen_from.axes
        bounds = np.vstack([framing.bounds, carried(matrix, corners)])
        return replace(framing, bounds=bounds, subject=framing.size, was=None), matrix

    def framing(self, framing: Framing) -> Framing:
        return self._framed(framing)[0]

    def _shape(self, wider: int, time: float) -> tuple[Array, Array, Array]:
        """The coordinates' spans, after `wider` doublings, the grid over them, and the potential on it."""
        middles, wraps = self._spans.mean(axis=1, keepdims=True), self._potential.wraps
        spans = middles + (self._spans - middles) * 2.0**wider
        spans[wraps] = spans[wraps].clip(-math.pi, math.pi)
        places = np.array(
            np.meshgrid(*(np.linspace(a, b, 241 if self._is_curve else SIDE) for a, b in spans))
        )
        return spans, places, self._potential.at(*places, time=time)

    def _heights(self, values: Array, now: Row) -> tuple[float, float]:
        """The energies at the bottom and the top. A bottomless well or a steep wall is cut off."""
        values = np.append(values[np.isfinite(values)], self._deepest)
        low, high, depth = float(values.min()), float(values.max()), self._energy - self._deepest
        if depth > 1e-9 * (high - low) and not self._is_whole.all():
            tenth, half = np.percentile(values, (10, 50)).tolist()
            low = max(low, min(self._deepest - 0.6 * depth, tenth - 0.3 * (half - tenth)))
            high = min(high, self._energy + 1.2 * depth)
        high = max(high, self._energy + 0.1 * depth)
        low -= 0.05 * (high - low)
        span = high - low or 1.0
        above, below = (
            _doublings(each / span) for each in (now["energy"] - low, high - now[POTENTIAL])
        )
        return high - span * 2**below, low + span * 2**above

    def drawables(self, framing: Framing, now: Row, past: Rows) -> list[Drawable]:
        """`framing` is the mechanism's own."""
        potential, matrix = self._potential, self._framed(framing)[1]
        matrix = matrix if framing.carrier is None else framing.carrier @ matrix
        track = np.array([past[name][-TRAIL:] for name in potential.names])
        track[potential.wraps] = wrapped_to_pi(track[potential.wraps])
        beyond = np.abs(track[:, -1] - self._spans.mean(axis=1)) / np.ptp(self._spans, axis=1)
        shape = _doublings(2 * float(beyond.max())), 0.0 if potential.is_timeless else now["t"]
        spans, places, values = self._shaped(*shape)
        low, high = self._heights(values, now)

        def in_box(places: Array, values: Array) -> Array:
            shares = (np.moveaxis(places, 0, -1) - spans[:, 0]) / np.ptp(spans, axis=1)
            heights = (values - low) / (high - low)
            return np.asarray(
                np.stack([shares[..., 0], shares[..., -1], heights], axis=-1) * self._box
            )

        path, level = (
            in_box(track, past[POTENTIAL][-TRAIL:]),
            self._box[2] * (now["energy"] - low) / (high - low),
        )
        scale, ball = (
            float(np.linalg.norm(matrix[:3, 0])),
            path[-1] + (0, 0, 0 if self._is_curve else BALL),
        )
        parts: list[Drawable] = [
            Solid(
                unit_ball(),
                matrix @ placed(ball, scale=BALL),
                AMBER if self._is_curve else WHITE,
                shadow="none",
            )
        ]
        if self._is_curve:
            curve = in_box(places, np.where((low <= values) & (values <= high), values, np.nan))
            parts += self._curve(matrix, curve, ball, level)
            words, proviso = self._words(now, (spans[0, 0], spans[0, 1]))
        else:
            if self._meshed[0] != (key := (shape, low, high)):
                self._meshed = key, _surface(in_box(places, values), self._box[2])
            step = self._box[2] * round_step(high - low, 10) / (high - low)
            ground = Solid(self._meshed[1], matrix, shadow="none")
            parts.append(
                Terrain(ground, step, (*carried(matrix, ball[None])[0], BALL * scale), level)
            )
            path[1:][np.abs(np.diff(path[:, :2], axis=0)).max(axis=1) > 0.5] = (
                np.nan
            )  # where an angle wraps
            parts += stroke(carried(matrix, path + (0, 0, 0.4 * BALL)), WHITE, 2.4)
            words, proviso = f"Grey is above the energy, {now['energy']:z.4g} J", ""
        rulers = [
            value_ruler(self._declared[name], *span)
            for name, span in zip(potential.names, spans, strict=True)
        ]
        top = carried(
            matrix, self._box[None] * ((0.5, 0, 1.06) if self._is_curve else (0.8, 1, 1.25))
        )[0]
        parts.append(
            Sprite(
                Label(words.replace(" -", " −"), self._theme.text, 16),
                top,
                (0.5, -0.8 * bool(proviso)),
            )
        )
        parts += [Sprite(Label(proviso, self._theme.text, 12), top, (0.5, 0))] if proviso else []
        return [*parts, *self._axes(matrix, rulers, ruler("V", "J", low, high))]

    def _curve(self, matrix: Array, curve: Array, ball: Array, level: float) -> list[Drawable]:
        """With the energy line, bold where the motion can go, and the kinetic energy as the gap up to it."""
        teal, coral, amber = map(self._theme.ink, (TEAL, CORAL, AMBER))
        line = np.linspace((0, 0, level), (1, 0, level), len(curve))
        allowed = np.where(curve[:, 2:] <= level, line, np.nan)
        gap = np.array([ball, (*ball[:2], level)])
        lines = (
            (line, (*coral, 0.45), 1.5),
            (allowed, (*coral, 1), 3),
            (gap, (*amber, 1), 3),
            (curve, (*teal, 1), 3.6),
        )
        return [
            *(Stroke(carried(matrix, points), colour, width) for points, colour, width in lines),
            Sprite(Label("E", coral, 17), carried(matrix, line[-1:])[0], (-0.4, 0.5)),
        ]

    def _words(self, now: Row, span: tuple[float, float]) -> tuple[str, str]:
        """A heading and its small print. The period is found again only when the energy has changed."""
        place, energy, known = now[self._potential.names[0]], now["energy"], self._period
        if not known or abs(energy - known[0]) > known[1]:
            wide = span[0] - 2 * (span[1] - span[0]), span[1] + 2 * (span[1] - span[0])
            known = self._period = (
                energy,
                1e-9 * (energy - now[POTENTIAL]),
                self._potential.period(place, energy, wide, now["t"]),
            )
        if (period := known[2]) is None:
            return f"Energy {energy:z.4g} J", ""
        proviso = "" if self._keeps_energy else "at the present energy"
        return f"{'One turn' if period.is_turn else 'Period'} {period.time:#.4g} s", proviso

    def _axes(self, matrix: Array, rulers: list[Ruler], energy: Ruler) -> list[Drawable]:
        lines, labels, ink = (
            list[object](),
            list[tuple[Label, Array, tuple[float, float]]](),
            self._theme.text,
        )
        x, y, z = np.eye(3)
        axes = [(rulers[0], 0 * x, x, -z if self._is_curve else -y, (0.5, 1.0))]
        axes += [] if self._is_curve else [(rulers[1], 0 * x, y, -x, (1.0, 0.8))]
        axes.append((energy, self._box * y, self._box * z, -x, (1.0, 0.5)))
        for (title, ticks), corner, along, out, anchor in axes:
            lines.append((corner, corner + along))
            for share, text in ticks if self._is_curve else ticks[int(along[1]) :: 2]:
                lines.append((corner + share * along, corner + share * along + 0.015 * out))
                labels.append((Label(text, ink, 12), corner + share * along + 0.025 * out, anchor))
            is_upright = along[2] > 0
            place = corner + (
                1.06 * along if is_upright else along / 2 + (0.08 if self._is_curve else 0.16) * out
            )
            labels.append((Label(title, ink, 15), place, (1.0, 0.0) if is_upright else anchor))
        sprites = [
            Sprite(label, carried(matrix, at[None])[0], anchor) for label, at, anchor in labels
        ]
        return [*sprites, segments(carried(matrix, np.array(lines)), (*ink, 0.8), 1.2)]


def _doublings(ratio: float) -> int:
    return math.ceil(math.log2(ratio)) if 1 + 1e-9 < ratio < 1e300 else 0


def _surface(points: Array, top: float) -> Mesh:
    """Open where it leaves the box. Points just outside slide along the slope to the rim, which makes that smooth."""
    with np.errstate(all="ignore"):
        normals = unit(np.cross(np.gradient(points, axis=1), np.gradient(points, axis=0)))
        heights, slopes = points[..., 2:].clip(0, top), -normals[..., :2] / normals[..., 2:]
        excess = points[..., 2:] - heights
        slides = np.where(excess == 0, 0, excess * slopes / (slopes**2).sum(axis=-1, keepdims=True))
    points = np.concatenate([(points[..., :2] - slides).clip(0, 1), heights], axis=-1)
    points[~(np.linalg.norm(slides, axis=-1) < 2 / SIDE)] = np.nan
    return grid(points, normals, shades("viridis", 0.15 + 1.6 * points[..., 2]))
