"""The strip above the timeline: the film's keyframes, or the sign that a take is being made."""

from dataclasses import dataclass

from PyQt6.QtCore import QPointF, QRectF, Qt
from PyQt6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QWidget

from pendula.window.films.director import Director
from pendula.window.widgets.basic import button, plain_label
from pendula.window.widgets.style import COLOURS, em

MIN_SPAN = 10.0  # s
SPARE_SPAN = 1.2  # times the film's length, which leaves room to move the last mark
MARGIN = 14  # pixels, at each end
MARK_RADIUS = 6  # pixels
REACH = 10  # pixels from a mark, within which a press takes hold of it
DRAG_PIXELS = 4  # that the pointer may move in a click
TRACK_TIP = "Click a keyframe to go there, or drag it. Click between them to preview from there."


@dataclass
class _HeldMark:
    """The keyframe at `index`, which was pressed at the pixel `x`, and is dragged to `time`."""

    index: int
    x: float
    time: float | None = None


class KeyframeTrack(QWidget):
    """The film's own timeline, with a mark for each of the keyframes of a `director`."""

    def __init__(self, director: Director) -> None:
        super().__init__()
        self._director = director
        self._held: _HeldMark | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMouseTracking(True)
        self.setToolTip(TRACK_TIP)
        director.previewed.connect(self.update)

    def _times(self) -> list[float]:
        """Give the marks' times in the film, with that of any which is being dragged."""
        times = [keyframe.time for keyframe in self._director.keyframes]
        if self._held and self._held.time is not None and self._held.index < len(times):
            times[self._held.index] = self._held.time
        return times

    @property
    def _pixels_per_second(self) -> float:
        keyframes = self._director.keyframes
        preview = self._director.preview
        last_time = keyframes[-1].time if keyframes else 0.0
        span = max(MIN_SPAN, SPARE_SPAN * last_time, preview.length if preview else 0.0)
        return (self.width() - 2 * MARGIN) / span

    def x_of(self, time: float) -> float:
        """Give the pixel at which a `time` in the film lies, in s."""
        return MARGIN + time * self._pixels_per_second

    def _time_at(self, x: float) -> float:
        return (min(max(x, MARGIN), self.width() - MARGIN) - MARGIN) / self._pixels_per_second

    def _mark_near(self, x: float) -> int | None:
        """Give the index of the mark that is nearest to the pixel `x`, if any is within reach."""
        distances = [abs(self.x_of(time) - x) for time in self._times()]
        if not distances or min(distances) > REACH:
            return None
        return distances.index(min(distances))

    def _colour(self, name: str) -> QColor:
        return QColor(COLOURS[self._director.session.loader.on_show.view.theme][name])

    @property
    def _track_y(self) -> float:
        return self.height() - MARK_RADIUS - 3

    def paintEvent(self, _event: QPaintEvent | None) -> None:
        """Draw the track, how far a preview has come, and the marks with their times."""
        times = self._times()
        preview = self._director.preview
        if not times:
            return
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._draw_track(painter, self._time_at(self.width()), "line")
            self._draw_track(painter, preview.length if preview else times[-1], "muted")
            if preview:
                self._draw_track(painter, preview.time, "accent")
            self._draw_marks(painter, times)

    def _draw_track(self, painter: QPainter, end: float, colour: str) -> None:
        y = self._track_y
        painter.setPen(QPen(self._colour(colour), 3, cap=Qt.PenCapStyle.RoundCap))
        painter.drawLine(QPointF(MARGIN, y), QPointF(self.x_of(end), y))

    def _draw_marks(self, painter: QPainter, times: list[float]) -> None:
        """Draw a diamond at each of the `times`, and write those for which there is room."""
        selected = self._held.index if self._held else self._director.selected
        y = self._track_y
        written_to = 0.0
        last_x = -1.0
        for index, time in enumerate(times):
            x = self.x_of(time)
            is_selected = index == selected
            if x < last_x + 1 and not is_selected:  # a file may have thousands
                continue
            last_x = x
            radius = MARK_RADIUS + 2 if is_selected else MARK_RADIUS + 1
            corners = ((-radius, 0), (0, -radius), (radius, 0), (0, radius))
            painter.setPen(QPen(self._colour("panel"), 1.5))
            painter.setBrush(self._colour("accent" if is_selected else "text"))
            painter.drawPolygon(QPolygonF(QPointF(x + across, y + up) for across, up in corners))

            label = f"{round(time, 1):g} s"
            width = painter.fontMetrics().horizontalAdvance(label) + 2
            left = min(max(0, x - width / 2), self.width() - width)
            if left >= written_to:
                painter.setPen(self._colour("accent" if is_selected else "muted"))
                room = QRectF(left, 0, width, y - MARK_RADIUS - 1)
                painter.drawText(room, Qt.AlignmentFlag.AlignBottom, label)
                written_to = left + width + em(0.5)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        """Take hold of the mark that `event` is on, or else preview that time while it is held."""
        if event is None or event.button() != Qt.MouseButton.LeftButton:
            return
        x = event.position().x()
        index = self._mark_near(x)
        if index is not None:
            self._held = _HeldMark(index, x)
            self.update()
            return
        self._director.preview_from(self._time_at(x))
        if self._director.preview:
            self._director.preview.is_paused = True

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        """Have a held mark, or else a held preview, follow the position of `event`."""
        if event is None:
            return
        x = event.position().x()
        held = self._held
        preview = self._director.preview
        if held and (held.time is not None or abs(x - held.x) > DRAG_PIXELS):
            self._drag(held, x)
        elif preview and preview.is_paused:
            preview.jump_to(self._time_at(x))
        elif self._mark_near(x) is None:
            self.unsetCursor()
        else:
            self.setCursor(Qt.CursorShape.PointingHandCursor)

    def _drag(self, held: _HeldMark, x: float) -> None:
        """Show a `held` mark as near to the pixel `x` as it can go, at a tenth of a second."""
        from pendula.players.films.keying import time_range

        if held.index < len(self._director.keyframes):  # or it has been undone meanwhile
            earliest, latest = time_range(self._director.keyframes, held.index)
            held.time = min(max(round(self._time_at(x), 1), earliest), latest)
            self.update()

    def mouseReleaseEvent(self, _event: QMouseEvent | None) -> None:
        """Move the keyframe that was dragged, go to one that was clicked, or play a preview on."""
        held = self._held
        self._held = None
        self.update()
        if self._director.preview:
            self._director.preview.is_paused = False
        if held is None or held.index >= len(self._director.keyframes):
            return
        if held.time is None:
            self._director.go_to_keyframe(held.index)
        else:
            self._director.move_keyframe(held.index, held.time)


