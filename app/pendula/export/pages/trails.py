"""A slide's trails, for `assets/page/lines.js`.

A picture holds only a trail's recent part. A page holds its whole path once, with the time of each
point, and draws the part that is due. The colours have one key for the whole slide.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pendula.export.pages.lines import line_style
from pendula.export.pages.packing import COLOUR_STEP, Item, Packer
from pendula.players.trajectory.player import GHOST_TRAIL_ROWS, MotionPlayer
from pendula.players.trajectory.trails import TrailPainter
from pendula.simulation.playback import Playback
from pendula.simulation.run import Columns
from pendula.views.drawing.drawables import Drawable, Stroke
from pendula.views.drawing.geometry import Array
from pendula.views.overlays.potential import TRAIL_ROWS as POTENTIAL_TRAIL_ROWS
from pendula.views.overlays.trails import ColourKey, fading, smoothed
from pendula.views.view import Rows, Trail

MAX_TRAIL_ROWS = 100_000  # in a whole slide. Beyond that they are spaced more widely
FADE_STAGES = 256


def is_trail(drawable: Drawable) -> bool:
    """Say whether a `drawable` is a trail, which alone among strokes narrows along its length."""
    return isinstance(drawable, Stroke) and np.ndim(drawable.taper) > 0


class _Path(NamedTuple):
    """The whole of one trail.

    Attributes:
        take: The take that it belongs to.
        times: Of its points, in s.
        points: An array of (points, 3).
        colours: One, or one for each point.
        style: As `line_style` gives it.
        lifetime: How long a point is drawn for, in s.
    """

    take: "_Take"
    times: Array
    points: Array
    colours: ArrayLike
    style: Item
    lifetime: float


@dataclass
class _Take:
    """The samples from one start of the motion to the next, with their paths in pieces.

    Attributes:
        samples: The first of them, and the last.
        rows: The main run's.
        trails: For each piece of those, all of the view's trails.
        plain: The times and points of other trails, by their colour, width and rows.
        last_times: The time of the last row that has been taken, by the run.
    """

    samples: list[int]
    rows: list[Rows] = field(default_factory=list)
    trails: list[list[Trail]] = field(default_factory=list)
    plain: dict[tuple[tuple[float, ...], float, int], list[Array]] = field(
        default_factory=lambda: defaultdict(list)
    )
    last_times: dict[Hashable, float] = field(default_factory=dict)


class Trails:
    """Follows a player from sample to sample, and makes the items of its trails.

    Args:
        length: How many rows a trail has. The player itself is to draw none, which is quicker.
        spacing: The time between those, in s.
        sample_count: How many samples there will be.
    """

    def __init__(self, length: int, spacing: float, sample_count: int) -> None:
        self._last_sample = sample_count - 1
        self._length = length
        self._spacing = spacing
        self._takes: list[_Take] = []

    def begin_take(self, sample: int, player: MotionPlayer) -> None:
        """Begin new trails at a `sample`, with any past that the `player` has."""
        self._takes.append(_Take([sample, sample]))
        self._painter = TrailPainter(player.experiment)
        self._settings = player.experiment.view
        player.playback.keep_rows(self._length, self._settings.trail_every)

    def add(self, sample: int, player: MotionPlayer, drawables: Sequence[Drawable]) -> None:
        """Take what is new.

        Args:
            sample: The sample's number.
            player: Is at that sample.
            drawables: What it draws, which may include a trail on the graph of the potential.
        """
        take = self._takes[-1]
        take.samples[1] = sample
        rows, known = self._new_rows(player.playback, "main")
        if len(rows["t"]) > known:
            trails = player.view.trails(rows)
            take.rows.append({name: column[known:].copy() for name, column in rows.items()})
            take.trails.append([one._replace(points=one.points[known:].copy()) for one in trails])

        for ghost in player.ghosts:
            rows, known = self._new_rows(ghost.playback, ghost.label)
            if len(rows["t"]) > known:
                rows_kept = min(GHOST_TRAIL_ROWS, self._length)
                look = (player.theme.ink(ghost.colour), self._settings.trail_width, rows_kept)
                take.plain[look].append(np.column_stack([rows["t"], player.view.tip(rows)])[known:])

        for stroke in drawables:
            if isinstance(stroke, Stroke) and is_trail(stroke):
                colour = tuple(np.asarray(stroke.colours)[-1, :3].round(3))
                head = np.array([[player.time, *stroke.points[-1]]])
                take.plain[colour, stroke.width, POTENTIAL_TRAIL_ROWS].append(head)

    def _new_rows(self, playback: Playback, run: Hashable) -> tuple[Columns, int]:
        """Give a run's rows from the last that was taken, and how many of those were: 1 or 0.

        That one is given again, so that a view can see whether an angle has wrapped since.
        """
        take = self._takes[-1]
        last_times = take.last_times
        past = playback.past()
        # The present falls between the even rows, and would put a kink in a smoothed path.
        multiple = past["t"][-1] / self._settings.trail_every
        is_even = math.isclose(multiple, round(multiple), abs_tol=1e-6)
        if not is_even and run in last_times and take.samples[1] < self._last_sample:
            past = {name: column[:-1] for name, column in past.items()}
        if not len(past["t"]):
            return past, 0
        known = int(np.searchsorted(past["t"], last_times.get(run, -np.inf), side="right"))
        last_times[run] = max(last_times.get(run, -np.inf), past["t"][-1])
        first = max(known - 1, 0)
        return {name: column[first:] for name, column in past.items()}, known - first

    def items(self, packer: Packer, origin: float) -> tuple[list[Item], ColourKey | None]:
        """Make the items, and give the key to their colours if they need one.

        Args:
            packer: Stores the arrays.
            origin: The time from which the slide's clock counts, in s.
        """
        paths, colour_key = self._main_paths()
        for take in self._takes:
            for (colour, width, rows), pieces in take.plain.items():
                path = np.vstack(pieces)
                lifetime = rows * self._spacing
                paths.append(
                    _Path(take, path[:, 0], path[:, 1:], colour, line_style(width), lifetime)
                )
        shown = [path for path in paths if len(path.times) > 1 and path.lifetime]
        return [_item(path, packer, origin) for path in shown], colour_key

    def _main_paths(self) -> tuple[list[_Path], ColourKey | None]:
        """Join the pieces of the view's own trails, and colour those of all takes together."""
        takes = [take for take in self._takes if take.rows]
        if not takes or not self._length:
            return [], None
        rows, trails = _end_to_end(takes)
        colours_by_trail, colour_key = self._painter.colours(trails, rows)

        paths = []
        lifetime = self._length * self._spacing
        first = 0
        for take in takes:
            own = slice(first, first + sum(len(piece["t"]) for piece in take.rows))
            first = own.stop
            for trail, colours in zip(trails, colours_by_trail, strict=True):
                own_colours = np.broadcast_to(colours, trail.points.shape)[own]
                style = line_style(self._settings.trail_width * trail.width, self._settings.glow)
                paths.append(
                    _Path(take, rows["t"][own], trail.points[own], own_colours, style, lifetime)
                )
        return paths, colour_key


