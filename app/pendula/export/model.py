"""One moment of a scene as a .glb model.

Lettering and the floor are left out, lines become thin tubes, and dots become small balls.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from pendula.experiment.experiment import Experiment
from pendula.files.output import MODEL, writing
from pendula.render.painter import Picture
from pendula.views.drawing.drawables import DotCloud, Drawable, Sheet, Solid, Stroke, Terrain
from pendula.views.drawing.geometry import Array, normalised, placement_matrix
from pendula.views.drawing.meshes import Mesh, ball_mesh, join_meshes, tube_mesh
from pendula.views.text import one_line
from pendula.views.theme import WHITE

Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # as glTF has it; importers turn it back
MAX_DOTS = 2000  # more are thinned
POINTS_ACROSS_SCENE = 720  # the widths of lines and dots are in points, and a model needs lengths


class NamedMesh(NamedTuple):
    """A part of a model.

    Attributes:
        name: Unlike that of any other part.
        mesh: In the scene's coordinates, with z up.
        drawable: What it was made from, which has its opacity or its texture.
    """

    name: str
    mesh: Mesh
    drawable: Drawable


def save_model(path: Path, picture: Picture, experiment: Experiment) -> None:
    """Save a `picture` of `experiment` at `path`, as a .glb model."""
    import trimesh

    scene = trimesh.Scene()
    for part in scene_meshes(picture):
        scene.add_geometry(_as_trimesh(part), geom_name=part.name)
    with writing(path, MODEL, experiment) as file:
        file.write(trimesh.exchange.gltf.export_glb(scene, include_normals=True))


def scene_meshes(picture: Picture) -> list[NamedMesh]:
    """Turn all that has a shape in `picture` into meshes."""
    scene_size = float(np.ptp(picture.framing.bounds, axis=0).max())
    point_length = scene_size / POINTS_ACROSS_SCENE
    parts: dict[str, NamedMesh] = {}
    for number, drawable in enumerate(_unmerged(picture.drawables)):
        mesh = _mesh_of(drawable, point_length)
        if not mesh or not len(mesh.faces) or not np.isfinite(mesh.vertices).all():
            continue
        name = one_line(drawable.name) if isinstance(drawable, Solid) else ""
        if not name:
            name = f"{type(drawable).__name__.lower()} {number}"
        while name in parts:
            name = f"{name} {number}"
        parts[name] = NamedMesh(name, mesh, drawable)
    return list(parts.values())


def _unmerged(drawables: Sequence[Drawable]) -> Iterator[Drawable]:
    """Give the drawables, with each merged solid replaced by its members, which have names."""
    for drawable in drawables:
        if isinstance(drawable, Solid) and drawable.members:
            for member in drawable.members:
                yield replace(member, matrix=drawable.matrix @ member.matrix)
        else:
            yield drawable


def _mesh_of(drawable: Drawable, point_length: float) -> Mesh | None:
    """Make a drawable's mesh, or None if it is left out of a model.

    The widths of lines and dots are in points, and `point_length` is one point in the scene's own
    unit of length. A solid is `baked` by applying its placement and colour to its mesh.
    """
    match drawable:
        case Solid():
            return drawable.baked()
        case Terrain(solid):
            return solid.baked()
        case Sheet(mesh):
            return mesh
        case Stroke(points, colours, width) if len(points) > 1:
            radius = 0.6 * width * point_length
            return tube_mesh(points, radius, np.asarray(colours)[..., :3], sides=4)
        case DotCloud(points, colours, width):
            return _balls(points, colours, radius=width * point_length / 2)
    return None


def _balls(points: Array, colours: Array, radius: float) -> Mesh | None:
    """Make one mesh with a small ball at each finite point, or at some of them if they are many.

    Each row of `points` (n, 3) has a row of `colours`, which begins with red, green and blue.
    """
    finite = np.flatnonzero(np.isfinite(points).all(axis=1))
    stride = 1 + len(points) // MAX_DOTS
    white_ball = ball_mesh((0, 0, 0), radius, WHITE, detail=0)
    meshes = []
    for index in finite[::stride]:
        solid = Solid(white_ball, placement_matrix(points[index]), tuple(colours[index, :3]))
        meshes.append(solid.baked())
    if not meshes:
        return None
    return join_meshes(*meshes)


def _srgb_to_linear(colours: Array) -> Array:
    """Convert our colours, which are sRGB, to the linear light of glTF's vertex colours."""
    dark = colours / 12.92
    bright = ((colours + 0.055) / 1.055) ** 2.4
    return np.asarray(np.where(colours < 0.04045, dark, bright))


def _as_trimesh(part: NamedMesh) -> Any:
    """Convert a part to trimesh's form, with y up."""
    from trimesh import Trimesh

    mesh = part.mesh
    normals = normalised(
        mesh.normals + (0, 0, 1e-9)
    )  # so that a normal of zero has a direction too
    return Trimesh(
        mesh.vertices @ Y_UP.T,
        mesh.faces,
        vertex_normals=normals @ Y_UP.T,
        visual=_appearance(mesh, part.drawable),
        process=False,
    )


def _appearance(mesh: Mesh, drawable: Drawable) -> Any:
    """Make trimesh's material, with a texture for a map's sheet and vertex colours for the rest."""
    from trimesh.visual import TextureVisuals
    from trimesh.visual.material import PBRMaterial

    opacity = drawable.opacity if isinstance(drawable, Solid) else 1.0
    material = PBRMaterial(
        baseColorFactor=[1.0, 1.0, 1.0, opacity],
        alphaMode="BLEND" if opacity < 1 else "OPAQUE",
        metallicFactor=0.0,
        roughnessFactor=0.45,
        doubleSided=not isinstance(drawable, Solid),
    )
    if isinstance(drawable, Sheet):
        material.baseColorTexture = Image.fromarray(drawable.image()[::-1])
        texture_coordinates = mesh.colours[:, :2]  # a sheet keeps them in its colours
        return TextureVisuals(texture_coordinates, material)

    visual = TextureVisuals(material=material)
    rgb = _srgb_to_linear(np.clip(mesh.colours, 0, 1))
    rgba = np.column_stack([rgb, np.ones(len(rgb))])
    visual.vertex_attributes["color"] = np.round(255 * rgba).astype(np.uint8)
    return visual
