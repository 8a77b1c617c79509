"""Draws drawables with vispy's OpenGL layer. Each shader is linked once, whatever is drawn."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Any

import numpy as np
from vispy import gloo

from pendula.render.camera import Camera, Framing, Lens
from pendula.render.drawables import Dots, Drawable, Floor, Sheet, Solid, Sprite, Stroke, Terrain, round_step
from pendula.render.meshes import Array, Mesh, placed, unit
from pendula.render.shadows import Shade, capsule_shadows
from pendula.render.text import Label
from pendula.render.theme import Theme

RECESS = 0.003  # as a share of the distance from the eye
_CORNERS = np.array([(-1, -1), (1, -1), (-1, 1), (1, 1)], np.float32)
_LAYERS = {Sheet: 0, Terrain: 0, Floor: 1, Solid: 2, Stroke: 3, Dots: 3, Sprite: 5}


@dataclass(frozen=True, eq=False)
class Picture:
    """All that is needed to draw a frame."""

    drawables: Sequence[Drawable]
    framing: Framing
    camera: Camera
    theme: Theme
    lettering: float = 1.0  # how much larger than usual labels are


def _layer(drawable: Drawable) -> int:
    """What covers much of the floor saves drawing it. Solids come after it, since their edges blend. 4 is glass."""
    if isinstance(drawable, Solid | Dots) and drawable.depth == "front":
        return _LAYERS[Sprite]
    return 4 if isinstance(drawable, Solid) and drawable.opacity < 1 else _LAYERS[type(drawable)]


def _interleaved(**attributes: Array) -> Any:
    vertices = np.empty(len(attributes["a_position"]), [(k, np.float32, v.shape[1]) for k, v in attributes.items()])
    for name, values in attributes.items():
        vertices[name] = np.clip(values, -1e30, 1e30)
    return vertices


class Painter:
    """Belongs to one canvas, which must be current. What a frame no longer uses is freed."""

    def __init__(self) -> None:
        self._programs: dict[str, Any] = {}
        self._streams: dict[str, Any] = {}
        self._held: dict[Hashable, Any] = {}
        self._used: dict[Hashable, Any] = {}

    def paint(
        self,
        picture: Picture,
        size: tuple[int, int],
        tile: tuple[int, int, int, int] | None = None,
        opaque: bool = True,
    ) -> None:
        """Draw into the whole viewport a tile (left, bottom, width, height) of the picture at this size."""
        whole, (left, bottom, width, height) = np.array(size), tile or (0, 0, *size)
        self._theme, self._size, self._scale = picture.theme, whole, min(size) / 720
        self._lettering = picture.lettering
        self._lens = lens = Lens(picture.camera, picture.framing, size[0] / size[1])
        shift = (whole - 2 * np.array([left, bottom])) / (width, height) - 1
        self._shared = {
            "u_camera": lens.matrix.T, "u_tile": [*whole / (width, height), *shift], "u_pixel": 2 / whole,
            "u_eye": lens.eye, "u_key": lens.key, "u_fill": lens.fill,
        }  # fmt: skip
        self._prepared: set[str] = set()
        self._culling = False

        self._shading: dict[str, Any] = {}
        for floor in picture.drawables:
            if isinstance(floor, Floor) and floor.shaded:
                self._cast_shadows(floor, [each for each in picture.drawables if isinstance(each, Solid)])

        gloo.set_viewport(0, 0, width, height)
        gloo.set_state(depth_mask=True, blend=True, blend_func=("one", "one_minus_src_alpha"))
        gloo.clear(color=(*picture.theme.sky, 1) if opaque else (0, 0, 0, 0), depth=True)
        layer = -1
        for drawable in sorted(picture.drawables, key=_layer):
            if _layer(drawable) != layer:
                layer = _layer(drawable)
                gloo.set_state(depth_test=layer < 5, depth_func="lequal", depth_mask=layer in (0, 2), blend=layer > 0)
            getattr(self, f"_draw_{type(drawable).__name__.lower()}")(drawable)
        gloo.set_state(depth_mask=True, cull_face=False)

        for key in self._held.keys() - self._used.keys():
            for resource in self._held[key]:
                resource.delete()
        self._held, self._used = self._used, {}

    @cached_property
    def _shade(self) -> Shade:
        return Shade()

    def _cast_shadows(self, floor: Floor, solids: Sequence[Solid]) -> None:
        shade, space = self._shade, Shade.space(floor)
        casters = [(each, space @ each.matrix) for each in solids if each.shadow != "none"]
        casters = [(solid, matrix) for solid, matrix in casters if np.abs(matrix).max() < 1e30]
        still = [(solid.mesh, solid.opacity, matrix.tobytes()) for solid, matrix in casters if solid.shadow == "still"]
        with shade.sharp:
            gloo.set_viewport(0, 0, Shade.SIDE, Shade.SIDE)
            gloo.set_state(blend=False, depth_test=True, depth_func="less", depth_mask=True)
            for kind in ("moving",) if still == shade.still else ("still", "moving"):
                is_still = kind == "still"
                gloo.set_color_mask(is_still, True, True, is_still)  # red and alpha are kept until the scenery changes
                gloo.clear(color=(0, 0, 0, 0))
                for solid, matrix in casters:
                    if solid.shadow == kind:
                        self._draw_mesh(self._program("caster", u_model=matrix.T, u_opacity=solid.opacity), solid.mesh)
            shade.still = still
            gloo.set_color_mask(True, True, True, True)
        with shade.soft:
            gloo.set_viewport(0, 0, Shade.SIDE // 2, Shade.SIDE // 2)
            self._program("blur", u_image=shade.sharp.color_buffer, u_step=1 / Shade.SIDE).draw("triangle_strip")
        self._shading = {"u_shade": shade.soft.color_buffer, "u_square": (*floor.centre, Shade.reach(floor))}
        corners = np.vstack([np.empty((0, 2)), *(solid.mesh.corners @ matrix[:2].T for solid, matrix in casters)])
        limit = np.divide(floor.shaded, Shade.reach(floor))
        ends = corners.min(axis=0, initial=1) - Shade.BLUR, corners.max(axis=0, initial=-1) + Shade.BLUR
        self._shadowed = np.clip(ends, -limit, limit).ravel()

    def _program(self, name: str, cull: bool = False, **uniforms: Any) -> Any:
        """Any words in the name after the shader's own are defined for its preprocessor."""
        if name not in self._programs:
            folder, (shader, *options) = files("pendula.shaders"), name.split()
            names = ("common.glsl", f"{shader}.vert", f"{shader}.frag")
            common, vertex, fragment = (folder.joinpath(each).read_text("utf-8") for each in names)
            head = "#version 120\n" + "".join(f"#define {each}\n" for each in options) + common
            self._programs[name] = gloo.Program(head + vertex, head + fragment)
            if "a_corner" in vertex:
                self._programs[name]["a_corner"] = _CORNERS
        program = self._programs[name]
        for key, value in (uniforms if name in self._prepared else self._shared | uniforms).items():
            program[key] = value
        self._prepared.add(name)
        if cull != self._culling:
            self._culling = cull
            gloo.set_state(cull_face=cull)
        return program

    def _kept(self, key: Hashable, make: Callable[[], tuple[Any, ...]]) -> Any:
        if key not in self._used:
            self._used[key] = self._held.get(key) or make()
        return self._used[key]

    def _draw_mesh(self, program: Any, mesh: Mesh) -> None:
        def upload() -> tuple[Any, ...]:
            vertices = _interleaved(a_position=mesh.vertices, a_normal=mesh.normals, a_colour=mesh.colours)
            return gloo.VertexBuffer(vertices), gloo.IndexBuffer(mesh.faces.astype(np.uint32))

        if len(mesh.faces):
            vertices, faces = self._kept(mesh, upload)
            for name in filter(program.__contains__, vertices.dtype.names):
                program[name] = vertices[name]
            program.draw("triangles", faces)

    def _draw_stream(self, name: str, mode: str, vertices: Any, **uniforms: Any) -> None:
        """Vertices that change every frame go through one buffer."""
        program = self._program(name, **uniforms)
        if name in self._streams:
            self._streams[name].set_data(vertices)
        else:
            self._streams[name] = gloo.VertexBuffer(vertices)
        program.bind(self._streams[name])
        program.draw(mode)

    def _draw_solid(self, solid: Solid) -> None:
        matrix, tint = solid.matrix, (*solid.tint, solid.opacity)
        if np.abs(matrix).max() < 1e30:
            if solid.depth == "behind":  # larger and further off, so that it covers the same pixels
                matrix = placed(-RECESS * self._lens.eye, scale=1 + RECESS) @ matrix
            normals = solid.normal_matrix.T
            shading = self._shading if solid.shadow == "still" else {}
            name = "solid SHADED" if shading else "solid"
            program = self._program(name, cull=True, u_tint=tint, u_model=matrix.T, u_normals=normals, **shading)
            self._draw_mesh(program, solid.mesh)

    def _draw_terrain(self, terrain: Terrain) -> None:
        program = self._program("terrain", u_contours=terrain.contours, u_shade=terrain.shade)
        self._draw_mesh(program, terrain.mesh)

    def _draw_sheet(self, sheet: Sheet) -> None:
        def texture(key: Hashable, data: Any, **options: str) -> Any:
            return self._kept(key, lambda: (gloo.Texture2D(data, wrapping="clamp_to_edge", **options),))[0]

        textures = {
            "u_levels": texture(_Same(sheet.levels), sheet.levels, internalformat="r32f"),
            "u_doubt": texture(_Same(sheet.doubt), sheet.doubt, interpolation="linear"),
            "u_palette": texture(sheet.palette.tobytes(), sheet.palette[None]),
        }
        self._draw_mesh(
            self._program("sheet", False, u_size=sheet.levels.shape[::-1], **textures, **sheet.scale), sheet.mesh
        )

    def _draw_stroke(self, stroke: Stroke) -> None:
        sound = np.flatnonzero(np.isfinite(stroke.points).all(axis=1))
        if len(sound) < 2:
            return
        points, colours = stroke.points[sound], np.broadcast_to(stroke.colours, (len(stroke.points), 4))[sound]
        joins = np.diff(sound) == 1
        steps = np.pad(unit(np.diff(points, axis=0)) * joins[:, None], ((1, 1), (0, 0)))
        # Two vertices a point. At a break the last and the next are doubled, leaving triangles without area.
        counts = np.ones((len(points), 2), int)
        counts[:-1, 1] += ~joins
        counts[1:, 0] += ~joins
        point, side = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), 2)
        along = np.column_stack([(steps[:-1] + steps[1:])[point], 2 * side - 1])
        vertices = _interleaved(a_position=points[point], a_along=along, a_colour=colours[point])
        self._draw_stream("stroke", "triangle_strip", vertices, u_width=stroke.width * self._scale)

    def _draw_dots(self, dots: Dots) -> None:
        """As triangles, not points, which vanish whole when their centre leaves a tile."""
        sound = np.repeat(np.flatnonzero(np.isfinite(dots.points).all(axis=1)), 3)
        if len(sound):
            offsets = np.tile([(-1.74, -1), (1.74, -1), (0, 2)], (len(sound) // 3, 1))
            vertices = _interleaved(a_position=dots.points[sound], a_offset=offsets, a_colour=dots.colours[sound])
            self._draw_stream("dots", "triangles", vertices, u_width=dots.width * self._scale)

    def _draw_floor(self, floor: Floor) -> None:
        if self._lens.eye[2] < floor.centre[2]:
            return
        cell, theme = round_step(floor.radius, 14), self._theme
        grid = (*np.array(floor.centre[:2]) / cell % 1, floor.radius / cell)
        disc = (*floor.centre, floor.radius)
        self._program("floor", u_disc=disc, u_grid=grid, u_ground=theme.ground, u_lines=theme.grid).draw(
            "triangle_strip"
        )
        if floor.casters:
            positions, local = capsule_shadows(floor, theme.shadow)
            self._draw_stream("shadow", "triangles", _interleaved(a_position=positions, a_local=local))
        if floor.shaded:
            program = self._program("shade", u_box=self._shadowed, u_darkness=theme.shadow, **self._shading)
            program.draw("triangle_strip")

    def _draw_sprite(self, sprite: Sprite) -> None:
        scale = self._scale * (self._lettering if isinstance(sprite.art, Label) else 1)

        def upload() -> tuple[Any, ...]:
            return (gloo.Texture2D(np.asarray(sprite.art.render(scale)), wrapping="clamp_to_edge"),)

        at = np.asarray(sprite.at, np.float64)
        place = at if len(at) == 2 else self._lens.project(at)
        if np.isfinite(place).all():
            (texture,) = self._kept((sprite.art, scale), upload)
            size = np.array(texture.shape[1::-1])
            corner = np.round(place * self._size - np.array(sprite.anchor) * size)  # on the pixel grid: sharp
            box = [*(2 * corner / self._size - 1), *(2 * size / self._size)]
            self._program("sprite", u_image=texture, u_box=box).draw("triangle_strip")


class _Same:
    """An array as a key, by identity."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __hash__(self) -> int:
        return id(self.array)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.array is self.array
