"""Meshes and their morphs in a .glb, in materials of metal, paint and glass."""

import io
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from PIL import Image

from pendula.export.sampling.morphs import Morph
from pendula.files.glb import Entry, GlbFile
from pendula.views.drawing.drawables import Sheet, Solid
from pendula.views.drawing.geometry import Array, normalised
from pendula.views.drawing.light import linear_light
from pendula.views.drawing.meshes import Faces, Mesh
from pendula.views.theme import MATT, METAL, PAINT, WHITE, Colour, to_bytes

Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # from the scene's axes to glTF's
MAX_MATERIALS = 16  # of one mesh. One with more colours has them at its vertices.

# The name, metalness and roughness of each finish.
_FINISHES = {MATT: ("matt", 0.0, 0.85), PAINT: ("paint", 0.0, 0.35), METAL: ("metal", 0.9, 0.3)}
_GLASS = ("glass", 0.0, 0.08)
_CLAMP_TO_EDGE = 33071


class MeshWriter:
    """Adds meshes to a `file`. A shape, a mesh or a material that comes again is stored once."""

    def __init__(self, file: GlbFile) -> None:
        self._file = file
        self._shapes: dict[Mesh, Entry] = {}
        self._faces: dict[bytes, int] = {}
        self._meshes: dict[Hashable, int] = {}
        self._materials: dict[Hashable, int] = {}

    def add_solid(self, solid: Solid, morphs: Sequence[Morph] = ()) -> int:
        """Add the mesh of a `solid` in its own axes, with any `morphs`, and give its index."""
        look = (solid.mesh, solid.tint, solid.finish, solid.opacity)
        if look in self._meshes and not morphs:
            return self._meshes[look]
        primitives = list(self._primitives(solid))
        if morphs:
            targets = [self._attributes(*morph) for morph in morphs]
            primitives = [primitive | {"targets": targets} for primitive in primitives]
        index = self._file.add("meshes", {"name": solid.name or "part", "primitives": primitives})
        if not morphs:
            self._meshes[look] = index
        return index

    def add_sheet(self, sheet: Sheet) -> int:
        """Add a map's `sheet`, with the map as its texture, and give the mesh's index."""
        file = self._file
        png = io.BytesIO()
        # glTF counts a texture's rows from its top, as a sheet counts them from its first.
        Image.fromarray(sheet.image()).save(png, "PNG")
        view = file.add_bytes(png.getvalue())
        image = file.add("images", {"bufferView": view, "mimeType": "image/png"})
        sampler = file.add("samplers", {"wrapS": _CLAMP_TO_EDGE, "wrapT": _CLAMP_TO_EDGE})
        texture = file.add("textures", {"source": image, "sampler": sampler})
        material = _material(WHITE, MATT, opacity=1)
        material |= {"name": "map", "doubleSided": True}
        material["pbrMetallicRoughness"]["baseColorTexture"] = {"index": texture}
        places = file.add_vertices(sheet.mesh.colours[:, :2])  # a sheet keeps them in its colours
        primitive = {
            "attributes": self._shape(sheet.mesh) | {"TEXCOORD_0": places},
            "indices": file.add_faces(sheet.mesh.faces),
            "material": file.add("materials", material),
        }
        return file.add("meshes", {"name": "map", "primitives": [primitive]})

    def _primitives(self, solid: Solid) -> Iterator[Entry]:
        """Split a solid's faces by their material."""
        mesh = solid.mesh
        attributes = self._shape(mesh)
        colours = np.clip(np.nan_to_num(mesh.colours * solid.tint), 0, 1)
        finishes = np.clip(mesh.finishes + solid.finish, MATT, METAL).round()
        looks, look_of_vertex = _distinct_rows(np.column_stack([colours, finishes]))
        blends = np.ptp(look_of_vertex[mesh.faces], axis=1).any()
        if blends or len(looks) > MAX_MATERIALS:
            attributes = attributes | {"COLOR_0": self._file.add_vertices(linear_light(colours))}
            looks, look_of_vertex = _distinct_rows(
                np.column_stack([np.ones_like(colours), finishes])
            )
        look_of_face = look_of_vertex[mesh.faces[:, 0]]
        for look in np.unique(look_of_face):
            red, green, blue, finish = looks[look].tolist()
            yield {
                "attributes": attributes,
                "indices": self._faces_index(mesh.faces[look_of_face == look]),
                "material": self._material_index((red, green, blue), finish, solid.opacity),
            }

    def _shape(self, mesh: Mesh) -> Entry:
        if mesh not in self._shapes:
            normals = normalised(np.nan_to_num(mesh.normals))
            normals[~normals.any(axis=1)] = (0, 0, 1)
            self._shapes[mesh] = self._attributes(mesh.vertices, normals)
        return self._shapes[mesh]

    def _attributes(self, vertices: Array, normals: Array) -> Entry:
        return {
            "POSITION": self._file.add_vertices(vertices @ Y_UP.T, has_bounds=True),
            "NORMAL": self._file.add_vertices(normals @ Y_UP.T),
        }

    def _faces_index(self, faces: Faces) -> int:
        key = faces.tobytes()
        if key not in self._faces:
            self._faces[key] = self._file.add_faces(faces)
        return self._faces[key]

    def _material_index(self, colour: Colour, finish: float, opacity: float) -> int:
        key = (colour, finish, opacity)
        if key not in self._materials:
            self._materials[key] = self._file.add("materials", _material(*key))
        return self._materials[key]


def _distinct_rows(rows: Array) -> tuple[Array, Faces]:
    """Give the distinct rows, and the index among them of each row."""
    if (rows == rows[0]).all():  # which is usual, and far quicker to see than to sort
        return rows[:1], np.zeros(len(rows), np.int64)
    distinct, indices = np.unique(rows, axis=0, return_inverse=True)
    return distinct, indices.ravel()


def _material(colour: Colour, finish: float, opacity: float) -> Entry:
    """Describe a material. It is glass if it is not opaque, whatever its finish."""
    is_glass = opacity < 1
    kind, metalness, roughness = _GLASS if is_glass else _FINISHES[finish]
    return {
        "name": f"{kind} #{bytes(to_bytes(colour)).hex()}",
        "alphaMode": "BLEND" if is_glass else "OPAQUE",
        "pbrMetallicRoughness": {
            "baseColorFactor": [*linear_light(np.array(colour)).tolist(), opacity],
            "metallicFactor": metalness,
            "roughnessFactor": roughness,
        },
    }
