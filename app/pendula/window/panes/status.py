"""The status bar, and the strip above the view for errors and notices."""

from collections.abc import Callable, Mapping

from PyQt6.QtCore import Qt
from PyQt6.QtWidgets import QFrame, QHBoxLayout, QProgressBar, QPushButton, QStatusBar

from pendula.views.text import one_line
from pendula.window.panes.energy_bar import EnergyBar
from pendula.window.state.session import Session
from pendula.window.widgets.basic import button, paragraph, plain_label
from pendula.window.widgets.signals import signal


class Status(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.readout, self.doing, self.bar = plain_label(), plain_label(), QProgressBar()
        self.energy, self.place = EnergyBar(session), plain_label("", "muted")
        self.place.setToolTip("The lecture's slide. Page Down and Page Up step through it.")
        self.place.setIndent(12)
        self.cancel = button("Cancel", self._cancel)
        self.cancel.setStyleSheet("padding: 0 8px")
        self.bar.setTextVisible(False)
        self.bar.setFixedWidth(140)
        self.setSizeGripEnabled(False)
        self.setContentsMargins(6, 0, 10, 0)
        for widget in (self.doing, self.bar, self.cancel, self.energy, self.readout, self.place):
            self.addPermanentWidget(widget)

    def say(self, message: str, milliseconds: int = 0) -> None:
        self.showMessage(one_line(message), milliseconds)

    def _cancel(self) -> None:
        if running := self.session.tasks.running:
            running[-1].cancel()
        elif self.session.player:
            self.session.player.close()
            self.session.set_playing(False)
            self.session.told.emit("The map was cancelled. Play goes on with it.")

    def follow(self) -> None:
        player, activity = self.session.player, self.session.activity
        for widget in (self.doing, self.bar, self.cancel):
            widget.setVisible(activity is not None)
        if activity:
            self.doing.setText(f"{activity[0]}…")
            self.bar.setMaximum(1000 if activity[1] else 0)  # 0 is Qt's "busy"
            self.bar.setValue(round(1000 * activity[1]))
        self.energy.setVisible(self.session.motion is not None)
        self.energy.follow()
        self.readout.setText(player.readout() if player else "")
        self.readout.setMinimumWidth(
            max(self.readout.minimumWidth(), self.readout.sizeHint().width())
        )
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)


class Notice(QFrame):
    said = signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.text, self.offers = paragraph(""), list[QPushButton]()
        self._row = QHBoxLayout(self)
        self._row.addWidget(self.text, 1)
        self.hide()

    def say(self, message: str, offers: Mapping[str, Callable[[], object]] | None = None) -> None:
        for old in self.offers:
            old.hide()
            old.deleteLater()
        self.offers = [button(text, self.hide) for text in (*(offers or {}), "Close")]
        for made, action in zip(self.offers, (offers or {}).values(), strict=False):
            made.clicked.connect(lambda _, action=action: action())
        for made in self.offers:
            self._row.addWidget(made)
        self.text.setText(message)
        self.show()
        self.said.emit()
