"""Draws a picture's drawables with vispy's OpenGL layer.

A frame has two halves, so that a canvas can draw other visuals between them. `paint_opaque` casts
the shadows, and draws the ground, the floor and the solids. `paint_translucent` draws glass, lines,
added light and lettering. Each drawable belongs to one `PaintLayer`, and those are drawn in order.
Those two are made of `begin_frame`, `aim_at`, `draw_layers` and `end_frame`, with which a saved
picture draws each of its tiles, and each layer as finely as it needs.

Colours are blended with premultiplied opacity.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from vispy import gloo

from pendula.render.bundles import bundle_vertices
from pendula.render.coverage import WHOLE_PICTURE, box_on_picture, covering_triangles
from pendula.render.lettering import uncrowded
from pendula.render.light import LightBuffer
from pendula.render.patches import texture_patches
from pendula.render.programs import OVER, ShaderPrograms, line_strip_vertices, pack_vertices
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
FILL_LIGHT = np.array([0.75, 0.25, 0.6])  # towards it: right, up and back from the present camera

RECESS = 0.003  # of a solid that is drawn behind others, as a fraction of its distance
GLOW_WIDTH = 5.5  # times the width of its line
_GLOW_POINTS = 2  # to a pixel of the buffer in which it is gathered. It is too soft to need more.
UNDERSIDE_OPACITY = 0.25  # of a terrain, so that the near wall of a well does not hide its inside
FLOOR_CELLS = 14  # at most, in its radius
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
    LIGHT = auto()  # which is added up apart: exposures, and the glow of lines
    FRONT = auto()  # over everything, whatever its depth


def layer_of(drawable: Drawable) -> PaintLayer:
    """Choose the layer that a `drawable` is in, and so when it is drawn."""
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
    if isinstance(drawable, Bundle) and drawable.is_light:
        return PaintLayer.LIGHT
    return PaintLayer.LINE


def _solids_among(drawables: Sequence[Drawable]) -> list[Solid]:
    """List the solids among some drawables, with those of their terrains."""
    unwrapped = [drawn.solid if isinstance(drawn, Terrain) else drawn for drawn in drawables]
    return [drawn for drawn in unwrapped if isinstance(drawn, Solid)]


def _is_in_reach(solid: Solid) -> bool:
    """Say whether a solid can be drawn, as it cannot if its place is huge or NaN."""
    return bool(np.abs(solid.matrix).max() < MAX_COORDINATE)


def key_light(framing: Framing) -> Array:
    """Give the way to the key light of a `framing`. It stays put in an orbit, as shadows must."""
    return normalised(KEY_LIGHT @ Camera(framing.home.azimuth, 0).axes)


class Painter:
    """Draws frames for one canvas, whose context must be current, at a given `quality`."""

    def __init__(self, quality: Quality) -> None:
        self._quality = quality
        self._programs = ShaderPrograms()
        self._light = LightBuffer(self._programs)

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
        self.draw_layers(PaintLayer.GLASS, PaintLayer.LINE, PaintLayer.LIGHT, PaintLayer.FRONT)
        self.end_frame()

    def begin_frame(self, picture: Picture, projection: Projection) -> None:
        """Sort the drawables of a `picture` into layers, and cast their shadows.

        The `projection` is from the world to the whole picture.
        """
        self._picture = picture
        self._projection = projection
        self._layers: dict[PaintLayer, list[Drawable]] = {layer: [] for layer in PaintLayer}
        for drawable in picture.drawables:
            self._layers[layer_of(drawable)].append(drawable)
            if isinstance(drawable, Stroke) and drawable.glows and self._quality.is_fine:
                self._layers[PaintLayer.LIGHT].append(drawable)
        self._line_vertices: dict[Stroke | Bundle, Any] = {}
        self._sprite_boxes: list[Array] = []  # of those that are drawn, in fractions of the picture
        self._key_light = key_light(picture.framing)
        self._cast_shadows()

    @property
    def has_only_glow(self) -> bool:
        """Whether the frame that has begun has added light, and all of it is the glow of lines."""
        return {type(source) for source in self._layers[PaintLayer.LIGHT]} == {Stroke}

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
        corners = self._triangles_over(boxes)
        if len(corners) == 0:
            return
        height, width = samples.shape[:2]
        gloo.set_state(blend=True, blend_func=OVER, depth_test=False, cull_face=False)
        self._programs.draw_stream(
            f"reduce OVERSAMPLING={width // self._tile.width}",
            "triangles",
            pack_vertices(a_position=corners),
            u_samples=samples,
            u_sample=(1 / width, 1 / height),
        )

    def _triangles_over(self, boxes: Sequence[Array]) -> Array:
        """Cover `boxes` of the picture with triangles, whose corners are fractions of the tile."""
        in_pixels = np.reshape(boxes, (-1, 2, 2)) * self._size
        tile = self._tile
        on_tile = in_pixels - (tile.left, tile.bottom) + [[-1], [1]]  # with a pixel to spare
        return covering_triangles(on_tile / (tile.width, tile.height))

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
                half_width = GLOW_WIDTH * drawable.width / 2 + 2 * _GLOW_POINTS
                pixels = half_width * self._pixels_per_point + 1
                points = drawable_points(drawable.points)
                return box_on_picture(points, self._projection, pixels / self._size)
            case Bundle() if len(self._vertices_of(drawable)):
                # The corners of its box in the world are far fewer than its points.
                points = self._vertices_of(drawable)["a_position"]
                spans = [(column.min(), column.max()) for column in points.T]
                corners = np.array([*product(*spans)])
                pixels = drawable.width * self._pixels_per_point / 2 + 1
                return box_on_picture(corners, self._projection, pixels / self._size)
        return WHOLE_PICTURE

    def end_frame(self) -> None:
        """End a frame, and free what it no longer needed."""
        self._programs.end_frame()
        if not self._layers[PaintLayer.LIGHT]:
            self.free_buffers()

    def free_buffers(self) -> None:
        """Free what is as large as a frame. The next frame makes it again, if it needs to."""
        self._light.free()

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
        camera_axes = normalised([matrix[0, :3], matrix[1, :3], eye - centre])
        return {
            "u_camera": matrix.T,
            "u_tile": [*tile_scale, *tile_shift],
            "u_pixel": [*(2 / self._size), tiny_depth],
            "u_eye": eye,
            "u_key": self._key_light,
            "u_fill": normalised(FILL_LIGHT @ camera_axes),
            "u_bounce": self._picture.theme.bounce,
        }

    def _cast_shadows(self) -> None:
        """Bring the shadow map up to date."""
        casters = [solid for solid in _solids_among(self._picture.drawables) if solid.casts_shadow]
        self._has_shadows = bool(casters)
        if casters:
            floors = [floor for floor in self._layers[PaintLayer.FLOOR] if isinstance(floor, Floor)]
            floor_height = floors[0].centre[2] if floors else -np.inf
            self._shadows.cast(casters, self._picture.framing, floor_height, self._key_light)

    def draw_layers(self, *layers: PaintLayer) -> None:
        """Draw some `layers`, and leave OpenGL's state as other visuals expect to find it."""
        gloo.set_state(blend_func=OVER, depth_func="lequal", cull_face=False)
        self._culled_faces: str | bool = False
        for layer in layers:
            if layer is PaintLayer.LIGHT:
                self._draw_light()
            else:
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
        sprites = []
        for drawable in self._layers[layer]:
            if isinstance(drawable, Sprite):
                sprites.append(drawable)
            else:
                self._cull("back" if isinstance(drawable, Solid | Terrain) else False)
                self._draw(drawable)
        if sprites:
            self._cull(False)
            self._draw_sprites(sprites)
        for terrain in undersides:
            self._cull("front")
            self._draw_terrain(terrain, UNDERSIDE_OPACITY)

    def _draw_light(self) -> None:
        """Add up the light of glows and exposures, and lay it over what has been drawn."""
        sources = self._layers[PaintLayer.LIGHT]
        corners = self._triangles_over([self._box_of(source) for source in sources])
        if len(corners) == 0:
            return
        opaque = _solids_among(self._layers[PaintLayer.GROUND] + self._layers[PaintLayer.SOLID])
        occluders = [solid for solid in opaque if _is_in_reach(solid)]
        coarseness = 1.0
        if self.has_only_glow:
            coarseness = max(1, _GLOW_POINTS * self._pixels_per_point)
        tile = self._tile
        width = math.ceil(tile.width / coarseness)
        height = math.ceil(tile.height / coarseness)

        self._cull("back")
        with self._light.gathering(width, height, occluders):
            self._cull(False)
            for source in sources:
                if isinstance(source, Stroke):
                    self._draw_lines(source, as_glow=True)
                else:
                    self._draw(source)
        gloo.set_viewport(0, 0, tile.width, tile.height)
        self._light.develop(corners, self._picture.theme, self.has_only_glow)

    def _cull(self, faces: Literal["front", "back", False]) -> None:
        """Choose which faces are left out, unless they are already."""
        if faces != self._culled_faces:
            self._culled_faces = faces
            gloo.set_state(cull_face=faces)

    def _draw(self, drawable: Drawable) -> None:
        match drawable:
            case Solid():
                self._draw_solid(drawable)
            case Stroke() | Bundle():
                self._draw_lines(drawable)
            case Floor():
                self._draw_floor(drawable)
            case Terrain():
                self._draw_terrain(drawable)
            case Sheet():
                self._draw_sheet(drawable)
            case DotCloud():
                self._draw_dots(drawable)

    def _draw_solid(self, solid: Solid) -> None:
        """Draw a lit mesh, with any shadows that fall on it, unless its place is huge or NaN."""
        if not _is_in_reach(solid):
            return
        matrix = solid.matrix
        if solid.depth == "behind":
            # Scaled about the eye, it is further off but covers the same pixels.
            matrix = placement_matrix(-RECESS * self._projection.eye, scale=1 + RECESS) @ matrix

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

    def _draw_lines(self, lines: Stroke | Bundle, as_glow: bool = False) -> None:
        """Draw some `lines`, or `as_glow` only the glow round them."""
        vertices = self._vertices_of(lines)
        if len(vertices) == 0:
            return
        self._programs.draw_stream(
            "stroke GLOW" if as_glow else "stroke",
            "triangle_strip",
            vertices,
            u_width=lines.width * self._pixels_per_point,
            u_spread=GLOW_WIDTH if as_glow else 1,
        )

    def _vertices_of(self, lines: Stroke | Bundle) -> Any:
        """Give the triangle strip of some lines. It is made only once in a frame."""
        if lines not in self._line_vertices:
            if isinstance(lines, Bundle):
                is_large = self._size.min() / self._oversampling > PICTURE_POINTS
                vertices = bundle_vertices(lines, self._quality, is_large)
            else:
                vertices = line_strip_vertices(lines.points[None], lines.colours, lines.taper)
            self._line_vertices[lines] = vertices
        return self._line_vertices[lines]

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
        cell = round_step(floor.radius, FLOOR_CELLS)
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

    def _draw_sprites(self, sprites: Sequence[Sprite]) -> None:
        """Draw flat art, such as labels, but none over another that it must give way to."""
        textures = {}
        boxes = []
        for sprite in sprites:
            place = np.asarray(sprite.at, np.float64)  # in fractions of the picture
            if len(place) == 3:
                place = self._projection.project(place)
            is_near_picture = (np.abs(place - 0.5) < 1).all()  # and not behind the camera
            if not is_near_picture:
                continue
            textures[sprite] = self._texture_of(sprite)
            height, width = textures[sprite].shape[:2]
            size = np.array([width, height])
            # On a whole pixel, so that it stays sharp.
            corner = np.round(place * self._size - np.array(sprite.anchor) * size)
            boxes.append(np.array([corner, corner + size]))

        for sprite, box in uncrowded([*textures], boxes, self._projection, self._size).items():
            low, high = box / self._size
            self._sprite_boxes.append(np.array([low, high]))
            in_clip_space = [*(2 * low - 1), *(2 * (high - low))]
            program = self._programs.prepared(
                "sprite", u_image=textures[sprite], u_box=in_clip_space
            )
            program.draw("triangle_strip")

    def _texture_of(self, sprite: Sprite) -> Any:
        """Give a sprite's art on the device. It is rendered once, and kept while it is in use."""
        scale = self._pixels_per_point
        if not sprite.grows:
            scale /= self._picture.lettering

        def upload() -> Any:
            return gloo.Texture2D(np.asarray(sprite.art.render(scale)), wrapping="clamp_to_edge")

        return self._programs.resource((sprite.art, scale), upload)


class _IdentityKey:
    """An array as a dictionary's key, equal only to a key of the very same array."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __hash__(self) -> int:
        return id(self.array)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _IdentityKey) and other.array is self.array