class KeyframeStrip(QFrame):
    """The keyframes of a `director`, with their buttons. It shows only while there are some.

    Attributes:
        track: The film's timeline.
    """

    def __init__(self, director: Director) -> None:
        super().__init__()
        self.setObjectName("keyframes")
        self._director = director
        self.track = KeyframeTrack(director)
        tip = "Play the film in the view. The scene waits as it is (Ctrl+P)"
        self._preview = button("Preview", director.toggle_preview, tip)
        tip = "Give the chosen keyframe what is now on show"
        self._update = button("Update", director.update_keyframe, tip)
        self._delete = button("Delete", director.delete_keyframe, "Delete the chosen keyframe")
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 4, 10, 0)
        for widget in (self._preview, self.track, self._update, self._delete):
            row.addWidget(widget)
        director.changed.connect(self.refresh)
        director.session.changed.connect(self.refresh)
        self.hide()

    def refresh(self) -> None:
        """Show or hide the strip, and suit its buttons to the preview and the selection."""
        director = self._director
        is_in_the_way = director.recorder is not None or director.session.is_presenting
        has_marks = bool(director.keyframes) and not director.has_keyframes_of_other_view
        self.setVisible(has_marks and not is_in_the_way)
        if self.isHidden():
            return
        self.setFixedHeight(em(3.1))
        self._preview.setText("Stop" if director.preview else "Preview")
        self._preview.setFixedWidth(em(5.6))
        can_edit = director.selected is not None and director.preview is None
        self._update.setEnabled(can_edit)
        self._delete.setEnabled(can_edit)
        self.track.update()


class RecorderSign(QFrame):
    """Says that a `director` is noting what the user does, and for how long, beside Stop."""

    def __init__(self, director: Director) -> None:
        super().__init__()
        self.setObjectName("recorder")
        self._director = director
        self._text = plain_label()
        row = QHBoxLayout(self)
        row.setContentsMargins(10, 3, 10, 3)
        row.addWidget(button("Stop", director.toggle_recorder, "Stop, and make the film"))
        row.addWidget(self._text, 1)
        director.changed.connect(self.refresh)
        director.session.clock.ticked.connect(self.refresh)
        self.hide()

    def refresh(self) -> None:
        """Show the take's length so far, or hide if none is being made."""
        recorder = self._director.recorder
        self.setVisible(recorder is not None)
        if recorder:
            minutes, seconds = divmod(int(recorder.take.length), 60)
            self._text.setText(f"●  Record what I do is on   {minutes}:{seconds:02}")
            self.setFixedHeight(self.sizeHint().height())
