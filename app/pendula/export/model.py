"""The scene as a .glb model. Lettering and the floor are left out, and lines become thin tubes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from pendula.experiment.experiment import Experiment
from pendula.files.output import MODEL, writing
from pendula.render.painter import Picture
from pendula.views.drawables import Dots, Drawable, Sheet, Solid, Stroke, Terrain
from pendula.views.meshes import Array, Mesh, ball, joined, placed, tube, unit
from pendula.views.text import one_line
from pendula.views.theme import WHITE

Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])  # as glTF has it; importers turn it back
MOST_DOTS = 2000


def save_model(path: Path, picture: Picture, experiment: Experiment) -> None:
    import trimesh

    scene, point = trimesh.Scene(), float(np.ptp(picture.framing.bounds, axis=0).max()) / 720
    for number, drawable in enumerate(_apart(picture.drawables)):
        mesh = _mesh(drawable, point)
        if mesh and len(mesh.faces) and np.isfinite(mesh.vertices).all():
            name = one_line(drawable.name) if isinstance(drawable, Solid) else ""
            name = (
                f"{name or type(drawable).__name__.lower()} {number}"
                if name in ("", *scene.geometry)
                else name
            )
            scene.add_geometry(_geometry(mesh, drawable), geom_name=name)
    with writing(path, MODEL, experiment) as file:
        file.write(trimesh.exchange.gltf.export_glb(scene, include_normals=True))


def _apart(drawables: Sequence[Drawable]) -> Iterator[Drawable]:
    """With each merged solid as its members, which have names."""
    for drawable in drawables:
        if isinstance(drawable, Solid) and drawable.members:
            yield from (
                replace(each, matrix=drawable.matrix @ each.matrix) for each in drawable.members
            )
        else:
            yield drawable


def _mesh(drawable: Drawable, point: float) -> Mesh | None:
    match drawable:
        case Solid():
            return drawable.baked()
        case Terrain(solid):
            return solid.baked()
        case Sheet(mesh):
            return mesh
        case Stroke(points, colours, width) if len(points) > 1:
            return tube(points, 0.6 * width * point, np.asarray(colours)[..., :3], sides=4)
        case Dots(points, colours, width):
            some = np.flatnonzero(np.isfinite(points).all(axis=1))[:: 1 + len(points) // MOST_DOTS]
            dot = ball((0, 0, 0), width * point / 2, WHITE, detail=0)
            dots = [
                _mesh(Solid(dot, placed(points[i]), tuple(colours[i, :3])), point) for i in some
            ]
            return joined(*filter(None, dots)) if dots else None
    return None


def _linear(colours: Array) -> Array:
    """glTF's vertex colours are linear light, and ours are sRGB."""
    return np.asarray(
        np.where(colours < 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    )


def _geometry(mesh: Mesh, drawable: Drawable) -> Any:
    from trimesh import Trimesh
    from trimesh.visual import TextureVisuals
    from trimesh.visual.material import PBRMaterial

    opacity = drawable.opacity if isinstance(drawable, Solid) else 1.0
    material = PBRMaterial(
        baseColorFactor=[1.0, 1.0, 1.0, opacity], alphaMode="BLEND" if opacity < 1 else "OPAQUE",
        metallicFactor=0.0, roughnessFactor=0.45, doubleSided=not isinstance(drawable, Solid),
    )  # fmt: skip
    if isinstance(drawable, Sheet):
        material.baseColorTexture = Image.fromarray(drawable.image()[::-1])
        visual = TextureVisuals(mesh.colours[:, :2], material)
    else:
        visual = TextureVisuals(material=material)
        colours = np.column_stack(
            [_linear(np.clip(mesh.colours, 0, 1)), np.ones(len(mesh.colours))]
        )
        visual.vertex_attributes["color"] = np.round(255 * colours).astype(np.uint8)
    normals = unit(mesh.normals + (0, 0, 1e-9)) @ Y_UP.T
    return Trimesh(
        mesh.vertices @ Y_UP.T, mesh.faces, vertex_normals=normals, visual=visual, process=False
    )
