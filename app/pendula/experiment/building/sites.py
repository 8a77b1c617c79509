"""Where a part goes: a point of the world or of a body, moved to the nearest tidy one.

A body's centre, ends and named points are given by their formulas, so that a part which is put
there stays there when a slider changes the body's size.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pendula.algebra.graph import Node, stacked
from pendula.experiment.experiment import Experiment
from pendula.model.pieces import Piece
from pendula.model.spec import SystemSpec
from pendula.model.tables import TomlTable

Array = NDArray[np.float64]
Written = float | str  # a number, or a formula

# As fractions of a mechanism's typical length.
_GRID = 0.1
_NEAR = 0.1  # a click this close to a body's centre or end is meant for it
_NEAR_FLOOR = 0.15

_THIN = 0.3  # across a side that is at most this fraction of the longest, parts go in the middle
_EVERYDAY_LENGTHS = (1, 10)  # m. A mechanism of such a size gets parts of 1 m.
_EVERYDAY_MASSES = (0.5, 5)  # kg, likewise


class Site(NamedTuple):
    """A point that a part can be attached to.

    Attributes:
        place: Its x, y and z in its body's own frame, or else in the world.
        written: The same, as a file gives them.
        body: Its body's index among the `pieces`, or None for the world.
        table: That body's table, by which it is known again.
        landmark: "centre", "end", a named point of the body, or "floor", if it is at one.
        floor: The height of the floor that is drawn below a point of the world.
    """

    place: tuple[float, ...]
    written: tuple[Written, ...]
    body: int | None = None
    table: TomlTable | None = None
    landmark: str = ""
    floor: float = 0.0

    def is_in(self, spec: SystemSpec) -> bool:
        """Say whether a `spec` has its body. That may have gained a name or a point since."""
        if self.body is None or self.table is None:
            return True
        return self.body < len(spec.pieces) and all(
            spec.entries[self.body].table.get(key) == value for key, value in self.table.items()
        )

    def words(self, spec: SystemSpec) -> str:
        """Say where it is in the system of a `spec`, as in "the centre of cart"."""
        numbers = ", ".join(f"{number:g}" for number in self.place).replace("-", "−")
        if self.body is None:
            return "the floor" if self.landmark else f"the world at ({numbers})"
        piece = spec.pieces[self.body]
        body = piece.name or piece.title
        if self.landmark in ("centre", "end"):
            return f"the {self.landmark} of {body}"
        return f"{body} at {self.landmark or f'({numbers})'}"


class StartPose:
    """Where the bodies of an `experiment` are at its start, and how large and heavy they are.

    Attributes:
        spec: Its system, as it was written.
        numbers: Its values that are numbers.
        length: A round length that suits a new part, in m.
        mass: Likewise a mass, in kg.
    """

    def __init__(self, experiment: Experiment) -> None:
        assert experiment.scene.spec
        self.spec = experiment.scene.spec
        self.numbers = experiment.numbers
        lengths = [0.0]
        for body in self.spec.bodies:
            centre = self.of(body.centre)
            lengths += [math.hypot(*centre), math.dist(centre, self.of(body.frame.origin))]
            if body.shape:
                lengths += self.of(body.shape.size).tolist()
        self.length = _round_size(max(lengths), _EVERYDAY_LENGTHS)
        masses = self.of(body.mass for body in self.spec.bodies)
        self.mass = _round_size(float(np.median(masses)), _EVERYDAY_MASSES)

    def of(self, formulas: Iterable[Node]) -> Array:
        """Give the values of some `formulas` at the start."""
        return np.asarray(stacked(list(formulas), defaultdict(float, self.numbers)))

    def axes(self, site: Site) -> Array:
        """Give the matrix that takes a vector from the frame of a `site` to the world's axes."""
        if site.body is None:
            return np.eye(3)
        return self._axes_of(self.spec.pieces[site.body])

    def in_world(self, site: Site) -> Array:
        """Give the position of a `site` in the world."""
        if site.body is None:
            return np.array(site.place)
        origin = self.of(self.spec.pieces[site.body].frame.origin)
        return np.asarray(origin + self.axes(site) @ site.place)

    def on_grid(self, number: float) -> float:
        """Round a `number` to the nearest line of a grid that suits the mechanism's size."""
        step = _GRID * self.length
        return tidy(round(number / step) * step)

    def world_site(self, x: float, z: float, floor: float) -> Site:
        """Give the site for a click at `x` and `z` in the plane y = 0, above or on a `floor`."""
        floor = self.on_grid(floor)
        is_on_floor = z < floor + _NEAR_FLOOR * self.length
        place = (self.on_grid(x), 0.0, floor if is_on_floor else self.on_grid(z))
        return Site(place, place, landmark="floor" if is_on_floor else "", floor=floor)

    def body_site(self, body: int, offset: Sequence[float], radius: float = 0) -> Site:
        """Give the site for a click on a body.

        Args:
            body: Its index among the `pieces`.
            offset: From its centre to the point that was clicked, in its own axes.
            radius: Half its least width, as it is drawn. Within that, its centre is meant.
        """
        piece = self.spec.pieces[body]
        entry = self.spec.entries[body]
        centre = self._in_own_frame(piece, piece.centre)
        near = _NEAR * self.length
        if not (piece.shape or piece.has_inertia or piece.joints):
            offset = (0, 0, 0)  # a point mass has no other points
        for name in entry.points:
            formulas = [self.spec.parts.get(f"{name}_{axis}") for axis in "xyz"]
            if None in formulas:  # a user's own name hides it
                continue
            point = self._in_own_frame(piece, filter(None, formulas))
            if math.dist(point, centre + offset) < min(near, math.hypot(*offset)):
                return Site(_tidy_all(point), tuple(entry.points[name]), body, entry.table, name)

        half_sides = self._half_sides(piece, entry.table)
        longest = max((number for number, _ in half_sides), default=0)
        place = centre.copy()
        written = list(entry.table.get("centre", (0, 0, 0)))
        landmarks = set()
        for axis, distance in enumerate(offset):
            half, half_as_written = half_sides[axis] if half_sides else (math.inf, 0)
            if abs(distance) <= min(max(near, 1.3 * radius), half / 2) or half <= _THIN * longest:
                continue
            if abs(distance) < 1.3 * radius and half < 1.3 * radius:
                continue  # a face of a squat body
            if abs(distance) > half - near:
                place[axis] += math.copysign(half, distance)
                written[axis] = shifted(written[axis], half_as_written, distance > 0)
                landmarks.add("end")
            else:
                place[axis] = written[axis] = self.on_grid(centre[axis] + distance)
                landmarks.add("")
        landmark = min(landmarks, default="centre")
        return Site(_tidy_all(place), tuple(written), body, entry.table, landmark)

    def _axes_of(self, piece: Piece) -> Array:
        return np.array([self.of(row) for row in piece.frame.axes])

    def _in_own_frame(self, piece: Piece, point: Iterable[Node]) -> Array:
        return np.asarray((self.of(point) - self.of(piece.frame.origin)) @ self._axes_of(piece))

    def _half_sides(self, piece: Piece, table: TomlTable) -> list[tuple[float, Written]]:
        """Give how far a box or a cylinder reaches along each axis: in numbers, and as written."""
        if not piece.shape or piece.shape.kind not in ("box", "cylinder"):
            return []
        sizes = list(zip(self.of(piece.shape.size), table["size"], strict=True))
        halves = [(number / 2, _halved(size)) for number, size in sizes]
        if piece.shape.kind == "box":
            return halves
        radius, radius_as_written = sizes[0]
        along_z = [(radius, _bracketed(radius_as_written))] * 2 + halves[1:]
        return [along_z[index] for index in piece.shape.axis_order]


