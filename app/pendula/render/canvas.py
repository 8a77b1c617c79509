"""A picture as a vispy scene, to which users can add visuals of their own.

The window and `Lab.view` both show one. The whole system is just two nodes of the scene. The first
paints what is opaque. Any other visuals come next, and then the second paints the trails, glass and
lettering. Both take their matrix from the scene, so any vispy camera serves.
"""

import os
import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from vispy import scene
from vispy.util import keys
from vispy.visuals.transforms import MatrixTransform

from pendula.render.offscreen import open_canvas
from pendula.render.painter import Painter, Picture, PictureTile
from pendula.render.quality import FULL, Quality
from pendula.render.vispy_private import AnySizeCanvas, MatrixCamera
from pendula.views.camera import Camera, Lens, Projection
from pendula.views.camera_moves import CameraRoom

ZOOM_PER_NOTCH = 1.12  # of the mouse's wheel

_SIZE = (960, 540)  # pixels
_LEFT_BUTTON = 1


def _camera_property(name: str) -> property:
    """Make a property of an `OrbitCamera` that reads and writes one field of its `Camera`."""

    def read(self: "OrbitCamera") -> Any:
        assert self.picture
        return getattr(self.picture.camera, name)

    def write(self: "OrbitCamera", value: Any) -> None:
        assert self.picture
        self.look(replace(self.picture.camera, **{name: value}))

    return property(read, write)


class OrbitCamera(MatrixCamera):
    """Pendula's camera as one of vispy's, with the angles and gestures of its turntable.

    vispy's own turntable can neither frame a scene off centre nor ride on a body.

    Attributes:
        picture: What is shown. Its `camera` is this one's whole state.
        azimuth: In degrees. It can be set, as the next two can.
        elevation: In degrees.
        zoom: How many times nearer the eye is than where the scene just fits.
    """

    state_properties = ("azimuth", "elevation", "zoom")
    azimuth = _camera_property("azimuth")
    elevation = _camera_property("elevation")
    zoom = _camera_property("zoom")

    def __init__(self) -> None:
        self.picture: Picture | None = None
        # One transform is kept, since a new one would make vispy link every visual's shader again.
        self._to_pixels = MatrixTransform()
        super().__init__()

    def look(self, camera: Camera) -> None:
        """Show the same picture through another `camera`."""
        assert self.picture
        self.picture = replace(self.picture, camera=camera)
        self.view_changed()
        if self.viewbox:
            self.viewbox.update()  # a change of the matrix alone draws nothing

    def view_changed(self) -> None:
        """Compute the matrix again. vispy calls this too."""
        picture = self.picture
        if not picture or not self.viewbox or min(self.viewbox.size) <= 0:
            return
        width, height = self.viewbox.size
        clip_to_pixels = np.array(
            [
                [width / 2, 0, 0, width / 2],
                [0, -height / 2, 0, height / 2],
                [0, 0, 1, 0],
                [0, 0, 0, 1],
            ]
        )
        lens = Lens(picture.camera, picture.framing, width / height)
        matrix = (clip_to_pixels @ lens.matrix @ picture.world).T  # vispy's act on rows
        if not np.array_equal(matrix, self._to_pixels.matrix):
            self._to_pixels.matrix = matrix
        if self.viewbox.scene.transform is not self._to_pixels:
            self.use_transform(self._to_pixels)

    def viewbox_resize_event(self, event: Any) -> None:
        """Fit the scene to the new size, on vispy's resize `event`."""
        self.view_changed()

    def viewbox_mouse_event(self, event: Any) -> None:
        """Handle vispy's mouse `event`: the wheel zooms, a left drag orbits, and any other pans."""
        if event.handled or not self.interactive or not self.picture:
            return
        event.handled = True
        camera = self.picture.camera
        mouse = event.mouse_event
        if event.type == "mouse_wheel":
            self._zoom_towards(event.pos, ZOOM_PER_NOTCH ** event.delta[1])
        elif event.type == "gesture_zoom":
            self._zoom_towards(event.pos, 1 + mouse.scale)
        elif event.type == "mouse_move" and mouse.is_dragging:
            across, down = (mouse.pos - mouse.last_event.pos)[:2] / self.viewbox.size[1]
            if mouse.buttons == [_LEFT_BUTTON] and keys.SHIFT not in mouse.modifiers:
                self.look(camera.orbited(across, -down))
            else:
                self.look(camera.panned(across, -down))

    def _zoom_towards(self, pixel: Any, factor: float) -> None:
        """Zoom by a `factor`, with whatever is at that `pixel` of the view staying put."""
        assert self.picture
        width, height = self.viewbox.size
        place = (pixel[0] / width, 1 - pixel[1] / height)
        room = CameraRoom(self.picture.framing, width / height)
        self.look(room.zoomed(self.picture.camera, factor, place))


