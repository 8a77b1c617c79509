"""The shaders, and what they draw from. Each is linked once, and what a frame no longer uses is freed."""

import re
from collections.abc import Callable, Hashable, Mapping
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from vispy import gloo

from pendula.views.meshes import Array, Mesh

_STRIPS = {  # of a square, and of an octagon
    "a_corner": [(-1, -1), (1, -1), (-1, 1), (1, 1)],
    "a_rim": [
        (x * reach, y)
        for y, reach in ((-0.93, 0.39), (-0.39, 0.93), (0.39, 0.93), (0.93, 0.39))
        for x in (-1, 1)
    ],
}


def interleaved(**attributes: Array) -> Any:
    vertices = np.empty(
        len(attributes["a_position"]), [(k, np.float32, v.shape[1]) for k, v in attributes.items()]
    )
    for name, values in attributes.items():
        vertices[name] = np.clip(values, -1e30, 1e30)
    return vertices


def _source(name: str) -> str:
    text = files("pendula.shaders").joinpath(name).read_text("utf-8")
    return re.sub(r"(?m)^#include (\S+)$", lambda found: _source(found[1]), text)


class _Attributes:
    """A vertex buffer, with the views of it that take longer to make than a small mesh does to draw."""

    def __init__(self, vertices: Any) -> None:
        buffer = gloo.VertexBuffer(vertices)
        self.views, self.delete = (
            {name: buffer[name] for name in vertices.dtype.names},
            buffer.delete,
        )


class Programs:
    """Belongs to one canvas, which must be current."""

    def __init__(self) -> None:
        self._linked: dict[str, Any] = {}
        self._settings: dict[tuple[str, str], object] = {}
        self._streams: dict[str, Any] = {}
        self._held: dict[Hashable, Any] = {}
        self._used: dict[Hashable, Any] = {}
        self._shared: Mapping[str, ArrayLike] = {}
        self._prepared: set[str] = set()

    def begin_frame(self, shared: Mapping[str, ArrayLike]) -> None:
        """`shared` are uniforms for every shader that has them."""
        self._shared, self._prepared = shared, set()

    def end_frame(self) -> None:
        for key in self._held.keys() - self._used.keys():
            for resource in self._held[key]:
                resource.delete()
        self._held, self._used = self._used, {}

    def get(self, name: str, **uniforms: Any) -> Any:
        """Any words in the name after the shader's own, such as GLOW or TAPS=4, are defined for its preprocessor."""
        if name not in self._linked:
            shader, *options = name.split()
            head = "#version 120\n" + "".join(
                f"#define {each.replace('=', ' ')}\n" for each in options
            )
            vertex, fragment = (
                head + _source("common.glsl") + _source(f"{shader}.{k}") for k in ("vert", "frag")
            )
            self._linked[name] = gloo.Program(vertex, fragment)
            for attribute in filter(self._linked[name].__contains__, _STRIPS):
                self._linked[name][attribute] = np.array(_STRIPS[attribute], np.float32)
        program = self._linked[name]
        if name not in self._prepared:
            self._prepared.add(name)
            uniforms = {
                key: value for key, value in self._shared.items() if key in program
            } | uniforms
        for key, value in uniforms.items():
            setting = (
                value
                if isinstance(value, gloo.Texture2D)
                else np.asarray(value, np.float64).tobytes()
            )
            if self._settings.get((name, key)) != setting:  # setting one costs more than this does
                program[key], self._settings[name, key] = value, setting
        return program

    def kept(self, key: Hashable, make: Callable[[], tuple[Any, ...]]) -> Any:
        if key not in self._used:
            self._used[key] = self._held.get(key) or make()
        return self._used[key]

    def draw_mesh(self, name: str, mesh: Mesh, **uniforms: Any) -> None:
        def upload() -> tuple[Any, ...]:
            colours = np.column_stack([mesh.colours, mesh.finishes])
            vertices = interleaved(
                a_position=mesh.vertices, a_normal=mesh.normals, a_colour=colours
            )
            return _Attributes(vertices), gloo.IndexBuffer(mesh.faces.astype(np.uint32))

        if len(mesh.faces):
            program, (attributes, faces) = self.get(name, **uniforms), self.kept(mesh, upload)
            if self._settings.get((name, "mesh")) is not attributes:
                self._settings[name, "mesh"] = attributes
                for attribute in filter(program.__contains__, attributes.views):
                    program[attribute] = attributes.views[attribute]
            program.draw("triangles", faces)

    def draw_stream(self, name: str, mode: str, vertices: Any, **uniforms: Any) -> None:
        """Vertices that change every frame go through one buffer."""
        program = self.get(name, **uniforms)
        if name in self._streams:
            self._streams[name].set_data(vertices)
        else:
            self._streams[name] = gloo.VertexBuffer(vertices)
        program.bind(self._streams[name])
        program.draw(mode)
