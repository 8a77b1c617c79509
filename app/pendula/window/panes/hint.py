"""The hint that the very first launch shows over the view."""

from PyQt6.QtCore import QEvent, QObject, QSettings, QTimer

from pendula.views.drawing.drawables import Drawable, Sprite
from pendula.views.text import Label
from pendula.views.theme import TEAL, Theme
from pendula.window.panes.viewport import Viewport

LINES = ("Drag a bob to pose it, or flick it to throw it.", "Drag elsewhere to look around.")
SHOWN_MS = 20_000


class FirstHint(QObject):
    """Lies over the view from the first scene with bodies until a click there, and never again."""

    def __init__(self, viewport: Viewport) -> None:
        super().__init__(viewport)
        self._viewport = viewport
        self._session = viewport.session
        self._has_appeared = False
        self._is_over = QSettings().contains("hinted")
        self._session.changed.connect(self._refresh)

    def _refresh(self) -> None:
        """Show the hint the first time that there are bodies to drag, and end it when they go."""
        if self._is_over:
            return
        motion = self._session.motion
        if motion and motion.view.has_masses and not self._session.is_presenting:
            self._viewport.overlays = _lettering(motion.theme)
            if not self._has_appeared:
                self._begin()
        elif self._has_appeared:
            self._end()

    def _begin(self) -> None:
        self._has_appeared = True
        QSettings().setValue("hinted", True)
        self._viewport.widget.installEventFilter(self)
        timer = QTimer(self._viewport.widget)  # so that it cannot outlive the view
        timer.setSingleShot(True)
        timer.timeout.connect(self._end)
        timer.start(SHOWN_MS)

    def _end(self) -> None:
        self._is_over = True
        self._viewport.widget.removeEventFilter(self)
        self._viewport.overlays = []
        self._viewport.surface.update()

    def eventFilter(self, _watched: QObject | None, event: QEvent | None) -> bool:
        """End the hint if the view's `event` is a click, which the view still gets."""
        if event and event.type() == QEvent.Type.MouseButtonPress:
            self._end()
        return False


def _lettering(theme: Theme) -> list[Drawable]:
    """Write the hint in the lower left corner. The colour keys have the right one."""
    sprites: list[Drawable] = []
    for lines_below, line in enumerate(reversed(LINES)):
        label = Label(line, theme.ink(TEAL), outline=theme.sky)
        sprites.append(Sprite(label, at=(0.02, 0.025), anchor=(0, -1.15 * lines_below)))
    return sprites