class _OpaqueNode(scene.Node):  # type: ignore[misc]
    """Begins the painter's frame, before any other visual, through whatever camera the view has."""

    def __init__(self, painter: Painter, camera: OrbitCamera) -> None:
        super().__init__(name="system")
        self.order = -1
        self.has_begun_frame = False
        self._painter = painter
        self._camera = camera

    def draw(self) -> None:
        """Paint what is opaque, unless vispy is drawing only to find the visual under the mouse."""
        picture = self._camera.picture
        if not picture or self.picking:
            return
        projection = Projection.from_matrix(self._world_to_clip(picture), picture.framing)
        width, height = self.canvas.target_size
        self._painter.paint_opaque(
            picture, projection, (width, height), PictureTile(0, 0, width, height)
        )
        self.has_begun_frame = True

    def _world_to_clip(self, picture: Picture) -> Any:
        """Multiply out the scene's transforms, by mapping the rows of a matrix through each."""
        # vispy's scene is in the system's own positions, but drawables are already in the world's.
        rows = np.linalg.inv(picture.world).T
        for node in self.parent_chain():
            rows = node.transform.map(rows)
        return self.canvas.transforms.get_transform("canvas", "render").map(rows).T


class _TranslucentNode(scene.Node):  # type: ignore[misc]
    """Ends the painter's frame, after every other visual."""

    def __init__(self, painter: Painter, opaque: _OpaqueNode) -> None:
        super().__init__(name="trails, glass and lettering")
        self.order = 1_000_000
        self._painter = painter
        self._opaque = opaque

    def draw(self) -> None:
        if self._opaque.has_begun_frame:
            self._opaque.has_begun_frame = False
            self._painter.paint_translucent()


class SystemCanvas(AnySizeCanvas):
    """A `vispy.scene.SceneCanvas` that shows a picture of a system.

    Args:
        quality: How much a frame may spend.
        **options: Those of `SceneCanvas`.

    Attributes:
        view: The ViewBox that holds the system, in metres with z up.
    """

    def __init__(self, quality: Quality, **options: Any) -> None:
        # These come first, since vispy's constructor forbids new attributes after it.
        self._camera = OrbitCamera()
        self._is_drawing_now = False
        self.view: Any = None
        super().__init__(dpi=96, **options)
        self.view = self.central_widget.add_view(camera=self._camera)
        painter = Painter(quality)
        opaque = _OpaqueNode(painter, self._camera)
        self.view.add(opaque)
        self.view.add(_TranslucentNode(painter, opaque))

    def set_picture(self, picture: Picture) -> None:
        """Show a `picture` from the next frame on."""
        previous = self._camera.picture
        self._camera.picture = picture
        if not previous or previous.theme != picture.theme:
            self.bgcolor = picture.theme.sky
        self._camera.view_changed()
        self.update()

    def draw_now(self, picture: Picture) -> None:
        """Draw a `picture` from within a paint event, without asking for another."""
        self._is_drawing_now = True
        try:
            self.set_picture(picture)
            self.on_draw(None)
        finally:
            self._is_drawing_now = False

    def update(self, node: Any = None) -> None:
        """Ask for a new frame because a `node` has changed, unless `draw_now` is drawing one."""
        if not self._is_drawing_now:
            super().update(node)

    def render(self, region: Any = None, size: Any = None, *more: Any, **options: Any) -> Any:
        """Render to an array as vispy does, but frame the scene afresh for a size of another shape.

        vispy's own would stretch it.

        Args:
            region: The part of the canvas to render, or None for all.
            size: The result's width and height in pixels, or None for the canvas's own.
            *more: vispy's other arguments.
            **options: Likewise.
        """
        if region or not size:
            return super().render(region, size, *more, **options)
        # For this one render, lay the scene out in a part of the canvas that has the right shape.
        scale = min(np.divide(self.size, size))
        width = size[0] * scale
        height = size[1] * scale
        own_size = self.central_widget.size
        self.central_widget.size = (width, height)
        try:
            return super().render((0, 0, width, height), size, *more, **options)
        finally:
            self.central_widget.size = own_size


def canvas_of(picture: Picture) -> SystemCanvas:
    """Open a canvas of a `picture`, with the back end that vispy or the user's program has chosen.

    On Linux without a display it uses EGL.
    """
    has_display = os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    backend = None
    if sys.platform.startswith("linux") and not has_display:
        backend = "egl"
    config = {"samples": 4, "depth_size": 24}
    make_canvas = partial(SystemCanvas, FULL, size=_SIZE, title="Pendula", config=config)
    canvas: SystemCanvas = open_canvas(make_canvas, backend)
    canvas.set_picture(picture)
    return canvas
