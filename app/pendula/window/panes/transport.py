"""The bar below the view: play, step, the timeline and the speed."""

import math

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QWidget

from pendula.errors import InputError
from pendula.simulation.times import END_TIME
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, plain_label
from pendula.window.widgets.fields import Combo, Entry, short_exponent
from pendula.window.widgets.style import COLOURS, em

SPEEDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 10.0)  # times the tempo
SHORTEST_SPAN = 30.0  # s, times the tempo
MARGIN = 8


def time_text(seconds: float, tempo: float, decimals: int) -> str:
    """With fixed decimals for an everyday system, and else with two more significant digits than that."""
    if tempo == 1:
        return f"{seconds:.{decimals}f}"
    return short_exponent(f"{seconds:#.{decimals + 2}g}").rstrip(".") if seconds else "0"


class Timeline(QWidget):
    """What has been played, with each change of a value and the horizon marked on it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self._was_playing = session, False
        self._shown: object = None
        session.changed.connect(self.update)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setMinimumWidth(120)
        self.setToolTip(
            "Drag to rewind. Past the horizon, rounding and the method's error have lost the true path."
        )

    def _span(self) -> tuple[float, float, float]:
        """The earliest time, the latest that has been played, and the right end."""
        if motion := self.session.motion:
            earliest, furthest = motion.playback.earliest, motion.playback.furthest
            return earliest, furthest, max(furthest, earliest + SHORTEST_SPAN * self.session.tempo)
        now = self.session.player.time if self.session.player else 0.0
        return 0.0, now, max(now, self.session.experiment.map.time, 1e-9 * self.session.tempo)

    def follow(self) -> None:
        if (stamp := self.session.player and self.session.player.stamp()) != self._shown:
            self._shown = stamp
            self.update()

    def x_of(self, time: float) -> float:
        first, _, last = self._span()
        return MARGIN + (self.width() - 2 * MARGIN) * min(
            1, max(0, (time - first) / (last - first))
        )

    def paintEvent(self, event: QPaintEvent | None) -> None:
        player, motion, colours = (
            self.session.player,
            self.session.motion,
            COLOURS[self.session.experiment.view.theme],
        )
        first, furthest, last = self._span()
        y, now = 0.66 * self.height(), player.time if player else first
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)

            def bar(start: float, end: float, colour: str) -> None:
                painter.setPen(QPen(QColor(colours[colour]), 4, cap=Qt.PenCapStyle.RoundCap))
                painter.drawLine(QPointF(self.x_of(start), y), QPointF(self.x_of(end), y))

            def mark(time: float, colour: str, text: str = "") -> None:
                x = self.x_of(time)
                painter.setPen(QPen(QColor(colours[colour]), 1.5))
                painter.drawLine(QPointF(x, y - 6), QPointF(x, y + 6))
                room = painter.fontMetrics().horizontalAdvance(text) + 2
                left = min(max(0, x - room / 2), self.width() - room)
                painter.drawText(QRectF(left, -2, room, y - 3), Qt.AlignmentFlag.AlignBottom, text)

            bar(first, last, "line")
            bar(first, furthest, "muted")
            bar(first, now, "accent")
            if motion:
                for change in motion.playback.changes[:: 1 + len(motion.playback.changes) // 200]:
                    mark(change.start_time, "text")
                if motion.horizon is not None:
                    bar(
                        min(motion.horizon, now), now, "error" if now > motion.horizon else "accent"
                    )
                    mark(
                        motion.horizon,
                        "error",
                        f"horizon {time_text(motion.horizon, self.session.tempo, 1)} s",
                    )
            if self.session.stop_at is not None and self.session.stop_at <= last:
                mark(self.session.stop_at, "text", "stop")
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours["text"]))
            painter.drawEllipse(QPointF(self.x_of(now), y), 6, 6)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        if self.session.motion:
            self._was_playing = self.session.playing
            self.session.set_playing(False)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        if event and self.session.motion:
            first, furthest, last = self._span()
            share = (event.position().x() - MARGIN) / (self.width() - 2 * MARGIN)
            self.session.go_to(min(furthest, first + share * (last - first)))

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if self.session.motion:
            self.session.set_playing(self._was_playing)


class Transport(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._offered_for: object = None
        self.setObjectName("transport")
        self.play = button("Pause", lambda: session.set_playing(not session.playing), "Space")
        self.play.setObjectName("primary")
        self.random = button(
            "Random", session.restart_at_random, "Start from random coordinates (N)"
        )
        self.timeline, self.clock, self.speed = Timeline(session), Entry(), Combo()
        self.clock.setToolTip("Type a time to stop exactly there")
        self.clock.entered.connect(self._stop_at)
        self.speed.setToolTip("Simulated seconds for each real one")
        self.speed.activated.connect(
            lambda index: session.edit("run", "speed", self.speed.itemData(index))
        )
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(10, 5, 10, 3)
        step = button("Step", session.step, "One step (. forwards and , back)")
        reset = button("Reset", session.restart, "Back to the start (R)")
        for widget in (
            self.play,
            step,
            reset,
            self.random,
            self.timeline,
            plain_label("t"),
            self.clock,
            plain_label("s"),
            self.speed,
        ):
            self.row.addWidget(widget)
        session.changed.connect(self.refresh)

    def _stop_at(self, text: str) -> None:
        try:
            self.session.play_until(END_TIME.read(text))
        except InputError as error:
            self.session.refused.emit("", str(error))

    def refresh(self) -> None:
        speed, tempo = self.session.experiment.run.speed, self.session.tempo
        self.play.setText("Pause" if self.session.playing else "Play")
        speeds = sorted(
            [speed, *(each * tempo for each in SPEEDS if not math.isclose(each * tempo, speed))]
        )
        texts = [short_exponent(f"{each:.4g}×") for each in speeds]
        widest = max(map(self.speed.fontMetrics().horizontalAdvance, texts))
        self.play.setFixedWidth(em(5.6))
        self.clock.setFixedWidth(em(5.6 if tempo == 1 else 7.6))
        self.speed.setFixedWidth(max(em(5.6), widest + em(2.4)))
        self.random.setEnabled(self.session.experiment.view.show == "motion")
        if (speed, tempo) != self._offered_for:
            self._offered_for = speed, tempo
            self.speed.clear()
            for text, each in zip(texts, speeds, strict=True):
                self.speed.addItem(text, each)
            self.speed.setCurrentIndex(speeds.index(speed))

    def follow(self) -> None:
        if self.session.player and not self.clock.hasFocus():
            self.clock.display(time_text(self.session.player.time, self.session.tempo, 3))
        self.timeline.follow()
