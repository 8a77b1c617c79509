"""What the mouse, the touchpad and the arrow keys do in the 3D view.

Off the Home button, the player is asked first, since it may drag a body or zoom a map. Otherwise
the camera moves.
"""

from dataclasses import dataclass

from PyQt6.QtCore import QEvent, QObject, QPointF, Qt
from PyQt6.QtGui import QKeyEvent, QMouseEvent, QNativeGestureEvent, QWheelEvent

from pendula.errors import InputError
from pendula.players.base import Drag, Player
from pendula.render.canvas import ZOOM_PER_NOTCH
from pendula.window.panes.camera_gestures import CameraDrag, zoom_towards
from pendula.window.panes.home_button import HOME_TIP, is_on_home_button
from pendula.window.panes.viewport import Viewport
from pendula.window.widgets.signals import signal

CLICK_PIXELS = 4  # that the pointer may move in a click
PUSH_DIRECTIONS: dict[int, int] = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}
WHEEL_NOTCH = 120  # in Qt's eighths of a degree
NOTCHES_PER_PINCH = 8  # for a pinch that doubles the size
MAP_ZOOM_PER_NOTCH = 1.5


@dataclass
class _MousePress:
    """A mouse button that is held.

    Attributes:
        position: Where it went down.
        kind: "left", "shift" for the left with Shift, or "right" for any other button.
        camera_drag: What it does unless the player takes it.
        drag: What the player makes of it, or None if it moves the camera.
        is_on_home: Whether it went down on the Home button.
        is_catch: Whether it stopped the camera's glide, which is then all that a click does.
        has_moved: Whether it has gone too far to be a click.
    """

    position: QPointF
    kind: str
    camera_drag: CameraDrag
    drag: Drag | None = None
    is_on_home: bool = False
    is_catch: bool = False
    has_moved: bool = False


