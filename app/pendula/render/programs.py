"""The shader programs, and the vertices that they draw.

A *variant* names a program: a shader in shaders/, followed by any words to define for its
preprocessor, such as "solid SHADED TAPS=4". Each is linked once. Meshes and textures stay on the
device for as long as every frame uses them.
"""

import re
from collections.abc import Callable, Hashable, Mapping
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from vispy import gloo

from pendula.views.drawing.geometry import MAX_COORDINATE, Array
from pendula.views.drawing.meshes import Mesh

OVER = ("one", "one_minus_src_alpha")  # the blending of premultiplied colours

# Triangle strips that a shader gets just by declaring an attribute of that name.
_FIXED_STRIPS = {
    "a_corner": [(-1, -1), (1, -1), (-1, 1), (1, 1)],  # a square
    "a_rim": [  # an octagon
        (-0.39, -0.93),
        (0.39, -0.93),
        (-0.93, -0.39),
        (0.93, -0.39),
        (-0.93, 0.39),
        (0.93, 0.39),
        (-0.39, 0.93),
        (0.39, 0.93),
    ],
}

# A vertex of shaders/stroke.vert, and where its fields are among its eleven numbers.
_LINE_VERTEX = [
    ("a_position", np.float32, 3),
    ("a_along", np.float32, 4),
    ("a_colour", np.float32, 4),
]
_POSITION = slice(0, 3)
_DIRECTION = slice(3, 6)
_SIGNED_WIDTH = 6
_COLOUR = slice(7, 11)
_NUMBERS_PER_VERTEX = 11


def pack_vertices(**attributes: Array) -> Any:
    """Interleave `attributes`, each of (vertices, numbers), in one structured array of f32."""
    fields = [(name, np.float32, values.shape[1]) for name, values in attributes.items()]
    vertices = np.empty(len(attributes["a_position"]), fields)
    for name, values in attributes.items():
        vertices[name] = np.clip(values, -MAX_COORDINATE, MAX_COORDINATE)
    return vertices


def line_strip_vertices(lines: Array, colours: ArrayLike, widths: ArrayLike) -> Any:
    """Make one triangle strip of many lines, for shaders/stroke.vert to widen on the screen.

    Args:
        lines: An array of (lines, points, 3). A point that is not finite breaks its line.
        colours: Red, green, blue and opacity for each point, or fewer that broadcast.
        widths: The fraction of the full width at each point, likewise.
    """
    line_count, point_count, _ = lines.shape
    points = np.empty((line_count, point_count, _NUMBERS_PER_VERTEX), np.float32)
    with np.errstate(all="ignore"):
        points[..., _POSITION] = lines
        points[..., _SIGNED_WIDTH] = widths
        points[..., _COLOUR] = colours
        magnitudes = np.abs(points[..., 0]) + np.abs(points[..., 1]) + np.abs(points[..., 2])
        is_drawable = magnitudes < MAX_COORDINATE

        # Segment i ends at point i. There is an empty one before each line, and one after it.
        has_segment = np.zeros((line_count, point_count + 1), bool)
        has_segment[:, 1:-1] = is_drawable[:, :-1] & is_drawable[:, 1:]
        segments = np.zeros((line_count, point_count + 1, 3), np.float32)
        is_real = has_segment[:, 1:-1, None]
        np.subtract(lines[:, 1:], lines[:, :-1], out=segments[:, 1:-1], where=is_real)
        points[..., _DIRECTION] = segments[:, :-1] + segments[:, 1:]

    # Each point has a vertex on either side, unless it is alone. The first and the last vertex of
    # an unbroken run are doubled, so that the triangles between two runs have no area.
    is_joined_before = has_segment[:, :-1].ravel()
    is_joined_after = has_segment[:, 1:].ravel()
    is_in_a_run = is_joined_before | is_joined_after
    copies = is_in_a_run[:, None] * (2 - np.column_stack([is_joined_before, is_joined_after]))
    vertex_numbers = np.repeat(np.arange(copies.size), copies.ravel())  # 2 * point + side
    vertices = points.reshape(-1, _NUMBERS_PER_VERTEX).take(vertex_numbers >> 1, axis=0)
    vertices[:, _SIGNED_WIDTH] *= 2 * (vertex_numbers & 1) - 1
    return vertices.view(_LINE_VERTEX)[:, 0]


def shader_source(file_name: str) -> str:
    """Read the shader `file_name`, with each "#include FILE" line replaced by that file."""
    text = files("pendula.shaders").joinpath(file_name).read_text("utf-8")
    return re.sub(r"(?m)^#include (\S+)$", lambda match: shader_source(match[1]), text)


def program_sources(variant: str, fragment_shader: str | None = None) -> tuple[str, str]:
    """Give the sources of a program's vertex and fragment shaders, with no #version line.

    Args:
        variant: Such as "solid SHADED TAPS=4". Its first word names the shaders' files, and the
            rest are defined for their preprocessor.
        fragment_shader: The name of another, to take the place of the variant's own.
    """
    shader, *definitions = variant.split()
    head = ""
    for definition in definitions:
        head += f"#define {definition.replace('=', ' ')}\n"
    head += shader_source("common.glsl")
    vertex_source = head + shader_source(f"{shader}.vert")
    fragment_source = head + shader_source(f"{fragment_shader or shader}.frag")
    return vertex_source, fragment_source


