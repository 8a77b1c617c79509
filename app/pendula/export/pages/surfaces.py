"""A slide's solids, terrains, floor and map, for `assets/page/surfaces.js`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from pendula.export.pages.packing import COLOUR_STEP, FINE_STEP, Item, Packer, image_address
from pendula.export.pages.sightings import Sighted, Sightings
from pendula.export.sampling.pieces import MovingPiece, PieceTracker
from pendula.export.sampling.tracks import Track
from pendula.render.painter import FLOOR_CELLS, UNDERSIDE_OPACITY, layer_of
from pendula.views.drawing.drawables import Drawable, Floor, Sheet, Terrain
from pendula.views.drawing.geometry import Array
from pendula.views.drawing.meshes import Mesh
from pendula.views.text import round_step
from pendula.views.theme import CORAL, Theme

NORMAL_STEP = 1 / 256


class Surfaces:
    """Is given the drawables of each sample in turn, and makes the items of their surfaces.

    Args:
        scene_size: The longest side of the scene, in m.
        packer: Stores the arrays.

    Attributes:
        meshes: Those that the items so far refer to, by their places in this list.
    """

    def __init__(self, scene_size: float, packer: Packer) -> None:
        self.meshes: list[Item] = []
        self._packer = packer
        self._mesh_numbers: dict[Mesh, int] = {}
        self._pieces = PieceTracker(scene_size)
        self._terrains: Sightings[Terrain] = Sightings()
        self._floors: Sightings[Floor] = Sightings()

    def add(self, sample: int, drawables: Sequence[Drawable]) -> None:
        """Note the `drawables` of the `sample` with this number."""
        self._pieces.add(sample, drawables)
        for drawable in drawables:
            if isinstance(drawable, Terrain):
                highest = 2 * np.abs(drawable.solid.mesh.corners[:, 2]).max()
                marks = [*drawable.ball, np.clip(drawable.bound or 0, -highest, highest)]
                self._terrains.add(sample, drawable, len(drawable.solid.mesh.faces), marks)
            elif isinstance(drawable, Floor):
                cell = round_step(drawable.radius, FLOOR_CELLS)
                self._floors.add(sample, drawable, cell, [*drawable.centre, drawable.radius])

    def items(self, theme: Theme) -> list[Item]:
        """Make the items of all the samples. The `theme` colours the floor."""
        items = [self._floor_item(floor, theme) for floor in self._floors]
        terrains = {terrain.first: terrain for terrain in self._terrains}
        for piece in self._pieces.pieces():
            item = self._piece_item(piece)
            if piece.terrain in terrains:
                item |= self._terrain_item(terrains[piece.terrain])
            items.append(item)
        return items

    def _floor_item(self, floor: Sighted[Floor], theme: Theme) -> Item:
        return {
            "kind": "floor",
            "discs": floor.track(self._packer, self._packer.length_step),
            "cell": round_step(floor.first.radius, FLOOR_CELLS),
            "uniforms": {
                "u_ground": theme.ground,
                "u_lines": theme.grid,
                "u_darkness": theme.shadow,
            },
        }

    def _piece_item(self, piece: MovingPiece) -> Item:
        solid = piece.solid
        morphs = []
        for morph in piece.morphs:
            vertices = self._packer.array(morph.vertices, _vertex_step(solid.mesh))
            normals = self._packer.array(morph.normals, NORMAL_STEP)
            morphs.append({"vertices": vertices, "normals": normals})
        return {
            "kind": "solid",
            "mesh": self._mesh_number(solid.mesh),
            "morphs": morphs,
            "poses": packed_poses(piece.track, self._packer),
            "tint": [*map(float, solid.tint), solid.finish],
            "opacity": solid.opacity,
            "casts_shadow": solid.casts_shadow,
            "is_behind": solid.depth == "behind",
            "layer": layer_of(solid).name,
        }

    def _terrain_item(self, terrain: Sighted[Terrain]) -> Item:
        """Give what a terrain's item has besides a solid's. Its marks are its ball and bound."""
        bound_step = _vertex_step(terrain.first.solid.mesh)[2]
        steps = [self._packer.length_step] * len(terrain.first.ball) + [bound_step]
        return {
            "kind": "terrain",
            "marks": terrain.track(self._packer, steps),
            "contours": terrain.first.contours,
            "bound_colour": None if terrain.first.bound is None else CORAL,
            "underside_opacity": UNDERSIDE_OPACITY,
        }

    def sheet_item(self, finished: Sheet, unfilled: Sheet, arrivals: Array) -> Item:
        """Make the item of a map that fills in.

        Args:
            finished: The map at its end.
            unfilled: The map at its beginning.
            arrivals: The fraction of the way through at which each pixel is finished.
        """
        images = {
            "u_finished": finished.image(),
            "u_unfilled": unfilled.image(),
            "u_arrivals": np.ceil(255 * arrivals).astype(np.uint8),
        }
        addresses = {name: image_address(Image.fromarray(image)) for name, image in images.items()}
        # A sheet's first two colours are places in its image, and so must be finer than a pixel.
        mesh = self._mesh_number(finished.mesh, [FINE_STEP, FINE_STEP, COLOUR_STEP, COLOUR_STEP])
        return {"kind": "sheet", "mesh": mesh, "images": addresses}

    def _mesh_number(self, mesh: Mesh, colour_step: ArrayLike = COLOUR_STEP) -> int:
        """Store a mesh unless it is there already, and give its place among `meshes`."""
        if mesh not in self._mesh_numbers:
            self._mesh_numbers[mesh] = len(self.meshes)
            colours = np.column_stack([mesh.colours, mesh.finishes])
            packed = {
                "vertices": self._packer.array(mesh.vertices, _vertex_step(mesh)),
                "normals": self._packer.array(np.nan_to_num(mesh.normals), NORMAL_STEP),
                "colours": self._packer.array(np.nan_to_num(colours), colour_step),
                "faces": self._packer.array(mesh.faces),
            }
            self.meshes.append(packed)
        return self._mesh_numbers[mesh]


def _vertex_step(mesh: Mesh) -> Array:
    """Give a step along each axis of a mesh, since its matrix may stretch one of them."""
    return np.asarray(FINE_STEP / 2 * np.ptp(mesh.vertices, axis=0) + 1e-300)


def packed_poses(track: Track, packer: Packer) -> Item:
    """Store a `track`, whose times are the samples' numbers, with a `packer`.

    Each row is a translation, a quaternion, a scale and the weights of any morphs.
    """
    seen = track.keys(np.flatnonzero(track.visible)) if track.visible.any() else track
    rows = np.column_stack([seen.translations, seen.rotations, seen.scales, seen.weights])
    steps = np.full(rows.shape[1], FINE_STEP)
    steps[:3] = packer.length_step
    steps[7:10] *= np.abs(seen.scales).max(axis=0) + 1e-300
    return packer.track(seen.times, rows, steps)
