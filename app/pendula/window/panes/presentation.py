"""Present: the full screen with the controls put away, and a caption under the scene."""

import time
from collections.abc import Sequence

from PyQt6.QtCore import QByteArray, QRect, Qt
from PyQt6.QtGui import QColor, QFontMetrics, QPainter, QPaintEvent
from PyQt6.QtWidgets import QDockWidget, QMainWindow, QWidget

from pendula.views.text import one_line
from pendula.views.theme import THEMES, to_bytes
from pendula.window.state.lecture import Lecture
from pendula.window.widgets.style import COLOURS, em

TOLD_FOR = 4.0  # s
UNNOTICED = 0.4  # s of work that need not be mentioned
SMALLEST_TEXT = 12  # pixels


class Footer(QWidget):
    """The caption, with any news to its left and the slide's number to its right."""

    def __init__(self, lecture: Lecture) -> None:
        super().__init__()
        self.lecture, self.session = lecture, lecture.session
        self.caption = self.news = self.place = ""
        self._told, self._idle_at = ("", 0.0), 0.0
        self.session.told.connect(self.say)
        self.hide()

    def say(self, message: str) -> None:
        self._told = one_line(message), time.perf_counter() + TOLD_FOR

    def follow(self) -> None:
        now, activity, player = time.perf_counter(), self.session.activity, self.session.player
        self._idle_at = self._idle_at if activity else now
        news = self._told[0] if now < self._told[1] else ""
        if activity and now - self._idle_at > UNNOTICED:
            news = f"{activity[0]}… {activity[1]:.0%}" if activity[1] else f"{activity[0]}…"
        caption = self.caption if self.session.is_loading else ""  # it changes along with the scene
        if player and not self.session.is_loading:
            experiment = player.experiment
            title = experiment.title or experiment.scene.title
            caption = one_line(experiment.view.caption or title * self.lecture.is_on_show)
        if (caption, news, self.lecture.place) != (self.caption, self.news, self.place):
            self.caption, self.news, self.place = caption, news, self.lecture.place
            self.update()
        window = self.window()
        self.setFixedHeight(window.height() // 9 if window and caption else em(1.5))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        theme, flags = self.session.experiment.view.theme, Qt.AlignmentFlag
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(*to_bytes(THEMES[theme].sky)))
            font, line = self.font(), self.rect().adjusted(em(0.8), 0, -em(0.8), -em(0.3))
            font.setPixelSize(em(0.8))
            painter.setFont(font)
            painter.setPen(QColor(COLOURS[theme]["muted"]))
            painter.drawText(line, flags.AlignLeft | flags.AlignBottom, self.news)
            painter.drawText(line, flags.AlignRight | flags.AlignBottom, self.place)
            painter.setPen(QColor(COLOURS[theme]["text"]))
            self._write_caption(painter, self.rect().adjusted(em(3), em(0.3), -em(3), -em(1.1)))

    def _write_caption(self, painter: QPainter, room: QRect) -> None:
        """As large as it fits, which is on one line unless it is long."""
        font, flags = self.font(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
        for size in range(max(SMALLEST_TEXT, 2 * self.height() // 5), SMALLEST_TEXT - 1, -1):
            font.setPixelSize(size)
            if room.contains(QFontMetrics(font).boundingRect(room, flags, self.caption)):
                break
        painter.setFont(font)
        painter.drawText(room, flags, self.caption)


class Presenter:
    """Puts a window's controls away, and back as they were."""

    def __init__(
        self, window: QMainWindow, controls: Sequence[QWidget], plots: QDockWidget
    ) -> None:
        self._window, self._controls, self._plots = window, controls, plots
        self._hidden: list[bool] = []
        self._docks, self._no_title = QByteArray(), QWidget()

    def enter(self) -> None:
        self._docks, self._hidden = (
            self._window.saveState(),
            [each.isHidden() for each in self._controls],
        )
        for control in self._controls:
            control.hide()
        self._plots.setFloating(False)
        self._plots.setTitleBarWidget(self._no_title)
        self._window.setWindowState(self._window.windowState() | Qt.WindowState.WindowFullScreen)
        self._window.setFocus()

    def leave(self) -> None:
        self._window.setWindowState(self._window.windowState() & ~Qt.WindowState.WindowFullScreen)
        self._plots.setTitleBarWidget(None)
        for control, was_hidden in zip(self._controls, self._hidden, strict=True):
            control.setHidden(was_hidden)
        self._window.restoreState(self._docks)
