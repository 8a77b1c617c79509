"""What the first launch says."""

from PyQt6.QtCore import QEvent, QObject, QSettings, Qt, QTimer
from PyQt6.QtWidgets import QVBoxLayout, QWidget

from pendula.window.state.session import Session
from pendula.window.widgets.basic import plain_label

WORDS = "Drag a bob to pose it, or flick it to throw it.\nDrag elsewhere to look around."
SHOWN_MS = 20_000


class FirstHint(QObject):
    """It lies over the view from the first scene with bodies until the first click there, and never comes again."""

    def __init__(self, view: QWidget, session: Session) -> None:
        super().__init__(view)
        self._view, self._session, self.label = view, session, plain_label(WORDS, "hint")
        self.label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        if not QSettings().contains("hinted"):
            session.changed.connect(self._follow)

    def _follow(self) -> None:
        motion = self._session.motion
        is_apt = motion is not None and motion.view.has_masses and not self._session.is_presenting
        if self.label.parent() and not is_apt:
            self.label.hide()
        elif is_apt and not self.label.parent():
            QSettings().setValue("hinted", True)
            corner = (
                Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft
            )  # the colours' keys have the other
            QVBoxLayout(self._view).addWidget(self.label, 0, corner)
            self._view.installEventFilter(self)
            QTimer.singleShot(SHOWN_MS, self.label.hide)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() == QEvent.Type.MouseButtonPress:
            self.label.hide()
        return False
