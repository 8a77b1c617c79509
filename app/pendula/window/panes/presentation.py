"""Present: the full screen with the controls put away, and a caption under the scene."""

import time
from collections.abc import Sequence

from PyQt6.QtCore import QByteArray, QEvent, QObject, QRect, QSize, Qt, QTimer
from PyQt6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PyQt6.QtWidgets import QDockWidget, QMainWindow, QWidget

from pendula.views.text import one_line
from pendula.views.theme import THEMES, to_bytes
from pendula.window.panes.status import current_activity
from pendula.window.state.lecture import Lecture
from pendula.window.widgets.style import COLOURS, em

NEWS_SHOWN_FOR = 4.0  # s
BRIEF_WORK = 0.4  # s of work that need not be mentioned
MIN_CAPTION_PIXELS = 12
LEAVING_SECONDS = 2.0  # that a desktop may take to bring a window back from the full screen


class CaptionFooter(QWidget):
    """The strip that takes the place of the timeline and the status bar while presenting.

    Attributes:
        caption: The large text in its middle.
        news: The small text at its left.
        place: The slide's number, at its right.
    """

    def __init__(self, lecture: Lecture) -> None:
        super().__init__()
        self.lecture = lecture
        self.session = lecture.session
        self.caption = ""
        self.news = ""
        self.place = ""
        self._message = ""
        self._message_ends_at = 0.0
        self._last_idle_at = 0.0
        self.session.told.connect(self.say)
        self.hide()

    def say(self, message: str) -> None:
        """Show `message` as news, for a few seconds."""
        self._message = one_line(message)
        self._message_ends_at = time.perf_counter() + NEWS_SHOWN_FOR

    def follow(self) -> None:
        """Bring the texts up to date, and take the height that they need."""
        caption = self._present_caption()
        news = self._present_news()
        place = self.lecture.place
        if (caption, news, place) != (self.caption, self.news, self.place):
            self.caption = caption
            self.news = news
            self.place = place
            self.update()
        window = self.window()
        if window and caption:
            self.setFixedHeight(window.height() // 9)
        else:
            self.setFixedHeight(em(1.5))

    def _present_caption(self) -> str:
        """Give the experiment's caption. A lecture's slide that has none shows its title."""
        if self.session.is_loading:
            return self.caption  # so that it changes along with the scene
        if not self.session.player:
            return ""
        experiment = self.session.player.experiment
        if experiment.view.caption:
            return one_line(experiment.view.caption)
        if self.lecture.is_on_show:
            return one_line(experiment.title or experiment.scene.title)
        return ""

    def _present_news(self) -> str:
        """Name any work that is taking a while, or else give a recent message."""
        now = time.perf_counter()
        activity = current_activity(self.session)
        if activity is None:
            self._last_idle_at = now
        elif now - self._last_idle_at > BRIEF_WORK:
            percentage = f" {activity.fraction_done:.0%}" if activity.fraction_done else ""
            return f"{activity.title}…{percentage}"
        return self._message if now < self._message_ends_at else ""

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        """Draw the three texts on the colour of the scene's sky."""
        theme = self.session.experiment.view.theme
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(*to_bytes(THEMES[theme].sky)))
            painter.setPen(QColor(COLOURS[theme]["muted"]))
            self._write_corners(painter, self.rect().adjusted(em(0.8), 0, -em(0.8), -em(0.3)))
            painter.setPen(QColor(COLOURS[theme]["text"]))
            self._write_caption(painter, self.rect().adjusted(em(3), em(0.3), -em(3), -em(1.1)))

    def _write_corners(self, painter: QPainter, room: QRect) -> None:
        font = self.font()
        font.setPixelSize(em(0.8))
        painter.setFont(font)
        bottom = Qt.AlignmentFlag.AlignBottom
        painter.drawText(room, Qt.AlignmentFlag.AlignLeft | bottom, self.news)
        painter.drawText(room, Qt.AlignmentFlag.AlignRight | bottom, self.place)

    def _write_caption(self, painter: QPainter, room: QRect) -> None:
        """Write the caption as large as fits, which is on one line unless it is long."""
        font = self.font()
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        largest = max(MIN_CAPTION_PIXELS, 2 * self.height() // 5)
        for size in range(largest, MIN_CAPTION_PIXELS - 1, -1):
            font.setPixelSize(size)
            if room.contains(QFontMetrics(font).boundingRect(room, flags, self.caption)):
                break
        painter.setFont(font)
        painter.drawText(room, flags, self.caption)


class Presenter(QObject):
    """Puts a window's controls away, and back as they were.

    Args:
        window: The main window.
        controls: The widgets to hide.
        plots: The dock that stays, without its title bar.
    """

    def __init__(
        self, window: QMainWindow, controls: Sequence[QWidget], plots: QDockWidget
    ) -> None:
        super().__init__(window)
        self._window = window
        self._controls = controls
        self._plots = plots
        self._were_hidden: list[bool] = []
        self._dock_layout = QByteArray()
        self._dock_sizes: dict[QDockWidget, QSize] = {}
        self._empty_title_bar = QWidget()
        self._has_left_by = 0.0
        self._restoring = QTimer(self)
        self._restoring.setSingleShot(True)
        self._restoring.timeout.connect(self._restore_sizes)

    def enter(self) -> None:
        """Hide the controls, and fill the screen."""
        self._window.removeEventFilter(self)
        self._restoring.stop()
        self._dock_layout = self._window.saveState()
        docks = self._window.findChildren(QDockWidget)
        in_sight = [dock for dock in docks if not dock.visibleRegion().isEmpty()]
        self._dock_sizes = {dock: dock.size() for dock in in_sight}
        self._were_hidden = [control.isHidden() for control in self._controls]
        for control in self._controls:
            control.hide()
        self._plots.setFloating(False)
        self._plots.setTitleBarWidget(self._empty_title_bar)
        self._window.setWindowState(self._window.windowState() | Qt.WindowState.WindowFullScreen)
        self._window.setFocus()

    def leave(self) -> None:
        """Put the window back as `enter` found it."""
        self._window.setWindowState(self._window.windowState() & ~Qt.WindowState.WindowFullScreen)
        self._plots.setTitleBarWidget(None)
        for control, was_hidden in zip(self._controls, self._were_hidden, strict=True):
            control.setHidden(was_hidden)
        self._window.restoreState(self._dock_layout)
        # The font and the window are still large, and have widened the docks. So their sizes are
        # set once the font is back, and again whenever the desktop has shrunk the window.
        self._has_left_by = time.perf_counter() + LEAVING_SECONDS
        self._window.installEventFilter(self)
        self._restoring.start()

    def eventFilter(self, _watched: QObject | None, event: QEvent | None) -> bool:
        """Restore the docks' sizes after each resize `event` of the window, while it is leaving."""
        if time.perf_counter() > self._has_left_by:
            self._window.removeEventFilter(self)
        elif event and event.type() == QEvent.Type.Resize:
            self._restoring.start()
        return False

    def _restore_sizes(self) -> None:
        for dock, size in self._dock_sizes.items():
            if dock.isFloating():
                dock.resize(size)
            else:
                self._window.resizeDocks([dock], [size.width()], Qt.Orientation.Horizontal)