class ViewInput(QObject):
    """Filters the events of a viewport's widget.

    Attributes:
        hovered: Emitted with the player's words for what is under the pointer, or "".
        pointed: Emitted with the `Pointer`, or None off the view, at each frame and each press.
        clicked: Emitted after a click, which was where the pointer was last `pointed`.
    """

    hovered = signal(text=str)
    pointed = signal(pointer=object)
    clicked = signal()

    def __init__(self, viewport: Viewport) -> None:
        super().__init__(viewport)
        self._viewport = viewport
        self._session = viewport.session
        self._widget = viewport.widget
        self._position: QPointF | None = None  # of the pointer, while it is over the view
        self._press: _MousePress | None = None
        self._hover_text = ""
        self._held_directions: set[int] = set()
        self._widget.setMouseTracking(True)
        self._widget.installEventFilter(self)

    def update_hover(self) -> None:
        """Light up what is under the pointer. Bodies move under it, so this is done each frame."""
        player = self._session.player
        if player is None or self._press:
            return
        is_on_home = self._is_on_home(self._position)
        pointer = None
        if self._position and not is_on_home:
            pointer = self._viewport.pointer(self._position)
        self.pointed.emit(pointer)
        text = player.hover(pointer)
        if is_on_home:
            text = HOME_TIP
        if is_on_home != self._viewport.is_home_lit:
            self._viewport.is_home_lit = is_on_home
            self._viewport.surface.update()
        if text == self._hover_text:
            return
        self._hover_text = text
        if is_on_home or not text:
            self._widget.setCursor(Qt.CursorShape.ArrowCursor)
        elif self._session.motion:
            self._widget.setCursor(Qt.CursorShape.OpenHandCursor)
        else:
            self._widget.setCursor(Qt.CursorShape.CrossCursor)
        self.hovered.emit(text)

    def _is_on_home(self, position: QPointF | None) -> bool:
        if position is None or not self._viewport.has_home_button:
            return False
        return is_on_home_button(position, self._widget.size())

    def eventFilter(self, _watched: QObject | None, event: QEvent | None) -> bool:
        """Act on an `event` of the view. Those of the mouse and touchpad go no further."""
        if event is None:
            return False
        player = self._session.player
        if player is None:
            return False
        is_pointing = isinstance(event, QMouseEvent | QWheelEvent | QNativeGestureEvent)
        if is_pointing:
            self._session.clock.wake()
        try:
            self._handle(event, player)
        except InputError as error:
            self._session.refuse(error)
        return is_pointing

    def _handle(self, event: QEvent, player: Player) -> None:
        """Pass a mouse, wheel, pinch or key event to its handler, or note that input has left."""
        if isinstance(event, QMouseEvent):
            if event.type() == QEvent.Type.MouseMove:
                self._move(event)
            elif event.type() == QEvent.Type.MouseButtonRelease:
                self._release(event, player)
            else:
                self._begin_press(event, player)
        elif isinstance(event, QWheelEvent):
            self._zoom(event, player, event.angleDelta().y() / WHEEL_NOTCH)
        elif isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                self._zoom(event, player, NOTCHES_PER_PINCH * event.value())
        elif isinstance(event, QKeyEvent):
            self._handle_key(event)
        elif event.type() == QEvent.Type.Leave and not self._press:
            self._position = None
        elif event.type() == QEvent.Type.FocusOut and self._held_directions:
            self._held_directions.clear()  # their release would go unseen
            self._session.steer(0)

    def _handle_key(self, event: QKeyEvent) -> None:
        """Push on the system's input for as long as ← or → is held. Both together cancel."""
        if event.key() not in PUSH_DIRECTIONS or event.isAutoRepeat():
            return
        direction = PUSH_DIRECTIONS[event.key()]
        if event.type() == QEvent.Type.KeyPress:
            self._held_directions.add(direction)
        elif event.type() == QEvent.Type.KeyRelease:
            self._held_directions.discard(direction)
        else:
            return
        self._session.steer(sum(self._held_directions))

    def _begin_press(self, event: QMouseEvent, player: Player) -> None:
        """Stop any glide, and let the player grab what is there. The middle button always pans."""
        if self._press:
            return  # a second button
        if event.button() != Qt.MouseButton.LeftButton:
            kind = "right"
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            kind = "shift"
        else:
            kind = "left"
        viewport = self._viewport
        position = event.position()
        self._position = position
        camera_drag = CameraDrag(viewport, kind == "left", position, event.timestamp())
        self._press = _MousePress(position, kind, camera_drag)
        self._press.is_on_home = self._is_on_home(position)
        self._press.is_catch = viewport.stop_gliding()
        if event.button() != Qt.MouseButton.MiddleButton and not self._press.is_on_home:
            self.pointed.emit(viewport.pointer(position))
            self._press.drag = player.grab(viewport.pointer(position), kind)
        self._widget.setFocus()

    def _move(self, event: QMouseEvent) -> None:
        """Follow the pointer, and go on with a drag once it is more than a click."""
        position = event.position()
        press = self._press
        if press:
            if (position - press.position).manhattanLength() > CLICK_PIXELS:
                press.has_moved = True
            if not press.has_moved:
                return
            if press.drag:
                press.drag.move(self._viewport.pointer(position))
            else:
                press.camera_drag.move(position, event.timestamp())
            self._viewport.surface.update()
        self._position = position

    def _release(self, event: QMouseEvent, player: Player) -> None:
        """End a click or a drag when the last button is up, and apply what the player asks for."""
        press = self._press
        if press is None or event.buttons():
            return
        self._press = None
        is_click = press.kind == "left" and not press.has_moved
        if is_click and press.is_on_home:
            self._viewport.glide_home()
            return
        if press.has_moved and not press.drag:
            press.camera_drag.release(event.timestamp())
        try:
            # The player answers with an edited experiment, such as a new pose, or with None.
            wanted = press.drag.release() if press.drag else None
            if is_click and not press.is_catch:
                wanted = player.click(self._viewport.pointer(event.position()))
            if wanted:
                self._session.apply(wanted)
        finally:
            # If a new player is on its way, the old one shows the drag until then.
            if not self._session.is_loading:
                player.end_drag()
            self._viewport.surface.update()
        if is_click and not press.is_catch:
            self.clicked.emit()

    def _zoom(
        self, event: QWheelEvent | QNativeGestureEvent, player: Player, notches: float
    ) -> None:
        """Zoom into a map under the pointer. Elsewhere, or with Ctrl, the camera zooms there."""
        zoomed_map = None
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            pointer = self._viewport.pointer(event.position())
            zoomed_map = player.scroll(pointer, MAP_ZOOM_PER_NOTCH**notches)
        if zoomed_map:
            self._viewport.stop_gliding()
            # Quick changes under one field's name are undone together.
            self._session.apply(zoomed_map, "map.region")
        else:
            zoom_towards(self._viewport, event.position(), ZOOM_PER_NOTCH**notches)