def tidy(number: float, digits: int = 6) -> float:
    """Round a `number` to so many significant `digits`, which rids it of any rounding error."""
    return float(f"{number:.{digits}g}")


def _tidy_all(point: Array) -> tuple[float, ...]:
    negligible = 1e-12 * np.abs(point).max()
    return tuple(tidy(number) if abs(number) > negligible else 0.0 for number in point)


def _round_size(size: float, everyday: tuple[float, float]) -> float:
    """Give 1 for an `everyday` size, and else the largest 1, 2 or 5 × 10ⁿ that is not above it."""
    size = tidy(size)
    low, high = everyday
    if low <= size <= high or not 0 < size < math.inf:
        return 1.0
    power = 10.0 ** math.floor(math.log10(size))
    return max(tidy(digit * power) for digit in (0.5, 1, 2, 5) if digit * power <= size)


def _bracketed(term: Written) -> Written:
    return f"({term})" if isinstance(term, str) and not term.isidentifier() else term


def _halved(size: Written) -> Written:
    return f"{_bracketed(size)}/2" if isinstance(size, str) else size / 2


def shifted(start: Written, distance: Written, is_forwards: bool) -> Written:
    """Write the sum of `start` and a `distance`, or their difference unless it `is_forwards`."""
    if not isinstance(start, str) and not isinstance(distance, str):
        return tidy(start + distance if is_forwards else start - distance, 12)
    if start in (0, "0"):
        return str(distance) if is_forwards else f"-{distance}"
    first = start if isinstance(start, str) else f"{start:.12g}"
    return f"{first} {'+' if is_forwards else '-'} {distance}"
