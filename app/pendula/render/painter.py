"""Draws a picture's drawables with vispy's OpenGL layer.

A frame has two halves, so that a canvas can draw other visuals between them. `paint_opaque` casts
the shadows, and draws the ground, the floor and the solids. `paint_translucent` draws glass, lines
and lettering. Each drawable belongs to one `PaintLayer`, and the layers are drawn in order.
Those two are made of `begin_frame`, `aim_at`, `draw_layers` and `end_frame`, with which a saved
picture draws each of its tiles, and each layer as finely as it needs.

Colours are blended with premultiplied opacity.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from vispy import gloo

from pendula.render.coverage import WHOLE_PICTURE, box_on_picture, covering_triangles
from pendula.render.patches import texture_patches
from pendula.render.programs import ShaderPrograms, line_strip_vertices, pack_vertices
from pendula.render.quality import Quality
from pendula.render.shadows import ShadowMap
from pendula.views.camera import Camera, Framing, Projection
from pendula.views.drawing.drawables import (
    PICTURE_POINTS,
    Bundle,
    DotCloud,
    Drawable,
    Floor,
    Sheet,
    Solid,
    Sprite,
    Stroke,
    Terrain,
)
from pendula.views.drawing.geometry import (
    MAX_COORDINATE,
    Array,
    drawable_points,
    normalised,
    placement_matrix,
)
from pendula.views.text import round_step
from pendula.views.theme import CORAL, Theme

# Towards the key light: right, up, and back towards a scene's first camera if that were level.
KEY_LIGHT = np.array([-0.42, 0.86, 0.38])

_OVER = ("one", "one_minus_src_alpha")  # the blending of premultiplied colours
_RECESS = 0.003  # of a solid that is drawn behind others, as a fraction of its distance
_GLOW_WIDTH = 5.5  # times the width of its line
_MAX_BUNDLE_OPACITY = 0.85
_UNDERSIDE_OPACITY = 0.25  # of a terrain, so that the near wall of a well does not hide its inside
_FLOOR_CELLS = 14  # at most, in its radius
_TRIANGLE_ROUND_UNIT_CIRCLE = [(-1.74, -1), (1.74, -1), (0, 2)]


@dataclass(frozen=True, eq=False)
class Picture:
    """All that is needed to draw a frame.

    Attributes:
        drawables: What is in it.
        framing: What must be seen.
        camera: From where.
        theme: The background and the floor.
        lettering: How many times larger than usual its labels, lines and dots are.
        world: The transform from the system's own positions to where they are drawn.
        is_inset: Whether it is set in a slide, so that its floor fades out before its edges.
    """

    drawables: Sequence[Drawable]
    framing: Framing
    camera: Camera
    theme: Theme
    lettering: float = 1.0
    world: Array = field(default_factory=lambda: np.eye(4))
    is_inset: bool = False


class PictureTile(NamedTuple):
    """A rectangle of a picture, in pixels from its lower left."""

    left: int
    bottom: int
    width: int
    height: int


class PaintLayer(Enum):
    """The order of drawing."""

    GROUND = auto()  # maps and terrains. They cover much of the floor, which saves drawing it.
    FLOOR = auto()
    SOLID = auto()  # after the floor, since their edges blend with it
    GLASS = auto()
    LINE = auto()  # after glass, which would wash them out
    FRONT = auto()  # over everything, whatever its depth


def _layer_of(drawable: Drawable) -> PaintLayer:
    """Choose the layer that a drawable is in, and so when it is drawn."""
    if isinstance(drawable, Solid | Stroke | DotCloud) and drawable.depth == "front":
        return PaintLayer.FRONT
    if isinstance(drawable, Solid):
        return PaintLayer.GLASS if drawable.opacity < 1 else PaintLayer.SOLID
    if isinstance(drawable, Sprite):
        return PaintLayer.FRONT
    if isinstance(drawable, Sheet | Terrain):
        return PaintLayer.GROUND
    if isinstance(drawable, Floor):
        return PaintLayer.FLOOR
    return PaintLayer.LINE


class Painter:
    """Draws frames for one canvas, whose context must be current, at a given `quality`."""

    def __init__(self, quality: Quality) -> None:
        self._quality = quality
        self._programs = ShaderPrograms()

    @cached_property
    def _shadows(self) -> ShadowMap:
        return ShadowMap(self._programs, self._quality)

    def paint_opaque(
        self, picture: Picture, projection: Projection, size: tuple[int, int], tile: PictureTile
    ) -> None:
        """Begin a frame, and draw what cannot be seen through.

        Args:
            picture: What to draw.
            projection: From the world to the whole picture.
            size: The whole picture's width and height, in pixels.
            tile: The part of it that fills the viewport.
        """
        self.begin_frame(picture, projection)
        self.aim_at(size, tile)
        self.draw_layers(PaintLayer.GROUND, PaintLayer.FLOOR, PaintLayer.SOLID)

    def paint_translucent(self) -> None:
        """Draw what can be seen through and the lettering, and end the frame."""
        self.draw_layers(PaintLayer.GLASS, PaintLayer.LINE, PaintLayer.FRONT)
        self.end_frame()

    def begin_frame(self, picture: Picture, projection: Projection) -> None:
        """Sort the drawables of a `picture` into layers, and cast their shadows.

        The `projection` is from the world to the whole picture.
        """
        self._picture = picture
        self._projection = projection
        self._layers: dict[PaintLayer, list[Drawable]] = {layer: [] for layer in PaintLayer}
        for drawable in picture.drawables:
            self._layers[_layer_of(drawable)].append(drawable)
        self._sprite_boxes: list[Array] = []  # of those that are drawn, in fractions of the picture
        # The key light stays put as the camera orbits, since the shadows must.
        self._key_light = normalised(KEY_LIGHT @ Camera(picture.framing.home.azimuth, 0).axes)
        self._cast_shadows()

    def aim_at(self, size: tuple[int, int], tile: PictureTile, oversampling: int = 1) -> None:
        """Choose the part of the picture that `draw_layers` draws, and set the viewport to it.

        Args:
            size: The whole picture's width and height, in pixels.
            tile: The part of it to draw.
            oversampling: How many times as large to draw it, to be reduced afterwards.
        """
        self._oversampling = oversampling
        self._size = oversampling * np.array(size)
        self._pixels_per_point = oversampling * min(size) / PICTURE_POINTS * self._picture.lettering
        self._tile = PictureTile(*(oversampling * length for length in tile))
        self._programs.share_uniforms(self._frame_uniforms(self._tile))
        gloo.set_viewport(0, 0, self._tile.width, self._tile.height)

    def lay_over(self, samples: Any, layers: Sequence[PaintLayer]) -> None:
        """Reduce a texture of `samples`, in which these `layers` were drawn, over the tile."""
        boxes = list(self._sprite_boxes)
        for layer in layers:
            others = [drawn for drawn in self._layers[layer] if not isinstance(drawn, Sprite)]
            boxes += [self._box_of(drawable) for drawable in others]
        in_pixels = np.reshape(boxes, (-1, 2, 2)) * self._size
        tile = self._tile
        on_tile = in_pixels - (tile.left, tile.bottom) + [[-1], [1]]  # with a pixel to spare
        corners = covering_triangles(on_tile / (tile.width, tile.height))
        if len(corners) == 0:
            return
        height, width = samples.shape[:2]
        gloo.set_state(blend=True, blend_func=_OVER, depth_test=False, cull_face=False)
        self._programs.draw_stream(
            f"reduce OVERSAMPLING={width // tile.width}",
            "triangles",
            pack_vertices(a_position=corners),
            u_samples=samples,
            u_sample=(1 / width, 1 / height),
        )

    def _box_of(self, drawable: Drawable) -> Array:
        """Find a box of the picture that holds a drawable, in fractions of its width and height."""
        match drawable:
            case Terrain():
                return self._box_of(drawable.solid)
            case Solid():
                with np.errstate(all="ignore"):
                    corners = drawable.mesh.corners @ drawable.matrix[:3].T
                return box_on_picture(corners, self._projection, np.zeros(2))
            case Stroke() | DotCloud():
                # A dot's triangle is narrower than a glow.
                pixels = _GLOW_WIDTH * drawable.width * self._pixels_per_point / 2 + 1
                points = drawable_points(drawable.points)
                return box_on_picture(points, self._projection, pixels / self._size)
        return WHOLE_PICTURE

    def end_frame(self) -> None:
        """End a frame, and free what it no longer needed."""
        self._programs.end_frame()

    def _frame_uniforms(self, tile: PictureTile) -> dict[str, ArrayLike]:
        """Give the uniforms of shaders/common.glsl and shaders/light.glsl.

        `tile` is the part of the picture that fills the viewport.
        """
        matrix = self._projection.matrix
        eye = self._projection.eye
        centre = self._picture.framing.centre
        tile_size = np.array([tile.width, tile.height])
        # These two take the whole picture's clip space to the tile's.
        tile_scale = self._size / tile_size
        tile_shift = (self._size - 2 * np.array([tile.left, tile.bottom])) / tile_size - 1
        # A thousandth of the scene's depth. Shaders divide lengths by it, so no square overflows.
        tiny_depth = 1e-3 * abs(matrix[3] @ (*centre, 1))
        # The fill light goes with the camera, so that no side is dark.
        right, up, back = normalised([matrix[0, :3], matrix[1, :3], eye - centre])
        return {
            "u_camera": matrix.T,
            "u_tile": [*tile_scale, *tile_shift],
            "u_pixel": [*(2 / self._size), tiny_depth],
            "u_eye": eye,
            "u_key": self._key_light,
            "u_fill": normalised(0.75 * right + 0.25 * up + 0.6 * back),
            "u_bounce": self._picture.theme.bounce,
        }

    def _cast_shadows(self) -> None:
        """Bring the shadow map up to date."""
        casters = []
        for drawable in self._picture.drawables:
            solid = drawable.solid if isinstance(drawable, Terrain) else drawable
            if isinstance(solid, Solid) and solid.casts_shadow:
                casters.append(solid)
        self._has_shadows = bool(casters)
        if casters:
            floors = [floor for floor in self._layers[PaintLayer.FLOOR] if isinstance(floor, Floor)]
            floor_height = floors[0].centre[2] if floors else -np.inf
            self._shadows.cast(casters, self._picture.framing, floor_height, self._key_light)

    def draw_layers(self, *layers: PaintLayer) -> None:
        """Draw some `layers`, and leave OpenGL's state as other visuals expect to find it."""
        gloo.set_state(blend_func=_OVER, depth_func="lequal", cull_face=False)
        self._culled_faces: str | bool = False
        for layer in layers:
            self._draw_layer(layer)
        self._cull("back")  # the side to cull is kept, even while culling is off
        gloo.set_state(depth_mask=True, depth_func="less", cull_face=False)

    def _draw_layer(self, layer: PaintLayer) -> None:
        """Draw one layer's drawables, with the depth test, blending and culling that it needs."""
        undersides = []
        if layer is PaintLayer.GLASS:  # from below, a terrain is glass
            ground = self._layers[PaintLayer.GROUND]
            undersides = [terrain for terrain in ground if isinstance(terrain, Terrain)]
        if not self._layers[layer] and not undersides:
            return
        gloo.set_state(
            depth_test=layer is not PaintLayer.FRONT,
            depth_mask=layer in (PaintLayer.GROUND, PaintLayer.SOLID),
            blend=layer is not PaintLayer.GROUND,
        )
        for drawable in self._layers[layer]:
            self._cull("back" if isinstance(drawable, Solid | Terrain) else False)
            self._draw(drawable)
        for terrain in undersides:
            self._cull("front")
            self._draw_terrain(terrain, _UNDERSIDE_OPACITY)

    def _cull(self, faces: Literal["front", "back", False]) -> None:
        """Choose which faces are left out, unless they are already."""
        if faces != self._culled_faces:
            self._culled_faces = faces
            gloo.set_state(cull_face=faces)

    def _draw(self, drawable: Drawable) -> None:
        match drawable:
            case Solid():
                self._draw_solid(drawable)
            case Sprite():
                self._draw_sprite(drawable)
            case Stroke():
                self._draw_stroke(drawable)
            case Floor():
                self._draw_floor(drawable)
            case Terrain():
                self._draw_terrain(drawable)
            case Sheet():
                self._draw_sheet(drawable)
            case Bundle():
                self._draw_bundle(drawable)
            case DotCloud():
                self._draw_dots(drawable)

    def _draw_solid(self, solid: Solid) -> None:
        """Draw a lit mesh, with any shadows that fall on it, unless its place is huge or NaN."""
        matrix = solid.matrix
        if not np.abs(matrix).max() < MAX_COORDINATE:  # NaN too
            return
        if solid.depth == "behind":
            # Scaled about the eye, it is further off but covers the same pixels.
            matrix = placement_matrix(-_RECESS * self._projection.eye, scale=1 + _RECESS) @ matrix

        # The shader's name, and then the words to define for its preprocessor.
        variant = "solid"
        covers_many_pixels = solid.shadow == "still" or solid.opacity < 1
        if covers_many_pixels and not self._quality.is_fine:
            variant += " COARSE"
        shadow_uniforms = self._shadows.uniforms_for(solid) if self._has_shadows else {}
        if shadow_uniforms:
            taps = math.ceil(self._quality.shadow_taps / self._oversampling**2)  # for each sample
            variant += f" SHADED TAPS={taps} OVERSAMPLING={self._oversampling}"
        self._programs.draw_mesh(
            variant,
            solid.mesh,
            u_tint=(*solid.tint, solid.finish),
            u_opacity=solid.opacity,
            u_model=matrix.T,
            u_normals=solid.normal_matrix.T,
            **shadow_uniforms,
        )

    def _draw_terrain(self, terrain: Terrain, opacity: float = 1.0) -> None:
        """Draw ground with contour lines. If it has a `bound`, it is grey above that height."""
        variant = "terrain"
        uniforms: dict[str, Any] = {
            "u_model": terrain.solid.matrix.T,
            "u_contours": terrain.contours,
            "u_ball": terrain.ball,
            "u_opacity": opacity,
        }
        if terrain.bound is not None:
            variant += " BOUNDED"
            uniforms["u_bound"] = (*CORAL, np.clip(terrain.bound, -MAX_COORDINATE, MAX_COORDINATE))
        self._programs.draw_mesh(variant, terrain.solid.mesh, **uniforms)

    def _draw_sheet(self, sheet: Sheet) -> None:
        """Draw a phase map, which the shader colours from its values.

        Its textures hold those values, the mask of pixels that are not trusted, the palette and the
        light. Each is uploaded only when it changes.
        """

        def texture(key: Hashable, data: Any, **options: str) -> Any:
            return self._programs.resource(
                key, lambda: gloo.Texture2D(data, wrapping="clamp_to_edge", **options)
            )

        rows, columns = sheet.levels.shape
        uniforms = {
            "u_size": (columns, rows),
            "u_levels": texture(_IdentityKey(sheet.levels), sheet.levels, internalformat="r32f"),
            "u_doubt": texture(_IdentityKey(sheet.doubt), sheet.doubt, interpolation="linear"),
            "u_palette": texture(_IdentityKey(sheet.palette), sheet.palette),
            "u_light": texture(
                _IdentityKey(sheet.light),
                sheet.light,
                internalformat="r16f",
                interpolation="linear",
            ),
            **sheet.scale,
        }
        if sheet.colours is None:
            self._programs.draw_mesh("sheet", sheet.mesh, **uniforms)
            return
        interpolation = "nearest" if sheet.is_aligned else "linear"
        for number, patch in enumerate(texture_patches(sheet.colours)):
            key = (_IdentityKey(sheet.colours), number)
            uniforms["u_colours"] = texture(key, patch.pixels, interpolation=interpolation)
            uniforms["u_patch"] = patch.box
            uniforms["u_patch_share"] = patch.share
            self._programs.draw_mesh("sheet PAINTED", sheet.mesh, **uniforms)

    def _draw_stroke(self, stroke: Stroke) -> None:
        vertices = line_strip_vertices(stroke.points[None], stroke.colours, stroke.taper)
        self._draw_line_strip(vertices, stroke.width, glows=stroke.glows and self._quality.is_fine)

    def _draw_bundle(self, bundle: Bundle) -> None:
        """Draw an even sample of a bundle's lines, and of their points, within the budget.

        A bundle is very many lines: a fan's rods, or the ribbons that trail behind it. The fewer
        are drawn, the more opaque each is.
        """
        quality = self._quality
        line_count = len(bundle.colours)
        point_indices = list(range(len(bundle.points)))
        if bundle.is_rods:
            max_lines = quality.rods
        else:
            max_lines = line_count
            # Counted from the newest point, which must be among them.
            point_indices = point_indices[:: -quality.ribbon_stride][::-1]
        max_lines = min(max_lines, max(1, quality.ribbon_points // len(point_indices)))
        stride = math.ceil(line_count / max_lines)
        lines = np.stack([bundle.points[index][::stride] for index in point_indices], axis=1)

        taper = np.broadcast_to(bundle.taper, len(bundle.points))[point_indices]
        opacity = min(bundle.weight / len(lines) ** 0.5, _MAX_BUNDLE_OPACITY)
        colours = np.empty((*lines.shape[:2], 4), np.float32)
        colours[..., :3] = bundle.colours[::stride, None]
        colours[..., 3] = opacity * taper
        vertices = line_strip_vertices(lines, colours, widths=0.4 + 0.6 * taper)
        self._draw_line_strip(vertices, bundle.width, cover=bundle.cover)

    def _draw_line_strip(
        self, vertices: Any, width: float, glows: bool = False, cover: float = 1.0
    ) -> None:
        """Draw lines from their triangle strip.

        Args:
            vertices: What `line_strip_vertices` made of the lines.
            width: Their full width, in points.
            glows: Whether they have a glow round them.
            cover: How much they hide what is behind. Below 1, their light adds up.
        """
        if len(vertices) == 0:
            return
        self._programs.draw_stream(
            "stroke GLOW" if glows else "stroke",
            "triangle_strip",
            vertices,
            u_width=width * self._pixels_per_point,
            u_spread=_GLOW_WIDTH if glows else 1,
            u_cover=cover,
        )

    def _draw_dots(self, dots: DotCloud) -> None:
        """Draw each dot in a triangle. OpenGL's points vanish whole when they leave a tile."""
        # Only an even sample is drawn, if there are more than the quality allows.
        stride = 1 + (len(dots.points) - 1) // self._quality.dots
        drawn = np.flatnonzero(np.isfinite(dots.points).all(axis=1))[::stride]
        if len(drawn) == 0:
            return
        dot_of_vertex = np.repeat(drawn, 3)
        vertices = pack_vertices(
            a_position=dots.points[dot_of_vertex],
            a_offset=np.tile(_TRIANGLE_ROUND_UNIT_CIRCLE, (len(drawn), 1)),
            a_colour=dots.colours[dot_of_vertex],
        )
        width = dots.width * self._pixels_per_point
        self._programs.draw_stream("dots", "triangles", vertices, u_width=width)

    def _draw_floor(self, floor: Floor) -> None:
        """Draw the floor and the shadows on it, unless the eye is under it."""
        if self._projection.eye[2] < floor.centre[2]:
            return
        theme = self._picture.theme
        is_inset = self._picture.is_inset
        cell = round_step(floor.radius, _FLOOR_CELLS)
        # The grid is fixed in the world, so that it slides past when the floor travels.
        centre_within_cell = np.array(floor.centre[:2]) / cell % 1
        program = self._programs.prepared(
            "floor INSET" if is_inset else "floor",
            u_grid=(*centre_within_cell, floor.radius / cell),
            u_disc=(*floor.centre, floor.radius),
            u_ground=theme.ground,
            u_lines=theme.grid,
        )
        program.draw("triangle_strip")
        if self._has_shadows:
            self._shadows.draw_on_floor(floor, theme.shadow, is_inset)

    def _draw_sprite(self, sprite: Sprite) -> None:
        """Draw flat art, such as a label, at a point of the world or at a place in the picture.

        A place is two fractions of the picture. The art is rendered once, and kept as a texture.
        """
        place = np.asarray(sprite.at, np.float64)
        if len(place) == 3:
            place = self._projection.project(place)
        is_near_picture = (np.abs(place - 0.5) < 1).all()  # and not behind the camera
        if not is_near_picture:
            return
        scale = self._pixels_per_point
        if not sprite.grows:
            scale /= self._picture.lettering

        def upload() -> Any:
            return gloo.Texture2D(np.asarray(sprite.art.render(scale)), wrapping="clamp_to_edge")

        texture = self._programs.resource((sprite.art, scale), upload)
        height, width = texture.shape[:2]
        size = np.array([width, height])
        # On a whole pixel, so that it stays sharp.
        corner = np.round(place * self._size - np.array(sprite.anchor) * size)
        self._sprite_boxes.append(np.array([corner, corner + size]) / self._size)
        box_in_clip_space = [*(2 * corner / self._size - 1), *(2 * size / self._size)]
        program = self._programs.prepared("sprite", u_image=texture, u_box=box_in_clip_space)
        program.draw("triangle_strip")


class _IdentityKey:
    """An array as a dictionary's key, equal only to a key of the very same array."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __hash__(self) -> int:
        return id(self.array)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _IdentityKey) and other.array is self.array