def _link(variant: str) -> Any:
    """Make the `gloo.Program` of a variant, such as "solid SHADED TAPS=4".

    A shader that declares an attribute in `_FIXED_STRIPS` is given those vertices here.
    """
    program = gloo.Program(*(f"#version 120\n{source}" for source in program_sources(variant)))
    for attribute, corners in _FIXED_STRIPS.items():
        if attribute in program:
            program[attribute] = np.array(corners, np.float32)
    return program


class _UploadedMesh(NamedTuple):
    """A mesh on the device."""

    vertices: Any  # the `gloo.VertexBuffer`
    attributes: dict[str, Any]  # views of it, which take longer to make than a small mesh to draw
    faces: Any  # the `gloo.IndexBuffer`

    def delete(self) -> None:
        self.vertices.delete()
        self.faces.delete()


def _upload(mesh: Mesh) -> _UploadedMesh:
    """Put a mesh on the device. Each vertex's finish, from matt to metal, is its fourth colour."""
    with_finish = np.column_stack([mesh.colours, mesh.finishes])
    packed = pack_vertices(
        a_position=mesh.vertices,
        a_normal=mesh.normals,
        a_colour=with_finish,
        a_bevelled=mesh.bevelled[:, None].astype(float),
    )
    vertices = gloo.VertexBuffer(packed)
    attributes = {name: vertices[name] for name in packed.dtype.names}
    return _UploadedMesh(vertices, attributes, gloo.IndexBuffer(mesh.faces.astype(np.uint32)))


class ShaderPrograms:
    """The programs, buffers and textures of one canvas, whose context must be current."""

    def __init__(self) -> None:
        # By variant.
        self._programs: dict[str, Any] = {}
        self._bound_meshes: dict[str, _UploadedMesh] = {}
        self._stream_buffers: dict[str, Any] = {}
        self._uniform_values: dict[tuple[str, str], object] = {}  # by variant and uniform

        self._frame_uniforms: Mapping[str, ArrayLike] = {}
        self._variants_in_frame: set[str] = set()  # which have been given those already
        self._resources_last_frame: dict[Hashable, Any] = {}
        self._resources_this_frame: dict[Hashable, Any] = {}

    def share_uniforms(self, uniforms: Mapping[str, ArrayLike]) -> None:
        """Give these `uniforms` to every program that declares them, from now on."""
        self._frame_uniforms = uniforms
        self._variants_in_frame = set()

    def end_frame(self) -> None:
        """Free the meshes and textures that the last frame used, and this one did not."""
        for key, resource in self._resources_last_frame.items():
            if key not in self._resources_this_frame:
                resource.delete()
        self._resources_last_frame = self._resources_this_frame
        self._resources_this_frame = {}

    def resource(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """Give a mesh or texture on the device, which is kept while every frame asks for it.

        Args:
            key: What identifies it.
            make: Makes it, if it is not there. The result must have a `delete` method.
        """
        if key not in self._resources_this_frame:
            kept = self._resources_last_frame.get(key)
            self._resources_this_frame[key] = make() if kept is None else kept
        return self._resources_this_frame[key]

    def prepared(self, variant: str, **uniforms: Any) -> Any:
        """Give the `gloo.Program` of a `variant`, with these `uniforms` and the frame's set.

        A variant is a shader's name and any words to define for it, such as "solid SHADED TAPS=4".
        """
        if variant not in self._programs:
            self._programs[variant] = _link(variant)
        program = self._programs[variant]
        if variant not in self._variants_in_frame:
            self._variants_in_frame.add(variant)
            shared = {
                name: value for name, value in self._frame_uniforms.items() if name in program
            }
            uniforms = shared | uniforms
        for name, value in uniforms.items():
            # Setting a uniform costs more than finding that it has not changed.
            comparable = value
            if not isinstance(value, gloo.Texture2D):
                comparable = np.asarray(value, np.float64).tobytes()
            if self._uniform_values.get((variant, name)) != comparable:
                program[name] = value
                self._uniform_values[variant, name] = comparable
        return program

    def draw_mesh(self, variant: str, mesh: Mesh, **uniforms: Any) -> None:
        """Draw a `mesh` with the program of a `variant`, and these `uniforms`."""
        if len(mesh.faces) == 0:
            return
        program = self.prepared(variant, **uniforms)
        uploaded = self.resource(mesh, lambda: _upload(mesh))
        if self._bound_meshes.get(variant) is not uploaded:
            self._bound_meshes[variant] = uploaded
            for name, values in uploaded.attributes.items():
                if name in program:
                    program[name] = values
        program.draw("triangles", uploaded.faces)

    def draw_stream(self, variant: str, mode: str, vertices: Any, **uniforms: Any) -> None:
        """Draw vertices that change in every frame, through one buffer for each program.

        Args:
            variant: The program.
            mode: "triangles" or "triangle_strip".
            vertices: A structured array, with a field for each attribute.
            **uniforms: The program's uniforms.
        """
        program = self.prepared(variant, **uniforms)
        if variant in self._stream_buffers:
            self._stream_buffers[variant].set_data(vertices)
        else:
            self._stream_buffers[variant] = gloo.VertexBuffer(vertices)
        program.bind(self._stream_buffers[variant])
        program.draw(mode)
