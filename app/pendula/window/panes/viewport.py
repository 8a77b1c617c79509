"""The 3D view: a vispy canvas, and what the mouse does in it."""

import time
from dataclasses import replace
from functools import cache

import numpy as np
from PyQt6.QtCore import QEvent, QObject, QPointF, Qt
from PyQt6.QtGui import (
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QOffscreenSurface,
    QOpenGLContext,
    QSurfaceFormat,
    QWheelEvent,
)
from PyQt6.QtWidgets import QWidget
from vispy import gloo

from pendula.errors import InputError, PendulaError
from pendula.experiment.experiment import Experiment
from pendula.players.base import Drag, Pointer
from pendula.render.canvas import ZOOM_PER_NOTCH, SystemCanvas
from pendula.render.offscreen import OffscreenRenderer
from pendula.render.painter import Picture
from pendula.render.quality import CARD, SOFTWARE
from pendula.views.camera import Camera, Framing, Lens
from pendula.views.theme import THEMES
from pendula.window.state.session import Session
from pendula.window.widgets.signals import signal

CLICK = 4  # pixels that the pointer may move in a click
ARROWS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
GLIDE = 0.45  # s
BOLD = 1.5  # labels, lines and dots on a projector
PINCH = 8  # notches of the wheel, for a pinch that doubles the size


@cache
def _is_software() -> bool:
    surface, context = QOffscreenSurface(), QOpenGLContext()
    surface.create()
    if not (context.create() and context.makeCurrent(surface)):
        raise PendulaError("OpenGL could not start. See `pendula doctor`.")
    renderer = str(gloo.gl.glGetParameter(gloo.gl.GL_RENDERER)).lower()
    context.doneCurrent()
    return any(word in renderer for word in ("llvmpipe", "softpipe", "software", "basic render"))


def _canvas() -> SystemCanvas:
    """Multisampling is free on a graphics card, but would halve the frame rate in software."""
    quality, samples = (SOFTWARE, 0) if _is_software() else (CARD, 4)
    canvas = SystemCanvas(
        quality, app="pyqt6", config={"samples": samples, "depth_size": 24, "alpha_size": 0}
    )
    surface = canvas.native.format()
    surface.setRenderableType(
        QSurfaceFormat.RenderableType.OpenGL
    )  # on Wayland, Qt may else choose OpenGL ES
    canvas.native.setFormat(surface)
    return canvas


def _is_carried(*framings: Framing) -> bool:
    """Bounds in a moving frame cannot be blended with others."""
    return any(each.carrier is not None for each in framings)


