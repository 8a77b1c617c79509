"""Draws drawables with vispy's OpenGL layer."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from vispy import gloo

from pendula.render.programs import Programs, interleaved
from pendula.render.quality import Quality
from pendula.render.shadows import Shadows
from pendula.render.strips import strip
from pendula.views.camera import Camera, Framing, Lens, Projection
from pendula.views.drawables import (
    Bundle,
    Dots,
    Drawable,
    Floor,
    Sheet,
    Solid,
    Sprite,
    Stroke,
    Terrain,
    round_step,
)
from pendula.views.meshes import Array, placed, unit
from pendula.views.theme import CORAL, Theme

RECESS = 0.003  # as a share of the distance from the eye
GLOW = 5.5  # times the width of its line
KEY = np.array(
    [-0.42, 0.86, 0.38]
)  # towards the key light: right, up, and back towards a scene's first camera
UNDERSIDE = 0.25  # the opacity of a terrain from below, so that the near wall of a well does not hide its inside

# The order of drawing. What covers much of the floor saves drawing it, and solids follow it since their edges blend.
# Lines come after glass, which would wash them out.
GROUND, FLOOR, SOLID, GLASS, LINE, FRONT = range(6)
_LAYERS = {Sheet: GROUND, Terrain: GROUND, Floor: FLOOR, Solid: SOLID, Sprite: FRONT}


@dataclass(frozen=True, eq=False)
class Picture:
    """All that is needed to draw a frame."""

    drawables: Sequence[Drawable]
    framing: Framing
    camera: Camera
    theme: Theme
    lettering: float = 1.0  # how much larger than usual labels, lines and dots are
    world: Array = field(
        default_factory=lambda: np.eye(4)
    )  # from the system's own places to where they are drawn
    is_inset: bool = False  # in a slide


def _layer(drawable: Drawable) -> int:
    if isinstance(drawable, Solid | Dots | Stroke) and drawable.depth == "front":
        return FRONT
    return (
        GLASS
        if isinstance(drawable, Solid) and drawable.opacity < 1
        else _LAYERS.get(type(drawable), LINE)
    )


class Painter:
    """Belongs to one canvas, which must be current. A frame is `paint_opaque` and then `paint_clear`."""

    def __init__(self, quality: Quality) -> None:
        self._quality, self._programs = quality, Programs()

    @cached_property
    def _shadows(self) -> Shadows:
        return Shadows(self._programs, self._quality)

    def paint(
        self, picture: Picture, size: tuple[int, int], tile: tuple[int, int, int, int], opaque: bool
    ) -> None:
        """Draw into the whole viewport a tile (left, bottom, width, height) of the picture at this size."""
        gloo.set_state(depth_mask=True)
        gloo.clear(color=(*picture.theme.sky, 1) if opaque else (0, 0, 0, 0), depth=True)
        self.paint_opaque(
            picture, Lens(picture.camera, picture.framing, size[0] / size[1]), size, tile
        )
        self.paint_clear()

    def paint_opaque(
        self,
        picture: Picture,
        lens: Projection,
        size: tuple[int, int],
        tile: tuple[int, int, int, int],
    ) -> None:
        whole, (left, bottom, width, height) = np.array(size), tile
        self._picture, self._lens, self._size = picture, lens, whole
        self._point = min(size) / 720 * picture.lettering  # in pixels
        # The key light stays put, as the shadows must. The fill goes with the camera, so that no side is dark.
        key = unit(KEY @ Camera(picture.framing.home.azimuth, 0).axes)
        right, up, back = unit([*lens.matrix[:2, :3], lens.eye - picture.framing.centre])
        shift = (whole - 2 * np.array([left, bottom])) / (width, height) - 1
        hair = 1e-3 * abs(lens.matrix[3] @ (*picture.framing.centre, 1))
        self._programs.begin_frame({
            "u_camera": lens.matrix.T, "u_tile": [*whole / (width, height), *shift], "u_pixel": [*2 / whole, hair],
            "u_eye": lens.eye, "u_key": key, "u_fill": unit(0.75 * right + 0.25 * up + 0.6 * back),
            "u_bounce": picture.theme.bounce,
        })  # fmt: skip

        solids = [each.solid if isinstance(each, Terrain) else each for each in picture.drawables]
        casters = [each for each in solids if isinstance(each, Solid) and each.casts_shadow]
        self._has_shadows = bool(casters)
        if casters:
            ground = next(
                (each.centre[2] for each in picture.drawables if isinstance(each, Floor)), -np.inf
            )
            self._shadows.cast(casters, picture.framing, ground, key)
        gloo.set_viewport(0, 0, width, height)
        self._draw_layers(GROUND, FLOOR, SOLID)

    def paint_clear(self) -> None:
        """What can be seen through, and the lettering."""
        self._draw_layers(GLASS, LINE, FRONT)
        self._programs.end_frame()

    def _draw_layers(self, *layers: int) -> None:
        gloo.set_state(
            blend_func=("one", "one_minus_src_alpha"), depth_func="lequal", cull_face=False
        )
        self._culled: str | bool = False
        for layer in layers:
            drawables = [each for each in self._picture.drawables if _layer(each) == layer]
            terrains = [
                each
                for each in self._picture.drawables
                if layer == GLASS and isinstance(each, Terrain)
            ]
            if drawables or terrains:
                gloo.set_state(
                    depth_test=layer != FRONT,
                    depth_mask=layer in (GROUND, SOLID),
                    blend=layer != GROUND,
                )
            for drawable in drawables:
                self._cull(isinstance(drawable, Solid | Terrain) and "back")
                getattr(self, f"_draw_{type(drawable).__name__.lower()}")(drawable)
            for terrain in terrains:
                self._cull("front")
                self._draw_terrain(terrain, UNDERSIDE)
        self._cull("back")  # as other visuals expect to find it all
        gloo.set_state(depth_mask=True, depth_func="less", cull_face=False)

    def _cull(self, faces: str | bool) -> None:
        if faces != self._culled:
            self._culled = faces
            gloo.set_state(cull_face=faces)

    def _draw_solid(self, solid: Solid) -> None:
        matrix = solid.matrix
        if np.abs(matrix).max() < 1e30:
            if solid.depth == "behind":  # larger and further off, so that it covers the same pixels
                matrix = placed(-RECESS * self._lens.eye, scale=1 + RECESS) @ matrix
            shading = self._shadows.on_solid(solid) if self._has_shadows else {}
            is_coarse = not self._quality.is_fine and (
                solid.shadow == "still" or solid.opacity < 1
            )  # what is broad
            options = " COARSE" * is_coarse + f" SHADED TAPS={self._quality.shadow_taps}" * bool(
                shading
            )
            self._programs.draw_mesh(
                f"solid{options}", solid.mesh, **shading,
                u_tint=(*solid.tint, solid.finish), u_opacity=solid.opacity,
                u_model=matrix.T, u_normals=solid.normal_matrix.T,
            )  # fmt: skip

    def _draw_terrain(self, terrain: Terrain, opacity: float = 1.0) -> None:
        bound = (
            {}
            if terrain.bound is None
            else {"u_bound": (*CORAL, np.clip(terrain.bound, -1e30, 1e30))}
        )
        self._programs.draw_mesh(
            "terrain BOUNDED" if bound else "terrain", terrain.solid.mesh, **bound,
            u_model=terrain.solid.matrix.T, u_contours=terrain.contours, u_ball=terrain.ball, u_opacity=opacity,
        )  # fmt: skip

    def _draw_sheet(self, sheet: Sheet) -> None:
        def texture(key: Hashable, data: Any, **options: str) -> Any:
            return self._programs.kept(
                key, lambda: (gloo.Texture2D(data, wrapping="clamp_to_edge", **options),)
            )[0]

        textures = {
            "u_levels": texture(_Same(sheet.levels), sheet.levels, internalformat="r32f"),
            "u_doubt": texture(_Same(sheet.doubt), sheet.doubt, interpolation="linear"),
            "u_palette": texture(sheet.palette.tobytes(), sheet.palette[None]),
        }
        self._programs.draw_mesh(
            "sheet", sheet.mesh, u_size=sheet.levels.shape[::-1], **textures, **sheet.scale
        )

    def _draw_stroke(self, stroke: Stroke) -> None:
        vertices = strip(stroke.points[None], stroke.colours, stroke.taper)
        self._draw_strip(vertices, stroke.width, stroke.glows and self._quality.is_fine)

    def _draw_bundle(self, bundle: Bundle) -> None:
        quality, length = self._quality, len(bundle.points)
        along = (
            np.arange(length)
            if bundle.is_rods
            else np.arange(length)[:: -quality.ribbon_stride][::-1]
        )
        most = min(
            max(1, quality.ribbon_points // len(along)),
            quality.rods if bundle.is_rods else len(bundle.colours),
        )
        some = slice(None, None, -(-len(bundle.colours) // most))
        lines = np.stack([bundle.points[i][some] for i in along], axis=1)
        taper, colours = (
            np.broadcast_to(bundle.taper, length)[along],
            np.empty((*lines.shape[:2], 4), np.float32),
        )
        colours[..., :3] = bundle.colours[some, None]
        colours[..., 3] = min(bundle.weight / len(lines) ** 0.5, 0.85) * taper
        self._draw_strip(strip(lines, colours, 0.4 + 0.6 * taper), bundle.width, cover=bundle.cover)

    def _draw_strip(
        self, vertices: Any, width: float, glows: bool = False, cover: float = 1.0
    ) -> None:
        if len(vertices):
            self._programs.draw_stream(
                "stroke GLOW" if glows else "stroke", "triangle_strip", vertices,
                u_width=width * self._point, u_spread=GLOW if glows else 1, u_cover=cover,
            )  # fmt: skip

    def _draw_dots(self, dots: Dots) -> None:
        """As triangles, not points, which vanish whole when their centre leaves a tile."""
        sound = np.flatnonzero(np.isfinite(dots.points).all(axis=1))
        sound = np.repeat(sound[:: 1 + (len(dots.points) - 1) // self._quality.dots], 3)
        if len(sound):
            offsets = np.tile([(-1.74, -1), (1.74, -1), (0, 2)], (len(sound) // 3, 1))
            vertices = interleaved(
                a_position=dots.points[sound], a_offset=offsets, a_colour=dots.colours[sound]
            )
            self._programs.draw_stream(
                "dots", "triangles", vertices, u_width=dots.width * self._point
            )

    def _draw_floor(self, floor: Floor) -> None:
        if self._lens.eye[2] < floor.centre[2]:
            return
        cell, theme = round_step(floor.radius, 14), self._picture.theme
        grid = (*np.array(floor.centre[:2]) / cell % 1, floor.radius / cell)
        uniforms = {
            "u_disc": (*floor.centre, floor.radius),
            "u_ground": theme.ground,
            "u_lines": theme.grid,
        }
        options = " INSET" * self._picture.is_inset
        self._programs.get(f"floor{options}", u_grid=grid, **uniforms).draw("triangle_strip")
        if self._has_shadows:
            self._shadows.draw_on(floor, theme.shadow, options)

    def _draw_sprite(self, sprite: Sprite) -> None:
        scale = self._point / (1 if sprite.grows else self._picture.lettering)

        def upload() -> tuple[Any, ...]:
            return (gloo.Texture2D(np.asarray(sprite.art.render(scale)), wrapping="clamp_to_edge"),)

        at = np.asarray(sprite.at, np.float64)
        place = at if len(at) == 2 else self._lens.project(at)
        if (np.abs(place - 0.5) < 1).all():
            (texture,) = self._programs.kept((sprite.art, scale), upload)
            size = np.array(texture.shape[1::-1])
            corner = np.round(
                place * self._size - np.array(sprite.anchor) * size
            )  # on the pixel grid: sharp
            box = [*(2 * corner / self._size - 1), *(2 * size / self._size)]
            self._programs.get("sprite", u_image=texture, u_box=box).draw("triangle_strip")


class _Same:
    """An array as a key, by identity."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __hash__(self) -> int:
        return id(self.array)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.array is self.array
