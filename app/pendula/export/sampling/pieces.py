"""Matching the solids of many moments, so that each is one piece with a track.

A solid is the same piece from one moment to the next if it has the same name, look and number of
vertices, and as many of its like come before it.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pendula.errors import InputError
from pendula.export.sampling.morphs import Morph, MorphFinder
from pendula.export.sampling.tracks import Reach, Track, thinned
from pendula.views.drawing.drawables import Drawable, Solid, Terrain
from pendula.views.drawing.geometry import MAX_COORDINATE, Array
from pendula.views.drawing.meshes import Mesh
from pendula.views.text import one_line

MAX_VERTICES = 5_000_000  # in all the pieces' meshes

_WATCHED_VERTICES = 24  # of a mesh that bends, besides the one that each morph moves most


@dataclass(frozen=True, eq=False)
class MovingPiece:
    """A solid with its track.

    Attributes:
        name: Unlike that of any other piece.
        solid: As it was first drawn. The track takes the place of its matrix.
        track: It has a key at each time that was sampled, until it is thinned.
        morphs: The ways in which its mesh bends. Without them a spring still stretches, but its
            wire does too.
        shape_error: How far its morphs may leave a vertex from its place, in m.
        terrain: What it was first drawn as, if it is the ground of a landscape.
    """

    name: str
    solid: Solid
    track: Track
    morphs: list[Morph]
    shape_error: float = 0.0
    terrain: Terrain | None = None

    @staticmethod
    def standing(solid: Solid) -> "MovingPiece":
        """Make a piece of a `solid` that stays where its matrix puts it."""
        track = Track.of_matrices(np.zeros(1), solid.matrix[None])
        return MovingPiece(solid.name, solid, track, [])

    def thinned(self, tolerance: float) -> "MovingPiece":
        """Give it with only the keys that keep each vertex within a `tolerance`, in m."""
        return replace(self, track=thinned(self.track, self.reach, tolerance))

    @property
    def reach(self) -> Reach:
        """How far its mesh extends and bends."""
        corners = self.solid.mesh.corners
        if not self.morphs:
            return Reach(corners)
        bends = np.array([morph.vertices for morph in self.morphs])
        most_moved = np.linalg.norm(bends, axis=2).argmax(axis=1)
        spread = np.linspace(0, bends.shape[1] - 1, _WATCHED_VERTICES).astype(int)
        return Reach(corners, bends[:, np.union1d(most_moved, spread)], 2 * self.shape_error)


class PieceTracker:
    """Is given the drawables of one moment after another, in any order, and gives the pieces.

    Args:
        scene_size: The longest side of the scene, in m.
        shape_tolerance: How far a vertex of a mesh that bends may be out, as a fraction of that.
    """

    def __init__(self, scene_size: float, shape_tolerance: float = 5e-4) -> None:
        self._tolerance = shape_tolerance * scene_size
        self._times: list[float] = []
        self._sightings: dict[Hashable, _Sightings] = {}
        self._vertex_count = 0

    def add(self, time: float, drawables: Iterable[Drawable]) -> None:
        """Note the solids and terrains among the `drawables` of a new `time`, in s of film."""
        self._times.append(time)
        seen: Counter[Hashable] = Counter()
        for solid, terrain in _solids_in(drawables):
            mesh = solid.mesh
            counts = (len(mesh.vertices), len(mesh.faces))
            look = (solid.name, counts, solid.tint, solid.opacity, solid.depth)
            seen[look] += 1
            identity = (look, seen[look])
            if identity not in self._sightings:
                self._count_vertices(mesh)
                self._sightings[identity] = _Sightings(solid, terrain, self._tolerance)
            self._sightings[identity].add(time, solid)

    def _count_vertices(self, mesh: Mesh) -> None:
        self._vertex_count += len(mesh.vertices)
        if self._vertex_count > MAX_VERTICES:
            raise InputError(
                f"The scene's shapes have more than {MAX_VERTICES:,} vertices in all. "
                "Make it simpler, or shorter."
            )

    def pieces(self) -> list[MovingPiece]:
        """Give the pieces so far, in the order in which they first appeared."""
        times = np.sort(self._times)
        names = UniqueNames()
        return [
            sightings.piece(names, times) for sightings in self._sightings.values() if sightings
        ]


class UniqueNames:
    """Gives out names, and numbers any that comes again."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: Counter[str] = Counter()

    def claim(self, wanted: str) -> str:
        """Give the `wanted` name on one line, with a number after it if it is taken."""
        wanted = one_line(wanted)
        name = wanted
        while name in self._taken:
            self._counts[wanted] += 1
            name = f"{wanted} {self._counts[wanted] + 1}"
        self._taken.add(name)
        return name


def _solids_in(drawables: Iterable[Drawable]) -> Iterator[tuple[Solid, Terrain | None]]:
    """Give each solid that has faces, with its terrain if it is one's ground.

    A merged solid with a name moves as one. One without is only a saving of draw calls, so its
    members are given instead.
    """
    for drawable in drawables:
        if isinstance(drawable, Terrain):
            yield drawable.solid, drawable
        elif not isinstance(drawable, Solid):
            continue
        elif drawable.members and not drawable.name:
            yield from _solids_in(
                replace(member, matrix=drawable.matrix @ member.matrix)
                for member in drawable.members
            )
        elif len(drawable.mesh.faces):
            yield drawable, None


class _Sightings:
    """The moments at which one piece was drawn.

    Args:
        first: Its solid at the first of them.
        terrain: The terrain whose ground that is, if any.
        tolerance: How far a vertex may be from its place if it bends, in m.
    """

    def __init__(self, first: Solid, terrain: Terrain | None, tolerance: float) -> None:
        self._first = first
        self._terrain = terrain
        self._morph_finder = MorphFinder(first.mesh, tolerance)
        self._times: list[float] = []
        self._matrices = bytearray()  # which takes half the memory of a list of arrays
        self._shapes: list[int] = []  # the index of each moment's, in the morph finder
        self._last_mesh: Mesh | None = None
        self._last_shape = 0

    def __len__(self) -> int:
        return len(self._times)

    def add(self, time: float, solid: Solid) -> None:
        """Note its `solid` at a `time`, unless that is too far away to be drawn."""
        if not np.abs(solid.matrix).max() < MAX_COORDINATE:
            return
        if solid.mesh is not self._last_mesh:
            if not np.abs(solid.mesh.vertices).max() < MAX_COORDINATE:
                return
            self._last_shape = self._morph_finder.add(solid.mesh)
            self._last_mesh = solid.mesh
        self._times.append(time)
        self._matrices += np.asarray(solid.matrix, np.float64).tobytes()
        self._shapes.append(self._last_shape)

    def piece(self, names: UniqueNames, all_times: Array) -> MovingPiece:
        """Make the piece, with one of the `names`, and a key at each of `all_times`."""
        order = np.argsort(self._times)
        times = np.array(self._times)[order]
        morphs, weights, error = self._morph_finder.bending()
        matrices = np.frombuffer(bytes(self._matrices)).reshape(-1, 4, 4)
        track = Track.of_matrices(times, matrices[order], weights[self._shapes][order])
        if len(times) < len(all_times):
            track = track.at(all_times)
            track.scales[~np.isin(all_times, times)] = 0
        name = names.claim(self._first.name or "part")
        return MovingPiece(name, self._first, track, morphs, error, self._terrain)