class Viewport(QObject):
    hovered = signal(text=str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.frames, self._stamp = session, 0, object()
        self.canvas = _canvas()
        self.widget: QWidget = self.canvas.native
        self.renderer = OffscreenRenderer(self.canvas)
        self._pointer: QPointF | None = None
        self._pressed: tuple[QPointF, str] | None = None
        self._drag: Drag | None = None
        self._framed: tuple[object, Framing | None] = (
            None,
            None,
        )  # the last frame's scene and framing
        self._glide: tuple[Framing, float] | None = None  # from where, and since when
        self._last_view: object = None
        self._held: set[int] = set()  # of ARROWS
        self._dragged, self._was_hovering = False, ""

        self.widget.setMinimumSize(320, 200)
        self.widget.setMouseTracking(True)
        self.widget.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.widget.installEventFilter(self)
        # vispy's paintGL also makes every pixel opaque. Ours already are, and in software it costs a tenth of a frame.
        self.canvas.native.paintGL = self._draw
        session.ticked.connect(self._tick)
        session.changed.connect(self.widget.update)

    @property
    def camera(self) -> Camera:
        assert self.session.player
        return self.session.camera or self.session.player.camera

    def look(self, camera: Camera | None) -> None:
        """None is the scene's own view."""
        if player := self.session.player:
            self.session.camera = camera or player.framing.home
            self.widget.update()

    def pixels(self) -> tuple[int, int]:
        ratio = self.widget.devicePixelRatioF()
        return round(self.widget.width() * ratio), round(self.widget.height() * ratio)

    def _draw(self) -> None:
        self.canvas.set_current()
        if player := self.session.player:
            picture = self._glided(player.picture(self.session.camera, with_advice=True))
            self.canvas.draw_now(
                replace(picture, lettering=BOLD) if self.session.is_presenting else picture
            )
            self.frames += 1
        else:
            gloo.clear(color=(*THEMES[self.session.experiment.view.theme].sky, 1))
        self.canvas.context.flush_commands()

    def _glided(self, picture: Picture) -> Picture:
        """Ease into the framing of a new start or value, so that the scene does not jump while it is being dragged."""
        player, now, (scene, last) = self.session.motion, time.perf_counter(), self._framed
        self._framed = player and player.experiment.scene, picture.framing
        if (
            player is None
            or scene is not player.experiment.scene
            or last is None
            or _is_carried(last, picture.framing)
        ):
            self._glide = None
        elif self._glide is None and player.view is not self._last_view:
            self._glide = last, now
        self._last_view = player and player.view
        left = 1 - (now - self._glide[1]) / GLIDE if self._glide else 0
        if self._glide is None or left <= 0:
            self._glide = None
            return picture
        return replace(
            picture,
            framing=replace(picture.framing, was=(self._glide[0], left * left * (3 - 2 * left))),
        )

    def _tick(self) -> None:
        player = self.session.player
        if player is None:
            return
        if not self._pressed:  # bodies move under a pointer that is still
            words = player.hover(self.pointer(self._pointer) if self._pointer else None)
            if words != self._was_hovering:
                self._was_hovering = words
                shape = (
                    Qt.CursorShape.OpenHandCursor
                    if self.session.motion
                    else Qt.CursorShape.CrossCursor
                )
                self.widget.setCursor(shape if words else Qt.CursorShape.ArrowCursor)
                self.hovered.emit(words)
        if (stamp := player.stamp()) != self._stamp or self._glide:
            self._stamp = stamp
            self.session.wake()
            self.widget.update()

    def pointer(self, position: QPointF) -> Pointer:
        assert self.session.player
        width, height = self.widget.width(), self.widget.height()
        lens = Lens(self.camera, self.session.player.framing, width / height)
        return Pointer(lens, np.array([position.x() / width, 1 - position.y() / height]))

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event is None or self.session.player is None:
            return False
        if is_pointing := isinstance(event, QMouseEvent | QWheelEvent | QNativeGestureEvent):
            self.session.wake()
        try:
            if event.type() == QEvent.Type.Leave and not self._pressed:
                self._pointer = None
            elif (
                isinstance(event, QKeyEvent) and event.key() in ARROWS and not event.isAutoRepeat()
            ):
                if event.type() != QEvent.Type.ShortcutOverride:
                    self._hold(ARROWS[event.key()], event.type() == QEvent.Type.KeyPress)
            elif event.type() == QEvent.Type.FocusOut:  # a key's release would go unseen
                for direction in list(self._held):
                    self._hold(direction, False)
            elif isinstance(event, QWheelEvent):
                self._zoom(event, event.angleDelta().y() / 120)
            elif isinstance(event, QNativeGestureEvent):
                if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                    self._zoom(event, PINCH * event.value())
            elif isinstance(event, QMouseEvent):
                kinds = {
                    QEvent.Type.MouseMove: self._move,
                    QEvent.Type.MouseButtonRelease: self._release,
                }
                kinds.get(event.type(), self._press)(event)
        except InputError as error:
            self.session.refused.emit("", str(error))
        return is_pointing

    def _hold(self, direction: int, is_down: bool) -> None:
        self._held = self._held | {direction} if is_down else self._held - {direction}
        self.session.steer(sum(self._held))

    def _press(self, event: QMouseEvent) -> None:
        assert self.session.player
        shifted = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        how = (
            "right"
            if event.button() != Qt.MouseButton.LeftButton
            else "shift"
            if shifted
            else "left"
        )
        if self._pressed is None:
            self._pointer, self._pressed, self._dragged = (
                event.position(),
                (event.position(), how),
                False,
            )
            on_camera = event.button() == Qt.MouseButton.MiddleButton
            self._drag = (
                None if on_camera else self.session.player.grab(self.pointer(event.position()), how)
            )
            self.widget.setFocus()

    def _move(self, event: QMouseEvent) -> None:
        position = event.position()
        if self._pressed and self._pointer:
            self._dragged |= (position - self._pressed[0]).manhattanLength() > CLICK
            if not self._dragged:
                return
            moved = (position - self._pointer) / self.widget.height()
            if self._drag:
                self._drag.move(self.pointer(position))
            else:
                move = self.camera.orbited if self._pressed[1] == "left" else self.camera.panned
                self.look(move(moved.x(), -moved.y()))
            self.widget.update()
        self._pointer = position

    def _release(self, event: QMouseEvent) -> None:
        player, pressed, drag = self.session.player, self._pressed, self._drag
        if player is None or pressed is None or event.buttons():
            return
        self._pressed = self._drag = None
        try:
            wanted = drag.release() if drag else None
            if not self._dragged and pressed[1] == "left":
                wanted = player.click(self.pointer(event.position()))
            self._ask_for(wanted)
        finally:
            if not self.session.is_loading:
                player.let_go()
            self.widget.update()

    def _zoom(self, event: QWheelEvent | QNativeGestureEvent, notches: float) -> None:
        assert self.session.player
        on_camera = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        wanted = (
            None
            if on_camera
            else self.session.player.scroll(self.pointer(event.position()), 1.5**notches)
        )
        if wanted is None:
            self.look(self.camera.zoomed(ZOOM_PER_NOTCH**notches))
        self._ask_for(wanted, "map.region")

    def _ask_for(self, experiment: Experiment | None, field: str = "") -> None:
        if experiment:
            self.session.apply(experiment, field)
