"""A bar in which potential and kinetic energy trade places."""

from PyQt6.QtCore import QRectF, QSize, Qt
from PyQt6.QtGui import QColor, QPainter, QPaintEvent
from PyQt6.QtWidgets import QWidget

from pendula.players.live_plots.curves import energy_fractions
from pendula.views.theme import AMBER, TEAL
from pendula.window.state.session import Session
from pendula.window.widgets.style import COLOURS, em, ink


class EnergyBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._shown: object = None
        session.changed.connect(self.update)
        self.setToolTip(
            "From the least potential energy that the motion reaches to the greatest total"
        )

    def sizeHint(self) -> QSize:
        return QSize(em(22), em(1.4))

    def follow(self) -> None:
        if (stamp := self.session.motion and self.session.motion.stamp()) != self._shown:
            self._shown = stamp
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not (player := self.session.motion) or not player.view.equations.has_energy:
            return
        theme, whole = player.experiment.view.theme, QRectF(self.rect())
        bar, left = whole.adjusted(em(5.2), em(0.4), -em(4.6), -em(0.4)), 0.0
        parts = (
            ("potential", TEAL, Qt.AlignmentFlag.AlignLeft),
            ("kinetic", AMBER, Qt.AlignmentFlag.AlignRight),
        )
        with QPainter(self) as painter:
            painter.fillRect(bar, QColor(COLOURS[theme]["line"]))
            for (name, colour, side), share in zip(parts, energy_fractions(player), strict=True):
                painter.fillRect(
                    QRectF(bar.x() + left, bar.y(), share * bar.width(), bar.height()),
                    ink(colour, theme),
                )
                left += share * bar.width()
                painter.setPen(ink(colour, theme))
                painter.drawText(
                    whole.adjusted(0, 0, -em(0.8), 0), side | Qt.AlignmentFlag.AlignVCenter, name
                )