def _end_to_end(takes: Sequence[_Take]) -> tuple[Columns, list[Trail]]:
    """Join the rows of some takes, and each of their trails, in the order of time."""
    row_pieces = []
    trail_pieces = []  # each is a list, with one stretch of every trail
    for take in takes:
        row_pieces += take.rows
        trail_pieces += take.trails
    rows = {}
    for name in row_pieces[0]:
        rows[name] = np.concatenate([piece[name] for piece in row_pieces])
    trails = []
    for stretches in zip(*trail_pieces, strict=False):
        points = np.vstack([stretch.points for stretch in stretches])
        trails.append(stretches[0]._replace(points=points))
    return rows, trails


def _item(path: _Path, packer: Packer, origin: float) -> Item:
    colours = np.broadcast_to(path.colours, path.points.shape)
    table = smoothed(np.column_stack([path.points, colours, path.times - origin]), MAX_TRAIL_ROWS)
    opacities, tapers = fading(np.linspace(0, 1, FADE_STAGES))
    return path.style | {
        "kind": "trail",
        "samples": path.take.samples,
        "points": packer.array(table[:, :3], packer.length_step, differences=2),
        "colours": packer.array(table[:, 3:6].clip(0, 1), COLOUR_STEP),
        "times": packer.times(table[:, 6]),
        "lifetime": path.lifetime,
        "opacities": packer.array(opacities, COLOUR_STEP),
        "tapers": packer.array(tapers, COLOUR_STEP),
    }
