"""A picture as a vispy scene, to which other visuals can be added. The window and `Lab.view` both show one."""

import os
import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from vispy import scene
from vispy.util import keys
from vispy.visuals.transforms import MatrixTransform

from pendula.render.offscreen import opened_canvas
from pendula.render.painter import Painter, Picture
from pendula.render.quality import FULL, Quality
from pendula.views.camera import Camera, Lens, Projection

WHEEL = 1.12  # the zoom of one notch
SIZE = 960, 540


def _camera_property(name: str) -> property:
    return property(
        lambda self: getattr(self.picture.camera, name),
        lambda self, value: self.look(replace(self.picture.camera, **{name: value})),
    )


class OrbitCamera(scene.cameras.BaseCamera):  # type: ignore[misc]
    """vispy's turntable cannot frame a scene off centre, nor ride on a body. This has its angles and its gestures."""

    _state_props = ("azimuth", "elevation", "zoom")

    def __init__(self) -> None:
        self.picture: Picture | None = None
        self._matrix = MatrixTransform()  # a new transform would link every visual's shader again
        super().__init__()

    def look(self, camera: Camera) -> None:
        assert self.picture
        self.picture = replace(self.picture, camera=camera)
        self.view_changed()
        if self.viewbox:
            self.viewbox.update()  # a change of the matrix alone draws nothing

    azimuth, elevation, zoom = map(_camera_property, _state_props)

    def view_changed(self) -> None:
        if self.picture and self.viewbox and min(self.viewbox.size) > 0:
            (width, height), picture = self.viewbox.size, self.picture
            to_pixels = (
                np.array(
                    [[width, 0, 0, width], [0, -height, 0, height], [0, 0, 2, 0], [0, 0, 0, 2]]
                )
                / 2
            )
            matrix = (
                to_pixels
                @ Lens(picture.camera, picture.framing, width / height).matrix
                @ picture.world
            ).T
            if not np.array_equal(matrix, self._matrix.matrix):
                self._matrix.matrix = matrix
            if self.viewbox.scene.transform is not self._matrix:
                self._set_scene_transform(self._matrix)

    def viewbox_resize_event(self, event: Any) -> None:
        self.view_changed()

    def viewbox_mouse_event(self, event: Any) -> None:
        if event.handled or not (self.interactive and self.picture):
            return
        camera, mouse, event.handled = self.picture.camera, event.mouse_event, True
        if event.type == "mouse_wheel":
            self.look(camera.zoomed(WHEEL ** event.delta[1]))
        elif event.type == "gesture_zoom":
            self.look(camera.zoomed(1 + mouse.scale))
        elif event.type == "mouse_move" and mouse.is_dragging:
            across, down = (mouse.pos - mouse.last_event.pos)[:2] / self.viewbox.size[1]
            is_orbit = mouse.buttons == [1] and keys.SHIFT not in mouse.modifiers
            self.look((camera.orbited if is_orbit else camera.panned)(across, -down))


class _Opaque(scene.Node):  # type: ignore[misc]
    """The system, through whatever camera the view has. Other visuals come after this, and before `_Clear`."""

    def __init__(self, painter: Painter, camera: OrbitCamera) -> None:
        super().__init__(name="system")
        self.order, self.is_begun, self._painter, self._camera = -1, False, painter, camera

    def draw(self) -> None:
        if (picture := self._camera.picture) and not self.picking:
            axes = np.linalg.inv(picture.world).T
            for node in self.parent_chain():
                axes = node.transform.map(axes)
            matrix = self.canvas.transforms.get_transform("canvas", "render").map(axes).T
            size: tuple[int, int] = self.canvas.pixels
            self._painter.paint_opaque(
                picture, Projection.of(matrix, picture.framing), size, (0, 0, *size)
            )
            self.is_begun = True


class _Clear(scene.Node):  # type: ignore[misc]
    def __init__(self, painter: Painter, opaque: _Opaque) -> None:
        super().__init__(name="trails, glass and lettering")
        self.order, self._painter, self._opaque = 1_000_000, painter, opaque

    def draw(self) -> None:
        if self._opaque.is_begun:
            self._opaque.is_begun = False
            self._painter.paint_clear()


class Canvas(scene.SceneCanvas):  # type: ignore[misc]
    """`view` is the ViewBox that holds the system, in metres with z up."""

    def __init__(self, quality: Quality, **options: Any) -> None:
        self._camera, self._is_in_frame = OrbitCamera(), False
        self.view: Any = None
        super().__init__(dpi=96, **options)
        self.view = self.central_widget.add_view(camera=self._camera)
        painter = Painter(quality)
        self.view.add(opaque := _Opaque(painter, self._camera))
        self.view.add(_Clear(painter, opaque))

    def set_picture(self, picture: Picture) -> None:
        before, self._camera.picture = self._camera.picture, picture
        if not before or before.theme != picture.theme:
            self.bgcolor = picture.theme.sky
        self._camera.view_changed()
        self.update()

    def draw_now(self, picture: Picture) -> None:
        """From within a paint event, and without asking for another."""
        self._is_in_frame = True
        try:
            self.set_picture(picture)
            self.on_draw(None)
        finally:
            self._is_in_frame = False

    def update(self, node: Any = None) -> None:
        if not self._is_in_frame:
            super().update(node)

    @property
    def pixels(self) -> tuple[int, int]:
        """The size of what is being drawn into."""
        width, height = self._vp_stack[-1][2:] if self._vp_stack else self.physical_size
        return width, height

    def render(self, region: Any = None, size: Any = None, *more: Any, **options: Any) -> Any:
        """At a size of another shape, vispy's own would stretch the scene."""
        if region or not size:
            return super().render(region, size, *more, **options)
        own, scale = self.central_widget.size, min(np.divide(self.size, size))
        self.central_widget.size = shape = size[0] * scale, size[1] * scale
        try:
            return super().render((0, 0, *shape), size, *more, **options)
        finally:
            self.central_widget.size = own

    def _update_transforms(self) -> None:
        """vispy takes a frame buffer to have the canvas's size, and so draws into a corner of a larger one."""
        if not self._fb_stack or not self._vp_stack:
            return super()._update_transforms()  # type: ignore[no-any-return]
        buffer, (left, top), (width, height) = self._fb_stack[-1]
        region = np.array([left, self.size[1] - top - height, width, height]) * self.pixel_scale
        self.transforms._mappings["ct0"] = (
            None  # or it takes this mapping, which it has since undone, to hold still
        )
        self.transforms.configure(self._vp_stack[-1], buffer.color_buffer.shape[1::-1], region)


def canvas_of(picture: Picture) -> Canvas:
    """With the back end that vispy or the program has chosen. Without a display, Linux has EGL."""
    is_blind = sys.platform.startswith("linux") and not (
        os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    )
    options = {"size": SIZE, "title": "Pendula", "config": {"samples": 4, "depth_size": 24}}
    canvas: Canvas = opened_canvas(partial(Canvas, FULL, **options), "egl" if is_blind else None)
    canvas.set_picture(picture)
    return canvas
